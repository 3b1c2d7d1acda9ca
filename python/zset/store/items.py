"""What a list key holds. A deque would take O(n) to reach its middle."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice


class Items:
    """The items are `cells[start:]`. The empty cells before them make the front O(1), amortised."""

    __slots__ = ("cells", "start")

    def __init__(self, items: Iterable[bytes] = ()) -> None:
        self.cells, self.start = list(items), 0

    def __len__(self) -> int:
        return len(self.cells) - self.start

    def __iter__(self) -> Iterator[bytes]:
        cells = iter(self.cells)
        cells.__setstate__(self.start)  # type: ignore[attr-defined]
        return cells

    def __reversed__(self) -> Iterator[bytes]:
        return islice(reversed(self.cells), len(self))

    def cell(self, index: int) -> int:
        """Where an item is in `cells`. A negative index counts from the back."""
        return index if index < 0 else self.start + index

    def between(self, first: int, stop: int) -> list[bytes]:
        return self.cells[self.start + first : self.start + stop]

    def replace(self, first: int, stop: int, values: list[bytes]) -> None:
        """Replace a slice, moving the items before it if they are few, and otherwise the rest."""
        old, new = self.start, self.start + stop - first - len(values)
        if 8 * first < len(self) - stop and new >= 0:
            moved = [b""] * (new - old) + self.between(0, first) + values
            self.cells[min(old, new) : old + stop], self.start = moved, new
        else:
            self.cells[old + first : old + stop] = values
        self._tidy()

    def push(self, front: bool, values: list[bytes]) -> None:
        """Push each value in turn, so that at the front they end up reversed."""
        if not front:
            self.cells += values
            return
        if self.start < len(values):
            self._reserve_front(len(values) + len(self) // 2)
        self.cells[self.start - len(values) : self.start] = values[::-1]
        self.start -= len(values)

    def take(self, front: bool, count: int) -> list[bytes]:
        """Remove and return up to `count` items, the outermost first."""
        cells, start = self.cells, self.start
        if front:
            taken = cells[start : start + count]
            self.start += len(taken)
            cells[start : self.start] = [b""] * len(taken)
        else:
            start = max(start, len(cells) - count)
            taken = cells[start:][::-1]
            del cells[start:]
        self._tidy()
        return taken

    def _tidy(self) -> None:
        if 3 * self.start > 2 * len(self.cells) + 16:
            self._reserve_front(0)

    def _reserve_front(self, capacity: int) -> None:
        self.cells, self.start = [b""] * capacity + self.cells[self.start :], capacity
