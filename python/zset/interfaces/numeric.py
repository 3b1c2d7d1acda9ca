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
    """Wrap an index's array of times, so that another index knows whether they have a zone."""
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
        """Whether the values are times with a time zone. Arrays of those are returned in UTC."""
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
        """Count the values in a range, or in each of a batch. O(log n) a range.

        Parameters
        ----------
        low, high, inclusive : optional
            The ranges, as for `range`.
        where, skip_missing, workers : optional
            As for `range`.

        Returns
        -------
        int or ndarray
            The count, or an int64 array with one for each query.

        Examples
        --------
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
        """Find the ids whose values are in a range, or in each of a batch.

        O(log n + hits) a range.

        Parameters
        ----------
        low, high : scalar or array_like, optional
            The ends of one range, or of a batch. None leaves an end open. A time may be given as
            ISO 8601 text.
        inclusive : (bool, bool), default (True, True)
            Whether the range includes `low`, and whether it includes `high`.
        reverse : bool, default False
            If True, return the highest first. `low` is still the lower bound.
        offset : int, default 0
            The number of results to skip in each range.
        limit : int, optional
            The most results to return for each range.
        where : dict, optional
            Conditions on attributes, by name. Each is a value, a set of values, a `Range` or a
            `Not`. Only the entries that meet them all are considered.
        skip_missing : bool, default False
            If True, a query with a NaN, NaT or null finds nothing. By default it raises
            `ValueError`.
        workers : int, optional
            The most threads to use for a large batch. By default, `OMP_NUM_THREADS` if it is set,
            or else all the available cores. It never changes the result.
        max_hits : int, optional
            Raise `ValueError` rather than return more hits than this in all. By default, as many as
            fit in 4 GB.

        Returns
        -------
        ndarray or Hits
            For one range, an array of ids, sorted by value and then by id. For a batch, `Hits`, in
            which `hits[i]` is the array for range `i`.

        Examples
        --------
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
        """Add up an attribute over the entries in a range, or in each of a batch. O(log n) each.

        Parameters
        ----------
        name : str
            The attribute to add up: numbers, bools or durations.
        low, high, inclusive : optional
            The ranges, as for `range`.
        where, skip_missing, workers : optional
            As for `range`.

        Returns
        -------
        number or ndarray
            The sum, or an array with one for each query. A sum of integers or bools is exact, and
            raises `OverflowError` beyond int64.

        Examples
        --------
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
        """Remove the entries in one range, atomically. O(log n + hits).

        Parameters
        ----------
        low, high, inclusive : optional
            The range, as for `range`.
        limit : int, optional
            The most entries to remove. The lowest go first.
        where : dict, optional
            Conditions on attributes, as for `range`. Only the entries that meet them are removed.

        Returns
        -------
        ndarray
            The ids that were removed, in order of value.

        Examples
        --------
        >>> zset.NumericIndex([25, 18, 35]).pop_range(None, 25)
        array([1, 0])
        """
        return self._pop_range(low, high, inclusive, limit, where)

    @overload
    def rank(self, ids: int | np.integer[Any] | str) -> int: ...
    @overload
    def rank(self, ids: Any) -> NDArray[np.int64]: ...
    def rank(self, ids: Any) -> Any:
        """Return the position of an id in order of value, or of each of a batch. O(log n) each.

        Parameters
        ----------
        ids : id or array_like
            The ids to find. An absent one raises `KeyError`.

        Returns
        -------
        int or ndarray
            The positions. The lowest value is at 0.

        Examples
        --------
        >>> zset.NumericIndex([25, 18, 35]).rank([0, 1])
        array([1, 0])
        """
        return self._rank(ids)

    @overload
    def at(self, ranks: int | np.integer[Any]) -> Any: ...
    @overload
    def at(self, ranks: Iterable[int]) -> NDArray[Any]: ...
    def at(self, ranks: Any) -> Any:
        """Return the id at a position in order of value, or at each of a batch. O(log n) each.

        Parameters
        ----------
        ranks : int or array_like
            The positions: 0 is the lowest value, and -1 the highest. One that is out of range
            raises `IndexError`.

        Returns
        -------
        id or ndarray
            The ids.

        Examples
        --------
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
