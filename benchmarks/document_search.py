"""SearchIndex against tantivy and SQLite's FTS5, and the Store's JSON and time series.

Each of 100,000 documents has about 30 words drawn by Zipf's law from 50,000, one of 20 tags, and a
price. The long documents are 20,000 of about 400 words. A query takes a word of a document, so
common words are asked as often as they are written. Each search counts its matches and ranks the
best ten. The three round lengths and weigh rarity differently, so it is the counts that must agree.
All is in memory, on one thread, except that tantivy indexes on a second while the caller feeds it.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import fakeredis
import numpy as np
import tantivy
from tantivy import Occur, Query

import zset
from harness import Entrant, Race, Rows

SIZE, QUERIES, CHANGES = 100_000, 200, 2_000
FIELDS = {"body": zset.Text(), "tag": zset.Tag(), "price": zset.Numeric()}


class Shelf(NamedTuple):
    """How many documents there are, the fewest and the most words in one, and Zipf's exponent."""

    size: int
    fewest: int = 10
    most: int = 50
    seed: int = 0
    skew: float = 1


SHORT, LONG = Shelf(SIZE), Shelf(20_000, 100, 700)


class Ask(NamedTuple):
    word: str
    following: str
    tag: str
    low: int
    high: int
    ten: str  # The words of this and the next nine asks, between bars.


@cache
def documents(shelf: Shelf) -> list[dict[str, Any]]:
    count, fewest, most, seed, skew = shelf
    letters = np.random.default_rng(0).integers(97, 123, (50_000, 9), np.uint8)
    vocabulary = [bytes(row[: 4 + at % 6]).decode() for at, row in enumerate(letters)]
    rng, odds = np.random.default_rng(seed), 1 / np.arange(1, 50_001) ** skew
    sizes = rng.integers(fewest, most + 1, count)
    drawn = np.array(vocabulary, object)[rng.choice(50_000, sizes.sum(), p=odds / odds.sum())]
    return [
        {"body": " ".join(words), "tag": f"tag{tag}", "price": price}
        for words, tag, price in zip(
            np.split(drawn, sizes.cumsum()[:-1]),
            rng.integers(0, 20, count).tolist(),
            rng.integers(0, 10_000, count).tolist(),
        )
    ]


@cache
def asks(shelf: Shelf) -> list[Ask]:
    rng = np.random.default_rng(1)
    drawn = rng.integers(0, [shelf.size, 8_000], (QUERIES, 2)).tolist()
    pairs = [documents(shelf)[at]["body"].split()[:2] for at, _ in drawn]
    firsts = [pair[0] for pair in pairs] * 2
    return [
        Ask(*pairs[n], f"tag{at % 20}", low, low + 2_000, " | ".join(firsts[n : n + 10]))
        for n, (at, low) in enumerate(drawn)
    ]


def build_zset(batch: list[dict[str, Any]]) -> zset.SearchIndex:
    return zset.SearchIndex(FIELDS, batch)


def build_tantivy(batch: list[dict[str, Any]]) -> tantivy.Index:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("body", stored=True)
    schema.add_text_field("tag", stored=True, tokenizer_name="raw", index_option="basic")
    schema.add_integer_field("price", stored=True, indexed=True, fast=True)
    index = tantivy.Index(schema.build())
    writer = index.writer(heap_size=500_000_000, num_threads=1)
    for document in batch:
        writer.add_document(tantivy.Document(**document))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


def build_sqlite(batch: list[dict[str, Any]]) -> sqlite3.Connection:
    """The tag is a column of the full-text table. The price is beside it, by row number."""
    db = sqlite3.connect(":memory:")
    db.execute("create virtual table texts using fts5(body, tag)")
    db.execute("create table prices (id integer primary key, price)")
    with db:
        db.executemany("insert into texts values (:body, :tag)", batch)
        db.executemany("insert into prices (price) values (:price)", batch)
    return db


@cache
def built(build: Callable[[Any], Any], shelf: Shelf) -> Any:
    return build(documents(shelf))


