"""The indexes and patterns on Redis, Valkey or Redis Cluster. Each class's `on` leads here."""

try:
    import redis  # noqa: F401
except ImportError as error:
    raise ImportError(
        "on() needs redis-py: pip install 'redis[hiredis]', or '.[redis]' in a checkout of zset"
    ) from error

from zset.remote.shards import drop
from zset.remote.wire import MissingKeyError

__all__ = ["MissingKeyError", "drop"]
