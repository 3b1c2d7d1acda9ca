"""Every method, by each way of calling it, on data that is unlike the main rows'.

A subject is one class at one size with one kind of id. It builds what it needs on first use, and
lists its cases. The target of each is to be level with the fastest peer.
"""

from __future__ import annotations

from harness import Rows
from sweep import growth
from sweep.ordered import Numbers, Scores, Tuples, Words
from sweep.points import Globe, Plane

SIZES = (1000, 100_000, 10_000_000)


def rows() -> Rows:
    for size in SIZES:
        for subject in Plane, Globe, Numbers, Scores, Words, Tuples:
            for id_type in int, str:
                label = f"{size:,} {id_type.__name__}: {subject.name}"
                for name, prepare in subject(size, id_type).cases():
                    yield f"{label}.{name}", prepare
    yield from growth.rows()
