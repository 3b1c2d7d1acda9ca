"""The public class: it checks arguments, takes the lock, and keeps up with a followed store."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import repeat
from operator import itemgetter
from types import EllipsisType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from zset import _core, _patterns
from zset._core import named_type
from zset.files import Clock, State
from zset.interfaces.folding import Typos, to_typos
from zset.interfaces.lookup import NO_FILL, look_up
from zset.interfaces.mapping import Index, type_name
from zset.pauses import STRETCH, free_items, paced, paced_sort
from zset.search import groups
from zset.search.corpus import Changes, Corpus
from zset.search.documents import as_rows, from_json, is_by_id, to_json
from zset.search.fields import Field, Text
from zset.search.highlights import Sought, highlights_of, sought_in
from zset.search.ids import Ids, as_array
from zset.search.ordering import Key, first_by, to_keys
from zset.search.results import Found
from zset.search.schema import Entry, Schema, restored, saved_fields

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.search.following import Follower
    from zset.store import Store

T = TypeVar("T")

_ABSENT: Any = object()
_BEHIND: Any = _core.immortal(object())
_STR_IDS = Ids.of(str)


def _window(offset: int, limit: int | None) -> tuple[int, int]:
    start = _patterns.to_count(offset, "offset", 0)
    return start, sys.maxsize if limit is None else start + _patterns.to_count(limit, "limit", 0)


def _names(names: str | Iterable[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _fill_page(
    corpus: Corpus,
    page: Found,
    question: tuple[Any, ...],
    keys: list[Key],
    highlight: list[str],
    facets: list[str],
) -> tuple[Schema, list[bytes], dict[str, Sought]]:
    """Do all that needs the lock, and return what the page's highlights are made from."""
    query, params, offset, limit, typos = question
    order: Any = partial(first_by, corpus, keys) if keys else None
    order, descending = keys[0] if len(keys) == 1 else (order, False)
    page.total, page.ids, page.scores, kept, matches = corpus.search(
        query, params, order, descending, offset, limit, typos
    )
    page._facets = {name: groups.facet(corpus, matches.docs, name) for name in facets}
    return corpus.schema, kept, sought_in(corpus, matches, highlight)


