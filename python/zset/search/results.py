"""What a search returns or raises."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from zset._search import FoundPage

_PARTS = ("total", "ids", "scores", "documents")


class QueryError(ValueError):
    """A query cannot be run. `position` is the index in it of the character at fault.

    >>> try:
    ...     zset.SearchIndex({"age": zset.Numeric()}).search("@age:[1 2] @agee:[3 4]")
    ... except zset.QueryError as error:
    ...     print(error)
    at position 11 of the query, near '@agee:[3 4]': there is no field 'agee'
    """

    position = 0


class Found(FoundPage):
    """One page of a search: `total` counts every match, and the three lists are the page's.

    A score is BM25, a KNN query's distance, or 0 where the query has no words.

    >>> found = zset.SearchIndex({"name": zset.Text()}, [{"name": "Ann"}]).search("*")
    >>> found.total, found.ids, found.scores, found.documents
    (1, [0], [0.0], [{'name': 'Ann'}])
    """

    @cached_property
    def documents(self) -> list[dict[Any, Any]]:
        """Copies of the documents as they were at the search, made at first use. O(their size)."""
        return [*map(self._read, self._kept)]

    def __len__(self) -> int:
        return len(self.ids)

    def __eq__(self, other: object) -> bool:
        return type(other) is Found and all(getattr(self, x) == getattr(other, x) for x in _PARTS)

    def __reduce__(self) -> tuple[Any, ...]:
        return Found, (), (None, {name: getattr(self, name) for name in _PARTS})

    def __repr__(self) -> str:
        ids = ", ".join([*map(repr, self.ids[:10]), *["..."] * (len(self.ids) > 10)])
        return f"<Found {len(self.ids):,} of {self.total:,}: [{ids}]>"
