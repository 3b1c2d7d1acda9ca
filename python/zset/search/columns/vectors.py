"""A Vector field's column: a matrix with a row for each document that has one.

The matrix is float32 for as long as that holds every number exactly. One matrix product gives each
distance to within a known error, and only the rows that this leaves in doubt are measured, one by
one in float64. So no answer depends on the matrix's type, or on how BLAS adds.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from zset._core import SlotSet
from zset.search.columns.base import Column, grown
from zset.search.fields import Vector
from zset.search.slots import Array, least

_BLOCK = 1 << 17  # Numbers that are copied at a time.


def _lengths(rows: Array) -> Any:
    return np.sqrt((rows * rows).sum(axis=-1))


class Vectors(Column[Vector]):
    def __init__(self, field: Vector) -> None:
        super().__init__(field)
        self._matrix: Array = np.zeros((0, field.dims), np.float32)
        self._lengths, self._owners = np.zeros(0), np.zeros(0, np.intp)  # By row.
        self._rows = np.zeros(0, np.intp)  # By slot.
        self._count = 0
        self._step = max(_BLOCK // field.dims, 1)

    def _same(self, old: Any, new: Any) -> bool:
        return False

    def _resize(self, resized: Callable[[Array], Array]) -> None:
        arrays = self._matrix, self._lengths, self._owners
        self._matrix, self._lengths, self._owners = map(resized, arrays)

    def _remove(self, slots: list[int]) -> None:
        for slot in slots:  # The last row fills the gap.
            row, self._count = self._rows[slot], self._count - 1
            for array in self._matrix, self._lengths, self._owners:
                array[row] = array[self._count]
            self._rows[self._owners[row]] = row
        if 4 * self._count < len(self._matrix):
            self._resize(lambda array: array[: 2 * self._count].copy())

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        first, self._count = self._count, self._count + len(slots)
        self._resize(lambda array: grown(array, self._count))
        self._rows = grown(self._rows, len(self.values))
        self._rows[slots], self._owners[first : self._count] = range(first, self._count), slots
        for at in range(0, len(slots), self._step):
            block = np.array(values[at : at + self._step])
            rows = slice(first + at, first + at + len(block))
            lengths = self._lengths[rows] = _lengths(block)
            if self._matrix.dtype == np.float32 and (
                lengths.max() > 1e30 or (block.astype(np.float32) != block).any()
            ):
                self._matrix = self._matrix.astype(np.float64)
            self._matrix[rows] = block
        for slot in slots:
            self.values[slot] = True

    def _by_blocks(self, slots: Array, measure: Any) -> Array:
        rows, starts = self._rows[slots], range(0, max(len(slots), 1), self._step)
        return np.concatenate([measure(self._matrix[rows[at : at + self._step]]) for at in starts])

    def _distances(self, query: Array, slots: Array) -> Any:
        if self.field.metric == "l2":
            return self._by_blocks(slots, lambda rows: np.square(rows - query).sum(axis=1))
        products = self._by_blocks(slots, lambda rows: (rows * query).sum(axis=1))
        if self.field.metric == "ip":
            return 1 - products
        return np.clip(1 - products / (self._lengths[self._rows[slots]] * _lengths(query)), 0, 2)

    def _bounds(self, query: Array, slots: Array) -> tuple[Array, Array]:
        """What each distance is at least, and at most."""
        rows, matrix = self._rows[slots], self._matrix
        lengths, length = self._lengths[rows], float(_lengths(query))
        scale = float(np.abs(query).max()) or 1.0
        scaled = (query / scale).astype(matrix.dtype)
        if 5 * len(slots) > self._count:
            products = (matrix[: self._count] @ scaled)[rows]
        else:
            products = self._by_blocks(slots, lambda block: block @ scaled)
        products = products.astype(np.float64) * scale
        kind, terms = np.finfo(matrix.dtype), 2 * (self.field.dims + 4)
        errors = lengths * (terms * float(kind.eps) * length) + terms * float(kind.tiny) * scale
        if self.field.metric == "l2":
            squares = lengths * lengths + length * length
            guesses, errors = squares - 2 * products, 2 * errors + terms * 2.0**-52 * squares
        elif self.field.metric == "ip":
            guesses, errors = 1 - products, errors + 2.0**-51
        else:
            guesses, errors = 1 - products / (lengths * length), errors / (lengths * length)
        errors += 1e-300
        return guesses - errors, guesses + errors

    def nearest(self, query: Array, count: int, within: SlotSet) -> tuple[Array, Array]:
        """The slots and distances of the nearest, in order."""
        slots = (within & self.present).to_array()
        if 0 < count < len(slots) // 4:
            low, high = self._bounds(query, slots)
            slots = slots[low <= np.partition(high, count - 1)[count - 1]]
        distances = self._distances(query, slots if count else slots[:0])
        order = least(distances, count)
        return slots[order], distances[order]

    def near(self, query: Array, radius: float, within: SlotSet) -> SlotSet:
        slots = (within & self.present).to_array()
        if not len(slots):
            return SlotSet.of(slots)
        low, high = self._bounds(query, slots)
        kept = high <= radius
        doubtful = ((low <= radius) & ~kept).nonzero()[0]
        kept[doubtful] = self._distances(query, slots[doubtful]) <= radius
        return SlotSet.of(slots[kept])

    @property
    def nbytes(self) -> int:
        arrays = self._matrix, self._lengths, self._owners, self._rows
        return super().nbytes + sum(array.nbytes for array in arrays)
