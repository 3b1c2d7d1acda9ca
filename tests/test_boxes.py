"""BoxIndex against brute force."""

import pickle

import numpy as np
import pandas as pd
import pytest

import zset


def on_a_lattice(rng, count, dims):
    """Many share an edge, a corner or a distance, and some have no size."""
    low = rng.integers(-6, 6, (count, dims)).astype(float)
    return low, low + rng.integers(0, 4, (count, dims))


def of_all_sizes(rng, count, dims):
    """Sides that differ a millionfold, and a few boxes that cover everything."""
    low = rng.normal(0, 5, (count, dims))
    high = low + 10 ** rng.uniform(-5, 1, (count, dims))
    huge = rng.random(count) < 0.02
    low[huge], high[huge] = -1e9, 1e150
    return low, high


def nested(rng, count, dims):
    half = rng.random((count, 1)) * np.full(dims, 9)
    return -half, half


def as_sets(hits):
    assert all(len(set(row)) == len(row) for row in hits.tolist())
    return [set(row) for row in hits.tolist()]


def compare(index, model, rng, draw):
    dims, ids = index.dims, np.array(sorted(model), np.int64)
    low, high = np.reshape([model[id] for id in ids], (-1, 2, dims)).transpose(1, 0, 2)

    def chosen(mask):
        return [set(ids[row].tolist()) for row in mask]

    starts, ends = draw(rng, 12, dims)
    starts[0, 0], ends[1], starts[2], ends[2] = -np.inf, np.inf, -np.inf, np.inf
    starts[3, -1] = ends[3, -1] + 1e-3 * (1 + abs(ends[3, -1]))
    a, b = starts[:, None], ends[:, None]
    overlap = ((low <= b) & (a <= high) & (a <= b)).all(-1)
    assert as_sets(index.overlapping(starts, ends)) == chosen(overlap)
    assert set(index.overlapping(starts[5].tolist(), ends[5].tolist())) == chosen(overlap)[5]
    assert index.count_overlapping(starts, ends).tolist() == overlap.sum(1).tolist()
    assert as_sets(index.inside(starts, ends)) == chosen(((a <= low) & (high <= b)).all(-1))

    points = draw(rng, 12, dims)[0] * rng.choice([1, 3])
    gaps = np.maximum(np.maximum(low - points[:, None], points[:, None] - high), 0)
    distances = np.sqrt(sum(gaps[..., axis] ** 2 for axis in range(dims)))
    assert as_sets(index.containing(points)) == chosen((gaps == 0).all(-1))
    assert as_sets(index.within(points, 2)) == chosen(distances <= 2)
    some = ids[::2]
    assert as_sets(index.within(points, 2, among=some)) == chosen(
        (distances <= 2) & np.isin(ids, some)
    )
    for k, reach in (None, None), (3, 1), (40, None):
        ranked = [sorted(zip(row.tolist(), ids.tolist()))[: k or 1] for row in distances]
        expected = [[(id, d) for d, id in row if d <= (reach or np.inf)] for row in ranked]
        assert index.nearest(points, k, reach).tolist() == expected

    meet = np.triu(((low[:, None] <= high) & (low <= high[:, None])).all(-1), 1)
    pairs = index.pairs()
    assert np.array_equal(pairs.ids[np.lexsort(pairs.ids.T[::-1])], ids[np.argwhere(meet)])
    assert not pairs.distances.any()


@pytest.mark.parametrize("dims", [1, 2, 3, 4])
@pytest.mark.parametrize("draw", [on_a_lattice, of_all_sizes, nested])
def test_queries_under_random_changes(dims, draw, blocks, simd, rng):
    index, model = zset.BoxIndex(dims=dims), {}
    for size in 0, 5, 250, 12, 1:
        ids, (low, high) = rng.integers(0, 400, size).tolist(), draw(rng, size, dims)
        if size == 1:
            index[ids[0]] = low[0], high[0]
        else:
            index.add(low, high, ids)
        model.update(zip(ids, zip(map(tuple, low.tolist()), map(tuple, high.tolist()))))
        gone = set(rng.integers(0, 400, 15).tolist())
        assert index.remove(list(gone)) == sum(model.pop(id, None) is not None for id in gone)
        index._check()
        assert index == model
        compare(index, model, rng, draw)


