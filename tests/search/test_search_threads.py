"""What a SearchIndex and a Store owe to threads, signals and subclasses."""

import contextlib
import copy
import pickle
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from search_model import FIELDS, Model

import zset
from signals import alarms, interrupt
from zset import pauses
from zset.search import groups


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def in_threads(work, count=4):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


class Meeting(dict):
    """Parameters whose reading waits until other threads are within their queries too."""

    def __init__(self, threads):
        super().__init__(q="cat")
        self.barrier = threading.Barrier(threads, timeout=30)

    def __getitem__(self, name):
        self.barrier.wait()
        return super().__getitem__(name)


@pytest.mark.parametrize("following", [False, True])
def test_searches_run_at_once(following):
    index, params = zset.SearchIndex({"t": zset.Text()}, {"a": {"t": "cat dog"}}), Meeting(4)
    if following:
        index.follow(zset.Store())
    totals = in_threads(lambda n: index.search("dog " * n + "$q" + " -x" * n, params).total)
    assert totals == [1] * 4


def test_threads_that_fill_the_caches_get_one_threads_answers():
    model = Model(5)
    fields = FIELDS | {"body": zset.Text(stem="english")}
    index = zset.SearchIndex(fields, [model.document() for _ in range(2000)])
    queries = [model.query(2).text for _ in range(60)] + ['"cat dog"', "ca*", "running cats"] * 9

    def answers(index):
        pages = [index.search(query, model.params) for query in queries]
        return [(page.total, page.ids, page.scores) for page in pages]

    for _ in range(3):
        fresh = index.copy()
        assert in_threads(lambda _, fresh=fresh: answers(fresh)) == [answers(index.copy())] * 4


def test_readers_do_not_starve_a_writer():
    index, store = zset.SearchIndex({"t": zset.Text()}, [{"t": "a b"}] * 5000), zset.Store()
    store.sadd("s", *range(5000))
    done, reading = threading.Event(), threading.Barrier(5)

    def work(number):
        reading.wait(30)
        if number:
            while not done.is_set():
                index.search('"a b"'), store.smembers("s")
            return None
        try:
            return [(index.add([{"t": "c"}]).item(), store.incr("n")) for _ in range(20)][-1]
        finally:
            done.set()

    assert in_threads(work, 5)[0] == (5019, 20)


def test_a_shared_iterator_gives_each_item_once():
    index = zset.SearchIndex({}, [{"n": n} for n in range(6000)])
    index.remove(range(0, 6000, 3))
    items, values = index.items(), index.values()
    for make in index.__iter__, items.__reversed__, values.__iter__:
        shared = make()
        parts = in_threads(lambda _, shared=shared: [*map(repr, shared)])
        assert sorted(item for part in parts for item in part) == sorted(map(repr, make()))
        assert sum(map(len, parts)) >= 4000


def test_ctrl_c_never_leaves_a_lock_held():
    index, store, chance = zset.SearchIndex({}, [{}]), zset.Store(), random.Random(0)
    for turn in range(300):
        with contextlib.suppress(KeyboardInterrupt), alarms(interrupt, chance.uniform(1e-5, 1e-4)):
            while True:
                len(index), index.remove([]), store.ping()
        assert (index.add([{}]).item(), store.incr("n")) == (turn + 1, turn + 1)


class Shelf(zset.SearchIndex):
    __slots__ = ("label",)

    def __init__(self):
        with pytest.raises(AttributeError):
            0 in self  # noqa: B015
        super().__init__({"t": zset.Text()}, {"a": {"t": "x"}})


class Cache(zset.Store):
    __slots__ = ("label",)

    def __init__(self):
        with pytest.raises(AttributeError):
            self.get("a")
        super().__init__()
        self.set("a", "x")


@pytest.mark.parametrize("cls", [Shelf, Cache])
def test_a_subclass_is_initialised_once_and_keeps_its_slots(cls):
    original = cls()
    original.label = ["mine"]
    with pytest.raises(RuntimeError, match="initialised already"):
        cls.__base__.__init__(original, {})
    for twin in original.copy(), copy.deepcopy(original), pickle.loads(pickle.dumps(original)):
        assert (type(twin), twin.label, twin["a"]) == (cls, ["mine"], original["a"])
    assert copy.deepcopy(original).label is not original.label


def test_a_copy_is_compared_without_reading_documents(monkeypatch):
    index = zset.SearchIndex({}, [{"a": 1, "b": 2}, {"a": 3}])
    twin = index.copy()
    with monkeypatch.context() as patch:
        patch.setattr(pickle, "loads", None)
        assert index == twin
    assert index == zset.SearchIndex({}, [{"a": 3.0}, {"b": 2, "a": 1}], [1, 0])
    assert index != zset.SearchIndex({}, index.lookup([0, 1]), [0, 2])
    twin[1] = {"a": 4}
    assert index != twin


def test_large_batches_and_answers_are_cut_into_stretches(monkeypatch):
    def answers():
        model, store = Model(6), zset.Store(decode_responses=True)
        ids = [model.random.randrange(150) for _ in range(300)]
        index = zset.SearchIndex(FIELDS)
        index.add([model.document() for _ in ids], ids)
        index.remove(range(0, 150, 4))
        store.sadd("a", *range(50)), store.sadd("b", *range(30, 90))
        store.hset("h", mapping=dict.fromkeys(range(50), 1)), store.copy("h", "twin")
        return (
            [index.copy().search("*", sort_by=name, limit=None) for name in ("n", "tags", "body")],
            index.aggregate("*", ["tags", "n"], {"count": "count"}, "count", descending=True),
            (store.sunion("a", "b"), store.sdiff("a", "b"), store.hgetall("twin")),
        )

    expected = answers()
    for module in pauses, zset.search.corpus, zset.search.mapping, zset.store.containers:
        monkeypatch.setattr(module, "STRETCH", 7)
    assert answers() == expected


def test_many_values_are_sorted_by_ranges():
    values = np.random.default_rng(0).zipf(1.3, 200_000) % 10**5
    assert (groups.argsort(values, True) == values.argsort(stable=True)).all()


def test_phrases_far_into_a_text():
    texts = ["x " * gap + ending for gap in (0, 254, 255, 256, 5000) for ending in ("a b", "b a")]
    index = zset.SearchIndex({"t": zset.Text()}, [{"t": text} for text in texts + texts[::-1]])
    assert sorted(index.search('"a b"', limit=None).ids) == [0, 2, 4, 6, 8, 11, 13, 15, 17, 19]


@pytest.mark.parametrize("spoil", [lambda array: array[:1], lambda array: array.astype(np.int8)])
@pytest.mark.parametrize(
    ("name", "array"),
    [("t", "lengths"), ("n", "firsts"), ("v", "matrix"), ("v", "lengths"), ("v", "rows")],
)
def test_compiled_code_checks_a_columns_arrays(name, array, spoil):
    fields = {"t": zset.Text(), "n": zset.Numeric(), "v": zset.Vector(1)}
    index = zset.SearchIndex(fields, [{"t": "a", "n": 1, "v": [1]}] * 3)
    column = index._corpus.columns[name]
    setattr(column, array, spoil(getattr(column, array)))
    with pytest.raises(RuntimeError, match="wrong type or size"):
        index.search("a @n:[0 1] @v:[VECTOR_RANGE 1 $v]", {"v": [1]})
