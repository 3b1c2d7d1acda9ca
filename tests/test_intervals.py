"""IntervalIndex, and NumericIndex's `nearest` and `quantile`, against brute force and pandas."""

import pickle
from datetime import datetime, timedelta, timezone
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zset

CLOSED = ["left", "right", "both", "neither"]
DIRECTIONS = ["both", "backward", "forward"]
GROUPS = {"none": [None], "int": [-(2**63) + 1, 0, 7, 2**63 - 1], "str": ["", "chr1", "é", "x\0"]}


def holds(start, end, value, closed):
    above = value >= start if closed in ("left", "both") else value > start
    return above and (value <= end if closed in ("right", "both") else value < end)


def overlap(one, other, closed):
    start, end = max(one[0], other[0]), min(one[1], other[1])
    return start <= end if closed == "both" else start < end


def nearest(entries, value, direction, closed):
    """The (id, distance) in a list, or an empty one."""
    ranked = sorted(
        (max(start - value, value - end, 0), -id if direction == "backward" else id, id)
        for id, (start, end) in entries.items()
        if (start < end or closed == "both")
        and (direction != "backward" or start <= value)
        and (direction != "forward" or end >= value)
    )
    return [(id, distance) for distance, _, id in ranked[:1]]


def compare(index, model, starts, ends, groups):
    closed, asked = index.closed, None if groups[0] is None else groups
    seen = [{id: v[:2] for id, v in model.items() if v[2:] in ((), (group,))} for group in groups]
    expected = [
        sorted(id for id, one in entries.items() if overlap(one, query, closed))
        for entries, *query in zip(seen, starts, ends)
    ]
    assert list(map(sorted, index.overlapping(starts, ends, asked).tolist())) == expected
    assert index.count_overlapping(starts, ends, asked).tolist() == list(map(len, expected))
    assert sorted(index.overlapping(starts[0], ends[0], groups[0])) == expected[0]
    assert sorted(index.overlapping(None, None, groups[0])) == sorted(
        id for id, one in seen[0].items() if overlap(one, one, closed)
    )
    assert list(map(sorted, index.containing(starts, asked).tolist())) == [
        sorted(id for id, one in entries.items() if holds(*one, value, closed))
        for entries, value in zip(seen, starts)
    ]
    for direction in DIRECTIONS:
        expected = [nearest(*pair, direction, closed) for pair in zip(seen, starts)]
        assert index.nearest(starts, asked, direction).tolist() == expected
        assert index.nearest(starts[0], groups[0], direction).tolist() == expected[0]
        near = [[pair for pair in row if pair[1] <= 2] for row in expected]
        assert index.nearest(starts, asked, direction, 2).tolist() == near


@pytest.mark.parametrize("closed", [*CLOSED, "instants"])
@pytest.mark.parametrize("groups", GROUPS.values(), ids=GROUPS)
def test_queries_under_random_changes(closed, groups, blocks, simd, rng):
    instants = closed == "instants"
    index, model = zset.IntervalIndex(closed="both" if instants else closed), {}

    def some_groups(count):
        return [groups[at] for at in rng.integers(0, len(groups), count)]

    for size, reach in (0, 9), (6, 9), (400, 20), (20, 300), (1, 9), (300, 300):
        ids, starts = rng.integers(0, 600, size).tolist(), rng.integers(-reach, reach, size)
        lengths = (rng.pareto(1, size) * rng.integers(0, 3, size)).astype(int) * (not instants)
        columns = [starts.tolist(), (starts + lengths).tolist(), some_groups(size)]
        values = list(zip(*columns[: 2 if groups == [None] else 3]))
        if size == 1:
            index[ids[0]] = values[0]
        else:
            index.update(zip(ids, values))
        model.update(zip(ids, values))
        gone = set(rng.integers(0, 600, 30).tolist())
        assert index.remove(list(gone)) == sum(model.pop(id, None) is not None for id in gone)
        index._check()
        assert index == model
        for step in 1, 0.25:  # The second falls between the keys.
            starts = rng.integers(-reach - 3, reach + 3, 10) * step
            ends = starts + rng.choice([-1, 0, 1, 2, 50], 10) * step
            compare(index, model, starts.tolist(), ends.tolist(), some_groups(10))


