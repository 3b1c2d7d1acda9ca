"""ShapeIndex against Shapely. What it shares with every index is tested through kinds.py."""

import copy
import gc
import itertools
import pickle
import sys
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from shapely import LineString, MultiPolygon, Point, Polygon, box, from_wkt

import zset
from heap import leaks
from signals import alarms
from test_out_of_memory import natively
from zset._shapes import PREDICATES
from zset.indexes import shapes as shape_index

# Whole numbers make shapes touch exactly, and tenths or a large offset make them nearly touch.
GRIDS = {
    "whole": np.round,
    "tenths": lambda at: np.round(at) * 0.1,
    "far": lambda at: np.round(2 * at) * 0.37 + 1e6,
    "free": lambda at: at,
}
every_grid = pytest.mark.parametrize("grid", GRIDS)


def star(rng, count, centre, size):
    angles = np.sort(rng.uniform(0, 2 * np.pi, count))
    return centre + size * rng.uniform(0.6, 1, (count, 1)) * np.c_[np.cos(angles), np.sin(angles)]


def any_shape(rng):
    centre, size = rng.uniform(0, 20, 2), rng.choice([1, 3, 8])
    ring = partial(star, rng, centre=centre, size=size)
    spots = centre + rng.uniform(-size, size, (20, 2))
    makers = [
        lambda: Point(spots[0]),
        lambda: shapely.MultiPoint(spots[: rng.integers(1, 20)]),
        lambda: LineString(spots[: rng.integers(2, 5)]),
        lambda: LineString(ring(30)),
        lambda: shapely.LinearRing(ring(5)),
        lambda: shapely.MultiLineString([*spots.reshape(10, 2, 2)[: rng.integers(1, 11)]]),
        lambda: box(*spots[:2].ravel()),
        lambda: Polygon(ring(rng.integers(3, 50))),
        lambda: Polygon(ring(12), [star(rng, 5, centre, size / 3)]),
        lambda: shapely.multipolygons([box(*at, *at + 0.7) for at in spots[:10] * 3 - 2 * centre]),
        lambda: shapely.GeometryCollection([Point(spots[0]), Polygon(ring(6))]),
        lambda: [None, Polygon(), Point(), shapely.GeometryCollection()][rng.integers(4)],
    ]
    return makers[rng.integers(len(makers))]()


def valid_shapes(rng, grid, count):
    shapes = shapely.transform([any_shape(rng) for _ in range(4 * count)], GRIDS[grid])
    return shapes[shapely.is_valid(shapes) | shapely.is_missing(shapes)][:count]


def telling_points(rng, shapes, count):
    """Vertices, places on edges or a rounding error off them, and places anywhere."""
    vertices = shapely.get_coordinates(shapes)
    at = rng.integers(len(vertices) - 1, size=count)
    along = [vertices[at] * (1 - share) + vertices[at + 1] * share for share in (0, 0.5, 0.3)]
    return np.concatenate([*along, rng.uniform(vertices.min(0), vertices.max(0), (count, 2))])


def pairs_of(hits):
    return sorted(zip(hits.queries.tolist(), hits.ids.tolist()))


def assert_same_pairs(hits, pairs, ids):
    assert pairs_of(hits) == sorted(zip(pairs[0].tolist(), ids[pairs[1]].tolist()))


def assert_like_a_tree(index, ids, shapes, queries, points):
    tree = shapely.STRtree(shapes)
    for predicate in PREDICATES:
        for distance in (0, 1, np.arange(len(queries)) / 20) if predicate == "dwithin" else [None]:
            hits = index.query(queries, predicate, distance)
            assert_same_pairs(hits, tree.query(queries, predicate, distance), ids)
    expected = tree.query(shapely.points(points), "intersects")
    assert_same_pairs(index.containing(points), expected, ids)


def assert_nearest(index, ids, shapes, asked, geometries, k, reach=None):
    """`ids` ascend."""
    with np.errstate(invalid="ignore"):  # Older Shapely warns, and still answers.
        table = shapely.distance(geometries[:, None], shapes)
    table[~(table <= (np.inf if reach is None else np.reshape(reach, (-1, 1))))] = np.inf
    order = table.argsort(axis=1, kind="stable")[:, :k]
    distances, found = np.take_along_axis(table, order, 1), index.nearest(asked, k, reach)
    assert_allclose(found.distances, distances, rtol=1e-14, atol=1e-300)
    assert_array_equal(found.ids, np.where(distances < np.inf, ids[order], zset.MISSING))


