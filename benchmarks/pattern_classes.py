"""Completion, triples, rate limits and leaderboards. Place names are from GeoNames (CC BY 4.0)."""

from __future__ import annotations

import random
import sqlite3
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pyoxigraph as ox
from pyrate_limiter import InMemoryBucket, Rate, RateItem
from sortedcontainers import SortedList

import zset
from datasets import cities
from harness import Entrant, Race, Rows, Size
from zset.interfaces.letters import keystrokes

TERMS = 100_000
PEOPLE = 25_000
MEMBERS = 1_000_000
BASE = "http://example.org/"
TERMS_TABLE = "CREATE TABLE terms (key TEXT PRIMARY KEY, text, weight) WITHOUT ROWID"
HEAVIEST = """SELECT text, weight FROM terms WHERE key >= ? AND key < ?
    ORDER BY weight DESC, key LIMIT 10"""


@cache
def places() -> tuple[zset.Autocomplete, sqlite3.Connection, list[str]]:
    """SQLite is given keys that are normalised already, and a covering index on them."""
    words = zset.Autocomplete(normalize=zset.fold)
    for city in random.Random(0).sample(cities(), len(cities())):
        if len(words) < TERMS:
            words.add(city["name"], city["population"])
    table = [(keystrokes(zset.fold(text)) + " ", text, weight) for text, weight in words.items()]
    database = sqlite3.connect(":memory:")
    database.execute(TERMS_TABLE)
    database.executemany("INSERT INTO terms VALUES (?, ?, ?)", table)
    return words, database, [key for key, _, _ in table]


def complete(letters: int, count: int, target: float) -> Race:
    words, database, keys = places()
    prefixes = random.Random(1).choices([k[:letters] for k in keys if len(k) > letters], k=count)
    ranges = [(prefix, prefix + "\U0010ffff") for prefix in prefixes]
    execute = database.cursor().execute
    ours = Entrant(lambda: [words.complete(prefix) for prefix in prefixes])
    theirs = Entrant(lambda: [execute(HEAVIEST, bounds).fetchall() for bounds in ranges])
    return Race(target, count, ours, {"SQLite": theirs})


@cache
def social() -> list[tuple[str, str, str]]:
    """Each person knows ten others, likes two of five drinks and lives in one of ten cities."""
    rng = random.Random(0)
    triples = [
        (f"{BASE}person/{person}", BASE + predicate, f"{BASE}{kind}/{number}")
        for person in range(PEOPLE)
        for predicate, kind, choices, count in (
            ("knows", "person", PEOPLE, 10),
            ("likes", "drink", 5, 2),
            ("lives-in", "city", 10, 1),
        )
        for number in rng.sample(range(choices), count)
    ]
    rng.shuffle(triples)
    return triples


@cache
def quads() -> list[ox.Quad]:
    return [ox.Quad(*map(ox.NamedNode, triple)) for triple in social()]


def oxigraph(method: str = "bulk_extend") -> ox.Store:
    store = ox.Store()
    getattr(store, method)(quads())
    return store


@cache
def graphs() -> tuple[zset.TripleStore, ox.Store]:
    return zset.TripleStore(social()), oxigraph()


def people(count: int) -> list[str]:
    return [f"{BASE}person/{number}" for number in random.Random(1).sample(range(PEOPLE), count)]


def load() -> Race:
    triples = social()
    quads()  # Making them is not timed.
    peers = {
        f"pyoxigraph {method}": Entrant(partial(oxigraph, method), len)
        for method in ("extend", "bulk_extend")
    }
    return Race(1.5, len(triples), Entrant(lambda: zset.TripleStore(triples), len), peers)


def each(read: Callable[[Any], Any]) -> Callable[[list[Any]], list[Any]]:
    return lambda answers: [sorted(map(read, answer)) for answer in answers]


def match() -> Race:
    (graph, store), subjects, knows = graphs(), people(10_000), BASE + "knows"
    nodes, predicate, default = (
        list(map(ox.NamedNode, subjects)),
        ox.NamedNode(knows),
        ox.DefaultGraph(),
    )
    ours = Entrant(lambda: [graph.match(subject, knows) for subject in subjects], each(tuple))
    theirs = Entrant(
        lambda: [list(store.quads_for_pattern(node, predicate, None, default)) for node in nodes],
        each(lambda quad: tuple(term.value for term in quad.triple)),
    )
    return Race(2, len(subjects), ours, {"pyoxigraph": theirs})


