"""The attribute methods that indexes of points, of boxes and of numbers share."""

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
    raise TypeError(
        "an index on Redis has no attributes, so attributes=, where= and the sums "
        "work only in memory"
    )


def require_no_attributes(*given: Any) -> None:
    """Raise if an index on Redis was given a nonempty `attributes=` or `where=`."""
    if any(one is not None and (not isinstance(one, Mapping) or one) for one in given):
        refuse_attributes()


class WithAttributes(BatchIndex):
    """In memory the table supplies the private methods. The defaults here, for Redis, raise."""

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
        """A dict from each attribute's name to its dtype, or to `str` if it holds text."""
        return {
            name: str if dtype == "str" else np.dtype(dtype)
            for name, dtype, _ in self._declarations()
        }

    def attribute(self, name: str, ids: Any = None) -> Any:
        """Read one attribute of some ids, or of all. O(log n) an id, or O(n) for all.

        Parameters
        ----------
        name : str
            The attribute.
        ids : id or array_like, optional
            One id or a batch. An absent one raises `KeyError`. By default, every entry, in the
            order of `to_arrays`.

        Returns
        -------
        scalar or ndarray
            The values, in the shape of `ids`. Times with a time zone are in UTC.

        Examples
        --------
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
        """Change the attributes of some entries, without moving them.

        A call that raises changes nothing. O(m log n).

        Parameters
        ----------
        ids : id or array_like
            One id or a batch. An absent one raises `KeyError`. If one is repeated, its last row
            wins.
        attributes : dict or DataFrame
            For each attribute to change, a column with a value for each id, or one value for all.

        Examples
        --------
        >>> vans = zset.SpatialIndex([[0, 0], [3, 4]], attributes={"free": True})
        >>> vans.set_attributes([0], {"free": False})
        >>> vans.nearest([0, 0], where={"free": True}).ids
        1
        """
        if isinstance(ids, np.ndarray):
            ids = ids.ravel()
        self._set_attributes(ids if holds_many(ids) else [ids], attributes)

    def pop_where(self, where: Mapping[str, Any]) -> NDArray[Any]:
        """Remove the entries whose attributes meet some conditions, atomically.

        Use it to expire old entries. It takes O(log n) for each entry removed, and scans only the
        parts of the index whose attributes could match.

        Parameters
        ----------
        where : dict
            Conditions on attributes, by name. Each is a value, a set of values, a `Range` or a
            `Not`. An entry must meet them all.

        Returns
        -------
        ndarray
            The ids that were removed.

        Examples
        --------
        >>> vans = zset.SpatialIndex([[0, 0], [3, 4]], attributes={"seen": [10, 50]})
        >>> vans.pop_where({"seen": zset.Range(None, 30)}), len(vans)
        (array([0]), 1)
        """
        return self._pop_where(where)
