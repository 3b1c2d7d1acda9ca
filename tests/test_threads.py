"""The lock: threads, signals and fork."""

import itertools
import os
import signal
import subprocess
import sys
import sysconfig
import threading
import uuid
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import zset
from kinds import KINDS, add, every_kind, filled
from signals import alarms, interrupt


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(before)


def together(*jobs):
    barrier = threading.Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(lambda job=job: (barrier.wait(), job())[1]) for job in jobs]
    return [future.result() for future in futures]


@pytest.mark.parametrize("moved", [1000, 30_000])
def test_a_batch_sees_one_state(moved, rng):
    points, ids = rng.random((30_000, 2)), np.arange(moved)
    index = zset.SpatialIndex(points)

    def move():
        for step in range(30):
            index.add(points[ids] + 10 * (step % 2), ids)

    def read():
        for _ in range(30):
            assert set(np.unique(index.lookup(ids) >= 10)) in ({False}, {True})
            counts = index.count_box(np.full((300, 2), 5), [20, 20])
            assert set(counts) in ({0}, {moved})
            assert len(index) == 30_000

    together(move, *[read] * 8)
    index._check()


@every_kind
def test_writers_lose_nothing(kind):
    index, value = KINDS[kind][0](), KINDS[kind][1]

    def write(first):
        for start in range(first, first + 2000, 200):
            add(index, [value(n) for n in range(start, start + 200)], range(start, start + 200))
            assert index.remove(range(start, start + 200, 2)) == 100
        return [id for id in range(1, 8000, 10) if index.pop(id, None) is not None]

    popped = [
        id for ids in together(*(lambda n=n: write(2000 * n) for n in range(4))) for id in ids
    ]
    index._check()
    assert sorted([*popped, *index]) == list(range(1, 8000, 2))


def test_increments_are_atomic():
    counts = zset.SortedSet(score_type=int)
    together(*[lambda: [counts.incr(n % 3) for n in range(3000)]] * 4)
    assert counts == {0: 4000, 1: 4000, 2: 4000}


def test_readers_do_not_starve_a_writer(rng):
    index, queries = zset.SpatialIndex(rng.random((50_000, 2))), rng.random((20_000, 2))
    written = threading.Event()

    def read():
        return next(
            (True for _ in range(500) if index.nearest(queries, 5) and written.is_set()), False
        )

    def write():
        for id in range(10):
            index[id] = (0, 0)
        written.set()

    assert together(read, read, read, write)[:3] == [True] * 3


@pytest.mark.parametrize("kind", ["NumericIndex", "CompositeIndex", "SortedSet"])
def test_small_reads_do_not_starve_a_writer(kind):
    index, model = filled(kind, range(2000))
    question = {"NumericIndex": lambda: index.range([0], [2**61]), "SortedSet": index.copy}
    ask, written = question.get(kind, index.to_arrays), threading.Event()

    def read():
        return any(ask() is None or written.is_set() for _ in range(200_000))

    def write():
        for id in range(20):
            index[id] = model[id + 1]
        written.set()

    assert together(read, read, read, read, write)[:4] == [True] * 4


def test_a_shared_iterator_gives_each_entry_once():
    rows = [(uuid.UUID(int=n * 7919),) for n in range(50_000)]
    items = iter(zset.CompositeIndex({"key": uuid.UUID}, rows).items())
    parts = together(*[lambda: [item for item in items]] * 4)  # noqa: C416
    assert sorted(itertools.chain(*parts)) == list(enumerate(rows))


@every_kind
@pytest.mark.parametrize("name", [int, str])
def test_readers_may_all_be_the_first_to_need_something(kind, name):
    """The id table, the directory of names and deferred erases wait for such a reader."""
    ids = [name(n) for n in range(20_000)]
    index, model = filled(kind, ids)
    for turn in range(5):
        index = index.copy()
        if kind in ("LexIndex", "CompositeIndex", "SortedSet"):
            index[ids[turn]] = model[ids[turn]] = model[ids[-1]]
        jobs = [lambda at=index: [at[id] for id in ids[:99]], lambda at=index: list(at)] * 3
        for values, order in zip(*[iter(together(*jobs))] * 2):
            assert values == [model[id] for id in ids[:99]] and len(order) == len(ids)
    index._check()


