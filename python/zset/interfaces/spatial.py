"""The queries of a SpatialIndex."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from zset._core import NotPlain
from zset.interfaces.cells import DOWN, UP
from zset.interfaces.points import PointIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from zset._core import SpatialCodec
    from zset.interfaces.attributes import Where
    from zset.interfaces.points import Filters, Limits, Matching, Options
    from zset.results import Hits, Neighbors

    # An array's type does not tell one query from a batch, so for arrays the result is Any.
    Point = Sequence[float]
    Points = Sequence[Iterable[float | None]]
    Corner = Sequence[float | None] | None

Metric = Literal["euclidean", "manhattan", "chebyshev"] | None


class AnySpatialIndex(PointIndex):
    """The type of a `SpatialIndex` in memory, and of one on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def _codec(self) -> SpatialCodec: ...

    @property
    def dims(self) -> int:
        """The number of coordinates that a point has."""
        return self._codec.dims

    @property
    def metric(self) -> Metric:
        """How distance is measured: "euclidean", "manhattan", "chebyshev" or None."""
        return self._codec.metric

    @property
    def period(self) -> tuple[float | None, ...] | None:
        """The period of each axis, None for an open one; or None if all are, or it is slanted."""
        return self._codec.period

    @property
    def cell(self) -> NDArray[np.float64] | None:
        """A copy of the lattice vectors, (d, d); or None if there is neither cell nor period."""
        return self._codec.cell

    @property
    def periodic(self) -> tuple[bool, ...]:
        """Whether distances wrap along each row of the cell."""
        return self._codec.periodic

    def nearest(
        self,
        points: Any,
        k: int | None = None,
        max_distance: Any = None,
        *,
        exclude: Any = None,
        among: Any = None,
        where: Where = None,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Neighbors:
        """Find the nearest point to each query, or the `k` nearest, by (distance, id).

        Returns `Neighbors`, (distances, ids), of shape (m,) without `k` and (m, k) with it. A place
        with no neighbour within `max_distance` holds inf and `zset.MISSING`. `exclude` is an id or
        a row of ids that each query may not return; `among` is the ids that all may, or a mask over
        ids that are row numbers. `where` is a dict of conditions on attributes. With
        `skip_missing`, a query with a NaN or a null finds nothing. O(log n + k log k) a query.

        >>> index = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]])
        >>> index.nearest([[3, 0], [9, 8]])
        Neighbors(distances=array([3., 1.]), ids=array([0, 2]))
        """
        among = among if among is None else self._ids_among(among)
        try:
            if not skip_missing:
                return self._nearest(
                    points, k, max_distance, exclude, among, workers, max_hits, where
                )
        except NotPlain:
            pass
        asked = self._reader("points", skip=skip_missing).read(points)
        options = among, workers, max_hits
        return self._ask_nearest(
            asked, k, max_distance, exclude, skip_missing, *options, where=where
        )

    @overload
    def within(self, points: Point, radius: Any, **options: Unpack[Options]) -> NDArray[Any]: ...
    @overload
    def within(self, points: Points, radius: Any, **options: Unpack[Options]) -> Hits: ...
    @overload
    def within(self, points: Any, radius: Any, **options: Unpack[Options]) -> Any: ...
    def within(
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
        """Find the points at most `radius` from each query, in no order.

        Returns `Hits`, or an array of ids for a single query. O(log n + hits) a query.

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).within([[3, 0], [0, 9]], 3).counts
        array([1, 0])
        """
        among = among if among is None else self._ids_among(among)
        try:
            if not skip_missing:
                return self._within(points, radius, exclude, among, workers, max_hits, where)
        except NotPlain:
            pass
        asked = self._reader("points", skip=skip_missing).read(points)
        options = among, workers, max_hits
        return self._ask_near(
            self._within, asked, radius, exclude, skip_missing, *options, where=where
        )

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
        """Find the points at most `radius` from each query, with distances, nearest first.

        Returns `Hits`, or `Neighbors` for a single query. O(log n + hits log hits) a query.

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
        """Count the points at most `radius` from each query, without listing them.

        O(log n + the points near the edge) a query.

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
        """Find the points in each box, edges included, in no order. inf or None is an open side.

        Returns `Hits`, or an array of ids for a single box. O(log n + hits) a box.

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
        """Count the points in each box, without listing them.

        O(log n + the points near the edge) a box.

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
        """Add up an attribute over the points at most `radius` from each query.

        Sums of ints and bools are exact int64, or raise `OverflowError`. It costs about what
        `count_within` does: O(log n + the points near the edge) a query.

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
        """Add up an attribute over the points in each box, as `sum_within` does over a ball.

        O(log n + the points near the edge) a box.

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
        """Remove the points in one box, edges included, and return their ids, atomically.

        An index on Redis refuses. O(log n) for each point removed.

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
        """Empty unless there is a cell that `period` does not describe."""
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
