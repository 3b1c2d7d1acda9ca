"""NumericIndex on a server. A value is 8 bytes, in the order of the numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from zset import _core
from zset._core import MAX_HITS
from zset.indexes.numeric import NumericIndex
from zset.remote import columns, paging, reading
from zset.remote.columns import Column
from zset.remote.index import IDS_A_SCRIPT, RemoteIndex
from zset.remote.reading import COUNT, Ranges, Reading
from zset.remote.shards import ALL, BUDGET, FAILURES
from zset.remote.wire import Client
from zset.results import Hits

if TYPE_CHECKING:
    from numpy.typing import NDArray

POPPED_A_SCRIPT = 1000

Ends = tuple[bool, bool]


class RemoteNumericIndex(RemoteIndex, saved_as="NumericIndex"):
    """What `NumericIndex.on` returns. Its costs are for each shard."""

    _local_class = NumericIndex
    _open_options = ("dtype", "aware")
    _value_width = 8

    def __init__(
        self, client: Client, name: str, blank: NumericIndex, shards: int, missing: str
    ) -> None:
        self._open(client, name, blank, shards, missing)

    def _encode(self, staged: Any) -> tuple[NDArray[Any], Column]:
        return staged.to_arrays()[0], columns.fixed(_core.number_keys(staged).astype(">u8"))

    def _decode(self, values: Column) -> Any:
        return _core.number_values(self._model, values.view(">u8"))

    def _value_of(self, value: bytes) -> Any:
        if self._model.dtype.kind in "mM":
            local = self._model.__class__(dtype=self._model.dtype)
            local.add(self._as_given(self._decode(columns.from_list([value], 8))))
            return local[0]
        return super()._value_of(value).item()

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The dtype of the values, or None until the first value decides it."""
        dtype: np.dtype[Any] | None = self._current()[0].dtype
        return dtype

    @property
    def aware(self) -> bool:
        """Whether the values are times with a zone."""
        return bool(self._current()[0].aware)

    def _bounds(self, low: Any, high: Any, inclusive: Ends) -> tuple[Column, Column, bool]:
        """Ranges of entries, and whether there is just one."""
        model, in_use = self._current()
        cuts, single = _core.number_cuts(model, low, high, inclusive)
        # No entry is a bare key, so whether a bound includes itself makes no difference.
        edges = columns.prefixed(b"[", columns.fixed(cuts[:, 0].astype(">u8")))
        edges[(cuts[:, 1] != 0) | (not in_use)] = b"+"
        return edges[: len(edges) // 2], edges[len(edges) // 2 :], single

    def count(
        self,
        low: Any = None,
        high: Any = None,
        inclusive: Ends = (True, True),
        *,
        workers: int | None = None,
    ) -> Any:
        """Count the values from `low` to `high`; for arrays of bounds, in each range. O(log n).

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.update({"ann": 25, "bob": 18})
        >>> ages.count(20), ages.count([0, 30], [29, 59])
        (1, array([2, 0]))
        """
        lows, highs, single = self._bounds(low, high, inclusive)
        self._model.count(workers=workers)
        counts = reading.count(self._shards, lows, highs)
        return int(counts[0]) if single else counts

    def range(
        self,
        low: Any = None,
        high: Any = None,
        inclusive: Ends = (True, True),
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        *,
        workers: int | None = None,
        max_hits: int = MAX_HITS,
    ) -> Hits | Any:
        """Return the ids of the values from `low` to `high`, in (value, id) order.

        Arrays of bounds give `Hits`. O(log n + hits) a range, whatever the offset.

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.update({"ann": 25, "bob": 18, "cy": 40})
        >>> ages.range(18, 30).tolist()
        ['bob', 'ann']
        """
        lows, highs, single = self._bounds(low, high, inclusive)
        self._model.range(workers=workers, max_hits=max_hits)

        def admit(total: int) -> None:
            if total > max_hits:
                _core.too_many_hits(total, max_hits)

        window = bool(reverse), paging.to_offset(offset), paging.to_limit(limit)
        entries, sizes = paging.page(self._shards, self._width, (lows, highs), *window, admit)
        ids = self._ids_in(entries)
        return ids if single else Hits(ids, np.concatenate([[0], sizes.cumsum()]))

    def pop_range(
        self,
        low: Any = None,
        high: Any = None,
        inclusive: Ends = (True, True),
        limit: int | None = None,
    ) -> NDArray[Any]:
        """Remove the values from `low` to `high`, and return their ids in order. O(hits log n).

        With a `limit`, the lowest go. It works in parts, each atomic, so no two callers get the
        same entry. If a part fails after others have been taken, it returns those.

        >>> due = zset.NumericIndex.on(client, "due")
        >>> due.update({"mail": 10, "backup": 99})
        >>> due.pop_range(high=60).tolist(), list(due)
        (['mail'], ['backup'])
        """
        lows, highs, single = self._bounds(low, high, inclusive)
        if not single:
            raise TypeError("pop_range takes one range, not arrays of bounds")
        most, taken, shards = paging.to_limit(limit), list[bytes](), set[int]()
        try:
            for shard, end, quota in self._quotas(lows, highs, most, taken):
                shards.add(shard)
                while quota:
                    count = min(quota, POPPED_A_SCRIPT)
                    entries, left = self._write_one(shard, "pop_range", lows[0], end, count, 8)
                    taken += entries
                    quota = min(quota - len(entries), left)  # So producers cannot keep it going.
        except FAILURES:
            if not taken:
                raise
        else:
            if len(taken) > IDS_A_SCRIPT:
                self._shards.tidy(shards)
        return self._ids_in(columns.from_list(sorted(taken), self._width))

    def _quotas(
        self, lows: Column, highs: Column, most: int, taken: list[bytes]
    ) -> Iterator[tuple[int, bytes, int]]:
        """Shards to pop from, each with an upper bound and a count, until `taken` is full.

        All are read first, so nothing is taken from one shard if another cannot answer.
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

    def rank(self, ids: Any) -> Any:
        """Return the position, from 0, of an id or of each of a batch. O(log n) each.

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.update({"ann": 25, "bob": 18})
        >>> ages.rank("ann")
        1
        """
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

    def at(self, ranks: Any) -> Any:
        """Return the id at a position, or at each of a batch; -1 is the last. O(log n) each.

        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.update({"ann": 25, "bob": 18})
        >>> ages.at(0), ages.at(-1)
        ('bob', 'ann')
        """
        single = not _core.holds_many(ranks)
        places = _core.plain_ranks([ranks] if single else ranks)
        lows, highs, _ = self._bounds(None, None, (True, True))
        offsets = np.minimum(np.where(places < 0, ~places, places), ALL)
        bounds = lows.repeat(len(places)), highs.repeat(len(places))
        entries, sizes = paging.page(self._shards, self._width, bounds, places < 0, offsets, 1)
        if not sizes.all():
            row = "" if single else f", row {sizes.argmin()}"
            raise IndexError(f"ranks{row}: out of range for {len(self)} entries")
        return self._ids_in(entries).item() if single else self._ids_in(entries)
