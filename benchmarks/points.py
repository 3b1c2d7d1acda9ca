"""Building an index of points, and querying it in batches."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import flannrust
import numpy as np
from geoindex_rs import kdtree as geoindex
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree

import zset
from datasets import LEAF, MAIN, QUERIES, Cloud, cloud, digest, hit_sums
from harness import ROUNDS, Entrant, Race, Rows, Size

EARTH = 6_371_008.8
EVERYWHERE = (-np.inf, -np.inf, np.inf, np.inf)


def build(data: Cloud, target: float = 5) -> Race:
    points = data.points
    x, y = points[:, 0].copy(), points[:, 1].copy()

    def flatbush() -> Any:
        builder = geoindex.KDTreeBuilder(len(points))
        builder.add(x, y)
        return builder.finish()

    peers = {"pykdtree": Entrant(lambda: KDTree(points, LEAF), lambda tree: tree.n)}
    if points.shape[1] == 2:
        peers["geoindex-rs"] = Entrant(
            flatbush, lambda tree: len(geoindex.range(tree, *EVERYWHERE))
        )
    ours = Entrant(lambda: zset.SpatialIndex(points), len)
    rounds = max(ROUNDS, 200_000 // len(points))
    return Race(target, len(points), ours, peers, rounds, twice=len(points) > 1_000_000)


def roots(result: Any) -> np.ndarray:
    """The distances, from a peer that is spared taking their square roots."""
    return np.sqrt(result[0].ravel())


def sorted_nearest(data: Cloud, ask: Callable[..., Any], answer: Any = roots) -> Entrant:
    return Entrant(partial(data.sorter.arrays, ask, data.queries), answer)


def flat(result: Any) -> np.ndarray:
    return result[0].ravel()


def nearest_peers(data: Cloud, k: int) -> dict[str, Entrant]:
    peers = {
        "flannrust": sorted_nearest(data, partial(data.flann.query, k=k)),
        "pykdtree": sorted_nearest(data, partial(data.pykdtree.query, k=k, sqr_dists=True)),
    }
    if k >= 100 or data.points.shape[1] > 3:
        peers["SciPy"] = sorted_nearest(data, partial(data.scipy.query, k=k), flat)
    return peers


def our_nearest(index: zset.SpatialIndex, queries: np.ndarray, k: int, **options: Any) -> Entrant:
    return Entrant(lambda: index.nearest(queries, k, **options), lambda r: r.distances.ravel())


def nearest(data: Cloud, k: int, target: float) -> Race:
    ours = our_nearest(data.index, data.queries, k)
    return Race(target, len(data.queries), ours, nearest_peers(data, k))


def own_nearest(data: Cloud, target: float = 6) -> Race:
    """An index is built, and asked for the ten nearest to each of its points."""
    points, sorter = data.points, data.sorter

    def theirs(tree: Callable[..., Any], **options: Any) -> Entrant:
        def run() -> list[np.ndarray]:
            order, turns = sorter.order(points)
            in_order = points.take(order, 0)
            squares, rows = tree(in_order).query(in_order, 10, **options)
            return [squares.take(turns, 0), order.astype(rows.dtype).take(rows).take(turns, 0)]

        return Entrant(run, roots)

    peers = {
        "flannrust": theirs(flannrust.KDTree),
        "pykdtree": theirs(partial(KDTree, leafsize=LEAF), sqr_dists=True),
    }
    ours = Entrant(lambda: zset.SpatialIndex(points).nearest(points, 10), flat)
    return Race(target, len(points), ours, peers, rounds=3)


def dual_tree(tree: cKDTree, queries: np.ndarray, radius: float, p: float = 2) -> np.ndarray:
    asking = cKDTree(queries, balanced_tree=False, boxsize=tree.boxsize)
    return asking.sparse_distance_matrix(tree, radius, p, output_type="ndarray")


def napf_within(data: Cloud, radius: float) -> Callable[..., Any]:
    return partial(data.napf.query_ball_point, radius=radius**2, return_sorted=False)


def list_sums(lists: Any) -> np.ndarray:
    """As `digest`, for a list of ids for each query."""
    return np.array([sum(ids) + len(ids) for ids in lists])


def within_peers(data: Cloud, radius: float) -> dict[str, Entrant]:
    run = partial(data.sorter.ragged, napf_within(data, radius), data.queries)
    return {"napf": Entrant(run, lambda r: list_sums(r[0])[r[1]])}


def within(data: Cloud, target: float) -> Race:
    index, radius = data.index, data.radius
    ours = Entrant(lambda: index.within(data.queries, radius), digest)
    return Race(target, QUERIES, ours, within_peers(data, radius))


def count_within(data: Cloud, target: float = 6) -> Race:
    index, queries, radius, scipy = data.index, data.queries, data.radius, data.scipy
    ask = napf_within(data, radius)

    def sorted_counts(count: Callable[..., np.ndarray]) -> Entrant:
        return Entrant(lambda: data.sorter.arrays(lambda some: [count(some)], queries), flat)

    peers = {
        "SciPy": sorted_counts(partial(scipy.query_ball_point, r=radius, return_length=True)),
        "napf": sorted_counts(lambda some: np.fromiter(map(len, ask(some)), int, QUERIES)),
    }
    return Race(target, QUERIES, Entrant(lambda: index.count_within(queries, radius)), peers)


def box_sums(ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return hit_sums(np.repeat(np.arange(len(counts)), counts.astype(int)), ids, len(counts))


def box(data: Cloud, target: float = 7) -> Race:
    index, (low, high) = data.index, data.boxes
    peer = Entrant(
        partial(data.sorter.ragged, data.rtree.intersect, low, high),
        lambda r: box_sums(*r[0])[r[1]],
    )
    return Race(target, QUERIES, Entrant(lambda: index.box(low, high), digest), {"boostree": peer})


def works(uniform: bool) -> dict[str, Callable[..., Race]]:
    """The main kinds of work, with their targets, which are lower for uneven points."""
    return {
        "build": build,
        "nearest 1": partial(nearest, k=1, target=5 if uniform else 4),
        "nearest 10": partial(nearest, k=10, target=6 if uniform else 5),
        "within": partial(within, target=10 if uniform else 8),
        "box": box,
    }


def unit_vectors(lon: Any, lat: Any) -> np.ndarray:
    lon, lat = np.radians(np.asarray(lon)), np.radians(np.asarray(lat))
    across = np.cos(lat)
    return np.stack([across * np.cos(lon), across * np.sin(lon), np.sin(lat)], -1)


def on_the_globe() -> tuple[zset.GeoIndex, dict[str, np.ndarray], Cloud]:
    """The peers get unit vectors ready made, and need not turn their chords into metres."""
    data = cloud("places")
    index = zset.GeoIndex(lon=data.points[:, 0], lat=data.points[:, 1])
    where = {"lon": data.queries[:, 0].copy(), "lat": data.queries[:, 1].copy()}
    return index, where, Cloud(unit_vectors(*data.points.T), unit_vectors(*data.queries.T))


def chord(metres: Any) -> Any:
    return 2 * np.sin(metres / (2 * EARTH))


def geo_build() -> Race:
    lon, lat = cloud("places").points.T.copy()
    vectors = unit_vectors(lon, lat)
    peer = Entrant(lambda: KDTree(vectors, LEAF), lambda tree: tree.n)
    ours = Entrant(lambda: zset.GeoIndex(lon=lon, lat=lat), len)
    return Race(2, len(lon), ours, {"pykdtree": peer})


def geo_nearest(k: int) -> Race:
    index, where, sphere = on_the_globe()
    ours = Entrant(lambda: index.nearest(**where, k=k), lambda r: chord(r.distances.ravel()))
    return Race(2.5, QUERIES, ours, nearest_peers(sphere, k))


def geo_within() -> Race:
    index, where, sphere = on_the_globe()
    ours = Entrant(lambda: index.within(**where, radius=25_000), digest)
    return Race(4, QUERIES, ours, within_peers(sphere, chord(25_000)))


def on_two_workers(operations: int, entrant: Callable[[], Entrant]) -> Race:
    """The same work with two threads allowed, and with one."""

    def on(workers: int) -> Entrant:
        plain = entrant()

        def run(*arguments: Any) -> Any:
            os.environ["OMP_NUM_THREADS"] = str(workers)
            result = plain.run(*arguments)
            os.environ["OMP_NUM_THREADS"] = "1"
            return result

        return Entrant(run, plain.answer, plain.setup)

    return Race(1.7, operations, on(2), {"one worker": on(1)}, twice=True)


def second_worker(work: str) -> Race:
    data = cloud("2-D")
    index, points, queries, radius = data.index, data.points, data.queries, data.radius
    entrant = {
        "build": Entrant(lambda: zset.SpatialIndex(points), list),
        "nearest 10": our_nearest(index, queries, 10),
        "within": Entrant(lambda: index.within(queries, radius), digest),
    }[work]
    return on_two_workers(len(points if work == "build" else queries), lambda: entrant)


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def growth_while_building(count: int = 1_000_000) -> float:
    points = np.random.default_rng(0).random((count, 2))
    before = resident("VmRSS")
    zset.SpatialIndex(points)
    return (resident("VmHWM") - before) / count


def peak_memory() -> Size:
    """Measured in a new process, which has no freed memory to reuse."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return Size(70, process.submit(growth_while_building).result())


