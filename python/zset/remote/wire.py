"""Running scripts through a redis-py client, with replies as bytes whatever its settings."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from functools import cache
from importlib import resources
from itertools import islice
from typing import Any, NamedTuple, TypeVar
from weakref import WeakSet

import redis
from redis.client import NEVER_DECODE, Pipeline
from redis.cluster import ClusterPipeline
from redis.exceptions import (
    ClusterError,
    NoPermissionError,
    NoScriptError,
    ResponseError,
    TryAgainError,
)

Client = Any  # A redis.Redis or a redis.RedisCluster.
Item = TypeVar("Item")

COMMANDS_PER_TRIP = 256
PATIENCE = 30.0  # The seconds to wait for a busy server, or for a slot to finish moving.

REPAIR = (
    "repair() rebuilds it from the keys that are left, as does on(..., missing='repair'). To start "
    "again instead, call zset.remote.drop(client, name), and then on()"
)
_REOPEN = "Call on() again, for a handle with the types that it has now"
# For the first word of a script's error, what can be done about it.
_ADVICE = {
    "ZSETGONE": REPAIR,
    "ZSETLOST": REPAIR,
    "ZSETTYPES": _REOPEN,
    "ZSETUNTYPED": _REOPEN,
    "ZSETEVICTED": "Set maxmemory-policy to noeviction; see docs/redis.md for the other policies",
}

_read_only: WeakSet[Client] = WeakSet()  # Clients whose users may run only the read-only scripts.

sleep: ContextVar[Callable[[float], object]] = ContextVar("sleep", default=time.sleep)


class Bridged:
    """An asyncio client or pipeline with a blocking interface: see bridge.py. It wraps `target`."""


class MissingKeyError(RuntimeError):
    """An object on Redis has been dropped, or one of its keys has been deleted or evicted.

    A call raises this rather than give a partial answer. The handle's `repair()` rebuilds the
    object from the keys that are left, and `zset.remote.drop` deletes them.
    """


class Script(NamedTuple):
    source: bytes
    sha: str


class Command(NamedTuple):
    script: Script
    keys: Sequence[bytes]
    arguments: Sequence[Any]
    only_reads: bool = False

    def words(self, whole: bool, read_only: bool = False) -> tuple[Any, ...]:
        """Return the command's arguments. With `whole` it is EVAL, so needs no cached script."""
        name, body = ("EVAL", self.script.source) if whole else ("EVALSHA", self.script.sha)
        name += "_RO" * (read_only and self.only_reads)
        return name, body, len(self.keys), *self.keys, *self.arguments


@cache
def script(*names: str, ending: str = "") -> Script:
    """Files of Lua joined into one script, less their comments and indentation."""
    folder = resources.files(__package__) / "lua"
    text = "".join((folder / f"{name}.lua").read_text("ascii") for name in names) + ending
    lines = (line.partition("-- ")[0].strip() for line in text.splitlines())
    source = "\n".join(line for line in lines if line not in ("", "--")).encode()
    return Script(source, hashlib.sha1(source, usedforsecurity=False).hexdigest())


def pause(seconds: float) -> None:
    """Sleep; under `on_async`, without blocking the event loop."""
    sleep.get()(seconds)


def pauses(patience: float | None = None) -> Iterator[bool]:
    """Sleep before each item, a little longer each time, for up to `patience` seconds in all."""
    deadline, seconds = time.monotonic() + (PATIENCE if patience is None else patience), 0.01
    while time.monotonic() < deadline:
        pause(seconds)
        seconds = min(2 * seconds, 0.25)
        yield True


def kind_of(given: object) -> str:
    return f"{type(given).__module__}.{type(given).__name__}"


def require_client(client: object) -> None:
    if isinstance(client, (Pipeline, ClusterPipeline)):
        raise TypeError("client must not be a pipeline: pass that to add or remove, as pipeline=")
    if not isinstance(client, (redis.Redis, redis.RedisCluster, Bridged)):
        raise TypeError(
            f"client must be a redis.Redis or a redis.RedisCluster, not {kind_of(client)}; "
            "for an asyncio client, use on_async() or drop_async()"
        )


def require_pipeline(pipeline: object) -> None:
    if pipeline is not None and not isinstance(pipeline, (Pipeline, ClusterPipeline, Bridged)):
        raise TypeError(f"pipeline must come from client.pipeline(), not {kind_of(pipeline)}")


def trips(items: Iterable[Item], size: int = COMMANDS_PER_TRIP) -> Iterator[list[Item]]:
    """Split items into lists of as many as go in one round trip."""
    rest = iter(items)
    while some := list(islice(rest, size)):
        yield some


def _will_pass(error: Exception) -> bool:
    """Whether an error is temporary: another client's script is running, or a slot is moving."""
    return type(error) in (TryAgainError, ClusterError) or str(error).startswith("BUSY ")


def _exchange(client: Client, commands: list[tuple[Any, ...]]) -> list[Any]:
    """Each command's reply, or the server's refusal of it."""
    raw: dict[str, Any] = {NEVER_DECODE: True}
    try:
        if len(commands) == 1:
            return [client.execute_command(*commands[0], **raw)]
        with client.pipeline(transaction=False) as pipeline:
            for words in commands:
                pipeline.execute_command(*words, **raw)
            return list(pipeline.execute(raise_on_error=False))
    except (ResponseError, ClusterError) as error:
        return [error] * len(commands)


def send(
    client: Client,
    commands: Iterable[Command],
    recover: Callable[[str], bool] = lambda code: False,
    patience: float | None = None,
) -> list[Any]:
    """Run scripts in as few round trips as may be, and send again those that may yet succeed.

    `recover` is given the first word of a script's own error, and says whether it has removed the
    cause. Any other failure raises.
    """
    replies: list[Any] = []
    for some in trips(commands):
        whole, read_only, waits, codes = False, client in _read_only, pauses(patience), set[str]()
        got = _exchange(client, [command.words(whole, read_only) for command in some])
        while failed := [at for at, reply in enumerate(got) if isinstance(reply, Exception)]:
            error, command = got[failed[0]], some[failed[0]]
            code, _, detail = str(error).partition(" script: ")[0].partition(" ")
            if isinstance(error, NoScriptError) and not whole:
                whole = True
            elif isinstance(error, NoPermissionError) and command.only_reads and not read_only:
                read_only = True
            elif code in _ADVICE:
                if code in codes or not recover(code):
                    shard = command.keys[0].decode().rpartition(":")[0]
                    raise MissingKeyError(f"{shard} {detail}. {_ADVICE[code]}")
                codes.add(code)
            elif not (_will_pass(error) and next(waits, False)):
                raise error
            again = [some[at].words(whole, read_only) for at in failed]
            for at, reply in zip(failed, _exchange(client, again)):
                got[at] = reply
        if read_only:
            _read_only.add(client)
        replies += got
    return replies


def queue(pipeline: Any, commands: Iterable[Command]) -> None:
    for command in list(commands):
        pipeline.execute_command(*command.words(whole=True))


def scan(client: Client, pattern: bytes) -> set[bytes]:
    """The keys that match, on every node."""
    waits = pauses()
    while True:
        try:
            keys = client.scan_iter(match=pattern, count=1000)
            return {key.encode() if isinstance(key, str) else key for key in keys}
        except ResponseError as error:
            if not (_will_pass(error) and next(waits, False)):
                raise
