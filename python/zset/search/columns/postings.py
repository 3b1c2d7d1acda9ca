"""The inverted index: the core's postings, and their terms in order for prefixes and typos."""

from __future__ import annotations

from itertools import repeat

import numpy as np

from zset._core import Lock
from zset._patterns import near_members
from zset._search import PostingTable
from zset.pauses import free_items, paced
from zset.sorted_set import SortedSet

STRIP_BYTES = 4096

Terms = str | tuple[str, ...]  # A str has them between spaces.


class Postings(PostingTable):
    """`_sorted` has exactly the terms, once a reader has made it under `_sorting`."""

    _sorted: SortedSet | None = None

    def __init__(self) -> None:
        super().__init__(STRIP_BYTES)
        self._sorting = Lock()

    def insert(self, docs: list[int], documents: list[Terms]) -> list[int]:
        """Add each doc's terms, and return how many words each has."""
        new: list[str] | None = None if self._sorted is None else []
        sizes = [*map(self.add, docs, documents, repeat(new))]
        if new and self._sorted is not None:
            self._sorted.update(dict.fromkeys(new, 0))
        return sizes

    def erase(self, doc: int, terms: Terms) -> None:
        gone: list[str] | None = None if self._sorted is None else []
        self.remove(doc, terms, gone)
        if gone and self._sorted is not None:
            self._sorted.remove(gone)

    def _sort_terms(self) -> SortedSet:
        if self._sorted is None:
            in_order, terms = SortedSet(), self.all_terms()
            in_order._add_values(np.zeros(len(terms)), terms)
            free_items(terms)
            self._sorted = in_order
        return self._sorted

    def starting(self, prefix: str) -> list[str]:
        in_order = self._sorted or self._sorting.call(self._sort_terms, ())
        terms: list[str] = in_order.prefix(prefix)
        return terms

    def near(self, word: str, typos: int, as_prefix: bool) -> list[list[str]]:
        """The terms that are, or start with, a word with one typo; then with two, and so on."""
        in_order = self._sorted or self._sorting.call(self._sort_terms, ())
        nearer, tiers = set(paced(self.starting(word))) if as_prefix else {word}, []
        for distance in range(1, typos + 1):
            terms = near_members(in_order, word, distance, as_prefix)
            tiers.append([term for term in terms if term not in nearer])
            nearer.update(paced(terms))
        return tiers

    @property
    def nbytes(self) -> int:
        return super().nbytes + (self._sorted.nbytes if self._sorted else 0)
