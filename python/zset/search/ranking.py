"""Which documents a query matches, and which of them make a page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from zset.search.columns.base import Column
from zset.search.fields import Numeric, Tag, Text
from zset.search.nodes import Tally
from zset.search.parser import Parser
from zset.search.slots import BitMap, as_bitmap

if TYPE_CHECKING:
    from zset.search.corpus import Corpus


def comparable(corpus: Corpus, name: str, use: str) -> Column[Any]:
    """The column of a field whose values have an order."""
    if not isinstance(name, str):
        raise TypeError(f"{use} takes a field's name, not {type(name).__name__}")
    column = corpus.columns.get(name)
    if column is None:
        raise ValueError(f"{use}: there is no field {name!r}")
    if not isinstance(column.field, (Text, Tag, Numeric)):
        raise ValueError(f"{use}: {name!r} is not a Text, Tag or Numeric field")
    return column


class Matches:
    def __init__(self, corpus: Corpus, query: str, params: Mapping[str, Any]) -> None:
        self._corpus = corpus
        parser = Parser(query, params, corpus.columns, corpus.texts, corpus.live)
        self._node, self._nearest = parser.parse()
        self.slots = self._node.match_all(corpus.live)
        if self._nearest:
            column, vector, k, _ = self._nearest
            slots, distances = column.nearest(vector, min(k, len(self.slots)), self.slots)
            self._distances = dict(zip(slots.tolist(), distances.tolist()))
            self.slots = as_bitmap(slots)

    def _best(self, slots: BitMap, count: int) -> tuple[list[int], list[float]]:
        tally = Tally(slots)
        if slots:
            self._node.score(slots, tally)
        return tally.best(count)

    def page(
        self, sort_by: str | None, descending: bool, start: int, stop: int
    ) -> tuple[list[int], list[float]]:
        """Slots and their scores."""
        stop = min(stop, len(self.slots))
        if start >= stop:
            if sort_by is None:
                return [], []
            stop = 0  # The name is still to be checked.
        if self._nearest and sort_by in (None, self._nearest.name):
            order = [*self._distances]
            if descending and sort_by:
                order.sort(key=self._distances.__getitem__, reverse=True)
            page = order[start:stop]
        elif sort_by is not None:
            column = comparable(self._corpus, sort_by, "sort_by")
            page = column.first(self.slots & column.present, stop, descending) if stop else []
            if len(page) < stop:
                page.extend((self.slots - column.present)[: stop - len(page)])
            page = page[start:]
        elif self._node.ceiling:
            page, scores = self._best(self.slots, stop)
            return page[start:], scores[start:]
        else:
            page = [*self.slots[start:stop]]
        return page, self._scores(page)

    def _scores(self, page: list[int]) -> list[float]:
        if self._nearest:
            return [*map(self._distances.__getitem__, page)]
        if not self._node.ceiling:
            return [0.0] * len(page)
        scores = dict(zip(*self._best(BitMap(page), len(page))))
        return [*map(scores.__getitem__, page)]
