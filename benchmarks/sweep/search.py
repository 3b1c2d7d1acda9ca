"""SearchIndex's queries: against tantivy, and for places and shapes against SciPy and Shapely."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import shapely
from scipy.spatial import cKDTree
from tantivy import FieldType, Occur, Query

import document_search as main
import zset
from harness import Entrant, Race, Rows
from points import chord, unit_vectors
from sweep.documents import shelf
from sweep.patterns import Pattern
from sweep.subject import calls


def prefix(schema: Any, ask: main.Ask) -> Query:
    return Query.regex_query(schema, "body", f"{ask.word[:3]}.*")


def but_not(schema: Any, ask: main.Ask) -> Query:
    other = main.word(schema, ask._replace(word=ask.following))
    return Query.boolean_query([(Occur.Must, main.word(schema, ask)), (Occur.MustNot, other)])


SEARCHES = main.SEARCHES | {
    "prefix": ("{word:.3}*", prefix),
    "word, but not another": ("{word} -{following}", but_not),
    "tag": (
        "@tag:{{{tag}}}",
        lambda schema, ask: Query.term_query(schema, "tag", ask.tag, "basic"),
    ),
    "range": (
        "@price:[{low} {high}]",
        lambda schema, ask: Query.range_query(
            schema, "price", FieldType.Integer, ask.low, ask.high
        ),
    ),
    "word, tag and range": (main.FILTERED, main.filtered),
}


class Shelved(Pattern):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.shelf, self.numbers = shelf(size), np.random.default_rng(size)

    def timed(self) -> Rows:
        raise NotImplementedError

    def cases(self) -> Rows:
        yield from self.timed()
        main.built.cache_clear()
        main.documents.cache_clear()


class Searches(Shelved):
    """The queries that tantivy has."""

    def with_parameters(self) -> Race:
        race = main.against_tantivy(main.FILTERED, main.filtered, self.shelf)
        search, query = self.index.search, "$word @tag:{$tag} @price:[$low $high]"
        given = [ask._asdict() for ask in main.asks(self.shelf)]
        race.ours = Entrant(lambda: [search(query, params).total for params in given])
        return race

    def with_documents(self) -> Race:
        peer, search = main.built(main.build_tantivy, self.shelf), self.index.search
        searcher = peer.searcher()

        def theirs(ask: tuple[str, Query]) -> list[Any]:
            return [searcher.doc(hit).to_dict() for _, hit in searcher.search(ask[1], 10).hits]

        asks = [(ask.word, main.word(peer.schema, ask)) for ask in main.asks(self.shelf)]
        return calls(asks, lambda ask: search(ask[0]).documents, {"tantivy": theirs}, len)

    @property
    def index(self) -> zset.SearchIndex:
        return main.built(main.build_zset, self.shelf)

    def timed(self) -> Rows:
        for name, search in SEARCHES.items():
            yield f"search, {name}", partial(main.against_tantivy, *search, self.shelf)
        yield "search, with parameters", self.with_parameters
        yield "search, with documents", self.with_documents
        yield "search, by price", partial(main.by_price, self.shelf)


class OtherWork(Shelved):
    def places(self) -> Race:
        """About 30 lie within each circle. The peer is given its centres as unit vectors."""
        places = self.numbers.uniform(-10, 10, (self.size + 200, 2))
        index = zset.SearchIndex({"at": zset.Geo()}, [{"at": at} for at in places[200:].tolist()])
        km, tree = 6900 / self.size**0.5, cKDTree(unit_vectors(*places[200:].T))
        reach = chord(1000 * km)
        queries = [f"@at:[{lon} {lat} {km} km]" for lon, lat in places[:200].tolist()]
        return calls(
            [*zip(queries, unit_vectors(*places[:200].T))],
            lambda ask: index.search(ask[0]).total,
            {"SciPy": lambda ask: len(tree.query_ball_point(ask[1], reach))},
        )

    def shapes(self) -> Race:
        """Discs, of which each query meets about ten."""
        centres = shapely.points(self.numbers.uniform(0, self.size**0.5, (self.size + 200, 2)))
        discs = shapely.buffer(centres, 0.9, quad_segs=3)
        index = zset.SearchIndex({"area": zset.GeoShape()}, [{"area": one} for one in discs[200:]])
        tree = shapely.STRtree(discs[200:])
        return calls(
            [*discs[:200]],
            lambda disc: index.search("@area:[INTERSECTS $disc]", {"disc": disc}).total,
            {"Shapely": lambda disc: len(tree.query(disc, "intersects"))},
        )

    def following(self) -> Race:
        """A write to a followed store and then a search, beside the same writes made by hand."""

        def side(following: bool) -> Any:
            store, index = zset.Store(), zset.SearchIndex(main.FIELDS)
            if following:
                index.follow(store)

            def write(item: tuple[str, dict[str, Any]]) -> int:
                store.hset(item[0], mapping=item[1])
                if not following:
                    index[item[0]] = item[1]
                return index.search("*").total

            for id, document in enumerate(documents):
                write((str(id), document))
            return write

        documents = main.documents(self.shelf)
        ids = self.rng.sample(range(len(documents)), 250)
        work = [(str(id), documents[id - back]) for back in (1, 0) for id in ids]
        race = calls(work, side(True), {"by hand": side(False)})
        race.target = 0.5
        return race

    def timed(self) -> Rows:
        yield "__init__, against tantivy", partial(main.indexing, self.shelf)
        yield "aggregate", partial(main.grouping, self.shelf)
        yield "search, circle", self.places
        yield "search, shape", self.shapes
        yield "search, nearest vectors", partial(main.nearest, self.size, 48, 1)
        if self.size <= 100_000:
            yield "follow", self.following
