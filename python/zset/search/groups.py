"""Aggregation: grouping a query's matches, and reducing each group."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import repeat
from operator import add, itemgetter
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from zset import _patterns
from zset._search import DocSet
from zset.pauses import paced, paced_sort
from zset.runs import Runs
from zset.search.columns.base import Array, Cells, Column, argsort, coded, flattened, labelled
from zset.search.columns.ordered import Numbers
from zset.search.columns.tags import Tags
from zset.search.corpus import Corpus, comparable
from zset.search.fields import Numeric, Time, as_items
from zset.search.schema import restored

# Fields with several values multiply. These bound the groups and the (document, group) pairs.
MOST_GROUPS = 1_000_000  # Or the number of documents and values, if that is greater.
MOST_PAIRS, PAIRS_A_VALUE = 10_000_000, 16

_OF_NUMBERS = ("sum", "avg", "stddev", "quantile")
_OF_ANY = ("count", "count_distinct", "min", "max", "tolist")
_OF_NOTHING = {"count": 0, "count_distinct": 0, "sum": 0}


class Reducer(NamedTuple):
    function: str
    column: Column[Any] | None = None
    fraction: float = 0.0


def _to_reducer(corpus: Corpus, name: str, given: Any) -> Reducer:
    use = f"reduce[{name!r}]"
    if not isinstance(given, (str, tuple, list)) or not given:
        raise TypeError(f"{use} must be 'count' or a tuple such as ('avg', 'age'), not {given!r}")
    function, *arguments = [given] if isinstance(given, str) else given
    if function not in _OF_ANY + _OF_NUMBERS:
        raise ValueError(f"{use}: {function!r} is not one of {', '.join(_OF_ANY + _OF_NUMBERS)}")
    if function == "count" and not arguments:
        return Reducer(function)
    if len(arguments) != 1 + (function == "quantile"):
        more = ", a fraction" * (function == "quantile")
        raise ValueError(f"{use} must be ({function!r}, a field{more})")
    column = comparable(corpus.columns, arguments[0], use)
    if function in _OF_NUMBERS and not isinstance(column.field, Numeric):
        raise ValueError(f"{use}: {function} needs a Numeric field, which {arguments[0]!r} is not")
    fraction = _patterns.to_weight(arguments[1], f"{use}'s fraction") if arguments[1:] else 0.0
    if fraction > 1:
        raise ValueError(f"{use}'s fraction must be from 0 to 1, not {fraction}")
    return Reducer(function, column, fraction)


def _has_numbers(column: Column[Any]) -> TypeGuard[Numbers]:
    return isinstance(column.field, Numeric)


def _refuse_pairs(pairs: float, values: int) -> None:
    if pairs > (most := MOST_PAIRS + PAIRS_A_VALUE * values):
        raise ValueError(
            f"fields with several values make {pairs:,.0f} combinations here, which is beyond the "
            f"limit of {most:,}: group by fewer of them"
        )


def _one_each(rows: Array, documents: int) -> bool:
    """Whether ascending rows name each document once."""
    return len(rows) == documents and not np.count_nonzero(rows[1:] == rows[:-1])


def _join(members: Array, rows: Array, documents: int) -> tuple[Any, Any]:
    """Pair each member, a document's position, with each of the ascending `rows` that names it."""
    if _one_each(rows, documents):
        return slice(None), members
    counts = np.bincount(rows, minlength=documents)
    starts, counts = (counts.cumsum() - counts)[members], counts[members]
    _refuse_pairs(int(counts.sum()), len(members) + len(rows))
    lefts = np.arange(len(members)).repeat(counts)
    return lefts, np.arange(len(lefts)) + (starts - counts.cumsum() + counts)[lefts]


def _order(keys: Array, bound: int) -> Array:
    """A stable sort of keys below a bound. NumPy's is a radix sort for small types."""
    return argsort(keys.astype(np.min_scalar_type(bound)), True)


def _quantiles(runs: Runs, values: Array, fraction: float) -> Any:
    """Interpolated, from values that are sorted within their runs."""
    exact = (runs.counts - 1) * fraction
    below = exact.astype(np.intp)
    low = values[runs.starts + below].astype(float)
    high = values[runs.starts + np.ceil(exact).astype(np.intp)].astype(float)
    share = exact - below
    return np.where(low == high, low, low * (1 - share) + high * share)


