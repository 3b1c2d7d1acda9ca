"""Builds that go a bucket at a time and on several workers, and long batches of moves in place."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import zset
from signals import alarms, interrupt
from test_limits import growth
from test_out_of_memory import natively

SIZE = 140_000  # Enough for two workers.


def tracks(rng, n):
    steps = rng.normal(0, 1e-6, (100, n // 100, 2))
    return (rng.random((100, 1, 2)) + steps.cumsum(1).cumsum(1)).reshape(-1, 2)


def some_alike(rng, n, share):
    return np.where(rng.random((n, 1)) < share, 0.5, rng.random((n, 2)))


CLOUDS = {
    "uniform": lambda rng, n: rng.random((n, 2)),
    "3-D float32": lambda rng, n: rng.normal(size=(n, 3)).astype(np.float32),
    "5-D": lambda rng, n: rng.random((n, 5)),
    "tracks": tracks,
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 2)),
    "specks": lambda rng, n: rng.random((9, 2))[rng.integers(0, 9, n)] * 1e12 + rng.random((n, 2)),
    "a fifth alike": lambda rng, n: some_alike(rng, n, 0.2),
    "most alike": lambda rng, n: some_alike(rng, n, 0.9),
}

NUMBERS = {
    "floats": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(0, 30, n),
    "mostly one value": lambda rng, n: rng.integers(0, 2**40, n) * (rng.random(n) < 0.1),
    "falling": lambda rng, n: np.arange(n)[::-1],
    "every size": lambda rng, n: (
        rng.integers(0, 2**64, n, np.uint64) >> rng.integers(0, 64, n, np.uint64)
    ),
    "both ends": lambda rng, n: rng.integers(0, 9999, n).astype(np.uint64) - np.uint64(5000),
}


def assert_same(one, other):
    assert one == other
    assert one.nbytes == other.nbytes
    assert_array_equal(one.to_arrays()[0], other.to_arrays()[0])
    for level in range(3):
        assert_array_equal(one._blocks(level), other._blocks(level))


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_build_is_the_same_on_any_number_of_workers(cloud, rng):
    points = CLOUDS[cloud](rng, SIZE)
    one, several = (zset.SpatialIndex(points, workers=workers) for workers in (1, 3))
    assert_same(one, several)
    several._check()
    assert_array_equal(several.lookup(np.arange(SIZE)), points)


@pytest.mark.parametrize("size", [17, 100, 3000, 65_536, 65_537, SIZE])
@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers_are_in_order_at_each_size(kind, size, rng):
    values, ids = NUMBERS[kind](rng, size), rng.permutation(size)
    index = zset.NumericIndex(values, ids, workers=2)
    assert_array_equal(index.to_arrays()[0], ids[np.lexsort((ids, values))])
    index._check()


def test_equal_numbers_go_by_their_names(blocks, rng):
    values, ids = rng.integers(0, 500, 70_000), [f"n{n}" for n in rng.permutation(70_000)]
    index = zset.NumericIndex(values, ids)
    assert list(index) == [id for _, id in sorted(zip(values.tolist(), ids))]
    index._check()


@pytest.mark.parametrize("name", [int, "id {}".format], ids=["int", "str"])
def test_large_changes_are_the_same_on_any_number_of_workers(name, rng):
    places = rng.uniform(-90, 90, (SIZE, 2))
    ids = np.array([name(n) for n in range(SIZE + 100)], object)
    chosen, moved = rng.integers(0, SIZE + 100, SIZE // 4), rng.uniform(-9, 9, (SIZE // 4, 2))
    indexes = []
    for workers in 1, 2:
        index = zset.GeoIndex(lon=places[:, 0], lat=places[:, 1], ids=ids[:SIZE], workers=workers)
        lon, lat = moved.T
        index.add(lon=lon, lat=lat, ids=ids[chosen], existing_only=True, workers=workers)
        assert index.remove(ids[: SIZE // 5]) == SIZE // 5
        indexes.append(index)
    assert_same(*indexes)
    for number, place in zip(chosen[chosen < SIZE], moved[chosen < SIZE]):
        places[number] = place
    assert_array_equal(index.lookup(ids[SIZE // 5 : SIZE]), places[SIZE // 5 :])
    index._check()


def test_workers_name_the_first_bad_row_and_are_themselves_checked(rng):
    points = rng.random((SIZE, 2))
    points[[SIZE - 1, 70_000], 1] = np.nan, 1e200
    with pytest.raises(ValueError, match="row 70000"):
        zset.SpatialIndex(points, workers=2)
    with pytest.raises(ValueError, match="lat, row 70000"):
        zset.GeoIndex(lon=points[:, 0], lat=points[:, 1], workers=2)
    with pytest.raises(ValueError, match="workers"):
        zset.SpatialIndex(dims=2).add(points[:3], workers=0)


@pytest.mark.parametrize("count", [4000, 6000, 40_000], ids=["in place", "shared", "rebuilt"])
def test_running_out_of_memory_changes_nothing(count, rng):
    start = zset.SpatialIndex(rng.random((SIZE, 2)))
    points, ids = rng.random((count, 2)) / 4, rng.choice(SIZE + 99, count, replace=False)
    done = start.copy()
    done.add(points, ids)
    for number in itertools.count(1):
        index = start.copy()
        raised, reached = natively(lambda index=index: index.add(points, ids, workers=2), number)
        assert index == (start if raised else done), number
        index._check()
        if not reached:
            break
    assert number > 4


def test_an_interrupted_rebuild_is_whole_or_undone(rng):
    start = zset.SpatialIndex(rng.random((SIZE, 2)))
    points, done = rng.random((4 * SIZE, 2)), start.copy()
    done.add(points)
    for delay in 0.001, 0.004, 0.008, 0.012:
        index = start.copy()
        with pytest.raises(KeyboardInterrupt), alarms(interrupt, delay):
            index.add(points, workers=2)
            while True:
                pass
        assert index in (start, done)


@pytest.mark.parametrize("step", [1e-4, 1e-2, 1])
def test_moves_in_place_near_and_far(step, blocks, rng):
    points = np.round(rng.random((8000, 2)), 2)  # So that many tie.
    index = zset.SpatialIndex(points)
    for _ in range(4):
        ids = rng.choice(len(points), 790, replace=False)
        points[ids] += np.round(rng.normal(0, step, (len(ids), 2)), 4)
        index.add(points[ids[:600]], ids[:600])
        for id in ids[600:].tolist():
            index[id] = points[id]
        index._check()
    assert_array_equal(index.lookup(np.arange(len(points))), points)


def weighed(points):
    return {"attributes": {"weight": points[:, 1], "rank": (points[:, 0] * 99).astype(int)}}


# Each class, and how points become its values and options.
AS_ENTRIES = {
    "points": (zset.SpatialIndex, lambda points: ([points], {})),
    "attributes": (zset.SpatialIndex, lambda points: ([points], weighed(points))),
    "boxes": (zset.BoxIndex, lambda points: ([points, points + 0.01], {})),
    "numbers": (zset.NumericIndex, lambda points: ([points[:, 0]], weighed(points))),
    "intervals": (zset.IntervalIndex, lambda points: ([points[:, 0], points.sum(1)], {})),
}


@pytest.mark.parametrize("kind", AS_ENTRIES)
def test_a_long_batch_in_place_is_the_same_on_any_number_of_workers(kind, blocks, rng):
    make, as_entries = AS_ENTRIES[kind]
    points = np.round(rng.random((50_000, 2)), 3)
    values, options = as_entries(points)
    one, several = make(*values, **options), make(*values, **options)
    for spread in 1, 1e-3, 0:  # Moves to anywhere, into a few leaves, and onto one spot.
        ids = rng.choice(len(points), 4900, replace=False)
        points[ids] = 0.5 + spread * (rng.random((len(ids), 2)) - 0.5)
        values, options = as_entries(points[ids])
        one.add(*values, ids=ids, workers=1, **options)
        several.add(*values, ids=ids, workers=3, **options)
        assert list(one) == list(several)
        several._check()
    assert several.remove(ids) == len(ids)
    several._check()
    kept = np.delete(np.arange(len(points)), ids)
    values, options = as_entries(points[kept])
    assert several == make(*values, ids=kept, **options)


def test_a_build_never_holds_both_the_batch_and_the_leaves():
    setup = "points = np.random.default_rng(0).random((2_000_000, 2))"
    assert growth(setup, "zset.SpatialIndex(points, workers=2)")[0] < 2 * 78
