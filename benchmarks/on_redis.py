"""Indexes on Redis, against the same patterns written as pipelined redis-py calls.

Each row starts its own server. A time is for the whole exchange on loopback, the client's work and
the server's, except where it is "server time", which comes from `INFO commandstats`. The sizes are
the bytes on a cluster's fullest node, for each of the 100,000 places in the whole index.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import zset
from datasets import cities, hit_sums
from harness import Entrant, Race, Result, Rows, Size

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from redis_server import connect, connect_cluster, running_cluster, running_server

SIZE, BATCH, QUERIES, CHUNK, HITS = 200_000, 50_000, 4_000, 1_000, 30
REDIS_RADIUS = 6_372_797.560856  # GEOSEARCH's sphere is a little larger than zset's.


@dataclass
class Served:
    """A row whose servers run only while it is measured."""

    row: Callable[[], contextlib.AbstractContextManager[Race | Size | ServerTime]]

    def measure(self, name: str) -> Result:
        with self.row() as row:
            return row.measure(name)


@dataclass
class ServerTime:
    """The server's time for a call with each argument. A script's includes that of its commands.

    Calls of one command are gathered in a pipeline, as a busy server would meet them. Sent singly
    they find its caches cold, which slows a native command most and so flatters zset.
    """

    client: Any
    target: float
    arguments: list[Any]
    ours: Callable[[Any], Any]
    peer: str
    theirs: Callable[[Any], Any]

    def _time(self, call: Callable[[Any], Any], command: str) -> float:
        self.client.config_resetstat()
        pipe = self.client.pipeline(transaction=False)

        def defer(*words: Any, **options: Any) -> None:
            pipe.execute_command(*words)
            raise InterruptedError

        with mock.patch.object(self.client, "execute_command", defer):
            for argument in self.arguments:
                with contextlib.suppress(InterruptedError):
                    call(argument)
        pipe.execute()
        stats = self.client.info("commandstats")[f"cmdstat_{command}"]
        return 1000 * float(stats["usec"]) / len(self.arguments)

    def measure(self, name: str) -> Result:
        if list(map(self.ours, self.arguments)) != list(map(self.theirs, self.arguments)):
            raise AssertionError(f"{name}: zset and {self.peer} disagree")
        entrants = (self.ours, "evalsha"), (self.theirs, self.peer.split()[0].lower())
        ours, theirs = np.min([[self._time(*one) for one in entrants] for _ in range(5)], axis=0)
        return Result(name, ours, self.target, {self.peer: theirs})


@contextlib.contextmanager
def server() -> Iterator[Any]:
    with running_server() as port, connect(port) as client:
        yield client


def in_chunks(client: Any, command: Callable[..., Any], *columns: np.ndarray) -> list[Any]:
    """One pipeline, with a command for every CHUNK rows."""
    pipe, lists = client.pipeline(transaction=False), [column.tolist() for column in columns]
    for at in range(0, len(lists[0]), CHUNK):
        command(pipe, *(rows[at : at + CHUNK] for rows in lists))
    return pipe.execute()


def zadd(client: Any, ids: np.ndarray, values: np.ndarray) -> None:
    in_chunks(client, lambda pipe, i, v: pipe.zadd("scores", dict(zip(i, v))), ids, values)


def geoadd(client: Any, ids: np.ndarray, places: np.ndarray) -> None:
    def command(pipe: Any, ids: list[int], places: list[list[float]]) -> None:
        pipe.geoadd("geo", [word for id, place in zip(ids, places) for word in (*place, id)])

    in_chunks(client, command, ids, places)


def lex_add(client: Any, ids: np.ndarray, keys: np.ndarray) -> None:
    """The sorted set at score 0 and its hash: read the old entries, then replace them in MULTI."""
    olds = in_chunks(client, lambda pipe, some: pipe.hmget("entries", some), ids)
    pipe, names, texts = client.pipeline(), ids.tolist(), keys.tolist()
    for at, old in zip(range(0, len(names), CHUNK), olds):
        some = names[at : at + CHUNK]
        entries = [f"{text}\0{id}" for id, text in zip(some, texts[at : at + CHUNK])]
        if stale := [entry for entry in old if entry]:
            pipe.zrem("lex", *stale)
        pipe.zadd("lex", dict.fromkeys(entries, 0))
        pipe.hset("entries", mapping=dict(zip(some, entries)))
    pipe.execute()


def real_places(count: int | None = None) -> np.ndarray:
    places = np.array([(city["longitude"], city["latitude"]) for city in cities()])
    return np.random.default_rng(0).permutation(places)[:count]


def number_values(rng: np.random.Generator) -> np.ndarray:
    return rng.random(BATCH)


def text_values(rng: np.random.Generator) -> np.ndarray:
    return np.array([f"user {n:09}" for n in rng.integers(10**9, size=BATCH)], object)


def place_values(rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(real_places())[:BATCH]


ADDS = {
    "numbers": (zset.NumericIndex, number_values, "ZADD", zadd, "scores"),
    "text": (zset.LexIndex, text_values, "ZADD and HSET", lex_add, "lex"),
    "places": (zset.GeoIndex, place_values, "GEOADD", geoadd, "geo"),
}


@contextlib.contextmanager
def adding(kind: str, moving: bool) -> Iterator[Race]:
    cls, make, peer, their_add, their_key = ADDS[kind]
    rng, ids = np.random.default_rng(0), np.arange(BATCH)
    before, values = make(rng), make(rng)
    with server() as client:

        def our_add(index: Any, values: np.ndarray) -> Any:
            if cls is zset.GeoIndex:
                index.add(lon=values[:, 0], lat=values[:, 1], ids=ids)
            else:
                index.add(values, ids)
            return index

        def our_start() -> Any:
            client.flushall()
            index = cls.on(client, "index")
            return our_add(index, before) if moving else index

        def their_start() -> None:
            client.flushall()
            if moving:
                their_add(client, ids, before)

        ours = Entrant(lambda index: our_add(index, values), len, our_start)
        theirs = Entrant(
            lambda _: their_add(client, ids, values), lambda _: client.zcard(their_key), their_start
        )
        yield Race(1, BATCH, ours, {peer: theirs})


def their_digest(replies: list[np.ndarray]) -> np.ndarray:
    queries = np.repeat(np.arange(len(replies)), list(map(len, replies)))
    return hit_sums(queries, np.concatenate(replies), len(replies))


def our_digest(hits: zset.Hits) -> np.ndarray:
    return hit_sums(hits.queries, hits.ids, len(hits))


def pipelined(client: Any, command: Callable[..., Any], *columns: np.ndarray) -> list[Any]:
    pipe = client.pipeline(transaction=False)
    for row in zip(*(column.tolist() for column in columns)):
        command(pipe, *row)
    return pipe.execute()


def as_ids(replies: list[list[bytes]]) -> list[np.ndarray]:
    return [np.array(reply, np.int64) for reply in replies]


@contextlib.contextmanager
def ranges(counting: bool) -> Iterator[Race]:
    rng = np.random.default_rng(0)
    values, low = rng.random(SIZE), rng.random(QUERIES)
    high = low + HITS / SIZE
    with server() as client:
        index = zset.NumericIndex.on(client, "index")
        index.add(values)
        zadd(client, np.arange(SIZE), values)
        if counting:
            ours = Entrant(lambda: index.count(low, high))
            peer, digest = "zcount", np.array
        else:
            ours = Entrant(lambda: index.range(low, high), our_digest)
            peer, digest = "zrangebyscore", lambda replies: their_digest(as_ids(replies))

        def command(pipe: Any, low: float, high: float) -> None:
            getattr(pipe, peer)("scores", low, high)

        theirs = Entrant(lambda: pipelined(client, command, low, high), digest)
        yield Race(1, QUERIES, ours, {peer.upper(): theirs})


@contextlib.contextmanager
def geo_radius(metres: float, count: int, singly: bool = False) -> Iterator[Race]:
    """Redis rounds places to 0.6 m, so queries with one that near their edge are left out."""
    places, rng = real_places(), np.random.default_rng(0)
    near = places[:count] + rng.normal(0, 0.02, (count, 2))
    lon, lat = np.clip(near, [-180, -85], [180, 85]).T
    local = zset.GeoIndex(lon=places[:, 0], lat=places[:, 1])
    inner, outer = (local.count_within(lon=lon, lat=lat, radius=metres + d) for d in (-1, 1))
    lon, lat, radius = lon[inner == outer], lat[inner == outer], metres * REDIS_RADIUS / 6_371_008.8
    with server() as client:
        index = zset.GeoIndex.on(client, "index")
        index.update(local)
        geoadd(client, np.arange(len(places)), places)

        def command(pipe: Any, lon: float, lat: float) -> Any:
            return pipe.geosearch("geo", longitude=lon, latitude=lat, radius=radius, unit="m")

        ours = Entrant(lambda: index.within(lon=lon, lat=lat, radius=metres), our_digest)
        theirs = Entrant(
            lambda: pipelined(client, command, lon, lat), lambda r: their_digest(as_ids(r))
        )
        if singly:
            queries = list(zip(lon.tolist(), lat.tolist()))
            ours = Entrant(
                lambda: [index.within(lon=x, lat=y, radius=metres) for x, y in queries],
                their_digest,
            )
            theirs.run = lambda: [command(client, x, y) for x, y in queries]
        yield Race(1, len(lon), ours, {"GEOSEARCH": theirs})


@contextlib.contextmanager
def fullest_node(nodes: int, shards: int) -> Iterator[Size]:
    """Bytes on the fullest node, for each place of the whole index."""
    places = real_places(100_000)
    with running_cluster(nodes) as ports, connect_cluster(ports) as cluster:

        def used() -> np.ndarray:
            servers = [cluster.get_redis_connection(node) for node in cluster.get_primaries()]
            return np.array([server.info("memory")["used_memory"] for server in servers])

        index, before = zset.GeoIndex.on(cluster, "index", shards=shards), used()
        index.add(lon=places[:, 0], lat=places[:, 1])
        yield Size(round(280 / min(nodes, shards)), (used() - before).max() / len(places))


@contextlib.contextmanager
def leaderboard(call: str, size: int) -> Iterator[ServerTime]:
    rng = np.random.default_rng(0)
    scores = rng.permutation(size)
    members = np.array([f"player {n}" for n in range(size)], object)
    with server() as client:
        board = zset.Leaderboard.on(client, "board")
        board.add(scores, members)
        zadd(client, members, scores)
        calls = {
            "incr": (
                lambda member: board.incr(member, 1000),
                "ZINCRBY",
                lambda member: client.zincrby("scores", 1000, member),
            ),
            "rank": (board.rank, "ZREVRANK", lambda member: client.zrevrank("scores", member) + 1),
        }
        yield ServerTime(client, 0.1, rng.choice(members, QUERIES).tolist(), *calls[call])


SLIDING_LOG = """
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - ARGV[2] * 1e6)
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[1]) then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return 1
"""


@contextlib.contextmanager
def limiter() -> Iterator[ServerTime]:
    """No one command is an exact limiter, so the peer is the usual script over a sorted set.

    A hit is a pipeline of its own, and so cannot be gathered; the peer's is made one too.
    """
    with server() as client:
        ours, sha = zset.RateLimiter.on(client, "limits", 100, 600), client.script_load(SLIDING_LOG)
        yield ServerTime(
            client,
            0.25,
            [f"user {n % 200}" for n in range(QUERIES)],
            lambda key: ours.hit(key).allowed,
            "EVALSHA of a sliding log",
            lambda key: bool(
                client.pipeline(False).evalsha(sha, 1, key, 100, 600, os.urandom(9)).execute()[0]
            ),
        )


def rows() -> Rows:
    def row(name: str, make: Callable[..., Any], *arguments: Any) -> Any:
        return f"on Redis: {name}", partial(Served, partial(make, *arguments))

    for kind in ADDS:
        yield row(f"add {kind}", adding, kind, False)
        yield row(f"move {kind}", adding, kind, True)
    yield row("range of 30", ranges, False)
    yield row("count", ranges, True)
    yield row("geo within 25 km, one query", geo_radius, 25_000, 800, True)
    yield row("geo within 25 km, 800 queries", geo_radius, 25_000, 800)
    yield row("geo within 25 km, 10k queries", geo_radius, 25_000, 10_000)
    for size in 1000, SIZE:
        for call in "incr", "rank":
            yield row(f"{call} of {size:,}, server time", leaderboard, call, size)
    yield row("limiter hit, server time", limiter)
    for nodes, shards in (1, 1), (2, 12), (3, 12), (6, 12):
        yield row(
            f"a node of {nodes}, {shards} shard{'s' * (shards > 1)}", fullest_node, nodes, shards
        )
