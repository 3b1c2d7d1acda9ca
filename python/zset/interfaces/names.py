"""Storing names, such as a limiter's keys or a graph's terms, that mix str, bytes and int."""

from __future__ import annotations

import numpy as np

from zset import _core, _patterns
from zset.files import State

Name = str | bytes | int

_KINDS = {str: 0, bytes: 1, int: 2}


def name_to_bytes(name: Name) -> bytes:
    """Encode a name as a letter for its type and then its text, with an int in hexadecimal."""
    if isinstance(name, str):
        return b"s" + str.encode(name, errors="surrogatepass")
    return b"b" + name if isinstance(name, bytes) else b"i%x" % name


def name_from_bytes(data: bytes) -> Name:
    return _name(b"sbi".index(data[0]), data[1:])


def _name(kind: int, text: bytes) -> Name:
    return (
        text.decode(errors="surrogatepass") if kind == 0 else text if kind == 1 else int(text, 16)
    )


def put_names(state: State, column: str, names: list[Name]) -> None:
    state.columns[f"{column}.kinds"] = np.fromiter((_KINDS[type(n)] for n in names), np.uint8)
    texts = [f"{name:x}" if isinstance(name, int) else name for name in names]
    state.put_texts(column, *_core.join_texts(texts))


def get_names(state: State, column: str) -> list[Name]:
    kinds = whole_numbers(state, f"{column}.kinds")
    if not all(0 <= kind < len(_KINDS) for kind in kinds):
        raise ValueError(f"it is damaged: one of its {column} is of no known kind")
    return [_name(*pair) for pair in zip(kinds, state.texts(column, bytes), strict=True)]


def whole_numbers(state: State, column: str) -> list[int]:
    return _patterns.as_list(state.columns[column].astype(np.int64, casting="safe"))
