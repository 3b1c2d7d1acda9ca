"""What the index classes share on the Python side."""

from __future__ import annotations

from collections.abc import (
    ItemsView,
    Iterable,
    Iterator,
    KeysView,
    Mapping,
    MutableMapping,
    Sized,
    ValuesView,
)
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from zset.files import Clock, Saveable, State

if TYPE_CHECKING:
    from numpy.typing import NDArray

ID_TYPES: dict[str | None, type | None] = {None: None, "int": int, "str": str, "bytes": bytes}


def type_name(kind: type | None) -> str | None:
    return None if kind is None else kind.__name__


def keys_and_values(other: Any, named: Mapping[str, Any]) -> tuple[list[Any], list[Any]]:
    """The arguments of `dict.update` as two lists."""
    if type(other) is dict:
        other = other.copy()
        keys, values = list(other), list(other.values())
    else:
        if hasattr(other, "items"):
            other = other.items()
        elif hasattr(other, "keys"):
            other = [(key, other[key]) for key in other.keys()]  # noqa: SIM118
        pairs = list(other)
        keys, values = [key for key, _ in pairs], [value for _, value in pairs]
    keys += named
    values += named.values()
    return keys, values


class _Keys(KeysView[Any]):
    __slots__ = ()
    _mapping: Index

    def __iter__(self) -> Iterator[Any]:
        return iter(self._mapping)

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self._mapping)


class _Items(ItemsView[Any, Any]):
    __slots__ = ()
    _mapping: Index

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self._mapping._iter_items(False)

    def __reversed__(self) -> Iterator[tuple[Any, Any]]:
        return self._mapping._iter_items(True)


class _Values(ValuesView[Any]):
    __slots__ = ()
    _mapping: Index

    def __iter__(self) -> Iterator[Any]:
        return self._mapping._iter_values(False)

    def __reversed__(self) -> Iterator[Any]:
        return self._mapping._iter_values(True)


class Index(Saveable, MutableMapping[Any, Any]):
    """The rest of the mapping interface."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def id_type(self) -> type | None: ...
        def to_arrays(self) -> tuple[NDArray[Any], Any]: ...
        def remove(self, ids: Any) -> int: ...
        def _add_values(self, values: Any, ids: Any) -> None: ...
        def _iter_items(self, backward: bool) -> Iterator[tuple[Any, Any]]: ...

    def keys(self) -> KeysView[Any]:
        """Return a view of the ids, in order. Reading it through is O(n).

        >>> list(zset.NumericIndex([25, 18]).keys())
        [1, 0]
        """
        return _Keys(self)

    def items(self) -> ItemsView[Any, Any]:
        """Return a view of the (id, value) pairs, in order. Reading it through is O(n).

        >>> list(zset.NumericIndex([25, 18]).items())
        [(1, 18), (0, 25)]
        """
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        """Return a view of the values, in order. Reading it through is O(n).

        >>> list(zset.NumericIndex([25, 18]).values())
        [18, 25]
        """
        return _Values(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        return len(self) == len(other) and dict(self.items()) == (
            other if type(other) is dict else dict(other.items())
        )

    def _iter_values(self, backward: bool) -> Iterator[Any]:
        return map(itemgetter(1), self._iter_items(backward))

    def update(self, other: Any = (), /, **named: Any) -> None:
        """Store every (id, value) of a mapping or an iterable, all or none, as one batch.

        O(m log n).

        >>> ages = zset.NumericIndex()
        >>> ages.update({"ann": 25}, bob=18)
        >>> list(ages)
        ['bob', 'ann']
        """
        if isinstance(other, Index) and not named:
            ids, values = other.to_arrays()
            self._add_values(other._as_given(values), ids)
        else:
            keys, items = keys_and_values(other, named)
            self._add_values(items, keys)

    def _as_given(self, values: Any) -> Any:
        """Values from `to_arrays` in a form that means the same to `add`."""
        return values

    def _options(self) -> dict[str, Any]:
        """The options, as JSON can hold them."""
        return {}

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        """Make a blank instance an empty index with saved options."""
        raise NotImplementedError

    def _blank(self) -> Any:
        """An empty index in memory that converts and refuses values as this one does."""
        blank = type(self).__new__(type(self))
        blank._initialise(self.id_type, **self._options())
        return blank

    def _part(self, ids: list[Any]) -> Any:
        """A mapping in memory that agrees with this one on these ids."""
        return self

    def _all_ids(self) -> Iterable[Any]:
        """Every id that stays while they are read, whatever else changes; some maybe twice."""
        return self.to_arrays()[0]

    def _require_all(self, ids: Sized) -> None:
        if len(self) != len(ids):
            raise ValueError("it is damaged: an id is there twice")

    def _details(self) -> Iterable[str]:
        return ()

    def __repr__(self) -> str:
        ids = f"{self.id_type.__name__} ids" if self.id_type else "no ids yet"
        return f"<{type(self).__name__} of {', '.join([f'{len(self):,}', *self._details(), ids])}>"


class TableIndex(Index):
    """An index that is a compiled table."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _fill(self, twin: Any) -> None: ...

    def __copy__(self) -> Any:
        twin = self._blank()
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
        ids, values, id_type, next_id = self._snapshot()
        state = State({**self._options(), "id_type": type_name(id_type), "next_id": next_id}, {})
        state.put_ids(ids)
        self._save_values(state, values)
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        options = dict(state.options)
        id_type, next_id = ID_TYPES[options.pop("id_type")], options.pop("next_id")
        ids = state.ids(id_type)
        self._initialise(id_type, **options)
        self._load_values(state, ids)
        self._resume_ids(next_id)
        self._require_all(ids)


class ArrayIndex(_SavedByColumn):
    """An index whose values are numbers."""

    __slots__ = ()

    def _save_values(self, state: State, values: Any) -> None:
        state.columns["values"] = values

    def _load_values(self, state: State, ids: Any) -> None:
        self._add_values(self._as_given(state.columns["values"]), ids)


class KeyIndex(_SavedByColumn):
    """An index whose values are packed by the key codec."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _load(self, blob: Any, ends: Any, ids: Any) -> None: ...

    def _save_values(self, state: State, values: Any) -> None:
        state.put_texts("keys", *values)

    def _load_values(self, state: State, ids: Any) -> None:
        self._load(*state.blob("keys"), ids)
