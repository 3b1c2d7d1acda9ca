"""The classes on a server, and the same patterns as redis-py calls, pipelined where they can be.

Each subject starts its own server. The peer's side is the client.
"""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

import zset
from harness import Race, Rows
from on_redis import REDIS_RADIUS, geoadd, in_chunks, lex_add, pipelined, server, zadd
from points import EARTH
from sweep import completions, limits, triples
from sweep.patterns import Call, Paired

CALLS, BATCH = 100, 500


class Served(Paired):
    """`BATCHES` has the calls that take an array of items, timed by the item."""

    peer = "redis-py"
    BATCHES: ClassVar[dict[str, Call]] = {}

    @cached_property
    def client(self) -> Any:
        return self.running.enter_context(server())

    @cached_property
    def ids(self) -> np.ndarray:
        return 10**9 + 7919 * np.random.default_rng(0).permutation(self.size)

    def items(self, count: int) -> list[Any]:
        raise NotImplementedError

    def work(self) -> list[Any]:
        return self.items(CALLS)

    def answer(self, found: Any) -> Any:
        """Ids and numbers, whether they come as arrays, lists or text."""
        if isinstance(found, (list, tuple, np.ndarray, zset.Hits)):
            return [*map(self.answer, found)]
        return float(found) if isinstance(found, bytes) else found

    def batch(self, call: Call) -> Race:
        columns = [np.array(column) for column in zip(*self.items(BATCH))]
        race = self.whole(call, *columns)
        race.operations, race.rounds = BATCH, 5
        return race

    def cases(self) -> Rows:
        with contextlib.ExitStack() as self.running:
            yield from super().cases()
            for name, call in self.BATCHES.items():
                yield name, partial(self.batch, call)


def quietly(*_: Any) -> None:
    """For writes, whose replies differ."""


def in_turn(client: Any, queue: Callable[[Any], Any], atomic: bool = False) -> list[Any]:
    return queue(client.pipeline(transaction=atomic)).execute()


class Numbers(Served):
    """An item is an id, its value, and a value about thirty entries on. The peer is one ZSET."""

    name = "NumericIndex"

    EACH: ClassVar[dict[str, Call]] = {
        "__getitem__": (lambda index, w: index[w[0]], lambda r, w: r.zscore("scores", w[0])),
        "__setitem__": (
            lambda index, w: index.__setitem__(w[0], w[1]),
            lambda r, w: quietly(r.zadd("scores", {w[0]: w[1]})),
        ),
        "__len__": (lambda index, _: len(index), lambda r, _: r.zcard("scores")),
        "range, one": (
            lambda index, w: index.range(w[1], w[2]),
            lambda r, w: [*map(int, r.zrangebyscore("scores", w[1], w[2]))],
        ),
        "count, one": (lambda i, w: i.count(w[1], w[2]), lambda r, w: r.zcount("scores", *w[1:])),
        "rank, one": (lambda index, w: index.rank(w[0]), lambda r, w: r.zrank("scores", w[0])),
    }
    BATCHES: ClassVar[dict[str, Call]] = {
        "add": (
            lambda index, ids, low, _: quietly(index.add(low, ids)),
            lambda r, ids, low, _: zadd(r, ids, low),
        ),
        "remove, then add": (
            lambda index, ids, low, _: quietly(index.remove(ids), index.add(low, ids)),
            lambda r, ids, low, _: quietly(r.zrem("scores", *ids.tolist()), zadd(r, ids, low)),
        ),
        "lookup": (
            lambda index, ids, *_: index.lookup(ids),
            lambda r, ids, *_: r.zmscore("scores", ids.tolist()),
        ),
        "range": (
            lambda index, _, *ends: index.range(*ends),
            lambda r, _, *ends: pipelined(
                r, lambda p, a, b: p.zrangebyscore("scores", a, b), *ends
            ),
        ),
        "count": (
            lambda index, _, *ends: index.count(*ends),
            lambda r, _, *ends: pipelined(r, lambda p, a, b: p.zcount("scores", a, b), *ends),
        ),
        "rank": (
            lambda index, ids, *_: index.rank(ids),
            lambda r, ids, *_: pipelined(r, lambda pipe, id: pipe.zrank("scores", id), ids),
        ),
    }
    WHOLE: ClassVar[dict[str, Call]] = {
        "to_arrays": (
            lambda index: len(index.to_arrays()[0]),
            lambda r: len(r.zrange("scores", 0, -1, withscores=True)),
        )
    }

    @cached_property
    def values(self) -> np.ndarray:
        return np.sort(np.random.default_rng(1).lognormal(3, 2, self.size))

    def items(self, count: int) -> list[Any]:
        rows = np.array(self.rng.sample(range(self.size - 30), count))
        columns = self.ids[rows], self.values[rows], self.values[rows + 30]
        return list(zip(*(column.tolist() for column in columns)))

    def build(self) -> Any:
        index = zset.NumericIndex.on(self.client, "index")
        index.add(self.values, self.ids)
        return index

    def peer_build(self) -> Any:
        zadd(self.client, self.ids, self.values)
        return self.client


