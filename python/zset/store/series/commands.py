"""Commands on time series."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from zset.runs import Runs
from zset.store.arguments import Options, encode, encode_all, to_pairs
from zset.store.command import Command, command, no_keys
from zset.store.errors import SYNTAX, WRONG_TYPE, ResponseError, wrong_arity
from zset.store.keyspace import Keyspace
from zset.store.series.labels import Labels, require_labels
from zset.store.series.query import OPTIONS, Query, Rows, reduced, to_aggregator
from zset.store.series.samples import Series
from zset.store.series.words import LIST, is_sign, to_options, to_span, to_time, to_value

_SETTINGS = {b"RETENTION": 1, b"CHUNK_SIZE": 1, b"DUPLICATE_POLICY": 1, b"IGNORE": 2}
_SETTINGS |= {b"ENCODING": 1, b"LABELS": LIST}
_SELECTION = {b"LATEST": 0, b"WITHLABELS": 0, b"SELECTED_LABELS": LIST, b"FILTER": LIST}
_MANY_RANGES = OPTIONS | _SELECTION | {b"EXCLUDEEMPTY": 0, b"GROUPBY": 3}


def _block(old: float, new: float) -> float:
    raise ResponseError(
        "TSDB: Error at upsert, update is not supported when DUPLICATE_POLICY is set to BLOCK mode"
    )


POLICIES: dict[bytes, Callable[[float, float], float]] = {
    b"BLOCK": _block,
    b"FIRST": lambda old, new: old,
    b"LAST": lambda old, new: new,
    b"MIN": min,
    b"MAX": max,
    b"SUM": lambda old, new: to_value(old + new),
}


def _to_policy(word: Any) -> bytes:
    policy = encode(word).upper()
    if policy not in POLICIES:
        raise ResponseError("TSDB: Unknown DUPLICATE_POLICY")
    return policy


def to_settings(given: Options) -> dict[str, Any]:
    """The attributes of a series that some options set."""
    settings: dict[str, Any] = {}
    if b"RETENTION" in given:
        settings["retention"] = to_time(given[b"RETENTION"], "Couldn't parse RETENTION")
    if b"DUPLICATE_POLICY" in given:
        settings["policy"] = _to_policy(given[b"DUPLICATE_POLICY"])
    if b"IGNORE" in given:
        time, value = given[b"IGNORE"]
        settings["ignore"] = to_time(time, "Couldn't parse IGNORE"), to_value(value)
        if settings["ignore"][1] < 0:
            raise ResponseError("TSDB: Couldn't parse IGNORE")
    if b"LABELS" in given:
        if len(given[b"LABELS"]) % 2:
            raise ResponseError("TSDB: Couldn't parse LABELS")
        settings["labels"] = require_labels(to_pairs(given[b"LABELS"]))
    return settings


def _open(db: Keyspace, key: bytes) -> Series:
    series = db.values.get(key)
    if type(series) is Series:
        return series
    raise ResponseError("TSDB: the key does not exist" if series is None else WRONG_TYPE)


def _create(db: Keyspace, key: bytes, settings: dict[str, Any]) -> Series:
    series = Series(**settings)
    db.put(key, series)
    db.labels.put(key, series.labels)
    return series


@command(name="TS.CREATE")
def CREATE(db: Keyspace, key: Any, *words: Any) -> bool:
    key, settings = encode(key), to_settings(to_options(words, _SETTINGS))
    if key in db.values:
        raise ResponseError("TSDB: key already exists")
    _create(db, key, settings)
    return True


@command(name="TS.ALTER")
def ALTER(db: Keyspace, key: Any, *words: Any) -> bool:
    key, settings = encode(key), to_settings(to_options(words, _SETTINGS))
    series = _open(db, key)
    for name, setting in settings.items():
        setattr(series, name, setting)
    if series.retention and series.chunks:
        series.trim(series.last()[0])
    db.labels.put(key, series.labels)
    db.commit(key, series)
    return True


def _add(db: Keyspace, key: bytes, series: Series, time: int, value: float, policy: bytes) -> int:
    last = series.last()
    latest: int = last[0] if last else -1
    if (
        policy == b"LAST"
        and last
        and 0 <= time - latest <= series.ignore[0]
        and abs(value - last[1]) <= series.ignore[1]
    ):
        return latest
    if time > latest:
        series.append(time, value)
    elif 0 < series.retention < latest - time:
        raise ResponseError("TSDB: Timestamp is older than retention")
    else:
        series.upsert(time, value, POLICIES[policy])
    if db.watched:
        db.changed(key)
    return time


def _to_sample_time(db: Keyspace, word: Any) -> int:
    return to_time(db.now() if is_sign(word, b"*") else word)


@command(name="TS.ADD")
def ADD(db: Keyspace, key: Any, time: Any, value: Any, *words: Any) -> int:
    key, time, value = encode(key), _to_sample_time(db, time), to_value(value)
    series, policy = db.values.get(key), None
    if words or series is None:
        given = to_options(words, _SETTINGS | {b"ON_DUPLICATE": 1})
        settings = to_settings(given)
        if b"ON_DUPLICATE" in given:
            policy = _to_policy(given[b"ON_DUPLICATE"])
        if series is None:
            series = _create(db, key, settings)
    if type(series) is not Series:
        raise ResponseError("TSDB: the key is not a TSDB key")
    return _add(db, key, series, time, value, policy or series.policy)


@command(3, lambda words: words[::3], name="TS.MADD")
def MADD(db: Keyspace, *words: Any) -> list[int | ResponseError]:
    if len(words) % 3:
        raise wrong_arity("ts.madd")
    encode_all(word for word in words if type(word) not in (int, float, str))
    replies: list[int | ResponseError] = []
    for key, time, value in zip(encode_all(words[::3]), words[1::3], words[2::3]):
        try:
            time, value, series = _to_sample_time(db, time), to_value(value), db.values.get(key)
            if type(series) is not Series:
                raise ResponseError("TSDB: the key is not a TSDB key")
            replies.append(_add(db, key, series, time, value, series.policy))
        except ResponseError as error:
            replies.append(error.with_traceback(None))
    return replies


@command(name="TS.DEL")
def DEL(db: Keyspace, key: Any, start: Any, end: Any) -> int:
    key, span = encode(key), to_span(start, end)
    series = _open(db, key)
    count = series.remove(*span)
    if count:
        db.commit(key, series)
    return count


@command(name="TS.GET")
def GET(db: Keyspace, key: Any, *words: Any) -> Any:
    to_options(words, {b"LATEST": 0})
    return _open(db, encode(key)).last()


def _one_range(name: str, reverse: bool) -> Command:
    @command(bare=list, name=name)
    def run(db: Keyspace, key: Any, start: Any, end: Any, *words: Any) -> Rows:
        query = Query(start, end, to_options(words, OPTIONS), reverse)
        return query.rows(_open(db, encode(key)))

    return run


RANGE, REVRANGE = _one_range("TS.RANGE", False), _one_range("TS.REVRANGE", True)


# redis-py gives the keys and labels of the commands on many series as str, whatever its options.


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _selected(db: Keyspace, given: Options) -> list[tuple[bytes, Series]]:
    if b"WITHLABELS" in given and b"SELECTED_LABELS" in given:
        raise ResponseError("TSDB: cannot accept WITHLABELS and SELECTED_LABELS together")
    keys = db.labels.matching(encode_all(given.get(b"FILTER", ())))
    return [(key, db.values[key]) for key in keys]


def _shown(labels: Labels, given: Options) -> dict[str, str | None]:
    names = labels if b"WITHLABELS" in given else encode_all(given.get(b"SELECTED_LABELS", ()))
    return {_text(name): _text(labels[name]) if name in labels else None for name in names}


@command(1, no_keys, name="TS.QUERYINDEX")
def QUERYINDEX(db: Keyspace, *filters: Any) -> list[str]:
    return [*map(_text, db.labels.matching(encode_all(filters)))]


@command(2, no_keys, list, "TS.MGET")
def MGET(db: Keyspace, *words: Any) -> Any:
    given = to_options(words, _SELECTION)
    return iter(
        [
            {_text(key): [_shown(series.labels, given), *(series.last() or (None, None))]}
            for key, series in _selected(db, given)
        ]
    )


def _grouped(
    query: Query, selected: list[tuple[bytes, Series]], words: list[bytes]
) -> list[tuple[bytes, Labels, Rows]]:
    name, reducer = words[0], to_aggregator(words[2])
    if words[1].upper() != b"REDUCE" or len(query.aggregators) > 1:
        raise ResponseError(SYNTAX)
    if reducer in (b"first", b"last"):
        raise ResponseError("TSDB: Invalid reducer type")
    groups: dict[bytes, list[list[Any]]] = {}
    for _, series in selected:
        if name in series.labels:
            groups.setdefault(series.labels[name], []).append(query.columns(series))

    def merged(columns: list[list[Any]]) -> Rows:
        times = np.concatenate([times.astype(np.uint64) for times, _ in columns])
        if not len(times):
            return iter(())
        values = np.concatenate([values for _, values in columns])
        order = times.argsort(kind="stable")
        every, known = Runs(times[order]).keys, order[~np.isnan(values[order])]
        result = np.full(len(every), 0.0 if reducer == b"count" else np.nan)
        if len(known):
            runs = Runs(times[known])
            result[every.searchsorted(runs.keys)] = reduced(reducer, runs, values[known])
        return query.as_rows(every, result)

    return [(name + b"=" + value, {name: value}, merged(groups[value])) for value in sorted(groups)]


def _many_ranges(name: str, reverse: bool) -> Command:
    @command(2, no_keys, list, name)
    def run(db: Keyspace, start: Any, end: Any, *words: Any) -> Any:
        given = to_options(words, _MANY_RANGES)
        query, selected = Query(start, end, given, reverse), _selected(db, given)
        if b"GROUPBY" in given:
            found = _grouped(query, selected, encode_all(given[b"GROUPBY"]))
        else:
            found = [(key, series.labels, query.rows(series)) for key, series in selected]
        replies = ((key, _shown(labels, given), list(rows)) for key, labels, rows in found)
        every = b"EXCLUDEEMPTY" not in given
        return ({_text(key): [labels, rows]} for key, labels, rows in replies if rows or every)

    return run


MRANGE, MREVRANGE = _many_ranges("TS.MRANGE", False), _many_ranges("TS.MREVRANGE", True)