@pytest.mark.parametrize(
    ("grid", "blocks"), [*zip(GRIDS, [(4, 4), (64, 16)] * 2)], indirect=["blocks"], ids=GRIDS
)
def test_it_agrees_with_shapely_under_random_changes(grid, blocks, rng):
    index, model = zset.ShapeIndex(), {}
    for step in range(9):
        count = 120 if step == 0 else rng.choice([1, 8, 40])
        ids, shapes = rng.integers(0, 200, count), valid_shapes(rng, grid, count)
        ids = ids[: len(shapes)]
        if step % 3 == 2:
            index.remove(ids)
            model = {id: shape for id, shape in model.items() if id not in ids}
        elif step == 4:
            index.add(shapes, ids, existing_only=True)
            model |= {id: shape for id, shape in zip(ids, shapes) if id in model}
        else:
            index.add(shapes, ids)
            model |= zip(ids, shapes)
        index._check()
        assert all(index[id] is shape for id, shape in model.items()) and len(index) == len(model)
        if step % 4 == 0:
            ids = np.array(sorted(model))
            shapes, queries = index.lookup(ids), valid_shapes(rng, grid, 25)
            points = telling_points(rng, shapes, 20)
            assert_like_a_tree(index, ids, shapes, np.r_[queries, shapes[:5]], points)
            assert_nearest(index, ids, shapes, points, shapely.points(points), 4)
            assert_nearest(index, ids, shapes, queries, queries, 9, rng.uniform(0, 3, len(queries)))


INVALID = [
    "POLYGON ((0 0, 8 8, 8 0, 0 8, 0 0))",
    "POLYGON ((0 0, 6 0, 6 3, 9 3, 6 3, 6 6, 0 6, 0 0))",
    "POLYGON ((0 0, 6 0, 6 6, 6 0, 0 0))",
    "POLYGON ((1 1, 5 5, 3 3, 1 1))",
    "POLYGON ((0 0, 8 0, 0 8, 0 0), (6 6, 7 6, 7 7, 6 6))",
    "POLYGON ((0 0, 4 0, 0 4, 0 0), (7 7, 9 7, 9 9, 7 7))",
    "POLYGON ((0 0, 8 0, 8 8, 0 8, 0 0), (1 1, 5 1, 5 5, 1 5, 1 1), (3 3, 7 3, 7 7, 3 7, 3 3))",
    "POLYGON ((0 0, 7 0, 7 7, 2 7, 2 2, 9 2, 9 5, 0 5, 0 0))",
    "MULTIPOLYGON (((0 0, 5 0, 5 5, 0 5, 0 0)), ((3 3, 8 3, 8 8, 3 8, 3 3)))",
    "MULTIPOLYGON (((0 0, 9 0, 9 9, 0 9, 0 0)), ((3 3, 6 3, 6 6, 3 6, 3 3)))",
    "MULTIPOLYGON (((0 0, 4 0, 4 8, 0 8, 0 0)), ((4 0, 8 0, 8 8, 4 8, 4 0)))",
    "LINESTRING (4 4, 4 4)",
]


@pytest.mark.parametrize("fine", [False, True], ids=["plain", "with a grid"])
@pytest.mark.skipif(shapely.geos_version < (3, 13), reason="this GEOS raises on invalid shapes")
def test_invalid_entries_get_shapelys_answers(fine, rng):
    shapes = from_wkt(INVALID)
    if fine:
        shapes[:-1] = [with_more_vertices(shape) for shape in shapes[:-1]]
    index, ids = zset.ShapeIndex(shapes), np.arange(len(shapes))
    index._check()
    points = np.r_[np.mgrid[-1:10:0.5, -1:10:0.5].reshape(2, -1).T, rng.uniform(-1, 10, (300, 2))]
    starts = points[-60:]
    lines = shapely.linestrings(np.stack([starts, starts + rng.normal(0, 1.5, starts.shape)], 1))
    queries = np.r_[lines, shapely.buffer(shapely.points(starts), 0.8, quad_segs=1)]
    assert_like_a_tree(index, ids, shapes, queries, points)
    assert_nearest(index, ids, shapes, points, shapely.points(points), 3)
    assert_nearest(zset.ShapeIndex(queries), np.arange(120), queries, shapes, shapes, 30)


