"""The queries of a NumericIndex."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

from zset._core import InUTC, NotPlain, Times
from zset.interfaces.attributes import Where, WithAttributes
from zset.interfaces.batches import ask_columns
from zset.interfaces.mapping import Ends

if TYPE_CHECKING:
    from datetime import date, timedelta
    from decimal import Decimal
    from fractions import Fraction

    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from zset._core import NumberCodec
    from zset.interfaces.points import Limits, Matching
    from zset.results import Hits

    Bound = float | Decimal | Fraction | date | timedelta | np.generic | None


def number_options(codec: NumberCodec) -> dict[str, Any]:
    aware = codec.aware  # First, since another thread may be deciding both.
    return {"dtype": codec.dtype_name, "aware": aware}


def marked(values: Any, aware: bool | None) -> Any:
    """An index's values, in a form that says whether times have a zone."""
    if values.dtype.kind != "M":
        return values
    return InUTC(values) if aware else Times(values)


class AnyNumericIndex(WithAttributes):
    """The type of a `NumericIndex` in memory, and of one on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:  # Each hook takes the arguments of its public call, in order.

        @property
        def _codec(self) -> NumberCodec: ...
        def _count(self, *arguments: Any) -> Any: ...
        def _sum(self, *arguments: Any) -> Any: ...
        def _range(self, *arguments: Any) -> Any: ...
        def _pop_range(self, *arguments: Any) -> NDArray[Any]: ...
        def _rank(self, ids: Any) -> Any: ...
        def _at(self, ranks: Any) -> Any: ...

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The dtype of the values, or None until the first value decides it."""
        self._refresh()
        return self._codec.dtype

    @property
    def aware(self) -> bool:
        """Whether the values are times with a zone. Arrays of them are given in UTC."""
        self._refresh()
        return bool(self._codec.aware)

    @overload
    def count(
        self,
        low: Bound = None,
        high: Bound = None,
        inclusive: Ends = ...,
        **options: Unpack[Matching],
    ) -> int: ...
    @overload
    def count(
        self, low: Any = None, high: Any = None, inclusive: Ends = ..., **options: Unpack[Matching]
    ) -> NDArray[np.int64]: ...
    def count(
        self,
        low: Any = None,
        high: Any = None,
        inclusive: Ends = (True, True),
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Count the values from `low` to `high`; for arrays of bounds, in each range. O(log n).

        With `skip_missing`, a range with a NaN, NaT or null bound holds nothing.

        >>> zset.NumericIndex([25, 18, 35]).count([0, 20], [20, 99])
        array([1, 2])
        """
        try:
            if not skip_missing:
                return self._count(low, high, inclusive, workers, where)
        except NotPlain:
            pass
        return ask_columns(
            self._count, {"low": low, "high": high}, skip_missing, inclusive, workers, where=where
        )

    @overload
    def range(
        self,
        low: Bound = None,
        high: Bound = None,
        inclusive: Ends = ...,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        **options: Unpack[Limits],
    ) -> NDArray[Any]: ...
    @overload
    def range(
        self,
        low: Any = None,
        high: Any = None,
        inclusive: Ends = ...,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        **options: Unpack[Limits],
    ) -> Hits: ...
    def range(
        self,
        low: Any = None,
        high: Any = None,
        inclusive: Ends = (True, True),
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Return the ids of the values from `low` to `high`, in (value, id) order.

        None is an open end. Arrays of bounds give `Hits`, and `offset` and `limit` then apply to
        each range. With `skip_missing`, a range with a NaN, NaT or null bound holds nothing.
        O(log n + hits) a range.

        >>> zset.NumericIndex([25, 18, 35]).range(20, None, reverse=True)
        array([2, 0])
        """
        try:
            if not skip_missing:
                return self._range(
                    low, high, inclusive, reverse, offset, limit, workers, max_hits, where
                )
        except NotPlain:
            pass
        options = inclusive, reverse, offset, limit, workers, max_hits
        return ask_columns(
            self._range, {"low": low, "high": high}, skip_missing, *options, where=where
        )

    def sum(
        self,
        name: str,
        low: Any = None,
        high: Any = None,
        inclusive: Ends = (True, True),
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Add up an attribute over the values from `low` to `high`, or over each range. O(log n).

        Sums of ints and bools are exact int64, or raise `OverflowError`.

        >>> trades = zset.NumericIndex([1, 2, 5], attributes={"volume": [10, 20, 40]})
        >>> trades.sum("volume", [0, 2], [2, 9])
        array([30, 60])
        """
        try:
            if not skip_missing:
                return self._sum(low, high, inclusive, workers, name, where)
        except NotPlain:
            pass
        bounds = {"low": low, "high": high}
        return ask_columns(self._sum, bounds, skip_missing, inclusive, workers, name, where=where)

    def pop_range(
        self,
        low: Bound = None,
        high: Bound = None,
        inclusive: Ends = (True, True),
        limit: int | None = None,
        *,
        where: Where = None,
    ) -> NDArray[Any]:
        """Remove the values from `low` to `high`, and return their ids in order, atomically.

        With `limit`, only that many go, the lowest first. O(log n + hits).

        >>> zset.NumericIndex([25, 18, 35]).pop_range(None, 25)
        array([1, 0])
        """
        return self._pop_range(low, high, inclusive, limit, where)

    @overload
    def rank(self, ids: int | np.integer[Any] | str) -> int: ...
    @overload
    def rank(self, ids: Any) -> NDArray[np.int64]: ...
    def rank(self, ids: Any) -> Any:
        """Return the position, from 0, of an id or of each of a batch. O(log n) each.

        >>> zset.NumericIndex([25, 18, 35]).rank([0, 1])
        array([1, 0])
        """
        return self._rank(ids)

    @overload
    def at(self, ranks: int | np.integer[Any]) -> Any: ...
    @overload
    def at(self, ranks: Iterable[int]) -> NDArray[Any]: ...
    def at(self, ranks: Any) -> Any:
        """Return the id at a position, or at each of a batch; -1 is the last. O(log n) each.

        >>> zset.NumericIndex([25, 18, 35]).at(-1)
        2
        """
        return self._at(ranks)

    def _options(self) -> dict[str, Any]:
        return number_options(self._codec)

    def _as_given(self, values: Any) -> Any:
        return marked(values, self.aware)

    def _details(self) -> Iterable[str]:
        if self.dtype is not None:
            yield f"{self.dtype}{' UTC' * self.aware}"
