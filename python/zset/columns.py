"""The reader of other libraries' columns and tables: pandas, polars, Arrow and GeoPandas.

`numpy.asarray` would drop a zone, a unit or a mask, round integers that have a null among them,
and read an Arrow dictionary's null as another row's value. So whatever is not a list, a tuple or
a plain array comes here first. narwhals is imported when the first such column arrives.
"""

from __future__ import annotations

import copy
import datetime
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LIBRARIES = {"pandas", "polars", "pyarrow", "narwhals", "modin", "cudf", "dask", "duckdb", "ibis"}
_STRETCH = 1 << 15  # Rows made into Python objects in one call, which holds the GIL.


class NullError(ValueError, TypeError):
    """A null is a missing value, and as None it is of the wrong type too."""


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
        """What to call it in an error, when it was given as `argument`."""
        if self.name is None or self.name == "" or repr(self.name) in argument:
            return argument
        return f"{argument}, column {self.name!r}"

    def refuse_nulls(self, argument: str) -> None:
        """Raise if its library marked a row as null."""
        if self._nulls is not None:
            raise NullError(
                f"{self.label(argument)}, row {self._nulls.argmax()}: a value is missing (null); "
                "drop or fill such rows"
            )

    def cells(self) -> list[Any]:
        """The rows as Python values, with None for each null. Nothing is rounded or widened."""
        cells: list[Any] = []
        for start in range(0, len(self), _STRETCH):
            cells += self._cells(self.values[start : start + _STRETCH])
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


class Table:
    """Named columns of one length. Each is read only when it is asked for.

    `geometry` is the name of a GeoDataFrame's active geometry column, and otherwise None.
    """

    def __init__(
        self, names: Iterable[Any], fetch: Callable[[int], Any], rows: int, source: Any = None
    ) -> None:
        self.names, self._fetch, self._rows, self._source = tuple(names), fetch, rows, source
        is_geo = _is(source, "geopandas", "GeoDataFrame")
        self.geometry = source.active_geometry_name if is_geo else None

    def __len__(self) -> int:
        return self._rows

    def column(self, name: Any, argument: str) -> Column:
        if name not in self.names:
            raise ValueError(f"{argument}: there is no column {name!r}, only {list(self.names)}")
        if self.names.count(name) > 1:
            raise ValueError(f"{argument}: the table has two columns of one name, {name!r}")
        return self.column_at(self.names.index(name), argument)

    def column_at(self, position: int, argument: str) -> Column:
        name = self.names[position]
        label = f"{argument}, column {name!r}"
        column = copy.copy(read_column(self._fetch(position), label))
        if column.values.ndim == 0 or len(column) != self._rows:
            raise ValueError(f"{label}: the columns must be of one length, here {self._rows}")
        column.name = name
        return column

    def only_column(self, argument: str) -> Column:
        """What the table means where one column is wanted. A GeoDataFrame means its geometry."""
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
        if not _is(self._source, "pandas", "DataFrame"):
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
    if _is(source, "astropy.table", "Table"):
        source = source.columns
    if isinstance(source, Mapping):
        if not source or not all(map(_is_column, source.values())):
            return None
        parts = [part if hasattr(part, "__len__") else list(part) for part in source.values()]
        return Table(source, parts.__getitem__, len(parts[0]))
    if not is_foreign(source) or _plain_pandas(source):
        return None
    if _is(source, "pandas", "DataFrame"):  # narwhals refuses a name that is used twice.
        return Table(source.columns.tolist(), lambda at: source.iloc[:, at], len(source), source)
    return _foreign_table(_native(source), argument)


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
    return _is(source, "pandas", "Series")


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
    if _is(source, "pandas", "Series") and source.index.inferred_type == "string":
        return dict(source.items()) if source.index.is_unique else None
    return None


def read_column(source: Any, argument: str) -> Column:
    """Any column, or a table's only column. `argument` names it in errors."""
    if isinstance(source, Column):
        return source
    if type(source) is np.ndarray:
        return Column(source)
    if _plain_pandas(source):
        return Column(source.to_numpy(), source.name, typed=source.dtype.kind != "O")
    if is_foreign(source):
        column = _foreign_column(_native(source), argument)
        if column is not None:
            return column
    if _is(source, "xarray", "DataArray"):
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


def is_null(cell: Any) -> bool:
    """Whether one value is None, NaN, NaT or pandas' NA."""
    if type(cell) is str or type(cell) is int:
        return False
    if isinstance(cell, (float, np.floating, np.datetime64, np.timedelta64)):
        return bool(cell != cell)
    if _is(cell, "decimal", "Decimal"):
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
                    f"{argument}: it has a unit ({str(unit) or 'dimensionless'}), which is never "
                    "stripped; convert it to the unit that you mean, and give the bare numbers"
                )


def refuse_lazy(source: Any, argument: str) -> None:
    if is_foreign(source):
        import narwhals as nw

        if isinstance(nw.from_native(source, pass_through=True), nw.LazyFrame):
            raise TypeError(f"{argument}: a lazy frame has no rows yet; collect it first")


