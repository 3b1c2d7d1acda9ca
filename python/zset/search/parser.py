"""The parts of a query that the compiled Grammar hands to Python: see `grammar_for`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from zset import _core, _search
from zset._search import DocSet, Filter, Grammar, Parser
from zset.interfaces.folding import allowed_typos
from zset.interfaces.letters import ends_in_hangul
from zset.search.columns.base import Column
from zset.search.columns.ordered import Numbers, Places, Shapes, Times
from zset.search.columns.tags import Tags
from zset.search.columns.texts import Texts
from zset.search.columns.vectors import Vectors
from zset.search.documents import plain
from zset.search.fields import SEVERAL, to_tag
from zset.search.results import QueryError
from zset.search.words import runs

Argument = tuple[str, int]  # Its text, and where that starts.

_HINTS = {"EF_RUNTIME", "EPSILON", "HYBRID_POLICY", "BATCH_SIZE"}  # An exact search needs none.
_METRES = {"m": 1.0, "km": 1000.0, "mi": 1609.34, "ft": 0.3048}
_RELATIONS = ("WITHIN", "CONTAINS", "INTERSECTS", "DISJOINT")
_FORMS: dict[type, str] = {
    Texts: "@{}:word",
    Tags: "@{}:{{tag}}",
    Numbers: "@{}:[low high]",
    Times: "@{}:[$from $to]",
    Places: "@{}:[lon lat radius unit]",
    Shapes: "@{}:[WITHIN $shape], or with CONTAINS, INTERSECTS or DISJOINT",
    Vectors: "*=>[KNN k @{0} $vector] or @{0}:[VECTOR_RANGE radius $vector]",
}


class Nearest(NamedTuple):
    distances: Callable[[DocSet], dict[int, float]]
    name: str  # Of the distance, for `sort_by`.


def _unboxed(value: Any) -> Any:
    return plain(value) if hasattr(value, "__array__") else value


def _refusal(parser: Parser, error: TypeError | ValueError) -> Exception:
    """The error as the caller sees it, with its place in the query."""
    near = parser.text[parser.mark : parser.mark + 30]
    place = f"near {near!r}" if near else "its end"
    message = f"at position {parser.mark} of the query, {place}: {error}"
    return TypeError(message) if isinstance(error, TypeError) else QueryError(message, parser.mark)


def _misuse(name: str, column: Column[Any]) -> ValueError:
    """The error for a clause of the wrong form for its field."""
    form = _FORMS[type(column)].format(name)
    return ValueError(f"{name!r} is a {type(column.field).__name__} field: query it as {form}")


# A parameter's value as a word, as tags, or as a number.


def _as_text(value: Any) -> str:
    value = _unboxed(value)
    if not isinstance(value, (str, bytes, int, float)):
        raise TypeError(f"expected text, not {type(value).__name__}")
    value = plain(value)
    if type(value) is bool:
        return str(value).lower()
    return value.decode() if type(value) is bytes else str(value)


def _as_tag(value: Any) -> str:
    _core.refuse_own_equality(value, "a tag")
    value = plain(value)
    return _as_text(value) if isinstance(value, (str, bytes)) else to_tag(value)


def _as_tags(value: Any) -> list[str]:
    value = _unboxed(value)
    return [*map(_as_tag, value if isinstance(value, SEVERAL) else [value])]


def _as_number(value: Any) -> Any:
    value = _unboxed(value)
    if isinstance(value, (str, bytes)):
        value = _search.to_number(_as_text(value))
    if not hasattr(value, "as_integer_ratio"):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    if value.is_nan() if type(value) is Decimal else value != value:
        raise ValueError("NaN is not allowed")
    return value


def _given(parser: Parser, argument: Argument) -> Any:
    text, parser.mark = argument
    return parser.param(text)


def _radius(parser: Parser, argument: Argument) -> float:
    number = parser.number(argument)
    return number if type(number) is float else float(_core.exact_floats(number, "the radius"))


# Clauses.


def _measured(parser: Parser, column: Column[Any], arguments: list[Argument]) -> Filter | None:
    """A clause in square brackets on a place, a shape or a vector. None if it has no such form."""
    if isinstance(column, Places) and len(arguments) == 4:
        return _circle(parser, column, arguments)
    verb = arguments[0][0].upper() if arguments else ""
    if isinstance(column, Shapes) and len(arguments) == 2 and verb in _RELATIONS:
        shape = _given(parser, arguments[1])
        shape = column.field._parse(shape.decode() if isinstance(shape, bytes) else shape)
        return Filter(partial(column.related, verb, shape), True)
    if isinstance(column, Vectors) and len(arguments) == 3 and verb == "VECTOR_RANGE":
        radius = _radius(parser, arguments[1])
        vector = column.field._vector(_given(parser, arguments[2]))
        return Filter(partial(column.near, vector, radius), True)
    return None


def _circle(parser: Parser, column: Places, arguments: list[Argument]) -> Filter:
    place = parser.number(arguments[0]), parser.number(arguments[1])
    parser.mark = arguments[0][1]
    lon, lat = column.field._place(place)
    radius = _radius(parser, arguments[2])
    if radius < 0:
        raise ValueError("the radius must not be negative")
    unit, parser.mark = arguments[3]
    unit = (_as_text(parser.param(unit)) if unit.startswith("$") else unit).lower()
    if unit not in _METRES:
        raise ValueError("the unit must be m, km, mi or ft")
    return Filter(partial(column.near, lon, lat, radius * _METRES[unit]), False)


def _nearest(parser: Parser) -> Nearest:
    """The rest of the query, after =>."""
    opening, start = parser.peek(), parser.mark
    if opening == "{":
        raise ValueError("attributes are not supported")
    arguments = parser.arguments() if opening == "[" else []
    texts = [text for text, _ in arguments]
    options = dict(zip(map(str.upper, texts[4::2]), texts[5::2]))
    whole = len(texts) == 4 + 2 * len(options) and options.keys() <= {"AS", *_HINTS}
    if not whole or texts[0].upper() != "KNN" or texts[2][0] != "@":
        parser.mark = start
        raise ValueError("expected [KNN k @field $vector], perhaps with AS and a name")
    k = parser.number(arguments[1])
    if type(k) is not int or k < 0:
        raise ValueError("k must be a whole number")
    parser.mark, name = arguments[2][1], _search.unescaped(texts[2][1:])
    column = parser.column(name, Vectors)
    vector = column.field._vector(_given(parser, arguments[3]))
    if parser.peek():
        raise ValueError("nothing may follow the KNN clause")
    alias = _search.unescaped(options.get("AS", ""))
    return Nearest(partial(column.nearest, vector, min(k, sys.maxsize)), alias or f"__{name}_score")


def grammar_for(columns: dict[str, Column[Any]], every: DocSet) -> Grammar:
    """Korean joins particles to its words, so a word that `takes_endings` is found as a prefix."""
    return Grammar(
        columns,
        every,
        runs=runs,
        takes_endings=ends_in_hangul,
        allowed_typos=allowed_typos,
        as_text=_as_text,
        as_tags=_as_tags,
        as_number=_as_number,
        measured=_measured,
        nearest=_nearest,
        misuse=_misuse,
        refusal=_refusal,
    )
