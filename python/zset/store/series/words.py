"""Reading the words of the time-series commands."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from zset.store.arguments import INT_MAX, Options, at_least, encode, parse_options, to_float
from zset.store.errors import ResponseError

LIST = -1  # The size of an option whose arguments run up to the next option.


class Data(bytes):
    """A word that is never taken for the name of an option."""


def to_options(words: Sequence[Any], sizes: Mapping[bytes, int]) -> Options:
    """As `parse_options`, with lists. LABELS takes every word that is left."""
    given: Options = {}
    at = 0
    while at < len(words):
        name = encode(words[at]).upper()
        end = at + 1 + sizes.get(name, 0)
        if sizes.get(name) == LIST:
            end = len(words) if name == b"LABELS" else at + 1
            while end < len(words) and not _is_option(words[end], sizes):
                end += 1
            given[name] = words[at + 1 : end]
        else:
            given |= parse_options(words[at:end], sizes)
        at = end
    return given


def _is_option(word: Any, sizes: Mapping[bytes, int]) -> bool:
    return type(word) is not Data and encode(word).upper() in sizes


def to_time(word: Any, message: str = "invalid timestamp, must be a nonnegative integer") -> int:
    if type(word) is int and 0 <= word <= INT_MAX:
        return word
    return at_least(0, word, f"TSDB: {message}")


def is_sign(word: Any, sign: bytes) -> bool:
    return type(word) is not int and encode(word) == sign


def to_span(start: Any, end: Any) -> tuple[int, int]:
    low = 0 if is_sign(start, b"-") else to_time(start, "wrong fromTimestamp")
    return low, INT_MAX if is_sign(end, b"+") else to_time(end, "wrong toTimestamp")


def to_value(word: Any) -> float:
    value = word if type(word) is float else to_float(word, "TSDB: invalid value")
    if not math.isfinite(value):
        raise ResponseError("TSDB: invalid value")
    if type(word) is int and value != word:
        raise ResponseError(f"TSDB: invalid value: float64 cannot hold {word} exactly")
    return value


def plain(words: Sequence[Any]) -> list[Any]:
    """The words, with NumPy's numbers as Python's."""
    return [word.item() if isinstance(word, np.number) else word for word in words]
