"""Names, options, clients, pipelines, copies, and the stored layout."""

import copy
import json
import pickle
import time
from collections import Counter
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from stored import check_shards, node_of, raw

import zset
from redis_server import connect

redis = pytest.importorskip("redis")

from zset.remote import MissingKeyError  # noqa: E402

LAYOUT_1 = Path(__file__).parent.parent / "fixtures" / "redis-layout-1.json"
NOON = datetime(2020, 1, 1, 12, tzinfo=timezone.utc)
COLUMNS = {"room": int, "price": Decimal, "when": datetime}

# Each class's options on a server, those in memory where they differ, and some contents.
SAMPLES = {
    "NumericIndex": ({"shards": 2}, {}, {"a": NOON, "\udc80": NOON.replace(year=1960)}),
    "LexIndex": ({"shards": 2}, {}, {1: "a\0b", -5: "é", 7: ""}),
    "CompositeIndex": (
        {"columns": COLUMNS, "shards": 2},
        {"columns": COLUMNS},
        {"x": (56, Decimal("28.44"), NOON), "y": (-1, None, None)},
    ),
    "GeoIndex": ({"shards": 3}, {}, {1: (350.5, -12), 2: (2.35, 48.86), 3: (0, 90)}),
    "SpatialIndex": (
        {"bounds": ([0, -5], [1, 5]), "period": (3, None)},
        {"dims": 2, "period": (3, None)},
        {1: (7.25, -2), 2: (0.5, 1e9)},
    ),
    "Leaderboard": ({"ties": "dense"}, None, {"ann": 2**60 + 1, "bob": 0.5, "cy": 0.5}),
    "Autocomplete": ({"max_terms": 3}, None, {"São Paulo": 12, "a": 1, "b": 2, "x" * 99 + " y": 5}),
    "TripleStore": ({}, None, [("ann", b"\xff", -(2**70)), ("ann", "", 7)]),
    "RateLimiter": ({"limit": 5, "window": 60, "clock": lambda: 9}, None, {"{a}": 2, 7: 5}),
}
QUESTIONS = {
    "NumericIndex": lambda held: held.range(NOON, None).tolist(),
    "LexIndex": lambda held: held.prefix("a\0"),
    "CompositeIndex": lambda held: held.find({"price": 28.44}),
    "GeoIndex": lambda held: [
        held.within(lon=x, lat=y, radius=1).item() for x, y in sorted(held.values())
    ],
    "SpatialIndex": lambda held: [held.within(point, 0).item() for point in sorted(held.values())],
    "Leaderboard": lambda held: [held.rank(member) for member in held],
    "Autocomplete": lambda held: [
        held.complete(p, inner_words=True) for p in ("", "pa", "y", "sao p")
    ],
    "TripleStore": lambda held: held.query([(zset.Var("s"), zset.Var("p"), 7)]),
    "RateLimiter": lambda held: [held.peek(key, 4) for key in ("{a}", 7)],
}

each_class = pytest.mark.parametrize("kind", SAMPLES)


def opened(kind, client, name=None, **options):
    return getattr(zset, kind).on(client, name or kind, **SAMPLES[kind][0], **options)


def in_memory(kind):
    options, local_options, _ = SAMPLES[kind]
    return filled(kind, getattr(zset, kind)(**options if local_options is None else local_options))


def filled(kind, held):
    if kind == "RateLimiter":
        for key, cost in SAMPLES[kind][2].items():
            held.hit(key, cost)
    else:
        held.update(SAMPLES[kind][2])
    return held


def contents(kind, held):
    return dict(held.items()) if hasattr(held, "items") else set(held), QUESTIONS[kind](held)


@each_class
def test_layout_1_opens(kind, client):
    """The file has each key's fields or members, as Latin-1 text. It never changes."""
    for key, stored in json.loads(LAYOUT_1.read_text()).items():
        if isinstance(stored, dict):
            pairs = {k.encode("latin-1"): v.encode("latin-1") for k, v in stored.items()}
            client.hset(key, mapping=pairs)
        else:
            client.zadd(key, {member.encode("latin-1"): 0 for member in stored})
    held, local = opened(kind, client), in_memory(kind)
    assert contents(kind, held) == contents(kind, local)
    assert contents(kind, filled(kind, held)) == contents(kind, filled(kind, local))


