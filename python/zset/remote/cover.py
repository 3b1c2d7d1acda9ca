"""Reading the points in and around regions, through ranges of Morton codes that cover them.

A region starts with a few ranges. If those prove to hold many points, they are counted and cut
finer wherever they hold the most, so that crowded places and thin boxes read little that is not
wanted. Queries go in groups, and the ranges of a group are merged, so no point is read twice.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from zset.remote import columns, reading
from zset.remote.columns import Column
from zset.remote.grid import Floats, Grid, Parts, joined
from zset.remote.reading import BACKWARD, FORWARD, RANGE_COST, RANGES_A_SCRIPT, Ranges, Reading
from zset.remote.shards import BUDGET, Shards

if TYPE_CHECKING:
    from numpy.typing import NDArray

FIRST_GROUP = 32  # Queries. What they read sets the size of later groups.
GROUPS_A_TRIP = 128
CROWD = 512  # The entries a query past which a finer cover pays.
MOST_PARTS = 1024  # For one query.
GAP = 0.15  # A gap is read through if it is smaller than this share of a region's cover.

_LAST_CODE = np.uint64(2**64 - 1)


def _bounds(starts: NDArray[np.uint64], ends: NDArray[np.uint64]) -> tuple[Column, Column]:
    lows = columns.prefixed(b"[", columns.fixed(starts.astype(">u8")))
    highs = columns.prefixed(b"(", columns.fixed((ends + np.uint64(1)).astype(">u8")))
    highs[ends == _LAST_CODE] = b"+"
    return lows, highs


class Boxes:
    """The regions of a batch of queries."""

    def __init__(self, grid: Grid, low: Floats, high: Floats) -> None:
        self.grid, self._low, self._high = grid, low, high

    def __len__(self) -> int:
        return len(self._low)

    def parts(self, queries: NDArray[np.intp]) -> Parts:
        parts = self.grid.boxes(self._low[queries], self._high[queries])
        return parts._replace(owners=queries[parts.owners])

    def touch(self, parts: Parts) -> NDArray[np.bool_]:
        return np.ones(len(parts.owners), bool)

    def prepare(self, queries: NDArray[np.intp]) -> None:
        """Before these queries' parts are asked for."""

    def sample(self, crowded: Parts) -> None:
        """Before these parts are cut finer."""


class Balls(Boxes):
    def __init__(self, grid: Grid, centres: Floats, radii: Floats) -> None:
        self.grid, self.centres, self.radii = grid, centres, radii

    def __len__(self) -> int:
        return len(self.centres)

    def parts(self, queries: NDArray[np.intp]) -> Parts:
        parts = self.grid.balls(self.centres[queries], self.radii[queries])
        return parts._replace(owners=queries[parts.owners])

    def touch(self, parts: Parts) -> NDArray[np.bool_]:
        least = self.grid.least_distances(self.centres[parts.owners], parts)
        return least <= self.radii[parts.owners]


