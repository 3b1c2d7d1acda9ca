"""The keys, their values and their deadlines.

Invariants:
  1. No key holds an empty collection, and only a key that exists has a deadline.
  2. `alarm` is no later than any deadline of a key or a field. A command first removes all that is
     due at its `instant`, so nothing else has to ask whether a key has expired.
  3. Every change to a key ends in `changed`, while `watched` is set. Each command, transaction or
     script ends in `serve`, so between them no blocked client waits for a key that it could pop.
  4. `labels` has exactly the time series that have labels.
Threads: a command holds `lock` (see `Store._run`), which a store's databases share; nothing here
locks.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence, Sized
from itertools import islice
from math import floor, inf
from typing import Any, TypeVar
from weakref import WeakValueDictionary, ref

from zset._core import Lock
from zset.files import Clock
from zset.pauses import STRETCH
from zset.sorted_set import SortedSet
from zset.store.arguments import encode, encode_all
from zset.store.containers import Hash, Table, size_of
from zset.store.errors import WRONG_TYPE, ResponseError
from zset.store.feed import Feed
from zset.store.series.labels import LabelIndex
from zset.store.series.samples import Series
from zset.store.signals import Shield

T = TypeVar("T")

_EARLY = 0.0001  # Seconds by which an alarm is early, so that rounding cannot make it late.
DATABASES = 16
MAX_LENGTH = 512 * 2**20
TOO_LONG = "string exceeds maximum allowed size (proto-max-bulk-len)"


class Watch:
    """Shared by the pipelines that have watched a key since its last change. They own it."""

    broken = False


class Keyspace:
    """One database. Database 0 refers to the others, but not they to it, so there is no cycle."""

    def __init__(self, clock: Clock | None, cluster: bool) -> None:
        self.lock, self.shield = Lock(), Shield()
        self.clock, self.cluster = clock, cluster  # None means `time.time`, looked up at each call.
        self.others: dict[int, Keyspace] = {}
        self.indexes: dict[bytes, Any] = {}  # Those of FT.CREATE, by name.
        self.instant = 0.0  # In Unix seconds, as `alarm` is. Deadlines are in milliseconds.
        self.watches: WeakValueDictionary[bytes, Watch] = WeakValueDictionary()
        self.feeds: list[ref[Feed]] = []
        # For each key, in order of arrival, the functions that pop it for a blocked client.
        self.waiters: dict[bytes, dict[Callable[[bytes], None], None]] = {}
        self.ready: dict[bytes, None] = {}  # Keys that have waiters, and have changed.
        self.watched = False  # If false, a write need not check `watches`, `feeds` and `waiters`.
        self._empty()

    def _empty(self) -> None:
        self.values: Table[Any] = Table()
        self.deadlines = self.values.deadlines = SortedSet(score_type=int)
        self.field_alarms = SortedSet(score_type=int)  # No later than a hash's first deadline.
        self.labels = LabelIndex()
        self.alarm = inf

    def database(self, number: int) -> Keyspace:
        """Return a database, creating it if needed. Call this on database 0."""
        if not 0 <= number < DATABASES:
            raise ResponseError("DB index is out of range")
        if number and number not in self.others:
            other = Keyspace(self.clock, self.cluster)
            other.lock, other.shield = self.lock, self.shield
            self.others[number] = other
        return self.others[number] if number else self

    # Reading.

    def string(self, key: bytes) -> bytes | None:
        value = self.values.get(key)
        if type(value) is bytes or value is None:
            return value
        return bytes(self.buffer(key))

    def buffer(self, key: bytes) -> bytes | bytearray:
        """A string without a copy, empty if there is none."""
        value = self.values.get(key, b"")
        if type(value) is bytes or type(value) is bytearray:
            return value
        raise ResponseError(WRONG_TYPE)

    def open(self, key: bytes, kind: Callable[[], T]) -> T:
        """The collection at a key, or an empty one that is not yet stored."""
        value: T | None = self.values.get(key)
        if value is None:
            return kind()
        if type(value) is kind:
            return value
        raise ResponseError(WRONG_TYPE)

    def measure(self) -> int:
        """The bytes that it holds, with its search indexes and the other databases."""
        size = size_of(self.values) + size_of(self.field_alarms) + self.labels.nbytes
        size += sum(index.nbytes for index in self.indexes.values())
        return size + sum(other.measure() for other in self.others.values())

    # Writing.

    def put(self, key: bytes, value: Any) -> None:
        """Store a value, and keep the key's deadline."""
        if len(key) > MAX_LENGTH:
            raise ResponseError(TOO_LONG)
        values = self.values
        if self.labels:
            self.labels.drop(key)
        values[key] = value
        if values.roster is not None:
            values.roster.add(key)
        if self.watched:
            self.changed(key)

    def replace(self, key: bytes, value: Any, deadline: int | None = None) -> None:
        self.put(key, value)
        if deadline is not None:
            self.expire_at(key, deadline)
        elif self.deadlines:
            self.deadlines.pop(key, None)

    def commit(self, key: bytes, collection: object) -> None:
        """After a change to a collection from `open`: store it if new, or delete it if empty."""
        if not collection:
            self.delete(key)
        elif key not in self.values:
            self.put(key, collection)
        elif self.watched:
            self.changed(key)

    def drop_from(self, key: bytes, kind: Callable[[], Any], names: Sequence[Any]) -> int:
        """Remove members or fields, and return how many there were."""
        collection = self.open(key, kind)
        if len(names) == 1:
            count = 1 if collection.drop(encode(names[0])) else 0
        else:
            count = sum(map(collection.drop, encode_all(names)))
        if count:
            self.commit(key, collection)
        return count

    def store(self, key: bytes, collection: Sized) -> int:
        """Overwrite a key with a result, and return its size."""
        if collection:
            self.replace(key, collection)
        else:
            self.delete(key)
        return len(collection)

    def delete(self, key: bytes) -> bool:
        if self.field_alarms:
            self.field_alarms.pop(key, None)
        if self.labels:
            self.labels.drop(key)
        found = self.values.drop(key)
        if found and self.watched:
            self.changed(key)
        return found

    def flush(self) -> None:
        old = self.values
        self._empty()
        self.indexes = {}
        for key in old if self.feeds else list(self.watches):
            if key in old:
                self.changed(key)
        while len(old) > STRETCH:  # Free the keys a stretch at a time, with pauses between.
            list(islice(iter(old.popitem, None), STRETCH))

    def swap(self, other: Keyspace) -> None:
        """Exchange keys with another database. Watches, feeds and waiters stay where they are."""
        for name in "values", "deadlines", "field_alarms", "labels", "alarm":
            ours, theirs = getattr(self, name), getattr(other, name)
            setattr(self, name, theirs)
            setattr(other, name, ours)
        for db in self, other:
            db.interrupted()
            for key in [*db.watches, *db.waiters]:
                if key in self.values or key in other.values:
                    db.changed(key)

    def changed(self, key: bytes) -> None:
        if key in self.waiters:
            self.ready[key] = None
        if watch := self.watches.pop(key, None):
            watch.broken = True
        for reference in self.feeds:
            if feed := reference():
                feed.note(key, self.values.get(key))
            else:
                self.detach(None)
        self.watched = bool(self.feeds or self.watches or self.waiters)

    def serve(self) -> None:
        """Offer each ready key to its waiters. One that moves an item makes another key ready."""
        while self.ready:
            key = next(iter(self.ready))
            del self.ready[key]
            for waiter in list(self.waiters.get(key, ())):
                if key not in self.values:
                    break
                waiter(key)

    def interrupted(self) -> None:
        """Make the feeds rescan, as a command may have changed a key and not reached `changed`."""
        for reference in self.feeds:
            if feed := reference():
                feed.doubtful = True

    def attach(self, feed: Feed) -> None:
        """Tell a feed of every change, for as long as someone else holds it."""
        self.detach(feed)
        self.watched = True
        self.feeds.append(ref(feed))

    def detach(self, feed: Feed | None) -> None:
        self.feeds = [other for other in self.feeds if other() not in (feed, None)]

    def arrive(self, key: bytes, value: Any, deadline: int | None) -> None:
        """Store a whole value that has come from another key, or from a file."""
        self.replace(key, value, deadline)
        self.schedule_fields(key)
        if type(value) is Series and key in self.values:
            value.key = key
            self.labels.put(key, value.labels)

    def watch(self, key: bytes) -> Watch:
        self.watched = True
        return self.watches.setdefault(key, Watch())

    # Time.

    def advance(self, instant: float) -> None:
        self.instant = instant
        if instant >= self.alarm:
            self.remove_expired()

    def now(self) -> int:
        """The command's instant in milliseconds. The microsecond covers a float's rounding."""
        return floor(self.instant * 1000 + 0.001)

    def expire_at(self, key: bytes, deadline: int) -> None:
        seconds = deadline * 0.001 - _EARLY
        if seconds <= self.instant and deadline <= self.now():
            self.delete(key)
            return
        if seconds < self.alarm:
            self.alarm = seconds
        self.deadlines[key] = deadline
        if self.watched:
            self.changed(key)

    def persist(self, key: bytes) -> bool:
        found = self.deadlines.pop(key, None) is not None
        if found and self.watched:
            self.changed(key)
        return found

    def schedule_fields(self, key: bytes) -> None:
        """Set a key's alarm from the first deadline of its fields, if it is a hash with any."""
        value = self.values.get(key)
        if type(value) is Hash and value.deadlines:
            deadline = self.field_alarms[key] = _first(value.deadlines)
            self.alarm = min(self.alarm, deadline * 0.001 - _EARLY)
        else:
            self.field_alarms.pop(key, None)

    def remove_expired(self) -> None:
        now = self.now()
        for key in self.deadlines.range_by_score(None, now):
            self.delete(key)
        for key in self.field_alarms.range_by_score(None, now):
            value = self.values[key]
            if type(value) is Hash and value.deadlines:
                self.drop_from(key, Hash, value.deadlines.range_by_score(None, now))
            self.schedule_fields(key)
        soonest = min(_first(self.deadlines), _first(self.field_alarms))
        self.alarm = soonest * 0.001 - _EARLY


def _first(deadlines: SortedSet) -> Any:
    return deadlines.slice(0, 1, False, True)[0][1] if deadlines else inf