class Groups:
    """`members` lists the documents, by position in `docs`, group after group.

    A document is in a group for each of its values, or in that of None if it has none.
    """

    def __init__(self, corpus: Corpus, found: DocSet, columns: list[Column[Any]]) -> None:
        self._corpus, self._found, self._slots = corpus, found, found.to_array()
        self.members = np.arange(len(found))
        self.numbers = np.zeros(len(found), np.intp)
        self.keys: list[tuple[Any, ...]] = [()]
        cells = [*map(self._cells, columns)]
        self._values = len(found) + sum(len(some.rows) for some in cells)
        if len(cells) > 1:
            counts = [np.bincount(some.rows, minlength=len(found)).clip(1) for some in cells]
            with np.errstate(over="ignore"):
                _refuse_pairs(np.prod(counts, axis=0, dtype=float).sum(), self._values)
        for column, some in zip(columns, cells):
            self._split(some, isinstance(column, Tags))

    def _cells(self, column: Column[Any]) -> Cells:
        if isinstance(column, Tags):
            return column.cells(self._found, self._slots)
        if _has_numbers(column):
            rows, numbers = column.numbers(self._slots)
            order, codes = argsort(numbers), np.empty(len(numbers), np.intp)
            if not len(numbers):
                return Cells(rows, codes, [])
            runs = Runs(numbers[order])
            codes[order] = np.arange(len(runs.keys)).repeat(runs.counts)
            return Cells(rows, codes, (runs.keys + 0).tolist())  # No zero is negative.
        corpus = self._corpus
        name = next(name for name, other in corpus.columns.items() if other is column)
        sources = (restored(corpus.kept[doc]) for doc in self._found)
        values = map(corpus.schema.readers[name], sources)
        if not isinstance(column.field, Time):
            return coded(*flattened([as_items(value) for value in values]))
        rows, times = flattened([column.field._times(value) for value in values])
        return labelled(rows, [column.field._ticks(time) for time in times], times)

    def _split(self, cells: Cells, distinct: bool) -> None:
        rows, codes, labels = cells
        documents, width = len(self._slots), len(labels) + 1
        if _one_each(rows, documents):
            members, pairs = self.members, self.numbers * width + codes[self.members]
        else:
            if not distinct and len(rows):
                rows, codes = np.divmod(Runs(np.sort(rows * width + codes)).keys, width)
            lacking = (np.bincount(rows, minlength=documents) == 0).nonzero()[0]
            places = rows.searchsorted(lacking)
            rows, codes = np.insert(rows, places, lacking), np.insert(codes, places, len(labels))
            lefts, rights = _join(self.members, rows, documents)
            members, pairs = self.members[lefts], self.numbers[lefts] * width + codes[rights]
        if not len(pairs):
            self.keys = []
            return
        order = _order(pairs, len(self.keys) * width)
        runs, labels = Runs(pairs[order]), [*labels, None]
        if len(runs.keys) > (most := max(MOST_GROUPS, self._values)):
            raise ValueError(
                f"group_by: {len(runs.keys):,} groups are beyond the limit of {most:,}; "
                "narrow the query, or group by fewer fields"
            )
        self.members = members[order]
        self.numbers = np.arange(len(runs.keys)).repeat(runs.counts)
        self.keys = [(*self.keys[key // width], labels[key % width]) for key in runs.keys.tolist()]

    def reduced(self, reducer: Reducer) -> list[Any]:
        """A result for each group."""
        function, column, fraction = reducer
        if column is None:
            return [*np.bincount(self.numbers, minlength=len(self.keys)).tolist()]
        labels = None
        if _has_numbers(column) and function not in ("count_distinct", "tolist"):
            rows, values = column.numbers(self._slots)
        else:
            rows, values, labels = self._cells(column)
        lefts, rights = _join(self.members, rows, len(self._slots))
        numbers, values = self.numbers[lefts], values[rights]
        results: dict[int, Any] = {}
        if len(numbers):
            with np.errstate(over="ignore", invalid="ignore"):
                runs, found = self._reduce(function, numbers, values, labels, fraction)
            if len(runs.keys) == len(self.keys):
                return [*found]
            results = dict(zip(paced(runs.keys.tolist()), found))
        of_nothing = _OF_NOTHING.get(function)
        return [
            results.get(at, [] if function == "tolist" else of_nothing)
            for at in range(len(self.keys))
        ]

    def _reduce(
        self, function: str, numbers: Array, values: Array, labels: Any, fraction: float
    ) -> tuple[Runs, Iterable[Any]]:
        if function in ("count_distinct", "tolist"):
            pairs = Runs(np.sort(numbers * len(labels) + values)).keys
            numbers, values = np.divmod(pairs, len(labels))
        runs = Runs(numbers)
        if function == "tolist":
            listed = [*map(labels.__getitem__, values.tolist())]
            return runs, map(listed.__getitem__, map(slice, paced(runs.starts), runs.stops))
        if function in ("count", "count_distinct"):
            return runs, runs.counts.tolist()
        if function in ("min", "max"):
            extremes = getattr(runs, function)(values).tolist()
            return runs, extremes if labels is None else map(labels.__getitem__, extremes)
        if function == "quantile":
            order = argsort(values)
            values = values[order[_order(numbers[order], len(self.keys))]]
            return runs, _quantiles(runs, values, fraction).tolist()
        if values.dtype.kind == "i" and np.abs(values.astype(float)).sum() > 2**61:
            values = values.astype(object)  # int64 could overflow.
        if function == "stddev":
            return runs, runs.deviation(values, True).tolist()
        return runs, (runs.sum(values) if function == "sum" else runs.mean(values)).tolist()


def aggregate(
    corpus: Corpus, found: DocSet, group_by: list[str], reduce: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """A row for each group, in the order of their values, with None last."""
    columns = [comparable(corpus.columns, name, "group_by") for name in group_by]
    reducers = [_to_reducer(corpus, name, given) for name, given in reduce.items()]
    names = [*group_by, *reduce]
    if len(set(names)) < len(names):
        raise ValueError(f"group_by and reduce cannot use a name twice, as in {names}")
    groups = Groups(corpus, found, columns)
    results = zip(*map(groups.reduced, reducers)) if reducers else repeat(())
    return [*map(dict, map(zip, repeat(names), map(add, paced(groups.keys), results)))]


def facet(corpus: Corpus, found: DocSet, name: str) -> dict[Any, int]:
    """How many of some documents have each of a field's values, the commonest first."""
    groups = Groups(corpus, found, [comparable(corpus.columns, name, "facets")])
    counts = zip(groups.keys, groups.reduced(Reducer("count")))
    known = [(value, count) for (value,), count in counts if value is not None]
    return dict(paced(paced_sort(known, itemgetter(1), True)))