@pytest.mark.parametrize("closed", CLOSED)
@pytest.mark.parametrize(
    ("dtype", "points"),
    [
        ("int64", [-(2**63), 1 - 2**63, -1, 2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1]),
        ("uint64", [0, 1, 2, 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1]),
        ("float64", [-1.0, -0.25, 0.0, 0.25, 3.0, 1024.5]),
    ],
)
def test_the_ends_of_a_dtype_are_exact(closed, dtype, points, blocks, rng):
    pairs = [(a, b) for a in points for b in points]
    for share in 1, 0.3, 0.1:
        model = {id: p for id, p in enumerate(pairs) if p[0] <= p[1] and rng.random() < share}
        index = zset.IntervalIndex(closed=closed, dtype=dtype)
        index.update(model)
        index._check()
        assert index == model
        compare(index, model, *map(list, zip(*pairs)), [None] * len(pairs))


@pytest.mark.parametrize("closed", CLOSED)
def test_it_agrees_with_pandas_on_any_number_of_threads(closed, rng):
    start = pd.Series(pd.to_datetime(rng.integers(0, 10**6, 30_000), unit="s", utc=True))
    end = start + pd.to_timedelta(1 + (rng.pareto(1.2, len(start)) * 20).astype(int), unit="s")
    theirs = pd.IntervalIndex.from_arrays(start, end, closed)
    index = zset.IntervalIndex(start, end, closed=closed)
    assert index.nbytes <= 50 * len(index)
    for workers in 1, 3:
        hits = index.overlapping(start, end, workers=workers)
        holding = index.containing(end, workers=workers)
        for row in range(0, len(start), 600):
            assert sorted(hits[row]) == np.flatnonzero(theirs.overlaps(theirs[row])).tolist()
            assert sorted(holding[row]) == np.flatnonzero(theirs.contains(end[row])).tolist()
    with pytest.raises(ValueError, match="max_hits"):
        index.overlapping(start, end, max_hits=100)


@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize("by", [None, "ticker"])
def test_an_as_of_join_is_merge_asof(direction, by, rng):
    def frame(size):
        times = np.sort(rng.integers(0, 50_000, size)).astype("M8[ms]")
        return pd.DataFrame({"time": times, "ticker": rng.integers(0, 40, size).astype(str)})

    quotes, trades, tolerance = frame(20_000).reset_index(), frame(5000), pd.Timedelta("30ms")
    joined = pd.merge_asof(trades, quotes, "time", by=by, direction=direction, tolerance=tolerance)
    shuffled = trades.sample(frac=1, random_state=0)
    index = zset.IntervalIndex(quotes.time, None, groups=quotes.get(by))
    answers = [index.nearest(shuffled.time, shuffled.get(by), direction, tolerance)]
    if by is None:
        answers.append(zset.NumericIndex(quotes.time).nearest(shuffled.time, direction, tolerance))
    for found in answers:
        ids = np.where(found.found, found.ids, np.nan)
        assert np.array_equal(ids, joined["index"][shuffled.index], equal_nan=True)
        assert found.distances.dtype == "m8[ms]"
        assert np.array_equal(np.isnat(found.distances), ~found.found)


@pytest.mark.parametrize("name", [int, "{:03}".format])
def test_the_nearest_number(name, blocks, simd, rng):
    for size in 0, 3, 300:
        values, ids = rng.integers(-20, 20, size).tolist(), rng.permutation(size).tolist()
        index = zset.NumericIndex(values, list(map(name, ids)))
        entries = {id: (value, value) for id, value in zip(ids, values)}
        for direction in DIRECTIONS:
            for asked in np.arange(-23, 23), np.arange(-23, 23, 1.25):
                assert index.nearest(asked, direction).tolist() == [
                    [(name(id), gap) for id, gap in nearest(entries, value, direction, "both")]
                    for value in asked.tolist()
                ]