def with_more_vertices(shape):
    """The same rings, each edge cut in 16. Shapely's `segmentize` would repair them."""

    def finer(ring):
        at = np.arange(16 * len(ring.coords) - 15) / 16
        return np.c_[tuple(np.interp(at, range(len(axis)), axis) for axis in ring.coords.xy)]

    parts = shapely.get_parts(shape)
    return MultiPolygon([(finer(part.exterior), [*map(finer, part.interiors)]) for part in parts])


def test_invalid_shapes_find_the_points_that_shapely_does():
    points = np.mgrid[-1:10:0.5, -1:10:0.5].reshape(2, -1).T
    shapes = from_wkt(INVALID)
    hits = zset.SpatialIndex(points).in_shape(shapes)
    shapely.prepare(shapes)
    for _ in range(2):  # GEOS locates the first point of a prepared polygon by another rule.
        inside = shapely.intersects_xy(shapes[:, None], *points.T)
    assert_same_pairs(hits, inside.nonzero(), np.arange(len(points)))


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_large_polygon_needs_geos_for_nothing_in_general_position(noise, rng, monkeypatch):
    angles = np.linspace(0, 2 * np.pi, 5000, endpoint=False)[:, None]
    shell = (1 + noise * rng.random((5000, 1))) * np.c_[np.cos(angles), np.sin(angles)]
    islands = [
        Point(at).buffer(0.01) for at in np.mgrid[-0.2:0.2:0.05, -0.2:0.2:0.05].T.reshape(-1, 2)
    ]
    shape = MultiPolygon([Polygon(shell, [shell[::9] * 0.4]), *rng.permutation(islands)])
    index, points = zset.ShapeIndex([shape]), rng.uniform(-1.4, 1.4, (4000, 2))
    index._check()
    assert index.nbytes + 24 * shapely.get_num_coordinates(shape) < 120 * 9000
    monkeypatch.setattr(shape_index, "ask_geos", None)
    monkeypatch.setattr(shape_index, "partial", lambda *_: None)
    discs = shapely.buffer(shapely.points(points[:300]), 0.03, quad_segs=2)
    assert_nearest(index, np.arange(1), [shape], points[:200], shapely.points(points[:200]), 1)
    assert_nearest(index, np.arange(1), [shape], discs[:30], discs[:30], 1)
    shapely.prepare(shape)
    assert_array_equal(index.containing(points).counts, shapely.intersects_xy(shape, *points.T))
    assert_array_equal(index.query(discs).counts, shapely.intersects(shape, discs))


@pytest.mark.parametrize("scale", [1e-160, 1e-30, 1e30, 1e140])
def test_very_small_and_very_large_coordinates(scale, rng):
    shapes = shapely.transform(
        [Polygon(star(rng, 40, n, 3)) for n in range(5)], lambda at: at * scale
    )
    points = telling_points(rng, shapes, 50)
    with np.errstate(all="ignore"):
        expected = shapely.STRtree(shapes).query(shapely.points(points), "intersects")
    assert_same_pairs(zset.ShapeIndex(shapes).containing(points), expected, np.arange(5))


def test_geos_has_the_last_word_on_a_collection():
    """Some versions of it say that this contains the ring properly, though its box does not."""
    query = from_wkt("GEOMETRYCOLLECTION (MULTIPOINT (8 6, 5 11), POLYGON ((5 7, 6 7, 6 8, 5 7)))")
    rings = from_wkt(["LINEARRING (8 6, 9 2, 12 2, 8 6)"])
    expected = shapely.STRtree(rings).query(query, "contains_properly")
    assert_array_equal(zset.ShapeIndex(rings).query(query, "contains_properly"), expected)


def test_a_query_may_be_larger_than_an_entry_may():
    huge = box(-1e200, -1e200, 1e200, 1e200)
    assert zset.ShapeIndex([Point(1, 2), None]).query(huge).tolist() == [0]
    assert zset.SpatialIndex([[1, 2]]).in_shape(huge).tolist() == [0]


@every_grid
def test_snapping_agrees_with_shortest_line(grid, rng):
    shapes = valid_shapes(rng, grid, 30)
    index, points = zset.ShapeIndex(shapes), telling_points(rng, shapes, 60)
    places, distances, ids = index.snap(points)
    assert_array_equal((distances, ids), index.nearest(points))
    with np.errstate(invalid="ignore"):
        lines = shapely.shortest_line(shapely.points(points), shapes[ids])
    assert_allclose(places, shapely.get_coordinates(lines)[1::2], rtol=1e-14, atol=1e-14)
    assert_array_equal(places[distances == 0], points[distances == 0])
    near = index.snap(points, np.median(distances[distances > 0]))
    assert_array_equal(np.isnan(near.points).all(1), near.ids == zset.MISSING)
    assert 0 < np.isinf(near.distances).sum() == (near.ids != ids).sum()


