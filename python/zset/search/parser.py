"""The parts of a query that the core's grammar leaves: parameters, places, shapes and vectors."""

from __future__ import annotations

import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from zset import _core, _search
from zset._search import Filter
from zset.search.columns.base import Column
from zset.search.columns.ordered import Numbers, Places, Shapes
from zset.search.columns.tags import Tags
from zset.search.columns.texts import Texts
from zset.search.columns.vectors import Vectors
from zset.search.documents import plain
from zset.search.fields import SEVERAL
from zset.search.results import QueryError
from zset.search.words import pieces, words

Argument = tuple[str, int]  # Its text, and where that starts.

_HINTS = {"EF_RUNTIME", "EPSILON", "HYBRID_POLICY", "BATCH_SIZE"}  # An exact search needs none.
_METRES = {"m": 1.0, "km": 1000.0, "mi": 1609.34, "ft": 0.3048}
_RELATIONS = ("WITHIN", "CONTAINS", "INTERSECTS", "DISJOINT")
_FORMS: dict[type, str] = {
    Texts: "@{}:word",
    Tags: "@{}:{{tag}}",
    Numbers: "@{}:[low high]",
    Places: "@{}:[lon lat radius unit]",
    Shapes: "@{}:[WITHIN $shape], or with CONTAINS, INTERSECTS or DISJOINT",
    Vectors: "*=>[KNN k @{0} $vector] or @{0}:[VECTOR_RANGE radius $vector]",
}


class Nearest(NamedTuple):
    distances: Callable[[_search.SlotSet], dict[int, float]]
    name: str  # Of the distance, for `sort_by`.


def _unboxed(value: Any) -> Any:
    return plain(value) if hasattr(value, "__array__") else value


class Parser(_search.Grammar):
    def _refusal(self, error: TypeError | ValueError) -> Exception:
        near = self.text[self.mark : self.mark + 30]
        place = f"near {near!r}" if near else "its end"
        message = f"at position {self.mark} of the query, {place}: {error}"
        if isinstance(error, TypeError):
            return TypeError(message)
        refusal = QueryError(message)
        refusal.position = self.mark
        return refusal

    def _misuse(self, name: str) -> ValueError:
        column = self.columns[name]
        form = _FORMS[type(column)].format(name)
        return ValueError(f"{name!r} is a {type(column.field).__name__} field: ask it as {form}")

    def _runs(self, text: str) -> list[str]:
        """The stretches of a text that hold words."""
        return [piece for piece in pieces(text) if piece.isascii() or words(piece)]

    # Parameters.

    def _as_text(self, value: Any) -> str:
        value = _unboxed(value)
        if not isinstance(value, (str, bytes, int, float)):
            raise TypeError(f"expected text, not {type(value).__name__}")
        value = plain(value)
        if type(value) is bool:
            return str(value).lower()
        return value.decode() if type(value) is bytes else str(value)

    def _as_texts(self, value: Any) -> list[str]:
        value = _unboxed(value)
        return [*map(self._as_text, value if isinstance(value, SEVERAL) else [value])]

    def _as_number(self, value: Any) -> Any:
        value = _unboxed(value)
        if isinstance(value, (str, bytes)):
            value = _search.to_number(self._as_text(value))
        if not hasattr(value, "as_integer_ratio"):
            raise TypeError(f"expected a number, not {type(value).__name__}")
        if value.is_nan() if type(value) is Decimal else value != value:
            raise ValueError("NaN is not allowed")
        return value

    def _given(self, argument: Argument) -> Any:
        text, self.mark = argument
        return self._param(text)

    def _radius(self, argument: Argument) -> float:
        number = self._number(argument)
        return number if type(number) is float else float(_core.exact_floats(number, "the radius"))

    # Clauses.

    def _measured(self, column: Column[Any], arguments: list[Argument]) -> Filter | None:
        """None if the field takes no such arguments."""
        if isinstance(column, Places) and len(arguments) == 4:
            return self._circle(column, arguments)
        verb = arguments[0][0].upper() if arguments else ""
        if isinstance(column, Shapes) and len(arguments) == 2 and verb in _RELATIONS:
            shape = self._given(arguments[1])
            shape = column.field._parse(shape.decode() if isinstance(shape, bytes) else shape)
            return Filter(partial(column.related, verb, shape), True)
        if isinstance(column, Vectors) and len(arguments) == 3 and verb == "VECTOR_RANGE":
            radius = self._radius(arguments[1])
            vector = column.field._vector(self._given(arguments[2]))
            return Filter(partial(column.near, vector, radius), True)
        return None

    def _circle(self, column: Places, arguments: list[Argument]) -> Filter:
        place = self._number(arguments[0]), self._number(arguments[1])
        self.mark = arguments[0][1]
        lon, lat = column.field._place(place)
        radius = self._radius(arguments[2])
        if radius < 0:
            raise ValueError("the radius must not be negative")
        unit, self.mark = arguments[3]
        unit = (self._as_text(self._param(unit)) if unit.startswith("$") else unit).lower()
        if unit not in _METRES:
            raise ValueError("the unit must be m, km, mi or ft")
        return Filter(partial(column.near, lon, lat, radius * _METRES[unit]), False)

    def _nearest(self) -> Nearest:
        """The rest of the query, after =>."""
        opening, start = self._next(), self.mark
        if opening == "{":
            raise ValueError("attributes are not supported")
        arguments = self._arguments() if opening == "[" else []
        texts = [text for text, _ in arguments]
        options = dict(zip(map(str.upper, texts[4::2]), texts[5::2]))
        whole = len(texts) == 4 + 2 * len(options) and options.keys() <= {"AS", *_HINTS}
        if not whole or texts[0].upper() != "KNN" or texts[2][0] != "@":
            self.mark = start
            raise ValueError("expected [KNN k @field $vector], perhaps with AS and a name")
        k = self._number(arguments[1])
        if type(k) is not int or k < 0:
            raise ValueError("k must be a whole number")
        self.mark, name = arguments[2][1], _search.unescaped(texts[2][1:])
        column = self._typed(name, Vectors)
        vector = column.field._vector(self._given(arguments[3]))
        if self._next():
            raise ValueError("nothing may follow the KNN clause")
        alias = _search.unescaped(options.get("AS", ""))
        return Nearest(
            partial(column.nearest, vector, min(k, sys.maxsize)), alias or f"__{name}_score"
        )
