"""The queries of a CompositeIndex, and their pages."""

from __future__ import annotations

import base64
import binascii
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from zset.codec import type_names
from zset.interfaces.mapping import BatchIndex

if TYPE_CHECKING:
    from zset._core import RowCodec

Where = Mapping[str, Any] | None


def _seal(key: bytes, types: Iterable[type]) -> bytes:
    """Return a cursor's checksum, to detect damage, or an index with other columns."""
    return binascii.crc32(key + " ".join(type_names(types)).encode()).to_bytes(4, "big")


class Page(list[Any]):
    """A list of ids from `CompositeIndex.find`, with a `cursor` for the next page.

    >>> rooms = zset.CompositeIndex({"room": int}, [(5,), (3,), (4,)])
    >>> rooms.find(after=rooms.find(limit=2).cursor)
    [0]
    """

    __slots__ = ("_last", "_types")
    _last: bytes
    _types: tuple[type, ...]

    @property
    def cursor(self) -> str | None:
        """The text to pass as `find(after=...)` for the next page, or None if this one is empty.

        It is URL-safe, and holds the last row's values and id, so paging stays correct if the index
        changes. It is not encrypted.
        """
        if not self._last:
            return None
        sealed = self._last + _seal(self._last, self._types)
        return base64.urlsafe_b64encode(sealed).rstrip(b"=").decode()

    @staticmethod
    def _position(cursor: object, types: tuple[type, ...]) -> bytes:
        if not isinstance(cursor, str):
            raise TypeError(f"after must be a page's cursor, not {type(cursor).__name__}")
        try:
            sealed = base64.urlsafe_b64decode(cursor + "==")
        except ValueError:
            sealed = b""
        if len(sealed) < 5 or sealed[-4:] != _seal(sealed[:-4], types):
            raise ValueError(
                f"after={cursor!r:.40} is not a cursor from an index with these columns; "
                "pass the cursor of a page that find returned"
            )
        return sealed[:-4]


class AnyCompositeIndex(BatchIndex):
    """The type of a `CompositeIndex` in memory, and of one on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def _codec(self) -> RowCodec: ...
        def _find(self, ids: list[Any], where: Where, *paging_and_position: Any) -> bytes: ...
        def _count(self, where: Where) -> int: ...

    @property
    def columns(self) -> dict[str, type]:
        """Each column's name and type, in order."""
        return self._codec.columns

    def find(
        self,
        where: Where = None,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        after: str | None = None,
    ) -> Page:
        """Find the ids of the rows that meet a condition on each of some columns.

        It takes O(m) for m results, plus O(log n) for each run of adjacent matches and for each
        distinct value of a leading column that `where` leaves out.

        Parameters
        ----------
        where : dict, optional
            Conditions, by column name. Each is a value, None for a missing value, a `Range`, a
            `Prefix`, a `Not`, or a list to match any of several. By default, every row matches.
        reverse : bool, default False
            If True, return the highest first.
        offset : int, default 0
            The number of results to skip.
        limit : int, optional
            The most results to return.
        after : str, optional
            The `cursor` of the previous page, to continue from there.

        Returns
        -------
        Page
            A list of the ids, in the index's order, with a `cursor` for the next page.

        Examples
        --------
        >>> stock = zset.CompositeIndex({"room": int, "item": str}, [(5, "pen"), (3, "pot")])
        >>> stock.find({"item": zset.Prefix("p")})
        [1, 0]
        """
        page = Page()
        page._types = types = self._codec.types
        position = None if after is None else Page._position(after, types)
        page._last = self._find(page, where, reverse, offset, limit, position)
        return page

    def count(self, where: Where = None) -> int:
        """Count the rows that `find` would return. O(log n) for each run of adjacent matches.

        Parameters
        ----------
        where : dict, optional
            Conditions, as for `find`.

        Returns
        -------
        int
            The number of rows.

        Examples
        --------
        >>> stock = zset.CompositeIndex({"room": int, "item": str}, [(5, "pen"), (3, "pot")])
        >>> stock.count({"room": [3, 4]})
        1
        """
        return self._count(where)

    def _options(self) -> dict[str, Any]:
        return {"names": list(self.columns), "types": type_names(self.columns.values())}

    def _details(self) -> Iterable[str]:
        yield f"({', '.join(f'{name}: {kind.__name__}' for name, kind in self.columns.items())})"
