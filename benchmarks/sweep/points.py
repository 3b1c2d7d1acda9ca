"""SpatialIndex and GeoIndex, on points along winding roads of very different traffic."""

from __future__ import annotations

import copy
from functools import cached_property, partial
from typing import Any

import flannrust
import numpy as np
import shapely
from fastquadtree import QuadTree
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree

import zset
from datasets import tuned
from harness import Race, Rows
from points import EARTH, chord, dual_tree, rtree, unit_vectors
from sweep.subject import BATCH, CALLS, FORMS, Subject, calls, race, runs


class Plane(Subject):
    """The peers' answers are row numbers, which they turn into ids with one `take`."""

    name, peer, changed_peer = "SpatialIndex", "pykdtree", "dict + fastquadtree"
    copied_peer = "dict + SciPy"

    @cached_property
    def roads(self) -> np.ndarray:
        headings = self.rng.normal(0, 0.3, (300, 200)).cumsum(1) + self.rng.uniform(0, 7, (300, 1))
        steps = 0.05 * np.stack([np.cos(headings), np.sin(headings)], -1)
        return steps.cumsum(1) + self.rng.uniform(-40, 40, (300, 1, 2))

    def draw(self, count: int) -> np.ndarray:
        road, place = (300 * self.rng.random(count) ** 2).astype(int), self.rng.random(count) * 199
        before, after = (self.roads[road, place.astype(int) + step] for step in (0, 1))
        along = before + (after - before) * (place % 1)[:, None]
        return along + self.rng.normal(0, 0.002, (count, 2))

    def build(self, values: Any, ids: Any) -> Any:
        return zset.SpatialIndex(values, ids)

    def ask(self, method: str, points: Any, **options: Any) -> Any:
        return getattr(self.index, method)(points, **options)

    def ask_box(self, method: str, low: Any, high: Any) -> Any:
        return getattr(self.index, method)(low, high)

    def measured(self, points: Any) -> np.ndarray:
        """Points as the k-d trees take them."""
        return np.ascontiguousarray(points, float)

    def reach(self, distances: Any) -> Any:
        """zset's distances as the k-d trees'."""
        return distances

    def peer_build(self, values: Any, ids: Any) -> Any:
        return KDTree(self.measured(values)), np.array(ids, self.ids.dtype)

    @cached_property
    def quadtree(self) -> tuple[Any, dict[Any, tuple[int, float, float]]]:
        tree = QuadTree((-60, -60, 60, 60), 64, dtype="f64")
        tree.insert_many_np(self.values)
        return tree, dict(zip(self.ids.tolist(), zip(range(self.size), *self.values.T.tolist())))

    def peer_move(self, id: Any, value: Any) -> None:
        tree, places = self.quadtree
        old = places.get(id)
        if old is None:
            places[id] = tree.insert(value), *value
        else:
            tree.update(*old, *value)
            places[id] = old[0], *value

    def peer_remove(self, id: Any) -> None:
        tree, places = self.quadtree
        tree.delete(*places.pop(id))

    def peer_popitem(self) -> tuple[Any, Any]:
        tree, places = self.quadtree
        id, place = places.popitem()
        tree.delete(*place)
        return id, place[1:]

    def peer_copy(self) -> list[Any]:
        return [self.model.copy(), copy.deepcopy(self.scipy)]

    @cached_property
    def flann(self) -> Any:
        return flannrust.KDTree(self.measured(self.values))

    @cached_property
    def scipy(self) -> cKDTree:
        return cKDTree(self.measured(self.values), balanced_tree=False)

    @cached_property
    def boost(self) -> Any:
        return rtree(self.values)

    @cached_property
    def asked(self) -> np.ndarray:
        return self.draw(BATCH)

    @cached_property
    def radius(self) -> float:
        some = self.given(self.asked[:1000], "array")
        return tuned(lambda r: self.ask("count_within", some, radius=r), 1e-9, EARTH)

    @cached_property
    def half_side(self) -> float:
        some = self.asked[:1000]
        return tuned(lambda r: self.ask_box("count_box", some - r, some + r), 1e-9, 25)

    def nearest(self, k: int, form: str) -> Race:
        points, tree = self.given(self.asked, form), KDTree(self.measured(self.values))
        return race(
            BATCH,
            lambda: self.ask("nearest", points, k=k).ids,
            {
                "flannrust": lambda: self.ids[self.flann.query(self.measured(points), k)[1]],
                "pykdtree": lambda: self.ids[tree.query(self.measured(points), k)[1]],
            },
            np.ravel,
        )

    def within(self, method: str, form: str) -> Race:
        points, radius = self.given(self.asked, form), self.radius

        def scipy() -> Any:
            hits = dual_tree(self.scipy, self.measured(points), self.reach(radius))
            if method == "count_within":
                return np.bincount(hits["i"], minlength=BATCH)
            if method == "nearest_within":
                hits = hits[np.lexsort([hits["v"], hits["i"]])]
            return hits["i"], self.ids[hits["j"]]

        def flann() -> Any:
            ranked, square = method == "nearest_within", self.reach(radius) ** 2
            rows = self.flann.query_radius(self.measured(points), square, ranked)[0]
            counts = np.fromiter(map(len, rows), int, BATCH)
            if method == "count_within":
                return counts
            return np.arange(BATCH).repeat(counts), self.ids[np.concatenate(rows)]

        ours = partial(self.ask, method, points, radius=radius)
        peers = {"SciPy": scipy, "flannrust": flann}
        if method == "count_within":
            return race(BATCH, ours, peers)
        return race(
            BATCH,
            ours,
            peers,
            lambda hits: runs(hits.ids, hits.counts),
            lambda hits: runs(hits[1][hits[0].argsort()], np.bincount(hits[0], minlength=BATCH)),
        )

    def as_matrix(self) -> Race:
        """With row numbers as ids."""
        twin, points = copy.copy(self), self.given(self.asked, "array")
        twin.index, radius = self.build(self.given(self.values, "array"), None), self.radius

        def scipy() -> Any:
            tree = cKDTree(self.measured(points), balanced_tree=False)
            pairs = tree.sparse_distance_matrix(self.scipy, self.reach(radius), 2, "coo_matrix")
            return pairs.tocsr()

        return race(
            BATCH,
            lambda: twin.ask("nearest_within", points, radius=radius).to_sparse(),
            {"SciPy": scipy},
            lambda matrix: matrix.indptr,
        )

    def box(self, method: str) -> Race:
        low, high = self.asked - self.half_side, self.asked + self.half_side
        ours = partial(self.ask_box, method, low, high)
        if method == "count_box":
            return race(BATCH, ours, {"boostree": lambda: self.boost.intersect(low, high)[1]})

        def peer() -> Any:
            rows, counts = self.boost.intersect(low, high)
            return self.ids[rows], counts

        return race(
            BATCH, ours, {"boostree": peer}, lambda r: runs(r.ids, r.counts), lambda r: runs(*r)
        )

    def pairs(self) -> Race:
        radius = self.radius / 8
        return race(
            self.size,
            lambda: self.index.pairs(radius).ids,
            {
                "SciPy": lambda: self.ids[
                    self.scipy.query_pairs(self.reach(radius), 2, 0, "ndarray")
                ]
            },
            len,
        )

    def one_point(self, method: str) -> Race:
        ours, ids, flann, radius = self.one(method), self.ids, self.flann, self.reach(self.radius)
        points = self.asked[:CALLS]
        both = list(zip(map(tuple, points.tolist()), self.measured(points)))
        if method == "nearest":
            peers = {"flannrust": lambda point: ids[flann.query(point[1], 10)[1]]}
        elif method == "count_within":
            peers = {"flannrust": lambda p: len(flann.query_radius(p[1], radius**2, False)[0][0])}
        else:
            ranked = method == "nearest_within"
            peers = {"flannrust": lambda p: ids[flann.query_radius(p[1], radius**2, ranked)[0][0]]}
        return calls(
            both, ours, peers, lambda r: sorted(np.ravel(r[1] if isinstance(r, tuple) else r))
        )

    def one(self, method: str) -> Any:
        call, size = getattr(self.index, method), 10 if method == "nearest" else self.radius
        return lambda point: call(point[0], size)

    def one_box(self, method: str) -> Race:
        tree, ids, half = self.quadtree[0], self.ids, self.half_side
        corners = np.c_[self.asked - half, self.asked + half][:CALLS]
        boxes, ours = list(map(tuple, corners.tolist())), self.by_corners(method)
        if method == "count_box":
            return calls(boxes, ours, {"fastquadtree": lambda box: len(tree.query_np(box)[0])})
        return calls(boxes, ours, {"fastquadtree": lambda box: ids[tree.query_np(box)[0]]}, sorted)

    def by_corners(self, method: str) -> Any:
        call = getattr(self.index, method)
        return lambda box: call(box[:2], box[2:])

    def queries(self) -> Rows:
        for form in FORMS:
            yield f"nearest 1, {form}", partial(self.nearest, 1, form)
            yield f"within, {form}", partial(self.within, "within", form)
        yield "nearest 10", partial(self.nearest, 10, "array")
        for method in "nearest_within", "count_within":
            yield method, partial(self.within, method, "array")
        for method in "box", "count_box":
            yield method, partial(self.box, method)
        yield "pairs", self.pairs
        if self.id_type is int:
            yield "nearest_within, to_sparse", self.as_matrix
        for method in "nearest", "within", "nearest_within", "count_within":
            yield f"{method}, one", partial(self.one_point, method)
        for method in "box", "count_box":
            yield f"{method}, one", partial(self.one_box, method)


