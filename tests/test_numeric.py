import itertools
import math
import pickle
import random
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import zset
from models import page, within

ENDS = list(itertools.product([True, False], repeat=2))
EDGES = [0, 1, 2, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1, 2**64, 10**400]
BOUNDS = [*EDGES, 0.5, 1.5, 2.0**53, 2.0**63, 2.0**64, 1e300, math.inf, 5e-324, Fraction(1, 3)]
BOUNDS += [Decimal("0.10000000000000000001"), Decimal("1e999999")]
BOUNDS += [-bound for bound in BOUNDS]
VALUES = {
    "int64": [n for edge in EDGES for n in (edge, -edge) if -(2**63) <= n < 2**63],
    "uint64": [edge for edge in EDGES if edge < 2**64],
    "float64": [x for x in BOUNDS if isinstance(x, float)] + [0.0, -0.0, 0.1],
}


@pytest.mark.parametrize("name", [int, "a shared prefix é {}".format], ids=["int", "str"])
@pytest.mark.parametrize("distinct", [3, 10**6])
def test_against_a_model(name, distinct, simd, blocks):
    rng, index, model = random.Random(distinct), zset.NumericIndex(dtype="int64"), {}
    for step in range(150):
        ids = [name(rng.randrange(2000)) for _ in range(rng.choice([1, 1, 20, 50, 400]))]
        low, high = sorted(rng.randrange(-1, distinct + 1) for _ in range(2))
        if step % 50 < 30:
            values = [rng.randrange(distinct) for _ in ids]
            index.add(values, ids)
            model.update(zip(ids, values))
        elif step % 3:
            assert index.remove(ids) == sum(model.pop(id, -1) >= 0 for id in ids)
        else:
            high = low + distinct // 5
            doomed = sorted((value, id) for id, value in model.items() if low <= value <= high)
            assert [(model.pop(id), id) for id in index.pop_range(low, high).tolist()] == doomed
        index._check()
        ordered = sorted(model, key=lambda id: (model[id], id))
        assert list(index) == ordered
        ranks = rng.sample(range(len(model)), min(len(model), 70))
        assert index.at(ranks).tolist() == [ordered[rank] for rank in ranks]
        assert index.rank([ordered[rank] for rank in ranks]).tolist() == ranks
        ends, options = rng.choice(ENDS), {"reverse": step % 2, "offset": step % 3, "limit": step}
        found = [id for id in ordered if within(model[id], low, high, ends)]
        assert index.count(low, high, ends) == len(found)
        assert index.range(low, high, ends, **options).tolist() == page(found, **options)
        assert index.range([high + 1, low], high, ends, **options)[1].tolist() == page(
            found, **options
        )


@pytest.mark.parametrize("workers", [1, 3])
def test_batches_agree_with_numpy(workers, rng):
    values = rng.normal(size=100_000).round(3)
    low = rng.normal(size=20_000).round(3)
    high = low + rng.normal(0.001, 0.001, 20_000)
    order = np.argsort(values, kind="stable")
    starts, stops = values[order].searchsorted(low), values[order].searchsorted(high, "right")
    index = zset.NumericIndex(values)
    assert_array_equal(index.count(low, high, workers=workers), np.maximum(stops - starts, 0))
    expected = np.concatenate([order[start:stop] for start, stop in zip(starts, stops)])
    assert_array_equal(index.range(low, high, workers=workers).ids, expected)
    with pytest.raises(ValueError, match=str(len(expected))):
        index.range(low, high, max_hits=1000)


@pytest.mark.parametrize("dtype", VALUES)
def test_bounds_compare_as_exact_numbers(dtype):
    values = VALUES[dtype]
    index = zset.NumericIndex(values, dtype=dtype)
    assert list(index.values()) == sorted(values)
    arrays = [np.array(numbers, kind) for kind, numbers in VALUES.items()]
    for bounds, ends in itertools.product([BOUNDS, *arrays], ENDS):
        exact = bounds.tolist() if isinstance(bounds, np.ndarray) else bounds
        above = [sum(within(value, bound, None, ends) for value in values) for bound in exact]
        below = [sum(within(value, None, bound, ends) for value in values) for bound in exact]
        assert index.count(bounds, None, ends).tolist() == above
        assert index.count(None, bounds, ends).tolist() == below
        assert [index.count(bound, None, ends) for bound in bounds] == above


