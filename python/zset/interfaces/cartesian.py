"""The distance queries that a SpatialIndex and a BoxIndex share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, overload

from zset._core import NotPlain
from zset.interfaces.located import LocatedIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from zset.interfaces.attributes import Where
    from zset.interfaces.points import Options
    from zset.results import Hits, Neighbors

    # An array's type does not tell one query from a batch, so for arrays the result is Any.
    Point = Sequence[float]
    Points = Sequence[Iterable[float | None]]
    Corner = Sequence[float | None] | None


class CartesianIndex(LocatedIndex):
    """An index whose queries are rows of coordinates, and not longitudes and latitudes."""

    __slots__ = ()

    @property
    def dims(self) -> int:
        """The number of dimensions."""
        return self._codec.dims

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
        """Find the nearest entry to each query point, or the `k` nearest.

        Ties go to the lowest id or, with str ids, to the one stored first. In a `BoxIndex`, the
        distance is to the closest point of a box, and is 0 inside it. O(log n + k log k) a query,
        if few entries tie.

        Parameters
        ----------
        points : array_like of shape (d,) or (m, d)
            One query point, or a batch with a row for each. A DataFrame, Shapely points and a grid
            of shape (..., d) also work.
        k : int, optional
            The number of neighbours to find for each query. By default, only the nearest.
        max_distance : float or array_like, optional
            Ignore entries farther than this: one distance, or one for each query.
        exclude : id or array_like, optional
            Ids not to return: one id, or a row of ids, for each query.
        among : array_like, optional
            The only ids that may be returned, the same for all the queries. If the ids are row
            numbers, it may be a boolean mask.
        where : dict, optional
            Conditions on attributes, by name. Each is a value, a set of values, a `Range` or a
            `Not`. Only the entries that meet them all are considered.
        skip_missing : bool, default False
            If True, a query with a NaN or a null finds nothing. By default it raises `ValueError`.
        workers : int, optional
            The most threads to use for a large batch. By default, `OMP_NUM_THREADS` if it is set,
            or else all the available cores. It never changes the result.
        max_hits : int, optional
            Raise `ValueError` rather than return more hits than this in all. By default, as many as
            fit in 4 GB.

        Returns
        -------
        Neighbors
            `(distances, ids)`, nearest first. For m queries each has shape (m, k), or (m,) without
            `k`. For one query each has shape (k,), or is a scalar. Where there are too few
            neighbours, the distance is inf and the id is `zset.MISSING` (None for str ids); `found`
            is False there.

        Examples
        --------
        >>> index = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]])
        >>> index.nearest([[3, 0], [9, 8]])
        Neighbors(distances=array([3., 1.]), ids=array([0, 2]))
        >>> rooms = zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]])
        >>> rooms.nearest([5, 1], k=2)
        Neighbors(distances=array([0., 1.]), ids=array([1, 0]))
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
        """Find the entries within a radius of each query point.

        In a `BoxIndex`, the distance is to the closest point of a box. O(log n + hits) a query.

        Parameters
        ----------
        points : array_like of shape (d,) or (m, d)
            One query point, or a batch with a row for each. A DataFrame, Shapely points and a grid
            of shape (..., d) also work.
        radius : float or array_like
            One radius, or one for each query. An entry at exactly this distance is found.
        exclude, among, where, skip_missing, workers, max_hits : optional
            As for `nearest`.

        Returns
        -------
        ndarray or Hits
            For one query, an array of ids. For a batch, `Hits`, in which `hits[i]` is the array for
            query `i`. The ids are in no particular order.

        Examples
        --------
        >>> index = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]])
        >>> index.within([[3, 0], [0, 9]], radius=3).tolist()
        [[0], []]
        >>> zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]]).within([12, 7], radius=5)
        array([1])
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
