"""redis-py's methods for time series, which build the commands' words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from zset.store.arguments import (
    Value,
    Values,
    encode_all,
    flags,
    flattened,
    listed,
    named,
    optional,
)
from zset.store.command import Command
from zset.store.errors import DataError
from zset.store.missing import MissingSeriesCommands
from zset.store.namespace import Namespace
from zset.store.series import commands, labelled
from zset.store.series.words import Data, plain

Time = int | str | bytes


def _pair(word: bytes, **values: Any) -> list[Any]:
    """An option of two arguments, which come together or not at all."""
    given = [value for value in values.values() if value is not None]
    if len(given) == 1:
        raise DataError(" and ".join(values) + " must be set together")
    return [word, *given] if given else []


def _settings(
    retention: Any, labels: Mapping[Any, Any] | None, size: Any, policy: Any, time: Any, value: Any
) -> list[Any]:
    if (time is None) != (value is None):
        raise ValueError("ignore_max_time_diff and ignore_max_val_diff must be set together")
    words = named(retention=retention, chunk_size=size, duplicate_policy=policy)
    words += [] if time is None else [b"IGNORE", time, value]
    return plain(words if labels is None else [*words, b"LABELS", *flattened(labels.items())])


def _range_words(given: dict[str, Any]) -> list[Any]:
    """The words for the options that queries of one series and of many have in common."""
    words = [given["from_time"], given["to_time"]]
    words += flags(empty=given["empty"], latest=given["latest"])
    words += named(
        count=given["count"], align=given["align"], buckettimestamp=given["bucket_timestamp"]
    )
    if given["filter_by_ts"] is not None:
        words += b"FILTER_BY_TS", *given["filter_by_ts"]
    words += _pair(
        b"FILTER_BY_VALUE",
        filter_by_min_value=given["filter_by_min_value"],
        filter_by_max_value=given["filter_by_max_value"],
    )
    if (names := given["aggregation_type"]) is not None:
        words += b"AGGREGATION", b",".join(encode_all(listed(names))), given["bucket_size_msec"]
    return plain(words)


def _selection(filters: Values, with_labels: bool, select_labels: Values | None) -> list[Any]:
    names = [] if select_labels is None else encode_all(listed(select_labels))
    if with_labels and names:
        raise DataError("with_labels and select_labels cannot be provided together.")
    words = [b"SELECTED_LABELS", *map(Data, names)] if names else flags(withlabels=with_labels)
    return [*words, b"FILTER", *map(Data, encode_all(listed(filters)))]


def _one_range(command: Command, doc: str) -> Any:
    def method(
        self: SeriesCommands,
        key: Value,
        from_time: Time,
        to_time: Time,
        count: int | None = None,
        aggregation_type: str | list[str] | None = None,
        bucket_size_msec: int = 0,
        filter_by_ts: Iterable[int] | None = None,
        filter_by_min_value: float | None = None,
        filter_by_max_value: float | None = None,
        align: Time | None = None,
        latest: bool = False,
        bucket_timestamp: str | None = None,
        empty: bool = False,
    ) -> Any:
        return self._run(command, (key, *_range_words(locals())), list)

    method.__doc__ = doc
    return method


def _many_ranges(command: Command, doc: str) -> Any:
    def method(
        self: SeriesCommands,
        from_time: Time,
        to_time: Time,
        filters: Values,
        count: int | None = None,
        aggregation_type: str | list[str] | None = None,
        bucket_size_msec: int = 0,
        with_labels: bool = False,
        filter_by_ts: Iterable[int] | None = None,
        filter_by_min_value: float | None = None,
        filter_by_max_value: float | None = None,
        groupby: str | None = None,
        reduce: str | None = None,
        select_labels: Values | None = None,
        align: Time | None = None,
        latest: bool = False,
        bucket_timestamp: str | None = None,
        empty: bool = False,
        exclude_empty: bool = False,
    ) -> Any:
        words = _range_words(locals()) + flags(excludeempty=exclude_empty)
        words += _selection(filters, with_labels, select_labels)
        if _pair(b"GROUPBY", groupby=groupby, reduce=reduce):
            words += b"GROUPBY", groupby, b"REDUCE", reduce
        return self._run(command, words, labelled.as_ranges)

    method.__doc__ = doc
    return method


def _incrementer(command: Command, doc: str) -> Any:
    def method(
        self: SeriesCommands,
        key: Value,
        value: float,
        timestamp: Time | None = None,
        retention_msecs: int | None = None,
        uncompressed: bool = False,
        labels: Mapping[Any, Value] | None = None,
        chunk_size: int | None = None,
        duplicate_policy: str | None = None,
        ignore_max_time_diff: int | None = None,
        ignore_max_val_diff: float | None = None,
    ) -> Any:
        ignore = ignore_max_time_diff, ignore_max_val_diff
        words = _settings(retention_msecs, labels, chunk_size, duplicate_policy, *ignore)
        return self._run(command, plain([key, value, *named(timestamp=timestamp)]) + words)

    method.__doc__ = doc
    return method


class SeriesCommands(Namespace, MissingSeriesCommands):
    """The commands on time series that `Store.ts()` returns, as in redis-py.

    A series is a list of samples, each a (timestamp, value). Timestamps are whole milliseconds and
    not negative. The options `uncompressed` and `chunk_size` are accepted, but have no effect on
    storage.

    >>> ts = zset.Store().ts()
    >>> ts.add("t:1", 1000, 20.5, labels={"room": "a"})
    1000
    >>> ts.mrange("-", "+", ["room=a"])
    [{'t:1': [{}, [(1000, 20.5)]]}]
    """

    def create(
        self,
        key: Value,
        retention_msecs: int | None = None,
        uncompressed: bool = False,
        labels: Mapping[Any, Value] | None = None,
        chunk_size: int | None = None,
        duplicate_policy: str | None = None,
        ignore_max_time_diff: int | None = None,
        ignore_max_val_diff: float | None = None,
    ) -> Any:
        """Create an empty series. The key must not exist. O(labels).

        - `retention_msecs`: drop samples that are more than this much older than the newest. The
          default, 0, keeps all.
        - `labels`: names and values by which `queryindex`, `mget` and `mrange` find the series.
        - `duplicate_policy`: what a second sample at the same timestamp does. "block", the default,
          refuses it; "first", "last", "min", "max" and "sum" combine the two.
        - `ignore_max_time_diff`, `ignore_max_val_diff`: under the policy "last", skip a sample that
          is this close to the newest in both time and value.

        >>> zset.Store().ts().create("t", retention_msecs=60_000, labels={"room": "a"})
        True
        """
        ignore = ignore_max_time_diff, ignore_max_val_diff
        words = _settings(retention_msecs, labels, chunk_size, duplicate_policy, *ignore)
        return self._run(commands.CREATE, (key, *words))

    def alter(
        self,
        key: Value,
        retention_msecs: int | None = None,
        labels: Mapping[Any, Value] | None = None,
        chunk_size: int | None = None,
        duplicate_policy: str | None = None,
        ignore_max_time_diff: int | None = None,
        ignore_max_val_diff: float | None = None,
    ) -> Any:
        """Change some of the settings of `create`. `labels` replaces all the labels. O(labels).

        >>> ts = zset.Store().ts()
        >>> ts.create("t"), ts.alter("t", labels={"room": "b"}), ts.queryindex(["room=b"])
        (True, True, ['t'])
        """
        ignore = ignore_max_time_diff, ignore_max_val_diff
        words = _settings(retention_msecs, labels, chunk_size, duplicate_policy, *ignore)
        return self._run(commands.ALTER, (key, *words))

    def add(
        self,
        key: Value,
        timestamp: Time,
        value: float | str,
        retention_msecs: int | None = None,
        uncompressed: bool = False,
        labels: Mapping[Any, Value] | None = None,
        chunk_size: int | None = None,
        duplicate_policy: str | None = None,
        ignore_max_time_diff: int | None = None,
        ignore_max_val_diff: float | None = None,
        on_duplicate: str | None = None,
    ) -> Any:
        """Add a sample, creating the series if needed, and return its timestamp.

        A `timestamp` of "*" means now. The settings are those of `create`, and apply only to a new
        series; `on_duplicate` overrides the duplicate policy for this call. It takes O(1), or
        O(log n) for a sample that is older than the newest.

        >>> ts = zset.Store().ts()
        >>> ts.add("t", 5, 1), ts.add("t", 5, 2, on_duplicate="sum"), ts.get("t")
        (5, 5, (5, 3.0))
        """
        words = [key, timestamp, value]
        if type(timestamp) is not int or type(value) is not float:
            words = plain(words)
        if on_duplicate is not None:
            words += b"ON_DUPLICATE", on_duplicate
        settings = retention_msecs, labels, chunk_size, duplicate_policy
        ignore = ignore_max_time_diff, ignore_max_val_diff
        if labels is not None or settings + ignore != (None,) * 6:
            words += _settings(*settings, *ignore)
        return self._run(commands.ADD, words)

    def madd(self, ktv_tuples: Iterable[tuple[Value, Time, float | str]]) -> Any:
        """Add many (key, timestamp, value) samples to series that already exist.

        It returns a list with each sample's timestamp, or with the error for a sample that was
        refused. It takes O(m), or O(m log n) for samples that are older than the newest.

        >>> ts = zset.Store().ts()
        >>> ts.create("t"), ts.madd([("t", 1, 0.5), ("t", 2, 1.5)])
        (True, [1, 2])
        """
        triples = [*map(tuple, ktv_tuples)]
        if set(map(len, triples)) - {3}:
            raise DataError("madd takes (key, timestamp, value) triples")
        return self._run(commands.MADD, plain(flattened(triples)))

    incrby = _incrementer(
        commands.INCRBY,
        """Add a sample that is the newest value plus `value`, and return its timestamp. O(1).

        `timestamp` defaults to now, and must not be before the newest sample. The settings are
        those of `create`, and apply only to a new series.

        >>> ts = zset.Store().ts()
        >>> ts.incrby("t", 2, timestamp=5), ts.incrby("t", 3, timestamp=6), ts.get("t")
        (5, 6, (6, 5.0))
        """,
    )
    decrby = _incrementer(
        commands.DECRBY,
        """Add a sample that is the newest value minus `value`. See `incrby`. O(1).

        >>> ts = zset.Store().ts()
        >>> ts.decrby("t", 2, timestamp=5), ts.get("t")
        (5, (5, -2.0))
        """,
    )

    def createrule(
        self,
        source_key: Value,
        dest_key: Value,
        aggregation_type: str,
        bucket_size_msec: int,
        align_timestamp: int | None = None,
    ) -> Any:
        """Downsample one series into another, for the samples that are added from now on. O(1).

        Samples of `source_key` are grouped into buckets of `bucket_size_msec`, of which one starts
        at `align_timestamp`. When a sample starts a new bucket, the previous one's aggregate, such
        as its "avg", is added to `dest_key`. Both series must exist.

        >>> ts = zset.Store().ts()
        >>> ts.create("t"), ts.create("sums"), ts.createrule("t", "sums", "sum", 10)
        (True, True, True)
        >>> _ = ts.madd([("t", 1, 2), ("t", 2, 3), ("t", 11, 7)])
        >>> ts.get("sums"), ts.get("sums", latest=True)
        ((0, 5.0), (10, 7.0))
        """
        rule = b"AGGREGATION", aggregation_type, bucket_size_msec, *optional(align_timestamp)
        return self._run(commands.CREATERULE, plain((source_key, dest_key, *rule)))

    def deleterule(self, source_key: Value, dest_key: Value) -> Any:
        """Remove a rule that `createrule` made. Both series stay. O(the source's rules).

        >>> ts = zset.Store().ts()
        >>> _ = ts.create("t"), ts.create("sums"), ts.createrule("t", "sums", "sum", 10)
        >>> ts.deleterule("t", "sums")
        True
        """
        return self._run(commands.DELETERULE, (source_key, dest_key))

    def get(self, key: Value, latest: bool = False) -> Any:
        """Return the newest (timestamp, value), or None if the series is empty. O(1).

        With `latest`, the destination of a rule also reports the bucket that is still open.

        >>> ts = zset.Store().ts()
        >>> ts.add("t", 9, 1), ts.add("t", 5, 2), ts.get("t")
        (9, 5, (9, 1.0))
        """
        return self._run(commands.GET, (key, b"LATEST") if latest else (key,))

    def delete(self, key: Value, from_time: Time, to_time: Time) -> Any:
        """Remove the samples in a range, ends included, and return how many. O(log n + m).

        >>> ts = zset.Store().ts()
        >>> ts.add("t", 5, 1), ts.delete("t", 0, 5), ts.get("t")
        (5, 1, None)
        """
        return self._run(commands.DEL, plain((key, from_time, to_time)))

    range = _one_range(
        commands.RANGE,
        """List the (timestamp, value) samples in a range, oldest first. O(log n + samples read).

        Both ends are included, and "-" and "+" mean no bound.

        - `count`: the most rows to return.
        - `aggregation_type`, `bucket_size_msec`: return one row for each bucket of this length,
          with an aggregate such as "avg", "sum", "min" or "max", or a list of them.
        - `filter_by_ts`, `filter_by_min_value`, `filter_by_max_value`: use only the samples at
          these timestamps, or with values in this range.
        - `align`: a timestamp at which a bucket starts, or "start" or "end" of the range.
        - `bucket_timestamp`: report a bucket's start ("-"), middle ("~") or end ("+").
        - `empty`: also report buckets that have no samples.
        - `latest`: as for `get`.

        >>> ts = zset.Store().ts()
        >>> _ = [ts.add("t", time, time) for time in (1, 3, 12)]
        >>> ts.range("t", "-", "+", aggregation_type="avg", bucket_size_msec=10)
        [(0, 2.0), (10, 12.0)]
        """,
    )
    revrange = _one_range(
        commands.REVRANGE,
        """Like `range`, but newest first. O(log n + samples read).

        >>> ts = zset.Store().ts()
        >>> _ = [ts.add("t", time, time) for time in (1, 3, 12)]
        >>> ts.revrange("t", "-", "+", count=2)
        [(12, 12.0), (3, 3.0)]
        """,
    )
    mrange = _many_ranges(
        labelled.MRANGE,
        """Run `range` on every series whose labels pass `filters`. See `queryindex`.

        It returns a list of `{key: [labels, samples]}`. The labels are empty unless `with_labels`
        or `select_labels` asks for them. `groupby` and `reduce` merge the series that have the same
        value for a label, and `exclude_empty` omits series with no samples in the range. It takes
        O(a `range` on each series).

        >>> ts = zset.Store().ts()
        >>> _ = [ts.add(key, 5, 1, labels={"room": "a"}) for key in "xy"]
        >>> ts.mrange("-", "+", ["room=a"], groupby="room", reduce="sum")
        [{'room=a': [{}, [(5, 2.0)]]}]
        """,
    )
    mrevrange = _many_ranges(
        labelled.MREVRANGE,
        """Like `mrange`, but newest first. O(a `revrange` on each series).

        >>> ts = zset.Store().ts()
        >>> _ = [ts.add("t", time, 1, labels={"room": "a"}) for time in (1, 2)]
        >>> ts.mrevrange("-", "+", ["room=a"], with_labels=True)
        [{'t': [{'room': 'a'}, [(2, 1.0), (1, 1.0)]]}]
        """,
    )

    def mget(
        self,
        filters: Values,
        with_labels: bool = False,
        select_labels: Values | None = None,
        latest: bool = False,
    ) -> Any:
        """Return the newest sample of every series whose labels pass `filters`.

        The result is a list of `{key: [labels, timestamp, value]}`. The options are those of
        `mrange`. It takes O(the cost of `queryindex`).

        >>> ts = zset.Store().ts()
        >>> ts.add("t", 5, 1, labels={"room": "a"}), ts.mget(["room=a"])
        (5, [{'t': [{}, 5, 1.0]}])
        """
        words = flags(latest=latest) + _selection(filters, with_labels, select_labels)
        return self._run(labelled.MGET, words, labelled.as_newest)

    def queryindex(self, filters: Values) -> Any:
        """List the keys of the series whose labels pass every filter, in sorted order.

        A filter is "label=value", "label=(a,b)", "label!=value", "label=" (absent) or "label!="
        (present). At least one must be of the first two kinds. It takes O(the series that the most
        selective filter passes).

        >>> ts = zset.Store().ts()
        >>> ts.create("t", labels={"room": "a"}), ts.queryindex(["room=(a,b)", "floor!=2"])
        (True, ['t'])
        """
        return self._run(labelled.QUERYINDEX, listed(filters), labelled.as_keys)
