"""LexIndex and CompositeIndex on Redis. A value is a tuple as `KeyCodec` packs it."""

from __future__ import annotations

import datetime
from itertools import chain
from typing import Any

from zset._core import Prefix, Range, RowCodec, TextCodec, named_type
from zset.interfaces.composite import AnyCompositeIndex, Where
from zset.interfaces.lex import AnyLexIndex
from zset.interfaces.mapping import type_name
from zset.remote import columns, paging, reading
from zset.remote.columns import Column
from zset.remote.index import RemoteIndex
from zset.remote.schema import Options
from zset.remote.shards import ALL, BUDGET, Ask, reader
from zset.remote.snapshot import Snapshot, in_snapshot


class _PackedIndex(RemoteIndex):
    def _split(self, entries: Column) -> tuple[Column, Column]:
        values, ids = self._codec.split(entries.tolist())
        return columns.objects(values), columns.objects(ids)


class RemoteLexIndex(_PackedIndex, AnyLexIndex, saved_as="LexIndex"):
    """What `LexIndex.on` returns. Its costs are for each shard."""

    _inferable = ("key_type",)

    def _new_codec(self, inferred_options: Options) -> TextCodec:
        return TextCodec(named_type(inferred_options.get("key_type")), self._saved_as)

    def _codec_options(self, codec: TextCodec) -> Options:
        return {"key_type": type_name(codec.key_type)}

    def _value_shape(self) -> list[Any]:
        return [type_name(self._codec.key_type or str)]

    def _bounds(self, condition: Range | Prefix) -> tuple[Column, Column]:
        schema = self._current()
        low, high = schema.codec.encode_condition(condition)
        low, high = (b"[" + low, b"(" + high) if schema.in_use and low < high else (b"+", b"-")
        return columns.objects([low]), columns.objects([high])

    def _find(
        self, condition: Range | Prefix, reverse: bool, offset: int, limit: int | None, keys: bool
    ) -> list[Any]:
        window = bool(reverse), paging.to_offset(offset), paging.to_limit(limit)
        entries = paging.page(self._shards, 0, self._bounds(condition), *window)[0]
        values, names = self._split(entries)
        ids: list[Any] = self._decode_ids(names).tolist()
        return list(zip(ids, self._decode(values))) if keys else ids

    def _count(self, condition: Range | Prefix) -> int:
        return int(reading.count(self._shards, *self._bounds(condition))[0])


class RemoteCompositeIndex(_PackedIndex, AnyCompositeIndex, saved_as="CompositeIndex"):
    """What `CompositeIndex.on` returns. Its costs are for each shard.

    With several shards, an `offset` of `find` costs O(offset), and `after` does not.
    """

    def _zone_options(self) -> dict[str, str]:
        """For each column of times, the name of the option that says whether they have a zone."""
        numbered = enumerate(self.columns.items())
        return {name: f"aware {n}" for n, (name, kind) in numbered if kind is datetime.datetime}

    def _new_codec(self, inferred_options: Options) -> RowCodec:
        known, names = inferred_options, self._zone_options().items()
        return RowCodec(self.columns, {name: known[key] for name, key in names if key in known})

    def _codec_options(self, codec: RowCodec) -> Options:
        return {option: codec.aware.get(name) for name, option in self._zone_options().items()}

    def _new_local(self, **options: Any) -> Any:
        return super()._new_local(aware=self._codec.aware)

    def _value_shape(self) -> list[Any]:
        return [kind.__name__ for kind in self._codec.types]

    def _scan(
        self, where: Where, start: bytes, reverse: bool, skip: int, take: int
    ) -> tuple[int, list[bytes]]:
        """Skip and then take matches in each shard. Returns the number skipped and those taken."""
        schema = self._current()
        conditions = schema.codec.encode_conditions(where)
        if not schema.in_use or [] in conditions:
            return 0, []
        described: list[Any] = []
        for kind, intervals in zip(schema.codec.types, conditions):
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

    def _find(
        self,
        ids: list[Any],
        where: Where,
        reverse: bool,
        offset: int,
        limit: int | None,
        position: bytes | None,
    ) -> bytes:
        offset, most = paging.to_offset(offset), paging.to_limit(limit)
        start = b"\xff" if reverse else b""
        if position is not None:
            start = position + (b"" if reverse else b"\0")
        skip = offset if self.shards == 1 else 0
        entries = self._scan(where, start, bool(reverse), skip, offset - skip + most)[1]
        entries = entries[offset - skip :][:most]
        ids += self._ids_in(columns.objects(entries)).tolist()
        return entries[-1] if entries else b""

    def _count(self, where: Where) -> int:
        return self._scan(where, b"", False, ALL, 1)[0]
