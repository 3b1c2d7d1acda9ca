"""Getting columns out of pandas, polars, Arrow and GeoPandas, mostly through narwhals.

No library is imported here until one of its objects has arrived.
"""

from __future__ import annotations

import datetime
import functools
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from zset.columns.column import STRETCH, Column, is_instance, refuse_unit

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LIBRARIES = {"pandas", "polars", "pyarrow", "narwhals", "modin", "cudf", "dask", "duckdb", "ibis"}

# A table's column names, a function that returns the column at a position, and its length.
Layout = tuple[Iterable[Any], Callable[[int], Any], int]


def is_foreign(source: object) -> bool:
    """Whether an object belongs to a data frame library."""
    kind: Any = type(source)
    return _is_foreign_class(kind)


@functools.lru_cache(maxsize=256)
def _is_foreign_class(kind: type) -> bool:
    return any(str(base.__module__).partition(".")[0] in _LIBRARIES for base in kind.__mro__)


def wraps_array(source: Any) -> bool:
    """Whether it is a pandas column that only wraps a NumPy array."""
    is_column = is_instance(source, "pandas", "Series") or is_instance(source, "pandas", "Index")
    return is_column and isinstance(source.dtype, np.dtype)


def refuse_lazy(source: Any, argument: str) -> None:
    """Raise for a lazy frame, which has no rows yet."""
    if is_foreign(source):
        import narwhals as nw

        if isinstance(nw.from_native(source, pass_through=True), nw.LazyFrame):
            raise TypeError(f"{argument}: a lazy frame has no rows yet; collect it first")


def _native(source: Any) -> Any:
    """A column or a table in the form that narwhals takes from its library."""
    if is_instance(source, "narwhals", "Series") or is_instance(source, "narwhals", "DataFrame"):
        source = source.to_native()
    if is_instance(source, "pandas", "Index") or is_instance(
        source, "pandas.api.extensions", "ExtensionArray"
    ):
        return sys.modules["pandas"].Series(source, copy=False)
    if is_instance(source, "pyarrow", "Array"):
        return sys.modules["pyarrow"].chunked_array([source])
    if is_instance(source, "pyarrow", "RecordBatch"):
        return sys.modules["pyarrow"].Table.from_batches([source])
    return source


def _from_pandas_arrow(source: Any) -> Any:
    """A pandas column that Arrow holds as Arrow's own; any other as it is."""
    if is_instance(source, "pandas", "Series") and is_instance(
        source.dtype, "pandas", "ArrowDtype"
    ):
        return source.array.__arrow_array__()
    return source


def table_layout(source: Any, argument: str) -> Layout | None:
    """Describe a frame or a column of structs. Return None for anything else."""
    if not is_foreign(source) or wraps_array(source):
        return None
    if is_instance(source, "pandas", "DataFrame"):  # narwhals refuses a name that is used twice.
        return source.columns.tolist(), lambda at: source.iloc[:, at], len(source)
    source = _from_pandas_arrow(_native(source))
    if is_instance(source, "pyarrow", "Table"):  # Its names, too, may repeat.
        return source.column_names, source.column, len(source)
    if is_instance(source, "pyarrow", "ChunkedArray"):
        if not is_instance(source.type, "pyarrow", "StructType"):
            return None
        return [field.name for field in source.type], source.flatten().__getitem__, len(source)
    import narwhals as nw

    if is_instance(source, "polars", "Series") and source.dtype == sys.modules["polars"].Struct:
        source = source.struct.unnest()
    if nw.dependencies.is_into_series(source):
        return None
    frame = nw.from_native(source, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        refuse_lazy(source, argument)
        return None
    names = frame.columns
    return names, lambda at: frame.get_column(names[at]).to_native(), len(frame)


def read_series(source: Any, argument: str) -> Column | None:
    """Read a column of a frame library. Return None for anything else."""
    if wraps_array(source):
        return _pandas_column(source, argument)
    if not is_foreign(source):
        return None
    import narwhals as nw

    source = _native(source)
    return _series(source, argument) if nw.dependencies.is_into_series(source) else None


def _pandas_column(source: Any, argument: str) -> Column:
    """Read a pandas Series or Index."""
    if wraps_array(source):
        return Column(source.to_numpy(), source.name, typed=source.dtype.kind != "O")
    return _series(_native(source), argument)


def _series(source: Any, argument: str) -> Column:
    import narwhals as nw

    name = None if is_instance(source, "pyarrow", "ChunkedArray") else source.name
    source = _from_pandas_arrow(source)
    if is_instance(source, "pandas", "Series"):
        refuse_unit(source.dtype, argument)
        if is_instance(source.dtype, "pandas", "CategoricalDtype"):
            known = _pandas_column(source.cat.categories, argument)
            codes = source.array.codes
            return _spread(known.values[codes[codes >= 0]], codes < 0, name, known.zone)
        if is_instance(source.dtype, "pandas", "SparseDtype"):
            return _pandas_column(source.sparse.to_dense(), argument)
        if is_instance(source.array, "geopandas.array", "GeometryArray"):
            return Column(source.to_numpy(), name, crs=source.array.crs)
    elif is_instance(source, "pyarrow", "ChunkedArray"):
        if is_instance(source.type, "pyarrow", "RunEndEncodedType"):
            source = __import__("pyarrow.compute").compute.run_end_decode(source)
        if is_instance(source.type, "pyarrow", "DictionaryType"):
            source = source.cast(source.type.value_type)
        if source.type == "date64":
            source = source.cast("timestamp[ms]")
    series = nw.from_native(source, series_only=True)
    dtype, zone, nulls = series.dtype, None, None
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        is_pandas = is_instance(source, "pandas", "Series")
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
    for start in range(0, len(series), STRETCH):
        some = series[start : start + STRETCH].to_list()
        cells[start : start + STRETCH] = np.fromiter(some, object, len(some))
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
