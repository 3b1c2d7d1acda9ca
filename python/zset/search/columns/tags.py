"""A Tag field's column."""

from __future__ import annotations

from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np

from zset._search import SlotSet, TagColumn
from zset.search.columns.base import Array, Cells, Column, coded
from zset.search.columns.postings import Postings
from zset.search.fields import Tag


class Tags(Column[Tag], TagColumn):
    postings: Postings

    def __init__(self, field: Tag) -> None:
        super().__init__(field)
        self.postings = Postings()

    def _insert(self, slots: list[int], values: list[Any]) -> None:
        keys = {tags: (*map(self.field._key, tags),) for tags in set(values)}
        self.postings.insert(slots, [*map(keys.__getitem__, values)])

    def _remove(self, slots: list[int]) -> None:
        for slot in slots:
            self.postings.erase(slot, (*map(self.field._key, self.values[slot]),))

    def _sort_keys(self, slots: list[int]) -> list[Any]:
        tags = [*map(itemgetter(0), self.held(slots))]
        keys = {tag: self.field._key(tag) for tag in set(tags)}
        return [*map(keys.__getitem__, tags)]

    def _has_few_tags(self, slots: SlotSet) -> bool:
        """Whether going through every tag is less work than going through these documents."""
        return 0 < 10 * len(self.postings) < len(slots)

    def first(self, slots: SlotSet, count: int, descending: bool) -> list[int]:
        if not self._has_few_tags(slots):
            return super().first(slots, count, descending)
        in_order = (
            slot
            for key in sorted(self.postings.all_terms(), reverse=descending)
            for slot in self.postings.holding_any([key]) & slots
            if self.field._key(self.values[slot][0]) == key
        )
        return [*islice(in_order, count)]

    def cells(self, found: SlotSet, slots: Array) -> Cells:
        """A tag's label is its spelling in the first of the documents that has it."""
        key = self.field._key
        if self._has_few_tags(found):
            return self._cells_by_tag(found)
        held = [self.values[slot] or () for slot in slots.tolist()]
        tags = [*chain.from_iterable(held)]
        keys = [*map(key, tags)]
        rows, codes, labels = coded(np.arange(len(held)).repeat([*map(len, held)]), keys)
        spellings = dict(zip(reversed(keys), reversed(tags)))
        return Cells(rows, codes, [*map(spellings.__getitem__, labels)])

    def _cells_by_tag(self, found: SlotSet) -> Cells:
        keys = sorted(self.postings.all_terms())
        rows, codes, firsts = self.postings.cells(keys, found)
        labels: list[str] = []
        for key, slot in firsts.items():
            tags = self.values[slot]
            labels += tags if len(tags) == 1 else [t for t in tags if self.field._key(t) == key]
        return Cells(rows, codes, labels)

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.postings.nbytes
