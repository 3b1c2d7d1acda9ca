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
    and counts take O(log n). Members are all str, all bytes, all int or all UUID.

    Parameters
    ----------
    items : mapping or iterable of pairs, optional
        The members and their scores.
    members, scores : array_like, optional
        The members and their scores as two arrays.
    score_type : {float, int}, default float
        The type of the scores: float64, or exact int64.
    id_type : {str, bytes, int, uuid.UUID, numpy.uint64}, optional
        The type of the members. By default, the first members decide.

    Examples
    --------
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
        """Set the scores of a batch of members. A call that raises changes nothing. O(m log n).

        Parameters
        ----------
        members : array_like
            The members. If one is repeated, its last score wins.
        scores : array_like
            A score for each member.
        existing_only : bool, default False
            If True, skip the members that are not in the set.

        Returns
        -------
        ndarray
            The members.

        Examples
        --------
        >>> zset.SortedSet().add(members=[7, 8], scores=[0.5, 2])
        array([7, 8])
        """
        if members is None:
            raise TypeError("members must be an array or a list, not None")
        return self._add(scores, members, existing_only, True)

    def ranks(self, members: Any, reverse: bool = False) -> NDArray[np.int64]:
        """Return the positions of a batch of members, as `rank` does for one. O(m log n).

        Parameters
        ----------
        members : array_like
            The members. An absent one raises `KeyError`.
        reverse : bool, default False
            If True, count from the highest score.

        Returns
        -------
        ndarray
            The positions, from 0.

        Examples
        --------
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
