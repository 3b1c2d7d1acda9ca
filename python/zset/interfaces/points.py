"""What indexes of points share, in any space."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

from zset.interfaces.mapping import BatchIndex

if TYPE_CHECKING:
    from zset.results import Neighbors, Pairs


class Workers(TypedDict, total=False):
    workers: int | None


class Limits(Workers, total=False):
    max_hits: int | None


class Filters(Workers, total=False):
    exclude: Any
    among: Any


class Options(Filters, Limits, total=False):
    """With the classes above, the keywords that the overloads of a query have in common."""


class PointIndex(BatchIndex):
    __slots__ = ()

    if TYPE_CHECKING:  # Each hook takes the arguments of its public call, in order.

        def _nearest(self, *arguments: Any) -> Neighbors: ...
        def _within(self, *arguments: Any) -> Any: ...
        def _nearest_within(self, *arguments: Any) -> Any: ...
        def _count_within(self, *arguments: Any) -> Any: ...
        def _box(self, *arguments: Any) -> Any: ...
        def _count_box(self, *arguments: Any) -> Any: ...
        def _pairs(self, *arguments: Any) -> Pairs: ...

    def pairs(
        self,
        radius: float,
        vectors: bool = False,
        *,
        among: Any = None,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Pairs:
        """Find every pair of points at most `radius` apart, once, in no order.

        Returns `Pairs`: `ids` (p, 2) with the lower id first, `distances` and, with `vectors`, the
        step from the first point to the second (its nearest image, if there is a period).
        O(n log n + p).

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).pairs(5, vectors=True).vectors
        array([[3., 4.]])
        """
        return self._pairs(radius, vectors, among, workers, max_hits)
