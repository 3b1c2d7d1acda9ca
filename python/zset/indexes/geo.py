"""Places on the globe."""

from __future__ import annotations

from typing import Any

from zset._core import GeoTable
from zset.indexes.base import ArrayIndex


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

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        GeoTable.__init__(self, id_type=id_type, **options)
