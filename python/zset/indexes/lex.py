"""Text and bytes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from zset._core import LexTable
from zset.asynchronous import asynchronous
from zset.indexes.base import ID_TYPES, KeyIndex, type_name

if TYPE_CHECKING:
    from zset.remote.packed import RemoteLexIndex


class LexIndex(LexTable, KeyIndex, saved_as="LexIndex"):
    """A mapping from id to a str or bytes key, in (key, id) order, with ranges and prefixes.

    `LexIndex(keys=None, ids=None, *, key_type=None, id_type=None)`

    Keys are in Python's own order: by code point, or by byte. Many ids may share a key.

    >>> words = zset.LexIndex(["bitmap", "banana", "bit"])
    >>> words.prefix("bit"), words.range("a", "bit", keys=True)
    ([2, 0], [(1, 'banana'), (2, 'bit')])
    """

    __slots__ = ("__weakref__",)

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

        blank = LexIndex(key_type=key_type, id_type=id_type)
        return RemoteLexIndex(client, name, blank, shards, missing)

    on_async = asynchronous(on)

    def _options(self) -> dict[str, Any]:
        return {"key_type": type_name(self.key_type)}

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        LexTable.__init__(self, key_type=ID_TYPES[options["key_type"]], id_type=id_type)

    def _details(self) -> Iterable[str]:
        if self.key_type:
            yield f"{self.key_type.__name__} keys"
