"""What indexes of points share, in any space."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from zset.interfaces.attributes import Where, WithAttributes
from zset.interfaces.located import LocatedIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.results import Clusters, Pairs

Images = Literal["nearest", "all"] | None


class Workers(TypedDict, total=False):
    skip_missing: bool
    workers: int | None


class Matching(Workers, total=False):
    where: Where


class Limits(Matching, total=False):
    max_hits: int | None


class Filters(Matching, total=False):
    exclude: Any
    among: Any


class Options(Filters, Limits, total=False):
    """With the classes above, the keywords that the overloads of a query have in common."""


class PointIndex(LocatedIndex, WithAttributes):
    """The public calls that are the same in every space."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _count_pairs(self, *arguments: Any) -> Any: ...
        def _clusters(self, *arguments: Any) -> Clusters: ...
        def _sum_within(self, *arguments: Any) -> Any: ...
        def _sum_box(self, *arguments: Any) -> Any: ...
        def _pop_box(self, *arguments: Any) -> NDArray[Any]: ...

    def pairs(
        self,
        radius: float | str,
        vectors: bool = False,
        shifts: bool = False,
        images: Images = None,
        *,
        among: Any = None,
        where: Where = None,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Pairs:
        """Find every pair of points at most `radius` apart, once, in no order.

        Returns `Pairs`: `ids` (p, 2) with the lower id first, and `distances`. `vectors` adds the
        step from the first point to the second, and `shifts` the rows of the cell in that step.
        If twice the radius passes the shortest lattice translation, `images` must say whether to
        list "all" the images in reach, a point's own too, or only the "nearest". O(n log n + p).

        If `radius` is the name of an attribute, a pair is at most the sum of its two values apart.
        Both points of a pair must match `where`.

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).pairs(5, vectors=True).vectors
        array([[3., 4.]])
        >>> zset.SpatialIndex([[1], [9]], period=10).pairs(8, shifts=True, images="all").shifts
        array([[ 0],
               [-1]])
        """
        among = among if among is None else self._ids_among(among)
        return self._pairs(radius, vectors, shifts, images, among, workers, max_hits, where)

    def count_pairs(
        self,
        distances: Any,
        images: Images = None,
        *,
        among: Any = None,
        where: Where = None,
        workers: int | None = None,
    ) -> Any:
        """Count the pairs that `pairs` would give for each of some rising distances.

        Returns an array of int64, or an int for one distance. No pair is listed, and blocks that
        lie wholly between two distances are counted at once. At most O(n log n + p).

        >>> zset.SpatialIndex([[0, 0], [3, 4], [6, 8]]).count_pairs([1, 5, 10])
        array([0, 2, 3])
        """
        among = among if among is None else self._ids_among(among)
        return self._count_pairs(distances, images, among, workers, where)

    def clusters(
        self,
        radius: float,
        min_points: int = 5,
        *,
        among: Any = None,
        where: Where = None,
        workers: int | None = None,
    ) -> Clusters:
        """Cluster the points by DBSCAN, and return (ids, labels, core) in order of id.

        A core point has `min_points` within `radius`, itself included. Core points within `radius`
        share a cluster, and clusters are numbered by their least core id. Another point goes with
        its nearest core point within `radius`, or is noise, -1. O(n) memory, and about O(n log n).

        >>> zset.SpatialIndex([[0], [1], [2], [9]]).clusters(1, min_points=3).labels
        array([ 0,  0,  0, -1])
        """
        among = among if among is None else self._ids_among(among)
        return self._clusters(radius, min_points, among, workers, where)

    def in_shape(
        self,
        shapes: Any,
        *,
        where: Where = None,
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
        return points_in_shapes(self, reader, shapes, workers, max_hits, where)

    def update(self, other: Any = (), /, **named: Any) -> None:
        """Store every (id, point) of a mapping, an iterable or a GeoSeries, all or none.

        O(m log n).

        >>> index = zset.SpatialIndex(dims=2)
        >>> index.update({"ann": (3, 4)}, bob=(0, 0))
        >>> index["ann"]
        (3.0, 4.0)
        """
        self._update_with_crs(other, named, "points")
