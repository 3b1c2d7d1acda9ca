"""An index's documents, each in a slot, and the columns made from them.

Invariants:
  1. `ids` and `kept` are the truth, and hold None in a free slot. All else is derived from them.
  2. A document keeps its slot while it is there, and a new one takes the lowest that is free.
     The order of the slots is the order of iteration, and of ties.
  3. While `undo` is set the derived parts cannot be trusted, and only `repaired` may be called.
Threads: the index's lock is held round every call.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from itertools import chain, count
from operator import itemgetter
from typing import Any

from zset.search import groups
from zset.search.columns.base import Column
from zset.search.columns.ordered import Numbers, Places, Shapes
from zset.search.columns.tags import Tags
from zset.search.columns.texts import Texts
from zset.search.columns.vectors import Vectors
from zset.search.fields import Geo, GeoShape, Numeric, Tag, Text, Vector
from zset.search.ids import as_id
from zset.search.ranking import Matches
from zset.search.results import Found
from zset.search.schema import Entry, Schema, restored
from zset.search.slots import BitMap, size_of

_COLUMNS: dict[type, Any] = {Tag: Tags, Numeric: Numbers, Vector: Vectors, Geo: Places}
_COLUMNS[GeoShape] = Shapes

SMALL = 32  # Slots that are not worth giving back.


class Corpus:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.ids: list[Any] = []
        self.kept: list[Any] = []
        self.undo: list[tuple[int, Any, Any]] | None = None
        self.slot_of: dict[Any, int] = {}
        self.live, self._free = BitMap(), BitMap()
        self.columns: dict[str, Column[Any]] = {
            name: Texts(field, self.live) if type(field) is Text else _COLUMNS[type(field)](field)
            for name, field in schema.fields.items()
        }
        self.texts = [column for column in self.columns.values() if type(column) is Texts]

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
        free = chain(self._free, count(len(ids))) if self._free else count(len(ids))
        slots, named, entries, undo = [], [], [], []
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
                slot, total = next(free), total + 1
                undo.append((slot, None, None))
                size = max(size, slot + 1)
            slots.append(slot)
            named.append(id)
            entries.append(entry or blank)
        self.undo = undo
        for held in ids, kept:
            held += [None] * (size - len(held))
        for slot, id, entry in zip(slots, named, entries):
            kept[slot] = entry[0]
            if entry is blank:
                ids[slot] = None
                del slot_of[id]
                self.live.remove(slot)
                self._free.add(slot)
            elif ids[slot] is None:
                ids[slot], slot_of[id] = id, slot
                self.live.add(slot)
                self._free.discard(slot)
        if 4 * total < size and (size > SMALL or not total):
            return self._rebuilt()
        for at, column in enumerate(self.columns.values(), 1):
            column.put(slots, map(itemgetter(at), entries), size)
        return self

    def repaired(self) -> Corpus:
        """The corpus as it was before a change that did not end. O(n)."""
        for slot, id, kept in self.undo or ():
            if slot < min(len(self.ids), len(self.kept)):
                self.ids[slot], self.kept[slot] = id, kept
        return self._rebuilt()

    def _rebuilt(self) -> Corpus:
        documents = ((id, kept) for id, kept in zip(self.ids, self.kept) if kept is not None)
        entries = {id: self.schema.entry(restored(kept)) for id, kept in documents}
        corpus = Corpus(self.schema).changed(entries)
        corpus.undo = None
        return corpus

    def search(
        self, query: str, params: Any, sort_by: str | None, descending: bool, start: int, stop: int
    ) -> Found:
        matches = Matches(self, query, params)
        page, scores = matches.page(sort_by, descending, start, stop)
        ids, kept = [*map(self.ids.__getitem__, page)], [*map(self.kept.__getitem__, page)]
        return Found(len(matches.slots), ids, scores, kept, self.schema.document)

    def aggregate(
        self, query: str, params: Any, group_by: list[str], reduce: Mapping[str, Any]
    ) -> list[dict[str, Any]]:
        return groups.aggregate(self, Matches(self, query, params).slots, group_by, reduce)

    @property
    def nbytes(self) -> int:
        held = [self.ids, self.kept, self.slot_of, *self.slot_of, *self.slot_of.values()]
        size = sum(map(sys.getsizeof, chain(held, filter(None, self.kept))))
        columns = sum(column.nbytes for column in self.columns.values())
        return size + columns + size_of(self.live) + size_of(self._free)
