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
        """Insert a batch of places, or move those whose ids are already in the index. O(m log n).

        The parameters are those of `GeoIndex.add`.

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
        """Find the nearest place to each query, or the `k` nearest.

        Ties go to the lowest id or, with str ids, to the one stored first. O(log n + k log k) a
        query.

        Parameters
        ----------
        points : Shapely points, optional
            A point, or a batch such as a GeoSeries, instead of `lon` and `lat`.
        k : int, optional
            The number of neighbours to find for each query. By default, only the nearest.
        max_distance : float or array_like, optional
            Ignore places more than this many metres away: one distance, or one for each query.
        lon, lat : float or array_like
            The place to search from, or a batch of places, in degrees.
        exclude : id or array_like, optional
            Ids not to return: one id, or a row of ids, for each query.
        among : array_like, optional
            The only ids that may be returned, the same for all the queries. If the ids are row
            numbers, it may be a boolean mask.
        where : dict, optional
            Conditions on attributes, by name. Each is a value, a set of values, a `Range` or a
            `Not`. Only the entries that meet them all are considered.
        skip_missing : bool, default False
            If True, a query with a NaN or a null finds nothing. By default it raises `ValueError`.
        workers : int, optional
            The most threads to use for a large batch. By default, `OMP_NUM_THREADS` if it is set,
            or else all the available cores. It never changes the result.
        max_hits : int, optional
            Raise `ValueError` rather than return more hits than this in all. By default, as many as
            fit in 4 GB.

        Returns
        -------
        Neighbors
            `(distances, ids)`, nearest first. For m queries each has shape (m, k), or (m,) without
            `k`. For one query each has shape (k,), or is a scalar. Where there are too few
            neighbours, the distance is inf and the id is `zset.MISSING` (None for str ids); `found`
            is False there.

        Examples
        --------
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
        """Find the places within a radius of each query.

        O(log n + hits) a query.

        Parameters
        ----------
        points : Shapely points, optional
            A point, or a batch such as a GeoSeries, instead of `lon` and `lat`.
        radius : float or array_like
            The radius in metres, or one for each query. A place at exactly this distance is found.
        lon, lat : float or array_like
            The place to search from, or a batch of places, in degrees.
        exclude, among, where, skip_missing, workers, max_hits : optional
            As for `nearest`.

        Returns
        -------
        ndarray or Hits
            For one query, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array for
            query `i`. The ids are in no particular order.

        Examples
        --------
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
        """Find the places within a radius of each query, with distances in metres, nearest first.

        O(log n + hits log hits) a query.

        Parameters
        ----------
        points, radius, lon, lat : array_like
            The queries, as for `within`.
        exclude, among, where, skip_missing, workers, max_hits : optional
            As for `nearest`.

        Returns
        -------
        Neighbors or Hits
            For one query, `(distances, ids)`. For a batch, `Hits` with `distances`. Each query's
            hits are sorted by distance, and then by id.

        Examples
        --------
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
        """Count the places within a radius of each query. It is faster than listing them.

        O(log n + the places near the edge) a query.

        Parameters
        ----------
        points, radius, lon, lat : array_like
            The queries, as for `within`.
        exclude, among, where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        int or ndarray
            The count, or an int64 array with one for each query.

        Examples
        --------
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
        """Find the places in a box of longitude and latitude, or in each of a batch.

        O(log n + hits) a box.

        Parameters
        ----------
        west, south, east, north : float or array_like
            The edges, in degrees, which are included. If `west` is above `east`, the box crosses
            the antimeridian. None leaves a side open.
        where, skip_missing, workers, max_hits : optional
            As for `nearest`.

        Returns
        -------
        ndarray or Hits
            For one query, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array for
            query `i`. The ids are in no particular order.

        Examples
        --------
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
        """Count the places in each box. It is faster than listing them.

        O(log n + the places near the edge) a box.

        Parameters
        ----------
        west, south, east, north : float or array_like
            The boxes, as for `box`.
        where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        int or ndarray
            The count, or an int64 array with one for each query.

        Examples
        --------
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
        """Add up an attribute over the places within a radius of each query.

        It costs about as much as `count_within`: O(log n + the places near the edge) a query.

        Parameters
        ----------
        name : str
            The attribute to add up: numbers, bools or durations.
        points, radius, lon, lat : array_like
            The queries, as for `within`.
        exclude, among, where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        number or ndarray
            The sum, or an array with one for each query. A sum of integers or bools is exact, and
            raises `OverflowError` beyond int64.

        Examples
        --------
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
        """Add up an attribute over the places in each box.

        O(log n + the places near the edge) a box.

        Parameters
        ----------
        name : str
            The attribute to add up: numbers, bools or durations.
        west, south, east, north : float or array_like
            The boxes, as for `box`.
        where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        number or ndarray
            The sum, or an array with one for each query. A sum of integers or bools is exact, and
            raises `OverflowError` beyond int64.

        Examples
        --------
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
        """Remove the places in one box, atomically. Edges are included.

        It is not available on Redis. O(log n) for each place removed.

        Parameters
        ----------
        west, south, east, north : float
            The box, as for `box`.
        where : dict, optional
            Conditions on attributes, as for `nearest`. Only the places that meet them are removed.

        Returns
        -------
        ndarray
            The ids that were removed.

        Examples
        --------
        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.pop_box(west=179, south=-1, east=-179.9, north=1), len(places)
        (array([0]), 1)
        """
        return self._pop_box((west, south, east, north), where)

    def _places(self, points: Any, lon: Any, lat: Any, skip: bool = False) -> Points:
        """Read Shapely points, or else longitudes and latitudes, of any shape."""
        if points is NO_POINTS:
            if (lon is None or lat is None) and not skip:
                raise TypeError("give both lon= and lat=, or else Shapely points")
            axes = {"lon": lon, "lat": lat}
            numbers = {name: read_numbers(axis, name, EXACT, skip) for name, axis in axes.items()}
            return Points(side_by_side(numbers), {})
        if lon is not None or lat is not None:
            raise TypeError("give Shapely points, or lon= and lat=, but not both")
        return self._reader("points", skip=skip).geometries(points)

    def _entries(self, points: Any, lon: Any, lat: Any) -> Any:
        """Read places to store, as a flat batch."""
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