def lex_ids(client: Any, low: str, high: str) -> list[int]:
    entries = client.zrangebylex("lex", f"[{low}", f"({high}\1")
    return [int(entry.rpartition(b"\0")[2]) for entry in entries]


def lex_set(client: Any, id: int, key: str) -> None:
    old, new = client.hget("entries", id), f"{key}\0{id}"
    in_turn(
        client, lambda p: p.zrem("lex", old).zadd("lex", {new: 0}).hset("entries", id, new), True
    )


class Words(Numbers):
    """The peer is a sorted set at score 0, and a hash from id to its entry."""

    name = "LexIndex"

    EACH: ClassVar[dict[str, Call]] = {
        "__getitem__": (
            lambda index, w: index[w[0]],
            lambda r, w: r.hget("entries", w[0]).partition(b"\0")[0].decode(),
        ),
        "__setitem__": (lambda i, w: i.__setitem__(w[0], w[1]), lambda r, w: lex_set(r, *w[:2])),
        "range": (lambda index, w: index.range(w[1], w[2]), lambda r, w: lex_ids(r, w[1], w[2])),
        "prefix": (
            lambda index, w: index.prefix(w[1][:-1]),
            lambda r, w: lex_ids(r, w[1][:-1], w[1][:-1] + "~"),
        ),
        "count": (
            lambda index, w: index.count(w[1], w[2]),
            lambda r, w: r.zlexcount("lex", f"[{w[1]}", f"({w[2]}\1"),
        ),
    }
    BATCHES: ClassVar[dict[str, Call]] = {
        "add": (Numbers.BATCHES["add"][0], lambda r, ids, low, _: lex_add(r, ids, low))
    }
    WHOLE: ClassVar[dict[str, Call]] = {}

    @cached_property
    def values(self) -> np.ndarray:
        return np.array([f"{n // 100:05}/{n % 100:02}" for n in range(self.size)], object)

    def build(self) -> Any:
        index = zset.LexIndex.on(self.client, "index")
        index.add(self.values, self.ids)
        return index

    def peer_build(self) -> Any:
        lex_add(self.client, self.ids, self.values)
        return self.client


def room_and_shelves(key: str) -> dict[str, Any]:
    return {"room": int(key[:5]), "shelf": zset.Range(int(key[6:]), None)}


class Tuples(Words):
    """The peer's keys are the two columns, written at a fixed width."""

    name = "CompositeIndex"

    EACH: ClassVar[dict[str, Call]] = {
        "__setitem__": (
            lambda index, w: index.__setitem__(w[0], (int(w[1][:5]), int(w[1][6:]))),
            Words.EACH["__setitem__"][1],
        ),
        "find": (
            lambda index, w: index.find(room_and_shelves(w[1])),
            lambda r, w: lex_ids(r, w[1], w[1][:6] + "99"),
        ),
        "count": (
            lambda index, w: index.count(room_and_shelves(w[1])),
            lambda r, w: r.zlexcount("lex", f"[{w[1]}", f"({w[1][:6]}~"),
        ),
    }
    BATCHES: ClassVar[dict[str, Call]] = {}

    def build(self) -> Any:
        index = zset.CompositeIndex.on(self.client, "index", {"room": int, "shelf": int})
        index.add([divmod(number, 100) for number in range(self.size)], self.ids)
        return index


