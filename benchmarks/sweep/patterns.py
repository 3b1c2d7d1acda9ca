"""Autocomplete, TripleStore, Leaderboard and RateLimiter. Place names are from GeoNames."""

from __future__ import annotations

import random
import sqlite3
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import pyoxigraph as ox
from pyrate_limiter import InMemoryBucket, Rate, RateItem
from sortedcontainers import SortedList

import zset
from datasets import cities
from harness import Entrant, Race, Rows
from pattern_classes import BASE, HEAVIEST, TERMS_TABLE, sparql
from sweep.subject import CALLS, calls, race


class Pattern:
    """One class at one size. It builds what it needs on first use."""

    def __init__(self, size: int) -> None:
        self.size, self.rng = size, random.Random(size)

    def some(self, items: list[Any]) -> list[Any]:
        return self.rng.sample(items, min(CALLS, len(items)))


class Completions(Pattern):
    """Addresses, with weights that mostly tie. They are ASCII, so the peer only lowers them."""

    @cached_property
    def weights(self) -> dict[str, int]:
        names = [city["name"] for city in cities() if city["name"].isascii()]
        streets = self.rng.choices([*filter(str.isalpha, names)], k=self.size)
        return {
            f"{street} Road {number}": int(self.rng.paretovariate(1))
            for number, street in enumerate(streets)
        }

    def build(self) -> zset.Autocomplete:
        words = zset.Autocomplete()
        words.update(self.weights)
        return words

    def peer_build(self) -> sqlite3.Cursor:
        cursor = sqlite3.connect(":memory:").cursor()
        rows = sorted(zip(map(str.lower, self.weights), self.weights, self.weights.values()))
        return cursor.execute(TERMS_TABLE).executemany("INSERT INTO terms VALUES (?, ?, ?)", rows)

    words, cursor = cached_property(build), cached_property(peer_build)

    def updating(self) -> Race:
        theirs = Entrant(self.peer_build, lambda cursor: cursor.rowcount)
        return Race(1, len(self.weights), Entrant(self.build, len), {"SQLite": theirs})

    def call(self, method: str) -> Race:
        words, execute = self.words, self.cursor.execute

        def complete(text: str, letters: int) -> list[Any]:
            key = text[:letters].lower()
            return execute(HEAVIEST, (key, key + "\U0010ffff")).fetchall()

        def get(text: str) -> Any:
            return execute("SELECT weight FROM terms WHERE key = ?", (text.lower(),)).fetchone()[0]

        def put(weight: str, text: str) -> None:
            sql = f"INSERT INTO terms VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET weight = {weight}"
            execute(sql, (text.lower(), text))

        def put_back(text: str) -> None:
            execute("DELETE FROM terms WHERE key = ?", (text.lower(),))
            put("1", text)

        ours, theirs = {
            "complete, 2 letters": (lambda t: words.complete(t[:2]), partial(complete, letters=2)),
            "complete, 9 letters": (lambda t: words.complete(t[:9]), partial(complete, letters=9)),
            "__getitem__": (words.__getitem__, get),
            "add": (words.add, partial(put, "weight + 1")),
            "__setitem__": (lambda text: words.__setitem__(text, 1), partial(put, "1")),
            "remove, then add": (lambda text: words.remove(text) and words.add(text), put_back),
        }[method]
        texts = self.some([*self.weights])[: 100 if "2" in method else None]
        return calls(texts, ours, {"SQLite": theirs})

    def cases(self) -> Rows:
        yield "update", self.updating
        for method in "complete, 2 letters", "complete, 9 letters", "__getitem__", "add":
            yield method, partial(self.call, method)
        for method in "__setitem__", "remove, then add":
            yield method, partial(self.call, method)


def _values(found: Any) -> Any:
    """Rows of either side, as sorted lists of text."""
    if not isinstance(found, list):
        return found
    rows = (row.triple if type(row) is ox.Quad else row for row in found)
    rows = (row.values() if type(row) is dict else row for row in rows)
    return sorted([getattr(term, "value", term) for term in row] for row in rows)


