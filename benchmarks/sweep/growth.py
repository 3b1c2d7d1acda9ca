"""From one million entries to ten: memory an entry stays level, and time at most doubles."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial

from harness import Race, Result, Rows, Size
from sweep.ordered import Numbers, Scores, Tuples, Words
from sweep.points import Plane
from sweep.subject import Subject

CASES = {
    Plane: ["__init__, array", "nearest 10", "within, array", "box", "nearest, one", "add"],
    Numbers: ["__init__, array", "range, array", "count, one", "add"],
    Scores: ["__init__, array", "rank", "slice", "__setitem__"],
    Words: ["range", "__setitem__"],
    Tuples: ["count", "__setitem__"],
}


@lru_cache(maxsize=1)
def both(kind: type[Subject]) -> tuple[Subject, Subject]:
    return kind(1_000_000, int), kind(10_000_000, int)


class Growth:
    def __init__(self, kind: type[Subject], case: str) -> None:
        self.races: list[Callable[[], Race]] = [dict(s.cases())[case] for s in both(kind)]

    def measure(self, name: str) -> Result:
        small, large = (
            1e9 * min(race.ours.time()[0] for _ in range(5)) / race.operations
            for race in (prepare() for prepare in self.races)
        )
        return Result(name, large, 0.5, {"at 1,000,000": small})


def memory(kind: type[Subject]) -> Size:
    small, large = (subject.build(subject.values, subject.ids) for subject in both(kind))
    return Size(round(1.1 * small.nbytes / len(small), 1), large.nbytes / len(large))


def rows() -> Rows:
    for kind, cases in CASES.items():
        yield f"growth: {kind.name} memory", partial(memory, kind)
        for case in cases:
            yield f"growth: {kind.name}.{case}", partial(Growth, kind, case)
