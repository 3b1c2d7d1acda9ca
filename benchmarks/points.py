"""Building an index of points, and querying it in batches."""

from __future__ import annotations

from functools import partial
from typing import Any

import boostree
import flannrust
import numpy as np
from geoindex_rs import kdtree as geoindex
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree

import zset
from datasets import MAIN, QUERIES, Cloud, cloud, digest, hit_sums
from harness import Entrant, Race, Rows, Size

EARTH = 6_371_008.8
EVERYWHERE = (-np.inf, -np.inf, np.inf, np.inf)


def rtree(points: np.ndarray) -> Any:
    return boostree.RTree.from_points(points, storage="point")


def build(data: Cloud, target: float = 2) -> Race:
    points = data.points
    x, y = points[:, 0].copy(), points[:, 1].copy()

    def flatbush() -> Any:
        builder = geoindex.KDTreeBuilder(len(points))
        builder.add(x, y)
        return builder.finish()

    peers = {
        "pykdtree": Entrant(lambda: KDTree(points), lambda tree: tree.n),
        "SciPy": Entrant(
            lambda: cKDTree(points, balanced_tree=False, compact_nodes=False), lambda tree: tree.n
        ),
        "flannrust": Entrant(lambda: flannrust.KDTree(points), lambda tree: tree.n),
    }
    if points.shape[1] == 2:
        peers["geoindex-rs"] = Entrant(
            flatbush, lambda tree: len(geoindex.range(tree, *EVERYWHERE))
        )
    return Race(target, len(points), Entrant(lambda: zset.SpatialIndex(points), len), peers)


def nearest_peers(data: Cloud, k: int) -> dict[str, Entrant]:
    queries, flann, pykdtree, scipy = data.queries, data.flann, data.pykdtree, data.scipy
    return {
        "flannrust": Entrant(lambda: flann.query(queries, k), lambda r: np.sqrt(r[0].ravel())),
        "pykdtree": Entrant(lambda: pykdtree.query(queries, k), lambda r: r[0].ravel()),
        "SciPy": Entrant(lambda: scipy.query(queries, k), lambda r: r[0].ravel()),
    }


def our_nearest(index: zset.SpatialIndex, queries: np.ndarray, k: int, **options: Any) -> Entrant:
    return Entrant(lambda: index.nearest(queries, k, **options), lambda r: r.distances.ravel())


def nearest(data: Cloud, k: int, target: float = 3) -> Race:
    peers = nearest_peers(data, k)
    if data.points.shape[1] <= 3 and k <= 10:
        tree = rtree(data.points)
        peers["boostree"] = Entrant(lambda: tree.knn(data.queries, k), lambda r: r[1].ravel())
    return Race(target, len(data.queries), our_nearest(data.index, data.queries, k), peers)


def dual_tree(tree: cKDTree, queries: np.ndarray, radius: float, p: float = 2) -> np.ndarray:
    asking = cKDTree(queries, balanced_tree=False, boxsize=tree.boxsize)
    return asking.sparse_distance_matrix(tree, radius, p, output_type="ndarray")


def within_peers(data: Cloud, radius: float) -> dict[str, Entrant]:
    queries, scipy, flann = data.queries, data.scipy, data.flann

    def from_lists(result: Any) -> np.ndarray:
        return np.array([int(ids.sum()) + len(ids) for ids in result[0]])

    return {
        "SciPy": Entrant(
            lambda: dual_tree(scipy, queries, radius), lambda r: hit_sums(r["i"], r["j"])
        ),
        "flannrust": Entrant(lambda: flann.query_radius(queries, radius**2, False), from_lists),
    }


def within(data: Cloud, target: float = 4) -> Race:
    index, radius = data.index, data.radius
    ours = Entrant(lambda: index.within(data.queries, radius), digest)
    return Race(target, QUERIES, ours, within_peers(data, radius))


def count_within(data: Cloud) -> Race:
    index, queries, radius, scipy = data.index, data.queries, data.radius, data.scipy
    peers = {
        "SciPy": Entrant(
            lambda: np.bincount(dual_tree(scipy, queries, radius)["i"], minlength=QUERIES)
        ),
        "SciPy lengths": Entrant(
            lambda: scipy.query_ball_point(queries, radius, return_length=True)
        ),
    }
    return Race(6, QUERIES, Entrant(lambda: index.count_within(queries, radius)), peers)


def box(data: Cloud, target: float = 4) -> Race:
    index, (low, high), tree = data.index, data.boxes, rtree(data.points)
    peer = Entrant(
        lambda: tree.intersect(low, high),
        lambda r: hit_sums(np.repeat(np.arange(QUERIES), r[1].astype(int)), r[0]),
    )
    return Race(target, QUERIES, Entrant(lambda: index.box(low, high), digest), {"boostree": peer})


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


def geo_nearest() -> Race:
    index, where, sphere = on_the_globe()
    ours = Entrant(lambda: index.nearest(**where, k=10), lambda r: chord(r.distances.ravel()))
    return Race(2.5, QUERIES, ours, nearest_peers(sphere, 10))


def geo_within() -> Race:
    index, where, sphere = on_the_globe()
    ours = Entrant(lambda: index.within(**where, radius=25_000), digest)
    return Race(4, QUERIES, ours, within_peers(sphere, chord(25_000)))


def second_worker(data: Cloud, query: str) -> Race:
    index, queries, radius = data.index, data.queries, data.radius

    def entrant(workers: int) -> Entrant:
        if query == "within":
            return Entrant(lambda: index.within(queries, radius, workers=workers), digest)
        return our_nearest(index, queries, 10, workers=workers)

    return Race(1.7, QUERIES, entrant(2), {"one worker": entrant(1)})


def memory(target: float, ids: np.ndarray | None = None, keep: int = 1) -> Size:
    index = zset.SpatialIndex(cloud("2-D").points, ids)
    if ids is not None:
        index.lookup(ids[:1])
    doomed = np.flatnonzero(np.arange(len(index)) % keep)
    for start in range(0, len(doomed), 1000):
        index.remove(doomed[start : start + 1000])
    return Size(target, index.nbytes / len(index))


def rows() -> Rows:
    works = {
        "build": build,
        "nearest 1": partial(nearest, k=1),
        "nearest 10": partial(nearest, k=10),
        "within": within,
        "count_within": count_within,
        "box": box,
    }
    for data in MAIN:
        for name, work in works.items():
            yield f"{name}, {data}", lambda work=work, data=data: work(cloud(data))
    yield "geo nearest 10, places", geo_nearest
    yield "geo within 25 km, places", geo_within
    for query in ("nearest 10", "within"):
        yield f"two workers: {query}", lambda query=query: second_worker(cloud("2-D"), query)
    yield "memory: a 2-D point", partial(memory, 55)
    yield "memory: with the id table", lambda: memory(80, np.arange(1_000_000))
    yield "memory: with sparse ids", lambda: memory(80, np.arange(1_000_000) * 1009)
    yield "memory: after removing 99 in 100", partial(memory, 200, keep=100)
