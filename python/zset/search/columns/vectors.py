"""A Vector field's column: a matrix with a row for each document that has one.

The matrix is float32 for as long as that holds every number exactly.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from zset._search import VectorColumn
from zset.search.columns.base import Array, Column, grown, resized
from zset.search.fields import Vector

_BLOCK = 1 << 17  # Numbers that are copied at a time.


class Vectors(Column[Vector], VectorColumn):
    def __init__(self, field: Vector) -> None:
        VectorColumn.__init__(self, field.metric)
        self.field, self.matrix = field, np.zeros((0, field.dims), np.float32)
        self.lengths, self._owners = np.zeros(0), np.zeros(0, np.intp)  # By row.
        self.rows = np.zeros(0, np.int64)
        self._step = max(_BLOCK // field.dims, 1)

    def _resize(self, change: Callable[[Array], Array]) -> None:
        arrays = self.matrix, self.lengths, self._owners
        self.matrix, self.lengths, self._owners = map(change, arrays)

    def remove(self, docs: list[int]) -> None:
        for doc in docs:  # The last row fills the gap.
            row, self.count = self.rows[doc], self.count - 1
            for array in self.matrix, self.lengths, self._owners:
                array[row] = array[self.count]
            self.rows[self._owners[row]] = row
        if 4 * self.count < len(self.matrix):
            self._resize(lambda array: resized(array, 2 * self.count))

    def insert(self, docs: list[int], values: list[Any]) -> None:
        first, self.count = self.count, self.count + len(docs)
        self._resize(lambda array: grown(array, self.count))
        self.rows = grown(self.rows, len(self.values))
        self.rows[docs], self._owners[first : self.count] = range(first, self.count), docs
        for at in range(0, len(docs), self._step):
            block = np.array(values[at : at + self._step])
            rows = slice(first + at, first + at + len(block))
            lengths = self.lengths[rows] = np.sqrt((block * block).sum(axis=1))
            if self.matrix.dtype == np.float32 and (
                lengths.max() > 1e30 or (block.astype(np.float32) != block).any()
            ):
                self.matrix = resized(self.matrix, len(self.matrix), np.float64)
            self.matrix[rows] = block
        for doc in docs:
            self.values[doc] = True

    def held(self, docs: list[int]) -> list[Any]:
        return [self.values[doc] and self.matrix[self.rows[doc]].astype(float) for doc in docs]

    @property
    def nbytes(self) -> int:
        arrays = self.matrix, self.lengths, self._owners, self.rows
        return super().nbytes + sum(array.nbytes for array in arrays)
