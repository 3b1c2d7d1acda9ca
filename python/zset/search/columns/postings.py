"""The inverted index: the core's postings, and their terms in order for prefixes."""

from __future__ import annotations

from itertools import repeat

from zset._search import PostingTable
from zset.sorted_set import SortedSet

STRIP_BYTES = 4096

Terms = str | tuple[str, ...]  # A str has them between spaces.


class Postings(PostingTable):
    """`_sorted`, once a prefix has been asked for, has exactly the terms."""

    _sorted: SortedSet | None = None

    def __init__(self) -> None:
        super().__init__(STRIP_BYTES)

    def insert(self, slots: list[int], documents: list[Terms]) -> list[int]:
        """Add each slot's terms, and return how many each has."""
        new: list[str] | None = None if self._sorted is None else []
        sizes = [*map(self.add, slots, documents, repeat(new))]
        if new and self._sorted is not None:
            self._sorted.update(dict.fromkeys(new, 0))
        return sizes

    def erase(self, slot: int, terms: Terms) -> None:
        gone: list[str] | None = None if self._sorted is None else []
        self.remove(slot, terms, gone)
        if gone and self._sorted is not None:
            self._sorted.remove(gone)

    def starting(self, prefix: str) -> list[str]:
        if self._sorted is None:
            self._sorted = SortedSet(dict.fromkeys(self.all_terms(), 0))
        terms: list[str] = self._sorted.prefix(prefix)
        return terms

    @property
    def nbytes(self) -> int:
        return super().nbytes + (self._sorted.nbytes if self._sorted else 0)
