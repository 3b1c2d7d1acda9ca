"""Finding and repairing the differences between an index and the data that it indexes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from zset.indexes.base import Index, _SavedByColumn
from zset.patterns.autocomplete import Autocomplete
from zset.patterns.leaderboard import Leaderboard
from zset.sorted_set import SortedSet

PAGE = 4096

_ABSENT = object()


class Report(NamedTuple):
    """The ids that were only in the source, that differed, and that were only in the index.

    It is true if there were any.
    """

    missing: list[Any]
    stale: list[Any]
    orphaned: list[Any]

    def __bool__(self) -> bool:
        return any(self)


def _pages(ids: Iterable[Any]) -> Iterator[list[Any]]:
    rest = iter(ids)
    while page := list(islice(rest, PAGE)):
        yield [id.item() if isinstance(id, (np.integer, np.character)) else id for id in page]


def _blank_like(index: MutableMapping[Any, Any]) -> MutableMapping[Any, Any]:
    """An empty mapping that converts and refuses values as the index does."""
    if isinstance(index, _SavedByColumn):
        blank = type(index).__new__(type(index))
        blank._initialise(index.id_type, **index._options())
        return blank
    if isinstance(index, SortedSet):
        return SortedSet(score_type=index.score_type, id_type=index.id_type)
    return Leaderboard(id_type=index.id_type) if isinstance(index, Leaderboard) else {}


def _fetch(source: Mapping[Any, Any], ids: list[Any]) -> dict[Any, Any]:
    return {id: value for id in ids if (value := source.get(id, _ABSENT)) is not _ABSENT}


def _ids_of(mapping: Mapping[Any, Any]) -> Iterable[Any]:
    """A copy where that is one step, so that changes made meanwhile do no harm."""
    if isinstance(mapping, Index):
        return mapping.to_arrays()[0]
    return list(mapping) if isinstance(mapping, dict) else mapping.keys()


def _stage(blank: MutableMapping[Any, Any], values: dict[Any, Any], strict: bool) -> None:
    """Make `blank` hold just these values. One that it cannot is left out, unless `strict`."""
    blank.clear()
    try:
        if values:
            blank.update(values)
    except (TypeError, ValueError):
        for id, value in values.items():
            try:
                blank[id] = value
            except (TypeError, ValueError) as error:
                if strict:
                    kind = TypeError if isinstance(error, TypeError) else ValueError
                    raise kind(f"the index cannot hold source[{id!r}]: {error}") from None


def _compare(
    index: MutableMapping[Any, Any], source: Mapping[Any, Any], ids: Iterable[Any], strict: bool
) -> Report:
    report, wanted = Report([], [], []), _blank_like(index)
    for page in _pages(ids):
        values = _fetch(source, page)
        _stage(wanted, values, strict)
        for id in page:
            held = index.get(id, _ABSENT)
            if held is _ABSENT:
                if id in values:
                    report.missing.append(id)
            elif id not in values:
                report.orphaned.append(id)
            elif held != wanted.get(id, _ABSENT):
                report.stale.append(id)
    return report


def _repair(index: MutableMapping[Any, Any], source: Mapping[Any, Any], report: Report) -> None:
    for page in _pages(id for ids in report for id in ids):
        values = _fetch(source, page)  # Again: it may have changed since it was compared.
        batched = isinstance(index, Index)
        if batched and values:
            index.update(values)
        for id in page:
            if id not in values:
                index.pop(id, None)
            elif not batched:
                index[id] = values[id]


def reconcile(
    index: MutableMapping[Any, Any],
    source: Mapping[Any, Any],
    ids: Iterable[Any] | None = None,
    repair: bool = False,
) -> Report:
    """Compare an index with `source`, a mapping from id to value, and report what differed.

    With `ids` only those are checked, in O(m); without, all of both, a page at a time, while other
    threads go on using the index. Values are compared as the index would hold them. `repair` then
    makes the index agree; if it cannot hold a value, that raises before anything has changed.

    >>> ages = zset.NumericIndex([25, 18], ids=["ann", "bob"])
    >>> zset.reconcile(ages, {"ann": 26, "cy": 40}, repair=True)
    Report(missing=['cy'], stale=['ann'], orphaned=['bob'])
    >>> dict(ages)
    {'ann': 26, 'cy': 40}
    """
    # An Autocomplete knows one term by many spellings, so a good term could pass for an orphan.
    if not isinstance(index, MutableMapping) or isinstance(index, Autocomplete):
        raise TypeError(f"index must be a mutable mapping by id, not {type(index).__name__}")
    if not (hasattr(source, "keys") and hasattr(source, "get")):
        raise TypeError(f"source must be a mapping from id to value, not {type(source).__name__}")
    if isinstance(ids, (str, bytes)):
        raise TypeError(f"ids must be an array or a list, not {type(ids).__name__}")
    report = _compare(index, source, _ids_of(source) if ids is None else dict.fromkeys(ids), repair)
    if ids is None:
        found = set(report.orphaned)
        for page in _pages(_ids_of(index)):
            report.orphaned.extend(id for id in page if id not in source and id not in found)
    if repair:
        _repair(index, source, report)
    return report
