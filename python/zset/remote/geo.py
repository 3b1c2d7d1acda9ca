"""GeoIndex on Redis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset.interfaces.attributes import require_no_attributes
from zset.interfaces.coordinates import Labels, geo_codec
from zset.interfaces.geo import NO_POINTS, AnyGeoIndex
from zset.remote.cover import Boxes
from zset.remote.grid import Floats, Globe
from zset.remote.points import RemotePointIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset._core import PointCodec


class RemoteGeoIndex(RemotePointIndex, AnyGeoIndex, saved_as="GeoIndex"):
    """What `GeoIndex.on` returns. A query reads nearby places, at its cost in each shard.

    A thin box reads more than it holds. `pairs` reads all the places, or all those of `among`.
    """

    _grid, _value_width = Globe(), 24

    def add(  # type: ignore[override]
        self,
        points: Any = NO_POINTS,
        ids: Any = None,
        *,
        lon: Any = None,
        lat: Any = None,
        existing_only: bool = False,
        attributes: None = None,
        pipeline: Any = None,
    ) -> NDArray[Any]:
        """Insert a batch of places, or move those whose ids are already in the index.

        All the places are checked before any is sent. Each id changes atomically, but other clients
        may see a batch half written. O(m log n).

        Parameters
        ----------
        points, ids, lon, lat, existing_only : optional
            As for `GeoIndex.add`.
        attributes : None
            Not supported on Redis.
        pipeline : redis.client.Pipeline, optional
            If given, the writes are only queued on it, and happen when it is executed.

        Returns
        -------
        ndarray
            The id of each row.

        Examples
        --------
        >>> zset.GeoIndex.on(client, "cars").add(lon=[2.35, 4.84], lat=[48.86, 45.76])
        array([0, 1])
        """
        require_no_attributes(attributes)
        return self._add(self._entries(points, lon, lat), ids, existing_only, True, pipeline)

    def _labelled_codec(self, labels: Labels) -> PointCodec:
        return geo_codec(**labels)

    def _cover(self, lows: Floats, highs: Floats) -> Boxes:
        """Each box goes from a west within 180 of 0 eastwards, past 180 if it must."""
        edges = np.hstack([lows, highs])
        whole = edges[:, 2] - edges[:, 0] >= 360
        for _ in range(2):
            edges[:, ::2] -= np.copysign(360, edges[:, ::2]) * (abs(edges[:, ::2]) > 180)
        edges[:, 2] += 360 * (edges[:, 0] > edges[:, 2])
        edges[whole, ::2] = -180, 360
        return Boxes(self._grid, edges[:, :2], edges[:, 2:])