class Globe(Plane):
    """For a single call, the peer's unit vector is ready made."""

    name = "GeoIndex"

    def build(self, values: Any, ids: Any) -> Any:
        return zset.GeoIndex(lon=values[0], lat=values[1], ids=ids)

    @cached_property
    def index(self) -> Any:
        return self.build(self.values.T, self.ids)

    def add(self, values: Any, ids: Any) -> Any:
        return self.index.add(lon=values[:, 0], lat=values[:, 1], ids=ids)

    def ask(self, method: str, points: Any, **options: Any) -> Any:
        return getattr(self.index, method)(lon=points[0], lat=points[1], **options)

    def ask_box(self, method: str, low: Any, high: Any) -> Any:
        edges = {"west": low[:, 0], "south": low[:, 1], "east": high[:, 0], "north": high[:, 1]}
        return getattr(self.index, method)(**edges)

    def given(self, values: np.ndarray, form: str) -> Any:
        return [FORMS[form](column) for column in values.T.copy()]

    def measured(self, points: Any) -> np.ndarray:
        return unit_vectors(*(points.T if isinstance(points, np.ndarray) else points))

    def reach(self, distances: Any) -> Any:
        return chord(distances)

    def one(self, method: str) -> Any:
        call, radius = getattr(self.index, method), self.radius
        if method == "nearest":
            return lambda point: call(lon=point[0][0], lat=point[0][1], k=10)
        return lambda point: call(lon=point[0][0], lat=point[0][1], radius=radius)

    def by_corners(self, method: str) -> Any:
        call = getattr(self.index, method)
        return lambda box: call(west=box[0], south=box[1], east=box[2], north=box[3])

    def in_shape(self) -> Race:
        shapes = shapely.buffer(shapely.points(self.asked[:1000]), self.half_side)
        tree = shapely.STRtree(shapely.points(self.values))

        def theirs() -> Any:
            queries, rows = tree.query(shapes, "intersects")
            return self.ids[rows], np.bincount(queries, minlength=len(shapes))

        ours, peers = partial(self.index.in_shape, shapes), {"Shapely": theirs}
        return race(len(shapes), ours, peers, lambda r: runs(r.ids, r.counts), lambda r: runs(*r))

    def queries(self) -> Rows:
        yield from super().queries()
        yield "in_shape", self.in_shape
