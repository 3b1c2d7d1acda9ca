"""A Store with as many strings as it has members in one hash and in one sorted set."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

import fakeredis

import zset
from harness import Entrant, Race, Rows
from store_commands import HASHES, SORTED_SETS, STRINGS, Call
from sweep.patterns import Pattern

CALLS, PIECE = 300, 10_000


def fill(client: Any, numbers: dict[str, int]) -> None:
    client.mset(numbers)
    client.hset("hash", mapping=numbers)
    client.zadd("scores", numbers)


class Commands(Pattern):
    """Names are long and alike, and scores tie in threes. A run's changes are undone after it."""

    @cached_property
    def items(self) -> list[tuple[str, int]]:
        numbers = self.rng.sample(range(self.size), self.size)
        return [(f"tenant:eu-west:cart:{at:012x}", n - n % 3) for at, n in enumerate(numbers)]

    @cached_property
    def clients(self) -> tuple[Any, Any]:
        clients = zset.Store(), fakeredis.FakeRedis()
        for client in clients:
            for start in range(0, self.size, PIECE):
                fill(client, dict(self.items[start : start + PIECE]))
        return clients

    def call(self, call: Call) -> Race:
        items = self.rng.sample(self.items, CALLS)
        work = [(name, n, self.rng.uniform(0, self.size)) for name, n in items]

        def entrant(client: Any) -> Entrant:
            undo = partial(fill, client, dict(items))
            return Entrant(lambda: [call(client, *given) for given in work], teardown=undo)

        ours, theirs = map(entrant, self.clients)
        return Race(1, CALLS, ours, {"fakeredis": theirs})

    def cases(self) -> Rows:
        for name, call in (STRINGS | HASHES | SORTED_SETS).items():
            yield name, partial(self.call, call)
