"""The indexes and patterns on Redis, Valkey or Redis Cluster. Each class's `on` leads here."""

from zset.extras import needing

with needing("redis-py", "on()", extra="redis", requirement="'redis[hiredis]'"):
    import redis  # noqa: F401

from zset.remote.shards import drop
from zset.remote.wire import Client, MissingKeyError

__all__ = ["MissingKeyError", "drop", "drop_async"]


async def drop_async(client: Client, name: str) -> None:
    """Delete an object from Redis as `drop` does, but through an asyncio client.

    It scans every node, in O(all their keys).

    Parameters
    ----------
    client : redis.asyncio.Redis or redis.asyncio.RedisCluster
        The connection.
    name : str
        The name that was given to `on_async`.

    Examples
    --------
    >>> async def start_again(client):
    ...     await zset.remote.drop_async(client, "board")
    """
    from zset.remote.bridge import BlockingClient

    bridged = BlockingClient(client)
    await bridged.call(lambda: drop(bridged, name))
