"""A Text field's column. Each value, its words between spaces, also answers for phrases."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import compress, repeat
from operator import contains
from typing import Any

import numpy as np

from zset.search.columns.base import Column, grown
from zset.search.columns.postings import Postings
from zset.search.fields import Text
from zset.search.slots import Array, BitMap, size_of
from zset.search.words import STEM

K1, B = 1.2, 0.75


class Texts(Column[Text]):
    def __init__(self, field: Text) -> None:
        super().__init__(field)
        self.postings = Postings()
        self.empty = BitMap()
        self._lengths = np.zeros(0)
        self._total = 0

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        lengths = self.postings.insert(slots, map(str.split, values))
        self._lengths = grown(self._lengths, len(self.values))
        for slot, text, length in zip(slots, values, lengths):
            if self.field.stem:
                length -= text.count(STEM)
            self._lengths[slot] = length
            self._total += length
            if not text:
                self.empty.add(slot)

    def _remove(self, slots: list[int]) -> None:
        for slot in slots:
            self.postings.remove(slot, self.values[slot].split())
            self.empty.discard(slot)
            self._total -= int(self._lengths[slot])

    def _texts(self, slots: BitMap) -> Iterator[str]:
        return map(self.values.__getitem__, slots.to_array())

    def containing(self, needle: str, slots: BitMap) -> BitMap:
        kept = compress(slots.to_array(), map(contains, self._texts(slots), repeat(needle)))
        return BitMap(list(kept), False, False)

    def occurrences(self, needle: str, slots: BitMap) -> Array:
        return np.fromiter(map(str.count, self._texts(slots), repeat(needle)), float, len(slots))

    def scores(self, counts: Array, slots: Array, holders: int, documents: int) -> Any:
        """BM25, for a term that `holders` of all the `documents` have. It uses up `counts`."""
        rarity = math.log(1 + (documents - holders + 0.5) / (holders + 0.5))
        divisors = self._lengths[slots]
        divisors *= K1 * B * len(self.present) / self._total
        divisors += K1 * (1 - B)
        divisors += counts
        counts /= divisors
        counts *= self.field.weight * rarity * (K1 + 1)
        return counts

    def _sort_keys(self, slots: BitMap) -> list[Any]:
        return [*self._texts(slots)]

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.postings.nbytes + size_of(self.empty) + self._lengths.nbytes