class SearchIndex(Index, saved_as="SearchIndex"):
    """A mapping from id to document that answers the queries of Redis Search's dialect 2.

    `fields` maps each name to a `Text`, `Tag`, `Numeric`, `Time`, `Geo`, `Vector` or `GeoShape`. A
    document is a dict, may hold more than the fields, and is copied on its way in and out. Changing
    one takes time in its own size, and O(log n).

    >>> users = zset.SearchIndex({"name": zset.Text(), "age": zset.Numeric()})
    >>> users["user:1"] = {"name": "Ann Lee", "age": 31}
    >>> users.search("lee @age:[20 40]").ids
    ['user:1']
    """

    __slots__ = ("__weakref__", "_corpus", "_followed", "_follower", "_ids", "_lock")

    def __init__(
        self,
        fields: Mapping[str, Field],
        documents: Any = None,
        ids: Any = None,
        *,
        id_type: type | None = None,
    ) -> None:
        if hasattr(self, "_lock"):
            raise RuntimeError(f"this {type(self).__name__} has been initialised already")
        self._corpus, self._ids = Corpus(Schema(fields)), Ids.of(id_type)
        self._follower: Follower | None = None
        self._followed: set[str] = set()  # Ids from a store that is no longer followed.
        self._lock = _core.Lock()
        if ids is None and is_by_id(documents, fields):
            self.update(documents)
        elif documents is not None or ids is not None:
            ids = self.add(documents, ids)
            if len(self) < len(ids):
                _core.refuse_repeats(ids)

    # Every call's way in. Each calls `work(corpus, *arguments)` on a corpus that is up to date.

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

    # Queries.

    def search(
        self,
        query: str,
        params: Mapping[str, Any] | None = None,
        sort_by: str | Iterable[str] | None = None,
        descending: bool = False,
        offset: int = 0,
        limit: int | EllipsisType | None = ...,
        typos: Typos = 0,
        highlight: str | Iterable[str] | None = None,
        facets: str | Iterable[str] | None = None,
    ) -> Found:
        """Return a page of the matches: the best or nearest first, or in the order of some fields.

        Each `$name` in the query stands for `params[name]`, which is always data. A minus before a
        name in `sort_by` turns its order round, and documents that lack the field come last. The
        page has 10 by default, or a KNN clause's k. Each word may have `typos`: 0, 1, 2 or "auto".
        `highlight` and `facets` name fields for those parts of the result. O(its clauses' matches).

        >>> books = zset.SearchIndex({"title": zset.Text(), "year": zset.Numeric()})
        >>> books.update(a={"title": "Sea Stories", "year": 1990}, b={"title": "The Sea"})
        >>> books.search("$q", {"q": "SEA!"}, sort_by="year", descending=True)
        <Found 2 of 2: ['a', 'b']>
        >>> found = books.search("storeis", typos="auto", highlight=["title"], facets=["year"])
        >>> found.highlights, found.facets
        ([{'title': [(4, 11)]}], {'year': {1990.0: 1}})
        """
        page = Found.__new__(Found)
        page._documents = page._highlights = page._facets = None
        most = 0 if type(typos) is int and not typos else to_typos(typos)
        is_one_name = sort_by is None or (type(sort_by) is str and sort_by[:1] != "-")
        if is_one_name and highlight is None and facets is None:
            page.total, page.ids, page.scores, kept, _ = self._read(
                Corpus.search, query, params, sort_by, descending, offset, limit, most
            )
        else:
            keys = [] if sort_by is None else to_keys(sort_by, descending, self._corpus.columns)
            question, names = (query, params, offset, limit, most), map(_names, (highlight, facets))
            schema, kept, sought = self._read(_fill_page, page, question, keys, *names)
            if sought:
                page._highlights = [*map(partial(highlights_of, schema, sought), kept)]
        page._unread = self._corpus.schema.document, kept
        return page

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
        keys = to_keys(order, descending, {*fields, *reducers})
        for name, _ in keys:
            if name not in fields and name not in reducers:
                raise ValueError(f"sort_by: {name!r} is in neither group_by nor reduce")
        rows = self._read(
            lambda corpus: groups.aggregate(
                corpus, corpus.matching(query, params), fields, reducers
            )
        )
        for name, backward in reversed(keys):
            known = [row for row in rows if row[name] is not None and row[name] == row[name]]
            known = paced_sort(known, itemgetter(name), backward)
            rows = known + [row for row in rows if row[name] is None or row[name] != row[name]]
        return rows[start:stop]

    def set_tokenizer(self, name: str, tokenize: Callable[[str], Iterable[str]] | None) -> None:
        """Give a Text field its `tokenize`, which a file cannot hold, and index it all again. O(n).

        >>> parts = zset.SearchIndex({"code": zset.Text()}, [{"code": "A/1 a/2"}])
        >>> parts.set_tokenizer("code", str.split)
        >>> parts.search("A/1").total, parts.search("a/1").total
        (1, 0)
        """

        def work(corpus: Corpus) -> None:
            field = corpus.schema.fields.get(name)
            if not isinstance(field, Text):
                raise ValueError(f"there is no Text field {name!r}")
            fields = corpus.schema.fields | {name: replace(field, tokenize=tokenize)}
            rebuilt = corpus.rebuilt(Schema(fields))
            corpus.end_iterators()
            self._corpus = rebuilt

        self._write(work)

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
        """Stop following, and keep the documents as they now are. O(n).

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
        """Each followed key that does not fit the fields, and so is not indexed, with the cause.

        >>> r, users = zset.Store(), zset.SearchIndex({"age": zset.Numeric()})
        >>> users.follow(r), r.hset("a", "age", "old"), users.rejected
        (None, 1, {'a': "field 'age': expected a number, not 'old'"})
        """
        return self._read(lambda _: dict(self._follower.rejected) if self._follower else {})

    # Batches.

    def add(self, values: Any, ids: Any = None, existing_only: bool = False) -> NDArray[Any]:
        """Store a list of documents or a table's rows, all or none, and return their ids.

        It replaces those that are there; with `existing_only`, only those. O(the documents' size).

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
        """Remove those of some ids that are there, and return how many. O(the documents' size).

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
        """Return the documents of ids, in lists of their shape. O(the documents' size).

        An absent id gives `fill`, or `KeyError`.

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
        """Return the ids, and an array of their documents. O(n).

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
        """Remove a document and return it, or `default` if it is absent. Atomic, O(its size).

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
        """Return an id's document, after storing `default` if it is absent. Atomic, O(its size).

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

    def _equals(self, other: Mapping[Any, Any]) -> bool:
        """Between two indexes, only the documents whose pickles differ are unpickled."""
        if not (isinstance(other, SearchIndex) and other.fields == self.fields):
            return super()._equals(other)
        (ids, ours), document = self._read(Corpus.contents), self._corpus.schema.document
        theirs = other._read(lambda corpus: [other._kept(corpus, id) for id in ids])
        return all(
            a == b or (b is not None and document(a) == document(b)) for a, b in zip(ours, theirs)
        )

    # About it.

    @property
    def fields(self) -> dict[str, Field]:
        """The fields, by name."""
        return dict(self._corpus.schema.fields)

    @property
    def id_type(self) -> type | None:
        """The type of the ids, or None until the first id decides."""
        return self._ids.rules.id_type

    @property
    def nbytes(self) -> int:
        """The memory that the documents and their indexes hold. O(n)."""

        def work(corpus: Corpus) -> int:
            following = self._follower.nbytes if self._follower else 0
            return corpus.nbytes + following + sys.getsizeof(self._followed)

        return self._read(work)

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
        twin._corpus, twin._ids, twin._followed = self._read(
            lambda corpus: (corpus.copy(), self._ids, set(paced(self._from_store())))
        )
        return self._with_attributes(twin)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle, unlike a file, can hold each field's `tokenize`."""
        revive, (cls, version, options, columns), attributes = super().__reduce__()
        for described, field in zip(options["fields"], self.fields.values()):
            if isinstance(field, Text):
                described["options"]["tokenize"] = field.tokenize
        return revive, (cls, version, options, columns), attributes

    def _state(self) -> State:
        def work(corpus: Corpus) -> tuple[Any, ...]:
            return *corpus.contents(), self._ids, paced_sort(self._from_store())

        ids, kept, (rules, next_id), followed = self._read(work)
        kind = rules.id_type
        state = State({**self._options(), "id_type": type_name(kind), "next_id": next_id}, {})
        state.put_ids(as_array(ids, kind))
        texts = [to_json(restored(one)) for one in kept]
        state.put_texts("documents", *_core.join_texts(texts))
        free_items(texts)
        state.put_texts("followed", *_core.join_texts(followed))
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        id_type = named_type(state.options["id_type"])
        self._initialise(id_type, fields=state.options["fields"])
        schema, ids = self._corpus.schema, state.ids(id_type)
        entries = [schema.take_saved(from_json(text)) for text in state.texts("documents", str)]
        self._ids = Ids.of(id_type, state.options["next_id"])
        self._store(self._corpus, schema, entries, ids, False)
        free_items(entries)
        self._require_all(ids)
        self._followed = set(paced(state.texts("followed", str)))
