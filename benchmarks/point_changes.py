"""Moving points, and asking about one point at a time."""

from __future__ import annotations

from functools import partial
from typing import Any

import flannrust
import numpy as np
from fastquadtree import QuadTree
from pykdtree.kdtree import KDTree

import zset
from datasets import LEAF, MAIN, QUERIES, Cloud, cloud
from harness import Entrant, Race, Rows
from points import flat, nearest_peers, on_two_workers, our_nearest, roots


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
        self.points[ids] = nudged(self.data, others, self.rng)
        return ids, old, self.points[ids]

    def step_by_name(self, names: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        ids, _, new = self.step()
        return new, ids if names is None else names[ids]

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


class Forest:
    """flannrust's dynamic tree. It moves a point by marking it as gone and adding another."""

    def __init__(self, points: np.ndarray, names: np.ndarray | None) -> None:
        self.tree = flannrust.DynamicKDTree(points.shape[1], points.dtype.name)
        self.tree.add_points(points)
        self.rows: Any = np.arange(len(points))
        if names is not None:
            self.rows = dict(zip(names, range(len(points))))

    def add(self, points: np.ndarray, ids: np.ndarray) -> None:
        rows, remove = self.rows, self.tree.remove_point
        added = self.tree.add_points(points)
        if isinstance(rows, dict):
            old = [rows[id] for id in ids]
            rows.update(zip(ids, range(*added)))
        else:
            old = rows[ids].tolist()
            rows[ids] = np.arange(*added)
        for row in old:
            remove(row)


def move_some(data: Cloud, names: np.ndarray | None = None) -> Race:
    count, queries = len(data.points) // 100, data.queries[:2000]
    index, forest = zset.SpatialIndex(data.points, names), Forest(data.points, names)
    index.lookup([0] if names is None else names[:1])

    def entrant(target: Any, answer: Any) -> Entrant:
        step = partial(Mover(data, count).step_by_name, names)
        return Entrant(lambda move: target.add(*move), answer, step)

    ours = entrant(index, lambda _: flat(index.nearest(queries, 10)))
    peer = entrant(forest, lambda _: roots(forest.tree.query(queries, 10)))
    return Race(2, count, ours, {"flannrust, dynamic": peer})


def rebuilt(data: Cloud, points: np.ndarray, queries: np.ndarray) -> list[np.ndarray]:
    return data.sorter.arrays(partial(KDTree(points, LEAF).query, k=10, sqr_dists=True), queries)


def move_some_and_query(data: Cloud) -> Race:
    """The time is that of the moves and the queries, divided by the queries."""
    count, queries = len(data.points) // 100, data.queries[:10_000]
    index, forest = zset.SpatialIndex(data.points), Forest(data.points, None)
    index.lookup([0])
    movers = [Mover(data, count) for _ in range(3)]

    def ours(move: Any) -> Any:
        index.add(move[2], move[0])
        return index.nearest(queries, 10)

    def dynamic(move: Any) -> Any:
        forest.add(move[2], move[0])
        return data.sorter.arrays(partial(forest.tree.query, k=10), queries)

    peers = {
        "flannrust, dynamic": Entrant(dynamic, roots, movers[1].step),
        "pykdtree, rebuilt": Entrant(
            lambda _: rebuilt(data, movers[2].points, queries), roots, movers[2].step
        ),
    }
    return Race(10, len(queries), Entrant(ours, flat, movers[0].step), peers)


def move_all(data: Cloud) -> Race:
    index, ids = zset.SpatialIndex(data.points), np.arange(len(data.points))
    moved, queries = nudged(data, data.points, np.random.default_rng(1)), data.queries[:10_000]

    def ours() -> Any:
        index.add(moved, ids)
        return index.nearest(queries, 10)

    peer = Entrant(partial(rebuilt, data, moved, queries), roots)
    return Race(2, len(ids), Entrant(ours, flat), {"pykdtree": peer})


def second_worker(share: float) -> Race:
    data = cloud("2-D")
    count = int(share * len(data.points))

    def entrant() -> Entrant:
        index = zset.SpatialIndex(data.points)
        index.lookup([0])
        return Entrant(
            lambda move: index.add(move[2], move[0]),
            lambda _: index.nearest(data.queries, 1).ids,
            Mover(data, count).step,
        )

    return on_two_workers(count, entrant)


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
    index, flann = data.index, data.flann

    def distances(results: list[Any]) -> np.ndarray:
        return np.array([result[0] for result in results]).ravel()

    peers = {
        "flannrust": Entrant(
            lambda: [flann.query(query, 10) for query in queries], lambda r: np.sqrt(distances(r))
        ),
    }
    ours = Entrant(lambda: [index.nearest(query, 10) for query in queries], distances)
    return Race(2, len(queries), ours, peers)


def one_within(data: Cloud) -> Race:
    queries, radius = list(data.queries[:20_000]), data.radius
    index, flann = data.index, data.flann

    def ids(results: list[Any]) -> list[list[int]]:
        return [sorted(found) for found in results]

    peers = {
        "flannrust": Entrant(
            lambda: [flann.query_radius(query, radius**2, False)[0][0] for query in queries], ids
        ),
    }
    ours = Entrant(lambda: [index.within(query, radius) for query in queries], ids)
    return Race(4, len(queries), ours, peers)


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
    works = {"move 1%": move_some, "move 1%, then query": move_some_and_query}
    works["move all, then query"] = move_all
    works["nearest 10 after 1M moves"] = after_moves
    for data in MAIN:
        for name, work in works.items():
            yield f"{name}, {data}", lambda work=work, data=data: work(cloud(data))
    for name, work in {"nearest 10": one_nearest, "within": one_within, "move": one_move}.items():
        yield f"one call: {name}", lambda work=work: work(cloud("2-D"))
    for name, share in {"move 10%": 0.1, "move all": 1}.items():
        yield f"two workers: {name}", partial(second_worker, share)
