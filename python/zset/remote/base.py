"""The base class of every handle on an object on Redis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from zset.files import FORMAT_VERSION, Saveable, revive
from zset.remote.shards import Meta, Shards


class Remote(Saveable):
    """A handle on an object that a server holds. It may be shared by threads, and survives fork.

    In the methods' examples, `client` is a `redis.Redis` of an empty server. docs/redis.md gives
    the round trips of each call.
    """

    _local_class: type[Saveable]  # What `copy` makes.
    _shards: Shards

    if TYPE_CHECKING:

        def __len__(self) -> int: ...

    @property
    def name(self) -> str:
        """The name that was given to `on`."""
        return self._shards.name

    @property
    def nbytes(self) -> int:
        """The servers' own estimate of the memory that its contents take. O(shards)."""
        return self._shards.nbytes()

    def drop(self) -> None:
        """Delete it from Redis, with its options. O(shards); the servers free the memory later.

        >>> zset.NumericIndex.on(client, "ages").drop()
        >>> client.keys()
        []
        """
        self._shards.drop()

    def repair(self) -> int:
        """Rebuild any lost Redis keys from those that are left. O(n log n).

        It works in short scripts. Until it is done, other calls on a damaged shard raise.

        Returns
        -------
        int
            The number of entries afterwards.

        Examples
        --------
        >>> ages = zset.NumericIndex.on(client, "ages")
        >>> ages.add([25, 18]), client.delete("zset:{ages#0}:order"), ages.repair()
        (array([0, 1]), 1, 2)
        """
        self._rebuild(self._shards.restore())
        return len(self)

    def _rebuild(self, metas: list[Meta]) -> None:
        raise NotImplementedError

    def _check_or_repair(self) -> None:
        """Finish opening: repair the object if that was asked for, and check its keys."""
        if self._shards.missing == "repair":
            self._rebuild(self._shards.opened)
        self._shards.about()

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
            f"{self.name!r} is on Redis, and a connection cannot be pickled: call on() in the "
            "other process, or pickle copy()"
        )
