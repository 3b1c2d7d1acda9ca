"""Commands on strings that hold numbers. Hashes share their arithmetic."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from zset.store.arguments import (
    INT_MAX,
    INT_MIN,
    NOT_FLOAT,
    NOT_INTEGER,
    Options,
    Value,
    encode,
    flags,
    named,
    parse_options,
    refuse_together,
    to_float,
    to_int,
)
from zset.store.command import Family, command
from zset.store.commands.times import TIME_OPTIONS, Duration, Moment, deadline_in, expiry_words
from zset.store.errors import DataError, ResponseError
from zset.store.keyspace import Keyspace

_INCREX_OPTIONS = {**TIME_OPTIONS, b"PERSIST": 0, b"ENX": 0, b"SATURATE": 0} | dict.fromkeys(
    [b"BYINT", b"BYFLOAT", b"LBOUND", b"UBOUND"], 1
)


def add_integer(text: bytes | None, amount: int, message: str) -> int:
    total = amount if text is None else to_int(text, message) + amount
    if INT_MIN <= total <= INT_MAX:
        return total
    raise ResponseError("increment or decrement would overflow")


def to_long_double(value: Any, message: str = NOT_FLOAT) -> np.longdouble:
    """Redis adds in C's long double, which is why 0.1 and 0.2 make 0.3 there."""
    if type(value) is float and value == value:
        return np.longdouble(repr(value))
    text = value if type(value) is bytes else encode(value)
    # A short, plain decimal is valid and in range, and the full check would double its cost.
    if len(text) > 300 or not text.removeprefix(b"-").replace(b".", b"", 1).isdigit():
        to_float(text, message)
    return np.longdouble(text)


def add_float(text: bytes | None, amount: np.longdouble, message: str) -> bytes:
    old = to_long_double(b"0" if text is None else text, message)
    if math.isinf(old) or math.isinf(amount):
        raise ResponseError("increment would produce NaN or Infinity")
    return _to_text(old + amount)


def _to_text(number: np.longdouble) -> bytes:
    text = np.format_float_positional(number, precision=17, unique=False, trim="-")
    return b"0" if text == "-0" else text.encode()


@command()
def INCRBY(db: Keyspace, key: Any, amount: Any) -> int:
    key, amount = encode(key), to_int(amount)
    total = add_integer(db.string(key), amount, NOT_INTEGER)
    db.put(key, b"%d" % total)
    return total


@command()
def DECRBY(db: Keyspace, key: Any, amount: Any) -> Any:
    amount = to_int(amount)
    if amount == INT_MIN:
        raise ResponseError("decrement would overflow")
    return INCRBY.run(db, key, -amount)


@command()
def INCR(db: Keyspace, key: Any) -> Any:
    return INCRBY.run(db, key, 1)


@command()
def DECR(db: Keyspace, key: Any) -> Any:
    return INCRBY.run(db, key, -1)


@command(bare=float)
def INCRBYFLOAT(db: Keyspace, key: Any, amount: Any) -> bytes:
    key = encode(key)
    total = add_float(db.string(key), to_long_double(amount), NOT_FLOAT)
    db.put(key, total)
    return total


def _step_and_bounds(given: Options) -> tuple[Any, Any, Any]:
    by_float = b"BYFLOAT" in given
    parse = to_long_double if by_float else to_int
    fault = "is not a valid float" if by_float else "is not an integer or out of range"
    step = parse(given.get(b"BYFLOAT" if by_float else b"BYINT", 1), f"Increment {fault}")
    if math.isinf(step):
        raise ResponseError("BYFLOAT increment cannot be Infinity")
    low = parse(given.get(b"LBOUND", b"-inf" if by_float else INT_MIN), f"LBOUND {fault}")
    high = parse(given.get(b"UBOUND", b"inf" if by_float else INT_MAX), f"UBOUND {fault}")
    if low > high:
        raise ResponseError("LBOUND can't be greater than UBOUND")
    return step, low, high


