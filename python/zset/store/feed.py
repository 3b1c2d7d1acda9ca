"""What has changed among a store's hashes and JSON documents, for whoever keeps up with them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any

from zset.pauses import paced
from zset.store.command import Command
from zset.store.containers import Hash
from zset.store.json.document import Document

if TYPE_CHECKING:
    from zset.store.keyspace import Keyspace


class Feed:
    """A write only notes its key here. The reader takes the contents when it needs them.

    A key is noted only if it holds a document, or did when the reader last took it, so keys that
    come and go unread leave nothing behind. Methods that take a keyspace run as its commands.
    """

    def __init__(self) -> None:
        self.prefixes: tuple[bytes, ...] = ()
        self.known: set[bytes] = set()  # The keys of which the reader has a document.
        self.noted: dict[bytes, None] = {}
        self.taken: dict[bytes, None] = {}  # Given again by each `take` until `acknowledge`.
        self.doubtful = False  # A change may have gone unnoted.

    def note(self, key: bytes, value: Any) -> None:
        if key.startswith(self.prefixes):
            if type(value) is Hash or type(value) is Document or key in self.known:
                self.noted[key] = None
            else:
                self.noted.pop(key, None)

    def open(self, db: Keyspace, prefixes: tuple[bytes, ...], scan: bool = True) -> None:
        self.prefixes = tuple({*self.prefixes, *prefixes})
        db.attach(self)
        for key in [*db.values, *self.known] if scan else ():
            if key.startswith(prefixes):
                self.note(key, db.values.get(key))

    def close(self, db: Keyspace) -> None:
        self.prefixes = ()
        db.detach(self)
        self.noted = {}

    def has_changes(self, db: Keyspace) -> bool:
        return bool(self.doubtful or self.noted or self.taken)

    def take_keys(self, db: Keyspace) -> Collection[bytes]:
        """The keys that have changed."""
        if self.doubtful:
            self.open(db, self.prefixes)
            self.doubtful = False
        if self.taken:
            self.taken.update(paced(self.noted.items()))
        else:
            self.taken = self.noted
        self.noted = {}
        for key in self.taken:
            value = db.values.get(key)
            if type(value) is Hash or type(value) is Document:
                self.known.add(key)
            else:
                self.known.discard(key)
        if self.known.__sizeof__() > 256 * len(self.known) + 1024:
            self.known = set(paced(self.known))
        return self.taken

    def take(self, db: Keyspace) -> Any:
        """(key, a copy of its hash or Document, or None) for each key that has changed."""
        keys = self.take_keys(db)
        changes = [(key, db.values[key].copy() if key in self.known else None) for key in keys]
        return iter(changes)  # Unlike a list, an iterator is not decoded by `decode_responses`.

    def acknowledge(self) -> None:
        """The reader has dealt with what it took."""
        self.taken = {}


def _text(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


class Subscription:
    """A feed as it is read from outside the store: each call takes the store's lock."""

    def __init__(self, run: Callable[[Command, tuple[()]], Any], known: set[bytes]) -> None:
        self._run, self.feed = run, Feed()
        self.feed.known = known
        self._take = Command("FOLLOW", self.feed.take)
        self._peek = Command("FOLLOW", self.feed.has_changes)

    def open(self, prefixes: tuple[bytes, ...]) -> None:
        self._run(Command("FOLLOW", lambda db: self.feed.open(db, prefixes)), ())

    def close(self) -> None:
        self._run(Command("UNFOLLOW", self.feed.close), ())

    def has_changes(self) -> bool:
        return bool(self._run(self._peek, ()))

    def take(self) -> Iterator[tuple[bytes, Any]]:
        """Each changed key, with None, [its JSON root], or (its hash,), decoded where it can be."""
        for key, value in self._run(self._take, ()):
            if isinstance(value, dict):
                yield key, ({_text(name): _text(data) for name, data in value.items()},)
            else:
                yield key, value and value.holder
