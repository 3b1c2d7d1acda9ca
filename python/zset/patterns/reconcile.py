"""Finding and repairing the differences between an index and the data that it indexes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from itertools import chain, compress, islice, repeat
from operator import ne
from typing import Any, NamedTuple

import numpy as np

from zset._patterns import in_doubt
from zset.interfaces.autocomplete import AnyAutocomplete
from zset.interfaces.mapping import Index
from zset.patterns.errors import blame

PAGE = 4096

_ABSENT, _UNWANTED = object(), object()


class Report(NamedTuple):
    """What `reconcile` returns: the ids on which the two differed. It is true if there are any.

    Attributes
    ----------
    missing : list
        The ids that were only in the source.
    stale : list
        The ids whose values differed.
    orphaned : list
        The ids that were only in the index.

    Examples
    --------
    >>> zset.reconcile(zset.NumericIndex([25], ids=["ann"]), {"ann": 26}).stale
    ['ann']
    """

    missing: list[Any]
    stale: list[Any]
    orphaned: list[Any]

    def __bool__(self) -> bool:
        return any(self)


def _pages(ids: Iterable[Any]) -> Iterator[list[Any]]:
    if isinstance(ids, np.ndarray):
        ids = chain.from_iterable(
            map(np.ndarray.tolist, np.split(ids, range(PAGE, len(ids), PAGE)))
        )
    rest = iter(ids)
    while page := list(islice(rest, PAGE)):
        if not {int, str, bytes}.issuperset(map(type, page)):
            page = [id.item() if isinstance(id, (np.integer, np.character)) else id for id in page]
        yield page


def _part(mapping: Mapping[Any, Any], ids: list[Any]) -> Any:
    return mapping._part(ids) if isinstance(mapping, Index) else mapping


def _fetch(source: Mapping[Any, Any], ids: list[Any]) -> dict[Any, Any]:
    get = _part(source, ids).get
    return {id: value for id in ids if (value := get(id, _ABSENT)) is not _ABSENT}


def _ids_of(mapping: Mapping[Any, Any]) -> Iterable[Any]:
    """Return the ids in a way that is safe from concurrent changes, if the mapping has one."""
    if isinstance(mapping, Index):
        return mapping._all_ids()
    return list(mapping) if isinstance(mapping, dict) else mapping.keys()


def _stage(blank: MutableMapping[Any, Any], values: dict[Any, Any], strict: bool) -> None:
    """Replace the contents of `blank` with `values`. Skip those it refuses, unless `strict`."""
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
                    raise blame(error, f"the index cannot hold source[{id!r}]") from None


def _compare(
    index: MutableMapping[Any, Any], source: Mapping[Any, Any], ids: Iterable[Any], strict: bool
) -> Report:
    report, wanted = Report([], [], []), index._empty_like() if isinstance(index, Index) else {}
    for some in _pages(ids):
        part = _part(index, some)
        page, values = in_doubt(some, _part(source, some).get, part.get, _ABSENT)
        _stage(wanted, values, strict)
        held = list(map(part.get, page, repeat(_ABSENT)))
        differs = map(ne, held, map(wanted.get, page, repeat(_UNWANTED)))
        for id, value in compress(zip(page, held), differs):
            if value is _ABSENT:
                if id in values:
                    report.missing.append(id)
            elif id not in values:
                report.orphaned.append(id)
            else:
                report.stale.append(id)
    return report


def _repair(index: MutableMapping[Any, Any], source: Mapping[Any, Any], report: Report) -> None:
    for page in _pages(id for ids in report for id in ids):
        values = _fetch(source, page)  # Again: it may have changed since it was compared.
        if isinstance(index, Index):
            index.update(values)
            part = index._part(page)
            index.remove([id for id in page if id not in values and id in part])
            continue
        for id in page:
            if id in values:
                index[id] = values[id]
            else:
                index.pop(id, None)


def reconcile(
    index: MutableMapping[Any, Any],
    source: Mapping[Any, Any],
    ids: Iterable[Any] | None = None,
    repair: bool = False,
) -> Report:
    """Check an index against the data that it should hold, and optionally repair it.

    Values are compared as the index would store them. It works a page at a time, so other threads
    can go on using the index. O(m) for m ids checked.

    Parameters
    ----------
    index : mutable mapping
        The index to check, in memory or on Redis. An `Autocomplete` is not supported.
    source : mapping
        The correct value of each id.
    ids : iterable, optional
        The ids to check. By default, all those of both.
    repair : bool, default False
        If True, change the index to agree with the source. If it cannot hold one of the values, the
        call raises before anything has changed.

    Returns
    -------
    Report
        The ids that were `missing`, `stale` and `orphaned`, before any repair.

    Examples
    --------
    >>> ages = zset.NumericIndex([25, 18], ids=["ann", "bob"])
    >>> zset.reconcile(ages, {"ann": 26, "cy": 40}, repair=True)
    Report(missing=['cy'], stale=['ann'], orphaned=['bob'])
    >>> dict(ages)
    {'ann': 26, 'cy': 40}
    """
    # An Autocomplete knows one term by many spellings, so a good term could pass for an orphan.
    if not isinstance(index, MutableMapping) or isinstance(index, AnyAutocomplete):
        raise TypeError(f"index must be a mutable mapping by id, not {type(index).__name__}")
    if not (hasattr(source, "keys") and hasattr(source, "get")):
        raise TypeError(f"source must be a mapping from id to value, not {type(source).__name__}")
    if isinstance(ids, (str, bytes)):
        raise TypeError(f"ids must be an array or a list, not {type(ids).__name__}")
    report = _compare(index, source, _ids_of(source) if ids is None else dict.fromkeys(ids), repair)
    if ids is None:
        for page in _pages(_ids_of(index)):
            part = _part(source, page)
            report.orphaned.extend([id for id in page if id not in part])
        report = Report(*(list(dict.fromkeys(found)) for found in report))
    if repair:
        _repair(index, source, report)
    return report