def test_a_later_layout_is_refused(client):
    client.hset(opened("GeoIndex", client)._shards.keys[0][0], "layout", 2)
    with pytest.raises(ValueError, match="layout 2"):
        opened("GeoIndex", client)


@each_class
def test_it_has_the_public_names_of_its_class(kind, client):
    held = opened(kind, client)
    for name in dir(getattr(zset, kind)):
        if not name.startswith("_") and name not in ("on", "on_async"):
            assert getattr(type(held), name).__doc__, name
    assert kind in repr(held)


@each_class
def test_copies_and_files_are_in_memory(kind, place, tmp_path):
    held, expected = filled(kind, opened(kind, place.client)), contents(kind, in_memory(kind))
    held.save(tmp_path / "saved")
    for twin in held.copy(), copy.deepcopy(held), zset.load(tmp_path / "saved", lambda: 9):
        assert (type(twin), contents(kind, twin)) == (getattr(zset, kind), expected)
    with pytest.raises(TypeError, match=r"on\(\)"):
        pickle.dumps(held)
    full = held.nbytes
    held.clear()
    assert (len(held), held.nbytes, full > 50) == (0, 0, True)


@each_class
def test_names_stay_text_and_drop_takes_only_its_own(kind, cluster):
    names = ["a", "a#0", "a#", "{a}", "}{", "*", "a b\n\0'\udc80", "%61"]
    held = [filled(kind, opened(kind, cluster, name)) for name in names]
    for one in held:
        assert contents(kind, one) == contents(kind, in_memory(kind))
        one.drop()
    assert not list(cluster.scan_iter())


def test_a_handle_on_what_was_dropped_raises(client):
    old = filled("GeoIndex", opened("GeoIndex", client))
    old.drop()
    new = filled("GeoIndex", opened("GeoIndex", client))
    with pytest.raises(MissingKeyError, match="dropped"):
        old[1] = (0, 0)
    old.drop()
    assert len(new) == 3


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        ("NumericIndex", "shards", 1),
        ("NumericIndex", "dtype", "int64"),
        ("NumericIndex", "id_type", int),
        ("LexIndex", "key_type", bytes),
        ("CompositeIndex", "columns", dict(reversed(COLUMNS.items()))),
        ("SpatialIndex", "bounds", ([0, -5], [1, 6])),
        ("SpatialIndex", "metric", "manhattan"),
        ("SpatialIndex", "period", None),
        ("Leaderboard", "ties", "first"),
        ("Leaderboard", "lowest_wins", True),
        ("Autocomplete", "max_terms", None),
        ("Autocomplete", "normalize", str.lower),
        ("RateLimiter", "window", 61),
    ],
)
def test_other_options_are_refused(kind, option, value, client):
    filled(kind, opened(kind, client))
    keys = sorted(client.keys())
    with pytest.raises(ValueError, match="exists with"):
        getattr(zset, kind).on(client, kind, **SAMPLES[kind][0] | {option: value})
    with pytest.raises(ValueError, match=f"class='{kind}'"):
        zset.TripleStore.on(client, kind)
    assert sorted(client.keys()) == keys


def test_an_option_that_is_left_out_is_the_stored_one(client):
    zset.NumericIndex.on(client, "ages", dtype="uint64", id_type=str)
    again = zset.NumericIndex.on(client, "ages")
    assert (again.dtype, again.id_type) == (np.uint64, str)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "asyncio", lambda r: zset.GeoIndex.on(redis.asyncio.Redis(), "a")),
        (TypeError, "pipeline=", lambda r: zset.GeoIndex.on(r.pipeline(), "a")),
        (TypeError, "redis.Redis", lambda r: zset.GeoIndex.on(zset.Store(), "a")),
        (TypeError, "name", lambda r: zset.GeoIndex.on(r, b"a")),
        (ValueError, "name", lambda r: zset.GeoIndex.on(r, "")),
        (ValueError, "shards", lambda r: zset.GeoIndex.on(r, "a", shards=0)),
        (ValueError, "missing", lambda r: zset.GeoIndex.on(r, "a", missing="ignore")),
        (ValueError, "shards", lambda r: zset.GeoIndex.on(r, "a", shards=1025)),
        (TypeError, "numbers or times", lambda r: zset.NumericIndex.on(r, "a", dtype=str)),
        (TypeError, "bounds", lambda r: zset.SpatialIndex.on(r, "a", None)),
        (ValueError, "dims=", lambda r: zset.SpatialIndex.on(r, "a", (0, 1))),
        (
            ValueError,
            "low <= high and both from -1e150",
            lambda r: zset.SpatialIndex.on(r, "a", ([1], [0])),
        ),
        (
            ValueError,
            "low <= high and both from -1e150",
            lambda r: zset.SpatialIndex.on(r, "a", ([0], [np.inf])),
        ),
        (ValueError, r"2\*\*52", lambda r: zset.RateLimiter.on(r, "a", 2**52)),
    ],
)
def test_bad_arguments_create_nothing(error, message, call, client):
    pytest.importorskip("redis.asyncio")
    with pytest.raises(error, match=message):
        call(client)
    assert client.dbsize() == 0


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize(
    "options", [{}, {"decode_responses": True}, {"encoding": "latin-1"}], ids=str
)
def test_client_settings_make_no_difference(options, protocol, client, port):
    with connect(port, protocol=protocol, **options) as other:
        for kind in SAMPLES:
            expected = contents(kind, in_memory(kind))
            assert contents(kind, filled(kind, opened(kind, other))) == expected
            assert contents(kind, opened(kind, client)) == expected


