"""The calls on attributes that indexes of points, of boxes and of numbers share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from zset._core import holds_many
from zset.interfaces.mapping import BatchIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray

Where = Mapping[str, Any] | None  # From the name of an attribute to a condition on it.


def refuse_attributes(*_: Any) -> NoReturn:
    raise TypeError("an index on Redis has no attributes; only one in memory has")


def require_no_attributes(*given: Any) -> None:
    """For an index on Redis, given `attributes=` or `where=`."""
    if any(one is not None and (not isinstance(one, Mapping) or one) for one in given):
        refuse_attributes()


class WithAttributes(BatchIndex):
    """A compiled table supplies the hooks. Those here are for an index on Redis, and refuse."""

    __slots__ = ()

    def _declarations(self) -> list[tuple[str, str, bool | None]]:
        return []

    def _attribute(self, name: str, ids: Any) -> NDArray[Any]:
        refuse_attributes()

    def _set_attributes(self, ids: Any, attributes: Any) -> None:
        refuse_attributes()

    def _pop_where(self, where: Any) -> NDArray[Any]:
        refuse_attributes()

    @property
    def attributes(self) -> dict[str, Any]:
        """The name of each attribute, with its dtype, or `str` for labels."""
        return {
            name: str if dtype == "str" else np.dtype(dtype)
            for name, dtype, _ in self._declarations()
        }

    def attribute(self, name: str, ids: Any = None) -> Any:
        """Return an attribute of an id, or of each of a batch. An absent id raises `KeyError`.

        With no ids, it is that of every entry, in the order of `to_arrays`. Times with a zone are
        given in UTC. O(log n) an id, or O(n) for all.

        >>> vans = zset.SpatialIndex([[0, 0], [3, 4]], attributes={"seats": [2, 8]})
        >>> vans.attribute("seats", [1, 0]), vans.attribute("seats", 1)
        (array([8, 2]), 8)
        """
        if isinstance(ids, np.ndarray) and ids.ndim > 1:
            return self._attribute(name, ids.ravel()).reshape(ids.shape)
        if ids is None or holds_many(ids):
            return self._attribute(name, ids)
        values = self._attribute(name, [ids])
        return values[0] if values.dtype.kind in "mM" else values.item()

    def set_attributes(self, ids: Any, attributes: Any) -> None:
        """Change attributes of an id or of a batch, all or none, and move nothing. O(m log n).

        `attributes` is a dict or a table. Each is a column, or one value for all the ids. An absent
        id raises `KeyError`, and the last of a repeated id wins.

        >>> vans = zset.SpatialIndex([[0, 0], [3, 4]], attributes={"free": True})
        >>> vans.set_attributes([0], {"free": False})
        >>> vans.nearest([0, 0], where={"free": True}).ids
        1
        """
        if isinstance(ids, np.ndarray):
            ids = ids.ravel()
        self._set_attributes(ids if holds_many(ids) else [ids], attributes)

    def pop_where(self, where: Mapping[str, Any]) -> NDArray[Any]:
        """Remove the entries whose attributes match, and return their ids, atomically.

        O(log n) for each entry removed, and a scan of the leaves whose least and greatest values
        do not rule them out.

        >>> vans = zset.SpatialIndex([[0, 0], [3, 4]], attributes={"seen": [10, 50]})
        >>> vans.pop_where({"seen": zset.Range(None, 30)}), len(vans)
        (array([0]), 1)
        """
        return self._pop_where(where)