def around(client: Any, lon: float, lat: float, metres: float, **options: Any) -> Any:
    radius = metres * REDIS_RADIUS / EARTH
    return client.geosearch("geo", longitude=lon, latitude=lat, radius=radius, unit="m", **options)


class Globe(Served):
    """An item is an id, its place, and a radius that holds about thirty places.

    Redis rounds places to 0.6 m, so items with one that near the radius are left out. The peer has
    no nearest without a radius, and is given that one.
    """

    name = "GeoIndex"

    EACH: ClassVar[dict[str, Call]] = {
        "__setitem__": (
            lambda index, w: index.__setitem__(w[0], w[1:3]),
            lambda r, w: quietly(r.geoadd("geo", (w[1], w[2], w[0]))),
        ),
        "within, one": (
            lambda index, w: np.sort(index.within(lon=w[1], lat=w[2], radius=w[3])),
            lambda r, w: sorted(map(int, around(r, *w[1:]))),
        ),
        "nearest, one": (
            lambda index, w: index.nearest(lon=w[1], lat=w[2], max_distance=w[3]).ids,
            lambda r, w: int(around(r, *w[1:], count=1)[0]),
        ),
    }
    BATCHES: ClassVar[dict[str, Call]] = {
        "add": (
            lambda index, ids, lon, lat, _: quietly(index.add(lon=lon, lat=lat, ids=ids)),
            lambda r, ids, lon, lat, _: geoadd(r, ids, np.c_[lon, lat]),
        ),
        "within": (
            lambda index, _, lon, lat, radius: index.within(lon=lon, lat=lat, radius=radius).counts,
            lambda r, _, *query: [*map(len, pipelined(r, around, *query))],
        ),
        "nearest": (
            lambda index, _, x, y, most: index.nearest(lon=x, lat=y, k=1, max_distance=most[0]).ids,
            lambda r, _, *query: pipelined(r, partial(around, count=1), *query),
        ),
    }

    @cached_property
    def places(self) -> np.ndarray:
        return np.random.default_rng(1).uniform((0, 40), (9, 49), (self.size, 2))

    def items(self, count: int) -> list[Any]:
        (lon, lat), radius = self.places.T, 2.7e6 / self.size**0.5
        local = zset.GeoIndex(lon=lon, lat=lat)
        inner, outer = (local.count_within(lon=lon, lat=lat, radius=radius + d) for d in (-1, 1))
        rows = self.rng.sample(np.flatnonzero(inner == outer).tolist(), count)
        return [(self.ids.item(row), *self.places[row].tolist(), radius) for row in rows]

    def build(self) -> Any:
        index = zset.GeoIndex.on(self.client, "index")
        index.add(lon=self.places[:, 0], lat=self.places[:, 1], ids=self.ids)
        return index

    def peer_build(self) -> Any:
        geoadd(self.client, self.ids, self.places)
        return self.client


def in_strip(entries: list[bytes], low: float, high: float) -> list[int]:
    return sorted(int(id) for id, y in map(bytes.split, entries) if low <= float(y) <= high)


def boxes(client: Any, corners: np.ndarray) -> list[int]:
    strips = pipelined(client, lambda p, a, b: p.zrangebyscore("scores", a, b), *corners.T[::2])
    return [len(in_strip(strip, *ends)) for strip, ends in zip(strips, corners[:, 1::2].tolist())]


class Plane(Globe):
    """An item is a box. The peer is a sorted set by x, whose members carry y."""

    name = "SpatialIndex"

    EACH: ClassVar[dict[str, Call]] = {
        "box, one": (
            lambda index, w: np.sort(index.box(w[:2], w[2:])),
            lambda r, w: in_strip(r.zrangebyscore("scores", w[0], w[2]), w[1], w[3]),
        )
    }
    BATCHES: ClassVar[dict[str, Call]] = {
        "box": (
            lambda index, *w: index.box(np.c_[w[:2]], np.c_[w[2:]]).counts,
            lambda r, *w: boxes(r, np.c_[w]),
        )
    }

    def items(self, count: int) -> list[Any]:
        low = self.places[self.rng.sample(range(self.size), count)]
        return np.c_[low, low + 50 / self.size**0.5].tolist()

    def build(self) -> Any:
        index = zset.SpatialIndex.on(self.client, "index", bounds=((0, 40), (9, 49)))
        index.add(self.places, self.ids)
        return index

    def peer_build(self) -> Any:
        members = [f"{id} {y}" for id, y in zip(self.ids.tolist(), self.places[:, 1].tolist())]
        zadd(self.client, np.array(members, object), self.places[:, 0])
        return self.client


