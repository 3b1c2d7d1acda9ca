"""An exact sliding-window rate limit."""

from __future__ import annotations

import datetime
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from zset._patterns import HitTable, as_list
from zset.asynchronous import asynchronous
from zset.files import Clock, State
from zset.interfaces.docstrings import inherits_docstrings
from zset.interfaces.limiter import AnyRateLimiter, Decision, checked_options
from zset.interfaces.names import get_names, whole_numbers

if TYPE_CHECKING:
    from zset.interfaces.limiter import Logs
    from zset.remote.limiter import RemoteRateLimiter


@inherits_docstrings
class RateLimiter(HitTable, AnyRateLimiter):
    """Allows each key hits that cost up to `limit` in all, in any `window` seconds.

    A hit stops counting exactly `window` seconds after it. Keys are str, bytes or int; `len`, `in`
    and iteration see those with a hit that counts, and later calls free the others. Setting the
    machine's time has no effect on it. If a `clock` of your own steps back, the limiter's time
    stands still until the clock has caught up.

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
        HitTable.__init__(self, *checked_options(limit, window, clock), time.time(), Decision)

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

        return RemoteRateLimiter(client, name, RateLimiter, limit, window, clock)

    on_async = asynchronous(on)

    @property
    def clock(self) -> Clock:
        """The function that was given, or else `time.time`, whose jumps the limiter ignores."""
        return time.time if self._clock is None else self._clock

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.limit:,} in {self.window:g} s, {len(self):,} keys>"

    def _snapshot(self) -> Logs:
        """With no clock, its times are moved to where the machine's Unix time now has them."""
        latest, keys, counts, ends, costs = self._hits()
        if self._clock is None:
            shift = time.time() - self._steady_time()
            latest += shift
            # Rounding must not take an end out of the window.
            ends = np.clip(ends + shift, *np.nextafter([latest, latest + self.window], np.inf))
        return latest, keys, counts, ends, costs

    def _restore(self, state: State, clock: Clock | None) -> None:
        latest = state.options["latest"]
        options = checked_options(state.options["limit"], state.options["window"], clock)
        # If the machine's time has been set back since, the limiter's goes on from where it was.
        HitTable.__init__(self, *options, max(time.time(), latest), Decision)
        self._load(
            latest,
            get_names(state, "keys"),
            whole_numbers(state, "counts"),
            as_list(state.columns["ends"]),
            whole_numbers(state, "costs"),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy, unlike a file, keeps the clock."""
        revive, arguments, attributes = super().__reduce__()
        return revive, (*arguments, self._clock), attributes

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """Shares the clock: a copy of one would stand still."""
        from copy import deepcopy

        revive, arguments, _ = self.__reduce__()
        twin = memo[id(self)] = revive(*arguments)
        for attributes in self._subclass_state():
            for name, value in attributes.items():
                object.__setattr__(twin, name, deepcopy(value, memo))
        return twin
