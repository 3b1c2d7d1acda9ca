"""FT.AGGREGATE: steps over rows, of which the first are the matches."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

from zset.pauses import paced_sort
from zset.store.arguments import to_float, to_text
from zset.store.containers import draw
from zset.store.errors import ResponseError, unsupported
from zset.store.search.expressions import to_expression
from zset.store.search.request import Hit, Request, as_number, order_of, shown
from zset.store.search.words import Words, as_name, as_word

Row = dict[str, Any]
Step = Callable[[list[Row]], list[Row]]
Reducer = Callable[[list[Row]], Any]
Order = list[tuple[str, bool]]  # Each property, and whether it descends.

SORTED_ROWS = 10  # What SORTBY keeps, unless MAX or a LIMIT says otherwise.


def _stddev(numbers: list[float]) -> float:
    if not all(map(math.isfinite, numbers)):
        return math.nan
    return statistics.stdev(numbers) if len(numbers) > 1 else 0


def _quantile(fraction: float, numbers: list[float]) -> float:
    """As in Redis, it is one of the numbers, and not between two."""
    return (
        paced_sort(numbers)[max(math.ceil(fraction * len(numbers)) - 1, 0)] if numbers else math.nan
    )


_OF_NUMBERS: dict[str, Callable[[list[float]], float]] = {
    "SUM": sum,
    "MIN": partial(min, default=math.inf),
    "MAX": partial(max, default=-math.inf),
    "AVG": lambda numbers: sum(numbers) / len(numbers) if numbers else math.nan,
    "STDDEV": _stddev,
}
_OF_VALUES: dict[str, Callable[[list[Any]], Any]] = {
    "COUNT_DISTINCT": lambda values: len(set(values)),
    "COUNT_DISTINCTISH": lambda values: len(set(values)),
    "TOLIST": lambda values: tuple(dict.fromkeys(values)),
}


def _items(value: Any) -> tuple[Any, ...]:
    return value if type(value) is tuple else (value,)


def _values(rows: list[Row], name: str) -> list[Any]:
    return [item for row in rows for item in _items(row.get(name)) if item is not None]


def _numbers(rows: list[Row], name: str) -> list[float]:
    return [number for number in map(as_number, _values(rows, name)) if number is not None]


def in_order(order: Order, rows: list[Row]) -> list[Row]:
    """Rows that lack a property come last, in either direction."""
    for name, descending in reversed(order):
        known = [row for row in rows if row.get(name) is not None]
        keys = [[*map(order_of, _items(row[name]))] for row in known]
        ranks = paced_sort(range(len(known)), keys.__getitem__, descending)
        rows = [known[rank] for rank in ranks] + [row for row in rows if row.get(name) is None]
    return rows


def _grouped(names: list[str], reducers: dict[str, Reducer], rows: list[Row]) -> list[Row]:
    """A row is in a group for each of its values."""
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        for values in product(*(_items(row.get(name)) for name in names)):
            groups.setdefault(values, []).append(row)
    return [
        dict(zip(names, values)) | {name: reduce(group) for name, reduce in reducers.items()}
        for values, group in groups.items()
    ]


def to_limit(words: Words) -> tuple[int, int]:
    offset, count = words.count(), words.count()
    if offset and not count:
        raise ResponseError("The `offset` of the LIMIT must be 0 when `num` is 0")
    return offset, count


@dataclass
class _Arrangement:
    order: Order = field(default_factory=list)
    limit: tuple[int, int] = 0, SORTED_ROWS

    def __call__(self, rows: list[Row]) -> list[Row]:
        return in_order(self.order, rows)[self.limit[0] :][: self.limit[1]]


class Aggregation:
    def __init__(self, request: Request, words: Words) -> None:
        self._request = request
        self._loads: dict[str, str] = {}  # What is read from each key, by its name in a row.
        self._load_all = self._add_scores = False
        self._columns: list[str] | None = None  # Those of the rows, once they have been grouped.
        self._steps: list[Step] = []
        self._applied: list[str] = []  # The names that APPLY has added to the rows.
        self._arranging: _Arrangement | None = None
        if request.distance_name:
            self._loads[request.distance_name] = request.distance_name
        while words:
            self._take_option(words.keyword(), words)

    def _take_option(self, option: str, words: Words) -> None:
        if option == "LOAD" and words.accept("*"):
            self._load_all = True
        elif option == "LOAD":
            listed = Words(words.several())
            while listed:
                name = listed.name().removeprefix("@")
                self._loads[listed.name() if listed.accept("AS") else name] = name
        elif option == "ADDSCORES":
            self._add_scores = True
        elif option == "GROUPBY":
            self._take_groups(words)
        elif option == "SORTBY":
            if self._arrangement().order:
                raise ResponseError("Multiple SORTBY steps are not allowed")
            self._arrangement().order = self._to_order(Words(words.several()))
            if words.accept("MAX"):
                self._arrangement().limit = 0, words.count() or SORTED_ROWS
        elif option == "LIMIT":
            self._arrangement().limit = to_limit(words)
        elif option == "FILTER":
            test = to_expression(words.take(), self._property)
            self._steps.append(lambda rows: [row for row in rows if test(row)])
        elif option == "APPLY":
            value = to_expression(text := words.take(), self._property)
            self._applied.append(alias := words.name() if words.accept("AS") else as_name(text))
            self._steps.append(lambda rows: [row | {alias: value(row)} for row in rows])
        else:
            self._request.take_option(option, words)

    def _property(self, word: bytes) -> str:
        """The name of something in the rows so far. An attribute is loaded at its first use."""
        name = as_name(word).removeprefix("@")
        if name in self._applied:
            known = True
        elif self._columns is not None:
            known = name in self._columns
        elif name in self._request.attributes or name == "__key":
            known = bool(self._loads.setdefault(name, name))
        else:
            known = (
                name in self._loads or self._load_all or (self._add_scores and name == "__score")
            )
        if not known:
            raise ResponseError(f"Property `{to_text(word)}` not loaded nor in schema")
        return name

    def _to_order(self, words: Words) -> Order:
        order = []
        while words:
            order.append((self._property(words.take()), words.accept("ASC", "DESC") == "DESC"))
        return order

    def _to_reducer(self, function: str, arguments: list[bytes]) -> Reducer:
        if function == "COUNT" and not arguments:
            return len
        words = Words(arguments)
        words.option = function
        name = self._property(words.take())
        reducer: Reducer
        if function in _OF_NUMBERS:
            reducer = lambda rows: _OF_NUMBERS[function](_numbers(rows, name))  # noqa: E731
        elif function in _OF_VALUES:
            reducer = lambda rows: _OF_VALUES[function](_values(rows, name))  # noqa: E731
        elif function == "QUANTILE":
            if not 0 <= (fraction := to_float(words.take())) <= 1:
                raise ResponseError("Percentage must be between 0.0 and 1.0")
            reducer = lambda rows: _quantile(fraction, _numbers(rows, name))  # noqa: E731
        elif function == "RANDOM_SAMPLE":
            size = words.count()
            reducer = lambda rows: tuple(draw(_values(rows, name), size))  # noqa: E731
        elif function == "FIRST_VALUE":
            order = self._to_order(words) if words.accept("BY") else []
            reducer = lambda rows: in_order(order, rows)[0].get(name)  # noqa: E731
        else:
            raise unsupported(f"the reducer {function}")
        if words:
            raise ResponseError(f"Bad arguments for {function}: too many")
        return reducer

    def _take_groups(self, words: Words) -> None:
        names, reducers = [*map(self._property, words.several())], {}
        while words.accept("REDUCE"):
            function, arguments = words.keyword(), words.several()
            listed = ",".join(as_name(word).lstrip("@") for word in arguments)
            alias = words.name() if words.accept("AS") else ""
            name = alias or f"__generated_alias{function}{listed}".lower()
            reducers[name] = self._to_reducer(function, arguments)
        self._steps.append(partial(_grouped, names, reducers))
        self._columns, self._applied, self._arranging = [*names, *reducers], [], None

    def _arrangement(self) -> _Arrangement:
        """As in Redis, SORTBY, MAX and LIMIT make one step, up to the next GROUPBY."""
        if self._arranging is None:
            self._arranging = _Arrangement()
            self._steps.append(self._arranging)
        return self._arranging

    def _row(self, hit: Hit) -> Row:
        request = self._request
        row = {"__score": hit.score} if self._add_scores else {}
        row |= request.everything(hit) if self._load_all else {}
        for alias, name in self._loads.items():
            if (value := request.comparable(hit, name)) is not None:
                row[alias] = value
        return row

    def run(self) -> tuple[int, list[dict[bytes, Any]]]:
        """How many rows there were before the last LIMIT, and the rows."""
        if self._add_scores:
            self._request.require_bm25()
        rows = [*map(self._row, self._request.find(limit=None)[1])]
        total = len(rows)
        for step in self._steps:
            rows = step(rows)
            total = total if step is self._arranging else len(rows)
        return total, [{as_word(name): shown(row[name]) for name in row} for row in rows]
