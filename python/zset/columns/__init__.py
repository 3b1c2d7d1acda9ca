"""The reader of other libraries' columns and tables: pandas, polars, Arrow and GeoPandas.

`numpy.asarray` would drop a zone, a unit or a mask, round integers that have a null among them,
and read an Arrow dictionary's null as another row's value. So whatever is not a list, a tuple or
a plain array comes here first.
"""

from zset.columns.column import Column, NullError, is_null, label, refuse_unit
from zset.columns.frames import is_foreign, refuse_lazy
from zset.columns.reading import Table, is_labelled, read_column, read_record, read_rows, read_table

__all__ = [
    "Column",
    "NullError",
    "Table",
    "is_foreign",
    "is_labelled",
    "is_null",
    "label",
    "read_column",
    "read_record",
    "read_rows",
    "read_table",
    "refuse_lazy",
    "refuse_unit",
]
