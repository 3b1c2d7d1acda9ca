"""The columns that stand on one of the package's own indexes: numbers, times, places and shapes.

The id there of a document's nth value is `n << 32 | doc`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from zset._search import DocSet, NumberColumn
from zset.indexes.geo import GeoIndex
from zset.indexes.numeric import NumericIndex
from zset.indexes.shapes import ShapeIndex
from zset.pauses import paced
from zset.search.columns.base import Array, Column, F, flattened, grown
from zset.search.documents import plain
from zset.search.fields import Geo, GeoShape, Numeric, Time
from zset.search.times import ticks

_FEW_DOCS = 64


class _Indexed(Column[F]):
    index: Any

    def _ids(self, docs: list[int]) -> list[int]:
        return [doc | n << 32 for doc in docs for n in range(len(self.values[doc]))]

    def remove(self, docs: list[int]) -> None:
        self.index.remove(self._ids(docs))

    def insert(self, docs: list[int], values: list[Any]) -> None:
        items = [*chain.from_iterable(values)]
        if len(items) == 1:
            self.index[docs[0]] = items[0]
        else:
            self.index._add_values(items, docs if len(items) == len(docs) else self._ids(docs))

    @property
    def single(self) -> bool:
        """Whether no document has several values."""
        return len(self.index) == len(self.present)

    @property
    def nbytes(self) -> int:
        return super().nbytes + int(self.index.nbytes)


class Numbers(_Indexed[Numeric | Time], NumberColumn):
    def __init__(self, field: Numeric | Time, to_bound: Callable[[Any], Any] | None = None) -> None:
        NumberColumn.__init__(self, NumericIndex(dtype=field.dtype), to_bound)
        self.field, self.firsts = field, np.zeros(0, field.dtype)

    def insert(self, docs: list[int], values: list[Any]) -> None:
        super().insert(docs, values)
        firsts = self.firsts = grown(self.firsts, len(self.values))
        for doc, numbers in zip(docs, values):
            firsts[doc] = numbers[0]

    def ranks(self, docs: Array) -> Array:
        firsts: Array = self.firsts[docs]
        return firsts

    def numbers(self, docs: Array) -> tuple[Array, Array]:
        """Two arrays that pair each position in `docs` with each value of that document."""
        if self.single and len(self.present) == len(self.values):
            return np.arange(len(docs)), self.firsts[docs]
        if self.single and len(docs) > len(self.present) // 20:
            has = np.zeros(len(self.values), bool)
            has[self.present.to_array()] = True
            rows = has[docs].nonzero()[0]
            return rows, self.firsts[docs[rows]]
        rows, numbers = flattened([self.values[doc] or () for doc in docs.tolist()])
        return rows, np.fromiter(paced(numbers), self.firsts.dtype, len(rows))

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.firsts.nbytes


def _time_bound(unit: str, value: Any) -> Any:
    value = plain(value.decode() if isinstance(value, bytes) else value)
    if isinstance(value, (str, float)) and str(value).lower() in ("inf", "+inf", "-inf"):
        return float(value)
    return ticks(value, unit)


class Times(Numbers):
    def __init__(self, field: Time) -> None:
        super().__init__(field, partial(_time_bound, field.unit))


class Places(_Indexed[Geo]):
    def __init__(self, field: Geo) -> None:
        self.field, self.index = field, GeoIndex()

    def near(self, lon: float, lat: float, metres: float, within: DocSet) -> DocSet:
        reach = 50 * len(within)
        may_pay = reach < len(self.index) and self.single
        few = may_pay and reach < self.index.count_within(lon=lon, lat=lat, radius=metres)
        among = within.to_array() if few else None
        return DocSet.of(self.index.within(lon=lon, lat=lat, radius=metres, among=among)) & within


class Shapes(_Indexed[GeoShape]):
    def __init__(self, field: GeoShape) -> None:
        self.field, self.index = field, ShapeIndex()

    def _ids(self, docs: list[int]) -> list[int]:
        return docs

    def insert(self, docs: list[int], values: list[Any]) -> None:
        if len(docs) == 1:
            self.index[docs[0]] = values[0]
        else:
            self.index._add_values(values, docs)

    def related(self, relation: str, shape: Any, within: DocSet) -> DocSet:
        if relation == "DISJOINT":
            return (within & self.present) - self.related("INTERSECTS", shape, within)
        # A relation is the entry's to the shape, and a predicate is the shape's to the entry.
        predicate = {"WITHIN": "contains", "CONTAINS": "within"}.get(relation, "intersects")
        asked, among = self.index._read_queries(shape, "shape", False), None
        if len(within) <= _FEW_DOCS:  # Test only what the other clauses have left.
            among = within.to_array()
        elif len(within) < len(self.index) // 2:  # The same, but only where the boxes overlap.
            among = (DocSet.of(self.index._related(asked, None).ids) & within).to_array()
        return DocSet.of(self.index._related(asked, predicate, among=among).ids) & within

    @property
    def nbytes(self) -> int:
        import shapely

        points = shapely.get_num_coordinates(np.fromiter(paced(self.values), object)).sum()
        return super().nbytes + 24 * int(points) + 200 * len(self.present)  # What GEOS holds.
