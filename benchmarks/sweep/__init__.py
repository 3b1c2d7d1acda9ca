"""Every method, by each way of calling it, on data that is unlike the main rows'.

A subject is one class at one size with one kind of id. It builds what it needs on first use, and
lists its cases. The target of each is to be level with the fastest peer.
"""

from __future__ import annotations

import gc

from harness import Rows
from sweep import growth
from sweep.commands import Commands
from sweep.ordered import Numbers, Scores, Tuples, Words
from sweep.patterns import Citations, Completions, Players, Visitors
from sweep.points import Globe, Plane
from sweep.search import Documents

SIZES = (1000, 100_000, 10_000_000)

# With the largest size at which both sides fit in 12 GB, and a class's rows in two minutes.
PATTERNS = {
    "Autocomplete": (Completions, 1_000_000),
    "TripleStore": (Citations, 1_000_000),
    "Leaderboard": (Players, 10_000_000),
    "RateLimiter": (Visitors, 10_000_000),
    "SearchIndex": (Documents, 1_000_000),
    "Store": (Commands, 1_000_000),
}


def rows() -> Rows:
    for size in SIZES:
        for subject in Plane, Globe, Numbers, Scores, Words, Tuples:
            for id_type in int, str:
                label = f"{size:,} {id_type.__name__}: {subject.name}"
                for name, prepare in subject(size, id_type).cases():
                    yield f"{label}.{name}", prepare
        for label, (pattern, largest) in PATTERNS.items():
            for name, prepare in pattern(min(size, largest)).cases():
                yield f"{min(size, largest):,}: {label}.{name}", prepare
            gc.collect()  # The collector is off, and some of these hold cycles.
    yield from growth.rows()
