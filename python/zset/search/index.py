"""SearchIndex, with its queries and its saved form. Its other methods are in mapping.py."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter
from types import EllipsisType
from typing import Any

from zset import _core, _patterns
from zset._core import named_type
from zset.files import Clock, State
from zset.interfaces.folding import Typos, to_typos
from zset.interfaces.mapping import type_name
from zset.pauses import free_items, paced, paced_sort
from zset.search import groups
from zset.search.corpus import Corpus
from zset.search.documents import from_json, is_by_id, to_json
from zset.search.fields import Field, Text
from zset.search.highlights import Sought, highlights_of, sought_in
from zset.search.ids import Ids, as_array
from zset.search.mapping import DocumentMapping
from zset.search.ordering import Key, first_by, to_keys
from zset.search.results import Found
from zset.search.schema import Schema, restored, saved_fields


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


class SearchIndex(DocumentMapping, saved_as="SearchIndex"):
    """Full-text search over documents, with filters on tags, numbers, places and vectors.

    It is a mutable mapping from id to document, and `search` takes queries in the language of Redis
    Search (dialect 2). A document is a dict, which may have more keys than there are fields. It is
    copied when it is stored and when it is read. Changing a document takes O(its size + log n).

    Parameters
    ----------
    fields : mapping
        Each field's name, and its kind: a `Text`, `Tag`, `Numeric`, `Time`, `Geo`, `Vector` or
        `GeoShape`.
    documents : list of dicts, DataFrame or mapping, optional
        The first documents. A mapping goes from id to document.
    ids : array_like, optional
        A distinct id for each document. By default 0, 1, 2 and so on.
    id_type : type, optional
        The type of the ids. By default, the first id decides.

    Examples
    --------
    >>> users = zset.SearchIndex({"name": zset.Text(), "age": zset.Numeric()})
    >>> users["user:1"] = {"name": "Ann Lee", "age": 31}
    >>> users.search("lee @age:[20 40]").ids
    ['user:1']
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        fields: Mapping[str, Field],
        documents: Any = None,
        ids: Any = None,
        *,
        id_type: type | None = None,
    ) -> None:
        self._open(Schema(fields), id_type)
        if ids is None and is_by_id(documents, fields):
            self.update(documents)
        elif documents is not None or ids is not None:
            ids = self.add(documents, ids)
            if len(self) < len(ids):
                _core.refuse_repeats(ids)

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
        """Run a query, and return one page of its matches as a `Found`.

        The best matches come first, or the nearest for a KNN query. A mistake in the query raises
        `QueryError`. It takes O(the documents that its clauses match).

        Parameters
        ----------
        query : str
            Words to find and clauses to satisfy, such as `sea @year:[1990 2000]`, or `*` for every
            document.
        params : mapping, optional
            The value of each `$name` in the query. Pass users' input this way, since a parameter is
            never read as query syntax.
        sort_by : str or list of str, optional
            Fields to sort by, instead of the score. `"-name"` sorts by that field in descending
            order. Documents without the field come last.
        descending : bool, default False
            If True, reverse the order of every field in `sort_by`.
        offset : int, default 0
            How many matches to skip.
        limit : int or None, optional
            The most matches to return, or None for all. By default 10, or the k of a KNN query.
        typos : {0, 1, 2, "auto"}, default 0
            The typing mistakes to allow in each word.
        highlight : str or list of str, optional
            Text fields in which to locate the matching words, for `Found.highlights`.
        facets : str or list of str, optional
            Fields whose values to count over all matches, for `Found.facets`.

        Returns
        -------
        Found
            The number of matches, and the page's ids, scores and documents.

        Examples
        --------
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
        """Group a query's matches, as SQL's GROUP BY does, and return a dict for each group.

        It takes O(m log m) for m matches.

        Parameters
        ----------
        query : str, default "*"
            Which documents to group, as for `search`.
        group_by : str or list of str, optional
            The fields to group by. A document is in one group for each of its values, or in the
            group None if it has none.
        reduce : mapping, optional
            Maps the name of each result to "count"; to (function, field), where the function is
            "count", "count_distinct", "sum", "min", "max", "avg", "stddev" or "tolist"; or to
            ("quantile", field, fraction).
        sort_by : str or list of str, optional
            Names from `group_by` or `reduce`. By default, and in a tie, rows are in the order of
            their groups' values, with None last.
        limit : int, optional
            The most rows to return. By default, all.
        params, descending, offset : optional
            As for `search`.

        Returns
        -------
        list of dict
            For each group, its values of `group_by` and its results of `reduce`, by name.

        Examples
        --------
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
        """Set the `tokenize` function of the Text field `name`, and reindex every document. O(n).

        A file cannot hold a function, so call this after `zset.load` for each field that had one.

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

    def _equals(self, other: Mapping[Any, Any]) -> bool:
        """Between two indexes, only the documents whose pickles differ are unpickled."""
        if not (isinstance(other, SearchIndex) and other.fields == self.fields):
            return super()._equals(other)
        (ids, ours), document = self._read(Corpus.contents), self._corpus.schema.document
        theirs = other._read(lambda corpus: [other._kept(corpus, id) for id in ids])
        return all(
            a == b or (b is not None and document(a) == document(b)) for a, b in zip(ours, theirs)
        )

    @property
    def fields(self) -> dict[str, Field]:
        """The fields, by name."""
        return dict(self._corpus.schema.fields)

    @property
    def nbytes(self) -> int:
        """The memory that the documents and their indexes use, in bytes. O(n)."""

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