def indexing(shelf: Shelf) -> Race:
    batch, word = documents(shelf), asks(shelf)[0].word
    count = "select count(*) from texts where body match ?"
    ours = Entrant(partial(build_zset, batch), lambda index: index.search(word).total)
    theirs = Entrant(
        partial(build_sqlite, batch), lambda db: db.execute(count, [word]).fetchone()[0]
    )

    def holders(index: tantivy.Index) -> int:
        return index.searcher().doc_freq("body", word)

    peers = {"FTS5": theirs, "tantivy": Entrant(partial(build_tantivy, batch), holders)}
    return Race(1, shelf.size, ours, peers)


def searching(template: str, shelf: Shelf, **options: Any) -> Entrant:
    search = built(build_zset, shelf).search
    texts = [template.format(**ask._asdict()) for ask in asks(shelf)]
    return Entrant(lambda: [search(text, **options).total for text in texts])


def against_tantivy(
    template: str, make: Callable[[Any, Ask], Query], shelf: Shelf = SHORT, **options: Any
) -> Race:
    """Its queries are built beforehand, and it fetches no document. Ours are parsed each time."""
    index = built(build_tantivy, shelf)
    search, queries = index.searcher().search, [make(index.schema, ask) for ask in asks(shelf)]
    theirs = {"order_by_field": options["sort_by"]} if options else {}
    peer = Entrant(lambda: [search(query, 10, **theirs).count for query in queries])
    return Race(1, QUERIES, searching(template, shelf, **options), {"tantivy": peer})


def word(schema: Any, ask: Ask) -> Query:
    return Query.term_query(schema, "body", ask.word, "freq")


def two_words(occur: Occur, schema: Any, ask: Ask) -> Query:
    parts = word(schema, ask), word(schema, ask._replace(word=ask.following))
    return Query.boolean_query([(occur, part) for part in parts])


def any_word(schema: Any, ask: Ask) -> Query:
    parts = (word(schema, ask._replace(word=one)) for one in ask.ten.split(" | "))
    return Query.boolean_query([(Occur.Should, part) for part in parts])


def filtered(schema: Any, ask: Ask) -> Query:
    parts = [
        word(schema, ask),
        Query.term_query(schema, "tag", ask.tag, "basic"),
        Query.range_query(schema, "price", tantivy.FieldType.Integer, ask.low, ask.high),
    ]
    return Query.boolean_query([(Occur.Must, part) for part in parts])


def phrase(schema: Any, ask: Ask) -> Query:
    return Query.phrase_query(schema, "body", [ask.word, ask.following])


FILTERED = "{word} @tag:{{{tag}}} @price:[{low} {high}]"
SEARCHES: dict[str, tuple[str, Callable[[Any, Ask], Query]]] = {
    "one word": ("{word}", word),
    "both words": ("{word} {following}", partial(two_words, Occur.Must)),
    "either word": ("{word} | {following}", partial(two_words, Occur.Should)),
    "any of ten words": ("{ten}", any_word),
    "phrase": ('"{word} {following}"', phrase),
}


def by_price(shelf: Shelf) -> Race:
    return against_tantivy("{word}", word, shelf, sort_by="price", descending=True)


def against_sqlite() -> Race:
    """SQLite is spared the count, so the size of the page is what must agree."""
    db, ours = built(build_sqlite, SHORT), searching(FILTERED, SHORT)
    ours.answer = lambda totals: [min(total, 10) for total in totals]
    query = """select id from texts cross join prices on id = texts.rowid
        where texts match ? and price between ? and ? order by bm25(texts) limit 10"""
    work = [(f"body:{ask.word} AND tag:{ask.tag}", ask.low, ask.high) for ask in asks(SHORT)]
    peer = Entrant(lambda: [len(db.execute(query, values).fetchall()) for values in work])
    return Race(5, QUERIES, ours, {"FTS5": peer})


