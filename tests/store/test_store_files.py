import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from store_compare import contents

import zset
from zset import archive

START = 1_800_000_000
FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "Store.zset"
SERVED_FIXTURE = FIXTURE.with_name("Store-served.zset")


def sample(**options):
    r = zset.Store(clock=lambda: START, **options)
    r.set("", b"\0\xff"), r.set("brief", 1, ex=5), r.set("long", "", ex=100), r.append("log", "ab")
    r.rpush("list", "b", "", "b")
    r.sadd("set", "x", b"x\0")
    r.hset("hash", mapping={"kept": 1, "brief": 2, "long": 3})
    r.hexpire("hash", 5, "brief"), r.hexpire("hash", 100, "long")
    r.zadd("zset", {"low": "-inf", b"a\0": 0.1, "a": 0.1})
    r.geoadd("geo", (13.361389, 38.115556, "Palermo"))
    return r


def assert_is_sample_20_seconds_later(r):
    assert contents(r) == {
        b"": (b"\0\xff", False),
        b"long": (b"", True),
        b"log": (b"ab", False),
        b"list": ([b"b", b"", b"b"], False),
        b"set": ({b"x", b"x\0"}, False),
        b"hash": ({b"kept": b"1", b"long": b"3"}, False),
        b"zset": ([(b"low", -np.inf), (b"a", 0.1), (b"a\0", 0.1)], False),
        b"geo": ([(b"Palermo", 3479099956230698)], False),
    }
    assert (r.ttl("long"), r.httl("hash", "long", "kept")) == (80, [80, -1])


def test_time_passes_while_a_store_is_saved(tmp_path):
    sample().save(tmp_path / "store")
    assert_is_sample_20_seconds_later(zset.load(tmp_path / "store", clock=lambda: START + 20))


def test_a_file_of_version_1_opens():
    assert_is_sample_20_seconds_later(zset.load(FIXTURE, clock=lambda: START + 20))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, zset.Store.copy])
def test_a_copy_is_independent_and_keeps_the_clock(duplicate):
    r = sample()
    r.label = "mine"
    twin = duplicate(r)
    assert contents(twin) == contents(r)
    assert (twin.ttl("brief"), twin.label) == (5, "mine")
    twin.rpush("list", 1), twin.append("log", "c")
    assert contents(r) == contents(sample())


def test_a_pickle_keeps_the_options():
    r = zset.Store(decode_responses=True, cluster=True)
    assert pickle.loads(pickle.dumps(r)).dbsize() == 0
    r.set("a", "é")
    twin = pickle.loads(pickle.dumps(r))
    assert twin.get("a") == "é"
    with pytest.raises(zset.store.ClusterCrossSlotError):
        twin.mget("a", "b")


def damages(header, columns):
    for name, column in columns.items():
        yield header, {other: kept for other, kept in columns.items() if other != name}
        yield header, columns | {name: column[:-1]}
        yield header, columns | {name: column[None]}
        yield header, columns | {name: column.astype(np.complex128)}
    for name, wrong in [
        ("zset.scores", np.full(4, np.nan)),
        ("zset.sizes", np.array([0, 4])),
        ("set.members.ends", np.array([3, 3, 3])),
        ("string.keys.ends", np.array([0, 0, 0, 12])),
        ("hash.members.text", np.frombuffer(b"keptbriefkept", np.uint8)),
    ]:
        yield header, columns | {name: wrong}
    for options in ({"types": ["stream"]}, {"types": []}, {"types": 3}, {"cluster": "no"}):
        yield header | {"options": header["options"] | options}, columns


def test_a_damaged_file_is_refused(tmp_path):
    path = str(tmp_path / "store")
    for header, columns in damages(*archive.read(str(FIXTURE))):
        archive.write(path, header, columns)
        with pytest.raises(ValueError, match="cannot load"):
            zset.load(path)
    Path(path).write_bytes(FIXTURE.read_bytes()[:-30])
    with pytest.raises(ValueError, match="cannot load"):
        zset.load(path)


def served_sample():
    """It has what only a client can make, and a rule with an open bucket."""
    r = zset.Store(clock=lambda: START)
    r.client(db=3).set("elsewhere", 1, ex=100)
    r.client().execute_command("FT.CREATE ages PREFIX 1 user: SCHEMA age NUMERIC name TEXT")
    r.hset("user:1", "age", 31), r.client().xadd("log", {"a": ""}, maxlen=5)
    r.ts().create("t", 1, chunk_size=128), r.ts().create("sums")
    r.ts().createrule("t", "sums", "sum", 10, 1)
    r.ts().madd([("t", 1, 0.1), ("t", 5, 2)])
    return r


def test_databases_indexes_and_rules_are_saved(tmp_path, no_sockets):
    served_sample().save(tmp_path / "store")
    for path in tmp_path / "store", SERVED_FIXTURE:
        r = zset.load(path, clock=lambda: START + 20)
        assert (r.client(db=3).ttl("elsewhere"), r.exists("elsewhere")) == (80, 0)
        assert [one.id for one in r.client().ft("ages").search("@age:[30 40]").docs] == ["user:1"]
        assert r.client().xrange("log") == [(b"%d-0" % (1000 * START), {b"a": b""})]
        r.ts().add("t", 11, 0)
        assert (r.ts().get("sums"), r.client().ts().info("t").chunk_size) == ((1, 2.1), 128)


def test_damage_to_databases_indexes_or_rules_is_refused(tmp_path):
    path, (header, columns) = str(tmp_path / "store"), archive.read(str(SERVED_FIXTURE))
    cases = [(header, columns | {name: one[:-1]}) for name, one in columns.items() if len(one)]
    cases += [
        (header, columns | {name: columns[name][::-1]})
        for name in ("rules.words.text", "indexes.words.text", "stream.members.text")
    ]
    for wrong in {}, [], {"3": 1}, {"16": {"types": []}}, {"x": {"types": []}}:
        cases.append((header | {"options": header["options"] | {"databases": wrong}}, columns))
    for case in cases:
        archive.write(path, *case)
        with pytest.raises(ValueError, match="cannot load"):
            zset.load(path)