ZONES = {"park": box(0, 0, 4, 3), "road": LineString([(0, 5), (9, 5)]), "none": None}


def zones():
    return zset.ShapeIndex([*ZONES.values()], [*ZONES])


def test_single_queries_grids_and_missing_rows():
    index, nan = zones(), float("nan")
    for point in (1, 1), [1, 1], np.ones(2), Point(1, 1), Point(1, 1, 7), {"x": 1, "y": 1}:
        assert index.containing(point).tolist() == ["park"]
        assert index.nearest(point) == (0, "park")
        assert index.snap(point).points.tolist() == [1, 1]
    assert index.nearest(box(5, 6, 7, 8), k=3).ids.tolist() == ["road", "park", None]
    assert index.query(None).tolist() == index.containing(None).tolist() == []
    assert index.nearest(None).tolist() == index.nearest(Polygon()).tolist() == []
    grid = np.array([[[1, 1], [nan, 0]], [[8, 6], [20, 20]]])
    assert index.containing(grid, skip_missing=True).tolist() == [["park"], [], [], []]
    places, distances, ids = index.snap(grid, 2, skip_missing=True)
    assert_array_equal(places, [[[1, 1], [nan, nan]], [[8, 5], [nan, nan]]])
    assert ids.tolist() == [["park", None], ["road", None]] and distances.shape == (2, 2)
    assert np.isnan(index.snap([nan, 1], skip_missing=True).points).all()
    queries = [[box(1, 1, 2, 2), None], [Point(8, 6), nan]]
    assert index.query(queries).tolist() == [["park"], [], [], []]
    assert index.nearest(queries).ids.tolist() == [["park", None], ["road", None]]
    assert index.nearest(iter(queries[0]), k=2).tolist() == [[("park", 0), ("road", 3)], []]
    hits = index.query([Point(8, 6)] * 3, "dwithin", [1, nan, 0.5], skip_missing=True)
    assert hits.tolist() == [["road"], [], []]
    frame = pd.DataFrame({"x": [1.0, 8], "y": [1, 6]})
    assert index.nearest(frame).ids.tolist() == ["park", "road"]
    for empty in [], np.empty((0, 2)):
        assert len(index.containing(empty)) == len(index.nearest(empty).ids) == 0
        assert index.snap(empty).points.shape == (0, 2)
    assert len(index.query([])) == 0


@pytest.mark.parametrize("shapes", [[], [None, Polygon()] * 50], ids=["empty", "only empties"])
def test_with_nothing_to_find(shapes):
    index, points = zset.ShapeIndex(shapes), np.zeros((20, 2))
    everything = box(-1e151, -1e151, 1e151, 1e151)
    assert index.containing(points).counts.sum() == len(index.query(everything, None)) == 0
    assert len(index.query(Point(0, 0), "dwithin", np.inf)) == 0
    assert not index.nearest(points, k=2).found.any() and np.isnan(index.snap(points).points).all()
    assert index.lookup(range(len(shapes))).tolist() == shapes


@pytest.mark.parametrize("name", [str, lambda n: 2**63 + n, lambda n: uuid.UUID(int=n)])
def test_every_kind_of_id_in_answers(name):
    index = zset.ShapeIndex([box(n, 0, n + 1, 1) for n in range(3)], [*map(name, range(3))])
    assert index.containing([[0.5, 0.5]]).tolist() == [[name(0)]]
    assert index.query(box(3, 0, 4, 1), "touches").tolist() == [name(2)]
    assert index.nearest([1, 2], k=2).tolist() == [(name(0), 1), (name(1), 1)]
    assert index.snap([9, 1]).ids == name(2)


