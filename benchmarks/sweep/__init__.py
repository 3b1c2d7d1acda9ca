"""Every method, by each way of calling it, on data that is unlike the main rows'.

A subject is one class at one size with one kind of id. It builds what it needs on first use, and
lists its cases. The target of each is to be level with the fastest peer.
"""

from __future__ import annotations

import gc

from harness import Rows
from sweep import growth
from sweep.boards import DensePlayers, FirstPlayers, Players
from sweep.codes import Cells, Keys
from sweep.commands import FAMILIES
from sweep.completions import Completions
from sweep.documents import Documents
from sweep.limits import Visitors
from sweep.ordered import Members, Numbers, Ranks, Scores, Tuples, Words
from sweep.points import Globe, Plane
from sweep.search import OtherWork, Searches
from sweep.served_indexes import INDEXES
from sweep.served_patterns import READY
from sweep.triples import Citations

SIZES = (1000, 100_000, 10_000_000)

# With the largest size at which both sides fit in 18 GB, and a subject's rows in four minutes.
PATTERNS = [
    ("SortedSet", Members, 10_000_000),
    ("Autocomplete", Completions, 10_000_000),
    ("TripleStore", Citations, 10_000_000),
    *(("Leaderboard", kind, 10_000_000) for kind in (Players, DensePlayers, FirstPlayers)),
    ("RateLimiter", Visitors, 10_000_000),
    ("KeyCodec", Keys, 1000),
    ("morton", Cells, 10_000_000),
    ("SearchIndex", Documents, 1_000_000),
    ("SearchIndex", Searches, 10_000_000),
    ("SearchIndex", OtherWork, 1_000_000),
    *(("Store", family, 1_000_000) for family in FAMILIES),
    *((f"{served.name} on Redis", served, 100_000) for served in INDEXES + READY),
]


def rows() -> Rows:
    for smaller, size in zip((0, *SIZES), SIZES):
        for subject in Plane, Globe, Numbers, Scores, Words, Tuples, Ranks:
            for id_type in int, str:
                label = f"{size:,} {id_type.__name__}: {subject.name}"
                for name, prepare in subject(size, id_type).cases():
                    yield f"{label}.{name}", prepare
        for label, pattern, largest in PATTERNS:
            if largest > smaller:
                for name, prepare in pattern(min(size, largest)).cases():
                    yield f"{min(size, largest):,}: {label}.{name}", prepare
                gc.collect()  # The collector is off, and some of these hold cycles.
    yield from growth.rows()
