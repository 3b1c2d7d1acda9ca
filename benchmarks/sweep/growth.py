"""From one million entries to ten: memory an entry stays level, and time at most doubles."""

from __future__ import annotations

import gc
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from harness import Race, Result, Rows, Size
from sweep.commands import FAMILIES
from sweep.ordered import Numbers, Scores, Tuples, Words
from sweep.patterns import Paired
from sweep.points import Plane
from sweep.subject import Subject

LINEAR = "LPOS", "LINSERT", "LREM"  # As they are in Redis.

CASES = {
    Plane: ["__init__, array", "nearest 10", "within, array", "box", "nearest, one", "add"],
    Numbers: ["__init__, array", "range, array", "count, one", "add"],
    Scores: ["__init__, array", "rank", "slice", "__setitem__"],
    Words: ["range", "__setitem__"],
    Tuples: ["count", "__setitem__"],
    **{kind: [name for name in kind.EACH if name not in LINEAR] for kind in FAMILIES},
}


@lru_cache(maxsize=1)
def both(kind: type[Subject | Paired]) -> tuple[Any, Any]:
    make = partial(kind, alone=True) if issubclass(kind, Paired) else partial(kind, id_type=int)
    return make(1_000_000), make(10_000_000)


class Growth:
    def __init__(self, kind: type[Subject | Paired], case: str) -> None:
        self.races: list[Callable[[], Race]] = [dict(s.cases())[case] for s in both(kind)]

    def measure(self, name: str) -> Result:
        small, large = (
            1e9 * min(race.ours.time()[0] for _ in range(min(5, race.rounds))) / race.operations
            for race in (prepare() for prepare in self.races)
        )
        return Result(name, large, 0.5, {"at 1,000,000": small})


def memory(kind: type[Subject | Paired]) -> Size:
    small, large = (
        (s.sides[0] if isinstance(s, Paired) else s.build(s.values, s.ids)).nbytes / s.size
        for s in both(kind)
    )
    return Size(round(1.1 * small, 1), large)


def rows() -> Rows:
    for kind, cases in CASES.items():
        held = f" of {kind.__name__.lower()}" if kind in FAMILIES else ""
        yield f"growth: {kind.name} memory{held}", partial(memory, kind)
        for case in cases:
            yield f"growth: {kind.name}.{case}", partial(Growth, kind, case)
        both.cache_clear()
        gc.collect()
