"""Encoding cells as Morton codes. Each library is given the cells in the layout that it prefers."""

from __future__ import annotations

from functools import partial

import numpy as np
from peclet import morton as peclet

import zset
from harness import Entrant, Race, Rows


def encode(dims: int, count: int, target: float) -> Race:
    bits, repeats = 64 // dims, max(1, 2_000_000 // count)
    cells = np.random.default_rng(0).integers(0, 2**bits, (count, dims), np.uint32)
    axes = [axis.copy() for axis in cells.T[::-1]]  # Its first axis takes the lowest bit.

    def repeated(function: partial[np.ndarray]) -> Entrant:
        def run() -> np.ndarray:
            for _ in range(repeats - 1):
                function()
            return function()

        return Entrant(run)

    peers = {"peclet-morton": repeated(partial(peclet.encode, *axes, bits=bits))}
    return Race(target, count * repeats, repeated(partial(zset.morton.encode, cells)), peers)


def rows() -> Rows:
    for dims in (2, 3):
        yield f"Morton: 50,000 {dims}-D cells, in cache", partial(encode, dims, 50_000, 1.5)
        yield f"Morton: 5M {dims}-D cells", partial(encode, dims, 5_000_000, 1)
