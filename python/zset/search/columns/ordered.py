"""The columns that stand on one of the package's own indexes: numbers, places and shapes.

The id there of a document's nth value is n over its slot, in 32 bits each.
"""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np

from zset.indexes.geo import GeoIndex
from zset.indexes.numeric import NumericIndex
from zset.indexes.spatial import SpatialIndex
from zset.search.columns.base import Column, F, grown
from zset.search.fields import Geo, GeoShape, Numeric
from zset.search.slots import FEW, NONE, Array, BitMap, as_array, as_bitmap, least

Ends = tuple[bool, bool]

_PLAIN = {int, float}  # Python compares these exactly.


def _owners(ids: Array) -> BitMap:
    return as_bitmap(np.sort(ids.astype(np.uint32)))


class _Indexed(Column[F]):
    index: Any

    def _ids(self, slots: list[int]) -> list[int]:
        return [slot | n << 32 for slot in slots for n in range(len(self.values[slot]))]

    def _remove(self, slots: list[int]) -> None:
        self.index.remove(self._ids(slots))

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        items = [*chain.from_iterable(values)]
        if len(items) == 1:
            self.index[slots[0]] = items[0]
        else:
            self.index._add_values(items, slots if len(items) == len(slots) else self._ids(slots))

    @property
    def single(self) -> bool:
        """Whether no document has several values."""
        return len(self.index) == len(self.present)

    @property
    def nbytes(self) -> int:
        return super().nbytes + int(self.index.nbytes)


class Numbers(_Indexed[Numeric]):
    def __init__(self, field: Numeric) -> None:
        super().__init__(field)
        self.index = NumericIndex(dtype=field.dtype)
        self._firsts = np.zeros(0, field.dtype)

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        super()._insert(slots, values)
        firsts = self._firsts = grown(self._firsts, len(self.values))
        for slot, numbers in zip(slots, values):
            firsts[slot] = numbers[0]

    def between(self, low: Any, high: Any, ends: Ends, within: BitMap) -> BitMap:
        """Reads the range or the documents, whichever is less work."""
        if len(within) <= FEW and {type(low), type(high)} <= _PLAIN:
            return self._few_between(low, high, ends, within)
        index = self.index
        count = index.count(low, high, ends)
        if not count:
            return NONE
        if count == len(index):
            return within & self.present
        if 2 * count < len(within):
            return _owners(index.range(low, high, ends)) & within
        if not self.single:
            if count < 50 * len(within):
                return _owners(index.range(low, high, ends)) & within
            slots = as_array(within)
            rows, numbers = self.numbers(slots)
            slots = slots[rows]
        else:
            slots = as_array(within if len(index) == len(self.values) else within & self.present)
            numbers = self._firsts[slots]
        # The range's own ends compare exactly, whatever the bounds were.
        if not (ends[0] and type(low) is int and abs(low) < 2**53):
            low = self._value(index.range(low, high, ends, False, 0, 1))
        if not (ends[1] and type(high) is int and abs(high) < 2**53):
            high = self._value(index.range(None, high, ends, True, 0, 1))
        return as_bitmap(slots.compress((numbers >= low) & (numbers <= high)))

    def _few_between(self, low: Any, high: Any, ends: Ends, within: BitMap) -> BitMap:
        kept, values = BitMap(), self.values
        for slot in within.to_array():
            for number in values[slot] or ():
                if (low <= number if ends[0] else low < number) and (
                    number <= high if ends[1] else number < high
                ):
                    kept.add(slot)
        return kept

    def _value(self, ids: Array) -> Any:
        n, slot = divmod(ids.item(), 1 << 32)
        return self._firsts[slot] if not n else self._firsts.dtype.type(self.values[slot][n])

    def first(self, slots: BitMap, count: int, descending: bool) -> list[int]:
        if len(slots) <= FEW:
            values = self.values
            return sorted(slots.to_array(), key=lambda at: values[at][0], reverse=descending)[
                :count
            ]
        reach = 3 * count * len(self.index) // max(len(slots), 1)
        if self.single and 0 < 8 * reach < len(slots):  # Enough should lie this near the end.
            bound = self._value(self.index.range(None, None, (True, True), descending, reach, 1))
            low, high = (bound, None) if descending else (None, bound)
            near = self.between(low, high, (True, True), slots)
            slots = near if len(near) >= count else slots
        listed = as_array(slots)
        keys = self._firsts[listed]
        if descending:
            keys = -keys if keys.dtype.kind == "f" else ~keys
        chosen: list[int] = listed[least(keys, count)].tolist()
        return chosen

    def numbers(self, slots: Array) -> tuple[Array, Array]:
        """Each value in some documents, after the position in `slots` of its own."""
        if self.single and len(self.present) == len(self.values):
            return np.arange(len(slots)), self._firsts[slots]
        if self.single and len(slots) > len(self.present) // 20:
            has = np.zeros(len(self.values), bool)
            has[as_array(self.present)] = True
            rows = has[slots].nonzero()[0]
            return rows, self._firsts[slots[rows]]
        held = [self.values[slot] or () for slot in slots.tolist()]
        rows = np.arange(len(held)).repeat([*map(len, held)])
        return rows, np.fromiter(chain.from_iterable(held), self._firsts.dtype, len(rows))

    @property
    def nbytes(self) -> int:
        return super().nbytes + self._firsts.nbytes


class Places(_Indexed[Geo]):
    def __init__(self, field: Geo) -> None:
        super().__init__(field)
        self.index = GeoIndex()

    def near(self, lon: float, lat: float, metres: float, within: BitMap) -> BitMap:
        few = self.single and 50 * len(within) < self.index.count_within(
            lon=lon, lat=lat, radius=metres
        )
        among = as_array(within) if few else None
        return _owners(self.index.within(lon=lon, lat=lat, radius=metres, among=among)) & within


class Shapes(_Indexed[GeoShape]):
    """The index holds each bounding box as a point: west, south, east and north."""

    def __init__(self, field: GeoShape) -> None:
        super().__init__(field)
        self.index = SpatialIndex(dims=4, metric=None)

    def _ids(self, slots: list[int]) -> list[int]:
        return slots

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        import shapely

        self.index.add(shapely.bounds(values), slots)

    def related(self, relation: str, shape: Any, within: BitMap) -> BitMap:
        import shapely

        if relation == "DISJOINT":
            return (within & self.present) - self.related("INTERSECTS", shape, within)
        west, south, east, north = shape.bounds
        far = np.inf
        corners, test = {
            "WITHIN": (([west, south] * 2, [east, north] * 2), shapely.contains),
            "CONTAINS": (([-far, -far, east, north], [west, south, far, far]), shapely.within),
            "INTERSECTS": (
                ([-far, -far, west, south], [east, north, far, far]),
                shapely.intersects,
            ),
        }[relation]
        slots = as_array(_owners(self.index.box(*corners)) & within)
        shapely.prepare(shape)
        shapes = np.fromiter(map(self.values.__getitem__, slots.tolist()), object, len(slots))
        with np.errstate(all="ignore"):
            return as_bitmap(slots[test(shape, shapes)])

    @property
    def nbytes(self) -> int:
        import shapely

        points = shapely.get_num_coordinates(np.fromiter(self.values, object)).sum()
        return super().nbytes + 24 * int(points) + 200 * len(self.present)  # What GEOS holds.
