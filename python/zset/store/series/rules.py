"""Compaction rules, by which one series holds an aggregate of each bucket of another.

The two refer to each other weakly, and each knows its key. So a rule follows a rename, and lapses
once either series has left the database, with no work for the commands that delete keys.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from weakref import ref

import numpy as np

from zset.runs import Runs
from zset.store.arguments import INT_MAX, at_least, encode
from zset.store.errors import ResponseError, unsupported
from zset.store.keyspace import Keyspace
from zset.store.series.query import reduced, to_aggregator
from zset.store.series.samples import RECORD, SAMPLE, Series
from zset.store.series.words import to_time


@dataclass(slots=True)
class Rule:
    """`bucket` has the samples of the newest bucket, which the source's retention may not keep."""

    target: ref[Series]
    aggregator: bytes
    size: int
    align: int
    bucket: Series = field(default_factory=Series)

    def span(self, time: int) -> tuple[int, int]:
        """The first and the last time of a bucket."""
        start = time - (time - self.align) % self.size
        return max(start, 0), min(start + self.size - 1, INT_MAX)

    def aggregate(self, series: Series, low: int, high: int) -> float | None:
        """None if there are no samples, or if the result is beyond float64's range."""
        values = np.frombuffer(series.read(low, high), RECORD)["value"]
        if not len(values):
            return None
        [result] = reduced(self.aggregator, Runs(np.zeros(len(values), bool)), values)
        return float(result) if np.isfinite(result) else None

    def open_span(self) -> tuple[int, int] | None:
        return self.span(self.bucket.last()[0]) if self.bucket.chunks else None


def _present(db: Keyspace, reference: ref[Series] | None) -> Series | None:
    series = reference() if reference else None
    return series if series is not None and db.values.get(series.key) is series else None


def rules_of(db: Keyspace, series: Series) -> list[tuple[Rule, Series]]:
    """Each rule that has not lapsed, with its target."""
    found = [(rule, target) for rule in series.rules if (target := _present(db, rule.target))]
    series.rules = tuple(rule for rule, _ in found)
    return found


def rule_into(db: Keyspace, target: Series) -> tuple[Rule, Series] | None:
    """The rule that fills a series, with its source."""
    if source := _present(db, target.source):
        return next(((rule, source) for rule in source.rules if rule.target() is target), None)
    return None


def create_rule(db: Keyspace, source: Series, target: Series, *words: object) -> Rule:
    """The words are the aggregator, the size of a bucket, and a time at which one starts."""
    if encode(words[0]).lower() == b"twa":
        raise unsupported("the aggregator twa in a rule")
    size = at_least(1, words[1], "TSDB: bucketDuration must be greater than zero")
    rule = Rule(ref(target), to_aggregator(words[0]), size, to_time(words[2]))
    for refused, reason in (
        (source is target, "source key and destination key should be different"),
        (rule_into(db, source), "source key already has a source rule"),
        (rule_into(db, target), "destination key already has a src rule"),
        (rules_of(db, target), "destination key already has a dst rule"),
    ):
        if refused:
            raise ResponseError(f"TSDB: the {reason}")
    source.rules, target.source = (*source.rules, rule), ref(source)
    return rule


def _put(series: Series, time: int, value: float) -> None:
    latest = series.last()[0] if series.chunks else -1
    if time > latest:
        series.append(time, value)
    elif not 0 < series.retention < latest - time:
        series.upsert(time, value, lambda old, new: new)


def _write(db: Keyspace, rule: Rule, target: Series, samples: Series, time: int) -> None:
    """Give the target the aggregate of the bucket that a time is in."""
    low, high = rule.span(time)
    value = rule.aggregate(samples, low, high)
    if value is None:
        target.remove(low, low)
    else:
        _put(target, low, value)
    db.commit(target.key, target)


def after_add(db: Keyspace, series: Series, time: int) -> None:
    """A sample in a later bucket closes the open one. One in a closed bucket recomputes that."""
    value = SAMPLE.unpack(series.read(time, time))[1]
    for rule, target in rules_of(db, series):
        low, high = rule.span(time)
        # After a delete of the newest samples, the last bucket may be one that was closed already.
        if high < series.last()[0] or (not rule.bucket.chunks and target.read(low, low)):
            _write(db, rule, target, series, time)
            continue
        if (span := rule.open_span()) and span != (low, high):
            _write(db, rule, target, rule.bucket, span[0])
            rule.bucket = Series()
        _put(rule.bucket, time, value)


def after_delete(db: Keyspace, series: Series, low: int, high: int) -> None:
    """Remove the buckets within the range, and recompute the two at its ends."""
    for rule, target in rules_of(db, series):
        rule.bucket.remove(low, high)
        ends = [rule.span(time)[0] for time in (low, high)]
        ends = [start for start in ends if target.read(start, start)]
        if target.remove(low, high):
            db.commit(target.key, target)
        for start in ends:
            _write(db, rule, target, series, start)


def with_latest(db: Keyspace, target: Series) -> Series:
    """A view of a series that also has its rule's open bucket, as LATEST asks."""
    rule, _ = rule_into(db, target) or (None, None)
    span = rule and rule.open_span()
    if not (rule and span) or (target.chunks and target.last()[0] >= span[0]):
        return target
    value = rule.aggregate(rule.bucket, *span)
    if value is None:
        return target
    return replace(target, chunks=[*target.chunks, bytearray(SAMPLE.pack(span[0], value))])
