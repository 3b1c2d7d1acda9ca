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
    """Finds strings by prefix, or between two bounds. It maps each id to a str or bytes key.

    Keys are in Python's own order, by code point or by byte. Many ids may share a key, and they
    then come in order of id.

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
        """Open or create the index called `name` on Redis, through a redis-py client. O(shards).

        >>> zset.LexIndex.on(client, "names").add(["ann"])
        array([0])
        """
        from zset.remote.packed import RemoteLexIndex

        codec = TextCodec(key_type, "LexIndex")
        return RemoteLexIndex(client, name, LexIndex, codec, id_type, shards, missing)

    on_async = asynchronous(on)

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        LexIndex.__init__(self, key_type=named_type(options["key_type"]), id_type=id_type)
