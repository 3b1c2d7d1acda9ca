"""Reading a query, in the language of Redis Search's dialect 2.

    query   = union [ "=>" "[" "KNN" k "@" field $vector [ "AS" name ] "]" ]
    union   = clause { clause } { "|" clause { clause } }
    clause  = "-" clause | "~" clause | "(" union ")" | "*" | "ismissing(@" field ")"
            | word [ "*" ] | $param [ "*" ] | phrase
            | "@" field { "|" field } ":" clause
            | "@" field ":" "{" tag { "|" tag } "}" | "@" field ":" "[" arguments "]"
            | "@" field comparison number

A parameter is looked up after its place in the tree is settled, so its value is never syntax.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple, TypeVar

from zset import _core
from zset.search import terms
from zset.search.columns.base import Column
from zset.search.columns.ordered import Ends, Numbers, Places, Shapes
from zset.search.columns.tags import Tags
from zset.search.columns.texts import Texts
from zset.search.columns.vectors import Vectors
from zset.search.documents import plain
from zset.search.fields import SEVERAL, to_number
from zset.search.nodes import COMPARED, MEASURED, Filter, Known, Node, Not, Optional, all_of, any_of
from zset.search.results import QueryError
from zset.search.slots import Array, BitMap

MAX_NESTING = 64

Argument = tuple[str, int]  # Its text, and where that starts.

C = TypeVar("C", bound=Column[Any])

_NAME = r"(?:\w|\\.)+"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_CLAUSE = re.compile(
    rf"""\s*(?:
        (?P<end>[)|]|=>|\Z)
      | (?P<field>@(?P<names>{_NAME}(?:\|{_NAME})*)\s*(?P<operator>:|[=!<>]=|[<>])\s*)
      | (?P<missing>(?i:ismissing)\(\s*@(?P<name>{_NAME})\s*\))
      | (?P<unsupported>w'|"w'|%|\*[\w$\\])
      | (?P<quoted>{_QUOTED})
      | (?P<param>\$\w+\*?)
      | (?P<sign>[-~(*])
      | (?P<word>(?![@$])(?:\\.|(?!=>|@\w+:)[^\s\\()|"*{{}}\[\]:])+\*?)
      | (?P<other>.)
    )""",
    re.VERBOSE | re.DOTALL,
).match
_TAG = re.compile(
    rf"\s*(?:(?P<quoted>{_QUOTED})|(?P<param>\$\w+)|(?P<bare>(?![$\"])(?:\\.|[^\s\\{{}}|*])+"
    r"(?:\s+(?:\\.|[^\s\\{}|*])+)*))(?P<star>\*?)\s*(?P<end>[|}])",
    re.DOTALL,
).match
_ARGUMENTS = re.compile(r"[\s,]*((?:\(\s*)?(?:\\.|[^\s,\[\]()|\\])+|\])?", re.DOTALL).finditer
_SPACE = re.compile(r"\s*").match
_NAMES = re.compile(_NAME, re.DOTALL).findall
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)

_BOOLS = {"True": "true", "False": "false"}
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
    column: Vectors
    vector: Array
    k: int
    name: str  # Of the distance, for `sort_by`.


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _unboxed(value: Any) -> Any:
    return plain(value) if hasattr(value, "__array__") else value


def _as_text(value: Any) -> str:
    if type(value) is str:
        return value
    value = _unboxed(value)
    if not isinstance(value, (str, bytes, int, float)):
        raise TypeError(f"expected text, not {type(value).__name__}")
    value = plain(value)
    return value.decode() if type(value) is bytes else _BOOLS.get(repr(value)) or str(value)


class Parser:
    """`at` is where reading goes on, and `mark` is where what is now being understood starts."""

    def __init__(
        self,
        text: str,
        params: Mapping[str, Any],
        columns: Mapping[str, Column[Any]],
        texts: list[Texts],
        every: BitMap,
    ) -> None:
        self.text, self.params, self.columns, self.every = text, params, columns, every
        self.texts, self.at, self.mark = texts, 0, 0

    def parse(self) -> tuple[Node, Nearest | None]:
        if self.text.isascii() and self.text.replace(" ", "").isalnum():  # It has no syntax.
            return all_of(
                [terms.phrase(self.texts, word, True) for word in self.text.split()]
            ), None
        try:
            node, end = self._union(None, 0)
            if not end:
                return node, None
            if end == ")":
                raise ValueError("this bracket closes nothing")
            nearest = self._nearest()
            if self._next():
                raise ValueError("nothing may follow the KNN clause")
            return node, nearest
        except (TypeError, ValueError) as error:
            near = self.text[self.mark : self.mark + 30]
            place = f"near {near!r}" if near else "its end"
            message = f"at position {self.mark} of the query, {place}: {error}"
            if isinstance(error, TypeError):
                raise TypeError(message) from None
            refusal = QueryError(message)
            refusal.position = self.mark
            raise refusal from None

    def _next(self) -> str:
        """Pass any space, and look at one character."""
        self.at = self.mark = _SPACE(self.text, self.at).end()  # type: ignore[union-attr]
        return self.text[self.at : self.at + 1]

    def _token(self) -> Any:
        token: Any = _CLAUSE(self.text, self.at)
        self.at, self.mark = token.end(), token.start(token.lastgroup)
        return token

    def _union(self, scope: list[Texts] | None, depth: int) -> tuple[Node, str]:
        """The node, and what ended it."""
        branches: list[Node] = []
        parts: list[Node | None] = []
        while True:
            token = self._token()
            if token.lastgroup != "end":
                parts.append(self._clause(token, scope, depth))
                continue
            if not parts:
                raise ValueError("expected something to search for")
            branches.append(all_of([*filter(None, parts)]))
            parts = []
            if token["end"] != "|":
                return any_of(branches), token["end"]

    def _clause(self, token: Any, scope: list[Texts] | None, depth: int) -> Node | None:
        """None for punctuation, which asks for nothing."""
        if depth > MAX_NESTING:
            raise ValueError(f"the query is nested more than {MAX_NESTING} levels deep")
        kind = token.lastgroup
        text = token[kind]
        if kind == "field":
            return self._field(token["names"], token["operator"], depth)
        if kind == "sign":
            return self._sign(text, scope, depth)
        if kind == "missing":
            return Not(Known(self._column(_unescaped(token["name"])).present))
        if kind == "unsupported":
            raise ValueError("fuzzy, suffix, infix and wildcard matching are not supported")
        if kind == "end":
            raise ValueError("expected something to search for")
        if kind == "other":
            causes = {'"': "this quote is not closed", "@": "expected a field's name and a colon"}
            raise ValueError(causes.get(text, f"{text!r} has no meaning here; quote it"))
        return self._words(kind, text, scope)

    def _words(self, kind: str, text: str, scope: list[Texts] | None) -> Node | None:
        columns = scope or self.texts
        if kind == "quoted":
            text = _unescaped(text[1:-1])
            return terms.phrase(columns, text) if text else terms.empty(scope or [])
        prefix = text.endswith("*") and _ESCAPE.sub("_", text).endswith("*")
        if prefix:
            text, after = text[:-1], self.text[self.at : self.at + 1]
            if after == "*" or after.isalnum():
                raise ValueError("a star can only end a word")
        if kind == "word":
            return terms.each_word(columns, _unescaped(text), prefix)
        text = _as_text(self._param(text))
        if not text and not prefix:
            return terms.empty(scope or [])
        return terms.each_word(columns, text, prefix) or Known()

    def _sign(self, sign: str, scope: list[Texts] | None, depth: int) -> Node | None:
        if sign == "*":
            if scope:
                raise ValueError("* takes no field; -ismissing(@field) finds those that have one")
            return Known(self.every)
        if sign == "(":
            opening = self.mark
            node, end = self._union(scope, depth + 1)
            if end == "=>":
                raise ValueError("=> must follow the whole of the query's filter")
            if end != ")":
                self.mark = opening
                raise ValueError("this bracket is not closed")
            return node
        part = self._clause(self._token(), scope, depth + 1)
        return part and (Not if sign == "-" else Optional)(part)

    def _param(self, text: str) -> Any:
        if not text.startswith("$"):
            raise ValueError("expected a $parameter")
        if text[1:] not in self.params:
            raise ValueError(f"params has no {text[1:]!r}")
        return self.params[text[1:]]

    def _column(self, name: str) -> Column[Any]:
        if name not in self.columns:
            raise ValueError(f"there is no field {name!r}")
        return self.columns[name]

    def _misuse(self, name: str) -> ValueError:
        column = self.columns[name]
        form = _FORMS[type(column)].format(name)
        return ValueError(f"{name!r} is a {type(column.field).__name__} field: ask it as {form}")

    def _typed(self, name: str, kind: type[C]) -> C:
        column = self._column(name)
        if not isinstance(column, kind):
            raise self._misuse(name)
        return column

    def _field(self, written: str, operator: str, depth: int) -> Node:
        names = [written] if written.isalnum() else [*map(_unescaped, _NAMES(written))]
        opening = self.text[self.at : self.at + 1]
        if operator == ":" and opening not in ("{", "["):
            scope = [self._typed(name, Texts) for name in dict.fromkeys(names)]
            return self._clause(self._token(), scope, depth + 1) or Known()
        name, *others = names
        if others:
            raise ValueError("only Text fields can be asked together")
        if operator != ":":
            return self._comparison(self._typed(name, Numbers), operator)
        if opening == "{":
            return self._tags(self._typed(name, Tags))
        column, start = self._column(name), self.mark
        arguments = self._arguments()
        if isinstance(column, Numbers) and len(arguments) in (1, 2):
            low, high = arguments[0], arguments[-1]
            ends = low[0][0] != "(", high[0][0] != "("
            return self._range(column, self._bound(low), self._bound(high), ends)
        if isinstance(column, Places) and len(arguments) == 4:
            return self._circle(column, arguments)
        verb = arguments[0][0].upper() if arguments else ""
        if isinstance(column, Shapes) and len(arguments) == 2 and verb in _RELATIONS:
            shape = self._given(arguments[1])
            shape = column.field._parse(shape.decode() if isinstance(shape, bytes) else shape)
            return Filter(MEASURED, partial(column.related, verb, shape))
        if isinstance(column, Vectors) and len(arguments) == 3 and verb == "VECTOR_RANGE":
            radius = float(_core.exact_floats(self._number(arguments[1]), "the radius"))
            vector = column.field._vector(self._given(arguments[2]))
            return Filter(MEASURED, partial(column.near, vector, radius))
        self.mark = start
        raise self._misuse(name)

    def _tags(self, column: Tags) -> Node:
        keys: list[str] = []
        end = "|"
        self.at += 1
        while end == "|":
            token = _TAG(self.text, self.at)
            if not token:
                self._next()
                raise ValueError("expected a tag, and then | or }; give an odd one as a $parameter")
            if token["param"]:
                self.mark = token.start("param")
                value = _unboxed(self._param(token["param"]))
                tags = [*map(_as_text, value if isinstance(value, SEVERAL) else [value])]
            else:
                tags = [_unescaped(token["bare"] or token["quoted"][1:-1])]
            for key in map(column.field._key, tags):
                keys += column.postings.starting(key) if token["star"] else [key]
            self.at, end = token.end(), token["end"]
        return Known(column.postings.holding_any(keys))

    def _arguments(self) -> list[Argument]:
        """Those in the square brackets that open here."""
        arguments: list[Argument] = []
        for token in _ARGUMENTS(self.text, self.at + 1):
            if not token[1] or token[1] == "]":
                break
            arguments.append((token[1], token.start(1)))
        self.at = self.mark = token.end()
        if not token[1]:
            raise ValueError("expected a number, a $parameter or ]")
        return arguments

    def _given(self, argument: Argument) -> Any:
        text, self.mark = argument
        return self._param(text)

    def _number(self, argument: Argument) -> Any:
        text, self.mark = argument
        if "$" not in text:
            return to_number(text)
        value = _unboxed(self._param(text[1:] if text[0] in "+-" else text))
        if isinstance(value, (str, bytes)):
            value = to_number(_as_text(value))
        if not hasattr(value, "as_integer_ratio"):
            raise TypeError(f"expected a number, not {type(value).__name__}")
        if value.is_nan() if type(value) is Decimal else value != value:
            raise ValueError("NaN is not allowed")
        return -value if text[0] == "-" else value

    def _bound(self, argument: Argument) -> Any:
        text, at = argument
        return self._number((text[1:].lstrip(), at) if text[0] == "(" else argument)

    def _range(self, column: Numbers, low: Any, high: Any, ends: Ends) -> Node:
        return Filter(COMPARED, partial(column.between, low, high, ends))

    def _comparison(self, column: Numbers, operator: str) -> Node:
        token = next(_ARGUMENTS(self.text, self.at))
        number, closed = self._number((token[1] or "", self.at)), operator.endswith("=")
        self.at = token.end()
        low, high = None if operator[0] == "<" else number, None if operator[0] == ">" else number
        node = self._range(column, low, high, (closed, closed))
        return Not(node) if operator == "!=" else node

    def _circle(self, column: Places, arguments: list[Argument]) -> Node:
        place = [self._number(argument) for argument in arguments[:2]]
        self.mark = arguments[0][1]
        lon, lat = column.field._place(place)
        radius = float(_core.exact_floats(self._number(arguments[2]), "the radius"))
        if radius < 0:
            raise ValueError("the radius must not be negative")
        unit, self.mark = arguments[3]
        unit = (_as_text(self._param(unit)) if unit.startswith("$") else unit).lower()
        if unit not in _METRES:
            raise ValueError("the unit must be m, km, mi or ft")
        return Filter(COMPARED, partial(column.near, lon, lat, radius * _METRES[unit]))

    def _nearest(self) -> Nearest:
        opening, start = self._next(), self.mark
        if opening == "{":
            raise ValueError("attributes are not supported")
        arguments = self._arguments() if opening == "[" else []
        words = [text for text, _ in arguments]
        options = dict(zip(map(str.upper, words[4::2]), words[5::2]))
        whole = len(words) == 4 + 2 * len(options) and options.keys() <= {"AS", *_HINTS}
        if not whole or words[0].upper() != "KNN" or words[2][0] != "@":
            self.mark = start
            raise ValueError("expected [KNN k @field $vector], perhaps with AS and a name")
        k = self._number(arguments[1])
        if type(k) is not int or k < 0:
            raise ValueError("k must be a whole number")
        self.mark, name = arguments[2][1], _unescaped(words[2][1:])
        column = self._typed(name, Vectors)
        vector = column.field._vector(self._given(arguments[3]))
        return Nearest(column, vector, k, _unescaped(options.get("AS", "")) or f"__{name}_score")
