"""Reading arguments of any shape as arrays, and finding their missing cells."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from zset import _core
from zset.columns import Column, is_null, read_column

if TYPE_CHECKING:
    from numpy.typing import NDArray

EXACT, UP, DOWN = 0, 1, -1  # Refuse, round up or round down a number that float64 cannot hold.


def column_with_nulls(source: Any, argument: str, skip: bool) -> Column:
    """As `read_column`, but with `skip` a masked cell is a null and not an error."""
    if skip and isinstance(source, np.ndarray) and hasattr(source, "mask"):
        data = read_column(np.ma.getdata(source), argument)
        return Column(data.values, nulls=np.ma.getmaskarray(source) | data.nulls)
    if type(source) in (list, tuple):
        return Column(object_grid(source))
    return read_column(source, argument)


def read_numbers(
    source: Any, argument: str, rounding: int, skip: bool, width: int | None = None
) -> NDArray[np.float64]:
    """Read a number, or a batch of any shape, as float64.

    With `skip`, a null becomes NaN, and a null row becomes `width` NaNs. A `rounding` other than
    EXACT marks a bound, for which None in a list or an object array means an open end.
    """
    if not _core.holds_many(source):
        missing = skip and is_null(source) and (source is not None or rounding == EXACT)
        return _core.float_array(np.nan if missing else source, argument, rounding)
    if type(source) in (list, tuple) and not skip and not (source and _core.is_grid(source[0])):
        return _core.float_array(source, argument, rounding)
    column = column_with_nulls(source, argument, skip)
    values, open_ends = column.values, rounding != EXACT and not column.typed
    if not skip:
        column.refuse_nulls(argument)  # Or a null would be an open side.
    if not skip and values.ndim <= 2:
        numbers = _core.float_array(column, argument, rounding)
        Column(numbers, column.name).refuse_nan(argument)
        return numbers
    if skip and values.dtype == object and values.ndim == 1 and not holds_scalars(column):
        blank = [np.nan] * (width or 1)
        rows = [blank if is_null(row) else row for row in values]
        if len({len(row) if _core.holds_many(row) else None for row in rows}) > 1:
            return _core.float_array(rows, argument, rounding)  # It names the odd row.
        column = Column(values := object_grid(rows))
    nulls = nulls_of(column, open_ends) if skip else None
    if nulls is not None and values.dtype == object:
        values = np.where(nulls, 0, values)
    flat = values.reshape(-1, values.shape[-1]) if values.ndim > 2 and values.size else values
    numbers = _core.float_array(flat, argument, rounding).reshape(values.shape)
    return numbers if nulls is None or not nulls.any() else np.where(nulls, np.nan, numbers)


def has_nan(numbers: NDArray[np.float64]) -> bool:
    return bool(np.isnan(numbers.min(initial=0)))


def nulls_of(column: Column, but_none: bool) -> NDArray[np.bool_]:
    """The mask of a column's missing cells. With `but_none`, a None is not one of them."""
    if but_none and column.values.dtype == object:
        given = np.fromiter((cell is not None for cell in column.values.flat), bool)
        return np.asarray(column.nulls & given.reshape(column.values.shape))
    return column.nulls


def first_cell(cells: Any) -> Any:
    """Return the first cell that is not null; failing that, a null other than None; or None."""
    last = None
    for cell in cells:
        if not is_null(cell):
            return cell
        last = last if cell is None else cell
    return last


def holds_scalars(column: Column) -> bool:
    if column.values.dtype != object:
        return column.values.ndim == 1
    first = first_cell(column.values.flat)
    return column.crs is None and not (is_geometry(first) or _core.holds_many(first))


def object_grid(rows: Sequence[Any]) -> NDArray[Any]:
    """Convert nested rows to an object array with an axis for each level of nesting."""
    cells = np.fromiter((row for row in rows), object, len(rows))
    shape = [len(rows)]
    while len(cells) and all(isinstance(row, (list, tuple, np.ndarray)) for row in cells):
        if not all(_core.holds_many(row) and len(row) == len(cells[0]) for row in cells):
            break
        shape.append(len(cells[0]))
        cells = np.fromiter((cell for row in cells for cell in row), object)
    return cells.reshape(shape)


def is_geometry(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("shapely"), "Geometry", ()))
