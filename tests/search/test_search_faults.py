"""Queries that run out of memory or are interrupted leave the index whole, and leak nothing."""

import contextlib
import gc
import sysconfig

import pytest
from search_model import FIELDS, Model

import zset
from heap import allocation_hooks, leaks
from signals import alarms
from zset import _core

QUERIES = [
    ('"cat dog" | an* | -(x1 ~cat)', {"limit": 40}),
    ("cat @tags:{blue | $tag | r*} @n:[-3 (2]", {"sort_by": "n", "offset": 1}),
    ("@sizes>1 | ismissing(@title) | @at:[0 0 9000 km]", {"sort_by": "tags"}),
    ("(cat | dog)=>[KNN 20 @v $v]", {"limit": 20}),
    ("@v:[VECTOR_RANGE 9 $v] @title|body:$tag*", {}),
    ("bee %caat% ant-ler", {"typos": 1, "facets": "tags", "sort_by": ["tags", "-n"]}),
]
PARAMS = {"tag": "ca", "v": [1, 2, 3]}


def filled():
    model = Model(4)
    return zset.SearchIndex(FIELDS, [model.document() for _ in range(300)])


def answers(index):
    found = [index.search(query, PARAMS, **options) for query, options in QUERIES]
    return [(one.total, one.ids, one.scores) for one in found], index.aggregate("cat", "tags")


def test_each_allocation_of_the_core_may_fail():
    index = filled()
    expected = answers(index)

    number, left = 0, 0
    while not left:
        twin, number = index.copy(), number + 1
        _core._fail_allocation(number)
        with contextlib.suppress(MemoryError):
            assert answers(twin) == expected
        left = _core._fail_allocation(0)
        assert answers(twin) == expected
    assert number > 20
    assert not leaks(lambda: answers(index))


@pytest.mark.skipif(
    bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    reason="free-threaded Python 3.14 itself crashes when PyList_New cannot allocate the items",
)
def test_each_allocation_of_the_interpreter_may_fail():
    index = filled()
    for query, options in QUERIES[:2]:
        expected, hooks, failures = index.search(query, PARAMS, **options), allocation_hooks(), 0
        for number in range(300):
            gc.disable()
            hooks.set_nomemory(number, number + 1)
            try:
                found = index.search(query, PARAMS, **options)
            except MemoryError:
                found = None
            finally:
                hooks.remove_mem_hooks()
                gc.enable()
            failures += found is None
            assert found in (None, expected)
        assert 10 < failures < 300


def test_a_long_query_hears_a_signal_whose_handler_is_refused():
    index, refusals = filled(), []
    expected = answers(index)

    def handler():
        try:
            index.remove([])
        except RuntimeError as error:
            if not refusals:
                refusals.append(str(error))
                raise KeyboardInterrupt from None

    with alarms(handler, 0.001, 0.001), pytest.raises(KeyboardInterrupt):
        for _ in range(1000):
            index.search(" | ".join(["cat -dog"] * 20_000))
    assert "inside one of its own calls" in refusals[0]
    assert answers(index) == expected
