"""JSON.SET's FPHA, which rounds each array of floats to a shorter type."""

from __future__ import annotations

from typing import Any

import numpy as np

from zset.paths import levels
from zset.store.errors import ResponseError

PRECISIONS = {b"FP16": np.float16, b"BF16": np.float32, b"FP32": np.float32, b"FP64": np.float64}


def _rounded(numbers: list[float], precision: bytes) -> list[float]:
    with np.errstate(over="ignore"):
        array: np.ndarray[Any, Any] = np.array(numbers).astype(PRECISIONS[precision])
    if precision == b"BF16":  # The upper half of a float32, with a tie going to the even one.
        bits = array.view(np.uint32)
        array = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    if not np.isfinite(array).all():
        raise ResponseError(f"value out of range for {precision.decode()}")
    return [float(str(number)) for number in array]  # The fewest digits that give each back.


def rounded_arrays(root: Any, precision: bytes) -> Any:
    for level in levels(root):
        for value in level:
            if type(value) is list and set(map(type, value)) == {float}:
                value[:] = _rounded(value, precision)
    return root
