"""The queries of a GeoIndex."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np

from zset._core import GeoCodec, hit_limit, immortal
from zset.interfaces.points import PointIndex
from zset.results import Hits

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from zset.interfaces.points import Filters, Limits, Options, Workers
    from zset.results import Neighbors

    Number = float | np.number[Any]
    Edge = Number | None

GEO_CODEC = immortal(GeoCodec())


class AnyGeoIndex(PointIndex):
    """The type of a `GeoIndex` in memory, and of one on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _places_in_boxes(self, *arguments: Any) -> tuple[Hits, NDArray[np.float64]]: ...

    def add(  # type: ignore[override]
        self, *, lon: Any, lat: Any, ids: Any = None, existing_only: bool = False
    ) -> NDArray[Any]:
        """Insert places, or move the ids that are there already, and return the ids.

        Omitted ids count up from above every id seen. The last of a repeated id wins. With
        `existing_only`, ids that are absent are passed over. O(m log n), or O(n + m) for a batch
        of more than a tenth of the index.

        >>> zset.GeoIndex().add(lon=[2.35], lat=[48.86], ids=["Paris"])
        array(['Paris'], dtype=object)
        """
        return self._add(GEO_CODEC.rows(lon, lat), ids, existing_only, True)

    def nearest(
        self,
        *,
        lon: Any,
        lat: Any,
        k: int | None = None,
        max_distance: Any = None,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Neighbors:
        """Find the nearest place to each query, or the `k` nearest, by (metres, id).

        Returns `Neighbors`, (distances, ids), of shape (m,) without `k` and (m, k) with it. A place
        with no neighbour within `max_distance` holds inf and `zset.MISSING`. `exclude` is an id or
        a row of ids that each query may not return; `among` is the ids that all may.
        O(log n + k log k) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.nearest(lon=-180, lat=0, k=2).ids
        array([0, 1])
        """
        return self._nearest((lon, lat), k, max_distance, exclude, among, workers, max_hits)

    @overload
    def within(
        self, *, lon: Number, lat: Number, radius: Any, **options: Unpack[Options]
    ) -> NDArray[Any]: ...
    @overload
    def within(self, *, lon: Any, lat: Any, radius: Any, **options: Unpack[Options]) -> Hits: ...
    def within(
        self,
        *,
        lon: Any,
        lat: Any,
        radius: Any,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the places at most `radius` metres from each query, in no order.

        Returns `Hits`, or an array of ids for a single query. O(log n + hits) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.within(lon=-180, lat=0, radius=12_000)
        array([0])
        """
        return self._within((lon, lat), radius, exclude, among, workers, max_hits)

    @overload
    def nearest_within(
        self, *, lon: Number, lat: Number, radius: Any, **options: Unpack[Options]
    ) -> Neighbors: ...
    @overload
    def nearest_within(
        self, *, lon: Any, lat: Any, radius: Any, **options: Unpack[Options]
    ) -> Hits: ...
    def nearest_within(
        self,
        *,
        lon: Any,
        lat: Any,
        radius: Any,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the places at most `radius` metres from each query, with distances, nearest first.

        Returns `Hits`, or `Neighbors` for a single query. O(log n + hits log hits) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.nearest_within(lon=-180, lat=0, radius=50_000).distances.round()
        array([11120., 22239.])
        """
        return self._nearest_within((lon, lat), radius, exclude, among, workers, max_hits)

    @overload
    def count_within(
        self, *, lon: Number, lat: Number, radius: Any, **options: Unpack[Filters]
    ) -> int: ...
    @overload
    def count_within(
        self, *, lon: Any, lat: Any, radius: Any, **options: Unpack[Filters]
    ) -> NDArray[np.int64]: ...
    def count_within(
        self,
        *,
        lon: Any,
        lat: Any,
        radius: Any,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
    ) -> Any:
        """Count the places at most `radius` metres from each query, without listing them.

        O(log n + the places near the edge) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.count_within(lon=180, lat=0, radius=50_000)
        2
        """
        return self._count_within((lon, lat), radius, exclude, among, workers)

    @overload
    def box(
        self, *, west: Edge, south: Edge, east: Edge, north: Edge, **options: Unpack[Limits]
    ) -> NDArray[Any]: ...
    @overload
    def box(
        self, *, west: Any, south: Any, east: Any, north: Any, **options: Unpack[Limits]
    ) -> Hits: ...
    def box(
        self,
        *,
        west: Any,
        south: Any,
        east: Any,
        north: Any,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the places in each box, edges included. west > east crosses the antimeridian.

        Returns `Hits`, or an array of ids for a single box. O(log n + hits) a box.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.box(west=179, south=-1, east=-179.9, north=1)
        array([0])
        """
        return self._box((west, south, east, north), workers, max_hits)

    @overload
    def count_box(
        self, *, west: Edge, south: Edge, east: Edge, north: Edge, **options: Unpack[Workers]
    ) -> int: ...
    @overload
    def count_box(
        self, *, west: Any, south: Any, east: Any, north: Any, **options: Unpack[Workers]
    ) -> NDArray[np.int64]: ...
    def count_box(
        self, *, west: Any, south: Any, east: Any, north: Any, workers: int | None = None
    ) -> Any:
        """Count the places in each box, without listing them.

        O(log n + the places near the edge) a box.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.count_box(west=179, south=-1, east=-179, north=1)
        2
        """
        return self._count_box((west, south, east, north), workers)

    def in_shape(
        self, shapes: Any, *, workers: int | None = None, max_hits: int | None = None
    ) -> Any:
        """Find the places in each Shapely polygon or multipolygon, edge included, in no order.

        Returns `Hits`, or an array of ids for one shape. Shapes are planar in (lon, lat), and do
        not wrap: split one at the antimeridian. A place given at lon 350 is also at -10. A shape
        costs O(log n + the places in its bounding box).

        >>> import shapely
        >>> zset.GeoIndex(lon=[1, 5], lat=[1, 1]).in_shape(shapely.Point(0, 0).buffer(2))
        array([0])
        """
        from zset.interfaces.shapes import boxes_round, hits_inside, own_shapes

        most = hit_limit(max_hits)
        shapes, single = own_shapes(shapes)
        most_candidates = max(max_hits or 0, hit_limit(None, 24))  # Each is an id and a place.
        near, places = self._places_in_boxes(boxes_round(shapes), workers, most_candidates)
        hits = hits_inside(shapes, near, places, most)
        return hits.ids if single else hits
