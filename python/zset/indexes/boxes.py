"""Boxes in 1 to 4 dimensions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from zset._core import BoxCodec, BoxTable, NotPlain, are_plain_points, float_array, is_grid
from zset.files import State
from zset.indexes.attributes import AttributedIndex
from zset.indexes.base import SeveralColumns
from zset.interfaces.batches import Hook
from zset.interfaces.cells import DOWN, EXACT, UP
from zset.interfaces.coordinates import Labels, PointReader, Points, checked_labels, ids_for
from zset.interfaces.located import LocatedIndex

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from zset.interfaces.attributes import Where
    from zset.interfaces.points import Limits, Matching, Options
    from zset.interfaces.spatial import Corner, Point
    from zset.interfaces.spatial import Points as Rows
    from zset.results import Hits, Neighbors, Pairs


def _labels_of(corner: str, labels: Labels) -> Labels:
    """An index's labels as one corner has them. The high one's columns have names of their own."""
    keys = {"crs": "crs", "names": "high_names" if corner == "high" else "names"}
    return {label: labels[key] for label, key in keys.items() if key in labels}


def _labels_from(corner: str, labels: Labels) -> Labels:
    """The reverse of `_labels_of`."""
    renamed = {"names": "high_names"} if corner == "high" else {}
    return {renamed.get(label, label): text for label, text in labels.items()}


def _read_corners(codec: BoxCodec, source: Any, corner: str, single: bool) -> tuple[Any, Labels]:
    """What the codec calls for corners that are not plain."""
    reader = PointReader(corner, codec.dims, lambda _: _labels_of(corner, codec.labels))
    points = reader.read(source) if single else reader.entries(source)
    return points.array, _labels_from(corner, points.labels)


class BoxIndex(BoxTable, LocatedIndex, AttributedIndex, SeveralColumns, saved_as="BoxIndex"):
    """A mapping from id to an axis-aligned box, (low, high), with exact queries. Edges count.

    `low` and `high` are the corners, each (n, d) with d from 1 to 4, in any form that
    `SpatialIndex` takes points in. For an empty index give `dims` instead. Boxes may be of any
    sizes, and need no rebuild however they change. Distances are Euclidean, and 0 inside a box.
    `attributes` are further columns to filter and add up by: a dict or a table of values or, for an
    empty index, of types.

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
            raise TypeError("give low and high, or dims= for an empty index")
        corners: dict[str, Any] = {} if low is None else {"low": low, "high": high}
        labels: Labels = {}
        for name, corner in corners.items():
            if are_plain_points(corner):
                corners[name] = array = float_array(corner, name, EXACT)
            else:
                corners[name] = points = PointReader(name, dims, lambda _: {}).entries(corner)
                array, labels = points.array, _labels_from(name, points.labels) | labels
            if dims is None and array.ndim != 2:
                raise ValueError(
                    f"{name} must have shape (n, d), not {array.shape}; "
                    "for an empty list or one dimension, give dims="
                )
            dims = array.shape[1] if dims is None else dims
        self._initialise(id_type, dims=dims, **labels)
        self._start(
            tuple(corners.values()) or None, ids_for(corners.get("low"), ids), workers, attributes
        )

    @property
    def dims(self) -> int:
        """The number of coordinates that a corner has."""
        dims: int = self._codec.dims
        return dims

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
        """Insert boxes, or move the ids that are there already, and return the ids.

        Omitted ids count up from above every id seen. The last of a repeated id wins. With
        `existing_only`, ids that are absent are passed over. O(m log n), or O(n + m) for a batch
        of more than a tenth of the index.

        `attributes` has a column, or one value, for each attribute to be set. One left out keeps
        its value, so a new id needs them all.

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
        """Find the boxes that share a point with each query box, in no order.

        Returns `Hits`, or an array of ids for a single box. inf or None is an open side, and a
        query with low above high finds nothing. O(log n + hits) a query.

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
        """Count the boxes that overlap each query box, without listing them.

        O(log n + the boxes near its edge) a query.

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

        Sums of ints and bools are exact int64, or raise `OverflowError`. O(log n + the boxes near
        its edge) a query.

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
        """Find the boxes that lie wholly within each query box, in no order.

        Returns `Hits`, or an array of ids for a single box. O(log n + hits) a query.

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
        """Find the boxes that each point is in, or on the edge of, in no order.

        Returns `Hits`, or an array of ids for a single point. O(log n + hits) a point.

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

    @overload
    def within(self, points: Point, radius: Any, **options: Unpack[Options]) -> NDArray[Any]: ...
    @overload
    def within(self, points: Rows, radius: Any, **options: Unpack[Options]) -> Hits: ...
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
        """Find the boxes at most `radius` from each point, in no order.

        Returns `Hits`, or an array of ids for a single point. O(log n + hits) a point.

        >>> zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]]).within([12, 7], 5)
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
        """Find the nearest box to each point, or the `k` nearest, by (distance, id).

        The options and the `Neighbors` are those of `SpatialIndex.nearest`. O(log n + k log k) a
        point, where few boxes tie.

        >>> zset.BoxIndex([[0, 0], [4, 0]], [[4, 3], [9, 3]]).nearest([5, 1], k=2)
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

    def pairs(
        self,
        *,
        among: Any = None,
        where: Where = None,
        workers: int | None = None,
        max_hits: int | None = None,
    ) -> Pairs:
        """Find every pair of boxes that overlap, once, in no order.

        Returns `Pairs`: `ids` (p, 2) with the lower id first, and `distances` of 0. O(n log n + p).

        >>> zset.BoxIndex([[0], [4], [7]], [[4], [5], [9]]).pairs().ids
        array([[0, 1]])
        """
        among = among if among is None else self._ids_among(among)
        return self._overlapping_pairs(among, workers, max_hits, where)

    def _ask_boxes(
        self, hook: Hook, corners: tuple[Any, ...], skip: bool, *options: Any, where: Where = None
    ) -> Any:
        """Refuse a side that lies between two floats: rounded inward, it would seem reversed."""
        batch, (low, high) = self._corner_rows(corners, skip, where)
        if (low > high).any():
            below, above = self._corner_rows(corners, skip, where, (DOWN, UP))[1]
            if ((low > high) & (below == high) & (above == low)).any():
                raise ValueError("low and high: float64 holds neither, nor any number between them")
        return batch.ask(hook, (low, high), *options)

    def _reader(self, argument: str, rounding: int = EXACT, skip: bool = False) -> PointReader:
        labels = _labels_of(argument, self._codec.labels)
        return PointReader(argument, self.dims, lambda _: labels, False, rounding, skip)

    def _as_given(self, values: Any) -> Any:
        labels = self._codec.labels
        return tuple(
            Points(corners, _labels_of(name, labels))
            for name, corners in zip(("low", "high"), values)
        )

    def _options(self) -> dict[str, Any]:
        return {"dims": self.dims} | super()._options()

    def _details(self) -> Iterable[str]:
        yield f"{self.dims}-D"
        yield from self._label_details()

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        dims = options.pop("dims")
        BoxTable.__init__(
            self, BoxCodec(dims, _read_corners, checked_labels(options, dims)), id_type
        )

    def _save_values(self, state: State, values: Any) -> None:
        state.columns["low"], state.columns["high"] = values

    def _saved_values(self, state: State) -> Any:
        return state.columns["low"], state.columns["high"]
