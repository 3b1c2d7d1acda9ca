"""A Text field's column."""

from __future__ import annotations

from typing import Any

import numpy as np

from zset._search import DocSet, TextColumn
from zset.search.columns.base import Column, grown
from zset.search.columns.postings import Postings
from zset.search.fields import Text
from zset.search.words import STEM

_POSITIONS = 1 << 16  # The postings hold a position modulo this.


class Texts(Column[Text], TextColumn):
    table: Postings

    def __init__(self, field: Text, every: DocSet) -> None:
        self.field, self.lengths = field, np.zeros(0, np.uint32)
        table, plain = Postings(), not field.stem and not field.stop_words
        TextColumn.__init__(
            self, table, table.starting, field._words, field._stems, every, field.weight, plain
        )

    def insert(self, docs: list[int], values: list[Any]) -> None:
        lengths = self.table.insert(docs, values)
        self.lengths = grown(self.lengths, len(self.values))
        if self.field.stem:
            lengths = [length - text.count(STEM) for text, length in zip(values, lengths)]
        self.lengths.put(docs, lengths)
        self.total += sum(lengths)
        for doc, text in zip(docs, values):
            if not text:
                self.empty.add(doc)
            elif len(text) >= _POSITIONS and text.count(" ") >= _POSITIONS:
                self.huge.add(doc)

    def remove(self, docs: list[int]) -> None:
        for doc in docs:
            self.table.erase(doc, self.values[doc])
            self.empty.discard(doc)
            self.huge.discard(doc)
            self.total -= int(self.lengths[doc])

    @property
    def nbytes(self) -> int:
        parts = self.table, self.empty, self.huge, self.lengths
        return super().nbytes + sum(part.nbytes for part in parts)
