"""Places on the globe."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset._core import PointTable
from zset.asynchronous import asynchronous
from zset.indexes.attributes import AttributedIndex
from zset.indexes.base import ArrayIndex
from zset.interfaces.attributes import require_no_attributes
from zset.interfaces.coordinates import geo_codec, ids_for
from zset.interfaces.docstrings import inherits_docstrings
from zset.interfaces.geo import NO_POINTS, AnyGeoIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.remote.geo import RemoteGeoIndex


@inherits_docstrings
class GeoIndex(PointTable, AnyGeoIndex, AttributedIndex, ArrayIndex, saved_as="GeoIndex"):
    """A mapping from id to (lon, lat) that answers queries in great-circle metres.

    Longitudes wrap, from -720 to 720 degrees, and latitudes run from -90 to 90. Both are passed by
    keyword, so that they cannot be swapped unseen; Shapely points, such as a GeoSeries, go by
    position in their place. The poles and the antimeridian need no care. `workers` limits the
    threads that build it.

    `attributes` are further columns to filter and add up by: a dict or a table of values or, for an
    empty index, of types.

    >>> cities = zset.GeoIndex(lon=[2.35, -0.13], lat=[48.86, 51.51], ids=["Paris", "London"])
    >>> metres, city = cities.nearest(lon=4.35, lat=50.85)
    >>> city, round(metres / 1000)
    ('Paris', 264)
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        points: Any = NO_POINTS,
        ids: Any = None,
        *,
        lon: Any = None,
        lat: Any = None,
        attributes: Any = None,
        id_type: type | None = None,
        workers: int | None = None,
    ) -> None:
        PointTable.__init__(self, geo_codec(), id_type)
        empty = points is NO_POINTS and lon is None and lat is None and ids is None
        points = None if empty else self._entries(points, lon, lat)
        self._start(points, ids_for(points, ids), workers, attributes)
        self._keep_labels(points)

    def add(  # type: ignore[override]
        self,
        points: Any = NO_POINTS,
        ids: Any = None,
        *,
        lon: Any = None,
        lat: Any = None,
        existing_only: bool = False,
        attributes: Any = None,
        workers: int | None = None,
    ) -> NDArray[Any]:
        points = self._entries(points, lon, lat)
        return self._add(
            points, ids_for(points, ids), existing_only, True, False, workers, attributes
        )

    @staticmethod
    def on(
        client: Any,
        name: str,
        *,
        attributes: None = None,
        id_type: type | None = None,
        shards: int = 1,
        missing: str = "raise",
    ) -> RemoteGeoIndex:
        """Open or create the index called `name` on Redis, through a redis-py client. O(shards).

        >>> zset.GeoIndex.on(client, "cars", shards=4).add(lon=[2.35], lat=[48.86])
        array([0])
        """
        from zset.remote.geo import RemoteGeoIndex

        require_no_attributes(attributes)
        return RemoteGeoIndex(client, name, GeoIndex, geo_codec(), id_type, shards, missing)

    on_async = asynchronous(on)

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        PointTable.__init__(self, geo_codec(**options), id_type)
