"""Sets of documents, as Roaring bitmaps of their slots and as sorted arrays.

A bitmap that a function returns may be a column's own, so nobody changes one that they are given.
"""

from __future__ import annotations

from array import array
from typing import Any, TypeAlias

import numpy as np

from zset.extras import needing

with needing("pyroaring", "SearchIndex"):
    from pyroaring import BitMap as BitMap

Array: TypeAlias = "np.ndarray[Any, Any]"

NONE = BitMap()
FEW = 48  # Up to this many slots, Python's own loops are quicker than calls to NumPy.


def as_array(slots: BitMap) -> Array:
    return np.frombuffer(slots.to_array(), np.uint32).astype(np.intp)


def as_bitmap(slots: Array) -> BitMap:
    """Fastest if they are sorted. Only the low 32 bits of each count."""
    return BitMap(array("I", slots.astype(np.uint32, copy=False).tobytes()), False, False)


def union(sets: list[BitMap]) -> BitMap:
    return BitMap.union(*sets) if len(sets) > 1 else sets[0] if sets else NONE


def positions(slots: Array, some: Array) -> Array:
    """Where each of some slots is among others."""
    if len(some) < 200 or 8 * len(some) < len(slots) or 512 * len(slots) < slots.item(-1):
        return slots.searchsorted(some)
    places = np.empty(slots.item(-1) + 1, np.uint16 if len(slots) < 1 << 16 else np.intp)
    places[slots] = np.arange(len(slots), dtype=places.dtype)
    return places.take(some).astype(np.intp, copy=False)


def size_of(slots: BitMap) -> int:
    """With the object, and the heads of its containers, which pyroaring leaves out."""
    return slots.__sizeof__() + 112 + 48 * (slots.max() // 65536 + 1 if len(slots) > 1 else 1)


def least(keys: Array, count: int) -> Any:
    """Where the `count` least keys are, in order. Of equal ones, the earlier comes first."""
    if len(keys) < 2 * count + 100:
        return keys.argsort(kind="stable")[:count]
    if not count:
        return np.empty(0, np.intp)
    parted = keys.copy()
    parted.partition(count - 1)
    bound = parted[count - 1]
    places = (keys <= bound).nonzero()[0]
    if len(places) > 2 * count + 200:
        tied = keys[places] == bound
        places = np.concatenate([places[~tied], places[tied][:count]])
    return places[keys[places].argsort(kind="stable")[:count]]
