"""Numbers and times."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from zset._core import NotPlain, NumberCodec, NumberTable, float_array, number_column
from zset.asynchronous import asynchronous
from zset.indexes.attributes import AttributedIndex
from zset.indexes.base import ArrayIndex
from zset.interfaces.attributes import Where, require_no_attributes
from zset.interfaces.batches import ask_columns
from zset.interfaces.cells import EXACT
from zset.interfaces.numeric import AnyNumericIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.remote.numeric import RemoteNumericIndex
    from zset.results import Neighbors

Direction = Literal["both", "backward", "forward"]


def may_widen(dtype: Any) -> bool:
    """An index of narrow floats holds float64 all the same, so it need not refuse a finer value."""
    narrow = np.float16, np.float32
    return dtype is None or (getattr(dtype, "tz", None) is None and np.dtype(dtype) in narrow)


def _between(low: NDArray[Any], high: NDArray[Any], share: NDArray[np.float64]) -> NDArray[Any]:
    """Interpolate in the steps that `numpy.quantile` takes, so that it rounds the same."""
    with np.errstate(invalid="ignore"):
        gap = (high - low).view(np.uint64) if low.dtype.kind == "i" else high - low
        between: NDArray[Any] = np.where(share < 0.5, low + gap * share, high - gap * (1 - share))
        if low.dtype.kind == "f":  # Anywhere short of an infinite value is infinite too.
            between = np.where(np.isinf(low) | np.isinf(high), low + high, between)
    return between


class NumericIndex(
    NumberTable, AnyNumericIndex, AttributedIndex, ArrayIndex, saved_as="NumericIndex"
):
    """A mapping from id to a number or a time, in (value, id) order, with exact range queries.

    `dtype` is float64, int64, uint64, or a datetime64 or timedelta64 with its unit. Without it,
    the first values decide, and later ones widen it where nothing is lost. Bounds may be of any
    type or unit, and compare as exact numbers. `workers` limits the threads that build it.
    `attributes` are further columns to filter and add up by: a dict or a table of values or, for an
    empty index, of types.

    >>> ages = zset.NumericIndex([25, 18, 35, 67], ids=["Manuel", "Anna", "Jon", "Helen"])
    >>> ages.range(20, 40).tolist(), ages.count([0, 20.5], [30, 99])
    (['Manuel', 'Jon'], array([2, 3]))
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        values: Any = None,
        ids: Any = None,
        dtype: Any = None,
        *,
        attributes: Any = None,
        id_type: type | None = None,
        workers: int | None = None,
    ) -> None:
        if values is not None:
            values = number_column(values)
        NumberTable.__init__(self, NumberCodec(dtype, values, widens=may_widen(dtype)), id_type)
        if values is None and ids is not None:
            raise TypeError("ids need values")
        self._start(values, ids, workers, attributes)

    @staticmethod
    def on(
        client: Any,
        name: str,
        dtype: Any = None,
        *,
        attributes: None = None,
        id_type: type | None = None,
        shards: int = 1,
        missing: str = "raise",
    ) -> RemoteNumericIndex:
        """Open or create the index called `name` on Redis, through a redis-py client. O(shards).

        >>> zset.NumericIndex.on(client, "ages", dtype="int64").add([31])
        array([0])
        """
        from zset.remote.numeric import RemoteNumericIndex

        require_no_attributes(attributes)
        codec = NumberCodec(dtype)
        return RemoteNumericIndex(client, name, NumericIndex, codec, id_type, shards, missing)

    on_async = asynchronous(on)

    def nearest(
        self,
        values: Any,
        direction: Direction = "both",
        max_distance: Any = None,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Neighbors:
        """Find the entry nearest to each value, or the nearest at or before it, or at or after it.

        Ties go to the lowest id but, for "backward", to the highest, as `pandas.merge_asof` takes
        the last row. Distances are uint64 between integers, timedelta64 between times, and float64
        otherwise. Where nothing is within `max_distance`, `found` is false, and the distance is the
        greatest uint64, NaT or inf. O(log n) a value.

        >>> zset.NumericIndex([10, 20, 20]).nearest([5, 19, 25], "backward").tolist()
        [[], [(0, 9)], [(2, 5)]]
        """
        try:
            if not skip_missing:
                return self._nearest(values, max_distance, direction, workers, where)
        except NotPlain:
            pass
        columns = {"values": values, "max_distance": max_distance}
        found: Neighbors = ask_columns(
            self._nearest, columns, skip_missing, direction, workers, where=where
        )
        return found

    def quantile(
        self,
        q: Any,
        method: Literal["linear", "lower", "higher", "nearest", "midpoint"] = "linear",
    ) -> Any:
        """Return the value a fraction `q` of the way up by rank, or one for each of an array.

        It is what `numpy.quantile` gives for the values. Times come as datetime64, in UTC if they
        have a zone. O(log n) each.

        >>> zset.NumericIndex([25, 18, 35, 67]).quantile([0.5, 1])
        array([30., 67.])
        """
        fractions = float_array(np.ravel(q) if np.ndim(q) > 2 else q, "q", EXACT)
        low, high, ranks = self._either_side(fractions)
        if method in ("linear", "midpoint"):
            share = ranks % 1 if method == "linear" else np.ceil(ranks % 1) / 2
            values = _between(low, high, share)
        elif method in ("lower", "higher", "nearest"):
            upper = np.around(ranks) > ranks if method == "nearest" else method == "higher"
            values = np.where(upper, high, low)
        else:
            known = "'linear', 'lower', 'higher', 'nearest' or 'midpoint'"
            raise ValueError(f"method must be {known}, not {method!r}")
        return values.reshape(np.shape(q))[()]

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        fixed = not self._codec.widens and options["dtype"] != "float64"  # None is wider than that.
        return options | {"fixed": True} if fixed else options

    def _initialise(self, id_type: type | None, fixed: bool = False, **options: Any) -> None:
        codec = NumberCodec(options["dtype"], None, options["aware"], widens=not fixed)
        NumberTable.__init__(self, codec, id_type)
