"""Which documents a query matches, and which of them make a page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from zset.search.columns.base import Column
from zset.search.fields import Numeric, Tag, Text
from zset.search.nodes import Tally
from zset.search.parser import Parser
from zset.search.slots import BitMap, as_bitmap, least

if TYPE_CHECKING:
    from zset.search.corpus import Corpus

MANY = 6000  # Matches from which it pays to rule some out before scoring.
SAMPLE = 50  # Matches that are scored first, for each that is wanted.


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
        self._node, self._nearest = Parser(query, params, corpus.columns, corpus.live).parse()
        self.slots = self._node.match_all(corpus.live)
        if self._nearest:
            column, vector, k, _ = self._nearest
            slots, distances = column.nearest(vector, min(k, len(self.slots)), self.slots)
            self._distances = dict(zip(slots.tolist(), distances.tolist()))
            self.slots = as_bitmap(slots)

    def _tally(self, slots: BitMap) -> Tally:
        tally = Tally(slots)
        if slots:
            self._node.score(slots, tally)
        return tally

    def _contenders(self, count: int) -> BitMap:
        """At least the `count` best."""
        total = len(self.slots)
        if total < MANY or total < 4 * SAMPLE * count:
            return self.slots
        sample = max(SAMPLE * count, total // 64)
        scores = self._tally(self.slots[:sample]).scores
        margin = 1e-9 * self._node.ceiling  # Far more than any rounding.
        return self._node.reaching(np.partition(scores, -count).item(-count) - margin, self.slots)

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
            tally = self._tally(self._contenders(stop))
            best = least(-tally.scores, stop)[start:]
            return tally.slots[best].tolist(), tally.scores[best].tolist()
        else:
            page = [*self.slots[start:stop]]
        return page, self._scores(page)

    def _scores(self, page: list[int]) -> list[float]:
        if self._nearest:
            return [*map(self._distances.__getitem__, page)]
        if not self._node.ceiling:
            return [0.0] * len(page)
        tally = self._tally(BitMap(page))
        scores: list[float] = tally.scores[tally.slots.searchsorted(page)].tolist()
        return scores
