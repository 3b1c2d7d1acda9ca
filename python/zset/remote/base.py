"""What every object on a server has."""

from __future__ import annotations

from typing import Any, ClassVar, NoReturn

from zset.files import FORMAT_VERSION, Saveable, revive
from zset.remote.shards import Shards


class Remote(Saveable):
    """A handle on an object that a server holds. It may be shared by threads, and survives fork.

    In the methods' examples, `client` is a `redis.Redis` of an empty server. docs/redis.md gives
    the round trips of each call.
    """

    _local_class: ClassVar[type[Saveable]]
    _shards: Shards

    @property
    def name(self) -> str:
        """The name that it was opened by."""
        return self._shards.name

    @property
    def nbytes(self) -> int:
        """The servers' own estimate of the memory that its contents take. O(shards)."""
        return self._shards.nbytes()

    def drop(self) -> None:
        """Delete it from the servers, options and all. O(shards); they free the memory later.

        >>> zset.NumericIndex.on(client, "ages").drop()
        >>> client.keys()
        []
        """
        self._shards.drop()

    def copy(self) -> Any:
        """Return an independent copy in this process's memory. O(n).

        >>> graph = zset.TripleStore.on(client, "graph")
        >>> graph.update([("ann", "knows", "bob")])
        1
        >>> type(graph.copy()).__name__, list(graph.copy())
        ('TripleStore', [('ann', 'knows', 'bob')])
        """
        return revive(self._local_class, FORMAT_VERSION, *self._state())

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"{self.name!r} is on a server, and a connection cannot be pickled: call on() in the "
            "other process, or pickle copy()"
        )
