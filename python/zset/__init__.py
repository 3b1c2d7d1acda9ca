"""Ordered indexes that can change and still answer fast."""

from zset import morton
from zset._core import MISSING, Prefix, Range, geo_distance, simd
from zset.codec import KeyCodec
from zset.files import load
from zset.indexes.composite import CompositeIndex, Page
from zset.indexes.geo import GeoIndex
from zset.indexes.lex import LexIndex
from zset.indexes.numeric import NumericIndex
from zset.indexes.spatial import SpatialIndex
from zset.results import Hits, Neighbors, Pairs
from zset.sorted_set import SortedSet

__version__ = "0.1.0"

__all__ = [
    "MISSING",
    "CompositeIndex",
    "GeoIndex",
    "Hits",
    "KeyCodec",
    "LexIndex",
    "Neighbors",
    "NumericIndex",
    "Page",
    "Pairs",
    "Prefix",
    "Range",
    "SortedSet",
    "SpatialIndex",
    "geo_distance",
    "load",
    "morton",
    "simd",
]
