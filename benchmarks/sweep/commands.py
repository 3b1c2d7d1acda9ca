"""Every command of a Store and of fakeredis, through the same redis-py calls.

Each family has stores of its own, with one container of the full size. A call takes the client, a
name that is there, its number, and a float below the size.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from operator import methodcaller
from typing import Any, ClassVar

import fakeredis

import store_commands as main
import zset
from harness import Entrant, Race, Rows
from sweep.patterns import Call, Paired
from sweep.subject import scratch_file

CALLS, PIECE = 300, 500
HOUR, LATER = 3600, 4_000_000_000
FEW = [f"tenant:eu-west:cart:{at:012x}" for at in range(0, 1000, 100)]
FIVE = {"unit": "km", "count": 5, "sort": "ASC"}

Items = list[tuple[str, int]]


def fake() -> Any:
    return fakeredis.FakeRedis(server=fakeredis.FakeServer(version=(8, 8)))


def aside(reply: Any) -> bool:
    """For a reply that is random, or depends on the time."""
    return reply is not None


def rounded(found: Any) -> Any:
    if isinstance(found, (list, tuple)):
        return [*map(rounded, found)]
    return round(found, 3) if isinstance(found, float) else found


class Family(Paired):
    """Names are long and alike, and numbers tie in threes. A run's changes are undone after it."""

    name, peer = "Store", "fakeredis"
    touched: Items

    def fill(self, client: Any, items: Items) -> None:
        raise NotImplementedError

    @cached_property
    def items(self) -> Items:
        numbers = self.rng.sample(range(self.size), self.size)
        return [(f"tenant:eu-west:cart:{at:012x}", n - n % 3) for at, n in enumerate(numbers)]

    def filled(self, client: Any) -> Any:
        for start in range(0, self.size, PIECE):
            self.fill(client, self.items[start : start + PIECE])
        return client

    def build(self) -> Any:
        return self.filled(zset.Store())

    def peer_build(self) -> Any:
        return self.filled(fake())

    def work(self) -> list[Any]:
        self.touched = self.rng.sample(self.items, CALLS)
        return [(name, n, self.rng.uniform(0, self.size)) for name, n in self.touched]

    def undo(self, side: Any) -> None:
        """Some commands take what they were not asked for, which a small store would miss."""
        self.fill(side, self.items if self.size <= 1000 else self.touched)

    def timing(self, function: Callable[..., Any], side: Any, work: list[Any]) -> list[Any]:
        return [function(side, *given) for given in work]

    def answer(self, found: Any) -> Any:
        return rounded(found)


def timed(command: Callable[..., Any]) -> Call:
    """The command, once its key has a deadline."""
    return lambda r, name, n, x: r.expireat(name, LATER) and command(r, name)


def piped(client: Any, name: str, transaction: bool) -> list[Any]:
    pipe = client.pipeline(transaction=transaction)
    for _ in range(5):
        pipe.incr(name).get(name)
    return pipe.execute()


def doubling(client: Any, name: str) -> list[Any]:
    def double(pipe: Any) -> None:
        number = int(pipe.get(name))
        pipe.multi()
        pipe.set(name, 2 * number)

    return client.transaction(double, name)


def watching(client: Any, name: str) -> Any:
    with client.pipeline() as pipe:
        return pipe.watch(name), pipe.unwatch()


