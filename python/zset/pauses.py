"""Pauses in the loops of built-ins such as `set` and `sorted`, which keep the GIL to their end.

Other threads and signal handlers get their turn whenever Python code runs, so these run a little.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")

STRETCH = 16384  # Items between two pauses.


def stretches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while stretch := [*islice(rest, STRETCH)]:
        yield stretch


def paced(items: Collection[T]) -> Iterable[T]:
    """The items, with pauses if they are many."""
    return items if len(items) <= STRETCH else chain.from_iterable(stretches(items))


def paced_sort(
    items: Collection[T], key: Callable[[T], Any] | None = None, reverse: bool = False
) -> list[T]:
    """As `sorted`."""
    by: Any = key
    if len(items) <= STRETCH:
        return sorted(items, key=by, reverse=reverse)
    runs = [sorted(stretch, key=by, reverse=reverse) for stretch in stretches(items)]
    return [*heapq.merge(*runs, key=by, reverse=reverse)]


def free_items(items: list[Any]) -> None:
    """Empty a list that holds the last references to many objects."""
    while items:
        del items[-STRETCH:]
