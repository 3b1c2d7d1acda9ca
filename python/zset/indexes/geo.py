"""Places on the globe."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset._core import PointTable
from zset.asynchronous import asynchronous
from zset.indexes.attributes import AttributedIndex
from zset.indexes.base import ArrayIndex
from zset.interfaces.attributes import require_no_attributes
from zset.interfaces.coordinates import geo_codec, ids_for
from zset.interfaces.geo import NO_POINTS, AnyGeoIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.remote.geo import RemoteGeoIndex


class GeoIndex(PointTable, AnyGeoIndex, AttributedIndex, ArrayIndex, saved_as="GeoIndex"):
    """An index of places on the globe, for nearest-neighbour, radius and box queries.

    Distances are in metres along great circles, and are right at the poles and across the
    antimeridian. Places can be added, moved and removed at any time, with no rebuild. It is also a
    mutable mapping from id to (lon, lat), so `index[id] = lon, lat` inserts or moves one.

    Parameters
    ----------
    points : Shapely points, optional
        Points such as a GeoSeries, in degrees, instead of `lon` and `lat`.
    ids : array_like, optional
        A unique id for each row: all int, all str or all UUID. By default, the row numbers.
    lon, lat : array_like, optional
        Longitudes, from -720 to 720 degrees, and latitudes, from -90 to 90. They are always passed
        by keyword, so that they cannot be swapped by mistake. Leave them out for an empty index.
    attributes : dict or DataFrame, optional
        Up to 8 more columns, to filter by with `where=` and to add up. Give each as a column or as
        one value for all rows or, for an empty index, as a type.
    id_type : {int, str, uuid.UUID, numpy.uint64}, optional
        The type of the ids. By default, the first ids decide.
    workers : int, optional
        The most threads to build it with. By default, as for a query.

    Examples
    --------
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
        """Insert a batch of places, or move those whose ids are already in the index.

        A call that raises changes nothing. O(m log n); a batch of over a tenth of the index
        rebuilds it instead, in O(n + m).

        Parameters
        ----------
        points : Shapely points, optional
            A point, or a batch such as a GeoSeries, instead of `lon` and `lat`.
        ids : array_like, optional
            An id for each row. If one is repeated, its last row wins. By default they are new
            integers, above every id that the index has ever held.
        existing_only : bool, default False
            If True, skip the rows whose ids are not in the index.
        lon, lat : float or array_like
            The places, in degrees.
        attributes : dict or DataFrame, optional
            A column, or one value, for each attribute to set. An attribute that is left out keeps
            its value, so a new id needs them all.
        workers : int, optional
            The most threads to use for a large batch. By default, as for a query.

        Returns
        -------
        ndarray
            The id of each row.

        Examples
        --------
        >>> zset.GeoIndex().add(lon=[2.35], lat=[48.86], ids=["Paris"])
        array(['Paris'], dtype=object)
        """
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
        """Open or create an index on Redis, which many processes can share. O(shards).

        Parameters
        ----------
        client : redis.Redis or redis.RedisCluster
            The connection. For an asyncio client, use `on_async`.
        name : str
            The name to open. If it exists, the options must match those that it was created with.
        attributes : None
            Not supported on Redis.
        id_type : {int, str, uuid.UUID, numpy.uint64}, optional
            The type of the ids. By default, the first ids decide.
        shards : int, default 1
            The number of parts, up to 1,024, in which to spread it over a cluster. Every query asks
            them all, so use 1 on a single server.
        missing : {"raise", "create", "repair"}, default "raise"
            What to do if Redis has lost keys. "raise" raises `zset.remote.MissingKeyError`.
            "create" starts again, empty, if they are all gone. "repair" calls `repair()` on
            opening.

        Returns
        -------
        RemoteGeoIndex
            A handle with the methods of a `GeoIndex`.

        Examples
        --------
        >>> zset.GeoIndex.on(client, "cars", shards=4).add(lon=[2.35], lat=[48.86])
        array([0])
        """
        from zset.remote.geo import RemoteGeoIndex

        require_no_attributes(attributes)
        return RemoteGeoIndex(client, name, GeoIndex, geo_codec(), id_type, shards, missing)

    on_async = asynchronous(on)

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        PointTable.__init__(self, geo_codec(**options), id_type)
