"""Point queries on Redis.

For each group of queries, the nearby points are read into a temporary index in memory, which gives
the exact answer. A stored value is a Morton code, which only orders the points, and then the exact
coordinates.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from zset import _core, _patterns
from zset.interfaces.attributes import Where, refuse_attributes, require_no_attributes
from zset.interfaces.coordinates import Labels, Points, ids_for
from zset.interfaces.points import PointIndex
from zset.remote import columns
from zset.remote.columns import Column
from zset.remote.cover import Balls, Boxes, Found, Neighbourhoods, Survey
from zset.remote.grid import Floats, Grid
from zset.remote.index import RemoteIndex
from zset.remote.schema import Options
from zset.results import Hits, Neighbors, Pairs

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Functions of (index in memory, row numbers) that answer those queries. The int is max_hits.
Counter = Callable[[Any, Any], Any]
Finder = Callable[[Any, Any, int], Hits]

# `nearest` estimates a radius, which fails if the points then move away. After so many failures it
# searches with no estimate.
ATTEMPTS = 4
RANKED_HIT_BYTES = 16  # An id and a distance.


class _Queries(NamedTuple):
    balls: Balls
    single: bool
    excluded: NDArray[Any] | None  # A row of ids for each query.


class _IdLimit:
    """One more than the largest id, which only `to_sparse` needs, and so is found on demand."""

    def __init__(self, index: RemoteIndex, found: NDArray[Any]) -> None:
        self._index, self._found = index, found
        self._limit: int | None = None

    def __index__(self) -> int:
        if self._limit is None:
            greatest = self._index._next_id() - 1
            if greatest >= 0 and greatest not in self._index:
                greatest = max(self._index._all_ids(), default=-1)
            found = self._found[self._found != 2**64 - 1]  # That uint64 marks an empty place.
            self._limit = max(greatest, int(found.max()) if found.size else -1) + 1
        return self._limit

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle does not scan: if the largest id has been removed, its limit is too high."""
        return int, (self._index._next_id() if self._limit is None else self._limit,)


def _put_back(found: list[Hits], order: NDArray[np.intp]) -> tuple[Any, Any, Any]:
    """Join the hits of queries that were run in `order`, as (ids, offsets, distances) by query."""
    if len(found) == 1 and len(order) == 1:
        return found[0].ids, found[0].offsets, found[0].distances
    back, counts = order.argsort(), np.concatenate([hits.counts for hits in found])
    offsets = np.concatenate([[0], counts[back].cumsum()])
    sources = ((counts.cumsum() - counts)[back] - offsets[:-1]).repeat(counts[back])
    sources += np.arange(len(sources))
    ids = np.concatenate([hits.ids for hits in found])[sources]
    ranked = [hits.distances for hits in found if hits.distances is not None]
    return ids, offsets, np.concatenate(ranked)[sources] if ranked else None


