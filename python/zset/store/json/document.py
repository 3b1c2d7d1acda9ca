"""A JSON document as a key holds it, and its text."""

from __future__ import annotations

import json
import marshal
import math
import sys
from collections.abc import Iterator
from typing import Any

from zset.paths import MAX_DEPTH
from zset.store.errors import ResponseError

TOO_DEEP = f"recursion limit exceeded: a document may be {MAX_DEPTH} levels deep"


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text:.40} is not a finite number")
    return number


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
_write = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _parse(text: str) -> Any:
    """`decode`, less its search for white space where there is none: a third of a short parse."""
    if text[:1].isspace() or text[-1:].isspace():
        return _DECODER.decode(text)
    value, end = _DECODER.raw_decode(text)
    return value if end == len(text) else _DECODER.decode(text)  # To raise its error.


def _levels(value: Any) -> Iterator[list[Any]]:
    """The value, then its children, then theirs."""
    level = [value]
    while level:
        yield level
        parents, level = level, []
        for parent in parents:
            if type(parent) is dict or type(parent) is list:
                level += parent.values() if type(parent) is dict else parent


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
        for above, level in enumerate(_levels(value), depth):
            if above >= MAX_DEPTH and not {dict, list}.isdisjoint(map(type, level)):
                raise ResponseError(TOO_DEEP)
    return value


def as_text(value: Any) -> bytes:
    return _write(value).encode()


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
        for level in _levels(self.holder):
            names = [name for value in level if type(value) is dict for name in value]
            size += sum(map(sys.getsizeof, level + names))
        return size