def test_the_first_values_decide_the_dtype():
    for values, dtype in [
        ([1, 2], "int64"),
        ([1, 2.5], "float64"),
        ([2**63], "uint64"),
        (np.array([1], np.uint8), "int64"),
        (np.array([1], ">u8"), "uint64"),
        (np.array([1], np.float32), "float64"),
        (pd.Series([1, 2], dtype="Int64"), "int64"),
        ([date(2020, 1, 1)], "datetime64[D]"),
        ([date(2020, 1, 1), datetime(2020, 1, 1, 5)], "datetime64[us]"),
        (np.array([1], "m8[ms]"), "timedelta64[ms]"),
    ]:
        index = zset.NumericIndex()
        assert index.count(5, 6) == index.count(date(2020, 1, 1)) == 0
        index.add(values)
        assert index.dtype == zset.NumericIndex(values).dtype == index.lookup([0]).dtype == dtype


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ([1, 35.5], ValueError, "row 1: .*35.5.*dtype="),
        (np.array([1, 35.5]), ValueError, "row 1: .*35.5.*dtype="),
        (np.array([1, 2**63], np.uint64), ValueError, "row 1"),
        ([1, math.nan], ValueError, "row 1: NaN"),
        ([1, None], ValueError, "row 1: .*missing"),
        (pd.Series([1, None], dtype="Int64"), ValueError, "row 1: .*missing"),
        (np.ma.array([1, 2], mask=[0, 1]), ValueError, "row 1: .*masked"),
        ([1, "2"], TypeError, "row 1"),
        ([1, date(2020, 1, 1)], TypeError, "row 1"),
        (np.zeros((2, 2)), ValueError, "one-dimensional"),
    ],
)
def test_bad_values(values, error, message):
    index = zset.NumericIndex([7], dtype="int64")
    with pytest.raises(error, match=message):
        index.add(values)
    assert index == {0: 7}


def test_times_in_other_units():
    nanoseconds = zset.NumericIndex(np.array(["2020-01-01", "2262-01-01"], "M8[ns]"))
    for end in (np.datetime64("9999-12-31"), date(9999, 12, 31), np.array(["9999"], "M8[Y]")):
        assert nanoseconds.count(None, end) == 2
    days = zset.NumericIndex(np.array(["1960-01-01", "1960-01-02"], "M8[D]"), dtype="M8[D]")
    noon = datetime(1960, 1, 1, 12)
    for bound in (noon, pd.Timestamp(noon), np.datetime64(noon), np.array([noon], "M8[s]")):
        assert (days.count(bound, None), days.count(None, bound)) == (1, 1)
    with pytest.raises(ValueError, match="exactly"):
        days[5] = noon
    with pytest.raises(ValueError, match="row 1: NaT"):
        days.add(np.array(["2020", "NaT"], "M8[D]"))
    months = zset.NumericIndex(np.array(["2020-02", "2020-03"], "M8[M]"), dtype="M8[M]")
    assert months.range(date(2020, 2, 2), None).tolist() == [1]
    assert months[1] == np.datetime64("2020-03")
    with pytest.raises(ValueError, match="exactly"):
        months[2] = date(2020, 2, 2)
    waits = zset.NumericIndex(pd.to_timedelta([-1, 1, 1500], "ns"))
    assert waits.range(timedelta(0), timedelta(microseconds=1)).tolist() == [1]
    assert waits.count(pd.Timedelta(1, "ns"), np.timedelta64(10**15, "W")) == 2


