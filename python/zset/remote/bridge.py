"""Running the blocking classes on an event loop, in greenlets.

A call runs in a greenlet of its own, over a `BlockingClient`. To do I/O the greenlet hands
redis-py's coroutine to the calling task, which awaits it and switches back with the result, or
throws in the exception. So cancellation unwinds a call just as a lost connection does.
"""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from inspect import iscoroutine
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, proxy

import redis.asyncio
from redis.asyncio.client import Pipeline
from redis.asyncio.cluster import ClusterPipeline

from zset.extras import needing
from zset.remote import wire

with needing("greenlet", "on_async()", extra="asyncio"):
    from greenlet import getcurrent, greenlet

MAX_CALLS_AT_ONCE = 50  # On one connection pool. More would not keep an event loop any busier.

Result = TypeVar("Result")

_END = object()
_semaphores: WeakKeyDictionary[Any, tuple[object, asyncio.Semaphore]] = WeakKeyDictionary()
_pipelines: WeakKeyDictionary[Any, BlockingPipeline] = WeakKeyDictionary()


class _Worker(greenlet):
    """Switches to its parent with each coroutine that it needs awaited."""

    def __init__(self, function: Callable[[], Any]) -> None:
        super().__init__(function)
        self.gr_context = contextvars.copy_context()
        self.gr_context.run(wire.sleep.set, lambda seconds: _wait(asyncio.sleep(seconds)))

    async def advance(self) -> Any:
        """Run it until it returns, or switches back with something other than a coroutine."""
        self.parent = getcurrent()
        request = self.switch()
        while not self.dead and iscoroutine(request):
            try:
                reply = await request
            except BaseException as error:
                request = self.throw(type(error), error, error.__traceback__)
            else:
                request = self.switch(reply)
        return request


def _to_task(value: Any) -> Any:
    task: Any = getcurrent().parent  # A worker that referred to itself could never be freed.
    return task.switch(value)


def _wait(result: Any) -> Any:
    """Resolve a coroutine. A pipeline is awaitable too, but awaiting one can empty it."""
    if not iscoroutine(result):
        return result
    if not isinstance(getcurrent(), _Worker):
        result.close()
        raise RuntimeError(
            "this needs a reply from Redis, but the client is asynchronous; call it inside "
            "`await handle.run(lambda blocking: ...)`"
        )
    return _to_task(result)


class _Blocking(wire.Bridged):
    def __init__(self, target: Any) -> None:
        self.target = target

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.target, name)
        if not callable(found):
            return found
        return lambda *arguments, **options: _wait(found(*arguments, **options))


class BlockingPipeline(_Blocking):
    """An asyncio pipeline with the interface of a blocking one."""

    @staticmethod
    def of(pipeline: object) -> BlockingPipeline:
        """The same wrapper for as long as a user's pipeline lives, so that it keeps one writer."""
        if not isinstance(pipeline, (Pipeline, ClusterPipeline)):
            raise TypeError(
                f"pipeline must come from an asyncio client, not {wire.kind_of(pipeline)}"
            )
        return _pipelines.setdefault(pipeline, BlockingPipeline(proxy(pipeline)))

    def __enter__(self) -> BlockingPipeline:
        _wait(self.target.__aenter__())
        return self

    def __exit__(self, *error: object) -> None:
        _wait(self.target.__aexit__(*error))

    def __len__(self) -> int:
        return len(self.target)


class BlockingClient(_Blocking):
    """An asyncio client with the interface of a blocking one, inside `call` and `iterate`."""

    def __init__(self, client: Any) -> None:
        if isinstance(client, (Pipeline, ClusterPipeline)):
            raise TypeError(
                "client must not be a pipeline: pass that to add or remove, as pipeline="
            )
        self._pool: object
        if isinstance(client, redis.asyncio.RedisCluster):
            self._pool, connections = client, client.connection_kwargs["max_connections"]
        elif isinstance(client, redis.asyncio.Redis):
            self._pool, connections = client.connection_pool, client.connection_pool.max_connections
        else:
            raise TypeError(
                "client must be a redis.asyncio.Redis or a redis.asyncio.RedisCluster, not "
                f"{wire.kind_of(client)}; for a blocking client, use on()"
            )
        self._calls_at_once = max(1, min(connections // 2, MAX_CALLS_AT_ONCE))
        super().__init__(client)

    def pipeline(self, **options: Any) -> BlockingPipeline:
        return BlockingPipeline(self.target.pipeline(**options))

    def scan_iter(self, **options: Any) -> Iterator[Any]:
        async def next_key() -> Any:
            return await anext(keys, _END)

        keys = self.target.scan_iter(**options)
        return iter(lambda: _wait(next_key()), _END)

    def _turn(self) -> asyncio.Semaphore:
        """Return the semaphore that limits concurrent calls to half of the connection pool.

        A pool raises when it has no connection left. The limit also bounds the number of writers,
        for each of which a shard keeps replies.
        """
        loop, held = asyncio.get_running_loop(), _semaphores.get(self._pool)
        if held is None or held[0] is not loop:
            held = _semaphores[self._pool] = loop, asyncio.Semaphore(self._calls_at_once)
        return held[1]

    async def call(self, function: Callable[[], Result]) -> Result:
        async with self._turn():
            result: Result = await _Worker(function).advance()
        return result

    async def iterate(self, make_items: Callable[[], Iterable[Any]]) -> AsyncIterator[Any]:
        def hand_over() -> None:
            for item in make_items():
                _to_task(item)

        worker, turn = _Worker(hand_over), self._turn()
        while True:
            async with turn:
                item = await worker.advance()
            if worker.dead:
                return
            yield item
