"""An index's ids, which follow the same rules as those of every other index."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zset._core import IdRules
from zset._patterns import as_list
from zset.pauses import paced


def as_array(ids: list[Any], id_type: type | None) -> NDArray[Any]:
    dtype = np.int64 if id_type in (None, int) else np.uint64 if id_type is np.uint64 else object
    return np.fromiter(paced(ids), dtype, len(ids))


class Ids(NamedTuple):
    """The rules for the type of id, if that is decided, and the next id to make."""

    rules: IdRules
    next: int = 0

    @staticmethod
    def of(id_type: type | None, next_id: int = 0) -> Ids:
        return Ids(IdRules("SearchIndex", id_type), next_id)

    def _after(self, greatest: Any) -> Ids:
        rules = self.rules if self.rules.id_type else Ids.of(self.rules.type_with(greatest)).rules
        if type(greatest) is int and greatest >= self.next:
            return Ids(rules, greatest + 1)
        return self if rules is self.rules else Ids(rules, self.next)

    def admit(self, ids: Any, count: int) -> tuple[NDArray[Any], Ids]:
        """The ids for `count` documents, and the state once they have been stored."""
        ids = self.rules.all_to_store(ids, count, False, self.next)
        if not count:
            return as_array([], self.rules.id_type), self
        if type(ids) is list:
            return as_array(ids, object), self._after(ids[0])
        return ids, self._after(int(ids.max()))

    def admit_one(self, id: Any) -> tuple[Any, Ids]:
        id = self.rules.to_store(id)
        return id, self._after(id)

    def sought(self, ids: Any) -> list[Any]:
        """A batch as plain ids, once it has proved to be one of ids."""
        ids, _ = self.rules.all_to_find(ids)
        return ids if type(ids) is list else as_list(ids)
