"""Members in order of score."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

from zset._core import ScoreTable, named_type
from zset.files import Clock, State
from zset.indexes.base import TableIndex
from zset.interfaces.mapping import Index, keys_and_values, type_name

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class SortedSet(ScoreTable, TableIndex, saved_as="SortedSet"):
    """A dict from members to scores that stays sorted, for rankings, queues and schedules.

    It is in order of score, and then of member. Looking up a score takes O(1), and changes, ranks
    and counts take O(log n).

    Give `items`, a mapping or (member, score) pairs, or give `members` and `scores` as two arrays.
    Members are str, bytes, int or UUID, and a set holds one kind. Scores are float64, or exact
    int64 with `score_type=int`.

    >>> racers = zset.SortedSet({"Norem": 10, "Ford": 6, "Royce": 10})
    >>> racers.incr("Ford", 8)
    14.0
    >>> racers.slice(0, 2), racers.rank("Ford", reverse=True)
    (['Norem', 'Royce'], 0)
    """

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        items: Any = None,
        *,
        members: Any = None,
        scores: Any = None,
        score_type: type = float,
        id_type: type | None = None,
    ) -> None:
        if score_type is not float and score_type is not int:
            raise TypeError(f"score_type must be float or int, not {score_type!r}")
        ScoreTable.__init__(self, score_type is int, id_type)
        if items is not None and (members is not None or scores is not None):
            more = SortedSet(members=members, scores=scores, score_type=score_type, id_type=id_type)
            items = chain(zip(*keys_and_values(items, {})), more.items())
        if isinstance(items, Index):
            self.update(items)
        elif items is not None:
            members, scores = keys_and_values(items, {})
            self._add_first(scores, members)
        elif members is not None or scores is not None:
            self._add_first(scores, () if members is None else members)

    @property
    def score_type(self) -> type:
        """The type of the scores: float or int."""
        return int if self._integral else float

    def add(  # type: ignore[override]
        self, *, members: Any, scores: Any, existing_only: bool = False
    ) -> NDArray[Any]:
        """Set the scores of many members, and return the members as an array.

        If a member is repeated, its last score wins. With `existing_only`, absent members are
        skipped. A call that raises changes nothing. O(m log n).

        >>> zset.SortedSet().add(members=[7, 8], scores=[0.5, 2])
        array([7, 8])
        """
        if members is None:
            raise TypeError("members must be an array or a list, not None")
        return self._add(scores, members, existing_only, True)

    def ranks(self, members: Any, reverse: bool = False) -> NDArray[np.int64]:
        """Return the positions of members as an array; KeyError if one is absent. O(m log n).

        >>> zset.SortedSet({"a": 3, "b": 1, "c": 2}).ranks(["a", "b"])
        array([2, 0])
        """
        return self._ranks(members, reverse)

    def _options(self) -> dict[str, Any]:
        return {"score_type": type_name(self.score_type)}

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        ScoreTable.__init__(self, {"float": False, "int": True}[options["score_type"]], id_type)

    def _details(self) -> Iterable[str]:
        yield f"{self.score_type.__name__} scores"

    def _state(self) -> State:
        members, (keys, _), id_type, _ = self._snapshot()
        options = {**self._options(), "id_type": type_name(id_type)}
        state = State(options, {"values": self._scores(keys.view(">u8"))})
        state.put_ids(members)
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        id_type = named_type(state.options["id_type"])
        self._initialise(id_type, score_type=state.options["score_type"])
        members = state.ids(id_type)
        self._add_values(state.columns["values"], members)
        self._require_all(members)
