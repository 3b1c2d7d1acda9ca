"""redis-py's `ft()` on a Store."""

import json
import random
import statistics

import pytest
import redis
from redis.commands.search import reducers
from redis.commands.search.aggregation import AggregateRequest, Asc, Desc
from redis.commands.search.field import GeoField, NumericField, TagField, TextField, VectorField
from redis.commands.search.index_definition import IndexDefinition, IndexType
from redis.commands.search.query import GeoFilter, NumericFilter, Query

import zset
from zset.store import UnsupportedCommandError

pytest.importorskip("Stemmer")

BOOKS = {
    "book:1": {"title": "The Running Man", "tags": "Film, thriller", "year": 1982, "at": "2,48"},
    "book:2": {"title": "Born to Run", "tags": "sport", "year": 2009, "note": "run é"},
    "book:3": {"title": "Man and Boy", "tags": "film", "year": 1999, "at": "-70,40"},
}


@pytest.fixture(params=[None, 2], ids=["default", "resp2"])
def r(store, request):
    return store.client(decode_responses=True, protocol=request.param)


@pytest.fixture
def books(r):
    r.hset("book:1", mapping=BOOKS["book:1"]), r.hset("film:1", "title", "Run")
    fields = [TextField("title"), TagField("tags"), NumericField("year"), GeoField("at")]
    fields += [TextField("note", as_name="remark", no_stem=True, index_missing=True)]
    assert r.ft("books").create_index(fields, definition=IndexDefinition(["book:"])) == "OK"
    r.hset("book:2", mapping=BOOKS["book:2"]), r.hset("book:3", mapping=BOOKS["book:3"])
    r.json().set("book:4", "$", {"title": "Run"})
    return r.ft("books")


def ids(found):
    return [document.id for document in found.docs]


def rows(result):
    return [dict(zip(row[::2], row[1::2])) for row in result.rows]


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        (Query("runs"), "12"),
        (Query("run").verbatim(), "2"),
        (Query("runs").limit_fields("remark"), ""),
        (Query("the man of"), "13"),
        (Query("@tags:{film}"), "13"),
        (Query("@year:[1990 +inf]").dialect(1), "23"),
        (Query("ismissing(@remark)"), "13"),
        (Query("man | born").add_filter(NumericFilter("year", 1982, 2000, True)), "3"),
        (Query("*").add_filter(GeoFilter("at", 2, 48.1, 50)), "1"),
        (Query("man").limit_ids("book:3", "book:2"), "3"),
    ],
    ids=lambda given: getattr(given, "_query_string", given),
)
def test_queries_have_redis_defaults(books, query, numbers):
    found = books.search(query)
    assert (found.total, sorted(ids(found))) == (len(numbers), [f"book:{n}" for n in numbers])


def test_pages_and_contents(books):
    found = books.search(Query("*").sort_by("year", asc=False).paging(0, 1))
    assert (found.total, found.docs[0].year, found.docs[0].note) == (3, "2009", "run é")
    query = Query("$word").with_scores().return_field("remark").return_field("year", "when")
    best, other = books.search(query, {"word": "run"}).docs
    assert (best.remark, best.when, hasattr(other, "remark")) == ("run é", "2009", False)
    assert best.score > other.score > 0
    assert books.search(Query("*").paging(0, 0)).docs == []


def test_the_life_of_an_index(r, books):
    r.hset("book:5", "year", "soon")
    info = books.info()
    assert (info["num_docs"], info["hash_indexing_failures"]) == (3, 1)
    assert info["attributes"][4][:6] == [
        "identifier",
        "note",
        "attribute",
        "remark",
        "type",
        "TEXT",
    ]
    with pytest.raises(redis.ResponseError, match="Index already exists"):
        books.create_index([TextField("a")])
    r.hset("book:3", "pages", 7), books.alter_schema_add([NumericField("pages")])
    assert ids(books.search("@pages:[7 7]")) == ["book:3"]
    r.ft("late").create_index([TextField("title")], skip_initial_scan=True)
    r.hset("new", "title", "Run")
    assert ids(r.ft("late").search(Query("run").verbatim())) == ["new"]
    assert r.execute_command("FT._LIST") == ["books", "late"]
    books.dropindex(delete_documents=True)
    assert sorted(r.keys()) == ["book:4", "book:5", "film:1", "new"]
    with pytest.raises(redis.ResponseError, match="no such index"):
        books.search("*")
    assert r.flushall() and r.execute_command("FT._LIST") == []


