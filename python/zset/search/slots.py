"""Documents' slots in arrays."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = "np.ndarray[Any, Any]"


def least(keys: Array, count: int) -> Any:
    """Where the `count` least keys are, in order. Of equal ones, the earlier comes first."""
    if len(keys) < 2 * count + 100:
        return keys.argsort(kind="stable")[:count]
    if not count:
        return np.empty(0, np.intp)
    parted = keys.copy()
    parted.partition(count - 1)
    bound = parted[count - 1]
    places = (keys <= bound).nonzero()[0]
    if len(places) > 2 * count + 200:
        tied = keys[places] == bound
        places = np.concatenate([places[~tied], places[tied][:count]])
    return places[keys[places].argsort(kind="stable")[:count]]
