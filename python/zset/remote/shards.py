"""An object's keys on a server: opening them, running scripts on them, and dropping them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from typing import Any, TypeVar

from redis.exceptions import RedisClusterException, RedisError

from zset import _patterns
from zset.remote import wire
from zset.remote.keys import MAX_SHARDS, PARTS, key_of, scan_keys, shard_tags, stem_of
from zset.remote.tickets import Writer, borrowed_writer, pipeline_writer
from zset.remote.wire import Client, Command, MissingKeyError, Script

LAYOUT = 1

BUDGET = 4096  # The entries that a script reads, or work of like cost, before it gives way.
MOST_AT_ONCE = 2_000_000  # The same, where writers leave no other way to see one state.
ALL = 2**52  # As a count: no limit. Lua's numbers hold it, and its sums.

Call = Sequence[Any]  # A shard's number, an op of the script, and the op's arguments.
Answer = TypeVar("Answer")
Ask = Callable[[list[Call]], list[Any]]

_END: Any = object()


class _Changed(Exception):
    """A shard was written to between two steps of one query."""


def shard_script(*names: str) -> Script:
    return wire.script("shard", *names, ending="return run()")


def refuse_to_block(name: str) -> RuntimeError:
    return RuntimeError(
        f"{name!r} is being written to, and this query is too large to read from a shard in one "
        f"step (over {MOST_AT_ONCE:,} entries): ask for less at a time"
    )


class Shards:
    """Opens the object called `name`, or creates it. Each shard has the first `parts` of PARTS.

    Shard 0 speaks for the whole. Its state is "creating" or "dropping" while other shards may be
    absent, and whoever next opens it finishes that work.
    """

    def __init__(
        self,
        client: Client,
        name: str,
        options: dict[str, Any],
        parts: int,
        missing: str = "raise",
        shards: int = 1,
        facts: str = "{}",
    ) -> None:
        wire.require_client(client)
        shards = _patterns.to_count(shards, "shards", 1)
        if shards > MAX_SHARDS:
            raise ValueError(f"shards must be at most {MAX_SHARDS}, not {shards}")
        self.client, self.name, self.stem = client, name, stem_of(name)
        self.tags = shard_tags(self.stem, shards)
        self.keys = [[key_of(tag, part) for part in PARTS[:parts]] for tag in self.tags]
        self.writes = 0  # Changes with each write through this object, for its iterators.
        self._write_numbers = count(1)
        self.identity = self._open(json.dumps({**options, "shards": shards}), facts)

    def __len__(self) -> int:
        return len(self.tags)

    def _step(self, op: str, identity: bytes, tags: list[str], *fields: Any) -> list[Any]:
        parts = PARTS if op == "drop" else PARTS[: len(self.keys[0])]
        script, arguments = wire.script("lifecycle"), (op, identity, *fields)
        return wire.send(
            self.client,
            (Command(script, [key_of(tag, part) for part in parts], arguments) for tag in tags),
        )

    def _open(self, options: str, facts: str) -> bytes:
        first, others = self.tags[:1], self.tags[1:]
        fields = "layout", LAYOUT, "options", options.encode(), "state"
        while True:
            made = os.urandom(8).hex().encode()
            start = *fields, "creating" if others else "ready", "facts", facts.encode()
            identity, layout, held, state = self._step("open", made, first, *start)[0]
            if layout != b"%d" % LAYOUT:
                raise ValueError(
                    f"{self.name!r} is in layout {(layout or b'?').decode()}, "
                    f"and this zset knows only layout {LAYOUT}"
                )
            if state != b"dropping":
                break
            self._drop(identity, shard_tags(self.stem, json.loads(held)["shards"]))
        self.require_same(json.loads(held), json.loads(options))
        if state == b"creating":
            if any(
                r[0] != identity for r in self._step("open", identity, others, *fields, "ready")
            ):
                raise MissingKeyError(
                    f"the first shard of {self.name!r} is gone, though others remain. To start "
                    "again, call zset.remote.drop(client, name), and then on()"
                )
            self._step("finish", identity, first)
        return bytes(identity)

    def require_same(self, held: dict[str, Any], given: dict[str, Any]) -> None:
        for option, value in given.items():
            if held.get(option) != value:
                raise ValueError(
                    f"{self.name!r} exists with {option}={held.get(option)!r}, not {value!r}"
                )

    def _drop(self, identity: bytes, tags: list[str]) -> None:
        self._step("doom", identity, tags[:1])
        self._step("drop", identity, tags[1:])
        self._step("drop", identity, tags[:1])

    def drop(self) -> None:
        self._drop(self.identity, self.tags)

    def _commands(
        self, script: Script, calls: Iterable[Call], writer: Writer | None = None
    ) -> Iterator[Command]:
        for shard, op, *arguments in calls:
            keys = self.keys[shard]
            ticket = writer.ticket(keys[0]) if writer else b""
            yield Command(script, keys, (op, self.identity, ticket, *arguments))

    def read(self, script: Script, calls: Iterable[Call]) -> list[Any]:
        """For each call, the version of its shard and its reply."""
        return wire.send(self.client, self._commands(script, calls))

    def write(self, script: Script, calls: Iterable[Call], pipeline: Any = None) -> list[Any]:
        """Make each call once at most, and return the replies; or queue them on a pipeline."""
        self.writes = next(self._write_numbers)
        replies: list[Any] = []
        if pipeline is not None:
            with pipeline_writer(pipeline) as writer:
                for command in list(self._commands(script, calls, writer)):
                    pipeline.execute_command(*command.words(whole=True))
            return replies
        with borrowed_writer() as writer:
            for some in wire.trips(calls):
                writer.start_round()
                replies += wire.send(self.client, self._commands(script, some, writer))
        return replies

    def release_replies(self, shards: list[int]) -> None:
        """Have shards forget the long replies of the last write, which has been answered."""
        with suppress(RedisError, RedisClusterException, MissingKeyError):  # They lapse anyway.
            self.write(shard_script(), [(shard, "nothing") for shard in shards])

    def each(self, *call: Any) -> list[Call]:
        return [(shard, *call) for shard in range(len(self))]

    def about(self) -> list[Any]:
        """For each shard: the sizes of its sorted set and its hash, its next id, and its facts."""
        return [reply for _, reply in self.read(shard_script(), self.each("about"))]

    def clear(self) -> None:
        self.write(shard_script(), self.each("clear"))

    def in_one_state(self, script: Script, query: Callable[[Ask], Answer]) -> Answer:
        """Answer a query whose ops take a budget first, and say where to go on from.

        If a write comes between its steps, it starts again, and each shard answers in one step.
        """
        versions: dict[int, int] = {}
        budget = BUDGET

        def ask(calls: list[Call]) -> list[Any]:
            replies = self.read(script, ((shard, op, budget, *rest) for shard, op, *rest in calls))
            for call, (version, _) in zip(calls, replies):
                if versions.setdefault(call[0], version) != version:
                    raise _Changed
            return [reply for _, reply in replies]

        try:
            return query(ask)
        except _Changed:
            budget = MOST_AT_ONCE
            versions.clear()
        try:
            return query(ask)
        except _Changed:
            raise refuse_to_block(self.name) from None

    def unchanged(self, pages: Iterator[tuple[list[int], Iterable[Answer]]]) -> Iterator[Answer]:
        """The items of pages that come with the shards' versions; RuntimeError after a change.

        One made through this object is noticed at once, and any other with the next page.
        """
        first = next(pages)

        def require_first(versions: list[int]) -> None:
            if versions != first[0]:
                raise RuntimeError(f"{self.name!r} changed during iteration")

        def items(writes: int) -> Iterator[Answer]:
            for versions, page in chain([first], pages):
                require_first(versions)
                for item in chain(page, [_END]):
                    if writes != self.writes:
                        writes = self.writes
                        require_first(
                            [v for v, _ in self.read(shard_script(), self.each("nothing"))]
                        )
                    if item is not _END:
                        yield item

        return items(self.writes)

    def nbytes(self) -> int:
        self.about()
        return memory_of(self.client, (key for keys in self.keys for key in keys[1:]))


def memory_of(client: Client, keys: Iterable[bytes]) -> int:
    script = wire.script(
        ending="return redis.call('MEMORY', 'USAGE', KEYS[1], 'SAMPLES', 200) or 0"
    )
    return sum(wire.send(client, (Command(script, [key], ()) for key in keys)))


def unlink(client: Client, keys: Iterable[bytes]) -> None:
    for some in wire.trips(keys):
        client.unlink(*some)


def drop(client: Client, name: str) -> None:
    """Delete every key of the object called `name`, even if it can no longer be opened.

    It scans every node, in O(all their keys). An open object has a quicker `drop()` of its own.

    >>> ages = zset.NumericIndex.on(client, "ages")
    >>> zset.remote.drop(client, "ages")
    >>> client.keys()
    []
    """
    wire.require_client(client)
    unlink(client, scan_keys(client, stem_of(name)))
