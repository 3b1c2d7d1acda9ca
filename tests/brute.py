"""Point queries by brute force, and awkward data to run them on."""

import numpy as np
from numpy.testing import assert_array_equal

import zset

CLOUDS = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "grid": lambda rng, n, d: rng.integers(-3, 4, (n, d)).astype(float),
    "one spot": lambda rng, n, d: np.full((n, d), 3.0),
    "line": lambda rng, n, d: np.c_[rng.integers(0, 500, n), np.full((n, d - 1), 7.0)],
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)) ** 3,
    "specks": lambda rng, n, d: rng.integers(-1, 2, (n, 1)) * 1e9 + rng.random((n, d)) * 1e-4,
    "offset": lambda rng, n, d: 5e14 + rng.random((n, d)) * 40,
    "all scales": lambda rng, n, d: rng.normal(size=(n, d)) * 10.0 ** rng.integers(-99, 99, (n, d)),
}


def distances(queries, points, metric="euclidean", period=None):
    total = np.zeros((len(queries), len(points)))
    for axis in range(points.shape[1]):
        a, b = queries[:, axis, None], points[:, axis]
        size = None if period is None else period[axis]
        if size is not None:
            a, b = a % size % size, b % size % size
        gap = abs(a - b) if size is None else np.minimum(abs(a - b), size - abs(a - b))
        if metric == "chebyshev":
            total = np.maximum(total, gap)
        else:
            total += gap * gap if metric == "euclidean" else gap
    return np.sqrt(total) if metric == "euclidean" else total


def geo_distances(queries, places):
    return zset.geo_distance(
        lon1=queries[:, :1], lat1=queries[:, 1:], lon2=places[:, 0], lat2=places[:, 1]
    )


def check_distance_queries(index, where, matrix, ids, rng, allowed=None, **filters):
    """Every distance query, against the matrix from queries to points.

    `where` is the keywords that give the queries, and `allowed` masks the matrix.
    """
    if allowed is not None:
        matrix = np.where(allowed, matrix, np.inf)
    count = len(matrix)
    order = np.lexsort((np.broadcast_to(ids, matrix.shape), matrix))
    near = np.c_[np.take_along_axis(matrix, order, 1), np.full((count, 200), np.inf)]
    near_ids = np.c_[ids[order], np.zeros((count, 200), np.int64)]
    near_ids[near == np.inf] = zset.MISSING
    radius = near[np.arange(count), rng.integers(0, 150, count) // rng.integers(1, 20, count)]
    radius = np.where(rng.random(count) < 0.3, np.nextafter(radius, 0), radius)
    reached = (near <= radius[:, None]) & (near < np.inf)

    for k in (1, int(rng.integers(2, 33)), int(rng.integers(33, 200))):
        found = index.nearest(**where, k=k, **filters)
        assert_array_equal(found.distances, near[:, :k])
        assert_array_equal(found.ids, near_ids[:, :k])
        found = index.nearest(**where, k=k, max_distance=radius, **filters)
        assert_array_equal(found.ids, np.where(reached, near_ids, zset.MISSING)[:, :k])

    assert_array_equal(index.count_within(**where, radius=radius, **filters), reached.sum(1))
    hits = index.nearest_within(**where, radius=radius, **filters)
    assert_array_equal(hits.counts, reached.sum(1))
    assert_array_equal(hits.ids, near_ids[reached])
    assert_array_equal(hits.distances, near[reached])
    assert_same_hits(index.within(**where, radius=radius, **filters), reached, near_ids)


def assert_same_hits(hits, mask, ids):
    ids = np.broadcast_to(ids, mask.shape)
    assert [sorted(found) for found in hits] == [sorted(row[m]) for row, m in zip(ids, mask)]


def check_boxes(index, corners, points, ids, rng):
    low, high = np.sort([corners, rng.permutation(corners)], axis=0)
    low[rng.random(low.shape) < 0.3] = -np.inf
    high[rng.random(low.shape) < 0.3] = np.inf
    inside = ((low[:, None] <= points) & (points <= high[:, None])).all(2)
    assert_same_hits(index.box(low, high), inside, ids)
    assert_array_equal(index.count_box(low, high), inside.sum(1))


def check_spatial(index, queries, points, ids, rng):
    matrix = distances(queries, points, index.metric, index.period)
    check_distance_queries(index, {"points": queries}, matrix, ids, rng)
    check_boxes(index, queries, points, ids, rng)


def globe(rng, count):
    """Places all over, with many at the poles, the antimeridian and whole degrees."""
    lon, lat = rng.uniform(-180, 360, count), np.degrees(np.arcsin(rng.uniform(-1, 1, count)))
    special = rng.random((3, count)) < 0.15
    lon[special[0]] = rng.choice([-180, 180, 0, 360, 179.999, -179.999], special[0].sum())
    lat[special[1]] = rng.choice([-90, 90, 0, 89.999], special[1].sum())
    return np.where(special[2, :, None], np.round(np.c_[lon, lat], -1), np.c_[lon, lat])
