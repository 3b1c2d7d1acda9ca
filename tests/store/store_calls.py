"""Random calls of redis-py's methods, on few keys and members so that they meet."""

import enum
import math
import random
from datetime import datetime, timedelta, timezone

Condition = enum.Enum("Condition", {word: word for word in ["NX", "XX", "FNX", "FXX"]})

YEAR_2100 = 4_102_444_800
MEMBERS = ["a", "b", "ab", "", "é", b"a\0", "c", "d", "e", "f", 7, 1.5, bytearray(b"b")]
TEXTS = ["", "x", "ohmytext", "mynewtext", 0, 10, -3, 0.1, "1e3", " 1", "01", "+1", 2**63 - 1]
SCORES = [0, 1, 2, 3, -1.5, 0.1, 0.7, 1e17, 2**70, 1.25e-7, "2.5", "1e2", "inf", -math.inf]
NOT_NUMBERS = ["x", "", "1 ", "1_0", "nan", math.nan, "1.5.", "--1"]
PATTERNS = ["*", "s*", "?1", "[sh]*", "[^s]?", "[a-c]", "a*", "*b", "", "é"]
PLACES = [(2.19, 41.43), (179.99, 0.0), (-179.99, 0.01), (20.0, 84.9), (-70.0, -67.0), (0.0, 0.0)]


