"""Attributes: filtered neighbours, sums over regions, and expiry."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import flannrust
import numpy as np
import pandas as pd
from pykdtree.kdtree import KDTree

import zset
from datasets import LEAF, QUERIES, cloud
from harness import Entrant, Race, Rows, Size
from points import dual_tree, our_nearest, sorted_nearest


def noise(count: int) -> np.ndarray:
    return np.random.default_rng(1).random(count)


def filtered_nearest(share: float, follows_position: bool) -> Race:
    """The peers index the rows that qualify, inside their timing."""
    data = cloud("2-D")
    level = data.points[:, 0] if follows_position else noise(len(data.points))
    index, low = zset.SpatialIndex(data.points, attributes={"level": level}), (1 - share) / 2
    where = {"level": zset.Range(low, low + share)}

    def rebuilt(tree: Callable[..., Any], **options: Any) -> Entrant:
        def ask(queries: np.ndarray) -> Any:
            rows = np.flatnonzero((level >= low) & (level <= low + share))
            squares, found = tree(data.points.take(rows, 0)).query(queries, 10, **options)
            return squares, rows.take(found)

        return sorted_nearest(data, ask)

    peers = {
        "flannrust, rebuilt": rebuilt(flannrust.KDTree),
        "pykdtree, rebuilt": rebuilt(partial(KDTree, leafsize=LEAF), sqr_dists=True),
    }
    return Race(3, QUERIES, our_nearest(index, data.queries, 10, where=where), peers)


def one_filtered_call(share: float) -> Race:
    """The two find different points, so only their numbers are compared."""
    data = cloud("2-D")
    points, queries = data.points[:100_000], data.queries[:5000].tolist()
    index = zset.SpatialIndex(points, attributes={"free": noise(len(points)) < share})

    def calls(index: zset.SpatialIndex, where: Any) -> Entrant:
        return Entrant(
            lambda: [index.nearest(query, 10, where=where) for query in queries],
            lambda found: sum(one.found.sum() for one in found),
        )

    peers = {"zset with no filter": calls(zset.SpatialIndex(points), None)}
    return Race(0.33, len(queries), calls(index, {"free": True}), peers)


def radius_for(neighbours: float, count: int) -> float:
    return (neighbours / (np.pi * count)) ** 0.5


def small_sums() -> Race:
    data = cloud("2-D")
    mass, radius, tree = noise(len(data.points)), radius_for(84, len(data.points)), data.scipy
    index = zset.SpatialIndex(data.points, attributes={"mass": mass})

    def theirs() -> np.ndarray:
        pairs = dual_tree(tree, data.queries, radius)
        return np.bincount(pairs["i"], mass[pairs["j"]], QUERIES)

    ours = Entrant(lambda: index.sum_within("mass", data.queries, radius))
    return Race(12, QUERIES, ours, {"SciPy": Entrant(theirs)}, rounds=3)


def large_sums(one: float) -> Race:
    """Every entry weighs one, so that a sum is the count."""
    data = cloud("2-D")
    queries, radius, plain = data.queries[:20_000], radius_for(5000, len(data.points)), data.index
    index = zset.SpatialIndex(data.points, attributes={"mass": one})
    ours = Entrant(lambda: index.sum_within("mass", queries, radius))
    peers = {"zset's count": Entrant(lambda: plain.count_within(queries, radius))}
    return Race(0.67, len(queries), ours, peers)


def rolling_sums() -> Race:
    """A minute back from each of a million trades, which come about one a second."""
    steps = np.random.default_rng(2).integers(1, 2000, 1_000_000)
    times, volume = np.datetime64("2024-01-01", "ms") + steps.cumsum(), noise(len(steps))
    index, series = (
        zset.NumericIndex(times, attributes={"volume": volume}),
        pd.Series(volume, times),
    )
    minute = np.timedelta64(60_000, "ms")
    ours = Entrant(lambda: index.sum("volume", times - minute, times, (False, True)))
    return Race(1, len(times), ours, {"pandas": Entrant(series.rolling("60s").sum, np.asarray)})


def expiry() -> Race:
    """The oldest of each thousand entries go. The peer keeps their times in a second index."""
    points = cloud("2-D").points
    seen = np.random.default_rng(3).permutation(len(points))
    index, stale = zset.SpatialIndex(points, attributes={"seen": seen}), len(points) // 1000
    plain, times = zset.SpatialIndex(points), zset.NumericIndex(seen)

    def ready(*indexes: Any) -> list[Any]:
        copies = [one.copy() for one in indexes]
        copies[0].lookup([0])
        return copies

    where = {"seen": zset.Range(None, stale - 1)}
    ours = Entrant(lambda x: len(x[0].pop_where(where)), setup=partial(ready, index))
    theirs = Entrant(
        lambda x: x[0].remove(x[1].pop_range(None, stale - 1)), setup=partial(ready, plain, times)
    )
    return Race(0.33, stale, ours, {"zset, two indexes": theirs}, rounds=3)


def memory() -> Size:
    points = cloud("2-D").points
    index = zset.SpatialIndex(points, attributes={"mass": 1.0})
    return Size(12, (index.nbytes - zset.SpatialIndex(points).nbytes) / len(points))


def rows() -> Rows:
    for share in 0.9, 0.4, 0.01, 0.0001:
        yield f"where {share * 100:g}%: nearest 10", partial(filtered_nearest, share, False)
    for share in 0.4, 0.01:
        name = f"where {share * 100:g}%"
        yield f"{name}, by position: nearest 10", partial(filtered_nearest, share, True)
        yield f"{name}: nearest 10, one call", partial(one_filtered_call, share)
    yield "attribute: sum of 84 neighbours", small_sums
    yield "attribute: sum of 5,000 floats", partial(large_sums, 1.0)
    yield "attribute: sum of 5,000 integers", partial(large_sums, 1)
    yield "attribute: rolling sums", rolling_sums
    yield "attribute: expire 0.1%", expiry
    yield "attribute: memory", memory
