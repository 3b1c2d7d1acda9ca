"""The inverted index: which documents hold each term, as bitmaps over the core's postings.

Invariants:
  1. `table` is the truth. `_bitmaps` has the slots of some common terms that have been asked for.
  2. `_sorted`, once a prefix has been asked for, has exactly the terms.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from itertools import repeat

from zset._core import PostingTable
from zset.search.slots import BitMap, as_bitmap, size_of, union
from zset.sorted_set import SortedSet

BULK = 1000  # From this many documents on, making bitmaps again is quicker than changing them.
COMMON = 64  # The holders from which a term's bitmap is kept.
STRIP_BYTES = 4096

Terms = str | tuple[str, ...]  # A str has them between spaces.


class Postings:
    def __init__(self) -> None:
        self.table = PostingTable(STRIP_BYTES)
        self._bitmaps: dict[str, BitMap] = {}
        self._sorted: SortedSet | None = None

    def _with_bitmaps(self, terms: Terms) -> Iterable[str]:
        if not self._bitmaps:
            return ()
        return self._bitmaps.keys() & (terms.split(" ") if isinstance(terms, str) else terms)

    def insert(self, slots: list[int], documents: list[Terms]) -> list[int]:
        """Add each slot's terms, and return how many each has."""
        new: list[str] | None = None if self._sorted is None else []
        sizes = [*map(self.table.add, slots, documents, repeat(new))]
        if len(slots) >= BULK:
            self._bitmaps = {}
        for slot, terms in zip(slots, documents) if self._bitmaps else ():
            for term in self._with_bitmaps(terms):
                self._bitmaps[term].add(slot)
        if new and self._sorted is not None:
            self._sorted.update(dict.fromkeys(new, 0))
        return sizes

    def remove(self, slot: int, terms: Terms) -> None:
        gone: list[str] | None = None if self._sorted is None else []
        self.table.remove(slot, terms, gone)
        for term in self._with_bitmaps(terms):
            holders = self._bitmaps[term]
            holders.discard(slot)
            if len(holders) < COMMON:
                del self._bitmaps[term]
        if gone and self._sorted is not None:
            self._sorted.remove(gone)

    def holding(self, term: str) -> BitMap:
        holders = self._bitmaps.get(term)
        if holders is None:
            holders = as_bitmap(self.table.holding([term]))
            if len(holders) >= COMMON:
                self._bitmaps[term] = holders
        return holders

    def holding_any(self, terms: list[str]) -> BitMap:
        if len(terms) == 1:
            return self.holding(terms[0])
        if len(terms) < 4:
            return union([*map(self.holding, terms)])
        rare: list[str] = []
        common: list[str] = []
        for term, count in zip(terms, map(self.table.count, terms)):
            (rare if count < COMMON else common).append(term)
        slots = self.table.holding(rare)
        slots.sort()
        return union([as_bitmap(slots), *map(self.holding, common)])

    def starting(self, prefix: str) -> list[str]:
        """The terms that start so."""
        if self._sorted is None:
            self._sorted = SortedSet(dict.fromkeys(self.table.all_terms(), 0))
        terms: list[str] = self._sorted.prefix(prefix)
        return terms

    @property
    def nbytes(self) -> int:
        size = self.table.nbytes + sum(map(sys.getsizeof, [self._bitmaps, *self._bitmaps]))
        size += sum(map(size_of, self._bitmaps.values()))
        return size + (self._sorted.nbytes if self._sorted else 0)
