"""Time series against a dict of samples, and label filters against a scan."""

import math
import pickle
import random
import statistics
from pathlib import Path

import numpy as np
import pytest
import redis
from redis.commands.timeseries import utils

import zset
from zset import archive
from zset.store import DataError, ResponseError
from zset.store.series import samples

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "Store-modules.zset"
AGGREGATORS = {
    "avg": statistics.mean,
    "sum": sum,
    "min": min,
    "max": max,
    "range": lambda values: max(values) - min(values),
    "count": len,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "std.p": statistics.pstdev,
    "var.p": statistics.pvariance,
    "std.s": lambda values: statistics.stdev(values) if values[1:] else 0,
    "var.s": lambda values: statistics.variance(values) if values[1:] else 0,
}
POLICIES = {"first": lambda a, b: a, "last": lambda a, b: b, "min": min, "max": max}
POLICIES["sum"] = lambda a, b: a + b


@pytest.fixture
def ts():
    return zset.Store(clock=lambda: 12.5).ts()


def random_options(chance):
    options = {"count": chance.choice([None, 1, 3, 20])}
    if not chance.randrange(4):
        options |= {"filter_by_min_value": -3, "filter_by_max_value": chance.randint(-4, 9)}
    if not chance.randrange(6):
        options["filter_by_ts"] = chance.choices(range(400), k=150)
    if chance.randrange(3):
        options |= {
            "aggregation_type": chance.choice(list(AGGREGATORS)),
            "bucket_size_msec": chance.choice([1, 7, 50]),
            "align": chance.choice([None, 3, 1000]),
            "bucket_timestamp": chance.choice([None, "+", "~"]),
            "empty": not chance.randrange(3),
        }
    return options


