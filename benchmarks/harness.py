"""Times zset and its peers on the same work, in one process, and checks that they agree.

A suite is a module with a `rows()` generator. It yields each row's name with a function that
prepares the row, so that a subset pays only for the data that it needs.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

import zset

Rows = Iterator[tuple[str, Callable[[], "Race | Size | OnKernels"]]]

ROUNDS = 7
SECONDS_A_ROW = 4


@dataclass
class Entrant:
    """`run` is timed. It is given what `setup` returns, if any, and `answer` reads its result."""

    run: Callable[..., Any]
    answer: Callable[[Any], Any] = lambda result: result
    setup: Callable[[], Any] | None = None
    teardown: Callable[[], Any] = lambda: None

    def time(self, answering: bool = False) -> tuple[float, Any]:
        arguments = [self.setup()] if self.setup else []
        start = time.perf_counter()
        result = self.run(*arguments)
        seconds = time.perf_counter() - start
        answer = self.answer(result) if answering else None
        self.teardown()
        return seconds, answer


class Cells(NamedTuple):
    """A result as it is printed."""

    name: str
    ours: str
    theirs: str
    ratio: str
    target: str

    def line(self) -> str:
        return "| {:<48} | {:>12} | {:<34} | {:>7} | {:<12} |".format(*self)


COLUMNS = Cells("Work", "zset", "Fastest peer, ns", "Ratio", "Target")


@dataclass
class Result:
    name: str
    ours: float
    target: float
    theirs: dict[str, float] = field(default_factory=dict)

    @property
    def peer(self) -> str:
        return min(self.theirs, key=self.theirs.__getitem__)

    @property
    def ratio(self) -> float:
        return self.theirs[self.peer] / self.ours

    @property
    def met(self) -> bool:
        return self.ratio >= self.target if self.theirs else self.ours <= self.target

    def cells(self) -> Cells:
        if self.theirs:
            cells = (
                f"{self.ours:,.{2 if self.ours < 10 else 0}f} ns",
                f"{self.peer} {self.theirs[self.peer]:,.{2 if self.ours < 10 else 0}f}",
                f"{self.ratio:.2f}x",
                f"{self.target:g}x",
            )
        else:
            cells = f"{self.ours:,.1f} B", "", "", f"{self.target:g} B"
        return Cells(self.name, *cells[:3], cells[3] + ("" if self.met else " missed"))


def agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, np.ndarray) and ours.dtype.kind == "f":
        return ours.shape == np.shape(theirs) and np.allclose(ours, theirs, rtol=1e-9, atol=1e-7)
    if isinstance(ours, np.ndarray):
        return np.array_equal(ours, theirs)
    return bool(ours == theirs)


@dataclass
class Race:
    """`target` is the least ratio of the fastest peer's time to zset's.

    With `twice`, each side runs twice in a row. That is for work on so much memory that a virtual
    machine gives it back between turns, and the first run is spent fetching it again.
    """

    target: float
    operations: int
    ours: Entrant
    peers: dict[str, Entrant]
    rounds: int = ROUNDS
    twice: bool = False

    def measure(self, name: str) -> Result:
        entrants = {"zset": self.ours, **self.peers}
        best = {}
        for label, entrant in entrants.items():
            best[label], answer = entrant.time(answering=True)
            if label == "zset":
                expected = answer
            elif not agree(expected, answer):
                raise AssertionError(f"{name}: zset and {label} disagree")
        start = time.perf_counter()
        for done in range(1, self.rounds):
            if time.perf_counter() - start > SECONDS_A_ROW * (1 if done >= 3 else 2):
                break
            fastest = min(best[label] for label in self.peers)
            for label, entrant in entrants.items():
                if label == "zset" or best[label] < 2 * fastest:
                    runs = [entrant.time()[0] for _ in range(1 + self.twice)]
                    best[label] = min(best[label], *runs)
        times = {label: 1e9 * seconds / self.operations for label, seconds in best.items()}
        return Result(name, times.pop("zset"), self.target, times)


@dataclass
class Size:
    """Bytes an entry, and the most that they should be."""

    target: float
    size: float

    def measure(self, name: str) -> Result:
        return Result(name, self.size, self.target)


@dataclass
class OnKernels:
    """A row with zset held to one instruction set."""

    simd: str
    row: Race | Size | OnKernels

    def measure(self, name: str) -> Result:
        before = zset.simd()
        zset._core._use_simd(self.simd)
        try:
            return self.row.measure(name)
        finally:
            zset._core._use_simd(before)
