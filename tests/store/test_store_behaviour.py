"""What a comparison with a server cannot show: time, scans under change, threads and memory."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import zset
from zset.store import ResponseError, UnsupportedCommandError, WatchError


@pytest.fixture
def now():
    return [1_800_000_000.0]


@pytest.fixture
def r(now):
    return zset.Store(clock=lambda: now[0])


def test_a_key_lasts_to_the_millisecond(r, now):
    start = now[0]
    for number in range(1, 1000):
        r.set(number, "x", px=number)
    for number in range(1, 999):
        now[0] = start + number / 1000
        assert (r.pttl(number), r.pttl(number + 1), r.dbsize()) == (-2, 1, 999 - number)


def test_a_deadline_can_be_moved_or_dropped(r, now):
    for key in ("later", "kept", "replaced", "renamed", "counted"):
        r.set(key, 1, ex=5)
    r.expire("later", 50), r.persist("kept"), r.set("replaced", 2)
    r.rename("renamed", "new"), r.incr("counted")
    now[0] += 10
    assert sorted(r.keys()) == [b"kept", b"later", b"replaced"]
    now[0] += 40
    assert sorted(r.keys()) == [b"kept", b"replaced"]


def test_fields_expire_and_take_an_empty_hash_with_them(r, now):
    r.hset("h", mapping={"a": 1, "b": 2, "c": 3})
    r.hexpire("h", 5, "a", "c"), r.hexpire("h", 10, "b"), r.hset("h", "c", 4)
    r.copy("h", "twin"), r.rename("h", "moved"), r.hdel("moved", "c")
    now[0] += 5
    assert (r.hgetall("moved"), r.hkeys("twin")) == ({b"b": b"2"}, [b"b", b"c"])
    now[0] += 5
    assert (r.keys(), r.hkeys("twin")) == ([b"twin"], [b"c"])


def test_keys_that_no_one_reads_are_freed(r, now):
    threads, empty = threading.active_count(), r.nbytes
    for number in range(20_000):
        r.set(number, "x" * 50, ex=1)
    r.randomkey()
    assert r.nbytes > 20_000 * 100
    now[0] += 2
    r.get("another")
    assert len(r._db.values) == 0
    assert r.nbytes < empty + 5000
    assert threading.active_count() == threads


KINDS = {
    "keys": (
        lambda r, name: r.set(name, 1),
        lambda r, name: r.delete(name),
        lambda r, cursor: r.scan(cursor),
    ),
    "set": (
        lambda r, name: r.sadd("k", name),
        lambda r, name: r.srem("k", name),
        lambda r, cursor: r.sscan("k", cursor),
    ),
    "hash": (
        lambda r, name: r.hset("k", name, 1),
        lambda r, name: r.hdel("k", name),
        lambda r, cursor: r.hscan("k", cursor),
    ),
    "zset": (
        lambda r, name: r.zadd("k", {name: 0}),
        lambda r, name: r.zremrangebylex("k", b"[" + name, b"[" + name),
        lambda r, cursor: (lambda at, page: (at, dict(page)))(*r.zscan("k", cursor)),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("delete_pages", [True, False])
def test_a_scan_ends_and_misses_nothing_that_stayed(r, kind, delete_pages):
    (add, remove, scan), rng = KINDS[kind], random.Random(0)
    first = [b"%d" % number for number in range(1000)]
    for name in first:
        add(r, name)
    present, stayed, seen, cursor = set(first), set(first), set(), 0
    for step in range(101):
        cursor, page = scan(r, cursor)
        assert len(page) <= 10 and present.issuperset(page)
        seen.update(page)
        for name in [*(page if delete_pages else ()), *rng.sample(first, 3)]:
            remove(r, name), present.discard(name), stayed.discard(name)
        for name in (b"new %d %d" % (step, number) for number in range(20)):
            add(r, name), present.add(name)
        if cursor == 0:
            break
    assert cursor == 0
    assert stayed <= seen and len(seen) > 700


@pytest.mark.parametrize("kind", KINDS)
def test_memory_follows_the_contents(r, kind):
    add, remove, scan = KINDS[kind]
    names = [b"%d" % number for number in range(10_000)]
    for name in names:
        add(r, name)
    scan(r, 0)
    full = r.nbytes
    for name in names[10:]:
        remove(r, name)
    assert full > 500_000 and r.nbytes < full / 20


def test_a_pattern_of_many_stars_does_not_backtrack(r):
    r.set("x" * 80, 1)
    assert r.keys("*x" * 25 + "*y") == []
    assert r.keys("*x" * 80) == [b"x" * 80]


def test_a_search_reads_only_nearby_places(r, monkeypatch):
    from zset.store.commands.geohash import Area

    r.geoadd("g", [word for x in range(100) for y in range(80) for word in (x, y, f"{x} {y}")])
    measured, measure = [], Area.distance_to
    monkeypatch.setattr(Area, "distance_to", lambda *args: measured.append(1) or measure(*args))
    assert r.geosearch("g", longitude=10, latitude=10, radius=50, unit="km") == [b"10 10"]
    assert len(measured) < 30


def test_the_limit_on_a_key(r):
    key = bytes(2**29 + 1)
    for refused in (
        lambda: r.set(key, 1),
        lambda: r.mset({"a": 1, key: 1}),
        lambda: r.sadd(key, 1),
    ):
        with pytest.raises(ResponseError, match="maximum allowed size"):
            refused()
    assert r.dbsize() == 0
    assert r.set(bytes(2**29), 1)


def test_arguments_are_copied(r):
    data = bytearray(b"abc")
    r.set(data, memoryview(data))
    data[0] = 0
    assert r["abc"] == b"abc"


def test_the_counters_that_redis_py_never_sends(r):
    assert [r.execute_command(name, "n") for name in ("INCR", "INCR", "DECR")] == [1, 2, 1]


def test_as_a_mapping(r):
    r["a"] = ""
    assert "a" in r and r["a"] == b""
    del r["a"]
    assert "a" not in r and r
    with pytest.raises(KeyError):
        r["a"]


def test_repr_time_and_context(r, now):
    now[0] += 0.25
    with r as same:
        same.set("a", 1), same.set("b", 1, ex=5)
    assert repr(r) == "<Store of 2 keys, 1 with an expiry time>"
    assert r.time() == (1_800_000_000, 250_000)


def test_what_is_not_supported_says_so(r):
    for call in (
        lambda: r.blpop("a"),
        lambda: r.eval("return 1", 0),
        lambda: r.pipeline().setbit("a", 1, 1),
        lambda: r.execute_command("XADD", "a", "*", 1, 2),
        lambda: r.execute_command(""),
        lambda: r.pipeline().set("a", 1).execute_command("SORT", "a").execute(),
        lambda: r.copy("a", "b", destination_db=1),
        lambda: r.set("a", 1, ifdeq="0" * 16),
    ):
        with pytest.raises(UnsupportedCommandError, match="not supported"):
            call()
    assert r.dbsize() == 0


@pytest.mark.parametrize(
    "text", ["", ".", "-", "-.", "--1", "1-", "1..2", "1.2.3", "1_0", " 1", "9" * 400, float("nan")]
)
def test_what_is_nearly_a_decimal_is_no_float_increment(r, text):
    with pytest.raises(zset.store.ResponseError, match="not a valid float"):
        r.incrbyfloat("a", text)


def test_without_redis_py():
    script = """