class Citations(Pattern):
    """Each paper has an author and cites four others, a few of which most papers cite."""

    @cached_property
    def triples(self) -> list[tuple[str, str, str]]:
        papers = [f"{BASE}paper/{number:x}" for number in range(self.size // 5)]
        cites, by, rows = BASE + "cites", BASE + "by", []
        for paper in papers:
            cited: set[int] = set()
            while len(cited) < 4:
                cited.add(int(len(papers) * self.rng.random() ** 3))
            rows += [(paper, cites, papers[number]) for number in cited]
            rows.append((paper, by, f"{BASE}author/{self.rng.randrange(len(papers) // 4)}"))
        return rows

    @cached_property
    def quads(self) -> list[ox.Quad]:
        return [ox.Quad(*map(ox.NamedNode, triple)) for triple in self.triples]

    def build(self) -> zset.TripleStore:
        return zset.TripleStore(self.triples)

    def peer_build(self) -> ox.Store:
        store = ox.Store()
        store.bulk_extend(self.quads)
        return store

    graph, store = cached_property(build), cached_property(peer_build)

    def loading(self) -> Race:
        peers = {"pyoxigraph": Entrant(self.peer_build, len)}
        return Race(1, len(self.quads), Entrant(self.build, len), peers)

    def listing(self) -> Race:
        graph, store = self.graph, self.store
        return race(self.size, lambda: list(graph), {"pyoxigraph": lambda: list(store)}, len)

    def call(self, method: str) -> Race:
        """The peer's terms and query texts are made beforehand."""
        graph, store, default = self.graph, self.store, ox.DefaultGraph()
        find, paper, author = store.quads_for_pattern, zset.Var("paper"), zset.Var("author")
        work = []
        for triple in self.some(self.triples[4::5]):
            patterns = [(triple[0], BASE + "cites", paper), (paper, BASE + "by", author)]
            nodes = [*map(ox.NamedNode, triple)]
            work.append((triple, patterns, nodes, ox.Quad(*nodes), sparql(patterns)))

        def theirs_back(quad: ox.Quad) -> None:
            store.remove(quad)
            store.add(quad)

        ours, theirs = {
            "__contains__": (lambda w: w[0] in graph, lambda w: w[3] in store),
            "match, a subject": (
                lambda w: graph.match(w[0][0]),
                lambda w: list(find(w[2][0], None, None, default)),
            ),
            "match, an object": (
                lambda w: graph.match(None, None, w[0][2]),
                lambda w: list(find(None, None, w[2][2], default)),
            ),
            "count": (
                lambda w: graph.count(None, w[0][1], w[0][2]),
                lambda w: len(list(find(None, w[2][1], w[2][2], default))),
            ),
            "query": (lambda w: graph.query(w[1]), lambda w: list(store.query(w[4]))),
            "remove, then add": (
                lambda w: graph.remove(*w[0]) and graph.add(*w[0]) and None,
                lambda w: theirs_back(w[3]),
            ),
        }[method]
        return calls(work, ours, {"pyoxigraph": theirs}, _values)

    def cases(self) -> Rows:
        yield "__init__", self.loading
        yield "__iter__", self.listing
        for method in "__contains__", "match, a subject", "match, an object", "count", "query":
            yield method, partial(self.call, method)
        yield "remove, then add", partial(self.call, "remove, then add")


class SortedBoard:
    """The peer: a dict, and a SortedList of (-score, member)."""

    def __init__(self, scores: dict[int, int]) -> None:
        self.scores = dict(scores)
        self.rows = SortedList([(-score, member) for member, score in scores.items()])

    def __len__(self) -> int:
        return len(self.rows)

    def __setitem__(self, member: int, score: int) -> None:
        if member in self.scores:
            self.rows.remove((-self.scores[member], member))
        self.scores[member] = score
        self.rows.add((-score, member))

    def pop(self, member: int) -> int:
        score = self.scores.pop(member)
        self.rows.remove((-score, member))
        return score

    def incr(self, member: int, amount: int) -> int:
        score = self[member] = self.scores.get(member, 0) + amount
        return score

    def submit(self, member: int, score: int) -> int:
        if (held := self.scores.get(member)) is not None and held >= score:
            return held
        self[member] = score
        return score

    def rank(self, member: int) -> int:
        return self.rows.bisect_left((-self.scores[member],)) + 1

    def top(self, count: int, offset: int) -> list[tuple[int, int, int]]:
        page, rows = self.rows[offset : offset + count], []
        last = page[0][0]
        rank = self.rows.bisect_left((last,)) + 1
        for place, (score, member) in enumerate(page, offset + 1):
            if score != last:
                rank, last = place, score
            rows.append((rank, member, -score))
        return rows

    def around(self, member: int) -> list[tuple[int, int, int]]:
        place = self.rows.bisect_left((-self.scores[member], member))
        return self.top(min(place, 2) + 3, max(place - 2, 0))


class Players(Pattern):
    """Sparse int members, with skewed scores that often tie."""

    @cached_property
    def scores(self) -> dict[int, int]:
        draw = self.rng.expovariate
        return {n * 2_654_435_761 % 2**40: int(draw(1) ** 2 * 500) for n in range(self.size)}

    @cached_property
    def members(self) -> list[int]:
        return self.some([*self.scores])

    def build(self) -> zset.Leaderboard:
        board = zset.Leaderboard()
        board.update(self.scores)
        return board

    @cached_property
    def boards(self) -> tuple[Any, Any]:
        return self.build(), SortedBoard(self.scores)

    def updating(self) -> Race:
        theirs = Entrant(partial(SortedBoard, self.scores), len)
        return Race(1, self.size, Entrant(self.build, len), {"dict + SortedList": theirs})

    def call(self, call: Callable[[Any, int], Any]) -> Race:
        ours, theirs = (partial(call, board) for board in self.boards)
        return calls(self.members, ours, {"dict + SortedList": theirs})

    def cases(self) -> Rows:
        size, work = (
            self.size,
            {
                "rank": lambda board, member: board.rank(member),
                "top": lambda board, member: board.top(10, 0),
                "top, a later page": lambda board, member: board.top(10, member % size),
                "around": lambda board, member: board.around(member),
                "incr": lambda board, member: board.incr(member, 7),
                "submit, better": lambda board, member: board.submit(
                    member, board.incr(member, -9) + 9
                ),
                "submit, worse": lambda board, member: board.submit(member, -1),
                "pop, then set": lambda board, member: board.__setitem__(
                    member, board.pop(member) + 1
                ),
            },
        )
        yield "update", self.updating
        for name, call in work.items():
            yield name, partial(self.call, call)


class Visitors(Pattern):
    """Keys are addresses, each with a hit that counts. None lapses during a run."""

    LIMIT, HOUR = 100, 3600

    @cached_property
    def keys(self) -> list[str]:
        return [f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in range(self.size)]

    @cached_property
    def sides(self) -> tuple[zset.RateLimiter, dict[str, InMemoryBucket], Callable[..., bool]]:
        limiter, buckets = zset.RateLimiter(self.LIMIT, self.HOUR), {}
        rates, now = [Rate(self.LIMIT, 1000 * self.HOUR)], time.time_ns

        def hit(key: str, cost: int = 1) -> bool:
            bucket = buckets.get(key)
            if bucket is None:
                bucket = buckets[key] = InMemoryBucket(rates)
            return bucket.put(RateItem(key, now() // 1_000_000, cost))

        for key in self.keys:
            limiter.hit(key), hit(key)
        return limiter, buckets, hit

    def hitting(self, cost: int) -> Race:
        limiter, _, hit = self.sides
        peers = {"pyrate-limiter": lambda key: hit(key, cost)}
        return calls(self.some(self.keys), lambda key: limiter.hit(key, cost).allowed, peers)

    def resetting(self) -> Race:
        limiter, buckets, hit = self.sides
        peers = {"pyrate-limiter": lambda key: buckets.pop(key) is not None and hit(key)}
        keys = self.some(self.keys)
        return calls(keys, lambda key: limiter.reset(key) and limiter.hit(key).allowed, peers)

    def cases(self) -> Rows:
        for name, cost in ("hit", 1), ("hit, at a cost of 5", 5), ("hit, refused", self.LIMIT):
            yield name, partial(self.hitting, cost)
        yield "reset, then hit", self.resetting
