"""The forms that points come in, the shapes of results, and what is refused."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import zset


def read_only(points):
    points = points.copy()
    points.flags.writeable = False
    return points


FORMS = {
    "transposed": lambda points: np.ascontiguousarray(points.T).T,
    "strided": lambda points: np.repeat(points, 2, axis=1)[::-1, ::2][::-1],
    "unaligned": lambda p: np.frombuffer(b"\0" + p.tobytes(), offset=1).reshape(p.shape),
    "read-only": read_only,
    "lists": lambda points: points.tolist(),
    "rows": list,
    "iterator": lambda points: map(tuple, points),
    "Decimals": lambda points: [[Decimal(x) for x in row] for row in points],
    "unmasked": np.ma.array,
    "records": lambda points: np.rec.fromarrays(points.T),
    "DataFrame": lambda p: pd.DataFrame(p, np.arange(len(p))[::-1]).astype({0: "Int32"}),
    **{
        dtype: lambda points, dtype=dtype: points.astype(dtype)
        for dtype in ("f2", "f4", "g", "i2", "u8", ">f8", ">i8", "O")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answers(form, rng):
    points, convert = rng.integers(0, 99, (300, 2)).astype(float), FORMS[form]
    clean, index = zset.SpatialIndex(points), zset.SpatialIndex(convert(points))
    assert index == clean
    assert_array_equal(index.nearest(convert(points), 3), clean.nearest(points, 3))
    assert_array_equal(
        index.count_box(0 * points, convert(points)), clean.count_box([0, 0], points)
    )


def test_arrays_are_copied():
    points, ids = np.zeros((2, 2)), np.array([5, 6])
    index = zset.SpatialIndex(dims=2)
    returned = index.add(points, ids)
    points[:] = ids[:] = returned[:] = index.lookup([5, 6])[:] = 9
    assert index == {5: (0, 0), 6: (0, 0)}


@pytest.mark.parametrize(
    ("points", "error", "message"),
    [
        ([(0, 0), (np.nan, 1), (0.5, 0)], ValueError, "row 1: NaN"),
        ([(0, 0), (1, np.inf)], ValueError, "row 1: inf"),
        ([(0, 0), (1, -1e200)], ValueError, "row 1: .*1e150"),
        ([(0, 0), (2**53 + 1, 0.5)], ValueError, "row 1: .*9007199254740993"),
        ([(0, 0), (10**400, 0.5)], ValueError, "row 1: .*exactly"),
        (np.array([(0, 0), (2**63 - 1, 0)]), ValueError, "row 1: .*exactly"),
        (pd.DataFrame({"x": [0, 2**53 + 1], "y": [0.5, 0.5]}), ValueError, "row 1: .*exactly"),
        (pd.DataFrame({"x": [0, None], "y": 1}, dtype="Int64"), ValueError, "row 1: .*missing"),
        (np.ma.array([(0, 0), (1, 1)], mask=[(0, 0), (0, 1)]), ValueError, "row 1: .*masked"),
        ([(0, 0), (1, None)], ValueError, "row 1: .*missing"),
        ([(0, 0), (1, 2, 3)], ValueError, "row 1: its length is 3"),
        ([(0, 0), (1, "2")], TypeError, "row 1: .*str"),
        (np.zeros((2, 3)), ValueError, r"\(n, 2\)"),
        (np.zeros((2, 2), complex), TypeError, "complex"),
        (np.zeros((2, 2), "M8[s]"), TypeError, "datetime64"),
        ("12", TypeError, "str"),
    ],
)
def test_bad_points(points, error, message):
    index = zset.SpatialIndex([(7, 7)])
    for call in (index.add, index.nearest, lambda points: index.within(points, 1)):
        with pytest.raises(error, match=message):
            call(points)
    assert index == {0: (7, 7)}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda index: index.nearest([np.nan, 0]), ValueError, "NaN"),
        (lambda index: index.nearest([0, 0], k=0), ValueError, "k must be at least 1"),
        (lambda index: index.nearest([0, 0], k=1.0), TypeError, "k must be an integer"),
        (lambda index: index.nearest([0, 0], k=10**30), ValueError, "max_hits"),
        (lambda index: index.nearest([0, 0], workers=0), ValueError, "workers"),
        (lambda index: index.within([0, 0], -1), ValueError, "radius: -1.0 is negative"),
        (lambda index: index.within([0, 0], None), TypeError, "radius"),
        (lambda index: index.within([[0, 0]] * 2, [1, np.nan]), ValueError, "radius, row 1: NaN"),
        (lambda index: index.within([[0, 0]] * 2, [1]), ValueError, "each of the 2 queries"),
        (lambda index: index.box([[0, 0]] * 2, [[1, 1]] * 3), ValueError, "2 low corners"),
        (lambda index: index.box([0, np.nan], [1, 1]), ValueError, "low.*NaN"),
        (lambda index: index.__setitem__(0, (1, 2, 3)), ValueError, "has 2 coordinates"),
        (lambda index: zset.SpatialIndex(np.zeros((1, 9))), ValueError, "1 to 8"),
        (lambda index: zset.SpatialIndex([1, 2, 3]), ValueError, "dims="),
        (lambda index: zset.SpatialIndex(dims=2, metric="l2"), ValueError, "metric"),
        (lambda index: zset.SpatialIndex(), TypeError, "dims="),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(zset.SpatialIndex([(7, 7)]))


@pytest.mark.parametrize("count", [0, 2])
def test_places_with_no_neighbour(count):
    found = zset.SpatialIndex(np.ones((count, 2))).nearest(np.zeros((3, 2)), k=4)
    assert found.ids.shape == found.distances.shape == (3, 4)
    assert found.found.sum(1).tolist() == [count] * 3
    assert (found.ids[:, count:] == zset.MISSING).all()
    assert (found.distances[:, count:] == np.inf).all()


def test_a_single_query_drops_the_first_axis():
    index = zset.SpatialIndex([(0, 0), (3, 4)])
    assert index.nearest((3, 0)) == (3.0, 0)
    assert index.nearest((3, 0), k=1).ids.tolist() == [0]
    assert index.nearest([(3, 0)]).ids.shape == (1,)
    assert index.within((3, 0), 3).tolist() == index.box((0, 0), (1, None)).tolist() == [0]
    assert index.nearest_within((3, 0), 4).distances.tolist() == [3, 4]
    assert type(index.count_within((0, 0), 5)) is type(index.count_box(None, None)) is int
    assert len(index.within([], 1)) == len(index.box([], [])) == len(index.nearest([]).ids) == 0


def test_bounds_that_float64_cannot_hold_compare_exactly():
    index = zset.SpatialIndex([[2**53], [2**53 + 2]])
    assert index.box([2**53 + 1], [10**400]).tolist() == [1]
    assert index.within([0], 2**53 + 1).tolist() == [0]


def test_many_ids_at_one_spot_or_on_a_line(rng):
    index = zset.SpatialIndex(np.full((200_000, 2), 3), rng.permutation(200_000))
    assert (index.nearest(rng.normal(size=(2000, 2)), k=5).ids == np.arange(5)).all()
    assert index.count_within((3, 3), 0) == 200_000
    line = zset.SpatialIndex(np.c_[np.arange(200_000), np.full(200_000, 7)])
    assert line.nearest((0, 0), k=5).ids.tolist() == [0, 1, 2, 3, 4]


def test_blocks_stay_compact_beside_an_outlier_and_under_drift(rng):
    def cover(index):
        boxes = index._blocks()
        areas = np.sort(np.ptp(boxes, axis=2).prod(1))
        return areas[:-1].sum()

    points = rng.random((100_000, 2))
    fresh = cover(zset.SpatialIndex(points))
    assert cover(zset.SpatialIndex(np.r_[points, [(1e15, 1e15)]])) < 1.3 * fresh
    points = points[np.argsort(points[:, 0])] * (1000, 1)
    drifting = zset.SpatialIndex(dims=2)
    for batch in np.split(points, 2000):
        drifting.add(batch)
    assert cover(drifting) < 1.3 * cover(zset.SpatialIndex(points))


def test_too_many_hits_are_counted_and_refused(rng):
    points = rng.random((50_000, 2))
    index = zset.SpatialIndex(points)
    assert (index.count_within(points, 2) == 50_000).all()
    with pytest.raises(ValueError, match="2500000000 hits"):
        index.within(points, 2)
    with pytest.raises(ValueError, match="50000 hits"):
        index.nearest_within(points[0], 2, max_hits=49_999)
    assert len(index.box((0, 0), (1, 1), max_hits=50_000)) == 50_000


@pytest.mark.parametrize("workers", [1, 2])
def test_hits_that_are_counted_before_they_are_listed(workers, rng):
    points = rng.random((50_000, 2))
    index, radius = zset.SpatialIndex(points), np.where(np.arange(400) % 2, 2, 0.01)
    hits = index.within(points[:400], radius, workers=workers)
    assert_array_equal(hits.counts, index.count_within(points[:400], radius))
    for query in (0, 1, 398, 399):
        assert_array_equal(hits[query], index.within(points[query], radius[query]))
