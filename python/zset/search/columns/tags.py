"""A Tag field's column."""

from __future__ import annotations

from itertools import islice
from typing import Any

from zset._search import DocSet, TagColumn
from zset.pauses import paced, paced_sort
from zset.search.columns.base import Array, Cells, Column, flattened, labelled
from zset.search.columns.postings import Postings
from zset.search.fields import Tag


class Tags(Column[Tag], TagColumn):
    table: Postings

    def __init__(self, field: Tag) -> None:
        self.field, table = field, Postings()
        TagColumn.__init__(self, table, table.starting, field._key)

    def insert(self, docs: list[int], values: list[Any]) -> None:
        keys = {tags: (*map(self.field._key, tags),) for tags in set(values)}
        self.table.insert(docs, [*map(keys.__getitem__, values)])

    def remove(self, docs: list[int]) -> None:
        for doc in docs:
            self.table.erase(doc, (*map(self.field._key, self.values[doc]),))

    def _sort_keys(self, docs: list[int]) -> list[Any]:
        tags = [held[0] for held in self.held(docs)]
        keys = {tag: self.field._key(tag) for tag in set(paced(tags))}
        return [keys[tag] for tag in tags]

    def _has_few_tags(self, docs: DocSet) -> bool:
        """Whether going through every tag is less work than going through these documents."""
        return 0 < 10 * len(self.table) < len(docs)

    def first(self, docs: DocSet, count: int, descending: bool) -> list[int]:
        if not self._has_few_tags(docs):
            return super().first(docs, count, descending)
        in_order = (
            doc
            for key in paced_sort(self.table.all_terms(), reverse=descending)
            for doc in self.table.holding_any([key]) & docs
            if self.field._key(self.values[doc][0]) == key
        )
        return [*islice(in_order, count)]

    def cells(self, found: DocSet, docs: Array) -> Cells:
        """A tag's label is its spelling in the first of the documents that has it."""
        key = self.field._key
        if self._has_few_tags(found):
            return self._cells_by_tag(found)
        rows, tags = flattened([self.values[doc] or () for doc in docs.tolist()])
        return labelled(rows, [*map(key, tags)], tags)

    def _cells_by_tag(self, found: DocSet) -> Cells:
        keys = paced_sort(self.table.all_terms())
        rows, codes, firsts = self.table.cells(keys, found)
        labels: list[str] = []
        for key, doc in firsts.items():
            tags = self.values[doc]
            labels += tags if len(tags) == 1 else [t for t in tags if self.field._key(t) == key]
        return Cells(rows, codes, labels)

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.table.nbytes