import sys
sys.modules["redis"] = None
import zset
r = zset.Store()
r.set("a", 1)
try:
    r.lpush("a", 1)
except zset.store.ResponseError as error:
    print(type(error).__module__, error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    assert done.stdout.startswith("zset.store.errors WRONGTYPE"), done.stderr


def test_a_watch_breaks_when_its_key_expires(r, now):
    r.set("a", 1, ex=1)
    with r.pipeline() as pipe:
        pipe.watch("a")
        pipe.multi()
        pipe.set("b", 1)
        now[0] += 2
        with pytest.raises(WatchError):
            pipe.execute()
        assert not pipe.watching and not pipe.command_stack
    assert r.dbsize() == 0


def test_an_abandoned_watch_is_freed(r):
    r.pipeline().watch("a")
    assert not r._db.watches


def test_the_states_of_a_pipeline(r):
    pipe = r.pipeline()
    assert pipe and pipe.execute() == []
    assert pipe.watch("a") and pipe.watching and pipe.set("a", 1) is True
    assert pipe.unwatch() and pipe.get("a") is pipe and len(pipe) == 1
    with pytest.raises(zset.store.RedisError, match="without an initial WATCH"):
        pipe.multi()
    pipe.reset(), pipe.multi()
    for refused in (pipe.multi, lambda: pipe.watch("a")):
        with pytest.raises(zset.store.RedisError, match="Cannot issue"):
            refused()
    pipe.set("a", 2).discard()
    with pytest.raises(ResponseError, match="EXEC without MULTI"):
        pipe.execute()
    with pytest.raises(ResponseError, match=r"^Command # 2 \(ZREM b\) of pipeline caused error: "):
        pipe.set("a", 3).zrem("b").execute()
    assert pipe.get("a").mget([]).execute() == [b"1", []]


def test_a_transaction_has_one_instant():
    ticks = iter(range(1000))
    r = zset.Store(clock=lambda: next(ticks))
    assert r.pipeline().set("a", 1, px=1).get("a").pttl("a").execute() == [True, b"1", 1]


def test_threads_see_whole_transactions(r):
    def double_entry(pipe):
        total = int(pipe.get("total") or 0)
        pipe.multi()
        pipe.set("total", total + 1)

    def work(_):
        for _ in range(200):
            up, down = r.pipeline().incr("up").decr("down").execute()
            assert up == -down
            assert sum(map(int, r.mget("up", "down"))) == 0
            r.transaction(double_entry, "total")
            r.zincrby("z", 1, "m")

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert (r["up"], r["total"], r.zscore("z", "m")) == (b"800", b"800", 800)


def test_re_entry_raises_and_leaves_the_store_usable():
    before = signal.signal(signal.SIGUSR1, lambda *_: r.get("a"))
    interruptions = [signal.SIGUSR1]
    r = zset.Store(clock=lambda: (interruptions and signal.raise_signal(interruptions.pop())) or 0)
    try:
        with pytest.raises(RuntimeError, match="signal handler"):
            r.set("a", 1)
    finally:
        signal.signal(signal.SIGUSR1, before)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(r.dbsize).result(30) == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_an_answer_or_an_error():
    inside, leave = threading.Event(), threading.Event()
    idle, busy = zset.Store(), zset.Store(clock=lambda: inside.set() or leave.wait(30))
    idle.set("a", 1)
    thread = threading.Thread(target=busy.ping)
    thread.start()
    inside.wait(30)
    if not (child := os.fork()):
        status = 1
        try:
            signal.alarm(30)
            with pytest.raises(RuntimeError, match="forked"):
                busy.ping()
            status = idle["a"] != b"1"
        finally:
            os._exit(status)
    leave.set(), thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_a_patched_clock_is_seen(monkeypatch):
    r = zset.Store()
    r.set("a", 1, ex=60)
    twin, later = r.copy(), time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert (r.get("a"), twin.get("a")) == (None, None)


def test_too_many_draws_are_refused(r):
    r.sadd("s", 1), r.hset("h", 1, 1), r.zadd("z", {1: 1})
    for draw, key in (r.srandmember, "s"), (r.hrandfield, "h"), (r.zrandmember, "z"):
        with pytest.raises(ResponseError, match="at most 10,000,000"):
            draw(key, -(10**10))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGUSR1])
@pytest.mark.parametrize("face", ["methods", "client", "script"])
def test_a_transaction_ends_before_a_signal_handler_interrupts(r, monkeypatch, number, face):
    put, handler = r._db.put, signal.default_int_handler
    monkeypatch.setattr(r._db, "put", lambda *pair: signal.raise_signal(number) or put(*pair))
    client, before = r if face == "methods" else r.client(), signal.signal(number, handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            if face == "script":
                pytest.importorskip("lupa")
                client.eval("redis.call('incr', 'a') redis.call('decr', 'b')", 0)
            else:
                client.pipeline().incr("a").decr("b").execute()
        assert signal.getsignal(number) is handler
    finally:
        signal.signal(number, before)
    assert client.mget("a", "b") == [b"1", b"-1"]
