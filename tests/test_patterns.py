"""What the pattern classes have in common: files, memory, threads and signals."""

import contextlib
import copy
import pickle
import random
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

import zset
from signals import alarms, interrupt
from zset import _core
from zset.files import FORMAT_VERSION, State, revive

FIXTURES = Path(__file__).parent / "fixtures" / "v1"


def clock():
    return 1000.0


def autocomplete():
    words = zset.Autocomplete(max_terms=3)
    words.update({"São Paulo": 12, "바나나": 2.5, "worn away": 1, "a\0\udc80": 4})
    return words


def triples():
    return zset.TripleStore([("ann", "knows", b"\xff"), ("ann", "", -(2**70)), (7, "\udc80", "7")])


def leaderboard():
    board = zset.Leaderboard("first", lowest_wins=True)
    board.update(z=5, a=5, big=2**60 + 1, half=0.5)
    return board


def limiter():
    limits = zset.RateLimiter(5, 60, clock)
    for key, cost in ("ann", 2), (7, 5), (b"\xff", 1):
        limits.hit(key, cost)
    return limits


def contents(held):
    if isinstance(held, zset.RateLimiter):
        return repr(held), [(key, held.peek(key, 5)) for key in held]
    return repr(held), list(held.items() if hasattr(held, "items") else held)


each_class = pytest.mark.parametrize("make", [autocomplete, triples, leaderboard, limiter])


@each_class
def test_a_version_1_file_opens(make):
    expected = make()
    loaded = zset.load(FIXTURES / f"{type(expected).__name__}.zset", clock)
    assert contents(loaded) == contents(expected)


@each_class
@pytest.mark.parametrize("empty", [False, True])
def test_copies_are_equal_and_independent(make, empty, tmp_path):
    held = make()
    if empty:
        held.clear()
    before = contents(held)
    held.save(tmp_path / "saved")
    twins = [zset.load(tmp_path / "saved", clock), pickle.loads(pickle.dumps(held))]
    for twin in [*twins, held.copy(), copy.deepcopy(held)]:
        assert contents(twin) == before
        twin.clear()
        assert (len(twin), contents(held)) == (0, before)


@each_class
def test_a_damaged_column_is_refused(make, tmp_path, monkeypatch):
    held = make()
    state = held._state()
    for name, column in state.columns.items():
        damaged = [column[:-1], column[None], np.full(column.shape, np.nan), None]
        if name == "triples":
            damaged[0] = column[:, :-1]
            damaged += [column + 1, column - 1, column[[0, 0]]]
        if name in ("costs", "counts", "ends", "weights", "reserves") or "kinds" in name:
            damaged.append(-column)
        for wrong in damaged:
            columns = {k: v for k, v in (state.columns | {name: wrong}).items() if v is not None}
            monkeypatch.setattr(type(held), "_state", lambda _, c=columns: (state.options, c))
            held.save(tmp_path / "damaged")
            with pytest.raises(ValueError, match="cannot load"):
                zset.load(tmp_path / "damaged", clock)


@pytest.mark.parametrize("max_terms", [None, 40])
@pytest.mark.parametrize("normalize", [None, str.upper])
def test_copied_terms_go_on_as_the_original_does(max_terms, normalize, blocks):
    rng, words = random.Random(0), zset.Autocomplete(max_terms, normalize)

    def some_terms():
        letters = "aB -.'\0\1É한"
        texts = ("".join(rng.choices(letters, k=rng.randint(1, 6))) for _ in range(300))
        return [(text, rng.randrange(9)) for text in texts if text.strip()]

    words.update(some_terms())
    twins = [words.copy(), pickle.loads(pickle.dumps(words))]
    for text, weight in some_terms():
        for held in words, *twins:
            held.add(text, weight)
    for twin in twins:
        twin._terms._check()
        assert list(twin.items()) == [(text, words[text]) for text in words]
        assert list(twin.values()) == [words[text] for text in words]
        assert twin.complete("b", None, True) == words.complete("b", None, True)


def test_a_term_that_is_saved_twice_is_refused():
    options, columns = autocomplete()._state()
    state = State(options, {name: np.ones(2) for name in columns})
    state.put_texts("terms", *_core.join_texts(["tea", "tea"]))
    with pytest.raises(ValueError, match="twice"):
        revive(zset.Autocomplete, FORMAT_VERSION, *state)


def test_saved_terms_that_now_normalise_alike_merge():
    words = zset.Autocomplete(normalize=str)
    words.update({"E": 1, "e": 2})
    options, columns = words._state()
    merged = revive(zset.Autocomplete, FORMAT_VERSION, options | {"normalize": None}, columns)
    assert merged.complete("") == [("E", 3)]


CHANGES = {
    zset.Autocomplete: (lambda w, n: w.add(f"term {n}"), lambda w, n: w.remove(f"term {n}")),
    zset.TripleStore: (lambda g, n: g.add(n, "is", -n), lambda g, n: g.remove(n, "is", -n)),
    zset.Leaderboard: (lambda b, n: b.incr(n, n), lambda b, n: b.pop(n)),
    zset.RateLimiter: (lambda r, n: r.hit(n), lambda r, n: r.reset(n)),
}


@pytest.mark.parametrize("cls", CHANGES)
def test_memory_falls_after_removals(cls):
    held, (add, remove) = cls(), CHANGES[cls]
    for number in range(10_000):
        add(held, number)
    full = held.nbytes
    for number in range(100, 10_000):
        remove(held, number)
    assert len(held) == 100
    assert held.nbytes < full / 15


