"""What every column does. Only `insert` and `remove` change one, and threads share the rest."""

from __future__ import annotations

import heapq
import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from zset._search import DocSet, FieldColumn
from zset.pauses import STRETCH, paced, paced_sort
from zset.search.fields import Field

Array: TypeAlias = "np.ndarray[Any, Any]"

F = TypeVar("F", bound=Field)

_COPIED = 1 << 20  # Numbers between two pauses.


class Cells(NamedTuple):
    """A field's values in some documents. Value i is `labels[codes[i]]`, of the `rows[i]`th.

    Rows ascend, and so do labels.
    """

    rows: Array
    codes: Array
    labels: list[Any]


def coded(rows: Sequence[int] | Array, keys: list[Any]) -> Cells:
    labels = paced_sort(set(paced(keys)))
    code = dict(zip(paced(labels), range(len(labels)))).__getitem__
    codes = np.fromiter(map(code, paced(keys)), np.intp, len(keys))
    return Cells(np.asarray(rows, np.intp), codes, labels)


def labelled(rows: Array, keys: list[Any], values: list[Any]) -> Cells:
    """Cells in the order of keys, where each key's label is the first of the values that has it."""
    rows, codes, labels = coded(rows, keys)
    firsts = dict(zip(paced(keys[::-1]), reversed(values)))
    return Cells(rows, codes, [firsts[label] for label in labels])


def flattened(held: list[Any]) -> tuple[Array, list[Any]]:
    """The items of some collections, after the position in `held` of each one's collection."""
    sizes = np.fromiter(map(len, paced(held)), np.intp, len(held))
    return np.arange(len(held)).repeat(sizes), [*chain.from_iterable(paced(held))]


def argsort(values: Array, stable: bool = False) -> Array:
    """NumPy's argsort cannot be interrupted, so a large array is sorted in about 64 ranges."""
    if len(values) <= 8 * STRETCH or values.itemsize <= 2:
        return values.argsort(stable=stable)
    pivots = np.sort(values[:: len(values) // 1024])[::16]
    parts = np.array_split(values, len(values) // STRETCH)
    ranges = np.concatenate([pivots.searchsorted(part).astype(np.uint8) for part in parts])
    order = ranges.argsort(stable=True)
    for part in np.split(order, np.bincount(ranges).cumsum()):
        part[:] = part[values[part].argsort(stable=stable)]
    return order


def resized(array: Array, size: int, dtype: Any = None) -> Array:
    """A copy with that many rows, of which any new ones are zeros."""
    copy = np.zeros((size, *array.shape[1:]), dtype or array.dtype)
    source, target = array[:size].reshape(-1), copy.reshape(-1)
    for at in range(0, len(source), _COPIED):
        target[at : min(at + _COPIED, len(source))] = source[at : at + _COPIED]
    return copy


def grown(array: Array, size: int) -> Array:
    """The array, or a copy with capacity for that many rows and more."""
    return array if size <= len(array) else resized(array, max(size, len(array) * 3 // 2 + 4))


def deep_size(value: Any) -> int:
    return sys.getsizeof(value) + (sum(map(deep_size, value)) if type(value) is tuple else 0)


class Column(FieldColumn, Generic[F]):
    field: F

    def held(self, docs: list[int]) -> list[Any]:
        """The values, as they were put."""
        return [*map(self.values.__getitem__, paced(docs))]

    def remove(self, docs: list[int]) -> None:
        raise NotImplementedError

    def insert(self, docs: list[int], values: list[Any]) -> None:
        raise NotImplementedError

    def _sort_keys(self, docs: list[int]) -> list[Any]:
        return self.held(docs)

    def ranks(self, docs: Array) -> Array:
        """For some docs that have values, numbers in the order of those."""
        return coded((), self._sort_keys(docs.tolist())).codes

    def first(self, docs: DocSet, count: int, descending: bool) -> list[int]:
        """The first `count` of some docs that have values, by value and then by number."""
        pick = heapq.nlargest if descending else heapq.nsmallest
        listed = docs.slice(0, len(docs))
        keys = self._sort_keys(listed)
        places, key = range(len(keys)), keys.__getitem__
        if count > 1000:
            return [listed[at] for at in paced_sort(places, key, descending)[:count]]
        return [listed[at] for at in pick(count, paced(places), key)]

    @property
    def nbytes(self) -> int:
        held = (value for value in self.values if value is not None)
        return sys.getsizeof(self.values) + sum(map(deep_size, held)) + self.present.nbytes
