"""What a search returns or raises."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Highlights = dict[str, list[Any]]
Facets = dict[str, dict[Any, int]]

_PARTS = ("total", "ids", "scores", "documents", "highlights", "facets")


class QueryError(ValueError):
    """A mistake in a search query. `position` is the offset of the mistake in the query.

    >>> try:
    ...     zset.SearchIndex({"age": zset.Numeric()}).search("@age:[1 2] @agee:[3 4]")
    ... except zset.QueryError as error:
    ...     print(error)
    at position 11 of the query, near '@agee:[3 4]': there is no field 'agee'
    """

    def __init__(self, message: str = "", position: int = 0) -> None:
        super().__init__(message)
        self.position = position


class Found:
    """One page of results from `SearchIndex.search`.

    `total` is the number of all matches. `ids`, `scores`, `documents` and `highlights` are lists
    with an item for each match on this page. A score is BM25, or the distance for a KNN query, or 0
    if the query has no words. `highlights` and `facets` have only the fields that the search asked
    for.

    >>> found = zset.SearchIndex({"name": zset.Text()}, [{"name": "Ann"}]).search("*")
    >>> found.total, found.ids, found.scores, found.documents
    (1, [0], [0.0], [{'name': 'Ann'}])
    """

    __slots__ = (
        "__weakref__",
        "_documents",
        "_facets",
        "_highlights",
        "_unread",
        "ids",
        "scores",
        "total",
    )
    _unread: tuple[Callable[[bytes], dict[Any, Any]], list[bytes]]

    def __init__(
        self,
        total: int = 0,
        ids: list[Any] | None = None,
        scores: list[float] | None = None,
        documents: list[dict[Any, Any]] | None = None,
        highlights: list[Highlights] | None = None,
        facets: Facets | None = None,
    ) -> None:
        self._highlights, self._facets = highlights, facets
        self.total, self.ids, self.scores = total, ids or [], scores or []
        self._documents: list[dict[Any, Any]] | None = documents or []

    @property
    def documents(self) -> list[dict[Any, Any]]:
        """Copies of the documents as they were at the search, made on first use. O(their size)."""
        if self._documents is None:
            self._documents = [*map(*self._unread)]
        return self._documents

    @documents.setter
    def documents(self, documents: list[dict[Any, Any]]) -> None:
        self._documents = documents

    @property
    def highlights(self) -> list[Highlights]:
        """For each document, a dict from field to the (start, end) offsets of the matched words."""
        if self._highlights is None:
            self._highlights = [{} for _ in self.ids]
        return self._highlights

    @property
    def facets(self) -> Facets:
        """For each field, a dict from value to its count among all matches, the commonest first."""
        return {} if self._facets is None else self._facets

    def __len__(self) -> int:
        return len(self.ids)

    def __eq__(self, other: object) -> bool:
        return type(other) is Found and all(getattr(self, x) == getattr(other, x) for x in _PARTS)

    def __reduce__(self) -> tuple[Any, ...]:
        return Found, tuple(getattr(self, name) for name in _PARTS)

    def __repr__(self) -> str:
        ids = ", ".join([*map(repr, self.ids[:10]), *["..."] * (len(self.ids) > 10)])
        return f"<Found {len(self.ids):,} of {self.total:,}: [{ids}]>"