def test_json(r):
    fields = [TagField("$.items[*].sku", as_name="sku"), NumericField("$.total", as_name="total")]
    r.ft().create_index(fields, definition=IndexDefinition(index_type=IndexType.JSON))
    order = {"items": [{"sku": "a"}, {"sku": "é"}], "total": 5}
    r.json().set("o", "$", order), r.hset("h", "total", 6), r.json().numincrby("o", "total", 1)
    [found] = r.ft().search("@sku:{é} @total:[6 6]").docs
    assert json.loads(found.json) == order | {"total": 6} and "é" in found.json
    for dialect, skus in (2, "a"), (3, '["a","é"]'):
        assert r.ft().search(Query("*").return_field("sku").dialect(dialect)).docs[0].sku == skus


@pytest.mark.parametrize("kind", ["FLOAT16", "FLOAT32", "FLOAT64", "INT8", "UINT8", "BFLOAT16"])
def test_vectors(r, rng, kind):
    def packed(vector):
        if kind == "BFLOAT16":
            return vector.astype("<f4").view("<u2")[1::2].tobytes()
        return vector.astype(kind.lower()).tobytes()

    options = {"TYPE": kind, "DIM": 4, "DISTANCE_METRIC": "L2", "M": 8}
    r.ft().create_index([VectorField("v", "HNSW", options), NumericField("n")])
    vectors = rng.integers(0, 100, (30, 4))
    for number, vector in enumerate(vectors):
        r.hset(number, mapping={"v": packed(vector), "n": number})
    query = Query("(@n:[10 99])=>[KNN 3 @v $mine AS d]").sort_by("d").return_fields("d")
    found = r.ft().search(query, {"mine": packed(vectors[0])})
    distances = ((vectors - vectors[0]) ** 2).sum(1)
    assert [(int(one.id), int(one.d)) for one in found.docs] == [
        (n, distances[n]) for n in 10 + distances[10:].argsort()[:3]
    ]


def test_random_changes_against_a_scan(no_sockets):
    chance, now = random.Random(0), [0.0]
    store = zset.Store(decode_responses=True, clock=lambda: now[0])
    index = store.client(decode_responses=True).ft()
    index.create_index([NumericField("n"), TagField("t")], definition=IndexDefinition(["a", "b"]))
    for _ in range(300):
        key, other = (chance.choice("abc") + chance.choice("1234") for _ in range(2))
        store.hset(key, mapping={"n": chance.randrange(20), "t": chance.choice("xyz")})
        name, *more = chance.choice([("ttl",), ("delete",), ("rename", other), ("expire", 3)])
        getattr(store, name)(key, *more)
        now[0] += 1
        held = {key: store.hgetall(key) for key in store.keys("[ab]*")}
        found = index.search(Query("@n:[5 +inf]").no_content())
        assert sorted(ids(found)) == sorted(key for key in held if int(held[key]["n"]) >= 5)
        request = AggregateRequest().group_by("@t", reducers.avg("@n").alias("mean"))
        means = {row["t"]: float(row["mean"]) for row in rows(index.aggregate(request))}
        assert means == {
            t: pytest.approx(statistics.mean(int(h["n"]) for h in held.values() if h["t"] == t))
            for t in {one["t"] for one in held.values()}
        }


