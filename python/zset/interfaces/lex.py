"""The queries of a LexIndex."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from zset._core import Prefix, Range, TextCodec
from zset.interfaces.mapping import BatchIndex, Ends, type_name

Key = str | bytes


class AnyLexIndex(BatchIndex):
    """The type of a `LexIndex` in memory, and of one on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def _codec(self) -> TextCodec: ...
        def _find(self, condition: Range | Prefix, *paging_and_keys: Any) -> list[Any]: ...
        def _count(self, condition: Range | Prefix) -> int: ...

    @property
    def key_type(self) -> type | None:
        """The type of the keys, str or bytes, or None until the first key decides it."""
        self._refresh()
        return self._codec.key_type

    def range(
        self,
        low: Key | None = None,
        high: Key | None = None,
        inclusive: Ends = (True, True),
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        keys: bool = False,
    ) -> list[Any]:
        """Find the ids whose keys are between two bounds. O(log n + m).

        Parameters
        ----------
        low, high : str or bytes, optional
            The ends of the range. None leaves an end open.
        inclusive : (bool, bool), default (True, True)
            Whether the range includes `low`, and whether it includes `high`.
        reverse : bool, default False
            If True, return the highest first.
        offset : int, default 0
            The number of results to skip.
        limit : int, optional
            The most results to return.
        keys : bool, default False
            If True, return (id, key) pairs.

        Returns
        -------
        list
            The ids, or the pairs, sorted by key and then by id.

        Examples
        --------
        >>> zset.LexIndex(["pear", "fig", "plum"]).range("a", "pf", keys=True)
        [(1, 'fig'), (0, 'pear')]
        """
        return self._find(Range(low, high, inclusive), reverse, offset, limit, keys)

    def prefix(
        self,
        prefix: Key,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        keys: bool = False,
    ) -> list[Any]:
        """Find the ids whose keys start with a prefix. O(log n + m).

        Parameters
        ----------
        prefix : str or bytes
            The prefix. Case and accents must match.
        reverse, offset, limit, keys : optional
            As for `range`.

        Returns
        -------
        list
            The ids, or (id, key) pairs, sorted by key and then by id.

        Examples
        --------
        >>> zset.LexIndex(["pear", "fig", "plum"]).prefix("p")
        [0, 2]
        """
        return self._find(Prefix(prefix), reverse, offset, limit, keys)

    def count(
        self, low: Key | None = None, high: Key | None = None, inclusive: Ends = (True, True)
    ) -> int:
        """Count the keys between two bounds. O(log n).

        Parameters
        ----------
        low, high, inclusive : optional
            The range, as for `range`.

        Returns
        -------
        int
            The number of entries.

        Examples
        --------
        >>> zset.LexIndex(["pear", "fig", "plum"]).count("g")
        2
        """
        return self._count(Range(low, high, inclusive))

    def count_prefix(self, prefix: Key) -> int:
        """Count the keys that start with a prefix. O(log n).

        Parameters
        ----------
        prefix : str or bytes
            The prefix.

        Returns
        -------
        int
            The number of entries.

        Examples
        --------
        >>> zset.LexIndex(["pear", "fig", "plum"]).count_prefix("pl")
        1
        """
        return self._count(Prefix(prefix))

    def _options(self) -> dict[str, Any]:
        return {"key_type": type_name(self._codec.key_type)}

    def _details(self) -> Iterable[str]:
        if self.key_type:
            yield f"{self.key_type.__name__} keys"
