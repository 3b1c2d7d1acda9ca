"""Statistics of the runs of an array: a time series' buckets, or an aggregation's groups."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Runs:
    """The runs of equal adjacent keys in a nonempty array. Methods take a value for each key."""

    def __init__(self, keys: NDArray[Any]) -> None:
        edges = np.empty(len(keys) + 1, bool)
        edges[0] = edges[-1] = True
        np.not_equal(keys[1:], keys[:-1], out=edges[1:-1])
        bounds = edges.nonzero()[0]
        self.starts, self.stops = bounds[:-1], bounds[1:]
        self.counts = self.stops - self.starts
        self.keys = keys[self.starts]

    def count(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.counts

    def first(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[self.starts]

    def last(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[self.stops - 1]

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts)

    def min(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.minimum.reduceat(values, self.starts)

    def max(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.maximum.reduceat(values, self.starts)

    def range(self, values: NDArray[Any]) -> Any:
        return self.max(values) - self.min(values)

    def mean(self, values: NDArray[Any]) -> Any:
        return self.sum(values) / self.counts

    def variance(self, values: NDArray[Any], sample: bool) -> Any:
        """A run of one gives 0. A large offset that the values share costs no precision."""
        offsets = values - self.first(values).repeat(self.counts)
        deviations = (offsets - self.mean(offsets).repeat(self.counts)).astype(float, copy=False)
        return self.sum(deviations * deviations) / np.maximum(self.counts - sample, 1)

    def deviation(self, values: NDArray[Any], sample: bool) -> Any:
        return np.sqrt(self.variance(values, sample))
