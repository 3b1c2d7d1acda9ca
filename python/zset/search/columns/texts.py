"""A Text field's column."""

from __future__ import annotations

from typing import Any

import numpy as np

from zset._search import SlotSet, TextColumn
from zset.search.columns.base import Column, grown
from zset.search.columns.postings import Postings
from zset.search.fields import Text
from zset.search.words import STEM

_POSITIONS = 1 << 16  # The postings hold a position modulo this.


class Texts(Column[Text], TextColumn):
    postings: Postings

    def __init__(self, field: Text, every: SlotSet) -> None:
        super().__init__(field)
        self.every, self.empty, self.huge = every, SlotSet(), SlotSet()
        self.postings, self.lengths = Postings(), np.zeros(0, np.uint32)
        self.weight, self.plain = field.weight, not field.stem and not field.stop_words

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        lengths = self.postings.insert(slots, values)
        self.lengths = grown(self.lengths, len(self.values))
        if self.field.stem:
            lengths = [length - text.count(STEM) for text, length in zip(values, lengths)]
        self.lengths.put(slots, lengths)
        self.total += sum(lengths)
        for slot, text in zip(slots, values):
            if not text:
                self.empty.add(slot)
            elif len(text) >= _POSITIONS and text.count(" ") >= _POSITIONS:
                self.huge.add(slot)

    def _remove(self, slots: list[int]) -> None:
        for slot in slots:
            self.postings.erase(slot, self.values[slot])
            self.empty.discard(slot)
            self.huge.discard(slot)
            self.total -= int(self.lengths[slot])

    @property
    def nbytes(self) -> int:
        parts = self.postings, self.empty, self.huge, self.lengths
        return super().nbytes + sum(part.nbytes for part in parts)
