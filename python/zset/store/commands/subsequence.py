"""The longest common subsequence of two strings, chosen among equals as Redis chooses it."""

from __future__ import annotations

import numpy as np

from zset.store.errors import ResponseError
from zset.store.keyspace import MAX_LENGTH


def common_runs(a: bytes, b: bytes) -> list[tuple[int, int, int]]:
    """(start in a, start in b, length) of each unbroken run, the last first. O(len(a) x len(b))."""
    if 4 * (len(a) + 1) * (len(b) + 1) > MAX_LENGTH:
        raise ResponseError(
            "Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len"
        )
    lengths = _lengths(a, b) if len(a) <= len(b) else _lengths(b, a).T
    runs, i, j = [], len(a), len(b)
    while i and j:
        end = i
        while i and j and a[i - 1] == b[j - 1]:
            i, j = i - 1, j - 1
        if i < end:
            runs.append((i, j, end - i))
        elif lengths[i - 1, j] > lengths[i, j - 1]:
            i -= 1
        else:
            j -= 1
    return runs


def _lengths(short: bytes, long: bytes) -> np.typing.NDArray[np.uint16]:
    """The answer's length for each pair of prefixes. The limit on their number keeps it small."""
    lengths = np.zeros((len(short) + 1, len(long) + 1), np.uint16)
    letters = np.frombuffer(long, np.uint8)
    for above, row, letter in zip(lengths, lengths[1:], short):
        np.maximum.accumulate(np.where(letters == letter, above[:-1] + 1, above[1:]), out=row[1:])
    return lengths
