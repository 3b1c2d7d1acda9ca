"""Asking a peer its queries in Morton order, which makes a tree two or three times as fast.

The sort is part of the peer's time, and so is putting its answers back in the order asked.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from zset import morton


class Sorter:
    """Sorts queries on a grid round an index's points, whose bounds it is told for nothing."""

    def __init__(self, points: np.ndarray) -> None:
        self.low, self.high = points.min(0), points.max(0)
        self.bits = 32 // points.shape[1]

    def order(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows in Morton order, and each row's turn in that order."""
        codes = morton.encode(morton.quantize(queries, self.low, self.high, self.bits, clip=True))
        # NumPy sorts 16 bits by radix, so two such passes are much faster than one argsort.
        order = np.lexsort([codes.astype(np.uint16), (codes >> 16).astype(np.uint16)])
        turns = np.empty_like(order)
        turns[order] = np.arange(len(order))
        return order, turns

    def ragged(self, ask: Callable[..., Any], *columns: np.ndarray) -> tuple[Any, np.ndarray]:
        """The result of `ask`, and where in it each query's hits are. They need not be moved."""
        order, turns = self.order(columns[0])
        return ask(*(column.take(order, 0) for column in columns)), turns

    def arrays(self, ask: Callable[..., Any], queries: np.ndarray) -> list[np.ndarray]:
        """The arrays that `ask` returns, with a row for each query in the order given."""
        arrays, turns = self.ragged(ask, queries)
        return [array.take(turns, 0) for array in arrays]


class InOrderGiven(Sorter):
    """For queries that are in order already, or too few to gain by it."""

    def ragged(self, ask: Callable[..., Any], *columns: np.ndarray) -> tuple[Any, Any]:
        return ask(*columns), slice(None)

    def arrays(self, ask: Callable[..., Any], queries: np.ndarray) -> list[np.ndarray]:
        return list(ask(queries))
