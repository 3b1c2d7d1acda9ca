"""What a key can hold, besides a string (bytes, or a bytearray once edited) and a list (`Items`).

A `Roster` numbers its members from 0 with no gaps, which gives a random member in O(1) and a scan
whose cursor is one number. A set is a roster. A hash, a sorted set and the keyspace get one at the
first call that needs it, and keep it up to date from then on.
"""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from zset.pauses import STRETCH, paced
from zset.sorted_set import SortedSet
from zset.store.errors import ResponseError
from zset.store.items import Items
from zset.store.json.document import Document
from zset.store.series.samples import Series
from zset.store.stream import Stream

T = TypeVar("T")

SHRINK_EVERY = 32
MAX_DRAWS = 10_000_000  # With repeats, whose number is not bounded by the collection.

chance = random.Random()  # Not the shared generator, whose sequence a program may have seeded.
os.register_at_fork(after_in_child=chance.seed)


def pairs_of(table: dict[Any, T]) -> Any:
    """The argument for `dict` or `update` that copies a dict, with pauses if it is large."""
    return table if len(table) <= STRETCH else paced(table.items())


def shrink(table: dict[Any, Any]) -> None:
    """A dict gives no memory back as it empties, so rebuild one that is mostly holes."""
    if table.__sizeof__() > 256 * len(table) + 1024:
        kept = dict(pairs_of(table))
        try:
            table.clear()
        finally:
            table.update(kept)


class Roster(dict[bytes, int]):
    """Maps each member to its place in `members`.

    The last member fills the place of one that goes, so a member only ever moves down. A scan from
    the top down therefore meets every member that stays, and ends however many are added.
    """

    __slots__ = ("members",)

    def __init__(self, distinct: Iterable[bytes] = ()) -> None:
        self.members = list(distinct)
        self.update(zip(paced(self.members), range(len(self.members))))

    def add(self, member: bytes) -> None:
        if member not in self:
            self[member] = len(self)
            self.members.append(member)

    def drop(self, member: bytes) -> bool:
        place = self.get(member)
        if place is None:
            return False
        last = self.members[place] = self.members[-1]
        self[last] = place
        del self[member]
        self.members.pop()  # Unlike `del`, this gives memory back on every Python.
        if not len(self) % SHRINK_EVERY:
            shrink(self)
        return True

    def page(self, cursor: int, count: int) -> tuple[int, list[bytes]]:
        stop = min(cursor or len(self), len(self))
        start = max(stop - count, 0)
        return start, self.members[start:stop]


class Table(dict[bytes, T]):
    """Names that may expire, and their values. Deadlines are in Unix milliseconds."""

    __slots__ = ("deadlines", "roster")

    def __init__(self) -> None:
        self.roster: Roster | None = None
        self.deadlines: SortedSet | None = None

    def put(self, name: bytes, value: T) -> None:
        self[name] = value
        if self.roster is not None:
            self.roster.add(name)

    def drop(self, name: bytes) -> bool:
        if name not in self:
            return False
        if self.deadlines:
            self.deadlines.pop(name, None)
        if self.roster is not None:
            self.roster.drop(name)
        del self[name]
        if not len(self) % SHRINK_EVERY:
            shrink(self)
        return True


class Hash(Table[bytes]):
    __slots__ = ()

    def deadline(self, field: bytes) -> int | None:
        return self.deadlines.get(field) if self.deadlines else None

    def expire_at(self, field: bytes, deadline: int) -> None:
        if self.deadlines is None:
            self.deadlines = SortedSet(score_type=int)
        self.deadlines[field] = deadline

    def persist(self, field: bytes) -> bool:
        return self.deadlines is not None and self.deadlines.pop(field, None) is not None


class Scores(SortedSet):
    __slots__ = ("roster",)

    def __init__(self, items: Any = None) -> None:
        super().__init__(items)
        self.roster: Roster | None = None

    def drop(self, member: bytes) -> bool:
        if self.roster is not None:
            self.roster.drop(member)
        return self.pop(member, None) is not None

    def pairs(self) -> Iterator[tuple[bytes, float]]:
        """Each (member, score), a stretch at a time: one huge list would slow the collector."""
        for start in range(0, len(self), STRETCH):
            yield from self.slice(start, start + STRETCH, False, True)

    def drop_ranks(self, start: int, stop: int) -> int:
        if self.roster is not None:
            for member in self.slice(start, stop):
                self.roster.drop(member)
        return self.remove_slice(start, stop)


TYPE_NAMES: dict[type, bytes] = {
    type(None): b"none",
    bytes: b"string",
    bytearray: b"string",
    Items: b"list",
    Roster: b"set",
    Hash: b"hash",
    Scores: b"zset",
    Document: b"ReJSON-RL",
    Series: b"TSDB-TYPE",
    Stream: b"stream",
}


def roster_of(collection: Roster | Table[Any] | Scores) -> Roster:
    if isinstance(collection, Roster):
        return collection
    if collection.roster is None:
        collection.roster = Roster(collection)
    return collection.roster


def duplicate(value: Any) -> Any:
    if type(value) is bytes:
        return value
    if isinstance(value, (Document, Series)):
        return value.copy()
    if type(value) is not Hash:
        return type(value)(value)
    twin = Hash()
    twin.update(pairs_of(value))
    if value.deadlines:
        twin.deadlines = value.deadlines.copy()
    return twin


def size_of(value: Any) -> int:
    """The bytes that a value holds, with all that is in it."""
    if value is None:
        return 0
    if isinstance(value, (Document, Series)):
        return value.nbytes
    size = sys.getsizeof(value)
    if isinstance(value, SortedSet):
        size = max(size, value.nbytes)
    elif isinstance(value, Roster):
        size += sys.getsizeof(value.members) + sum(map(sys.getsizeof, paced(value.values())))
    elif isinstance(value, Items):
        size += sys.getsizeof(value.cells)
    elif isinstance(value, Table):
        size += sum(map(size_of, value.values()))
    if isinstance(value, (dict, Items)):
        size += sum(sys.getsizeof(item) for item in value)
    return size + sum(size_of(getattr(value, part, None)) for part in ("roster", "deadlines"))


def draw(population: Sequence[T], count: int) -> list[T]:
    """`count` different items or, if it is negative, that many with repeats."""
    if count >= len(population) or not population:
        return list(population)
    if -count > MAX_DRAWS:
        raise ResponseError(f"value is out of range: at most {MAX_DRAWS:,} can be drawn at once")
    return chance.sample(population, count) if count >= 0 else chance.choices(population, k=-count)
