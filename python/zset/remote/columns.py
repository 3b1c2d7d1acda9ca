"""Columns of byte strings, as NumPy arrays: of void if all have one size, or else of objects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from zset import _core

if TYPE_CHECKING:
    from numpy.typing import NDArray

Column: TypeAlias = "NDArray[Any]"

_SIGN = np.uint64(1 << 63)


def objects(items: Iterable[Any]) -> Column:
    return np.fromiter(items, object)


def fixed(array: NDArray[Any]) -> Column:
    """View each row of an array as one byte string."""
    width = array.itemsize * (array.shape[1] if array.ndim == 2 else 1)
    return np.ascontiguousarray(array).reshape(-1).view(f"V{width}")


def octets(column: Column) -> NDArray[np.uint8]:
    return np.ascontiguousarray(column).view(np.uint8).reshape(len(column), column.itemsize)


def from_list(items: list[bytes], width: int) -> Column:
    """Make a column of byte strings of size `width`, or of any sizes if that is 0."""
    return np.frombuffer(b"".join(items), f"V{width}") if width else objects(items)


def from_reply(reply: Any, width: int) -> Column:
    return from_list(reply, width) if width else objects(chain.from_iterable(reply))


def from_blob(blob: NDArray[np.uint8], ends: NDArray[np.int64]) -> Column:
    return objects(_core.split_texts(blob, ends, False))


def cut(column: Column, width: int) -> tuple[Column, Column]:
    """Split each string into its first `width` bytes and the rest."""
    if column.dtype != object:
        return fixed(octets(column)[:, :width]), fixed(octets(column)[:, width:])
    items = column.tolist()
    return from_list([item[:width] for item in items], width), objects(i[width:] for i in items)


def prefixed(prefix: bytes, column: Column) -> Column:
    """Put one byte in front of each string, and return a column of objects."""
    if column.dtype == object:
        return objects(prefix + item for item in column.tolist())
    rows = np.empty((len(column), 1 + column.itemsize), np.uint8)
    rows[:, 0], rows[:, 1:] = prefix[0], octets(column)
    return fixed(rows).astype(object)


def sorting(column: Column) -> NDArray[np.intp]:
    """The indices that put a column in memcmp order. Sorted runs make it quick."""
    comparable = column if column.dtype == object else column.view(f"S{column.itemsize}")
    return np.argsort(comparable, kind="stable")


def rough_sorting(column: Column) -> NDArray[np.intp]:
    """As `sorting`, by the first bytes alone. Equal items keep their order."""
    if column.dtype == object:
        return np.argsort(column.astype("S16"), kind="stable")
    return np.argsort(octets(column)[:, :8].view(">u8").ravel(), kind="stable")


def sizes(column: Column) -> NDArray[np.int64]:
    if column.dtype != object:
        return np.full(len(column), column.itemsize)
    return np.fromiter(map(len, column.tolist()), np.int64, len(column))


def packed(column: Column) -> tuple[bytes, bytes]:
    """Join the strings, and return the blob and their sizes, as `split` in Lua takes them."""
    if column.dtype != object:
        return column.tobytes(), column.itemsize.to_bytes(4, "little")
    return b"".join(column.tolist()), sizes(column).astype("<u4").tobytes()


def of_ids(ids: NDArray[Any]) -> Column:
    """Encode an array of ids as byte strings that sort as the ids do."""
    stored = _core.as_stored(ids)
    if isinstance(stored, list):
        return from_blob(*_core.join_texts(stored))
    return fixed((stored.view(np.uint64) ^ _SIGN).astype(">u8"))


def to_ids(column: Column, id_type: type | None) -> NDArray[Any]:
    if id_type is bytes:
        return column
    if id_type in (None, int, np.uint64):
        numbers = np.asarray(np.frombuffer(packed(column)[0], ">u8") ^ _SIGN)
        return _core.from_stored(numbers.view(np.int64), id_type)
    return _core.from_stored(_core.split_texts(*_core.join_texts(column.tolist()), True), id_type)


def stretches(weights: NDArray[Any], most: float) -> Iterator[slice]:
    """Split items into consecutive slices that weigh at most `most`, or hold a single item."""
    totals, start, before = np.cumsum(weights), 0, 0
    while start < len(totals):
        stop = max(int(totals.searchsorted(before + most, "right")), start + 1)
        yield slice(start, stop)
        start, before = stop, totals[stop - 1]
