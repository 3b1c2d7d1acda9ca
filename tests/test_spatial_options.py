"""Other metrics, periods, filters, pairs, sparse matrices and shapes."""

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN

import brute
import zset
from brute import CLOUDS

SPACES = [
    {"metric": metric, "period": period}
    for metric in ("euclidean", "manhattan", "chebyshev")
    for period in (None, (2.5, None, 0.75))
]


@pytest.mark.parametrize("cloud", ["uniform", "grid", "heavy tails"])
@pytest.mark.parametrize("space", SPACES, ids=str)
def test_metrics_and_periods(space, cloud, simd, blocks, rng):
    points = CLOUDS[cloud](rng, 1500, 3)
    index = zset.SpatialIndex(points[::-1], **space)
    index.add(points[:100], np.arange(100))
    index.add(points[100:], np.arange(100, 1500))
    index._check()
    assert_array_equal(index.lookup(np.arange(1500)), points)
    brute.check_spatial(index, CLOUDS[cloud](rng, 20, 3) - 0.5, points, np.arange(1500), rng)


def test_the_edges_of_a_period():
    index = zset.SpatialIndex([[0.25], [9.75], [-1e-20]], period=10)
    assert index.nearest([0.25], k=3).distances.tolist() == [0, 0.25, 0.5]
    assert index.nearest([30]) == (0, 2)
    assert sorted(index.within([5], radius=7)) == [0, 1, 2]
    for period in (0, -1, np.nan, [1, 2]):
        with pytest.raises(ValueError, match="period"):
            zset.SpatialIndex(dims=1, period=period)


def test_columns_in_unrelated_units(rng):
    people = np.c_[rng.integers(18, 90, 5000), rng.integers(20_000, 200_000, 5000)]
    index = zset.SpatialIndex(people, metric=None)
    low, high = (50, 70_000), (55, 85_000)
    assert sorted(index.box(low, high)) == list(
        np.flatnonzero(((people >= low) & (people <= high)).all(1))
    )
    with pytest.raises(ValueError, match="metric=None"):
        index.nearest([50, 70_000])


@pytest.mark.parametrize("queries", [2, 40])
@pytest.mark.parametrize("share", [None, 0, 0.002, 0.3, 0.98, "far side"])
@pytest.mark.parametrize("cloud", ["uniform", "grid", "one spot"])
def test_filters(cloud, share, queries, simd, rng):
    points, ids = CLOUDS[cloud](rng, 4000, 2), np.arange(4000) * (1 if queries == 2 else 10**6)
    index, where = zset.SpatialIndex(points, ids), CLOUDS[cloud](rng, queries, 2)
    matrix = brute.distances(where, points)
    allowed, filters = np.ones(matrix.shape, bool), {}
    if share is not None:
        mask = (
            matrix[0] >= np.median(matrix[0]) if share == "far side" else rng.random(4000) < share
        )
        allowed &= mask
        filters["among"] = np.r_[ids[mask], ids[mask][:3], -5]
        brute.check_distance_queries(index, {"points": where}, matrix, ids, rng, allowed, **filters)
    filters["exclude"] = np.c_[
        ids[matrix.argsort(1, kind="stable")[:, :3]], [zset.MISSING] * queries
    ]
    allowed &= (filters["exclude"][:, :, None] != ids).all(1)
    brute.check_distance_queries(index, {"points": where}, matrix, ids, rng, allowed, **filters)


def test_filters_on_the_globe(rng):
    places = brute.globe(rng, 2000)
    index, ids = zset.GeoIndex(lon=places[:, 0], lat=places[:, 1]), np.arange(2000)
    allowed = (ids % 97 < 2) & (ids != ids[:30, None])
    brute.check_distance_queries(
        index,
        {"lon": places[:30, 0], "lat": places[:30, 1]},
        brute.geo_distances(places[:30], places),
        ids,
        rng,
        allowed,
        among=ids[ids % 97 < 2],
        exclude=ids[:30],
    )


def test_filters_with_str_ids():
    index = zset.SpatialIndex([[0, 0], [0, 0], [1, 0]], ids=["a", "b", "c"])
    assert index.nearest([0, 0], exclude="a") == (0, "b")
    assert index.nearest([0, 0], exclude=["a", "b"]) == (1, "c")
    assert index.nearest([0, 0], among={"c", "zz"}) == (1, "c")
    assert index.nearest([0, 0], among=[]) == (np.inf, None)
    assert index.nearest([[0, 0]] * 3, exclude=[["a", "b"], [], [None]]).ids.tolist() == [*"caa"]
    with pytest.raises(ValueError, match="each of the 2 queries"):
        index.nearest([[0, 0]] * 2, exclude=["a"])
    with pytest.raises(TypeError, match="among"):
        index.nearest([0, 0], among="a")
    with pytest.raises(TypeError, match="bool"):
        index.nearest([0, 0], among=np.ones(3, bool))


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_pairs(space, simd, rng):
    points, ids = rng.normal(size=(700, 3)).round(1), rng.permutation(700)
    index = zset.SpatialIndex(points[ids], ids, **space)
    matrix = brute.distances(points, points, **space)
    pairs = index.pairs(0.5, vectors=True, images="nearest")
    assert sorted(pairs.ids.tolist()) == np.argwhere(np.triu(matrix <= 0.5, 1)).tolist()
    assert_array_equal(pairs.distances, matrix[tuple(pairs.ids.T)])
    lengths = brute.distances(np.zeros((1, 3)), pairs.vectors, space["metric"])[0]
    assert_allclose(lengths, pairs.distances, atol=1e-12)
    ends = points[pairs.ids[:, 0]] + pairs.vectors
    assert brute.distances(ends[:300], points[pairs.ids[:300, 1]], **space).diagonal().max() < 1e-9
    some = index.pairs(0.5, images="nearest", among=np.arange(300))
    assert sorted(some.ids.tolist()) == np.argwhere(np.triu(matrix[:300, :300] <= 0.5, 1)).tolist()