def shared_rank(client: Any, score: float) -> int:
    return 1 + client.zcount("scores", f"({score}", "+inf")


def rows_from(client: Any, start: int, count: int) -> list[tuple[int, float]]:
    page = client.zrevrange("scores", start, start + count - 1, withscores=True)
    rank, last, rows = shared_rank(client, page[0][1]) if start else 1, page[0][1], []
    for place, (_, score) in enumerate(page, start + 1):
        if score != last:
            rank, last = place, score
        rows.append((rank, score))
    return rows


class Players(Served):
    """Redis lists those who tie in another order, so rows are compared without their members."""

    name = "Leaderboard"

    EACH: ClassVar[dict[str, Call]] = {
        "rank": (lambda b, id: b.rank(id), lambda r, id: shared_rank(r, r.zscore("scores", id))),
        "top": (lambda b, _: [row[::2] for row in b.top(10)], lambda r, _: rows_from(r, 0, 10)),
        "around": (
            lambda board, id: bool(board.around(id)),
            lambda r, id: bool(rows_from(r, max(r.zrevrank("scores", id) - 2, 0), 5)),
        ),
        "incr": (lambda board, id: board.incr(id, 7), lambda r, id: r.zincrby("scores", 7, id)),
        "submit": (
            lambda board, id: board.submit(id, 300),
            lambda r, id: in_turn(
                r, lambda pipe: pipe.zadd("scores", {id: 300}, gt=True).zscore("scores", id), True
            )[1],
        ),
    }

    @cached_property
    def scores(self) -> np.ndarray:
        return (np.random.default_rng(1).exponential(1, self.size) ** 2 * 500).astype(int)

    def items(self, count: int) -> list[Any]:
        return self.rng.sample(self.ids.tolist(), count)

    def build(self) -> Any:
        board = zset.Leaderboard.on(self.client, "board")
        board.add(self.scores, self.ids)
        return board

    def peer_build(self) -> Any:
        zadd(self.client, self.ids, self.scores)
        return self.client


def logged(pipe: Any, key: str) -> Any:
    """The usual sliding log, which also counts a hit that it refuses."""
    now = time.time()
    pipe.zremrangebyscore(key, 0, now - limits.HOUR).zadd(key, {now: now})
    return pipe.zcard(key).expire(key, limits.HOUR)


class Visitors(Served):
    """Only the keys that are asked about have hits. Plain keys fill the server."""

    name = "RateLimiter"

    EACH: ClassVar[dict[str, Call]] = {
        "hit": (
            lambda limiter, key: limiter.hit(key).remaining,
            lambda r, key: limits.LIMIT - in_turn(r, partial(logged, key=key), True)[2],
        ),
        "peek": (
            lambda limiter, key: limiter.peek(key).remaining,
            lambda r, key: limits.LIMIT - r.zcount(key, time.time() - limits.HOUR, "+inf"),
        ),
        "reset": (lambda limiter, key: limiter.reset(key), lambda r, key: r.delete(key)),
    }

    def items(self, count: int) -> list[Any]:
        return limits.addresses(count)

    def build(self) -> Any:
        in_chunks(self.client, lambda pipe, ids: pipe.mset(dict.fromkeys(ids, 1)), self.ids)
        return zset.RateLimiter.on(self.client, "api", limits.LIMIT, limits.HOUR)

    def peer_build(self) -> Any:
        return self.client


def heaviest(client: Any, prefix: str) -> list[float]:
    key = prefix.lower().encode()
    found = client.zrangebylex("terms", b"[" + key, b"(" + key + b"\xff")
    return sorted(client.zmscore("scores", found), reverse=True)[:10]


def counting(pipe: Any, text: str) -> Any:
    return pipe.zadd("terms", {text.lower(): 0}).zincrby("scores", 1, text.lower())


