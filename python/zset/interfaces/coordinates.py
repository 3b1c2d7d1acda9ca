"""Reading points that are not plain numbers: Shapely points, named columns, records and grids.

Such points may have *labels*: the `names` of their columns, and their `crs`. An index keeps the
first of each that it stores, and checks later points against them.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence, Sized
from typing import TYPE_CHECKING, Any

import numpy as np

from zset import _core
from zset.columns import Column, Table, is_null, read_record, read_table
from zset.interfaces.cells import (
    EXACT,
    column_with_nulls,
    first_cell,
    has_nan,
    holds_scalars,
    is_geometry,
    object_grid,
    read_numbers,
)
from zset.interfaces.crs import crs_text, objection_to

if TYPE_CHECKING:
    from numpy.typing import NDArray

Labels = dict[str, Any]  # "names", a list of str, and "crs", a str. Either may be absent.
Held = Callable[[str], Labels]

LON_LAT = ("lon", "lat"), ("lng", "lat"), ("long", "lat"), ("longitude", "latitude"), ("x", "y")
POINTS_PER_CALL = 32768  # Shapely gets this many at a time, so that signals are answered between.


class NotAPoint(TypeError):
    """A geometry of another kind, where a point was expected."""


class Points:
    """Points that have been read, with their coordinates along the last axis of `array`.

    `absent` masks the rows that had no geometry. `grid` is their original shape, if it had several
    axes and they have been flattened since.
    """

    grid: tuple[int, ...] | None = None

    def __init__(
        self, array: NDArray[np.float64], labels: Labels, absent: NDArray[np.bool_] | None = None
    ) -> None:
        self.array, self.labels, self.absent = array, labels, absent

    def lay_flat(self) -> None:
        *grid, dims = self.array.shape
        self.array = self.array.reshape(math.prod(grid), dims)
        self.grid = tuple(grid) if len(grid) > 1 else self.grid

    def missing(self, skip: bool) -> Any:
        """The mask of the rows that find nothing, or False for none."""
        if skip:
            return functools.reduce(np.logical_or, map(np.isnan, np.moveaxis(self.array, -1, 0)))
        return False if self.absent is None else self.absent

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.array(self.array, dtype)


class PointReader:
    """Reads one argument as points of `dims` axes, or of any number if `dims` is None.

    `held(name)` returns the index's labels; on Redis it first fetches the label `name`, if need be.
    With `skip`, a missing coordinate is read as NaN instead of being refused.
    """

    def __init__(
        self,
        argument: str,
        dims: int | None,
        held: Held,
        globe: bool = False,
        rounding: int = EXACT,
        skip: bool = False,
    ) -> None:
        self.argument, self.dims, self.held, self.globe = argument, dims, held, globe
        self.rounding, self.skip = rounding, skip

    @classmethod
    def of(
        cls, codec: _core.PointCodec, argument: str, held: Held, rounding: int, skip: bool
    ) -> PointReader:
        return cls(argument, codec.dims, held, isinstance(codec, _core.GeoCodec), rounding, skip)

    def entries(self, source: Any) -> Points:
        """Read points to store, as a flat batch with none missing."""
        points = self.read(source, one_too=False)
        if points.absent is not None and points.absent.any():
            raise ValueError(
                f"{self.argument}, row {points.absent.argmax()}: a geometry is missing or empty; "
                "drop such rows"
            )
        if points.array.ndim > 2 or points.absent is not None:
            points.lay_flat()
        return points

    def read(self, source: Any, one_too: bool = True) -> Points:
        """Read a batch of any shape or, if `one_too`, a single point."""
        if isinstance(source, Points):
            return self._relabelled(source)
        if source is None or is_geometry(source):
            return self._geometries(np.array(source, object), None)
        if type(source) in (list, tuple):
            return self._rows(source)
        if one_too and not hasattr(type(source), "iloc") and (record := read_record(source)):
            return self._record(record)
        if not _core.holds_many(source):
            return Points(self._numbers(source), {})
        if (table := read_table(source, self.argument)) is not None:
            return self._table(table)
        column = column_with_nulls(source, self.argument, self.skip)
        if one_too and holds_scalars(column) and (record := read_record(source)):
            return self._record(record)  # A frame's row.
        return self._column(column)

    def geometries(self, source: Any) -> Points:
        """As `read`, but refuse bare numbers, which could be (lon, lat) or (lat, lon)."""
        refusal = (
            "give coordinates by keyword, as lon= and lat=; "
            "only Shapely points can be passed by position"
        )
        table = read_table(source, self.argument)
        if table is not None and table.geometry is None and len(table.names) != 1:
            raise TypeError(refusal)
        points = self.read(source)
        if points.absent is None and points.array.size:
            raise TypeError(refusal)
        return points if points.absent is not None else Points(points.array.reshape(0, 2), {})

    def crs_of(self, crs: Any) -> Labels:
        """Check a pyproj CRS, its text or None against the index's, and return its label."""
        if crs is None:
            return {}
        given = crs if isinstance(crs, str) else crs_text(crs.srs)
        held = self.held("crs").get("crs")
        if given != held and (objection := objection_to(given, held, self.globe)):
            raise ValueError(f"{self.argument}: {objection}")
        return {"crs": held or given}

    def _numbers(self, source: Any) -> NDArray[np.float64]:
        return read_numbers(source, self.argument, self.rounding, self.skip, self.dims)

    def _may_be_geometries(self, nones: Sized) -> bool:
        """Whether a row of Nones could be missing geometries, and not a box's open sides."""
        return self.rounding == EXACT and len(nones) > 0

    def _rows(self, rows: Sequence[Any]) -> Points:
        first = first_cell(rows)
        if fields := read_record(first):
            return self._records(rows, list(fields))
        all_none = first is None and type(rows) is list and self._may_be_geometries(rows)
        while isinstance(first, (list, tuple, np.ndarray)) and _core.holds_many(first):
            first = first_cell(first)
        if all_none or is_geometry(first):
            return self._geometries(object_grid(rows), None)
        return Points(self._numbers(rows), {})

    def _records(self, rows: Sequence[Any], names: list[Any]) -> Points:
        """Read rows that have named fields. A row without names is taken in the order `names`."""

        def in_order(number: int, row: Any) -> dict[Any, Any]:
            if isinstance(row, dict) or is_null(row):
                return {}
            if not _core.holds_many(row) or len(row) != len(names):
                raise ValueError(
                    f"{self.argument}, row {number}: expected a row of {names}, not {row!r:.80}"
                )
            return dict(zip(names, row))

        records = [read_record(row) or in_order(number, row) for number, row in enumerate(rows)]
        columns = [[record.get(name) for record in records] for name in names]
        return self._table(Table(names, columns.__getitem__, len(rows)))

    def _column(self, column: Column) -> Points:
        cells, self.argument = column.values, column.label(self.argument)
        if cells.dtype == object:
            first = first_cell(cells.flat)
            all_none = first is None and cells.ndim == 1 and self._may_be_geometries(cells)
            if all_none or column.crs is not None or is_geometry(first):
                return self._geometries(cells, column.crs)
            if read_record(first):
                return self._rows(cells.tolist())
        return Points(self._numbers(column), {})

    def _record(self, record: dict[Any, Any]) -> Points:
        names, values = list(record), list(record.values())
        positions, labels = self._match(names)
        return Points(self._numbers([values[at] for at in positions]), labels)

    def _table(self, table: Table) -> Points:
        if table.geometry is not None:
            return self._column(table.column(table.geometry, self.argument))
        positions, labels = self._match(table.names)
        matrix = table.matrix()
        if matrix is not None:
            in_order = positions == list(range(len(table.names)))
            array = self._numbers(matrix if in_order else matrix[:, positions])
            if self.skip or not has_nan(array):  # A NaN is refused below, by its column.
                return Points(array, labels)
        columns = [table.column_at(at, self.argument) for at in positions]
        if not columns:
            raise ValueError(f"{self.argument}: the table has no columns")
        if len(columns) == 1 and self.dims != 1 and not holds_scalars(columns[0]):
            return self._column(columns[0])
        axes = [read_numbers(c, c.label(self.argument), self.rounding, self.skip) for c in columns]
        if len({axis.shape for axis in axes}) > 1:
            shapes = " and ".join(str(axis.shape) for axis in axes)
            raise ValueError(f"{self.argument}: the columns must have one shape, not {shapes}")
        return Points(np.stack(axes, -1), labels)

    def _relabelled(self, points: Points) -> Points:
        array, labels = points.array, self.crs_of(points.labels.get("crs"))
        if "names" in points.labels:
            positions, names = self._match(points.labels["names"])
            array = array if positions == list(range(array.shape[-1])) else array[..., positions]
            labels |= names
        relabelled = Points(array, labels, points.absent)
        relabelled.grid = points.grid
        return relabelled

    def _match(self, names: Sequence[Any]) -> tuple[list[int], Labels]:
        """Return the positions of the columns that hold the index's axes, and their label."""
        everything = list(range(len(names)))
        if self.globe:
            lowered = [str(name).lower() for name in names]
            pair = next((pair for pair in LON_LAT if set(pair) <= set(lowered)), ())
            return [lowered.index(name) for name in pair] or everything, {}
        if not any(isinstance(name, str) for name in names):
            return everything, {}
        held = self.held("names").get("names")
        if held is None:
            distinct = len({name for name in names if isinstance(name, str)}) == len(names)
            return everything, {"names": list(map(str, names))} if distinct else {}
        if all(names.count(name) == 1 for name in held):
            return [names.index(name) for name in held], {"names": held}
        if any(name in held and held.index(name) != at for at, name in enumerate(names)):
            raise ValueError(
                f"{self.argument}: the columns {list(names)} are not the index's, {held}; "
                "rename them, or give an array to read them by position"
            )
        return everything, {}

    def _geometries(self, cells: NDArray[Any], crs: Any) -> Points:
        labels, flat = self.crs_of(crs), cells.ravel()
        if self.dims not in (None, 2, 3) and first_cell(flat) is not None:
            raise ValueError(
                f"{self.argument}: a Shapely point has 2 or 3 axes, but the index has {self.dims}"
            )
        array, absent = np.full((len(flat), self.dims or 3), np.nan), np.ones(len(flat), bool)
        for start in range(0, len(flat) if first_cell(flat) is not None else 0, POINTS_PER_CALL):
            import shapely

            part = only_geometries(flat[start : start + POINTS_PER_CALL], self.argument, start)
            kinds = shapely.get_type_id(part)
            for row in np.flatnonzero(kinds > 0):
                raise NotAPoint(
                    f"{self.argument}, row {start + row}: expected a Point, not a "
                    f"{part[row].geom_type}; use its centroid, in_shape, or a ShapeIndex"
                )
            found, rows = shapely.get_coordinates(part, include_z=self.dims != 2, return_index=True)
            array[start + rows], absent[start + rows] = found, False
        if self.dims in (None, 3):
            flat_rows = np.isnan(array[:, 2]) & ~absent
            if self.dims is None and (flat_rows | absent).all():
                array = array[:, :2]
            elif flat_rows.any() and not self.skip:
                raise ValueError(
                    f"{self.argument}, row {flat_rows.argmax()}: the point has no z; "
                    "to ignore z, create the index with dims=2"
                )
        shape = cells.shape
        return Points(array.reshape(*shape, array.shape[1]), labels, absent.reshape(shape))


