"""Jobs on all the close pairs of one set. Every time includes building, and is for one point.

linkcell, a peer for pairs with shifts, takes part only on Python 3.12 or later.
"""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

import dbscan
import numpy as np
import vesin
from scipy.spatial import cKDTree

import zset
from harness import Entrant, Race, Rows

CELLS = {"box": np.eye(3), "slanted": np.array([[1, 0, 0], [0.4, 1, 0], [-0.3, 0.25, 1]])}


def uniform(count: int, dims: int, neighbours: float) -> tuple[np.ndarray, float]:
    """Points in the unit square or cube, and the radius that holds so many of them."""
    ball = np.pi if dims == 2 else 4 * np.pi / 3
    return np.random.default_rng(0).random((count, dims)), (neighbours / count / ball) ** (1 / dims)


def neighbour_list(count: int, shape: str) -> Race:
    fractions, radius = uniform(count, 3, 52)
    cell, repeats = CELLS[shape], max(1, 20_000 // count)
    atoms = fractions @ cell

    def entrant(run: Any, columns: Any) -> Entrant:
        def total(found: Any) -> tuple[int, int]:
            first, second, shifts = (np.asarray(column, np.int64) for column in columns(found))
            return len(first), int(((first + second) * (1 + abs(shifts) @ [1, 3, 9])).sum())

        def repeated() -> Any:
            for _ in range(repeats - 1):
                run()
            return run()

        return Entrant(repeated, total)

    ours = entrant(
        lambda: zset.SpatialIndex(atoms, cell=cell).pairs(radius, shifts=True, images="all"),
        lambda pairs: (*pairs.ids.T, pairs.shifts),
    )
    lists = vesin.NeighborList(cutoff=radius, full_list=False)
    peers = {
        "vesin": entrant(
            lambda: lists.compute(points=atoms, box=cell, periodic=True, quantities="ijSd"),
            lambda r: r[:3],
        )
    }
    if sys.version_info >= (3, 12):
        import linkcell

        peers["linkcell"] = entrant(
            lambda: linkcell.pairs_within(atoms, cell, radius, half=True),
            lambda found: map(np.from_dlpack, found[:3]),
        )
    return Race(1.5 if repeats == 1 else 1, count * repeats, ours, peers)


def pair_counts(count: int, neighbours: int, target: float) -> Race:
    points, radius = uniform(count, 3, neighbours)
    radii = np.linspace(0, radius, 21)[1:]

    def by_scipy() -> np.ndarray:
        tree = cKDTree(points, balanced_tree=False)
        return (tree.count_neighbors(tree, radii, cumulative=False).cumsum() - count) // 2

    def by_queries() -> np.ndarray:
        index = zset.SpatialIndex(points)
        return np.array([index.count_within(points, r).sum() - count for r in radii]) // 2

    ours = Entrant(lambda: zset.SpatialIndex(points).count_pairs(radii))
    peers = {"SciPy": Entrant(by_scipy), "count_within": Entrant(by_queries)}
    return Race(target, count, ours, peers if neighbours > 100 else {"SciPy": peers["SciPy"]})


def clusters(neighbours: int, target: float) -> Race:
    points, radius = uniform(300_000, 2, neighbours)

    def summary(found: Any) -> tuple[bytes, bytes, int]:
        labels, core = found[-2:]
        return core.tobytes(), (labels < 0).tobytes(), len(np.unique(labels))

    ours = Entrant(lambda: zset.SpatialIndex(points).clusters(radius, 10), summary)
    peer = Entrant(lambda: dbscan.DBSCAN(points, radius, 10), summary)
    return Race(target, len(points), ours, {"dbscan": peer})


def rows() -> Rows:
    for count in 97_000, 64:
        for shape in CELLS:
            yield (
                f"pairs with shifts: {count:,} atoms, {shape}",
                partial(neighbour_list, count, shape),
            )
    yield "pair counts: 20 bins, 52 neighbours", partial(pair_counts, 100_000, 52, 12)
    yield "pair counts: 20 bins, 1,440 neighbours", partial(pair_counts, 50_000, 1440, 3)
    yield "DBSCAN: 13 neighbours", partial(clusters, 13, 4)
    yield "DBSCAN: 152 neighbours", partial(clusters, 152, 2)
