"""Reading a command's arguments.

redis-py turns every argument into bytes, and the server parses them. Each function here gives the
result of both steps, and skips the bytes where they could make no difference. Plain loops
stand where a comprehension or `map` would read better: on a few words they take half the time.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from zset.store.errors import SYNTAX, DataError, ResponseError

Value = str | bytes | bytearray | memoryview | int | float
Values = Value | Iterable[Value]
Options = dict[bytes, Any]

INT_MAX = 2**63 - 1
INT_MIN = -(2**63)
NOT_INTEGER = "value is not an integer or out of range"
NOT_FLOAT = "value is not a valid float"
NOT_POSITIVE = "value is out of range, must be positive"

_TEXTS = (str, bytes, bytearray, memoryview)
_ZERO = ord("0")
_INTEGER = re.compile(rb"-?[1-9][0-9]{0,18}|0").fullmatch
DECIMAL = re.compile(rb"(?i)[+-]?(?:(\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)").fullmatch


def encode(value: Any) -> bytes:
    if type(value) is str:
        return value.encode()
    if type(value) is bytes:
        return value
    if type(value) is int:
        return b"%d" % value
    if isinstance(value, (int, float)) and type(value) is not bool:
        return repr(value).encode()
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(memoryview(value))
    if isinstance(value, str):
        return value.encode()
    raise DataError(
        f"Invalid input of type: '{type(value).__name__}'. "
        "Convert to a bytes, string, int or float first."
    )


def encode_all(values: Iterable[Any]) -> list[bytes]:
    encoded = []
    for value in values:
        encoded.append(encode(value))
    return encoded


def to_text(value: Any) -> str:
    """An argument as a message shows it."""
    return encode(value).decode(errors="replace")


def to_int(value: Any, message: str = NOT_INTEGER) -> int:
    if type(value) is int:
        if -(10**9) < value < 10**9:  # Small integers compare faster than those of 64 bits.
            return value
        number = value
    else:
        text = value if type(value) is bytes else encode(value)
        if len(text) < 19 and text.isdigit() and text[0] != _ZERO:
            return int(text)
        if not _INTEGER(text):
            raise ResponseError(message)
        number = int(text)
    if INT_MIN <= number <= INT_MAX:
        return number
    raise ResponseError(message)


def at_least(least: int, value: Any, message: str) -> int:
    number = to_int(value, message)
    if number < least:
        raise ResponseError(message)
    return number


def to_negatable(value: Any) -> int:
    """An integer whose sign is a direction, and whose size is a count."""
    number = to_int(value)
    if number == INT_MIN:
        raise ResponseError(f"value is out of range, value must between {-INT_MAX} and {INT_MAX}")
    return number


def to_float(value: Any, message: str = NOT_FLOAT) -> float:
    """Never NaN. A decimal that would round to zero or to infinity is refused."""
    if type(value) is float and value == value:
        return value
    if type(value) is int and INT_MIN <= value <= INT_MAX:
        return float(value)
    if match := DECIMAL(encode(value)):
        number = float(match[0])
        if 0 < abs(number) < math.inf or not (match[1] or b"").strip(b"0."):
            return number
    raise ResponseError(message)


def to_choice(value: Any, *choices: bytes) -> bytes:
    word = encode(value).upper()
    if word not in choices:
        raise ResponseError(SYNTAX)
    return word


def to_window(start: Any, end: Any, size: int) -> tuple[int, int]:
    """Redis's two positions, both included and negative from the end, as a slice within `size`."""
    first, last = to_int(start), to_int(end)
    if first < 0:
        first = first + size if first > -size else 0
    stop = last + size + 1 if last < 0 else last + 1 if last < size else size
    return (first, stop) if first < stop else (0, 0)


def parse_options(words: Sequence[Any], sizes: Mapping[bytes, int]) -> Options:
    """Map each option given to True, its argument or its arguments, as `sizes` counts them."""
    given: Options = {}
    at, end = 0, len(words)
    while at < end:
        word = words[at]
        if type(word) is not bytes or word not in sizes:
            word = to_choice(word, *sizes)
        size = sizes[word]
        at += size + 1
        if at > end:
            raise ResponseError(SYNTAX)
        given[word] = True if not size else words[at - 1] if size == 1 else words[at - size : at]
    return given


def refuse_together(given: Options, *words: bytes) -> None:
    if len(given.keys() & words) > 1:
        raise ResponseError(SYNTAX)


def to_draw(words: Sequence[Any], option: bytes) -> tuple[int, bool]:
    """The count of a command that draws at random, and whether `option` follows it."""
    count = to_negatable(words[0])
    if [encode(word).upper() for word in words[1:]] not in ([], [option]):
        raise ResponseError(SYNTAX)
    if len(words) > 1 and abs(count) > INT_MAX // 2:
        raise ResponseError("value is out of range")
    return count, len(words) > 1


def to_multi_pop(words: Sequence[Any], *ends: bytes) -> tuple[list[bytes], bytes, int]:
    """The keys, the end and the count of LMPOP or ZMPOP."""
    at = at_least(1, words[0], "numkeys should be greater than 0") + 1
    if at >= len(words):
        raise ResponseError(SYNTAX)
    end = to_choice(words[at], *ends)
    count = parse_options(words[at + 1 :], {b"COUNT": 1}).get(b"COUNT", 1)
    return encode_all(words[1:at]), end, at_least(1, count, "count should be greater than 0")


def to_pairs(words: Sequence[Any]) -> dict[bytes, bytes]:
    """Names and values in turn. The last of a repeated name wins."""
    pairs, rest = {}, iter(words)
    for name in rest:
        key = encode(name)
        pairs[key] = encode(next(rest))
    return pairs


# The other direction: from a method's arguments to a command's words.


def listed(first: Any, more: Iterable[Any] = ()) -> list[Any]:
    """Values that may come one by one, or with an iterable first."""
    if type(first) is list or (not isinstance(first, _TEXTS) and isinstance(first, Iterable)):
        return [*first, *more]
    return [first, *more]


def flattened(pairs: Iterable[Iterable[Any]]) -> list[Any]:
    words: list[Any] = []
    for pair in pairs:
        words += pair
    return words


def flags(**chosen: object) -> list[bytes]:
    words = []
    for name in chosen:
        if chosen[name]:
            words.append(name.upper().encode())
    return words


def named(**values: Any) -> list[Any]:
    """The name and the value of each option that is not None."""
    words: list[Any] = []
    for name in values:
        if values[name] is not None:
            words += name.upper().encode(), values[name]
    return words


def optional(value: Any) -> tuple[Any, ...]:
    return () if value is None else (value,)


def exclusive(*names: str) -> DataError:
    *others, last = (f"``{name}``" for name in names)
    return DataError(f"{', '.join(others)}, and {last} are mutually exclusive.")