def scan(model, low, high, options):
    kept = [
        (time, value)
        for time, value in sorted(model.items())
        if time in options.get("filter_by_ts", [time])
        and options.get("filter_by_min_value", value) <= value
        and value <= options.get("filter_by_max_value", value)
    ]
    rows = [(time, value) for time, value in kept if low <= time <= high]
    if "aggregation_type" not in options:
        return rows
    name, size = options["aggregation_type"], options["bucket_size_msec"]
    start_of = lambda time: time - (time - (options["align"] or 0)) % size  # noqa: E731
    buckets = {}
    if options["empty"] and kept and max(low, kept[0][0]) <= min(high, kept[-1][0]):
        span = start_of(max(low, kept[0][0])), start_of(min(high, kept[-1][0])) + 1
        buckets = {start: [] for start in range(*span, size)}
    for time, value in rows:
        buckets.setdefault(start_of(time), []).append(value)

    def filler(start):
        earlier = [value for time, value in kept if time < max(start, low) and name == "last"]
        return 0 if name in ("sum", "count") else earlier[-1] if earlier else math.nan

    shift = {None: 0, "+": size, "~": size // 2}[options["bucket_timestamp"]]
    return [
        (max(start, 0) + shift, AGGREGATORS[name](values) if values else filler(start))
        for start, values in buckets.items()
    ]


def assert_rows(rows, expected):
    assert [(type(time), type(value)) for time, value in rows] == [(int, float)] * len(expected)
    assert [row[0] for row in rows] == [row[0] for row in expected]
    assert [row[1] for row in rows] == pytest.approx([row[1] for row in expected], nan_ok=True)


@pytest.mark.parametrize(("retention", "chunk"), [(0, 4), (0, 1024), (90, 4), (200, 16)])
def test_random_samples_and_ranges(ts, retention, chunk, monkeypatch):
    monkeypatch.setattr(samples, "CHUNK", chunk * samples.WIDTH)
    chance, model = random.Random(retention + chunk), {}
    ts.create("t", retention)
    for step in range(1500):
        time, value = max(step // 4 + chance.randint(-120, 8), 0), chance.randint(-9, 9)
        policy, latest = chance.choice([None, *POLICIES]), max(model, default=0)
        low, high = time, time + chance.randint(-5, 150)
        if not chance.randrange(40):
            gone = [model.pop(at) for at in list(model) if low <= at <= low + 20]
            assert ts.delete("t", low, low + 20) == len(gone)
        elif 0 < retention < latest - time or (time in model and not policy):
            with pytest.raises(ResponseError, match=r"retention|BLOCK"):
                ts.add("t", time, value, on_duplicate=policy)
        else:
            assert ts.add("t", time, value, on_duplicate=policy) == time
            model[time] = POLICIES[policy](model[time], value) if time in model else value
            oldest = max(latest, time) - retention if retention else 0
            model = {at: kept for at, kept in model.items() if at >= oldest}
        assert ts.get("t") == max(model.items(), default=None)
        if not step % 3:
            options, high = random_options(chance), max(high, 0)
            expected, count = scan(model, low, high, options), options["count"]
            assert_rows(ts.range("t", low, high, **options), expected[:count])
            assert_rows(ts.revrange("t", low, high, **options), expected[::-1][:count])
    assert ts.range("t", "-", "+") == sorted(model.items())


def test_a_count_reads_on_until_its_buckets_are_whole(ts):
    ts.create("t"), ts.madd(("t", time, time % 1000) for time in range(5000))
    assert ts.range("t", 0, "+", 2, "count", 1500) == [(0, 1500), (1500, 1500)]
    assert ts.revrange("t", 0, "+", 2, ["count", "max"], 1500) == [
        (4500, 500, 999),
        (3000, 1500, 999),
    ]
    rare = ts.revrange("t", "-", "+", 3, filter_by_min_value=0, filter_by_max_value=0)
    assert rare == [(4000, 0), (3000, 0), (2000, 0)]


def test_settings(ts):
    assert ts.add("t", "*", "1.5", labels={"n": 1}, duplicate_policy="max") == 12_500
    assert ts.add("t", 12_500, 1, duplicate_policy="last", labels={"n": 2}) == 12_500
    assert (ts.get("t"), ts.queryindex(["n=1"])) == ((12_500, 1.5), ["t"])
    ts.add("t", np.int32(10), np.float32(0.5))
    assert ts.alter("t", 100, {}, None, "last", ignore_max_time_diff=5, ignore_max_val_diff=1)
    replies = ts.madd([("t", 12_503, 2), ("t", 12_504, 3), ("none", 1, 1), ("t", np.int64(1), 1)])
    assert [*replies[:2], *map(type, replies[2:])] == [12_500, 12_504, ResponseError, ResponseError]
    assert (ts.range("t", "-", "+"), ts.queryindex(["n=1"])) == ([(12_500, 1.5), (12_504, 3)], [])
    assert (ts.delete("t", "-", "+"), ts.get("t"), ts.client.type("t")) == (2, None, b"TSDB-TYPE")


def test_extremes(ts):
    top = 2**63 - 1
    ts.add("t", top, 1e9 + 1), ts.add("t", top - 1, 1e9 + 3), ts.add("t", 0, 1)
    assert ts.revrange("t", "-", "+", 1, "var.p", 2**62, bucket_timestamp="+") == [(2**63, 1)]
    assert ts.range("t", 1, top, None, "count", top, align="start") == [(1, 2)]
    assert ts.range("t", "-", "+", 2, "sum", 1, empty=True) == [(0, 1), (1, 0)]
    with pytest.raises(ResponseError, match="buckets"):
        ts.range("t", "-", "+", None, "sum", 1, empty=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ts: ts.create("t"), "already exists"),
        (lambda ts: ts.create("new", -1), "RETENTION"),
        (lambda ts: ts.create("new", labels={"a": ""}), "LABELS"),
        (lambda ts: ts.alter("t", 1, duplicate_policy="mean"), "DUPLICATE_POLICY"),
        (lambda ts: ts.add("new", -1, 1), "nonnegative"),
        (lambda ts: ts.add("new", 1.5, 1), "timestamp"),
        (lambda ts: ts.add("new", 1, math.nan), "invalid value"),
        (lambda ts: ts.add("new", 1, 2**53 + 1), "exactly"),
        (lambda ts: ts.add("t", 5, 1e308, on_duplicate="sum"), "invalid value"),
        (lambda ts: ts.add("text", 1, 1), "not a TSDB key"),
        (lambda ts: ts.madd([("t", 6, 1), ("t", 7, None)]), "NoneType"),
        (lambda ts: ts.madd([("t", 6, 1, "t"), (7, 1)]), "triples"),
        (lambda ts: ts.get("new"), "does not exist"),
        (lambda ts: ts.range("text", 0, 1), "WRONGTYPE"),
        (lambda ts: ts.range("t", 0, 9, aggregation_type="avg"), "bucketDuration"),
        (lambda ts: ts.range("t", 0, 9, None, "median", 1), "aggregation type"),
        (lambda ts: ts.range("t", "-", 9, None, "avg", 1, align="start"), "ALIGN"),
        (lambda ts: ts.range("t", 0, 9, align=1), "AGGREGATION"),
        (lambda ts: ts.range("t", 0, 9, filter_by_min_value=1), "together"),
        (lambda ts: ts.queryindex(["a!=1"]), "at least one matcher"),
        (lambda ts: ts.mget(["a=(1"]), "failed parsing"),
    ],
)
def test_a_refused_command_changes_nothing(ts, call, message):
    ts.add("t", 5, 1e308), ts.add("t", 1, 0), ts.client.set("text", 1)
    with pytest.raises((ResponseError, DataError), match=message):
        call(ts)
    assert (ts.range("t", "-", "+"), ts.client.dbsize()) == ([(1, 0), (5, 1e308)], 2)


