"""RateLimiter on a server. Each key has a hash tag of its own. See lua/limiter.lua."""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_to_bytes

from zset.files import FORMAT_VERSION, Clock, State, revive
from zset.patterns.limiter import Decision, RateLimiter
from zset.patterns.names import Name, name_from_bytes, name_to_bytes
from zset.remote import wire
from zset.remote.base import Remote
from zset.remote.keys import escaped, key_of, scan_keys
from zset.remote.shards import ALL, Shards, memory_of, unlink
from zset.remote.wire import Client, Command


class RemoteRateLimiter(Remote, saved_as="RateLimiter"):
    """What `RateLimiter.on` returns. A key's hits expire from the server with the last of them."""

    _local_class = RateLimiter

    def __init__(
        self, client: Client, name: str, limit: int | None, window: Any, clock: Clock | None
    ) -> None:
        limit = 100 if limit is None else limit
        RateLimiter(limit, window, clock)  # It refuses bad options.
        self._rules = RateLimiter(limit, window)  # It checks arguments, and counts no hits.
        if self.limit >= ALL:
            raise ValueError(f"limit must be below 2**52 on a server, not {self.limit}")
        self._clock, self._latest = clock, -math.inf
        options = {"class": "RateLimiter", "limit": self.limit, "window": self.window}
        self._shards = Shards(client, name, options, parts=1)

    @property
    def limit(self) -> int:
        """The cost that each key may spend in a window."""
        return self._rules.limit

    @property
    def window(self) -> float:
        """The window, in seconds."""
        return self._rules.window

    @property
    def clock(self) -> Clock | None:
        """The function given in place of the servers' clocks, or None."""
        return self._clock

    def _times(self) -> bytes:
        """The time now and the latest seen; or nothing, for the server's own."""
        if self._clock is None:
            return b""
        reading = self._clock()
        now = RateLimiter(clock=lambda: reading)._snapshot()[0]
        self._latest = latest = max(self._latest, now)
        return struct.pack("<dd", now, latest)

    def _command(self, op: str, key: Name, cost: int) -> Command:
        tag, token = self._shards.stem + escaped(name_to_bytes(key)), os.urandom(9).hex()
        keys = [key_of(tag, "hits"), *[key_of(tag, f"reset:{token}")] * (op == "reset")]
        numbers = struct.pack("<ddd", self.limit, self.window, cost)
        return Command(wire.script("limiter"), keys, (op, token, numbers, self._times()))

    def _ask(self, op: str, key: Name, cost: int = 1) -> Any:
        self._rules.peek(key, cost)
        return wire.send(self._shards.client, [self._command(op, key, cost)])[0]

    def _decide(self, op: str, key: Name, cost: int) -> Decision:
        remaining, now, fits = struct.unpack("<ddd", self._ask(op, key, cost))
        wait = fits - now
        if now + wait < fits:
            wait = math.nextafter(wait, math.inf)
        return Decision(wait == 0, int(remaining), wait)

    def hit(self, key: Name, cost: int = 1) -> Decision:
        """Count a hit if it fits, and return the `Decision`. Atomic; O(log limit) at most.

        >>> limiter = zset.RateLimiter.on(client, "api", limit=1)
        >>> limiter.hit("ann").allowed, limiter.hit("ann").allowed
        (True, False)
        """
        return self._decide("hit", key, cost)

    def peek(self, key: Name, cost: int = 1) -> Decision:
        """Return whether `hit` would be allowed, and what remains now. O(log limit) at most.

        >>> limiter = zset.RateLimiter.on(client, "api", limit=5)
        >>> limiter.hit("ann", cost=2).remaining, limiter.peek("ann").remaining
        (3, 3)
        """
        return self._decide("peek", key, cost)

    def reset(self, key: Name) -> bool:
        """Forget a key's hits, and return whether any still counted. O(log limit).

        >>> limiter = zset.RateLimiter.on(client, "api", limit=1)
        >>> limiter.hit("ann").allowed, limiter.reset("ann"), limiter.hit("ann").allowed
        (True, True, True)
        """
        return bool(self._ask("reset", key))

    def __contains__(self, key: Any) -> bool:
        try:
            self._rules.peek(key)
        except TypeError:
            return False
        return self.peek(key).remaining < self.limit

    def _logs(self) -> Iterator[bytes]:
        return scan_keys(self._shards.client, self._shards.stem, "hits")

    def _hits(self, most: int) -> dict[Name, tuple[float, list[tuple[float, ...]]]]:
        """For each key with hits that count: its latest time, and their first ends and costs."""
        tags = (log.partition(b"#")[2].partition(b"}")[0] for log in set(self._logs()))
        keys = [name_from_bytes(unquote_to_bytes(tag)) for tag in sorted(tags)]
        replies = wire.send(self._shards.client, (self._command("list", key, most) for key in keys))
        return {
            key: (struct.unpack("<d", latest)[0], list(struct.iter_unpack("<dd", hits)))
            for key, (latest, hits) in zip(keys, replies)
            if hits
        }

    def __iter__(self) -> Iterator[Name]:
        """Over a copy of the keys. It scans all the keys of every node."""
        return iter(self._hits(1))

    def __len__(self) -> int:
        """It scans all the keys of every node."""
        return len(self._hits(1))

    def __bool__(self) -> bool:
        return True

    def clear(self) -> None:
        """Forget every hit, and the latest time seen. It scans every node: O(all their keys).

        >>> limiter = zset.RateLimiter.on(client, "api")
        >>> limiter.hit("ann").allowed, limiter.clear(), list(limiter)
        (True, None, [])
        """
        unlink(self._shards.client, self._logs())
        self._latest = -math.inf

    def drop(self) -> None:
        """Delete it from the servers, options and all. It scans every node: O(all their keys).

        >>> zset.RateLimiter.on(client, "api").drop()
        >>> client.keys()
        []
        """
        unlink(self._shards.client, scan_keys(self._shards.client, self._shards.stem))

    @property
    def nbytes(self) -> int:
        """The servers' own estimate of its memory. It scans all the keys of every node."""
        return memory_of(self._shards.client, set(self._logs()))

    def _state(self) -> State:
        held, local = self._hits(ALL), RateLimiter(self.limit, self.window, self._clock)
        latest = max((time for time, _ in held.values()), default=local._snapshot()[0])
        logs = {key: [hit for hit in hits if hit[0] > latest] for key, (_, hits) in held.items()}
        keys = sorted((key for key in logs if logs[key]), key=lambda key: logs[key][-1][0])
        merged = [_merged(logs[key]) for key in keys]
        ends = [end for log in merged for end in log]
        costs = [cost for log in merged for cost in log.values()]
        local._load(latest, keys, list(map(len, merged)), ends, costs)
        return local._state()

    def copy(self) -> Any:
        """Return an independent copy in this process's memory. O(hits + all the servers' keys).

        >>> limiter = zset.RateLimiter.on(client, "api", limit=5)
        >>> limiter.hit("ann").remaining, limiter.copy().peek("ann").remaining
        (4, 4)
        """
        return revive(RateLimiter, FORMAT_VERSION, *self._state(), self._clock)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.limit:,} in {self.window:g} s, {self.name!r}>"


def _merged(hits: list[tuple[float, ...]]) -> dict[float, int]:
    """The total cost that lapses at each time."""
    costs: dict[float, int] = {}
    for end, cost in hits:
        costs[end] = costs.get(end, 0) + int(cost)
    return costs
