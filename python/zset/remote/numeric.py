"""NumericIndex on Redis. A value is 8 bytes, in the order of the numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from zset import _core
from zset.interfaces.attributes import Where, refuse_attributes, require_no_attributes
from zset.interfaces.mapping import Ends
from zset.interfaces.numeric import AnyNumericIndex, marked, number_options
from zset.remote import columns, paging, reading
from zset.remote.columns import Column
from zset.remote.index import IDS_PER_SCRIPT, RemoteIndex
from zset.remote.reading import COUNT, Ranges, Reading
from zset.remote.schema import Options
from zset.remote.shards import ALL, BUDGET, FAILURES
from zset.results import Hits

if TYPE_CHECKING:
    from numpy.typing import NDArray

POPPED_PER_SCRIPT = 1000
DTYPE_REMEDY = (
    "; an index on Redis never widens, so open a new name with a wider dtype= in on(), and "
    "update() it from this one"
)


class RemoteNumericIndex(RemoteIndex, AnyNumericIndex, saved_as="NumericIndex"):
    """What `NumericIndex.on` returns. Its costs are for each shard.

    `pop_range` works in parts, each atomic, so no two callers get the same entry. If a part fails
    after others have been taken, it returns those.
    """

    _inferable = ("dtype", "aware")
    _value_width = 8

    def _new_codec(self, inferred_options: Options) -> _core.NumberCodec:
        dtype, aware = inferred_options.get("dtype"), inferred_options.get("aware")
        return _core.NumberCodec(dtype, None, aware, remedy=DTYPE_REMEDY)

    def _codec_options(self, codec: _core.NumberCodec) -> Options:
        return number_options(codec)

    def _decode_as_given(self, codec: _core.NumberCodec, values: Column) -> Any:
        return marked(codec.decode(values), codec.aware)

    def _bounds(self, low: Any, high: Any, inclusive: Ends) -> tuple[Column, Column, bool]:
        """The low and the high ends of ranges of entries, and whether there is just one range."""
        schema = self._current()
        keys, past_all, single = schema.codec.encode_bounds(low, high, inclusive)
        # No entry is a bare key, so whether a bound includes itself makes no difference.
        edges = columns.prefixed(b"[", keys)
        edges[past_all | (not schema.in_use)] = b"+"
        return edges[: len(edges) // 2], edges[len(edges) // 2 :], single

    def _count(
        self, low: Any, high: Any, inclusive: Ends, workers: int | None, where: Where = None
    ) -> Any:
        require_no_attributes(where)
        lows, highs, single = self._bounds(low, high, inclusive)
        _core.worker_limit(workers, 1)  # It is checked, though the servers do the work.
        counts = reading.count(self._shards, lows, highs)
        return int(counts[0]) if single else counts

    def _range(
        self,
        low: Any,
        high: Any,
        inclusive: Ends,
        reverse: bool,
        offset: int,
        limit: int | None,
        workers: int | None,
        max_hits: int | None,
        where: Where = None,
    ) -> Any:
        require_no_attributes(where)
        lows, highs, single = self._bounds(low, high, inclusive)
        most = _core.hit_limit(max_hits)
        _core.worker_limit(workers, 1)

        def admit(total: int) -> None:
            if total > most:
                _core.too_many_hits(total, most)

        window = bool(reverse), paging.to_offset(offset), paging.to_limit(limit)
        entries, sizes = paging.page(self._shards, self._width, (lows, highs), *window, admit)
        ids = self._ids_in(entries)
        return ids if single else Hits(ids, np.concatenate([[0], sizes.cumsum()]))

    def nearest(self, *arguments: Any, **options: Any) -> NoReturn:
        """Raise `TypeError`, in O(1): on Redis, find the next value with `range` and `limit=1`.

        >>> zset.NumericIndex([10, 20, 30]).range(15, limit=1)
        array([1])
        """
        raise TypeError(
            "an index on Redis has no nearest; use range with limit=1, or query a copy()"
        )

    def quantile(self, *arguments: Any, **options: Any) -> NoReturn:
        """Raise `TypeError`, in O(1): on Redis, use `at` with a rank, such as the median's.

        >>> zset.NumericIndex([30, 10, 20]).at(1)
        2
        """
        raise TypeError("an index on Redis has no quantile; use at with a rank, or query a copy()")

    def _sum(self, *arguments: Any) -> NoReturn:
        refuse_attributes()

    def _pop_range(
        self, low: Any, high: Any, inclusive: Ends, limit: int | None, where: Where
    ) -> NDArray[Any]:
        require_no_attributes(where)
        lows, highs, single = self._bounds(low, high, inclusive)
        if not single:
            raise TypeError("pop_range takes one range, not arrays of bounds")
        most, taken, shards = paging.to_limit(limit), list[bytes](), set[int]()
        try:
            for shard, end, quota in self._quotas(lows, highs, most, taken):
                shards.add(shard)
                while quota:
                    count = min(quota, POPPED_PER_SCRIPT)
                    entries, left = self._write_one(shard, "pop_range", lows[0], end, count, 8)
                    taken += entries
                    quota = min(quota - len(entries), left)  # So new writes cannot prolong it.
        except FAILURES:
            if not taken:
                raise
        else:
            if len(taken) > IDS_PER_SCRIPT:
                self._shards.tidy(shards)
        return self._ids_in(columns.from_list(sorted(taken), self._width))

    def _quotas(
        self, lows: Column, highs: Column, most: int, taken: list[bytes]
    ) -> Iterator[tuple[int, bytes, int]]:
        """Yield (shard, upper bound, count) to pop, until `taken` has `most` entries.

        Every shard is read first, so nothing is taken from one shard if another cannot answer.
        """
        if len(self._shards) == 1:
            yield 0, highs[0], most
        elif most == ALL:
            counts = Reading(self._shards, 0, Ranges(lows, highs, COUNT)).counts[:, 0].tolist()
            yield from ((shard, highs[0], count) for shard, count in enumerate(counts) if count)
        else:
            while wanted := min(most - len(taken), BUDGET):
                lowest = paging.page(self._shards, self._width, (lows, highs), False, 0, wanted)[0]
                for shard, count in Counter(self._homes(self._split(lowest)[1]).tolist()).items():
                    yield shard, b"[" + lowest.item(-1), count
                if len(lowest) < wanted:
                    return

    def _rank(self, ids: Any) -> Any:
        single = not _core.holds_many(ids)
        given, possible = self._given_ids([ids] if single else ids)
        names = columns.of_ids(possible)
        values, ranks = np.empty(len(names), object), np.empty(len(names), np.int64)
        for rows, reply in self._ask_by_id("ranks", names):
            values[rows], ranks[rows] = columns.objects(reply[0]), reply[1]
        self._require_held(given, possible[ranks >= 0])
        if len(self._shards) > 1:
            highs = columns.prefixed(b"(", values + names.astype(object))
            ranges = Ranges(np.full(len(highs), b"-", object), highs, COUNT)
            below = Reading(self._shards, 0, ranges).counts
            below[self._homes(names), np.arange(len(names))] = ranks
            ranks = below.sum(axis=0)
        return int(ranks[0]) if single else ranks

    def _at(self, ranks: Any) -> Any:
        single = not _core.holds_many(ranks)
        places = _core.to_ranks([ranks] if single else ranks)
        lows, highs, _ = self._bounds(None, None, (True, True))
        offsets = np.minimum(np.where(places < 0, ~places, places), ALL)
        bounds = lows.repeat(len(places)), highs.repeat(len(places))
        entries, sizes = paging.page(self._shards, self._width, bounds, places < 0, offsets, 1)
        if not sizes.all():
            row = "" if single else f", row {sizes.argmin()}"
            raise IndexError(f"ranks{row}: out of range for {len(self)} entries")
        return self._ids_in(entries).item() if single else self._ids_in(entries)
