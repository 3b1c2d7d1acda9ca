"""Ordered indexes that can change and still answer fast."""

import importlib
from typing import TYPE_CHECKING

from zset import morton
from zset._core import MISSING, Not, Prefix, Range, geo_distance, simd
from zset.codec import KeyCodec
from zset.files import load
from zset.indexes.boxes import BoxIndex
from zset.indexes.composite import CompositeIndex
from zset.indexes.geo import GeoIndex
from zset.indexes.intervals import IntervalIndex
from zset.indexes.lex import LexIndex
from zset.indexes.numeric import NumericIndex
from zset.indexes.spatial import SpatialIndex
from zset.interfaces.composite import AnyCompositeIndex, Page
from zset.interfaces.geo import AnyGeoIndex
from zset.interfaces.lex import AnyLexIndex
from zset.interfaces.numeric import AnyNumericIndex
from zset.interfaces.spatial import AnySpatialIndex
from zset.results import Clusters, Hits, Neighbors, Pairs
from zset.sorted_set import SortedSet

__version__ = "0.2.0"

_LOADED_ON_FIRST_USE = {
    "AnyAutocomplete": "interfaces.autocomplete",
    "AnyLeaderboard": "interfaces.leaderboard",
    "AnyRateLimiter": "interfaces.limiter",
    "AnyTripleStore": "interfaces.triples",
    "Autocomplete": "patterns.autocomplete",
    "Decision": "interfaces.limiter",
    "Found": "search",
    "Geo": "search",
    "GeoShape": "search",
    "Leaderboard": "patterns.leaderboard",
    "Numeric": "search",
    "QueryError": "search",
    "RateLimiter": "patterns.limiter",
    "Report": "patterns.reconcile",
    "SearchIndex": "search",
    "ShapeIndex": "indexes.shapes",
    "Store": "store",
    "Tag": "search",
    "Text": "search",
    "Time": "search",
    "TripleStore": "patterns.triples",
    "Var": "interfaces.triples",
    "Vector": "search",
    "fold": "interfaces.folding",
    "key_slot": "store",
    "plot": "plotting",
    "reconcile": "patterns.reconcile",
}

if TYPE_CHECKING:
    from zset import sklearn as sklearn
    from zset.indexes.shapes import ShapeIndex
    from zset.interfaces.autocomplete import AnyAutocomplete
    from zset.interfaces.folding import fold
    from zset.interfaces.leaderboard import AnyLeaderboard
    from zset.interfaces.limiter import AnyRateLimiter, Decision
    from zset.interfaces.triples import AnyTripleStore, Var
    from zset.patterns.autocomplete import Autocomplete
    from zset.patterns.leaderboard import Leaderboard
    from zset.patterns.limiter import RateLimiter
    from zset.patterns.reconcile import Report, reconcile
    from zset.patterns.triples import TripleStore
    from zset.plotting import plot
    from zset.search import (
        Found,
        Geo,
        GeoShape,
        Numeric,
        QueryError,
        SearchIndex,
        Tag,
        Text,
        Time,
        Vector,
    )
    from zset.store import Store, key_slot
else:

    def __getattr__(name: str) -> object:
        if name in ("sklearn", "store"):
            return importlib.import_module(f"zset.{name}")
        if name not in _LOADED_ON_FIRST_USE:
            raise AttributeError(f"module 'zset' has no attribute {name!r}")
        module = importlib.import_module(f"zset.{_LOADED_ON_FIRST_USE[name]}")
        return globals().setdefault(name, getattr(module, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


__all__ = [
    "MISSING",
    "AnyAutocomplete",
    "AnyCompositeIndex",
    "AnyGeoIndex",
    "AnyLeaderboard",
    "AnyLexIndex",
    "AnyNumericIndex",
    "AnyRateLimiter",
    "AnySpatialIndex",
    "AnyTripleStore",
    "Autocomplete",
    "BoxIndex",
    "Clusters",
    "CompositeIndex",
    "Decision",
    "Found",
    "Geo",
    "GeoIndex",
    "GeoShape",
    "Hits",
    "IntervalIndex",
    "KeyCodec",
    "Leaderboard",
    "LexIndex",
    "Neighbors",
    "Not",
    "Numeric",
    "NumericIndex",
    "Page",
    "Pairs",
    "Prefix",
    "QueryError",
    "Range",
    "RateLimiter",
    "Report",
    "SearchIndex",
    "ShapeIndex",
    "SortedSet",
    "SpatialIndex",
    "Store",
    "Tag",
    "Text",
    "Time",
    "TripleStore",
    "Var",
    "Vector",
    "fold",
    "geo_distance",
    "key_slot",
    "load",
    "morton",
    "plot",
    "reconcile",
    "simd",
]
