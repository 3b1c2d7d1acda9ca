"""The mapping from id to value that every index is."""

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

from zset.columns import is_labelled, read_rows
from zset.files import Saveable
from zset.interfaces.lookup import NO_FILL, look_up
from zset.pauses import paced

if TYPE_CHECKING:
    from numpy.typing import NDArray

Ends = tuple[bool, bool]  # Whether a range includes its low end, and its high end.


def type_name(kind: type | None) -> str | None:
    return None if kind is None else kind.__name__


def keys_and_values(other: Any, named: Mapping[str, Any]) -> tuple[list[Any], list[Any]]:
    """The arguments of `dict.update` as two lists."""
    if type(other) is dict:
        other = other.copy()
        keys, values = list(paced(other)), list(paced(other.values()))
    else:
        if not isinstance(other, Mapping) and not is_labelled(other):
            other = read_rows(other, "pairs")
        if hasattr(other, "items"):
            other = other.items()
        elif hasattr(other, "keys"):
            other = [(key, other[key]) for key in other.keys()]  # noqa: SIM118
        pairs = list(other)
        if pairs and type(pairs[0]) is tuple and len(pairs[0]) != 2:
            raise ValueError(f"update takes two columns, keys and values, not {len(pairs[0])}")
        keys, values = [key for key, _ in pairs], [value for _, value in pairs]
    keys += named
    values += named.values()
    return keys, values


def _same(one: Any, other: Any) -> Any:
    return one is other or one == other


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
        return len(self) == len(other) and self._equals(other)

    def _equals(self, other: Mapping[Any, Any]) -> bool:
        """`==`, for a mapping of the same size."""
        theirs = other if type(other) is dict else dict(other.items())
        return all(id in theirs and _same(value, theirs[id]) for id, value in self.items())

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

    def _refresh(self) -> None:
        """Catch up with the options that other clients' first writes have decided."""

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        """Make an uninitialised instance an empty index with saved options."""
        raise NotImplementedError

    def _empty_like(self) -> Any:
        """An empty index in memory that converts and refuses values as this one does."""
        empty = type(self).__new__(type(self))
        empty._initialise(self.id_type, **self._options())
        return empty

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

    def _repr_details(self) -> list[str]:
        ids = f"{self.id_type.__name__} ids" if self.id_type else "no ids yet"
        return [f"{len(self):,}", *self._details(), ids]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {', '.join(self._repr_details())}>"


class BatchIndex(Index):
    """An index whose values also come and go a batch at a time."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _remove(self, ids: Any) -> int: ...
        def _lookup(self, ids: Any) -> Any: ...
        def _lookup_present(self, ids: Any) -> tuple[NDArray[Any], Any]: ...
        def _to_arrays(self) -> tuple[NDArray[Any], Any]: ...
        def _add(self, values: Any, ids: Any, only: bool, listing: bool, /) -> NDArray[Any]: ...

    def add(self, values: Any, ids: Any = None, existing_only: bool = False) -> NDArray[Any]:
        """Insert values, or move the ids that are there already, and return the ids.

        Omitted ids count up from above every id seen. The last of a repeated id wins. With
        `existing_only`, ids that are absent are passed over. O(m log n), or O(n + m) for a batch
        of more than a tenth of the index.

        >>> ages = zset.NumericIndex([25, 18, 35])
        >>> ages.add([26, 40], ids=[0, 7]), ages[0]
        (array([0, 7]), 26)
        """
        return self._add(values, ids, existing_only, True)

    def _add_values(self, values: Any, ids: Any) -> None:
        self._add(values, ids, False, False)

    def remove(self, ids: Any) -> int:
        """Remove ids, passing over absent ones, and return how many went. O(m log n).

        >>> zset.NumericIndex([25, 18]).remove([1, 7])
        1
        """
        return self._remove(ids)

    def lookup(self, ids: Any, fill: Any = NO_FILL) -> Any:
        """Return the values of ids, in their shape. An absent one gives `fill`, or KeyError. O(m).

        Numbers and points come as an array, and keys and tuples as a list.

        >>> zset.NumericIndex([25, 18]).lookup([1, 7, 0], fill=-1)
        array([18, -1, 25])
        """
        return look_up(self, ids, fill)

    def to_arrays(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return (ids, values) as new arrays, in the order of iteration. O(n).

        >>> zset.NumericIndex([25, 18]).to_arrays()
        (array([1, 0]), array([18, 25]))
        """
        return self._to_arrays()