@pytest.mark.parametrize("decode", [False, True])
def test_replies_have_the_shapes_that_redis_py_gives(decode):
    ts = zset.Store(decode_responses=decode).ts()
    ts.add("b", 1, 2, labels={"room": "x", "count": "é"}), ts.create("a", labels={"room": "x"})
    labels = [[b"room", b"x"], [b"count", "é".encode()]]
    wire = [[b"b", labels, [[1, b"2"]]], [b"a", labels[:1], []]]
    assert ts.mrange("-", "+", ["room=x"], with_labels=True) == utils.parse_m_range(wire)
    wire = [[b"b", labels[1:], [1, b"2"]], [b"a", [[b"count", None]], []]]
    assert ts.mget(["room=x"], select_labels=["count"]) == utils.parse_m_get(wire)
    assert ts.mrevrange(0, 9, "room=x", exclude_empty=True) == [{"b": [{}, [(1, 2.0)]]}]
    assert ts.client.execute_command("ts.range", "b", "-", "+", "count", 1) == [(1, 2.0)]
    pipe = ts.pipeline().range("b", 0, 9).mrange(0, 9, ["count=é"]).delete("b", 0, 9)
    assert pipe.execute() == [[(1, 2.0)], [{"b": [{}, [(1, 2.0)]]}], 1]


def test_groups(ts):
    for key, room, times in ("a", "x", [1, 2, 31]), ("b", "x", [2, 3]), ("c", "y", [9]):
        [ts.add(key, time, time, labels={"room": room, "all": 1}) for time in times]
    ts.create("d", labels={"all": 1})
    assert ts.mrevrange(0, 9, ["all=1"], 2, groupby="room", reduce="sum", with_labels=True) == [
        {"room=x": [{"room": "x"}, [(3, 3), (2, 4)]]},
        {"room=y": [{"room": "y"}, [(9, 9)]]},
    ]
    [group] = ts.mrange(0, 99, ["room=x"], None, "max", 15, groupby="all", reduce="avg", empty=True)
    assert_rows(group["all=1"][1], [(0, 2.5), (15, math.nan), (30, 31)])


def test_labels_keep_up_with_the_keys():
    chance, now, model = random.Random(0), [0.0], {}
    r = zset.Store(clock=lambda: now[0])
    pick, values = chance.choice, ["1", "2", "a b", "x,(y)", "="]
    for _ in range(2500):
        key, other = pick("abcdef1"), pick("abcdef1")
        labels = {name: pick(values) for name in chance.sample("lmn", chance.randint(0, 3))}
        action = chance.randrange(9)
        if action < 4:
            r.ts().alter(key, labels=labels) if key in model else r.delete(key)
            model[key] = labels if key in model or r.ts().create(key, labels=labels) else None
        elif action < 6 and key in model and key != other:
            r.rename(key, other) if action == 4 else r.copy(key, other, replace=True)
            model[other] = model.pop(key) if action == 4 else model[key]
        elif action == 6:
            pick([r.delete, lambda key: r.set(key, 1, keepttl=True), lambda k: r.expire(k, 1)])(key)
            model.pop(key, None)
            now[0] += 1
        elif action == 7 and not chance.randrange(20):
            r.flushall(), model.clear()
        texts, passing = [], set(model)
        for at in range(chance.randint(1, 3)):
            name, negated = pick("lmn"), at and pick([0, 1])
            among = chance.sample(values, chance.randint(0 if at else 1, 3))
            quoted = ",".join(f'"{value}"' if "," in value else value for value in among)
            listed = len(among) > 1 or (among and pick([0, 1]))
            texts.append(f"{name}{'!' * negated}=" + (f"({quoted})" if listed else quoted))
            passing = {k for k in passing if (model[k].get(name) in (among or [None])) != negated}
        assert r.ts().queryindex(texts) == sorted(passing), texts
    r.delete(*"abcdef1")
    assert not r._db.labels._keys


