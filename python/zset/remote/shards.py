"""An object's keys on Redis: opening them, running scripts on them, and dropping them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, count
from typing import Any, NamedTuple, TypeVar

from redis.exceptions import RedisClusterException, RedisError

from zset import _patterns
from zset.remote import wire
from zset.remote.idempotency import Writer, borrowed_writer, pipeline_writer
from zset.remote.keys import MAX_SHARDS, PARTS, key_of, scan_keys, shard_tags, stem_of
from zset.remote.wire import Client, Command, MissingKeyError, Script

LAYOUTS = b"1", b"2"  # Only an Autocomplete uses layout 2.

BUDGET = 4096  # The entries that a script reads, or work of like cost, before it returns.
MOST_AT_ONCE = 16_384  # The same, when a write has come between the scripts of a query.
ALL = 2**52  # As a count: no limit. Lua's numbers hold it, and its sums.

Call = Sequence[Any]  # A shard's number, an op of the script, and the op's arguments.
Answer = TypeVar("Answer")
Ask = Callable[[list[Call]], list[Any]]

FAILURES = RedisError, RedisClusterException, MissingKeyError

_END: Any = object()


class _Changed(Exception):
    """A shard was written to between two steps of one query."""


class Meta(NamedTuple):
    """What lua/lifecycle.lua says of a shard. The fields are None if its meta key is absent."""

    identity: bytes
    layout: bytes
    options: bytes
    state: bytes
    inferred_options: bytes
    has_entries: int


@cache
def reader(*names: str) -> Script:
    return wire.script("permit", "shard", *names, ending="return read()")


@cache
def writer(*names: str) -> Script:
    """A script whose ops may write, if they are given an idempotency key."""
    ending = "if ARGV[4] == '' then return read() end return write()"
    return wire.script("permit", "shard", "commit", *names, ending=ending)


class Shards:
    """Opens or creates the object called `name`. Each shard has the first `parts` keys of PARTS.

    Shard 0 holds the state of the whole object. That is "creating" or "dropping" while other shards
    may be absent, and the next client to open the object finishes that work. Scripts identify an
    object by its options, so a handle goes on working if it is created again with the same ones.
    The `changeable` options are not compared.
    """

    layout = 1

    def __init__(
        self,
        client: Client,
        name: str,
        options: dict[str, Any],
        parts: int,
        missing: str = "raise",
        shards: int = 1,
        inferred_options: bytes = b"{}",
        changeable: tuple[str, ...] = (),
    ) -> None:
        wire.require_client(client)
        shards = _patterns.to_count(shards, "shards", 1)
        if shards > MAX_SHARDS:
            raise ValueError(f"shards must be at most {MAX_SHARDS}, not {shards}")
        if missing not in ("raise", "create", "repair"):
            raise ValueError(f"missing must be 'raise', 'create' or 'repair', not {missing!r}")
        self.client, self.name, self.stem, self.missing = client, name, stem_of(name), missing
        self.tags = shard_tags(self.stem, shards)
        self.keys = [[key_of(tag, part) for part in PARTS[:parts]] for tag in self.tags]
        self.options = json.dumps({**options, "shards": shards}).encode()
        self.inferred_options = inferred_options  # As JSON. Layout 1 stores them as "facts".
        self.writes = 0  # Changes with each write through this object, for its iterators.
        self._write_numbers, self._changeable, self._dropped = count(1), changeable, False
        self.opened = self.restore() if missing == "repair" else self._open()

    def __len__(self) -> int:
        return len(self.tags)

    def lifecycle(self, op: str, keys: list[bytes], *arguments: Any) -> Command:
        return Command(wire.script("permit", "lifecycle"), keys, (op, *arguments), op == "look")

    def _step(self, op: str, keys: list[list[bytes]], *arguments: Any) -> list[Meta]:
        replies = wire.send(self.client, (self.lifecycle(op, some, *arguments) for some in keys))
        return [Meta(*reply) for reply in replies if reply]

    def _fields(self, state: str, inferred: bytes) -> tuple[Any, ...]:
        """Return a new meta key's fields. Its random version tells it from an earlier one."""
        version = int.from_bytes(os.urandom(3), "big") << 8
        fields = {"options": self.options, "state": state, "facts": inferred}
        return "layout", self.layout, *chain(*fields.items()), "version", version

    def require_ours(self, held: Meta) -> None:
        """Refuse an object that is gone, or has another layout or other options."""
        if self._dropped or not held.identity:
            raise MissingKeyError(
                f"{self.name!r} has been dropped, or its meta key is gone: repair() or on() opens "
                "it again, with whatever is left"
            )
        if held.layout in LAYOUTS and held.options != self.options:
            ours = {k: v for k, v in json.loads(self.options).items() if k not in self._changeable}
            self.require_same(json.loads(held.options), ours)
        if held.layout != b"%d" % self.layout:
            raise ValueError(
                f"{self.name!r} is in layout {(held.layout or b'?').decode()}, "
                f"and this zset knows only layout {self.layout}"
            )
        self.options = held.options

    def require_same(self, held: dict[str, Any], given: dict[str, Any]) -> None:
        for option, value in given.items():
            if held.get(option) != value:
                raise ValueError(
                    f"{self.name!r} exists with {option}={held.get(option)!r}, not {value!r}; open "
                    "it with its own options, use another name, or drop it first"
                )

    def _open(self) -> list[Meta]:
        """Open or create the object, and return each shard's Meta. Opening writes nothing."""
        first, others = self.keys[:1], self.keys[1:]
        orphaned = MissingKeyError(f"{self.name!r} has lost its first shard. {wire.REPAIR}")
        while True:
            held, *rest = self._step("look", [keys[:1] for keys in self.keys])
            if not held.identity:
                if any(meta.identity for meta in rest):
                    if self._step("look", [first[0][:1]])[0].identity:
                        continue  # Another client has just created it.
                    raise orphaned
                fields = self._fields("creating" if others else "ready", self.inferred_options)
                held = self._step("create", first, os.urandom(8).hex(), *fields)[0]
            if held.state != b"dropping":
                break
            self._drop(held)
        self.require_ours(held)
        if held.state == b"creating":
            fields = self._fields("ready", held.inferred_options)
            rest = self._step("create", others, held.identity, *fields)
            if any(meta.identity != held.identity for meta in rest):
                raise orphaned
            self._step("finish", [first[0][:1]], held.identity)
        return [held, *rest]

    def restore(self) -> list[Meta]:
        """Give a meta key to each shard that has lost its own."""
        self._dropped, left = False, [m for m in self._step("look", self.keys) if m.identity]
        if left and left[0].state == b"dropping":
            return self._open()
        for meta in left:
            self.require_ours(meta)
        identity = left[0].identity if left else os.urandom(8).hex()
        held = (meta.inferred_options or b"{}" for meta in left)
        inferred = max(held, key=len, default=self.inferred_options)
        return self._step("restore", self.keys, identity, *self._fields("ready", inferred))

    def amend(self, **options: Any) -> None:
        """Change stored options."""
        amended = json.dumps(json.loads(self.options) | options).encode()
        self.require_ours(self._step("amend", self.keys[:1], "", "options", amended)[0])

    def _drop(self, held: Meta) -> None:
        tags = shard_tags(self.stem, json.loads(held.options)["shards"])
        keys = [[key_of(tag, part) for part in PARTS] for tag in tags]
        self._step("doom", [keys[0][:1]], held.identity)
        self._step("drop", keys[1:], held.identity)
        self._step("drop", keys[:1], held.identity)

    def drop(self) -> None:
        """Delete the object. This handle will then refuse even a new one of the same name."""
        if not self._dropped:
            metas = self._step("look", [keys[:1] for keys in self.keys])
            ours = [meta for meta in metas if meta.options == self.options]
            self._drop(ours[0] if ours else self.opened[0]._replace(options=self.options))
        self._dropped = True

    def _recover(self, code: str) -> bool:
        """Try to remove the cause of a script's error. Return whether to send it again."""
        if code == "ZSETUNTYPED":
            self.decide(self.inferred_options)
        elif code == "ZSETGONE" and self.missing == "create" and not self._dropped:
            self._open()
        else:
            return False
        return True

    def _commands(
        self, script: Script, calls: Iterable[Call], by: Writer | None = None, parts: int = 4
    ) -> Iterator[Command]:
        options = b"" if self._dropped else self.options
        inferred_options = b"" if script is writer("manage") else self.inferred_options
        for shard, op, *arguments in calls:
            keys = self.keys[shard][:parts]
            key = by.idempotency_key(keys[0]) if by else b""
            yield Command(script, keys, (op, options, inferred_options, key, *arguments), not by)

    def read(self, script: Script, calls: Iterable[Call]) -> list[Any]:
        """For each call, the version of its shard and its reply."""
        return wire.send(self.client, self._commands(script, calls), self._recover)

    def write(
        self, script: Script, calls: Iterable[Call], parts: int = 4, patience: float | None = None
    ) -> list[Any]:
        """Run each call at most once, on the first `parts` keys, and return the replies."""
        self.writes = next(self._write_numbers)
        replies: list[Any] = []
        with borrowed_writer() as by:
            for some in wire.trips(calls):
                by.start_round()
                commands = self._commands(script, some, by, parts)
                replies += wire.send(self.client, commands, self._recover, patience)
        return replies

    def queue(self, script: Script, calls: Iterable[Call], pipeline: Any) -> None:
        """Queue writes on a user's pipeline. They cannot be retried there, so check first."""
        self.writes = next(self._write_numbers)
        with pipeline_writer(pipeline) as by:
            may_need_recovery = len(self) > 1 or self.missing == "create"
            if may_need_recovery and not by.has_written_to([keys[0] for keys in self.keys]):
                held = self._step("look", [keys[:1] for keys in self.keys])
                if any(meta.inferred_options != self.inferred_options for meta in held):
                    self.decide(self.inferred_options)
            wire.queue(pipeline, self._commands(script, calls, by))

    def decide(self, inferred_options: bytes) -> list[bytes]:
        """Propose options to shard 0 and, if it agrees, to the others. Returns what each holds."""
        calls = self.each("decide", inferred_options)
        held = self.write(writer("manage"), calls[:1], parts=1)
        others = calls[1:] if held == [inferred_options] else []
        return held + self.write(writer("manage"), others, parts=1)

    def tidy(self, shards: Iterable[int], parts: int = 1) -> None:
        """Make empty writes, which let shards delete old replies and journals. Ignore failures."""
        with suppress(*FAILURES):
            self.write(
                writer("manage"), [(shard, "nothing") for shard in shards], parts, patience=0
            )

    def repair(self, names: tuple[str, ...], page: int, *shape: Any) -> None:
        """Run lua/repair.lua, after the files `names`, on every shard, once each has a meta key."""
        script, places = writer("store", *names, "repair"), {n: [1, ""] for n in range(len(self))}
        while places:
            calls = [(shard, "repair", *place, page, *shape) for shard, place in places.items()]
            places = {shard: to for shard, to in zip(places, self.write(script, calls)) if to}

    def each(self, *call: Any) -> list[Call]:
        return [(shard, *call) for shard in range(len(self))]

    def about(self) -> list[Any]:
        """For each shard: the sizes of its sorted set and its hash, next id, inferred options."""
        return [reply for _, reply in self.read(writer("manage"), self.each("about"))]

    def clear(self) -> None:
        steps = self.write(writer("manage"), self.each("clear"))
        self.tidy((shard for shard, count in enumerate(steps) for _ in range(count)), len(PARTS))

    def in_one_state(
        self, script: Script, query: Callable[[Ask], Answer], otherwise: Callable[[], Answer]
    ) -> Answer:
        """Run a query of several scripts so that it sees one state of each shard.

        `query` is given a function that runs calls, and passes each op a budget as its first
        argument. If a write comes between two steps, the query starts again with a larger budget.
        If that happens again, `otherwise` gives the answer, from snapshots.
        """
        versions: dict[int, int] = {}

        def ask(calls: list[Call]) -> list[Any]:
            replies = self.read(script, ((shard, op, budget, *rest) for shard, op, *rest in calls))
            for call, (version, _) in zip(calls, replies):
                if versions.setdefault(call[0], version) != version:
                    raise _Changed
            return [reply for _, reply in replies]

        for budget in BUDGET, MOST_AT_ONCE:  # noqa: B007
            versions.clear()
            with suppress(_Changed):
                return query(ask)
        return otherwise()

    def unchanged(self, pages: Iterator[tuple[list[int], Iterable[Answer]]]) -> Iterator[Answer]:
        """Iterate over the items of (versions, page) pairs; raise RuntimeError after a write.

        A write through this handle is noticed at once, and any other at the next page.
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
                            [v for v, _ in self.read(writer("manage"), self.each("nothing"))]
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
    return sum(wire.send(client, (Command(script, [key], (), True) for key in keys)))


def unlink(client: Client, keys: Iterable[bytes]) -> None:
    script = wire.script(ending="return redis.call('UNLINK', KEYS[1])")
    wire.send(client, (Command(script, [key], ()) for key in keys))


def drop(client: Client, name: str) -> None:
    """Delete an object from Redis by its name, even if it can no longer be opened.

    It scans every node, in O(all their keys). If you have a handle, its own `drop()` is faster.

    Parameters
    ----------
    client : redis.Redis or redis.RedisCluster
        The connection.
    name : str
        The name that was given to `on`.

    Examples
    --------
    >>> ages = zset.NumericIndex.on(client, "ages")
    >>> zset.remote.drop(client, "ages")
    >>> client.keys()
    []
    """
    wire.require_client(client)
    keys = scan_keys(client, stem_of(name))
    metas = {key for key in keys if key.endswith(b":meta")}
    unlink(client, metas)  # First, so that no handle goes on with what is left.
    unlink(client, keys - metas)
