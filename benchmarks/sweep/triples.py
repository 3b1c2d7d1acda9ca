"""TripleStore and pyoxigraph, whose terms and query texts are made beforehand."""

from __future__ import annotations

import operator
import random
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar

import pyoxigraph as ox

import zset
from harness import Entrant, Race, Rows
from pattern_classes import BASE, sparql
from sweep.patterns import Call, Saved, fresh

DEFAULT, QUADS = ox.DefaultGraph(), ox.RdfFormat.N_QUADS
PAPER, AUTHOR = zset.Var("paper"), zset.Var("author")


def citations(size: int, rng: random.Random) -> list[tuple[str, str, str]]:
    """Each paper has an author and cites four others, a few of which most papers cite."""
    papers = [f"{BASE}paper/{number:x}" for number in range(size // 5)]
    cites, by, rows = BASE + "cites", BASE + "by", []
    for paper in papers:
        cited: set[int] = set()
        while len(cited) < 4:
            cited.add(int(len(papers) * rng.random() ** 3))
        rows += [(paper, cites, papers[number]) for number in cited]
        rows.append((paper, by, f"{BASE}author/{rng.randrange(len(papers) // 4)}"))
    return rows


def cited_authors(paper: str) -> list[Any]:
    return [(paper, BASE + "cites", PAPER), (PAPER, BASE + "by", AUTHOR)]


class Asked:
    """A paper and its author, in the forms that each side takes."""

    def __init__(self, triple: tuple[str, str, str]) -> None:
        self.triple, self.patterns = triple, cited_authors(triple[0])
        self.nodes = [*map(ox.NamedNode, triple)]
        self.quad, self.sparql = ox.Quad(*self.nodes), sparql(self.patterns)
        self.review = [(triple[0], f"{BASE}mark/{n}", triple[2]) for n in range(10)]
        self.review_quads = [ox.Quad(*map(ox.NamedNode, row)) for row in self.review]


def reviewing(graph: zset.TripleStore, asked: Asked) -> None:
    graph.update(asked.review)
    for row in asked.review:
        graph.remove(*row)


def peer_reviewing(store: ox.Store, asked: Asked) -> None:
    store.extend(asked.review_quads)
    for quad in asked.review_quads:
        store.remove(quad)


def stored(quads: Any) -> ox.Store:
    store = ox.Store()
    store.bulk_extend(quads)
    return store


class Citations(Saved):
    name, peer, built_by = "TripleStore", "pyoxigraph", "__init__"

    EACH: ClassVar[dict[str, Call]] = {
        "__contains__": (lambda graph, a: a.triple in graph, lambda store, a: a.quad in store),
        "__len__": lambda graph, _: len(graph),
        "match, a subject": (
            lambda graph, a: graph.match(a.triple[0]),
            lambda store, a: list(store.quads_for_pattern(a.nodes[0], None, None, DEFAULT)),
        ),
        "match, an object": (
            lambda graph, a: graph.match(None, None, a.triple[2]),
            lambda store, a: list(store.quads_for_pattern(None, None, a.nodes[2], DEFAULT)),
        ),
        "count": (
            lambda graph, a: graph.count(None, a.triple[1], a.triple[2]),
            lambda s, a: len(list(s.quads_for_pattern(None, a.nodes[1], a.nodes[2], DEFAULT))),
        ),
        "query": (lambda g, a: g.query(a.patterns), lambda store, a: list(store.query(a.sparql))),
        "isdisjoint": (
            lambda graph, a: graph.isdisjoint(a.review),
            lambda store, a: not any(map(store.__contains__, a.review_quads)),
        ),
        "__and__": (
            lambda graph, a: len(graph & a.review),
            lambda store, a: len(stored(filter(store.__contains__, a.review_quads))),
        ),
        "remove, then add": (
            lambda graph, a: graph.remove(*a.triple) and graph.add(*a.triple) and None,
            lambda store, a: store.remove(a.quad) or store.add(a.quad),
        ),
        "update of 10, then remove": (reviewing, peer_reviewing),
    }
    WHOLE: ClassVar[dict[str, Call]] = {
        "__iter__": lambda graph: len(list(graph)),
        "__le__": (lambda graph: graph <= graph, lambda s: all(map(s.__contains__, s))),
    }

    @cached_property
    def triples(self) -> list[tuple[str, str, str]]:
        return citations(self.size, self.rng)

    @cached_property
    def quads(self) -> list[ox.Quad]:
        return [ox.Quad(*map(ox.NamedNode, triple)) for triple in self.triples]

    def build(self) -> zset.TripleStore:
        return zset.TripleStore(self.triples)

    def peer_build(self) -> ox.Store:
        return stored(self.quads)

    def building(self) -> Race:
        len(self.quads)  # Making them is not timed.
        return super().building()

    def peer_copy(self, side: ox.Store) -> ox.Store:
        return stored(side)

    def peer_save(self, side: ox.Store, file: Any) -> None:
        side.dump(file, QUADS)

    def peer_load(self, file: Any) -> ox.Store:
        store = ox.Store()
        store.bulk_load(file, QUADS, lenient=True)
        return store

    def work(self) -> list[Asked]:
        return [*map(Asked, fresh(self.some(self.triples[4::5])))]

    def answer(self, found: Any) -> Any:
        """Rows of either side, as sorted lists of text."""
        if not isinstance(found, list):
            return found
        rows = (row.triple if type(row) is ox.Quad else row for row in found)
        rows = (row.values() if type(row) is dict else row for row in rows)
        return sorted([getattr(term, "value", term) for term in row] for row in rows)

    def combining(self, combine: Callable[[Any, Any], Any]) -> Race:
        """With a small graph, which has nothing in common with this one."""
        (graph, store), asked = self.sides, self.work()[0]
        small = zset.TripleStore(asked.review)

        def theirs() -> ox.Store:
            twin = stored(store)
            for quad in asked.review_quads:
                (twin.remove if combine is operator.sub else twin.add)(quad)
            return twin

        ours = Entrant(lambda: combine(graph, small), len)
        return self.by_entry([ours, Entrant(theirs, len)])

    def cases(self) -> Rows:
        yield from super().cases()
        for name in "__or__", "__sub__", "__xor__":
            yield name, partial(self.combining, getattr(operator, name))
