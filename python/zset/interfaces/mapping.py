"""The base classes that make every index a mutable mapping from id to value."""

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
from zset.pauses import paced_list

if TYPE_CHECKING:
    from numpy.typing import NDArray

Ends = tuple[bool, bool]  # Whether a range includes its low end, and its high end.


def type_name(kind: type | None) -> str | None:
    return None if kind is None else kind.__name__


def keys_and_values(other: Any, named: Mapping[str, Any]) -> tuple[list[Any], list[Any]]:
    """Convert the arguments of `dict.update` to a list of keys and a list of values."""
    if type(other) is dict:
        other = other.copy()
        keys, values = paced_list(other), paced_list(other.values())
    else:
        if not isinstance(other, Mapping) and not is_labelled(other):
            other = read_rows(other, "pairs")
        if hasattr(other, "items"):
            other = other.items()
        elif hasattr(other, "keys"):
            other = [(key, other[key]) for key in other.keys()]  # noqa: SIM118
        keys, values = _unzipped(other)
    keys += named
    values += named.values()
    return keys, values


def _unzipped(pairs: Any) -> tuple[list[Any], list[Any]]:
    """Split an iterable of (key, value) pairs into two lists."""
    expected = "expected a mapping, (key, value) pairs or a table of two columns"
    try:
        rows = iter(pairs)
    except TypeError:
        raise TypeError(f"{expected}, not {type(pairs).__name__}") from None
    keys, values = list[Any](), list[Any]()
    for row in list(rows):  # Another thread cannot change a dict while list() reads it.
        try:
            key, value = row
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{expected}, but row {len(keys)} is {row!r:.80}") from None
        keys.append(key)
        values.append(value)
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
    """The mapping methods that are the same for every index, in memory or on Redis."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def id_type(self) -> type | None: ...
        def to_arrays(self) -> tuple[NDArray[Any], Any]: ...
        def remove(self, ids: Any) -> int: ...
        def _add_values(self, values: Any, ids: Any) -> None: ...
        def _iter_items(self, backward: bool) -> Iterator[tuple[Any, Any]]: ...

    def keys(self) -> KeysView[Any]:
        """Return a view of the ids, in the index's order. Iterating over it takes O(n).

        >>> list(zset.NumericIndex([25, 18]).keys())
        [1, 0]
        """
        return _Keys(self)

    def items(self) -> ItemsView[Any, Any]:
        """Return a view of the (id, value) pairs, in the index's order. Iterating takes O(n).

        >>> list(zset.NumericIndex([25, 18]).items())
        [(1, 18), (0, 25)]
        """
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        """Return a view of the values, in the index's order. Iterating over it takes O(n).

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
        """Insert or change many entries, as `dict.update` does.

        A call that raises changes nothing. O(m log n).

        Parameters
        ----------
        other : mapping or iterable of pairs
            The ids and their values. It may also be another index, a pandas Series, or a table of
            two columns.
        **named
            More values, each under the str id that is its keyword.

        Examples
        --------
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
        """Wrap values from `to_arrays` with their zone or labels, so that `add` keeps those."""
        return values

    def _options(self) -> dict[str, Any]:
        """Return the options to save, as values that JSON can hold."""
        return {}

    def _refresh(self) -> None:
        """On Redis, fetch any options that another client's first write has decided."""

    def _initialise(self, id_type: type | None, **options: Any) -> None:
        """Make an uninitialised instance an empty index with saved options."""
        raise NotImplementedError

    def _empty_like(self) -> Any:
        """Return an empty index in memory that converts and checks values as this one does."""
        empty = type(self).__new__(type(self))
        empty._initialise(self.id_type, **self._options())
        return empty

    def _part(self, ids: list[Any]) -> Any:
        """Return a mapping in memory that has at least this index's entries for these ids."""
        return self

    def _all_ids(self) -> Iterable[Any]:
        """Return every id that is present throughout the iteration. Some may come twice."""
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
    """An index whose entries can also be written and read as arrays."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _remove(self, ids: Any) -> int: ...
        def _lookup(self, ids: Any) -> Any: ...
        def _lookup_present(self, ids: Any) -> tuple[NDArray[Any], Any]: ...
        def _to_arrays(self) -> tuple[NDArray[Any], Any]: ...
        def _add(self, values: Any, ids: Any, only: bool, listing: bool, /) -> NDArray[Any]: ...

    def add(self, values: Any, ids: Any = None, existing_only: bool = False) -> NDArray[Any]:
        """Insert a batch of values, or change those whose ids are already in the index.

        A call that raises changes nothing. O(m log n); a batch of over a tenth of the index
        rebuilds it instead, in O(n + m).

        Parameters
        ----------
        values : array_like
            A value for each row, in the form that the constructor takes.
        ids : array_like, optional
            An id for each row. If one is repeated, its last row wins. By default they are new
            integers, above every id that the index has ever held.
        existing_only : bool, default False
            If True, skip the rows whose ids are not in the index.

        Returns
        -------
        ndarray
            The id of each row.

        Examples
        --------
        >>> words = zset.LexIndex(["pear", "fig"])
        >>> words.add(["plum", "lime"], ids=[0, 7]), words[0]
        (array([0, 7]), 'plum')
        """
        return self._add(values, ids, existing_only, True)

    def _add_values(self, values: Any, ids: Any) -> None:
        self._add(values, ids, False, False)

    def remove(self, ids: Any) -> int:
        """Remove a batch of ids. O(m log n).

        Parameters
        ----------
        ids : array_like
            The ids. Absent ones are skipped. For one id, use `del index[id]` or `pop`.

        Returns
        -------
        int
            The number of entries that were removed.

        Examples
        --------
        >>> zset.NumericIndex([25, 18]).remove([1, 7])
        1
        """
        return self._remove(ids)

    def lookup(self, ids: Any, fill: Any = NO_FILL) -> Any:
        """Return the values of a batch of ids. O(m).

        Parameters
        ----------
        ids : array_like
            The ids, in any shape. For one id, use `index[id]` or `get`.
        fill : optional
            The value to return for an absent id. Without it, an absent id raises `KeyError`.

        Returns
        -------
        ndarray, list or tuple
            The values, in the shape of `ids`: an array of numbers or points, or a list of strings
            or tuples. For boxes and intervals, a tuple with an array for each part.

        Examples
        --------
        >>> zset.NumericIndex([25, 18]).lookup([1, 7, 0], fill=-1)
        array([18, -1, 25])
        """
        return look_up(self, ids, fill)

    def to_arrays(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return all the entries as new arrays, in the order of iteration. O(n).

        Returns
        -------
        ids : ndarray
            The ids.
        values : ndarray or tuple
            Their values. For boxes and intervals, a tuple with an array for each part.

        Examples
        --------
        >>> zset.NumericIndex([25, 18]).to_arrays()
        (array([1, 0]), array([18, 25]))
        """
        return self._to_arrays()