@command()
def INCREX(db: Keyspace, key: Any, *words: Any) -> list[Any]:
    key, given = encode(key), parse_options(words, _INCREX_OPTIONS)
    refuse_together(given, b"BYINT", b"BYFLOAT")
    refuse_together(given, *TIME_OPTIONS, b"PERSIST")
    refuse_together(given, b"ENX", b"PERSIST")
    step, low, high = _step_and_bounds(given)
    deadline = deadline_in(db, given, "increx")
    if b"ENX" in given and deadline is None:
        raise ResponseError("ENX flag requires an expiration")
    by_float, text = b"BYFLOAT" in given, db.string(key)
    old: Any = (to_long_double if by_float else to_int)(0 if text is None else text)
    if math.isinf(old):
        raise ResponseError("value cannot be Infinity")
    total = min(max(old + step, low), high)
    if total != old + step and b"SATURATE" not in given:
        return [float(old), 0.0] if by_float else [old, 0]
    if math.isinf(total) or not (by_float or INT_MIN <= total - old <= INT_MAX):
        raise ResponseError("applied increment would overflow")
    db.put(key, _to_text(total) if by_float else b"%d" % total)
    if b"PERSIST" in given:
        db.persist(key)
    elif deadline is not None and not (b"ENX" in given and key in db.deadlines):
        db.expire_at(key, deadline)
    return [float(_to_text(number)) if by_float else number for number in (total, total - old)]


class CounterCommands(Family):
    def incrby(self, name: Value, amount: int = 1) -> Any:
        """Add `amount` to the 64-bit integer at a key, and return the result. O(1).

        An absent key counts as 0.

        >>> r.incr("visits"), r.incrby("visits", 10)
        (1, 11)
        """
        return self._run(INCRBY, (name, amount))

    def decrby(self, name: Value, amount: int = 1) -> Any:
        """Subtract `amount` from the 64-bit integer at a key, and return the result. O(1).

        >>> r.decr("stock"), r.decrby("stock", 10)
        (-1, -11)
        """
        return self._run(DECRBY, (name, amount))

    incr, decr = incrby, decrby

    def incrbyfloat(self, name: Value, amount: float = 1.0) -> Any:
        """Add `amount` to the number at a key, and return the result as a float. O(1).

        An absent key counts as 0. As in Redis, the sum is computed in C's long double.

        >>> r.incrbyfloat("a", 0.1), r.incrbyfloat("a", 0.2)
        (0.1, 0.3)
        """
        return self._run(INCRBYFLOAT, (name, amount), float)

    def increx(
        self,
        name: Value,
        *,
        byfloat: Value | None = None,
        byint: Value | None = None,
        lbound: Value | None = None,
        ubound: Value | None = None,
        saturate: bool = False,
        ex: Duration | None = None,
        px: Duration | None = None,
        exat: Moment | None = None,
        pxat: Moment | None = None,
        persist: bool = False,
        enx: bool = False,
    ) -> Any:
        """Increment a number within bounds, and return [the new number, the amount added]. O(1).

        The step is `byint` or `byfloat`, by default 1. A step that would pass `lbound` or `ubound`
        is not taken or, with `saturate`, stops at the bound. `ex`, `px`, `exat` and `pxat` set an
        expiry time as in `set`, and `persist` removes it. With `enx`, an existing expiry time is
        kept.

        >>> r.increx("a", byint=7, ubound=10), r.increx("a", byint=7, ubound=10, saturate=True)
        ([7, 7], [10, 3])
        """
        if byfloat is not None and byint is not None:
            raise DataError("``byfloat`` and ``byint`` are mutually exclusive.")
        expiry = expiry_words(ex, px, exat, pxat, "persist", persist)
        if enx and len(expiry) < 2:
            raise DataError("``enx`` requires one of ``ex``, ``px``, ``exat``, or ``pxat``.")
        numbers = named(byfloat=byfloat, byint=byint, lbound=lbound, ubound=ubound)
        return self._run(INCREX, (name, *numbers, *expiry, *flags(saturate=saturate, enx=enx)))
