"""A keyspace as columns, which docs/files.md describes.

Each type has columns of its own, under its name, so a new type adds columns and changes none. So do
rules, search indexes and the databases after 0, where there are any.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate, chain, islice, pairwise
from typing import Any

import numpy as np

from zset import _core
from zset._patterns import as_list
from zset.files import State
from zset.pauses import paced
from zset.store.arguments import INT_MAX, encode_all, flattened
from zset.store.containers import TYPE_NAMES, Hash, Roster, Scores
from zset.store.errors import ResponseError
from zset.store.items import Items
from zset.store.json.document import Document, as_text, from_text
from zset.store.keyspace import Keyspace
from zset.store.search.index import Index
from zset.store.series.commands import to_settings
from zset.store.series.rules import create_rule, rules_of
from zset.store.series.samples import DEFAULT_CHUNK_SIZE, RECORD, SAMPLE, Series, cut
from zset.store.series.words import to_time, to_value
from zset.store.stream import ID, Stream, from_entry

NEVER = -(2**63)
_KINDS = {kind: name.decode() for kind, name in TYPE_NAMES.items()}
_KINDS |= {Document: "json", Series: "series"}


def _put_texts(state: State, name: str, texts: Iterable[bytes]) -> None:
    state.put_texts(name, *_core.join_texts(as_list(texts)))


def _put_deadlines(state: State, name: str, deadlines: Iterable[int | None]) -> None:
    numbers = [NEVER if at is None else at for at in deadlines]
    state.columns[name] = np.fromiter(paced(numbers), np.int64, len(numbers))


def describe(db: Keyspace) -> State:
    state = _describe_one(db)
    state.options["cluster"] = db.cluster
    for number, other in sorted(db.others.items()):
        other.advance(db.instant)
        if other.values:
            part = _describe_one(other)
            state.options.setdefault("databases", {})[str(number)] = part.options
            state.columns.update({f"db{number}.{name}": one for name, one in part.columns.items()})
    return state


def _put_rows(state: State, name: str, rows: list[list[bytes]]) -> None:
    if rows:
        state.put_integers(f"{name}.sizes", np.array([*map(len, rows)], np.int64))
        _put_texts(state, f"{name}.words", flattened(rows))


def _rule_rows(db: Keyspace, values: Iterable[Series]) -> Iterator[list[bytes]]:
    for source in values:
        for rule, target in rules_of(db, source):
            words = [source.key, target.key, rule.aggregator, rule.size, rule.align]
            bucket = flattened(SAMPLE.iter_unpack(rule.bucket.read(0, INT_MAX)))
            yield encode_all(words + bucket)


def _describe_one(db: Keyspace) -> State:
    groups: dict[str, tuple[list[bytes], list[Any]]] = defaultdict(lambda: ([], []))
    for key, value in db.values.items():
        kind = _KINDS[type(value)]
        if value or kind == "string":  # Ctrl-C can come between emptying a key and removing it.
            keys, values = groups[kind]
            keys.append(key)
            values.append(value)
    state = State({"types": sorted(groups)}, {})
    for kind, (keys, values) in groups.items():
        _put_texts(state, f"{kind}.keys", keys)
        _put_deadlines(state, f"{kind}.deadlines", map(db.deadlines.get, keys))
        if kind == "string":
            _put_texts(state, "string.values", map(bytes, paced(values)))
        elif kind == "json":
            _put_texts(state, "json.values", (as_text(value.holder[0]) for value in values))
        elif kind == "series":
            _put_series(state, values)
            _put_rows(state, "rules", [*_rule_rows(db, values)])
        else:
            _put_collections(state, kind, values)
    _put_rows(state, "indexes", [[name, *index.words] for name, index in db.indexes.items()])
    return state


def _put_collections(state: State, kind: str, values: Collection[Any]) -> None:
    state.put_integers(f"{kind}.sizes", np.array([*map(len, paced(values))], np.int64))
    _put_texts(state, f"{kind}.members", chain.from_iterable(values))
    if kind == "zset":
        scores = (score for value in values for _, score in value.pairs())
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
        "sizes": [one.count() for one in values],
        "chunk_sizes": [one.chunk_size for one in values],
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
    return as_list(_column(state, name, dtype_kind, count))


def _texts(state: State, name: str, count: int) -> list[bytes]:
    texts = state.texts(name, bytes)
    _require(len(texts) == count, f"{name} does not fit")
    return texts


def _hash(names: list[bytes], values: list[bytes], deadlines: list[int]) -> Hash:
    fields = Hash()
    for field, value, deadline in zip(names, values, deadlines):
        fields[field] = value
        if deadline != NEVER:
            fields.expire_at(field, deadline)
    return fields


def _scores(members: list[bytes], numbers: list[float]) -> Scores:
    scores = Scores()
    scores._add_values(numbers, members)
    return scores


def _stream(entries: Iterable[bytes]) -> Stream:
    stream = Stream(entries)
    for entry in stream:
        from_entry(entry)
    _require(
        all(a[: ID.size] < b[: ID.size] for a, b in pairwise(stream)), "a stream is out of order"
    )
    return stream


def _collections(state: State, kind: str, count: int) -> Iterator[Any]:
    sizes = _numbers(state, f"{kind}.sizes", "i", count)
    _require(min(sizes, default=1) > 0, f"a {kind} is empty")
    total = sum(sizes)
    columns = [_texts(state, f"{kind}.members", total)]
    if kind == "zset":
        columns.append(_numbers(state, "zset.scores", "f", total))
    elif kind == "hash":
        columns.append(_texts(state, "hash.values", total))
        columns.append(_numbers(state, "hash.member_deadlines", "i", total))
    for size, stop in zip(sizes, accumulate(sizes)):
        collection = _BUILDERS[kind](*[column[stop - size : stop] for column in columns])
        _require(len(collection) == size, f"a {kind} has a member twice")
        yield collection


_BUILDERS: dict[str, Any] = {"list": Items, "set": Roster, "zset": _scores, "hash": _hash}
_BUILDERS["stream"] = _stream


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
    chunk_sizes = [DEFAULT_CHUNK_SIZE] * count
    if "series.chunk_sizes" in state.columns:  # Older files have none.
        chunk_sizes = _numbers(state, "series.chunk_sizes", "i", count)
    policies = _texts(state, "series.policies", count)
    for size, retention, ignore, label_count, policy, chunk_size in zip(
        sizes, retentions, ignores, label_counts, policies, chunk_sizes
    ):
        own, samples = samples[:size], samples[size:]
        _require(bool((np.diff(own["time"]) > 0).all()), "a series is out of order")
        given = {b"RETENTION": retention, b"IGNORE": ignore, b"DUPLICATE_POLICY": policy}
        given |= {b"CHUNK_SIZE": chunk_size, b"LABELS": [*islice(labels, 2 * label_count)]}
        yield Series(**to_settings(given), chunks=cut(own.tobytes()))


def _values(state: State, kind: str, count: int) -> list[Any]:
    if kind == "string":
        return _texts(state, "string.values", count)
    if kind in _BUILDERS:
        return [*_collections(state, kind, count)]
    if kind == "json":
        return [Document(from_text(text)) for text in _texts(state, "json.values", count)]
    return [*_series(state, count)]


def _rows(state: State, name: str) -> list[list[bytes]]:
    if not any(column.startswith(f"{name}.") for column in state.columns):
        return []
    sizes = _numbers(state, f"{name}.sizes", "i", state.columns[f"{name}.sizes"].size)
    _require(min(sizes, default=0) > 0, f"{name}.sizes does not fit")
    words = iter(_texts(state, f"{name}.words", sum(sizes)))
    return [[*islice(words, size)] for size in sizes]


def _restore_rule(db: Keyspace, words: list[bytes]) -> None:
    kinds = {type(db.values.get(key)) for key in words[:2]}
    sound = len(words) >= 5 and len(words) % 2 == 1 and kinds == {Series}
    _require(sound, "a rule does not fit")
    source, target = (db.values[key] for key in words[:2])
    bucket = create_rule(db, source, target, *words[2:5]).bucket
    for time, value in zip(map(to_time, words[5::2]), map(to_value, words[6::2])):
        _require(not bucket.chunks or bucket.last()[0] < time, "a rule's samples are out of order")
        bucket.append(time, value)


def restore(db: Keyspace, state: State) -> None:
    """Fill an empty keyspace. What has expired goes at its first command."""
    others = state.options.get("databases", {})
    _require(type(others) is dict and "0" not in others, "its databases do not fit")
    columns = dict(state.columns)
    try:
        for number, options in others.items():
            prefix = f"db{number}."
            names = [name for name in columns if name.startswith(prefix)]
            own = {name.removeprefix(prefix): columns.pop(name) for name in names}
            _restore_one(db.database(int(number)), State(options, own))
        _restore_one(db, State(state.options, columns))
    except ResponseError as error:
        raise ValueError(f"it is damaged: {error}") from None


def _restore_one(db: Keyspace, state: State) -> None:
    db.instant = NEVER / 500
    for kind in state.options["types"]:
        if kind not in ("string", "json", "series", *_BUILDERS):
            raise ValueError(f"it holds keys of type {kind!r}, which this zset does not know")
        keys = state.texts(f"{kind}.keys", bytes)
        deadlines = _numbers(state, f"{kind}.deadlines", "i", len(keys))
        for key, value, deadline in zip(keys, _values(state, kind, len(keys)), deadlines):
            _require(key not in db.values, "a key is there twice")
            db.arrive(key, value, None if deadline == NEVER else deadline)
    for words in _rows(state, "rules"):
        _restore_rule(db, words)
    db.indexes = {name: Index(words) for name, *words in _rows(state, "indexes")}
    named = {name.partition(".")[0] for name in state.columns} - {"rules", "indexes"}
    _require(named == set(state.options["types"]), "its columns are not those of its types")
