"""The sweep's rows: statements, parted by semicolons or lines, under the meter that measures them.

`once` times one call. `each` times a loop over items, each of which has an `id` that is held, a
`new_id`, a `value` and a `rank`. The other meters are described in worker.py. A statement reads
`x`, or changes `w`, which is made afresh for each round. Its other names are in NAMES.
"""

import inspect
import re
from collections.abc import Iterator
from typing import NamedTuple

import zset

NAMES = {
    "np": "module('numpy')",
    "pickle": "module('pickle')",
    "w": "[y := x.copy(), hasattr(y, 'lookup') and id_list[0] in y][0]",  # With its id table.
    "twin": "x.copy()",
    "saved": "x.save(path + '.read') or path + '.read'",
    "pickled": "pickle.dumps(x)",
    "random": "lambda *shape: np.random.default_rng(shape).random(shape)",
    "whole": "lambda count, top: (random(count) * top).astype(int).tolist()",
    "words": "lambda count: [f'{n % 997} w{n:x}' for n in whole(count, 2**40)]",
    "named": "lambda numbers: numbers if id_type is int else [f'user:{n}' for n in numbers]",
    "listed": "lambda some: some.tolist() if isinstance(some, np.ndarray) else some",
    "shuffled": "random(size).argsort()",
    "filled": "lambda target, source: [target, target.clear(), target.update(source)][0]",
    "batch": "size // 10",
    "calls": "500",
    "all_ids": "named(7 * shuffled)",
    "all_values": "draw(size)",
    "id_list": "listed(all_ids)",
    "spare_ids": "listed(named(7 * np.arange(size * 5 // 4) + 1))",
    "ranks": "shuffled[:batch]",
    "ids": "named(7 * ranks)",
    "new_ids": "named(7 * ranks + 1)",
    "values": "draw(batch)",
    "entries": "dict(zip(id_list, listed(all_values)))",
    "changes": "dict(zip(listed(ids), listed(values)))",
    "items": "[*zip(id_list[::-1][:calls], spare_ids, listed(draw(calls)), shuffled.tolist())]",
}
SMALL, LARGE, HUGE = 1000, 100_000, 1_000_000
BOTH_IDS = [(size, id_type) for size in (SMALL, LARGE) for id_type in (int, str)]
STR_IDS = [(SMALL, str), (LARGE, str)]


class InMemory(dict):
    """Statements that an index on Redis does not offer."""


class Subject:
    """`x` is the expression that builds it, and `on` the one that opens `name` on Redis."""

    def __init__(self, title, variants, *tables, on="", **names):
        self.title, self.variants, self.tables = title, variants, tables
        self.on, self.names = on, names

    def on_redis(self) -> "Subject":
        names = self.names | {
            "client": "module('redis').Redis('127.0.0.1', port, db)",
            "local": self.names.get("local", self.names["x"]),
            "opened": f"(client.flushdb(), lambda name: {self.on})[1]",
            "x": "filled(opened('x'), local)",
            "w": "filled(opened('w'), local)",
            "calls": "10",
        }
        tables = [table for table in self.tables if not isinstance(table, InMemory)]
        variants = [(100, self.variants[0][1]), (2000, str)]
        return Subject(f"{self.title} on Redis", variants, *tables, each("opened('x')"), **names)


def each(statements: str, **others: str) -> dict[str, str]:
    return {"each": statements, **others}


SAVEABLE = {"once": "x.copy(); x.save(path)"}
IN_MEMORY = InMemory(once="BUILD; load(saved); pickle.dumps(x); pickle.loads(pickled); x.nbytes")
MAPPING = each(
    """x[id]; x.get(new_id); id in x; len(x); w[id] = value; w[new_id] = value; del w[id]
    w.pop(id); w.popitem(); w.setdefault(new_id, value)""",
    once="""list(x); list(x.keys()); list(x.values()); list(x.items()); x == twin
    w.update(changes); w.clear()""",
)
BATCHES = each("w.remove([id])", once="x.lookup(ids); x.to_arrays(); w.remove(ids)")
ADD = each("w.add([value], [id])", once="w.add(values, ids); w.add(values, new_ids)")
INDEX = SAVEABLE, IN_MEMORY, MAPPING, BATCHES, {"once": "reconcile(x, entries)"}

