"""RateLimiter on a server. Each key has a hash tag of its own. See lua/limiter.lua."""

from __future__ import annotations

import json
import math
import os
import struct
from collections.abc import Iterator
from numbers import Integral
from typing import Any
from urllib.parse import unquote_to_bytes

from zset.files import FORMAT_VERSION, Clock, State, revive
from zset.patterns.limiter import Decision, RateLimiter
from zset.patterns.names import Name, name_from_bytes, name_to_bytes
from zset.remote import wire
from zset.remote.base import Remote
from zset.remote.keys import escaped, key_of, scan_keys, tag_beside
from zset.remote.shards import ALL, Meta, Shards, drop, memory_of, unlink
from zset.remote.wire import Client, Command

DEFAULT_LIMIT = 100
HITS_A_SCRIPT = 800


def _rules(limit: int, window: Any) -> RateLimiter:
    """A limiter in memory, which checks arguments and counts no hits."""
    rules = RateLimiter(limit, window)
    if rules.limit >= ALL:
        raise ValueError(f"limit must be below 2**52 on a server, not {rules.limit}")
    return rules


class RemoteRateLimiter(Remote, saved_as="RateLimiter"):
    """What `RateLimiter.on` returns. A key's hits expire from the server with the last of them."""

    _local_class = RateLimiter
    _keeps_ledger = False

    def __init__(
        self, client: Client, name: str, limit: int | None, window: Any, clock: Clock | None
    ) -> None:
        RateLimiter(clock=clock)  # It refuses a bad clock.
        self._rules = _rules(DEFAULT_LIMIT if limit is None else limit, window)
        self._clock, self._latest = clock, -math.inf
        options = {"class": "RateLimiter", "limit": self._rules.limit, "window": self.window}
        self._shards = shards = Shards(client, name, options, 1, changeable=("limit",))
        if limit is not None and json.loads(shards.options)["limit"] != self._rules.limit:
            shards.amend(limit=self._rules.limit)
        self._refresh()
        ask = self._command("needs_ledger", shards.keys[0][0])
        self._keeps_ledger = bool(wire.send(client, [ask])[0])

    def _learn(self, held: Meta) -> None:
        """Check that the limiter is still there, and take up its limit."""
        self._shards.require_ours(held)
        limit = json.loads(held.options)["limit"]
        if limit != self._rules.limit:
            self._rules = _rules(limit, self.window)

    def _look(self) -> Command:
        return self._shards.lifecycle("look", self._shards.keys[0])

    def _refresh(self) -> None:
        self._learn(Meta(*wire.send(self._shards.client, [self._look()])[0]))

    @property
    def limit(self) -> int:
        """The cost that each key may spend in a window, as stored at the time of the last call."""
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

    def _log_of(self, key: Name) -> bytes:
        return key_of(self._shards.stem + escaped(name_to_bytes(key)), "hits")

    def _command(self, op: str, log: bytes, limit: int = 0, cost: int = 0) -> Command:
        keys, token, only_reads = [log], os.urandom(9).hex(), op in ("peek", "list", "needs_ledger")
        if op in ("reset", "clear") or (op == "hit" and self._keeps_ledger):
            keys.append(key_of(tag_beside(self._shards.stem, log), "ledger"))
        if op == "reset":
            keys.append(log.removesuffix(b"hits") + f"reset:{token}".encode())
        numbers = struct.pack("<ddd", limit, self.window, cost)
        arguments = op, token, numbers, b"" if op == "needs_ledger" else self._times()
        return Command(wire.script("permit", "limiter"), keys, arguments, only_reads)

    def _ask(self, op: str, key: Name, cost: int = 1, limit: int | None = None) -> Any:
        """The options are in another slot than the key, so they are read in the same round trip.

        A hit is taken back if they prove to have changed or gone.
        """
        if limit is None and isinstance(cost, Integral) and int(cost) > self._rules.limit:
            self._refresh()  # The limit may have been raised.
        while True:
            rules = self._rules if limit is None else _rules(limit, self.window)
            rules.peek(key, cost)
            command, stands = self._command(op, self._log_of(key), rules.limit, cost), False
            reply, held = wire.send(self._shards.client, [command, self._look()])
            try:
                self._learn(Meta(*held))
                stands = op == "reset" or limit is not None or rules.limit == self._rules.limit
            finally:
                if op == "hit" and not stands:
                    undo = command._replace(arguments=("undo", *command.arguments[1:]))
                    wire.send(self._shards.client, [undo])
            if stands:
                return reply

    def _decide(self, op: str, key: Name, cost: int, limit: int | None) -> Decision:
        remaining, now, fits = struct.unpack("<ddd", self._ask(op, key, cost, limit))
        wait = fits - now
        if now + wait < fits:
            wait = math.nextafter(wait, math.inf)
        return Decision(wait == 0, max(int(remaining), 0), wait)

    def hit(self, key: Name, cost: int = 1, limit: int | None = None) -> Decision:
        """Count a hit if it fits, and return the `Decision`. Atomic; O(log limit) at most.

        A `limit` holds for this call alone.

        >>> limiter = zset.RateLimiter.on(client, "api", limit=1)
        >>> limiter.hit("ann").allowed, limiter.hit("ann").allowed
        (True, False)
        """
        return self._decide("hit", key, cost, limit)

    def peek(self, key: Name, cost: int = 1, limit: int | None = None) -> Decision:
        """Return whether `hit` would be allowed, and what remains now. O(log limit) at most.

        >>> limiter = zset.RateLimiter.on(client, "api", limit=5)
        >>> limiter.hit("ann", cost=2).remaining, limiter.peek("ann").remaining
        (3, 3)
        """
        return self._decide("peek", key, cost, limit)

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
        return self.peek(key, limit=ALL - 1).remaining < ALL - 1

    def _logs(self) -> set[bytes]:
        return scan_keys(self._shards.client, self._shards.stem, "hits")

    def _hits(self, most: int) -> dict[Name, tuple[float, list[tuple[float, ...]]]]:
        """For each key with hits that count: its latest time, and their first ends and costs."""
        self._refresh()
        found: dict[Name, tuple[float, list[tuple[float, ...]]]] = {}
        starts, page = dict.fromkeys(sorted(self._logs()), 0), min(most, HITS_A_SCRIPT)
        while starts:
            commands = (self._command("list", log, start, page) for log, start in starts.items())
            replies, starts = dict(zip(starts, wire.send(self._shards.client, commands))), {}
            for log, (latest, hits, *more) in replies.items():
                key = name_from_bytes(unquote_to_bytes(log.partition(b"#")[2].partition(b"}")[0]))
                if hits:
                    earlier = found.get(key, (0, []))[1]
                    earlier += struct.iter_unpack("<dd", hits)
                    found[key] = struct.unpack("<d", latest)[0], earlier
                if more and most > page:
                    starts[log] = more[0]
        return found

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
        self._rebuild([])
        wire.send(self._shards.client, (self._command("clear", log) for log in self._logs()))
        self._latest = -math.inf

    def _rebuild(self, metas: list[Meta]) -> None:
        """Hits that were evicted cannot be brought back, so it forgets that there were any."""
        unlink(self._shards.client, scan_keys(self._shards.client, self._shards.stem, "ledger"))

    def drop(self) -> None:
        """Delete it from the servers, options and all. It scans every node: O(all their keys).

        >>> zset.RateLimiter.on(client, "api").drop()
        >>> client.keys()
        []
        """
        drop(self._shards.client, self.name)

    @property
    def nbytes(self) -> int:
        """The servers' own estimate of its memory. It scans all the keys of every node."""
        return memory_of(self._shards.client, self._logs())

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
        return (
            f"<{type(self).__name__} of {self._rules.limit:,} in {self.window:g} s, {self.name!r}>"
        )


def _merged(hits: list[tuple[float, ...]]) -> dict[float, int]:
    """The total cost that lapses at each time."""
    costs: dict[float, int] = {}
    for end, cost in hits:
        costs[end] = costs.get(end, 0) + int(cost)
    return costs
