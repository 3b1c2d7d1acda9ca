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
    """The keyword arguments of a query, for its overloads. The classes above are subsets."""


class PointIndex(LocatedIndex, WithAttributes):
    """The public methods that a SpatialIndex and a GeoIndex share."""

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
        """Find every pair of points that are at most `radius` apart.

        Each pair is listed once, in no particular order. O(n log n + p), for p pairs.

        Parameters
        ----------
        radius : float or str
            The greatest distance; in metres for a `GeoIndex`. For points of different sizes, give
            the name of an attribute that holds their radii: a pair is then at most the sum of its
            two radii apart.
        vectors : bool, default False
            Also return the vector from the first point of each pair to the second. Not for a
            `GeoIndex`.
        shifts : bool, default False
            Also return how many times each vector wraps along each row of the periodic cell.
        images : {"nearest", "all"}, optional
            It is required if the radius is over half the shortest distance at which a periodic cell
            repeats, since a point may then reach several copies (images) of another. "nearest"
            lists only the nearest image, and "all" lists every image in reach, including a point's
            own.
        among, where : optional
            Restrict the points that take part, as for `nearest`. Both points of a pair must
            qualify.
        workers, max_hits : int, optional
            As for `nearest`.

        Returns
        -------
        Pairs
            `ids` of shape (p, 2), with the lower id first; `distances`; and `vectors` and `shifts`
            if they were asked for.

        Examples
        --------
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
        """Count the pairs of points within each of some distances, without listing them.

        The counts are cumulative, so `numpy.diff` gives a histogram. At most O(n log n + p), for p
        pairs.

        Parameters
        ----------
        distances : float or array_like
            One distance, or several in increasing order.
        images, among, where, workers : optional
            As for `pairs`.

        Returns
        -------
        int or ndarray
            The number of pairs that `pairs` would find, for each distance.

        Examples
        --------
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
        """Find dense clusters of points, by the DBSCAN algorithm.

        A *core* point has at least `min_points` points within `radius`. Core points within `radius`
        of each other share a cluster. Any other point joins the cluster of its nearest core point
        within `radius`, or else is noise. It takes O(n) memory, and about O(n log n) time.

        Parameters
        ----------
        radius : float
            The radius of a point's neighbourhood: scikit-learn's `eps`.
        min_points : int, default 5
            The points that a core point needs in its neighbourhood, itself included: scikit-learn's
            `min_samples`. With 1, the clusters are the connected components.
        among, where, workers : optional
            As for `pairs`.

        Returns
        -------
        Clusters
            The arrays `(ids, labels, core)`, in order of id. Noise has the label -1, and clusters
            are numbered from 0 in order of their lowest core id.

        Examples
        --------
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
        """Find the points inside a Shapely polygon, or each of a batch. The boundary is included.

        A `SpatialIndex` must be 2-D. In a `GeoIndex`, edges are straight in (lon, lat) and
        longitudes wrap, so a polygon from 170 to 190 crosses the antimeridian. O(log n + the points
        in its bounding box) a shape.

        Parameters
        ----------
        shapes : Polygon, MultiPolygon, or a batch of them
            A batch may be a list, an array or a GeoSeries. None finds nothing.
        where, workers, max_hits : optional
            As for `nearest`.
        skip_missing : bool, default False
            If True, a shape with a NaN coordinate finds nothing. By default it raises `ValueError`.

        Returns
        -------
        ndarray or Hits
            For one query, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array for
            query `i`. The ids are in no particular order.

        Examples
        --------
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
        """Insert or move many points, as `dict.update` does.

        A call that raises changes nothing. O(m log n).

        Parameters
        ----------
        other : mapping or iterable of pairs
            The ids and their points. It may also be a GeoSeries, or another index, which brings the
            attributes that both have.
        **named
            More points, each under the str id that is its keyword.

        Examples
        --------
        >>> index = zset.SpatialIndex(dims=2)
        >>> index.update({"ann": (3, 4)}, bob=(0, 0))
        >>> index["ann"]
        (3.0, 4.0)
        """
        self._update_with_crs(other, named, "points")