def first_points(source: Any, argument: str, dims: int | None) -> tuple[Any, int]:
    """Read a constructor's points, as an array or `Points`. Also return the index's dimensions."""
    points: Any
    if _core.are_plain_points(source):
        points = array = _core.float_array(source, argument, EXACT)
    else:
        points = PointReader(argument, dims, lambda _: {}).entries(source)
        array = points.array
    if dims is None and array.ndim != 2:
        raise ValueError(
            f"{argument} must have shape (n, d), with a row for each entry, not {array.shape}; "
            "for an empty list, or for 1-D data, also give dims="
        )
    return points, array.shape[1] if dims is None else dims


def ids_for(points: Any, ids: Any) -> Any:
    """Flatten the ids of points to store, if they were given in the shape of a grid."""
    if not isinstance(points, Points) or points.grid is None or not _core.is_grid(ids):
        return ids
    if (table := read_table(ids, "ids")) is not None and len(table.names) == 1:
        return ids
    ids, shape = _core.flat_ids(ids)
    if shape not in (None, points.grid):
        raise ValueError(f"ids must be flat, or of the points' shape {points.grid}, not {shape}")
    return ids


def read_entries(codec: _core.PointCodec, source: Any, single: bool) -> tuple[Any, Labels]:
    """The codec's `read` callback: return points as an array, and their labels."""
    argument = "point" if single else "points"
    reader = PointReader.of(codec, argument, lambda _: codec.labels, EXACT, False)
    points = reader.read(source) if single else reader.entries(source)
    if single and points.absent is not None and points.absent.any():
        raise ValueError("point: a value is missing (None, or an empty geometry)")
    return points.array, points.labels