BALLS = """x.nearest(AT); x.nearest(AT, k=10); x.within(AT, radius=r); x.count_within(AT, radius=r)
    x.nearest_within(AT, radius=r); x.box(BOX); x.count_box(BOX)"""
WHOLE_SET = "; x.pairs(r / 3); x.count_pairs([r / 3, r]); x.clusters(r)"


def point_queries(one: str, one_box: str, many: str, many_boxes: str) -> dict[str, str]:
    batches = BALLS + "; x.nearest(AT, k=10, among=ids); x.nearest(AT, k=10, exclude=ids)"
    for result in "x.nearest(AT, k=10)", "x.nearest_within(AT, radius=r)", "x.pairs(r / 3)":
        batches += f"; {result}.to_columns(); {result}.tolist()"
    return each(
        BALLS.replace("AT", one).replace("BOX", one_box),
        once=batches.replace("AT", many).replace("BOX", many_boxes) + WHOLE_SET,
    )


# fmt: off
CLASSES = [
    Subject("SpatialIndex", BOTH_IDS, *INDEX, ADD,
        point_queries("value", "value, [value[0] + r, value[1] + r]", "values", "values, highs"),
        each("x.in_shape(disc)", once="x.in_shape([disc] * 50)"),
        InMemory(each="w.pop_box(value, [value[0] + r, value[1] + r])"),
        x="SpatialIndex(all_values, all_ids)", on="SpatialIndex.on(client, name, ([0, 0], [1, 1]))",
        draw="lambda count: random(count, 2)", r="(5 / size) ** 0.5", highs="values + r",
        disc="module('shapely').Point(0.5, 0.5).buffer(r)"),
    Subject("GeoIndex", BOTH_IDS, *INDEX,
        point_queries("lon=value[0], lat=value[1]", "**box", "lon=lon, lat=lat", "**boxes"),
        InMemory(each="w.pop_box(**box)"),
        each("x.in_shape(disc); geo_distance(lon1=0, lat1=0, lon2=value[0], lat2=value[1])",
            once="""w.add(lon=lon, lat=lat, ids=ids); w.add(lon=lon, lat=lat, ids=new_ids)
            x.in_shape([disc] * 50); geo_distance(lon1=lon, lat1=lat, lon2=lat, lat2=lon)"""),
        x="GeoIndex(lon=all_values[:, 0], lat=all_values[:, 1], ids=all_ids)",
        on="GeoIndex.on(client, name)", draw="lambda count: random(count, 2)",
        lon="values[:, 0]", lat="values[:, 1]", side="(5 / size) ** 0.5", r="111_000 * side",
        box="dict(west=0, south=0, east=side, north=side)",
        boxes="dict(west=lon, south=lat, east=lon + side, north=lat + side)",
        disc="module('shapely').Point(0.5, 0.5).buffer(side)"),
    Subject("BoxIndex", BOTH_IDS, *INDEX,
        each("""x.overlapping(*value); x.count_overlapping(*value); x.inside(*value)
            x.containing(value[0]); x.nearest(value[0], k=10); x.within(value[0], r)""",
            once="""x.overlapping(low, high); x.count_overlapping(low, high); x.inside(low, high)
            x.containing(low); x.nearest(low, k=10); x.within(low, r); x.pairs()
            w.add(low, high, ids); w.add(low, high, new_ids)"""),
        x="BoxIndex(all_values[:, 0], all_values[:, 1], all_ids)", r="(2 / size) ** 0.5",
        draw="lambda count: random(count, 1, 2) + [[0], [r]]", low="values[:, 0].copy()",
        high="values[:, 1].copy()"),
    Subject("SpatialIndex", BOTH_IDS,
        each("""x.nearest(value, k=10, where=some); x.sum_within('mass', value, r)
            x.sum_box('mass', value, None); x.attribute('mass', id); x.attributes
            w.set_attributes(id, {'mass': 0.5}); w.pop_where({'mass': 2.0})""",
            once="""x.nearest(values, k=10, where=some); x.sum_within('mass', values, r)
            x.pairs(r / 3, where=some); w.set_attributes(ids, {'mass': 0.5}); w.pop_where(some)"""),
        x="SpatialIndex(all_values, all_ids, attributes={'mass': random(size)})",
        draw="lambda count: random(count, 2)", r="(5 / size) ** 0.5",
        some="{'mass': Not(Range(0.4))}"),
    Subject("GeoIndex", BOTH_IDS,
        each("""x.sum_within('mass', lon=value[0], lat=value[1], radius=9000)
            x.sum_box('mass', west=value[0], south=value[1], east=1, north=1)
            x.attribute('mass', id); w.set_attributes(id, {'mass': 0})
            w.pop_where({'mass': 2})"""),
        x="GeoIndex(ids=all_ids, lon=random(size), lat=random(size), attributes={'mass': 1})",
        draw="lambda count: random(count, 2)"),
    Subject("BoxIndex", BOTH_IDS,
        each("""x.sum_overlapping('mass', *value); x.attribute('mass', id)
            w.set_attributes(id, {'mass': 0}); w.pop_where({'mass': 2})"""),
        x="BoxIndex(all_values[:, 0], all_values[:, 1], all_ids, attributes={'mass': 1})",
        draw="lambda count: random(count, 1, 2) + [[0], [(2 / size) ** 0.5]]"),
    Subject("NumericIndex", BOTH_IDS,
        each("""x.sum('mass', value); x.attribute('mass', id); w.set_attributes(id, {'mass': 0})
            w.pop_where({'mass': 2})""", once="x.sum('mass', values)"),
        x="NumericIndex(all_values, all_ids, attributes={'mass': random(size)})", draw="random"),
    Subject("ShapeIndex", BOTH_IDS, *INDEX, ADD,
        each("x.query(value); x.nearest(value); x.containing(at[0]); x.snap(at[0])",
            once="""x.query(values); x.query(values, 'touches'); x.query(values, 'dwithin', r)
            x.containing(at); x.nearest(at, k=10); x.nearest(values); x.snap(at)"""),
        x="ShapeIndex(all_values, all_ids)", r="(2 / size) ** 0.5", at="random(batch, 2)",
        draw="lambda count: module('shapely').polygons(random(count, 1, 2) + r * random(3, 2))"),
    Subject("IntervalIndex", BOTH_IDS, *INDEX,
        each("""x.overlapping(*value); x.count_overlapping(*value); x.containing(value[0])
            x.nearest(value[0])""",
            once="""x.overlapping(*values.T); x.count_overlapping(*values.T); x.containing(low)
            x.nearest(low); w.add(*values.T, ids); w.add(*values.T, new_ids)"""),
        x="IntervalIndex(*all_values.T, all_ids)", low="values[:, 0]",
        draw="lambda count: random(count, 1) + [0, 5 / size]"),
    Subject("NumericIndex", BOTH_IDS,
        each("x.nearest(value); x.quantile(value)", once="x.nearest(values); x.quantile(values)"),
        x="NumericIndex(all_values, all_ids)", draw="random"),
    Subject("NumericIndex", BOTH_IDS, *INDEX, ADD,
        each("""x.range(value, value + r); x.range(value, limit=10); x.count(value); x.rank(id)
            x.at(rank); w.pop_range(value, value + r / 10)""",
            once="""x.range(values, highs); x.count(values, highs); x.rank(ids); x.at(ranks)
            x.range(); w.pop_range(0.2, 0.7)"""),
        x="NumericIndex(all_values, all_ids)", on="NumericIndex.on(client, name)",
        draw="random", r="10 / size", highs="values + r"),
    Subject("LexIndex", BOTH_IDS, *INDEX, ADD,
        each("""x.range(value, limit=10); x.prefix(value[:2], limit=10, keys=True); x.count(value)
            x.count_prefix(value[:2])""", once="x.range(); x.prefix('1')"),
        x="LexIndex(all_values, all_ids)", on="LexIndex.on(client, name)", draw="words"),
    Subject("CompositeIndex", BOTH_IDS, *INDEX, ADD,
        each("x.find({'room': value[0]}, limit=10); x.count({'room': value[0]})",
            once="x.find(); x.find({'item': Prefix('1')}); x.count({'room': Range(5, 50)})"),
        x="CompositeIndex(columns, all_values, all_ids)", columns="{'room': int, 'item': str}",
        on="CompositeIndex.on(client, name, columns)",
        draw="lambda count: [*zip(whole(count, 100), words(count))]"),
    Subject("SortedSet", BOTH_IDS, *INDEX,
        each("""x.rank(id); x.count(value); x.slice(rank, rank + 10); w.incr(id); w.pop_min()
            x.range_by_score(value, limit=10, scores=True); w.pop_max(); w.remove_slice(9, 10)
            w.remove_by_score(value, value + 1 / size); x.peek_min(); x.peek_max()
            w.pop_by_score(value, limit=1)""",
            once="""x.ranks(ids); x.slice(); w.remove_slice(0, batch); w.remove_by_score(0.2, 0.7)
            w.add(members=ids, scores=values); w.add(members=new_ids, scores=values)
            w.pop_by_score(0.2, 0.7, scores=True)"""),
        x="SortedSet(entries)", draw="random"),
    Subject("SortedSet", STR_IDS,
        each("""x.range_by_lex(id, limit=10); x.count_by_lex(id); x.prefix(id, limit=10)
            w.remove_by_lex(id, id)""", once="x.range_by_lex(); w.remove_by_lex('user:5')"),
        x="SortedSet(dict.fromkeys(all_ids, 0))", draw="random"),
    Subject("Leaderboard", BOTH_IDS, SAVEABLE, IN_MEMORY, MAPPING, BATCHES, ADD,
        each("x.rank(id); x.top(10, rank); x.around(id); w.incr(id); w.submit(id, value)"),
        x="filled(Leaderboard(), entries)", on="Leaderboard.on(client, name)",
        draw="lambda count: whole(count, size // 3)"),
    Subject("Autocomplete", STR_IDS, SAVEABLE, IN_MEMORY, MAPPING,
        each("""x.complete(id[:1]); x.complete(id[:5]); x.complete(id[-2:], inner_words=True)
            w.add(id); w.add(new_id); w.remove(id)""", once="w.decay(0.5)"),
        InMemory(each="x.complete('z' + id[:6], typos=1)"),
        x="filled(Autocomplete(), entries)", on="Autocomplete.on(client, name)", draw="random",
        named="lambda numbers: [f'{n * 7919 % 65536:x} street {n}' for n in numbers]"),
    Subject("RateLimiter", BOTH_IDS, IN_MEMORY,
        each("w.hit(id); w.hit(new_id); x.peek(id); w.reset(id)", once="w.clear()"), SAVEABLE,
        x="filled(RateLimiter(100, 3600), id_list)", on="RateLimiter.on(client, name, 100, 3600)",
        filled="lambda limiter, keys: [limiter, limiter.clear(), *map(limiter.hit, keys)][0]",
        local="id_list[:200]", draw="random"),
    Subject("TripleStore", BOTH_IDS, SAVEABLE, IN_MEMORY,
        each("""(id, 'knows', id) in x; x.match(id); x.match(object=id); x.count(id); len(x)
            x.query([(id, 'knows', a), (a, 'knows', b)]); w.add(id, 'likes', new_id)
            w.remove(*local[rank])""",
            once="""list(x); x == twin; x.isdisjoint(values); w.update(values); w.clear()
            x.query([(a, 'knows', b), (b, 'knows', a)])"""),
        x="TripleStore(local)", on="TripleStore.on(client, name)", a="Var('a')", b="Var('b')",
        local="[(id, 'knows', id_list[n]) for id, n in zip(id_list, whole(size, size))]",
        draw="lambda count: [(id, 'likes', 'tea') for id in id_list[:count]]"),
    Subject("SearchIndex", [(SMALL, int), (10_000, str)], *INDEX, ADD,
        each("""x.search('w1'); x.search('w1 | w2', sort_by='age'); x.search('"w1 w2"')
            x.search('w12', typos=1, highlight='text', facets='tag', sort_by=['tag', '-age'])
            x.search('w1* @tag:{t3} @age:[20 40]'); x.search('@at:[0.5 0.5 5 km]')
            x.search('*=>[KNN 10 @face $v]', {'v': value['face']})""",
            once="""x.aggregate('*', ['tag'], {'n': 'count'}); x.search('*', limit=None)
            w.set_tokenizer('text', None)
            (y := SearchIndex(fields), y.follow(store), len(y), y.unfollow())"""),
        x="SearchIndex(fields, all_values, all_ids)", calls="100",
        fields="dict(text=Text(), tag=Tag(), age=Numeric(), at=Geo(), face=Vector(4))",
        store="[r := Store(), *(r.hset(id, 'age', 7) for id in listed(ids))][0]",
        draw="""lambda count: [dict(text=' '.join(f'w{int(999 ** u)}' for u in row), at=row[:2],
            tag=f't{n % 20}', age=n % 90, face=row[4:])
            for n, row in enumerate(random(count, 8).tolist())]"""),
    Subject("KeyCodec", [(SMALL, int), (SMALL, str)], SAVEABLE,
        each("x.pack((id, value)); x.unpack(key); x.prefix_range((id,))"),
        x="KeyCodec(id_type, float)", key="x.pack((id_list[0], 0.5))", draw="random"),
    Subject("morton", [(1, int), (SMALL, int), (HUGE, int)],
        {"once": """x.encode(cells); x.decode(codes, 2); x.encode_bytes(cells, 20)
            x.decode_bytes(packed, 2, 20); x.quantize(points, 0, 1, 20)
            x.ranges([5, 9], [size + 5, size + 9])"""},
        x="morton", points="random(size, 2)", cells="x.quantize(points, 0, 1, 20)",
        codes="x.encode(cells)", packed="x.encode_bytes(cells, 20)"),
    Subject("Store", [(SMALL, str), (10_000, str)], SAVEABLE, IN_MEMORY,
        each("""x.get(id); x.exists(id); x.ttl(id); w.set(id, 'v'); w.set(id, 'v', ex=99)
            w.incr(new_id); w.incrbyfloat(id, 0.25); w.expire(id, 99); w.delete(id); key_slot(id)
            x.hget('h', id); w.hset('h', id, 'v'); w.hincrby('h', new_id); w.hdel('h', id)
            x.sismember('s', id); w.sadd('s', new_id); w.srem('s', id); w.spop('s')
            w.lpush('l', id); w.rpush('l', id); w.lpop('l'); w.rpop('l'); x.lindex('l', rank)
            x.lrange('l', rank, rank + 9); x.zscore('z', id); x.zrank('z', id); w.zrem('z', id)
            x.zrange('z', rank, rank + 9); x.zcount('z', value, 1); w.zadd('z', {id: value})
            x.zrangebyscore('z', value, 1, 0, 10); w.zincrby('z', 1, id); w.zpopmin('z')
            w.geoadd('g', (value, value, id)); x.json().get('j', '$.home.city')
            w.json().set('j', '$', user); w.ts().add('t', size + rank, value)
            x.ts().range('t', rank, rank + 9); w.pipeline().incr(new_id).get(id).execute()""",
            once="""x.mget(ids); w.mset(changes); x.keys('user:1*'); x.keys('*:*1*7')
            list(x.scan_iter()); x.hgetall('h'); x.smembers('s'); x.sunion('s', 'some')
            x.sinter('s', 'some'); x.sdiff('s', 'some'); x.lrange('l', 0, -1); w.zadd('z', changes)
            x.zrange('z', 0, -1, withscores=True); w.zunionstore('u', ['z', 's']); w.flushall()
            x.geosearch('g', longitude=0.5, latitude=0.5, radius=9, unit='km')"""),
        x="""[r := Store(), r.mset(entries), r.hset('h', mapping=entries), r.zadd('z', entries),
            r.sadd('s', *all_ids), r.sadd('some', *ids), r.rpush('l', *all_ids),
            r.geoadd('g', [word for id, at in changes.items() for word in (at, at, id)]),
            r.json().set('j', '$', user), [r.ts().add('t', n, n) for n in range(batch)]][0]""",
        user="{'name': 'Ann', 'tags': ['a', 'b'], 'home': {'city': 'Oslo'}}", draw="random"),
]

