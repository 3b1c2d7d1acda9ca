"""What the subjects on a server share. Their peers are the same patterns as redis-py calls.

Those are pipelined where they can be. Each subject starts its own server, and the peer's side is
the client.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

import zset
from harness import Race, Rows
from on_redis import server
from sweep.patterns import Call, Paired

CALLS, BATCH = 100, 500


class Served(Paired):
    """`BATCHES` has the calls that take an array of items, timed by the item."""

    peer = "redis-py"
    BATCHES: ClassVar[dict[str, Call]] = {}

    @cached_property
    def client(self) -> Any:
        return self.running.enter_context(server())

    @cached_property
    def ids(self) -> np.ndarray:
        return 10**9 + 7919 * np.random.default_rng(0).permutation(self.size)

    def items(self, count: int) -> list[Any]:
        raise NotImplementedError

    def work(self) -> list[Any]:
        return self.items(CALLS)

    def answer(self, found: Any) -> Any:
        """Ids and numbers, whether they come as arrays, lists or text."""
        if isinstance(found, (list, tuple, np.ndarray, zset.Hits)):
            return [*map(self.answer, found)]
        return float(found) if isinstance(found, bytes) else found

    def batch(self, call: Call) -> Race:
        columns = [np.array(column) for column in zip(*self.items(BATCH))]
        race = self.whole(call, *columns)
        race.operations, race.rounds = BATCH, 5
        return race

    def cases(self) -> Rows:
        with contextlib.ExitStack() as self.running:
            yield from super().cases()
            for name, call in self.BATCHES.items():
                yield name, partial(self.batch, call)


def quietly(*_: Any) -> None:
    """For writes, whose replies differ."""


def in_turn(client: Any, queue: Callable[[Any], Any], atomic: bool = False) -> list[Any]:
    return queue(client.pipeline(transaction=atomic)).execute()
