"""The examples of Redis's pages on keys, sorted sets and secondary indexing."""

import re
import shlex
from pathlib import Path

import pytest

import zset
from zset.store.command import COMMANDS


@pytest.fixture
def r():
    return zset.Store(decode_responses=True)


def run(r, line):
    return r.execute_command(*(word.encode("latin-1") for word in shlex.split(line)))


def add_all(r, *members):
    for member in members:
        assert run(r, f'ZADD myindex 0 "{member}"') == 1


def test_keys_and_their_expiry():
    now = [1000.0]
    r = zset.Store(decode_responses=True, clock=lambda: now[0])
    lines = ["set mykey hello", "exists mykey", "type mykey", "del mykey", "exists mykey"]
    assert [run(r, line) for line in lines] == [True, 1, "string", 1, 0]
    assert run(r, "type mykey") == "none"
    assert [run(r, "set key some-value"), run(r, "expire key 5")] == [True, True]
    assert run(r, "get key") == "some-value"
    now[0] += 6
    assert run(r, "get key") is None
    assert run(r, "set key 100 ex 10") is True
    now[0] += 1
    assert run(r, "ttl key") == 9


def test_any_bytes_are_a_key():
    r, keys = zset.Store(), [b"", b"1st Attempt", b"% of price in $", b"\xff\xd8\0", b"k" * 2**20]
    assert r.mset(dict(zip(keys, range(5))))
    assert r.mget(keys) == [b"0", b"1", b"2", b"3", b"4"]


def test_hash_tags():
    assert zset.key_slot("person:1") != zset.key_slot("person:2")
    assert zset.key_slot("{person}:1") == zset.key_slot("{person}:2")
    assert zset.key_slot("123456789") == 0x31C3
    r = zset.Store(cluster=True)
    assert run(r, "SINTER {group}:1 {group}:2") == set()
    with pytest.raises(zset.store.ResponseError, match="same slot"):
        run(r, "SINTER group:1 group:2")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("h?llo", "h!llo h*llo hallo hbllo hello hillo"),
        ("h*llo", "h!llo h*llo hallo hbllo heeeello hello hillo hllo"),
        ("h[ae]llo", "hallo hello"),
        ("h[^e]llo", "h!llo h*llo hallo hbllo hillo"),
        ("h[a-b]llo", "hallo hbllo"),
        (r"h\*llo", "h*llo"),
        ("h[!e]llo", "h!llo hello"),
        ("h[b-a]llo", "hallo hbllo"),
        ("hll[xo", "hllo"),
    ],
)
def test_patterns(r, pattern, found):
    r.mset({f"h{middle}llo": 1 for middle in ["", "eeee", *"abei*!"]})
    assert sorted(r.keys(pattern)) == sorted(r.scan_iter(pattern)) == found.split()


def test_racers(r):
    key = "racer_scores"
    assert r.zadd(key, {"Norem": 10}) == r.zadd(key, {"Castilla": 12}) == 1
    assert (
        r.zadd(key, {"Sam-Bodden": 8, "Royce": 10, "Ford": 6, "Prickett": 14, "Castilla": 12}) == 4
    )
    order = ["Ford", "Sam-Bodden", "Norem", "Royce", "Castilla", "Prickett"]
    assert r.zrange(key, 0, -1) == r.zrevrange(key, 0, -1)[::-1] == order
    assert r.zrange(key, 0, -1, withscores=True) == list(zip(order, [6, 8, 10, 10, 12, 14]))
    assert r.zrangebyscore(key, "-inf", 10) == order[:4]
    assert (r.zrem(key, "Castilla"), r.zremrangebyscore(key, "-inf", 9)) == (1, 2)
    assert r.zrange(key, 0, -1) == ["Norem", "Royce", "Prickett"]
    assert (r.zrank(key, "Norem"), r.zrevrank(key, "Norem")) == (0, 2)
    assert r.zadd(key, dict.fromkeys(order, 0)) == 3
    assert r.zrange(key, 0, -1) == sorted(order)
    assert r.zrangebylex(key, "[A", "[L") == ["Castilla", "Ford"]
    assert [r.zadd(key, new) for new in ({"Wood": 100}, {"Henshaw": 100}, {"Henshaw": 150})] == [
        1,
        1,
        0,
    ]
    assert (r.zincrby(key, 50, "Wood"), r.zincrby(key, 50, "Henshaw")) == (150, 200)


