"""The calls of a RateLimiter."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from zset import _patterns
from zset.files import Clock, Saveable, State
from zset.interfaces.names import Name, put_names

if TYPE_CHECKING:
    from numpy.typing import NDArray

    # The latest time, the keys, how many hits each has, when each hit lapses, and its cost.
    Logs = tuple[float, list[Name], NDArray[Any], NDArray[Any], NDArray[Any]]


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


def checked_options(
    limit: int, window: float | datetime.timedelta, clock: Clock | None
) -> tuple[int, float, Clock | None]:
    """The options as a limiter holds them, with the window in seconds."""
    if isinstance(window, datetime.timedelta):
        window = window.total_seconds()
    if clock is not None and not callable(clock):
        raise TypeError(f"clock must be a function, not {type(clock).__name__}")
    return _patterns.to_rate_limit(limit), _patterns.to_window(window), clock


class AnyRateLimiter(Saveable, saved_as="RateLimiter"):
    """The type of a `RateLimiter` in memory, and of one on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:
        _limit: int
        _window: float

        @property
        def clock(self) -> Clock | None: ...
        @property
        def nbytes(self) -> int: ...
        def __len__(self) -> int: ...
        def __iter__(self) -> Iterator[Name]: ...
        def __contains__(self, key: object, /) -> bool: ...
        def _clear(self) -> None: ...
        def _snapshot(self) -> Logs: ...

    @property
    def limit(self) -> int:
        """The cost that each key may spend in a window. On Redis, as of the last call."""
        return self._limit

    @property
    def window(self) -> float:
        """The window, in seconds."""
        return self._window

    def hit(self, key: Name, cost: int = 1, limit: int | None = None) -> Decision:
        """Count a hit if it fits in the key's limit, and return the `Decision`.

        A refused hit costs nothing. A `limit` replaces the limiter's own for this call alone.
        Atomic, O(log limit) at most.

        >>> limiter = zset.RateLimiter(limit=3, window=60)
        >>> limiter.hit("ann", cost=2)
        Decision(allowed=True, remaining=1, retry_after=0.0)
        >>> limiter.hit("ann", cost=2, limit=10).remaining
        6
        """
        raise NotImplementedError

    def peek(self, key: Name, cost: int = 1, limit: int | None = None) -> Decision:
        """Return whether `hit` would be allowed, and what remains now, without counting one.

        O(log limit) at most.

        >>> zset.RateLimiter(limit=3, window=60).peek("ann").remaining
        3
        """
        raise NotImplementedError

    def reset(self, key: Name) -> bool:
        """Forget a key's hits, and return whether any still counted. O(log limit) at most.

        >>> zset.RateLimiter(limit=3, window=60).reset("ann")
        False
        """
        raise NotImplementedError

    def clear(self) -> None:
        """Forget every hit, and the latest time seen. O(n); on Redis, O(all the servers' keys).

        >>> limiter = zset.RateLimiter()
        >>> limiter.hit("ann").allowed, limiter.clear(), list(limiter)
        (True, None, [])
        """
        self._clear()

    def __bool__(self) -> bool:
        """True even with no keys, so that `if limiter:` never skips the limit."""
        return True

    def _state(self) -> State:
        latest, keys, counts, ends, costs = self._snapshot()
        options = {"limit": self.limit, "window": self.window, "latest": latest}
        state = State(options, {"ends": ends})
        put_names(state, "keys", keys)
        state.put_integers("counts", counts)
        state.put_integers("costs", costs)
        return state
