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
    """Whether an index created with `dtype` may move to a wider one.

    float16 and float32 may, since they are stored as float64 anyway.
    """
    narrow = np.float16, np.float32
    return dtype is None or (getattr(dtype, "tz", None) is None and np.dtype(dtype) in narrow)


def _between(low: NDArray[Any], high: NDArray[Any], share: NDArray[np.float64]) -> NDArray[Any]:
    """Interpolate with the same operations as `numpy.quantile`, so that it rounds the same."""
    with np.errstate(invalid="ignore"):
        gap = (high - low).view(np.uint64) if low.dtype.kind == "i" else high - low
        between: NDArray[Any] = np.where(share < 0.5, low + gap * share, high - gap * (1 - share))
        if low.dtype.kind == "f":  # Anywhere short of an infinite value is infinite too.
            between = np.where(np.isinf(low) | np.isinf(high), low + high, between)
    return between


class NumericIndex(
    NumberTable, AnyNumericIndex, AttributedIndex, ArrayIndex, saved_as="NumericIndex"
):
    """An index of numbers or times, for range queries, counts and ranks.

    It does the work of a sorted array and `searchsorted`, for values that keep changing. It is also
    a mutable mapping from id to value, which iterates in order of value, and then of id. The bounds
    of a query may be of any type or unit, and are compared exactly.

    Parameters
    ----------
    values : array_like of shape (n,), optional
        Numbers, times or durations, with no NaN or NaT. Leave it out for an empty index.
    ids : array_like, optional
        A unique id for each row: all int, all str or all UUID. By default, the row numbers.
    dtype : dtype, optional
        float64, int64, uint64, or a datetime64 or timedelta64 with its unit. A value that it cannot
        hold exactly raises `ValueError`. By default the first values decide, and the index widens
        its dtype for later ones if that loses nothing.
    attributes : dict or DataFrame, optional
        Up to 8 more columns, to filter by with `where=` and to add up. Give each as a column or as
        one value for all rows or, for an empty index, as a type.
    id_type : {int, str, uuid.UUID, numpy.uint64}, optional
        The type of the ids. By default, the first ids decide.
    workers : int, optional
        The most threads to build it with. By default, as for a query.

    Examples
    --------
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
            raise TypeError("ids were given without values; for an empty index, leave out both")
        self._start(values, ids, workers, attributes)

    def add(
        self,
        values: Any,
        ids: Any = None,
        existing_only: bool = False,
        *,
        attributes: Any = None,
        workers: int | None = None,
    ) -> NDArray[Any]:
        """Insert a batch of values, or change those whose ids are already in the index.

        A call that raises changes nothing. O(m log n); a batch of over a tenth of the index
        rebuilds it instead, in O(n + m).

        Parameters
        ----------
        values : array_like of shape (m,)
            Numbers, times or durations.
        ids : array_like, optional
            An id for each row. If one is repeated, its last row wins. By default they are new
            integers, above every id that the index has ever held.
        existing_only : bool, default False
            If True, skip the rows whose ids are not in the index.
        attributes : dict or DataFrame, optional
            A column, or one value, for each attribute to set. An attribute that is left out keeps
            its value, so a new id needs them all.
        workers : int, optional
            The most threads to use for a large batch. By default, as for a query.

        Returns
        -------
        ndarray
            The id of each row.

        Examples
        --------
        >>> ages = zset.NumericIndex([25, 18, 35])
        >>> ages.add([26, 40], ids=[0, 7]), ages[0]
        (array([0, 7]), 26)
        """
        return self._add(values, ids, existing_only, True, False, workers, attributes)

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
        """Open or create an index on Redis, which many processes can share. O(shards).

        Parameters
        ----------
        client : redis.Redis or redis.RedisCluster
            The connection. For an asyncio client, use `on_async`.
        name : str
            The name to open. If it exists, the options must match those that it was created with.
        dtype : dtype, optional
            As for the constructor, except that it never widens on Redis. By default the first
            values decide, so give "float64" if they may be integers and later ones may not.
        attributes : None
            Not supported on Redis.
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
        RemoteNumericIndex
            A handle with the methods of a `NumericIndex`, except for `nearest` and `quantile`.

        Examples
        --------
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
        """Find the entry that is nearest to a value, or to each of a batch.

        Ties go to the lowest id; but for "backward" to the highest, as `pandas.merge_asof` takes
        the last row. It is not available on Redis. O(log n) a value.

        Parameters
        ----------
        values : scalar or array_like
            One number or time, or a batch.
        direction : {"both", "backward", "forward"}, default "both"
            "backward" considers only the entries at or below the value, as an as-of join does.
            "forward" considers only those at or above it.
        max_distance : scalar or array_like, optional
            Ignore entries farther than this: one distance, or one for each value.
        where, skip_missing, workers : optional
            As for `range`.

        Returns
        -------
        Neighbors
            `(distances, ids)`, in the shape of `values`. Distances are uint64 between integers,
            timedelta64 between times, and otherwise float64. Where nothing is found, `found` is
            False, and the distance is the greatest uint64, NaT or inf.

        Examples
        --------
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
        """Return quantiles of the values, as `numpy.quantile` would.

        It is not available on Redis. O(log n) each.

        Parameters
        ----------
        q : float or array_like
            Fractions from 0 to 1. The median is 0.5.
        method : {"linear", "lower", "higher", "nearest", "midpoint"}, default "linear"
            What to return for a quantile that falls between two values, as in NumPy.

        Returns
        -------
        scalar or ndarray
            The quantiles, in the shape of `q`. Times are datetime64, in UTC if they have a time
            zone.

        Examples
        --------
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
        fixed = not self._codec.widens and options["dtype"] != "float64"  # Nothing is wider.
        return options | {"fixed": True} if fixed else options

    def _initialise(self, id_type: type | None, fixed: bool = False, **options: Any) -> None:
        codec = NumberCodec(options["dtype"], None, options["aware"], widens=not fixed)
        NumberTable.__init__(self, codec, id_type)
