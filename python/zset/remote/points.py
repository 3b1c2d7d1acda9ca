"""Point queries on a server: each group of queries is put to an index in memory of what is near.

A value is a Morton code, which only orders the points, and then the exact coordinates.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from zset import _core, _patterns
from zset._core import MAX_HITS
from zset.remote import columns
from zset.remote.columns import Column
from zset.remote.cover import Balls, Boxes, Found, Neighbourhoods, Survey
from zset.remote.grid import Floats, Grid
from zset.remote.index import RemoteIndex
from zset.results import Hits, Neighbors, Pairs

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Puts some of a batch's queries to an index in memory, with more options.
Question = Callable[..., Any]

ATTEMPTS = 4  # At a radius for `nearest`, which writers can make too small.


class _IdLimit:
    """One more than the largest id, which only `to_sparse` needs, and so is found on demand."""

    def __init__(self, index: PointIndex, found: NDArray[Any]) -> None:
        self._index, self._found = index, found
        self._limit: int | None = None

    def __index__(self) -> int:
        if self._limit is None:
            greatest = self._index._next_id() - 1
            if greatest >= 0 and greatest not in self._index:
                greatest = max(self._index._all_ids(), default=-1)
            self._limit = max(greatest, int(self._found.max(initial=-1))) + 1
        return self._limit

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle does not scan: if the largest id has been removed, its limit is too high."""
        return int, (self._index._next_id() if self._limit is None else self._limit,)


def _put_back(found: list[Hits], order: NDArray[np.intp]) -> tuple[Any, Any, Any]:
    """Ids, offsets and distances by query, from the hits of queries that were asked in `order`."""
    if len(found) == 1 and len(order) == 1:
        return found[0].ids, found[0].offsets, found[0].distances
    back, counts = order.argsort(), np.concatenate([hits.counts for hits in found])
    offsets = np.concatenate([[0], counts[back].cumsum()])
    picks = ((counts.cumsum() - counts)[back] - offsets[:-1]).repeat(counts[back])
    picks += np.arange(len(picks))
    ids = np.concatenate([hits.ids for hits in found])[picks]
    ranked = [hits.distances for hits in found if hits.distances is not None]
    return ids, offsets, np.concatenate(ranked)[picks] if ranked else None


