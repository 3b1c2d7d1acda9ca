"""The rules that hold for every index: ids, input, atomicity, threads, memory and files."""

import copy
import pickle
import subprocess
import sys
import threading
import tracemalloc
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
import shapely
from search_model import FIELDS, Model

import zset
from signals import alarms, interrupt
from zset import archive

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "SearchIndex.zset"
PLAIN = {"body": zset.Text(), "tags": zset.Tag(), "n": zset.Numeric()}


def test_the_mapping():
    index = zset.SearchIndex(PLAIN)
    index["a"] = {"n": 1}
    index.update({"b": {"n": 2}}, c={"n": 3})
    assert (list(index), index.id_type, len(index)) == (["a", "b", "c"], str, 3)
    assert (next(reversed(index)), next(reversed(index.values()))) == ("c", {"n": 3})
    assert index.setdefault("a") == {"n": 1}
    assert index.setdefault("d", {"n": 4}) == index.get("d") == {"n": 4}
    assert (index.pop("b"), index.pop("b", 0), index.popitem()) == ({"n": 2}, 0, ("a", {"n": 1}))
    del index["c"]
    for absent in "c", 1, None, [], 1.5:
        assert absent not in index
        with pytest.raises(KeyError):
            index[absent]
    assert repr(index) == "<SearchIndex of 1, fields body, tags, n, str ids>"
    index.clear()
    assert (index.search("*").total, index.to_arrays()[0].dtype) == (0, object)


def test_batches_and_ids():
    index = zset.SearchIndex(PLAIN, [{"n": 0}], ids=[5])
    assert index.add(iter([{"n": 1}, {"n": 2}])).tolist() == [6, 7]
    index.add([{"n": 3}, {"n": 4}, {"n": 5}], np.array([6, 6, 99], ">i2"), existing_only=True)
    assert index.lookup([6, np.int8(5)]) == [{"n": 4}, {"n": 0}]
    assert (index.remove(iter([7, 7, 8])), index.add([{}]).tolist()) == (1, [8])
    assert True not in zset.SearchIndex(PLAIN, [{}, {}])
    for error, call in [
        (KeyError, lambda: index.lookup([5, 7])),
        (TypeError, lambda: index.remove("ab")),
        (TypeError, lambda: index.add({"n": 1})),
        (TypeError, lambda: index.add([{}, {}], [1, "a"])),
        (TypeError, lambda: index.__setitem__("a", {})),
        (TypeError, lambda: index.__setitem__(1.5, {})),
        (ValueError, lambda: index.__setitem__(zset.MISSING, {})),
        (ValueError, lambda: index.add([{}], [1, 2])),
        (ValueError, lambda: index.search("*", limit=-1)),
        (ValueError, lambda: index.search("none", sort_by="nope")),
    ]:
        with pytest.raises(error):
            call()
    assert zset.SearchIndex(PLAIN, index) == index == {5: {"n": 0}, 6: {"n": 4}, 8: {}}


def test_changing_it_while_iterating_raises():
    index = zset.SearchIndex(PLAIN, [{}])
    with pytest.raises(RuntimeError):
        for id in index:
            index[id] = {"n": 1}


def test_documents_are_copied_in_and_out():
    document = {"tags": ["a"], "more": {"list": [1]}}
    index = zset.SearchIndex(PLAIN, [document])
    found = index.search("*")
    document["tags"].append("b"), index[0]["more"]["list"].clear()
    assert index[0] == {"tags": ["a"], "more": {"list": [1]}} == index.pop(0) == found.documents[0]


