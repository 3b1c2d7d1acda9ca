"""The Store's errors. If redis-py is installed they are its classes, so `except` still works."""

from __future__ import annotations

__all__ = ["ClusterCrossSlotError", "DataError", "RedisError", "ResponseError", "WatchError"]

try:
    from redis.exceptions import (
        ClusterCrossSlotError,
        DataError,
        RedisError,
        ResponseError,
        WatchError,
    )
except ImportError:

    class RedisError(Exception):  # type: ignore[no-redef]
        """Any error of a Store."""

    class ResponseError(RedisError):  # type: ignore[no-redef]
        """A command was refused, as a server would refuse it."""

    class DataError(RedisError):  # type: ignore[no-redef]
        """The arguments are invalid, so no command was run."""

    class WatchError(RedisError):  # type: ignore[no-redef]
        """A watched key changed, so the transaction did not run."""

    class ClusterCrossSlotError(ResponseError):  # type: ignore[no-redef]
        """The keys of one request are in more than one slot."""


class UnsupportedCommandError(ResponseError, NotImplementedError):
    """The Store does not have this command or option."""


SYNTAX = "syntax error"
WRONG_TYPE = "WRONGTYPE Operation against a key holding the wrong kind of value"
NO_SUCH_KEY = "no such key"


def wrong_arity(name: str) -> ResponseError:
    return ResponseError(f"wrong number of arguments for '{name.lower()}' command")


def invalid_expiry(name: str) -> ResponseError:
    return ResponseError(f"invalid expire time in '{name}' command")


def unsupported(name: str, through_client: bool = False) -> UnsupportedCommandError:
    advice = "'s own methods: use store.client()" if through_client else ""
    return UnsupportedCommandError(f"{name} is not supported by zset.Store{advice}")
