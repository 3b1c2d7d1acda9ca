"""Boxes in 1 to 4 dimensions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from zset._core import BoxTable, NotPlain, is_grid
from zset.files import State
from zset.indexes.attributes import AttributedIndex
from zset.indexes.base import SeveralColumns
from zset.interfaces.batches import Hook
from zset.interfaces.cartesian import CartesianIndex
from zset.interfaces.cells import DOWN, EXACT, UP
from zset.interfaces.coordinates import Labels, PointReader, Points, first_points, ids_for
from zset.interfaces.corners import box_codec, corner_labels, index_labels

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from zset.interfaces.attributes import Where
    from zset.interfaces.cartesian import Corner, Point
    from zset.interfaces.cartesian import Points as Rows
    from zset.interfaces.points import Limits, Matching
    from zset.results import Hits, Pairs


class BoxIndex(BoxTable, CartesianIndex, AttributedIndex, SeveralColumns, saved_as="BoxIndex"):
    """An index of axis-aligned boxes in 1 to 4 dimensions, which does the work of an R-tree.

    It finds the boxes that overlap a window, contain a point or lie nearest to one. Edges count, so
    boxes that touch overlap. Boxes of any sizes can be added, moved and removed at any time, with
    no rebuild. It is also a mutable mapping from id to (low, high).

    Parameters
    ----------
    low, high : array_like of shape (n, d), optional
        Each box's corner with the least coordinates, and that with the greatest, in any form that
        `SpatialIndex` takes points in. For Shapely's `bounds`, give `bounds[:, :2]` and `bounds[:,
        2:]`.
    ids : array_like, optional
        A unique id for each row: all int, all str or all UUID. By default, the row numbers.
    dims : int, optional
        The number of coordinates of a corner. It is needed for an empty index.
    attributes : dict or DataFrame, optional
        Up to 8 more columns, to filter by with `where=` and to add up. Give each as a column or as
        one value for all rows or, for an empty index, as a type.
    id_type : {int, str, uuid.UUID, numpy.uint64}, optional
        The type of the ids. By default, the first ids decide.
    workers : int, optional
        The most threads to build it with. By default, as for a query.

    Examples
    --------
    >>> rooms = zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]], ids=["hall", "kitchen"])
    >>> rooms.containing([5, 1]).tolist()
    ['kitchen']
    >>> rooms["porch"] = (0, -2), (2, -1)
    >>> rooms.nearest([1, -5]).tolist()
    [('porch', 3.0)]
    """

    __slots__ = ("__weakref__",)
    _value_form = "(low, high)", (2,)

    def __init__(
        self,
        low: Any = None,
        high: Any = None,
        ids: Any = None,
        *,
        dims: int | None = None,
        attributes: Any = None,
        id_type: type | None = None,
        workers: int | None = None,
    ) -> None:
        if (low is None) != (high is None) or (low is None and (dims is None or ids is not None)):
            raise TypeError(
                "give both low and high, the boxes' corners, or only dims= for an empty index"
            )
        corners: dict[str, Any] = {} if low is None else {"low": low, "high": high}
        labels: Labels = {}
        for name, corner in corners.items():
            corners[name], dims = first_points(corner, name, dims)
            if isinstance(corners[name], Points):
                labels = index_labels(name, corners[name].labels) | labels
        self._initialise(id_type, dims=dims, **labels)
        self._start(
            tuple(corners.values()) or None, ids_for(corners.get("low"), ids), workers, attributes
        )

    def add(  # type: ignore[override]
        self,
        low: Any,
        high: Any,
        ids: Any = None,
        existing_only: bool = False,
        *,
        attributes: Any = None,
        workers: int | None = None,
    ) -> NDArray[Any]:
        """Insert a batch of boxes, or move those whose ids are already in the index.

        A call that raises changes nothing. O(m log n); a batch of over a tenth of the index
        rebuilds it instead, in O(n + m).

        Parameters
        ----------
        low, high : array_like of shape (m, d)
            The boxes' corners, as for the constructor.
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
        >>> zset.BoxIndex(dims=2).add([[0, 0], [4, 0]], [[4, 3], [9, 3]])
        array([0, 1])
        """
        if is_grid(ids):
            low = self._reader("low").entries(low)
            ids = ids_for(low, ids)
        return self._add((low, high), ids, existing_only, True, False, workers, attributes)

    @overload
    def overlapping(self, low: Corner, high: Corner, **options: Unpack[Limits]) -> NDArray[Any]: ...
    @overload
    def overlapping(self, low: Rows, high: Rows, **options: Unpack[Limits]) -> Hits: ...
    @overload
    def overlapping(self, low: Any, high: Any, **options: Unpack[Limits]) -> Any: ...
    def overlapping(
        self,
        low: Any,
        high: Any,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the boxes that overlap or touch a query box, or each of a batch.

        A query whose `low` is above its `high` finds nothing. O(log n + hits) a query.

        Parameters
        ----------
        low, high : array_like of shape (d,) or (m, d)
            The corners with the least and the greatest coordinates, of one box or of a batch. None
            or an infinity leaves a side open.
        where, skip_missing, workers, max_hits : optional
            As for `nearest`.

        Returns
        -------
        ndarray or Hits
            For one query, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array for
            query `i`. The ids are in no particular order.

        Examples
        --------
        >>> zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]]).overlapping([5, 3], [6, None])
        array([1])
        """
        try:
            if not skip_missing:
                return self._overlapping((low, high), workers, max_hits, where)
        except NotPlain:
            pass
        return self._ask_boxes(
            self._overlapping, (low, high), skip_missing, workers, max_hits, where=where
        )

    @overload
    def count_overlapping(self, low: Corner, high: Corner, **options: Unpack[Matching]) -> int: ...
    @overload
    def count_overlapping(
        self, low: Rows, high: Rows, **options: Unpack[Matching]
    ) -> NDArray[np.int64]: ...
    @overload
    def count_overlapping(self, low: Any, high: Any, **options: Unpack[Matching]) -> Any: ...
    def count_overlapping(
        self,
        low: Any,
        high: Any,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Count the boxes that overlap each query box. It is faster than listing them.

        O(log n + the boxes near its edge) a query.

        Parameters
        ----------
        low, high : array_like
            The query boxes, as for `overlapping`.
        where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        int or ndarray
            The count, or an int64 array with one for each query.

        Examples
        --------
        >>> zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]]).count_overlapping([4, 1], [5, 2])
        2
        """
        try:
            if not skip_missing:
                return self._count_overlapping((low, high), workers, where)
        except NotPlain:
            pass
        return self._ask_boxes(
            self._count_overlapping, (low, high), skip_missing, workers, where=where
        )

    def sum_overlapping(
        self,
        name: str,
        low: Any,
        high: Any,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Add up an attribute over the boxes that overlap each query box.

        O(log n + the boxes near its edge) a query.

        Parameters
        ----------
        name : str
            The attribute to add up: numbers, bools or durations.
        low, high : array_like
            The query boxes, as for `overlapping`.
        where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        number or ndarray
            The sum, or an array with one for each query. A sum of integers or bools is exact, and
            raises `OverflowError` beyond int64.

        Examples
        --------
        >>> rooms = zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]], attributes={"lamps": [1, 3]})
        >>> rooms.sum_overlapping("lamps", [4, 1], [5, 2])
        4
        """
        try:
            if not skip_missing:
                return self._sum_overlapping((low, high), workers, name, where)
        except NotPlain:
            pass
        return self._ask_boxes(
            self._sum_overlapping, (low, high), skip_missing, workers, name, where=where
        )

    @overload
    def inside(self, low: Corner, high: Corner, **options: Unpack[Limits]) -> NDArray[Any]: ...
    @overload
    def inside(self, low: Rows, high: Rows, **options: Unpack[Limits]) -> Hits: ...
    @overload
    def inside(self, low: Any, high: Any, **options: Unpack[Limits]) -> Any: ...
    def inside(
        self,
        low: Any,
        high: Any,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the boxes that lie wholly inside each query box. O(log n + hits) a query.

        Parameters
        ----------
        low, high : array_like
            The query boxes, as for `overlapping`.
        where, skip_missing, workers, max_hits : optional
            As for `nearest`.

        Returns
        -------
        ndarray or Hits
            For one query, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array for
            query `i`. The ids are in no particular order.

        Examples
        --------
        >>> zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]]).inside([0, 0], [5, 5])
        array([0])
        """
        try:
            if not skip_missing:
                return self._inside((low, high), workers, max_hits, where)
        except NotPlain:
            pass
        return self._ask_boxes(
            self._inside, (low, high), skip_missing, workers, max_hits, where=where
        )

    @overload
    def containing(self, points: Point, **options: Unpack[Limits]) -> NDArray[Any]: ...
    @overload
    def containing(self, points: Rows, **options: Unpack[Limits]) -> Hits: ...
    @overload
    def containing(self, points: Any, **options: Unpack[Limits]) -> Any: ...
    def containing(
        self,
        points: Any,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the boxes that contain each point, edges included. O(log n + hits) a point.

        Parameters
        ----------
        points : array_like of shape (d,) or (m, d)
            One query point, or a batch with a row for each. A DataFrame, Shapely points and a grid
            of shape (..., d) also work.
        where, skip_missing, workers, max_hits : optional
            As for `nearest`.

        Returns
        -------
        ndarray or Hits
            For one query, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array for
            query `i`. The ids are in no particular order.

        Examples
        --------
        >>> zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]]).containing([[4, 1], [5, 5]]).counts
        array([2, 0])
        """
        try:
            if not skip_missing:
                return self._containing(points, workers, max_hits, where)
        except NotPlain:
            pass

        def hook(queries: Any, reach: None, exclude: None, where: Where = None) -> Any:
            return self._containing(queries, workers, max_hits, where)

        asked = self._reader("points", skip=skip_missing).read(points)
        return self._ask_near(hook, asked, None, None, skip_missing, where=where)

    def pairs(
        self,
        *,
        among: Any = None,
        where: Where = None,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Pairs:
        """Find every pair of boxes that overlap or touch.

        Each pair is listed once, in no particular order. O(n log n + p), for p pairs.

        Parameters
        ----------
        among, where : optional
            Restrict the boxes that take part, as for `nearest`. Both boxes of a pair must qualify.
        workers, max_hits : int, optional
            As for `nearest`.

        Returns
        -------
        Pairs
            `ids` of shape (p, 2), with the lower id first, and `distances`, which are all 0.

        Examples
        --------
        >>> zset.BoxIndex([[0], [4], [7]], [[4], [5], [9]]).pairs().ids
        array([[0, 1]])
        """
        among = among if among is None else self._ids_among(among)
        return self._overlapping_pairs(among, workers, max_hits, where)

    def _ask_boxes(
        self, hook: Hook, corners: tuple[Any, ...], skip: bool, *options: Any, where: Where = None
    ) -> Any:
        """As in the base class, but refuse a side that lies wholly between two adjacent floats.

        Its ends are rounded inward, so it would seem reversed, and wrongly find nothing.
        """
        batch, (low, high) = self._corner_rows(corners, skip, where)
        if (low > high).any():
            below, above = self._corner_rows(corners, skip, where, (DOWN, UP))[1]
            if ((low > high) & (below == high) & (above == low)).any():
                raise ValueError(
                    "low and high: float64 holds neither, nor any number between them; "
                    "round the bounds to floats first"
                )
        return batch.ask(hook, (low, high), *options)

    def _reader(self, argument: str, rounding: int = EXACT, skip: bool = False) -> PointReader:
        labels = corner_labels(argument, self._codec.labels)
        return PointReader(argument, self.dims, lambda _: labels, False, rounding, skip)

    def _as_given(self, values: Any) -> Any:
        labels = self._codec.labels
        return tuple(
            Points(corners, corner_labels(name, labels))
            for name, corners in zip(("low", "high"), values)
        )

    def _options(self) -> dict[str, Any]:
        return {"dims": self.dims} | super()._options()

    def _details(self) -> Iterable[str]:
        yield f"{self.dims}-D"
        yield from self._label_details()

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        BoxTable.__init__(self, box_codec(**options), id_type)

    def _save_values(self, state: State, values: Any) -> None:
        state.columns["low"], state.columns["high"] = values

    def _saved_values(self, state: State) -> Any:
        return state.columns["low"], state.columns["high"]
