"""Reading the points in and around query regions, through ranges of Morton codes that cover them.

A region starts with a rough cover of a few ranges. If those prove to hold many points, they are
counted, and split wherever they hold the most. So crowded places and thin boxes read few unwanted
points. Queries go in groups, and the ranges of a group are merged, so no point is read twice.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import compress, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from zset import _core
from zset.remote import columns, reading
from zset.remote.columns import Column
from zset.remote.grid import Floats, Grid, Parts, joined
from zset.remote.reading import (
    BACKWARD,
    COUNT,
    FORWARD,
    RANGE_COST,
    RANGES_PER_SCRIPT,
    Ranges,
    Reading,
)
from zset.remote.shards import BUDGET, Shards

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

FIRST_GROUP = 32  # Queries. The amount that they read sets the size of later groups.
GROUPS_PER_TRIP = 128
CROWD = 512  # If a query would read more entries than this, a finer cover is worth its cost.
MOST_PARTS = 1024  # For one query, unless it has very many hits.
SAMPLED_PARTS = 4
MOST_READ_WHOLE = 10_000_000
FIRST_GUESS = 50  # How many entries a query is expected to read, until some have been read.

_LAST_CODE = 2**64 - 1


def _bounds(starts: NDArray[np.uint64], ends: NDArray[np.uint64]) -> tuple[Column, Column]:
    lows = columns.prefixed(b"[", columns.fixed(starts.astype(">u8")))
    highs = columns.prefixed(b"(", columns.fixed((ends + np.uint64(1)).astype(">u8")))
    highs[ends == _LAST_CODE] = b"+"
    return lows, highs


class Boxes:
    """The regions of a batch of box queries, and the base class of other regions."""

    def __init__(self, grid: Grid, low: Floats, high: Floats) -> None:
        self.grid, self._low, self._high = grid, low, high

    def __len__(self) -> int:
        return len(self._anchors())

    def _anchors(self) -> Floats:
        return self._low

    def only(self, queries: NDArray[np.intp]) -> Boxes:
        return Boxes(self.grid, self._low[queries], self._high[queries])

    def best_order(self) -> NDArray[np.intp]:
        """Order the queries: an even sample first, then Morton order, in which they share reads."""
        if len(self) <= FIRST_GROUP:
            return np.arange(len(self))
        order = self.grid.codes(self._anchors().clip(-1e150, 1e150)).argsort()
        sample = (2 * np.arange(FIRST_GROUP) + 1) * len(self) // (2 * FIRST_GROUP)
        return np.concatenate([order[sample], np.delete(order, sample)])

    def parts(self, queries: NDArray[np.intp]) -> Parts:
        parts = self.grid.boxes(self._low[queries], self._high[queries])
        return parts._replace(owners=queries[parts.owners])

    def touch(self, parts: Parts) -> NDArray[np.bool_]:
        """Whether each part may overlap its query's region."""
        return np.ones(len(parts.owners), bool)

    def hold(self, parts: Parts) -> NDArray[np.bool_]:
        """Whether every point in each part's range of codes is surely in its region."""
        return _core.whole_boxes(parts.starts, parts.ends) & self._enclose(parts)

    def _enclose(self, parts: Parts) -> NDArray[np.bool_]:
        return self.grid.surely_in_boxes(self._low[parts.owners], self._high[parts.owners], parts)

    def prepare(self, queries: NDArray[np.intp]) -> None:
        """A hook that runs before `parts` is called for these queries."""

    def sample(self, parts: Parts) -> None:
        """A hook that is given the parts that have points, each time that parts are counted."""


class Balls(Boxes):
    def __init__(self, grid: Grid, centres: Floats, radii: Floats) -> None:
        self.grid, self.centres, self.radii = grid, centres, radii

    def _anchors(self) -> Floats:
        return self.centres

    def only(self, queries: NDArray[np.intp]) -> Balls:
        return Balls(self.grid, self.centres[queries], self.radii[queries])

    def parts(self, queries: NDArray[np.intp]) -> Parts:
        parts = self.grid.balls(self.centres[queries], self.radii[queries])
        return parts._replace(owners=queries[parts.owners])

    def touch(self, parts: Parts) -> NDArray[np.bool_]:
        least = self.grid.distance_bound(self.centres[parts.owners], parts, upper=False)
        return least <= self.radii[parts.owners]

    def _enclose(self, parts: Parts) -> NDArray[np.bool_]:
        greatest = self.grid.distance_bound(self.centres[parts.owners], parts, upper=True)
        return greatest <= self.radii[parts.owners]


