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
    """An index of rows, for finding them by conditions on several columns.

    It works as a database index on several columns does: rows are sorted by the first column, then
    by the next, and last by id. Queries are fastest if the columns that they test for equality come
    first. It is also a mutable mapping from id to tuple.

    Parameters
    ----------
    columns : dict
        Each column's name and type, in order. The types are those of `KeyCodec`.
    values : list of rows, DataFrame or dict of columns, optional
        The rows. None is a missing value, and in a table so is NaN. A table's columns are matched
        by name.
    ids : array_like, optional
        A unique id for each row: all int, all str or all UUID. By default, the row numbers.
    id_type : {int, str, uuid.UUID, numpy.uint64}, optional
        The type of the ids. By default, the first ids decide.

    Examples
    --------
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
        """Open or create an index on Redis, which many processes can share. O(shards).

        Parameters
        ----------
        client : redis.Redis or redis.RedisCluster
            The connection. For an asyncio client, use `on_async`.
        name : str
            The name to open. If it exists, the options must match those that it was created with.
        columns : dict
            Each column's name and type, as for the constructor.
        id_type : {int, str, uuid.UUID, numpy.uint64}, optional
            The type of the ids. By default, the first ids decide.
        shards : int, default 1
            The number of parts, up to 1,024, in which to spread it over a cluster. Every query asks
            them all, so use 1 on a single server.
        missing : {"raise", "create", "repair"}, default "raise"
            What to do if Redis has lost keys. "raise" raises `zset.remote.MissingKeyError`.
            "create" starts again, empty, if they are all gone. "repair" calls `repair()` on
            opening.

        Returns
        -------
        RemoteCompositeIndex
            A handle with the methods of a `CompositeIndex`.

        Examples
        --------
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