def test_bad_input_names_its_cause_and_changes_nothing():
    index, good = zones(), Point(0, 0)
    with np.errstate(invalid="ignore"):
        holed = LineString([(1, 1), (np.nan, 2)])
    for bad, error, message in [
        ("POINT (1 2)", TypeError, "row 1: expected a Shapely geometry, not str"),
        (holed, ValueError, "row 1: a coordinate is not finite"),
        (shapely.MultiLineString([holed]), ValueError, "row 1: a coordinate is not finite"),
        (Point(np.inf, 0), ValueError, "row 1: a coordinate is not finite"),
        (Point(1e151, 0), ValueError, "row 1: a coordinate is beyond 1e150"),
    ]:
        with pytest.raises(error, match=message):
            index.add([good, bad], ["park", "new"])
    for call, error, message in [
        (lambda: index.add(good, ["a"]), TypeError, "or a GeoSeries, not Point"),
        (lambda: index.__setitem__("a", [good]), TypeError, "geometry or None, not list"),
        (lambda: zset.ShapeIndex([good, good], [1, 1]), ValueError, "also the id of row 0"),
        (lambda: index.query([good, holed]), ValueError, "row 1: a coordinate is not finite"),
        (lambda: index.query([1, 2]), TypeError, "row 0: expected a Shapely geometry"),
        (lambda: index.query(good, "equals"), ValueError, "predicate must be one of"),
        (lambda: index.query(good, "dwithin"), ValueError, "needs a distance"),
        (lambda: index.query(good, "dwithin", -1), ValueError, "negative"),
        (lambda: index.query([good], "dwithin", [1, 2]), ValueError, "distance"),
        (lambda: index.containing([[0, 0], [np.nan, 0]]), ValueError, "row 1"),
        (lambda: index.containing([1, 2, 3]), ValueError, r"shape \(n, 2\)"),
        (lambda: index.snap([box(0, 0, 1, 1)]), TypeError, "expected a Point"),
        (lambda: index.nearest([0, 0], k=0), ValueError, "k must be at least 1"),
        (lambda: index.nearest([0, 0], workers=0), ValueError, "workers"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert index == ZONES
    assert index.query([holed, good], skip_missing=True).tolist() == [[], ["park"]]


def test_a_crs_is_kept_and_degrees_are_not_measured(tmp_path):
    geopandas = pytest.importorskip("geopandas")
    series = geopandas.GeoSeries(ZONES, crs=4326)
    index = zset.ShapeIndex(series, series.index)
    points = geopandas.GeoSeries([Point(1, 1)], crs=4326)
    assert index.containing(points).tolist() == index.query(points).tolist() == [["park"]]
    index.save(tmp_path / "saved")
    updated, merged = zset.ShapeIndex(), zset.ShapeIndex()
    updated.update(series), merged.update(index)
    others = zset.load(tmp_path / "saved"), index.copy(), updated, merged
    for held in index, *others, zset.ShapeIndex(series[:0].to_frame("geometry")):
        assert "EPSG:4326" in repr(held)
        for call in held.add, held.query, held.containing:
            with pytest.raises(ValueError, match="the index's is EPSG:4326"):
                call(points.to_crs(3857))
    for held, asked in (index, Point(1, 1)), (zones(), points), (zones(), series):
        calls = [held.nearest, partial(held.query, predicate="dwithin", distance=1), held.snap]
        for call in calls[: 2 if asked is series else 3]:
            with pytest.raises(ValueError, match=r"in degrees.*to_crs"):
                call(asked)
    projected = zset.ShapeIndex(series.to_crs(3857).to_frame("geometry"))
    assert projected.nearest(points.to_crs(3857)).tolist() == [[(0, 0)]]


MIXED = [
    None,
    Polygon(),
    Point(),
    Point(1, 2, 3),
    shapely.LinearRing([(0, 0), (1, 0), (0, 1)]),
    shapely.set_srid(box(0, 0, 2, 2).difference(box(0.5, 0.5, 1, 1)).normalize(), 2154),
    from_wkt("GEOMETRYCOLLECTION (MULTIPOINT (5 5, 6 6), LINESTRING EMPTY, LINESTRING (0 9, 9 9))"),
]


def test_every_kind_of_geometry_is_saved_whole(tmp_path):
    index = zset.ShapeIndex(MIXED)
    index.save(tmp_path / "saved")
    fixture = Path(__file__).parent / "fixtures" / "v1" / "ShapeIndex-mixed.zset"
    twins = zset.load(tmp_path / "saved"), zset.load(fixture), pickle.loads(pickle.dumps(index))
    for twin in *twins, copy.deepcopy(index):
        shapes = twin.lookup(range(len(MIXED)))
        for read in shapely.to_wkt, shapely.get_type_id, shapely.get_srid:
            assert read(shapes).tolist() == read(MIXED).tolist()
        assert twin.nearest([7, 7], k=9).tolist() == index.nearest([7, 7], k=9).tolist()


def test_it_holds_a_geometry_just_as_long_as_an_id_has_it():
    shapes = [Point(n, n) for n in range(40)]
    alive = [*map(weakref.ref, shapes)]

    def living():
        gc.collect(0)
        return [n for n, ref in enumerate(alive) if ref() is not None]

    index = zset.ShapeIndex(shapes[:30])
    index.add(shapes[30:33], [0, 0, 1])
    index.add(shapes[33:35], [2, 99], existing_only=True)
    index[3] = shapes[35]
    index.remove([4, 4, 5])
    del shapes, index[6]
    expected = [*range(7, 30), 31, 32, 33, 35]
    assert living() == expected
    twin = index.copy()
    index.clear()
    assert living() == expected and twin.query(Point(35, 35)).tolist() == [3]
    del twin
    assert living() == []


def test_workers_and_max_hits(rng):
    shapes = valid_shapes(rng, "tenths", 200)
    index, points = zset.ShapeIndex(shapes), telling_points(rng, shapes, 2000)
    for call in partial(index.containing, points), partial(index.query, shapes.repeat(3), "covers"):
        hits = call(workers=1)
        assert call(workers=3, max_hits=len(hits.ids)).tolist() == hits.tolist()
        for most in 0, len(hits.ids) - 1:
            with pytest.raises(ValueError, match=f"more than max_hits={most} "):
                call(max_hits=most)
    assert_array_equal(*(index.nearest(points[-2000:], 2, workers=n) for n in (1, 3)))
    with pytest.raises(ValueError, match="16000 hits, more than max_hits=9 "):
        index.nearest(points, 2, max_hits=9)


def test_readers_see_one_state_while_shapes_come_and_go():
    """Each point is a rounding error off an edge, so the readers call GEOS under the lock."""
    pairs = [[Polygon([(0, 0), (1, 0.1 * n), (1, 9)])] * 2 for n in (1, 3)]
    index, points = zset.ShapeIndex(pairs[0]), np.arange(1, 50)[:, None] / 50 * [1, 0.3]

    def read():
        return all(1 not in index.containing(points).counts for _ in range(100))

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read) for _ in range(3)]
        for pair in itertools.cycle(pairs):
            index.add(pair, [0, 1])
            if all(reader.done() for reader in readers):
                break
    assert all(reader.result() for reader in readers)


