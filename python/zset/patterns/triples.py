"""A graph as (subject, predicate, object) triples."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from zset._patterns import TripleSet
from zset.asynchronous import asynchronous
from zset.files import Clock, State
from zset.interfaces.docstrings import inherits_docstrings
from zset.interfaces.names import get_names
from zset.interfaces.triples import AnyTripleStore, Triple, Var

if TYPE_CHECKING:
    from zset.remote.triples import RemoteTripleStore

__all__ = ["TripleStore", "Var"]  # Old pickles look for Var here.


@inherits_docstrings
class TripleStore(TripleSet, AnyTripleStore):
    """A graph, held as a set of (subject, predicate, object) triples, with queries by pattern.

    It finds the triples with any given terms in O(log n), and `query` joins several patterns. A
    term is a str, bytes or an int of any size, and they may be mixed. Results come in no particular
    order.

    Parameters
    ----------
    triples : iterable of rows, optional
        The first triples, in any form that `update` takes.

    Examples
    --------
    >>> graph = zset.TripleStore([("ann", "knows", "bob"), ("bob", "likes", "beer")])
    >>> who = zset.Var("who")
    >>> graph.query([("ann", "knows", who), (who, "likes", "beer")])
    [{'who': 'bob'}]
    """

    __slots__ = ("__weakref__",)

    def __init__(self, triples: Iterable[Triple] = ()) -> None:
        TripleSet.__init__(self)
        self.update(triples)

    @staticmethod
    def on(client: Any, name: str, *, missing: str = "raise") -> RemoteTripleStore:
        """Open or create a graph on Redis, which many processes can share. O(1).

        Parameters
        ----------
        client : redis.Redis or redis.RedisCluster
            The connection. For an asyncio client, use `on_async`.
        name : str
            The name to open. If it exists, the options must match those that it was created with.
        missing : {"raise", "create", "repair"}, default "raise"
            What to do if Redis has lost keys. "raise" raises `zset.remote.MissingKeyError`.
            "create" starts again, empty, if they are all gone. "repair" calls `repair()` on
            opening.

        Returns
        -------
        RemoteTripleStore
            A handle with the methods of a `TripleStore`.

        Examples
        --------
        >>> zset.TripleStore.on(client, "graph").add("ann", "knows", "bob")
        True
        """
        from zset.remote.triples import RemoteTripleStore

        TripleStore.register(RemoteTripleStore)
        return RemoteTripleStore(client, name, TripleStore, missing)

    on_async = asynchronous(on)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, TripleSet):
            return self._triples._same_entries(other._triples)
        return super().__eq__(other)

    def __copy__(self) -> Any:
        twin = type(self).__new__(type(self))
        TripleStore.__init__(twin)
        twin._triples.load(*self._triples.snapshot())
        return self._with_attributes(twin)

    def _restore(self, state: State, clock: Clock | None) -> None:
        TripleStore.__init__(self)
        triples = state.columns["triples"].astype(np.int64, casting="safe")
        if self._triples.load(get_names(state, "terms"), triples) != len(triples):
            raise ValueError("it is damaged: a triple is there twice")
