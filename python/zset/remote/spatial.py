"""SpatialIndex on a server."""

from __future__ import annotations

from typing import Any

import numpy as np

from zset import _core, _patterns
from zset._core import MAX_HITS
from zset.indexes.spatial import SpatialIndex
from zset.remote.cover import Boxes
from zset.remote.grid import Floats, Grid
from zset.remote.points import PointIndex, Question
from zset.remote.wire import Client
from zset.results import Hits, Neighbors


def _corners(bounds: Any, dims: int | None) -> Floats:
    """(2, d), from two corners or, given `dims`, from two numbers."""
    if not _core.holds_many(bounds) or len(bounds) != 2:
        raise TypeError("bounds must be (low, high): two corners between which most points lie")
    low, high = (_core.rounded_floats(corner, "bounds", -1) for corner in bounds)
    sizes = {*low.shape, *high.shape, *([] if dims is None else [dims])}
    if len(sizes) != 1 or max(low.ndim, high.ndim) > 1:
        raise ValueError("bounds must be two corners of one size, or two numbers along with dims=")
    corners: Floats = np.array([np.full(min(sizes), corner) for corner in (low, high)])
    if not ((abs(corners) <= 1e150).all() and (low <= high).all()):
        raise ValueError(f"bounds must run from low to high within 1e150, not {corners.tolist()}")
    return corners


class RemoteSpatialIndex(PointIndex, saved_as="SpatialIndex"):
    """What `SpatialIndex.on` returns. A query reads nearby points, at its cost in each shard."""

    _local_class = SpatialIndex

    def __init__(
        self,
        client: Client,
        name: str,
        bounds: Any,
        dims: int | None,
        shards: int,
        missing: str,
        **options: Any,
    ) -> None:
        low, high = _corners(bounds, None if dims is None else _patterns.to_count(dims, "dims", 1))
        blank = SpatialIndex(dims=len(low), **options)
        period = np.array(blank.period or [None] * len(low), float)
        wraps, extent = ~np.isnan(period), np.where(low < high, high - low, 1)
        self._use(
            Grid(np.where(wraps, 0, low), np.where(wraps, period, extent), wraps, blank.metric)
        )
        self._bounds = tuple(low.tolist()), tuple(high.tolist())
        self._open(client, name, blank, shards, missing, bounds=self._bounds)

    @property
    def bounds(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The corners of the grid that orders the points."""
        return self._bounds

    @property
    def dims(self) -> int:
        """The number of coordinates that a point has."""
        return self._grid.dims

    @property
    def metric(self) -> str | None:
        """The metric's name, or None."""
        return self._grid.metric

    @property
    def period(self) -> tuple[float | None, ...] | None:
        """The period of each axis, None for an open one; or None if all are open."""
        period: tuple[float | None, ...] | None = self._model.period
        return period

    def _at(self, points: Floats) -> dict[str, Any]:
        return {"points": points}

    def nearest(
        self,
        points: Any,
        k: int | None = None,
        max_distance: Any = None,
        *,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
        max_hits: int = MAX_HITS,
    ) -> Neighbors:
        """Find the nearest point to each query, or the `k` nearest. O(log n + k) a query.

        >>> dots = zset.SpatialIndex.on(client, "dots", bounds=([0, 0], [10, 10]))
        >>> dots.update({1: (1, 1), 2: (1, 2), 3: (9, 9)})
        >>> dots.nearest([8, 8], k=2).ids
        array([3, 2])
        """
        at = _core.exact_floats(points, "points")
        return self._nearest(
            at, k, max_distance, exclude, among, workers=workers, max_hits=max_hits
        )

    def within(
        self,
        points: Any,
        radius: Any,
        *,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
        max_hits: int = MAX_HITS,
    ) -> Hits | Any:
        """Find the points at most `radius` from each query. O(log n + hits) a query.

        >>> dots = zset.SpatialIndex.on(client, "dots", bounds=([0, 0], [10, 10]))
        >>> dots.update({1: (1, 1), 2: (1, 2), 3: (9, 9)})
        >>> dots.within([8, 8], radius=2)
        array([3])
        """
        at = _core.exact_floats(points, "points")
        return self._within(
            "within", at, radius, exclude, among, workers=workers, max_hits=max_hits
        )

    def nearest_within(
        self,
        points: Any,
        radius: Any,
        *,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
        max_hits: int = MAX_HITS,
    ) -> Hits | Any:
        """As `within`, with distances, nearest first. O(log n + hits log hits) a query.

        >>> dots = zset.SpatialIndex.on(client, "dots", bounds=([0, 0], [10, 10]))
        >>> dots.update({1: (1, 1), 2: (1, 2), 3: (9, 9)})
        >>> dots.nearest_within([1, 4], radius=3).distances
        array([2., 3.])
        """
        at, options = (
            _core.exact_floats(points, "points"),
            {"workers": workers, "max_hits": max_hits},
        )
        return self._within("nearest_within", at, radius, exclude, among, **options)

    def count_within(
        self,
        points: Any,
        radius: Any,
        *,
        exclude: Any = None,
        among: Any = None,
        workers: int | None = None,
    ) -> Any:
        """Count the points at most `radius` from each query. O(log n + those near the edge).

        >>> dots = zset.SpatialIndex.on(client, "dots", bounds=([0, 0], [10, 10]))
        >>> dots.update({1: (1, 1), 2: (1, 2), 3: (9, 9)})
        >>> dots.count_within([[0, 0], [5, 5]], radius=3)
        array([2, 0])
        """
        at = _core.exact_floats(points, "points")
        return self._within("count_within", at, radius, exclude, among, workers=workers)

    def _read_boxes(self, low: Any, high: Any, workers: int | None) -> tuple[Boxes, bool, Any]:
        """The boxes, whether there is just one, and a maker of questions about them."""
        given = [
            _core.rounded_floats([None] * self.dims if corner is None else corner, name, rounding)
            for corner, name, rounding in ((low, "low", 1), (high, "high", -1))
        ]
        single = isinstance(self._current()[0].count_box(*given, workers=workers), int)
        lows, highs = np.array(np.broadcast_arrays(*(x.reshape(-1, self.dims) for x in given)))

        def question(name: str) -> Question:
            return lambda local, run, **more: getattr(local, name)(
                lows[run], highs[run], workers=workers, **more
            )

        return Boxes(self._grid, lows, highs), single, question

    def box(
        self, low: Any, high: Any, *, workers: int | None = None, max_hits: int = MAX_HITS
    ) -> Hits | Any:
        """Find the points in each box, edges included. O(log n + hits) a box that is not thin.

        >>> dots = zset.SpatialIndex.on(client, "dots", bounds=([0, 0], [10, 10]))
        >>> dots.update({1: (1, 1), 2: (1, 2), 3: (9, 9)})
        >>> dots.box([0, 2], [5, 5])
        array([2])
        """
        boxes, single, question = self._read_boxes(low, high, workers)
        hits = self._hits(boxes, question("box"), question("count_box"), max_hits)
        return hits.ids if single else hits

    def count_box(self, low: Any, high: Any, *, workers: int | None = None) -> Any:
        """Count the points in each box. O(log n + those near the edges) a box.

        >>> dots = zset.SpatialIndex.on(client, "dots", bounds=([0, 0], [10, 10]))
        >>> dots.update({1: (1, 1), 2: (1, 2), 3: (9, 9)})
        >>> dots.count_box([0, 0], [5, 5])
        2
        """
        boxes, single, question = self._read_boxes(low, high, workers)
        return self._counts(boxes, single, question("count_box"))