def test_times_with_zones():
    noon = datetime(2020, 6, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    times = pd.Series(pd.to_datetime(["2020-06-01 10:00Z", "2020-06-01 11:00Z"]).as_unit("ns"))
    index = zset.NumericIndex(times.dt.tz_convert("Asia/Seoul"))
    assert index.range(noon, noon).tolist() == [0]
    assert index.count(times, None).tolist() == [2, 1]
    assert index[0] == noon
    index[2] = later = times[0] + pd.Timedelta(1, "ns")
    assert index[2] == later
    assert index.copy() == pickle.loads(pickle.dumps(index.copy())) == index
    for call in (
        lambda: index.count(datetime(2020, 6, 1)),
        lambda: index.add(times.dt.tz_localize(None)),
        lambda: zset.NumericIndex([noon, datetime(2020, 6, 1)]),
        lambda: zset.NumericIndex([datetime(2020, 6, 1)]).count(noon),
    ):
        with pytest.raises(ValueError, match="zone"):
            call()


def test_single_ranks():
    index = zset.NumericIndex([30, 10, 20], ids=["c", "a", "b"])
    assert (index.rank("c"), index.at(0), index.at(-1)) == (2, "a", "c")
    with pytest.raises(KeyError, match="z"):
        index.rank(["a", "z"])
    with pytest.raises(IndexError):
        index.at(3)


def test_a_time_unit_of_no_steps_is_refused():
    with pytest.raises((TypeError, ValueError), match=r"unit|datetime"):
        zset.NumericIndex(np.array([1], "M8[s]"), dtype="M8[0s]")


@pytest.mark.parametrize(("id", "error"), [(7, KeyError), ("a", TypeError), (1.5, TypeError)])
def test_one_rank_is_refused_as_a_batch_is(id, error):
    for ids in id, [id]:
        with pytest.raises(error):
            zset.NumericIndex([25, 18]).rank(ids)


@pytest.mark.parametrize("order", ["omitted", "rising", "falling", "shuffled"])
@pytest.mark.parametrize("size", [300, 40_000])
@pytest.mark.parametrize("kind", ["small ints", "wide ints", "prices", "last bits"])
def test_ties_in_batches_of_every_density(kind, size, order, rng):
    """How ties are sorted, and bounds and ranks found, depends on all of these."""
    steps = rng.integers(0, size // 6, size)
    values = {
        "small ints": steps % 50,
        "wide ints": (steps % 7 << 60) + steps,
        "prices": steps / 100,
        "last bits": np.where(steps % 2, 1 + steps * 2.0**-52, -1.0),
    }[kind]
    ids = {"falling": -np.arange(size), "shuffled": rng.permutation(size) << 30}.get(
        order, np.arange(size)
    )
    index = zset.NumericIndex(values, None if order == "omitted" else ids)
    index._check()
    rows = np.lexsort((ids, values))
    for count in 3, size // 10, size:
        ranks = rng.integers(0, size, count)
        low, high = np.sort(values[rng.integers(0, size, (2, count))], axis=0)
        starts, stops = values[rows].searchsorted(low), values[rows].searchsorted(high, "right")
        assert np.array_equal(index.at(ranks), ids[rows][ranks])
        assert np.array_equal(index.count(low, high), stops - starts)
        assert np.array_equal(index.count(low, None), size - starts)
        assert np.array_equal(index.range(low, high, limit=1).ids, ids[rows][starts])


@pytest.mark.parametrize("value", [5, 2**64 - 1])
@pytest.mark.parametrize("count", [1, 30])
def test_open_ends_in_a_batch_with_str_ids(value, count):
    ids = [f"id {n:04}" for n in range(5000)]
    index = zset.NumericIndex(np.full(5000, value, np.uint64), ids)
    assert index.count([0] * count, None).tolist() == [5000] * count
    assert index.range([value] * count, 2**64, offset=4999).ids.tolist() == ids[-1:] * count


TIED_IDS = {
    "sparse": lambda rng: rng.randrange(-(2**62), 2**62),
    "two clusters": lambda rng: rng.choice([-(2**62), 2**62]) + rng.randrange(10**4),
    "two prefixes": lambda rng: rng.choice(["a long prefix ", "b"]) + str(rng.randrange(10**4)),
    "narrow": lambda rng: "".join(rng.choices("\0a\xff", k=rng.randrange(12))),
    "wide": lambda rng: "".join(rng.choices("\0\xffš\U0010ffff", k=rng.randrange(9))),
}


@pytest.mark.parametrize("kind", TIED_IDS)
@pytest.mark.parametrize("run", [1, 3, 40, 255, 700])
@pytest.mark.parametrize("step", [1, 2**40])
def test_a_build_orders_ties_by_id(kind, run, step):
    """With a step of 1, the outlier makes unequal values tie in the bits that are sorted first."""
    rng = random.Random(run)
    model = {TIED_IDS[kind](rng): step * rng.randrange(3000 // run) for _ in range(3000)}
    model[TIED_IDS[kind](rng)] = 2**62
    index = zset.NumericIndex(list(model.values()), list(model))
    assert list(index) == sorted(model, key=lambda id: (model[id], id))
    index._check()


@pytest.mark.parametrize("size", [1, 60, 1000, 30_000])
def test_batches_of_positions(size, blocks, rng):
    index = zset.NumericIndex(rng.random(size))
    for id in rng.permutation(size)[: size // 3].tolist():
        del index[id]
    ids = index.to_arrays()[0]
    for count in 0, 1, 3, 20, 129, 1000:
        ranks = rng.integers(-len(ids), len(ids), count)
        ranks[:2] = [-1, 0][:count]
        assert_array_equal(index.at(ranks), ids[ranks])


def test_pop_range_takes_the_lowest_up_to_a_limit():
    due = zset.NumericIndex([30, 10, 20, 40])
    assert due.pop_range(None, 35, limit=2).tolist() == [1, 2]
    assert (due.pop_range(limit=0).tolist(), due.pop_range(35, limit=9).tolist()) == ([], [3])
    with pytest.raises(ValueError, match="limit must be at least 0"):
        due.pop_range(limit=-1)
    assert dict(due) == {0: 30}