class Completions(Served):
    """The peer has a sorted set of terms at score 0, and one of their weights."""

    name = "Autocomplete"
    weights = cached_property(completions.addresses)

    EACH: ClassVar[dict[str, Call]] = {
        "complete, 2 letters": (
            lambda words, text: completions.weights_of(words.complete(text[:2])),
            lambda r, text: heaviest(r, text[:2]),
        ),
        "complete, 9 letters": (
            lambda words, text: completions.weights_of(words.complete(text[:9])),
            lambda r, text: heaviest(r, text[:9]),
        ),
        "__getitem__": (lambda w, text: w[text], lambda r, text: r.zscore("scores", text.lower())),
        "add": (
            lambda words, text: words.add(text),
            lambda r, text: quietly(in_turn(r, partial(counting, text=text), True)),
        ),
    }

    def items(self, count: int) -> list[Any]:
        return self.rng.sample([*self.weights], count)

    def build(self) -> Any:
        words = zset.Autocomplete.on(self.client, "words")
        words.update(self.weights)
        return words

    def peer_build(self) -> Any:
        keys = np.array([*map(str.lower, self.weights)], object)
        zadd(self.client, keys, np.array([*self.weights.values()]))
        in_chunks(self.client, lambda pipe, some: pipe.zadd("terms", dict.fromkeys(some, 0)), keys)
        return self.client


def turns(triple: tuple[str, str, str]) -> list[str]:
    return [" ".join((str(turn), *triple[turn:], *triple[:turn], "")) for turn in range(3)]


def starting(*terms: str) -> tuple[str, str, str]:
    return "triples", f"[{' '.join(terms)} ", f"({' '.join(terms)}!"


def split(entries: list[bytes]) -> list[tuple[str, ...]]:
    return [tuple(entry.decode().split()[1:]) for entry in entries]


def joined(client: Any, triple: tuple[str, str, str]) -> list[str]:
    (paper, cites, _), (_, by, _) = triples.cited_authors(triple[0])
    pipe = client.pipeline(transaction=False)
    for _, _, cited in split(client.zrangebylex(*starting("0", paper, cites))):
        pipe.zrangebylex(*starting("0", cited, by))
    return sorted(row[2] for row in split([*itertools.chain(*pipe.execute())]))


class Citations(Served):
    """The peer has each triple's three rotations in a sorted set at score 0."""

    name = "TripleStore"

    EACH: ClassVar[dict[str, Call]] = {
        "__contains__": (
            lambda graph, triple: triple in graph,
            lambda r, triple: r.zscore("triples", " ".join(("0", *triple, ""))) is not None,
        ),
        "match": (
            lambda graph, triple: sorted(graph.match(triple[0])),
            lambda r, triple: sorted(split(r.zrangebylex(*starting("0", triple[0])))),
        ),
        "count": (
            lambda graph, triple: graph.count(None, *triple[1:]),
            lambda r, triple: r.zlexcount(*starting("1", *triple[1:])),
        ),
        "query": (
            lambda g, t: sorted(row["author"] for row in g.query(triples.cited_authors(t[0]))),
            joined,
        ),
        "remove, then add": (
            lambda graph, triple: quietly(graph.remove(*triple), graph.add(*triple)),
            lambda r, t: quietly(
                r.zrem("triples", *turns(t)), r.zadd("triples", dict.fromkeys(turns(t), 0))
            ),
        ),
    }

    @cached_property
    def rows(self) -> list[tuple[str, str, str]]:
        return triples.citations(self.size, self.rng)

    def items(self, count: int) -> list[Any]:
        return self.rng.sample(self.rows[4::5], count)

    def build(self) -> Any:
        graph = zset.TripleStore.on(self.client, "graph")
        graph.update(self.rows)
        return graph

    def peer_build(self) -> Any:
        entries = np.array([entry for row in self.rows for entry in turns(row)], object)
        in_chunks(self.client, lambda p, some: p.zadd("triples", dict.fromkeys(some, 0)), entries)
        return self.client


ON_REDIS = Numbers, Words, Tuples, Globe, Plane, Players, Visitors, Completions, Citations
