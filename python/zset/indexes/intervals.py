"""Intervals of numbers or times."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from zset._core import IntervalCodec, IntervalTable, NotPlain, number_column
from zset.files import State
from zset.indexes.base import SeveralColumns
from zset.indexes.numeric import Direction, may_widen
from zset.interfaces.batches import ask_columns
from zset.interfaces.numeric import marked, number_options

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from zset.interfaces.numeric import Bound
    from zset.interfaces.points import Workers
    from zset.results import Neighbors

    Group = int | str | None

Closed = Literal["left", "right", "both", "neither"]


class IntervalIndex(IntervalTable, SeveralColumns, saved_as="IntervalIndex"):
    """An index of intervals of numbers or times, such as bookings, sessions or genes.

    It finds the intervals that overlap a range, contain a value or lie nearest to one. Two
    intervals overlap if some real number is in both, so an empty interval is stored but never
    found. It is also a mutable mapping from id to (start, end), or to (start, end, group).

    Parameters
    ----------
    start, end : array_like of shape (n,), optional
        The ends of the intervals. With `end=None` the entries are instants. Leave both out for an
        empty index.
    ids : array_like, optional
        A unique id for each row: all int, all str or all UUID. By default, the row numbers.
    groups : int, str or array_like, optional
        A group, such as a room or a chromosome, for all the intervals or for each. If the first
        entries have groups, then every entry and every query needs one, and a query sees only its
        own group.
    closed : {"left", "right", "both", "neither"}, optional
        Which ends belong to an interval. By default "left", as in a Python slice; but "both" for
        instants.
    dtype : dtype, optional
        The type of the ends, as for `NumericIndex`.
    id_type : {int, str, uuid.UUID, numpy.uint64}, optional
        The type of the ids. By default, the first ids decide.
    workers : int, optional
        The most threads to build it with. By default, as for a query.

    Examples
    --------
    >>> booked = zset.IntervalIndex([9, 13], [12, 15], ids=["ann", "bob"], groups="hall")
    >>> booked.overlapping(12, 14, "hall").tolist()
    ['bob']
    >>> booked["eve"] = 11, 14, "loft"
    >>> booked.count_overlapping(11, 14, ["hall", "loft", "yard"])
    array([2, 1, 0])
    """

    __slots__ = ("__weakref__",)
    _value_form = "(start, end) or (start, end, group)", (2, 3)

    def __init__(
        self,
        start: Any = None,
        end: Any = None,
        ids: Any = None,
        groups: Any = None,
        closed: Closed | None = None,
        *,
        dtype: Any = None,
        id_type: type | None = None,
        workers: int | None = None,
    ) -> None:
        if start is None and not (end is None and ids is None and groups is None):
            raise TypeError(
                "start is missing; for an empty index, leave out end, ids and groups too"
            )
        if closed is None:
            closed = "both" if start is not None and end is None else "left"
        if start is not None:
            start = number_column(start, "start")
        codec = IntervalCodec(closed, dtype, widens=may_widen(dtype), values=start)
        IntervalTable.__init__(self, codec, id_type)
        if start is not None:
            self._add_first((start, end, groups), ids, workers)

    @property
    def closed(self) -> Closed:
        """Which ends belong to an interval: "left", "right", "both" or "neither"."""
        closed: Closed = self._codec.closed
        return closed

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The dtype of the ends, or None until the first interval decides it."""
        dtype: np.dtype[Any] | None = self._codec.dtype
        return dtype

    @property
    def aware(self) -> bool:
        """Whether the ends are times with a time zone. Arrays of such times are returned in UTC."""
        return bool(self._codec.aware)

    def add(  # type: ignore[override]
        self,
        start: Any,
        end: Any,
        ids: Any = None,
        groups: Any = None,
        existing_only: bool = False,
        *,
        workers: int | None = None,
    ) -> NDArray[Any]:
        """Insert a batch of intervals, or change those whose ids are already in the index.

        A call that raises changes nothing. O(m log n); a batch of over a tenth of the index
        rebuilds it instead, in O(n + m).

        Parameters
        ----------
        start, end : array_like of shape (m,)
            The ends of the intervals. `end=None` adds instants, if `closed` is "both".
        ids : array_like, optional
            An id for each row. If one is repeated, its last row wins. By default they are new
            integers, above every id that the index has ever held.
        existing_only : bool, default False
            If True, skip the rows whose ids are not in the index.
        groups : int, str or array_like, optional
            A group for all the rows, or for each, if the index has groups.
        workers : int, optional
            The most threads to use for a large batch. By default, as for a query.

        Returns
        -------
        ndarray
            The id of each row.

        Examples
        --------
        >>> zset.IntervalIndex([9], [12]).add([13, 14], [15, 20])
        array([1, 2])
        """
        return self._add((start, end, groups), ids, existing_only, True, False, workers)

    def overlapping(
        self,
        start: Any,
        end: Any,
        groups: Any = None,
        *,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the intervals that overlap a range, or each of a batch.

        A query includes the same ends as the entries do (see `closed`). One that is empty or
        reversed finds nothing. O(log n) a query, and at most that again for each hit.

        Parameters
        ----------
        start, end : scalar or array_like
            The ends of one range, or of a batch. None leaves an end open.
        groups : int, str or array_like, optional
            The group to search, or one for each query. It is required if the index has groups.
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
            For one query, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array for
            query `i`. The ids are in no particular order.

        Examples
        --------
        >>> zset.IntervalIndex([9, 13], [12, 15]).overlapping([12, 12], [13, None]).tolist()
        [[], [1]]
        """
        try:
            if not skip_missing:
                return self._overlapping(start, end, groups, workers, max_hits)
        except NotPlain:
            pass
        columns = {"start": start, "end": end, "groups": groups}
        return ask_columns(self._overlapping, columns, skip_missing, workers, max_hits)

    @overload
    def count_overlapping(
        self, start: Bound, end: Bound, groups: Group = None, **options: Unpack[Workers]
    ) -> int: ...
    @overload
    def count_overlapping(
        self, start: Any, end: Any, groups: Any = None, **options: Unpack[Workers]
    ) -> NDArray[np.int64]: ...
    def count_overlapping(
        self,
        start: Any,
        end: Any,
        groups: Any = None,
        *,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Count the intervals that overlap each range. It is faster than listing them.

        O(log n) a query, and at most that again for each hit that starts before the range.

        Parameters
        ----------
        start, end, groups : scalar or array_like
            The queries, as for `overlapping`.
        skip_missing, workers : optional
            As for `overlapping`.

        Returns
        -------
        int or ndarray
            The count, or an int64 array with one for each query.

        Examples
        --------
        >>> zset.IntervalIndex([9, 13], [12, 15]).count_overlapping(11, 14)
        2
        """
        try:
            if not skip_missing:
                return self._count_overlapping(start, end, groups, workers)
        except NotPlain:
            pass
        columns = {"start": start, "end": end, "groups": groups}
        return ask_columns(self._count_overlapping, columns, skip_missing, workers)

    def containing(
        self,
        values: Any,
        groups: Any = None,
        *,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the intervals that contain a value, or each of a batch.

        O(log n) a value, and at most that again for each hit.

        Parameters
        ----------
        values : scalar or array_like
            One number or time, or a batch.
        groups, skip_missing, workers, max_hits : optional
            As for `overlapping`.

        Returns
        -------
        ndarray or Hits
            For one query, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array for
            query `i`. The ids are in no particular order.

        Examples
        --------
        >>> zset.IntervalIndex([9, 13], [12, 15]).containing([9, 12, 14.5]).tolist()
        [[0], [], [1]]
        """
        try:
            if not skip_missing:
                return self._containing(values, groups, workers, max_hits)
        except NotPlain:
            pass
        columns = {"values": values, "groups": groups}
        return ask_columns(self._containing, columns, skip_missing, workers, max_hits)

    def nearest(
        self,
        values: Any,
        groups: Any = None,
        direction: Direction = "both",
        max_distance: Any = None,
        *,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Neighbors:
        """Find the interval that is nearest to a value, or to each of a batch.

        The distance is to an interval's nearer end, and is 0 between its ends. O(log n) a value, if
        few intervals tie.

        Parameters
        ----------
        values : scalar or array_like
            One number or time, or a batch.
        direction : {"both", "backward", "forward"}, default "both"
            "backward" considers only the intervals that start at or before the value, as an as-of
            join does. "forward" considers only those that end at or after it.
        max_distance : scalar or array_like, optional
            Ignore intervals farther than this: one distance, or one for each value.
        groups, skip_missing, workers : optional
            As for `overlapping`.

        Returns
        -------
        Neighbors
            `(distances, ids)`, in the shape of `values`. Ties, the distances' dtype and missing
            results are as for `NumericIndex.nearest`.

        Examples
        --------
        >>> zset.IntervalIndex([9, 20], [12, 25]).nearest([10, 18], direction="backward")
        Neighbors(distances=array([0, 6], dtype=uint64), ids=array([0, 0]))
        """
        try:
            if not skip_missing:
                return self._nearest(values, groups, max_distance, direction, workers)
        except NotPlain:
            pass
        columns = {"values": values, "groups": groups, "max_distance": max_distance}
        found: Neighbors = ask_columns(self._nearest, columns, skip_missing, direction, workers)
        return found

    def _as_given(self, values: Any) -> Any:
        return marked(values[0], self.aware), marked(values[1], self.aware), *values[2:]

    def _options(self) -> dict[str, Any]:
        codec = self._codec
        options = {"closed": codec.closed, "groups": codec.group_type, "fixed": not codec.widens}
        return number_options(codec) | options

    def _details(self) -> Iterable[str]:
        if self.dtype is not None:
            yield f"{self.dtype}{' UTC' * self.aware}"
        yield f"closed {self.closed}"
        if self._codec.group_type in ("int", "str"):
            yield f"{self._codec.group_type} groups"

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        closed, dtype, aware = options["closed"], options["dtype"], options["aware"]
        codec = IntervalCodec(closed, dtype, aware, not options["fixed"], options["groups"])
        IntervalTable.__init__(self, codec, id_type)

    def _save_values(self, state: State, values: Any) -> None:
        state.columns["start"], state.columns["end"], *groups = values
        if groups:
            state.put_ids(groups[0], "groups")

    def _load_values(self, state: State, ids: Any) -> None:
        kind = {"int": int, "str": str}.get(self._codec.group_type)
        groups = [state.ids(kind, "groups")] if kind else []
        columns = state.columns["start"], state.columns["end"], *groups
        self._add_values(self._as_given(columns), ids)
