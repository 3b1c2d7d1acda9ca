"""Numbers and times."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from zset._core import InUTC, NumberTable
from zset.asynchronous import asynchronous
from zset.indexes.base import ArrayIndex

if TYPE_CHECKING:
    from zset.remote.numeric import RemoteNumericIndex


class NumericIndex(NumberTable, ArrayIndex, saved_as="NumericIndex"):
    """A mapping from id to a number or a time, in (value, id) order, with exact range queries.

    `NumericIndex(values=None, ids=None, dtype=None, *, id_type=None)`

    `dtype` is float64, int64, uint64, or a datetime64 or timedelta64 with its unit. Without it,
    the first values decide. Bounds may be of any type or unit, and compare as exact numbers.

    >>> ages = zset.NumericIndex([25, 18, 35, 67], ids=["Manuel", "Anna", "Jon", "Helen"])
    >>> ages.range(20, 40).tolist(), ages.count([0, 20.5], [30, 99])
    (['Manuel', 'Jon'], array([2, 3]))
    """

    __slots__ = ("__weakref__",)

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

        blank = NumericIndex(dtype=dtype, id_type=id_type)
        return RemoteNumericIndex(client, name, blank, shards, missing)

    on_async = asynchronous(on)

    def _options(self) -> dict[str, Any]:
        dtype = None if self.dtype is None else self.dtype.name
        return {"dtype": dtype, "aware": self.aware if self._settled else None}

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        NumberTable.__init__(self, dtype=options["dtype"], id_type=id_type)
        if options["aware"] is not None:
            self._settle(options["aware"])

    def _as_given(self, values: Any) -> Any:
        return InUTC(values) if self.aware else values

    def _details(self) -> Iterable[str]:
        if self.dtype is not None:
            yield f"{self.dtype}{' UTC' * self.aware}"
