"""A JSON document as a key holds it, and its text."""

from __future__ import annotations

import json
import marshal
import math
import sys
from typing import Any

from zset.paths import MAX_DEPTH, levels
from zset.store.errors import ResponseError

TOO_DEEP = f"recursion limit exceeded: a document may be {MAX_DEPTH} levels deep"


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text:.40} is not a finite number")
    return number


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
_write = json.JSONEncoder(separators=(",", ":"), check_circular=False, ensure_ascii=False).encode


def _parse(text: str) -> Any:
    """As `decode`, but skips its search for white space, a third of a short parse's time."""
    if text[:1].isspace() or text[-1:].isspace():
        return _DECODER.decode(text)
    value, end = _DECODER.raw_decode(text)
    return value if end == len(text) else _DECODER.decode(text)  # To raise its error.


def from_text(text: bytes, depth: int = 0) -> Any:
    """A new value, to be put inside `depth` objects and arrays."""
    try:
        value = _parse(text.decode())
    except RecursionError:
        raise ResponseError(TOO_DEEP) from None
    except ValueError as error:
        raise ResponseError(f"expected a JSON value: {error}") from None
    allowed = MAX_DEPTH - depth
    if len(text) > 2 * allowed and text.count(b"[") + text.count(b"{") > allowed:
        for above, level in enumerate(levels(value), depth):
            if above >= MAX_DEPTH and not {dict, list}.isdisjoint(map(type, level)):
                raise ResponseError(TOO_DEEP)
    return value


def as_text(value: Any) -> bytes:
    return _write(value).encode("utf-8", "backslashreplace")  # JSON's escape for a lone surrogate.


class Document:
    """The root is in a list, so that it has a place like any other value. No part is shared."""

    __slots__ = ("holder",)

    def __init__(self, root: Any) -> None:
        self.holder = [root]

    def copy(self) -> Document:
        return Document(marshal.loads(marshal.dumps(self.holder[0])))  # A quick deep copy.

    @property
    def nbytes(self) -> int:
        size = sys.getsizeof(self)
        for level in levels(self.holder):
            names = [name for value in level if type(value) is dict for name in value]
            size += sum(map(sys.getsizeof, level + names))
        return size


def laid_out(value: Any, indent: bytes, newline: bytes, space: bytes, depth: int = 1) -> bytes:
    """As `as_text`, with JSON.GET's white space."""
    if not value or type(value) not in (dict, list):
        return as_text(value)
    is_object = type(value) is dict
    names = [as_text(name) + b":" + space for name in value] if is_object else [b""] * len(value)
    lines = [
        newline + indent * depth + name + laid_out(item, indent, newline, space, depth + 1)
        for name, item in zip(names, value.values() if is_object else value)
    ]
    inside = b",".join(lines) + newline + indent * (depth - 1)
    return b"{%b}" % inside if is_object else b"[%b]" % inside
