"""The columns that stand on one of the package's own indexes: numbers, places and shapes.

The id there of a document's nth value is n over its slot, in 32 bits each.
"""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np

from zset._search import NumberColumn, SlotSet
from zset.indexes.geo import GeoIndex
from zset.indexes.numeric import NumericIndex
from zset.indexes.spatial import SpatialIndex
from zset.search.columns.base import Array, Column, F, grown
from zset.search.fields import Geo, GeoShape, Numeric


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


class Numbers(_Indexed[Numeric], NumberColumn):
    def __init__(self, field: Numeric) -> None:
        super().__init__(field)
        self.index = NumericIndex(dtype=field.dtype)
        self.firsts = np.zeros(0, field.dtype)

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        super()._insert(slots, values)
        firsts = self.firsts = grown(self.firsts, len(self.values))
        for slot, numbers in zip(slots, values):
            firsts[slot] = numbers[0]

    def numbers(self, slots: Array) -> tuple[Array, Array]:
        """Each value in some documents, after the position in `slots` of its own."""
        if self.single and len(self.present) == len(self.values):
            return np.arange(len(slots)), self.firsts[slots]
        if self.single and len(slots) > len(self.present) // 20:
            has = np.zeros(len(self.values), bool)
            has[self.present.to_array()] = True
            rows = has[slots].nonzero()[0]
            return rows, self.firsts[slots[rows]]
        held = [self.values[slot] or () for slot in slots.tolist()]
        rows = np.arange(len(held)).repeat([*map(len, held)])
        return rows, np.fromiter(chain.from_iterable(held), self.firsts.dtype, len(rows))

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.firsts.nbytes


class Places(_Indexed[Geo]):
    def __init__(self, field: Geo) -> None:
        super().__init__(field)
        self.index = GeoIndex()

    def near(self, lon: float, lat: float, metres: float, within: SlotSet) -> SlotSet:
        reach = 50 * len(within)
        may_pay = reach < len(self.index) and self.single
        few = may_pay and reach < self.index.count_within(lon=lon, lat=lat, radius=metres)
        among = within.to_array() if few else None
        return SlotSet.of(self.index.within(lon=lon, lat=lat, radius=metres, among=among)) & within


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

    def related(self, relation: str, shape: Any, within: SlotSet) -> SlotSet:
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
        slots = (SlotSet.of(self.index.box(*corners)) & within).to_array()
        shapely.prepare(shape)
        shapes = np.fromiter(self.held(slots.tolist()), object, len(slots))
        with np.errstate(all="ignore"):
            return SlotSet.of(slots[test(shape, shapes)])

    @property
    def nbytes(self) -> int:
        import shapely

        points = shapely.get_num_coordinates(np.fromiter(self.values, object)).sum()
        return super().nbytes + 24 * int(points) + 200 * len(self.present)  # What GEOS holds.