def test_a_large_index_agrees_with_shapely_on_any_number_of_threads(rng):
    shapely = pytest.importorskip("shapely")
    low = rng.random((30_000, 2))
    high = low + 10 ** rng.uniform(-7, -1.5, low.shape)
    index, boxes = zset.BoxIndex(low, high), shapely.box(*low.T, *high.T)
    expected = shapely.STRtree(boxes).query(boxes[:3000])
    for workers in 1, 3:
        hits = index.overlapping(low[:3000], high[:3000], workers=workers)
        found = hits.queries * len(low) + hits.ids
        assert np.array_equal(np.sort(found), np.sort(expected[0] * len(low) + expected[1]))
    assert index.nbytes <= 80 * len(index)
    with pytest.raises(ValueError, match="max_hits"):
        index.overlapping(low, high, max_hits=100)


@pytest.mark.parametrize(
    ("low", "high", "message"),
    [
        ([[0, 0], [2, 0]], [[1, 1], [1, 1]], "low, row 1: 2.0 is above its high, 1.0"),
        ([[0, 0], [0, 0]], [[1, 1], [1, np.nan]], "high, row 1: NaN"),
        ([[0, -np.inf]], [[1, 1]], "low, row 0: -inf"),
        ([[0, 0]], [[1, 2**53 + 1]], "high, row 0: float64 cannot hold"),
        ([[0, 0]], [[1, 1], [1, 1]], "1 low corners but 2 high"),
        ([[0, 0]], [[1, 1, 1]], r"high must have shape \(n, 2\)"),
    ],
)
def test_bad_boxes_are_named_and_change_nothing(low, high, message):
    index = zset.BoxIndex([[5, 5]], [[6, 6]])
    with pytest.raises(ValueError, match=message):
        index.add(low, high)
    for value in ((1, 1), (0, 0)), (0, 0, 1, 1), ((0,), (1,)), None:
        with pytest.raises(ValueError):
            index[0] = value
    assert index == {0: ((5, 5), (6, 6))}
    with pytest.raises(ValueError, match="1 to 4 dimensions"):
        zset.BoxIndex(dims=5)


def test_named_columns_are_matched_by_name_at_each_corner():
    frame = pd.DataFrame({"x0": [0, 4], "y0": [0, 10], "x1": [1, 5], "y1": [2, 12]})
    low, high = frame[["y0", "x0"]], frame[["y1", "x1"]]
    first = zset.BoxIndex(frame[["x0", "y0"]], frame[["x1", "y1"]], ids=["a", "b"])
    other = zset.BoxIndex(dims=2)
    other.update(first)
    for index in first.copy(), pickle.loads(pickle.dumps(first)), other:
        assert index.inside(low, high).tolist() == [["a"], ["b"]]
        index.add(low, high, ["c", "d"])
        assert index["d"] == index["b"] == ((4, 10), (5, 12))


def test_grids_missing_rows_and_lookups():
    index = zset.BoxIndex([0, 4], [2, 9], dims=1)
    points = np.array([[[1], [np.nan]], [[5], [3.5]]])
    assert index.containing(points, skip_missing=True).tolist() == [[0], [], [1], []]
    assert index.count_overlapping(points, None, skip_missing=True).tolist() == [[2, 0], [1, 1]]
    assert index.nearest(points, skip_missing=True).ids.tolist() == [[0, zset.MISSING], [1, 1]]
    assert index.nearest([1], exclude=0).tolist() == [(1, 3)]
    grid = zset.BoxIndex(np.zeros((2, 1, 2)), np.ones((2, 1, 2)), ids=[[1], [2]])
    assert grid.add(np.zeros((1, 2, 2)), np.ones((1, 2, 2)), [[3, 4]]).tolist() == [3, 4]
    low, high = index.lookup([[1, 7]], fill=(-1, -2))
    assert (low.tolist(), high.tolist()) == ([[[4], [-1]]], [[[9], [-2]]])


def test_a_query_is_not_reversed_by_rounding():
    index, odd = zset.BoxIndex([[0]], [[2**60]]), 2**53 + 1
    assert index.overlapping([[odd], [odd + 1], [5]], [[odd + 1], [odd], [4]]).counts.sum() == 1
    for corner in [odd], pd.DataFrame({"time": [odd]}):
        with pytest.raises(ValueError, match="float64 holds neither"):
            index.overlapping(corner, corner)
