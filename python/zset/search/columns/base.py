"""What every column does."""

from __future__ import annotations

import heapq
import sys
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from zset._search import FieldColumn, SlotSet
from zset.search.fields import Field

Array: TypeAlias = "np.ndarray[Any, Any]"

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


class Column(FieldColumn, Generic[F]):
    field: F

    def __init__(self, field: F) -> None:
        self.field, self.values, self.present = field, [], SlotSet()

    def held(self, slots: list[int]) -> list[Any]:
        """The values, as they were put."""
        return [*map(self.values.__getitem__, slots)]

    def _same(self, old: Any, new: Any) -> bool:
        return bool(old == new)

    def _remove(self, slots: list[int]) -> None:
        raise NotImplementedError

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        raise NotImplementedError

    def _sort_keys(self, slots: list[int]) -> list[Any]:
        return self.held(slots)

    def first(self, slots: SlotSet, count: int, descending: bool) -> list[int]:
        """The `count` first of some present slots by value, and by slot among equals."""
        pick = heapq.nlargest if descending else heapq.nsmallest
        listed = [*slots]
        keys = self._sort_keys(listed)
        return [listed[at] for at in pick(count, range(len(keys)), keys.__getitem__)]

    @property
    def nbytes(self) -> int:
        held = {id(value): value for value in self.values if value is not None}.values()
        return sys.getsizeof(self.values) + sum(map(deep_size, held)) + self.present.nbytes
