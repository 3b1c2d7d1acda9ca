"""What only `on_async` has: tasks, cancellation, views, pipelines and types."""

import asyncio
import copy
import doctest
import gc
import inspect
import operator
import random
import subprocess
import sys
import threading
import weakref

import pytest
from stored import check_shards

import zset
from redis_server import connect

pytest.importorskip("greenlet")
aio = pytest.importorskip("redis.asyncio")


@pytest.fixture
def run(place, request):
    """Runs a coroutine function with an asyncio client of the place."""

    async def main(test):
        if place.shards == 1:
            client = aio.Redis(host="127.0.0.1", port=request.getfixturevalue("port"))
        else:
            client = aio.RedisCluster("127.0.0.1", request.getfixturevalue("cluster_ports")[0])
        async with client:
            return await test(client)

    return lambda test: asyncio.run(main(test))


def test_more_tasks_than_connections_share_a_handle_without_threads(run):
    async def test(client):
        board, threads = await zset.Leaderboard.on_async(client, "b"), threading.active_count()
        scores = await asyncio.gather(*(board.incr("ann") for _ in range(600)))
        assert sorted(scores) == list(range(1, 601))
        limiter = await zset.RateLimiter.on_async(client, "api", 70)
        assert sum(map(bool, await asyncio.gather(*map(limiter.hit, ["ann"] * 300)))) == 70
        assert threading.active_count() <= threads

    run(test)


