"""Points in 1 to 8 dimensions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from zset._core import SpatialTable
from zset.asynchronous import asynchronous
from zset.indexes.base import ArrayIndex

if TYPE_CHECKING:
    from zset.remote.spatial import RemoteSpatialIndex


class SpatialIndex(SpatialTable, ArrayIndex, saved_as="SpatialIndex"):
    """A mapping from id to point that answers neighbour, radius and box queries exactly.

    `SpatialIndex(points, ids=None, metric="euclidean", period=None, *, dims=None, id_type=None)`

    `points` is (n, d), with d from 1 to 8; for an empty index give `dims` instead. It needs no
    bounds, and no rebuild however its points move. `metric` is "euclidean", "manhattan",
    "chebyshev", or None for columns in unrelated units, which allows box queries only. `period`,
    one number or one for each axis with None for an open one, wraps distances.

    >>> index = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]])
    >>> index.nearest([3, 0], k=2)
    Neighbors(distances=array([3., 4.]), ids=array([0, 1]))
    >>> index[2] = (3, 1)
    >>> index.within([3, 0], radius=2)
    array([2])
    """

    __slots__ = ("__weakref__",)

    @staticmethod
    def on(
        client: Any,
        name: str,
        bounds: Any,
        metric: str | None = "euclidean",
        period: Any = None,
        *,
        dims: int | None = None,
        id_type: type | None = None,
        shards: int = 1,
        missing: str = "raise",
    ) -> RemoteSpatialIndex:
        """Open or create the index called `name` on Redis, through a redis-py client. O(shards).

        `bounds` is (low, high), two corners. Points outside them are still found, but more slowly.

        >>> zset.SpatialIndex.on(client, "grid", bounds=([0, 0], [9, 9])).add([[3, 4]])
        array([0])
        """
        from zset.remote.spatial import RemoteSpatialIndex

        return RemoteSpatialIndex(
            client,
            name,
            bounds,
            dims,
            shards,
            missing,
            metric=metric,
            period=period,
            id_type=id_type,
        )

    on_async = asynchronous(on)

    def _options(self) -> dict[str, Any]:
        return {"dims": self.dims, "metric": self.metric, "period": self.period}

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        SpatialTable.__init__(self, id_type=id_type, **options)

    def _details(self) -> Iterable[str]:
        yield f"{self.dims}-D"
        yield self.metric or "no metric"
        if self.period:
            yield f"period {self.period}"
