"""What indexes of points share, in any space."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

from zset.interfaces.located import LocatedIndex

if TYPE_CHECKING:
    from zset.results import Pairs


class Workers(TypedDict, total=False):
    skip_missing: bool
    workers: int | None


class Limits(Workers, total=False):
    max_hits: int | None


class Filters(Workers, total=False):
    exclude: Any
    among: Any


class Options(Filters, Limits, total=False):
    """With the classes above, the keywords that the overloads of a query have in common."""


class PointIndex(LocatedIndex):
    """The public calls that are the same in every space."""

    __slots__ = ()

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
        among = among if among is None else self._ids_among(among)
        return self._pairs(radius, vectors, among, workers, max_hits)

    def in_shape(
        self,
        shapes: Any,
        *,
        skip_missing: bool = False,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Any:
        """Find the points in each Shapely polygon or multipolygon, edge included, in no order.

        Returns `Hits`, or an array of ids for one shape. None finds nothing, and so with
        `skip_missing` does a shape that has a NaN. A `SpatialIndex` must be 2-D. On the globe a
        shape is planar in (lon, lat) and wraps, so one from 170 to 190 crosses the antimeridian.
        A shape costs O(log n + the points in its bounding box).

        >>> import shapely
        >>> zset.GeoIndex(lon=[1, 5], lat=[1, 1]).in_shape(shapely.Point(0, 0).buffer(2))
        array([0])
        """
        from zset.interfaces.shapes import points_in_shapes

        reader = self._reader("shapes", skip=skip_missing)
        if reader.dims != 2:
            raise ValueError(f"in_shape needs an index of 2 dimensions, not {reader.dims}")
        return points_in_shapes(self, reader, shapes, workers, max_hits)

    def update(self, other: Any = (), /, **named: Any) -> None:
        """Store every (id, point) of a mapping, an iterable or a GeoSeries, all or none.

        O(m log n).

        >>> index = zset.SpatialIndex(dims=2)
        >>> index.update({"ann": (3, 4)}, bob=(0, 0))
        >>> index["ann"]
        (3.0, 4.0)
        """
        self._update_with_crs(other, named, "points")
