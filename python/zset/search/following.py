"""Reading a Store's changes as an index's entries."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from zset.pauses import paced
from zset.search.schema import Entry, Schema, Source

if TYPE_CHECKING:
    from zset.store import Store


def _source(value: Any) -> Source:
    if isinstance(value, tuple):
        return value
    root = value[0]
    if not isinstance(root, dict):
        raise TypeError(f"a document must be a JSON object, not {type(root).__name__}")
    return root


def to_prefixes(store: Any, prefix: Any) -> tuple[bytes, ...]:
    if not hasattr(store, "_subscribe"):
        raise TypeError(f"only a zset.Store can be followed, not {type(store).__name__}")
    several = isinstance(prefix, Iterable) and not isinstance(prefix, (str, bytes))
    prefixes = list(prefix) if several else [prefix]
    if not all(isinstance(one, (str, bytes)) for one in prefixes):
        raise TypeError(f"prefix must be a str, bytes or a list of them, not {prefix!r:.80}")
    return tuple(one.encode() if isinstance(one, str) else one for one in prefixes)


class Follower:
    """`ids` are those whose documents came from a store, which an index remembers when saved."""

    def __init__(self, store: Store, ids: set[str]) -> None:
        self._keys = store._subscribe({id.encode(errors="surrogateescape") for id in ids})
        self.store, self._feed = store, self._keys.feed
        self.rejected: dict[str, str] = {}

    @property
    def ids(self) -> set[str]:
        return {key.decode(errors="surrogateescape") for key in self._feed.known}

    def open(self, prefixes: tuple[bytes, ...]) -> None:
        self._keys.open(prefixes)

    def close(self) -> None:
        self._keys.close()

    def is_behind(self) -> bool:
        """Whether there are changes. Threads may ask at once, but only one may take them."""
        return self._keys.has_changes()

    def changes(self, schema: Schema) -> Iterator[tuple[str, Entry | None]]:
        """All since `acknowledge`. The store first removes whatever has expired."""
        for key, value in self._keys.take():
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
