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

import redis
from redis.client import NEVER_DECODE, Pipeline
from redis.cluster import ClusterPipeline
from redis.exceptions import NoScriptError, ResponseError

Client = Any  # A redis.Redis or a redis.RedisCluster.
Item = TypeVar("Item")

COMMANDS_A_TRIP = 256

sleep: ContextVar[Callable[[float], object]] = ContextVar("sleep", default=time.sleep)


class Bridged:
    """An asyncio client or pipeline with a blocking interface: see bridge.py. It wraps `target`."""


class MissingKeyError(RuntimeError):
    """An object on a server has been dropped, or one of its keys has been deleted or evicted."""


class Script(NamedTuple):
    source: bytes
    sha: str


class Command(NamedTuple):
    script: Script
    keys: Sequence[bytes]
    arguments: Sequence[Any]

    def words(self, whole: bool = False) -> tuple[Any, ...]:
        """With `whole` it carries its source, and so needs nothing of the script cache."""
        start = ("EVAL", self.script.source) if whole else ("EVALSHA", self.script.sha)
        return *start, len(self.keys), *self.keys, *self.arguments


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


def kind_of(given: object) -> str:
    return f"{type(given).__module__}.{type(given).__name__}"


def require_client(client: object) -> None:
    if isinstance(client, (Pipeline, ClusterPipeline)):
        raise TypeError("client must not be a pipeline: give that to add or remove, as pipeline=")
    if not isinstance(client, (redis.Redis, redis.RedisCluster, Bridged)):
        raise TypeError(
            f"client must be a redis.Redis or a redis.RedisCluster, not {kind_of(client)}; "
            "an asyncio client goes to on_async() or drop_async()"
        )


def require_pipeline(pipeline: object) -> None:
    if pipeline is not None and not isinstance(pipeline, (Pipeline, ClusterPipeline, Bridged)):
        raise TypeError(f"pipeline must come from client.pipeline(), not {kind_of(pipeline)}")


def trips(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Items in lists of as many as go in one round trip."""
    rest = iter(items)
    while some := list(islice(rest, COMMANDS_A_TRIP)):
        yield some


def _exchange(client: Client, commands: list[Command], whole: bool) -> list[Any]:
    """Each command's reply, or the server's refusal of it."""
    raw: dict[str, Any] = {NEVER_DECODE: True}
    if len(commands) == 1:
        try:
            return [client.execute_command(*commands[0].words(whole), **raw)]
        except ResponseError as error:
            return [error]
    with client.pipeline(transaction=False) as pipeline:
        for command in commands:
            pipeline.execute_command(*command.words(whole), **raw)
        return list(pipeline.execute(raise_on_error=False))


def send(client: Client, commands: Iterable[Command]) -> list[Any]:
    """Run scripts in as few round trips as may be. The first that fails raises."""
    replies = []
    for some in trips(commands):
        got = _exchange(client, some, False)
        unknown = [at for at, reply in enumerate(got) if isinstance(reply, NoScriptError)]
        if unknown:
            for at, reply in zip(unknown, _exchange(client, [some[at] for at in unknown], True)):
                got[at] = reply
        for command, reply in zip(some, got, strict=True):
            if isinstance(reply, ResponseError) and str(reply).startswith("ZSETLOST "):
                shard = command.keys[0].decode().rpartition(":")[0]
                raise MissingKeyError(
                    f"{shard} is not whole: {str(reply).partition(' ')[2]}. To start again, "
                    "call drop() or zset.remote.drop(client, name), and then on()"
                )
            if isinstance(reply, Exception):
                raise reply
        replies += got
    return replies