def test_aggregation(books):
    everything = [reducers.count(), reducers.max("year"), reducers.quantile("@year", 0.5)]
    everything += [reducers.first_value("@title", Desc("@year")).alias("newest")]
    assert rows(books.aggregate(AggregateRequest().group_by([], *everything))) == [
        {
            "__generated_aliascount": "3",
            "__generated_aliasmaxyear": "2009",
            "__generated_aliasquantileyear,0.5": "1999",
            "newest": "Born to Run",
        }
    ]
    request = AggregateRequest().apply(century="floor(@year / 100) + 1")
    request.group_by("@century", reducers.tolist("@year").alias("years")).sort_by(Desc("@century"))
    assert rows(books.aggregate(request)) == [
        {"century": "21", "years": ["2009"]},
        {"century": "20", "years": ["1982", "1999"]},
    ]
    request = AggregateRequest().load("@__key").filter("!exists(@remark) && upper(@tags) != 'X'")
    assert rows(books.aggregate(request.sort_by(Asc("@year")).limit(1, 5))) == [
        {"__key": "book:3", "tags": "film", "year": "1999"}
    ]
    assert books.aggregate(AggregateRequest("nothing").group_by([], reducers.count())).rows == []


@pytest.mark.parametrize(
    "words",
    [
        "FT.CREATE new TEMPORARY 5 SCHEMA a TEXT",
        "FT.CREATE new FILTER @a>1 SCHEMA a TEXT",
        "FT.CREATE new SCORE 0.5 SCHEMA a TEXT",
        "FT.CREATE new SCHEMA a TEXT PHONETIC dm:en",
        "FT.CREATE new SCHEMA a GEOSHAPE",
        "FT.SEARCH books a HIGHLIGHT",
        "FT.SEARCH books a SLOP 1",
        "FT.SEARCH books a SCORER TFIDF",
        "FT.SEARCH books a LANGUAGE german",
        "FT.SEARCH books a|b DIALECT 1",
        "FT.AGGREGATE books * WITHCURSOR",
        "FT.AGGREGATE books * APPLY timefmt(@year) AS t",
        "FT.SUGADD words a 1",
    ],
)
def test_an_option_that_is_not_supported_raises(r, books, words):
    with pytest.raises(UnsupportedCommandError):
        r.execute_command(*words.split())
    assert r.execute_command("FT._LIST") == ["books"]


def test_damaged_commands_get_a_reply_or_an_error(store, books):
    chance, r = random.Random(0), store.client()
    commands = [
        "FT.CREATE x ON JSON PREFIX 1 b LANGUAGE french STOPWORDS 1 a SCHEMA $.title AS t TEXT "
        "WEIGHT 2 $.v VECTOR FLAT 6 TYPE INT8 DIM 2 DISTANCE_METRIC IP $.g TAG SEPARATOR ;",
        "FT.SEARCH books $q PARAMS 2 q man RETURN 3 year AS y SORTBY at DESC LIMIT 0 5 INFIELDS 1 "
        "title FILTER year 0 inf",
        "FT.AGGREGATE books * LOAD 1 @tags APPLY @year%7 AS m FILTER @m>=0 GROUPBY 1 @m REDUCE "
        "STDDEV 1 @year AS s REDUCE TOLIST 1 @title AS l APPLY @s AS t SORTBY 3 @l DESC @s MAX 2",
    ]
    junk = [*" ".join(commands).split(), "", "-1", "9" * 30, b"\xff", "@", "(", "1e999", "@l+1"]
    answered = 0
    for _ in range(600):
        name, *words = chance.choice(commands).split()
        at = chance.randrange(len(words))
        words[at : at + chance.randrange(3)] = chance.choices(junk, k=chance.randrange(2))
        try:
            answered += bool(r.execute_command(name, *words))
            r.execute_command("FT.INFO", "x"), r.execute_command("FT.DROPINDEX", "x")
        except redis.ResponseError:
            pass
    assert 50 < answered < 550
