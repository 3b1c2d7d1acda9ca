"""Pairs, periods, other metrics, filters, shapes and scikit-learn's transformers."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import shapely
from scipy.spatial import cKDTree
from sklearn import neighbors

import zset
from datasets import LEAF, QUERIES, cloud, digest, hit_sums
from harness import Entrant, Race, Rows
from points import dual_tree, flat, nearest_peers, our_nearest, sorted_nearest

SPACES = {
    "periodic": ({"period": 1}, 2),
    "manhattan": ({"metric": "manhattan"}, 1),
    "chebyshev": ({"metric": "chebyshev"}, np.inf),
}


def pairs(data: str, period: float | None) -> Race:
    points = cloud(data, 200_000)
    index = zset.SpatialIndex(points.points, period=period)
    tree, radius = cKDTree(points.points, balanced_tree=False, boxsize=period), points.radius

    def sums(ids: np.ndarray) -> np.ndarray:
        return hit_sums(ids[:, 0], ids[:, 1], len(index))

    peer = Entrant(lambda: tree.query_pairs(radius, output_type="ndarray"), sums)
    ours = Entrant(lambda: index.pairs(radius).ids, sums)
    return Race(2, len(index), ours, {"SciPy": peer})


def other_space(name: str, query: str) -> Race:
    data, (options, p) = cloud("2-D"), SPACES[name]
    index, queries, radius = zset.SpatialIndex(data.points, **options), data.queries, data.radius
    tree = cKDTree(data.points, balanced_tree=False, boxsize=options.get("period"))
    if query == "within":
        ours = Entrant(lambda: index.within(queries, radius), digest)
        peer = Entrant(
            lambda: dual_tree(tree, queries, radius, p), lambda r: hit_sums(r["i"], r["j"])
        )
    else:
        ours = our_nearest(index, queries, 10)
        peer = sorted_nearest(data, partial(tree.query, k=10, p=p), flat)
    return Race(2, QUERIES, ours, {"SciPy": peer})


def among(share: float, count: int) -> Race:
    data = cloud("2-D")
    queries, tree = data.queries[:count], data.pykdtree
    barred = np.random.default_rng(1).random(len(data.points)) > share
    allowed = np.flatnonzero(~barred)
    data.index.lookup([0])

    def masked(queries: np.ndarray) -> Any:
        return tree.query(queries, 10, mask=barred)

    def rebuilt(queries: np.ndarray) -> Any:
        return type(tree)(data.points[allowed], LEAF).query(queries, 10)

    peers = {"pykdtree, rebuilt": Entrant(partial(data.sorter.arrays, rebuilt, queries), flat)}
    if share > 0.1:
        peers["pykdtree"] = Entrant(partial(data.sorter.arrays, masked, queries), flat)
    return Race(2, count, our_nearest(data.index, queries, 10, among=allowed), peers)


def exclude() -> Race:
    """Each point's ten nearest others. The peers ask for eleven."""
    data = cloud("2-D")
    data = type(data)(data.points, data.points[:QUERIES])
    peers = nearest_peers(data, 11)
    for peer in peers.values():
        peer.answer = lambda r, read=peer.answer: read(r).reshape(-1, 11)[:, 1:].ravel()
    ours = our_nearest(data.index, data.queries, 10, exclude=np.arange(QUERIES))
    return Race(2, QUERIES, ours, peers)


def transformer(name: str) -> Race:
    """The graph of each point's ten nearest, or of about thirty within a radius."""
    data = cloud("2-D", QUERIES)
    options = {"n_neighbors": 10} if name == "KNeighborsTransformer" else {"radius": data.radius}
    ours, peer = (
        Entrant(
            partial(getattr(home, name)(**options).fit_transform, data.points),
            lambda graph: graph.data,
        )
        for home in (zset.sklearn, neighbors)
    )
    return Race(2, QUERIES, ours, {"scikit-learn": peer})


def unrelated_units() -> Race:
    """Ages by salaries, at about the speed of the same boxes on a square."""
    data, units = cloud("2-D"), np.array([64.0, 131072.0])
    index = zset.SpatialIndex(data.points * units, metric=None)
    low, high = data.boxes[0] * units, data.boxes[1] * units
    square = Entrant(lambda: data.index.box(*data.boxes), digest)
    return Race(0.8, QUERIES, Entrant(lambda: index.box(low, high), digest), {"a square": square})


def polygons(count: int, degrees: float, corners: int) -> Race:
    """Ragged rings round places, each with a hole."""
    places, rng = cloud("places").points, np.random.default_rng(1)
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    circle = degrees * np.c_[np.cos(angles), np.sin(angles)]
    centres = places[rng.integers(0, len(places), count), None]
    reach = 0.75 + 0.2 * np.sin(7 * angles)[:, None] + rng.uniform(0, 0.05, (count, corners, 1))
    shapes = shapely.polygons(centres + circle * reach, (centres + 0.2 * circle)[:, None])
    index = zset.GeoIndex(lon=places[:, 0], lat=places[:, 1])
    tree = shapely.STRtree(shapely.points(places))
    peer = Entrant(lambda: tree.query(shapes, "intersects"), lambda r: hit_sums(*r, count))
    return Race(2, count, Entrant(lambda: index.in_shape(shapes), digest), {"Shapely": peer})


def rows() -> Rows:
    yield "pairs: 2-D", partial(pairs, "2-D", None)
    yield "pairs: periodic 3-D", partial(pairs, "3-D", 1)
    for name in SPACES:
        for query in ("nearest 10", "within"):
            yield f"{name}: {query}", partial(other_space, name, query)
    yield "among 50%: nearest 10", partial(among, 0.5, QUERIES)
    yield "among 1%: nearest 10", partial(among, 0.01, QUERIES)
    yield "among 90%: nearest 10, 5,000 queries", partial(among, 0.9, 5000)
    yield "exclude itself: nearest 10", exclude
    for name in ("KNeighborsTransformer", "RadiusNeighborsTransformer"):
        yield f"{name}: fit_transform", partial(transformer, name)
    yield "no metric: box", unrelated_units
    yield "in_shape: 5,000 small polygons", partial(polygons, 5000, 0.3, 24)
    yield "in_shape: 500 middling polygons", partial(polygons, 500, 1.5, 64)
    yield "in_shape: 30 large polygons", partial(polygons, 30, 15, 1000)