class RemotePointIndex(RemoteIndex, PointIndex):
    """Points in any space. A subclass sets `_grid` and `_value_width` before it opens the index."""

    _grid: Grid

    # The columns' names and the CRS are inferred options, which any write may be the first to give.

    def _labelled_codec(self, labels: Labels) -> _core.PointCodec:
        raise NotImplementedError

    def _new_codec(self, inferred_options: Options) -> _core.PointCodec:
        kept = inferred_options.keys() & {"names", "crs"}
        return self._labelled_codec({name: json.loads(inferred_options[name]) for name in kept})

    def _codec_options(self, codec: _core.PointCodec) -> Options:
        """Each is JSON text, since the scripts can compare texts but not lists."""
        return {name: json.dumps(label) for name, label in codec.labels.items()}

    def _for_writing(self) -> tuple[_core.IdRules, Any]:
        schema = self._current()
        return schema.ids, self._new_codec(schema.inferred_options)

    def _decode_as_given(self, codec: _core.PointCodec, values: Column) -> Any:
        return Points(codec.decode(values), codec.labels)

    def _labels(self, *wanted: str) -> Labels:
        if not self._codec.labels.keys() >= set(wanted):
            self._learn(about[3] for about in self._shards.about())
        return super()._labels()

    def _add(
        self, values: Any, ids: Any, existing_only: bool, listing: bool, /, pipeline: Any = None
    ) -> NDArray[Any]:
        if not _core.are_plain_points(values):
            values = self._reader("points").entries(values)
        return super()._add(values, ids_for(values, ids), existing_only, listing, pipeline)

    def _stage_one(self, id: Any, value: Any) -> tuple[int, bytes, bytes, bytes]:
        if not _core.are_plain_points(value):
            value = self._reader("point").read(value)
        return super()._stage_one(id, value)

    def _empty_like(self) -> Any:
        self._labels("names", "crs")
        return super()._empty_like()

    def _everything(self, in_order: bool = True) -> Column:
        entries = super()._everything(in_order)
        if in_order:  # It may be for a copy, which has the labels that these entries came with.
            self._labels("names", "crs")
        return entries

    # Entries, and the regions that hold them.

    def _cover(self, lows: Floats, highs: Floats) -> Boxes:
        """The regions to read for boxes."""
        return Boxes(self._grid, lows, highs)

    def _to_stored(self, encoded: Column) -> Column:
        codes = columns.fixed(self._grid.codes(self._codec.decode(encoded)).astype(">u8"))
        return columns.fixed(np.hstack([columns.octets(codes), columns.octets(encoded)]))

    def _decode(self, values: Column) -> Any:
        return super()._decode(columns.cut(values, 8)[1])

    def _value_of(self, value: bytes) -> Any:
        return super()._value_of(value[8:])

    def _load(self, ids: NDArray[Any], values: Column) -> Any:
        """A table breaks ties between str ids by their order of storing, so they are sorted."""
        order = np.argsort(ids) if ids.dtype == object else slice(None)
        return super()._load(ids[order], values[order])

    def _limit_for(self, ids: NDArray[Any]) -> Any:
        return _IdLimit(self, ids) if self._schema.ids.id_type in (None, int, np.uint64) else None

    def _nearby(
        self, regions: Boxes, among: Any = None, **options: Any
    ) -> Iterator[tuple[Any, Found]]:
        """For each run of queries, yield a local index of the nearby points, and its `Found`."""
        everything = Found(slice(0, len(regions)), np.empty(0), whole=True)
        if among is not None:
            yield self._subset(among, "among"), everything
        elif not self._current().in_use or not len(regions):
            yield self._new_local(), everything
        else:
            for found in Survey(regions, self._shards, self._width, **options):
                yield self._load_entries(found.entries), found

    def _counts(
        self,
        regions: Boxes,
        single: bool,
        count: Counter,
        among: Any = None,
        read_all: bool = False,
    ) -> Any:
        """Count each region's hits. Unless `read_all`, a crowded interior is counted, not read."""
        order, counts = regions.best_order(), np.empty(len(regions), np.int64)
        for local, found in self._nearby(regions.only(order), among, counting=not read_all):
            counts[order[found.run]] = count(local, order[found.run]) + found.counted
        return int(counts[0]) if single else counts

    def _hits(
        self,
        regions: Boxes,
        find: Finder,
        count: Counter,
        max_hits: int,
        among: Any = None,
        excluded: int = 0,
    ) -> Hits:
        """Find each region's hits. `excluded` is the most hits that `exclude` can remove."""
        found, total = [], 0

        def admit(more: int, qualifier: str = "at least ") -> None:
            if total + more > max_hits:
                _core.too_many_hits(total + more, max_hits, qualifier)

        order = regions.best_order()
        nearby = self._nearby(regions.only(order), among, admit=lambda n: admit(n - excluded))
        for local, (run, *_) in nearby:
            try:
                found.append(find(local, order[run], max_hits - total))
            except ValueError:  # If there were too many hits, say so in terms of the whole batch.
                more = int(count(local, order[run]).sum())
                admit(more, "" if run.stop == len(regions) else "at least ")
                raise
            total += len(found[-1].ids)
        ids, offsets, distances = _put_back(found, order)
        return Hits(ids, offsets, distances, self._limit_for(ids))

    def _neighbors(self, distances: Any, ids: Any, queries: int | None) -> Neighbors:
        neighbors = Neighbors(distances, ids)
        neighbors._extent = queries, self._limit_for(np.asarray(ids))
        return neighbors

    # Distances.

    def _read_balls(self, points: Any, radius: Any, exclude: Any, name: str = "radius") -> _Queries:
        centres, single = self._codec.read_points(points)
        if radius is None and name == "radius":
            raise TypeError("radius must be a number, not None")
        if _core.holds_many(radius):
            radii = _core.to_radii(radius, name, len(centres))
        else:
            radii = np.full(len(centres), _core.to_radius(radius, name))
        if exclude is not None:
            exclude = _core.excluded_ids(exclude, len(centres), single)
            self._given_ids(exclude.ravel())  # It refuses ids of the wrong kind.
        return _Queries(Balls(self._grid, centres, radii), single, exclude)

    def _some(self, queries: _Queries, rows: Any) -> tuple[Any, ...]:
        """Return a hook's (points, radius, exclude, among), for some of the queries."""
        balls, _, excluded = queries
        exclude = None if excluded is None else excluded[rows]
        return self._as_query(balls.centres[rows]), balls.radii[rows], exclude, None

    def _ball_counter(self, queries: _Queries, workers: int | None) -> Counter:
        return lambda local, rows: local._count_within(*self._some(queries, rows), workers)

    def _ball_hits(
        self,
        ranked: bool,
        queries: _Queries,
        among: Any,
        workers: int | None,
        max_hits: int | None,
        where: Where = None,
    ) -> Hits:
        require_no_attributes(where)

        def find(local: Any, rows: Any, most: int) -> Any:
            ask = local._nearest_within if ranked else local._within
            return ask(*self._some(queries, rows), workers, most)

        count = self._ball_counter(queries, workers)
        most = _core.hit_limit(max_hits, RANKED_HIT_BYTES if ranked else 8)
        excluded = 0 if queries.excluded is None else queries.excluded.size
        return self._hits(queries.balls, find, count, most, among, excluded)

    def _within(self, points: Any, radius: Any, exclude: Any, *options: Any) -> Any:
        queries = self._read_balls(points, radius, exclude)
        hits = self._ball_hits(False, queries, *options)
        return hits.ids if queries.single else hits

    def _nearest_within(self, points: Any, radius: Any, exclude: Any, *options: Any) -> Any:
        queries = self._read_balls(points, radius, exclude)
        hits = self._ball_hits(True, queries, *options)
        return self._neighbors(hits.distances, hits.ids, None) if queries.single else hits

    def _count_within(
        self,
        points: Any,
        radius: Any,
        exclude: Any,
        among: Any,
        workers: int | None,
        where: Where = None,
    ) -> Any:
        require_no_attributes(where)
        queries = self._read_balls(points, radius, exclude)
        count = self._ball_counter(queries, workers)
        return self._counts(queries.balls, queries.single, count, among, exclude is not None)

    def _nearest(
        self,
        points: Any,
        k: int | None,
        max_distance: Any,
        exclude: Any,
        among: Any,
        workers: int | None,
        max_hits: int | None,
        where: Where = None,
    ) -> Neighbors:
        require_no_attributes(where)
        balls, single, excluded = queries = self._read_balls(
            points, max_distance, exclude, "max_distance"
        )
        count = 1 if k is None else _patterns.to_count(k, "k", 1)
        most = _core.hit_limit(max_hits, RANKED_HIT_BYTES)
        if len(balls) * count > most:
            _core.too_many_hits(len(balls) * count, most)
        enough = count + (0 if excluded is None else excluded.shape[1])
        distances: Floats = np.zeros((len(balls), count))
        ids: NDArray[Any] = np.zeros((len(balls), count), np.int64)

        def measure(entries: Column, centres: Floats) -> Any:
            local = self._load_entries(entries)
            if len(local) < enough:
                return np.inf
            found = local._nearest(self._as_query(centres), enough, None, None, None, None, 2**62)
            return found.distances[:, -1]

        unanswered = balls.best_order()
        for attempt in range(ATTEMPTS + 1):
            regions = balls.only(unanswered)
            if attempt < ATTEMPTS:
                regions = Neighbourhoods(
                    regions, enough << attempt, self._shards, self._width, measure
                )
            unsure = np.zeros(len(regions), bool)
            for local, (run, _, _, whole) in self._nearby(regions, among):
                rows = unanswered[run]
                centres, *filters = self._some(queries, rows)
                found = local._nearest(centres, count, *filters, workers, most)
                ids = ids.astype(found.ids.dtype, copy=False)
                distances[rows], ids[rows] = found
                needed = np.minimum(found.distances[:, -1], balls.radii[rows])
                unsure[run] = (needed > regions.radii[run]) & (not whole)
            unanswered = unanswered[unsure]
            if not len(unanswered):
                break
        if k is None:
            distances, ids = distances[:, 0], ids[:, 0]
        if single:
            first = (distances.item(), ids.item()) if k is None else (distances[0], ids[0])
            return self._neighbors(first[0], first[1], None)
        return self._neighbors(distances, ids, len(balls))

    def _sum_within(self, *arguments: Any) -> NoReturn:
        refuse_attributes()

    def _sum_box(self, *arguments: Any) -> NoReturn:
        refuse_attributes()

    def _whole_set(self, among: Any, where: Where) -> Any:
        """Read all the points, or those of `among`, into an index in memory."""
        require_no_attributes(where)
        if among is None:
            return self._load_entries(self._everything(in_order=False))
        return self._subset(among, "among")

    def _pairs(
        self, radius: Any, vectors: bool, shifts: bool, images: Any, among: Any, *options: Any
    ) -> Pairs:
        *limits, where = options
        if isinstance(radius, str) and radius.isidentifier():
            refuse_attributes()
        pairs: Pairs = self._whole_set(among, where)._pairs(
            radius, vectors, shifts, images, None, *limits
        )
        if among is not None:
            pairs._columns = self._limit_for(pairs.ids)
        return pairs

    def _count_pairs(
        self, distances: Any, images: Any, among: Any, workers: int | None, where: Where
    ) -> Any:
        return self._whole_set(among, where)._count_pairs(distances, images, None, workers)

    def _clusters(
        self, radius: float, min_points: int, among: Any, workers: int | None, where: Where
    ) -> Any:
        return self._whole_set(among, where)._clusters(radius, min_points, None, workers)

    # Boxes.

    def _read_boxes(
        self, corners: tuple[Any, ...], workers: int | None
    ) -> tuple[Boxes, bool, Finder, Counter]:
        """The regions, whether there is just one, and how to answer them."""
        lows, highs, single = self._codec.read_boxes(corners)

        def find(local: Any, rows: Any, most: int) -> Any:
            return local._box(self._as_boxes(lows[rows], highs[rows]), workers, most)

        def count(local: Any, rows: Any) -> Any:
            return local._count_box(self._as_boxes(lows[rows], highs[rows]), workers)

        return self._cover(lows, highs), single, find, count

    def _box(
        self,
        corners: tuple[Any, ...],
        workers: int | None,
        max_hits: int | None,
        where: Where = None,
    ) -> Any:
        require_no_attributes(where)
        boxes, single, find, count = self._read_boxes(corners, workers)
        hits = self._hits(boxes, find, count, _core.hit_limit(max_hits))
        return hits.ids if single else hits

    def _count_box(self, corners: tuple[Any, ...], workers: int | None, where: Where = None) -> Any:
        require_no_attributes(where)
        boxes, single, _, count = self._read_boxes(corners, workers)
        return self._counts(boxes, single, count)

    def _pop_box(self, corners: tuple[Any, ...], where: Where) -> NoReturn:
        raise TypeError(
            "an index on Redis has no pop_box, since it cannot find and remove a box atomically: "
            "use remove(box(...)) if no other client moves those points"
        )

    def _places_in_boxes(
        self, edges: tuple[Any, ...], workers: int | None, max_hits: int, where: Where = None
    ) -> tuple[Hits, Floats]:
        require_no_attributes(where)
        boxes, _, find, count = self._read_boxes(edges, workers)

        def find_places(local: Any, rows: Any, most: int) -> Hits:
            """Return hits whose `distances` hold their coordinates, so that `_hits` keeps both."""
            hits = find(local, rows, most)
            return Hits(hits.ids, hits.offsets, local.lookup(hits.ids))

        found = self._hits(boxes, find_places, count, max_hits)
        return found, np.asarray(found.distances)
