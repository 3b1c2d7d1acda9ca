"""What the indexes in memory share: copying, comparing and their saved form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from zset._core import holds_many, named_type
from zset.files import Clock, State
from zset.interfaces.mapping import BatchIndex, type_name
from zset.pauses import paced

if TYPE_CHECKING:
    from numpy.typing import NDArray


class TableIndex(BatchIndex):
    """An index in memory, whose entries are in a compiled table."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _fill(self, target: Any) -> None: ...
        def _same_entries(self, other: Any) -> bool: ...

    def _add_first(self, values: Any, ids: Any) -> None:
        """A constructor's batch, in which no id may be repeated."""
        self._add(values, ids, False, False, True)  # type: ignore[call-arg]

    def _is_like(self, other: Any) -> bool:
        return type(other) is type(self) and other._options() == self._options()

    def _equals(self, other: Mapping[Any, Any]) -> bool:
        return (self._is_like(other) and self._same_entries(other)) or self._equal_by_id(other)

    def _equal_by_id(self, other: Any) -> bool:
        return super()._equals(other)

    def __copy__(self) -> Any:
        twin = self._empty_like()
        self._fill(twin)
        return self._with_attributes(twin)


class _SavedByColumn(TableIndex):
    """The saved form of an index: its options, a column of ids and a column of values."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _snapshot(self) -> tuple[Any, Any, type | None, int]: ...
        def _resume_ids(self, next_id: int) -> None: ...

    def _save_values(self, state: State, values: Any) -> None:
        raise NotImplementedError

    def _load_values(self, state: State, ids: Any) -> None:
        raise NotImplementedError

    def _state(self) -> State:
        return self._state_of(*self._snapshot())

    def _state_of(self, ids: Any, values: Any, id_type: type | None, next_id: int) -> State:
        state = State({**self._options(), "id_type": type_name(id_type), "next_id": next_id}, {})
        state.put_ids(ids)
        self._save_values(state, values)
        return state

    def _reopen(self, state: State) -> tuple[Any, int]:
        """Initialise with the saved options, and return the saved ids and the next id."""
        options = dict(state.options)
        id_type, next_id = named_type(options.pop("id_type")), options.pop("next_id")
        ids = state.ids(id_type)
        self._initialise(id_type, **options)
        return ids, next_id

    def _restore(self, state: State, clock: Clock | None) -> None:
        ids, next_id = self._reopen(state)
        self._load_values(state, ids)
        self._resume_ids(next_id)
        self._require_all(ids)


class OnArrayTable(_SavedByColumn):
    """An index whose values have a fixed size, so that threads can share a large change."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _add(
            self,
            values: Any,
            ids: Any,
            only: bool,
            listing: bool,
            distinct: bool = False,
            workers: int | None = None,
            attributes: Any = None,
            /,
        ) -> NDArray[Any]: ...
        def _snapshot(
            self, oldest_first: bool = True, attributes: dict[str, Any] | None = None
        ) -> tuple[Any, Any, type | None, int]: ...

    def _add_first(self, values: Any, ids: Any, workers: int | None = None) -> None:
        """Store a constructor's batch. A repeated id is an error."""
        self._add(values, ids, False, False, True, workers)

    def _equal_by_id(self, other: Any) -> bool:
        if not (self._is_like(other) and other.id_type is self.id_type):
            return super()._equal_by_id(other)
        ids, ours = self.to_arrays()
        try:
            theirs = other.lookup(ids)
        except KeyError:
            return False
        if type(theirs) is tuple:  # A column for each part of the values.
            return all(map(np.array_equal, ours, theirs))
        return np.array_equal(ours, theirs)

    def _saved_values(self, state: State) -> Any:
        """The batch of values that `_save_values` wrote."""
        raise NotImplementedError

    def _load_values(self, state: State, ids: Any) -> None:
        self._add_values(self._saved_values(state), ids)


class ArrayIndex(OnArrayTable):
    """An index whose values are saved as one array: numbers, or rows of coordinates."""

    __slots__ = ()

    def _save_values(self, state: State, values: Any) -> None:
        state.columns["values"] = values

    def _saved_values(self, state: State) -> Any:
        return self._as_given(state.columns["values"])


class SeveralColumns(OnArrayTable):
    """An index whose value has several parts, so that a batch of values is a tuple of columns."""

    __slots__ = ()
    _value_form: ClassVar[tuple[str, tuple[int, ...]]]  # In words, and as its allowed lengths.

    def _add_values(self, values: Any, ids: Any) -> None:
        if type(values) is not tuple:
            form, widths = self._value_form
            rows = [tuple(row) if holds_many(row) else (row,) for row in paced(values)]
            width = len(rows[0]) if rows and len(rows[0]) in widths else widths[0]
            for number, row in enumerate(paced(rows)):
                if len(row) != width:
                    raise ValueError(f"values, row {number}: expected {form}, not {row!r:.80}")
            values = tuple([row[at] for row in paced(rows)] for at in range(width))
        super()._add_values(values, ids)


class KeyIndex(_SavedByColumn):
    """An index whose values are packed by the key codec."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _load(self, blob: Any, ends: Any, ids: Any) -> None: ...

    def _save_values(self, state: State, values: Any) -> None:
        state.put_texts("keys", *values)

    def _load_values(self, state: State, ids: Any) -> None:
        self._load(*state.blob("keys"), ids)
