"""DBSCAN, against its definition and against scikit-learn."""

import uuid

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import DBSCAN
from sklearn.utils.estimator_checks import check_estimator

import brute
import zset


def check_clusters(index, matrix, rng):
    """Ids are rows of the matrix."""
    for neighbours in 2, 8, 60:
        radius = np.quantile(np.sort(matrix)[:, neighbours], 0.4, method="lower")
        near, min_points = matrix <= radius, int(rng.integers(1, neighbours + 4))
        core, labels = near.sum(1) >= min_points, np.full(len(matrix), -1)
        if core.any():
            labels[core] = connected_components(near[core][:, core])[1]
            reached = near[:, core].any(1)
            labels[reached] = labels[core][matrix[reached][:, core].argmin(1)]
        found = index.clusters(radius, min_points)
        assert_array_equal(found.ids, np.arange(len(matrix)))
        assert_array_equal(found.core, core)
        assert_array_equal(found.labels, labels)


@pytest.mark.parametrize("cloud", brute.CLOUDS)
def test_clusters_of_awkward_clouds(cloud, simd, blocks, rng):
    spaces = {}, {}, {"metric": "manhattan"}, {"period": 1.5}, {"metric": "chebyshev", "period": 5}
    for dims, space in zip(rng.permutation([1, 2, 2, 3, 5]), spaces):
        points = brute.CLOUDS[cloud](rng, 200, dims)
        index = zset.SpatialIndex(points, **space)
        check_clusters(index, brute.distances(points, points, index.metric, index.period), rng)


def test_clusters_on_the_globe_and_in_a_slanted_cell(simd, blocks, rng):
    for count in 90, 400:
        places = brute.globe(rng, count)
        index = zset.GeoIndex(lon=places[:, 0], lat=places[:, 1])
        check_clusters(index, brute.geo_distances(places, places), rng)
        index = zset.SpatialIndex(places, cell=[[50, 0], [30, 40]])
        check_clusters(index, index.nearest(places, count).to_sparse().toarray(), rng)


def blobs(rng, count):
    centres = rng.random((40, 2))[rng.integers(0, 40, count)]
    return centres + rng.normal(size=(count, 2)) * rng.choice([0.004, 0.02], (count, 1))


@pytest.mark.parametrize(("radius", "min_points"), [(0.002, 4), (0.01, 150)])
def test_core_points_and_noise_are_scikit_learns(radius, min_points, rng):
    points = blobs(rng, 20_000)
    theirs, index = DBSCAN(radius, min_samples=min_points).fit(points), zset.SpatialIndex(points)
    _, labels, core = index.clusters(radius, min_points, workers=1)
    assert_array_equal(np.flatnonzero(core), theirs.core_sample_indices_)
    assert_array_equal(labels[core], theirs.labels_[core])
    assert_array_equal(labels < 0, theirs.labels_ < 0)
    for workers in 2, 3, 8, 8:
        assert_array_equal(index.clusters(radius, min_points, workers=workers).labels, labels)


def test_dense_points_are_joined_by_the_block(rng):
    """Their 2e10 pairs could not be visited."""
    sides = rng.integers(0, 2, 300_000)
    for spread in 0, 1:
        index = zset.SpatialIndex(spread * rng.random((300_000, 2)) + 9 * sides[:, None])
        assert_array_equal(index.clusters(2, 100_000).labels, sides ^ sides[0])


@pytest.mark.parametrize(
    "make",
    [
        lambda n: (n - 150) * 2**54,
        lambda n: 2**63 + (n - 150) * 2**50 if n else 2**64 - 2,
        lambda n: "a long shared start " * (n % 3) + "\0é\U0001f600z"[n % 4] * (n % 7) + str(n),
        lambda n: uuid.UUID(int=n << 119),
    ],
    ids=["int", "uint64", "str", "UUID"],
)
def test_rows_and_labels_go_by_id(make, rng):
    points, ids = blobs(rng, 300), [make(n) for n in range(300)]
    order = sorted(range(300), key=ids.__getitem__)
    index = zset.SpatialIndex(points, ids)
    for kept in order, order[::2]:
        found = index.clusters(0.02, 3, among=None if kept is order else [ids[n] for n in kept])
        assert found.ids.tolist() == [ids[n] for n in kept]
        assert_array_equal(found.labels, zset.SpatialIndex(points[kept]).clusters(0.02, 3).labels)


def test_an_empty_index_has_no_clusters():
    assert [column.shape for column in zset.GeoIndex().clusters(1)] == [(0,)] * 3


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("options", [{}, {"metric": "minkowski", "p": 1, "n_jobs": 2}], ids=str)
def test_the_estimator(options, weighted, rng, monkeypatch):
    monkeypatch.setattr(zset.sklearn, "HITS_AT_ONCE", 1000)
    points, weights = blobs(rng, 1500), rng.integers(-1, 4, 1500) if weighted else None
    ours, theirs = (
        cls(0.01, min_samples=6, **options).fit(points, sample_weight=weights)
        for cls in (zset.sklearn.DBSCAN, DBSCAN)
    )
    core = theirs.core_sample_indices_
    assert_array_equal(ours.core_sample_indices_, core)
    assert_array_equal(ours.components_, theirs.components_)
    assert_array_equal(ours.labels_[core], theirs.labels_[core])
    assert_array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    assert ours.get_params() == theirs.get_params()


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_passes_the_checks_that_have_few_features():
    results = check_estimator(zset.sklearn.DBSCAN(), on_fail=None)
    failures = [each["exception"] for each in results if each["status"] == "failed"]
    assert all("from 1 to 8" in f"{error} {error.__cause__}" for error in failures), failures
    assert len(results) - len(failures) > 30
