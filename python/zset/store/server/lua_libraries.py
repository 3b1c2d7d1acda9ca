"""The parts of a script's `struct`, `bit` and `cjson` that Python's own libraries can do."""

from __future__ import annotations

import json
import math
import operator
import re
import struct
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any, Literal, NamedTuple

MAX_JSON_DEPTH = 200

_INTEGER_SIZES = {"b": 1, "h": 2, "i": 4, "l": 8, "t": 8}
_OTHER_SIZES = {"x": 1, "c": 1, "s": 0, "f": 4, "d": 8}
_MASK = 2**32 - 1


class BadArgumentError(Exception):
    """It becomes an error in Lua, which a script may catch."""


def _to_number(value: Any) -> float:
    """As in Lua, a string may stand for a number."""
    try:
        if type(value) in (int, float, bytes):
            return float(value)
    except ValueError:
        pass
    raise BadArgumentError("bad argument (number expected)")


def _to_integer(value: Any) -> int:
    number = _to_number(value)
    return int(number) if math.isfinite(number) else 0


def _to_string(value: Any) -> bytes:
    if type(value) in (int, float):
        return b"%.14g" % value
    if type(value) is not bytes:
        raise BadArgumentError("bad argument (string expected)")
    return value


class _Item(NamedTuple):
    """One option of a `struct` format."""

    code: str
    size: int
    order: Literal["little", "big"]
    alignment: int

    @property
    def float_format(self) -> str:
        return ("<" if self.order == "little" else ">") + self.code


@lru_cache(256)
def _to_items(format: bytes) -> list[_Item]:
    items, widest = [], 1
    order: Literal["little", "big"] = "little"
    for option in re.findall(r"[iIc!]\d{0,9}|[^ ]", format.decode("latin-1")):
        code, digits = option[0], option[1:]
        if code in "<>=":
            order = "big" if code == ">" else "little"
        elif code == "!":
            widest = int(digits or 8)
        elif code in _OTHER_SIZES or code in "bBhHiIlLT":
            size = int(digits or _OTHER_SIZES.get(code, _INTEGER_SIZES.get(code.lower(), 0)))
            if code in "iI" and size > 32:
                raise BadArgumentError(f"integral size {size} is larger than limit of 32")
            items.append(_Item(code, size, order, 1 if code == "c" else max(min(size, widest), 1)))
        else:
            raise BadArgumentError(f"bad argument #1 (invalid format option '{code}')")
    return items


def pack(format: Any = None, *values: Any) -> bytes:
    packed, rest = bytearray(), iter(values)
    for item in _to_items(_to_string(format)):
        code, size, order, alignment = item
        packed += bytes(-len(packed) % alignment)
        if code == "x":
            packed += b"\0"
        elif code in "fd":
            number = _to_number(next(rest, None))
            try:
                packed += struct.pack(item.float_format, number)
            except OverflowError:
                packed += struct.pack(item.float_format, number * math.inf)
        elif code in "cs":
            text = _to_string(next(rest, None))
            if len(text) < size:
                raise BadArgumentError("bad argument (string too short)")
            packed += text + b"\0" if code == "s" else text[: size or None]
        else:
            packed += (_to_integer(next(rest, None)) % 256**size).to_bytes(size, order)
    return bytes(packed)


def unpack(format: Any = None, data: Any = None, start: Any = None, *_: Any) -> tuple[Any, ...]:
    """The values, and then the position after them, counted from 1."""
    data, at = _to_string(data), 0 if start is None else _to_integer(start) - 1
    if at < 0:
        raise BadArgumentError("bad argument #3 (offset must be 1 or greater)")
    values: list[Any] = []
    for item in _to_items(_to_string(format)):
        code, size, order, alignment = item
        at += -at % alignment
        if code == "c" and not size:  # The value before gives the size.
            size = _to_integer(values.pop() if values else None)
        elif code == "s":
            size = data.find(b"\0", at) + 1 - at
        if size < (code == "s") or at + size > len(data):
            raise BadArgumentError("bad argument #2 (data string too short)")
        part, at = data[at : at + size], at + size
        if code in "fd":
            values += struct.unpack(item.float_format, part)
        elif code in "cs":
            values.append(part[:-1] if code == "s" else part)
        elif code != "x":
            values.append(float(int.from_bytes(part, order, signed=code.islower())))
    return (*values, at + 1)


def _signed(bits: int) -> int:
    return (bits + 2**31 & _MASK) - 2**31


def _to_hex(bits: int, count: int = 8) -> bytes:
    count = _signed(count)
    digits = (b"%08X" if count < 0 else b"%08x") % bits
    return digits[max(8 - abs(count), 0) :]


_FOLDS = {b"band": operator.and_, b"bor": operator.or_, b"bxor": operator.xor}
_BIT: dict[bytes, Callable[..., int]] = {
    b"tobit": lambda bits: bits,
    b"bnot": operator.invert,
    b"bswap": lambda bits: int.from_bytes(bits.to_bytes(4, "big"), "little"),
    b"lshift": lambda bits, by: bits << by % 32,
    b"rshift": lambda bits, by: bits >> by % 32,
    b"arshift": lambda bits, by: _signed(bits) >> by % 32,
    b"rol": lambda bits, by: bits << by % 32 | bits >> -by % 32,
    b"ror": lambda bits, by: bits >> by % 32 | bits << -by % 32,
}


def bit(name: bytes, first: Any = None, *others: Any) -> int | bytes:
    """An operation on 32 bits. Each operand is rounded, and wraps round."""
    numbers = map(_to_number, (first, *others))
    operands = [round(number) & _MASK if math.isfinite(number) else 0 for number in numbers]
    if name == b"tohex":
        return _to_hex(*operands[:2])
    if name in _FOLDS:
        return _signed(reduce(_FOLDS[name], operands))
    count = 1 if name in (b"tobit", b"bnot", b"bswap") else 2
    if len(operands) < count:
        raise BadArgumentError("bad argument #2 (number expected)")
    return _signed(_BIT[name](*operands[:count]))


def decode_json(text: Any, null: Any) -> Any:
    """Strings come as bytes, which need not be UTF-8, and numbers as floats."""

    def converted(value: Any, depth: int) -> Any:
        if depth > MAX_JSON_DEPTH:
            raise RecursionError
        if type(value) is str:
            return value.encode(errors="surrogateescape")
        if type(value) is list:
            return [converted(item, depth + 1) for item in value]
        if type(value) is dict:
            return {converted(name, 0): converted(item, depth + 1) for name, item in value.items()}
        return null if value is None else value

    try:
        source = _to_string(text).decode(errors="surrogateescape")
        return converted(json.loads(source, parse_int=float, strict=False), 0)
    except RecursionError:
        raise BadArgumentError("Found too many nested data structures") from None
    except ValueError as error:
        raise BadArgumentError(f"Expected a JSON value: {error}") from None
