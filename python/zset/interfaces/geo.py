"""The queries of a GeoIndex."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from zset._core import NotPlain, immortal
from zset.interfaces.attributes import require_no_attributes
from zset.interfaces.batches import Batch, Hook, side_by_side
from zset.interfaces.cells import DOWN, EXACT, UP, read_numbers
from zset.interfaces.coordinates import Points, geo_codec, ids_for
from zset.interfaces.points import PointIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from zset.interfaces.attributes import Where
    from zset.interfaces.points import Filters, Limits, Matching, Options
    from zset.results import Hits, Neighbors

    Number = float | np.number[Any]
    Edge = Number | None


class _NoPoints:
    def __repr__(self) -> str:
        return "<lon and lat>"


NO_POINTS: Any = immortal(_NoPoints())  # The default, since None is a missing geometry.
GEO_CODEC = immortal(geo_codec())  # It only reads. An index has its own, which keeps its CRS.


class AnyGeoIndex(PointIndex):
    """The type of a `GeoIndex` in memory, and of one on Redis."""

    __slots__ = ()

    def add(  # type: ignore[override]
        self,
        points: Any = NO_POINTS,
        ids: Any = None,
        *,
        lon: Any = None,
        lat: Any = None,
        existing_only: bool = False,
        attributes: Any = None,
    ) -> NDArray[Any]:
        """Insert places, or move the ids that are there already, and return the ids.

        Omitted ids count up from above every id seen. The last of a repeated id wins. With
        `existing_only`, ids that are absent are passed over. O(m log n), or O(n + m) for a batch
        of more than a tenth of the index.

        `attributes` has a column, or one value, for each attribute to be set. One left out keeps
        its value, so a new id needs them all.

        >>> zset.GeoIndex().add(lon=[2.35], lat=[48.86], ids=["Paris"])
        array(['Paris'], dtype=object)
        """
        require_no_attributes(attributes)
        points = self._entries(points, lon, lat)
        return self._add(points, ids_for(points, ids), existing_only, True)

    def nearest(
        self,
        points: Any = NO_POINTS,
        k: int | None = None,
        max_distance: Any = None,
        *,
        lon: Any = None,
        lat: Any = None,
        exclude: Any = None,
        among: Any = None,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Neighbors:
        """Find the nearest place to each query, or the `k` nearest, by (metres, id).

        Returns `Neighbors`, (distances, ids), of shape (m,) without `k` and (m, k) with it. A place
        with no neighbour within `max_distance` holds inf and `zset.MISSING`. `exclude` is an id or
        a row of ids that each query may not return; `among` is the ids that all may, or a mask over
        ids that are row numbers. `where` is a dict of conditions on attributes. With
        `skip_missing`, a query with a NaN or a null finds nothing. O(log n + k log k) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.nearest(lon=-180, lat=0, k=2).ids
        array([0, 1])
        """
        among = among if among is None else self._ids_among(among)
        try:
            if points is NO_POINTS and lon is not None and not skip_missing:
                return self._nearest(
                    (lon, lat), k, max_distance, exclude, among, workers, max_hits, where
                )
        except NotPlain:
            pass
        asked = self._places(points, lon, lat, skip_missing)
        options = among, workers, max_hits
        return self._ask_nearest(
            asked, k, max_distance, exclude, skip_missing, *options, where=where
        )

    @overload
    def within(
        self, *, lon: Number, lat: Number, radius: Any, **options: Unpack[Options]
    ) -> NDArray[Any]: ...
    @overload
    def within(self, *, lon: Any, lat: Any, radius: Any, **options: Unpack[Options]) -> Hits: ...
    @overload
    def within(self, points: Any, radius: Any, **options: Unpack[Options]) -> Any: ...
    def within(
        self,
        points: Any = NO_POINTS,
        radius: Any = None,
        *,
        lon: Any = None,
        lat: Any = None,
        exclude: Any = None,
        among: Any = None,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the places at most `radius` metres from each query, in no order.

        Returns `Hits`, or an array of ids for a single query. O(log n + hits) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.within(lon=-180, lat=0, radius=12_000)
        array([0])
        """
        among = among if among is None else self._ids_among(among)
        try:
            if points is NO_POINTS and lon is not None and not skip_missing:
                return self._within((lon, lat), radius, exclude, among, workers, max_hits, where)
        except NotPlain:
            pass
        asked = self._places(points, lon, lat, skip_missing)
        options = among, workers, max_hits
        return self._ask_near(
            self._within, asked, radius, exclude, skip_missing, *options, where=where
        )

    @overload
    def nearest_within(
        self, *, lon: Number, lat: Number, radius: Any, **options: Unpack[Options]
    ) -> Neighbors: ...
    @overload
    def nearest_within(
        self, *, lon: Any, lat: Any, radius: Any, **options: Unpack[Options]
    ) -> Hits: ...
    @overload
    def nearest_within(self, points: Any, radius: Any, **options: Unpack[Options]) -> Any: ...
    def nearest_within(
        self,
        points: Any = NO_POINTS,
        radius: Any = None,
        *,
        lon: Any = None,
        lat: Any = None,
        exclude: Any = None,
        among: Any = None,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the places at most `radius` metres from each query, with distances, nearest first.

        Returns `Hits`, or `Neighbors` for a single query. O(log n + hits log hits) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.nearest_within(lon=-180, lat=0, radius=50_000).distances.round()
        array([11120., 22239.])
        """
        among = among if among is None else self._ids_among(among)
        try:
            if points is NO_POINTS and lon is not None and not skip_missing:
                return self._nearest_within(
                    (lon, lat), radius, exclude, among, workers, max_hits, where
                )
        except NotPlain:
            pass
        asked = self._places(points, lon, lat, skip_missing)
        options = among, workers, max_hits
        return self._ask_near(
            self._nearest_within, asked, radius, exclude, skip_missing, *options, where=where
        )

    @overload
    def count_within(
        self, *, lon: Number, lat: Number, radius: Any, **options: Unpack[Filters]
    ) -> int: ...
    @overload
    def count_within(
        self, *, lon: Any, lat: Any, radius: Any, **options: Unpack[Filters]
    ) -> NDArray[np.int64]: ...
    @overload
    def count_within(self, points: Any, radius: Any, **options: Unpack[Filters]) -> Any: ...
    def count_within(
        self,
        points: Any = NO_POINTS,
        radius: Any = None,
        *,
        lon: Any = None,
        lat: Any = None,
        exclude: Any = None,
        among: Any = None,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Count the places at most `radius` metres from each query, without listing them.

        O(log n + the places near the edge) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.count_within(lon=180, lat=0, radius=50_000)
        2
        """
        among = among if among is None else self._ids_among(among)
        try:
            if points is NO_POINTS and lon is not None and not skip_missing:
                return self._count_within((lon, lat), radius, exclude, among, workers, where)
        except NotPlain:
            pass
        asked = self._places(points, lon, lat, skip_missing)
        options = among, workers
        return self._ask_near(
            self._count_within, asked, radius, exclude, skip_missing, *options, where=where
        )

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
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the places in each box, edges included. west > east crosses the antimeridian.

        Returns `Hits`, or an array of ids for a single box. O(log n + hits) a box.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.box(west=179, south=-1, east=-179.9, north=1)
        array([0])
        """
        try:
            if not skip_missing:
                return self._box((west, south, east, north), workers, max_hits, where)
        except NotPlain:
            pass
        return self._ask_boxes(
            self._box, (west, south, east, north), skip_missing, workers, max_hits, where=where
        )

    @overload
    def count_box(
        self, *, west: Edge, south: Edge, east: Edge, north: Edge, **options: Unpack[Matching]
    ) -> int: ...
    @overload
    def count_box(
        self, *, west: Any, south: Any, east: Any, north: Any, **options: Unpack[Matching]
    ) -> NDArray[np.int64]: ...
    def count_box(
        self,
        *,
        west: Any,
        south: Any,
        east: Any,
        north: Any,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Count the places in each box, without listing them.

        O(log n + the places near the edge) a box.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.count_box(west=179, south=-1, east=-179, north=1)
        2
        """
        try:
            if not skip_missing:
                return self._count_box((west, south, east, north), workers, where)
        except NotPlain:
            pass
        return self._ask_boxes(
            self._count_box, (west, south, east, north), skip_missing, workers, where=where
        )

    def sum_within(
        self,
        name: str,
        points: Any = NO_POINTS,
        radius: Any = None,
        *,
        lon: Any = None,
        lat: Any = None,
        exclude: Any = None,
        among: Any = None,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Add up an attribute over the places at most `radius` metres from each query.

        Sums of ints and bools are exact int64, or raise `OverflowError`. It costs about what
        `count_within` does: O(log n + the places near the edge) a query.

        >>> towns = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0], attributes={"people": [5, 20]})
        >>> towns.sum_within("people", lon=180, lat=0, radius=50_000)
        25
        """
        among = among if among is None else self._ids_among(among)
        try:
            if points is NO_POINTS and lon is not None and not skip_missing:
                return self._sum_within((lon, lat), radius, exclude, among, workers, name, where)
        except NotPlain:
            pass
        asked = self._places(points, lon, lat, skip_missing)
        options = among, workers, name
        return self._ask_near(
            self._sum_within, asked, radius, exclude, skip_missing, *options, where=where
        )

    def sum_box(
        self,
        name: str,
        *,
        west: Any,
        south: Any,
        east: Any,
        north: Any,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Add up an attribute over the places in each box, as `sum_within` does over a circle.

        O(log n + the places near the edge) a box.

        >>> towns = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0], attributes={"people": [5, 20]})
        >>> towns.sum_box("people", west=179, south=-1, east=-179, north=1)
        25
        """
        edges = west, south, east, north
        try:
            if not skip_missing:
                return self._sum_box(edges, workers, name, where)
        except NotPlain:
            pass
        return self._ask_boxes(self._sum_box, edges, skip_missing, workers, name, where=where)

    def pop_box(
        self, *, west: Edge, south: Edge, east: Edge, north: Edge, where: Where = None
    ) -> NDArray[Any]:
        """Remove the places in one box, edges included, and return their ids, atomically.

        An index on Redis refuses. O(log n) for each place removed.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.pop_box(west=179, south=-1, east=-179.9, north=1), len(places)
        (array([0]), 1)
        """
        return self._pop_box((west, south, east, north), where)

    def _places(self, points: Any, lon: Any, lat: Any, skip: bool = False) -> Points:
        """Shapely points, or else longitudes and latitudes, in any shape."""
        if points is NO_POINTS:
            if (lon is None or lat is None) and not skip:
                raise TypeError("give lon= and lat=, or Shapely points")
            axes = {"lon": lon, "lat": lat}
            numbers = {name: read_numbers(axis, name, EXACT, skip) for name, axis in axes.items()}
            return Points(side_by_side(numbers), {})
        if lon is not None or lat is not None:
            raise TypeError("give Shapely points, or lon= and lat=, but not both")
        return self._reader("points", skip=skip).geometries(points)

    def _entries(self, points: Any, lon: Any, lat: Any) -> Any:
        try:
            if points is NO_POINTS and lon is not None:
                return GEO_CODEC.rows(lon, lat)
        except NotPlain:
            pass
        places = self._places(points, lon, lat)
        places.lay_flat()
        return places

    def _as_query(self, points: NDArray[np.float64]) -> Any:
        return tuple(points.T)

    def _as_boxes(self, lows: NDArray[np.float64], highs: NDArray[np.float64]) -> tuple[Any, ...]:
        return *lows.T, *highs.T

    def _ask_boxes(
        self, hook: Hook, edges: tuple[Any, ...], skip: bool, *options: Any, where: Where = None
    ) -> Any:
        """Call `hook(edges, *options)` for boxes of any shape."""
        sides = zip(("west", "south", "east", "north"), edges, (UP, UP, DOWN, DOWN))
        boxes = side_by_side(
            {name: read_numbers(edge, name, rounding, skip) for name, edge, rounding in sides}
        )
        batch = Batch(boxes.shape[:-1], Points(boxes, {}).missing(skip), where, skip)
        return batch.ask(hook, tuple(batch.rows(boxes, (4,)).T), *options)

    def _details(self) -> Iterable[str]:
        return self._label_details()
