"""Reading a Store's changes as an index's entries."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from zset.pauses import paced
from zset.search.schema import Entry, Schema, Source
from zset.store.arguments import encode_all, listed
from zset.store.command import Command
from zset.store.feed import Feed
from zset.store.json.document import Document
from zset.store.store import Store


def _text(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _source(value: Any) -> Source:
    if not isinstance(value, Document):
        return ({_text(name): _text(data) for name, data in value.items()},)
    root = value.holder[0]
    if not isinstance(root, dict):
        raise TypeError(f"a document must be a JSON object, not {type(root).__name__}")
    return root


def to_prefixes(store: Any, prefix: Any) -> tuple[bytes, ...]:
    if not isinstance(store, Store):
        raise TypeError(f"only a zset.Store can be followed, not {type(store).__name__}")
    prefixes = listed(prefix)
    if not all(isinstance(one, (str, bytes)) for one in prefixes):
        raise TypeError(f"prefix must be a str, bytes or a list of them, not {prefix!r:.80}")
    return tuple(encode_all(prefixes))


class Follower:
    """`ids` are those whose documents came from a store, which an index remembers when saved."""

    def __init__(self, store: Store, ids: set[str]) -> None:
        self.store, self._feed = store, Feed()
        self._feed.known = {id.encode(errors="surrogateescape") for id in ids}
        self._take = Command("FOLLOW", self._feed.take)
        self._peek = Command("FOLLOW", self._feed.has_changes)
        self.rejected: dict[str, str] = {}

    @property
    def ids(self) -> set[str]:
        return {key.decode(errors="surrogateescape") for key in self._feed.known}

    def open(self, prefixes: tuple[bytes, ...]) -> None:
        self.store._run(Command("FOLLOW", lambda db: self._feed.open(db, prefixes)), ())

    def close(self) -> None:
        self.store._run(Command("UNFOLLOW", self._feed.close), ())

    def is_behind(self) -> bool:
        """Whether there are changes. Threads may ask at once, but only one may take them."""
        return bool(self.store._run(self._peek, ()))

    def changes(self, schema: Schema) -> Iterator[tuple[str, Entry | None]]:
        """All since `acknowledge`. The store first removes whatever has expired."""
        for key, value in self.store._run(self._take, ()):
            id = key.decode(errors="surrogateescape")
            self.rejected.pop(id, None)
            try:
                entry = None if value is None else schema.entry(_source(value))
            except (TypeError, ValueError) as error:
                entry, self.rejected[id] = None, str(error)
            yield id, entry

    def acknowledge(self) -> None:
        self._feed.acknowledge()

    @property
    def nbytes(self) -> int:
        feed, rejected = self._feed, self.rejected
        held = [feed.known, rejected, *rejected, *rejected.values()]
        return sum(map(sys.getsizeof, paced(held)))
