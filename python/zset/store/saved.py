"""A keyspace as columns, which docs/store.md describes.

Each type has columns of its own, under its name, so a new type adds columns and changes none.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from zset import _core
from zset.files import State
from zset.store.containers import TYPE_NAMES, Hash, Roster, Scores
from zset.store.keyspace import Keyspace

NEVER = -(2**63)


def _put_texts(state: State, name: str, texts: Iterable[bytes]) -> None:
    state.put_texts(name, *_core.join_texts(list(texts)))


def _put_deadlines(state: State, name: str, deadlines: Iterable[int | None]) -> None:
    state.columns[name] = np.array([NEVER if at is None else at for at in deadlines], np.int64)


def describe(db: Keyspace) -> State:
    groups: dict[str, dict[bytes, Any]] = {}
    for key, value in db.values.items():
        kind = TYPE_NAMES[type(value)].decode()
        if value or kind == "string":  # Ctrl-C can come between emptying a key and removing it.
            groups.setdefault(kind, {})[key] = value
    state = State({"cluster": db.cluster, "types": sorted(groups)}, {})
    for kind, group in groups.items():
        values = group.values()
        _put_texts(state, f"{kind}.keys", group)
        _put_deadlines(state, f"{kind}.deadlines", map(db.deadlines.get, group))
        if kind == "string":
            _put_texts(state, "string.values", map(bytes, values))
            continue
        state.put_integers(f"{kind}.sizes", np.array([*map(len, values)], np.int64))
        _put_texts(state, f"{kind}.members", chain.from_iterable(values))
        if kind == "zset":
            scores = (score for value in values for _, score in value.slice(scores=True))
            state.columns["zset.scores"] = np.fromiter(scores, np.float64)
        elif kind == "hash":
            _put_texts(state, "hash.values", chain.from_iterable(map(dict.values, values)))
            deadlines = (value.deadline(field) for value in values for field in value)
            _put_deadlines(state, "hash.member_deadlines", deadlines)
    return state


def _require(sound: bool, fault: str) -> None:
    if not sound:
        raise ValueError(f"it is damaged: {fault}")


def _numbers(state: State, name: str, dtype_kind: str, count: int) -> list[Any]:
    column = state.columns[name]
    _require(column.dtype.kind == dtype_kind and column.shape == (count,), f"{name} does not fit")
    numbers: list[Any] = column.tolist()
    return numbers


def _texts(state: State, name: str, count: int) -> list[bytes]:
    texts = state.texts(name, bytes)
    _require(len(texts) == count, f"{name} does not fit")
    return texts


def _hash(rows: Iterable[tuple[bytes, bytes, int]]) -> Hash:
    fields = Hash()
    for field, value, deadline in rows:
        fields[field] = value
        if deadline != NEVER:
            fields.expire_at(field, deadline)
    return fields


def _collections(state: State, kind: str, count: int) -> Iterator[Any]:
    sizes = _numbers(state, f"{kind}.sizes", "i", count)
    _require(min(sizes, default=1) > 0, f"a {kind} is empty")
    total = sum(sizes)
    members = _texts(state, f"{kind}.members", total)
    rows: Iterator[Any] = iter(members)
    if kind == "zset":
        rows = zip(members, _numbers(state, "zset.scores", "f", total))
    elif kind == "hash":
        deadlines = _numbers(state, "hash.member_deadlines", "i", total)
        rows = zip(members, _texts(state, "hash.values", total), deadlines)
    for size in sizes:
        collection = _BUILDERS[kind](islice(rows, size))
        _require(len(collection) == size, f"a {kind} has a member twice")
        yield collection


_BUILDERS: dict[str, Any] = {"list": deque, "set": Roster, "zset": Scores, "hash": _hash}


def restore(db: Keyspace, state: State) -> None:
    """Fill an empty keyspace. What has expired goes at its first command."""
    db.instant = NEVER / 500
    for kind in state.options["types"]:
        if kind != "string" and kind not in _BUILDERS:
            raise ValueError(f"it holds keys of type {kind!r}, which this zset does not know")
        keys = state.texts(f"{kind}.keys", bytes)
        deadlines = _numbers(state, f"{kind}.deadlines", "i", len(keys))
        values = (
            _texts(state, "string.values", len(keys))
            if kind == "string"
            else _collections(state, kind, len(keys))
        )
        for key, value, deadline in zip(keys, values, deadlines):
            _require(key not in db.values, "a key is there twice")
            db.replace(key, value, None if deadline == NEVER else deadline)
            db.schedule_fields(key)
    named = {name.partition(".")[0] for name in state.columns}
    _require(named == set(state.options["types"]), "its columns are not those of its types")
