"""Times as exact numbers, and as text that keeps the name of their zone."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

_EPOCH, _UTC_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)
_ATTOSECONDS = {unit: 1000**at for at, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])}
_ATTOSECONDS |= {
    unit: seconds * 10**18
    for unit, seconds in {"m": 60, "h": 3600, "D": 86400, "W": 604800}.items()
}
_ISO_TIME = re.compile(  # Python 3.10 reads less of ISO 8601, and later ones drop nanoseconds.
    r"(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?)(?:(?<=:\d\d:\d\d)[.,](\d{1,9}))?"
    r"(?: ?(Z|[+-]\d\d(?::?\d\d)?))?"
)


def ticks(value: Any, unit: str) -> int | Fraction:
    """Exactly how many "us" or "ns" a time is after 1970. One with no zone is in UTC."""
    if type(value) is str:
        value = from_text(value)
    if isinstance(value, np.datetime64):
        if np.isnat(value):
            raise ValueError("NaT is not a time")
        if np.datetime_data(value.dtype)[0] not in _ATTOSECONDS:  # Months or years.
            value = value.astype("M8[D]")
        own, step = np.datetime_data(value.dtype)
        return Fraction(int(value.astype(np.int64)) * step * _ATTOSECONDS[own], _ATTOSECONDS[unit])
    if type(value) is date:
        value = datetime(value.year, value.month, value.day)
    if type(value) is not datetime:
        raise TypeError(f"expected a time, not {type(value).__name__}")
    span: timedelta = value - (_UTC_EPOCH if value.tzinfo else _EPOCH)
    return span // _MICROSECOND * (1000 if unit == "ns" else 1)


def from_text(text: str) -> datetime | np.datetime64:
    if not (parts := _ISO_TIME.fullmatch(text)):
        raise ValueError(f"expected a time such as 2024-05-01T12:00Z, not {text!r:.80}")
    digits, zone = (parts[2] or "").ljust(9, "0"), (parts[3] or "").replace(":", "")
    if zone:
        zone = "+00:00" if zone == "Z" else f"{zone[:3]}:{zone[3:] or '00'}"
    start = datetime.fromisoformat(parts[1]).isoformat()
    read = datetime.fromisoformat(f"{start}.{digits[:6]}{zone}")
    if digits[6:] == "000":
        return read
    if abs(nanoseconds := int(ticks(read, "ns")) + int(digits[6:])) >= 2**63:
        raise ValueError(f"{text!r:.80} has nanoseconds, and is not from 1678 to 2261")
    return np.datetime64(nanoseconds, "ns")


def to_saved(value: datetime | time) -> str:
    """ISO 8601 and then, as in RFC 9557, the name of any ZoneInfo in square brackets."""
    text = (datetime if isinstance(value, datetime) else time).isoformat(value)  # type: ignore[arg-type]
    name = value.tzinfo.key if isinstance(value.tzinfo, ZoneInfo) else None
    return f"{text}[{name}]" if name else text


def from_saved(kind: type[datetime] | type[time], saved: str) -> datetime | time:
    """The instant always stands. Its zone does if this machine knows it."""
    text, _, name = saved.partition("[")
    fixed = kind.fromisoformat(text)
    if name:
        with suppress(ZoneInfoNotFoundError, OSError):
            zone = ZoneInfo(name[:-1])
            for fold in 0, 1:
                zoned = fixed.replace(tzinfo=zone, fold=fold)
                if isinstance(zoned, time) or zoned.utcoffset() == fixed.utcoffset():
                    return zoned
            return fixed.astimezone(zone)  # type: ignore[union-attr]
    return fixed
