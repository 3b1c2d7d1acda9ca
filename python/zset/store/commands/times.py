"""The four ways to give a deadline: EX, PX, EXAT and PXAT."""

from __future__ import annotations

from collections.abc import Container
from datetime import datetime, timedelta
from typing import Any

from zset.store.arguments import INT_MAX, Options, exclusive, to_int
from zset.store.errors import DataError, invalid_expiry
from zset.store.keyspace import Keyspace

Duration = int | str | timedelta
Moment = int | str | datetime

# Milliseconds a unit, and whether it counts from now.
UNITS = {b"EX": (1000, True), b"PX": (1, True), b"EXAT": (1000, False), b"PXAT": (1, False)}
TIME_OPTIONS = dict.fromkeys(UNITS, 1)


def to_deadline(db: Keyspace, unit: bytes, amount: Any, name: str, least: int = 1) -> int:
    """In Unix milliseconds. The command `name` refuses fewer milliseconds than `least`."""
    scale, relative = UNITS[unit]
    milliseconds = (
        amount if type(amount) is int and 0 < amount < 10**9 else to_int(amount)
    ) * scale
    deadline = milliseconds + db.now() if relative else milliseconds
    if milliseconds < least or deadline > INT_MAX:
        raise invalid_expiry(name)
    return deadline


def deadline_in(db: Keyspace, given: Options, name: str) -> int | None:
    for word in given:
        if word in UNITS:
            return to_deadline(db, word, given[word], name)
    return None


def allows(conditions: Container[bytes], old: int | None, new: int) -> bool:
    """Whether NX, XX, GT and LT let a deadline change. No deadline is later than any."""
    if old is None:
        return b"XX" not in conditions and b"GT" not in conditions
    return not (
        b"NX" in conditions
        or (b"GT" in conditions and new <= old)
        or (b"LT" in conditions and new >= old)
    )


def in_seconds(time: Any) -> Any:
    if type(time) is int:
        return time
    if isinstance(time, timedelta):
        return int(time.total_seconds())
    return int(time.timestamp()) if isinstance(time, datetime) else time


def in_milliseconds(time: Any) -> Any:
    if isinstance(time, timedelta):
        return int(time / timedelta(milliseconds=1))
    if isinstance(time, datetime):
        return int(time.replace(microsecond=0).timestamp()) * 1000 + time.microsecond // 1000
    return time


def _duration(name: str, time: Any) -> int:
    if isinstance(time, timedelta):
        time = in_seconds(time) if name == "ex" else in_milliseconds(time)
    if isinstance(time, int):
        return time
    if isinstance(time, str) and time.isdecimal():
        return int(time)
    raise DataError(f"{name} must be datetime.timedelta, int, or a digit string")


def expiry_words(ex: Any, px: Any, exat: Any, pxat: Any, flag: str, on: bool) -> tuple[Any, ...]:
    """The words for at most one of four times and a flag, which is keepttl or persist."""
    if (ex is None) + (px is None) + (exat is None) + (pxat is None) + (not on) < 4:
        raise exclusive("ex", "px", "exat", "pxat", flag)
    if ex is not None:
        return b"EX", ex if type(ex) is int else _duration("ex", ex)
    if px is not None:
        return b"PX", _duration("px", px)
    if exat is not None:
        return b"EXAT", in_seconds(exat)
    if pxat is not None:
        return b"PXAT", in_milliseconds(pxat)
    return (flag.upper(),) if on else ()
