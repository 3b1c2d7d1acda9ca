"""One column as a NumPy array, with what NumPy cannot hold: its name, nulls, zone and CRS."""

from __future__ import annotations

import datetime
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

STRETCH = 1 << 15  # The most rows to convert to Python objects in one call, which holds the GIL.


class NullError(ValueError, TypeError):
    """A missing value where none is allowed. It is a TypeError too, since None is of a bad type."""


class Column:
    """One column, as NumPy holds it.

    `values` is a plain array, which may be the caller's own. A null in it is NaN, NaT or, in an
    array of objects, None; integers with a null among them are objects. Times with a `zone` are
    in UTC. Shapely geometries are objects, and `crs` is their pyproj CRS, if they have one.

    `typed` says that a frame's library gave the column its type. If not, it was a list, an array
    or a pandas column of objects, whose cells are as the user left them.
    """

    def __init__(
        self,
        values: NDArray[Any],
        name: Any = None,
        *,
        typed: bool = False,
        nulls: NDArray[np.bool_] | None = None,
        zone: datetime.tzinfo | None = None,
        crs: Any = None,
    ) -> None:
        self.values, self.name, self.typed, self.zone, self.crs = values, name, typed, zone, crs
        self._nulls = nulls

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Any:
        return iter(self.cells())

    @property
    def nulls(self) -> NDArray[np.bool_]:
        """For each of `values`, whether it is null, NaN or NaT."""
        values = self.values
        if self._nulls is not None:
            return self._nulls
        if values.dtype.kind == "O" and not self.typed:
            return np.fromiter(map(is_null, values.flat), bool, values.size).reshape(values.shape)
        if values.dtype.kind in "fmM":
            return np.asarray(values != values)
        return np.zeros(values.shape, bool)

    def label(self, argument: str) -> str:
        """Return what an error calls this column, which was passed as `argument`."""
        return label(argument, self.name)

    def refuse_nulls(self, argument: str) -> None:
        """Raise if its library marked a row as null."""
        if self._nulls is not None:
            raise NullError(
                f"{self.label(argument)}, row {self._nulls.argmax()}: a value is missing (null); "
                "drop or fill such rows"
            )

    def refuse_nan(self, argument: str) -> None:
        """Raise for a NaN or NaT in a named column. A later check would not know the name."""
        if self.name is not None and self.values.dtype.kind in "fmM":
            missing = self.values != self.values
            if missing.any():
                raise ValueError(
                    f"{self.label(argument)}, row {missing.nonzero()[0][0]}: "
                    f"{'NaN' if self.values.dtype.kind == 'f' else 'NaT'} is not allowed; "
                    "drop or fill such rows"
                )

    def cells(self) -> list[Any]:
        """The rows as Python values, with None for each null. Nothing is rounded or widened."""
        cells: list[Any] = []
        for start in range(0, len(self), STRETCH):
            cells += self._cells(self.values[start : start + STRETCH])
        if self.values.ndim == 1:
            for row in np.flatnonzero(self.nulls):
                cells[row] = None
        return cells

    def _cells(self, values: NDArray[Any]) -> Iterable[Any]:
        kind = values.dtype.kind
        if kind in "mM" and self.typed and values.ndim == 1:
            return _times(values, self.zone)
        if kind in "mM" or (kind == "f" and values.itemsize != 8):
            return iter(values)  # As NumPy's scalars.
        return values.tolist()  # type: ignore[no-any-return]


def label(argument: str, name: Any) -> str:
    """Return what an error calls the column `name`, which was passed as `argument`."""
    if name is None or name == "" or repr(name) in argument:
        return argument
    return f"{argument}, column {name!r}"


def is_null(cell: Any) -> bool:
    """Whether one value is None, NaN, NaT or pandas' NA."""
    if type(cell) is str or type(cell) is int:
        return False
    if isinstance(cell, (float, np.floating, np.datetime64, np.timedelta64)):
        return bool(cell != cell)
    if is_instance(cell, "decimal", "Decimal"):
        return bool(cell.is_nan())
    pandas = sys.modules.get("pandas")
    return cell is None or (pandas is not None and (cell is pandas.NA or cell is pandas.NaT))


def refuse_unit(value: Any, argument: str) -> None:
    """Raise for a quantity of astropy, pint, unyt and the like, which NumPy would strip."""
    for attribute in ("unit", "units"):
        if isinstance(value, np.ndarray) or hasattr(type(value), attribute):
            unit = getattr(value, attribute, None)
            if unit is not None and not isinstance(unit, str):  # A time's resolution is a str.
                raise TypeError(
                    f"{argument}: it has a unit ({str(unit) or 'dimensionless'}), which zset will "
                    "not drop; convert it to the unit that you mean, and give the bare numbers"
                )


def is_instance(value: Any, module: str, name: str) -> bool:
    """`isinstance`, with no import: no object can be of a class that has not been loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _times(values: NDArray[Any], zone: datetime.tzinfo | None) -> list[Any]:
    """Convert times to `datetime` objects, or to NumPy's or pandas' where those would lose any."""
    coarse = values.astype(f"{values.dtype.kind}8[us]") if "[n" in values.dtype.str else values
    cells: list[Any] = coarse.tolist()
    for row, finer in enumerate(((coarse != values) & (values == values)).tolist()):
        if finer or type(cells[row]) is int:  # NumPy gives an int for a year beyond 9999.
            cells[row] = values[row]
            if zone is not None:
                cells[row] = __import__("pandas").Timestamp(values[row], tz="UTC").tz_convert(zone)
        elif zone is not None and cells[row] is not None:
            cells[row] = cells[row].replace(tzinfo=datetime.timezone.utc).astimezone(zone)
    return cells
