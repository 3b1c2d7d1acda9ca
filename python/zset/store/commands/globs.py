"""Redis's glob patterns, which match bytes."""

from __future__ import annotations

import re
from functools import lru_cache

from zset.pauses import paced

_TOKEN = re.compile(rb"\[(\^?)((?:\\.|[^\]]-.|[^\]])*)\]?|\\.|.", re.DOTALL)
_CLASS_ITEM = re.compile(rb"\\(.)|(.)-(.)|(.)", re.DOTALL)


def matching(pattern: bytes, names: list[bytes]) -> list[bytes]:
    """The names that match, in O(pattern x name) each at worst."""
    return names if pattern == b"*" else list(filter(_compile(pattern).fullmatch, paced(names)))


@lru_cache(maxsize=32)
def _compile(pattern: bytes) -> re.Pattern[bytes]:
    runs: list[list[bytes]] = [[]]
    for token in _TOKEN.finditer(pattern):
        if token[0] == b"*":
            runs.append([])
        elif token[0] == b"?":
            runs[-1].append(b".")
        elif token[2] is not None:
            runs[-1].append(_one_of(token[2], negated=bool(token[1])))
        else:
            runs[-1].append(re.escape(token[0][-1:]))
    first, *others = map(b"".join, runs)
    # A run between stars takes its first match, in a lookahead, which is never tried again.
    middle = [b"(?=(?P<r%d>.*?%b))(?P=r%d)" % (n, run, n) for n, run in enumerate(others[:-1])]
    last = [b".*" + run for run in others[-1:]]
    if middle and runs[-1]:  # The end costs least to test, so it goes first.
        first, last = first + rb"(?=%b\Z)" % last[0], [b".{%d,}" % len(runs[-1])]
    if pattern and not any(runs):  # In Redis, `**` does not match the empty name.
        first = b"(?=.)"
    return re.compile(b"".join([first, *middle, *last]), re.DOTALL)


def _one_of(items: bytes, negated: bool) -> bytes:
    chosen: set[int] = set()
    for escaped, start, end, plain in _CLASS_ITEM.findall(items):
        if start:  # Redis on x86 compares the ends of a range as signed bytes.
            low, high = sorted(memoryview(start + end).cast("b"))
            chosen.update(byte % 256 for byte in range(low, high + 1))
        else:
            chosen.update(escaped or plain)
    if negated:
        chosen = set(range(256)) - chosen
    return b"[%b]" % re.escape(bytes(sorted(chosen))) if chosen else b"(?!)"
