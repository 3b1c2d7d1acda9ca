"""Points in 1 to 8 dimensions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import PointTable, are_plain_points, float_array, is_grid
from zset.asynchronous import asynchronous
from zset.indexes.attributes import AttributedIndex
from zset.indexes.base import ArrayIndex
from zset.interfaces.attributes import require_no_attributes
from zset.interfaces.cells import EXACT
from zset.interfaces.coordinates import PointReader, ids_for, spatial_codec
from zset.interfaces.spatial import AnySpatialIndex, Metric

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.remote.spatial import RemoteSpatialIndex


class SpatialIndex(
    PointTable, AnySpatialIndex, AttributedIndex, ArrayIndex, saved_as="SpatialIndex"
):
    """A mapping from id to point that answers neighbour, radius and box queries exactly.

    `points` is (n, d), with d from 1 to 8; for an empty index give `dims` instead. It needs no
    bounds, and no rebuild however its points move. `metric` is "euclidean", "manhattan",
    "chebyshev", or None for columns in unrelated units, which allows box queries only. `period`,
    one number or one for each axis with None for an open one, wraps distances. So does `cell`, d
    rows of lattice vectors of any slant, along the rows that `periodic` names: one bool, or one for
    each. `workers` limits the threads that build it.

    Points may also be a table, a grid of shape (..., d), or Shapely points. The index remembers a
    table's column names, and matches later tables by them; and a GeoSeries' CRS, refusing another.
    `attributes` are further columns to filter and add up by: a dict or a table of values or, for an
    empty index, of types.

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
        if points is None and (dims is None or ids is not None):
            raise TypeError("give points, or dims= for an empty index")
        if are_plain_points(points):
            points = array = float_array(points, "points", EXACT)
        elif points is not None:
            points = PointReader("points", dims, lambda _: {}).entries(points)
            array = points.array
        if dims is None:
            if array.ndim != 2:
                raise ValueError(
                    f"points must have shape (n, d), not {array.shape}; "
                    "for an empty list or one dimension, give dims="
                )
            dims = array.shape[1]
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
        """Insert points, or move the ids that are there already, and return the ids.

        Omitted ids count up from above every id seen. The last of a repeated id wins. With
        `existing_only`, ids that are absent are passed over. O(m log n), or O(n + m) for a batch
        of more than a tenth of the index, which is shared among `workers` as queries are.

        `attributes` has a column, or one value, for each attribute to be set. One left out keeps
        its value, so a new id needs them all.

        >>> zset.SpatialIndex(dims=2).add([[0, 0], [3, 4]], ids=[7, 9])
        array([7, 9])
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
        """Open or create the index called `name` on Redis, through a redis-py client. O(shards).

        `bounds` is (low, high), two corners. Points outside them are still found, but more slowly.
        A `cell` must be diagonal, and is kept as its `period`.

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
