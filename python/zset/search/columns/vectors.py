"""A Vector field's column: a matrix with a row for each slot.

The matrix is float32 for as long as that holds every number exactly. One matrix product gives each
distance to within a known error, and only the rows that this leaves in doubt are measured, one by
one in float64. So no answer depends on the matrix's type, or on how BLAS adds.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from zset.search.columns.base import Column, grown
from zset.search.fields import Vector
from zset.search.slots import Array, BitMap, as_array, as_bitmap, least

_BLOCK = 1 << 17  # Numbers that are copied at a time.


def _lengths(rows: Array) -> Any:
    return np.sqrt((rows * rows).sum(axis=-1))


class Vectors(Column[Vector]):
    def __init__(self, field: Vector) -> None:
        super().__init__(field)
        self._matrix: Array = np.zeros((0, field.dims), np.float32)
        self._lengths = np.zeros(0)
        self._step = max(_BLOCK // field.dims, 1)

    def _same(self, old: Any, new: Any) -> bool:
        return False

    def _remove(self, slots: list[int]) -> None:
        pass

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        self._matrix = grown(self._matrix, len(self.values))
        self._lengths = grown(self._lengths, len(self.values))
        for at in range(0, len(slots), self._step):
            rows, places = np.array(values[at : at + self._step]), slots[at : at + self._step]
            lengths = self._lengths[places] = _lengths(rows)
            if self._matrix.dtype == np.float32 and (
                lengths.max() > 1e30 or (rows.astype(np.float32) != rows).any()
            ):
                self._matrix = self._matrix.astype(np.float64)
            self._matrix[places] = rows
        for slot in slots:
            self.values[slot] = True

    def _by_blocks(self, slots: Array, measure: Any) -> Array:
        starts = range(0, max(len(slots), 1), self._step)
        return np.concatenate([measure(self._matrix[slots[at : at + self._step]]) for at in starts])

    def _distances(self, query: Array, slots: Array) -> Any:
        if self.field.metric == "l2":
            return self._by_blocks(slots, lambda rows: np.square(rows - query).sum(axis=1))
        products = self._by_blocks(slots, lambda rows: (rows * query).sum(axis=1))
        if self.field.metric == "ip":
            return 1 - products
        return np.clip(1 - products / (self._lengths[slots] * _lengths(query)), 0, 2)

    def _bounds(self, query: Array, slots: Array) -> tuple[Array, Array]:
        """What each distance is at least, and at most."""
        matrix, lengths, length = self._matrix, self._lengths[slots], float(_lengths(query))
        scale = float(np.abs(query).max()) or 1.0
        scaled = (query / scale).astype(matrix.dtype)
        if 5 * len(slots) > len(self.values):
            products = (matrix[: slots[-1] + 1] @ scaled)[slots]
        else:
            products = self._by_blocks(slots, lambda rows: rows @ scaled)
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

    def nearest(self, query: Array, count: int, within: BitMap) -> tuple[Array, Array]:
        """The slots and distances of the nearest, in order."""
        slots = as_array(within & self.present)
        if 0 < count < len(slots) // 4:
            low, high = self._bounds(query, slots)
            slots = slots[low <= np.partition(high, count - 1)[count - 1]]
        distances = self._distances(query, slots if count else slots[:0])
        order = least(distances, count)
        return slots[order], distances[order]

    def near(self, query: Array, radius: float, within: BitMap) -> BitMap:
        slots = as_array(within & self.present)
        if not len(slots):
            return as_bitmap(slots)
        low, high = self._bounds(query, slots)
        kept = high <= radius
        doubtful = ((low <= radius) & ~kept).nonzero()[0]
        kept[doubtful] = self._distances(query, slots[doubtful]) <= radius
        return as_bitmap(slots[kept])

    @property
    def nbytes(self) -> int:
        return super().nbytes + self._matrix.nbytes + self._lengths.nbytes
