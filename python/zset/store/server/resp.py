"""Replies in the types of the Redis protocol, RESP.

A reply is bytes or str, an int or a bool, a float (a double), None, an error, a dict (a map), a
set, one of the classes here, or any other iterable (an array). It is written for RESP3, and
`rendered` gives what a parser would make of it in either version.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import Any

from zset.store.errors import (
    WRONG_TYPE,
    ClusterCrossSlotError,
    ResponseError,
    UnsupportedCommandError,
)
from zset.store.replies import score_text


class Status(bytes):
    """A simple string, which a script tells from a bulk one."""


class Pairs(list[Any]):
    """An array of pairs, which RESP2 flattens."""


class Push(list[Any]):
    """What a subscriber is sent."""


class CodedError(ResponseError):
    """An error whose text starts with its own code, where any other's is ERR."""


OK = Status(b"OK")


def error_line(error: Exception) -> str:
    """An error as a server writes it."""
    text = str(error)
    if isinstance(error, CodedError) or text == WRONG_TYPE:
        return text
    return f"CROSSSLOT {text}" if isinstance(error, ClusterCrossSlotError) else f"ERR {text}"


def rendered(
    reply: Any,
    resp3: bool,
    text: Callable[[bytes], Any],
    parse_error: Callable[[str], Exception],
) -> Any:
    """`text` is applied to each string."""
    kind = type(reply)
    if kind is bytes:
        return text(reply)
    if kind is int or reply is None:
        return reply
    if kind is float:
        return reply if resp3 else text(score_text(reply).encode())
    if kind is Status or kind is str:
        return text(reply.encode() if kind is str else bytes(reply))
    if kind is bool:
        return int(reply)
    if isinstance(reply, Exception):
        return reply if kind is UnsupportedCommandError else parse_error(error_line(reply))
    if kind is dict or (kind is Pairs and not resp3):
        reply = chain.from_iterable(reply.items() if kind is dict else reply)
    items = [
        text(item) if type(item) is bytes else rendered(item, resp3, text, parse_error)
        for item in reply
    ]
    if kind is dict and resp3:
        names = iter(items)
        return {name: next(names) for name in names}
    return items
