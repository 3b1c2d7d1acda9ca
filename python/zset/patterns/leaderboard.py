"""Members ranked by score."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from zset._core import BoardTable, split_texts
from zset.files import Clock, State
from zset.indexes.base import ID_TYPES, Index, type_name
from zset.patterns.names import whole_numbers

if TYPE_CHECKING:
    from zset.remote.leaderboard import RemoteLeaderboard


class Leaderboard(BoardTable, Index, saved_as="Leaderboard"):
    """A mapping from member to score that iterates from the best, with ranks from 1 in O(log n).

    `Leaderboard(ties="shared", lowest_wins=False, id_type=None)`

    Equal scores rank 1, 2, 2, 4 under "shared" and 1, 2, 2, 3 under "dense", and are listed by
    member; under "first", whoever got there first ranks higher. Members are str, bytes or int, one
    kind a board. Scores are int64 or float64, compared exactly; a whole one comes back as an int.

    >>> board = zset.Leaderboard()
    >>> board.update(ann=10, bob=12, cy=10)
    >>> board.submit("bob", 7), board.rank("cy")
    (12, 2)
    >>> board.top(2)
    [(1, 'bob', 12), (2, 'ann', 10)]
    """

    __slots__ = ("__weakref__",)

    @staticmethod
    def on(
        client: Any,
        name: str,
        ties: Literal["shared", "dense", "first"] = "shared",
        lowest_wins: bool = False,
        id_type: type | None = None,
    ) -> RemoteLeaderboard:
        """Open or create the board called `name` on Redis, through a redis-py client. O(1).

        >>> zset.Leaderboard.on(client, "board").incr("ann", 5)
        5
        """
        from zset.remote.leaderboard import RemoteLeaderboard

        return RemoteLeaderboard(client, name, Leaderboard(ties, lowest_wins, id_type))

    def _options(self) -> dict[str, Any]:
        return {"ties": self.ties, "lowest_wins": self.lowest_wins}

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        BoardTable.__init__(self, options["ties"], options["lowest_wins"], id_type)

    def _details(self) -> Iterable[str]:
        yield f"{self.ties!r} ties"
        yield "lowest wins" if self.lowest_wins else "highest wins"

    def _state(self) -> State:
        members, (blob, ends), id_type, next_id = self._snapshot()
        scores = np.array(self._scores(split_texts(blob, ends, False)), np.object_)
        state = State({**self._options(), "id_type": type_name(id_type), "next_id": next_id}, {})
        whole = np.array([type(score) is int for score in scores], bool)
        state.put_ids(members)
        state.put_integers("integers", np.where(whole, scores, 0).astype(np.int64))
        state.columns["floats"] = np.where(whole, 0, scores).astype(np.float64)
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        options = state.options
        id_type = ID_TYPES[options["id_type"]]
        self._initialise(id_type, ties=options["ties"], lowest_wins=options["lowest_wins"])
        pairs = zip(whole_numbers(state, "integers"), state.columns["floats"].tolist(), strict=True)
        members = state.ids(id_type)
        self._add_values([number or whole for whole, number in pairs], members)
        self._resume_ids(options["next_id"])
        self._require_all(members)