def test_ctrl_c_stops_a_long_query():
    rings = [Point(0, 0).buffer(radius, 10_000).exterior for radius in (1, 2)]
    index = zset.ShapeIndex(rings[:1] * 20)

    def interrupt():
        if sys._getframe(2).f_code.co_name == "_near":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), alarms(interrupt, 0.01, 0.01):
        index.nearest(rings[1:] * 20, workers=2)
    index[0] = None


def test_a_question_raises_or_is_answered_in_full_and_leaks_nothing(rng):
    shapes = valid_shapes(rng, "tenths", 40)
    index, points = zset.ShapeIndex(shapes, [*map(str, range(40))]), telling_points(rng, shapes, 9)
    places = zset.SpatialIndex(points)
    questions = [
        lambda: index.containing(points, workers=2).tolist(),
        lambda: index.query(shapes[:12], "touches").tolist(),
        lambda: index.nearest(shapes[:12], k=3).tolist(),
        lambda: index.snap(points).points.tolist(),
        lambda: places.in_shape(shapes[:12]).tolist(),
        lambda: len(zset.ShapeIndex([shapely.MultiPoint(points)] * 2)),
    ]

    def fail_each():
        for question in questions:
            expected, answers = question(), []
            for number in itertools.count(1):
                if not natively(lambda q=question, a=answers: a.append(q()), number)[1]:
                    break
            assert number > 1 and all(answer == expected for answer in answers)

    assert not leaks(fail_each)


def test_search_tests_a_few_documents_as_it_does_many(rng):
    shapes = shapely.buffer(
        shapely.points(rng.uniform(0, 9, (300, 2))), 0.1 + 5 * rng.random(300) ** 3, quad_segs=2
    )
    found = zset.SearchIndex({"area": zset.GeoShape(), "n": zset.Numeric()})
    found.update({n: {"area": shape, "n": n} for n, shape in enumerate(shapes)})
    asked = box(3, 3, 5, 5)
    for relation in "within", "contains", "intersects", "disjoint":
        expected = np.flatnonzero(getattr(shapely, relation)(shapes, asked))
        for low, high in (0, 299), (expected[0], expected[0] + 3):
            text = f"@n:[{low} {high}] @area:[{relation} $asked]"
            ids = found.search(text, {"asked": asked}, limit=300).ids
            assert sorted(ids) == [n for n in expected if low <= n <= high]
