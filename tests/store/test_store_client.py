"""redis-py's own clients on a Store: connections, waiting, and what they leave behind."""

import asyncio
import gc
import pickle
import random
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

import zset
from zset.store import UnsupportedCommandError


@pytest.fixture
def r(store):
    return store.client(decode_responses=True)


@pytest.fixture
def threads():
    with ThreadPoolExecutor(6) as pool:
        yield pool


def until_blocked(r, count):
    deadline = time.monotonic() + 30
    while r.info("clients")["blocked_clients"] != count:
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_clients_are_redis_pys_own_and_share_the_keys(store):
    assert (type(store.client()), type(store.async_client())) == (redis.Redis, redis.asyncio.Redis)
    assert type(store.connection_pool) is redis.ConnectionPool
    assert store.connection_pool is store.connection_pool
    store.set("a", "é")
    assert redis.Redis(connection_pool=store.connection_pool).get("a") == "é".encode()
    assert store.client(decode_responses=True, encoding="latin-1").get("a") == "Ã©"
    assert zset.Store(decode_responses=True).client().echo("a") == b"a"
    assert zset.Store().client().get("a") is None
    for twin in store.copy(), pickle.loads(pickle.dumps(store)):
        assert twin.client().getset("a", 1) == store.get("a") == "é".encode()


def test_options(store):
    options = {"client_name": "me", "db": 2, "health_check_interval": 60, "password": "any"}
    with store.client(single_connection_client=True, username="default", **options) as r:
        assert (r.client_getname(), r.client_info()["db"], r.set("a", 1)) == ("me", 2, True)
    assert (store.get("a"), store.client().info("clients")["connected_clients"]) == (None, 1)
    assert store.client(protocol=3).zadd("z", {"a": 1}) == 1
    assert store.client(protocol=3).zrange("z", 0, 0, withscores=True) == [[b"a", 1.0]]
    for name in "host", "port", "unix_socket_path", "connection_pool", "ssl":
        for make in store.client, store.async_client:
            with pytest.raises(TypeError, match=f"no {name}="):
                make(**{name: 1})
    with pytest.raises(redis.ResponseError, match="out of range"):
        store.client(db=16).ping()


def test_a_pool_that_a_library_makes_again_still_leads_to_the_store(store):
    pool = store.client().connection_pool
    again = redis.ConnectionPool(pool.connection_class, **pool.connection_kwargs)
    assert redis.Redis(connection_pool=again).set("a", 1) and store.get("a") == b"1"
    assert pool.connection_kwargs["host"].endswith(".invalid")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.xadd("s", {"a": 1}), "any use of streams"),
        (lambda r: r.xgroup_create("s", "g"), "no streams"),
        (lambda r: r.pfadd("s", 1), "no HyperLogLog"),
        (lambda r: r.pipeline().set("a", 1).setbit("s", 1, 1).execute(), "no bit commands"),
        (lambda r: r.config_set("notify-keyspace-events", "KEA"), "CONFIG"),
        (lambda r: r.client_tracking_on(), "CLIENT TRACKING"),
        (lambda r: r.execute_command(""), "unknown command"),
    ],
)
def test_what_is_not_supported_says_so(r, call, message):
    with pytest.raises(UnsupportedCommandError, match=message):
        call(r)
    assert r.dbsize() == 0


def test_the_stores_own_methods_point_to_a_client(store):
    with pytest.raises(UnsupportedCommandError, match=r"use store\.client\(\)"):
        store.lock("a")


def test_waiters_are_served_in_turn_once_a_transaction_has_ended(store, r, threads):
    waiting = []
    for keys in ["q"], ["other", "q", "q"], ["q"]:
        waiting.append(threads.submit(r.blpop, keys, 30))
        until_blocked(r, len(waiting))
    store.set("q", "no list"), store.delete("q")
    assert store.pipeline().rpush("q", "a", "b").llen("q").execute() == [2, 2]
    assert store.llen("q") == 0
    r.rpush("new", "c"), r.rename("new", "q")
    assert [one.result(30) for one in waiting] == [("q", "a"), ("q", "b"), ("q", "c")]
    assert not store._db.waiters


@pytest.mark.parametrize(
    ("pop", "reply"),
    [
        (lambda r, t: r.brpop("l", t), ("l", "b")),
        (lambda r, t: r.blmove("l", "done", t), "a"),
        (lambda r, t: r.brpoplpush("l", "done", t), "b"),
        (lambda r, t: r.blmpop(t, 2, "x", "l", direction="LEFT", count=5), ["l", ["a", "b"]]),
        (lambda r, t: r.bzpopmin("z", t), ("z", "a", 1.0)),
        (lambda r, t: r.bzpopmax("z", t), ("z", "b", 2.0)),
        (lambda r, t: r.bzmpop(t, 1, ["z"], max=True), ["z", [["b", "2"]]]),
    ],
)
def test_each_blocking_pop(store, threads, pop, reply):
    r, other = (store.client(decode_responses=True, protocol=2, db=db) for db in (0, 1))
    assert pop(r, 0.001) is None
    assert pop(r.pipeline(), 0).execute() == [None]
    waiting = threads.submit(pop, r, 30)
    until_blocked(r, 1)
    other.rpush("l", "a", "b"), other.zadd("z", {"a": 1, "b": 2}), other.swapdb(0, 1)
    assert waiting.result(30) == reply


