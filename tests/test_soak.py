"""Long mixed workloads. ZSET_SOAK multiplies their length."""

import contextlib
import os
import pickle
import random
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import zset
from heap import bytes_in_use
from kinds import KINDS, add, every_kind, filled, looked_up
from signals import alarms

EFFORT = int(os.environ.get("ZSET_SOAK", "1"))
GROUP = 100  # Ids that are always written and removed together.

QUESTIONS = {
    "SpatialIndex": lambda index: index.nearest(np.zeros((500, 2)), 5, workers=2),
    "GeoIndex": lambda index: index.count_within(lon=np.zeros(500), lat=np.zeros(500), radius=1e6),
    "BoxIndex": lambda index: index.containing(np.full((500, 2), 9), workers=2),
    "IntervalIndex": lambda index: index.nearest(np.full(500, 2**60 + 300), 1, workers=2),
    "ShapeIndex": lambda index: index.nearest(np.full((9, 2), -9), workers=2),
    "NumericIndex": lambda index: index.range(np.zeros(500), 2**61, limit=20),
    "LexIndex": lambda index: index.prefix("k", limit=500),
    "CompositeIndex": lambda index: index.find({"b": zset.Prefix("1")}, limit=500),
    "SortedSet": lambda index: index.slice(-500),
}


def use(index, kind, dice):
    """One call of any kind. Whatever else is going on, each group is whole or absent."""
    value, start = KINDS[kind][1], GROUP * dice.randrange(200)
    ids = range(start, start + GROUP * dice.choice([1, 1, 1, 30]))
    choice = dice.randrange(6)
    if choice < 2:
        add(index, [value(dice.randrange(99))] * len(ids), ids)
    elif choice == 2:
        assert index.remove(ids) % GROUP == 0
    elif choice == 3:
        QUESTIONS[kind](index)
        assert len(index) % GROUP == 0
    elif choice == 4:
        with contextlib.suppress(KeyError):
            values = looked_up(index, ids[:GROUP])
            assert np.array_equal(values[:1], values[-1:])
    else:
        for id in ids[:20]:  # Calls so small that they keep the GIL.
            add(index, [value(0)], [-1 - id], existing_only=True)
            index.get(id)


def survives_a_fork(index, kind):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        process = os.fork()
    if process:
        return os.waitpid(process, 0)[1] == 0
    status = 1
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        for seed in range(5):
            use(index, kind, random.Random(seed))
        index._check()
        status = 0
    except RuntimeError as error:
        status = "forked" not in str(error)
    finally:
        os._exit(status)


@every_kind
def test_threads_with_forks_interrupts_and_reentry(kind):
    index, dice = filled(kind, ())[0], random.Random(0)
    add(index, [KINDS[kind][1](0)] * 20_000, range(20_000))
    done, open_to_signals, interrupts = threading.Event(), [], 0

    def churn(seed):
        dice = random.Random(seed)
        while not done.is_set():
            use(index, kind, dice)

    def handler():
        if open_to_signals:
            open_to_signals.clear()
            try:
                index.remove(range(GROUP))
            except RuntimeError as error:
                assert "own calls" in str(error)
            raise KeyboardInterrupt

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(3) as pool:
        others = [pool.submit(churn, seed) for seed in range(1, 4)]
        try:
            for _ in range(3 * EFFORT):
                with alarms(handler, 0.003, 0.003):
                    for _ in range(60):
                        try:
                            open_to_signals.append(True)
                            use(index, kind, dice)
                            open_to_signals.clear()
                        except KeyboardInterrupt:
                            interrupts += 1
                assert survives_a_fork(index, kind)
        finally:
            done.set()
            sys.setswitchinterval(interval)
    for other in others:
        other.result()
    index._check()
    assert interrupts
    assert set(np.bincount(index.to_arrays()[0] // GROUP)) <= {0, GROUP}


def batches(kind, rng):
    """A function that gives `add` its arguments for a count of values."""
    if kind == "GeoIndex":
        return lambda n: {"lon": rng.uniform(-180, 180, n), "lat": rng.uniform(-90, 90, n)}
    if kind == "BoxIndex":
        return lambda n: {"low": (low := rng.random((n, 2))), "high": low + 0.01}
    if kind == "IntervalIndex":  # Groups come and go too.
        return lambda n: {
            "start": (start := rng.random(n)),
            "end": start + 0.01,
            "groups": rng.integers(0, 2**40, n // 10 + 1).astype(str).repeat(10)[:n],
        }
    if kind == "ShapeIndex":
        shapes = np.array([KINDS[kind][1](n) for n in range(999)])
        return lambda n: {"geometries": rng.choice(shapes, n)}
    if kind == "CompositeIndex":
        return lambda n: {"values": {"a": rng.integers(0, 99, n), "b": ["b"] * n}}
    if kind == "LexIndex":
        keys = np.array([f"{n}" * (n % 50) for n in range(9999)], object)
        return lambda n: {"values": rng.choice(keys, n)}
    name = "scores" if kind == "SortedSet" else "values"
    return lambda n: {name: rng.random((n, 2) if kind == "SpatialIndex" else n)}


@every_kind
@pytest.mark.parametrize("id_type", [int, str])
def test_ten_million_changes_leak_nothing(kind, id_type, rng):
    """Or more, over all the cases. Ids keep rising, as those of sessions or orders do."""
    index, values, size = KINDS[kind][0](), batches(kind, rng), 20_000
    keyword, newest = "members" if kind == "SortedSet" else "ids", 0

    def named(numbers):
        return [id_type(number) for number in numbers]

    def churn(changes):
        nonlocal newest
        while changes > 0:
            count = int(rng.choice([5, 500, 1000, 3000]))
            newest += count
            index.add(**values(2 * count), **{keyword: named(range(newest - 2 * count, newest))})
            index.remove(named(range(newest - size - 2 * count, newest - size)))
            for id in named(range(newest - 50, newest - 25)):
                index[id] = index.pop(id_type(newest - 1))
                index[id_type(newest - 1)] = index[id]
            changes -= 3 * count + 75

    churn(50_000)  # This takes what is kept for good, such as a first slab of each size.
    index.clear()
    before = bytes_in_use()
    churn((85_000 if kind == "ShapeIndex" else 850_000) * EFFORT)  # A shape takes longer to read.
    index._check()
    assert len(index) == size
    assert index.nbytes < 3 * pickle.loads(pickle.dumps(index)).nbytes
    index.clear()
    assert bytes_in_use() - before < 50_000
