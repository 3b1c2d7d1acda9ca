"""Moving points, and asking about one point at a time."""

from __future__ import annotations

from typing import Any

import flannrust
import numpy as np
from fastquadtree import QuadTree
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree

import zset
from datasets import MAIN, QUERIES, Cloud, cloud
from harness import Entrant, Race, Rows
from points import nearest_peers, our_nearest, rtree


def nudged(data: Cloud, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return points + rng.normal(0, data.radius, points.shape)


class Mover:
    """Moves some points at each run, each to beside some other point, alike for each library."""

    def __init__(self, data: Cloud, count: int) -> None:
        self.data, self.rng, self.points = data, np.random.default_rng(1), data.points.copy()
        self.count = count

    def step(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ids = self.rng.choice(len(self.points), self.count, replace=False)
        old = self.points[ids]
        others = self.data.points[self.rng.integers(0, len(self.points), self.count)]
        self.points[ids] = new = nudged(self.data, others, self.rng)
        return ids, old, new

    def step_as_lists(self) -> list[tuple[Any, ...]]:
        ids, old, new = self.step()
        return list(zip(ids.tolist(), *old.T.tolist(), *new.T.tolist()))


def quadtree_mover(data: Cloud, count: int) -> Entrant:
    low, high = data.points.min(0) - 50 * data.radius, data.points.max(0) + 50 * data.radius
    tree = QuadTree((*low, *high), 64, dtype="f64")
    tree.insert_many_np(data.points)
    update = tree.update
    return Entrant(
        lambda moves: [update(*move) for move in moves], sum, Mover(data, count).step_as_lists
    )


def move_some(data: Cloud) -> Race:
    count = len(data.points) // 100
    index, tree = zset.SpatialIndex(data.points), rtree(data.points)
    index.lookup([0])
    ours = Entrant(lambda move: index.add(move[2], move[0]), len, Mover(data, count).step)
    peers = {
        "boostree": Entrant(
            lambda move: (tree.update(move[0], move[2]), move[0]),
            lambda result: len(result[1]),
            Mover(data, count).step,
        )
    }
    if data.points.shape[1] == 2:
        peers["fastquadtree"] = quadtree_mover(data, count)
    return Race(5, count, ours, peers)


def move_all(data: Cloud) -> Race:
    index, ids = zset.SpatialIndex(data.points), np.arange(len(data.points))
    moved, queries = nudged(data, data.points, np.random.default_rng(1)), data.queries[:10_000]

    def ours() -> np.ndarray:
        index.add(moved, ids)
        return index.nearest(queries, 10).distances

    peers = {
        "pykdtree": Entrant(lambda: KDTree(moved).query(queries, 10)[0]),
        "SciPy": Entrant(
            lambda: cKDTree(moved, balanced_tree=False, compact_nodes=False).query(queries, 10)[0]
        ),
        "flannrust": Entrant(lambda: flannrust.KDTree(moved).query(queries, 10)[0], np.sqrt),
    }
    return Race(2, len(ids), Entrant(ours), peers)


def after_moves(data: Cloud) -> Race:
    count = len(data.points) // 100
    index, mover = zset.SpatialIndex(data.points), Mover(data, count)
    for _ in range(-(-1_000_000 // count)):
        ids, _, new = mover.step()
        index.add(new, ids)
    peers = nearest_peers(Cloud(mover.points, data.queries), 10)
    return Race(2.5, QUERIES, our_nearest(index, data.queries, 10), peers)


def one_nearest(data: Cloud) -> Race:
    queries = list(data.queries[:20_000])
    index, flann, scipy = data.index, data.flann, data.scipy

    def distances(results: list[Any]) -> np.ndarray:
        return np.array([result[0] for result in results]).ravel()

    peers = {
        "flannrust": Entrant(
            lambda: [flann.query(query, 10) for query in queries], lambda r: np.sqrt(distances(r))
        ),
        "SciPy": Entrant(lambda: [scipy.query(query, 10) for query in queries], distances),
    }
    ours = Entrant(lambda: [index.nearest(query, 10) for query in queries], distances)
    return Race(1.5, len(queries), ours, peers)


def one_within(data: Cloud) -> Race:
    queries, radius = list(data.queries[:20_000]), data.radius
    index, flann, scipy = data.index, data.flann, data.scipy

    def ids(results: list[Any]) -> list[list[int]]:
        return [sorted(found) for found in results]

    peers = {
        "flannrust": Entrant(
            lambda: [flann.query_radius(query, radius**2, False)[0][0] for query in queries], ids
        ),
        "SciPy": Entrant(lambda: [scipy.query_ball_point(query, radius) for query in queries], ids),
    }
    ours = Entrant(lambda: [index.within(query, radius) for query in queries], ids)
    return Race(1.5, len(queries), ours, peers)


def one_move(data: Cloud) -> Race:
    index = zset.SpatialIndex(data.points)
    index.lookup([0])

    def move(moves: list[tuple[Any, ...]]) -> int:
        for id, _, _, x, y in moves:
            index[id] = x, y
        return len(moves)

    ours = Entrant(move, setup=Mover(data, 20_000).step_as_lists)
    return Race(1.5, 20_000, ours, {"fastquadtree": quadtree_mover(data, 20_000)})


def rows() -> Rows:
    works = {"move 1%": move_some, "move all, then query": move_all}
    works["nearest 10 after 1M moves"] = after_moves
    for data in MAIN:
        for name, work in works.items():
            yield f"{name}, {data}", lambda work=work, data=data: work(cloud(data))
    for name, work in {"nearest 10": one_nearest, "within": one_within, "move": one_move}.items():
        yield f"one call: {name}", lambda work=work: work(cloud("2-D"))
