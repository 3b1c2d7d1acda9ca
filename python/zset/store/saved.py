"""A keyspace as columns, which docs/store.md describes.

Each type has columns of its own, under its name, so a new type adds columns and changes none.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from zset import _core
from zset.files import State
from zset.pauses import paced
from zset.store.arguments import flattened
from zset.store.containers import TYPE_NAMES, Hash, Roster, Scores
from zset.store.errors import ResponseError
from zset.store.items import Items
from zset.store.json.document import Document, as_text, from_text
from zset.store.keyspace import Keyspace
from zset.store.series.commands import to_settings
from zset.store.series.samples import RECORD, WIDTH, Series, cut

NEVER = -(2**63)
_KINDS = {kind: name.decode() for kind, name in TYPE_NAMES.items()}
_KINDS |= {Document: "json", Series: "series"}


def _put_texts(state: State, name: str, texts: Iterable[bytes]) -> None:
    state.put_texts(name, *_core.join_texts(list(texts)))


def _put_deadlines(state: State, name: str, deadlines: Iterable[int | None]) -> None:
    numbers = [NEVER if at is None else at for at in deadlines]
    state.columns[name] = np.fromiter(paced(numbers), np.int64, len(numbers))


def describe(db: Keyspace) -> State:
    groups: dict[str, dict[bytes, Any]] = {}
    for key, value in db.values.items():
        kind = _KINDS[type(value)]
        if value or kind == "string":  # Ctrl-C can come between emptying a key and removing it.
            groups.setdefault(kind, {})[key] = value
    state = State({"cluster": db.cluster, "types": sorted(groups)}, {})
    for kind, group in groups.items():
        values = group.values()
        _put_texts(state, f"{kind}.keys", group)
        _put_deadlines(state, f"{kind}.deadlines", map(db.deadlines.get, group))
        if kind == "string":
            _put_texts(state, "string.values", map(bytes, paced(values)))
        elif kind == "json":
            _put_texts(state, "json.values", (as_text(value.holder[0]) for value in values))
        elif kind == "series":
            _put_series(state, values)
        else:
            _put_collections(state, kind, values)
    return state


def _put_collections(state: State, kind: str, values: Collection[Any]) -> None:
    state.put_integers(f"{kind}.sizes", np.array([*map(len, paced(values))], np.int64))
    _put_texts(state, f"{kind}.members", chain.from_iterable(values))
    if kind == "zset":
        scores = (score for value in values for _, score in value.slice(scores=True))
        state.columns["zset.scores"] = np.fromiter(scores, np.float64)
    elif kind == "hash":
        _put_texts(state, "hash.values", chain.from_iterable(map(dict.values, values)))
        deadlines = (value.deadline(field) for value in values for field in value)
        _put_deadlines(state, "hash.member_deadlines", deadlines)


def _put_series(state: State, values: Collection[Series]) -> None:
    samples = np.frombuffer(b"".join(chunk for one in values for chunk in one.chunks), RECORD)
    state.columns["series.times"], state.columns["series.values"] = (
        samples["time"],
        samples["value"],
    )
    for name, numbers in {
        "sizes": [sum(map(len, one.chunks)) // WIDTH for one in values],
        "retentions": [one.retention for one in values],
        "ignore_times": [one.ignore[0] for one in values],
        "label_counts": [len(one.labels) for one in values],
    }.items():
        state.put_integers(f"series.{name}", np.array(numbers, np.int64))
    state.columns["series.ignore_values"] = np.array([one.ignore[1] for one in values])
    _put_texts(state, "series.policies", (one.policy for one in values))
    _put_texts(
        state, "series.labels", flattened(pair for one in values for pair in one.labels.items())
    )


def _require(sound: bool, fault: str) -> None:
    if not sound:
        raise ValueError(f"it is damaged: {fault}")


def _column(state: State, name: str, dtype_kind: str, count: int) -> Any:
    column = state.columns[name]
    _require(column.dtype.kind == dtype_kind and column.shape == (count,), f"{name} does not fit")
    return column


def _numbers(state: State, name: str, dtype_kind: str, count: int) -> list[Any]:
    numbers: list[Any] = _column(state, name, dtype_kind, count).tolist()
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


_BUILDERS: dict[str, Any] = {"list": Items, "set": Roster, "zset": Scores, "hash": _hash}


def _series(state: State, count: int) -> Iterator[Series]:
    sizes, retentions, ignore_times, label_counts = (
        _numbers(state, f"series.{name}", "i", count)
        for name in ("sizes", "retentions", "ignore_times", "label_counts")
    )
    _require(min(sizes + label_counts, default=0) >= 0, "a size is negative")
    ignores = zip(ignore_times, _numbers(state, "series.ignore_values", "f", count))
    labels = iter(_texts(state, "series.labels", 2 * sum(label_counts)))
    times = _column(state, "series.times", "i", sum(sizes))
    samples = np.empty(len(times), RECORD)
    samples["time"], samples["value"] = times, _column(state, "series.values", "f", len(times))
    sound = (samples["time"] >= 0) & np.isfinite(samples["value"])
    _require(bool(sound.all()), "a sample is out of range")
    for size, retention, ignore, label_count, policy in zip(
        sizes, retentions, ignores, label_counts, _texts(state, "series.policies", count)
    ):
        own, samples = samples[:size], samples[size:]
        _require(bool((np.diff(own["time"]) > 0).all()), "a series is out of order")
        given = {b"RETENTION": retention, b"IGNORE": ignore, b"DUPLICATE_POLICY": policy}
        settings = to_settings(given | {b"LABELS": [*islice(labels, 2 * label_count)]})
        yield Series(**settings, chunks=cut(own.tobytes()))


def _values(state: State, kind: str, count: int) -> list[Any]:
    if kind == "string":
        return _texts(state, "string.values", count)
    if kind in _BUILDERS:
        return [*_collections(state, kind, count)]
    try:
        if kind == "json":
            return [Document(from_text(text)) for text in _texts(state, "json.values", count)]
        return [*_series(state, count)]
    except ResponseError as error:
        raise ValueError(f"it is damaged: {error}") from None


def restore(db: Keyspace, state: State) -> None:
    """Fill an empty keyspace. What has expired goes at its first command."""
    db.instant = NEVER / 500
    for kind in state.options["types"]:
        if kind not in ("string", "json", "series", *_BUILDERS):
            raise ValueError(f"it holds keys of type {kind!r}, which this zset does not know")
        keys = state.texts(f"{kind}.keys", bytes)
        deadlines = _numbers(state, f"{kind}.deadlines", "i", len(keys))
        for key, value, deadline in zip(keys, _values(state, kind, len(keys)), deadlines):
            _require(key not in db.values, "a key is there twice")
            db.arrive(key, value, None if deadline == NEVER else deadline)
    named = {name.partition(".")[0] for name in state.columns}
    _require(named == set(state.options["types"]), "its columns are not those of its types")
