"""A SearchIndex as a mapping: its lock, its changes, and keeping up with a followed store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from zset import _core
from zset.interfaces.lookup import NO_FILL, look_up
from zset.interfaces.mapping import Index, type_name
from zset.pauses import STRETCH, free_items
from zset.search.corpus import Changes, Corpus
from zset.search.documents import as_rows
from zset.search.ids import Ids, as_array
from zset.search.schema import Entry, Schema, restored

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.search.following import Follower
    from zset.store import Store

T = TypeVar("T")

_ABSENT: Any = object()
_BEHIND: Any = _core.immortal(object())
_STR_IDS = Ids.of(str)


class DocumentMapping(Index):
    """The base class of `SearchIndex`, which adds the queries and the saved form."""

    __slots__ = ("_corpus", "_followed", "_follower", "_ids", "_lock")

    def _open(self, schema: Schema, id_type: type | None) -> None:
        if hasattr(self, "_lock"):
            raise RuntimeError(f"this {type(self).__name__} has been initialised already")
        self._corpus, self._ids = Corpus(schema), Ids.of(id_type)
        self._follower: Follower | None = None
        self._followed: set[str] = set()  # Ids from a store that is no longer followed.
        self._lock = _core.Lock()

    # Locking. `_read` and `_write` call `work(corpus, *arguments)` on an up-to-date corpus.

    def _read(self, work: Callable[..., T], *arguments: Any) -> T:
        reading = self._lock.reading
        result: T | None = reading.call(self._read_locked, (work, arguments, self._follower))
        while result is _BEHIND:
            self._write(len)
            result = reading.call(self._read_locked, (work, arguments, None))
        return result  # type: ignore[return-value]

    def _read_locked(
        self, work: Callable[..., Any], arguments: tuple[Any, ...], follower: Follower | None
    ) -> Any:
        """A reader changes nothing, so it returns `_BEHIND` if there is work for a writer."""
        if self._corpus.undo is not None or (follower and follower.is_behind()):
            return _BEHIND
        return work(self._corpus, *arguments)

    def _write(self, work: Callable[..., T], *arguments: Any) -> T:
        result: T = self._lock.call(self._write_locked, (work, arguments))
        return result

    def _write_locked(self, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        if self._corpus.undo is not None:
            self._corpus = self._corpus.repaired()
        if self._follower:
            self._catch_up(self._follower)
        return work(self._corpus, *arguments)

    def _catch_up(self, follower: Follower) -> None:
        if follower.is_behind():
            self._apply(follower.changes(self._corpus.schema), _STR_IDS)
            follower.acknowledge()

    def _apply(self, changes: Changes, ids: Ids) -> None:
        old = self._corpus
        corpus, undo = old.changed(changes), old.undo or []
        self._corpus, self._ids, corpus.undo = corpus, ids, None
        if self._followed:
            for doc, id in zip(undo[::3], undo[1::3]):
                self._followed.discard(old.ids[doc] if id is None else id)
        if len(undo) > STRETCH:
            free_items(undo)

    def _kept(self, corpus: Corpus, id: Any) -> bytes | None:
        doc = corpus.doc_of(self._ids.rules.to_find(id))
        return None if doc is None else corpus.kept[doc]

    def _require(self, corpus: Corpus, id: Any) -> bytes:
        doc = corpus.doc_of(self._ids.rules.to_find(id))
        if doc is None:
            raise KeyError(id)
        kept: bytes = corpus.kept[doc]
        return kept

    # Following a store.

    def follow(self, store: Store, prefix: str | bytes | Iterable[str | bytes] = "") -> None:
        """Index a Store's hashes and JSON documents, and keep up with their changes.

        It indexes the keys that start with `prefix`, which may also be a list of prefixes. A
        document's id is its key. A write to the store only records the key, and the next call on
        the index applies all changes and expiries, so results are never stale. This call takes
        O(the store's keys).

        >>> r, users = zset.Store(), zset.SearchIndex({"age": zset.Numeric()})
        >>> users.follow(r, prefix="user:")
        >>> r.hset("user:1", "age", 31), users.search("@age:[30 40]").documents
        (1, [{'age': 31}])
        """
        from zset.search.following import Follower, to_prefixes

        prefixes = to_prefixes(store, prefix)

        def work(corpus: Corpus) -> None:
            if self.id_type not in (None, str):
                held = type_name(self.id_type)
                raise TypeError(f"this SearchIndex holds {held} ids, and a store's keys are str")
            if self._follower and self._follower.store is not store:
                raise ValueError("this SearchIndex follows another store: unfollow it first")
            follower = self._follower or Follower(store, self._followed)
            follower.open(prefixes)
            self._catch_up(follower)
            self._follower, self._followed, self._ids = follower, set(), _STR_IDS

        self._write(work)

    def unfollow(self) -> None:
        """Stop following the store, and keep the documents as they are now. O(n).

        >>> r, users = zset.Store(), zset.SearchIndex({"age": zset.Numeric()})
        >>> users.follow(r), r.hset("a", "age", 1), users.unfollow(), r.delete("a"), list(users)
        (None, 1, None, 1, ['a'])
        """

        def work(corpus: Corpus) -> None:
            if follower := self._follower:
                self._follower, self._followed = None, follower.ids
                follower.close()

        self._write(work)

    @property
    def rejected(self) -> dict[str, str]:
        """The followed keys that do not fit the fields and so are not indexed, with the reasons.

        >>> r, users = zset.Store(), zset.SearchIndex({"age": zset.Numeric()})
        >>> users.follow(r), r.hset("a", "age", "old"), users.rejected
        (None, 1, {'a': "field 'age': expected a number, not 'old'"})
        """
        return self._read(lambda _: dict(self._follower.rejected) if self._follower else {})

    # Batches.

    def add(self, values: Any, ids: Any = None, existing_only: bool = False) -> NDArray[Any]:
        """Store a list of documents or the rows of a DataFrame, and return their ids.

        Without `ids`, new ones count up from above the highest id so far. A document replaces any
        that has the same id. With `existing_only`, ids that are not in the index are skipped. If
        one document is invalid, none is stored. It takes O(the documents' size).

        >>> zset.SearchIndex({"name": zset.Text()}).add([{"name": "Ann"}, {"name": "Bo"}])
        array([0, 1])
        """
        schema = self._corpus.schema
        entries = schema.take_all(as_rows(values))
        if ids is not None or existing_only:  # Reading them may run the caller's code.
            ids = self._ids.rules.all_to_store(ids, len(entries), existing_only)
        array = self._write(self._store, schema, entries, ids, existing_only)
        free_items(entries)
        return array

    def _store(
        self, corpus: Corpus, schema: Schema, entries: list[Entry], ids: Any, existing_only: bool
    ) -> NDArray[Any]:
        if schema is not corpus.schema:  # Another thread has called set_tokenizer.
            entries = [corpus.schema.entry(restored(entry[0])) for entry in entries]
        array, after = self._ids.admit(ids, len(entries))
        changes: Changes = zip(array.tolist(), entries)
        if existing_only:
            changes = [(id, entry) for id, entry in changes if corpus.doc_of(id) is not None]
        if entries and changes:
            self._apply(changes, self._ids if existing_only else after)
        return array

    def _add_values(self, values: Any, ids: Any) -> None:
        self.add(values, ids)

    def remove(self, ids: Any) -> int:
        """Remove the documents with these ids, and return how many were removed.

        Ids that are not in the index are ignored. It takes O(the documents' size).

        >>> zset.SearchIndex({}, [{}, {}]).remove([1, 7])
        1
        """
        ids = self._ids.sought(ids)

        def work(corpus: Corpus) -> int:
            before, sought = len(corpus), map(self._ids.rules.to_find, ids)
            if present := [id for id in sought if corpus.doc_of(id) is not None]:
                self._apply(zip(present, repeat(None)), self._ids)
            return before - len(self._corpus)

        return self._write(work)

    def lookup(self, ids: Any, fill: Any = NO_FILL) -> Any:
        """Return the documents with these ids, as a list. O(the documents' size).

        Nested ids give nested lists. An absent id gives `fill`, or raises `KeyError` if there is
        none.

        >>> zset.SearchIndex({}, [{"a": 1}, {"a": 2}]).lookup([1])
        [{'a': 2}]
        """
        return look_up(self, ids, fill)

    def _lookup_present(self, ids: Any) -> tuple[NDArray[np.bool_], list[dict[Any, Any]]]:
        ids = self._ids.sought(ids)
        kept = self._read(lambda corpus: [self._kept(corpus, id) for id in ids])
        present = np.fromiter((one is not None for one in kept), bool, len(kept))
        return present, [*map(self._corpus.schema.document, filter(None, kept))]

    def _lookup(self, ids: Any) -> list[dict[Any, Any]]:
        ids = self._ids.sought(ids)
        kept = self._read(lambda corpus: [self._require(corpus, id) for id in ids])
        return [*map(self._corpus.schema.document, kept)]

    def to_arrays(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return two arrays: the ids, and their documents. O(n).

        >>> zset.SearchIndex({}, [{"a": 1}]).to_arrays()
        (array([0]), array([{'a': 1}], dtype=object))
        """
        ids, kept = self._read(Corpus.contents)
        documents = np.fromiter(map(self._corpus.schema.document, kept), object, len(kept))
        return as_array(ids, self._ids.rules.id_type), documents

    # The mapping.

    def __getitem__(self, id: Any) -> dict[Any, Any]:
        return self._corpus.schema.document(self._read(self._require, id))

    def __contains__(self, id: object) -> bool:
        return self._read(self._kept, id) is not None

    def _put(self, corpus: Corpus, id: Any, schema: Schema, entry: Entry) -> None:
        if schema is not corpus.schema:
            entry = corpus.schema.entry(restored(entry[0]))
        id, after = self._ids.admit_one(id)
        self._apply([(id, entry)], after)

    def __setitem__(self, id: Any, document: Mapping[Any, Any]) -> None:
        schema = self._corpus.schema
        self._write(self._put, id, schema, schema.take(document))

    def _take_out(self, corpus: Corpus, id: Any) -> bytes:
        kept = self._require(corpus, id)
        self._apply([(self._ids.rules.to_find(id), None)], self._ids)
        return kept

    def __delitem__(self, id: Any) -> None:
        self._write(self._take_out, id)

    def pop(self, id: Any, default: Any = _ABSENT) -> Any:
        """Remove a document and return it. Atomic, O(its size).

        If the id is absent, return `default`, or raise `KeyError` if there is none.

        >>> zset.SearchIndex({}, [{"a": 1}]).pop(0)
        {'a': 1}
        """
        try:
            return self._corpus.schema.document(self._write(self._take_out, id))
        except KeyError:
            if default is _ABSENT:
                raise
            return default

    def popitem(self) -> tuple[Any, dict[Any, Any]]:
        """Remove and return the first (id, document). Atomic, O(its size).

        >>> zset.SearchIndex({}, [{"a": 1}, {}]).popitem()
        (0, {'a': 1})
        """

        def work(corpus: Corpus) -> tuple[Any, bytes]:
            if not corpus.live:
                raise KeyError("the index is empty")
            id = corpus.ids[corpus.live.slice(0, 1)[0]]
            return id, self._take_out(corpus, id)

        id, kept = self._write(work)
        return id, self._corpus.schema.document(kept)

    def setdefault(self, id: Any, default: Any = None) -> dict[Any, Any]:
        """Return an id's document, first storing `default` if it is absent. Atomic, O(its size).

        >>> zset.SearchIndex({}, [{"a": 1}]).setdefault(0, {})
        {'a': 1}
        """

        def work(corpus: Corpus) -> bytes:
            if self._kept(corpus, id) is None:
                self._put(corpus, id, corpus.schema, corpus.schema.take(default))
            return self._require(self._corpus, id)

        return self._corpus.schema.document(self._write(work))

    def clear(self) -> None:
        """Remove every document. O(n).

        >>> books = zset.SearchIndex({}, [{}])
        >>> books.clear()
        >>> len(books)
        0
        """

        def work(corpus: Corpus) -> None:
            corpus.end_iterators()
            self._corpus, self._followed = Corpus(corpus.schema), set()

        self._write(work)

    def __len__(self) -> int:
        return self._read(len)

    def __iter__(self) -> Iterator[Any]:
        return self._read(Corpus.iterate, False, None)

    def __reversed__(self) -> Iterator[Any]:
        return self._read(Corpus.iterate, True, None)

    def _iter_items(self, backward: bool) -> Iterator[tuple[Any, Any]]:
        return self._read(Corpus.iterate, backward, self._corpus.schema.document)

    @property
    def id_type(self) -> type | None:
        """The type of the ids, or None until the first id is added."""
        return self._ids.rules.id_type
