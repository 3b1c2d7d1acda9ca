"""Point queries that are large: their pauses, their limit on hits, ties and long exclusions."""

import itertools
import subprocess
import sys
import threading

import numpy as np
import pytest
import shapely
from numpy.testing import assert_array_equal

import brute
import zset
from heap import SANITIZED
from signals import alarms, interrupt
from zset import _core


def run(script):
    """What a program prints. It must exit with 0."""
    program = "import resource, threading, time, numpy as np, zset\n" + script
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def growth(setup, call):
    """The megabytes by which a call raises a new process's peak memory, and what it prints."""
    peak = "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss"
    *printed, grown = run(f"{setup}\nbefore = {peak}\n{call}\nprint({peak} - before)").splitlines()
    return 0 if SANITIZED else int(grown) / (1e6 if sys.platform == "darwin" else 1e3), printed


@pytest.fixture(scope="module")
def points():
    return np.random.default_rng(1).random((1_000_000, 2))


@pytest.fixture(scope="module")
def million(points):
    return zset.SpatialIndex(points)


LONG_CALLS = {
    "eight queries": lambda index, at: index.nearest_within(at[:8], 2),
    "large k": lambda index, at: index.nearest(at[:8], k=500_000),
    "filtered count": lambda index, at: index.count_within(at[:4000], 2, exclude=0, workers=2),
    "pairs": lambda index, at: index.pairs(0.002, vectors=True, workers=2),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_signal_stops_a_long_call_and_the_index_goes_on(name, million, points):
    handled = itertools.count(1)  # One step, since a handler may interrupt a handler.

    def stop_the_second_time():  # Signals that wait for a call to end are handled as one.
        if next(handled) == 2:
            interrupt()

    with pytest.raises(KeyboardInterrupt), alarms(stop_the_second_time, 0.001, 0.001):
        LONG_CALLS[name](million, points)
    million[0] = points[0]
    assert million.nearest(points[7]) == (0, 7)


def test_other_threads_run_during_one_long_query(million):
    turns, done = [], threading.Event()

    def take_turns():
        while not done.wait(0.001):
            turns.append(True)

    def turns_in_a_query():
        before = len(turns)
        million.count_within([[0.5, 0.5]] * 8, 2, exclude=np.arange(-400, 0).reshape(8, 50))
        return len(turns) - before

    thread = threading.Thread(target=take_turns)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # The thread runs only where the GIL is given up.
    thread.start()
    try:
        # NumPy may give up the GIL for one turn, and a busy machine may allow none in a query.
        assert any(turns_in_a_query() >= 3 for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        done.set()
        thread.join()


@pytest.mark.parametrize("call", ["nearest(at, k=10, workers=4)", "nearest_within(at[0], 2)"])
def test_the_program_ends_while_daemon_threads_search(call):
    script = f"""
at = np.random.default_rng(0).random((50_000, 2))
index = zset.SpatialIndex(at)
def search():
    while True:
        index.{call}
for _ in range(8):
    threading.Thread(target=search, daemon=True).start()
time.sleep(0.1)
print("ended")"""
    for _ in range(3):
        assert run(script) == "ended\n"


def test_many_hits_are_ranked_alike_by_every_kernel(simd, rng):
    points = rng.integers(0, 300, (100_000, 2)).astype(float)
    index, distances = zset.SpatialIndex(points), brute.distances(points[:1], points)[0]
    order = distances.argsort(kind="stable")
    for found in index.nearest_within(points[0], 500), index.nearest(points[0], k=170_000):
        assert_array_equal(found.ids[:100_000], order)
        assert_array_equal(found.distances[:100_000], distances[order])
        assert (found.ids[100_000:] == zset.MISSING).all()


def test_the_default_limit_is_4_gb_of_any_result(million, points):
    assert _core.hit_limit(None, 16) == 250_000_000 and _core.hit_limit(7, 16) == 7
    numbers = zset.NumericIndex(points[:, 0])
    for limit, call in [
        (500_000_000, lambda: million.within(points[:501], 2)),
        (500_000_000, lambda: million.box([[0, 0]] * 501, [1, 1])),
        (500_000_000, lambda: numbers.range([0.0] * 501, None)),
        (250_000_000, lambda: million.nearest_within(points[:251], 2)),
        (250_000_000, lambda: million.nearest(points[:251], k=1_000_000)),
        (166_666_666, lambda: million.pairs(2)),
        (100_000_000, lambda: million.pairs(2, vectors=True)),
    ]:
        with pytest.raises(ValueError, match=f"max_hits={limit} .*4 GB"):
            call()


def test_hopeless_pairs_are_refused_in_little_memory():
    setup = "index = zset.SpatialIndex(np.random.default_rng(0).random((100_000, 2)))"
    call = "try: index.pairs(9, workers=8)\nexcept ValueError as error: print(error)"
    grown, printed = growth(setup, call)
    assert grown < 200 and "4 GB" in printed[0]


@pytest.mark.parametrize("workers", [1, 8])
@pytest.mark.parametrize("query", ["within", "nearest_within", "box", "pairs", "filtered"])
def test_a_search_stops_soon_after_it_passes_max_hits(query, workers, rng):
    points = rng.random((100_000, 8))
    index, options = zset.SpatialIndex(points), {"max_hits": 1000, "workers": workers}
    with pytest.raises(ValueError, match=r"at least \d{4,7} hits, more than max_hits=1000 "):
        if query == "box":
            index.box(points - 0.4, points + 0.4, **options)
        elif query == "pairs":
            index.pairs(0.8, **options)
        elif query == "filtered":
            index.within(points, 0.8, exclude=0, among=np.arange(90_000), **options)
        else:
            getattr(index, query)(points, 0.8, **options)


@pytest.mark.parametrize("workers", [1, 2])
def test_exactly_max_hits_are_allowed(workers, million, points):
    total = million.count_within(points[:300], 0.1).sum()
    assert len(million.within(points[:300], 0.1, workers=workers, max_hits=total).ids) == total
    with pytest.raises(ValueError, match=f" {total} hits"):
        million.within(points[:300], 0.1, workers=workers, max_hits=total - 1)


@pytest.mark.parametrize("k", [1, 63, 64, 65, 500, 20_000])
def test_the_nearest_of_points_on_few_spots(k, simd, rng):
    points = rng.integers(0, 8, (60_000, 2)).astype(float)
    where = np.array([[3, 3], [3.5, 3.5], [-1, 0.2]])
    found, matrix = zset.SpatialIndex(points).nearest(where, k=k), brute.distances(where, points)
    assert_array_equal(found.ids, matrix.argsort(1, kind="stable")[:, :k])
    assert_array_equal(found.distances, np.sort(matrix)[:, :k])


@pytest.mark.parametrize("name", [int, "id{}".format, lambda n: n * 10**12])
@pytest.mark.parametrize("lengths", [(64, 64), (65, 65), (0, 3000, 1, 64, 65, 33), (2500,)])
def test_rows_of_exclude_of_any_length(lengths, name, simd, rng):
    points, ids = rng.integers(0, 6, (3000, 2)).astype(float), [name(n) for n in range(3000)]
    index, where = zset.SpatialIndex(points, ids), rng.random((len(lengths), 2)) * 6
    matrix = brute.distances(where, points)
    order = matrix.argsort(1, kind="stable")
    rows = [[ids[n] for n in row[:length]] for row, length in zip(order, lengths, strict=True)]
    if len(set(lengths)) > 1:
        rows[1] += [None, ids[0], name(5000)]
    hits, nearest = (
        index.nearest_within(where, 99, exclude=rows),
        index.nearest(where, 3, exclude=rows),
    )
    assert_array_equal(index.count_within(where, 99, exclude=rows), 3000 - np.array(lengths))
    for query, length in enumerate(lengths):
        left = [ids[n] for n in order[query, length:]]
        assert hits[query].tolist() == left
        assert nearest.ids[query][nearest.found[query]].tolist() == left[:3]
        assert sorted(index.within(where[query], 99, exclude=rows[query])) == sorted(left)


def test_one_long_row_of_exclude_does_not_lengthen_the_others():
    setup = """at = np.random.default_rng(0).random((200_000, 2))
index, rows = zset.SpatialIndex(at), [np.arange(100_000)] + [[n] for n in range(1, 2000)]"""
    grown, printed = growth(setup, "print(index.count_within(at[:2000], 0.01, exclude=rows).sum())")
    at = np.random.default_rng(0).random((200_000, 2))
    expected = zset.SpatialIndex(at).count_within(at[1:2000], 0.01).sum() - 1999
    assert int(printed[0]) == expected + (brute.distances(at[:1], at[100_000:]) <= 0.01).sum()
    assert grown < 50


@pytest.mark.parametrize("name", [int, str])
def test_shapes_with_many_candidates(name, rng):
    lon, lat = rng.random((2, 100_000)) * 10
    index = zset.GeoIndex(lon=lon, lat=lat, ids=[name(n) for n in range(100_000)])
    far, disc = shapely.box(50, 50, 51, 51), shapely.Point(5, 5).buffer(4)
    shapes = [far, disc, far, far, shapely.box(1, 1, 1.5, 2), disc.boundary, disc, far]
    hits = index.in_shape(shapes)
    for found, shape in zip(hits, shapes, strict=True):
        expected = np.flatnonzero(shapely.intersects_xy(shape, lon, lat))
        assert_array_equal(np.sort(found.astype(int)), expected)
    assert len(index.in_shape(shapes, max_hits=len(hits.ids)).ids) == len(hits.ids)
    with pytest.raises(ValueError, match=r"at least \d+ hits, more than max_hits=10 "):
        index.in_shape(shapes, max_hits=10)
    with pytest.raises(ValueError, match="max_hits must be at least 0"):
        index.in_shape(disc, max_hits=-1)
