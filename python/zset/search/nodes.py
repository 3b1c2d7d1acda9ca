"""A parsed query: a tree that finds its matches, and then scores them. It is run once.

Where the matches are many, a sample gives a score that the best must reach. Each node can tell,
by bitmaps alone, which documents could reach a score, and only those are scored.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import attrgetter
from typing import Any

import numpy as np

from zset.search.columns.texts import Texts
from zset.search.slots import NONE, Array, BitMap, as_array, positions, union

# What matching costs for each document that is still in question, by rank.
LOOKED_UP, COMPARED, READ, MEASURED = range(4)

_COST, _CEILING, _WEAK = attrgetter("cost"), attrgetter("ceiling"), attrgetter("weak")


class Tally:
    """The scores of some matches."""

    def __init__(self, found: BitMap) -> None:
        self.slots = as_array(found)
        self._scores: Array | None = None

    @property
    def scores(self) -> Array:
        if self._scores is None:
            self._scores = np.zeros(len(self.slots))
        return self._scores

    def listed(self, part: BitMap) -> Array:
        return self.slots if len(part) == len(self.slots) else as_array(part)

    def add(self, slots: Array, scores: Array) -> None:
        if slots is not self.slots:
            self.scores[positions(self.slots, slots)] += scores
        else:
            self._scores = scores if self._scores is None else self._scores + scores


class Node:
    cost = LOOKED_UP
    ceiling = 0.0  # No score is higher.
    weak = False  # A stop word, which is required only where nothing else is.

    def match(self, within: BitMap) -> BitMap:
        """Those of some documents that match."""
        raise NotImplementedError

    def match_all(self, every: BitMap) -> BitMap:
        return self.match(every)

    def score(self, found: BitMap, tally: Tally) -> None:
        """Add the scores of some of its matches, of which there is at least one."""

    def reaching(self, score: float, found: BitMap) -> BitMap:
        """At least those of some of its matches to which it gives that score or more."""
        return found if score <= self.ceiling else NONE


class Known(Node):
    def __init__(self, slots: BitMap = NONE) -> None:
        self.slots = slots

    def match(self, within: BitMap) -> BitMap:
        return self.slots & within

    def match_all(self, every: BitMap) -> BitMap:
        return self.slots


class Filter(Node):
    def __init__(self, cost: int, keep: Callable[[BitMap], BitMap]) -> None:
        self.cost, self.keep = cost, keep

    def match(self, within: BitMap) -> BitMap:
        return self.keep(within)


class Word(Known):
    """A word or its stem, which count as one term."""

    def __init__(self, column: Texts, terms: list[str]) -> None:
        self.column, self.terms = column, terms
        self.slots = self._holders()
        self.ceiling = column.ceiling(len(self.slots))

    def _holders(self) -> BitMap:
        holding = self.column.postings.holding
        return union([*map(holding, self.terms)]) if self.terms[1:] else holding(self.terms[0])

    def counts(self, found: BitMap, slots: Array) -> Any:
        postings = self.column.postings
        if len(self.terms) == 1:
            return postings.counts(self.terms[0], found, slots)
        return reduce(np.maximum, [postings.counts(term, found, slots) for term in self.terms])

    def score(self, found: BitMap, tally: Tally) -> None:
        slots = tally.listed(found)
        scores = self.column.shares(self.counts(found, slots), slots)
        scores *= self.ceiling
        tally.add(slots, scores)

    def reaching(self, score: float, found: BitMap) -> BitMap:
        if not 0 < score <= self.ceiling:
            return super().reaching(score, found)
        share = score / self.ceiling
        return union([self.column.reaching(term, share) for term in self.terms]) & found


class Prefix(Word):
    """All the words that start alike, which count as one term."""

    reaching = Node.reaching

    def _holders(self) -> BitMap:
        return self.column.postings.starting(self.terms[0])

    def counts(self, found: BitMap, slots: Array) -> Array:
        return self.column.occurrences(" " + self.terms[0], slots)


class _Branch(Node):
    def __init__(self, parts: list[Node]) -> None:
        self.parts = sorted(parts, key=_COST)
        self.cost = self.parts[-1].cost
        self.ceiling = sum(map(_CEILING, parts))


class All(_Branch):
    def match(self, within: BitMap) -> BitMap:
        return self._narrow(self.parts[0].match(within))

    def match_all(self, every: BitMap) -> BitMap:
        return self._narrow(self.parts[0].match_all(every))

    def _narrow(self, found: BitMap) -> BitMap:
        for part in self.parts[1:]:
            if not found:
                break
            found = part.match(found)
        return found

    def score(self, found: BitMap, tally: Tally) -> None:
        for part in self.parts:
            if part.ceiling:
                part.score(found, tally)

    def reaching(self, score: float, found: BitMap) -> BitMap:
        for part in self.parts:
            if found:
                found = part.reaching(score - (self.ceiling - part.ceiling), found)
        return found


class Phrase(All):
    """Words that must also be next to each other. It scores as they do."""

    def __init__(self, column: Texts, parts: list[Node], needle: str) -> None:
        super().__init__(parts)
        self.column, self.needle, self.cost = column, needle, READ

    def _narrow(self, found: BitMap) -> BitMap:
        return self.column.containing(self.needle, super()._narrow(found))


class Either(_Branch):
    def match(self, within: BitMap) -> BitMap:
        self.matches = [part.match(within) for part in self.parts]
        return union(self.matches)

    def score(self, found: BitMap, tally: Tally) -> None:
        for part, matches in zip(self.parts, self.matches):
            if part.ceiling and (own := matches & found):
                part.score(own, tally)

    def reaching(self, score: float, found: BitMap) -> BitMap:
        """A document's strongest part must give what those that are weaker cannot."""
        sets, weaker = [], 0.0
        for part, matches in sorted(zip(self.parts, self.matches), key=lambda x: x[0].ceiling):
            if score - weaker <= part.ceiling and (own := matches & found):
                sets.append(part.reaching(score - weaker, own))
            weaker += part.ceiling
        return union(sets)


class Not(Node):
    def __init__(self, part: Node) -> None:
        self.part, self.cost = part, part.cost

    def match(self, within: BitMap) -> BitMap:
        return within - self.part.match(within)


class Optional(Node):
    def __init__(self, part: Node) -> None:
        self.part, self.ceiling = part, part.ceiling

    def match(self, within: BitMap) -> BitMap:
        return within

    def score(self, found: BitMap, tally: Tally) -> None:
        if self.ceiling and (own := self.part.match(found)):
            self.part.score(own, tally)


def all_of(parts: list[Node]) -> Node:
    if len(parts) < 2:
        return parts[0] if parts else Known()
    if not any(map(_WEAK, parts)):
        return All(parts)
    weak = all(map(_WEAK, parts))
    node = All(parts if weak else [Optional(part) if part.weak else part for part in parts])
    node.weak = weak
    return node


def any_of(parts: list[Node]) -> Node:
    if len(parts) < 2:
        return parts[0] if parts else Known()
    node = Either(parts)
    node.weak = all(map(_WEAK, parts))
    return node
