"""The same calls go to a Store and to a real server; every reply and error must agree."""

# ruff: noqa: F811
import platform
import random
import struct
import time

import pytest
from store_calls import Calls
from store_compare import COUNTDOWNS, DRAWN, UNORDERED, check, contents, outcome, plain

import zset
from redis_server import connect, free_port, redis_port, running_server, server, version_of  # noqa: F401
from zset.store.command import COMMANDS

# The Store follows this version's arguments and replies.
pytest.importorskip("redis", minversion="8.2")

pytestmark = pytest.mark.filterwarnings("ignore:Call to .*experimental")

# Replies that depend on chance, on the time, or on an order that Redis does not promise.
UNSTABLE = {*DRAWN, *UNORDERED, *COUNTDOWNS, "dbsize", "hscan", "zscan"}


def stable_calls(calls, count):
    while count:
        name, args, kwargs = getattr(calls, calls.pick(*Calls.FAMILIES))()
        rounded = name.startswith("geo") and calls.version < (8,)
        if not (name in UNSTABLE or "score_cast_func" in kwargs or rounded):
            count -= 1
            yield name, args, kwargs


@pytest.mark.parametrize("decode", [False, True], ids=["bytes", "str"])
@pytest.mark.parametrize("family", Calls.FAMILIES)
def test_random_calls(redis_port, family, decode):
    with connect(redis_port, decode_responses=decode) as server:
        server.flushall()
        store, version = zset.Store(decode), version_of(server)
        calls, answered = Calls(f"{family} {decode}", version, relative_times=decode), 0
        for step in range(2000):
            name, args, kwargs = getattr(calls, calls.pick(family, calls.pick(*Calls.FAMILIES)))()
            print(name, args, kwargs)
            reply = check(store, server, name, args, kwargs, not decode, version >= (8,))
            answered += not isinstance(reply, Exception)
            if step % 100 == 99:
                assert contents(store) == contents(server)
        assert answered > 1000


@pytest.mark.parametrize("transaction", [True, False])
def test_random_pipelines(server, transaction):
    store, calls = zset.Store(), Calls(transaction, version_of(server), relative_times=False)
    for _ in range(400):
        batch, raising = list(stable_calls(calls, 4)), calls.rarely(2)
        replies = []
        for side in (store, server):
            with side.pipeline(transaction) as pipe:
                for name, args, kwargs in batch:
                    outcome(getattr(pipe, name), *args, **kwargs)
                replies.append(outcome(pipe.execute, raising))
        if isinstance(replies[1], Exception):  # Its text shows the words, whose order is free.
            assert type(replies[0]) is type(replies[1])
            replies = [(str(e).partition(" (")[0], str(e).partition("error: ")[2]) for e in replies]
        assert plain(replies[0]) == plain(replies[1]), batch
    assert contents(store) == contents(server)


def words_of(server, name, args, kwargs):
    pipe = server.pipeline()
    outcome(getattr(pipe, name), *args, **kwargs)
    return [list(words) for words, _ in pipe.command_stack if words != ("MGET",)]


def test_random_words_through_execute_command(server):
    store, calls = zset.Store(), Calls(0, version_of(server), relative_times=False)
    for call in stable_calls(calls, 4000):
        for words in words_of(server, *call):
            cut = calls.rarely(5)
            if cut:
                del words[calls.random.randint(1, len(words)) :]
            ours, theirs = (outcome(side.execute_command, *words) for side in (store, server))
            if cut and isinstance(theirs, Exception):
                assert type(ours) is type(theirs), words
            elif not (words[0] == "SET" and "GET" in words):  # redis-py reads the old value as OK.
                assert plain(ours) == plain(theirs), words
    assert contents(store) == contents(server)


def test_every_sorted_set_and_geo_command_of_the_server_is_there(server):
    names = {name.upper() for name in server.command() if name.startswith(("z", "geo"))}
    assert len(names) > 40
    assert names <= COMMANDS.keys()


def test_watch_sees_the_same_changes(server):
    store, calls = zset.Store(), Calls(1, version_of(server), relative_times=False)
    keys, aborted = [f"{kind}{number}" for kind in "shtlz" for number in (1, 2)], 0
    for name, args, kwargs in stable_calls(calls, 1500):
        replies = []
        for side in (store, server):
            with side.pipeline() as pipe:
                pipe.watch(*keys)
                outcome(getattr(side, name), *args, **kwargs)
                replies.append(plain(outcome(pipe.execute)))
        assert replies[0] == replies[1], (name, args, kwargs)
        aborted += replies[0][0] is zset.store.WatchError
    assert 100 < aborted < 1000


