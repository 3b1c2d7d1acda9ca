"""Letting other threads run during built-ins such as `set` and `sorted`, which hold the GIL.

Threads and signal handlers get a turn whenever Python code runs, so these helpers run a little of
it between chunks of the work.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")

STRETCH = 16384  # Items between two pauses.


def stretches(items: Iterable[T]) -> Iterator[list[T]]:
    """Split items into lists of `STRETCH`."""
    rest = iter(items)
    while stretch := [*islice(rest, STRETCH)]:
        yield stretch


def paced(items: Collection[T]) -> Iterable[T]:
    """Return the items as an iterable that pauses between chunks, if there are many."""
    return items if len(items) <= STRETCH else chain.from_iterable(stretches(items))


def paced_list(items: Collection[T]) -> list[T]:
    """Return `list(items)`, with pauses."""
    if len(items) <= STRETCH:
        return [*items]
    found: list[T] = []
    rest = iter(items)
    for _ in range(0, len(items), STRETCH):
        found += islice(rest, STRETCH)
    return found


def paced_sort(
    items: Collection[T], key: Callable[[T], Any] | None = None, reverse: bool = False
) -> list[T]:
    """Sort as `sorted` does, with pauses."""
    by: Any = key
    if len(items) <= STRETCH:
        return sorted(items, key=by, reverse=reverse)
    runs = [sorted(stretch, key=by, reverse=reverse) for stretch in stretches(items)]
    return [*heapq.merge(*runs, key=by, reverse=reverse)]


def free_items(items: list[Any]) -> None:
    """Empty a list that holds the last references to many objects."""
    while items:
        del items[-STRETCH:]
