"""The tests of test_behaviour_again.py once more, with each call awaited on an `on_async` handle.

By default each runs on the server or the cluster, with one choice of its parameters, and the slow
ones are left out. With ZSET_ASYNCIO_TESTS=all every one runs, which takes minutes.
"""

import asyncio
import inspect
import operator
import os
import random
import types

import pytest
from test_behaviour_again import *  # noqa: F403

bridge = pytest.importorskip("zset.remote.bridge", exc_type=ImportError)
aio = pytest.importorskip("redis.asyncio")

SLOW = "against", "batches_of_positions", "sparse_ids", "one_spot", "too_many_hits", "collide"


def sampled(name, test):
    """A copy of a test that keeps one value of each parameter."""
    rng, twin = random.Random(name), types.FunctionType(test.__code__, test.__globals__)
    twin.__dict__.update(vars(test))
    twin.pytestmark = [
        pytest.mark.parametrize(mark.args[0], [rng.choice(list(mark.args[1]))]).mark
        if mark.name == "parametrize"
        else mark
        for mark in getattr(test, "pytestmark", [])
    ]
    return pytest.mark.parametrize("place", [rng.choice(["server", "cluster"])], indirect=True)(
        twin
    )


if os.environ.get("ZSET_ASYNCIO_TESTS") != "all":
    for name in [
        name for name, test in globals().items() if name[:5] == "test_" and callable(test)
    ]:
        test = globals().pop(name)
        if not any(words in name for words in SLOW):
            globals()[name] = sampled(name, test)


def finish(awaitable):
    return asyncio.get_event_loop().run_until_complete(awaitable)


def each(items):
    """Like a blocking iterator, it has begun by the time it is returned."""
    steps, end = aiter(items), object()
    first = finish(anext(steps, end))

    def rest(item):
        while item is not end:
            yield item
            item = finish(anext(steps, end))

    return rest(first)


def by_run(function):
    return lambda self, *others: finish(self.handle.run(function, *map(handle_of, others)))


def handle_of(value):
    return value.handle if issubclass(type(value), Driven) else value


class Driven:
    """Passes for a blocking handle, and awaits the asynchronous one."""

    def __init__(self, handle):
        vars(self)["handle"] = handle

    def __getattr__(self, name):
        if name.startswith("_") or name in ("keys", "values", "items"):
            return getattr(self.handle._blocking, name)  # The views iterate over the handle.
        found = getattr(self.handle, name)
        if inspect.iscoroutinefunction(found):
            return lambda *given, **options: finish(found(*map(handle_of, given), **options))
        return finish(found) if inspect.iscoroutine(found) else found

    __class__ = property(lambda self: type(self.handle._blocking))
    __setattr__ = lambda self, *pair: setattr(self.handle, *pair)  # noqa: E731
    __setitem__ = lambda self, *pair: finish(self.handle.set(*pair))  # noqa: E731
    __delitem__ = lambda self, key: finish(self.handle.delete(key))  # noqa: E731
    __contains__ = lambda self, key: finish(self.handle.contains(key))  # noqa: E731
    __len__ = lambda self: finish(self.handle.size())  # noqa: E731
    __iter__ = lambda self: each(self.handle)  # noqa: E731
    __reversed__ = lambda self: each(reversed(self.handle))  # noqa: E731
    __repr__, __bool__ = by_run(repr), by_run(bool)


for name in "getitem", "eq", "le", "lt", "ge", "gt", "and_", "or_", "sub", "xor":
    setattr(Driven, f"__{name.rstrip('_')}__", by_run(getattr(operator, name)))


@pytest.fixture
def place(place, request, monkeypatch):
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    if place.store:
        client = place.store.async_client(decode_responses=place.shards > 1)
    elif place.shards == 1:
        client = aio.Redis(host="127.0.0.1", port=request.getfixturevalue("port"), protocol=2)
    else:
        port = request.getfixturevalue("cluster_ports")[0]
        client = aio.RedisCluster("127.0.0.1", port, decode_responses=True, protocol=3)
    place.pattern = lambda cls, *given, **options: type(cls.__name__, (Driven,), {})(
        finish(cls.on_async(client, f"test {next(place._numbers)}", *given, **options))
    )

    def wait_anywhere(result, wait=bridge._wait):
        """The tests also reach the server through private names, with no loop running."""
        return (
            finish(result)
            if inspect.iscoroutine(result) and not loop.is_running()
            else wait(result)
        )

    monkeypatch.setattr(bridge, "_wait", wait_anywhere)
    yield place
    finish(client.aclose())
    finish(loop.shutdown_asyncgens())
    asyncio.set_event_loop(None)
    loop.close()
