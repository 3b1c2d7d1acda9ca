"""Places on the globe."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import MAX_HITS, GeoTable
from zset.asynchronous import asynchronous
from zset.indexes.base import ArrayIndex
from zset.results import Hits

if TYPE_CHECKING:
    from zset.remote.geo import RemoteGeoIndex


class GeoIndex(GeoTable, ArrayIndex, saved_as="GeoIndex"):
    """A mapping from id to (lon, lat) that answers queries in great-circle metres.

    `GeoIndex(*, lon=None, lat=None, ids=None, id_type=None)`

    Longitudes run from -180 to 360 degrees and latitudes from -90 to 90. Both are always passed by
    keyword, so that they cannot be swapped unseen. The poles and the antimeridian need no care.

    >>> cities = zset.GeoIndex(lon=[2.35, -0.13], lat=[48.86, 51.51], ids=["Paris", "London"])
    >>> metres, city = cities.nearest(lon=4.35, lat=50.85)
    >>> city, round(metres / 1000)
    ('Paris', 264)
    """

    __slots__ = ("__weakref__",)

    @staticmethod
    def on(
        client: Any,
        name: str,
        *,
        id_type: type | None = None,
        shards: int = 1,
        missing: str = "raise",
    ) -> RemoteGeoIndex:
        """Open or create the index called `name` on Redis, through a redis-py client. O(shards).

        >>> zset.GeoIndex.on(client, "cars", shards=4).add(lon=[2.35], lat=[48.86])
        array([0])
        """
        from zset.remote.geo import RemoteGeoIndex

        return RemoteGeoIndex(client, name, GeoIndex(id_type=id_type), shards, missing)

    on_async = asynchronous(on)

    def in_shape(
        self, shapes: Any, *, workers: int | None = None, max_hits: int = MAX_HITS
    ) -> Hits | Any:
        """Find the places in each Shapely polygon or multipolygon, edge included, in no order.

        Returns `Hits`, or an array of ids for one shape. Shapes are planar in (lon, lat), and do
        not wrap: split one at the antimeridian. A place given at lon 350 is also at -10. A shape
        costs O(log n + the places in its bounding box).

        >>> import shapely
        >>> zset.GeoIndex(lon=[1, 5], lat=[1, 1]).in_shape(shapely.Point(0, 0).buffer(2))
        array([0])
        """
        return places_in_shapes(self, shapes, workers, max_hits)

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        GeoTable.__init__(self, id_type=id_type, **options)


def places_in_shapes(
    index: GeoIndex | RemoteGeoIndex, shapes: Any, workers: int | None, max_hits: int
) -> Hits | Any:
    from zset.indexes.shapes import boxes_round, inside, own_shapes

    shapes, single = own_shapes(shapes)
    near, places = index._places_in_boxes(boxes_round(shapes), workers, max(max_hits, MAX_HITS))
    kept = np.flatnonzero(inside(shapes, near.offsets, places))
    if len(kept) > max_hits:
        raise ValueError(f"the query would return {len(kept)} hits, more than {max_hits=}")
    return near.ids[kept] if single else Hits(near.ids[kept], kept.searchsorted(near.offsets))
