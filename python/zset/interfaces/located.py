"""What indexes of points and of boxes share: their labels, and the reading of their queries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import PointCodec, holds_many
from zset.columns import read_column
from zset.interfaces.attributes import Where
from zset.interfaces.batches import Batch, Hook, common_shape, read_radii
from zset.interfaces.cells import DOWN, EXACT, UP
from zset.interfaces.coordinates import Labels, PointReader, Points
from zset.interfaces.mapping import BatchIndex, type_name

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.typing import NDArray

    from zset.results import Hits, Neighbors, Pairs


class LocatedIndex(BatchIndex):
    """The base of the indexes of points, boxes and shapes.

    A query first calls its hook directly. If the codec raises `NotPlain`, or `skip_missing` is set,
    it converts its arguments through `_ask_near`, `_ask_nearest` or `_ask_boxes`.
    """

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

    def _update_with_crs(self, other: Any, named: dict[str, Any], argument: str) -> None:
        """`update`, where `other` may be a GeoSeries, whose items do not carry its CRS."""
        if hasattr(type(other), "crs"):
            if not named:
                return self._add_values(other, other.index)
            self._reader(argument).crs_of(other.crs)
        return super().update(other, **named)

    def _labels(self, *wanted: str) -> Labels:
        """Return the column names and the CRS, if known. On Redis, fetch any that are `wanted`."""
        return self._codec.labels

    def _keep_labels(self, points: Any) -> None:
        """Keep the labels of a constructor's points, even if there are no rows to store."""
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
        """Convert one point, or rows of them, to the form that the codec takes for queries."""
        return points

    def _as_boxes(self, lows: NDArray[np.float64], highs: NDArray[np.float64]) -> tuple[Any, ...]:
        """Convert rows of corners to the form that the codec takes for boxes."""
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
        where: Where = None,
    ) -> Any:
        """Call `hook(points, reach, exclude, *options)` for queries of any shape."""
        array, dims = points.array, self._codec.dims
        if array.shape[-1:] != (dims,):
            if array.ndim > 2:
                raise ValueError(f"points must have shape (..., {dims}), not {array.shape}")
            return Batch((), where=where).ask(hook, self._as_query(array), reach, exclude, *options)
        shape, missing = array.shape[:-1], points.missing(skip)
        if reach is not None:
            reach = read_radii(reach, name, shape, skip)
            missing = missing | np.isnan(reach) if skip else missing
        batch = Batch(shape, missing, where, skip)
        if reach is not None and (reach.ndim or np.all(batch.missing)):
            reach = batch.rows(reach)
        queries = self._as_query(batch.rows(array, (dims,)))
        return batch.ask(hook, queries, reach, batch.excluded(exclude), *options)

    def _ask_nearest(
        self,
        points: Points,
        k: int | None,
        reach: Any,
        exclude: Any,
        skip: bool,
        *options: Any,
        where: Where = None,
    ) -> Neighbors:
        def hook(queries: Any, *arguments: Any) -> Neighbors:
            return self._nearest(queries, k, *arguments)

        found: Neighbors = self._ask_near(
            hook, points, reach, exclude, skip, *options, name="max_distance", where=where
        )
        return found

    def _corner_rows(
        self,
        corners: tuple[Any, ...],
        skip: bool,
        where: Where,
        roundings: tuple[int, int] = (UP, DOWN),
    ) -> tuple[Batch, tuple[NDArray[np.float64], ...]]:
        """Read boxes of any shape. Return their `Batch`, and their corners as flat rows."""
        cell, arrays, missing = (self._codec.dims,), {}, []
        for name, corner, rounding in zip(("low", "high"), corners, roundings):
            reader = self._reader(name, rounding, skip)
            points = reader.read([None] * cell[0] if corner is None else corner)
            if points.array.shape == (0,):
                points.array = points.array.reshape(0, *cell)
            if points.array.shape[-1:] != cell:
                shape = points.array.shape
                raise ValueError(f"{name} must have shape (n, {cell[0]}) or {cell}, not {shape}")
            arrays[name] = points.array
            missing.append(points.missing(skip))
        shape = common_shape({name: array.shape[:-1] for name, array in arrays.items()})
        batch = Batch(shape, missing[0] | missing[1], where, skip)
        return batch, tuple(batch.rows(array, cell) for array in arrays.values())

    def _ask_boxes(
        self, hook: Hook, corners: tuple[Any, ...], skip: bool, *options: Any, where: Where = None
    ) -> Any:
        """Call `hook(corners, *options)` for boxes of any shape."""
        batch, rows = self._corner_rows(corners, skip, where)
        return batch.ask(hook, rows, *options)

    def _ids_among(self, among: Any) -> Any:
        """Convert `among` to ids if it is a boolean mask, whose positions are the ids."""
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
            numbered = self.id_type in (int, None)
            others = f"had ids below {rows}" if numbered else f"{type_name(self.id_type)} ids"
            raise (ValueError if numbered else TypeError)(
                f"among: a mask of {mask.size} bools needs an index whose ids are its row numbers, "
                f"0 to {mask.size - 1}, but this one has {others}; give the ids instead"
            )
        if hasattr(by_label, "is_monotonic_increasing") and _is_shuffled(np.asarray(by_label)):
            raise ValueError(
                "among: the mask's index has its row numbers in another order, so it is ambiguous; "
                "give mask.index[mask] to go by label, or mask.to_numpy() to go by position"
            )
        return np.flatnonzero(mask)


def _is_shuffled(labels: NDArray[Any]) -> bool:
    rows = np.arange(len(labels))
    if labels.dtype.kind not in "iu" or np.array_equal(labels, rows):
        return False
    return np.array_equal(np.sort(labels), rows)
