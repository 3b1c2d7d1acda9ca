"""Numbers and times."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import NumberCodec, NumberTable, number_column
from zset.asynchronous import asynchronous
from zset.indexes.base import ArrayIndex
from zset.interfaces.numeric import AnyNumericIndex

if TYPE_CHECKING:
    from zset.remote.numeric import RemoteNumericIndex


def _is_narrow_float(dtype: Any) -> bool:
    """Such an index holds float64 all the same, so it has no reason to refuse a finer value."""
    return getattr(dtype, "tz", None) is None and np.dtype(dtype) in (np.float16, np.float32)


class NumericIndex(NumberTable, AnyNumericIndex, ArrayIndex, saved_as="NumericIndex"):
    """A mapping from id to a number or a time, in (value, id) order, with exact range queries.

    `dtype` is float64, int64, uint64, or a datetime64 or timedelta64 with its unit. Without it,
    the first values decide, and later ones widen it where nothing is lost. Bounds may be of any
    type or unit, and compare as exact numbers.

    >>> ages = zset.NumericIndex([25, 18, 35, 67], ids=["Manuel", "Anna", "Jon", "Helen"])
    >>> ages.range(20, 40).tolist(), ages.count([0, 20.5], [30, 99])
    (['Manuel', 'Jon'], array([2, 3]))
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self, values: Any = None, ids: Any = None, dtype: Any = None, *, id_type: type | None = None
    ) -> None:
        if values is not None:
            values = number_column(values)
        widens = dtype is None or _is_narrow_float(dtype)
        NumberTable.__init__(self, NumberCodec(dtype, values, widens=widens), id_type)
        if values is not None or ids is not None:
            self._add_first(values, ids)

    @staticmethod
    def on(
        client: Any,
        name: str,
        dtype: Any = None,
        *,
        id_type: type | None = None,
        shards: int = 1,
        missing: str = "raise",
    ) -> RemoteNumericIndex:
        """Open or create the index called `name` on Redis, through a redis-py client. O(shards).

        >>> zset.NumericIndex.on(client, "ages", dtype="int64").add([31])
        array([0])
        """
        from zset.remote.numeric import RemoteNumericIndex

        codec = NumberCodec(dtype)
        return RemoteNumericIndex(client, name, NumericIndex, codec, id_type, shards, missing)

    on_async = asynchronous(on)

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        fixed = not self._codec.widens and options["dtype"] != "float64"  # None is wider than that.
        return options | {"fixed": True} if fixed else options

    def _initialise(self, id_type: type | None, fixed: bool = False, **options: Any) -> None:
        codec = NumberCodec(options["dtype"], None, options["aware"], widens=not fixed)
        NumberTable.__init__(self, codec, id_type)
