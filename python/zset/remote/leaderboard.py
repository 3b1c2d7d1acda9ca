"""Leaderboard on Redis, in one shard. lua/board.lua describes its values."""

from __future__ import annotations

from typing import Any

import numpy as np

from zset import _patterns
from zset.files import Saveable
from zset.interfaces.docstrings import inherits_docstrings
from zset.interfaces.leaderboard import AnyLeaderboard, Row
from zset.remote import columns, paging
from zset.remote.index import RemoteIndex
from zset.remote.shards import ALL, BUDGET, Ask, reader, writer
from zset.remote.snapshot import Snapshot, in_snapshot
from zset.remote.wire import Client

SCORE_BYTES = 10


@inherits_docstrings
class RemoteLeaderboard(RemoteIndex, AnyLeaderboard, saved_as="Leaderboard"):
    """What `Leaderboard.on` returns."""

    _bytes_ids = True
    _writer = ("store", "write", "board")

    def __init__(
        self,
        client: Client,
        name: str,
        local_class: type[Saveable],
        codec: _patterns.BoardCodec,
        id_type: type | None,
        missing: str,
    ) -> None:
        self._value_width = SCORE_BYTES + 8 * (codec.ties == "first")
        parts = 4 if codec.ties == "dense" else 3
        super().__init__(client, name, local_class, codec, id_type, 1, missing, parts)

    def _score(self, *call: Any) -> Any:
        """Run `incr` or `submit` in a small script of their own, which starts faster."""
        return self._shards.write(writer("store", "board"), [(0, *call)])[0]

    def incr(self, member: Any, amount: float = 1) -> float:
        amount = _patterns.to_score(amount, "amount")
        _, next_id, name, step = self._stage_one(member, amount)
        order = "lowest" if self.lowest_wins else "highest"
        done, held = self._score("incr", next_id, name, step, order)
        while not done:  # The sum needs more than Lua's 53 bits, so it is made here.
            total = _patterns.add_scores(self._value_of(held) if held else 0, amount)
            new, seen = self._codec.encode_one(total), held
            held = self._write_one(0, "swap", next_id, name, new, seen)
            done, held = (True, new) if held == seen else (False, held)
        score: float = self._value_of(held)
        return score

    def submit(self, member: Any, score: float) -> float:
        _, next_id, name, value = self._stage_one(member, score)
        best: float = self._value_of(self._score("submit", next_id, name, value))
        return best

    def _rows(self, start: int, stop: int, *member: bytes) -> list[Row] | None:
        """Return the rows at positions [start, stop).

        If a member is given, positions are relative to its own, and the result is None if it is
        absent.
        """

        def query(ask: Ask) -> list[Any]:
            reply: list[Any] = ask([(0, "rows", self.ties, start, stop, *member)])[0]
            while reply and len(reply[3]) < reply[2]:
                rest = reply[0] + len(reply[3]), reply[0] + reply[2]
                reply[3] += ask([(0, "rows", self.ties, *rest)])[0][3]
            return reply

        def query_snapshot(board: Snapshot) -> list[Any]:
            reply: list[Any] = board.first
            if reply and len(reply[3]) < reply[2]:
                reply[3] += board.range(b"(" + reply[3][-1], b"+", take=reply[2] - len(reply[3]))
            return reply

        def otherwise() -> list[Any]:
            first = "rows", BUDGET, self.ties, start, stop, *member
            return in_snapshot(self._shards, reader("ranks", "snapshot"), 0, query_snapshot, *first)

        reply = self._shards.in_one_state(reader("ranks"), query, otherwise)
        if not reply:
            return None
        position, rank, _, entries = reply
        self._current()
        values, names = self._split(columns.from_list(entries, self._width))
        starts_level = np.concatenate([[False], values[1:] != values[:-1]])[: len(values)]
        if self.ties == "dense":
            ranks = rank + starts_level.cumsum()
        else:
            places = position + 1 + np.arange(len(values))
            ranks = np.maximum.accumulate(np.where(starts_level, places, rank))
        members = self._decode_ids(names).tolist()
        return list(zip(ranks.tolist(), members, self._decode(values)))

    def rank(self, member: Any) -> int:
        name = self._id_bytes(member)
        call = 0, "rank", self.ties, name
        rank: int = 0 if name is None else self._shards.read(reader("ranks"), [call])[0][1]
        if not rank:
            raise KeyError(member)
        return rank

    def _top(self, count: int | None, offset: int) -> list[Row]:
        start = paging.to_offset(offset)
        return self._rows(start, start + paging.to_limit(count, "count")) or []

    def _around(self, member: Any, count: int) -> list[Row]:
        reach, name = min(_patterns.to_count(count, "count", 0), ALL), self._id_bytes(member)
        rows = None if name is None else self._rows(-reach, reach + 1, name)
        if rows is None:
            raise KeyError(member)
        return rows
