"""Batches of queries that have several axes, or rows to skip.

A table answers only a flat batch with nothing missing. So the queries are flattened, the missing
ones are left out, and the answers are put back in the shape of the original batch.
"""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import MISSING, Not, Range, excluded_ids, holds_many
from zset.columns import Column, is_null
from zset.interfaces.cells import DOWN, column_with_nulls, nulls_of, read_numbers
from zset.results import Hits, Neighbors

if TYPE_CHECKING:
    from numpy.typing import NDArray

Shape = tuple[int, ...]
Hook = Callable[..., Any]

_ROW_IN_ERROR = re.compile(r"([\w ]+(?:, column .*?)?, row )(\d+)(.*)", re.DOTALL)


def common_shape(shapes: dict[str, Shape]) -> Shape:
    """Return a batch's shape, given its arguments'. Grids broadcast, but columns must match."""
    given = {shape for shape in shapes.values() if shape}
    if len(given) <= 1:
        return given.pop() if given else ()
    try:
        if max(map(len, given)) > 1:
            return np.broadcast_shapes(*given)
    except ValueError:
        pass
    raise ValueError(
        f"{' and '.join(shapes)} must be of one length or shape, "
        f"not {' and '.join(map(str, shapes.values()))}"
    )


def side_by_side(columns: dict[str, NDArray[np.float64]]) -> NDArray[np.float64]:
    """Broadcast numbers, columns or grids together, and stack them along a new last axis."""
    shape = common_shape({name: column.shape for name, column in columns.items()})
    return np.stack([np.broadcast_to(column, shape) for column in columns.values()], -1)


def _map_arrays(where: Any, change: Callable[[Any, str], Any]) -> Any:
    """Return `where`, with `change(array, name)` applied to each per-query array in it."""

    def changed(condition: Any, name: str, lists: bool = False) -> Any:
        if isinstance(condition, Not):
            return Not(changed(condition.condition, name))
        if isinstance(condition, Range):
            low, high = (changed(end, name, True) for end in (condition.low, condition.high))
            return Range(low, high, condition.inclusive)
        is_array = holds_many(condition) and (lists or hasattr(condition, "__array__"))
        return change(condition, name) if is_array else condition

    if not isinstance(where, Mapping):
        return where  # The table refuses it.
    return {name: changed(condition, f"attribute {name!r}") for name, condition in where.items()}