def test_fuzzed_filters_are_answered_or_refused(ts):
    chance, refused = random.Random(0), 0
    ts.create("t", labels={"a": "b"})
    for _ in range(4000):
        text = "".join(chance.choices([*"ab=!(),\"' \0é", "a=", "FILTER"], k=chance.randrange(8)))
        try:
            assert ts.mget(["a=b", text]) in ([], [{"t": [{}, None, None]}])
        except ResponseError as error:
            assert "failed parsing" in str(error)
            refused += 1
    assert 500 < refused < 3500


def sample():
    r = zset.Store(clock=lambda: 0)
    r.json().set("doc", "$", {"a": [1, 2.0, None, "é\udc80"]}), r.json().set("null", "$", None)
    r.ts().create("t", 100, labels={"room": "a", "n": 1}, duplicate_policy="sum")
    r.ts().madd([("t", 2**40, 0.1), ("t", 2**40 - 5, -2)]), r.expire("t", 50)
    r.ts().create("empty", None, False, {"room": "a"}, None, "last", 5, 0.5)
    return r


def assert_is_sample(r):
    assert repr(r.json().mget(["doc", "null"], "$")) == repr(
        sample().json().mget(["doc", "null"], "$")
    )
    assert (r.ts().add("t", 2**40 - 5, 5), r.ttl("t")) == (2**40 - 5, 50)
    assert (r.ts().add("empty", 1, 1), r.ts().add("empty", 6, 1.5)) == (1, 1)
    assert r.ts().mrange("-", "+", ["room=a"], with_labels=True) == [
        {"empty": [{"room": "a"}, [(1, 1)]]},
        {"t": [{"room": "a", "n": "1"}, [(2**40 - 5, 3), (2**40, 0.1)]]},
    ]
    with pytest.raises(ResponseError, match="retention"):
        r.ts().add("t", 1, 1)


def test_documents_and_series_are_saved(tmp_path):
    r = sample()
    r.save(tmp_path / "saved")
    for twin in (
        r.copy(),
        zset.load(tmp_path / "saved", lambda: 0),
        zset.load(FIXTURE, lambda: 0),
        r,
    ):
        assert_is_sample(twin)
    assert pickle.loads(pickle.dumps(r)).ts().queryindex(["room=a"]) == [
        "empty"
    ]  # Time has passed.


def test_a_damaged_file_is_refused(tmp_path):
    path, (header, columns) = str(tmp_path / "saved"), archive.read(str(FIXTURE))
    damages = [{name: column[:-1]} for name, column in columns.items()]
    damages += [{name: -columns[name]} for name in ("series.sizes", "series.retentions")]
    damages += [{name: columns[name][::-1]} for name in ("series.times", "json.values.text")]
    for damage in [*damages, {"series.values": np.full(2, np.nan)}]:
        archive.write(path, header, columns | damage)
        with pytest.raises(ValueError, match="cannot load"):
            zset.load(path)


def test_memory_follows_the_samples(ts):
    ts.create("t", 1000), ts.create("all"), ts.create("late")
    empty = ts.client.nbytes
    ts.madd((key, time, 1) for time in range(20_000) for key in ("t", "all"))
    ts.madd(("late", time, 1) for time in range(20_000, 0, -1))
    assert 16 * 41_000 < ts.client.nbytes - empty < 20 * 41_000
    ts.delete("all", 10, "+"), ts.delete("late", 10, "+")
    assert ts.client.nbytes - empty < 50_000


def test_an_empty_bucket_needs_a_sample_on_each_side(ts):
    options = {"aggregation_type": "count", "bucket_size_msec": 25, "empty": True}
    ts.add("t", 83, 1)
    assert ts.range("t", "-", 82, **options) == []
    ts.add("t", 30, 9)
    assert ts.range("t", "-", 82, **options) == [(25, 1), (50, 0), (75, 0)]
    assert ts.range("t", "-", 82, **options, filter_by_min_value=5, filter_by_max_value=9) == [
        (25, 1)
    ]