def test_a_moved_item_wakes_the_next_waiter_and_its_pipeline_goes_on(store, r, threads):
    last = threads.submit(r.pipeline(False).blpop("b", 30).incr("after").execute)
    first = threads.submit(r.blmove, "a", "b", 30)
    until_blocked(r, 2)
    assert r.get("after") is None
    store.rpush("a", "job")
    assert (first.result(30), last.result(30)) == ("job", [("b", "job"), 1])


def test_every_reader_of_a_stream_is_woken(r, threads):
    r.xadd("s", {"n": 1}, maxlen=1)
    readers = [threads.submit(r.xread, {"s": "$"}, block=30_000) for _ in range(2)]
    until_blocked(r, 2)
    r.expire("s", 60)
    id = r.xadd("s", {"n": 2}, maxlen=1)
    assert [one.result(30) for one in readers] == [[["s", [(id, {"n": "2"})]]]] * 2


def test_no_item_is_lost_or_given_twice(store, r, threads):
    def consume(seed):
        taken, chance = [], random.Random(seed)
        while (popped := r.blpop("q", chance.choice([1e-5, 1e-3]))) != ("q", "stop"):
            taken += [int(popped[1])] if popped else []
        return taken

    consumers = [threads.submit(consume, seed) for seed in range(4)]
    for number in range(600):
        store.rpush("q", number)
        time.sleep(number % 3 * 1e-5)
    store.rpush("q", *["stop"] * 4)
    assert sorted(item for one in consumers for item in one.result(60)) == list(range(600))


def test_a_client_that_has_stopped_waiting_takes_nothing(store, threads):
    r = store.client(socket_timeout=0.001, retry=None)
    with pytest.raises(redis.TimeoutError):
        r.blpop("q")
    r = store.client(retry=None)
    waiting = threads.submit(r.blpop, "q", 30)
    until_blocked(store.client(), 1)
    r.connection_pool.disconnect()
    assert isinstance(waiting.exception(30), redis.ConnectionError)
    assert (store.rpush("q", 1), store.llen("q")) == (1, 1)


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_subscriber_in_another_thread(store, threads, protocol):
    r = store.client(protocol=protocol)
    with r.pubsub(ignore_subscribe_messages=True) as listener:
        listener.subscribe("news")
        heard = threads.submit(lambda: [message["data"] for message in listener.listen()])
        assert [store.client(db=1).publish("news", text) for text in "ab"] == [1, 1]
        listener.unsubscribe()
        assert heard.result(30) == [b"a", b"b"]


def test_asyncio(store, loop):
    async def main():
        r = store.async_client(decode_responses=True)
        assert await r.pipeline().set("a", 1).incr("a").execute() == [True, 2]
        assert await r.blpop("q", 0.001) is None
        cancelled, served = (asyncio.ensure_future(r.blpop("q")) for _ in range(2))
        while (await r.info("clients"))["blocked_clients"] < 2:  # A polling task lets others run.
            pass
        cancelled.cancel()
        await asyncio.wait([cancelled])
        await loop.run_in_executor(None, store.rpush, "q", "job")
        assert await served == ("q", "job")
        async with r.pubsub() as listener:
            await listener.psubscribe("n*")
            assert (await listener.get_message(timeout=30))["type"] == "psubscribe"
            assert await listener.get_message(timeout=0.001) is None
            loop.call_soon(store.client().publish, "news", "hello")
            assert (await listener.get_message(timeout=30))["data"] == "hello"
        with pytest.raises(redis.TimeoutError):
            await store.async_client(socket_timeout=0.001, retry=None).blpop("q")
        await r.aclose()

    loop.run_until_complete(main())
    assert store.client().info("clients")["blocked_clients"] == 0


def test_dropped_clients_leave_nothing_behind(no_sockets, loop):
    store = zset.Store()
    for _ in range(20):
        store.client().pubsub().subscribe("news")
        store.client().pipeline().watch("a")
        loop.run_until_complete(store.async_client().ping())
    gc.collect()
    r = store.client()
    assert (r.publish("news", 1), len(r.client_list()), len(store._db.watches)) == (0, 1, 0)
    keys = weakref.ref(store._db)
    del store, r
    gc.collect(), gc.collect()
    assert keys() is None


def test_keys_expire_in_every_database_and_break_their_watches(no_sockets):
    now = [0.0]
    store = zset.Store(clock=lambda: now[0])
    r = store.client(db=1)
    r.set("a", 1, ex=5), r.set("b", 1, ex=9), r.move("b", 2)
    with r.pipeline() as pipe, pytest.raises(redis.WatchError):
        pipe.watch("a")
        now[0] = 6
        pipe.multi(), pipe.ping().execute()
    assert r.info("keyspace") == {"db2": {"keys": 1, "expires": 1}}
    assert store.flushall() and r.info("keyspace") == {}


def test_an_index_follows_a_swap(store, r):
    ages = zset.SearchIndex({"age": zset.Numeric()})
    ages.follow(store)
    store.hset("old", "age", 1), store.client(db=1).hset("new", "age", 2)
    assert list(ages) == ["old"]
    r.swapdb(0, 1)
    assert list(ages) == ["new"]


def test_slots(no_sockets):
    r = zset.Store(cluster=True).client()
    for call in (
        lambda: r.mget("a", "b"),
        lambda: r.blpop(["a", "b"], 1),
        lambda: r.sort("a", store="b"),
        lambda: r.pipeline().get("a").get("b").execute(),
    ):
        with pytest.raises(redis.exceptions.ClusterCrossSlotError):
            call()
    assert r.mget("{a}1", "{a}2") == [None, None]
