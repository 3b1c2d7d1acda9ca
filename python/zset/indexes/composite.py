"""Tuples of several columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from zset._core import RowCodec, TupleTable
from zset.asynchronous import asynchronous
from zset.codec import named_types
from zset.indexes.base import KeyIndex
from zset.interfaces.composite import AnyCompositeIndex
from zset.interfaces.composite import Page as Page  # Stored pickles name it in this module.

if TYPE_CHECKING:
    from zset.remote.packed import RemoteCompositeIndex


class CompositeIndex(TupleTable, AnyCompositeIndex, KeyIndex, saved_as="CompositeIndex"):
    """Finds rows by conditions on their columns, as a database index on several columns does.

    It maps each id to a tuple, and is sorted by the first column, then the next, and last by id.

    `columns` maps each column's name to one of `KeyCodec`'s types. `values` is a list of rows, a
    DataFrame or a dict of columns. None is a missing value, and in a table so is NaN.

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
        TupleTable.__init__(self, RowCodec(columns), id_type)
        if values is not None or ids is not None:
            self._add_first(values, ids)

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

        codec = RowCodec(columns)
        return RemoteCompositeIndex(client, name, CompositeIndex, codec, id_type, shards, missing)

    on_async = asynchronous(on)

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        columns = dict(zip(options["names"], named_types(options["types"]), strict=True))
        TupleTable.__init__(self, RowCodec(columns, options.get("aware")), id_type)
