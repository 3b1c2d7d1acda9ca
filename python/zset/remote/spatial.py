"""SpatialIndex on Redis."""

from __future__ import annotations

from typing import Any

import numpy as np

from zset import _core, _patterns
from zset.files import Saveable
from zset.interfaces.cells import DOWN
from zset.interfaces.coordinates import Labels, spatial_codec
from zset.interfaces.spatial import AnySpatialIndex, Metric
from zset.remote.grid import Floats, Grid
from zset.remote.points import RemotePointIndex
from zset.remote.wire import Client


def _corners(bounds: Any, dims: int | None) -> Floats:
    """(2, d), from two corners or, given `dims`, from two numbers."""
    if not _core.holds_many(bounds) or len(bounds) != 2:
        raise TypeError("bounds must be (low, high): two corners between which most points lie")
    low, high = (_core.float_array(corner, "bounds", DOWN) for corner in bounds)
    sizes = {*low.shape, *high.shape, *([] if dims is None else [dims])}
    if len(sizes) != 1 or max(low.ndim, high.ndim) > 1:
        raise ValueError(
            "bounds must be two corners with the same number of coordinates, "
            "or two numbers along with dims="
        )
    corners: Floats = np.array([np.full(min(sizes), corner) for corner in (low, high)])
    if not ((abs(corners) <= 1e150).all() and (low <= high).all()):
        raise ValueError(
            "bounds must be (low, high), with low <= high and both from -1e150 to 1e150, "
            f"not {corners.tolist()}"
        )
    return corners


class RemoteSpatialIndex(RemotePointIndex, AnySpatialIndex, saved_as="SpatialIndex"):
    """What `SpatialIndex.on` returns. A query reads nearby points, at its cost in each shard.

    A thin box reads more than it holds. `pairs`, `count_pairs` and `clusters` read all the points,
    or all those of `among`.
    """

    def __init__(
        self,
        client: Client,
        name: str,
        local_class: type[Saveable],
        bounds: Any,
        space: tuple[Metric, Any, Any, Any],
        dims: int | None,
        id_type: type | None,
        shards: int,
        missing: str,
    ) -> None:
        low, high = _corners(bounds, None if dims is None else _patterns.to_count(dims, "dims", 1))
        codec, metric = spatial_codec(len(low), *space), space[0]
        if codec.cell is not None:
            if (codec.cell != abs(codec.cell) * np.eye(len(low)))[list(codec.periodic)].any():
                raise ValueError(
                    "an index on Redis has no slanted cell: the periodic rows must be those of a "
                    "positive diagonal; keep this index in memory"
                )
            codec = spatial_codec(len(low), metric, codec.period)
        periods = np.array(codec.period or [None] * len(low), float)
        wraps, extent = ~np.isnan(periods), np.where(low < high, high - low, 1)
        self._grid = Grid(np.where(wraps, 0, low), np.where(wraps, periods, extent), wraps, metric)
        self._value_width = 8 + 8 * codec.dims
        self._bounds = tuple(low.tolist()), tuple(high.tolist())
        super().__init__(
            client, name, local_class, codec, id_type, shards, missing, bounds=self._bounds
        )

    def _labelled_codec(self, labels: Labels) -> _core.PointCodec:
        return spatial_codec(self.dims, self.metric, self.period, **labels)

    @property
    def bounds(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The corners of the grid that orders the points."""
        return self._bounds
