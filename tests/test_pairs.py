"""Pairs and their counts, in every space, against brute force and SciPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree

import brute
import zset

SPACES = [
    {"metric": metric, "period": period}
    for metric in ("euclidean", "manhattan", "chebyshev")
    for period in (None, 2.5)
]


def check_pairs(index, matrix, radii, **options):
    """Ids are rows of the matrix."""
    upper = matrix[np.triu_indices(len(matrix), 1)]
    for radius in radii[[0, -1]]:
        pairs = index.pairs(radius, **options)
        order = np.lexsort(pairs.ids.T[::-1])
        assert_array_equal(pairs.ids[order], np.argwhere(np.triu(matrix <= radius, 1)))
        assert_array_equal(pairs.distances[order], upper[upper <= radius])
    counts = np.sort(upper).searchsorted(radii, "right")
    assert_array_equal(index.count_pairs(radii, **options), counts)
    assert_array_equal(index.count_pairs(radii[::15], **options), counts[::15])
    assert index.count_pairs(radii[-1], **options) == counts[-1]


def some_distances(matrix, rng, share):
    """Rising distances that pairs have exactly, or just miss."""
    radii = np.quantile(matrix[::7], rng.random(130) * share, method="lower")
    return np.sort(np.where(rng.random(130) < 0.5, radii, np.nextafter(radii, 0)))


@pytest.mark.parametrize("cloud", brute.CLOUDS)
def test_pairs_of_awkward_clouds(cloud, simd, blocks, rng):
    for dims, space in zip(rng.permutation([1, 2, 2, 3, 3, 6]), SPACES):
        points = brute.CLOUDS[cloud](rng, 200, dims)
        index = zset.SpatialIndex(points, **space)
        matrix = brute.distances(points, points, index.metric, index.period)
        check_pairs(
            index, matrix, some_distances(matrix, rng, rng.choice([0.1, 1])), images="nearest"
        )


@pytest.mark.parametrize("share", [0.05, 1])
def test_pairs_on_the_globe(share, simd, blocks, rng):
    places = brute.globe(rng, 300)
    index, matrix = (
        zset.GeoIndex(lon=places[:, 0], lat=places[:, 1]),
        brute.geo_distances(places, places),
    )
    check_pairs(index, matrix, some_distances(matrix, rng, share))


def test_pairs_follow_changes(blocks, rng):
    points = rng.random((400, 2))
    index = zset.SpatialIndex(rng.random((500, 2)), period=(1, None))
    for id in rng.permutation(500).tolist():
        if id < 400:
            index[id] = points[id]
        else:
            del index[id]
    matrix = brute.distances(points, points, period=(1, None))
    check_pairs(index, matrix, np.linspace(0, 0.3, 20))


@pytest.mark.parametrize("period", [None, 1])
def test_counts_agree_with_scipy(period, rng):
    points, radii = rng.random((4000, 3)), np.linspace(0.01, 0.45, 20)
    tree, index = cKDTree(points, boxsize=period), zset.SpatialIndex(points, period=period)
    assert_array_equal(index.count_pairs(radii), (tree.count_neighbors(tree, radii) - 4000) // 2)
    some = zset.SpatialIndex(points[:900], period=period).count_pairs(radii)
    assert_array_equal(index.count_pairs(radii, among=np.arange(4000) < 900), some)


def test_whole_blocks_are_counted_at_once(rng):
    index = zset.SpatialIndex(rng.random((300_000, 2)) + 10 * rng.integers(0, 2, (300_000, 1)))
    near = index.count_box([0, 0], [1, 1])
    expected = [near * (near - 1) // 2 + (300_000 - near) * (299_999 - near) // 2, 44_999_850_000]
    assert index.count_pairs([5, np.inf]).tolist() == expected


def test_any_number_of_workers_gives_the_same_arrays(rng):
    index = zset.SpatialIndex(rng.random((30_000, 3)), cell=[[1, 0, 0], [0.4, 1, 0], [0, 0.3, 1]])
    one, many = (index.pairs(0.05, True, True, workers=workers) for workers in (1, 5))
    for name in ("ids", "distances", "vectors", "shifts"):
        assert_array_equal(getattr(one, name), getattr(many, name))
    assert index.count_pairs([0.02, 0.05], workers=5).tolist() == [
        (one.distances <= 0.02).sum(),
        len(one),
    ]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_each_point_may_have_its_own_radius(space, simd, blocks, rng):
    sizes = np.where(rng.random(300) < 0.05, 0.5, 0.05)
    points = np.c_[rng.integers(0, 50, (300, 2)) / 20, sizes]
    index = zset.SpatialIndex(points, attributes={"size": sizes}, **space)
    matrix = brute.distances(points, points, index.metric, index.period)
    pairs = index.pairs("size")
    expected = np.argwhere(np.triu(matrix <= sizes + sizes[:, None], 1))
    assert sorted(pairs.ids.tolist()) == expected.tolist()


def test_a_negative_radius_of_a_point_is_refused():
    with pytest.raises(ValueError, match="negative"):
        zset.SpatialIndex([[1], [2]], attributes={"size": [1, -1]}).pairs("size")


def test_pairs_of_names_point_from_the_first_to_the_second(rng):
    points, names = rng.normal(0, 3, (200, 2)), [f"{n}é" for n in rng.permutation(200)]
    index = zset.SpatialIndex(points, names, cell=[[2, 0], [1, 2]])
    pairs = index.pairs(0.4, vectors=True, shifts=True)
    first, second = pairs.ids.T
    assert len(pairs) > 100 and (first < second).all()
    steps = index.lookup(second) - index.lookup(first) + pairs.shifts @ index.cell
    assert_allclose(pairs.vectors, steps, atol=1e-12)


def test_small_and_empty_cases():
    empty, one = zset.SpatialIndex(cell=np.eye(2)), zset.SpatialIndex([[1, 2]])
    assert empty.pairs(3, True, True, "all").shifts.shape == (0, 2)
    assert empty.count_pairs([0.1]).tolist() == one.count_pairs([9]).tolist() == [0]
    assert one.count_pairs([]).shape == (0,)
    pairs = zset.SpatialIndex([[0], [1]]).pairs(1, shifts=True, images="all")
    assert (pairs.shifts.tolist(), pairs.vectors) == ([[0]], None)
    assert pickle.loads(pickle.dumps(pairs)).shifts.tolist() == [[0]]
    del pairs.shifts  # As zset 0.1 pickled them.
    assert pickle.loads(pickle.dumps(pairs)).shifts is None


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x.pairs([1, 2]), TypeError, "one number"),
        (lambda x: x.pairs(-1), ValueError, "negative"),
        (lambda x: x.pairs(1, images=True), ValueError, "images must be"),
        (lambda x: x.count_pairs([2, 1]), ValueError, "must be in increasing order"),
        (lambda x: x.count_pairs([1, np.nan]), ValueError, "distances, row 1"),
        (lambda x: x.count_pairs(None), TypeError, "not None"),
        (lambda x: x.count_pairs([[1]]), ValueError, "shape"),
        (lambda x: x.clusters(1, 0), ValueError, "min_points"),
        (lambda x: x.clusters(None), TypeError, "radius"),
        (
            lambda _: zset.GeoIndex().pairs(1, shifts=True),
            ValueError,
            "shifts=True needs a SpatialIndex",
        ),
        (lambda _: zset.SpatialIndex(dims=1, metric=None).clusters(1), ValueError, "no distances"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(zset.SpatialIndex([[0], [1]]))


@pytest.mark.parametrize("ids", [np.arange(900), np.arange(900).astype(str)], ids=["int", "str"])
def test_pop_box(ids, blocks, rng):
    points = rng.random((900, 2))
    index, left = zset.SpatialIndex(points, ids), np.ones(900, bool)
    for low, high in ([0.2, 0.2], [0.3, 0.3]), ([0.2, 0.2], [0.3, 0.3]), ([0, 0.1], [0.6, 1]):
        inside = left & ((low <= points) & (points <= high)).all(1)
        assert sorted(index.pop_box(low, high)) == sorted(ids[inside])
        left &= ~inside
        index._check()
        assert sorted(index) == sorted(ids[left])
    with pytest.raises(TypeError, match="one box"):
        index.pop_box([[0, 0]], [[1, 1]])
    assert len(index.pop_box({"x": 0, "y": 0}, None)) == left.sum() and not index