class Batch:
    """Flattens a batch of queries of some `shape`, and restores that shape to the answers.

    The queries in the mask `missing` are left out, and find nothing. With `skip`, so are those that
    have a null in a condition of `where`.
    """

    def __init__(
        self, shape: Shape, missing: Any = False, where: Any = None, skip: bool = False
    ) -> None:
        self.shape, self.count, self.missing = shape, math.prod(shape), missing
        if skip:
            _map_arrays(where, self._note_nulls)
        self.where, missing = where, self.missing
        skips = np.any(missing)
        self.kept = np.flatnonzero(~np.broadcast_to(missing, shape)) if skips else None
        self.is_plain = len(shape) <= 1 and not skips

    def rows(self, array: NDArray[Any], cell: Shape = ()) -> NDArray[Any]:
        """Flatten an argument that has shape `cell` for each query, and drop missing queries."""
        if self.is_plain:
            return array
        flat = np.broadcast_to(array, self.shape + cell).reshape(self.count, *cell)
        return flat if self.kept is None else flat[self.kept]

    def _condition(self, array: Any, name: str) -> Column:
        """Read a condition's array, which is flat or in the batch's shape, in the batch's shape."""
        column = copy.copy(column_with_nulls(array, name, True))
        if column.values.shape == (self.count,):
            column.values = column.values.reshape(self.shape)
        elif common_shape({"the queries": self.shape, name: column.values.shape}) != self.shape:
            raise ValueError(
                f"{name}: an array must have a value for each query, in shape {self.shape}, "
                f"not {column.values.shape}"
            )
        return column

    def _note_nulls(self, array: Any, name: str) -> None:
        column = self._condition(array, name)
        self.missing = self.missing | nulls_of(column, False).reshape(column.values.shape)

    def _condition_rows(self, array: Any, name: str) -> Any:
        column = self._condition(array, name)
        return Column(self.rows(column.values), column.name, typed=column.typed, zone=column.zone)

    def excluded(self, exclude: Any) -> Any:
        """Flatten `exclude`, and drop the rows of missing queries."""
        if self.is_plain or not holds_many(exclude):
            return exclude
        if len(self.shape) > 1:
            exclude = column_with_nulls(exclude, "exclude", False).values
            if exclude.shape[: len(self.shape)] == self.shape:
                exclude = exclude.reshape(self.count, *exclude.shape[len(self.shape) :])
        if self.kept is None:
            return exclude
        return excluded_ids(exclude, self.count, not self.shape)[self.kept]

    def ask(self, hook: Hook, *arguments: Any) -> Any:
        """Call a hook with flattened arguments, and return its answer for the whole batch.

        If there is a `where`, it is passed last. A row number in an error is corrected for the
        queries that were left out.
        """
        if self.where is not None:
            where = self.where if self.is_plain else _map_arrays(self.where, self._condition_rows)
            arguments = *arguments, where
        try:
            found = hook(*arguments)
        except (TypeError, ValueError) as error:
            if self.kept is not None and (at := _ROW_IN_ERROR.fullmatch(str(error))):
                error.args = (f"{at[1]}{self.kept[int(at[2])]}{at[3]}",)
            raise
        if self.is_plain:
            return found
        if isinstance(found, Hits):
            return self._hits(found)
        if isinstance(found, Neighbors):
            fill = {"O": None, "u": 2**64 - 1}.get(found.ids.dtype.kind, MISSING)
            far = {"m": "NaT", "u": 2**64 - 1}.get(found.distances.dtype.kind, np.inf)
            distances, ids = self._spread(found.distances, far), self._spread(found.ids, fill)
            return self._neighbors(distances, ids, found._extent[1])
        return self._spread(found, 0)

    def _spread(self, answers: NDArray[Any], fill: Any) -> Any:
        """Put a flat array of answers in the batch's shape, with `fill` for missing queries."""
        if self.kept is not None:
            given, answers = answers, np.full((self.count, *answers.shape[1:]), fill, answers.dtype)
            answers[self.kept] = given
        answers = answers.reshape(self.shape + answers.shape[1:])
        return answers[()] if answers.ndim or answers.dtype.kind == "m" else answers.item()

    def _hits(self, hits: Hits) -> Any:
        if not self.shape:
            ranked = hits.distances is not None
            return self._neighbors(hits.distances, hits.ids, hits._columns) if ranked else hits.ids
        if self.kept is not None:
            counts = np.zeros(self.count + 1, np.int64)
            counts[self.kept + 1] = hits.counts
            hits.offsets = counts.cumsum()
        return hits

    def _neighbors(self, distances: Any, ids: Any, id_limit: Any) -> Neighbors:
        neighbors = Neighbors(distances, ids)
        neighbors._extent = self.count if self.shape else None, id_limit
        return neighbors


def read_radii(radius: Any, argument: str, shape: Shape, skip: bool) -> NDArray[np.float64]:
    """Read one radius, or one for each query, which may be flat or in the batch's shape."""
    radii = read_numbers(radius, argument, DOWN, skip)
    if radii.shape == (math.prod(shape),):
        return radii.reshape(shape)
    if radii.ndim and common_shape({"the queries": shape, argument: radii.shape}) != shape:
        raise ValueError(
            f"{argument} must be one number, or one for each query: "
            f"of shape {shape}, not {radii.shape}"
        )
    return radii


def ask_columns(
    hook: Hook, given: dict[str, Any], skip: bool, *options: Any, where: Any = None
) -> Any:
    """Call `hook(*given.values(), *options)`, where each is one value or a batch of any shape.

    None, alone or in a list, is an open end and not a missing value, except among "values".
    """
    columns = {
        name: column_with_nulls(one, name, skip) for name, one in given.items() if holds_many(one)
    }
    shape = common_shape({name: column.values.shape for name, column in columns.items()})
    first, missing = next(iter(given)), np.asarray(False)
    for name, one in given.items() if skip else ():
        if name in columns:
            plain = isinstance(one, (list, tuple, np.ndarray))
            missing = missing | nulls_of(columns[name], plain and name != "values")
        elif (one is not None or name == "values") and is_null(one):
            missing, given[name] = np.asarray(True), None
    batch = Batch(shape, missing, where, skip)
    for name, column in columns.items():
        values = batch.rows(column.values)
        if isinstance(given[name], (list, tuple, np.ndarray)):
            given[name] = values.tolist() if values.dtype == object else values
        else:
            given[name] = Column(values, column.name, typed=column.typed, zone=column.zone)
    if first not in columns and (shape or not batch.is_plain):
        given[first] = [given[first]] * (batch.count if batch.kept is None else len(batch.kept))
    return batch.ask(hook, *given.values(), *options)