BIG_CALLS = "BUILD; x.lookup(all_ids); x.to_arrays(); x.copy(); x == twin; w.remove(all_ids)"
FILES = "x.save(path); load(saved)"
SHARED = "x[id]; w[id]; w[id] = value"
CHURN = "del w[oldest], then w[new_id] = value"
UNDER_LOAD = {
    ("SpatialIndex", HUGE, int): {"churn": CHURN, "pause": f"""{BIG_CALLS}; {FILES}; x.pairs(r / 2)
        w.add(all_values[::-1], all_ids); x.nearest(values, k=10); x.within(values[:4], 2)
        x.nearest_within(values[:2], 2); x.box([0, 0], [1, 1])"""},
    ("SpatialIndex", HUGE, str): {"churn": CHURN, "pause": f"{BIG_CALLS}; {FILES}"},
    ("NumericIndex", HUGE, int): {"pause": "BUILD; x.range([0] * 8, [1] * 8); w.pop_range()"},
    ("SortedSet", HUGE, int): {"churn": CHURN},
    ("SortedSet", HUGE, str): {"churn": CHURN, "pause": f"{BIG_CALLS}; {FILES}; x.slice()"},
    ("LexIndex", HUGE, int): {"pause": "BUILD; x.range(keys=True)"},
    ("TripleStore", HUGE // 4, str): {"pause": "BUILD; x.match(); x.copy()"},
    ("Autocomplete", HUGE // 4, str): {"pause": "BUILD; x.copy(); w.decay(0.5)"},
    ("SearchIndex", 50_000, int): {"pause": "BUILD; x.search('*', limit=None); x.copy()"},
    ("SpatialIndex", LARGE, int): {"writer": "x.nearest(values[:100], k=10)",
        "threads": f"{SHARED}; x.nearest(value, k=10); w.nearest(value, k=10)"},
    ("NumericIndex", LARGE, int): {"writer": "x.range([0.1], [0.2])",
        "threads": "x.range(value, limit=10); w.range(value, limit=10)"},
    ("SortedSet", LARGE, str): {"writer": "x.slice(0, 1000)",
        "threads": f"{SHARED}; x.rank(id); w.rank(id)"},
}
# fmt: on


class Row(NamedTuple):
    name: str
    subject: Subject
    size: int
    id_type: type
    meter: str
    statement: str


def rows_of(subject: Subject, size: int, id_type: type, table: dict[str, str]) -> Iterator[Row]:
    for meter, statements in table.items():
        for statement in re.split(r"\s*[;\n]\s*", statements):
            name = f"{subject.title}, {size:,} {id_type.__name__}, {meter}: {statement}"
            code = f"({subject.names['x']})" if statement == "BUILD" else statement
            yield Row(name, subject, size, id_type, meter, code)


def all_rows() -> Iterator[Row]:
    for subject in CLASSES + [subject.on_redis() for subject in CLASSES if subject.on]:
        for variant in subject.variants:
            for table in subject.tables:
                yield from rows_of(subject, *variant, table)
    for (title, *variant), table in UNDER_LOAD.items():
        yield from rows_of(next(one for one in CLASSES if one.title == title), *variant, table)


def calls_without_rows() -> list[str]:
    """Of morton, and of each class that holds data, less the Store: only its main commands."""
    public = {("morton", name) for name in zset.morton.__all__}
    for title in set(zset.__all__) - {"Store"}:
        if hasattr(owner := getattr(zset, title), "save") and not title.startswith("Any"):
            methods = inspect.getmembers(owner, inspect.isroutine)
            public |= {(title, name) for name, _ in methods if not name.startswith("_")}
    public -= {(one.title, name) for one in CLASSES if one.on for name in ("on", "on_async")}
    for row in all_rows():
        public -= {(row.subject.title, name) for name in re.findall(r"\.(\w+)\(", row.statement)}
    return sorted(map(".".join, public))