def test_distances_are_exact_in_the_finer_of_two_types():
    ends = zset.NumericIndex([-(2**63)], ["least"]).nearest([2**63 - 1])
    assert (ends.distances.dtype, ends.tolist()) == (np.uint64, [[("least", 2**64 - 1)]])
    assert zset.NumericIndex(np.array([4], "u8")).nearest(-5) == (9, 0)
    assert zset.NumericIndex([2**60 + 1]).nearest([2.0**60, np.inf]).tolist() == [
        [(0, 1.0)],
        [(0, np.inf)],
    ]
    assert zset.NumericIndex([np.inf, 1]).nearest([np.inf, 2], "forward").tolist() == [
        [(0, 0)],
        [(0, np.inf)],
    ]
    days = zset.NumericIndex(np.array(["2024-01", "2024-02"], "M8[M]"))
    assert days.nearest(datetime(2024, 1, 20, 12)) == (np.timedelta64(276, "h"), 1)
    assert days.nearest("2024-01-03", max_distance=timedelta(2)) == (np.timedelta64(2, "D"), 0)
    assert not days.nearest("2024-01-03", max_distance=timedelta(1.99)).found
    with pytest.raises(ValueError, match="farther than"):
        zset.NumericIndex(np.array(["1700"], "M8[ns]")).nearest(np.datetime64("2200", "ns"))
    for bad, error in (
        ({"values": 3}, "expected a time"),
        ({"values": datetime.now(timezone.utc)}, "zone"),
        ({"values": [None]}, "missing"),
        ({"values": "2024", "max_distance": timedelta(-1)}, "negative"),
        ({"values": "2024", "max_distance": 3}, "expected a duration"),
        ({"values": "2024", "direction": "up"}, "direction"),
    ):
        with pytest.raises((TypeError, ValueError), match=error):
            days.nearest(**bad)


def test_a_query_between_two_keys_keeps_its_own_order():
    index = zset.IntervalIndex([0], [9])
    starts, ends = [2.25, 2.75, Fraction(7, 3)], [2.75, 2.25, Fraction(7, 3)]
    assert index.count_overlapping(starts, ends).tolist() == [1, 0, 0]
    assert index.count_overlapping(np.array(starts, float), np.array(ends, float)).sum() == 1


def test_the_dtype_widens_where_nothing_is_lost():
    index = zset.IntervalIndex([1, 3], [2, 3], groups="a")
    index[2] = 0.5, np.inf, "b"
    index._check()
    assert index == {0: (1, 2, "a"), 1: (3, 3, "a"), 2: (0.5, np.inf, "b")}
    assert index.overlapping(None, None, "a").tolist() == [0]
    assert zset.IntervalIndex([1], [2.0]).dtype == index.dtype == np.float64
    assert zset.IntervalIndex([1], [2**63])[0] == (1, 2**63)
    for narrow in zset.IntervalIndex([0], [2**60 + 1]), zset.IntervalIndex(dtype=int):
        with pytest.raises(ValueError, match="end, row 0: int64 cannot hold"):
            narrow.add([1], [1.5])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (([1, 5], [2, 4], None, "a"), "start, row 1: 5 is above its end, 4"),
        (([1, 2], [2, np.nan], None, "a"), "end, row 1: NaN"),
        (([1, 2], [2, None], None, "a"), "end, row 1: a value is missing"),
        (([1, 2], [2], None, "a"), "2 starts but 1 ends"),
        (([1], None, None, "a"), "closed='both'"),
        (([1], [2]), "give groups="),
        (([1], [2], None, 5), "has str groups"),
        (([1, 2], [2, 3], None, ["a", None]), "groups, row 1"),
        (([1, 2], [2, 3], None, ["a"]), "one for each"),
    ],
)
def test_bad_intervals_are_named_and_change_nothing(columns, message):
    index = zset.IntervalIndex([5], [6], groups=["a"])
    with pytest.raises((TypeError, ValueError), match=message):
        index.add(*columns)
    index._check()
    assert (index, index.dtype) == ({0: (5, 6, "a")}, np.int64)


