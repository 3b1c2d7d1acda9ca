"""The calls of a Leaderboard."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from zset.interfaces.mapping import BatchIndex
from zset.interfaces.names import Name

if TYPE_CHECKING:
    from zset._patterns import BoardCodec

Ties = Literal["shared", "dense", "first"]
Row = tuple[int, Any, float]  # Rank, member and score.


class AnyLeaderboard(BatchIndex):
    """The type of a `Leaderboard` in memory, and of one on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def _codec(self) -> BoardCodec: ...
        def _top(self, count: int | None, offset: int) -> list[Row]: ...
        def _around(self, member: Name, count: int) -> list[Row]: ...

    @property
    def ties(self) -> Ties:
        """The rule for equal scores: "shared", "dense" or "first"."""
        return self._codec.ties

    @property
    def lowest_wins(self) -> bool:
        """Whether the lowest score ranks first."""
        return self._codec.lowest_wins

    def incr(self, member: Name, amount: float = 1) -> float:
        """Add to a member's score, atomically. O(log n).

        Parameters
        ----------
        member : str, bytes or int
            The member. A new one starts from 0.
        amount : int or float, default 1
            The amount to add, which may be negative.

        Returns
        -------
        int or float
            The new score.

        Examples
        --------
        >>> zset.Leaderboard().incr("ann", 5)
        5
        """
        raise NotImplementedError

    def submit(self, member: Name, score: float) -> float:
        """Record a score if it beats the member's best so far, atomically. O(log n).

        Parameters
        ----------
        member : str, bytes or int
            The member, which may be new.
        score : int or float
            The score of the latest attempt.

        Returns
        -------
        int or float
            The member's best score.

        Examples
        --------
        >>> board = zset.Leaderboard()
        >>> board.update(ann=10, bob=12, cy=10)
        >>> board.submit("bob", 7)
        12
        """
        raise NotImplementedError

    def rank(self, member: Name) -> int:
        """Return a member's rank. O(log n).

        Parameters
        ----------
        member : str, bytes or int
            The member. An absent one raises `KeyError`.

        Returns
        -------
        int
            The rank, which is 1 for the best.

        Examples
        --------
        >>> board = zset.Leaderboard()
        >>> board.update(ann=10, bob=12, cy=10)
        >>> board.rank("cy")
        2
        """
        raise NotImplementedError

    def top(self, count: int | None = 10, offset: int = 0) -> list[Row]:
        """Return a page of the leaderboard, from the best down. O(log n + m).

        Parameters
        ----------
        count : int or None, default 10
            The most rows to return. None means all.
        offset : int, default 0
            The number of rows to skip first.

        Returns
        -------
        list of tuple
            A `(rank, member, score)` for each row.

        Examples
        --------
        >>> board = zset.Leaderboard()
        >>> board.update(ann=10, bob=12, cy=10)
        >>> board.top(1, offset=1)
        [(2, 'ann', 10)]
        """
        return self._top(count, offset)

    def around(self, member: Name, count: int = 2) -> list[Row]:
        """Return a member's row, with the rows just above and below it. O(log n + m).

        Parameters
        ----------
        member : str, bytes or int
            The member. An absent one raises `KeyError`.
        count : int, default 2
            The most rows to return on each side.

        Returns
        -------
        list of tuple
            A `(rank, member, score)` for each row, the best first.

        Examples
        --------
        >>> board = zset.Leaderboard()
        >>> board.update(ann=10, bob=12, cy=10)
        >>> board.around("bob", 1)
        [(1, 'bob', 12), (2, 'ann', 10)]
        """
        return self._around(member, count)

    def _options(self) -> dict[str, Any]:
        return {"ties": self.ties, "lowest_wins": self.lowest_wins}

    def _details(self) -> Iterable[str]:
        yield f"{self.ties!r} ties"
        yield "lowest wins" if self.lowest_wins else "highest wins"
