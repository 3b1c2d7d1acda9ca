"""Commands on the time series that pass filters on their labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from zset.runs import Runs
from zset.store.arguments import Options, encode_all
from zset.store.command import Command, command, no_keys
from zset.store.errors import SYNTAX, ResponseError
from zset.store.keyspace import Keyspace
from zset.store.series.commands import as_asked
from zset.store.series.labels import Labels
from zset.store.series.query import OPTIONS, Query, Rows, reduced, to_aggregator
from zset.store.series.samples import Series
from zset.store.series.words import LIST, to_options

_SELECTION = {b"LATEST": 0, b"WITHLABELS": 0, b"SELECTED_LABELS": LIST, b"FILTER": LIST}
_MANY_RANGES = OPTIONS | _SELECTION | {b"EXCLUDEEMPTY": 0, b"GROUPBY": 3}


class Entry(NamedTuple):
    """A series or a group in a reply. Replies are iterators, which are never decoded."""

    key: bytes
    labels: dict[bytes, bytes | None]
    samples: Sequence[Any]  # For TS.MGET, the one sample's time and value, or nothing.
    details: Sequence[dict[bytes, list[bytes]]] = ()  # Only RESP3 has these,
    more_labels: Sequence[tuple[bytes, bytes]] = ()  # and only RESP2 these.


# redis-py gives the keys and labels as str, whatever its options.


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _text_labels(entry: Entry) -> dict[str, str | None]:
    return {_text(name): _text(value) if value else None for name, value in entry.labels.items()}


def as_keys(keys: Iterable[bytes]) -> list[str]:
    return [*map(_text, keys)]


def as_newest(entries: Iterable[Entry]) -> list[Any]:
    return [{_text(e.key): [_text_labels(e), *(e.samples or (None, None))]} for e in entries]


def as_ranges(entries: Iterable[Entry]) -> list[Any]:
    return [{_text(entry.key): [_text_labels(entry), entry.samples]} for entry in entries]


def _selected(db: Keyspace, given: Options) -> list[tuple[bytes, Series]]:
    if b"WITHLABELS" in given and b"SELECTED_LABELS" in given:
        raise ResponseError("TSDB: cannot accept WITHLABELS and SELECTED_LABELS together")
    keys = db.labels.matching(encode_all(given.get(b"FILTER", ())))
    return [(key, as_asked(db, db.values[key], given)) for key in keys]


def _shown(labels: Labels, given: Options) -> dict[bytes, bytes | None]:
    names = labels if b"WITHLABELS" in given else encode_all(given.get(b"SELECTED_LABELS", ()))
    return {name: labels.get(name) for name in names}


@command(1, no_keys, as_keys, "TS.QUERYINDEX")
def QUERYINDEX(db: Keyspace, *filters: Any) -> Iterator[bytes]:
    return iter(db.labels.matching(encode_all(filters)))


@command(2, no_keys, as_newest, "TS.MGET")
def MGET(db: Keyspace, *words: Any) -> Iterator[Entry]:
    given = to_options(words, _SELECTION)
    selected = _selected(db, given)
    return iter([Entry(key, _shown(one.labels, given), one.last() or ()) for key, one in selected])


def _merged(query: Query, reducer: bytes, group: Iterable[Series]) -> Rows:
    columns = [*map(query.columns, group)]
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


def _grouped(query: Query, selected: list[tuple[bytes, Series]], given: Options) -> Iterator[Entry]:
    name, word, reducer = encode_all(given[b"GROUPBY"])
    reducer = to_aggregator(reducer)
    if word.upper() != b"REDUCE" or len(query.aggregators) > 1:
        raise ResponseError(SYNTAX)
    if reducer in (b"first", b"last", b"twa"):
        raise ResponseError("TSDB: Invalid reducer type")
    groups: dict[bytes, dict[bytes, Series]] = {}
    for key, series in selected:
        if name in series.labels:
            groups.setdefault(series.labels[name], {})[key] = series
    for value, group in sorted(groups.items()):
        more_labels = [(b"__reducer__", reducer), (b"__source__", b",".join(group))]
        yield Entry(
            name + b"=" + value,
            _shown({name: value}, given),
            list(_merged(query, reducer, group.values())),
            [{b"reducers": [reducer]}, {b"sources": list(group)}],
            more_labels if b"WITHLABELS" in given else (),
        )


def _many_ranges(name: str, reverse: bool) -> Command:
    @command(2, no_keys, as_ranges, name)
    def run(db: Keyspace, start: Any, end: Any, *words: Any) -> Iterator[Entry]:
        given = to_options(words, _MANY_RANGES)
        query, selected = Query(start, end, given, reverse), _selected(db, given)
        if b"GROUPBY" in given:
            entries = list(_grouped(query, selected, given))
        else:
            details = [{b"aggregators": query.aggregators}]
            entries = [
                Entry(key, _shown(series.labels, given), list(query.rows(series)), details)
                for key, series in selected
            ]
        return (entry for entry in entries if entry.samples or b"EXCLUDEEMPTY" not in given)

    return run


MRANGE, MREVRANGE = _many_ranges("TS.MRANGE", False), _many_ranges("TS.MREVRANGE", True)
