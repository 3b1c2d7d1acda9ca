"""SpatialIndex against brute force, on fresh indexes and through random changes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree

import zset
from brute import CLOUDS, check_distance_queries, check_spatial, distances


@pytest.mark.parametrize("dims", range(1, 9))
@pytest.mark.parametrize("cloud", CLOUDS)
def test_queries(cloud, dims, simd, blocks, rng):
    points = CLOUDS[cloud](rng, 1200, dims)
    ids = rng.permutation(5000)[:1200] - 1000
    index = zset.SpatialIndex(points, ids)
    index._check()
    queries = np.r_[points[:10], CLOUDS[cloud](rng, 10, dims), rng.normal(size=(5, dims)) * 9]
    check_spatial(index, queries, points, ids, rng)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 8, 9, 63, 64, 65, 130])
def test_small_indexes(count, simd, rng):
    points = rng.random((count, 2))
    index = zset.SpatialIndex(points)
    index._check()
    check_spatial(index, rng.random((12, 2)), points, np.arange(count), rng)


@pytest.mark.parametrize("spread", [1, 2**50], ids=["dense ids", "sparse ids"])
@pytest.mark.parametrize("dims", range(1, 9))
def test_random_changes(dims, spread, blocks):
    rng = np.random.default_rng(dims)
    index, model = zset.SpatialIndex(dims=dims), {}
    for step in range(300):
        cloud = CLOUDS[list(CLOUDS)[(step // 40 + dims) % len(CLOUDS)]]
        count = rng.choice([1, 3, 20, 60, 900], p=[0.3, 0.2, 0.3, 0.18, 0.02])
        ids = (rng.integers(0, 1500, count) - 200) * spread
        points = cloud(rng, count, dims)
        action = rng.random() + 0.45 * (step % 150 > 100)
        if action < 0.15:
            for id, point in zip(ids[:20].tolist(), points):
                index[id] = model[id] = tuple(point)
        elif action < 0.7:
            only = action > 0.6
            index.add(points, ids, existing_only=only)
            model.update(
                {i: tuple(p) for i, p in zip(ids.tolist(), points) if not only or i in model}
            )
        elif action < 0.8:
            for id in ids[:20].tolist():
                assert index.pop(id, None) == model.pop(id, None)
        else:
            ids = np.r_[ids, np.array(sorted(model, key=model.get)[:count], np.int64)]
            assert index.remove(ids) == sum(model.pop(id, None) is not None for id in ids.tolist())
        index._check()
        assert len(index) == len(model)
        if step % 25 == 0:
            assert dict(index) == model
            held = np.array(list(model.values())).reshape(-1, dims)
            check_spatial(index, cloud(rng, 8, dims), held, np.array(list(model), np.int64), rng)


@pytest.mark.parametrize("cloud", ["uniform", "grid", "specks"])
def test_small_batches_of_changes_to_a_large_index(cloud, blocks, rng):
    points, held = CLOUDS[cloud](rng, 30_000, 2), np.ones(30_000, bool)
    index = zset.SpatialIndex(points)
    for step in range(30):
        ids = rng.permutation(30_000)[: rng.choice([3, 40, 2000])]
        if step % 3:
            points[ids] = CLOUDS[cloud](rng, len(ids), 2) * rng.choice([1, 0.01])
            index.add(points[ids], ids)
        else:
            ids = index.nearest(points[ids[0]], k=len(ids)).ids
            index.remove(ids)
        held[ids] = step % 3
        index._check()
    check_spatial(index, points[:8], points[held], np.flatnonzero(held), rng)


def test_grows_and_shrinks_one_point_at_a_time(blocks, rng):
    points = rng.random((6000, 2)) + np.arange(6000)[:, None] / 50
    index = zset.SpatialIndex(dims=2)
    empty = index.nbytes
    for id, point in enumerate(points):
        index[id] = point
    index._check()
    check_spatial(index, points[::500], points, np.arange(6000), rng)
    for id in rng.permutation(6000):
        del index[id]
        if len(index) % 499 == 0 or len(index) < 80:
            index._check()
    assert index.nbytes < empty + 2000


@pytest.mark.parametrize("dims", [2, 3, 5])
def test_agrees_with_scipy(dims, simd, rng):
    points, queries = rng.normal(size=(50_000, dims)), rng.normal(size=(3000, dims))
    index, tree = zset.SpatialIndex(points), cKDTree(points)
    near, ids = tree.query(queries, k=10)
    assert_array_equal(index.nearest(queries, k=10).ids, ids)
    assert_allclose(index.nearest(queries).distances, near[:, 0], rtol=1e-14)
    radius = np.median(near)
    expected = tree.query_ball_point(queries, radius, return_sorted=True)
    assert [sorted(ids) for ids in index.within(queries, radius)] == list(expected)


def test_results_do_not_depend_on_workers_or_instruction_set(rng):
    points, queries = np.round(rng.random((40_000, 3)), 2), rng.random((20_000, 3))
    before, answers = zset.simd(), set()
    try:
        for name in zset._core.supported_simd():
            zset._core._use_simd(name)
            index = zset.SpatialIndex(points)
            geo = zset.GeoIndex(lon=points[:, 0] * 360, lat=points[:, 1] * 90)
            for workers in (1, 3):
                parts = [
                    *index.nearest(queries, k=5, workers=workers),
                    index.within(queries, 0.03, workers=workers).ids,
                    index.box(queries, queries + 0.05, workers=workers).ids,
                    index.pairs(0.02, workers=workers).ids,
                    *geo.nearest(lon=queries[:, 0], lat=-90 * queries[:, 1], k=2, workers=workers),
                ]
                answers.add(b"".join(part.tobytes() for part in parts))
    finally:
        zset._core._use_simd(before)
    assert len(answers) == 1


@pytest.mark.parametrize("dims", [2, 3, 5])
def test_a_few_queries_on_a_large_index(dims, simd, rng):
    """Such a batch looks ahead in ways of its own."""
    points, queries = rng.random((60_000, dims)), rng.random((40, dims))
    index, gaps = zset.SpatialIndex(points), abs(points - queries[:, None])
    apart, reach = distances(queries, points), 0.3 * 1e-3 ** (1 / dims)
    assert np.array_equal(index.nearest(queries).ids, apart.argmin(1))
    assert np.array_equal(index.within(queries, reach).counts, (apart <= reach).sum(1))
    inside = index.count_box(queries - reach, queries + reach)
    assert np.array_equal(inside, (gaps <= reach).all(-1).sum(1))


@pytest.mark.parametrize("cloud", CLOUDS)
def test_every_number_of_neighbours(cloud, simd, rng):
    """Each range of k has its own way to bound the k-th distance."""
    points = CLOUDS[cloud](rng, 3000, 2)
    queries = np.r_[points[:15], CLOUDS[cloud](rng, 15, 2)]
    index, order = zset.SpatialIndex(points), distances(queries, points).argsort(kind="stable")
    for k in *range(1, 38), 62, 63, 64, 97, 161, 500, 2999:
        assert_array_equal(index.nearest(queries, k).ids, order[:, :k])


@pytest.mark.parametrize("cloud", CLOUDS)
def test_many_queries_for_one_neighbour(cloud, simd, blocks, rng):
    points, queries = CLOUDS[cloud](rng, 1500, 2), CLOUDS[cloud](rng, 1000, 2)
    queries[:500] = (points[:500] + points[500:1000]) / 2
    found = zset.SpatialIndex(points).nearest(queries).ids
    assert_array_equal(found, distances(queries, points).argmin(1))


@pytest.mark.parametrize("scale", [1e-170, 1e-19, 1, 3e18, 1e140])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_distances_that_float32_cannot_tell_apart(scale, metric, simd, rng):
    """Rings of points whose radii differ in their last bits, at the ends of float32's range too."""
    centres, angles = rng.random((70, 1, 2)) * 30, rng.random((70, 25)) * 7
    radii = 1 + rng.integers(0, 6, (70, 25, 1)) * 10.0 ** rng.integers(-16, -2, (70, 1, 1))
    points = (centres + radii * np.stack([np.cos(angles), np.sin(angles)], 2)).reshape(
        -1, 2
    ) * scale
    queries, ids = centres[:, 0] * scale, rng.permutation(len(points))
    index, matrix = zset.SpatialIndex(points, ids, metric), distances(queries, points, metric)
    check_distance_queries(index, {"points": queries}, matrix, ids, rng)


@pytest.mark.parametrize("dims", [2, 3])
def test_groups_whose_queries_differ_in_density_and_filters(dims, simd, blocks, rng):
    crowd, pile = rng.normal(0.5, 1e-3, (2500, dims)), np.full((400, dims), 0.25)
    points, ids = np.r_[rng.random((600, dims)), crowd, pile], rng.permutation(3500)
    queries = np.r_[rng.random((150, dims)), points[::35]]
    index, matrix = zset.SpatialIndex(points, ids), distances(queries, points)
    exclude, among = ids[matrix.argsort()[:, :3]], rng.permutation(ids)[:3300]
    allowed = (ids[:, None] != exclude[:, None]).all(2) & np.isin(ids, among)
    check_distance_queries(index, {"points": queries}, matrix, ids, rng)
    check_distance_queries(
        index, {"points": queries}, matrix, ids, rng, allowed, exclude=exclude, among=among
    )