def sparql(patterns: list[Any]) -> str:
    terms = [term for pattern in patterns for term in pattern]
    names = dict.fromkeys(f"?{term.name}" for term in terms if isinstance(term, zset.Var))
    body = " . ".join(
        " ".join(f"?{t.name}" if isinstance(t, zset.Var) else f"<{t}>" for t in pattern)
        for pattern in patterns
    )
    return f"SELECT {' '.join(names)} WHERE {{ {body} }}"


def join() -> Race:
    """Friends of a person's friends who like one drink, written in the best order."""
    graph, store = graphs()
    friend, other, knows = zset.Var("friend"), zset.Var("other"), BASE + "knows"
    rest = [(friend, knows, other), (other, BASE + "likes", BASE + "drink/0")]
    queries = [[(person, knows, friend), *rest] for person in people(500)]
    texts = list(map(sparql, queries))
    ours = Entrant(
        lambda: [graph.query(query) for query in queries],
        each(lambda row: (row["friend"], row["other"])),
    )
    theirs = Entrant(
        lambda: [list(store.query(text)) for text in texts],
        each(lambda row: (row["friend"].value, row["other"].value)),
    )
    return Race(2, len(queries), ours, {"pyoxigraph": theirs})


def triple_bytes() -> Size:
    graph = zset.TripleStore(social())
    return Size(200, graph.nbytes / len(graph))


def hit(keys: int) -> Race:
    """Both read the real clock, and no hit lapses during a run. The peer's buckets are ready."""
    count = 200_000
    names = [f"user:{number}" for number in range(keys)]
    stream, limit, now = random.Random(0).choices(names, k=count), count // keys, time.time_ns

    def ours(limiter: zset.RateLimiter) -> list[bool]:
        return [limiter.hit(key).allowed for key in stream]

    def theirs(buckets: dict[str, InMemoryBucket]) -> list[bool]:
        return [buckets[key].put(RateItem(key, now() // 1_000_000)) for key in stream]

    peer = Entrant(theirs, setup=lambda: {k: InMemoryBucket([Rate(limit, 600_000)]) for k in names})
    limiter = Entrant(ours, setup=lambda: zset.RateLimiter(limit, 600))
    return Race(2, count, limiter, {"pyrate-limiter": peer})


@cache
def scores() -> dict[str, int]:
    rng = random.Random(0)
    return {f"player:{number}": rng.randrange(MEMBERS) for number in range(MEMBERS)}


@cache
def sorted_list() -> tuple[dict[str, int], SortedList]:
    """Rows that read (-score, member). Changes put their scores back, so that rows can share it."""
    return dict(scores()), SortedList((-score, member) for member, score in scores().items())


def board(ties: str) -> zset.Leaderboard:
    filled = zset.Leaderboard(ties)
    filled.update(scores())
    return filled


def players(count: int) -> list[str]:
    return [f"player:{number}" for number in random.Random(1).sample(range(MEMBERS), count)]


def rank(ties: str) -> Race:
    ranked, (held, rows), members = board(ties), sorted_list(), players(20_000)
    if ties == "dense":
        levels = SortedList({-score for score in held.values()})
        theirs = Entrant(lambda: [levels.bisect_left(-held[member]) + 1 for member in members])
    else:
        theirs = Entrant(lambda: [rows.bisect_left((-held[member],)) + 1 for member in members])
    ours = Entrant(lambda: [ranked.rank(member) for member in members])
    return Race(3, len(members), ours, {"dict + SortedList": theirs})


def change() -> Race:
    ranked, (held, rows), rng = board("shared"), sorted_list(), random.Random(2)
    changes = [(member, rng.randrange(MEMBERS)) for member in players(15_000)]
    changes += [(member, held[member]) for member, _ in changes]

    def ours() -> None:
        for member, score in changes:
            ranked[member] = score

    def theirs() -> None:
        for member, score in changes:
            rows.remove((-held[member], member))
            rows.add((-score, member))
            held[member] = score

    peer = Entrant(theirs, lambda _: [member for _, member in rows])
    return Race(3, len(changes), Entrant(ours, lambda _: list(ranked)), {"dict + SortedList": peer})


def rows() -> Rows:
    for letters, count, target in (1, 500, 50), (3, 5_000, 5), (5, 10_000, 2):
        name = f"Autocomplete: top 10, prefix of {letters}"
        yield name, partial(complete, letters, count, target)
    yield "TripleStore: load", load
    yield "TripleStore: match 10", match
    yield "TripleStore: three-pattern join", join
    yield "TripleStore: bytes a triple", triple_bytes
    yield "RateLimiter: hit, one key", partial(hit, 1)
    yield "RateLimiter: hit, 10,000 keys", partial(hit, 10_000)
    for ties in "shared", "dense":
        yield f"Leaderboard: rank, {ties} ties", partial(rank, ties)
    yield "Leaderboard: change", change