def test_an_object_and_its_index_change_in_one_transaction(place):
    ages, client = place.index(zset.NumericIndex), place.client
    key = f"user:{ages.hash_tag('ann')}:ann"
    with client.pipeline(transaction=True) as pipe:
        pipe.hset(key, "age", 31)
        assert ages.add([31], ["ann"], pipeline=pipe).tolist() == ["ann"]
        assert "ann" not in ages
        client.script_flush()
        assert pipe.execute() == [1, 1]
        assert ages["ann"] == 31
        pipe.watch(key)
        pipe.multi()
        assert ages.remove(["ann"], pipeline=pipe) is None
        client.hset(key, "age", 32)
        with pytest.raises(redis.WatchError):
            pipe.execute()
        assert "ann" in ages
        with pytest.raises(ValueError, match="row 1"):
            ages.add([1, np.nan], ["a", "b"], pipeline=pipe)
        ages.remove(["ann"], pipeline=pipe)
        assert (pipe.execute(), len(ages)) == ([1], 0)
    with pytest.raises(TypeError, match="pipeline"):
        ages.add([1], ["a"], pipeline=client)


def test_a_long_pipeline_without_a_transaction(place):
    places, pipe = place.index(zset.GeoIndex), place.client.pipeline(transaction=False)
    for lat in range(50):
        places.add(lon=np.arange(30), lat=lat, ids=np.arange(30) + lat, pipeline=pipe)
    pipe.execute()
    assert (len(places), places[49], places[3]) == (79, (0, 49), (0, 3))
    check_shards(places)


def test_shards_are_spread_evenly_over_nodes(cluster):
    for name in "abcde":
        index = zset.NumericIndex.on(cluster, name, shards=12)
        nodes = Counter(node_of(cluster, index, shard).port for shard in range(12))
        assert (len(nodes), max(nodes.values()) <= 5) == (3, True)
    index.add(np.zeros(12_000), np.arange(12_000) * 4096)
    assert all(850 < cluster.zcard(order) < 1150 for _, order, _ in index._shards.keys)


def test_a_limiter_keeps_the_servers_time_and_its_idle_keys_expire(cluster):
    slow, quick = (zset.RateLimiter.on(cluster, f"{n}", 2, n) for n in (600, 0.05))
    assert [slow.hit("{same}").allowed for _ in range(3)] == [True, True, False]
    assert 0 < slow.hit("{same}").retry_after <= 600
    for number in range(60):
        slow.hit(f"{{same}}{number}")
        quick.hit(number)
    logs = list(cluster.scan_iter("zset:{600#*:hits"))
    assert (len(slow), len({zset.key_slot(log) for log in logs}) > 50) == (61, True)
    assert all(0 < cluster.pttl(log) <= 600_002 for log in logs)
    time.sleep(0.06)
    assert not list(cluster.scan_iter("zset:{0.05#*:hits"))


def test_a_busy_limiter_key_sheds_its_lapsed_hits(client):
    now = 0
    limiter = zset.RateLimiter.on(client, "limits", 2**52 - 1, 200, lambda: now)
    for now in range(0, 60_000, 100):
        assert limiter.hit("key", 2**51 - 1).remaining == (1 if now else 2**51)
    assert raw(client, "HLEN", client.keys("*:hits")[0]) == 5
