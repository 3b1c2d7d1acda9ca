"""A time series as a key holds it.

Invariants:
  1. A chunk is packed samples, a timestamp and a value each, and is never empty. Timestamps
     strictly increase within a chunk, and from each to the next.
  2. No sample is more than `retention` older than the last.
Chunks keep the cost of a late sample, and of dropping an old one, the same at any size.
"""

from __future__ import annotations

import struct
import sys
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import ref

import numpy as np

SAMPLE = struct.Struct("=qd")
RECORD = np.dtype([("time", np.int64), ("value", np.float64)])
WIDTH = SAMPLE.size
CHUNK = 1024 * WIDTH
DEFAULT_CHUNK_SIZE = 4096  # Redis's.

_pack, _unpack = SAMPLE.pack, SAMPLE.unpack_from

Sample = tuple[int, float]


class _WeaklyReferenced:
    __slots__ = ("__weakref__",)


@dataclass(slots=True)
class Series(_WeaklyReferenced):
    labels: dict[bytes, bytes] = field(default_factory=dict)  # Replaced, and never edited.
    retention: int = 0
    policy: bytes = b"BLOCK"
    ignore: tuple[int, float] = (0, 0.0)
    chunks: list[bytearray] = field(default_factory=list)
    chunk_size: int = DEFAULT_CHUNK_SIZE  # Only for TS.INFO to report.
    # For compaction: see rules.py. A copy belongs to no rule.
    key: bytes = b""
    rules: tuple[Any, ...] = ()
    source: ref[Series] | None = None

    def copy(self) -> Series:
        return replace(self, chunks=[*map(bytearray, self.chunks)], rules=(), source=None)

    def count(self) -> int:
        return sum(map(len, self.chunks)) // WIDTH

    @property
    def nbytes(self) -> int:
        parts = [self, self.labels, *self.labels, *self.labels.values(), self.chunks, *self.chunks]
        return sum(map(sys.getsizeof, parts)) + sum(rule.bucket.nbytes for rule in self.rules)

    def first(self) -> Any:
        """The oldest sample, or None."""
        return _unpack(self.chunks[0]) if self.chunks else None

    def last(self) -> Any:
        """The newest sample, or None."""
        return _unpack(self.chunks[-1], -WIDTH) if self.chunks else None

    def _seek(self, time: int) -> tuple[int, int]:
        """The chunk that a time belongs in, and the offset of its first sample from then on."""
        at = bisect_right(self.chunks, (time, np.inf), 1, key=_unpack) - 1
        return at, bisect_left(memoryview(self.chunks[at]).cast("q")[::2], time) * WIDTH

    def append(self, time: int, value: float) -> None:
        """Add a sample that is later than any other."""
        chunks = self.chunks
        if chunks and len(chunks[-1]) < CHUNK:
            chunks[-1] += _pack(time, value)
        else:
            chunks.append(bytearray(_pack(time, value)))
        if self.retention:
            self.trim(time)

    def trim(self, latest: int) -> None:
        oldest, chunk = latest - self.retention, self.chunks[0]
        if _unpack(chunk)[0] < oldest:
            if len(chunk) > WIDTH and _unpack(chunk, WIDTH)[0] >= oldest:
                del chunk[:WIDTH]  # The usual case, in O(1).
            else:
                self.remove(0, oldest - 1)

    def upsert(self, time: int, value: float, merge: Any) -> None:
        """Add a sample that is not later than the last. `merge(old, new)` settles a duplicate."""
        at, offset = self._seek(time)
        chunk = self.chunks[at]
        if offset < len(chunk) and (old := _unpack(chunk, offset))[0] == time:
            SAMPLE.pack_into(chunk, offset, time, merge(old[1], value))
            return
        chunk[offset:offset] = _pack(time, value)
        if len(chunk) > CHUNK:
            middle = len(chunk) // (2 * WIDTH) * WIDTH
            self.chunks[at : at + 1] = chunk[:middle], chunk[middle:]

    def remove(self, low: int, high: int) -> int:
        chunks = self.chunks
        if not chunks or low > high:
            return 0
        (first, start), (last, stop) = self._seek(low), self._seek(high + 1)
        count = (sum(map(len, chunks[first:last])) - start + stop) // WIDTH
        if count:
            rest = chunks[first][:start] + chunks[last][stop:]
            if len(rest) < CHUNK // 4 and last + 1 < len(chunks) and len(chunks[last + 1]) < CHUNK:
                last += 1
                rest += chunks[last]
            chunks[first : last + 1] = cut(rest)
        return count

    def read(self, low: int, high: int, most: int | None = None, reverse: bool = False) -> bytes:
        """The packed samples in a range, oldest first: the `most` oldest, or newest."""
        chunks = self.chunks
        if not chunks or low > high:
            return b""
        (first, start), (last, stop) = self._seek(low), self._seek(high + 1)
        parts, remaining = [], sys.maxsize if most is None else most * WIDTH
        for at in range(last, first - 1, -1) if reverse else range(first, last + 1):
            begin, end = start if at == first else 0, stop if at == last else len(chunks[at])
            size = min(end - begin, remaining)
            parts.append(
                chunks[at][end - size : end] if reverse else chunks[at][begin : begin + size]
            )
            remaining -= size
            if not remaining:
                break
        return b"".join(parts[::-1] if reverse else parts)


def cut(packed: bytes | bytearray) -> list[bytearray]:
    return [bytearray(packed[at : at + CHUNK]) for at in range(0, len(packed), CHUNK)]
