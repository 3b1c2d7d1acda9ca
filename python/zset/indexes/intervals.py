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
    """Finds the intervals that overlap a range, hold a value or lie nearest to one.

    It maps each id to (start, end), or to (start, end, group). Its answers are exact.

    Ends are numbers or times, with a `dtype` as in `NumericIndex`. `closed` says which ends belong
    to an interval: "left" (the default), "right", "both" or "neither". With `end=None` the entries
    are instants, and it is "both". Two intervals overlap when some real number is in both, so an
    empty one is held but never found.

    A group is an int or a str, such as a room or a chromosome. The first entries decide whether all
    have one. If so, each query gives one too, and sees only that group.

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
            raise TypeError("give start, or no columns at all for an empty index")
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
        """Whether the ends are times with a zone. Arrays of them are given in UTC."""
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
        """Insert intervals, or move the ids that are there already, and return the ids.

        `end=None` adds instants. `groups` is one group for all, or one for each. Omitted ids count
        up from above every id seen. The last of a repeated id wins. With `existing_only`, ids that
        are absent are passed over. O(m log n), or O(n + m) for a batch of more than a tenth of the
        index.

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
        """Find the intervals that overlap each query, in no order.

        Returns `Hits`, or an array of ids for a single query. A query is closed as the entries are,
        None is an open end, and an empty or reversed one finds nothing. With `skip_missing`, so
        does one with a NaN, NaT or null. O(log n) a query, and at most that again for each hit.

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
        """Count the intervals that overlap each query, without listing them.

        O(log n) a query, and at most that again for each hit that starts before it.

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
        """Find the intervals that hold each value, in no order.

        Returns `Hits`, or an array of ids for a single value. O(log n) a value, and at most that
        again for each hit.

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
        """Find the interval nearest to each value: by its nearer end, and at 0 between its ends.

        "backward" considers those that start at or before the value, and "forward" those that end
        at or after it. Ties and distances are as in `NumericIndex.nearest`. O(log n) a value, where
        few tie.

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
