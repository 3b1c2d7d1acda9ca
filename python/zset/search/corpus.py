"""An index's documents, each in a slot, and the columns made from them.

Invariants:
  1. `ids` and `kept` are the truth, and hold None in a free slot. All else is derived from them.
  2. A document keeps its slot while it is there, and a new one takes the lowest that is free.
     The order of the slots is the order of iteration, and of ties.
  3. While `undo` is set the derived parts cannot be trusted, and only `repaired` may be called.
Threads: the index's lock is held round every call.
"""

from __future__ import annotations

import heapq
import sys
from collections.abc import Mapping
from itertools import chain
from typing import Any

from zset._search import Searchable, SlotSet
from zset.search.columns.base import Column
from zset.search.columns.ordered import Numbers, Places, Shapes
from zset.search.columns.tags import Tags
from zset.search.columns.texts import Texts
from zset.search.columns.vectors import Vectors
from zset.search.fields import Geo, GeoShape, Numeric, Tag, Text, Vector
from zset.search.ids import as_id
from zset.search.parser import Parser
from zset.search.results import Found
from zset.search.schema import Entry, Schema, restored

_COLUMNS: dict[type, Any] = {Tag: Tags, Numeric: Numbers, Vector: Vectors, Geo: Places}
_COLUMNS[GeoShape] = Shapes

SMALL = 32  # Slots that are not worth giving back.


class Corpus(Searchable):
    def __init__(self, schema: Schema) -> None:
        self.schema, self.read, self.result_type = schema, schema.document, Found
        self.ids, self.kept = [], []
        self.undo: list[tuple[int, Any, Any]] | None = None
        self.slot_of: dict[Any, int] = {}
        self.live = SlotSet()
        self._free: list[int] = []  # A heap.
        self.columns: dict[str, Column[Any]] = {
            name: Texts(field, self.live) if type(field) is Text else _COLUMNS[type(field)](field)
            for name, field in schema.fields.items()
        }
        self.parser = Parser(self.columns, self.live)

    def kept_for(self, id: Any) -> bytes:
        slot = self.slot_of.get(as_id(id))
        if slot is None:
            raise KeyError(id)
        kept: bytes = self.kept[slot]
        return kept

    def changed(self, changes: Mapping[Any, Entry | None]) -> Corpus:
        """Store each entry, or remove the id for None. Returns the corpus to use from now on.

        That is a new one when three quarters of the slots would be free, which takes O(n) once in
        as many removals. The change counts only when the caller has cleared the result's `undo`.
        """
        ids, kept, slot_of = self.ids, self.kept, self.slot_of
        slots, named, entries = [], [], []
        undo = self.undo = []
        blank = (None,) * (len(self.columns) + 1)
        size, total = len(ids), len(slot_of)
        for id, entry in changes.items():
            slot = slot_of.get(id)
            if slot is not None:
                undo.append((slot, id, kept[slot]))
                total -= entry is None
            elif entry is None:
                continue
            else:
                slot, total = heapq.heappop(self._free) if self._free else size, total + 1
                undo.append((slot, None, None))
                size += slot == size
            slots.append(slot)
            named.append(id)
            entries.append(entry or blank)
        for held in ids, kept:
            held += [None] * (size - len(held))
        for slot, id, entry in zip(slots, named, entries):
            kept[slot] = entry[0]
            if entry is blank:
                ids[slot] = None
                del slot_of[id]
                self.live.discard(slot)
                heapq.heappush(self._free, slot)
            elif ids[slot] is None:
                ids[slot], slot_of[id] = id, slot
                self.live.add(slot)
        if 4 * total < size and (size > SMALL or not total):
            return self._rebuilt()
        for at, column in enumerate(self.columns.values(), 1):
            column.put(slots, entries, at, size)
        return self

    def repaired(self) -> Corpus:
        """The corpus as it was before a change that did not end. O(n)."""
        for slot, id, kept in self.undo or ():
            if slot < min(len(self.ids), len(self.kept)):
                self.ids[slot], self.kept[slot] = id, kept
        return self._rebuilt()

    def copy(self) -> Corpus:
        slots = [*self.live]
        parts = [column.held(slots) for column in self.columns.values()]
        entries = zip(map(self.kept.__getitem__, slots), *parts)
        return self._like(dict(zip(map(self.ids.__getitem__, slots), entries)))

    def _rebuilt(self) -> Corpus:
        documents = ((id, kept) for id, kept in zip(self.ids, self.kept) if kept is not None)
        return self._like({id: self.schema.entry(restored(kept)) for id, kept in documents})

    def _like(self, entries: Mapping[Any, Entry]) -> Corpus:
        corpus = Corpus(self.schema).changed(entries)
        corpus.undo = None
        return corpus

    def comparable(self, name: str, use: str) -> Column[Any]:
        """The column of a field whose values have an order."""
        if not isinstance(name, str):
            raise TypeError(f"{use} takes a field's name, not {type(name).__name__}")
        column = self.columns.get(name)
        if column is None:
            raise ValueError(f"{use}: there is no field {name!r}")
        if not isinstance(column.field, (Text, Tag, Numeric)):
            raise ValueError(f"{use}: {name!r} is not a Text, Tag or Numeric field")
        return column

    @property
    def nbytes(self) -> int:
        held = [self.ids, self.kept, self.slot_of, *self.slot_of, *self.slot_of.values()]
        held += [self._free, *self._free]
        size = sum(map(sys.getsizeof, chain(held, filter(None, self.kept))))
        columns = sum(column.nbytes for column in self.columns.values())
        return size + columns + self.live.nbytes
