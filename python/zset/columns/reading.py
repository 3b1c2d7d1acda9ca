"""Reading any argument as a column, a table or a record."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from zset.columns.column import Column, is_instance, refuse_unit
from zset.columns.frames import is_foreign, read_series, table_layout

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Table:
    """Named columns of one length. Each is read only when it is asked for.

    `geometry` is the name of a GeoDataFrame's active geometry column, and otherwise None.
    """

    def __init__(
        self, names: Iterable[Any], fetch: Callable[[int], Any], rows: int, source: Any = None
    ) -> None:
        self.names, self._fetch, self._rows, self._source = tuple(names), fetch, rows, source
        is_geo = is_instance(source, "geopandas", "GeoDataFrame")
        self.geometry = source.active_geometry_name if is_geo else None

    def __len__(self) -> int:
        return self._rows

    def column(self, name: Any, argument: str) -> Column:
        if name not in self.names:
            raise ValueError(f"{argument}: there is no column {name!r}, only {list(self.names)}")
        if self.names.count(name) > 1:
            raise ValueError(f"{argument}: the table has two columns named {name!r}")
        return self.column_at(self.names.index(name), argument)

    def column_at(self, position: int, argument: str) -> Column:
        name = self.names[position]
        label = f"{argument}, column {name!r}"
        column = copy.copy(read_column(self._fetch(position), label))
        if column.values.ndim == 0 or len(column) != self._rows:
            raise ValueError(
                f"{label}: the columns must be of one length, and the first has {self._rows} rows"
            )
        column.name = name
        return column

    def only_column(self, argument: str) -> Column:
        """Return the only column, or a GeoDataFrame's geometry. Raise if there are several."""
        if len(self.names) == 1 or self.geometry is not None:
            return self.column(self.geometry or self.names[0], argument)
        raise ValueError(
            f"{argument} must be one-dimensional, not a table of {list(self.names)}; "
            "choose a column"
        )

    def columns(self, argument: str) -> list[Column]:
        return [self.column_at(position, argument) for position in range(len(self.names))]

    def rows(self, argument: str, complete: bool = False) -> Iterator[tuple[Any, ...]]:
        """Each row's Python values, with None for each null. `complete` refuses a null."""
        columns = self.columns(argument)
        for column in columns if complete else ():
            column.refuse_nulls(argument)
        return zip(*[column.cells() for column in columns])

    def matrix(self) -> NDArray[Any] | None:
        """A pandas frame of one NumPy number type as an array, which is quicker than by column."""
        if not is_instance(self._source, "pandas", "DataFrame"):
            return None
        dtypes = set(self._source.dtypes.tolist())
        dtype = dtypes.pop() if len(dtypes) == 1 else None
        plain = isinstance(dtype, np.dtype) and dtype.kind in "fiu"
        return self._source.to_numpy() if plain else None


def read_table(source: Any, argument: str) -> Table | None:
    """A dict of columns, a structured array, a frame or a column of structs; otherwise None."""
    if isinstance(source, Table):
        return source
    if isinstance(source, np.ndarray):
        if not source.dtype.names or source.ndim == 0:
            return None
        fields = source.dtype.names
        return Table(fields, lambda at: source[fields[at]], len(source))
    if is_instance(source, "astropy.table", "Table"):
        source = source.columns
    if isinstance(source, Mapping):
        if not source or not all(map(_is_column, source.values())):
            return None
        parts = [part if hasattr(part, "__len__") else list(part) for part in source.values()]
        return Table(source, parts.__getitem__, len(parts[0]))
    layout = table_layout(source, argument)
    return None if layout is None else Table(*layout, source)


def read_rows(source: Any, argument: str) -> Iterable[Any]:
    """A table's rows as tuples, or a column's cells, as Python values. Other iterables pass.

    A null in a table is refused.
    """
    if (table := read_table(source, argument)) is not None:
        return table.rows(argument, complete=True)
    if isinstance(source, np.ndarray) or is_foreign(source):
        return read_column(source, argument).cells()
    return source  # type: ignore[no-any-return]


def is_labelled(source: Any) -> bool:
    """Whether it is a pandas Series, which is both a column and a mapping from its labels."""
    return is_instance(source, "pandas", "Series")


def read_record(source: Any) -> dict[Any, Any] | None:
    """One row with names: a structured record, a dict, a named tuple or a frame's row; or None.

    A pandas Series counts if its labels are text, so ask only where a row is expected.
    """
    if isinstance(source, (np.void, np.ndarray)):
        names = source.dtype.names if source.ndim == 0 else None
        return {name: source[name][()] for name in names} if names else None
    if isinstance(source, tuple) and hasattr(source, "_asdict"):
        source = source._asdict()
    if isinstance(source, Mapping):
        return None if any(map(_is_column, source.values())) else dict(source)
    if is_instance(source, "pandas", "Series") and source.index.inferred_type == "string":
        return dict(source.items()) if source.index.is_unique else None
    return None


def read_column(source: Any, argument: str) -> Column:
    """Any column, or a table's only column. `argument` names it in errors."""
    if isinstance(source, Column):
        return source
    if type(source) is np.ndarray:
        return Column(source)
    if (column := read_series(source, argument)) is not None:
        return column
    if is_instance(source, "xarray", "DataArray"):
        source = source.data  # It may have a unit.
    refuse_unit(source, argument)
    if not isinstance(source, np.ndarray) and (table := read_table(source, argument)) is not None:
        return table.only_column(argument)
    if hasattr(source, "__array__") or isinstance(source, memoryview):
        array = np.asanyarray(source)
        if isinstance(array, np.ma.MaskedArray):
            masked = np.argwhere(np.atleast_1d(np.ma.getmaskarray(array)))
            if len(masked):
                raise ValueError(
                    f"{argument}, row {masked[0, 0]}: a cell is masked; drop or fill such rows"
                )
        return Column(array.view(np.ndarray))
    if not _is_column(source):
        raise TypeError(f"{argument} must be an array or a list, not {type(source).__name__}")
    return Column(_objects(source))


def _is_column(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, bytearray, Mapping))


def _objects(items: Iterable[Any]) -> NDArray[Any]:
    return np.fromiter((item for item in items), object)  # The generator lets other threads run.