def test_more_threads_may_read_than_the_lock_has_cells():
    lock, inside, go = zset._core.Lock(), [], threading.Event()

    def read():
        inside.append(True)
        if len(inside) >= 64:
            go.set()
        assert go.wait(60)

    together(*[lambda: lock.reading.call(read, ())] * 100)
    assert lock.call(len, (inside,)) == 100


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_it_leaves_the_gil_off():
    program = "import sys, zset._patterns, zset._search; sys.exit(sys._is_gil_enabled())"
    assert subprocess.run([sys.executable, "-X", "gil=1", "-c", program]).returncode == 1
    plain = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    assert subprocess.run([sys.executable, "-c", program], env=plain).returncode == 0


def test_other_threads_and_ctrl_c_get_in_while_input_is_read():
    """The iterable runs no Python code, so only zset's own pauses let anything else happen."""
    turns = []
    thread = threading.Timer(
        0.05, lambda: (turns.append(True), os.kill(os.getpid(), signal.SIGALRM))
    )
    slow = map(sum, itertools.repeat(range(2000), 10**6))
    with pytest.raises(KeyboardInterrupt), alarms(interrupt, 0):
        thread.start()
        zset.SortedSet().remove(slow)
    assert turns and next(slow, None) is not None


@pytest.fixture(scope="module")
def slow_batch():
    """An index, and queries that would take it minutes."""
    rng = np.random.default_rng(0)
    return zset.SpatialIndex(rng.random((200_000, 8))), rng.random((400_000, 8))


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_long_batch(slow_batch, workers):
    index, queries = slow_batch
    with pytest.raises(KeyboardInterrupt), alarms(interrupt, 0.15):
        index.count_within(queries, 0.9, workers=workers)
    index[0] = queries[0]
    assert index.nearest(queries[0]) == (0, 0)


def test_re_entry_from_a_signal_handler_raises(slow_batch):
    index, queries = slow_batch
    with pytest.raises(RuntimeError, match="own calls"), alarms(index.clear, 0.15):
        index.count_within(queries, 0.9)
    assert len(index) == 200_000


@pytest.mark.parametrize("kind", ["SpatialIndex", "NumericIndex", "LexIndex"])
@pytest.mark.parametrize("count", [70_000, 300_000], ids=["in place", "rebuilt"])
def test_an_interrupted_write_changes_nothing(kind, count, rng):
    def values(count):
        numbers = rng.random((count, 2) if kind == "SpatialIndex" else count)
        return (numbers * 1e9).astype("i8").astype("U9") if kind == "LexIndex" else numbers

    def interrupt_if_writing():
        try:
            len(index)
        except RuntimeError:
            interrupt()

    index = getattr(zset, kind)(values(750_000))
    before, batch = index.to_arrays(), (values(count), 720_000 + rng.permutation(count))
    with pytest.raises(KeyboardInterrupt), alarms(interrupt_if_writing, 0.001, 0.001):
        index.add(*batch)
    for was, now in zip(before, index.to_arrays()):
        assert np.array_equal(was, now)
    assert 750_000 not in index


def test_a_forked_child_gets_an_answer_or_an_error(rng):
    index, _ = filled("NumericIndex", range(10))
    values, ids, done = rng.integers(0, 2**60, 200_000), np.arange(200_000), threading.Event()

    def churn():
        while not done.is_set():
            index.add(values, ids)
            index.count(values, values)

    def child():
        try:
            signal.alarm(20)
            index[0] = 1
            index._check()
        except RuntimeError as error:
            return "forked" not in str(error)
        return 0

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        for _ in range(8):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)
                process = os.fork()
            if process == 0:
                status = 2
                try:
                    status = child()
                finally:
                    os._exit(status)
            assert os.waitpid(process, 0)[1] == 0
    finally:
        done.set()
        thread.join()
