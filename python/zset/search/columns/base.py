"""What every column does."""

from __future__ import annotations

import heapq
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from zset.search.fields import Field
from zset.search.slots import Array, BitMap, size_of

F = TypeVar("F", bound=Field)


class Cells(NamedTuple):
    """A field's values in some documents. Value i is `labels[codes[i]]`, of the `rows[i]`th.

    Rows ascend, and so do labels.
    """

    rows: Array
    codes: Array
    labels: list[Any]


def coded(rows: Sequence[int] | Array, keys: list[Any]) -> Cells:
    labels = sorted(set(keys))
    code = dict(zip(labels, range(len(labels)))).__getitem__
    return Cells(
        np.asarray(rows, np.intp), np.fromiter(map(code, keys), np.intp, len(keys)), labels
    )


def grown(array: Array, size: int) -> Array:
    """The array, or a copy with room for that many rows and more."""
    if size <= len(array):
        return array
    larger = np.zeros((max(size, len(array) * 3 // 2 + 4), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def deep_size(value: Any) -> int:
    return sys.getsizeof(value) + (sum(map(deep_size, value)) if type(value) is tuple else 0)


class Column(Generic[F]):
    """`values` has what the field made of each slot's document, or None; `present` is the rest."""

    def __init__(self, field: F) -> None:
        self.field = field
        self.values: list[Any] = []
        self.present = BitMap()

    def put(self, slots: Sequence[int], values: Iterable[Any], size: int) -> None:
        """Give distinct slots, all below `size`, their new values. The rest are left alone."""
        held = self.values
        if size > len(held):
            held += [None] * (size - len(held))
        stale, fresh, news = [], [], []
        for slot, value in zip(slots, values):
            old = held[slot]
            if old is not None:
                if self._same(old, value):
                    continue
                stale.append(slot)
            if value is not None:
                fresh.append(slot)
                news.append(value)
        if stale:
            self._remove(stale)
            for slot in stale:
                held[slot] = None
                self.present.discard(slot)
        if fresh:
            for slot, value in zip(fresh, news):
                held[slot] = value
            self.present.update(fresh)
            self._insert(fresh, news)

    def _same(self, old: Any, new: Any) -> bool:
        return bool(old == new)

    def _remove(self, slots: list[int]) -> None:
        raise NotImplementedError

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        raise NotImplementedError

    def _sort_keys(self, slots: BitMap) -> list[Any]:
        raise NotImplementedError

    def first(self, slots: BitMap, count: int, descending: bool) -> list[int]:
        """The `count` first of some present slots by value, and by slot among equals."""
        pick = heapq.nlargest if descending else heapq.nsmallest
        keys, listed = self._sort_keys(slots), slots.to_array()
        return [listed[at] for at in pick(count, range(len(keys)), keys.__getitem__)]

    @property
    def nbytes(self) -> int:
        held = {id(value): value for value in self.values if value is not None}.values()
        return sys.getsizeof(self.values) + sum(map(deep_size, held)) + size_of(self.present)