class Neighbourhoods(Balls):
    """Balls that shrink to hold little more than `count` points each.

    Any `count` points bound the radius. The first are those beside the centre in Morton order.
    `measure` gives, among some entries, the distance from each centre to its last neighbour.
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

    def sample(self, crowded: Parts) -> None:
        ranges = Ranges(*_bounds(crowded.starts, crowded.ends), take=min(self._share, 32))
        self._shrink(np.unique(crowded.owners), ranges)


def _first_cut(regions: Boxes, queries: NDArray[np.intp]) -> Parts:
    dims = regions.grid.dims
    return regions.parts(queries).halved(dims, 0 if dims == 1 else min(dims + 3, 8))


def _rough_cover(regions: Boxes, queries: NDArray[np.intp], shards: int) -> Parts:
    """A few ranges for each query. They are no longer boxes."""
    owners, starts, ends = _first_cut(regions, queries)
    if len(owners) == 0:
        return Parts(owners, starts, ends)
    numbers = owners - queries[0]
    allowed = np.bincount(numbers, (ends - starts) + 1.0) * (GAP * shards**0.5)
    apart = (starts[1:] - ends[:-1] > allowed[numbers[1:]] + 1) | (starts[1:] <= ends[:-1])
    firsts = np.flatnonzero(np.concatenate([[True], apart | (owners[1:] != owners[:-1])]))
    return Parts(owners[firsts], starts[firsts], ends[np.append(firsts[1:] - 1, -1)])


def _fine_cover(regions: Boxes, queries: NDArray[np.intp], shards: Shards) -> Parts:
    grid, few = regions.grid, 8 * RANGE_COST * len(shards)
    new = _first_cut(regions, queries)
    parts, counts = new.only(slice(0)), np.empty(0, np.int64)
    for _ in range(16):
        new = new.only(regions.touch(new))
        parts = joined(parts, new)
        counts = np.append(counts, reading.count(shards, *_bounds(new.starts, new.ends)))
        near = regions.touch(parts)
        parts, counts = parts.only(near), counts[near]
        numbers = parts.owners - queries[0]
        large = 32 * counts > np.bincount(numbers, counts)[numbers]
        waste = counts * np.where(large & isinstance(regions, Balls), 1, 1 - grid.fill(parts))
        crowded = (waste > few) & (parts.starts != parts.ends)
        crowded &= np.bincount(numbers, 1 + 7 * crowded)[numbers] <= MOST_PARTS
        if not crowded.any():
            break
        regions.sample(parts.only(crowded))
        new = parts.only(crowded).halved(grid.dims, 3)
        parts, counts = parts.only(~crowded), counts[~crowded]
    else:
        parts = joined(parts, new)
    return parts.only(regions.touch(parts))


def _merged(parts: Parts, firsts: NDArray[np.intp]) -> Ranges:
    """For each group of queries, given by its first, the union of their ranges."""
    order = np.argsort(parts.owners, kind="stable")
    edges = np.append(parts.owners[order].searchsorted(firsts), len(order)).tolist()
    all_starts, all_ends = [], []
    for start, stop in pairwise(edges):
        starts, ends = (
            np.sort(parts.starts[order[start:stop]]),
            np.sort(parts.ends[order[start:stop]]),
        )
        if start == stop:  # An empty range stands in for none.
            starts, ends = np.ones(1, np.uint64), np.zeros(1, np.uint64)
        apart = (starts[1:] > ends[:-1]) & (starts[1:] - ends[:-1] > 1)
        all_starts.append(starts[np.concatenate([[True], apart])])
        all_ends.append(ends[np.concatenate([apart, [True]])])
    groups = np.cumsum([0, *map(len, all_starts[:-1])])
    return Ranges(*_bounds(np.concatenate(all_starts), np.concatenate(all_ends)), queries=groups)


def _read_groups(
    regions: Boxes, shards: Shards, width: int, queries: NDArray[np.intp], size: int
) -> tuple[list[Column], int, int]:
    """The entries for each `size` queries; how many ranges that took; and the size of the index."""
    regions.prepare(queries)
    parts, firsts = _rough_cover(regions, queries, len(shards)), queries[::size]
    ranges = _merged(parts, firsts)
    budget = min(BUDGET, -(-CROWD * min(size, len(queries)) // len(shards)) + RANGE_COST)
    read = Reading(shards, width, ranges, budget, together=1)
    crowded = read.unfinished() > CROWD * np.diff(firsts, append=queries[-1] + 1)
    read.abandon(crowded)
    found = read.by_query()
    if crowded.any():
        again = queries[crowded.repeat(size)[: len(queries)]]
        fine = _merged(_fine_cover(regions, again, shards), firsts[crowded])
        for group, entries in zip(
            np.flatnonzero(crowded), Reading(shards, width, fine, together=1).by_query()
        ):
            found[group] = entries
    return found, len(ranges), sum(read.sizes)


def read_around(regions: Boxes, shards: Shards, width: int) -> Iterator[tuple[slice, Column, bool]]:
    """Runs of queries, each with entries that include all in its regions, and if they are all.

    Where the queries that are left would read more than the index holds, it is read once instead.
    """
    done, size, groups, may_read_all = 0, FIRST_GROUP, 1, True
    while done < len(regions):
        stop = min(done + size * groups, len(regions))
        found, ranges, total = _read_groups(regions, shards, width, np.arange(done, stop), size)
        for start, entries in zip(range(done, stop, size), found):
            yield slice(start, min(start + size, stop)), entries, False
        ranges_each, entries_each = ranges / (stop - done), sum(map(len, found)) / (stop - done)
        cost_each: Any = entries_each + RANGE_COST * len(shards) * ranges_each
        done, groups = stop, GROUPS_A_TRIP
        if may_read_all and cost_each * (len(regions) - done) > total and done < len(regions):
            may_read_all, whole = False, Reading(shards, width, reading.between(b"-", b"+"))
            if whole.read_on():
                yield slice(done, len(regions)), whole.entries(in_order=False)[0], True
                return
        fitting = (
            0.7 * BUDGET * len(shards) / (entries_each + 1),
            0.8 * RANGES_A_SCRIPT / ranges_each,
        )
        size = int(np.clip(min(fitting), 1, 256))