def test_numeric_indexes(r):
    run(r, "ZADD myindex 25 Manuel 18 Anna 35 Jon 67 Helen")
    assert run(r, "ZRANGE myindex 20 40 BYSCORE") == ["Manuel", "Jon"]
    assert run(r, "ZRANGE myindex 40 20 BYSCORE REV WITHSCORES") == [["Jon", 35], ["Manuel", 25]]
    assert run(r, "ZCOUNT myindex (25 40") == 1
    assert run(r, "HMSET user:1 id 1 username antirez ctime 1444809424 age 38") is True
    run(r, "ZADD user.age.index 38 1 42 2 33 3")
    assert run(r, "HSET user:1 age 39") == run(r, "ZADD user.age.index 39 1") == 0
    [found] = r.zrange("user.age.index", 39, 40, byscore=True)
    assert r.hmget(f"user:{found}", "username", "age") == ["antirez", "39"]


def test_lexicographic_indexes(r):
    add_all(r, "baaa", "abbb", "aaaa", "bbbb")
    assert run(r, "ZRANGE myindex 0 -1") == ["aaaa", "abbb", "baaa", "bbbb"]
    assert run(r, "ZRANGE myindex [a (b BYLEX") == ["aaaa", "abbb"]
    assert run(r, "ZRANGE myindex [b + BYLEX") == ["baaa", "bbbb"]
    add_all(r, "banana:1", "bitcoin", "mykey:myvalue", "banaooo:1", "banned user:49")
    assert run(r, 'ZRANGE myindex "[bit" "[bit\xff" BYLEX') == ["bitcoin"]
    assert run(r, 'ZRANGE myindex "[banana:" + BYLEX LIMIT 0 1') == ["banana:1"]
    assert run(r, "ZREM myindex 0 banana:1") == run(r, "ZADD myindex 0 banana:2") == 1
    assert run(r, 'ZRANGE myindex "[banana:" + BYLEX LIMIT 0 3') == [
        "banana:2",
        "banaooo:1",
        "banned user:49",
    ]
    assert run(r, "ZRANGE myindex [mykey: + BYLEX LIMIT 0 1") == ["mykey:myvalue"]


def test_padded_and_composite_indexes(r):
    add_all(r, "00324823481:foo", "12838349234:bar", "00000000111:zap", "0034:0011.00:832")
    assert [member[-3:] for member in run(r, "ZRANGE myindex 0 -1")] == ["zap", "foo", "832", "bar"]
    with r.pipeline() as pipe:
        run(pipe, "ZADD myindex 0 0056:0028.44:90")
        run(pipe, "HSET index.content 90 0056:0028.44:90")
        assert pipe.execute() == [1, 1]
    assert run(r, "ZRANGE myindex [0056:0010.00 [0056:0030.00 BYLEX") == [
        r.hget("index.content", 90)
    ]


def test_hexastore(r):
    friends = [f"spo:antirez:is-friend-of:{name}" for name in ("matteocollina", "spiderman")]
    add_all(r, *friends, "sop:antirez:matteocollina:is-friend-of", "spo:antirez:talked-with:x")
    prefix = "[spo:antirez:is-friend-of:"
    assert run(r, f'ZRANGE myindex "{prefix}" "{prefix}\xff" BYLEX') == friends


def test_two_dimensions(r):
    add_all(r, "000111000011001010:75:200", "000000000000000011:1:1")
    ranges = zset.morton.ranges([50, 100], [100, 300], cell_bits=6).tolist()
    found = [run(r, f"ZRANGE myindex [{low:018b} [{high:018b} BYLEX") for low, high in ranges]
    assert [member for members in found for member in members] == ["000111000011001010:75:200"]


def test_non_range_indexes(r):
    r.sadd("ids", *"abc")
    assert {r.srandmember("ids") for _ in range(200)} == set("abc")
    r.rpush("feeds", *"abc")
    assert [r.rpoplpush("feeds", "feeds") for _ in range(6)] == list("cbacba")
    for number in range(10):
        r.lpush("latest", number)
        r.ltrim("latest", 0, 2)
    assert r.lrange("latest", 0, -1) == ["9", "8", "7"]


def test_the_docs_list_exactly_the_commands():
    page = (Path(__file__).parents[2] / "docs" / "store.md").read_text(encoding="utf-8")
    table = page.partition("| Family |")[2].partition("\n\n")[0]
    assert set(re.findall(r"`([A-Z_.]+)`", table)) == COMMANDS.keys()


def test_the_docs_list_exactly_the_commands_of_a_client():
    import zset.store.server.session  # noqa: F401
    from zset.store.server.table import SESSION_COMMANDS

    page = (Path(__file__).parents[2] / "docs" / "store.md").read_text(encoding="utf-8")
    table = page.partition("| Only through a client |")[2].partition("\n\n")[0]
    assert set(re.findall(r"`([A-Z_.]+)`", table)) | COMMANDS.keys() == {
        *COMMANDS,
        *SESSION_COMMANDS,
    }
