"""Members ranked by score."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import named_type
from zset._patterns import BoardCodec, BoardTable, as_list
from zset.asynchronous import asynchronous
from zset.files import Clock, State
from zset.indexes.base import TableIndex
from zset.interfaces.docstrings import inherits_docstrings
from zset.interfaces.leaderboard import AnyLeaderboard, Ties
from zset.interfaces.mapping import type_name

if TYPE_CHECKING:
    from zset.remote.leaderboard import RemoteLeaderboard


@inherits_docstrings
class Leaderboard(BoardTable, AnyLeaderboard, TableIndex, saved_as="Leaderboard"):
    """A scoreboard that gives ranks and pages of the best members as scores change.

    It is a mutable mapping from member to score, which iterates from the best. Ranks start at 1,
    and take O(log n). Members are all str, all bytes or all int. Scores are int64 or float64,
    compared exactly, and a whole score is returned as an int.

    Parameters
    ----------
    ties : {"shared", "dense", "first"}, default "shared"
        How equal scores rank: 1, 2, 2, 4 if "shared", and 1, 2, 2, 3 if "dense". Both list them in
        order of member. With "first", whoever reached the score first ranks higher.
    lowest_wins : bool, default False
        If True, the lowest score is the best, as in a race.
    id_type : {str, bytes, int, uuid.UUID, numpy.uint64}, optional
        The type of the members. By default, the first member decides.

    Examples
    --------
    >>> board = zset.Leaderboard()
    >>> board.update(ann=10, bob=12, cy=10)
    >>> board.submit("bob", 7), board.rank("cy")
    (12, 2)
    >>> board.top(2)
    [(1, 'bob', 12), (2, 'ann', 10)]
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self, ties: Ties = "shared", lowest_wins: bool = False, id_type: type | None = None
    ) -> None:
        BoardTable.__init__(self, BoardCodec(ties, lowest_wins), id_type)

    @staticmethod
    def on(
        client: Any,
        name: str,
        ties: Ties = "shared",
        lowest_wins: bool = False,
        id_type: type | None = None,
        *,
        missing: str = "raise",
    ) -> RemoteLeaderboard:
        """Open or create a leaderboard on Redis, which many processes can share. O(1).

        Parameters
        ----------
        client : redis.Redis or redis.RedisCluster
            The connection. For an asyncio client, use `on_async`.
        name : str
            The name to open. If it exists, the options must match those that it was created with.
        ties, lowest_wins, id_type : optional
            As for the constructor.
        missing : {"raise", "create", "repair"}, default "raise"
            What to do if Redis has lost keys. "raise" raises `zset.remote.MissingKeyError`.
            "create" starts again, empty, if they are all gone. "repair" calls `repair()` on
            opening.

        Returns
        -------
        RemoteLeaderboard
            A handle with the methods of a `Leaderboard`.

        Examples
        --------
        >>> zset.Leaderboard.on(client, "board").incr("ann", 5)
        5
        """
        from zset.remote.leaderboard import RemoteLeaderboard

        codec = BoardCodec(ties, lowest_wins)
        return RemoteLeaderboard(client, name, Leaderboard, codec, id_type, missing)

    on_async = asynchronous(on)

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        Leaderboard.__init__(self, options["ties"], options["lowest_wins"], id_type)

    def _state(self) -> State:
        members, (blob, _), id_type, next_id = self._snapshot()
        state = State({**self._options(), "id_type": type_name(id_type), "next_id": next_id}, {})
        integers, floats = self._score_columns(blob)
        state.put_ids(members)
        state.put_integers("integers", integers)
        state.columns["floats"] = floats
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        options = state.options
        id_type = named_type(options["id_type"])
        self._initialise(id_type, ties=options["ties"], lowest_wins=options["lowest_wins"])
        scores: Any = state.columns["integers"].astype(np.int64, casting="safe")
        floats, members = state.columns["floats"], state.ids(id_type)
        if scores.ndim != 1 or scores.shape != floats.shape:
            raise ValueError("it is damaged: its columns do not fit each other")
        if floats.any():
            scores = [one or other for one, other in zip(as_list(floats), as_list(scores))]
        self._add_values(scores, members)
        self._resume_ids(options["next_id"])
        self._require_all(members)