def test_globs(server):
    store, rng = zset.Store(), random.Random(0)
    letters = [bytes([byte]) for byte in b"aabc-]^![\\\n\xe9"]
    names = {b"".join(rng.choices(letters, k=rng.randrange(4))): 1 for _ in range(400)}
    store.mset(names), server.mset(names)
    for _ in range(3000):
        pattern = b"".join(
            rng.choices([*letters, *[b"*", b"[", b"]"] * 2, b"?"], k=rng.randrange(7))
        )
        if signed_chars() or b"\xe9" not in pattern:
            assert sorted(store.keys(pattern)) == sorted(server.keys(pattern)), pattern


def test_globs_with_several_stars(server):
    store, rng = zset.Store(), random.Random(0)
    names = {"".join(rng.choices("ab\n", k=rng.randrange(7))): 1 for _ in range(400)}
    store.mset(names), server.mset(names)
    for _ in range(500):
        pattern = "".join(rng.choices(["a", "b", "*", "*", "?", "[^a]"], k=rng.randrange(8)))
        assert sorted(store.keys(pattern)) == sorted(server.keys(pattern)), pattern


def test_a_long_list_that_grows_and_shrinks_at_both_ends(server):
    store, rng = zset.Store(), random.Random(0)
    for step in range(3000):
        size, most = store.llen("q"), 40 if step // 500 % 2 else 4
        at, value = rng.randint(-size - 1, size), rng.choice(["", *map(str, range(60))])
        name, *args = rng.choice(
            [
                (rng.choice(["lpush", "rpush"]), value, *rng.choices(range(60), k=44 - most)),
                (rng.choice(["lpop", "rpop"]), rng.randrange(2 * most)),
                ("ltrim", rng.randrange(most), -1 - rng.randrange(most)),
                ("lrem", rng.randint(-3, 3), value),
                ("linsert", rng.choice(["before", "after"]), value, step),
                ("lpos", value, rng.choice([-2, -1, 1, 2]), 3, rng.choice([0, 50])),
                ("lmove", "q", *rng.choices(["LEFT", "RIGHT"], k=2)),
                ("lrange", at, at + 5),
                ("lindex", at),
                ("lset", at, value),
            ]
        )
        check(store, server, name, ("q", *args), {}, True, True)
        if step % 100 == 99:
            assert store.copy().lrange("q", 0, -1) == server.lrange("q", 0, -1)


def signed_chars():
    return platform.machine() in ("x86_64", "AMD64")


def test_scores_as_text(server):
    store, rng = zset.Store(), random.Random(0)
    scores = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(300)]
    scores += [
        round(rng.random(), rng.randrange(18)) * 10.0**power
        for power in range(-12, 30)
        for _ in range(20)
    ]
    for side in (store, server):
        side.zadd("z", {number: score for number, score in enumerate(scores) if score == score})
    check(store, server, "zdiff", (["z"],), {"withscores": True})
    check(store, server, "zrange", ("z", 0, -1), {"withscores": True, "score_cast_func": int})


def test_searches_among_many_places(server):
    store, rng = zset.Store(), random.Random(0)
    places = [(rng.uniform(-180, 180), rng.uniform(-85, 85), number) for number in range(3000)]
    places += [
        (180, 0, "east"),
        (-180, 1, "west"),
        (5, 85.05112878, "top"),
        (7, -85.05112878, "end"),
    ]
    check(store, server, "geoadd", ("g", [word for place in places for word in place]), {})
    check(store, server, "geohash", ("g", "east", "west", "top", "end", *range(100)), {})
    assert contents(store) == contents(server)
    for lon, lat, _ in places[-200:]:
        width, height = (10 ** rng.uniform(1, 4.7) for _ in range(2))
        area = rng.choice([{"radius": width}, {"width": width, "height": height}])
        options = {"longitude": lon, "latitude": lat, "unit": "km", "withdist": True, **area}
        check(store, server, "geosearch", ("g",), options)


def test_slots_and_refusals_of_a_cluster():
    options = ["--cluster-enabled", "yes", "--cluster-port", free_port()]
    with running_server(*options) as port, connect(port) as node:
        node.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
        rng = random.Random(0)
        for _ in range(500):
            key = bytes(rng.choices(b"{}ab\0\xff", k=rng.randrange(7)))
            assert zset.key_slot(key) == node.execute_command("CLUSTER KEYSLOT", key)
        deadline = time.monotonic() + 30
        while node.cluster("INFO")["cluster_state"] != "ok":
            assert time.monotonic() < deadline
            time.sleep(0.05)
        store, calls = zset.Store(cluster=True), Calls(2, version_of(node), relative_times=False)
        calls.key = lambda kind: "{%s}%s" % (calls.pick(*"aaab"), kind)  # noqa: UP031
        calls.count_of = len
        replies = [check(store, node, *call, True) for call in stable_calls(calls, 2500)]
        assert sum(type(reply) is zset.store.ClusterCrossSlotError for reply in replies) > 50
        for side in (store, node):
            with pytest.raises(zset.store.ClusterCrossSlotError):
                side.pipeline().set("one", 1).set("other", 2).execute()
            assert side.pipeline(False).exists("one").exists("other").execute() == [0, 0]