def test_pairs_agree_with_scipy(rng):
    points = rng.random((20_000, 2))
    pairs = zset.SpatialIndex(points, period=1).pairs(0.01)
    assert set(map(tuple, pairs.ids.tolist())) == cKDTree(points, boxsize=1).query_pairs(0.01)
    assert pairs.vectors is None


def test_pairs_of_named_places():
    index = zset.GeoIndex(lon=[179.9, -179.9, 0], lat=0, ids=["z", "a", "m"])
    assert index.pairs(30_000).ids.tolist() == [["a", "z"]]
    assert zset.GeoIndex().pairs(1).ids.shape == (0, 2)
    with pytest.raises(ValueError, match="3 hits"):
        index.pairs(np.inf, max_hits=2)


def test_dbscan_gives_the_same_labels(rng):
    points = np.repeat(rng.normal(size=(1500, 2)), rng.integers(1, 3, 1500), axis=0)
    graph = zset.SpatialIndex(points).nearest_within(points, 0.1).to_sparse()
    labels = DBSCAN(0.1, min_samples=6, metric="precomputed").fit_predict(graph)
    assert labels.max() > 3
    assert_array_equal(labels, DBSCAN(0.1, min_samples=6).fit_predict(points))


def test_sparse_neighbours():
    index = zset.SpatialIndex([[0], [3], [9]], ids=[4, 1, 70])
    del index[70]
    graph = index.nearest([[0], [50]], k=3, max_distance=5).to_sparse()
    assert (graph.shape, graph.indices.tolist(), graph.data.tolist()) == ((2, 5), [4, 1], [0, 3])
    assert index.nearest([[0], [2]]).to_sparse().shape == (2, 5)
    assert index.nearest([2], k=2).to_sparse().toarray().tolist() == [[0, 1, 0, 0, 2]]
    with pytest.raises(ValueError, match="nearest_within"):
        index.within([[0]], 1).to_sparse()
    with pytest.raises(TypeError, match="int ids"):
        zset.SpatialIndex([[0]], ["a"]).nearest([[0]]).to_sparse()


def test_shapes_agree_with_shapely(rng):
    places = np.r_[rng.uniform(-60, 60, (60_000, 2)), rng.integers(-60, 60, (9000, 2))]
    ring = shapely.box(-40, -40, 40, 40).difference(shapely.Point(0, 0).buffer(15))
    shapes = [
        ring,
        shapely.MultiPolygon([shapely.box(0, 0, 3, 3), shapely.box(20, 20, 500, 95)]),
        shapely.Polygon([(-50, -50), (50, 50), (50, -50), (-50, 50)]),
        shapely.Polygon(),
        shapely.box(400, 0, 401, 1),
        *shapely.buffer(shapely.points(places[:40]), 2),
    ]
    index = zset.GeoIndex(lon=places[:, 0], lat=places[:, 1])
    hits = index.in_shape(shapes)
    assert not shapely.is_prepared(ring)
    inside = shapely.intersects_xy(np.array(shapes)[:, None][5:], *places[:9000].T)
    assert [sorted(ids[ids < 9000]) for ids in list(hits)[5:]] == [
        list(np.flatnonzero(row)) for row in inside
    ]
    for shape, ids in zip(shapes[:5], hits):
        inside = shapely.intersects_xy(shape, places[:, 0] + [[0], [360]], places[:, 1])
        assert sorted(ids) == list(np.flatnonzero(inside.any(0)))
    assert_array_equal(np.sort(index.in_shape(ring)), np.sort(hits[0]))
    assert len(index.in_shape([])) == 0


def test_a_shape_gives_one_order_alone_and_in_a_batch(rng):
    index = zset.SpatialIndex(rng.uniform(-60, 60, (60_000, 2)))
    discs = shapely.buffer(shapely.points([(0, 0), (30, 30), (-9, 50)]), 40)
    assert index.in_shape(discs).tolist() == [index.in_shape(disc).tolist() for disc in discs]


def test_shapes_and_longitudes_past_180():
    index = zset.GeoIndex(lon=[350, -10, 10], lat=0, ids=[*"abc"])
    assert sorted(index.in_shape(shapely.box(-11, -1, -9, 1))) == ["a", "b"]
    with pytest.raises(TypeError, match="row 1"):
        index.in_shape([shapely.box(0, 0, 1, 1), "a shape"])
    with pytest.raises(ValueError, match="max_hits"):
        index.in_shape(shapely.box(-11, -1, -9, 1), max_hits=1)