def _is(value: Any, module: str, name: str) -> bool:
    """`isinstance`, with no import: no object can be of a class that has not been loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_foreign(source: object) -> bool:
    """Whether it is of a library of frames."""
    kind: Any = type(source)
    return _is_foreign_class(kind)


@functools.lru_cache(maxsize=256)
def _is_foreign_class(kind: type) -> bool:
    return any(str(base.__module__).partition(".")[0] in _LIBRARIES for base in kind.__mro__)


def _is_column(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, bytearray, Mapping))


def _plain_pandas(source: Any) -> bool:
    """Whether it is a pandas column that only wraps a NumPy array."""
    is_column = _is(source, "pandas", "Series") or _is(source, "pandas", "Index")
    return is_column and isinstance(source.dtype, np.dtype)


def _objects(items: Iterable[Any]) -> NDArray[Any]:
    return np.fromiter((item for item in items), object)  # The generator lets other threads run.


def _native(source: Any) -> Any:
    """A column or a table in the form that narwhals takes from its library."""
    if _is(source, "narwhals", "Series") or _is(source, "narwhals", "DataFrame"):
        source = source.to_native()
    if _is(source, "pandas", "Index") or _is(source, "pandas.api.extensions", "ExtensionArray"):
        return sys.modules["pandas"].Series(source, copy=False)
    if _is(source, "pyarrow", "Array"):
        return sys.modules["pyarrow"].chunked_array([source])
    if _is(source, "pyarrow", "RecordBatch"):
        return sys.modules["pyarrow"].Table.from_batches([source])
    return source


def _from_pandas_arrow(source: Any) -> Any:
    """A pandas column that Arrow holds as Arrow's own; any other as it is."""
    if _is(source, "pandas", "Series") and _is(source.dtype, "pandas", "ArrowDtype"):
        return source.array.__arrow_array__()
    return source


def _foreign_table(source: Any, argument: str) -> Table | None:
    source = _from_pandas_arrow(source)
    if _is(source, "pyarrow", "Table"):  # Its names, too, may repeat.
        return Table(source.column_names, source.column, len(source))
    if _is(source, "pyarrow", "ChunkedArray"):
        if not _is(source.type, "pyarrow", "StructType"):
            return None
        return Table(
            [field.name for field in source.type], source.flatten().__getitem__, len(source)
        )
    import narwhals as nw

    if _is(source, "polars", "Series") and source.dtype == sys.modules["polars"].Struct:
        source = source.struct.unnest()
    if nw.dependencies.is_into_series(source):
        return None
    frame = nw.from_native(source, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        refuse_lazy(source, argument)
        return None
    names = frame.columns
    return Table(names, lambda at: frame.get_column(names[at]).to_native(), len(frame))


def _foreign_column(source: Any, argument: str) -> Column | None:
    import narwhals as nw

    if not nw.dependencies.is_into_series(source):
        return None
    name = None if _is(source, "pyarrow", "ChunkedArray") else source.name
    source = _from_pandas_arrow(source)
    if _is(source, "pandas", "Series"):
        refuse_unit(source.dtype, argument)
        if _is(source.dtype, "pandas", "CategoricalDtype"):
            known = read_column(source.cat.categories, argument)
            codes = source.array.codes
            return _spread(known.values[codes[codes >= 0]], codes < 0, name, known.zone)
        if _is(source.dtype, "pandas", "SparseDtype"):
            return read_column(source.sparse.to_dense(), argument)
        if _is(source.array, "geopandas.array", "GeometryArray"):
            return Column(source.to_numpy(), name, crs=source.array.crs)
    elif _is(source, "pyarrow", "ChunkedArray"):
        if _is(source.type, "pyarrow", "RunEndEncodedType"):
            source = __import__("pyarrow.compute").compute.run_end_decode(source)
        if _is(source.type, "pyarrow", "DictionaryType"):
            source = source.cast(source.type.value_type)
        if source.type == "date64":
            source = source.cast("timestamp[ms]")
    series = nw.from_native(source, series_only=True)
    dtype, zone, nulls = series.dtype, None, None
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        is_pandas = _is(source, "pandas", "Series")
        zone = source.dtype.tz if is_pandas else _zone(dtype.time_zone)
    if series.null_count():
        nulls = series.is_null().to_numpy()
    if dtype in (nw.Int128, nw.UInt128, nw.Decimal, nw.Time) or not (
        dtype.is_numeric() or dtype.is_temporal() or dtype == nw.Boolean
    ):
        values = _cells_of(series)
        if nulls is not None:
            values[nulls] = None
        return Column(values, name, typed=True, nulls=nulls)
    return _spread((series if nulls is None else series.drop_nulls()).to_numpy(), nulls, name, zone)


def _cells_of(series: Any) -> NDArray[Any]:
    cells = np.empty(len(series), object)
    for start in range(0, len(series), _STRETCH):
        some = series[start : start + _STRETCH].to_list()
        cells[start : start + _STRETCH] = np.fromiter(some, object, len(some))
    return cells


def _spread(
    present: NDArray[Any], nulls: NDArray[np.bool_] | None, name: Any, zone: datetime.tzinfo | None
) -> Column:
    """The column of the values that are there, with a null put back wherever there was one."""
    if nulls is None or not nulls.any():
        return Column(present, name, typed=True, zone=zone)
    values = np.full(len(nulls), None, present.dtype if present.dtype.kind in "fmM" else object)
    values[~nulls] = present
    if values.dtype.kind == "f":
        nulls = values != values
    return Column(values, name, typed=True, nulls=nulls, zone=zone)


def _zone(name: str) -> datetime.tzinfo | None:
    """The zone that polars or Arrow names: one of the tz database, or an offset."""
    if name[0] in "+-":
        return datetime.datetime.strptime(name, "%z").tzinfo
    import zoneinfo

    return datetime.timezone.utc if name == "UTC" else zoneinfo.ZoneInfo(name)


def _times(values: NDArray[Any], zone: datetime.tzinfo | None) -> list[Any]:
    """Times as datetime's classes; as NumPy's, or with a zone as pandas', where those are finer."""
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
