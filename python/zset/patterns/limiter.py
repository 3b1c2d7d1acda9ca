"""An exact sliding-window rate limit."""

from __future__ import annotations

import datetime
import time
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from zset._patterns import HitTable
from zset.asynchronous import asynchronous
from zset.files import Clock, Saveable, State
from zset.patterns.names import get_names, put_names, whole_numbers

if TYPE_CHECKING:
    from zset.remote.limiter import RemoteRateLimiter


class Decision(NamedTuple):
    """The answer to a hit, which is true if it is allowed.

    `remaining` is the cost that the key may still spend now. `retry_after` is the seconds until
    the same hit would be allowed, and 0 if it is.
    """

    allowed: bool
    remaining: int
    retry_after: float

    def __bool__(self) -> bool:
        return self.allowed


class RateLimiter(HitTable, Saveable, saved_as="RateLimiter"):
    """Allows each key hits that cost up to `limit` in all, in any `window` seconds.

    A hit stops counting exactly `window` seconds after it. Keys are str, bytes or int; `len`, `in`
    and iteration see those with a hit that counts, and the others hold no memory. If the clock
    steps back, the limiter's time stands still until the clock has caught up.

    >>> limiter = zset.RateLimiter(limit=3, window=10, clock=lambda: 0)
    >>> limiter.hit("ann", cost=2)
    Decision(allowed=True, remaining=1, retry_after=0.0)
    >>> limiter.hit("ann", cost=2)
    Decision(allowed=False, remaining=1, retry_after=10.0)
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        limit: int = 100,
        window: float | datetime.timedelta = 60.0,
        clock: Clock | None = None,
    ) -> None:
        if isinstance(window, datetime.timedelta):
            window = window.total_seconds()
        HitTable.__init__(self, limit, window, time.time if clock is None else clock, Decision)

    @staticmethod
    def on(
        client: Any,
        name: str,
        limit: int | None = None,
        window: float | datetime.timedelta = 60.0,
        clock: Clock | None = None,
    ) -> RemoteRateLimiter:
        """Open or create the limiter called `name` on Redis, through a redis-py client. O(1).

        A `limit` replaces the stored one for every client; a new limiter without one has 100.
        It keeps the servers' time, unless `clock` is given.

        >>> zset.RateLimiter.on(client, "api", limit=3).hit("ann").remaining
        2
        """
        from zset.remote.limiter import RemoteRateLimiter

        return RemoteRateLimiter(client, name, limit, window, clock)

    on_async = asynchronous(on)

    def __bool__(self) -> bool:
        """True even with no keys, so that `if limiter:` never skips the limit."""
        return True

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.limit:,} in {self.window:g} s, {len(self):,} keys>"

    def _state(self) -> State:
        latest, keys, counts, ends, costs = self._snapshot()
        options = {"limit": self.limit, "window": self.window, "latest": latest}
        state = State(options, {"ends": np.array(ends, np.float64)})
        put_names(state, "keys", keys)
        state.put_integers("counts", np.array(counts, np.int64))
        state.put_integers("costs", np.array(costs, np.int64))
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        RateLimiter.__init__(self, state.options["limit"], state.options["window"], clock)
        self._load(
            state.options["latest"],
            get_names(state, "keys"),
            whole_numbers(state, "counts"),
            state.columns["ends"].tolist(),
            whole_numbers(state, "costs"),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy, unlike a file, keeps the clock."""
        revive, arguments, attributes = super().__reduce__()
        return revive, (*arguments, None if self.clock is time.time else self.clock), attributes

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """Shares the clock: a copy of one would stand still."""
        from copy import deepcopy

        revive, arguments, attributes = self.__reduce__()
        twin = memo[id(self)] = revive(*arguments)
        if attributes:
            vars(twin).update(deepcopy(attributes, memo))
        return twin
