"""An index that follows a Store."""

import gc
import random
import threading

import numpy as np
import pytest

import zset
from signals import alarms, interrupt

FIELDS = {"name": zset.Text(), "age": zset.Numeric()}


def following(store, prefix="user:", fields=FIELDS):
    index = zset.SearchIndex(fields)
    index.follow(store, prefix)
    return index


def scan(r):
    """The documents that fit, and the keys of those that do not."""
    documents, rejected = {}, set()
    for key in r.keys("user:*"):
        if r.type(key) in ("hash", "ReJSON-RL"):
            document = r.hgetall(key) if r.type(key) == "hash" else r.json().get(key)
            if not isinstance(document, dict) or document.get("age") == "old":
                rejected.add(key)
            else:
                documents[key] = {n: int(v) if n == "age" else v for n, v in document.items()}
    return documents, rejected


@pytest.mark.parametrize("seed", range(3))
def test_random_commands(seed):
    chance, now = random.Random(seed), [1000.0]
    r = zset.Store(decode_responses=True, clock=lambda: now[0])
    pick, index = chance.choice, None
    key = lambda: f"{pick(['user', 'user', 'other'])}:{chance.randrange(5)}"  # noqa: E731
    age = lambda: pick([1, 2, 3, 4, "old"])  # noqa: E731
    commands = [
        *[lambda: r.hset(key(), mapping={"name": pick(["ann", "bo"]), "age": age()})] * 3,
        *[lambda: r.json().set(key(), "$", pick([{"name": "ann", "age": age()}] * 5 + [[]]))] * 3,
        lambda: r.json().set(key(), "$.name", "bo"),
        lambda: r.json().numincrby(key(), "$.age", 1),
        lambda: r.json().delete(key(), pick(["$", "$.age"])),
        lambda: r.hincrby(key(), "age"),
        lambda: r.hdel(key(), pick(["age", "name"])),
        lambda: r.hgetdel(key(), "age"),
        lambda: r.hsetex(key(), "name", "ann", ex=2),
        lambda: r.hexpire(key(), pick([0, 2]), "age"),
        lambda: r.expire(key(), pick([0, 3])),
        lambda: r.rename(key(), key()),
        lambda: r.copy(key(), key(), replace=True),
        lambda: r.delete(key(), key()),
        lambda: r.set(key(), "text", ex=1),
        lambda: r.sunionstore(key(), "none"),
        lambda: r.pipeline().delete(key()).hset(key(), "age", 9).execute(),
        lambda: chance.randrange(4) or r.flushall(),
    ]
    for step in range(1200):
        try:
            pick(commands)()
        except zset.store.ResponseError:
            continue
        index = following(r) if index is None and step > 20 else index
        if index is not None and not chance.randrange(3):
            now[0] += pick([0, 1])
            found = index.search("ann | @age:[3 inf]", limit=None)  # Before the store is used.
            documents, rejected = scan(r)
            assert dict(zip(found.ids, found.documents)) == {
                id: one
                for id, one in documents.items()
                if one.get("name") == "ann" or one.get("age", 0) >= 3
            }
            assert (index, index.rejected.keys()) == (documents, rejected)


def test_hash_values_are_converted_by_type():
    fields = {
        "tags": zset.Tag(","),
        "year": zset.Numeric(),
        "label": zset.Tag(path="year"),
        "at": zset.Geo(),
        "v": zset.Vector(2),
        "area": zset.GeoShape(),
    }
    r = zset.Store()
    index = following(r, ["a", b"\xff"], fields)
    sound = {"tags": "x, y", "year": "1999", "at": "2.5,48", "area": "POINT (1 1)", "raw": b"\xff"}
    r.hset(b"\xff1", mapping=sound | {"v": np.array([0, 2], "<f4").tobytes()})
    query = "(@tags:{y} @year:[1999] @label:{1999} @at:[2.5 48 1 m])=>[KNN 1 @v $v]"
    found = index.search(query, {"v": [0, 0]})
    assert (found.ids, found.scores) == (["\udcff1"], [4])
    assert found.documents == [sound | {"year": 1999, "at": (2.5, 48), "v": [0, 2]}]
    wrong = {"year": "1_0", "at": "91", "v": "abc", "area": "x", "tags": b"\xff"}
    for name, value in wrong.items():
        r.hset(f"a:{name}", name, value)
    assert all(f"field '{name}'" in index.rejected[f"a:{name}"] for name in wrong)
    assert len(index) == 1


def test_its_own_documents_stay_and_those_of_a_store_are_checked_again():
    r, index = zset.Store(), zset.SearchIndex(FIELDS, {"user:own": {}, "user:1": {}})
    r.hset("user:1", "age", 1), r.hset("user:2", "age", 2), r.hset("user:3", "age", 3)
    index.follow(r, "user:")
    index.unfollow()
    r.delete("user:2", "user:3")
    index["user:3"] = {"age": 0}
    assert "user:2" in index
    index.follow(r, "user:")
    assert index == {"user:own": {}, "user:1": {"age": 1}, "user:3": {"age": 0}}


def test_what_cannot_be_followed():
    with pytest.raises(TypeError, match="int ids"):
        zset.SearchIndex(FIELDS, [{}]).follow(zset.Store())
    with pytest.raises(TypeError, match="Store"):
        following({})
    with pytest.raises(TypeError, match="prefix"):
        following(zset.Store(), None)
    with pytest.raises(ValueError, match="another store"):
        following(zset.Store()).follow(zset.Store())


def test_nothing_builds_up_in_the_store():
    r = zset.Store()
    index, other = following(r), following(r, "other:")
    for number in range(2000):
        r.hset(f"user:{number}", "age", 1), r.delete(f"user:{number}")
    assert not index._follower._feed.noted
    del index
    gc.collect()
    r.hset("other:1", "age", 1)
    assert list(other) == ["other:1"]
    other.unfollow()
    r.set("a", 1)
    assert not r._db.watched


def test_watches_and_followers_do_not_disturb_each_other():
    r = zset.Store()
    index = following(r)
    with r.pipeline() as pipe, pytest.raises(zset.store.WatchError):
        r.hset("user:1", "age", 1), pipe.watch("user:1"), r.flushall(), pipe.execute()
    r.hset("user:2", "age", 1)
    assert list(index) == ["user:2"]


def test_ctrl_c_loses_no_change():
    r, chance = zset.Store(), random.Random(0)
    index = following(r)
    for age in range(60):
        r.flushall()
        for number in range(age % 2, 40, 2):
            r.hset(f"user:{number}", "age", age)
        try:
            with alarms(interrupt, chance.uniform(1e-5, 4e-4)):
                len(index)
        except KeyboardInterrupt:
            pass
        assert (len(index), index.search(f"@age:[{age}]").total) == (20, 20)


def test_a_write_that_ctrl_c_cut_short_is_seen(monkeypatch):
    r = zset.Store()
    r.hset("user:1", "age", 1)
    index = following(r)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(r._db, "commit", lambda *_: interrupt())
        r.hset("user:1", "age", 2)
    assert index == {"user:1": {"age": 2}}


def test_a_transaction_is_seen_whole():
    r = zset.Store()
    r.hset("user:0", "age", 1)
    index = following(r)

    def move():
        for n in range(1500):
            r.pipeline().delete(f"user:{n}").hset(f"user:{n + 1}", "age", 1).execute()

    mover, totals = threading.Thread(target=move), set()
    mover.start()
    while mover.is_alive() or not totals:
        totals.add(index.search("@age:[1]").total)
    assert (totals, list(index)) == ({1}, ["user:1500"])
