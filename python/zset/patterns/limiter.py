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
    """Limits how often each user, or other key, may do something, over an exact sliding window.

    Call `hit` for each request. A hit stops counting exactly `window` seconds after it. Keys are
    str, bytes or int. `len`, `in` and iteration see the keys whose hits still count, and the others
    are freed by later calls.

    Parameters
    ----------
    limit : int, default 100
        The hits that each key is allowed in any window; or their total cost, if hits have costs.
    window : float or datetime.timedelta, default 60
        The length of the window, in seconds if it is a number.
    clock : callable, optional
        A function that returns the time in seconds, as for a test. If it steps back, the limiter's
        time stands still until it has caught up. The default clock is not affected by changes to
        the system's time.

    Examples
    --------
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
        """Open or create a limiter on Redis, to enforce one limit across many processes. O(1).

        Parameters
        ----------
        client : redis.Redis or redis.RedisCluster
            The connection. For an asyncio client, use `on_async`.
        name : str
            The name to open. If it exists, the options must match those that it was created with.
        limit : int, optional
            If given, it replaces the stored limit for every client. By default, the stored one, or
            100 for a new limiter.
        window : float or datetime.timedelta, default 60
            As for the constructor.
        clock : callable, optional
            A function that returns the time in seconds. By default, the servers' clocks are used.

        Returns
        -------
        RemoteRateLimiter
            A handle with the methods of a `RateLimiter`.

        Examples
        --------
        >>> zset.RateLimiter.on(client, "api", limit=3).hit("ann").remaining
        2
        """
        from zset.remote.limiter import RemoteRateLimiter

        return RemoteRateLimiter(client, name, RateLimiter, limit, window, clock)

    on_async = asynchronous(on)

    @property
    def clock(self) -> Clock:
        """The `clock` that was given, or else `time.time`, whose jumps the limiter ignores."""
        return time.time if self._clock is None else self._clock

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.limit:,} in {self.window:g} s, {len(self):,} keys>"

    def _snapshot(self) -> Logs:
        """Return the hits. Times of the default, monotonic clock are converted to Unix time."""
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
        """Copy all but the clock, which is shared: a copy of a fake clock would never advance."""
        revive, arguments, _ = self.__reduce__()
        return self._with_attributes(revive(*arguments), memo)
