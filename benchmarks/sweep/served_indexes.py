"""The five indexes on a server."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

import zset
from on_redis import REDIS_RADIUS, geoadd, lex_add, pipelined, zadd
from points import EARTH
from sweep.patterns import Call
from sweep.served import Served, in_turn, quietly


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


INDEXES = Numbers, Words, Tuples, Globe, Plane