class PointIndex(RemoteIndex):
    """A subclass reads arguments into arrays of points, and passes those to its class in memory."""

    _grid: Grid

    def _use(self, grid: Grid) -> None:
        self._grid, self._value_width = grid, 8 + 8 * grid.dims

    def _at(self, points: Floats) -> dict[str, Any]:
        """Points as keywords of a query."""
        raise NotImplementedError

    def _encode(self, staged: Any) -> tuple[NDArray[Any], Column]:
        ids, points = staged.to_arrays()
        codes = self._grid.codes(points)
        order = codes.argsort()
        words = np.column_stack([codes, points.view(np.uint64)])[order]
        return ids[order], columns.fixed(words.astype(">u8"))

    def _decode(self, values: Column) -> Any:
        return columns.octets(values).view(">f8")[:, 1:].astype(np.float64)

    def _value_of(self, value: bytes) -> Any:
        return tuple(super()._value_of(value).tolist())

    def _load(self, ids: NDArray[Any], values: Column) -> Any:
        """str ids at one distance come in the order of storing, which here is their own."""
        order = np.argsort(ids) if ids.dtype == object else slice(None)
        return super()._load(ids[order], values[order])

    def _limit_for(self, ids: NDArray[Any]) -> Any:
        return None if self._model.id_type is str else _IdLimit(self, ids)

    def _nearby(
        self, regions: Boxes, among: Any = None, **options: Any
    ) -> Iterator[tuple[Any, Found]]:
        """For runs of queries, an index in memory of what was found around them."""
        everything = Found(slice(0, len(regions)), np.empty(0), whole=True)
        if among is not None:
            yield self._subset(among, "among"), everything
        elif not self._current()[1] or not len(regions):
            yield self._model, everything
        else:
            for found in Survey(regions, self._shards, self._width, **options):
                yield self._load_entries(found.entries), found

    def _counts(
        self, regions: Boxes, single: bool, ask: Question, among: Any = None, plain: bool = True
    ) -> Any:
        """Unless the question is `plain`, it leaves out some ids, so that all must be read."""
        order, counts = regions.best_order(), np.empty(len(regions), np.int64)
        for local, found in self._nearby(regions.only(order), among, counting=plain):
            counts[order[found.run]] = ask(local, order[found.run]) + found.counted
        return int(counts[0]) if single else counts

    def _hits(
        self,
        regions: Boxes,
        ask: Question,
        count: Question,
        max_hits: int,
        among: Any = None,
        excluded: int = 0,
    ) -> Hits:
        found, total, max_hits = [], 0, _patterns.to_count(max_hits, "max_hits", 0)

        def admit(more: int, qualifier: str = "at least ") -> None:
            if total + more > max_hits:
                _core.too_many_hits(total + more, max_hits, qualifier)

        order = regions.best_order()
        nearby = self._nearby(regions.only(order), among, admit=lambda n: admit(n - excluded))
        for local, (run, *_) in nearby:
            try:
                found.append(ask(local, order[run], max_hits=max_hits - total))
            except ValueError:
                more = int(count(local, order[run]).sum())
                admit(more, "" if run.stop == len(regions) else "at least ")
                raise
            total += len(found[-1].ids)
        ids, offsets, distances = _put_back(found, order)
        return Hits(ids, offsets, distances, self._limit_for(ids))

    def _neighbors(self, distances: Any, ids: Any, queries: int) -> Neighbors:
        neighbors = Neighbors(distances, ids)
        neighbors._extent = queries, self._limit_for(np.asarray(ids))
        return neighbors

    def _read_balls(
        self, method: str, points: Floats, reach: Any, exclude: Any, **options: Any
    ) -> tuple[Balls, NDArray[Any] | None]:
        """Check a distance query's arguments, and return its balls and its excluded ids."""
        name = "max_distance" if method == "nearest" else "radius"
        radii = None if reach is None else _core.rounded_floats(reach, name, -1)
        check = getattr(self._current()[0], method)
        check(**self._at(points), **{name: radii}, **options)
        centres, single = points.reshape(-1, self._grid.dims), points.ndim == 1 and len(points) > 0
        if exclude is not None:
            exclude = _core.excluded_ids(exclude, len(centres), single)
            self._given_ids(exclude.ravel())
        reaches = np.full(len(centres), np.inf if radii is None else radii)
        return Balls(self._grid, centres.copy(), reaches), exclude

    def _within(
        self, method: str, points: Floats, radius: Any, exclude: Any, among: Any, **options: Any
    ) -> Any:
        balls, excluded = self._read_balls(method, points, radius, exclude, **options)
        single = points.ndim == 1 and len(balls) == 1

        def question(name: str) -> Question:
            return lambda local, run, **more: getattr(local, name)(
                **self._at(balls.centres[run]),
                radius=balls.radii[run],
                exclude=None if excluded is None else excluded[run],
                workers=options["workers"],
                **more,
            )

        if method == "count_within":
            return self._counts(balls, single, question(method), among, excluded is None)
        ask, count = question(method), question("count_within")
        left_out = 0 if excluded is None else excluded.size
        hits = self._hits(balls, ask, count, options["max_hits"], among, left_out)
        if single and method == "nearest_within":
            return self._neighbors(hits.distances, hits.ids, 1)
        return hits.ids if single else hits

    def _nearest(
        self, points: Floats, k: int | None, reach: Any, exclude: Any, among: Any, **options: Any
    ) -> Neighbors:
        balls, excluded = self._read_balls("nearest", points, reach, exclude, k=k, **options)
        count = 1 if k is None else operator.index(k)
        enough = count + (0 if excluded is None else excluded.shape[1])
        distances, ids = self._model.nearest(**self._at(balls.centres), k=count, **options)

        def measure(entries: Column, centres: Floats) -> Any:
            local = self._load_entries(entries)
            if len(local) < enough:
                return np.inf
            return local.nearest(**self._at(centres), k=enough, max_hits=2**62).distances[:, -1]

        among = among if among is None else _core.plain_ids(self._model, among, "among", False)
        open_queries = balls.best_order()
        for attempt in range(ATTEMPTS + 1):
            regions = balls.only(open_queries)
            if attempt < ATTEMPTS:
                regions = Neighbourhoods(
                    regions, enough << attempt, self._shards, self._width, measure
                )
            unsure = np.zeros(len(regions), bool)
            for local, (run, _, _, whole) in self._nearby(regions, among):
                queries = open_queries[run]
                found = local.nearest(
                    **self._at(balls.centres[queries]),
                    k=count,
                    max_distance=balls.radii[queries],
                    exclude=None if excluded is None else excluded[queries],
                    **options,
                )
                ids = ids.astype(found.ids.dtype, copy=False)
                distances[queries], ids[queries] = found
                needed = np.minimum(found.distances[:, -1], balls.radii[queries])
                unsure[run] = (needed > regions.radii[run]) & (not whole)
            open_queries = open_queries[unsure]
            if not len(open_queries):
                break
        if k is None:
            distances, ids = distances[:, 0], ids[:, 0]
        if points.ndim == 1 and len(balls) == 1:
            first = (distances.item(), ids.item()) if k is None else (distances[0], ids[0])
            return self._neighbors(*first, 1)
        return self._neighbors(distances, ids, len(balls))

    def pairs(
        self,
        radius: float,
        vectors: bool = False,
        *,
        among: Any = None,
        workers: int | None = None,
        max_hits: int = MAX_HITS,
    ) -> Pairs:
        """Find every pair of points at most `radius` apart. O(n log n + pairs), in the client.

        It reads all the points, or all those of `among`.

        >>> dots = zset.SpatialIndex.on(client, "dots", bounds=([0, 0], [10, 10]))
        >>> dots.update({1: (1, 1), 2: (1, 2), 3: (9, 9)})
        >>> dots.pairs(1.5).distances
        array([1.])
        """
        self._current()[0].pairs(radius, vectors, workers=workers, max_hits=max_hits)
        if among is None:
            local = self._load_entries(self._everything(in_order=False))
        else:
            local = self._subset(among, "among")
        pairs: Pairs = local.pairs(radius, vectors, workers=workers, max_hits=max_hits)
        return pairs
