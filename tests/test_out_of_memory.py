"""Fails each allocation of each kind of call in turn."""

import contextlib
import gc
import itertools
import pickle
from functools import partial

import numpy as np
import pytest

import zset
from heap import allocation_hooks, leaks
from kinds import KINDS, add, every_kind, filled
from zset import _core

SIZE = 200


@pytest.fixture(autouse=True)
def tiny_blocks():
    _core._set_block_limits(4, 4)
    yield
    _core._set_block_limits()


def natively(call, number, lasting=False):
    """Whether the call raised, and whether it came to the allocation."""
    _core._fail_allocation(number, lasting)
    try:
        call()
        raised = False
    except MemoryError:
        raised = True
    finally:
        left = _core._fail_allocation(0)
    return raised, left == 0


def contents(held):
    if isinstance(held, zset.RateLimiter):
        return [(key, held.peek(key)) for key in held]
    items = list(held.items() if hasattr(held, "items") else held)
    for name in getattr(held, "attributes", ()):
        items = list(zip(items, held.attribute(name).tolist()))
    if isinstance(held, zset.Leaderboard):
        return items, held.top(None)
    return sorted(items, key=repr)


def check(held):
    for table in held, getattr(held, "_terms", None), getattr(held, "_triples", None):
        if hasattr(table, "_check"):
            table._check()


def fail_in_turn(make, call):
    """A call that raises changes nothing, one that does not is whole, and either can be redone."""
    before, done = contents(make()), make()
    call(done)
    after = contents(done)
    for lasting in False, True:
        for number in itertools.count(1):
            held = make()
            raised, reached = natively(partial(call, held), number, lasting)
            check(held)
            assert contents(held) == (before if raised else after), number
            if raised:
                call(held)
                check(held)
                assert contents(held) == after, number
            if not reached:
                break
    return number - 1


def fail_the_interpreter_in_turn(make, call):
    """Its last allocations make the result, so the change may be whole though the call raised."""
    before, done = contents(make()), make()
    call(done)
    hooks, after, quiet, number = allocation_hooks(), contents(done), 0, 0
    while quiet < 8:
        held = make()
        gc.disable()  # The collector's own allocations are not the call's.
        hooks.set_nomemory(number, number + 1)
        try:
            call(held)
            quiet += 1
        except (MemoryError, SystemError):  # NumPy sometimes fails without saying why.
            quiet = 0
        finally:
            hooks.remove_mem_hooks()
            gc.enable()
        check(held)
        assert contents(held) in ([after] if quiet else [before, after]), number
        number += 1 + number // 16


def writes(kind, name):
    """Changes that go in place, and those that build a new list; ids are made by `name`."""
    value = KINDS[kind][1]

    def adding(numbers, **options):
        values, ids = [value(n + 500) for n in numbers], [name(n) for n in numbers]
        return lambda index: add(index, values, ids, **options)

    def removing(numbers):
        ids = [name(n) for n in numbers]
        return lambda index: index.remove(ids)

    return {
        "insert one": lambda index: index.__setitem__(name(9000), value(3)),
        "move one": lambda index: index.__setitem__(name(7), value(501)),
        "pop": lambda index: index.pop(name(7)),
        "add some": adding([*range(SIZE + 8, SIZE - 8, -1), SIZE, 5000]),
        "move some": adding([*range(15), 5000], existing_only=True),
        "add many": adding([*range(SIZE + 10, SIZE - 20, -1), 5000]),
        "remove some": removing([9, 3, 3, *range(100, 112)]),
        "remove most": removing(range(SIZE - 9, 0, -1)),
    }


@every_kind
@pytest.mark.parametrize("name", [int, "id {}".format], ids=["int", "str"])
@pytest.mark.parametrize("failing", [fail_in_turn, fail_the_interpreter_in_turn])
def test_writes(kind, name, failing):
    model = filled(kind, map(name, range(SIZE)))[1]

    def make(model=model):
        index = KINDS[kind][0]()
        index.update(model)
        return index

    for call in writes(kind, name).values():
        failing(make, call)
    failing(make, lambda index: list(index.copy().values()))
    first = dict(itertools.islice(model.items(), 30))
    assert failing(KINDS[kind][0], lambda index: index.update(first)) != 0
    id_type = type(name(0))
    failing(partial(KINDS[kind][0], id_type=id_type), lambda index: index.update(first))


