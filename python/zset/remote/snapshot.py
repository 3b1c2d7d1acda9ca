"""Reading one state of a shard in many short scripts, while other clients write to it.

A large shard keeps a journal of the items that were recently added and removed. Each page comes
with the journal's new entries, and those changes are undone in what was read. A small shard is read
whole at the start.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from zset.remote.shards import ALL, BUDGET, Shards
from zset.remote.wire import Script

ATTEMPTS = 10

Answer = TypeVar("Answer")
Items = list[bytes]


class _Gap(Exception):
    """The journal does not reach back to the version last seen."""


def _within(low: bytes, high: bytes, entries: Items) -> Items:
    """The entries between two bounds, which are as ZRANGEBYLEX takes them."""
    if low == b"+" or high == b"-":
        return []
    start, stop = low[1:] + b"\0" * (low[:1] == b"("), high[1:] + b"\0" * (high[:1] == b"[")
    return [entry for entry in entries if start <= entry and (high == b"+" or entry < stop)]


class Snapshot:
    """A shard as it was when this was created. `first` is the reply to `call` at that moment."""

    def __init__(self, shards: Shards, script: Script, shard: int, *call: Any) -> None:
        self._shards, self._script, self._shard = shards, script, shard
        self._version, (self.first, *whole) = shards.read(script, [(shard, "begin", *call)])[0]
        self._everything: Items | None = whole[0] if whole else None
        self._was_held: dict[bytes, bool] = {}  # For each item that has come or gone since.
        self._is_held: dict[bytes, bool] = {}

    def ask(self, *call: Any) -> Any:
        """Run an op on the shard's present state, and record the changes up to that state."""
        while True:
            since = self._shard, "since", self._version, *call
            reply = self._shards.read(self._script, [since])[0][1]
            if not reply:
                raise _Gap
            changes, self._version, *answer = reply
            for sign, item in zip(changes[::2], changes[1::2]):
                self._was_held.setdefault(item, sign < 0)
                self._is_held[item] = sign > 0
            if answer:
                return answer[0]

    def scan(
        self,
        step: Callable[[bytes], list[Any]],
        start: bytes,
        matching: Callable[[Items], Items],
        take: int = ALL,
        backward: bool = False,
    ) -> Items:
        """The first `take` items that match, in order.

        `step` asks for those from a cursor on, and returns them and the next cursor, if any.
        """
        if self._everything is not None:
            return sorted(matching(self._everything), reverse=backward)[:take]
        found, cursor, changed = Items(), [start], self._was_held
        while cursor and len(found) - len(changed) < take:
            page, *cursor = step(cursor[0])
            found += page
        found = [item for item in found if item not in changed]
        found += matching([item for item, was_held in changed.items() if was_held])
        return sorted(found, reverse=backward)[:take]

    def count(self, low: bytes, high: bytes) -> int:
        if self._everything is not None:
            return len(_within(low, high, self._everything))
        count: int = self.ask("count", low, high)
        changed = _within(low, high, list(self._was_held))
        return count + sum(self._was_held[entry] - self._is_held[entry] for entry in changed)

    def range(
        self, low: bytes, high: bytes, backward: bool = False, skip: int = 0, take: int = ALL
    ) -> Items:
        way = "backward" if backward else "forward"

        def cut(far_end: bytes) -> tuple[bytes, bytes]:
            """The bounds of the range from a cursor on."""
            return (low, far_end) if backward else (far_end, high)

        def step(cursor: bytes) -> list[Any]:
            page = self.ask("page", *cut(cursor), way, 0, min(skip + take, BUDGET))
            return [page, b"(" + page[-1]] if len(page) == min(skip + take, BUDGET) else [page]

        while skip > BUDGET and self._everything is None:  # Pass over half of the offset.
            pivot = b"".join(self.ask("page", low, high, way, skip // 2, 1))
            passed = self.count(*((b"(" + pivot, high) if backward else (low, b"(" + pivot)))
            if not pivot or not 0 < passed <= skip:
                break
            (low, high), skip = cut(b"[" + pivot), skip - passed
        start = high if backward else low
        return self.scan(step, start, lambda e: _within(low, high, e), skip + take, backward)[skip:]


def in_snapshot(
    shards: Shards, script: Script, shard: int, query: Callable[[Snapshot], Answer], *call: Any
) -> Answer:
    for _ in range(ATTEMPTS):
        try:
            return query(Snapshot(shards, script, shard, *call))
        except _Gap:
            continue
    raise RuntimeError(
        f"{shards.name!r} is being changed faster than this query can follow, or by an earlier "
        "release of zset: use a smaller query, or try again later"
    )
