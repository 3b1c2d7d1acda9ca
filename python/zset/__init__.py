"""Ordered indexes that can change and still answer fast."""

from zset import morton
from zset._core import MISSING, geo_distance, simd
from zset.files import load
from zset.indexes.geo import GeoIndex
from zset.indexes.spatial import SpatialIndex
from zset.results import Hits, Neighbors, Pairs

__version__ = "0.1.0"

__all__ = [
    "MISSING",
    "GeoIndex",
    "Hits",
    "Neighbors",
    "Pairs",
    "SpatialIndex",
    "geo_distance",
    "load",
    "morton",
    "simd",
]
