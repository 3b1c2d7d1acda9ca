"""The ready classes on a server."""

from __future__ import annotations

import itertools
import time
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

import zset
from on_redis import in_chunks, zadd
from sweep import completions, limits, triples
from sweep.patterns import Call
from sweep.served import Served, in_turn, quietly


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


READY = Players, Visitors, Completions, Citations
