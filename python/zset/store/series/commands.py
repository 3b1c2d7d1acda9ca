"""Commands on time series that are named by their keys."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from zset.store.arguments import (
    Options,
    encode,
    encode_all,
    flattened,
    to_choice,
    to_int,
    to_pairs,
    to_text,
)
from zset.store.command import Command, command, two_keys
from zset.store.errors import WRONG_TYPE, ResponseError, unsupported, wrong_arity
from zset.store.keyspace import Keyspace
from zset.store.series import rules
from zset.store.series.labels import require_labels
from zset.store.series.query import OPTIONS, Query, Rows
from zset.store.series.samples import Series
from zset.store.series.words import LIST, is_sign, to_options, to_span, to_time, to_value

_SETTINGS = {b"RETENTION": 1, b"CHUNK_SIZE": 1, b"DUPLICATE_POLICY": 1, b"IGNORE": 2}
_SETTINGS |= {b"ENCODING": 1, b"LABELS": LIST}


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
    if b"CHUNK_SIZE" in given:
        size = settings["chunk_size"] = to_int(given[b"CHUNK_SIZE"], "TSDB: invalid CHUNK_SIZE")
        if size % 8 or not 48 <= size <= 2**20:
            raise ResponseError("TSDB: CHUNK_SIZE must be a multiple of 8 from 48 to 1048576")
    if b"ENCODING" in given:
        to_choice(given[b"ENCODING"], b"COMPRESSED", b"UNCOMPRESSED")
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
    series = Series(**settings, key=key)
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
    if series.rules:
        rules.after_add(db, series, time)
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
        rules.after_delete(db, series, *span)
        db.commit(key, series)
    return count


def _incrementer(name: str, sign: int) -> Command:
    @command(name=name)
    def run(db: Keyspace, key: Any, amount: Any, *words: Any) -> int:
        key, amount = encode(key), sign * to_value(amount)
        given = to_options(words, _SETTINGS | {b"TIMESTAMP": 1})
        settings, time = to_settings(given), _to_sample_time(db, given.get(b"TIMESTAMP", b"*"))
        series = _open(db, key) if key in db.values else _create(db, key, settings)
        latest, value = series.last() or (0, 0.0)
        if time < latest:
            raise ResponseError(
                "TSDB: timestamp must be equal to or higher than the maximum existing timestamp"
            )
        return _add(db, key, series, time, to_value(value + amount), b"LAST")

    return run


INCRBY, DECRBY = _incrementer("TS.INCRBY", 1), _incrementer("TS.DECRBY", -1)


@command(3, two_keys, name="TS.CREATERULE")
def CREATERULE(db: Keyspace, source: Any, target: Any, *words: Any) -> bool:
    if len(words) > 4:
        raise wrong_arity("ts.createrule")
    to_choice(words[0], b"AGGREGATION")
    both = _open(db, encode(source)), _open(db, encode(target))
    rules.create_rule(db, *both, *words[1:], 0)
    for series in both:
        db.commit(series.key, series)
    return True


@command(keys=two_keys, name="TS.DELETERULE")
def DELETERULE(db: Keyspace, source: Any, target: Any) -> bool:
    source, target = _open(db, encode(source)), _open(db, encode(target))
    kept = tuple(rule for rule in source.rules if rule.target() is not target)
    if len(kept) == len(source.rules):
        raise ResponseError("TSDB: compaction rule does not exist")
    source.rules, target.source = kept, None
    for series in source, target:
        db.commit(series.key, series)
    return True


def as_asked(db: Keyspace, series: Series, given: Options) -> Series:
    return rules.with_latest(db, series) if b"LATEST" in given else series


@command(name="TS.GET")
def GET(db: Keyspace, key: Any, *words: Any) -> Any:
    given = to_options(words, {b"LATEST": 0}) if words else {}
    return as_asked(db, _open(db, encode(key)), given).last()


@command(bare=flattened, name="TS.INFO")
def INFO(db: Keyspace, key: Any, *words: Any) -> list[tuple[bytes, Any]]:
    if words:
        raise unsupported(f"TS.INFO {to_text(words[0])}")
    series = _open(db, encode(key))
    fed_by = rules.rule_into(db, series)
    feeds = [
        [target.key, rule.size, rule.aggregator.upper(), rule.align]
        for rule, target in rules.rules_of(db, series)
    ]
    return [
        (b"totalSamples", series.count()),
        (b"memoryUsage", series.nbytes),
        (b"firstTimestamp", (series.first() or [0])[0]),
        (b"lastTimestamp", (series.last() or [0])[0]),
        (b"retentionTime", series.retention),
        (b"chunkCount", len(series.chunks)),
        (b"chunkSize", series.chunk_size),
        (b"chunkType", b"uncompressed"),
        (b"duplicatePolicy", series.policy.lower()),
        (b"labels", [*map(list, series.labels.items())]),
        (b"sourceKey", fed_by and fed_by[1].key),
        (b"rules", feeds),
        (b"ignoreMaxTimeDiff", series.ignore[0]),
        (b"ignoreMaxValDiff", series.ignore[1]),
    ]


def _one_range(name: str, reverse: bool) -> Command:
    @command(bare=list, name=name)
    def run(db: Keyspace, key: Any, start: Any, end: Any, *words: Any) -> Rows:
        given = to_options(words, OPTIONS)
        return Query(start, end, given, reverse).rows(as_asked(db, _open(db, encode(key)), given))

    return run


RANGE, REVRANGE = _one_range("TS.RANGE", False), _one_range("TS.REVRANGE", True)
