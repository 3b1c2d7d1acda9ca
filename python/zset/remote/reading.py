"""Reading many ranges of entries from every shard, in short scripts.

A script reads ranges until its budget is spent, and finds only the ranks of the rest. Those are
deferred, and then read a page at a time. The ranges of one query must all see one state of a shard.
If a write came between them, the query is *torn*, and is read again from that shard: in a single
script if it is small, and otherwise from a snapshot.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from zset.remote import columns, wire
from zset.remote.columns import Column
from zset.remote.shards import ALL, BUDGET, MOST_AT_ONCE, Shards, reader
from zset.remote.snapshot import Snapshot, in_snapshot

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

FORWARD, BACKWARD, COUNT = 0, 1, 2

PAGES_PER_TRIP = 16  # A server runs a trip's scripts one after another, while other clients wait.
RANGES_PER_SCRIPT = 512
RANGE_COST = BUDGET // RANGES_PER_SCRIPT  # The cost of finding a range, in entries read.

_PLAN = np.dtype([("low", "<u4"), ("high", "<u4"), ("skip", "<f8"), ("take", "<f8"), ("way", "u1")])
_ONE_PLAN = struct.Struct("<IIddB")


class Ranges:
    """Ranges of entries, with bounds in the syntax of ZRANGEBYLEX.

    Each is read FORWARD or BACKWARD, skipping `skip` entries and taking up to `take`; or is only
    COUNTed. If a query has several ranges, `queries` holds the position of each query's first.
    """

    def __init__(
        self,
        lows: Column,
        highs: Column,
        way: ArrayLike = FORWARD,
        skip: ArrayLike = 0,
        take: ArrayLike = ALL,
        queries: NDArray[np.int64] | None = None,
    ) -> None:
        self._bounds = np.empty((len(lows), 2), object)
        self._bounds[:, 0], self._bounds[:, 1] = lows, highs
        plans = self._plans = np.empty(len(lows), _PLAN)
        plans["low"], plans["high"] = columns.sizes(lows), columns.sizes(highs)
        plans["skip"], plans["take"], plans["way"] = skip, take, way
        self.read: NDArray[np.bool_] = plans["way"] != COUNT
        self.queries = np.arange(len(lows)) if queries is None else queries
        self.edges = np.concatenate([self.queries, [len(lows)]])

    def __len__(self) -> int:
        return len(self._plans)

    def packed(self, some: NDArray[np.intp]) -> tuple[bytes, bytes]:
        return b"".join(self._bounds[some].ravel().tolist()), self._plans[some].tobytes()

    def read_from(self, some: NDArray[np.intp], snapshot: Snapshot) -> list[Any]:
        """For each of some ranges, its entries in order, or their number if it is only counted."""
        found: list[Any] = []
        for bounds, (_, _, skip, take, way) in zip(self._bounds[some], self._plans[some].tolist()):
            if way == COUNT:
                found.append(min(max(snapshot.count(*bounds) - skip, 0), take))
            else:
                entries = snapshot.range(
                    bounds[0], bounds[1], way == BACKWARD, int(skip), int(take)
                )
                found.append(entries[::-1] if way == BACKWARD else entries)
        return found


def between(low: bytes, high: bytes, **options: Any) -> Ranges:
    return Ranges(columns.objects([low]), columns.objects([high]), **options)


class Reading:
    """A read of some ranges. The constructor starts it, and `entries` finishes it.

    In between, `counts` has the size of each range, with a row for each shard. `width` is the size
    of every entry, or 0 if they vary. One script takes at most `together` queries. `begun` is the
    result of `begin`, if that has been called for these ranges.
    """

    def __init__(
        self,
        shards: Shards,
        width: int,
        ranges: Ranges,
        budget: int = BUDGET,
        together: int = 64,
        begun: list[Any] | None = None,
    ) -> None:
        self._shards, self._width, self._ranges = shards, width, ranges
        self.counts, self.versions = np.zeros((2, len(shards), len(ranges)), np.int64)
        self.sizes = [0] * len(shards)
        self._starts = np.full(self.counts.shape, -1)  # Each deferred range's first rank.
        self._pieces: list[tuple[int, NDArray[np.intp], Column]] = []  # Shard, ranges, entries.
        self._wanted = ranges.read
        scripts = [
            (some, ranges.packed(some))
            for some in self._scripts(together if ranges.read.any() else RANGES_PER_SCRIPT)
        ]
        self._fetch([(shard, *s) for s in scripts for shard in range(len(shards))], budget, begun)

    def _scripts(self, together: int) -> Iterator[NDArray[np.intp]]:
        edges = self._ranges.edges
        if len(self._ranges) <= together:
            yield np.arange(len(self._ranges))
            return
        weights = np.maximum(np.diff(edges), RANGES_PER_SCRIPT // together)
        for part in columns.stretches(weights, RANGES_PER_SCRIPT):
            for start in range(edges[part.start], edges[part.stop], RANGES_PER_SCRIPT):
                yield np.arange(start, min(start + RANGES_PER_SCRIPT, edges[part.stop]))

    def _fetch(
        self, scripts: list[tuple[int, NDArray[np.intp], Any]], budget: int, begun: Any = None
    ) -> None:
        joined = int(self._width > 0)
        calls = ((shard, "ranges", budget, joined, *packed) for shard, _, packed in scripts)
        replies = begun or self._shards.read(reader("read"), calls)
        for (shard, some, _), (version, (size, counts, starts, rows)) in zip(scripts, replies):
            done = some[: len(some) - len(starts)]
            self.sizes[shard], self.versions[shard, some] = size, version
            self.counts[shard, some] = counts
            if starts:
                self._starts[shard, some[len(done) :]] = starts
            if rows:
                owners = done.repeat(self.counts[shard, done] * self._ranges.read[done])
                self._pieces.append((shard, owners, columns.from_reply(rows, self._width)))

    def _each_query(self, combine: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        return combine.reduceat(values, self._ranges.queries, axis=-1)

    @property
    def finished(self) -> bool:
        return bool(self._starts.max(initial=-1) < 0)

    def unfinished(self) -> NDArray[np.int64]:
        """For each query: how many entries it has in all, or 0 if they have been read already."""
        put_off = self._each_query(np.maximum, self._starts.max(axis=0)) >= 0
        return np.where(put_off, self._each_query(np.add, self.counts.sum(axis=0)), 0)

    def abandon(self, queries: NDArray[np.bool_]) -> None:
        self._wanted = self._wanted & ~queries.repeat(np.diff(self._ranges.edges))
        self._forget(np.tile(queries, (len(self._shards), 1)))

    def _read_pages(self) -> NDArray[np.bool_]:
        """Read the deferred ranges. Return a mask, by shard and range, of those that changed."""
        calls, pages, torn = [], [], np.zeros(self.counts.shape, bool)
        put_off = (self._starts >= 0) & (self.counts > 0) & self._wanted
        for shard in np.flatnonzero(put_off.any(axis=1)).tolist():
            owners = np.flatnonzero(put_off[shard])
            parts = -(-self.counts[shard, owners] // BUDGET)
            into = (np.arange(parts.sum()) - (parts.cumsum() - parts).repeat(parts)) * BUDGET
            owners = owners.repeat(parts)
            counts = np.minimum(self.counts[shard, owners] - into, BUDGET)
            windows = np.stack([self._starts[shard, owners] + into, counts], 1).astype("<f8")
            for part in columns.stretches(counts + RANGE_COST, BUDGET):
                version = int(self.versions[shard, owners[part.start]])
                calls.append(
                    (shard, "slices", version, int(self._width > 0), windows[part].tobytes())
                )
                pages.append((shard, owners[part], counts[part]))
        self._starts[:] = -1
        trips = wire.trips(calls, PAGES_PER_TRIP)
        replies = (reply for some in trips for reply in self._shards.read(reader("read"), some))
        for (shard, owners, counts), (version, rows) in zip(pages, replies):
            if (self.versions[shard, owners] == version).all():
                entries = columns.from_reply(rows, self._width)
                self._pieces.append((shard, owners.repeat(counts), entries))
            else:
                torn[shard, owners] = True
        return torn

    def read_on(self) -> bool:
        """Read the deferred ranges. Return whether every query saw one state of each shard."""
        self._torn = np.zeros((len(self._shards), len(self._ranges.queries)), bool)
        if not self.finished:
            self._torn |= self._each_query(np.logical_or, self._read_pages())
        if len(self._ranges.queries) < len(self._ranges):
            earliest = self._each_query(np.minimum, self.versions)
            self._torn |= earliest != self._each_query(np.maximum, self.versions)
            self._torn &= self._each_query(np.logical_or, self._wanted)
        return not self._torn.any()

    def _forget(self, queries: NDArray[np.bool_]) -> None:
        """Drop what has been read for some queries of each shard."""
        stale = queries.repeat(np.diff(self._ranges.edges), axis=1)
        self._pieces = [
            (s, o[kept], e[kept]) for s, o, e in self._pieces for kept in [~stale[s, o]]
        ]

    def _read_again(self) -> None:
        ranges, scripts = self._ranges, []
        weights = self._each_query(np.add, self.counts * ranges.read + RANGE_COST)
        large = self._torn & (weights > MOST_AT_ONCE)
        self._forget(self._torn)
        for shard, small in enumerate(self._torn & ~large):
            queries = np.flatnonzero(small)
            for part in columns.stretches(weights[shard, queries], BUDGET):
                some = np.concatenate([np.arange(*ranges.edges[q : q + 2]) for q in queries[part]])
                scripts.append((shard, some, ranges.packed(some)))
        self._fetch(scripts, MOST_AT_ONCE)
        large |= self._each_query(np.maximum, self._starts) >= 0  # They have grown meanwhile.
        self._forget(large)
        for shard, query in np.argwhere(large).tolist():
            some = np.arange(*ranges.edges[query : query + 2])
            read = partial(ranges.read_from, some)
            for at, found in zip(some, in_snapshot(self._shards, reader("snapshot"), shard, read)):
                self.counts[shard, at] = len(found) if ranges.read[at] else found
                if ranges.read[at]:
                    entries = columns.from_list(found, self._width)
                    self._pieces.append((shard, np.full(len(found), at), entries))

    def entries(self, in_order: bool = True) -> tuple[Column, NDArray[np.intp]]:
        """The entries, range by range, and the number of each one's range."""
        if not self.read_on():
            self._read_again()
        if not self._pieces:
            return columns.from_list([], self._width), np.empty(0, np.intp)
        if len(self._pieces) == 1:
            return self._pieces[0][2], self._pieces[0][1]
        owners, entries = (np.concatenate([p[part] for p in self._pieces]) for part in (1, 2))
        if in_order and len(self._shards) > 1:
            order = columns.sorting(entries)
            order = order[np.argsort(owners[order], kind="stable")]
        elif (owners[1:] < owners[:-1]).any():
            order = np.argsort(owners, kind="stable")
        else:
            return entries, owners
        return entries[order], owners[order]

    def parts(self) -> list[Column]:
        """The entries as each script sent them."""
        return [entries for _, _, entries in self._pieces]

    def by_query(self) -> list[Column]:
        """Each query's entries, in no order."""
        entries, owners = self.entries(in_order=False)
        return [entries[a:b] for a, b in pairwise(owners.searchsorted(self._ranges.edges).tolist())]