def test_calls_cancelled_at_any_step_leave_the_rest_right(run, place):
    async def test(client):
        board, rng = await zset.Leaderboard.on_async(client, "b"), random.Random(0)
        ages = await zset.NumericIndex.on_async(client, "ages", shards=4)
        answered, cancelled = [], 0
        for turn in range(250):  # More than the pool has connections, so a leak would show.
            calls = board.incr("ann"), ages.add([turn] * 20, list(range(20)))
            tasks = list(map(asyncio.create_task, calls))
            for _ in range(rng.randrange(1, 12) ** 2 // 3):
                await asyncio.sleep(0)
            cancelled += sum(task.cancel() for task in tasks)
            score, ids = await asyncio.gather(*tasks, return_exceptions=True)
            assert tasks[1].cancelled() or ids.tolist() == list(range(20))
            answered += [] if tasks[0].cancelled() else [score]
            assert await board.incr("bob") == turn + 1  # No reply goes to the wrong call.
        assert cancelled and answered == sorted(set(answered))
        assert len(answered) <= await board.get("ann", 0) <= 250

    run(test)
    check_shards(zset.NumericIndex.on(place.client, "ages", shards=4))


def test_a_lost_reply_or_a_timeout_never_writes_twice(proxy, port):
    async def test():
        async with aio.Redis(host="127.0.0.1", port=proxy.port) as client:
            board = await zset.Leaderboard.on_async(client, "b")
            await board.incr("ann")
            proxy.lose_reply()
            assert await board.incr("ann") == 2 and proxy.struck
            held, release = threading.Event(), threading.Event()
            proxy.before_request(b"EVAL", lambda: (held.set(), release.wait(30)))
            late = asyncio.create_task(board.incr("ann"))
            await asyncio.to_thread(held.wait, 30)  # The loop runs while the call waits.
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(late, 0.05)
            assert await board.incr("ann") == 3
            release.set()

    asyncio.run(test())
    for thread in proxy._threads[1:]:
        thread.join(30)
    with connect(port) as client:  # The cancelled request came last, and was known to be stale.
        assert zset.Leaderboard.on(client, "b")["ann"] == 3


def test_a_pause_lets_other_tasks_run(run):
    async def test(client):
        graph = await zset.TripleStore.on_async(client, "g")
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(graph.run(lambda _: zset.remote.wire.pause(30)), 0.01)

    run(test)


def test_views_and_lazy_results(run):
    async def test(client):
        dots = await zset.SpatialIndex.on_async(client, "dots", ([0], [9000]), shards=2)
        await dots.add([[n] for n in range(9000)])
        items = [item async for item in dots.items()]
        assert items == await dots.items() == [(n, (n,)) for n in range(9000)]
        assert [id async for id in reversed(dots)] == await reversed(dots.keys())
        assert await reversed(dots.values()) == [value for _, value in items[::-1]]
        found = await dots.nearest([[3]], k=2)
        with pytest.raises(RuntimeError, match=r"handle\.run"):
            found.to_sparse()
        assert (await dots.run(lambda _, hits: hits.to_sparse(), found)).shape == (1, 9000)
        async for _ in dots:
            break
        freed = weakref.ref(dots._blocking)
        del dots, found
        await asyncio.sleep(0.01)
        gc.collect()
        assert freed() is None  # No greenlet is left holding it.

    run(test)


def test_pipelines(run):
    async def test(client):
        ages = await zset.NumericIndex.on_async(client, "ages", shards=4)
        key = f"user:{await ages.hash_tag('cy')}"
        async with client.pipeline(transaction=True) as pipe:
            for age in 40, 41:
                pipe.set(key, age)
                await ages.add([age], ["cy"], pipeline=pipe)
                assert await ages.get("cy") != age
                assert await pipe.execute() == [True, 1]
                assert await ages.get("cy") == age
        pipe = client.pipeline(transaction=False)
        await ages.add([1, 2], ["ann", "bob"], pipeline=pipe)
        await ages.remove(["ann", "cy"], pipeline=pipe)
        await pipe.execute()
        assert await ages.items() == [("bob", 2)]

    run(test)


@pytest.mark.parametrize("name", [n for n in zset.__all__ if hasattr(getattr(zset, n), "on")])
def test_each_class_has_the_names_of_its_blocking_handle(name, run, place):
    cls = getattr(zset, name)
    given = {"SpatialIndex": [([0], [9])], "CompositeIndex": [{"a": int}]}.get(name, [])
    assert inspect.signature(cls.on_async) == inspect.signature(cls.on)

    async def test(client):
        handle, blocking = (
            await cls.on_async(client, "x", *given),
            cls.on(place.client, "x", *given),
        )
        for name in (name for name in dir(blocking) if name[0] != "_"):
            expected, found = getattr(blocking, name), getattr(handle, name)
            assert name in dir(handle)
            if not callable(expected):
                assert (await found if inspect.iscoroutine(found) else found) == expected
            elif name not in ("keys", "values", "items"):
                assert found.__doc__ == expected.__doc__
        await zset.remote.drop_async(client, "x")
        assert not list(place.client.scan_iter())

    run(test)


def test_mistakes_are_named(run, place):
    async def test(client):
        ages = await zset.NumericIndex.on_async(client, "ages")
        for misuse in len, list, operator.itemgetter(1), lambda ages: 1 in ages, copy.copy:
            with pytest.raises(TypeError, match="await"):
                misuse(ages)
        for message, call in {
            r"blocking client, use on\(\)": zset.GeoIndex.on_async(place.client, "a"),
            "not be a pipeline": zset.GeoIndex.on_async(client.pipeline(), "a"),
            "an asyncio client": ages.add([1], pipeline=place.client.pipeline()),
        }.items():
            with pytest.raises(TypeError, match=message):
                await call

    run(test)


def test_the_docstrings(run):
    names = {"zset": zset}
    for function in zset.Leaderboard.on_async, zset.remote.drop_async:
        exec(doctest.DocTestParser().get_examples(function.__doc__)[0].source, names)
    assert run(names["play"]) == 5
    run(names["start_again"])
    assert run(names["play"]) == 5


def test_the_blocking_classes_need_no_greenlet(client, port):
    program = (
        "import sys, redis, zset; sys.modules['greenlet'] = None;"
        f"print(zset.Leaderboard.on(redis.Redis('127.0.0.1', {port}), 'b').incr('ann'));"
        "zset.Leaderboard.on_async(None, 'b').send(None)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "1\n" and "extra 'asyncio'" in done.stderr
