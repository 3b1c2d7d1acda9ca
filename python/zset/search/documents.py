"""Documents as plain values, and those as JSON for a file.

A plain value is of exactly one of the types here, so whatever an index accepts it can also save.
"""

from __future__ import annotations

import base64
import json
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np

from zset._core import exact_floats
from zset._search import holds_atoms, is_atom, is_json_object
from zset.columns import is_labelled, read_column, read_rows, read_table, refuse_unit
from zset.extras import needing
from zset.paths import MAX_DEPTH
from zset.search.fields import SEVERAL
from zset.search.times import from_saved, to_saved


def plain(value: Any, depth: int = 0) -> Any:
    """A copy that shares nothing that can change. Arrays become lists."""
    kind = type(value)
    if is_atom(value):
        return value
    if depth >= MAX_DEPTH and isinstance(value, (Mapping, *SEVERAL)):
        raise ValueError(f"a document holds itself, or is nested more than {MAX_DEPTH} levels deep")
    if kind is dict:
        copy = value.copy()
        if holds_atoms(copy):
            return copy
        return {plain(key, depth + 1): plain(item, depth + 1) for key, item in copy.items()}
    if kind in SEVERAL:
        copy = kind(value)
        if holds_atoms(copy):
            return copy
        return kind([plain(item, depth + 1) for item in copy])
    if isinstance(value, Mapping):
        return plain(dict(value), depth)
    if isinstance(value, np.generic):
        return _from_numpy(np.asarray(value), depth)
    if hasattr(value, "__array__"):
        column = read_column(value, "a value")
        return plain(column.cells(), depth) if column.typed else _from_numpy(column.values, depth)
    for base in SEVERAL:
        if isinstance(value, base):
            return plain(base(value), depth)
    return _scalar(value)


def _from_numpy(array: Any, depth: int) -> Any:
    if array.dtype.kind in "mM":
        return plain(list(array), depth) if array.ndim else array[()]
    if array.dtype.kind in "cV":
        raise TypeError(f"a document cannot hold {array.dtype}")
    if array.dtype.kind == "f" and array.itemsize > 8:
        array = exact_floats(array, "a long double")
    items = array.tolist()
    return plain(items, depth + 1) if array.dtype.kind == "O" or array.ndim > 1 else items


def _scalar(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    refuse_unit(value, "a value")
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(value, (pandas.Interval, pandas.Period)):
        return str(value)  # The label of a bin, as `cut` and `to_period` make.
    for base, exact in _EXACT:
        if isinstance(value, base):
            return exact(value)
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        return value.to_numpy()  # pandas has more digits than datetime has.
    if isinstance(value, getattr(sys.modules.get("shapely"), "Geometry", ())):
        return value
    for kind, (write, read) in _SCALARS.items():
        if isinstance(value, kind):
            return read(write(value))
    raise TypeError(
        f"a document cannot hold {type(value).__name__}, which could not be saved: "
        "convert it to numbers, text, lists or dicts"
    )


def _to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


_EXACT: list[tuple[Any, Callable[[Any], Any]]] = [
    (str, str.__str__),
    (int, int.__index__),
    (float, float.__float__),
    ((bytes, bytearray, memoryview), bytes),
]
_SCALARS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    bytes: (_to_base64, base64.b64decode),
    int: (hex, lambda text: int(text, 16)),
    Decimal: (str, Decimal),
    UUID: (str, UUID),
    datetime: (to_saved, partial(from_saved, datetime)),
    date: (date.isoformat, date.fromisoformat),
    time: (to_saved, partial(from_saved, time)),
    timedelta: (lambda span: [span.days, span.seconds, span.microseconds], lambda s: timedelta(*s)),
}


def _read_shape(text: str) -> Any:
    with needing("Shapely", "a document that holds a shape"):
        import shapely

    try:
        return shapely.from_wkb(base64.b64decode(text))
    except shapely.errors.ShapelyError as error:
        raise ValueError(str(error)) from None


def _read_time(parts: list[Any]) -> Any:
    if np.dtype(parts[0]).kind not in "mM":
        raise ValueError(f"{parts[0]!r:.80} is no type of time")
    return np.array(parts[1], np.int64).astype(parts[0])[()]


_READERS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: read for kind, (_, read) in _SCALARS.items()},
    **{kind.__name__: kind for kind in (dict, tuple, set, frozenset)},
    "floats": lambda text: np.frombuffer(base64.b64decode(text), "<f8").tolist(),
    "numpy": _read_time,
    "shape": _read_shape,
}


def _tagged(value: Any) -> Any:
    """What JSON has no form for becomes {"$": [a reader's name, its argument]}."""
    kind = type(value)
    if kind in (str, float, bool) or value is None or (kind is int and abs(value) < 2**64):
        return value
    if kind is dict:
        if is_json_object(value):
            return value
        if "$" not in value and {str}.issuperset(map(type, value)):
            return {key: _tagged(item) for key, item in value.items()}
        return {"$": ["dict", [[_tagged(key), _tagged(item)] for key, item in value.items()]]}
    if kind is list and len(value) >= 8 and {float}.issuperset(map(type, value)):
        return {"$": ["floats", _to_base64(np.array(value, "<f8").tobytes())]}
    if kind in SEVERAL:
        items = [*map(_tagged, value)]
        return items if kind is list else {"$": [kind.__name__, items]}
    if kind in _SCALARS:
        return {"$": [kind.__name__, _SCALARS[kind][0](value)]}
    if isinstance(value, np.generic):
        return {"$": ["numpy", [value.dtype.name, int(value.astype(np.int64))]]}
    return {"$": ["shape", _to_base64(value.wkb)]}


def _untagged(members: dict[str, Any]) -> Any:
    return _READERS[members["$"][0]](members["$"][1]) if "$" in members else members


_write = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
_read = json.JSONDecoder(object_hook=_untagged).decode


def to_json(value: Any) -> str:
    return _write(_tagged(value))


def from_json(text: str) -> Any:
    try:
        return _read(text)
    except RecursionError:
        raise ValueError("a document is nested too deeply") from None


def is_by_id(batch: Any, fields: Mapping[str, Any]) -> bool:
    """Whether it maps ids to documents, and is not a dict of columns. A Series may be either."""
    if not isinstance(batch, Mapping):
        return False
    return read_table(batch, "documents") is None or (
        all(map(is_labelled, batch.values())) and fields.keys().isdisjoint(batch)
    )


def as_rows(batch: Any) -> list[Any]:
    """The documents of a list, or of a table, in which NaN is missing."""
    table = read_table(batch, "documents")
    if table is None:
        if isinstance(batch, (str, bytes, Mapping)) or not isinstance(batch, Iterable):
            raise TypeError(f"documents must be a list or a table, not {type(batch).__name__}")
        return list(batch if type(batch) is list else read_rows(batch, "documents"))
    names = table.names
    if len({*names}) != len(names):
        raise ValueError("the table has two columns with the same name: rename one")
    return [dict(zip(names, row)) for row in table.rows("documents")] or [{}] * len(table)
