"""Real packages, unpatched, on a Store's client. No socket can be opened meanwhile."""

import asyncio
import operator
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
import redis

import zset

# These packages call what redis-py has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def lua():
    pytest.importorskip("lupa")


def test_redis_pys_lock(store, lua, loop):
    r = store.client()

    def count(_):
        for _ in range(20):
            with r.lock("guard", timeout=60, sleep=0.001):
                r.set("n", int(r.get("n") or 0) + 1)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(count, range(3)))
    assert store.get("n") == b"60"
    lock, other = r.lock("guard", timeout=60), store.async_client().lock("guard")
    assert lock.acquire() and lock.extend(60) and store.ttl("guard") > 60
    assert not loop.run_until_complete(other.acquire(blocking=False))
    store.delete("guard")
    with pytest.raises(redis.exceptions.LockNotOwnedError):
        lock.release()


def test_an_rq_worker(store, lua):
    rq = pytest.importorskip("rq")
    queue = rq.Queue(connection=store.client())
    first, failing = queue.enqueue(operator.add, 2, 3), queue.enqueue(operator.truediv, 1, 0)
    second = queue.enqueue(operator.mul, 4, 5, depends_on=first)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        assert rq.SimpleWorker([queue], connection=queue.connection).work(burst=True)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert (first.return_value(), second.return_value()) == (5, 20)
    assert "ZeroDivisionError" in failing.latest_result(timeout=1).exc_string
    assert queue.failed_job_registry.get_job_ids() == [failing.id]


@pytest.mark.parametrize("kind", ["RedisHuey", "PriorityRedisHuey"])
def test_huey(store, lua, kind):
    huey = getattr(pytest.importorskip("huey"), kind)("app", connection_pool=store.connection_pool)

    @huey.task()
    def add(a, b):
        return a + b

    now, later = add(1, 2), add.schedule((3, 4), delay=60)
    for _ in range(2):
        huey.execute(huey.dequeue())
    assert (now(), later(), huey.scheduled_count()) == (3, None, 1)
    [due] = huey.read_schedule(later.task.eta)
    assert huey.execute(due, later.task.eta) == 7


@pytest.mark.parametrize("strategy", ["FixedWindow", "MovingWindow", "SlidingWindowCounter"])
def test_limits(store, lua, strategy):
    limits = pytest.importorskip("limits")
    url, pool = "redis://zset.invalid", store.connection_pool
    storage = limits.storage.storage_from_string(url, connection_pool=pool)
    limiter, rate = (
        getattr(limits.strategies, f"{strategy}RateLimiter")(storage),
        limits.parse("2/day"),
    )
    assert [limiter.hit(rate, "ann") for _ in range(3)] == [True, True, False]
    assert limiter.get_window_stats(rate, "bob").remaining == 2
    assert storage.reset() and store.dbsize() == 0


def test_flask_session(store):
    flask, sessions = pytest.importorskip("flask"), pytest.importorskip("flask_session")
    app = flask.Flask(__name__)
    app.config.update(SESSION_TYPE="redis", SESSION_REDIS=store.client())
    sessions.Session(app)

    @app.get("/")
    def visit():
        flask.session["visits"] = flask.session.get("visits", 0) + 1
        return str(flask.session["visits"])

    browser = app.test_client()
    assert [browser.get("/").text for _ in range(2)] == ["1", "2"]
    [key] = store.keys("session:*")
    assert store.ttl(key) > 0


def test_djangos_cache(store):
    backend = pytest.importorskip("django.core.cache.backends.redis")
    options = {"connection_class": store.connection_pool.connection_class}
    cache = backend.RedisCache("redis://zset.invalid/1", {"OPTIONS": options})
    cache.set_many({"a": {"x": 1}, "n": 1}, timeout=60)
    assert (cache.add("a", 0), cache.incr("n"), cache.touch("n", None)) == (False, 2, True)
    assert cache.get_many(["a", "n", "absent"]) == {"a": {"x": 1}, "n": 2}
    assert store.client(db=1).dbsize() == 2 and cache.clear() and cache.get("a") is None


def test_freezegun(store):
    freezegun, r = pytest.importorskip("freezegun"), store.client()
    with freezegun.freeze_time("2030-01-01") as clock:
        r.set("a", 1, ex=60)
        assert r.blpop("q", 0.001) is None
        clock.tick(timedelta(seconds=59))
        assert store.ttl("a") == 1
        clock.tick(timedelta(seconds=1))
        assert r.get("a") is None


@pytest.mark.parametrize("shards", [1, 4])
def test_zsets_indexes(store, lua, rng, shards):
    r, points = store.client(decode_responses=shards > 1), rng.uniform(-50, 50, (300, 2))
    cars, local = zset.GeoIndex.on(r, "cars", shards=shards), zset.GeoIndex()
    ages, words = zset.NumericIndex.on(r, "ages", shards=shards), zset.LexIndex.on(r, "words")
    places = {"lon": points[:, 0], "lat": points[:, 1]}
    for index in cars, local:
        index.add(**places), index.remove(range(0, 300, 7))
    assert dict(cars) == dict(local) and 10_000 < cars.nbytes < store.nbytes
    assert np.array_equal(*(one.nearest(lon=3, lat=4, k=9).ids for one in (cars, local)))
    ages.add(points[:, 0]), words.update({"a": "pear", "b": "apple"})
    assert (ages.count(0, 50), list(words)) == ((points[:, 0] >= 0).sum(), ["b", "a"])


@pytest.mark.parametrize(
    ("cls", "options", "contents", "ask"),
    [
        (zset.Leaderboard, {}, {"ann": 3, "bob": 5.5, "cy": -1}, lambda x: x.around("ann", 1)),
        (zset.Autocomplete, {}, {"banana": 2, "band": 3, "cat": 9}, lambda x: x.complete("ban")),
        (zset.TripleStore, {}, [("a", "likes", "b"), ("b", "likes", "c")], lambda x: x.match("b")),
        (zset.RateLimiter, {"limit": 2, "window": 600}, None, lambda x: x.hit("a", 2).remaining),
    ],
)
def test_zsets_patterns(store, lua, cls, options, contents, ask):
    both = cls(**options), cls.on(store.client(), "name", **options)
    for one in both if contents else ():
        one.update(contents)
    assert ask(both[1]) == ask(both[0])


def test_zsets_asyncio_handles(store, lua, loop):
    pytest.importorskip("greenlet")

    async def main():
        board = await zset.Leaderboard.on_async(store.async_client(), "board")
        await asyncio.gather(*(board.incr("ann", 1) for _ in range(20)))
        return await board.top(1)

    assert loop.run_until_complete(main()) == [(1, "ann", 20)]
    assert zset.Leaderboard.on(store.client(), "board")["ann"] == 20
