"""A graph as (subject, predicate, object) triples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from zset import _patterns
from zset.asynchronous import asynchronous
from zset.files import Clock, Saveable, State
from zset.patterns.names import Name, get_names, put_names

if TYPE_CHECKING:
    from zset.remote.triples import RemoteTripleStore

Triple = tuple[Name, Name, Name]


@dataclass(frozen=True, slots=True)
class Var:
    """A variable in `TripleStore.query`. Two with one name are the same variable.

    >>> zset.Var("who")
    Var('who')
    """

    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"a variable's name must be str, not {type(self.name).__name__}")

    def __repr__(self) -> str:
        return f"Var({self.name!r})"


class TripleStore(_patterns.TripleSet, Saveable, Set[Triple], saved_as="TripleStore"):
    """A set of (subject, predicate, object) triples in which every pattern is one range.

    A term is a str, bytes or an int of any size, and they may be mixed. Triples and solutions come
    in no promised order.

    >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "beer")])
    >>> who = zset.Var("who")
    >>> graph.query([("ann", "knows", who), (who, "likes", "beer")])
    [{'who': 'bob'}]
    """

    __slots__ = ("__weakref__",)

    def __init__(self, triples: Iterable[Triple] = ()) -> None:
        self._triples = _patterns.TripleTable()
        self.update(triples)

    @staticmethod
    def on(client: Any, name: str, *, missing: str = "raise") -> RemoteTripleStore:
        """Open or create the graph called `name` on Redis, through a redis-py client. O(1).

        >>> zset.TripleStore.on(client, "graph").add("ann", "knows", "bob")
        True
        """
        from zset.remote.triples import RemoteTripleStore

        return RemoteTripleStore(client, name, missing)

    on_async = asynchronous(on)

    def update(self, triples: Any) -> int:
        """Add triples, all or none, and return how many were new. O(m log n).

        They may be any iterable of rows, an (m, 3) array or a DataFrame of three columns.

        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> graph.update([("ann", "knows", "bob"), ("ann", "age", 31)])
        1
        """
        if isinstance(triples, TripleStore):
            return self._triples.load(*triples._triples.snapshot())
        if isinstance(triples, (str, bytes)):
            raise TypeError(f"triples must be an iterable of rows, not {type(triples).__name__}")
        if hasattr(triples, "itertuples"):
            triples = triples.itertuples(index=False, name=None)
        return self._triples.add(list(triples))

    def clear(self) -> None:
        """Remove every triple. O(n).

        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> graph.clear()
        >>> len(graph)
        0
        """
        self._triples.clear()

    def match(
        self,
        subject: Name | None = None,
        predicate: Name | None = None,
        object: Name | None = None,
        limit: int | None = None,
    ) -> list[Triple]:
        """Return the triples with the given terms. Only None is a wildcard. O(log n + m).

        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> graph.match(object="tea")
        [('bob', 'likes', 'tea')]
        """
        return self._triples.match((subject, predicate, object), limit)

    def count(
        self, subject: Name | None = None, predicate: Name | None = None, object: Name | None = None
    ) -> int:
        """Count the triples that `match` would return. O(log n).

        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> graph.count(predicate="knows")
        1
        """
        return self._triples.count((subject, predicate, object))

    def query(
        self, patterns: Iterable[Sequence[Name | Var]], limit: int | None = None
    ) -> list[dict[str, Name]]:
        """Return each way to give the variables values so that every pattern is a triple.

        Each step takes the pattern with the fewest matches under the values chosen so far, at
        O(log n) a pattern, and the search stops at `limit`. It sees one state of the graph.

        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> who = zset.Var("who")
        >>> graph.query([("ann", "knows", who), (who, "likes", "tea")])
        [{'who': 'bob'}]
        """
        variables: dict[str, int] = {}
        terms: list[Name] = []
        places = []
        for row, pattern in enumerate(patterns):
            if not isinstance(pattern, (tuple, list)):
                raise TypeError(
                    f"patterns, row {row}: expected a tuple, not {type(pattern).__name__}"
                )
            if len(pattern) != 3:
                raise ValueError(f"patterns, row {row}: expected 3 terms, not {len(pattern)}")
            for term in pattern:
                if isinstance(term, Var):
                    places.append(variables.setdefault(term.name, len(variables)))
                elif term is None:
                    raise TypeError(f"patterns, row {row}: None is no term; use a zset.Var")
                else:
                    places.append(~len(terms))
                    terms.append(term)
        return self._triples.join(list(variables), terms, places, limit)

    def __iter__(self) -> Iterator[Triple]:
        return iter(self._triples)

    def __len__(self) -> int:
        return len(self._triples)

    @property
    def nbytes(self) -> int:
        """The bytes of memory held."""
        return self._triples.nbytes

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} triples>"

    def _state(self) -> State:
        terms, triples = self._triples.snapshot()
        state = State({}, {})
        put_names(state, "terms", terms)
        state.put_integers("triples", triples)
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        TripleStore.__init__(self)
        triples = state.columns["triples"].astype(np.int64, casting="safe")
        if self._triples.load(get_names(state, "terms"), triples) != len(triples):
            raise ValueError("it is damaged: a triple is there twice")
