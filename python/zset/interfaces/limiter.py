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
    """What `RateLimiter.hit` and `peek` return. It is true if the hit is allowed.

    Attributes
    ----------
    allowed : bool
        Whether the hit is within the limit.
    remaining : int
        The hits, or the total cost, that the key is still allowed now.
    retry_after : float
        The seconds until the same hit would be allowed, or 0 if it is.

    Examples
    --------
    >>> allowed, remaining, retry_after = zset.RateLimiter(limit=3).hit("ann")
    >>> allowed, remaining
    (True, 2)
    """

    allowed: bool
    remaining: int
    retry_after: float

    def __bool__(self) -> bool:
        return self.allowed


def checked_options(
    limit: int, window: float | datetime.timedelta, clock: Clock | None
) -> tuple[int, float, Clock | None]:
    """Check a limiter's options, and return them with the window in seconds."""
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
        """The total cost that each key is allowed in a window. On Redis, as of the last call."""
        return self._limit

    @property
    def window(self) -> float:
        """The window, in seconds."""
        return self._window

    def hit(self, key: Name, cost: int = 1, limit: int | None = None) -> Decision:
        """Decide whether a request is allowed, and count it if it is.

        A refused hit is not counted. The call is atomic, and takes O(log limit) at most.

        Parameters
        ----------
        key : str, bytes or int
            Who or what is being limited, such as a user or an address.
        cost : int, default 1
            How many hits it counts as. A cost above the limit raises `ValueError`.
        limit : int, optional
            A limit to use instead of the limiter's own, for this call only.

        Returns
        -------
        Decision
            `(allowed, remaining, retry_after)`, which is true if the hit is allowed.

        Examples
        --------
        >>> limiter = zset.RateLimiter(limit=3, window=60)
        >>> limiter.hit("ann", cost=2)
        Decision(allowed=True, remaining=1, retry_after=0.0)
        >>> limiter.hit("ann", cost=2, limit=10).remaining
        6
        """
        raise NotImplementedError

    def peek(self, key: Name, cost: int = 1, limit: int | None = None) -> Decision:
        """Say whether a hit would be allowed, without counting it. O(log limit) at most.

        Parameters
        ----------
        key, cost, limit
            As for `hit`.

        Returns
        -------
        Decision
            Whether it would be allowed, and what remains before it.

        Examples
        --------
        >>> zset.RateLimiter(limit=3, window=60).peek("ann").remaining
        3
        """
        raise NotImplementedError

    def reset(self, key: Name) -> bool:
        """Forget a key's hits, so that it has its whole limit again. O(log limit) at most.

        Parameters
        ----------
        key : str, bytes or int
            The key.

        Returns
        -------
        bool
            Whether it had any hits that still counted.

        Examples
        --------
        >>> zset.RateLimiter(limit=3, window=60).reset("ann")
        False
        """
        raise NotImplementedError

    def clear(self) -> None:
        """Forget every hit, and the latest time seen. O(n); on Redis it scans all the keys.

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
