"""Polygons, lines and other planar shapes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from zset._core import NotPlain, holds_many, join_texts, to_radii, to_radius
from zset._shapes import PREDICATES, ShapeCodec, Shapes, ShapeTable
from zset.columns import Column, is_null
from zset.files import State
from zset.indexes.base import ArrayIndex
from zset.indexes.boxes import BoxIndex
from zset.interfaces.batches import Batch, read_radii
from zset.interfaces.cells import is_geometry
from zset.interfaces.coordinates import NotAPoint, PointReader, checked_labels, spatial_codec
from zset.interfaces.crs import is_in_degrees
from zset.interfaces.located import LocatedIndex
from zset.interfaces.shapes import (
    GRID_TO_ASK,
    GRID_TO_KEEP,
    SHAPES_PER_CALL,
    ask_geos,
    checked_parts,
    load_shapely,
    read_geometries,
)
from zset.results import Hits, Neighbors

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.interfaces.shapes import Geometries

_PLANE = spatial_codec(2, "euclidean", None)  # It checks the coordinates of queries.
_LINEAR_RING = 2  # Shapely's type id. WKB has no such type, and saves one as a line.


class Snapped(NamedTuple):
    """The result of `ShapeIndex.snap`: the moved points, how far each moved, and onto which id.

    A point with no shape in range gets NaN coordinates, an infinite distance and `zset.MISSING`.
    """

    points: Any
    distances: Any
    ids: Any


def _read_entries(source: Any, single: bool, crs: str | None) -> Shapes:
    """Convert the geometries that are to be stored. The codec calls this."""
    if single != (is_geometry(source) or is_null(source)):
        given = type(source).__name__
        if single:
            raise TypeError(f"a value must be a Shapely geometry or None, not {given}")
        raise TypeError(f"geometries must be a list, an array or a GeoSeries, not {given}")
    reader = PointReader("geometries", 2, lambda _: {"crs": crs})
    return read_geometries(source, reader, GRID_TO_KEEP).shapes


def _reaches(reach: Any, name: str, count: int) -> Any:
    if reach is None:
        return math.inf
    return to_radii(reach, name, count) if holds_many(reach) else to_radius(reach, name)


class ShapeIndex(ShapeTable, LocatedIndex, ArrayIndex, saved_as="ShapeIndex"):
    """An index of polygons, lines and other Shapely geometries, for spatial joins.

    It finds the shapes that contain a point, that intersect a geometry, or that are nearest, and
    gives the same answers as Shapely. Unlike Shapely's `STRtree`, it can change: it is a mutable
    mapping from id to geometry. It also indexes each shape's segments, so a detailed shape is
    almost as quick to query as a simple one. It needs the extra `shapes`.

    Parameters
    ----------
    geometries : list, array or GeoSeries, optional
        Planar geometries. A None or empty one is stored, but no query finds it. Queries ignore z.
        The index remembers the CRS of a GeoSeries, and refuses geometries in another.
    ids : array_like, optional
        A unique id for each geometry: all int, all str or all UUID. By default, the row numbers.
    id_type : {int, str, uuid.UUID, numpy.uint64}, optional
        The type of the ids. By default, the first ids decide.
    workers : int, optional
        The most threads to build it with. By default, as for a query.

    Examples
    --------
    >>> import shapely
    >>> zones = zset.ShapeIndex([shapely.box(0, 0, 4, 3)], ids=["park"])
    >>> zones["road"] = shapely.LineString([(0, 5), (9, 5)])
    >>> zones.containing([1, 1]).tolist(), zones.nearest([6, 4]).tolist()
    (['park'], [('road', 1.0)])
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        geometries: Any = None,
        ids: Any = None,
        *,
        id_type: type | None = None,
        workers: int | None = None,
    ) -> None:
        if geometries is None and ids is not None:
            raise TypeError("ids need geometries: pass one geometry for each id")
        shapes = None if geometries is None else _read_entries(geometries, False, None)
        self._initialise(
            id_type, **({"crs": shapes.crs} if shapes is not None and shapes.crs else {})
        )
        if shapes is not None:
            self._add_first(shapes, ids, workers)

    def add(
        self,
        geometries: Any,
        ids: Any = None,
        existing_only: bool = False,
        *,
        workers: int | None = None,
    ) -> NDArray[Any]:
        """Insert a batch of geometries, or replace those whose ids are already in the index.

        For m geometries it takes O(their vertices + m log n).

        Parameters
        ----------
        geometries : list, array or GeoSeries
            As for the constructor.
        ids : array_like, optional
            An id for each geometry. If one is repeated, its last geometry wins. By default they are
            new integers, above every id that the index has ever held.
        existing_only : bool, default False
            If True, skip the geometries whose ids are not in the index.
        workers : int, optional
            The most threads to use for a large batch. By default, as for a query.

        Returns
        -------
        ndarray
            The id of each geometry.

        Examples
        --------
        >>> import shapely
        >>> zset.ShapeIndex().add([shapely.box(0, 0, 4, 3), None])
        array([0, 1])
        """
        return self._add(geometries, ids, existing_only, True, False, workers)

    def update(self, other: Any = (), /, **named: Any) -> None:
        """Store every (id, geometry) of a mapping, an iterable of pairs or a GeoSeries.

        If one is invalid, none is stored. For m geometries it takes O(their vertices + m log n).

        Examples
        --------
        >>> import shapely
        >>> zones = zset.ShapeIndex()
        >>> zones.update({"well": shapely.Point(3, 4)})
        >>> zones["well"]
        <POINT (3 4)>
        """
        self._update_with_crs(other, named, "geometries")

    def query(
        self,
        geometries: Any,
        predicate: str | None = "intersects",
        distance: Any = None,
        *,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the shapes that intersect, contain or otherwise relate to each of some geometries.

        As in `STRtree.query`, a shape matches if `predicate(geometry, shape)` is true. Each
        geometry takes O(its vertices + log n + the shapes whose boxes it meets).

        Parameters
        ----------
        geometries : geometry, list, array or GeoSeries
            One Shapely geometry, or a batch. None finds nothing.
        predicate : str or None, default "intersects"
            "intersects", "within", "contains", "overlaps", "crosses", "touches", "covers",
            "covered_by", "contains_properly" or "dwithin". None compares only bounding boxes.
        distance : float or array_like, optional
            For "dwithin" only: one distance, or one for each geometry.
        skip_missing : bool, default False
            If True, a geometry or distance with a NaN finds nothing, instead of raising.
        workers : int, optional
            The most threads to use for a large batch. By default, `OMP_NUM_THREADS` if it is set,
            or else all the available cores. It never changes the result.
        max_hits : int, optional
            A larger result raises `ValueError`. The default allows about 4 GB.

        Returns
        -------
        ndarray or Hits
            For one geometry, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array
            for geometry `i`. The ids are in no particular order.

        Examples
        --------
        >>> import shapely
        >>> zones = zset.ShapeIndex([shapely.box(0, 0, 4, 3), shapely.box(4, 0, 9, 3)])
        >>> zones.query([shapely.box(1, 1, 2, 2), shapely.box(3, 1, 5, 2)], "within").tolist()
        [[0], []]
        """
        if predicate not in PREDICATES:
            raise ValueError(f"predicate must be one of {PREDICATES}, not {predicate!r:.80}")
        if (predicate == "dwithin") == (distance is None):
            raise ValueError('the predicate "dwithin" needs a distance, and no other takes one')
        asked = self._read_queries(geometries, "geometries", skip_missing)
        reach = 0.0
        if distance is not None:
            self._refuse_degrees("dwithin", asked.shapes.crs)
            reach = self._reach_of(asked, distance, "distance", skip_missing)
        hits = self._related(asked, predicate, reach, workers, max_hits)
        return hits if asked.layout else hits.ids

    def containing(
        self,
        points: Any,
        *,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the shapes that contain each point. A point on a shape's edge counts as inside.

        Each point takes O(log n + the shapes whose boxes hold it).

        Parameters
        ----------
        points : array_like of shape (2,) or (m, 2)
            One point or a batch, in any form that `SpatialIndex` takes.
        skip_missing, workers, max_hits : optional
            As for `query`.

        Returns
        -------
        ndarray or Hits
            For one point, an array of ids. For a batch, `Hits`. The ids are in no particular order.

        Examples
        --------
        >>> import shapely
        >>> zones = zset.ShapeIndex([shapely.box(0, 0, 4, 3), shapely.box(4, 0, 9, 3)])
        >>> zones.containing([[1, 1], [4, 1], [5, 5]]).counts
        array([1, 2, 0])
        """

        def hook(points: Any, *_: None) -> Any:
            rows, single = _PLANE.read_points(points)
            geos = partial(ask_geos, load_shapely().intersects, rows)
            ids, offsets, limit = self._matches(rows, None, 0.0, None, workers, max_hits, geos)
            return ids if single else Hits(ids, offsets, None, limit)

        try:
            if not skip_missing:
                return hook(points)
        except NotPlain:
            pass
        asked = self._reader("points", skip=skip_missing).read(points)
        return self._ask_near(hook, asked, None, None, skip_missing)

    def nearest(
        self,
        points: Any,
        k: int | None = None,
        max_distance: Any = None,
        *,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Neighbors:
        """Find the nearest shape, or the `k` nearest, to each point or geometry.

        Distances are planar, so a CRS in degrees raises `ValueError`. Each point takes
        O(log n + k log k), plus the log of the number of vertices for each shape that it measures.

        Parameters
        ----------
        points : array_like of shape (2,) or (m, 2)
            One point or a batch, in any form that `SpatialIndex` takes, or Shapely geometries.
        k : int, optional
            How many shapes to find. Without it, the result has one for each point.
        max_distance : float or array_like, optional
            Ignore shapes that are further than this: one distance, or one for each point.
        skip_missing, workers, max_hits : optional
            As for `query`.

        Returns
        -------
        Neighbors
            `(distances, ids)`, of shape (m,) without `k` and (m, k) with it, nearest first and then
            by id. A point inside a polygon is at distance 0. Where no shape is found, the distance
            is inf and the id is `zset.MISSING`.

        Examples
        --------
        >>> import shapely
        >>> zones = zset.ShapeIndex([shapely.box(0, 0, 4, 3), shapely.box(4, 0, 9, 3)])
        >>> zones.nearest([5, 1], k=2)
        Neighbors(distances=array([0., 1.]), ids=array([1, 0]))
        """

        def hook(points: Any, reach: Any, *_: None) -> Neighbors:
            return self._near_points(points, k, reach, workers, max_hits)[0]

        points = list(points) if isinstance(points, Iterator) else points
        try:
            return self._measure("nearest", hook, points, max_distance, skip_missing)
        except NotAPoint:
            asked = self._read_queries(points, "points", skip_missing)
        self._refuse_degrees("nearest", asked.shapes.crs)
        reach = self._reach_of(asked, max_distance, "max_distance", skip_missing)
        return self._near(asked.objects, asked.shapes, asked.layout, k, reach, workers, max_hits)[0]

    def snap(
        self,
        points: Any,
        max_distance: Any = None,
        *,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Snapped:
        """Move each point to the closest position on the nearest shape, such as onto a road.

        A point inside a polygon stays where it is. Each point takes O(log n).

        Parameters
        ----------
        points : array_like of shape (2,) or (m, 2)
            One point or a batch, in any form that `SpatialIndex` takes.
        max_distance, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        Snapped
            The named tuple `(points, distances, ids)`. A point with no shape within `max_distance`
            gets NaN, inf and `zset.MISSING`.

        Examples
        --------
        >>> import shapely
        >>> zset.ShapeIndex([shapely.LineString([(0, 5), (9, 5)])]).snap([6, 4])
        Snapped(points=array([6., 5.]), distances=1.0, ids=0)
        """
        found_places = []

        def hook(points: Any, reach: Any, *_: None) -> Neighbors:
            neighbors, places = self._near_points(points, None, reach, workers, None, True)
            found_places.append(places[np.ravel(neighbors.found)])
            return neighbors

        nearest = self._measure("snap", hook, points, max_distance, skip_missing)
        places = np.full((*np.shape(nearest.distances), 2), np.nan)
        places.reshape(-1, 2)[np.ravel(nearest.found)] = found_places[0]
        return Snapped(places, *nearest)

    def _read_queries(self, geometries: Any, argument: str, skip: bool) -> Geometries:
        return read_geometries(geometries, self._reader(argument, skip=skip), GRID_TO_ASK)

    def _related(
        self,
        asked: Geometries,
        predicate: str | None,
        reach: Any = 0.0,
        workers: int | None = 1,
        max_hits: int | None = None,
        among: Any = None,
    ) -> Hits:
        """`query`, on geometries that have been read. `among`, distinct ids, limits the search."""

        def geos(rows: NDArray[np.int64], entries: NDArray[Any]) -> NDArray[Any]:
            test, columns = getattr(load_shapely(), str(predicate)), [entries]
            if predicate == "dwithin":
                columns.append(np.broadcast_to(reach, len(asked.objects))[rows])
            return ask_geos(test, asked.objects, rows, *columns)

        options = among, workers, max_hits, geos
        ids, offsets, limit = self._matches(asked.shapes, predicate, reach, *options)
        return Hits(ids, offsets, None, limit)

    def _measure(
        self, call: str, hook: Callable[..., Neighbors], points: Any, reach: Any, skip: bool
    ) -> Neighbors:
        """`hook(points, reach)`, for points in any form."""
        self._refuse_degrees(call, None)
        try:
            if not skip:
                return hook(points, reach)
        except NotPlain:
            pass
        asked = self._reader("points", skip=skip).read(points)
        self._refuse_degrees(call, asked.labels.get("crs"))
        found: Neighbors = self._ask_near(hook, asked, reach, None, skip, name="max_distance")
        return found

    def _near_points(
        self, points: Any, k: int | None, reach: Any, *options: Any
    ) -> tuple[Neighbors, Any]:
        rows, single = _PLANE.read_points(points)
        reach = _reaches(reach, "max_distance", len(rows))
        layout = () if single else (len(rows),)
        return self._near(rows, rows, layout, k, reach, *options)

    def _near(
        self,
        queries: NDArray[Any],
        asked: Any,
        layout: tuple[int, ...],
        k: int | None,
        reach: Any,
        workers: int | None,
        max_hits: int | None,
        snapping: bool = False,
    ) -> tuple[Neighbors, Any]:
        """The neighbours of `queries`, which the kernels take as `asked`, and snapped places."""
        geos = partial(ask_geos, load_shapely().distance, queries)
        wanted = 1 if k is None else k
        options = snapping, workers, max_hits, geos
        *found, places, limit = self._closest(asked, wanted, reach, *options)
        shape = layout if k is None else (*layout, found[0].shape[1])
        neighbors = Neighbors(*(part.reshape(shape) if shape else part.item() for part in found))
        neighbors._extent = len(queries) if layout else None, limit
        return neighbors, places

    def _reach_of(self, asked: Geometries, reach: Any, name: str, skip: bool) -> Any:
        """A distance, or one for each geometry. With `skip`, a NaN is kept, and finds nothing."""
        if not (skip or holds_many(reach)) or reach is None:
            return _reaches(reach, name, len(asked.objects))
        batch = Batch(asked.layout)
        radii = np.broadcast_to(read_radii(reach, name, batch.shape, skip), batch.shape).ravel()
        missing = np.isnan(radii) & skip
        return np.where(missing, np.nan, to_radii(np.where(missing, 0, radii), name, batch.count))

    def _refuse_degrees(self, call: str, given: str | None) -> None:
        crs = given or self._codec.labels.get("crs")
        if crs is not None and is_in_degrees(crs):
            raise ValueError(
                f"{call} measures in the plane, and the CRS {crs:.80} is in degrees; project the "
                "geometries with to_crs, as in to_crs(geometries.estimate_utm_crs())"
            )

    def _as_given(self, values: Any) -> Any:
        return Column(values, crs=self._codec.labels.get("crs"))

    def _details(self) -> Iterable[str]:
        return self._label_details()

    def _equal_by_id(self, other: Any) -> bool:
        return super(ArrayIndex, self)._equal_by_id(other)

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        load_shapely()
        codec = ShapeCodec(_read_entries, checked_labels(options, 0).get("crs"))
        ShapeTable.__init__(self, BoxIndex(dims=2), codec, id_type)

    def _save_values(self, state: State, values: Any) -> None:
        shapely, binaries, is_ring = load_shapely(), [], [np.zeros(0, bool)]
        for part, _ in checked_parts(values, "geometries"):
            binaries += [binary or b"" for binary in shapely.to_wkb(part, include_srid=True)]
            is_ring.append(shapely.get_type_id(part) == _LINEAR_RING)
        state.put_texts("wkb", *join_texts(binaries))
        state.put_integers("rings", np.flatnonzero(np.concatenate(is_ring)))

    def _load_values(self, state: State, ids: Any) -> None:
        shapely, binaries = load_shapely(), state.texts("wkb", bytes)
        values = np.empty(len(binaries), object)
        try:
            with np.errstate(all="ignore"):
                for row in range(0, len(values), SHAPES_PER_CALL):
                    part = [binary or None for binary in binaries[row : row + SHAPES_PER_CALL]]
                    values[row : row + len(part)] = shapely.from_wkb(np.array(part, object))
                for row in state.columns["rings"].tolist():
                    ring = shapely.LinearRing(values[row])
                    values[row] = shapely.set_srid(ring, shapely.get_srid(values[row]))
        except (shapely.errors.ShapelyError, NotImplementedError) as error:
            raise ValueError(f"it is damaged: {error}") from None
        self._add_values(values, ids)
