"""Tuples of several columns."""

from __future__ import annotations

import base64
import binascii
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from zset._core import TupleTable
from zset.asynchronous import asynchronous
from zset.codec import named_types, type_names
from zset.indexes.base import KeyIndex

if TYPE_CHECKING:
    from zset.remote.packed import RemoteCompositeIndex


def _seal(key: bytes, types: Iterable[type]) -> bytes:
    """A checksum that tells a damaged cursor, or one from an index with other columns."""
    return binascii.crc32(key + " ".join(type_names(types)).encode()).to_bytes(4, "big")


class Page(list[Any]):
    """A list of ids from `CompositeIndex.find`, which knows where it ended.

    >>> rooms = zset.CompositeIndex({"room": int}, [(5,), (3,), (4,)])
    >>> rooms.find(after=rooms.find(limit=2).cursor)
    [0]
    """

    __slots__ = ("_last", "_types")
    _last: bytes
    _types: tuple[type, ...]

    @property
    def cursor(self) -> str | None:
        """URL-safe text for `find(after=...)`, or None if the page is empty.

        It holds the last entry's columns and id, unencrypted, so paging survives changes.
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
            raise ValueError("after is not a cursor from an index with these columns")
        return sealed[:-4]


class CompositeIndex(TupleTable, KeyIndex, saved_as="CompositeIndex"):
    """A mapping from id to a tuple, in order of its columns and then of id.

    `columns` maps each column's name to one of `KeyCodec`'s types; None in a tuple is a missing
    value. `values` is rows, or a DataFrame or a dict of columns, in which NaN is missing too.

    >>> products = zset.CompositeIndex({"room": int, "price": Decimal})
    >>> products[90] = (56, Decimal("28.44"))
    >>> products[832] = (34, 11)
    >>> products.find({"room": 56, "price": zset.Range(10, 30)})
    [90]
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        columns: Mapping[str, type],
        values: Any = None,
        ids: Any = None,
        *,
        id_type: type | None = None,
    ) -> None:
        TupleTable.__init__(self, columns, id_type, Page)
        if values is not None or ids is not None:
            self._add_values(values, ids)

    @staticmethod
    def on(
        client: Any,
        name: str,
        columns: Mapping[str, type],
        *,
        id_type: type | None = None,
        shards: int = 1,
        missing: str = "raise",
    ) -> RemoteCompositeIndex:
        """Open or create the index called `name` on Redis, through a redis-py client. O(shards).

        >>> zset.CompositeIndex.on(client, "stock", {"room": int}).add([(5,)])
        array([0])
        """
        from zset.remote.packed import RemoteCompositeIndex

        blank = CompositeIndex(columns, id_type=id_type)
        return RemoteCompositeIndex(client, name, blank, shards, missing)

    on_async = asynchronous(on)

    def _options(self) -> dict[str, Any]:
        return {"names": list(self.columns), "types": type_names(self.columns.values())}

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        columns = dict(zip(options["names"], named_types(options["types"]), strict=True))
        TupleTable.__init__(self, columns, id_type, Page)

    def _details(self) -> Iterable[str]:
        yield f"({', '.join(f'{name}: {kind.__name__}' for name, kind in self.columns.items())})"
