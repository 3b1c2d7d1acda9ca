"""The indexes and patterns on Redis, Valkey or Redis Cluster. Each class's `on` leads here."""

from zset.extras import needing

with needing("redis-py", "on()", extra="redis", requirement="'redis[hiredis]'"):
    import redis  # noqa: F401

from zset.remote.shards import drop
from zset.remote.wire import MissingKeyError

__all__ = ["MissingKeyError", "drop"]