def memory(target: float, ids: np.ndarray | None = None, keep: int = 1) -> Size:
    index = zset.SpatialIndex(cloud("2-D").points, ids)
    if ids is not None:
        index.lookup(ids[:1])
    doomed = np.flatnonzero(np.arange(len(index)) % keep)
    for start in range(0, len(doomed), 1000):
        index.remove(doomed[start : start + 1000])
    return Size(target, index.nbytes / len(index))


def rows() -> Rows:
    for data in MAIN:
        further = {"count_within": count_within, "build, then own nearest 10": own_nearest}
        for name, work in (works(uniform=data != "places") | further).items():
            yield f"{name}, {data}", lambda work=work, data=data: work(cloud(data))
    yield "geo build, places", geo_build
    for k in (1, 10):
        yield f"geo nearest {k}, places", partial(geo_nearest, k)
    yield "geo within 25 km, places", geo_within
    for name in ("build", "nearest 10", "within"):
        yield f"two workers: {name}", partial(second_worker, name)
    yield "memory: a 2-D point", partial(memory, 44)
    if sys.platform == "linux":
        yield "memory: the peak while building", peak_memory
    yield "memory: with the id table", lambda: memory(80, np.arange(1_000_000))
    yield "memory: with sparse ids", lambda: memory(80, np.arange(1_000_000) * 1009)
    yield "memory: after removing 99 in 100", partial(memory, 200, keep=100)
