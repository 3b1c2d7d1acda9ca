"""The public class: it checks arguments, takes the lock, and keeps up with a followed store."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from zset import _core, _patterns
from zset._core import named_type
from zset.files import Clock, State
from zset.guarded import Guarded
from zset.interfaces.mapping import Index, type_name
from zset.search import groups
from zset.search.corpus import Corpus
from zset.search.documents import as_rows, from_json, to_json
from zset.search.fields import Field
from zset.search.ids import Ids, as_id, once
from zset.search.results import Found
from zset.search.schema import Entry, Schema, restored, saved_fields

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.search.following import Follower
    from zset.store import Store

T = TypeVar("T")

_ABSENT: Any = object()
_BUSY = (
    "this SearchIndex is within another call: it was used by a signal handler or a finalizer, "
    "or the process forked while another thread was using it"
)


def _window(offset: int, limit: int | None) -> tuple[int, int]:
    start = _patterns.to_count(offset, "offset", 0)
    return start, sys.maxsize if limit is None else start + _patterns.to_count(limit, "limit", 0)


def _names(names: str | Iterable[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


class SearchIndex(Index, saved_as="SearchIndex"):
    """A mapping from id to document that answers the queries of Redis Search's dialect 2.

    `fields` maps each name to a `Text`, `Tag`, `Numeric`, `Geo`, `Vector` or `GeoShape`. A document
    is a dict, may hold more than the fields, and is copied on its way in and out. Changing one
    takes time in its own size, and O(log n).

    >>> users = zset.SearchIndex({"name": zset.Text(), "age": zset.Numeric()})
    >>> users["user:1"] = {"name": "Ann Lee", "age": 31}
    >>> users.search("lee @age:[20 40]").ids
    ['user:1']
    """

    __slots__ = ("__weakref__", "_corpus", "_followed", "_follower", "_guard", "_ids", "_version")

    def __init__(
        self,
        fields: Mapping[str, Field],
        documents: Any = None,
        ids: Any = None,
        *,
        id_type: type | None = None,
    ) -> None:
        self._corpus = Corpus(Schema(fields))
        self._ids = Ids(Ids(id_type).trial().id_type)
        self._guard = Guarded()
        self._version = 0
        self._follower: Follower | None = None
        self._followed: set[str] = set()  # Ids from a store that is no longer followed.
        if isinstance(documents, Mapping) and ids is None:
            self.update(documents)
        elif documents is not None or ids is not None:
            self.add(documents, ids)

    # Every call's way in.

    def _locked(self, work: Callable[..., T], *arguments: Any) -> T:
        guard = self._guard
        with guard.lock:
            if guard.busy:
                raise RuntimeError(_BUSY)
            try:
                guard.busy = True
                if self._corpus.undo is not None:
                    self._corpus = self._corpus.repaired()
                if self._follower:
                    self._catch_up(self._follower)
                return work(self._corpus, *arguments)
            finally:
                guard.busy = False

    def _catch_up(self, follower: Follower) -> None:
        if changes := follower.changes(self._corpus.schema):
            self._write(changes, Ids(str))
            follower.settle()

    def _write(self, changes: Mapping[Any, Entry | None], ids: Ids) -> None:
        self._version += 1
        corpus = self._corpus.changed(changes)
        self._corpus, self._ids, corpus.undo = corpus, ids, None
        if self._followed:
            self._followed.difference_update(changes)

    # Queries.

    def search(
        self,
        query: str,
        params: Mapping[str, Any] | None = None,
        sort_by: str | None = None,
        descending: bool = False,
        offset: int = 0,
        limit: int | None = 10,
    ) -> Found:
        """Return a page of the matches: the best or nearest first, or in the order of a field.

        Each `$name` in the query stands for `params[name]`, which is always data. Documents that
        lack the field `sort_by` come last. O(the matches of its clauses).

        >>> books = zset.SearchIndex({"title": zset.Text(), "year": zset.Numeric()})
        >>> books.update(a={"title": "Sea Stories", "year": 1990}, b={"title": "The Sea"})
        >>> books.search("$q", {"q": "SEA!"}, sort_by="year", descending=True)
        <Found 2 of 2: ['a', 'b']>
        """
        return self._locked(Corpus.search, query, params, sort_by, descending, offset, limit)

    def aggregate(
        self,
        query: str = "*",
        group_by: str | Iterable[str] | None = None,
        reduce: Mapping[str, Any] | None = None,
        sort_by: str | Iterable[str] | None = None,
        limit: int | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        descending: bool = False,
        offset: int = 0,
    ) -> list[dict[str, Any]]:
        """Group the matches by some fields, and return a dict for each group. O(m log m) for m.

        `reduce` maps a name to "count", to (function, field) with count, count_distinct, sum, min,
        max, avg, stddev or tolist, or to ("quantile", field, fraction). Rows are in the order of
        `sort_by`, which names any of their items, and then of the groups' values. None is last.

        >>> posts = zset.SearchIndex({"tags": zset.Tag(), "likes": zset.Numeric()})
        >>> _ = posts.add([{"tags": ["a", "b"], "likes": 1}, {"tags": "b", "likes": 4}])
        >>> posts.aggregate("*", ["tags"], {"n": "count", "mean": ("avg", "likes")})
        [{'tags': 'a', 'n': 1, 'mean': 1.0}, {'tags': 'b', 'n': 2, 'mean': 2.5}]
        """
        start, stop = _window(offset, limit)
        if reduce is not None and not isinstance(reduce, Mapping):
            raise TypeError(f"reduce must be a mapping, not {type(reduce).__name__}")
        fields, reducers, order = _names(group_by), dict(reduce or {}), _names(sort_by)
        for name in order:
            if name not in fields and name not in reducers:
                raise ValueError(f"sort_by: {name!r} is in neither group_by nor reduce")
        rows = self._locked(
            lambda corpus: groups.aggregate(
                corpus, corpus.matching(query, params), fields, reducers
            )
        )
        for name in reversed(order):
            known = [row for row in rows if row[name] is not None and row[name] == row[name]]
            known.sort(key=itemgetter(name), reverse=bool(descending))
            rows = known + [row for row in rows if row[name] is None or row[name] != row[name]]
        return rows[start:stop]

    # Following a store.

    def follow(self, store: Store, prefix: str | bytes | Iterable[str | bytes] = "") -> None:
        """Index a Store's hashes and JSON documents under a prefix, now and as they change.

        A write to the store only notes its key. Each call on the index first takes in what has
        changed or expired, so none sees a stale document. This one takes O(the store's keys).

        >>> r, users = zset.Store(), zset.SearchIndex({"age": zset.Numeric()})
        >>> users.follow(r, prefix="user:")
        >>> r.hset("user:1", "age", 31), users.search("@age:[30 40]").documents
        (1, [{'age': 31}])
        """
        from zset.search.following import Follower, to_prefixes

        prefixes = to_prefixes(store, prefix)

        def work(corpus: Corpus) -> None:
            if self._ids.kind is int:
                raise TypeError("this SearchIndex holds int ids, and a store's keys are str")
            if self._follower and self._follower.store is not store:
                raise ValueError("this SearchIndex follows another store: unfollow it first")
            follower = self._follower or Follower(store, self._followed)
            follower.open(prefixes)
            self._catch_up(follower)
            self._follower, self._followed, self._ids = follower, set(), Ids(str)

        self._locked(work)

    def unfollow(self) -> None:
        """Stop following, and keep the documents as they now are. O(n).

        >>> r, users = zset.Store(), zset.SearchIndex({"age": zset.Numeric()})
        >>> users.follow(r), r.hset("a", "age", 1), users.unfollow(), r.delete("a"), list(users)
        (None, 1, None, 1, ['a'])
        """

        def work(corpus: Corpus) -> None:
            if follower := self._follower:
                self._follower, self._followed = None, follower.ids
                follower.close()

        self._locked(work)

    @property
    def rejected(self) -> dict[str, str]:
        """Each followed key that does not fit the fields, and so is not indexed, with the cause.

        >>> r, users = zset.Store(), zset.SearchIndex({"age": zset.Numeric()})
        >>> users.follow(r), r.hset("a", "age", "old"), users.rejected
        (None, 1, {'a': "field 'age': expected a number, not 'old'"})
        """
        return self._locked(lambda _: dict(self._follower.rejected) if self._follower else {})

    # Batches.

    def add(self, values: Any, ids: Any = None, existing_only: bool = False) -> NDArray[Any]:
        """Store a list of documents or a table's rows, all or none, and return their ids.

        It replaces those that are there; with `existing_only`, only those. O(the documents' size).

        >>> zset.SearchIndex({"name": zset.Text()}).add([{"name": "Ann"}, {"name": "Bo"}])
        array([0, 1])
        """
        entries, ids = self._corpus.schema.take_all(as_rows(values)), once(ids)
        if existing_only and ids is None:
            raise ValueError("existing_only needs ids")

        def work(corpus: Corpus) -> Any:
            array, after = self._ids.admit(ids, len(entries))
            changes = dict(zip(array.tolist(), entries))
            if existing_only:
                changes = {id: entry for id, entry in changes.items() if id in corpus.slot_of}
            if changes:
                self._write(changes, self._ids if existing_only else after)
            return array

        array: NDArray[Any] = self._locked(work)
        return array

    def _add_values(self, values: Any, ids: Any) -> None:
        self.add(values, ids)

    def remove(self, ids: Any) -> int:
        """Remove those of some ids that are there, and return how many. O(the documents' size).

        >>> zset.SearchIndex({}, [{}, {}]).remove([1, 7])
        1
        """
        ids = once(ids)

        def work(corpus: Corpus) -> int:
            sought = map(as_id, self._ids.sought(ids))
            changes = {id: None for id in sought if id in corpus.slot_of}
            if changes:
                self._write(changes, self._ids)
            return len(changes)

        return self._locked(work)

    def lookup(self, ids: Any) -> list[dict[Any, Any]]:
        """Return the documents of some ids. `KeyError` names an absent one. O(their size).

        >>> zset.SearchIndex({}, [{"a": 1}, {"a": 2}]).lookup([1])
        [{'a': 2}]
        """
        ids = once(ids)
        kept = self._locked(lambda corpus: [corpus.kept_for(id) for id in self._ids.sought(ids)])
        return [*map(self._corpus.schema.document, kept)]

    def _contents(self, corpus: Corpus) -> tuple[NDArray[Any], list[bytes]]:
        ids = [*map(corpus.ids.__getitem__, corpus.live)]
        kind = object if self._ids.kind is str else np.int64
        return np.fromiter(ids, kind, len(ids)), [*filter(None, corpus.kept)]

    def to_arrays(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the ids, and an array of their documents. O(n).

        >>> zset.SearchIndex({}, [{"a": 1}]).to_arrays()
        (array([0]), array([{'a': 1}], dtype=object))
        """
        ids, kept = self._locked(self._contents)
        return ids, np.fromiter(map(self._corpus.schema.document, kept), object, len(kept))

    # The mapping.

    def __getitem__(self, id: Any) -> dict[Any, Any]:
        return self._corpus.schema.document(self._locked(Corpus.kept_for, id))

    def __contains__(self, id: object) -> bool:
        return self._locked(lambda corpus: as_id(id) in corpus.slot_of)

    def _put(self, id: Any, entry: Entry) -> None:
        id, after = self._ids.admit_one(id)
        self._write({id: entry}, after)

    def __setitem__(self, id: Any, document: Mapping[Any, Any]) -> None:
        entry = self._corpus.schema.take(document)
        self._locked(lambda _: self._put(id, entry))

    def _take_out(self, id: Any) -> bytes:
        kept = self._corpus.kept_for(id)
        self._write({as_id(id): None}, self._ids)
        return kept

    def __delitem__(self, id: Any) -> None:
        self._locked(lambda _: self._take_out(id))

    def pop(self, id: Any, default: Any = _ABSENT) -> Any:
        """Remove a document and return it, or `default` if it is absent. Atomic, O(its size).

        >>> zset.SearchIndex({}, [{"a": 1}]).pop(0)
        {'a': 1}
        """
        try:
            return self._corpus.schema.document(self._locked(lambda _: self._take_out(id)))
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
            return id, self._take_out(id)

        id, kept = self._locked(work)
        return id, self._corpus.schema.document(kept)

    def setdefault(self, id: Any, default: Any = None) -> dict[Any, Any]:
        """Return an id's document, after storing `default` if it is absent. Atomic, O(its size).

        >>> zset.SearchIndex({}, [{"a": 1}]).setdefault(0, {})
        {'a': 1}
        """

        def work(corpus: Corpus) -> bytes:
            if as_id(id) not in corpus.slot_of:
                self._put(id, corpus.schema.take(default))
            return self._corpus.kept_for(id)

        return self._corpus.schema.document(self._locked(work))

    def clear(self) -> None:
        """Remove every document. O(n).

        >>> books = zset.SearchIndex({}, [{}])
        >>> books.clear()
        >>> len(books)
        0
        """

        def work(corpus: Corpus) -> None:
            self._version += 1
            self._corpus, self._followed = Corpus(corpus.schema), set()

        self._locked(work)

    def __len__(self) -> int:
        return self._locked(lambda corpus: len(corpus.slot_of))

    def _walk(self, backward: bool) -> Iterator[tuple[Any, Any]]:
        """Each id and its kept document."""
        ids, kept, version = self._locked(lambda corpus: (corpus.ids, corpus.kept, self._version))

        def each() -> Iterator[tuple[Any, Any]]:
            pairs = zip(reversed(ids), reversed(kept)) if backward else zip(ids, kept)
            for pair in chain(pairs, [(None, None)]):
                if self._version != version:
                    raise RuntimeError("this SearchIndex changed during iteration")
                if pair[0] is not None:
                    yield pair

        return each()

    def __iter__(self) -> Iterator[Any]:
        return map(itemgetter(0), self._walk(False))

    def __reversed__(self) -> Iterator[Any]:
        return map(itemgetter(0), self._walk(True))

    def _iter_items(self, backward: bool) -> Iterator[tuple[Any, Any]]:
        return ((id, self._corpus.schema.document(kept)) for id, kept in self._walk(backward))

    # About it.

    @property
    def fields(self) -> dict[str, Field]:
        """The fields, by name."""
        return dict(self._corpus.schema.fields)

    @property
    def id_type(self) -> type | None:
        """int or str, or None until the first id decides."""
        return self._ids.kind

    @property
    def nbytes(self) -> int:
        """The memory that the documents and their indexes hold. O(n)."""

        def work(corpus: Corpus) -> int:
            following = self._follower.nbytes if self._follower else 0
            return corpus.nbytes + following + sys.getsizeof(self._followed)

        return self._locked(work)

    def _options(self) -> dict[str, Any]:
        return {"fields": self._corpus.schema.options()}

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        SearchIndex.__init__(self, saved_fields(options["fields"]), id_type=id_type)

    def _details(self) -> Iterable[str]:
        yield f"fields {', '.join(self.fields) or 'none'}"
        if follower := self._follower:
            yield f"following a Store with {len(follower.rejected):,} rejected"

    def _from_store(self) -> set[str]:
        return self._follower.ids if self._follower else self._followed

    def __copy__(self) -> Any:
        twin = type(self).__new__(type(self))
        SearchIndex.__init__(twin, {})
        twin._corpus, twin._ids, twin._followed = self._locked(
            lambda corpus: (corpus.copy(), self._ids, set(self._from_store()))
        )
        return self._with_attributes(twin)

    def _state(self) -> State:
        def work(corpus: Corpus) -> tuple[Any, ...]:
            return *self._contents(corpus), self._ids, sorted(self._from_store())

        ids, kept, (kind, next_id), followed = self._locked(work)
        state = State({**self._options(), "id_type": type_name(kind), "next_id": next_id}, {})
        state.put_ids(ids)
        state.put_texts("documents", *_core.join_texts([to_json(restored(one)) for one in kept]))
        state.put_texts("followed", *_core.join_texts(followed))
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        id_type = named_type(state.options["id_type"])
        self._initialise(id_type, fields=state.options["fields"])
        schema, ids = self._corpus.schema, state.ids(id_type)
        entries = [schema.take_saved(from_json(text)) for text in state.texts("documents", str)]
        next_id = state.options["next_id"]
        array, after = Ids(id_type, next_id).admit(ids, len(entries))
        self._write(dict(zip(array.tolist(), entries)), after)
        self._require_all(ids)
        self._followed = set(state.texts("followed", str))
