"""The calls of a TripleStore, over a table in memory or on Redis."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from zset import _patterns
from zset.columns import read_rows
from zset.files import Saveable, State
from zset.interfaces.names import Name, put_names

Triple = tuple[Name, Name, Name]
Solutions = list[dict[str, Name]]
Part = tuple[list[str], list[Name], list[int]]  # As `_patterns.split_patterns` describes.
Join = Callable[[list[str], list[Name], list[int], int | None], Solutions]


@dataclass(frozen=True, slots=True)
class Var:
    """A variable in a pattern of `TripleStore.query`.

    Parameters
    ----------
    name : str
        Its key in the results. Two variables with the same name are the same variable.

    Examples
    --------
    >>> zset.Var("who")
    Var('who')
    """

    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"a variable's name must be str, not {type(self.name).__name__}")

    def __repr__(self) -> str:
        return f"Var({self.name!r})"


def _solve_parts(parts: list[Part], limit: int | None, join: Join) -> list[Solutions]:
    """Solve independent groups of patterns, once each is known to have a solution."""
    if all(join(*part, 1) for part in sorted(parts, key=lambda part: len(part[2]))):
        return [join(*part, limit) for part in parts]
    return [[]]


class AnyTripleStore(Saveable, Set[Triple], saved_as="TripleStore"):
    """The type of a `TripleStore` in memory, and of one on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def _triples(self) -> _patterns.TripleTable: ...

    def add(self, subject: Name, predicate: Name, object: Name) -> bool:
        """Add a triple. O(log n).

        Parameters
        ----------
        subject, predicate, object : str, bytes or int
            Its three terms.

        Returns
        -------
        bool
            Whether it is new.

        Examples
        --------
        >>> zset.TripleStore().add("ann", "knows", "bob")
        True
        """
        raise NotImplementedError

    def remove(self, subject: Name, predicate: Name, object: Name) -> bool:
        """Remove a triple, if it is there. O(log n).

        Parameters
        ----------
        subject, predicate, object : str, bytes or int
            Its three terms.

        Returns
        -------
        bool
            Whether it was there.

        Examples
        --------
        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> graph.remove("ann", "knows", "cy")
        False
        """
        raise NotImplementedError

    def update(self, triples: Any) -> int:
        """Add many triples. A call that raises changes nothing. O(m log n).

        Parameters
        ----------
        triples : iterable of rows
            The triples. They may also be an array of shape (m, 3), a table of three columns, or
            another `TripleStore`.

        Returns
        -------
        int
            The number that were new.

        Examples
        --------
        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> graph.update([("ann", "knows", "bob"), ("ann", "age", 31)])
        1
        """
        if isinstance(triples, AnyTripleStore):
            return self._triples.load(*triples._triples.snapshot())
        if isinstance(triples, (str, bytes)):
            raise TypeError(f"triples must be an iterable of rows, not {type(triples).__name__}")
        return self._triples.add(_patterns.as_list(iter(read_rows(triples, "triples"))))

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
        """Find the triples that have the given terms. O(log n + m).

        Parameters
        ----------
        subject, predicate, object : str, bytes or int, optional
            The terms to match exactly. None matches anything.
        limit : int, optional
            The most triples to return.

        Returns
        -------
        list of tuple
            The triples, in no particular order.

        Examples
        --------
        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> graph.match(object="tea")
        [('bob', 'likes', 'tea')]
        """
        return self._triples.match((subject, predicate, object), limit)

    def count(
        self, subject: Name | None = None, predicate: Name | None = None, object: Name | None = None
    ) -> int:
        """Count the triples that `match` would return. O(log n).

        Parameters
        ----------
        subject, predicate, object : str, bytes or int, optional
            As for `match`.

        Returns
        -------
        int
            The number of triples.

        Examples
        --------
        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> graph.count(predicate="knows")
        1
        """
        return self._triples.count((subject, predicate, object))

    def query(
        self, patterns: Iterable[Sequence[Name | Var]], limit: int | None = None
    ) -> list[dict[str, Name]]:
        """Join several patterns: find the values of the variables that make each one a triple.

        The whole query sees one state of the graph. Each step of the search takes the pattern with
        the fewest matches so far, and costs O(log n) a pattern. Groups of patterns that share no
        variable are solved once each.

        Parameters
        ----------
        patterns : iterable of rows
            Each is (subject, predicate, object), in which any term may be a `Var`.
        limit : int, optional
            Stop after this many solutions.

        Returns
        -------
        list of dict
            For each solution, a dict from the variables' names to their values.

        Examples
        --------
        >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "tea")])
        >>> who = zset.Var("who")
        >>> graph.query([("ann", "knows", who), (who, "likes", "tea")])
        [{'who': 'bob'}]
        """
        names, parts = _patterns.split_patterns(patterns, Var)
        if len(parts) == 1:
            return self._triples.join(*parts[0], limit)
        limit = None if limit is None else _patterns.to_count(limit, "limit", 0)
        solutions = self._triples.in_one_state(partial(_solve_parts, parts, limit))
        return _patterns.combine_solutions(names, solutions, limit)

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
