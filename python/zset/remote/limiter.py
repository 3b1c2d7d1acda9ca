"""RateLimiter on Redis. Each key has a hash tag of its own. See lua/limiter.lua."""

from __future__ import annotations

import json
import math
import os
import struct
import time
from collections import deque
from collections.abc import Iterator
from numbers import Integral
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote_to_bytes

import numpy as np

from zset import _patterns
from zset.files import FORMAT_VERSION, Clock, Saveable, revive
from zset.interfaces.docstrings import inherits_docstrings
from zset.interfaces.limiter import AnyRateLimiter, Decision, checked_options
from zset.interfaces.names import Name, name_from_bytes, name_to_bytes
from zset.remote import wire
from zset.remote.base import Remote
from zset.remote.keys import escaped, key_of, scan_keys, tag_beside
from zset.remote.shards import ALL, Meta, Shards, drop, memory_of, unlink
from zset.remote.wire import Client, Command

if TYPE_CHECKING:
    from zset.interfaces.limiter import Logs

DEFAULT_LIMIT = 100
HITS_PER_SCRIPT = 800


def _to_limit(limit: int) -> int:
    limit = _patterns.to_rate_limit(limit)
    if limit >= ALL:
        raise ValueError(f"limit must be below 2**52 on Redis, not {limit}")
    return limit


@inherits_docstrings
class RemoteRateLimiter(Remote, AnyRateLimiter):
    """What `RateLimiter.on` returns. A key's hits expire from the server with the last of them."""

    _keeps_ledger = False

    def __init__(
        self,
        client: Client,
        name: str,
        local_class: type[Saveable],
        limit: int | None,
        window: Any,
        clock: Clock | None,
    ) -> None:
        first_limit = _to_limit(DEFAULT_LIMIT if limit is None else limit)
        self._limit, self._window, self._clock = checked_options(first_limit, window, clock)
        self._local_class, self._latest = local_class, -math.inf
        options = {"class": "RateLimiter", "limit": self._limit, "window": self.window}
        self._shards = shards = Shards(client, name, options, 1, changeable=("limit",))
        if limit is not None and json.loads(shards.options)["limit"] != self._limit:
            shards.amend(limit=self._limit)
        self._refresh()
        ask = self._command("needs_ledger", shards.keys[0][0])
        self._keeps_ledger = bool(wire.send(client, [ask])[0])

    def _learn(self, held: Meta) -> None:
        """Check that the limiter is still there, and take up its limit."""
        self._shards.require_ours(held)
        self._limit = _to_limit(json.loads(held.options)["limit"])

    def _look(self) -> Command:
        return self._shards.lifecycle("look", self._shards.keys[0])

    def _refresh(self) -> None:
        self._learn(Meta(*wire.send(self._shards.client, [self._look()])[0]))

    @property
    def clock(self) -> Clock | None:
        """The function given in place of the servers' clocks, or None."""
        return self._clock

    def _times(self) -> bytes:
        """Pack the clock's time and the latest time seen; or nothing, to use the server's clock."""
        if self._clock is None:
            return b""
        now = _patterns.read_clock(self._clock)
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
        """Run an operation on a key's hits, and return the reply.

        The options are in another slot, so they are read by a second script in the same round trip.
        If they turn out to have changed or gone, a hit is undone.
        """
        _patterns.check_name(key, "key")
        if limit is None and isinstance(cost, Integral) and int(cost) > self._limit:
            self._refresh()  # The limit may have been raised.
        while True:
            most, stands = self._limit if limit is None else _to_limit(limit), False
            command = self._command(op, self._log_of(key), most, _patterns.to_cost(cost, most))
            reply, held = wire.send(self._shards.client, [command, self._look()])
            try:
                self._learn(Meta(*held))
                stands = op == "reset" or limit is not None or most == self._limit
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
        return self._decide("hit", key, cost, limit)

    def peek(self, key: Name, cost: int = 1, limit: int | None = None) -> Decision:
        return self._decide("peek", key, cost, limit)

    def reset(self, key: Name) -> bool:
        return bool(self._ask("reset", key))

    def __contains__(self, key: Any) -> bool:
        try:
            _patterns.check_name(key, "key")
        except TypeError:
            return False
        return self.peek(key, limit=ALL - 1).remaining < ALL - 1

    def _logs(self) -> set[bytes]:
        return scan_keys(self._shards.client, self._shards.stem, "hits")

    def _hits(self, most: int) -> dict[Name, tuple[float, list[tuple[float, ...]]]]:
        """For each key with live hits, return its latest time and its first (end, cost) pairs."""
        self._refresh()
        found: dict[Name, tuple[float, list[tuple[float, ...]]]] = {}
        starts, page = dict.fromkeys(sorted(self._logs()), 0), min(most, HITS_PER_SCRIPT)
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
        """Over a copy of the keys, which threads may share. It scans all the keys of every node."""
        return iter(deque(self._hits(1)))

    def __len__(self) -> int:
        """It scans all the keys of every node."""
        return len(self._hits(1))

    def _clear(self) -> None:
        self._rebuild([])
        wire.send(self._shards.client, (self._command("clear", log) for log in self._logs()))
        self._latest = -math.inf

    def _rebuild(self, metas: list[Meta]) -> None:
        """Delete the ledgers. Evicted hits cannot be restored, so those keys start afresh."""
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

    def _snapshot(self) -> Logs:
        held, now = self._hits(ALL), _patterns.read_clock(self._clock or time.time)
        latest = max((seen for seen, _ in held.values()), default=now)
        logs = {key: [hit for hit in hits if hit[0] > latest] for key, (_, hits) in held.items()}
        keys = sorted((key for key in logs if logs[key]), key=lambda key: logs[key][-1][0])
        merged = [_merged(logs[key]) for key in keys]
        ends = np.fromiter((end for log in merged for end in log), np.float64)
        costs = np.fromiter((cost for log in merged for cost in log.values()), np.int64)
        return latest, keys, np.fromiter(map(len, merged), np.int64), ends, costs

    def copy(self) -> Any:
        """Return an independent copy in this process's memory. O(hits + all the servers' keys).

        >>> limiter = zset.RateLimiter.on(client, "api", limit=5)
        >>> limiter.hit("ann").remaining, limiter.copy().peek("ann").remaining
        (4, 4)
        """
        return revive(self._local_class, FORMAT_VERSION, *self._state(), self._clock)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._limit:,} in {self.window:g} s, {self.name!r}>"


def _merged(hits: list[tuple[float, ...]]) -> dict[float, int]:
    """The total cost that lapses at each time."""
    costs: dict[float, int] = {}
    for end, cost in hits:
        costs[end] = costs.get(end, 0) + int(cost)
    return costs
