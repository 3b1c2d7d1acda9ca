"""An index's ids, which the core checks and makes as it does for every other index."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from zset._core import MISSING
from zset.indexes.numeric import NumericIndex

_Trial = type("SearchIndex", (NumericIndex,), {})  # So named for its errors.


def as_id(id: Any) -> Any:
    """The int or str that something stands for as an id, or None."""
    if type(id) is str or type(id) is int:
        return id
    if isinstance(id, (int, np.integer)) and not isinstance(id, (bool, np.timedelta64)):
        return int(id)
    return str.__str__(id) if isinstance(id, str) else None


def once(ids: Any) -> Any:
    """A batch that can be read twice, and runs no caller's code under the lock."""
    return list(ids) if isinstance(ids, Iterator) else ids


class Ids(NamedTuple):
    """Their kind, if it is decided, and the next to be made."""

    kind: type | None = None
    next: int = 0

    def trial(self) -> Any:
        table = _Trial(dtype=np.int64, id_type=self.kind)
        table._resume_ids(self.next)
        return table

    def admit(self, ids: Any, count: int) -> tuple[Any, Ids]:
        """Ids for `count` documents, as an array, and the state once they have been stored."""
        table = self.trial()
        array = table.add(np.zeros(count, np.int64), ids)
        top = int(array.max()) + 1 if count and table.id_type is int else 0
        return array, Ids(table.id_type, max(self.next, top))

    def admit_one(self, id: Any) -> tuple[Any, Ids]:
        if self.kind is str and type(id) is str:
            return id, self
        if self.kind is int and type(id) is int and MISSING < id < 2**62:
            return id, self if id < self.next else Ids(int, id + 1)
        self.trial()[id] = 0  # Its error names no row.
        array, state = self.admit([id], 1)
        return array.item(), state

    def sought(self, ids: Any) -> list[Any]:
        """A batch of ids to look for."""
        self.trial().remove(ids)
        return list(ids)
