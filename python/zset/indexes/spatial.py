"""Points in 1 to 8 dimensions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import PointTable, float_array, is_grid
from zset.asynchronous import asynchronous
from zset.indexes.attributes import AttributedIndex
from zset.indexes.base import ArrayIndex
from zset.interfaces.attributes import require_no_attributes
from zset.interfaces.cells import EXACT
from zset.interfaces.coordinates import first_points, ids_for, spatial_codec
from zset.interfaces.spatial import AnySpatialIndex, Metric

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.remote.spatial import RemoteSpatialIndex


class SpatialIndex(
    PointTable, AnySpatialIndex, AttributedIndex, ArrayIndex, saved_as="SpatialIndex"
):
    """An index of points in 1 to 8 dimensions, for nearest-neighbour, radius and box queries.

    It does the work of a k-d tree, but points can be added, moved and removed at any time, with no
    rebuild. Answers are exact. It is also a mutable mapping from id to point, so `index[id] =
    point` inserts or moves one. For longitudes and latitudes, use `GeoIndex`.

    Parameters
    ----------
    points : array_like of shape (n, d), optional
        The points, which are copied. A DataFrame, Shapely points and a grid of shape (..., d) also
        work. The index remembers a table's column names, and matches later tables by them. It also
        remembers a GeoSeries' CRS, and refuses points in another.
    ids : array_like, optional
        A unique id for each row: all int, all str or all UUID. By default, the row numbers.
    metric : {"euclidean", "manhattan", "chebyshev", None}, default "euclidean"
        How to measure distance. Use None for columns in unrelated units, such as age and salary: it
        allows only box queries.
    period : float or sequence, optional
        The size of a periodic box, round which distances wrap: one number, or one for each axis,
        with None for an axis that does not wrap.
    cell : array_like of shape (d, d), optional
        Instead of `period`, a periodic cell that may be slanted, with a lattice vector in each row.
    periodic : bool or sequence of bool, default True
        Which rows of `cell` wrap.
    dims : int, optional
        The number of coordinates of a point. It is needed for an empty index.
    attributes : dict or DataFrame, optional
        Up to 8 more columns, to filter by with `where=` and to add up. Give each as a column or as
        one value for all rows or, for an empty index, as a type.
    id_type : {int, str, uuid.UUID, numpy.uint64}, optional
        The type of the ids. By default, the first ids decide.
    workers : int, optional
        The most threads to build it with. By default, as for a query.

    Examples
    --------
    >>> index = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]])
    >>> index.nearest([3, 0], k=2)
    Neighbors(distances=array([3., 4.]), ids=array([0, 1]))
    >>> index[2] = (3, 1)
    >>> index.within([3, 0], radius=2)
    array([2])
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        points: Any = None,
        ids: Any = None,
        metric: Metric = "euclidean",
        period: Any = None,
        *,
        cell: Any = None,
        periodic: Any = True,
        dims: int | None = None,
        attributes: Any = None,
        id_type: type | None = None,
        workers: int | None = None,
    ) -> None:
        if points is None and dims is None and cell is not None:
            dims = len(np.atleast_1d(float_array(cell, "cell", EXACT)))
        if points is not None:
            points, dims = first_points(points, "points", dims)
        elif dims is None or ids is not None:
            raise TypeError("give points, or only dims= for an empty index")
        PointTable.__init__(self, spatial_codec(dims, metric, period, cell, periodic), id_type)
        self._start(points, ids_for(points, ids), workers, attributes)
        self._keep_labels(points)

    def add(
        self,
        values: Any,
        ids: Any = None,
        existing_only: bool = False,
        *,
        attributes: Any = None,
        workers: int | None = None,
    ) -> NDArray[Any]:
        """Insert a batch of points, or move those whose ids are already in the index.

        A call that raises changes nothing. O(m log n); a batch of over a tenth of the index
        rebuilds it instead, in O(n + m).

        Parameters
        ----------
        values : array_like of shape (m, d)
            The points, in any form that the constructor takes. For one point, `index[id] = point`
            is simpler.
        ids : array_like, optional
            An id for each row. If one is repeated, its last row wins. By default they are new
            integers, above every id that the index has ever held.
        existing_only : bool, default False
            If True, skip the rows whose ids are not in the index.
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
        >>> index = zset.SpatialIndex([[0, 0]])
        >>> index.add([[1, 1], [3, 4]], ids=[0, 9])  # Move point 0, and insert point 9.
        array([0, 9])
        >>> index[0]
        (1.0, 1.0)
        """
        if is_grid(ids):
            values = self._reader("points").entries(values)
            ids = ids_for(values, ids)
        return self._add(values, ids, existing_only, True, False, workers, attributes)

    @staticmethod
    def on(
        client: Any,
        name: str,
        bounds: Any,
        metric: Metric = "euclidean",
        period: Any = None,
        *,
        cell: Any = None,
        periodic: Any = True,
        dims: int | None = None,
        attributes: None = None,
        id_type: type | None = None,
        shards: int = 1,
        missing: str = "raise",
    ) -> RemoteSpatialIndex:
        """Open or create an index on Redis, which many processes can share. O(shards).

        Parameters
        ----------
        client : redis.Redis or redis.RedisCluster
            The connection. For an asyncio client, use `on_async`.
        name : str
            The name to open. If it exists, the options must match those that it was created with.
        bounds : (low, high)
            Two corners between which most of the points will lie. Points outside them are still
            found, but more slowly.
        metric, period, cell, periodic, id_type : optional
            As for the constructor, except that a `cell` must be diagonal. It is kept as a `period`.
        dims : int, optional
            The number of coordinates. It is needed only if `low` and `high` are single numbers.
        attributes : None
            Not supported on Redis.
        shards : int, default 1
            The number of parts, up to 1,024, in which to spread it over a cluster. Every query asks
            them all, so use 1 on a single server.
        missing : {"raise", "create", "repair"}, default "raise"
            What to do if Redis has lost keys. "raise" raises `zset.remote.MissingKeyError`.
            "create" starts again, empty, if they are all gone. "repair" calls `repair()` on
            opening.

        Returns
        -------
        RemoteSpatialIndex
            A handle with the methods of a `SpatialIndex`.

        Examples
        --------
        >>> zset.SpatialIndex.on(client, "grid", bounds=([0, 0], [9, 9])).add([[3, 4]])
        array([0])
        """
        from zset.remote.spatial import RemoteSpatialIndex

        require_no_attributes(attributes)
        space = metric, period, cell, periodic
        return RemoteSpatialIndex(
            client, name, SpatialIndex, bounds, space, dims, id_type, shards, missing
        )

    on_async = asynchronous(on)

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        PointTable.__init__(self, spatial_codec(**options), id_type)
