"""What indexes of points share, in any space."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np

from zset._core import PointCodec, hit_limit, holds_many
from zset.columns import read_column
from zset.interfaces.batches import Batch, Hook, read_radii
from zset.interfaces.cells import EXACT
from zset.interfaces.coordinates import Labels, PointReader, Points
from zset.interfaces.mapping import BatchIndex

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.typing import NDArray

    from zset.results import Clusters, Hits, Neighbors, Pairs

Images = Literal["nearest", "all"] | None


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


class PointIndex(BatchIndex):
    """A query goes straight to its hook if it can, and otherwise by `_ask_near` or the like."""

    __slots__ = ()

    if TYPE_CHECKING:  # Each hook takes the arguments of its public call, in order.

        @property
        def _codec(self) -> PointCodec: ...
        def _next_id(self) -> int: ...
        def _places_in_boxes(self, *arguments: Any) -> tuple[Hits, NDArray[np.float64]]: ...
        def _nearest(self, *arguments: Any) -> Neighbors: ...
        def _within(self, *arguments: Any) -> Any: ...
        def _nearest_within(self, *arguments: Any) -> Any: ...
        def _count_within(self, *arguments: Any) -> Any: ...
        def _box(self, *arguments: Any) -> Any: ...
        def _count_box(self, *arguments: Any) -> Any: ...
        def _pairs(self, *arguments: Any) -> Pairs: ...
        def _count_pairs(self, *arguments: Any) -> Any: ...
        def _clusters(self, *arguments: Any) -> Clusters: ...
        def _pop_box(self, *arguments: Any) -> NDArray[Any]: ...

    def pairs(
        self,
        radius: float,
        vectors: bool = False,
        shifts: bool = False,
        images: Images = None,
        *,
        among: Any = None,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Pairs:
        """Find every pair of points at most `radius` apart, once, in no order.

        Returns `Pairs`: `ids` (p, 2) with the lower id first, and `distances`. `vectors` adds the
        step from the first point to the second, and `shifts` the rows of the cell in that step.
        If twice the radius passes the shortest lattice translation, `images` must say whether to
        list "all" the images in reach, a point's own too, or only the "nearest". O(n log n + p).

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).pairs(5, vectors=True).vectors
        array([[3., 4.]])
        >>> zset.SpatialIndex([[1], [9]], period=10).pairs(8, shifts=True, images="all").shifts
        array([[ 0],
               [-1]])
        """
        among = among if among is None else self._ids_among(among)
        return self._pairs(radius, vectors, shifts, images, among, workers, max_hits)

    def count_pairs(
        self,
        distances: Any,
        images: Images = None,
        *,
        among: Any = None,
        workers: int | None = None,
    ) -> Any:
        """Count the pairs that `pairs` would give for each of some rising distances.

        Returns an array of int64, or an int for one distance. No pair is listed, and blocks that
        lie wholly between two distances are counted at once. At most O(n log n + p).

        >>> zset.SpatialIndex([[0, 0], [3, 4], [6, 8]]).count_pairs([1, 5, 10])
        array([0, 2, 3])
        """
        among = among if among is None else self._ids_among(among)
        return self._count_pairs(distances, images, among, workers)

    def clusters(
        self, radius: float, min_points: int = 5, *, among: Any = None, workers: int | None = None
    ) -> Clusters:
        """Cluster the points by DBSCAN, and return (ids, labels, core) in order of id.

        A core point has `min_points` within `radius`, itself included. Core points within `radius`
        share a cluster, and clusters are numbered by their least core id. Another point goes with
        its nearest core point within `radius`, or is noise, -1. O(n) memory, and about O(n log n).

        >>> zset.SpatialIndex([[0], [1], [2], [9]]).clusters(1, min_points=3).labels
        array([ 0,  0,  0, -1])
        """
        among = among if among is None else self._ids_among(among)
        return self._clusters(radius, min_points, among, workers)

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
        from zset.interfaces.shapes import boxes_round, hits_inside, own_shapes

        reader, most = self._reader("shapes", skip=skip_missing), hit_limit(max_hits)
        if reader.dims != 2:
            raise ValueError(f"in_shape needs an index of 2 dimensions, not {reader.dims}")
        shapes, single = own_shapes(shapes, reader)
        most_candidates = max(max_hits or 0, hit_limit(None, 24))  # Each is an id and a point.
        boxes = boxes_round(shapes, reader.globe)
        corners = self._as_boxes(boxes[:, :2], boxes[:, 2:])
        near, points = self._places_in_boxes(corners, workers, most_candidates)
        hits = hits_inside(shapes, near, points, most, boxes if reader.globe else None)
        return hits.ids if single else hits

    def update(self, other: Any = (), /, **named: Any) -> None:
        """Store every (id, point) of a mapping, an iterable or a GeoSeries, all or none.

        O(m log n).

        >>> index = zset.SpatialIndex(dims=2)
        >>> index.update({"ann": (3, 4)}, bob=(0, 0))
        >>> index["ann"]
        (3.0, 4.0)
        """
        if hasattr(type(other), "crs"):  # Its items do not carry its CRS.
            if not named:
                return self._add_values(other, other.index)
            self._reader("points").crs_of(other.crs)
        return super().update(other, **named)

    def _labels(self, *wanted: str) -> Labels:
        """The columns' names and the CRS, if it has them. On Redis, `wanted` ones are fetched."""
        return self._codec.labels

    def _keep_labels(self, points: Any) -> None:
        """Those of a constructor's points count even if there are no rows to store."""
        if isinstance(points, Points):
            self._codec.labels.update(points.labels)

    def _as_given(self, values: Any) -> Any:
        labels = self._labels("names", "crs")
        return Points(values, dict(labels)) if labels else values

    def _options(self) -> dict[str, Any]:
        return dict(self._codec.labels)

    def _label_details(self) -> Iterator[str]:
        labels = self._codec.labels
        if "names" in labels:
            yield f"columns {tuple(labels['names'])}"
        if "crs" in labels:
            yield f"{labels['crs']:.40}"

    def _reader(self, argument: str, rounding: int = EXACT, skip: bool = False) -> PointReader:
        return PointReader.of(self._codec, argument, self._labels, rounding, skip)

    def _as_query(self, points: NDArray[np.float64]) -> Any:
        """One point or rows of them in the form that the codec takes for queries."""
        return points

    def _as_boxes(self, lows: NDArray[np.float64], highs: NDArray[np.float64]) -> tuple[Any, ...]:
        """Rows of corners in the form that the codec takes."""
        return lows, highs

    def _ask_near(
        self,
        hook: Hook,
        points: Points,
        reach: Any,
        exclude: Any,
        skip: bool,
        *options: Any,
        name: str = "radius",
    ) -> Any:
        """Call `hook(points, reach, exclude, *options)` for queries of any shape."""
        array, dims = points.array, self._codec.dims
        if array.shape[-1:] != (dims,):
            if array.ndim > 2:
                raise ValueError(f"points must have shape (..., {dims}), not {array.shape}")
            return hook(self._as_query(array), reach, exclude, *options)
        shape, missing = array.shape[:-1], points.missing(skip)
        if reach is not None:
            reach = read_radii(reach, name, shape, skip)
            missing = missing | np.isnan(reach) if skip else missing
        batch = Batch(shape, missing)
        if reach is not None and (reach.ndim or np.all(missing)):
            reach = batch.rows(reach)
        queries = self._as_query(batch.rows(array, (dims,)))
        return batch.ask(hook, queries, reach, batch.excluded(exclude), *options)

    def _ask_nearest(
        self, points: Points, k: int | None, reach: Any, exclude: Any, skip: bool, *options: Any
    ) -> Neighbors:
        def hook(queries: Any, *arguments: Any) -> Neighbors:
            return self._nearest(queries, k, *arguments)

        found: Neighbors = self._ask_near(
            hook, points, reach, exclude, skip, *options, name="max_distance"
        )
        return found

    def _ids_among(self, among: Any) -> Any:
        """`among` as ids. In a mask of bools, each cell stands for the id that is its position."""
        if type(among) in (list, tuple):
            if not (among and isinstance(among[0], (bool, np.bool_))):
                return among
        elif type(among) is np.ndarray:
            if among.dtype.kind not in "bO":
                return among
        elif not (holds_many(among) and hasattr(type(among), "__array__")):
            return among
        mask = read_column(among, "among").values
        if mask.dtype == object and mask.size and isinstance(mask.flat[0], (bool, np.bool_)):
            for row, cell in enumerate(mask.flat):
                if not isinstance(cell, (bool, np.bool_)):
                    raise TypeError(f"among, row {row}: a mask must be all bools, not {cell!r:.80}")
        elif mask.dtype != bool:
            return among
        rows, by_label = self._next_id(), getattr(among, "index", None)
        if self.id_type not in (int, None) or mask.size != rows:
            raise (ValueError if self.id_type in (int, None) else TypeError)(
                f"among: a mask of bools needs ids that are its row numbers, 0 to {mask.size - 1}, "
                "and this index has others; give the ids themselves"
            )
        if hasattr(by_label, "is_monotonic_increasing") and _is_shuffled(np.asarray(by_label)):
            raise ValueError(
                "among: the mask's labels are its row numbers in another order, so either could be "
                "the ids; give mask.index[mask] or mask.to_numpy()"
            )
        return np.flatnonzero(mask)


def _is_shuffled(labels: NDArray[Any]) -> bool:
    rows = np.arange(len(labels))
    if labels.dtype.kind not in "iu" or np.array_equal(labels, rows):
        return False
    return np.array_equal(np.sort(labels), rows)
