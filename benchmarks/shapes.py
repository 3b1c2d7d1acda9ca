"""ShapeIndex, on the US Census Bureau's counties of 2016, which `plotly-geo` carries."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from typing import Any

import numpy as np
import shapefile
import shapely

import zset
from datasets import digest, hit_sums
from harness import Entrant, Race, Rows, Size

MAINLAND = (-125, 24.5), (-67, 49.5)


@cache
def counties() -> np.ndarray:
    path = files("_plotly_geo") / "package_data" / "cb_2016_us_county_500k.shp"
    with shapefile.Reader(str(path)) as reader:
        return np.array([shapely.geometry.shape(shape) for shape in reader.shapes()])


def scattered(count: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).uniform(*MAINLAND, (count, 2))


def z_order(points: np.ndarray) -> np.ndarray:
    cells = zset.morton.quantize(points, *MAINLAND, 16, clip=True)
    return zset.morton.encode(cells).argsort()


def point_peers(zones: np.ndarray) -> dict[str, tuple[Callable[[], Any], Callable[..., Any]]]:
    """How each peer builds its index, and how it finds the (point, zone) pairs."""

    def prepared_tree() -> shapely.STRtree:
        copies = shapely.force_2d(zones)
        shapely.prepare(copies)
        return shapely.STRtree(copies)

    def ask_tree(tree: shapely.STRtree, points: np.ndarray) -> np.ndarray:
        pairs = tree.query(shapely.points(points))
        return pairs[:, shapely.intersects_xy(tree.geometries[pairs[1]], *points[pairs[0]].T)]

    def engine() -> Any:
        from pycanopy import Engine

        built = Engine.from_polygons(zones)
        built.build_index()
        return built

    def ask_engine(built: Any, points: np.ndarray) -> np.ndarray:
        return built.batch_contains(*points.T).reshape(-1, 2).T

    peers = {"Shapely, prepared": (prepared_tree, ask_tree)}
    return peers | ({"pycanopy": (engine, ask_engine)} if sys.version_info < (3, 13) else {})


def points_in_counties(building: bool) -> Race:
    points = scattered(500_000)

    def entrant(build: Callable[[], Any], ask: Callable[..., Any], answer: Any) -> Entrant:
        index = None if building else build()
        return Entrant(lambda: ask(build() if building else index, points), answer)

    def in_z_order(ask: Callable[..., Any], index: Any, points: np.ndarray) -> tuple[Any, Any]:
        order = z_order(points)
        queries, ids = ask(index, points.take(order, axis=0))
        return order[queries], ids

    peers = {
        f"{name}, sorted": entrant(
            build, partial(in_z_order, ask), lambda pairs: hit_sums(*pairs, len(points))
        )
        for name, (build, ask) in point_peers(counties()).items()
    }
    ours = entrant(lambda: zset.ShapeIndex(counties()), zset.ShapeIndex.containing, digest)
    return Race(1.5 if building else 2.5, len(points), ours, peers)


def geofence() -> Race:
    """Calls of 100 points each. The zones are counties, simplified, shrunk and moved."""
    outlines = np.resize(shapely.simplify(counties(), 0.01), 28_000)
    corners = shapely.bounds(outlines)[:, :2].repeat(shapely.get_num_coordinates(outlines), axis=0)
    places = scattered(len(outlines), 1).repeat(shapely.get_num_coordinates(outlines), axis=0)
    zones = shapely.transform(outlines, lambda at: (at - corners) / 3 + places)
    calls, index = scattered(20_000).reshape(-1, 100, 2), zset.ShapeIndex(zones)

    def entrant(ask: Callable[..., Any], built: Any, answer: Any) -> Entrant:
        return Entrant(
            lambda: [ask(built, points) for points in calls],
            lambda results: np.concatenate([*map(answer, results)]),
        )

    peers = {
        name: entrant(ask, build(), lambda pairs: hit_sums(*pairs, 100))
        for name, (build, ask) in point_peers(zones).items()
    }
    return Race(1, len(calls), entrant(zset.ShapeIndex.containing, index, digest), peers)


def small_polygons() -> Race:
    polygons = shapely.buffer(shapely.points(scattered(50_000)), 0.05, quad_segs=3)
    index, tree = zset.ShapeIndex(counties()), shapely.STRtree(counties())
    shapely.prepare(prepared := shapely.force_2d(counties()))

    def by_counties() -> np.ndarray:
        pairs = tree.query(polygons)
        return pairs[:, shapely.intersects(prepared[pairs[1]], polygons[pairs[0]])]

    def answer(pairs: np.ndarray) -> np.ndarray:
        return hit_sums(*pairs, len(polygons))

    peers = {
        "Shapely": Entrant(lambda: tree.query(polygons, "intersects"), answer),
        "Shapely, prepared": Entrant(by_counties, answer),
    }
    return Race(2, len(polygons), Entrant(lambda: index.query(polygons), digest), peers)


def one_polygon() -> Race:
    polygons = shapely.buffer(shapely.points(scattered(2000)), 0.05, quad_segs=3)

    def entrant(index: Any) -> Entrant:
        return Entrant(
            lambda: [index.query(polygon, "intersects") for polygon in polygons],
            lambda results: [sorted(ids) for ids in results],
        )

    peers = {"Shapely": entrant(shapely.STRtree(counties()))}
    return Race(1, len(polygons), entrant(zset.ShapeIndex(counties())), peers)


def nearest_line() -> Race:
    """The lines have up to 8 segments, between every sixth vertex of the counties' rings."""
    every_ring = shapely.get_rings(shapely.get_parts(counties()))
    rings = [ring[::6] for ring in map(shapely.get_coordinates, every_ring)]
    pieces = [ring[at : at + 9] for ring in rings for at in range(0, len(ring) - 1, 8)]
    segments = np.concatenate([np.stack([piece[:-1], piece[1:]], 1) for piece in pieces])
    index = zset.ShapeIndex([*map(shapely.LineString, pieces)])
    tree, points = shapely.STRtree(shapely.linestrings(segments)), scattered(100_000)

    def by_segments() -> np.ndarray:
        order, distances = z_order(points), np.empty(len(points))
        found = tree.query_nearest(shapely.points(points[order]), None, True, all_matches=False)
        distances[order] = found[1]
        return distances

    ours = Entrant(lambda: index.nearest(points).distances)
    return Race(8, len(points), ours, {"Shapely on segments, sorted": Entrant(by_segments)})


def memory() -> Size:
    """With the 24 bytes a vertex that GEOS holds for the geometries."""
    vertices = shapely.get_num_coordinates(counties()).sum()
    return Size(120, zset.ShapeIndex(counties()).nbytes / vertices + 24)


def rows() -> Rows:
    yield "shapes: 500,000 points in 3,233 counties", partial(points_in_counties, False)
    yield "shapes: the same, building too", partial(points_in_counties, True)
    yield "shapes: 100 points in 28,000 zones", geofence
    yield "shapes: 50,000 small polygons", small_polygons
    yield "shapes: one small polygon, one call", one_polygon
    yield "shapes: nearest line", nearest_line
    yield "shapes: memory a vertex", memory