def begin(
    shards: Shards,
    width: int,
    ranges: list[tuple[bytes, bytes]],
    budget: int = BUDGET,
    way: int = FORWARD,
    skip: int = 0,
    take: int = ALL,
) -> list[Any]:
    """Read a few ranges with one script a shard, and return each shard's reply.

    It is the fast path, with none of the bookkeeping of a `Reading`.
    """
    bounds = b"".join([low + high for low, high in ranges])
    plans = b"".join([_ONE_PLAN.pack(len(low), len(high), skip, take, way) for low, high in ranges])
    calls = shards.each("ranges", budget, int(width > 0), bounds, plans)
    return shards.read(reader("read"), calls)


def whole(begun: list[Any], width: int) -> Column | None:
    """The entries that `begin` read, shard by shard, or None if one had more than its budget."""
    pieces = []
    for _, (_, _, put_off, rows) in begun:
        if put_off:
            return None
        pieces += rows
    return columns.from_reply(pieces, width)


def count_one(shards: Shards, low: bytes, high: bytes) -> int:
    return sum(counts[0] for _, (_, counts, _, _) in begin(shards, 0, [(low, high)], way=COUNT))


def count(shards: Shards, lows: Column, highs: Column) -> NDArray[np.int64]:
    if len(lows) == 1:
        return np.array([count_one(shards, lows[0], highs[0])])
    totals: NDArray[np.int64] = Reading(shards, 0, Ranges(lows, highs, COUNT)).counts.sum(axis=0)
    return totals
