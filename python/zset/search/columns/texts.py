"""A Text field's column. Each value is its words between spaces, and then its stems."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from zset.search.columns.base import Column, grown
from zset.search.columns.postings import Postings
from zset.search.fields import Text
from zset.search.slots import BitMap, as_bitmap, size_of, union
from zset.search.words import STEM

K1, B = 1.2, 0.75
_POSITIONS = 1 << 16  # The postings hold a position modulo this.


class Texts(Column[Text]):
    def __init__(self, field: Text, every: BitMap) -> None:
        super().__init__(field)
        self._every = every
        self.postings = Postings()
        self.empty = BitMap()
        self._lengths = np.zeros(0, np.uint32)
        self._total = 0
        self._huge = BitMap()  # Those whose positions wrap round.

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        lengths = self.postings.insert(slots, values)
        self._lengths = grown(self._lengths, len(self.values))
        if self.field.stem:
            lengths = [length - text.count(STEM) for text, length in zip(values, lengths)]
        self._lengths.put(slots, lengths)
        self._total += sum(lengths)
        for slot, text in zip(slots, values):
            if not text:
                self.empty.add(slot)
            elif len(text) >= _POSITIONS and text.count(" ") >= _POSITIONS:
                self._huge.add(slot)

    def _remove(self, slots: list[int]) -> None:
        for slot in slots:
            self.postings.remove(slot, self.values[slot])
            self.empty.discard(slot)
            self._huge.discard(slot)
            self._total -= int(self._lengths[slot])

    def in_a_row(self, words: list[str], endings: list[str], within: BitMap) -> BitMap:
        """Those of some documents that have these words, and straight after them an ending."""
        slots, sets = within.to_array(), []
        for ending in endings:
            found = as_bitmap(self.postings.table.phrase([*words, ending], slots))
            for slot in found & self._huge if self._huge else ():
                if f" {' '.join(words)} {ending} " not in self.values[slot]:
                    found.remove(slot)
            sets.append(found)
        return union(sets)

    def ceiling(self, holders: int) -> float:
        """What BM25 tends to, for a term that so many documents have."""
        if not holders:
            return 0.0
        rarity = math.log(1 + (len(self._every) - holders + 0.5) / (holders + 0.5))
        return self.field.weight * rarity * (K1 + 1)

    def scorer(
        self, ceiling: float, terms: list[str], summed: bool, own: BitMap | None
    ) -> tuple[Any, ...]:
        """BM25 as `best_scores` takes it."""
        slots = None if own is None else own.to_array()
        slope, base = K1 * B * len(self.present) / self._total, K1 * (1 - B)
        return ceiling, self.postings.table, terms, summed, slots, self._lengths, slope, base

    def _sort_keys(self, slots: BitMap) -> list[Any]:
        return [*map(self.values.__getitem__, slots.to_array())]

    @property
    def nbytes(self) -> int:
        sets = size_of(self.empty) + size_of(self._huge)
        return super().nbytes + self.postings.nbytes + sets + self._lengths.nbytes