def test_data_as_users_hold_it():
    rows = [
        {"body": "a cat", "tags": ["x"], "n": 1, "v": [1, 2, 3]},
        {"body": None, "tags": ["y", "z"], "n": None, "v": [0.5, 0, 0]},
    ]
    boxed = [
        {"body": np.str_("a cat"), "tags": np.array(["x"]), "n": np.uint8(1), "v": np.arange(1, 4)},
        pd.Series(rows[1] | {"n": pd.NA, "v": np.array([0.5, 9, 0, 9, 0], ">f4")[::2]}),
    ]
    frame = pd.DataFrame(rows, index=[7, 9])
    for documents in boxed, frame, frame.astype({"n": "Int64", "body": "category"}):
        index = zset.SearchIndex(FIELDS, documents)
        assert index == dict(enumerate(rows))
        assert index.search("ismissing(@n) ismissing(@body) @tags:{z}").ids == [1]
    records = np.array([("a", 2.5), ("b", np.nan)], [("body", "U1"), ("n", "f4")])
    assert zset.SearchIndex(PLAIN, records)[1] == {"body": "b", "n": None}


def looped():
    document = {}
    document["self"] = document
    return document


@pytest.mark.parametrize(
    ("document", "error", "cause"),
    [
        ("text", TypeError, "mapping"),
        ({"body": 5}, TypeError, "'body'.*str"),
        ({"tags": [[1]]}, TypeError, "'tags'"),
        ({"n": "31"}, TypeError, "'n'"),
        ({"n": np.nan}, ValueError, "'n'.*NaN"),
        ({"n": 2**53 + 1}, ValueError, "'n'.*exactly"),
        ({"more": {"sizes": 1.5}}, ValueError, "'sizes'.*exactly"),
        ({"at": (35.7, 139.7)}, ValueError, "'at'.*swap"),
        ({"at": (1, 2, 3)}, ValueError, "'at'"),
        ({"at": "here"}, ValueError, "'at'"),
        ({"v": [1, 2]}, ValueError, "'v'.*3 numbers"),
        ({"v": [1, 2, np.nan]}, ValueError, "'v'.*NaN"),
        ({"v": np.ma.array([1, 2, 3], mask=[0, 1, 0])}, ValueError, "masked"),
        ({"area": "POLYGON ((0 0, 1 1"}, ValueError, "'area'.*WKT"),
        ({"area": "POLYGON ((0 0, 1 1, 1 0, 0 1, 0 0))"}, ValueError, "not valid"),
        ({"area": "POINT EMPTY"}, ValueError, "empty"),
        ({"area": "GEOMETRYCOLLECTION (" * 10**5}, ValueError, "collections"),
        ({"other": object()}, TypeError, "cannot hold object"),
        (looped(), ValueError, "holds itself"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_document_that_does_not_fit_changes_nothing(document, error, cause):
    index = zset.SearchIndex(FIELDS, [{"body": "old"}])
    with pytest.raises(error, match=f"row 1: .*{cause}"):
        index.add([{"body": "new"}, document], [0, 1])
    with pytest.raises(error, match=cause):
        index[0] = document
    assert index == {0: {"body": "old"}}
    assert (index.search("old").ids, index.add([{}])[0]) == ([0], 1)


def test_ctrl_c_at_any_moment_leaves_all_or_nothing():
    model, interrupted = Model(0), 0
    old = {id: {"body": f"old w{id}", "n": id} for id in range(60)}
    new = {id: {"body": "new", "tags": "t"} for id in range(30, 90)}
    for attempt in range(150):
        index, removing = zset.SearchIndex(PLAIN, old), attempt % 3 == 0
        try:
            with alarms(interrupt, model.random.uniform(1e-5, 6e-4)):
                index.remove(range(55)) if removing else index.update(new)
        except KeyboardInterrupt:
            interrupted += 1
        after = {id: old[id] for id in range(55, 60)} if removing else old | new
        expected = old if len(index) == 60 else after
        assert index == expected
        assert index.search("old @n:[0 99]").total == sum("n" in one for one in expected.values())
    assert interrupted


def test_a_signal_handler_gets_an_error_and_no_deadlock():
    index, batch = zset.SearchIndex(PLAIN), [{"body": f"w{n}"} for n in range(3000)]
    with (
        pytest.raises(RuntimeError, match="within another call"),
        alarms(index.__len__, 1e-3, 1e-3),
    ):
        for _ in range(1000):
            index.add(batch)
    assert len(index) % 3000 == 0


def test_threads_see_whole_batches():
    index, seen = zset.SearchIndex(PLAIN, [{"body": "even", "n": 0}] * 50), set()

    def write():
        for n in range(100):
            index.add([{"body": ["even", "odd"][n % 2], "n": n}] * 50, range(50))

    def read():
        for _ in range(200):
            rows = index.aggregate("ev* | odd", ["n"], {"count": "count"})
            seen.add((len(rows), rows[0]["count"]))

    threads = [threading.Thread(target=work) for work in (write, read, write, read)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    finally:
        sys.setswitchinterval(interval)
    assert seen == {(1, 50)}


def test_memory_is_counted_and_returned():
    documents = [{"body": f"word{n} and and more", "tags": f"t{n}", "n": n} for n in range(3000)]
    empty = zset.SearchIndex(PLAIN).nbytes
    tracemalloc.start()
    index = zset.SearchIndex(PLAIN, documents)
    traced = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    full = index.nbytes
    assert 0.9 * traced < full < 2 * traced
    for n in range(3000):  # Ever new words and ids take the place of the old.
        del index[n]
        index[n + 3000] = {"body": f"other{n} and and more", "tags": f"u{n}", "n": n}
    assert index.nbytes < 1.3 * full
    index.remove(range(3000, 5900))
    assert index.nbytes < full / 15
    index.clear()
    assert index.nbytes == empty


def test_only_documents_with_a_vector_pay_for_one():
    index = zset.SearchIndex({"v": zset.Vector(2000)}, [{}] * 1000)
    empty = index.nbytes
    index.update({id: {"v": np.full(2000, id)} for id in range(960, 1000)})
    assert index.nbytes < empty + 40 * 2000 * 16
    index.update({id: {} for id in range(960, 999)})
    assert index.nbytes < empty + 2000 * 40
    assert index.search("*=>[KNN 5 @v $v]", {"v": np.full(2000, 998)}).scores == [2000]


def sample():
    fields = FIELDS | {"body": zset.Text(stem="english", stop_words=["the"]), "k": zset.Tag(",")}
    index, store = zset.SearchIndex(fields), zset.Store()
    index["é\0\udc80"] = {
        "title": "Crème",
        "body": "the running \ud83d\ude00",
        "tags": {"a"},
        "more": {"sizes": [2**62, 1], "$": 1, 5: (b"\xff", None, -(10**30), frozenset({1}))},
        "at": (2.5, 48.0),
        "v": [0.1, 2, 3],
        "area": shapely.box(0, 0, 1, 1),
        "times": [date(2020, 1, 2), datetime(2020, 1, 2, tzinfo=timezone.utc), timedelta(1, 2, 3)],
        "others": [Decimal("1.50"), UUID(int=7), np.datetime64(1, "ns"), [0.5] * 9, -np.inf],
    }
    store.hset("h", mapping={"n": "7", "k": "a,b", "raw": b"\xff", "v": np.ones(3, "f4").tobytes()})
    index.follow(store)
    return index


def assert_is_sample(index):
    assert (index, index.fields, list(index)) == (sample(), sample().fields, list(sample()))
    query = (
        "the runs creme @tags:{a} @sizes:[1] @at:[2.5 48 1 m] @area:[CONTAINS $p] | @k:{b} @n:[7]"
    )
    found = index.search(f"({query})=>[KNN 5 @v $v]", {"p": "POINT (0.5 0.5)", "v": [1, 1, 1]})
    assert found.ids == ["h", "é\0\udc80"]
    index.follow(zset.Store())  # It remembers which came from a store.
    assert list(index) == ["é\0\udc80"]


def test_round_trips(tmp_path):
    index = sample()
    index.save(tmp_path / "saved")
    twins = zset.load(tmp_path / "saved"), pickle.loads(pickle.dumps(index)), copy.deepcopy(index)
    for twin in (*twins, index.copy()):
        assert_is_sample(twin)
    assert len(index) == 2
    index = zset.SearchIndex(PLAIN, [{}, {}])
    del index[1]
    assert (index.copy().add([{}])[0], zset.SearchIndex({}).copy().id_type) == (2, None)


def test_a_file_of_version_1_opens():
    assert_is_sample(zset.load(FIXTURE))


def test_a_damaged_file_is_refused(tmp_path):
    path, (header, columns) = str(tmp_path / "saved"), archive.read(str(FIXTURE))
    damages = [(header, columns | {name: column[:-1]}) for name, column in columns.items()]
    field = {"name": "a", "kind": "SearchIndex", "options": {}}
    for options in {"fields": [field]}, {"fields": 3}, {"id_type": "bytes"}, {"next_id": "x"}:
        damages.append((header | {"options": header["options"] | options}, columns))
    for text in '{"$":["eval","1"]}', '{"$":["shape","AA=="]}', '{"n":"x"}', "[]", "[" * 10**5:
        blob, ends = zset._core.join_texts([text, "{}"])
        damages.append((header, columns | {"documents.text": blob, "documents.ends": ends}))
    for damage in damages:
        if len(damage[1]["followed.ends"]):  # A shorter list of these is a sound one.
            archive.write(path, *damage)
            with pytest.raises(ValueError, match="cannot load"):
                zset.load(path)


def test_a_copy_answers_alike_and_stands_alone():
    model = Model(3)
    index = zset.SearchIndex(FIELDS, [model.document() for _ in range(200)])
    index.remove(range(0, 200, 3))
    twin, before = index.copy(), dict(index)
    queries = [model.query(1).text for _ in range(100)] + ["*=>[KNN 5 @v $v]"]
    params = model.params | {"v": [1, 2, 3]}
    expected = [index.search(query, params) for query in queries]
    index.update({id: model.document() for id in range(100)})
    assert twin == before and twin.add([{}]).tolist() == [200] and twin.pop(200) == {}
    assert [twin.search(query, params) for query in queries] == expected


def test_a_result_can_be_copied_and_pickled():
    found = zset.SearchIndex({"t": zset.Text()}, [{"t": "a"}, {"t": "b"}]).search("b")
    assert pickle.loads(pickle.dumps(found)) == copy.copy(found) == found


def test_a_missing_library_names_the_extra():
    script = """
import sys
sys.modules.update(dict.fromkeys(["jsonpath", "Stemmer", "shapely", "redis"]))
from zset import *
assert Store().json().set("a", "$", 1) and Store().ts().add("t", 1, 1)
assert SearchIndex({"a": Text()}, [{"a": "b"}]).search("b").ids == [0]
for call in (lambda: Text(stem="english"), GeoShape, lambda: Store().json().get("a", "$.b")):
    try:
        call()
    except ImportError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    assert done.stdout.count("extra 'search'") == 3, done.stderr


def test_reconcile_compares_documents_as_they_would_be_held():
    source = {"a": {"face": np.ones(2)}, "b": {"face": np.zeros(2)}, "c": {}}
    index = zset.SearchIndex({"face": zset.Vector(2)}, {**source, "b": {}, "d": {}})
    del index["c"]
    assert zset.reconcile(index, source, repair=True) == (["c"], ["b"], ["d"])
    assert not zset.reconcile(index, source)


def test_a_path_may_leave_out_its_first_dot():
    index = zset.SearchIndex({"n": zset.Text(path="$name")})
    index["a"] = {"name": "ann", "$name": "bob"}
    assert (index.search("ann").total, index.search("bob").total) == (1, 0)