class Strings(Family):
    EACH: ClassVar[dict[str, Call]] = main.STRINGS | {
        "APPEND": lambda r, name, n, x: r.append(name, "0"),
        "DECR": lambda r, name, n, x: r.decr(name),
        "DECRBY": lambda r, name, n, x: r.decrby(name, n),
        "INCRBY": lambda r, name, n, x: r.incrby(name, n),
        "INCREX": lambda r, name, n, x: r.increx(name, byint=n, ex=HOUR),
        "DELEX": lambda r, name, n, x: r.execute_command("DELEX", name, "IFEQ", n),
        "GETDEL": lambda r, name, n, x: r.getdel(name),
        "GETEX": lambda r, name, n, x: r.getex(name, ex=HOUR),
        "GETRANGE": lambda r, name, n, x: r.getrange(name, 0, 1),
        "SUBSTR": lambda r, name, n, x: r.substr(name, 0, 1),
        "GETSET": lambda r, name, n, x: r.getset(name, "some value"),
        "LCS": lambda r, name, n, x: r.lcs(name, FEW[0], len=True),
        "MGET of 10": lambda r, name, n, x: r.mget(FEW),
        "MSET of 10": lambda r, name, n, x: r.mset(dict.fromkeys(FEW, n)),
        "MSETEX of 10": lambda r, name, n, x: r.msetex(dict.fromkeys(FEW, n), ex=HOUR),
        "MSETNX of 10": lambda r, name, n, x: r.msetnx(dict.fromkeys(FEW, n)),
        "SETEX": lambda r, name, n, x: r.execute_command("SETEX", name, HOUR, n),
        "PSETEX": lambda r, name, n, x: r.psetex(name, 1000 * HOUR, n),
        "SETNX": lambda r, name, n, x: r.setnx(name, n),
        "SETRANGE": lambda r, name, n, x: r.setrange(name, 1, "23"),
        "STRLEN": lambda r, name, n, x: r.strlen(name),
        "COPY": lambda r, name, n, x: r.copy(name, "spare", replace=True),
        "DBSIZE": lambda r, name, n, x: r.dbsize(),
        "DEL": lambda r, name, n, x: r.delete(name),
        "UNLINK": lambda r, name, n, x: r.unlink(name),
        "EXISTS": lambda r, name, n, x: r.exists(name),
        "TOUCH": lambda r, name, n, x: r.touch(name),
        "TYPE": lambda r, name, n, x: r.type(name),
        "RENAME": lambda r, name, n, x: r.rename(name, "spare"),
        "RENAMENX": lambda r, name, n, x: r.renamenx(name, "spare"),
        "EXPIRE": lambda r, name, n, x: r.expire(name, HOUR),
        "PEXPIRE": lambda r, name, n, x: r.pexpire(name, 1000 * HOUR),
        "EXPIREAT": lambda r, name, n, x: r.expireat(name, LATER + n),
        "PEXPIREAT": lambda r, name, n, x: r.pexpireat(name, 1000 * LATER + n),
        "EXPIREAT, then EXPIRETIME": timed(lambda r, name: r.expiretime(name)),
        "EXPIREAT, then PEXPIRETIME": timed(lambda r, name: r.pexpiretime(name)),
        "EXPIREAT, then TTL": timed(lambda r, name: r.ttl(name) > HOUR),
        "EXPIREAT, then PTTL": timed(lambda r, name: r.pttl(name) > HOUR),
        "EXPIREAT, then PERSIST": timed(lambda r, name: r.persist(name)),
        "ECHO": lambda r, name, n, x: r.echo(name),
        "PING": lambda r, name, n, x: r.ping(),
        "TIME": lambda r, name, n, x: aside(r.time()),
        "pipeline of 10": lambda r, name, n, x: piped(r, name, False),
        "MULTI of 10": lambda r, name, n, x: piped(r, name, True),
        "transaction": lambda r, name, n, x: doubling(r, name),
        "WATCH, then UNWATCH": lambda r, name, n, x: watching(r, name),
        "RANDOMKEY": lambda r, name, n, x: aside(r.randomkey()),
        "SCAN": lambda r, name, n, x: aside(r.scan()),
    }
    WHOLE: ClassVar[dict[str, Call]] = {
        "KEYS": lambda r: len(r.keys()),
        "KEYS with a pattern": lambda r: sorted(r.keys("tenant:*:cart:*a?")),
        "scan_iter": lambda r: len(set(r.scan_iter(count=r.dbsize() // 4))),
    }

    def fill(self, client: Any, items: Items) -> None:
        client.mset(dict(items))

    def flushing(self, method: str) -> Race:
        return self.by_entry([Entrant(methodcaller(method), setup=b) for b in self.builders])

    def saving(self) -> Race:
        """The peer has no file, and only copies its keys to another server."""

        def ours(store: zset.Store) -> int:
            with scratch_file() as path:
                store.save(path)
                return zset.load(path).dbsize()

        return self.whole((ours, refilled))

    def cases(self) -> Rows:
        for method in "flushall", "flushdb":
            yield method.upper(), partial(self.flushing, method)
        yield from super().cases()
        yield "copy", lambda: self.whole((lambda store: store.copy().dbsize(), refilled))
        yield "save, then load", self.saving


def refilled(client: Any) -> int:
    twin, keys = fake(), client.keys()
    for start in range(0, len(keys), PIECE):
        some = keys[start : start + PIECE]
        twin.mset(dict(zip(some, client.mget(some))))
    return twin.dbsize()


def field_timed(command: Callable[..., Any]) -> Call:
    return lambda r, name, n, x: r.hexpireat("hash", LATER, name) and command(r, name)


class Hashes(Family):
    EACH: ClassVar[dict[str, Call]] = main.HASHES | {
        "HEXISTS": lambda r, name, n, x: r.hexists("hash", name),
        "HGETDEL": lambda r, name, n, x: r.hgetdel("hash", name),
        "HINCRBYFLOAT": lambda r, name, n, x: r.hincrbyfloat("hash", name, 0.25),
        "HLEN": lambda r, name, n, x: r.hlen("hash"),
        "HMGET of 10": lambda r, name, n, x: r.hmget("hash", FEW),
        "HMSET of 10": lambda r, name, n, x: r.hmset("hash", dict.fromkeys(FEW, n)),
        "HSETNX": lambda r, name, n, x: r.hsetnx("hash", name, n),
        "HSTRLEN": lambda r, name, n, x: r.hstrlen("hash", name),
        "HEXPIRE": lambda r, name, n, x: r.hexpire("hash", HOUR, name),
        "HPEXPIRE": lambda r, name, n, x: r.hpexpire("hash", 1000 * HOUR, name),
        "HEXPIREAT": lambda r, name, n, x: r.hexpireat("hash", LATER + n, name),
        "HPEXPIREAT": lambda r, name, n, x: r.hpexpireat("hash", 1000 * LATER + n, name),
        "HGETEX": lambda r, name, n, x: r.hgetex("hash", name, ex=HOUR),
        "HSETEX": lambda r, name, n, x: r.hsetex("hash", name, n, ex=HOUR),
        "HEXPIREAT, then HEXPIRETIME": field_timed(lambda r, name: r.hexpiretime("hash", name)),
        "HEXPIREAT, then HPEXPIRETIME": field_timed(lambda r, name: r.hpexpiretime("hash", name)),
        "HEXPIREAT, then HTTL": field_timed(lambda r, name: r.httl("hash", name)[0] > HOUR),
        "HEXPIREAT, then HPTTL": field_timed(lambda r, name: r.hpttl("hash", name)[0] > HOUR),
        "HEXPIREAT, then HPERSIST": field_timed(lambda r, name: r.hpersist("hash", name)),
        "HRANDFIELD": lambda r, name, n, x: len(r.hrandfield("hash", 5)),
        "HSCAN": lambda r, name, n, x: aside(r.hscan("hash")),
    }
    WHOLE: ClassVar[dict[str, Call]] = {
        "HGETALL": lambda r: r.hgetall("hash"),
        "HKEYS": lambda r: len(r.hkeys("hash")),
        "hscan_iter": lambda r: len(dict(r.hscan_iter("hash", count=r.hlen("hash") // 4))),
        "HVALS": lambda r: len(r.hvals("hash")),
        "COPY of a hash": lambda r: r.copy("hash", "spare", replace=True),
    }

    def fill(self, client: Any, items: Items) -> None:
        client.hset("hash", mapping=dict(items))


class Sets(Family):
    EACH: ClassVar[dict[str, Call]] = {
        "SADD": lambda r, name, n, x: r.sadd("set", name),
        "SCARD": lambda r, name, n, x: r.scard("set"),
        "SISMEMBER": lambda r, name, n, x: r.sismember("set", name),
        "SMISMEMBER of 10": lambda r, name, n, x: r.smismember("set", FEW),
        "SMOVE": lambda r, name, n, x: r.smove("set", "moved", name),
        "SREM": lambda r, name, n, x: r.srem("set", name),
        "SINTER with 10": lambda r, name, n, x: r.sinter("set", "few"),
        "SINTERCARD with 10": lambda r, name, n, x: r.sintercard(2, ["set", "few"]),
        "SINTERSTORE with 10": lambda r, name, n, x: r.sinterstore("spare", "set", "few"),
        "SDIFF from 10": lambda r, name, n, x: r.sdiff("few", "set"),
        "SRANDMEMBER": lambda r, name, n, x: len(r.srandmember("set", 5)),
        "SSCAN": lambda r, name, n, x: aside(r.sscan("set")),
        "SPOP, then SADD": lambda r, name, n, x: r.sadd("set", r.spop("set")),
    }
    WHOLE: ClassVar[dict[str, Call]] = {
        "SMEMBERS": lambda r: r.smembers("set"),
        "sscan_iter": lambda r: len(set(r.sscan_iter("set", count=r.scard("set") // 4))),
        "SDIFF": lambda r: r.sdiff("set", "few"),
        "SDIFFSTORE": lambda r: r.sdiffstore("spare", "set", "few"),
        "SUNION": lambda r: r.sunion("set", "few"),
        "SUNIONSTORE": lambda r: r.sunionstore("spare", "set", "few"),
        "COPY of a set": lambda r: r.copy("set", "spare", replace=True),
    }

    def fill(self, client: Any, items: Items) -> None:
        client.sadd("set", *dict(items))
        client.sadd("few", *FEW)


class Lists(Family):
    EACH: ClassVar[dict[str, Call]] = {
        "LINDEX": lambda r, name, n, x: r.lindex("list", n),
        "LLEN": lambda r, name, n, x: r.llen("list"),
        "LRANGE of 10": lambda r, name, n, x: r.lrange("list", n, n + 9),
        "LPOS": lambda r, name, n, x: r.lpos("list", name),
        "LINSERT": lambda r, name, n, x: r.linsert("list", "before", name, n),
        "LREM": lambda r, name, n, x: r.lrem("list", 1, name),
        "LSET": lambda r, name, n, x: r.lset("list", n, name),
        "LMOVE": lambda r, name, n, x: r.lmove("list", "list"),
        "RPOPLPUSH": lambda r, name, n, x: r.rpoplpush("list", "list"),
        "LMPOP": lambda r, name, n, x: r.lmpop(1, "list", direction="LEFT"),
        "LPOP": lambda r, name, n, x: r.lpop("list"),
        "RPOP": lambda r, name, n, x: r.rpop("list"),
        "LPUSH": lambda r, name, n, x: r.lpush("list", name),
        "LPUSHX": lambda r, name, n, x: r.lpushx("list", name),
        "RPUSH": lambda r, name, n, x: r.rpush("list", name),
        "RPUSHX": lambda r, name, n, x: r.rpushx("list", name),
        "LTRIM by one": lambda r, name, n, x: r.ltrim("list", 1, -1),
    }
    WHOLE: ClassVar[dict[str, Call]] = {"LRANGE": lambda r: len(r.lrange("list", 0, -1))}

    def fill(self, client: Any, items: Items) -> None:
        client.rpush("list", *dict(items))

    def undo(self, side: Any) -> None:
        """Only the length is as it was."""
        extra = side.llen("list") - self.size
        if extra < 0:
            self.fill(side, self.touched[:-extra])
        elif extra:
            side.rpop("list", extra)


class SortedSets(Family):
    EACH: ClassVar[dict[str, Call]] = main.SORTED_SETS | {
        "ZCARD": lambda r, name, n, x: r.zcard("scores"),
        "ZMSCORE of 10": lambda r, name, n, x: r.zmscore("scores", FEW),
        "ZREVRANK": lambda r, name, n, x: r.zrevrank("scores", name),
        "ZREVRANGE of 10": lambda r, name, n, x: r.zrevrange("scores", n, n + 9, withscores=True),
        "ZREVRANGEBYSCORE of 10": lambda r, name, n, x: r.zrevrangebyscore("scores", x + 10, x),
        "ZRANGESTORE of 10": lambda r, name, n, x: r.zrangestore("spare", "scores", n, n + 9),
        "ZINTER with 10": lambda r, name, n, x: r.zinter(["scores", "few"], withscores=True),
        "ZINTERCARD with 10": lambda r, name, n, x: r.zintercard(2, ["scores", "few"]),
        "ZINTERSTORE with 10": lambda r, name, n, x: r.zinterstore("spare", ["scores", "few"]),
        "ZDIFF from 10": lambda r, name, n, x: r.zdiff(["few", "scores"]),
        "ZRANDMEMBER": lambda r, name, n, x: len(r.zrandmember("scores", 5)),
        "ZSCAN": lambda r, name, n, x: aside(r.zscan("scores")),
        "ZMPOP": lambda r, name, n, x: len(r.zmpop(1, ["scores"], min=True)[1]),
        "ZPOPMAX": lambda r, name, n, x: r.zpopmax("scores"),
        "ZPOPMIN": lambda r, name, n, x: r.zpopmin("scores"),
        "ZREMRANGEBYRANK": lambda r, name, n, x: r.zremrangebyrank("scores", n // 2, n // 2),
        "ZREMRANGEBYSCORE": lambda r, name, n, x: r.zremrangebyscore("scores", n, n),
    }
    WHOLE: ClassVar[dict[str, Call]] = {
        "ZRANGE": lambda r: len(r.zrange("scores", 0, -1, withscores=True)),
        "zscan_iter": lambda r: len(dict(r.zscan_iter("scores", count=r.zcard("scores") // 4))),
        "ZDIFF": lambda r: len(r.zdiff(["scores", "few"])),
        "ZDIFFSTORE": lambda r: r.zdiffstore("spare", ["scores", "few"]),
        "ZUNION": lambda r: len(r.zunion(["scores", "few"])),
        "ZUNIONSTORE": lambda r: r.zunionstore("spare", ["scores", "few"]),
    }

    def fill(self, client: Any, items: Items) -> None:
        client.zadd("scores", dict(items))
        client.zadd("few", dict.fromkeys(FEW, 1))


def run_of(name: str) -> tuple[str, str]:
    """The sixteen names that differ from this in their last letter."""
    return f"[{name[:-1]}", f"({name[:-1]}g"


class Lexicons(Family):
    EACH: ClassVar[dict[str, Call]] = {
        "ZLEXCOUNT": lambda r, name, n, x: r.zlexcount("names", *run_of(name)),
        "ZRANGEBYLEX": lambda r, name, n, x: r.zrangebylex("names", *run_of(name)),
        "ZREVRANGEBYLEX": lambda r, name, n, x: r.zrevrangebylex("names", *run_of(name)[::-1]),
        "ZREMRANGEBYLEX": lambda r, name, n, x: r.zremrangebylex("names", f"[{name}", f"[{name}"),
    }

    def fill(self, client: Any, items: Items) -> None:
        client.zadd("names", {name: 0 for name, _ in items})


def place(name: str) -> tuple[float, float]:
    """The first names fill the same square as the rest, about 1,000 km wide."""
    number = int(name[-12:], 16)
    return number * 0.754877666 % 1 * 9, 40 + number * 0.569840291 % 1 * 9


class Places(Family):
    """The float is a radius that holds about thirty places, of which five are returned."""

    EACH: ClassVar[dict[str, Call]] = {
        "GEOADD": lambda r, name, n, x: r.geoadd("geo", (n / 7 % 9, 45, name)),
        "GEODIST": lambda r, name, n, x: round(r.geodist("geo", name, FEW[0], "km"), -1),
        "GEOHASH": lambda r, name, n, x: r.geohash("geo", name)[0][:6],
        "GEOPOS": lambda r, name, n, x: aside(r.geopos("geo", name)),
        "GEORADIUS": lambda r, name, n, km: r.georadius("geo", *place(name), km, **FIVE),
        "GEORADIUSBYMEMBER": lambda r, name, n, km: r.georadiusbymember("geo", name, km, **FIVE),
        "GEORADIUS_RO": lambda r, name, n, km: r.execute_command(
            "GEORADIUS_RO", "geo", *place(name), km, "km", "COUNT", 5, "ASC"
        ),
        "GEORADIUSBYMEMBER_RO": lambda r, name, n, km: r.execute_command(
            "GEORADIUSBYMEMBER_RO", "geo", name, km, "km", "COUNT", 5, "ASC"
        ),
        "GEOSEARCH": lambda r, name, n, km: r.geosearch("geo", name, radius=km, **FIVE),
        "GEOSEARCHSTORE": lambda r, name, n, km: r.geosearchstore(
            "spare", "geo", name, radius=km, **FIVE
        ),
    }

    def fill(self, client: Any, items: Items) -> None:
        client.geoadd("geo", [word for name, _ in items for word in (*place(name), name)])

    def work(self) -> list[Any]:
        return [(name, n, 2700 / self.size**0.5) for name, n, _ in super().work()]

    def answer(self, found: Any) -> Any:
        return sorted(found) if isinstance(found, list) else found


def cart(n: int) -> dict[str, Any]:
    return {"total": n, "lines": [{"sku": "tea", "count": 2}], "owner": {"land": "NZ"}}


class Documents(Family):
    EACH: ClassVar[dict[str, Call]] = {
        "JSON.SET": lambda r, name, n, x: r.json().set(name, "$", cart(n)),
        "JSON.SET of a path": lambda r, name, n, x: r.json().set(name, "$.owner.land", "PE"),
        "JSON.GET": lambda r, name, n, x: r.json().get(name),
        "JSON.GET of a path": lambda r, name, n, x: r.json().get(name, "$.lines[*].sku"),
        "JSON.MGET of 10": lambda r, name, n, x: r.json().mget(FEW, ".total"),
        "JSON.ARRAPPEND": lambda r, name, n, x: r.json().arrappend(name, "$.lines", n),
        "JSON.NUMINCRBY": lambda r, name, n, x: r.json().numincrby(name, "$.total", 2),
        "JSON.DEL": lambda r, name, n, x: r.json().delete(name, "$.owner"),
        "JSON.FORGET": lambda r, name, n, x: r.json().forget(name),
    }

    def fill(self, client: Any, items: Items) -> None:
        documents = client.json()
        for name, n in items:
            documents.set(name, "$", cart(n))

    def undo(self, side: Any) -> None:
        self.fill(side, self.touched)


class Series(Family):
    """One series has a sample for each entry. There is also a short one for each hundred."""

    EACH: ClassVar[dict[str, Call]] = {
        "TS.GET": lambda r, name, n, x: r.ts().get("long"),
        "TS.RANGE of 10": lambda r, name, n, x: r.ts().range("long", n, n + 9),
        "TS.REVRANGE of 10": lambda r, name, n, x: r.ts().revrange("long", n, n + 9),
        "TS.RANGE of 100, averaged": lambda r, name, n, x: r.ts().range(
            "long", n, n + 99, aggregation_type="avg", bucket_size_msec=10
        ),
        "TS.QUERYINDEX": lambda r, name, n, x: sorted(r.ts().queryindex([f"room={n // 300}"])),
        "TS.MGET": lambda r, name, n, x: len(r.ts().mget([f"room={n // 300}"])),
        "TS.MRANGE": lambda r, name, n, x: len(r.ts().mrange(0, 9, [f"room={n // 300}"])),
        "TS.MREVRANGE": lambda r, name, n, x: len(r.ts().mrevrange(0, 9, [f"room={n // 300}"])),
        "TS.ALTER": lambda r, name, n, x: r.ts().alter("long", labels={"owner": name}),
        "TS.CREATE, then DEL": lambda r, name, n, x: r.ts().create(name) and r.delete(name),
        "TS.ADD, over a sample": lambda r, name, n, x: r.ts().add("long", n, x),
        "TS.MADD of 10": lambda r, name, n, x: r.ts().madd([("long", n, x)] * 10),
        "TS.DEL, then ADD": lambda r, name, n, x: (
            r.ts().delete("long", n, n) and r.ts().add("long", n, x)
        ),
    }

    def filled(self, client: Any) -> Any:
        series = client.ts()
        series.create("long", duplicate_policy="last")
        for start in range(0, self.size, 1000):
            series.madd([("long", time, time % 7) for time in range(start, start + 1000)])
        for number in range(self.size // 100):
            series.add(f"short:{number}", 1, 1, labels={"room": str(number // 3)})
        return client

    def undo(self, side: Any) -> None:
        pass


FAMILIES = Strings, Hashes, Sets, Lists, SortedSets, Lexicons, Places, Documents, Series
