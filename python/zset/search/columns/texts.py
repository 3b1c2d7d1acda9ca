"""A Text field's column. Each value, its words between spaces, also answers for phrases."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from zset._core import count_in_texts
from zset.search.columns.base import Column, grown
from zset.search.columns.postings import BULK, Postings
from zset.search.fields import Text
from zset.search.slots import NONE, Array, BitMap, as_array, as_bitmap, size_of, union
from zset.search.words import STEM

K1, B = 1.2, 0.75
_STEP = 1.25  # From one bound on length to the next.


class Texts(Column[Text]):
    def __init__(self, field: Text, every: BitMap) -> None:
        super().__init__(field)
        self._every = every
        self.postings = Postings()
        self.empty = BitMap()
        self._lengths = np.zeros(0, np.uint32)
        self._total = 0
        self._up_to: dict[int, BitMap] = {}  # By length, for each bound that has been asked for.

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        lengths = self.postings.insert(slots, map(str.split, values))
        if len(slots) >= BULK:
            self._up_to = {}
        self._lengths = grown(self._lengths, len(self.values))
        for slot, text, length in zip(slots, values, lengths):
            if self.field.stem:
                length -= text.count(STEM)
            self._lengths[slot] = length
            self._total += length
            for bound, shorter in self._up_to.items():
                (shorter.add if length <= bound else shorter.discard)(slot)
            if not text:
                self.empty.add(slot)

    def _remove(self, slots: list[int]) -> None:
        for slot in slots:
            self.postings.remove(slot, self.values[slot].split())
            self.empty.discard(slot)
            self._total -= int(self._lengths[slot])

    def containing(self, needle: str, found: BitMap) -> BitMap:
        if not found:
            return found
        slots = as_array(found)
        return as_bitmap(slots.compress(count_in_texts(self.values, slots, needle, 1)))

    def occurrences(self, needle: str, slots: Array) -> Array:
        return count_in_texts(self.values, slots, needle, sys.maxsize)

    def ceiling(self, holders: int) -> float:
        """What BM25 tends to, for a term that so many documents have."""
        if not holders:
            return 0.0
        rarity = math.log(1 + (len(self._every) - holders + 0.5) / (holders + 0.5))
        return self.field.weight * rarity * (K1 + 1)

    def shares(self, counts: Any, slots: Array) -> Any:
        """How much of the ceiling each document scores, by how often it has the term."""
        divisors = self._lengths[slots] * (K1 * B * len(self.present) / self._total)
        divisors += counts + K1 * (1 - B)
        return counts / divisors

    def reaching(self, term: str, share: float) -> BitMap:
        """At least those holders of a term that score that share: the short, and its repeaters."""
        sets, mean = [], self._total / len(self.present)
        for bit, holders in enumerate(
            [self.postings.holding(term), *self.postings.planes.get(term, ())]
        ):
            longest = ((1 << bit) * (1 / share - 1) / K1 - (1 - B)) / B * mean
            sets.append(holders if longest > 8 * mean else holders & self._shorter(longest))
        return union(sets)

    def _shorter(self, length: float) -> BitMap:
        """At least the documents that are no longer."""
        if length < 1:
            return NONE
        bound = math.ceil(_STEP ** math.ceil(math.log(length, _STEP)))
        if bound not in self._up_to:
            self._up_to[bound] = as_bitmap((self._lengths <= bound).nonzero()[0])
        return self._up_to[bound]

    def _sort_keys(self, slots: BitMap) -> list[Any]:
        return [*map(self.values.__getitem__, slots.to_array())]

    @property
    def nbytes(self) -> int:
        sets = sum(map(size_of, [self.empty, *self._up_to.values()]))
        return super().nbytes + self.postings.nbytes + sets + self._lengths.nbytes
