"""LexIndex and CompositeIndex on a server. A value is a tuple as `KeyCodec` packs it."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

from zset import _core
from zset._core import Prefix, Range
from zset.indexes.composite import CompositeIndex
from zset.indexes.lex import LexIndex
from zset.interfaces.composite import Page
from zset.remote import columns, paging, reading
from zset.remote.columns import Column
from zset.remote.index import Facts, RemoteIndex
from zset.remote.shards import ALL, BUDGET, Ask, reader
from zset.remote.snapshot import Snapshot, in_snapshot
from zset.remote.wire import Client

if TYPE_CHECKING:
    from numpy.typing import NDArray

Ends = tuple[bool, bool]

# A LexIndex's keys are packed, and compared, as one column of their type.
_AS_COLUMN = {kind: CompositeIndex({"key": kind}) for kind in (str, bytes)}
_CODECS = {kind: _core.Codec(kind) for kind in (str, bytes)}


class _PackedIndex(RemoteIndex):
    def _codec(self) -> _core.Codec:
        raise NotImplementedError

    def _encode(self, staged: Any) -> tuple[NDArray[Any], Column]:
        ids, values, id_type, _ = staged._snapshot()
        if id_type is str:
            ids = columns.objects(_core.split_texts(ids[0], ids[1], True))
        return ids, columns.from_blob(*values)

    def _decode(self, values: Column) -> Any:
        return list(map(self._codec().unpack, values.tolist()))

    def _value_shape(self) -> list[Any]:
        return [kind.__name__ for kind in self._codec().types]

    def _split(self, entries: Column) -> tuple[Column, Column]:
        values, ids = _core.split_entries(self._codec(), entries.tolist())
        return columns.objects(values), columns.objects(ids)


class RemoteLexIndex(_PackedIndex, saved_as="LexIndex"):
    """What `LexIndex.on` returns. Its costs are for each shard."""

    _local_class = LexIndex
    _open_options = ("key_type",)

    def __init__(
        self, client: Client, name: str, blank: LexIndex, shards: int, missing: str
    ) -> None:
        self._open(client, name, blank, shards, missing)

    def _codec(self) -> _core.Codec:
        return _CODECS[self._model.key_type or str]

    def _decode(self, values: Column) -> Any:
        return [key for (key,) in super()._decode(values)]

    @property
    def key_type(self) -> type | None:
        """str or bytes, or None until the first key decides it."""
        kind: type | None = self._current()[0].key_type
        return kind

    def _bounds(self, condition: Range | Prefix) -> tuple[Column, Column]:
        model, in_use = self._current()
        if isinstance(condition, Prefix):
            model.count_prefix(condition.text)
        else:
            model.count(condition.low, condition.high)
        spans = in_use and _core.column_intervals(_AS_COLUMN[model.key_type], {"key": condition})[0]
        low, high = (b"[" + spans[0][0], b"(" + spans[0][1]) if spans else (b"+", b"-")
        return columns.objects([low]), columns.objects([high])

    def _list(
        self, condition: Range | Prefix, reverse: bool, offset: int, limit: int | None, keys: bool
    ) -> list[Any]:
        window = bool(reverse), paging.to_offset(offset), paging.to_limit(limit)
        values, names = self._split(
            paging.page(self._shards, 0, self._bounds(condition), *window)[0]
        )
        ids: list[Any] = columns.to_ids(names, self._model.id_type).tolist()
        return list(zip(ids, self._decode(values))) if keys else ids

    def range(
        self,
        low: str | bytes | None = None,
        high: str | bytes | None = None,
        inclusive: Ends = (True, True),
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        keys: bool = False,
    ) -> list[Any]:
        """Return the ids of the keys from `low` to `high`, or (id, key) pairs. O(log n + m).

        >>> names = zset.LexIndex.on(client, "names")
        >>> names.update({1: "ann", 2: "bob", 3: "cy"})
        >>> names.range("b", "d", keys=True)
        [(2, 'bob'), (3, 'cy')]
        """
        return self._list(Range(low, high, inclusive), reverse, offset, limit, keys)

    def prefix(
        self,
        prefix: str | bytes,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        keys: bool = False,
    ) -> list[Any]:
        """Return the ids of the keys that start with `prefix`, as `range` does. O(log n + m).

        >>> names = zset.LexIndex.on(client, "names")
        >>> names.update({1: "ann", 2: "bob", 3: "andy"})
        >>> names.prefix("an")
        [3, 1]
        """
        return self._list(Prefix(prefix), reverse, offset, limit, keys)

    def count(
        self,
        low: str | bytes | None = None,
        high: str | bytes | None = None,
        inclusive: Ends = (True, True),
    ) -> int:
        """Count the keys from `low` to `high`. O(log n).

        >>> names = zset.LexIndex.on(client, "names")
        >>> names.update({1: "ann", 2: "bob", 3: "cy"})
        >>> names.count("b", "d")
        2
        """
        return int(reading.count(self._shards, *self._bounds(Range(low, high, inclusive)))[0])

    def count_prefix(self, prefix: str | bytes) -> int:
        """Count the keys that start with `prefix`. O(log n).

        >>> names = zset.LexIndex.on(client, "names")
        >>> names.update({1: "ann", 2: "bob", 3: "andy"})
        >>> names.count_prefix("an")
        2
        """
        return int(reading.count(self._shards, *self._bounds(Prefix(prefix)))[0])


class RemoteCompositeIndex(_PackedIndex, saved_as="CompositeIndex"):
    """What `CompositeIndex.on` returns. Its costs are for each shard."""

    _local_class = CompositeIndex

    def __init__(
        self, client: Client, name: str, blank: CompositeIndex, shards: int, missing: str
    ) -> None:
        self._columns = blank.columns
        self._tuples = _core.Codec(*self._columns.values())
        kinds = enumerate(self._columns.values())
        self._zone_facts = {f"aware {n}": 1 << n for n, kind in kinds if kind is datetime.datetime}
        self._open(client, name, blank, shards, missing)

    def _codec(self) -> _core.Codec:
        return self._tuples

    def _facts_of(self, local: Any) -> Facts:
        naive, aware = _core.column_kinds(local)
        decided = {fact: bit for fact, bit in self._zone_facts.items() if bit & (naive | aware)}
        return super()._facts_of(local) | {fact: bool(bit & aware) for fact, bit in decided.items()}

    def _blank_with(self, facts: Facts) -> Any:
        blank = super()._blank_with(facts)
        for fact, bit in self._zone_facts.items():
            _core.column_kinds(blank, bit * (facts.get(fact) is False), bit * bool(facts.get(fact)))
        return blank

    def _is_settled(self, facts: Facts) -> bool:
        return super()._is_settled(facts) and facts.keys() >= self._zone_facts.keys()

    @property
    def columns(self) -> dict[str, type]:
        """Each column's name and type, in order."""
        return dict(self._columns)

    def _scan(
        self, where: Mapping[str, Any] | None, start: bytes, reverse: bool, skip: int, take: int
    ) -> tuple[int, list[bytes]]:
        """Skip and then take matches in each shard. Returns the number skipped and those taken."""
        model, in_use = self._current()
        conditions = _core.column_intervals(model, where)
        if not in_use or [] in conditions:
            return 0, []
        described: list[Any] = []
        for kind, intervals in zip(self._columns.values(), conditions):
            ends = columns.objects(end for span in intervals or () for end in span[:2])
            described += kind.__name__, *columns.packed(ends)
        way = "backward" if reverse else "forward"

        def query(ask: Ask) -> tuple[int, list[bytes]]:
            skipped, found = [0] * self.shards, [list[bytes]() for _ in range(self.shards)]
            starts = dict.fromkeys(range(self.shards), start)
            while starts:
                calls = [
                    (shard, "find", at, way, skip - skipped[shard], take - len(found[shard]))
                    for shard, at in starts.items()
                ]
                replies = dict(zip(starts, ask([(*call, *described) for call in calls])))
                starts = {shard: reply[2] for shard, reply in replies.items() if len(reply) > 2}
                for shard, reply in replies.items():
                    skipped[shard] += reply[0]
                    found[shard] += reply[1]
            return sum(skipped), sorted(chain(*found), reverse=reverse)

        def matching(entries: list[bytes]) -> list[bytes]:
            ahead = columns.objects(entry for entry in entries if (entry < start) == reverse)
            ids = set(self._load_entries(ahead).find(where))
            return [entry for entry, id in zip(ahead, self._ids_in(ahead).tolist()) if id in ids]

        def query_snapshot(snapshot: Snapshot) -> list[bytes]:
            def step(at: bytes) -> Any:
                return snapshot.ask("find", BUDGET, at, way, 0, ALL, *described)[1:]

            return snapshot.scan(step, start, matching, skip + take, reverse)

        def otherwise() -> tuple[int, list[bytes]]:
            script = reader("skipscan", "snapshot")
            found = [
                in_snapshot(self._shards, script, n, query_snapshot) for n in range(self.shards)
            ]
            taken = sorted(chain(*(some[skip:] for some in found)), reverse=reverse)
            return sum(min(len(some), skip) for some in found), taken

        return self._shards.in_one_state(reader("skipscan"), query, otherwise)

    def find(
        self,
        where: Mapping[str, Any] | None = None,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        after: str | None = None,
    ) -> Page:
        """Return the ids whose columns meet the conditions, in order, as a list with a `cursor`.

        O(log n) for each run of matches and each distinct value of a leading column left out, plus
        O(m). With several shards an offset costs O(offset), and `after` does not.

        >>> stock = zset.CompositeIndex.on(client, "stock", {"room": int, "price": float})
        >>> stock.update({"lamp": (56, 28.5), "desk": (56, 90.0), "rug": (34, 11.0)})
        >>> list(stock.find({"room": 56, "price": zset.Range(10, 30)}))
        ['lamp']
        """
        offset, most, types = paging.to_offset(offset), paging.to_limit(limit), self._tuples.types
        start = b"\xff" if reverse else b""
        if after is not None:
            start = Page._position(after, types) + (b"" if reverse else b"\0")
        skip = offset if self.shards == 1 else 0
        entries = self._scan(where, start, bool(reverse), skip, offset - skip + most)[1]
        entries = entries[offset - skip :][:most]
        found = Page(self._ids_in(columns.objects(entries)).tolist())
        found._last, found._types = entries[-1] if entries else b"", types
        return found

    def count(self, where: Mapping[str, Any] | None = None) -> int:
        """Count what `find` would return, without reading it. O(log n) for each seek of `find`.

        >>> stock = zset.CompositeIndex.on(client, "stock", {"room": int, "price": float})
        >>> stock.update({"lamp": (56, 28.5), "desk": (56, 90.0), "rug": (34, 11.0)})
        >>> stock.count({"room": 56})
        2
        """
        return self._scan(where, b"", False, ALL, 1)[0]