@pytest.mark.parametrize("cls", [zset.Autocomplete, zset.TripleStore, zset.Leaderboard])
def test_a_change_while_iterating_raises(cls):
    held, add = cls(), CHANGES[cls][0]
    add(held, 1)
    items = iter(held)
    add(held, 2)
    with pytest.raises(RuntimeError, match="changed during iteration"):
        next(items)


def test_threads_lose_no_change():
    words, graph, board = zset.Autocomplete(), zset.TripleStore(), zset.Leaderboard("dense")
    limits = zset.RateLimiter(777, 60, clock)

    def work(thread):
        allowed = 0
        for number in range(300):
            words.update({"one a": 1, "two a": 1})
            (_, one), (_, two) = words.complete("a", inner_words=True)
            graph.update([(thread, number, third) for third in range(100 if number < 9 else 2)])
            assert one == two
            assert graph.count() % 2 == 0
            board.incr("sum")
            board.submit("best", number * 8 + thread)
            assert board.rank("sum") <= 2
            allowed += limits.hit("key").allowed
        return allowed

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(work, range(8))) == 777
    finally:
        sys.setswitchinterval(interval)
    assert (words["one a"], len(graph)) == (2400, 8 * (900 + 291 * 2))
    assert dict(board) == {"sum": 2400, "best": 2399}


def test_readers_that_start_together_build_a_lazy_list_once():
    words, board = zset.Autocomplete(), zset.Leaderboard("dense")
    words.update({f"new town {number}": number for number in range(30_000)})
    board.add(np.arange(300_000) // 3)
    start = threading.Barrier(4)

    def read(_):
        start.wait()
        return board.rank(0), words.complete("town", 1, inner_words=True)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(4))) == [(100_000, [("new town 29999", 29_999)])] * 4
    board._check()
    words._terms._check()


@pytest.mark.parametrize("cls", CHANGES)
def test_a_shared_iterator_gives_each_item_once(cls):
    held, add = cls(), CHANGES[cls][0]
    for number in range(30_000):
        add(held, number)
    for view in [held, *([held.items(), held.values()] if hasattr(held, "items") else [])]:
        with ThreadPoolExecutor(4) as pool:
            shares = pool.map(lambda items: [item for item in items], [iter(view)] * 4)  # noqa: C416
        assert Counter(chain.from_iterable(shares)) == Counter(iter(view))


@each_class
def test_a_second_init_is_refused(make):
    held = make()
    with pytest.raises(RuntimeError, match="initialised already"):
        held.__init__()
    assert contents(held) == contents(make())


@pytest.mark.parametrize("cls", CHANGES)
def test_use_before_init_is_refused_and_does_no_harm(cls):
    held, add = cls.__new__(cls), CHANGES[cls][0]
    with pytest.raises(RuntimeError, match="not been initialised"):
        add(held, 1)
    for call in len, list, lambda held: (1, 2, 3) in held, cls.clear:
        with contextlib.suppress(RuntimeError):
            assert not call(held)
    held.__init__()
    add(held, 1)
    assert len(held.copy()) == len(list(held)) == 1


class Words(zset.Autocomplete):
    __slots__ = ("note",)


class Graph(zset.TripleStore):
    __slots__ = ("note",)


class Board(zset.Leaderboard):
    __slots__ = ("note",)


class Limits(zset.RateLimiter):
    __slots__ = ("__dict__", "note")


@pytest.mark.parametrize("cls", [Words, Graph, Board, Limits])
def test_copies_keep_the_slots_of_a_subclass(cls):
    held = cls()
    held.note = ["kept"]
    CHANGES[cls.__base__][0](held, 1)
    for twin in held.copy(), copy.deepcopy(held), pickle.loads(pickle.dumps(held)):
        assert (type(twin), twin.note, list(twin)) == (cls, ["kept"], list(held))
    assert copy.deepcopy(held).note is not held.note


@pytest.mark.parametrize("cls", [zset.Autocomplete, zset.TripleStore, zset.Leaderboard])
def test_equality_makes_no_object_for_each_entry(cls):
    held, backward, (add, remove) = cls(), cls(), CHANGES[cls]
    for number in range(20_000):
        add(held, number)
        add(backward, 19_999 - number)
    twin = held.copy()
    with pytest.MonkeyPatch.context() as patch:
        for name in "__iter__", "items":
            patch.setattr(cls, name, None, raising=False)
        assert held == twin == backward
    remove(twin, 19_000)
    assert held != twin
    add(twin, 20_000)
    assert held != twin
    remove(twin, 20_000)
    add(twin, 19_000)
    assert held == twin
    add(twin, 19_000)  # It changes a weight or a score, but not a set.
    assert (held == twin) == (cls is zset.TripleStore)


def test_a_decision_hashes_as_its_tuple():
    decision = limiter().hit("bob")
    assert decision in {(True, 4, 0.0)}


def test_a_signal_stops_a_long_join_and_cannot_reenter_it():
    graph = zset.TripleStore((a, "to", b) for a in range(100) for b in range(100) if (a + b) % 2)
    ring = [(zset.Var(str(at)), "to", zset.Var(str((at + 1) % 9))) for at in range(9)]
    with pytest.raises(RuntimeError, match="inside one of its own calls"), alarms(graph.clear, 0.2):
        graph.query(ring)  # It has no solution, and 10**15 paths to try.
    assert len(graph) == 5000


def test_a_signal_stops_a_long_batch_with_nothing_changed():
    graph, words = triples(), autocomplete()
    many = [(number, "is", number) for number in range(500_000)]
    for held, batch in (graph, many), (words, ["term"] * 500_000):
        before = contents(held)
        with pytest.raises(KeyboardInterrupt), alarms(interrupt, 0.02):
            held.update(batch)
        assert contents(held) == before
    graph._triples._check()
