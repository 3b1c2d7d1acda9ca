"""`lookup` for every class: ids of any shape, and a value to stand in for absent ones."""

from __future__ import annotations

import datetime
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import flat_ids
from zset.columns import is_null, refuse_unit

if TYPE_CHECKING:
    from numpy.typing import NDArray

NO_FILL: Any = object()


def look_up(index: Any, ids: Any, fill: Any) -> Any:
    """Implement `lookup` with the index's `_lookup` and `_lookup_present`.

    The second returns a mask of the ids that are present, and their values. Values that have
    several parts are a tuple of columns, and `fill` may then have a value for each.
    """
    ids, shape = flat_ids(ids)
    present, found = (None, index._lookup(ids)) if fill is NO_FILL else index._lookup_present(ids)
    if type(found) is not tuple:
        return _laid_out(present, found, fill, shape)
    if type(fill) is tuple and not index:  # It may have yet to decide how many columns it has.
        found += (np.empty(0, object),) * (len(fill) - len(found))
    fills = fill if type(fill) is tuple and len(fill) == len(found) else [fill] * len(found)
    return tuple(_laid_out(present, *pair, shape) for pair in zip(found, fills))


def _laid_out(present: Any, found: Any, fill: Any, shape: tuple[int, ...] | None) -> Any:
    values = found if present is None else _filled(present, found, fill)
    if shape is None:
        return values
    if isinstance(values, list):
        return _nested(values, shape)
    return values.reshape(shape + values.shape[1:])


def _nested(values: list[Any], shape: tuple[int, ...]) -> Any:
    if len(shape) < 2:
        return values if shape else values[0]
    size = math.prod(shape[1:])
    return [_nested(values[row * size : (row + 1) * size], shape[1:]) for row in range(shape[0])]


def _filled(present: NDArray[np.bool_], values: Any, fill: Any) -> Any:
    if isinstance(values, list):
        found = iter(values)
        return [next(found) if there else fill for there in present.tolist()]
    refuse_unit(fill, "fill")
    filler = _time(fill, values.dtype) if values.dtype.kind in "mM" else np.asarray(fill)
    if filler.shape not in ((), values.shape[1:]):
        raise ValueError(f"fill must be one value, not of shape {filler.shape}")
    result = np.empty((len(present), *values.shape[1:]), _dtype_for(values, filler))
    result[~present], result[present] = filler, values
    return result


def _time(fill: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    if is_null(fill):
        return np.array("NaT", dtype)
    if isinstance(fill, datetime.datetime) and fill.tzinfo:
        fill = fill.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    try:
        return np.asarray(dtype.type(fill.to_numpy() if hasattr(fill, "to_numpy") else fill))
    except ValueError:
        raise TypeError(f"fill must be None or a {dtype} value, not {fill!r}") from None


def _holds(dtype: np.dtype[Any], values: NDArray[Any]) -> bool:
    """Whether `dtype` can hold all the values exactly."""
    if values.dtype == dtype:
        return True
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
        same = (cast == values) & (cast.astype(values.dtype) == values)
    return bool(np.all(same | ((cast != cast) & (values != values))))


def _dtype_for(values: NDArray[Any], filler: NDArray[Any]) -> np.dtype[Any]:
    """Return the values' dtype if it holds the fill, or else the least that holds both exactly."""
    if filler.dtype.kind in "biuf" or filler.dtype.kind == values.dtype.kind:
        for dtype in values.dtype, np.result_type(values.dtype, filler.dtype):
            if _holds(dtype, filler) and _holds(dtype, values):
                return dtype
    if values.dtype.kind in "mM":
        raise ValueError(f"fill: no unit of time holds both {filler} and the values")
    return np.dtype(object)
