"""The expressions of APPLY and FILTER. Python's parser reads them, and nothing is ever `eval`ed."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from zset.store.errors import ResponseError, unsupported
from zset.store.search.request import as_number, shown
from zset.store.search.words import as_name, as_word, unescaped

Expression = Callable[[dict[str, Any]], Any]  # Of a row.

MAX_TOKENS = 200

_TOKEN = re.compile(
    r"""\s*(@\w+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|&&|\|\||[=!<>]="""
    r"|[\d.]+[eE][+-]\d+|[\w.]+|\S)"
)
_AS_PYTHON = {"&&": "and", "||": "or", "!": "~", "^": "**"}


def _number(value: Any) -> float:
    number: float | None = as_number(value)
    if number is None:
        raise ResponseError("Could not convert value to a number")
    return number


def _text(value: Any) -> bytes:
    text = shown(value)
    if type(text) is not bytes:
        raise ResponseError("Could not convert value to a string")
    return text


def _arithmetic(function: Callable[..., Any]) -> Callable[..., float]:
    def apply(*values: Any) -> float:
        try:
            return float(function(*map(_number, values)))
        except (ArithmeticError, ValueError):
            return math.nan

    return apply


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], int]:
    """As numbers if one side is a number and the other reads as one, and otherwise as text."""

    def apply(*sides: Any) -> int:
        if None in sides:
            return int(compare is operator.ne)
        numbers = [*map(as_number, sides)]
        is_numeric = None not in numbers and any(type(side) is not bytes for side in sides)
        return int(compare(*(numbers if is_numeric else map(_text, sides))))

    return apply


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: _arithmetic(operator.add),
    ast.Sub: _arithmetic(operator.sub),
    ast.Mult: _arithmetic(operator.mul),
    ast.Div: _arithmetic(operator.truediv),
    ast.Mod: _arithmetic(math.fmod),
    ast.Pow: _arithmetic(math.pow),
    ast.USub: _arithmetic(operator.neg),
    ast.Invert: lambda value: int(not value),
    ast.Eq: _comparison(operator.eq),
    ast.NotEq: _comparison(operator.ne),
    ast.Lt: _comparison(operator.lt),
    ast.LtE: _comparison(operator.le),
    ast.Gt: _comparison(operator.gt),
    ast.GtE: _comparison(operator.ge),
}
# Each function, with its number of arguments.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "abs": (_arithmetic(abs), 1),
    **{
        name: (_arithmetic(getattr(math, name)), 1)
        for name in ("ceil", "exp", "floor", "log", "log2", "sqrt")
    },
    "exists": (lambda value: int(value is not None), 1),
    "lower": (lambda text: _text(text).lower(), 1),
    "upper": (lambda text: _text(text).upper(), 1),
    "strlen": (lambda text: len(_text(text)), 1),
    "startswith": (lambda text, start: int(_text(text).startswith(_text(start))), 2),
    "contains": (lambda text, part: _text(text).count(_text(part)), 2),
}


def _compiled(node: ast.AST, leaves: dict[str, Expression]) -> Expression:
    match node:
        case ast.Name(id=name) if name in leaves:
            return leaves[name]
        case ast.Constant(value=int() | float() as number):
            return lambda row: float(number)
        case ast.BoolOp(op=kind, values=sides):
            parts, fold = (
                [_compiled(x, leaves) for x in sides],
                any if type(kind) is ast.Or else all,
            )
            return lambda row: int(fold(part(row) for part in parts))
        case ast.UnaryOp(op=op, operand=operand):
            function, operands = _OPERATORS[type(op)], [operand]
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            function, operands = _OPERATORS[type(op)], [left, right]
        case ast.Call(ast.Name(id=name), operands, []):
            if name not in _FUNCTIONS:
                raise unsupported(f"the function {name}")
            function, count = _FUNCTIONS[name]
            if len(operands) != count:
                raise ResponseError(f"Function '{name}' expects {count} arguments")
        case _:
            raise SyntaxError
    arguments = [_compiled(operand, leaves) for operand in operands]
    return lambda row: function(*(argument(row) for argument in arguments))


def to_expression(text: bytes, to_property: Callable[[bytes], str]) -> Expression:
    """`to_property` checks an `@name`, and gives its name in a row."""
    tokens, leaves = _TOKEN.findall(as_name(text)), dict[str, Expression]()
    if len(tokens) > MAX_TOKENS:
        raise ResponseError(
            f"an expression may have at most {MAX_TOKENS} names, values and operators"
        )
    for at, token in enumerate(tokens):
        if token[0] == "@":
            leaves[f"_{at}"] = operator.methodcaller("get", to_property(as_word(token)))
        elif token[0] in "\"'" and len(token) > 1:
            value = as_word(unescaped(token[1:-1]))
            leaves[f"_{at}"] = lambda row, value=value: value  # type: ignore[misc]
        tokens[at] = f"_{at}" if f"_{at}" in leaves else _AS_PYTHON.get(token, token)
    try:
        if "#" in tokens:  # It would start a comment.
            raise SyntaxError
        return _compiled(ast.parse(" ".join(tokens), mode="eval").body, leaves)
    except (KeyError, MemoryError, SyntaxError, ValueError):
        raise ResponseError(f"Syntax error in {text.decode(errors='replace')!r:.80}") from None