class Neighbourhoods(Balls):
    """Balls for `nearest`, which shrink to hold little more than `count` points each.

    Any `count` points give an upper bound on the radius. The first ones tried are those next to the
    centre in Morton order. `measure(entries, centres)` returns the distance from each centre to its
    last neighbour among those entries.
    """

    def __init__(
        self,
        balls: Balls,
        count: int,
        shards: Shards,
        width: int,
        measure: Callable[[Column, Floats], Floats],
    ) -> None:
        super().__init__(balls.grid, balls.centres, balls.radii.copy())
        self._shards, self._width, self._measure = shards, width, measure
        self._share = -(-count // len(shards)) + 2

    def _shrink(self, queries: NDArray[np.intp], ranges: Ranges) -> None:
        entries = Reading(self._shards, self._width, ranges).entries(in_order=False)[0]
        bound = self._measure(entries, self.centres[queries])
        self.radii[queries] = np.minimum(self.radii[queries], bound)

    def prepare(self, queries: NDArray[np.intp]) -> None:
        codes = self.grid.codes(self.centres[queries]).repeat(2)
        lows = _bounds(codes, codes)[0]
        highs, ways = lows.copy(), np.tile([BACKWARD, FORWARD], len(queries))
        lows[::2], highs[1::2] = b"-", b"+"
        self._shrink(queries, Ranges(lows, highs, ways, take=self._share))

    def sample(self, parts: Parts) -> None:
        least = self.grid.distance_bound(self.centres[parts.owners], parts, upper=False)
        parts = parts.only(np.lexsort((least, parts.owners)))
        places = np.arange(len(least)) - parts.owners.searchsorted(parts.owners)
        owners, starts, ends = parts.only(places < SAMPLED_PARTS)
        self._shrink(np.unique(owners), Ranges(*_bounds(starts, ends), take=self._share))

    def _enclose(self, parts: Parts) -> NDArray[np.bool_]:
        return np.zeros(len(parts.owners), bool)  # The ball may yet shrink.


def _first_cut(regions: Boxes, queries: NDArray[np.intp]) -> Parts:
    dims = regions.grid.dims
    return regions.parts(queries).halved(dims, 0 if dims == 1 else min(dims + 3, 8))


def _gap_share(shards: int, entries: float) -> float:
    """Return the fraction of a region's codes below which a gap is cheaper to read than to skip."""
    return min(RANGE_COST * shards / entries, 0.5)


def _rough_cover(regions: Boxes, queries: NDArray[np.intp], shards: int, entries: float) -> Parts:
    """Cover each query with a few ranges, given that it should read about `entries` entries.

    Small gaps are merged into the ranges, so the parts are no longer boxes.
    """
    parts = _first_cut(regions, queries)
    owners, starts, ends = parts.only(regions.touch(parts)) if entries > FIRST_GUESS else parts
    if len(owners) == 0:
        return Parts(owners, starts, ends)
    numbers = owners - queries[0]
    allowed = np.bincount(numbers, (ends - starts) + 1.0) * _gap_share(shards, entries)
    apart = (starts[1:] - ends[:-1] > allowed[numbers[1:]] + 1) | (starts[1:] <= ends[:-1])
    firsts = np.flatnonzero(np.concatenate([[True], apart | (owners[1:] != owners[:-1])]))
    return Parts(owners[firsts], starts[firsts], ends[np.append(firsts[1:] - 1, -1)])


def _lone_cover(parts: Parts, shards: int) -> list[tuple[bytes, bytes]]:
    """Return the bounds of one query's rough cover. For so few, lists are faster than arrays."""
    starts, ends = sorted(parts.starts.tolist()), sorted(parts.ends.tolist())
    allowed = (sum(ends) - sum(starts) + len(ends)) * _gap_share(shards, FIRST_GUESS) + 1
    gaps = [at for at in range(1, len(starts)) if starts[at] - ends[at - 1] > allowed]
    return [
        (
            b"[" + starts[first].to_bytes(8, "big"),
            b"(" + (ends[stop - 1] + 1).to_bytes(8, "big") if ends[stop - 1] < _LAST_CODE else b"+",
        )
        for first, stop in pairwise([0, *gaps, len(starts)] if starts else [])
    ]


def _fine_cover(
    regions: Boxes, queries: NDArray[np.intp], shards: Shards, counting: bool
) -> tuple[Parts, NDArray[np.bool_], int]:
    """Split crowded parts until few unwanted points would be read.

    Returns the parts, a mask of those wholly inside their regions, and the number of points in
    those.
    """
    grid, few = regions.grid, 8 * RANGE_COST * len(shards)
    new = _first_cut(regions, queries)
    parts, counts = new.only(slice(0)), np.empty(0, np.int64)
    while True:
        new = new.only(regions.touch(new))
        parts = joined(parts, new)
        counts = np.append(counts, reading.count(shards, *_bounds(new.starts, new.ends)))
        regions.sample(parts.only(counts > 0))
        near = regions.touch(parts)
        parts, counts = parts.only(near), counts[near]
        held, numbers = regions.hold(parts), parts.owners - queries[0]
        totals = np.bincount(numbers, counts)[numbers]
        doubtful = counting | (32 * counts > totals) & isinstance(regions, Balls)
        waste = counts * np.where(doubtful, 1, 1 - grid.fill(parts))
        crowded = (waste > few) & (parts.starts != parts.ends) & ~held
        most = np.maximum(MOST_PARTS, 2 * totals**0.5)
        crowded &= np.bincount(numbers, 1 + 7 * crowded)[numbers] <= most
        if not crowded.any():
            return parts, held, int(counts[held].sum())
        new = parts.only(crowded).halved(grid.dims, 3)
        parts, counts = parts.only(~crowded), counts[~crowded]


def _merged(parts: Parts, firsts: NDArray[np.intp]) -> list[Parts]:
    """Merge the ranges of each group of queries. `firsts` is the first query of each group."""
    parts = parts.only(np.argsort(parts.owners, kind="stable"))
    unions: list[Parts] = []
    for start, stop in pairwise([*parts.owners.searchsorted(firsts).tolist(), None]):
        starts, ends = np.sort(parts.starts[start:stop]), np.sort(parts.ends[start:stop])
        if not len(starts):  # An empty range stands in for none.
            starts, ends = np.ones(1, np.uint64), np.zeros(1, np.uint64)
        apart = np.ones(len(starts) + 1, bool)
        apart[1:-1] = (starts[1:] > ends[:-1]) & (starts[1:] - ends[:-1] > 1)
        starts, ends = starts[apart[:-1]], ends[apart[1:]]
        unions.append(Parts(np.full(len(starts), len(unions)), starts, ends))
    return unions


def _ranges(groups: list[Parts], ways: ArrayLike = FORWARD) -> Ranges:
    _, starts, ends = joined(*groups)
    firsts = np.cumsum([0, *(len(group.starts) for group in groups[:-1])])
    return Ranges(*_bounds(starts, ends), ways, queries=firsts)


class Found(NamedTuple):
    """What was read for the slice `run` of the queries.

    `entries` includes every point in their regions, except for `counted` more that were only
    counted.
    """

    run: slice
    entries: Column
    counted: int = 0
    whole: bool = False  # Whether they are all of the index.


class Survey:
    """Reads the points around regions, and yields a `Found` for each run of queries, in order.

    With `counting`, the interior of a crowded region is only counted. Before a crowded region is
    read, `admit` is given the number of certain hits, and may raise. If the remaining queries would
    read more than the index holds, the whole index is read once instead.
    """

    def __init__(
        self,
        regions: Boxes,
        shards: Shards,
        width: int,
        counting: bool = False,
        admit: Callable[[int], object] = int,
    ) -> None:
        self._regions, self._shards, self._width = regions, shards, width
        self._counting, self._admit = counting, admit
        self._ranges_read = self._index_size = 0
        self._entries: float = FIRST_GUESS

    def _read(self, ranges: Ranges, budget: int = BUDGET) -> Reading:
        read = Reading(self._shards, self._width, ranges, budget, together=1)
        self._ranges_read += len(ranges)
        self._index_size = sum(read.sizes)
        return read

    def _budget(self, queries: int) -> int:
        """Return the entries that a shard may send for a group before it counts as crowded."""
        return min(BUDGET, CROWD * queries // len(self._shards) + 32)

    def _alone(self) -> list[Found]:
        """A faster `_groups` for a single query."""
        query, runs = np.zeros(1, np.intp), [slice(0, 1)]
        self._regions.prepare(query)
        ranges = _lone_cover(_first_cut(self._regions, query), len(self._shards))
        if len(ranges) > RANGES_PER_SCRIPT:
            return self._groups(query, 1)
        begun = reading.begin(self._shards, self._width, ranges, self._budget(1))
        entries = reading.whole(begun, self._width)
        return self._crowds(query, runs) if entries is None else [Found(runs[0], entries)]

    def _groups(self, queries: NDArray[np.intp], size: int) -> list[Found]:
        """Read the regions of consecutive queries, in groups of `size`."""
        shards, firsts, stop = len(self._shards), queries[::size], int(queries[-1]) + 1
        runs = [slice(first, min(first + size, stop)) for first in firsts.tolist()]
        ranges = _ranges(
            _merged(_rough_cover(self._regions, queries, shards, self._entries), firsts)
        )
        read = self._read(ranges, self._budget(min(size, len(queries))))
        if read.finished:
            return list(map(Found, runs, read.by_query()))
        crowded = read.unfinished() > CROWD * np.diff(firsts, append=stop)
        read.abandon(crowded)
        found = list(compress(map(Found, runs, read.by_query()), ~crowded))
        if not crowded.any():
            return found
        again = queries[crowded.repeat(size)[: len(queries)]]
        found += self._crowds(again, list(compress(runs, crowded)))
        return sorted(found, key=lambda some: some.run.start)

    def _crowds(self, queries: NDArray[np.intp], runs: list[slice]) -> list[Found]:
        """Read runs of queries through a fine cover, since their rough covers hold too much."""
        parts, held, sure = _fine_cover(self._regions, queries, self._shards, self._counting)
        self._admit(sure)
        if self._counting:
            return self._tallies(queries, parts, held)
        firsts = np.array([run.start for run in runs])
        return list(map(Found, runs, self._read(_ranges(_merged(parts, firsts))).by_query()))

    def _tallies(
        self, queries: NDArray[np.intp], parts: Parts, held: NDArray[np.bool_]
    ) -> list[Found]:
        """Count the points in the parts that are wholly inside a region, and read the rest."""
        middles, edges = _merged(parts.only(held), queries), _merged(parts.only(~held), queries)
        sizes = [len(some.starts) for pair in zip(middles, edges) for some in pair]
        ways = np.tile([COUNT, FORWARD], len(queries)).repeat(sizes)
        ranges = _ranges(list(map(joined, middles, edges)), ways)
        read, found = self._read(ranges), []
        all_entries = read.by_query()
        counts = np.add.reduceat(read.counts.sum(axis=0) * (ways == COUNT), ranges.queries)
        for query, middle, entries, count in zip(queries, middles, all_entries, counts):
            # Where a region wraps round, a range of one piece may run through another's middle.
            codes = np.frombuffer(columns.cut(entries, 8)[0].tobytes(), ">u8")
            before = middle.starts.searchsorted(codes, "right")
            outside = (before == 0) | (codes > middle.ends[before - 1])
            found.append(Found(slice(query, query + 1), entries[outside], count))
        return found

    def __iter__(self) -> Iterator[Found]:
        count, shards = len(self._regions), len(self._shards)
        if count == 1:
            yield from self._alone()
            return
        done, size, groups, may_read_whole = 0, FIRST_GROUP, 1, True
        while True:
            queries, self._ranges_read = np.arange(done, min(done + size * groups, count)), 0
            self._regions.prepare(queries)
            found = self._groups(queries, size)
            yield from found
            done, groups = done + len(queries), GROUPS_PER_TRIP
            if done == count:
                return
            entries = self._entries = 1 + sum(len(some.entries) for some in found) / len(queries)
            ranges = self._ranges_read / len(queries)
            to_come = (entries + RANGE_COST * shards * ranges) * (count - done)
            if may_read_whole and self._index_size < min(to_come, MOST_READ_WHOLE):
                may_read_whole, read = False, self._read(reading.between(b"-", b"+"))
                if read.read_on():
                    yield Found(slice(done, count), read.entries(in_order=False)[0], whole=True)
                    return
            fitting = 0.7 * BUDGET * shards / entries, 0.8 * RANGES_PER_SCRIPT / ranges
            size = max(int(min(*fitting, 128)), 1)
