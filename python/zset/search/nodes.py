"""A parsed query: a tree that finds its matches, and then scores them. It is run once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter, itemgetter
from typing import Any

from zset._core import best_scores
from zset.search.columns.texts import Texts
from zset.search.slots import NONE, BitMap, union

# What matching costs for each document that is still in question, by rank.
LOOKED_UP, COMPARED, READ, MEASURED = range(4)

_COST, _CEILING, _WEAK = attrgetter("cost"), attrgetter("ceiling"), attrgetter("weak")


class Tally:
    """Some matches, and the words that score them."""

    def __init__(self, found: BitMap) -> None:
        self.found = found
        self.scorers: list[tuple[Any, ...]] = []

    def best(self, count: int) -> tuple[list[int], list[float]]:
        """Slots and their scores."""
        self.scorers.sort(key=itemgetter(0), reverse=True)
        return best_scores(self.found.to_array(), self.scorers, count)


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
        """Add scorers for some of its matches, of which there is at least one."""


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

    summed = False  # Whether the terms' counts add up, or the greatest stands.

    def __init__(self, column: Texts, terms: list[str]) -> None:
        self.column, self.terms = column, terms
        self.slots = column.postings.holding_any(terms)
        self.ceiling = column.ceiling(len(self.slots))

    def score(self, found: BitMap, tally: Tally) -> None:
        whole = len(self.terms) == 1 and (
            found is tally.found
            or found is self.slots
            or len(found) == tally.found.intersection_cardinality(self.slots)
        )
        own = None if whole else found
        tally.scorers.append(self.column.scorer(self.ceiling, self.terms, self.summed, own))


class Prefix(Word):
    """All the words that start alike, which count as one term."""

    summed = True


class _Branch(Node):
    def __init__(self, parts: Sequence[Node]) -> None:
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


class Phrase(All):
    """Words that must also be next to each other. It scores as they do."""

    def __init__(self, column: Texts, parts: list[Word]) -> None:
        super().__init__(parts)
        self.column, self.cost = column, READ
        self.words, self.endings = [part.terms[0] for part in parts[:-1]], parts[-1].terms

    def _narrow(self, found: BitMap) -> BitMap:
        found = super()._narrow(found)
        return found and self.column.in_a_row(self.words, self.endings, found)


class Either(_Branch):
    def match(self, within: BitMap) -> BitMap:
        return self._join([part.match(within) for part in self.parts])

    def match_all(self, every: BitMap) -> BitMap:
        return self._join([part.match_all(every) for part in self.parts])

    def _join(self, matches: list[BitMap]) -> BitMap:
        self.matches, self.found = matches, union(matches)
        return self.found

    def score(self, found: BitMap, tally: Tally) -> None:
        for part, matches in zip(self.parts, self.matches):
            if part.ceiling and (own := matches if found is self.found else matches & found):
                part.score(own, tally)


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