def test_a_time_weighted_average_is_the_mean_height_of_the_line(ts):
    chance = random.Random(0)
    times = sorted(chance.sample(range(300), 25))
    values = [chance.randint(-9, 9) for _ in times]
    ts.create("t"), ts.madd(("t", *sample) for sample in zip(times, values))
    for _ in range(100):
        low, high = sorted(chance.sample(range(300), 2))
        size, expected = chance.choice([1, 7, 50]), []
        for start in sorted({time - time % size for time in times if low <= time <= high}):
            span = range(max(start, low, times[0]), min(start + size, high, times[-1]) + 1)
            line = np.interp(span, times, values)
            expected.append((start, np.trapezoid(line) / (len(span) - 1) if span[1:] else line[0]))
        assert_rows(ts.range("t", low, high, None, "twa", size), expected)
        assert_rows(ts.revrange("t", low, high, 2, "twa", size), expected[::-1][:2])


def test_counters(ts):
    assert [ts.incrby("n", 2, 5, labels={"a": 1}), ts.incrby("n", 3, 5), ts.decrby("n", 1, 9)] == [
        5,
        5,
        9,
    ]
    with pytest.raises(ResponseError, match="equal to or higher"):
        ts.incrby("n", 1, 8)
    assert ts.mrange("-", "+", ["a=1"]) == [{"n": [{}, [(5, 5), (9, 4)]]}]


@pytest.mark.parametrize("name", ["avg", "last", "count", "std.s"])
def test_a_rule_keeps_what_a_query_would_give(name):
    chance, r = random.Random(name), zset.Store()
    r.ts().create("t", duplicate_policy="sum"), r.ts().create("out")
    r.ts().createrule("t", "out", name, 10, 3)
    for now in range(400):
        ts = r.ts()
        ts.add("t", now - chance.choice([0, 0, 0, chance.randint(0, now)]), chance.randint(0, 9))
        if now > 40 and not chance.randrange(15):
            low = chance.randrange(now - 40)
            ts.delete("t", low, low + chance.randrange(25))
        expected = ts.range("t", "-", "+", None, name, 10, align=3)
        assert_rows(ts.range("out", "-", "+"), expected[:-1])
        assert_rows(ts.range("out", "-", "+", latest=True), expected)
        r = r if now % 50 else r.copy()


def test_a_rule_outlasts_retention_and_follows_its_keys(no_sockets):
    r = zset.Store().client(decode_responses=True)
    ts = r.ts()
    ts.create("t", retention_msecs=2), ts.create("out"), ts.create("third")
    assert ts.createrule("t", "out", "sum", 10)
    for pair in ("t", "t"), ("t", "out"), ("out", "third"), ("third", "t"), ("t", "absent"):
        with pytest.raises(ResponseError, match="TSDB"):
            ts.createrule(*pair, "sum", 10)
    r.rename("t", "source"), r.rename("out", "target"), r.copy("source", "twin")
    ts.madd([(key, time, 1) for key in ("source", "twin") for time in range(12)])
    assert (ts.range("target", "-", "+"), ts.info("target").source_key) == ([(0, 10)], "source")
    assert (ts.info("source").rules, ts.info("twin").rules) == ([["target", 10, "SUM", 0]], [])
    r.delete("target"), ts.create("target"), ts.add("source", 50, 1)
    assert (ts.get("target"), ts.info("source").rules) == (None, [])
    assert ts.createrule("source", "target", "max", 1) and ts.deleterule("source", "target")
    with pytest.raises(ResponseError, match="does not exist"):
        ts.deleterule("source", "target")


@pytest.mark.parametrize("protocol", [None, 2])
def test_the_methods_reply_as_redis_py_does_through_a_client(protocol, no_sockets):
    store = sample()
    ours, theirs = store.ts(), store.client(protocol=protocol).ts()
    aggregation = ["min", "max"] if redis.VERSION >= (8,) else "min"
    for call in (
        lambda ts: [ts.get("t"), ts.get("empty"), ts.queryindex(["room=a"])],
        lambda ts: ts.revrange("t", "-", "+", None, aggregation, 3),
        lambda ts: ts.mget(["room=a"], select_labels=["n"]),
        lambda ts: ts.mrange("-", "+", ["room=a"], with_labels=True),
        lambda ts: ts.mrange("-", "+", ["room=a"], groupby="room", reduce="sum"),
    ):
        assert repr(call(theirs)) == repr(call(ours))
    info = theirs.info("t")
    assert (info.total_samples, info.retention_msecs, info.last_timestamp) == (2, 100, 2**40)
    assert (info.labels, info.duplicate_policy) == ({"room": "a", "n": "1"}, "sum")