class Calls:
    """Each family's method returns the name, the arguments and the keywords of one call."""

    FAMILIES = ("keys", "expiry", "strings", "hashes", "sets", "lists", "zsets", "ranges", "geo")

    def __init__(self, seed, version, relative_times=True):
        self.random = random.Random(seed)
        self.version, self.relative_times = version, relative_times
        self.home = self.pick(*PLACES)

    def pick(self, *choices):
        return self.random.choice(choices)

    def rarely(self, odds=25):
        return self.random.randrange(odds) == 0

    def some(self, make, most=4):
        return [make() for _ in range(0 if self.rarely(40) else self.random.randint(1, most))]

    def maybe(self, odds=4, **options):
        return {name: value for name, value in options.items() if self.rarely(odds)}

    def flags(self, names, odds=4):
        return self.maybe(odds, **dict.fromkeys(names.split(), True))

    def one_of(self, *rows):
        """A row is names, and a function that makes the arguments of any of them."""
        names, make = self.pick(*rows)
        return self.pick(*names.split()), *make()

    def key(self, kind):
        if self.rarely(15):
            return self.pick("s1", "h1", "t1", "l1", "z1", "", "none", b"s2")
        return f"{kind}{self.random.randint(1, 3)}"

    def any_key(self):
        return self.key(self.pick(*"shtlz"))

    def member(self):
        return self.pick(True, None) if self.rarely(300) else self.pick(*MEMBERS)

    def name(self):
        return self.pick(*MEMBERS[:-1])

    def text(self):
        return self.pick(*TEXTS)

    def integer(self, low=-6, high=8):
        if self.rarely():
            return self.pick("x", 1.0, "2", "-0", 2**63, 100, -100)
        return self.random.randint(low, high)

    def score(self):
        return self.pick(*(NOT_NUMBERS if self.rarely(30) else SCORES))

    def time(self, unit):
        """Far enough ahead that nothing expires during a test, or past."""
        scale = 1000 if unit.startswith("p") else 1
        if self.rarely(8):
            return self.pick(0, -5, 2**63 - 1, "x" if unit.endswith("at") else "0")
        if unit.endswith("at"):
            moment = YEAR_2100 + self.random.randrange(4000) / 1000
            if self.rarely(5):
                return self.pick(1, datetime.fromtimestamp(moment, timezone.utc))
            return int(moment * scale)
        if not self.relative_times:
            return -1
        seconds = self.random.randrange(1000, 10**9, 100)
        return timedelta(seconds=seconds) if self.rarely(5) else seconds * scale

    def times(self):
        return self.maybe(7, **{unit: self.time(unit) for unit in ("ex", "px", "exat", "pxat")})

    def paging(self, first="start"):
        if self.rarely(50):
            return {"num": 1}
        return {first: self.integer(-1, 3), "num": self.integer(-2, 4)} if self.rarely(3) else {}

    def scored(self):
        return self.flags("withscores", 2) | self.maybe(4, score_cast_func=self.pick(str, repr))

    def keys(self):
        key = self.any_key
        return self.one_of(
            ("delete unlink exists touch", lambda: call(*self.some(key, 2))),
            ("type exists get zcard", lambda: call(None if self.rarely() else key())),
            ("rename renamenx", lambda: call(key(), key())),
            ("copy", lambda: call(key(), key(), **self.flags("replace", 2))),
            ("keys", lambda: call(self.pick(*PATTERNS))),
            (
                "scan_iter",
                lambda: call(
                    **self.maybe(2, match=self.pick(*PATTERNS), count=self.integer(0), _type="ZSET")
                ),
            ),
            ("flushdb flushall" if self.rarely() else "dbsize ping randomkey", call),
            ("echo", lambda: call(self.text())),
        )

    def expiry(self):
        key, conditions = self.any_key(), self.flags("nx xx gt lt", 5)
        name, unit = self.pick(
            ("expire", "ex"), ("pexpire", "px"), ("expireat", "exat"), ("pexpireat", "pxat")
        )
        return self.one_of(
            (name, lambda: call(key, self.time(unit), **conditions)),
            ("ttl pttl expiretime pexpiretime persist", lambda: call(key)),
        )

    def strings(self):
        key, text, number = lambda: self.key("s"), self.text, self.integer

        def mapping():
            return dict(self.some(lambda: (key(), text())))

        def comparison():
            return self.maybe(5, ifeq=text(), ifne=text()) if self.version >= (8, 4) else {}

        def bounded():
            step = self.pick({}, {"byint": number()}, {"byfloat": self.pick(0.1, -2.5, "x", "inf")})
            bounds = self.maybe(3, lbound=number(), ubound=self.pick(number(), 12, 2.5))
            return call(
                key(), **step, **bounds, **self.times(), **self.flags("saturate enx persist")
            )

        newer = [
            ((8, 4), "delex", lambda: call(key(), **comparison())),
            (
                (8, 4),
                "msetex",
                lambda: call(
                    mapping(),
                    self.pick(None, Condition.NX, Condition.XX),
                    **self.times(),
                    **self.flags("keepttl"),
                ),
            ),
            ((8, 8), "increx", bounded),
        ]
        return self.one_of(
            ("get strlen getdel incr decr incrbyfloat", lambda: call(key())),
            ("set", lambda: call(key(), text())),
            (
                "set",
                lambda: call(
                    key(), text(), **self.times(), **self.flags("nx xx get keepttl"), **comparison()
                ),
            ),
            ("setnx getset append", lambda: call(key(), text())),
            ("setex", lambda: call(key(), self.time("ex"), text())),
            ("psetex", lambda: call(key(), self.time("px"), text())),
            ("getex", lambda: call(key(), **self.times(), **self.flags("persist"))),
            ("mget", lambda: call(self.some(key))),
            ("mset msetnx", lambda: call(mapping())),
            ("incrby decrby", lambda: call(key(), self.pick(number(), -(2**63)))),
            ("incrbyfloat", lambda: call(key(), self.score())),
            ("getrange substr", lambda: call(key(), number(-12), number(-12))),
            ("setrange", lambda: call(key(), self.pick(number(-1), number(), 2**29 + 1), text())),
            (
                "lcs",
                lambda: call(
                    key(), key(), **self.flags("len idx withmatchlen", 2), minmatchlen=number(0, 3)
                ),
            ),
            *(row[1:] for row in newer if self.version >= row[0]),
        )

    def hashes(self):
        key, field, text = self.key("h"), self.member, self.text
        mapping = dict(self.some(lambda: (self.name(), text())))
        name, unit = self.pick(
            ("hexpire", "ex"), ("hpexpire", "px"), ("hexpireat", "exat"), ("hpexpireat", "pxat")
        )
        newer = [
            (
                name,
                lambda: call(
                    key, self.time(unit), *self.some(field), **self.flags("nx xx gt lt", 6)
                ),
            ),
            (
                "httl hpttl hexpiretime hpexpiretime hpersist hgetdel",
                lambda: call(key, *self.some(field)),
            ),
            (
                "hgetex",
                lambda: call(key, *self.some(field), **self.times(), **self.flags("persist")),
            ),
            (
                "hsetex",
                lambda: call(
                    key,
                    mapping=mapping,
                    **self.times(),
                    **self.flags("keepttl"),
                    data_persist_option=self.pick(None, None, Condition.FNX, Condition.FXX),
                ),
            ),
        ]
        return self.one_of(
            ("hset hsetnx", lambda: call(key, field(), text())),
            ("hset", lambda: call(key, mapping=mapping, **self.maybe(items=self.some(text)))),
            ("hmset", lambda: call(key, mapping)),
            ("hget hexists hstrlen hincrby hincrbyfloat", lambda: call(key, field())),
            ("hgetall hkeys hvals hlen hrandfield", lambda: call(key)),
            ("hscan", lambda: call(key, self.pick(0, "0", "x"))),
            ("hmget", lambda: call(key, self.some(field))),
            ("hdel", lambda: call(key, *self.some(field))),
            ("hincrby", lambda: call(key, field(), self.integer())),
            ("hincrbyfloat", lambda: call(key, field(), self.score())),
            ("hrandfield", lambda: call(key, self.integer(), **self.flags("withvalues", 2))),
            (
                "hscan_iter",
                lambda: call(
                    key,
                    match=self.pick(*PATTERNS),
                    no_values=self.version >= (8,) and self.rarely(2),
                ),
            ),
            *(newer if self.version >= (8,) else []),
        )

    def sets(self):
        key, member = lambda: self.key("t"), self.member
        keys = self.some(key, 3)
        return self.one_of(
            ("sadd", lambda: call(key(), *self.some(member, 9))),
            ("sadd srem", lambda: call(key(), *self.some(member))),
            ("scard smembers spop srandmember", lambda: call(key())),
            ("spop srandmember", lambda: call(key(), self.integer(-3, 4))),
            ("sismember", lambda: call(key(), member())),
            ("smismember", lambda: call(key(), self.some(member))),
            ("smove", lambda: call(key(), key(), member())),
            ("sinter sunion sdiff", lambda: call(keys)),
            ("sinterstore sunionstore sdiffstore", lambda: call(key(), keys)),
            ("sintercard", lambda: call(self.count_of(keys), keys, self.integer(-1, 3))),
            ("sscan_iter", lambda: call(key(), self.pick(*PATTERNS), self.integer(0))),
        )

    def count_of(self, keys):
        return self.integer(-1, 4) if self.rarely(8) else len(keys)

    def lists(self):
        key, number = lambda: self.key("l"), self.integer
        keys = self.some(key, 3)

        def item():
            return self.pick("a", "b", "", 1)

        def side():
            return "up" if self.rarely() else self.pick("LEFT", "right")

        return self.one_of(
            ("lpush rpush", lambda: call(key(), *self.some(item, 9))),
            ("lpush rpush lpushx rpushx", lambda: call(key(), *self.some(item))),
            ("lpop rpop llen", lambda: call(key())),
            ("lpop rpop lindex", lambda: call(key(), number())),
            ("lrange ltrim", lambda: call(key(), number(), number())),
            ("lset lrem", lambda: call(key(), number(), item())),
            ("linsert", lambda: call(key(), self.pick("before", "AFTER", "x"), item(), item())),
            ("rpoplpush", lambda: call(key(), key())),
            ("lmove", lambda: call(key(), key(), side(), side())),
            (
                "lmpop",
                lambda: call(self.count_of(keys), *keys, direction=side(), count=number(0, 3)),
            ),
            (
                "lpos",
                lambda: call(
                    key(),
                    item(),
                    **self.maybe(2, rank=number(-3, 3), count=number(-1), maxlen=number(-1)),
                ),
            ),
        )

    def zsets(self):
        key, member = lambda: self.key("z"), self.member
        keys = self.some(lambda: self.key(self.pick(*"zzt")), 3)
        inputs = self.pick(keys, {name: self.score() for name in keys})
        how = self.pick(None, "sum", "MIN", "max", "COUNT" if self.version >= (8, 8) else "mean")

        def scores(most):
            return dict(self.some(lambda: (self.name(), self.score()), most))

        return self.one_of(
            ("zadd", lambda: call(key(), scores(9))),
            ("zadd", lambda: call(key(), scores(2), **self.flags("nx xx gt lt ch incr"))),
            ("zincrby", lambda: call(key(), self.score(), member())),
            ("zrem", lambda: call(key(), *self.some(member))),
            ("zcard zpopmin zpopmax zrandmember", lambda: call(key())),
            ("zpopmin zpopmax", lambda: call(key(), self.integer(-1, 3))),
            ("zscore zrank zrevrank", lambda: call(key(), member())),
            (
                "zrank zrevrank",
                lambda: call(key(), member(), self.version >= (7, 2), self.pick(float, str)),
            ),
            ("zmscore", lambda: call(key(), self.some(member))),
            (
                "zmpop",
                lambda: call(
                    self.count_of(keys), keys, **self.flags("min max", 2), count=self.integer(0, 3)
                ),
            ),
            ("zrandmember", lambda: call(key(), self.integer(), **self.flags("withscores", 2))),
            ("zscan", lambda: call(key(), match=self.pick(*PATTERNS))),
            ("zunion", lambda: call(inputs, how, **self.scored())),
            ("zinter", lambda: call(inputs, how, **self.flags("withscores", 2))),
            ("zunionstore zinterstore", lambda: call(key(), inputs, how)),
            ("zdiff", lambda: call(keys, **self.flags("withscores", 2))),
            ("zdiffstore", lambda: call(key(), keys)),
            ("zintercard", lambda: call(self.count_of(keys), keys, self.integer(-1, 3))),
        )

    def ranges(self):
        key, level = self.key("z"), self.pick("level1", "level2", "s1")

        def bound():
            return f"({self.pick(*SCORES)}" if self.rarely(3) else self.pick(self.score(), "+inf")

        def edge():
            if self.rarely(4):
                return self.pick("-", "+", "-", "+", "a", "", "+a")
            return self.pick("[", "(") + self.pick("", "a", "a\0", "ab", "b", "cc", "é")

        ranks, scores, members = ((end(), end()) for end in (self.integer, bound, edge))
        general = self.paging("offset") | self.flags("desc", 2)
        return self.one_of(
            ("zadd", lambda: call(level, dict.fromkeys(self.some(self.name, 9), 5))),
            ("zadd", lambda: call(key, {self.name(): self.pick(*SCORES) for _ in range(6)})),
            ("zrange", lambda: call(key, *ranks, **general, **self.scored())),
            ("zrange", lambda: call(key, *scores, byscore=True, **general, **self.scored())),
            (
                "zrange",
                lambda: call(
                    level, *members, bylex=True, **general, **self.flags("withscores byscore", 20)
                ),
            ),
            ("zrevrange", lambda: call(key, *ranks, **self.scored())),
            (
                "zrangebyscore zrevrangebyscore",
                lambda: call(key, *scores, **self.paging(), **self.scored()),
            ),
            ("zrangebylex zrevrangebylex", lambda: call(level, *members, **self.paging())),
            ("zrangebylex zrevrangebylex", lambda: call(key, *members)),
            ("zrangestore", lambda: call(self.key("z"), key, *ranks, **general)),
            ("zrangestore", lambda: call(self.key("z"), key, *scores, byscore=True, **general)),
            ("zrangestore", lambda: call(key, level, *members, bylex=True, **general)),
            ("zcount zremrangebyscore", lambda: call(key, *scores)),
            ("zlexcount zremrangebylex", lambda: call(level, *members)),
            ("zremrangebyrank", lambda: call(key, *ranks)),
        )

    def point(self):
        if self.rarely(50):
            return self.pick((181, 0), (0, 86), ("x", 1))
        spread = 10 ** self.random.uniform(-4, 2)
        lon, lat = (part + self.random.uniform(-spread, spread) for part in self.home)
        return (lon + 180) % 360 - 180, lat if abs(lat) < 85 else self.random.uniform(-85, 85)

    def geo(self):
        key, target = self.pick(*["g1", "g2"] * 8, "s1", "none"), self.pick("found", "s2")
        unit = self.pick("m", "km", "km", "mi", "ft", "yd" if self.rarely(5) else "m")

        def place():
            return f"p{self.random.randrange(60)}"

        def length():
            return self.pick(0, -1, "x") if self.rarely(20) else 10 ** self.random.uniform(-1, 5)

        order = self.maybe(3, count=self.integer(0), sort=self.pick("ASC", "DESC"))
        order |= self.flags("any", 8)
        listing = order | self.flags("withdist withcoord withhash", 3)
        stored = self.pick(listing, listing | self.maybe(2, store=target, store_dist=target))
        area = self.pick({"member": place()}, dict(zip(("longitude", "latitude"), self.point())))
        area |= self.pick({"radius": length()}, {"width": length(), "height": length()})
        area |= self.maybe(40, member=place(), radius=1, width=None, longitude=None)
        return self.one_of(
            (
                "geoadd",
                lambda: call(
                    key,
                    [word for _ in range(8) for word in (*self.point(), place())],
                    **self.flags("nx xx ch", 6),
                ),
            ),
            ("geopos geohash", lambda: call(key, *self.some(place))),
            ("geodist", lambda: call(key, place(), place(), self.pick(None, unit))),
            ("georadius", lambda: call(key, *self.point(), length(), unit, **stored)),
            ("georadiusbymember", lambda: call(key, place(), length(), unit, **stored)),
            ("geosearch", lambda: call(key, unit=unit, **area, **listing)),
            (
                "geosearchstore",
                lambda: call(target, key, unit=unit, **area, **order, **self.flags("storedist", 2)),
            ),
        )


def call(*args, **kwargs):
    return args, kwargs