def board(ties):
    held = zset.Leaderboard(ties)
    held.update({f"p{n}": n % 37 for n in range(SIZE)})
    held.rank("p0")
    return held


def words(**options):
    held = zset.Autocomplete(**options)
    held.update({f"new town {n}": n for n in range(60)})
    held.complete("town", inner_words=True)
    return held


def graph():
    return zset.TripleStore((n % 9, f"p{n % 5}", n) for n in range(SIZE))


def limiter():
    held = zset.RateLimiter(5, 60, itertools.repeat(0.0).__next__)
    held.hit("ann")
    return held


CALLS = {
    "board": (
        [partial(board, ties) for ties in ("shared", "dense", "first")],
        lambda held: held.incr("p3", 90),
        lambda held: held.submit("new", 91),
        lambda held: held.update({f"p{n}": n for n in range(SIZE - 5, SIZE + 5)}),
        lambda held: held.remove([f"p{n}" for n in range(3, SIZE)]),
    ),
    "words": (
        [words, partial(words, max_terms=60)],
        lambda held: held.add("old port of call", 99),
        lambda held: held.update({f"new town {n}": 70 for n in range(55, 65)}),
        lambda held: held.remove("new town 5"),
    ),
    "graph": (
        [graph],
        lambda held: held.add("ann", "knows", "bob"),
        lambda held: held.update([(1, "p", n) for n in range(12)]),
        lambda held: held.update([(1, "p", -n) for n in range(25)]),
        lambda held: held.remove(0, "p0", 0),
    ),
    "limiter": ([limiter], lambda held: held.hit("ann"), lambda held: held.hit("bob")),
    "set": (
        [lambda: filled("SortedSet", range(SIZE))[0]],
        lambda held: held.incr(5, 2),
        lambda held: held.remove_by_score(0.5, 3.75),
        lambda held: held.pop_max(),
        lambda held: held.pop_by_score(0.5, scores=True, limit=90),
    ),
    "intervals": (
        [lambda: zset.IntervalIndex(range(SIZE), range(3, SIZE + 3), groups=["a", "b"] * 100)],
        lambda held: held.add([1, 2], [5, 6], [7, 900], ["c", "a"]),
        lambda held: held.add([1.5], [9], [7], "d"),
    ),
    "numbers": (
        [lambda: filled("NumericIndex", map(str, range(SIZE)))[0]],
        lambda held: held.pop_range(2**60 + 30),
    ),
}


@pytest.mark.parametrize("family", CALLS)
@pytest.mark.parametrize("failing", [fail_in_turn, fail_the_interpreter_in_turn])
def test_other_changes(family, failing):
    makers, *calls = CALLS[family]
    failures = [failing(make, call) for make in makers for call in calls]
    assert any(count != 0 for count in failures)


