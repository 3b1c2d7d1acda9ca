"""What the subjects without a kind of id share: tables of calls, made on zset and on one peer."""

from __future__ import annotations

import pickle
import random
import sqlite3
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar

import zset
from harness import ROUNDS, Entrant, Race, Rows
from sweep.subject import CALLS, scratch_file

SECONDS_A_RUN = 0.05

# One function for both sides, or zset's and then the peer's. Each takes its side first.
Call = Callable[..., Any] | tuple[Callable[..., Any], Callable[..., Any]]


class Pattern:
    """One class at one size. It builds what it needs on first use."""

    def __init__(self, size: int) -> None:
        self.size, self.rng = size, random.Random(size)

    def some(self, items: list[Any]) -> list[Any]:
        return self.rng.sample(items, min(CALLS, len(items)))


def fresh(items: list[Any]) -> list[Any]:
    """Equal but not the same objects, as those from a request are."""
    return pickle.loads(pickle.dumps(items))


class Paired(Pattern):
    """Both sides make the same calls the same number of times, and so stay alike.

    `EACH` has the calls that take an item of `work()`, timed by the call. `WHOLE` has those that
    take none, timed by the entry. With `alone` there is no peer, for the rows on growth.
    """

    name: str
    peer: str
    EACH: ClassVar[dict[str, Call]] = {}
    WHOLE: ClassVar[dict[str, Call]] = {}

    def __init__(self, size: int, alone: bool = False) -> None:
        super().__init__(size)
        self.builders = [self.build] if alone else [self.build, self.peer_build]

    def build(self) -> Any:
        raise NotImplementedError

    def peer_build(self) -> Any:
        raise NotImplementedError

    def work(self) -> list[Any]:
        raise NotImplementedError

    def answer(self, found: Any) -> Any:
        """What either side returned, in a form that they share."""
        return found

    def undo(self, side: Any) -> None:
        """After each run."""

    @cached_property
    def sides(self) -> list[Any]:
        return [build() for build in self.builders]

    def race(self, operations: int, entrants: list[Entrant], rounds: int = ROUNDS) -> Race:
        return Race(1, operations, entrants[0], dict(zip([self.peer], entrants[1:])), rounds)

    def bound(self, call: Call) -> list[tuple[Callable[..., Any], Any]]:
        return list(zip(call if isinstance(call, tuple) else (call, call), self.sides))

    def timing(self, function: Callable[..., Any], side: Any, work: list[Any]) -> list[Any]:
        return [function(side, item) for item in work]

    def each(self, call: Call) -> Race:
        """The first item builds what a call uses. If a side is slow, both make fewer calls."""
        work, bound, slowest = self.work(), self.bound(call), 0.0
        for function, side in bound:
            self.timing(function, side, work[:1])
            start = time.perf_counter()
            self.timing(function, side, work[1:2])
            slowest = max(slowest, time.perf_counter() - start)
            self.undo(side)
        work = work[: int(SECONDS_A_RUN / slowest) + 1]

        def entrant(function: Callable[..., Any], side: Any) -> Entrant:
            return Entrant(
                partial(self.timing, function, side, work),
                lambda found: list(map(self.answer, found)),
                teardown=partial(self.undo, side),
            )

        rounds = ROUNDS if slowest < SECONDS_A_RUN else 2
        return self.race(len(work), [entrant(*pair) for pair in bound], rounds)

    def by_entry(self, entrants: list[Entrant]) -> Race:
        rounds = ROUNDS if self.size < 100_000 else 2 if self.size < 10_000_000 else 1
        return self.race(self.size, entrants, rounds)

    def whole(self, call: Call, *given: Any) -> Race:
        runs = [partial(*pair, *given) for pair in self.bound(call)]
        return self.by_entry([Entrant(run, self.answer) for run in runs])

    def cases(self) -> Rows:
        for name, call in self.EACH.items():
            yield name, partial(self.each, call)
        for name, call in self.WHOLE.items():
            yield name, partial(self.whole, call)


class Saved(Paired):
    """Adds what every class in memory has. The peer's side has `len` and `clear`."""

    built_by = "update"

    def peer_copy(self, side: Any) -> Any:
        return side.copy()

    def peer_save(self, side: Any, file: Any) -> None:
        pickle.dump(side, file)

    def peer_load(self, file: Any) -> Any:
        return pickle.load(file)

    def building(self) -> Race:
        self.work()  # Making the data is not timed.
        return self.by_entry([Entrant(build, len) for build in self.builders])

    def copying(self) -> Race:
        return self.whole((lambda side: len(side.copy()), lambda side: len(self.peer_copy(side))))

    def saving(self) -> Race:
        def ours(side: Any) -> int:
            with scratch_file() as path:
                side.save(path)
                return len(zset.load(path))

        def theirs(side: Any) -> int:
            with scratch_file(partial(self.peer_save, side)) as path, open(path, "rb") as file:
                return len(self.peer_load(file))

        return self.whole((ours, theirs))

    def clearing(self) -> Race:
        def clear(side: Any) -> Any:
            side.clear()
            return side

        return self.by_entry([Entrant(clear, len, build) for build in self.builders])

    def cases(self) -> Rows:
        yield self.built_by, self.building
        yield "clear", self.clearing
        yield "copy", self.copying
        yield "save, then load", self.saving
        yield from super().cases()


class BesideSQLite(Saved):
    """The peer has a `connection`, and is copied and saved as its pages."""

    def peer_on(self, database: sqlite3.Connection) -> Any:
        raise NotImplementedError

    def peer_copy(self, side: Any) -> Any:
        return self.revived(side.connection.serialize())

    def peer_save(self, side: Any, file: Any) -> None:
        file.write(side.connection.serialize())

    def peer_load(self, file: Any) -> Any:
        return self.revived(file.read())

    def revived(self, pages: bytes) -> Any:
        database = sqlite3.connect(":memory:")
        database.deserialize(pages)
        return self.peer_on(database)
