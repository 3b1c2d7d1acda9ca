"""A parsed query: a tree that finds its matches, and then scores them. It is run once."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter

import numpy as np

from zset.search.columns.texts import Texts
from zset.search.slots import NONE, Array, BitMap, as_array, union

# What matching costs for each document that is still in question, by rank.
LOOKED_UP, COMPARED, READ, MEASURED = range(4)


class Tally:
    """The scores of some matches, out of so many documents."""

    def __init__(self, found: BitMap, documents: int) -> None:
        self.slots, self.documents = as_array(found), documents
        self.scores = np.zeros(len(self.slots))

    def listed(self, part: BitMap) -> Array:
        return self.slots if len(part) == len(self.slots) else as_array(part)

    def add(self, slots: Array, scores: Array) -> None:
        if slots is self.slots:
            self.scores += scores
        else:
            self.scores[self.slots.searchsorted(slots)] += scores


class Node:
    cost = LOOKED_UP
    scored = False
    weak = False  # A stop word, which is required only where nothing else is.

    def match(self, within: BitMap) -> BitMap:
        """Those of some documents that match."""
        raise NotImplementedError

    def score(self, found: BitMap, tally: Tally) -> None:
        """Add the scores of some of its matches, of which there is at least one."""


class Known(Node):
    def __init__(self, slots: BitMap = NONE) -> None:
        self.slots = slots

    def match(self, within: BitMap) -> BitMap:
        return self.slots & within


class Filter(Node):
    def __init__(self, cost: int, keep: Callable[[BitMap], BitMap]) -> None:
        self.cost, self.keep = cost, keep

    def match(self, within: BitMap) -> BitMap:
        return self.keep(within)


class Word(Known):
    """A word or its stem, which count as one term."""

    scored = True

    def __init__(self, column: Texts, terms: list[str]) -> None:
        self.column, self.terms = column, terms
        self.slots = union([*map(column.postings.holding, terms)])

    def counts(self, found: BitMap, slots: Array) -> Array:
        postings = self.column.postings
        if len(self.terms) == 1:
            return postings.counts(self.terms[0], found, slots)
        counts: Array = np.max([postings.counts(term, found, slots) for term in self.terms], axis=0)
        return counts

    def score(self, found: BitMap, tally: Tally) -> None:
        slots = tally.listed(found)
        counts = self.counts(found, slots)
        tally.add(slots, self.column.scores(counts, slots, len(self.slots), tally.documents))


class Prefix(Word):
    """All the words that start alike, which count as one term."""

    def __init__(self, column: Texts, prefix: str) -> None:
        self.column, self.prefix = column, prefix
        self.slots = column.postings.starting(prefix)

    def counts(self, found: BitMap, slots: Array) -> Array:
        return self.column.occurrences(" " + self.prefix, found)


class _Branch(Node):
    def __init__(self, parts: list[Node]) -> None:
        self.parts = parts
        self.weak = True
        for part in parts:
            self.cost = max(self.cost, part.cost)
            self.scored |= part.scored
            self.weak &= part.weak


class All(_Branch):
    def match(self, within: BitMap) -> BitMap:
        for part in sorted(self.parts, key=attrgetter("cost")):
            if not within:
                break
            within = part.match(within)
        return within

    def score(self, found: BitMap, tally: Tally) -> None:
        for part in self.parts:
            part.score(found, tally)


class Phrase(All):
    """Words that must also be next to each other. It scores as they do."""

    def __init__(self, column: Texts, parts: list[Node], needle: str) -> None:
        super().__init__(parts)
        self.column, self.needle, self.cost = column, needle, READ

    def match(self, within: BitMap) -> BitMap:
        return self.column.containing(self.needle, super().match(within))


class Either(_Branch):
    def match(self, within: BitMap) -> BitMap:
        self.matches = [part.match(within) for part in self.parts]
        return union(self.matches)

    def score(self, found: BitMap, tally: Tally) -> None:
        for part, matches in zip(self.parts, self.matches):
            if part.scored and (own := matches & found):
                part.score(own, tally)


class Not(Node):
    def __init__(self, part: Node) -> None:
        self.part, self.cost = part, part.cost

    def match(self, within: BitMap) -> BitMap:
        return within - self.part.match(within)


class Optional(Node):
    def __init__(self, part: Node) -> None:
        self.part, self.scored = part, part.scored

    def match(self, within: BitMap) -> BitMap:
        return within

    def score(self, found: BitMap, tally: Tally) -> None:
        if self.scored and (own := self.part.match(found)):
            self.part.score(own, tally)


def all_of(parts: list[Node]) -> Node:
    if len(parts) < 2:
        return parts[0] if parts else Known()
    node = All(parts)
    if not node.weak:
        node.parts = [Optional(part) if part.weak else part for part in parts]
    return node


def any_of(parts: list[Node]) -> Node:
    return Either(parts) if len(parts) > 1 else parts[0] if parts else Known()
