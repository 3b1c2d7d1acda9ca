"""GeoIndex on a server."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset import _core
from zset._core import MAX_HITS
from zset.indexes.geo import GeoIndex
from zset.interfaces.geo import places_in_shapes
from zset.remote.cover import Boxes
from zset.remote.grid import Floats, Globe
from zset.remote.points import PointIndex, Question
from zset.remote.wire import Client
from zset.results import Hits, Neighbors

if TYPE_CHECKING:
    from numpy.typing import NDArray

_EDGES = "west", "south", "east", "north"


def _places(lon: Any, lat: Any) -> Floats:
    return _core.float_columns((lon, lat), ("lon", "lat"), (0, 0))


class RemoteGeoIndex(PointIndex, saved_as="GeoIndex"):
    """What `GeoIndex.on` returns. A query reads nearby places, at its cost in each shard."""

    _local_class = GeoIndex

    def __init__(
        self, client: Client, name: str, blank: GeoIndex, shards: int, missing: str
    ) -> None:
        self._use(Globe())
        self._open(client, name, blank, shards, missing)

    def _at(self, points: Floats) -> dict[str, Any]:
        return {"lon": points[..., 0], "lat": points[..., 1]}

    def add(  # type: ignore[override]
        self,
        *,
        lon: Any,
        lat: Any,
        ids: Any = None,
        existing_only: bool = False,
        pipeline: Any = None,
    ) -> NDArray[Any]:
        """Insert places, or move the ids that are there already, and return the ids. O(m log n).

        All are checked before any is sent, and each id changes atomically. With `pipeline`, the
        writes are queued on it, to be made when it is executed.

        >>> zset.GeoIndex.on(client, "cars").add(lon=[2.35, 4.84], lat=[48.86, 45.76])
        array([0, 1])
        """
        return self._add(
            lambda blank: blank.add(lon=lon, lat=lat, ids=ids), ids, existing_only, pipeline
        )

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
        max_hits: int = MAX_HITS,
    ) -> Neighbors:
        """Find the nearest place to each query, or the `k` nearest. O(log n + k) a query.

        >>> towns = zset.GeoIndex.on(client, "towns")
        >>> towns.update({"Paris": (2.35, 48.86), "Lyon": (4.84, 45.76)})
        >>> towns.nearest(lon=5, lat=46).ids
        'Lyon'
        """
        at = _places(lon, lat)
        return self._nearest(
            at, k, max_distance, exclude, among, workers=workers, max_hits=max_hits
        )

    def within(
        self,
        *,
        lon: Any,
        lat: Any,
        radius: Any,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
        max_hits: int = MAX_HITS,
    ) -> Hits | Any:
        """Find the places at most `radius` metres from each query. O(log n + hits) a query.

        >>> towns = zset.GeoIndex.on(client, "towns")
        >>> towns.update({"Paris": (2.35, 48.86), "Lyon": (4.84, 45.76)})
        >>> towns.within(lon=5, lat=46, radius=50_000).tolist()
        ['Lyon']
        """
        at = _places(lon, lat)
        return self._within(
            "within", at, radius, exclude, among, workers=workers, max_hits=max_hits
        )

    def nearest_within(
        self,
        *,
        lon: Any,
        lat: Any,
        radius: Any,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
        max_hits: int = MAX_HITS,
    ) -> Hits | Any:
        """As `within`, with distances, nearest first. O(log n + hits log hits) a query.

        >>> towns = zset.GeoIndex.on(client, "towns")
        >>> towns.update({"Paris": (2.35, 48.86), "Lyon": (4.84, 45.76)})
        >>> towns.nearest_within(lon=5, lat=46, radius=500_000).ids.tolist()
        ['Lyon', 'Paris']
        """
        at, options = _places(lon, lat), {"workers": workers, "max_hits": max_hits}
        return self._within("nearest_within", at, radius, exclude, among, **options)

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
        """Count the places within `radius` metres of each query. O(log n + those near the edge).

        >>> towns = zset.GeoIndex.on(client, "towns")
        >>> towns.update({"Paris": (2.35, 48.86), "Lyon": (4.84, 45.76)})
        >>> towns.count_within(lon=5, lat=46, radius=500_000)
        2
        """
        return self._within(
            "count_within", _places(lon, lat), radius, exclude, among, workers=workers
        )

    def _read_boxes(self, edges: tuple[Any, ...], workers: int | None) -> tuple[Boxes, bool, Any]:
        """The boxes, whether there is just one, and a maker of questions about them."""
        given = _core.float_columns(edges, _EDGES, (1, 1, -1, -1))
        self._current()[0].count_box(**dict(zip(_EDGES, given.T)), workers=workers)
        boxes = given.reshape(-1, 4)
        cover = np.where(np.isinf(boxes), np.copysign([180, 90, 180, 90], boxes), boxes)
        whole = cover[:, 2] - cover[:, 0] >= 360
        cover[:, ::2] -= 360 * (cover[:, ::2] > 180)
        cover[:, 2] += 360 * (cover[:, 0] > cover[:, 2])
        cover[whole, ::2] = -180, 360

        def question(name: str) -> Question:
            return lambda local, run, **more: getattr(local, name)(
                **dict(zip(_EDGES, boxes[run].T)), workers=workers, **more
            )

        return Boxes(self._grid, cover[:, :2], cover[:, 2:]), given.ndim == 1, question

    def box(
        self,
        *,
        west: Any,
        south: Any,
        east: Any,
        north: Any,
        workers: int | None = None,
        max_hits: int = MAX_HITS,
    ) -> Hits | Any:
        """Find the places in each box, edges included. O(log n + hits) a box that is not thin.

        >>> towns = zset.GeoIndex.on(client, "towns")
        >>> towns.update({"Paris": (2.35, 48.86), "Lyon": (4.84, 45.76)})
        >>> towns.box(west=0, south=47, east=5, north=50).tolist()
        ['Paris']
        """
        boxes, single, question = self._read_boxes((west, south, east, north), workers)
        hits = self._hits(boxes, question("box"), question("count_box"), max_hits)
        return hits.ids if single else hits

    def count_box(
        self, *, west: Any, south: Any, east: Any, north: Any, workers: int | None = None
    ) -> Any:
        """Count the places in each box. O(log n + those near the edges) a box.

        >>> towns = zset.GeoIndex.on(client, "towns")
        >>> towns.update({"Paris": (2.35, 48.86), "Lyon": (4.84, 45.76)})
        >>> towns.count_box(west=0, south=45, east=5, north=50)
        2
        """
        boxes, single, question = self._read_boxes((west, south, east, north), workers)
        return self._counts(boxes, single, question("count_box"))

    def _places_in_boxes(
        self, edges: tuple[Any, ...], workers: int | None, max_hits: int
    ) -> tuple[Hits, Floats]:
        boxes, _, question = self._read_boxes(edges, workers)

        def ask(local: GeoIndex, queries: Any, max_hits: int) -> Hits:
            """In Z-order, with their places where distances would be."""
            hits = question("box")(local, queries, max_hits=max_hits)
            places = local.lookup(hits.ids)
            order = np.lexsort((hits.ids, self._grid.codes(places), hits.queries))
            return Hits(hits.ids[order], hits.offsets, places[order])

        found = self._hits(boxes, ask, question("count_box"), max_hits)
        return found, np.asarray(found.distances)

    def in_shape(
        self, shapes: Any, *, workers: int | None = None, max_hits: int = MAX_HITS
    ) -> Hits | Any:
        """Find the places in each Shapely polygon. O(log n + those in its bounding box) a shape.

        >>> import shapely
        >>> towns = zset.GeoIndex.on(client, "towns")
        >>> towns.update({"Paris": (2.35, 48.86), "Lyon": (4.84, 45.76)})
        >>> towns.in_shape(shapely.Point(2, 49).buffer(1)).tolist()
        ['Paris']
        """
        return places_in_shapes(self, shapes, workers, max_hits)
