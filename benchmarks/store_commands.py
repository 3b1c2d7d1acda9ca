"""Single commands on a Store, on its client and on fakeredis, through the same redis-py calls.

All start each round from the same keys: 10,000 strings, and a hash and a sorted set of 10,000.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import fakeredis

import zset
from harness import Entrant, Race, Rows

SIZE, CALLS = 10_000, 1_500
NAMES = [f"user:{number}" for number in range(SIZE)]

# (client, a name that is there, a whole number below SIZE, a score in the set's range)
Call = Callable[[Any, str, int, float], Any]

STRINGS: dict[str, Call] = {
    "GET": lambda r, name, n, x: r.get(name),
    "SET": lambda r, name, n, x: r.set(name, "some value"),
    "SET with EX": lambda r, name, n, x: r.set(name, "some value", ex=3600),
    "INCR": lambda r, name, n, x: r.incr(name),
    "INCRBYFLOAT": lambda r, name, n, x: r.incrbyfloat(name, 0.25),
}
HASHES: dict[str, Call] = {
    "HGET": lambda r, name, n, x: r.hget("hash", name),
    "HSET": lambda r, name, n, x: r.hset("hash", name, "some value"),
    "HINCRBY": lambda r, name, n, x: r.hincrby("hash", name, n),
    "HDEL": lambda r, name, n, x: r.hdel("hash", name),
}
SORTED_SETS: dict[str, Call] = {
    "ZADD": lambda r, name, n, x: r.zadd("scores", {name: x}),
    "ZINCRBY": lambda r, name, n, x: r.zincrby("scores", x, name),
    "ZSCORE": lambda r, name, n, x: r.zscore("scores", name),
    "ZRANK": lambda r, name, n, x: r.zrank("scores", name),
    "ZCOUNT": lambda r, name, n, x: r.zcount("scores", x, x + 100),
    "ZRANGE of 10": lambda r, name, n, x: r.zrange("scores", n, n + 9),
    "ZRANGEBYSCORE of 10": lambda r, name, n, x: r.zrangebyscore("scores", x, x + 10),
    "ZREM": lambda r, name, n, x: r.zrem("scores", name),
}


def race(fill: Callable[[Any], Any], call: Call, read: Callable[[Any], Any], client: bool) -> Race:
    rng = random.Random(0)
    work = [(rng.choice(NAMES), rng.randrange(SIZE), rng.uniform(0, SIZE)) for _ in range(CALLS)]

    def entrant(client: Any) -> Entrant:
        def setup() -> Any:
            client.flushall()
            fill(client)
            return client

        return Entrant(
            lambda r: [call(r, name, n, x) for name, n, x in work],
            lambda replies: (replies, read(client)),
            setup,
        )

    target, ours = (2, zset.Store().client()) if client else (25, zset.Store())
    return Race(target, CALLS, entrant(ours), {"fakeredis": entrant(fakeredis.FakeRedis())})


def rows() -> Rows:
    numbers = dict(zip(NAMES, random.Random(1).sample(range(SIZE), SIZE)))
    for calls, fill, read in (
        (STRINGS, lambda r: r.mset(numbers), lambda r: r.mget(NAMES)),
        (HASHES, lambda r: r.hset("hash", mapping=numbers), lambda r: r.hgetall("hash")),
        (
            SORTED_SETS,
            lambda r: r.zadd("scores", numbers),
            lambda r: r.zrange("scores", 0, -1, withscores=True),
        ),
    ):
        for name, call in calls.items():
            yield f"Store: {name}", partial(race, fill, call, read, False)
            yield f"Store.client(): {name}", partial(race, fill, call, read, True)
