"""The queries of a SpatialIndex."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from zset._core import NotPlain
from zset.interfaces.cartesian import CartesianIndex
from zset.interfaces.cells import DOWN, UP
from zset.interfaces.points import PointIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from zset._core import SpatialCodec
    from zset.interfaces.attributes import Where
    from zset.interfaces.cartesian import Corner, Point, Points
    from zset.interfaces.points import Filters, Limits, Matching, Options
    from zset.results import Hits, Neighbors


Metric = Literal["euclidean", "manhattan", "chebyshev"] | None


class AnySpatialIndex(CartesianIndex, PointIndex):
    """The type of a `SpatialIndex` in memory, and of one on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def _codec(self) -> SpatialCodec: ...

    @property
    def metric(self) -> Metric:
        """How distance is measured: "euclidean", "manhattan", "chebyshev" or None."""
        return self._codec.metric

    @property
    def period(self) -> tuple[float | None, ...] | None:
        """The period of each axis, with None for an axis that does not wrap.

        The property itself is None if no axis wraps, or if the cell is slanted.
        """
        return self._codec.period

    @property
    def cell(self) -> NDArray[np.float64] | None:
        """A copy of the lattice vectors, of shape (d, d), or None if there is no cell or period."""
        return self._codec.cell

    @property
    def periodic(self) -> tuple[bool, ...]:
        """Whether distances wrap along each row of the cell."""
        return self._codec.periodic

    @overload
    def nearest_within(
        self, points: Point, radius: Any, **options: Unpack[Options]
    ) -> Neighbors: ...
    @overload
    def nearest_within(self, points: Points, radius: Any, **options: Unpack[Options]) -> Hits: ...
    @overload
    def nearest_within(self, points: Any, radius: Any, **options: Unpack[Options]) -> Any: ...
    def nearest_within(
        self,
        points: Any,
        radius: Any,
        *,
        exclude: Any = None,
        among: Any = None,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the points within a radius of each query, with their distances, nearest first.

        O(log n + hits log hits) a query.

        Parameters
        ----------
        points, radius : array_like
            The queries, as for `within`.
        exclude, among, where, skip_missing, workers, max_hits : optional
            As for `nearest`.

        Returns
        -------
        Neighbors or Hits
            For one query, `(distances, ids)`. For a batch, `Hits` with `distances`. Each query's
            hits are sorted by distance, and then by id.

        Examples
        --------
        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).nearest_within([3, 0], 4)
        Neighbors(distances=array([3., 4.]), ids=array([0, 1]))
        """
        among = among if among is None else self._ids_among(among)
        try:
            if not skip_missing:
                return self._nearest_within(
                    points, radius, exclude, among, workers, max_hits, where
                )
        except NotPlain:
            pass
        asked = self._reader("points", skip=skip_missing).read(points)
        options = among, workers, max_hits
        return self._ask_near(
            self._nearest_within, asked, radius, exclude, skip_missing, *options, where=where
        )

    @overload
    def count_within(self, points: Point, radius: Any, **options: Unpack[Filters]) -> int: ...
    @overload
    def count_within(
        self, points: Points, radius: Any, **options: Unpack[Filters]
    ) -> NDArray[np.int64]: ...
    @overload
    def count_within(self, points: Any, radius: Any, **options: Unpack[Filters]) -> Any: ...
    def count_within(
        self,
        points: Any,
        radius: Any,
        *,
        exclude: Any = None,
        among: Any = None,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Count the points within a radius of each query. It is faster than listing them.

        O(log n + the points near the edge) a query.

        Parameters
        ----------
        points, radius : array_like
            The queries, as for `within`.
        exclude, among, where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        int or ndarray
            The count, or an int64 array with one for each query.

        Examples
        --------
        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).count_within([3, 0], 4)
        2
        """
        among = among if among is None else self._ids_among(among)
        try:
            if not skip_missing:
                return self._count_within(points, radius, exclude, among, workers, where)
        except NotPlain:
            pass
        asked = self._reader("points", skip=skip_missing).read(points)
        options = among, workers
        return self._ask_near(
            self._count_within, asked, radius, exclude, skip_missing, *options, where=where
        )

    @overload
    def box(self, low: Corner, high: Corner, **options: Unpack[Limits]) -> NDArray[Any]: ...
    @overload
    def box(self, low: Points, high: Points, **options: Unpack[Limits]) -> Hits: ...
    @overload
    def box(self, low: Any, high: Any, **options: Unpack[Limits]) -> Any: ...
    def box(
        self,
        low: Any,
        high: Any,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the points in an axis-aligned box, or in each of a batch. Edges are included.

        O(log n + hits) a box.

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
        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).box([1, 1], [5, None])
        array([1])
        """
        try:
            if not skip_missing:
                return self._box((low, high), workers, max_hits, where)
        except NotPlain:
            pass
        return self._ask_boxes(self._box, (low, high), skip_missing, workers, max_hits, where=where)

    @overload
    def count_box(self, low: Corner, high: Corner, **options: Unpack[Matching]) -> int: ...
    @overload
    def count_box(
        self, low: Points, high: Points, **options: Unpack[Matching]
    ) -> NDArray[np.int64]: ...
    @overload
    def count_box(self, low: Any, high: Any, **options: Unpack[Matching]) -> Any: ...
    def count_box(
        self,
        low: Any,
        high: Any,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Count the points in each box. It is faster than listing them.

        O(log n + the points near the edge) a box.

        Parameters
        ----------
        low, high : array_like
            The boxes, as for `box`.
        where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        int or ndarray
            The count, or an int64 array with one for each query.

        Examples
        --------
        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).count_box([1, 1], [9, 9])
        2
        """
        try:
            if not skip_missing:
                return self._count_box((low, high), workers, where)
        except NotPlain:
            pass
        return self._ask_boxes(self._count_box, (low, high), skip_missing, workers, where=where)

    def sum_within(
        self,
        name: str,
        points: Any,
        radius: Any,
        *,
        exclude: Any = None,
        among: Any = None,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Add up an attribute over the points within a radius of each query.

        It costs about as much as `count_within`: O(log n + the points near the edge) a query.

        Parameters
        ----------
        name : str
            The attribute to add up: numbers, bools or durations.
        points, radius : array_like
            The queries, as for `within`.
        exclude, among, where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        number or ndarray
            The sum, or an array with one for each query. A sum of integers or bools is exact, and
            raises `OverflowError` beyond int64.

        Examples
        --------
        >>> towns = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]], attributes={"people": [5, 20, 7]})
        >>> towns.sum_within("people", [3, 0], 4)
        25
        """
        among = among if among is None else self._ids_among(among)
        try:
            if not skip_missing:
                return self._sum_within(points, radius, exclude, among, workers, name, where)
        except NotPlain:
            pass
        asked = self._reader("points", skip=skip_missing).read(points)
        options = among, workers, name
        return self._ask_near(
            self._sum_within, asked, radius, exclude, skip_missing, *options, where=where
        )

    def sum_box(
        self,
        name: str,
        low: Any,
        high: Any,
        *,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Add up an attribute over the points in each box.

        O(log n + the points near the edge) a box.

        Parameters
        ----------
        name : str
            The attribute to add up: numbers, bools or durations.
        low, high : array_like
            The boxes, as for `box`.
        where, skip_missing, workers : optional
            As for `nearest`.

        Returns
        -------
        number or ndarray
            The sum, or an array with one for each query. A sum of integers or bools is exact, and
            raises `OverflowError` beyond int64.

        Examples
        --------
        >>> towns = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]], attributes={"people": [5, 20, 7]})
        >>> towns.sum_box("people", [1, 1], [9, 9])
        27
        """
        try:
            if not skip_missing:
                return self._sum_box((low, high), workers, name, where)
        except NotPlain:
            pass
        return self._ask_boxes(self._sum_box, (low, high), skip_missing, workers, name, where=where)

    def pop_box(self, low: Any, high: Any, *, where: Where = None) -> NDArray[Any]:
        """Remove the points in one box, atomically. Edges are included.

        It is not available on Redis. O(log n) for each point removed.

        Parameters
        ----------
        low, high : array_like of shape (d,)
            The box, as for `box`.
        where : dict, optional
            Conditions on attributes, as for `nearest`. Only the points that meet them are removed.

        Returns
        -------
        ndarray
            The ids that were removed.

        Examples
        --------
        >>> index = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]])
        >>> index.pop_box([1, 1], [5, None]), len(index)
        (array([1]), 2)
        """
        try:
            return self._pop_box((low, high), where)
        except NotPlain:
            pass
        corners = (
            self._reader(name, rounding).read([None] * self.dims if corner is None else corner)
            for name, corner, rounding in (("low", low, UP), ("high", high, DOWN))
        )
        return self._pop_box(tuple(corner.array for corner in corners), where)

    def _options(self) -> dict[str, Any]:
        space = {"dims": self.dims, "metric": self.metric, "period": self.period}
        return space | self._cell_options() | super()._options()

    def _cell_options(self) -> dict[str, Any]:
        """Return the options that save the cell: none, if `period` already describes it."""
        cell, sides = self.cell, [side or 0 for side in self.period or ()]
        if cell is None or np.array_equal(cell, np.diag(sides)):
            return {}
        return {"period": None, "cell": cell.tolist(), "periodic": self.periodic}

    def _details(self) -> Iterable[str]:
        yield f"{self.dims}-D"
        yield self.metric or "no metric"
        if cell := self._cell_options():
            yield f"cell {cell['cell']}, periodic {self.periodic}"
        elif self.period:
            yield f"period {self.period}"
        yield from self._label_details()
