"""The inverted index: which documents hold each term, and how often.

Invariants:
  1. `slots[term]` is a bitmap of two or more, or just a slot: most terms are in one document.
  2. `planes[term][i]` has the slots whose count of the term, less one, has bit i set. The last
     plane is never empty, and a term that no document repeats has none.
  3. `_sorted`, once a prefix has been asked for, has exactly the terms.
A change to one document touches one container of each of its terms' bitmaps, at any size.
"""

from __future__ import annotations

import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from zset.runs import Runs
from zset.search.slots import NONE, Array, BitMap, positions, size_of, union
from zset.sorted_set import SortedSet

BULK = 1000  # From this many documents on, sorting their terms is quicker than adding each.
_BITS = 2.0 ** np.arange(64)


def _as_set(holders: BitMap | int) -> BitMap:
    return BitMap((holders,), False, False) if isinstance(holders, int) else holders


def _by_term(keys: Array) -> Iterator[tuple[int, BitMap | int]]:
    """Sorted keys, each a term's number over a slot, as the holders of each term."""
    if len(keys):
        runs, slots = Runs(keys >> 32), array("I", keys.astype(np.uint32).tobytes())
        for term, start, stop in zip(runs.keys.tolist(), runs.starts.tolist(), runs.stops.tolist()):
            yield (
                term,
                slots[start] if stop - start == 1 else BitMap(slots[start:stop], False, False),
            )


class Postings:
    def __init__(self) -> None:
        self.slots: dict[str, Any] = {}
        self.planes: dict[str, list[BitMap]] = {}
        self._sorted: SortedSet | None = None

    def insert(self, slots: list[int], documents: Iterable[Sequence[str]]) -> list[int]:
        """Add each slot's terms, and return how many each has."""
        if len(slots) >= BULK:
            return self._load(slots, documents)
        return [*map(self._add, slots, documents)]

    def _enter(self, term: str, slots: BitMap | int) -> None:
        self.slots[term] = slots
        if self._sorted is not None:
            self._sorted[term] = 0

    def _plane(self, term: str, bit: int) -> BitMap:
        planes = self.planes.setdefault(term, [])
        while len(planes) <= bit:
            planes.append(BitMap())
        return planes[bit]

    def _add(self, slot: int, terms: Sequence[str]) -> int:
        known = self.slots
        extras: dict[str, int] = {}
        for term in terms:
            if term in extras:
                extras[term] += 1
                continue
            extras[term] = 0
            holders = known.get(term)
            if type(holders) is BitMap:
                holders.add(slot)
            elif holders is None:
                self._enter(term, slot)
            else:
                known[term] = BitMap((holders, slot), False, False)
        if len(extras) < len(terms):
            for term in filter(extras.get, extras):
                for bit in range(extras[term].bit_length()):
                    if extras[term] >> bit & 1:
                        self._plane(term, bit).add(slot)
        return len(terms)

    def _load(self, slots: list[int], documents: Iterable[Sequence[str]]) -> list[int]:
        numbering: defaultdict[str, int] = defaultdict(count().__next__)
        numbers: list[int] = []
        sizes = []
        for document in documents:
            numbers += map(numbering.__getitem__, document)
            sizes.append(len(document))
        if not numbers:
            return sizes
        keys = np.fromiter(numbers, np.int64, len(numbers))
        del numbers
        keys <<= 32
        keys |= np.repeat(slots, sizes)
        keys.sort()
        terms, runs = list(numbering), Runs(keys)
        for term, (_, holders) in zip(terms, _by_term(runs.keys)):
            if term in self.slots:
                merged = self.slots[term] = _as_set(self.slots[term])
                merged |= _as_set(holders)
            else:
                self._enter(term, holders)
        repeated = (runs.counts > 1).nonzero()[0]
        keys, extra = runs.keys[repeated], runs.counts[repeated] - 1
        for bit in range(int(extra.max(initial=0)).bit_length()):
            for number, holders in _by_term(keys[extra >> bit & 1 == 1]):
                plane = self._plane(terms[number], bit)
                plane |= _as_set(holders)
        return sizes

    def remove(self, slot: int, terms: Sequence[str]) -> None:
        known, distinct = self.slots, set(terms)
        for term in distinct:
            holders = known[term]
            if type(holders) is BitMap:
                holders.discard(slot)
                if len(holders) == 1:
                    known[term] = holders.min()
            else:
                del known[term]
                if self._sorted is not None:
                    del self._sorted[term]
        if len(distinct) < len(terms):
            for term in [term for term, times in Counter(terms).items() if times > 1]:
                planes = self.planes[term]
                for plane in planes:
                    plane.discard(slot)
                while planes and not planes[-1]:
                    planes.pop()
                if not planes:
                    del self.planes[term]

    def holding(self, term: str) -> BitMap:
        return _as_set(self.slots.get(term, NONE))

    def starting(self, prefix: str) -> BitMap:
        if self._sorted is None:
            self._sorted = SortedSet(dict.fromkeys(self.slots, 0))
        found = [*map(self.slots.__getitem__, self._sorted.prefix(prefix))]
        lone = BitMap(sorted([one for one in found if type(one) is int]), False, False)
        return union([lone, *[one for one in found if type(one) is not int]])

    def counts(self, term: str, holders: BitMap, slots: Array) -> Any:
        """How often each of some holders, given in both forms, has a term; one number if alike."""
        repeaters, sizes = array("I"), []
        for plane in self.planes.get(term, ()):
            some = (plane & holders).to_array()
            repeaters += some
            sizes.append(len(some))
        if not repeaters:
            return 1.0
        places = positions(slots, np.frombuffer(repeaters, np.uint32))
        return np.bincount(places, _BITS[: len(sizes)].repeat(sizes), len(slots)) + 1.0

    @property
    def nbytes(self) -> int:
        lists = self.planes.values()
        bitmaps = [one for one in chain(self.slots.values(), *lists) if type(one) is BitMap]
        size = sum(map(sys.getsizeof, [self.slots, self.planes, *self.slots, *lists]))
        size += 32 * sum(type(one) is int for one in self.slots.values())
        return size + sum(map(size_of, bitmaps)) + (self._sorted.nbytes if self._sorted else 0)