def changing() -> Race:
    """The peer is the same index at a hundredth of the size. Cache misses are the difference."""

    def entrant(size: int) -> Entrant:
        index, news = build_zset(documents(SHORT)[:size]), documents(Shelf(2 * CHANGES, seed=2))
        ids = np.random.default_rng(3).integers(0, size, CHANGES).tolist()
        rounds = iter([news[:CHANGES], news[CHANGES:]] * 10)

        def run(batch: list[dict[str, Any]]) -> bool:
            for id, document in zip(ids, batch):
                index[id] = document
            return index[ids[-1]] == batch[-1]

        return Entrant(run, setup=rounds.__next__)

    return Race(0.5, CHANGES, entrant(SIZE), {"1,000 documents": entrant(SIZE // 100)})


def grouping(shelf: Shelf) -> Race:
    index, db = built(build_zset, shelf), sqlite3.connect(":memory:")
    db.execute("create table items (tag, price)")
    db.executemany("insert into items values (:tag, :price)", documents(shelf))
    db.execute("create index covering on items (tag, price)")
    reduce = {"n": "count", "mean": ("avg", "price")}
    ours = Entrant(
        lambda: index.aggregate("*", ["tag"], reduce),
        lambda rows: [tuple(row.values()) for row in rows],
    )
    query = "select tag, count(*), avg(price) from items group by tag"
    return Race(1, shelf.size, ours, {"SQLite": Entrant(lambda: db.execute(query).fetchall())})


def nearest(size: int = SIZE, dims: int = 128, target: float = 0.7) -> Race:
    rng = np.random.default_rng(4)
    matrix, queries = (rng.standard_normal((n, dims), np.float32) for n in (size, 20))
    index = zset.SearchIndex({"v": zset.Vector(dims)}, [{"v": row} for row in matrix])
    halves = (matrix * matrix).sum(axis=1) / 2

    def by_hand(query: Any) -> list[int]:
        keys = halves - matrix @ query
        best = keys.argpartition(10)[:10]
        return best[keys[best].argsort()].tolist()

    ours = Entrant(lambda: [index.search("*=>[KNN 10 @v $q]", {"q": q}).ids for q in queries])
    return Race(target, len(queries), ours, {"NumPy": Entrant(lambda: [*map(by_hand, queries)])})


USER = {"name": "Ann", "visits": 1, "tags": ["a", "b"], "home": {"city": "Lyon", "zip": 69001}}

# (client, a number that rises from 10,000)
MODULE_CALLS: dict[str, Callable[[Any, int], Any]] = {
    "JSON.SET": lambda r, n: r.set("user", "$", USER),
    "JSON.GET of a path": lambda r, n: r.get("user", "$.home.city"),
    "TS.ADD": lambda r, n: r.add("series", n, 0.5),
    "TS.RANGE of 10": lambda r, n: r.range("series", n - 10_000, n - 9_991),
}


def module_call(name: str) -> Race:
    def entrant(client: Any) -> Entrant:
        def setup() -> Any:
            client.flushall()
            if name.startswith("JSON"):
                client.json().set("user", "$", USER)
                return client.json()
            client.ts().create("series")
            client.ts().madd([("series", time, time / 4) for time in range(2_000)])
            return client.ts()

        call = MODULE_CALLS[name]
        return Entrant(lambda r: [call(r, n) for n in range(10_000, 10_500)], setup=setup)

    return Race(10, 500, entrant(zset.Store()), {"fakeredis": entrant(fakeredis.FakeRedis())})


def rows() -> Rows:
    yield "Search: word, tag and range", partial(against_tantivy, FILTERED, filtered)
    yield "Search: the same, against SQLite", against_sqlite
    for name, search in SEARCHES.items():
        yield f"Search: {name}", partial(against_tantivy, *search)
    yield "Search: one word, by price", partial(by_price, SHORT)
    yield "Search: index, a document", partial(indexing, SHORT)
    for name, search in SEARCHES.items():
        yield f"Search, long documents: {name}", partial(against_tantivy, *search, LONG)
    yield "Search, long documents: index", partial(indexing, LONG)
    yield "Search: change one of 100,000 documents", changing
    yield "Search: group and average, a document", partial(grouping, SHORT)
    yield "Search: nearest 10 vectors of 128", nearest
    for name in MODULE_CALLS:
        yield f"Store: {name}", partial(module_call, name)
