"""Redis's keys and data types in process, behind redis-py's method names.

This folder has the keyspace and what runs commands on it. The commands are in `commands`, `json`,
`series` and `search`. `server` offers them to redis-py's own clients.

Each family of commands is one module in two halves. Functions in capitals take a command's words
as a server does, and run on a `Keyspace`. A class gives redis-py's methods, which build the words.
"""

from zset.store.errors import (
    ClusterCrossSlotError,
    DataError,
    RedisError,
    ResponseError,
    UnsupportedCommandError,
    WatchError,
)
from zset.store.pipeline import Pipeline
from zset.store.slots import key_slot
from zset.store.store import Store

__all__ = [
    "ClusterCrossSlotError",
    "DataError",
    "Pipeline",
    "RedisError",
    "ResponseError",
    "Store",
    "UnsupportedCommandError",
    "WatchError",
    "key_slot",
]
