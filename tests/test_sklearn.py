"""zset's transformers against scikit-learn's own."""

import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.sparse import csr_matrix
from sklearn import neighbors
from sklearn.cluster import DBSCAN
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import zset

POINTS, QUERIES = np.split(np.random.default_rng(0).random((260, 3)), [200])
K, RADIUS = "KNeighborsTransformer", "RadiusNeighborsTransformer"
SIZES = {K: {"n_neighbors": 4}, RADIUS: {"radius": 0.2}}
both = pytest.mark.parametrize("name", SIZES)


def twins(name, **options):
    return [getattr(home, name)(**SIZES[name] | options) for home in (zset.sklearn, neighbors)]


def assert_same(ours, theirs, in_order=True):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    if not in_order:
        ours, theirs = ours.sorted_indices(), theirs.sorted_indices()
    np.testing.assert_array_equal(ours.indptr, theirs.indptr)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    np.testing.assert_allclose(ours.data, theirs.data, rtol=1e-12)


@both
@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize(
    "options", [{}, {"p": 1}, {"p": np.inf}, {"metric": "cityblock", "n_jobs": -1}], ids=str
)
def test_the_graphs_are_equal(name, mode, options):
    pair, in_order = twins(name, mode=mode, **options), (name, mode) != (RADIUS, "connectivity")
    assert_same(*(each.fit_transform(POINTS) for each in pair), in_order)
    assert_same(*(each.transform(QUERIES.astype("f4")) for each in pair), in_order)
    assert_same(*(each.transform(None) for each in pair), in_order)
    assert_same(pair[0].transform(csr_matrix(QUERIES)), pair[1].transform(QUERIES), in_order)
    assert pair[0].get_params() == pair[1].get_params()
    assert pair[0].effective_metric_ == pair[1].effective_metric_.replace("cityblock", "manhattan")
    np.testing.assert_array_equal(*(each.get_feature_names_out() for each in pair))


@both
def test_the_choice_of_sparse_class_is_followed(name):
    if "sparse_interface" not in sklearn.get_config():
        pytest.skip("this scikit-learn has no such setting")
    with sklearn.config_context(sparse_interface="sparray"):
        assert_same(*(each.fit_transform(POINTS) for each in twins(name)))


@pytest.mark.parametrize("queries", [QUERIES, None])
@pytest.mark.parametrize("radius", [None, np.inf])
def test_the_queries_are_equal(queries, radius):
    ours, theirs = (each.fit(POINTS).kneighbors(queries, 7) for each in twins(K))
    np.testing.assert_allclose(ours, theirs)
    ours, theirs = (
        each.fit(POINTS).radius_neighbors(queries, radius, sort_results=True)
        for each in twins(RADIUS)
    )
    for our_part, their_part in zip(ours, theirs, strict=True):
        assert our_part.shape == their_part.shape
        np.testing.assert_allclose(np.concatenate(our_part), np.concatenate(their_part))


@both
def test_the_estimator_checks(name):
    checks = check_estimator(getattr(zset.sklearn, name)(), on_fail=None, on_skip=None)
    failed = {c["check_name"]: c["exception"] for c in checks if c["status"] == "failed"}
    assert set(failed) <= {"check_dtype_object", "check_fit2d_1sample"}  # They fit 10 features.
    assert all("from 1 to 8 dimensions" in str(error) for error in failed.values())
    assert getattr(zset.sklearn, name)().fit(POINTS[:1].astype(object)).n_samples_fit_ == 1
    assert sum(check["status"] == "passed" for check in checks) >= 40


def test_in_pipelines_under_joblib(tmp_path):
    frame, labels = pd.DataFrame(POINTS, columns=list("xyz")), POINTS[:, 0] > 0.5
    voter = neighbors.KNeighborsClassifier(3, metric="precomputed")
    ours, theirs = (make_pipeline(each, voter, memory=str(tmp_path)) for each in twins(K))
    scores = cross_val_score(ours, frame, labels, cv=2, n_jobs=2)
    joblib.externals.loky.get_reusable_executor().shutdown()
    np.testing.assert_array_equal(scores, cross_val_score(theirs, frame, labels, cv=2))
    joblib.dump(ours.fit(frame, labels), tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    np.testing.assert_array_equal(loaded.predict(frame), theirs.fit(frame, labels).predict(frame))
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(frame[list("zyx")])
    pipelines = [make_pipeline(each, DBSCAN(0.15, metric="precomputed")) for each in twins(RADIUS)]
    np.testing.assert_array_equal(*(each.fit_predict(POINTS) for each in pipelines))


@pytest.mark.parametrize(
    ("options", "points", "message"),
    [
        ({}, np.zeros((20, 9)), "9 features.* 8 dimensions"),
        ({"metric": "cosine"}, POINTS, "cosine"),
        ({"p": 3}, POINTS, "p=3"),
        ({"metric_params": {"w": [1, 2, 3]}}, POINTS, "'w'"),
        ({"n_neighbors": 200}, POINTS, "n_neighbors = 201"),
        ({"mode": "near"}, POINTS, "mode"),
    ],
)
def test_refusals(options, points, message):
    with pytest.raises(ValueError, match=message):
        zset.sklearn.KNeighborsTransformer(**options).fit_transform(points)


def test_without_scikit_learn():
    program = "import sys, zset; sys.modules['sklearn'] = None; zset.sklearn"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "zset.sklearn needs scikit-learn, from zset's extra 'sklearn'" in run.stderr
