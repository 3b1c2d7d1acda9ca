"""One range query of time series: its filters, its buckets and its count."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from zset.runs import Runs
from zset.store.arguments import INT_MAX, Options, at_least, encode, to_float
from zset.store.errors import ResponseError, unsupported
from zset.store.series.samples import RECORD, SAMPLE, Series
from zset.store.series.words import LIST, to_span, to_time

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_BUCKETS = 10_000_000  # With EMPTY, whose reply is not bounded by the samples.

OPTIONS = {b"LATEST": 0, b"FILTER_BY_TS": LIST, b"FILTER_BY_VALUE": 2, b"COUNT": 1, b"ALIGN": 1}
OPTIONS |= {b"AGGREGATION": 2, b"BUCKETTIMESTAMP": 1, b"EMPTY": 0}

AGGREGATORS: dict[bytes, Callable[..., Any]] = {
    b"avg": Runs.mean,
    b"sum": Runs.sum,
    b"min": Runs.min,
    b"max": Runs.max,
    b"range": Runs.range,
    b"count": Runs.count,
    b"first": Runs.first,
    b"last": Runs.last,
    b"std.p": partial(Runs.deviation, sample=False),
    b"std.s": partial(Runs.deviation, sample=True),
    b"var.p": partial(Runs.variance, sample=False),
    b"var.s": partial(Runs.variance, sample=True),
}
_HALVES = {b"-": 0, b"start": 0, b"low": 0, b"~": 1, b"mid": 1, b"+": 2, b"end": 2, b"high": 2}

Rows = Iterator[tuple[Any, ...]]


def to_aggregator(word: Any) -> bytes:
    name = encode(word).lower()
    if name in (b"countnan", b"countall"):
        raise unsupported(f"the aggregator {name.decode()}")
    if name not in AGGREGATORS and name != b"twa":
        known = b", ".join([*AGGREGATORS, b"twa"]).decode()
        raise ResponseError(f"TSDB: Unknown aggregation type: use one of {known}")
    return name


def reduced(name: bytes, runs: Runs, values: NDArray[Any]) -> NDArray[np.float64]:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(AGGREGATORS[name](runs, values), float)


class Query:
    def __init__(self, start: Any, end: Any, given: Options, reverse: bool) -> None:
        self.low, self.high = to_span(start, end)
        self.reverse = reverse
        self.count = self.times = self.bounds = None
        self.aggregators: list[bytes] = []
        if b"COUNT" in given:
            self.count = at_least(1, given[b"COUNT"], "TSDB: Invalid COUNT value")
        if b"FILTER_BY_TS" in given:
            self.times = sorted({*map(to_time, given[b"FILTER_BY_TS"])})
        if b"FILTER_BY_VALUE" in given:
            message = "TSDB: Couldn't parse MIN or MAX"
            self.bounds = [to_float(bound, message) for bound in given[b"FILTER_BY_VALUE"]]
        if b"AGGREGATION" in given:
            self._take_buckets(given, {b"-": start, b"start": start, b"+": end, b"end": end})
        elif needless := given.keys() & {b"ALIGN", b"BUCKETTIMESTAMP", b"EMPTY"}:
            raise ResponseError(f"TSDB: {min(needless).decode()} can only be used with AGGREGATION")

    def _take_buckets(self, given: Options, ends: dict[bytes, Any]) -> None:
        names, size = given[b"AGGREGATION"]
        self.aggregators = [*map(to_aggregator, encode(names).split(b","))]
        self.size = at_least(1, size, "TSDB: bucketDuration must be greater than zero")
        align = given.get(b"ALIGN", 0)
        message = "ALIGN must be a timestamp, or an end of the range that is given as one"
        self.origin = to_time(ends.get(encode(align).lower(), align), message) % self.size
        halves = _HALVES.get(encode(given.get(b"BUCKETTIMESTAMP", b"-")).lower())
        if halves is None:
            raise ResponseError("TSDB: unknown BUCKETTIMESTAMP parameter")
        self.shift = self.size * halves // 2
        self.empty = b"EMPTY" in given
        if self.empty and b"twa" in self.aggregators:
            raise unsupported("the aggregator twa with EMPTY")

    def rows(self, series: Series) -> Rows:
        """The reply. It holds no part of the series, so it can be made after the command."""
        if not (self.aggregators or self.bounds or self.reverse or self.times is not None):
            return SAMPLE.iter_unpack(series.read(self.low, self.high, self.count))
        return self.as_rows(*self.columns(series))

    def as_rows(self, *columns: NDArray[Any]) -> Rows:
        step = -1 if self.reverse else 1
        return zip(*[column[::step][: self.count].tolist() for column in columns])

    def columns(self, series: Series) -> list[NDArray[Any]]:
        """Times and values, oldest first. With COUNT, at least the samples that it needs."""
        if self.aggregators and self.empty:
            return self._every_bucket(series)
        samples = self._enough(series, self.low, self.high, self.count, self.reverse)
        if not self.aggregators or not len(samples):
            return [samples["time"], samples["value"]]
        runs = Runs(self._bucket(samples["time"]))
        values = [
            self._time_weighted(series, samples, runs)
            if name == b"twa"
            else reduced(name, runs, samples["value"])
            for name in self.aggregators
        ]
        return [self._labels(runs.keys), *values]

    def _time_weighted(self, series: Series, samples: NDArray[Any], runs: Runs) -> NDArray[Any]:
        """The mean height of the line through the samples, over each bucket's part of the range."""
        first, last = int(samples["time"][0]), int(samples["time"][-1])
        before = self._nearest(series, 0, first - 1, True)
        line = np.concatenate([before, samples, self._nearest(series, last + 1, INT_MAX, False)])
        times, values = (line["time"] - first).astype(float), line["value"]
        starts = (runs.keys * self.size + self.origin - first).astype(float)
        low, high = max(times[0], self.low - first), min(times[-1], self.high - first)
        starts, stops = starts.clip(low, high), (starts + self.size).clip(low, high)
        knots = np.union1d(times, [starts, stops])
        heights = np.interp(knots, times, values)
        areas = np.append(np.diff(knots) * (heights[:-1] / 2 + heights[1:] / 2), 0)
        totals = np.add.reduceat(areas, knots.searchsorted(np.ravel([starts, stops], "F")))[::2]
        means: NDArray[Any] = np.interp(starts, times, values)
        np.divide(totals, stops - starts, out=means, where=stops > starts)
        return means

    def _nearest(self, series: Series, low: int, high: int, reverse: bool) -> NDArray[Any]:
        """The first sample of a range that passes the filters, or its last, or none."""
        samples = self._enough(series, low, high, 1, reverse, by_bucket=False)
        return samples[-1:] if reverse else samples[:1]

    def _bucket(self, time: Any) -> Any:
        return (time - self.origin) // self.size

    def _labels(self, buckets: NDArray[np.int64]) -> NDArray[np.uint64]:
        """The first bucket starts at 0 at the earliest, and the last may end beyond int64."""
        starts = np.maximum(buckets * self.size + self.origin, 0)
        return starts.astype(np.uint64) + np.uint64(self.shift)

    def _enough(
        self,
        series: Series,
        low: int,
        high: int,
        count: int | None,
        reverse: bool,
        by_bucket: bool = True,
    ) -> NDArray[Any]:
        """The samples that pass the filters, from one end, until they make `count` whole rows."""
        most = count
        while True:
            if self.times is None:
                packed = series.read(low, high, most, reverse)
            else:
                packed = b"".join(series.read(at, at) for at in self.times if low <= at <= high)
            samples = np.frombuffer(packed, RECORD)
            exhausted = len(samples) != most or self.times is not None
            if self.bounds:
                values = samples["value"]
                samples = samples[(values >= self.bounds[0]) & (values <= self.bounds[1])]
            if exhausted or most is None or count is None:
                return samples
            whole = len(samples)
            if self.aggregators and by_bucket:
                whole = int(np.count_nonzero(np.diff(self._bucket(samples["time"]))))
            if whole >= count:
                return samples
            most = max(4 * most, 256)

    def _every_bucket(self, series: Series) -> list[NDArray[Any]]:
        """The buckets of the range that have a sample, or have one somewhere on each side."""
        low, high = self.low, self.high
        if not len(self._nearest(series, 0, low, True)):
            low = int([*self._nearest(series, low, high, False)["time"], high + 1][0])
        if not len(self._nearest(series, high, INT_MAX, False)):
            high = int([*self._nearest(series, low, high, True)["time"], -1][0])
        if low > high:
            return [np.empty(0, np.uint64), np.empty(0)]
        first, last = self._bucket(low), self._bucket(high)
        count = max(0, min(last - first + 1, self.count or last - first + 1))
        if count > MAX_BUCKETS:
            raise ResponseError(
                f"TSDB: EMPTY would give {count:,} buckets, over {MAX_BUCKETS:,}; "
                "use a shorter range or larger buckets"
            )
        first = last - count + 1 if self.reverse else first
        start = first * self.size + self.origin
        low, high = max(self.low, start), min(self.high, start + count * self.size - 1)
        samples = self._enough(series, low, high, None, False)
        columns = [
            np.full(count, 0.0 if name in (b"sum", b"count") else np.nan)
            for name in self.aggregators
        ]
        runs = Runs(self._bucket(samples["time"]) - first) if len(samples) else None
        for name, column in zip(self.aggregators, columns):
            if runs:
                column[runs.keys] = reduced(name, runs, samples["value"])
            if name == b"last":
                before = self._nearest(series, 0, low - 1, True)["value"]
                known = np.concatenate([before if len(before) else [np.nan], column])
                sources = np.where(np.isnan(known), 0, np.arange(count + 1))
                column[:] = known[np.maximum.accumulate(sources)[1:]]
        return [self._labels(np.arange(count) + first), *columns]
