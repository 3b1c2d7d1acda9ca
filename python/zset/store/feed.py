"""What has changed among a store's hashes and JSON documents, for whoever keeps up with them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset.pauses import paced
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

    def open(self, db: Keyspace, prefixes: tuple[bytes, ...]) -> None:
        self.prefixes = tuple({*self.prefixes, *prefixes})
        db.attach(self)
        for key in [*db.values, *self.known]:
            if key.startswith(prefixes):
                self.note(key, db.values.get(key))

    def close(self, db: Keyspace) -> None:
        self.prefixes = ()
        db.detach(self)
        self.noted = {}

    def has_changes(self, db: Keyspace) -> bool:
        return bool(self.doubtful or self.noted or self.taken)

    def take(self, db: Keyspace) -> Any:
        """(key, a copy of its hash or Document, or None) for each key that has changed."""
        if self.doubtful:
            self.open(db, self.prefixes)
            self.doubtful = False
        if self.taken:
            self.taken.update(paced(self.noted.items()))
        else:
            self.taken = self.noted
        self.noted = {}
        changes: list[tuple[bytes, Any]] = []
        for key in self.taken:
            value = db.values.get(key)
            if type(value) is Hash or type(value) is Document:
                self.known.add(key)
                changes.append((key, value.copy()))
            else:
                self.known.discard(key)
                changes.append((key, None))
        if self.known.__sizeof__() > 256 * len(self.known) + 1024:
            self.known = set(paced(self.known))
        return iter(changes)  # Unlike a list, an iterator is not decoded by `decode_responses`.

    def acknowledge(self) -> None:
        """The reader has dealt with what it took."""
        self.taken = {}
