"""Offsets, limits and iteration in the order of a whole index, however it is sharded."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from zset import _core, _patterns
from zset.remote import columns, reading
from zset.remote.columns import Column
from zset.remote.reading import BACKWARD, COUNT, FORWARD, Ranges, Reading, between
from zset.remote.shards import ALL, BUDGET, Shards

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def to_limit(limit: int | None, name: str = "limit") -> int:
    return ALL if limit is None else min(_patterns.to_count(limit, name, 0), ALL)


def to_offset(offset: int) -> int:
    return min(_patterns.to_count(offset, "offset", 0), ALL)


class SharedIterator(Iterator[Any]):
    """Lets threads share a generator, which alone would raise if two entered it at once."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items, self._lock = items, _core.Lock()

    def __next__(self) -> Any:
        return self._lock.call(next, (self._items,))


class _Approach:
    """Skips most of a large offset into each range, without reading the skipped entries.

    Each shard reports its entry at an equal share of the offset. The nearest of those cannot be
    past the offset. Since ids are spread at random, it leaves about the offset's square root still
    to skip. `passed` is the part of each range before that entry, and `rest` the part from it on.
    """

    def __init__(
        self, lows: Column, highs: Column, backward: NDArray[np.bool_], offsets: NDArray[np.int64]
    ) -> None:
        self.whole, self.backward, self.offsets = np.stack([lows, highs], 1), backward, offsets
        self.rest, self.passed, self.left = self.whole.copy(), self.whole.copy(), offsets.copy()
        self.passed[:, 0], self.passed[:, 1] = b"+", b"-"

    def close_in(self, shards: Shards, width: int, slack: int) -> None:
        far = np.arange(len(self.left))
        while True:
            far = far[self.left[far] > 2 * (slack + len(shards))]
            if self.left[far].sum(dtype=float) * len(shards) <= BUDGET // 4:
                return
            steps = (self.left[far] - slack) // len(shards)
            ranges = Ranges(self.rest[far, 0], self.rest[far, 1], self.backward[far], steps, 1)
            entries, owners = Reading(shards, width, ranges).entries()
            found = np.bincount(owners, minlength=len(far))
            self.passed[far] = self.whole[far]
            self.rest[far[found == 0]] = b"+", b"-"
            nearest = found.cumsum() - np.where(self.backward[far], 1, found)
            far, pivots = far[found > 0], entries[nearest[found > 0]]
            near_end = self.backward[far].astype(int)
            self.rest[far, near_end] = columns.prefixed(b"[", pivots)
            self.passed[far, 1 - near_end] = columns.prefixed(b"(", pivots)
            self.left[far] = self.offsets[far] - reading.count(shards, *self.passed[far].T)


def page(
    shards: Shards,
    width: int,
    bounds: tuple[Column, Column],
    reverse: ArrayLike,
    offset: ArrayLike,
    limit: int,
    admit: Callable[[int], Any] = int,
) -> tuple[Column, NDArray[np.int64]]:
    """Read a page of each range. Return the entries, end to end, and the size of each page.

    `admit` is given their total before they are read, and may raise.
    """
    count = len(bounds[0])
    if count == len(shards) == 1 and type(offset) is int:
        entries = one_page(
            shards, width, bounds[0][0], bounds[1][0], bool(reverse), offset, limit, admit
        )
        return entries, np.array([len(entries)])
    backward, offsets = np.full(count, reverse, bool), np.full(count, offset, np.int64)
    if len(shards) == 1 or not offsets.any():
        left = np.zeros(count, np.int64)
        read = Reading(shards, width, Ranges(*bounds, backward, offsets, limit))
        admit(int(np.minimum(read.counts.sum(axis=0), limit).sum()))
        entries, owners = read.entries()
    else:
        entries, owners, left = _far_pages(shards, width, bounds, backward, offsets, limit, admit)
    found = np.bincount(owners, minlength=count)
    sizes = np.minimum(np.maximum(found - left, 0), limit)
    if sizes.sum() == len(entries) and not backward.any():
        return entries, sizes
    firsts = found.cumsum() - np.where(backward, 1 + left, found - left)
    steps = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
    return entries[firsts.repeat(sizes) + np.where(backward.repeat(sizes), -steps, steps)], sizes


def one_page(
    shards: Shards,
    width: int,
    low: bytes,
    high: bytes,
    reverse: bool,
    offset: int,
    limit: int,
    admit: Callable[[int], Any] = int,
) -> Column:
    """`page` of one range in one shard."""
    plan: dict[str, Any] = {"way": BACKWARD if reverse else FORWARD, "skip": offset, "take": limit}
    begun = reading.begin(shards, width, [(low, high)], **plan)
    admit(begun[0][1][1][0])
    entries = reading.whole(begun, width)
    if entries is None:
        entries = Reading(shards, width, between(low, high, **plan), begun=begun).entries()[0]
    return entries[::-1] if reverse else entries


def _far_pages(
    shards: Shards,
    width: int,
    bounds: tuple[Column, Column],
    backward: NDArray[np.bool_],
    offsets: NDArray[np.int64],
    limit: int,
    admit: Callable[[int], Any],
) -> tuple[Column, NDArray[np.intp], NDArray[np.int64]]:
    """Read pages at an offset over several shards.

    Returns entries that include each page, the range of each entry, and how many entries of each
    range are still to be skipped. The skipped part is counted again as the rest is read, with some
    slack for concurrent writes.
    """
    slack, count = 4, len(offsets)
    while True:
        near = _Approach(*bounds, backward, offsets)
        near.close_in(shards, width, slack)
        pairs = np.stack([near.passed, near.rest], 1).reshape(-1, 2)
        ways = np.stack([np.full(count, COUNT), backward], 1).ravel()
        takes = np.stack([np.full(count, ALL), near.left + slack + limit], 1).ravel()
        ranges = Ranges(pairs[:, 0], pairs[:, 1], ways, 0, takes, 2 * np.arange(count))
        read = Reading(shards, width, ranges)
        admit(int(np.clip(read.counts.sum(axis=0)[1::2] - near.left, 0, limit).sum()))
        entries, owners = read.entries()
        left = offsets - read.counts.sum(axis=0)[::2]
        if ((left >= 0) & (left <= near.left + slack)).all():
            return entries, owners // 2, left
        slack *= 8


def walk(
    shards: Shards, width: int, reverse: bool = False, low: bytes = b"-", high: bytes = b"+"
) -> Iterator[tuple[list[int], Column]]:
    """A range's entries in order, a page at a time, each with the shards' versions."""
    take = 64
    while True:
        ranges = between(low, high, way=BACKWARD if reverse else FORWARD, take=take)
        read = Reading(shards, width, ranges)
        entries = read.entries()[0][:: -1 if reverse else 1]
        # Past the last entry that a shard has sent, its next may come before those of others.
        ends = [part.item(0 if reverse else -1) for part in read.parts() if len(part) == take]
        if not ends:
            yield read.versions[:, 0].tolist(), entries
            return
        end = max(ends) if reverse else min(ends)
        yield read.versions[:, 0].tolist(), entries[: entries.tolist().index(end) + 1]
        low, high = (low, b"(" + end) if reverse else (b"(" + end, high)
        take = min(4 * take, max(BUDGET // len(shards), 256))