def test_queries_give_groups_if_and_only_if_the_index_has_them():
    plain, grouped = zset.IntervalIndex([0], [9]), zset.IntervalIndex([0], [9], groups=[1])
    for index, groups in (plain, 1), (grouped, None):
        for ask in index.containing, index.nearest:
            with pytest.raises(ValueError, match="groups"):
                ask(3, groups)
    assert grouped.containing(3, [1, 2]).tolist() == [[0], []]
    assert grouped.nearest(12, [2, 1]).tolist() == [[], [(0, 3)]]
    assert not zset.IntervalIndex().nearest(12, "a").found


def test_groups_that_have_gone_are_forgotten():
    index = zset.IntervalIndex()
    for n in range(3000):
        index[n] = n, n + 1, f"session {n}"
        index.pop(n - 20, None)
        if n == 300:
            early = index.nbytes
    index._check()
    assert index.nbytes < 2 * early
    assert index.containing([2990, 5], ["session 2990", "session 5"]).tolist() == [[2990], []]
    assert zset.IntervalIndex([0], [1], groups="a") != zset.IntervalIndex([0], [1], groups="b")


def test_grids_missing_rows_and_lookups():
    index = zset.IntervalIndex([0, 4], [2, 9], groups=pd.Series(["a", "a"], dtype="category"))
    values = np.array([[1, np.nan], [5, 3.5]])
    assert index.containing(values, "a", skip_missing=True).tolist() == [[0], [], [1], []]
    counts = index.count_overlapping(values, None, ["a", "b"], skip_missing=True)
    assert counts.tolist() == [[2, 0], [1, 0]]
    found = index.nearest([3, None, 3], pd.Series(["a", "a", None]), skip_missing=True)
    assert (found.ids[0], found.distances.tolist()) == (0, [1, 2**64 - 1, 2**64 - 1])
    assert not index.nearest(None, "a", skip_missing=True).found
    with pytest.raises(ValueError, match="missing"):
        index.containing([None], "a")
    columns = index.lookup([1, 7], fill=(-1, -2, None))
    assert [column.tolist() for column in columns] == [[4, -1], [9, -2], ["a", None]]


def test_options_and_groups_are_saved():
    noon = datetime(2024, 1, 1, 12, tzinfo=timezone.utc)
    index = zset.IntervalIndex([noon, noon], [noon, noon + timedelta(1)], None, ["é", ""], "right")
    saved = zset.load(Path(__file__).parent / "fixtures" / "v1" / "IntervalIndex-times.zset")
    for twin in saved, index.copy(), pickle.loads(pickle.dumps(index)):
        assert (repr(twin), twin) == (repr(index), dict(index))
        assert twin.containing("2024-01-02T13:00+01:00", "").tolist() == [1]


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
@pytest.mark.parametrize("dtype", ["f8", "i8", "u8", "M8[s]", "m8[ns]"])
def test_quantiles_are_numpy_s(method, dtype, rng):
    fractions = np.concatenate([[0, 0.25, 0.5, 1], rng.random(20)]).reshape(2, 3, 4)
    for size in 1, 2, 7, 500:
        values = (rng.random(size) * 1e9).astype("f8" if dtype == "f8" else "i8").astype(dtype)
        index = zset.NumericIndex(values)
        for q in fractions[0], 0.3:
            ours, theirs = index.quantile(q, method), np.quantile(values, q, method=method)
            assert type(ours) is type(theirs) and np.array_equal(ours, theirs)
        assert index.quantile(fractions, method).shape == fractions.shape


def test_quantiles_of_extremes_and_of_nothing():
    assert zset.NumericIndex([-(2**63), 2**63 - 1]).quantile(0.25) == -(2.0**62)
    assert zset.NumericIndex([1, np.inf]).quantile([0, 0.5, 1]).tolist() == [1, np.inf, np.inf]
    for values, q in ([], 0.5), ([1], 1.5), ([1], np.nan):
        with pytest.raises(ValueError):
            zset.NumericIndex(values).quantile(q)
