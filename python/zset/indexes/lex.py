"""Text and bytes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset._core import LexTable, TextCodec, named_type
from zset.asynchronous import asynchronous
from zset.indexes.base import KeyIndex
from zset.interfaces.lex import AnyLexIndex

if TYPE_CHECKING:
    from zset.remote.packed import RemoteLexIndex


class LexIndex(LexTable, AnyLexIndex, KeyIndex, saved_as="LexIndex"):
    """An index of strings, for finding them by prefix or between two bounds.

    It is a mutable mapping from id to a str or bytes key. Keys are in the order of Python's
    `sorted`. Many ids may share a key, and they then come in order of id.

    Parameters
    ----------
    keys : array_like, optional
        The keys: all str, or all bytes. Leave it out for an empty index.
    ids : array_like, optional
        A unique id for each row: all int, all str or all UUID. By default, the row numbers.
    key_type : {str, bytes}, optional
        The type of the keys. By default, the first key decides.
    id_type : {int, str, uuid.UUID, numpy.uint64}, optional
        The type of the ids. By default, the first ids decide.

    Examples
    --------
    >>> words = zset.LexIndex(["bitmap", "banana", "bit"])
    >>> words.prefix("bit"), words.range("a", "bit", keys=True)
    ([2, 0], [(1, 'banana'), (2, 'bit')])
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        keys: Any = None,
        ids: Any = None,
        *,
        key_type: type | None = None,
        id_type: type | None = None,
    ) -> None:
        LexTable.__init__(self, TextCodec(key_type, type(self).__name__), id_type)
        if keys is not None or ids is not None:
            self._add_first(keys, ids)

    @staticmethod
    def on(
        client: Any,
        name: str,
        *,
        key_type: type | None = None,
        id_type: type | None = None,
        shards: int = 1,
        missing: str = "raise",
    ) -> RemoteLexIndex:
        """Open or create an index on Redis, which many processes can share. O(shards).

        Parameters
        ----------
        client : redis.Redis or redis.RedisCluster
            The connection. For an asyncio client, use `on_async`.
        name : str
            The name to open. If it exists, the options must match those that it was created with.
        key_type, id_type : type, optional
            As for the constructor.
        shards : int, default 1
            The number of parts, up to 1,024, in which to spread it over a cluster. Every query asks
            them all, so use 1 on a single server.
        missing : {"raise", "create", "repair"}, default "raise"
            What to do if Redis has lost keys. "raise" raises `zset.remote.MissingKeyError`.
            "create" starts again, empty, if they are all gone. "repair" calls `repair()` on
            opening.

        Returns
        -------
        RemoteLexIndex
            A handle with the methods of a `LexIndex`.

        Examples
        --------
        >>> zset.LexIndex.on(client, "names").add(["ann"])
        array([0])
        """
        from zset.remote.packed import RemoteLexIndex

        codec = TextCodec(key_type, "LexIndex")
        return RemoteLexIndex(client, name, LexIndex, codec, id_type, shards, missing)

    on_async = asynchronous(on)

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        LexIndex.__init__(self, key_type=named_type(options["key_type"]), id_type=id_type)
