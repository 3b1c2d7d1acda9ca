"""Making, copying, comparing and saving an index in memory that may have attributes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import Times, attribute_type, attribute_values, holds_many
from zset.files import Clock, State
from zset.indexes.base import OnArrayTable
from zset.interfaces.attributes import WithAttributes
from zset.interfaces.numeric import marked

if TYPE_CHECKING:
    from numpy.typing import NDArray

_TYPE_NAMES = "int", "uint", "float", "bool", "datetime64", "timedelta64"


def _is_type(given: Any, values: Any) -> bool:
    """Whether a constructor's attribute is given as a type, and not as values.

    A str such as "int64" counts as a type only if there are no entries for it to be the value of.
    """
    if isinstance(given, (type, np.dtype)):
        return True
    if values is None:
        return not (holds_many(given) or isinstance(given, Times))
    no_rows = isinstance(values, (list, np.ndarray)) and len(values) == 0
    return no_rows and isinstance(given, str) and given.startswith(_TYPE_NAMES)


class AttributedIndex(WithAttributes, OnArrayTable):
    """An index in memory that may store attributes beside each value."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _declare(self, declarations: list[Any]) -> None: ...

    def _start(self, values: Any, ids: Any, workers: int | None, attributes: Any) -> None:
        """Declare a constructor's attributes, and store its entries, if it has any."""
        if attributes is not None:
            attributes, declarations = attribute_values(attributes), list[Any]()
            for name, given in list(attributes.items()):
                if _is_type(given, values):
                    declarations.append((name, attributes.pop(name), None))
                else:
                    declarations.append((name, *attribute_type(given)))
            self._declare(declarations)
            if values is None:
                self._set_attributes([], attributes)  # Any columns must be empty.
        if values is not None:
            self._add(values, ids, False, False, True, workers, attributes)

    def _with_columns(self) -> tuple[NDArray[Any], Any, dict[str, NDArray[Any]]]:
        """Return the ids, the values and the attributes, all read at one moment."""
        columns: dict[str, NDArray[Any]] = {}
        ids, values, *_ = self._snapshot(False, columns)
        return ids, values, columns

    def _marked(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Wrap the attributes that are times, so that `_add` knows whether they have a zone."""
        return {
            name: columns[name] if dtype == "str" else marked(columns[name], aware)
            for name, dtype, aware in self._declarations()
        }

    def update(self, other: Any = (), /, **named: Any) -> None:
        """Insert or change many entries, as `dict.update` does.

        A call that raises changes nothing. O(m log n).

        Parameters
        ----------
        other : mapping or iterable of pairs
            The ids and their values. It may also be a pandas Series, a table of two columns, or
            another index, which brings the attributes that both have.
        **named
            More values, each under the str id that is its keyword.

        Examples
        --------
        >>> ages = zset.NumericIndex()
        >>> ages.update({"ann": 25}, bob=18)
        >>> list(ages)
        ['bob', 'ann']
        """
        if named or not (isinstance(other, AttributedIndex) and self._declarations()):
            return super().update(other, **named)
        ids, values, columns = other._with_columns()
        ours = self.attributes
        shared = {name: one for name, one in other._marked(columns).items() if name in ours}
        self._add(other._as_given(values), ids, False, False, False, None, shared)

    def _empty_like(self) -> Any:
        empty = super()._empty_like()
        empty._declare(self._declarations())
        return empty

    def __eq__(self, other: object) -> bool:
        equal = super().__eq__(other)
        if equal is not True or not isinstance(other, WithAttributes):
            return equal
        names = self.attributes.keys()
        return names == other.attributes.keys() and (not names or self._same_attributes(other))

    def _same_attributes(self, other: Any) -> bool:
        (ids, _, ours), (other_ids, _, theirs) = self._with_columns(), other._with_columns()
        zones = [{name for name, _, aware in one._declarations() if aware} for one in (self, other)]
        try:
            if not np.array_equal(ids, other_ids):
                theirs = {name: other.attribute(name, ids) for name in theirs}
        except KeyError:
            return False
        return not len(ids) or (
            zones[0] == zones[1] and all(np.array_equal(ours[name], theirs[name]) for name in ours)
        )

    def _repr_details(self) -> list[str]:
        names = tuple(self.attributes)
        return super()._repr_details() + [f"attributes {names}"] * bool(names)

    def _state(self) -> State:
        columns: dict[str, NDArray[Any]] = {}
        state = self._state_of(*self._snapshot(True, columns))
        for number, column in enumerate(columns.values()):
            if column.dtype == object:
                state.put_ids(column, f"attributes.{number}")
            else:
                state.columns[f"attributes.{number}"] = column
        if columns:
            state.options["attributes"] = self._declarations()
        return state

    def _restore(self, state: State, clock: Clock | None) -> None:
        options, columns = dict(state.options), {}
        declarations = options.pop("attributes", None)
        if declarations is None:
            return super()._restore(state, clock)
        ids, next_id = self._reopen(State(options, state.columns))
        self._declare(list(declarations))
        for number, (name, dtype, _) in enumerate(declarations):
            key = f"attributes.{number}"
            columns[name] = state.texts(key, str) if dtype == "str" else state.columns[key]
        self._add(self._saved_values(state), ids, False, False, False, None, self._marked(columns))
        self._resume_ids(next_id)
        self._require_all(ids)