def questions():
    points = np.random.default_rng(0).random((600, 2))
    names = [str(n) for n in range(600)]
    spatial, geo = (
        zset.SpatialIndex(points, names),
        zset.GeoIndex(lon=points[:, 0], lat=points[:, 1]),
    )
    numbers, ordered = zset.NumericIndex(points[:, 0]), filled("SortedSet", names)[0]
    lex, composite = filled("LexIndex", names)[0], filled("CompositeIndex", names)[0]
    triples, terms, who = graph(), words(), zset.Var("who")
    boxes = zset.BoxIndex(points, points + 0.2, names)
    spans = zset.IntervalIndex(points[:, 0], points.sum(1), groups=names[:3] * 200)
    return [
        lambda: spans.containing(points[:, 1], "1", workers=2).counts.tolist(),
        lambda: spans.nearest(points[:, 1], "2", max_distance=0.1).ids.tolist(),
        lambda: (numbers.nearest(points[:, 1]).ids.tolist(), numbers.quantile(0.5)),
        lambda: boxes.overlapping(points, points, workers=2).counts.tolist(),
        lambda: boxes.nearest(points[:80], 300).ids.tolist(),
        lambda: len(boxes.pairs()),
        lambda: spatial.nearest(points[:80], 300, exclude=names[:80]).ids.tolist(),
        lambda: spatial.nearest(points[:80], 3, among=names[::9], workers=2).ids.tolist(),
        lambda: spatial.nearest_within(points, 0.4, workers=2).ids.tolist(),
        lambda: spatial.nearest_within(points[0], 2).ids.tolist(),
        lambda: spatial.pairs(0.1, vectors=True).vectors.tolist(),
        lambda: zset.SpatialIndex(points, cell=[[1, 0], [1, 1]]).pairs(0.1, 0, 1).shifts.tolist(),
        lambda: spatial.count_pairs([0.1, 0.2], among=names[::2], workers=2).tolist(),
        lambda: spatial.clusters(0.04).labels.tolist(),
        lambda: spatial.box(points[:70], [1, 1]).counts.tolist(),
        lambda: geo.count_within(lon=points[:, 1], lat=points[:, 0], radius=9e3).tolist(),
        lambda: numbers.range(points[:, 0], points[:, 1]).ids.tolist(),
        lambda: numbers.rank(range(100)).tolist(),
        lambda: numbers.at(range(30)).tolist(),
        lambda: zset.NumericIndex(points[:, 0], names)["7"],
        lambda: (ordered.ranks(names).tolist(), ordered.range_by_score(1, scores=True)),
        lambda: (lex.prefix("ké"), lex.count("a" * 300)),
        lambda: composite.find({"a": zset.Range(0, 2)}),
        lambda: triples.query([(who, f"p{n}", zset.Var(str(n))) for n in range(5)], limit=9),
        lambda: terms.complete("new", 99),
        lambda: terms.copy().complete("tówn 1", 99, inner_words=True, typos=2),
        *(
            lambda held=held: contents(pickle.loads(pickle.dumps(held)))[:9]
            for held in (geo, triples, terms, board("first"))
        ),
        lambda: contents(terms.copy()),
    ]


def test_a_question_raises_or_is_answered_in_full_and_leaks_nothing():
    def fail_each():
        for question in questions():
            expected, answers = question(), []
            for number in itertools.count(1):
                if not natively(lambda q=question, a=answers: a.append(q()), number)[1]:
                    break
            assert number > 1, question.__code__.co_firstlineno
            assert all(answer == expected for answer in answers)

    assert not leaks(fail_each)


@every_kind
def test_failed_writes_leak_nothing(kind):
    calls = writes(kind, str).values()

    def fail_each():
        index = filled(kind, map(str, range(SIZE)))[0]
        for call, number in itertools.product(calls, range(1, 60)):
            twin = index.copy()
            with contextlib.suppress(KeyError):
                natively(partial(call, twin), number)
            natively(index.copy, number)

    assert not leaks(fail_each)


@pytest.mark.parametrize("failing", [fail_in_turn, fail_the_interpreter_in_turn])
def test_attributes(failing):
    def make():
        columns = {"mass": np.arange(60) / 7, "firm": list("ab") * 30}
        return zset.SpatialIndex(np.arange(60)[:, None], attributes=columns)

    new, where = {"mass": 0.5, "firm": "c"}, {"mass": zset.Range(2, 3), "firm": {"a", "c"}}
    for call in (
        lambda index: index.add([[0], [0.5], [0.6], [7]], [0, 70, 71, 9], attributes=new),
        lambda index: index.add(np.arange(20)[:, None] / 2, range(20), attributes={"firm": "c"}),
        lambda index: index.set_attributes([9, 3, 3], new),
        lambda index: index.pop_where(where),
        lambda index: index.nearest(np.zeros((20, 1)), 2, where=where),
        lambda index: index.pairs("mass", where=where),
    ):
        failing(make, call)
