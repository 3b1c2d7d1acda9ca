"""An index's documents, each with a number, or "doc", and the columns made from them.

Invariants:
  1. `ids` and `kept` (the pickles) hold None at a free number. All else is derived from them.
  2. A document keeps its number while it is there, and a new one takes the lowest that is free.
     The order of the numbers is the order of iteration, and of ties.
  3. While `undo` is set the derived parts cannot be trusted, and only `repaired` may be called.
Threads: the index's lock is held for writing during `changed` and `repaired`, and for reading
during the rest.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from zset._search import Searcher
from zset.pauses import STRETCH, free_items, paced
from zset.search.columns.base import Column
from zset.search.columns.ordered import Numbers, Places, Shapes, Times
from zset.search.columns.tags import Tags
from zset.search.columns.texts import Texts
from zset.search.columns.vectors import Vectors
from zset.search.fields import Geo, GeoShape, Numeric, Tag, Text, Time, Vector
from zset.search.parser import grammar_for
from zset.search.schema import Entry, Schema, restored

Changes = Iterable[tuple[Any, Entry | None]]  # An id, and its new entry or None to remove it.

_COLUMNS: dict[type, Any] = {Tag: Tags, Numeric: Numbers, Time: Times, Vector: Vectors, Geo: Places}
_COLUMNS[GeoShape] = Shapes

SMALL = 32  # So few free numbers are not worth a rebuild.


def comparable(columns: dict[str, Column[Any]], name: str, use: str) -> Column[Any]:
    """The column of a field whose values have an order."""
    if not isinstance(name, str):
        raise TypeError(f"{use} takes a field's name, not {type(name).__name__}")
    column = columns.get(name)
    if column is None:
        raise ValueError(f"{use}: there is no field {name!r}")
    if not isinstance(column.field, (Text, Tag, Numeric, Time)):
        raise ValueError(f"{use}: {name!r} is not a Text, Tag or Numeric field, nor a Time")
    return column


def _sorter(columns: dict[str, Column[Any]], name: str) -> tuple[Column[Any], Any]:
    column = comparable(columns, name, "sort_by")
    return column, column.first


class Corpus(Searcher):
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.undo: list[Any] | None = None  # In threes: a doc, and its id and pickle before.
        self.columns: dict[str, Column[Any]] = {
            name: Texts(field, self.live) if type(field) is Text else _COLUMNS[type(field)](field)
            for name, field in schema.fields.items()
        }
        Searcher.__init__(
            self, grammar_for(self.columns, self.live), partial(_sorter, self.columns)
        )

    def changed(self, changes: Changes) -> Corpus:
        """Make the changes in turn, and return the corpus to use from now on.

        It is a new corpus if three quarters of the numbers would be free: O(n), but O(1) amortised
        over the removals. The change is committed when the caller clears the result's `undo`.
        """
        batch: dict[int, Entry] = {}  # By doc. A column takes one between two pauses.
        batches = [batch]
        self.end_iterators()
        undo = self.undo = []
        removed = (None,) * (len(self.columns) + 1)
        for id, entry in changes:
            entry = entry or removed
            if (doc := self.put(id, entry[0], undo)) is not None:
                if len(batch) == STRETCH:
                    batches.append(batch := {})
                batch[doc] = entry
        size, total = len(self.ids), len(self)
        rebuilding = 4 * total < size and (size > SMALL or not total)
        for batch in batches:
            if not rebuilding:
                docs, entries = [*batch], [*batch.values()]
                for at, column in enumerate(self.columns.values(), 1):
                    column.put(docs, entries, at, size, column.remove, column.insert)
            batch.clear()
        return self.rebuilt(self.schema) if rebuilding else self

    def repaired(self) -> Corpus:
        """The corpus as it was before a change that did not end. O(n)."""
        undo = reversed(self.undo or ())
        for kept, id, doc in zip(undo, undo, undo):
            self.ids[doc], self.kept[doc] = id, kept
        return self.rebuilt(self.schema)

    def _entries(self) -> Iterator[tuple[Any, Entry]]:
        for start in range(0, len(self), STRETCH):
            docs = self.live.slice(start, start + STRETCH)
            parts = [column.held(docs) for column in self.columns.values()]
            entries = zip(map(self.kept.__getitem__, docs), *parts)
            yield from zip(map(self.ids.__getitem__, docs), entries)

    def copy(self) -> Corpus:
        return self._of(self.schema, self._entries())

    def rebuilt(self, schema: Schema) -> Corpus:
        """The same documents, read again. O(n)."""
        held = (pair for pair in zip(self.ids, self.kept) if pair[1] is not None)
        return self._of(schema, ((id, schema.entry(restored(kept))) for id, kept in held))

    @staticmethod
    def _of(schema: Schema, entries: Changes) -> Corpus:
        corpus = Corpus(schema).changed(entries)
        undo, corpus.undo = corpus.undo, None
        free_items(undo or [])
        return corpus

    def contents(self) -> tuple[list[Any], list[bytes]]:
        """The ids and the pickles, in order."""
        return [id for id in self.ids if id is not None], [*filter(None, paced(self.kept))]

    @property
    def nbytes(self) -> int:
        lists = self.ids, self.kept
        size = sum(sum(map(sys.getsizeof, filter(None, paced(held)))) for held in lists)
        columns = sum(column.nbytes for column in self.columns.values())
        return super().nbytes + sum(map(sys.getsizeof, lists)) + size + columns
