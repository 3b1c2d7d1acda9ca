"""Each class's `on_async`, made from its `on`. Redis and greenlet are imported on first use."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

if TYPE_CHECKING:
    from zset.remote.handle import AsyncHandle

Handle = TypeVar("Handle")
Arguments = ParamSpec("Arguments")


def asynchronous(
    on: Callable[Arguments, Handle],
) -> staticmethod[Arguments, Coroutine[Any, Any, AsyncHandle[Handle]]]:
    """Return a static coroutine function with the parameters of `on`."""

    async def on_async(client: Any, *arguments: Any, **options: Any) -> AsyncHandle[Handle]:
        """Open or create it on Redis as `on` does, but through an asyncio client. O(shards).

        `client` is a `redis.asyncio.Redis` or a `redis.asyncio.RedisCluster`, and the other
        parameters are those of `on`. Await the call, and each method of the handle that it returns.

        >>> async def play(client):
        ...     board = await zset.Leaderboard.on_async(client, "board")
        ...     return await board.incr("ann", 5)
        """
        from zset.remote.bridge import BlockingClient
        from zset.remote.handle import AsyncHandle

        bridged = BlockingClient(client)
        return AsyncHandle(
            bridged, await bridged.call(lambda: opener(bridged, *arguments, **options))
        )

    opener: Callable[..., Handle] = on
    made: Any = on_async
    made.__wrapped__ = on  # For inspect.signature.
    return staticmethod(made)