def spatial_codec(
    dims: int, metric: Any, period: Any, cell: Any = None, periodic: Any = True, **labels: Any
) -> _core.SpatialCodec:
    labels = checked_labels(labels, dims)
    return _core.SpatialCodec(dims, metric, period, cell, periodic, read_entries, labels)


def geo_codec(**labels: Any) -> _core.GeoCodec:
    return _core.GeoCodec(read_entries, checked_labels(labels, 2))


def checked_labels(labels: Labels, dims: int) -> Labels:
    """Check labels that were read from a file or from Redis, and return them."""
    for name, label in labels.items():
        sound = name == "crs" and type(label) is str
        if name in ("names", "high_names") and type(label) is list:
            sound = len(label) == len({axis for axis in label if type(axis) is str}) == dims
        if not sound:
            raise ValueError(f"it is damaged: it has {name}={label!r:.80}")
    return labels


def only_geometries(cells: NDArray[Any], argument: str, start: int) -> NDArray[Any]:
    """Check that cells are geometries, and replace nulls such as NaN with None.

    `start` is the row number of the first cell, for errors.
    """
    import shapely

    others = np.flatnonzero(~shapely.is_valid_input(cells))
    cells = cells.copy() if len(others) else cells
    for row in others:
        if not is_null(cells[row]):
            kind = type(cells[row]).__name__
            raise TypeError(
                f"{argument}, row {start + row}: expected a Shapely geometry, not {kind}"
            )
        cells[row] = None
    return cells
