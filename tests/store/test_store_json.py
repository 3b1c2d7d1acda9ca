"""JSON documents: the behaviour that Redis documents, in redis-py's shapes."""

import copy
import inspect
import json
import random
from decimal import Decimal

import numpy as np
import pytest
import redis
from redis.commands.json.path import Path
from store_compare import outcome, plain

import zset
from zset.store import ResponseError, UnsupportedCommandError

DOCUMENT = {"a": 1, "b": {"a": "x", "list": [1, 2.5, None, True]}, "c": [{"a": 3}, {"n": "Alloy"}]}


@pytest.fixture(params=[False, True], ids=["bytes", "str"])
def docs(request):
    docs = zset.Store(decode_responses=request.param).json()
    assert docs.set("k", "$", DOCUMENT) is True
    return docs


@pytest.mark.parametrize(
    ("paths", "reply"),
    [
        ((), DOCUMENT),
        (["$"], [DOCUMENT]),
        ([Path.root_path()], DOCUMENT),
        ([Path(".b.a")], "x"),
        (['b["list"][-3]'], 2.5),
        (["$..a"], [1, "x", 3]),
        (["..a"], 1),
        (["$.b.list[:2]"], [1, 2.5]),
        (["$.b.a[0:1]"], []),
        (["$.b.list[2]"], [None]),
        (["$.nope.a"], []),
        (["$.c[?(@.a > 2 && @.a < 4)].a"], [3]),
        (['$.c[?(@.n =~ "(?i)allo")].n'], ["Alloy"]),
        (["$[?($.c in $)]"], []),
        ([".a", "b.a"], {".a": 1, "b.a": "x"}),
        ([".a", "$.nope"], {".a": [1], "$.nope": []}),
    ],
    ids=str,
)
def test_get(docs, paths, reply):
    assert docs.get("k", *paths) == reply
    assert docs.get("absent", *paths) is None


def test_set(docs):
    assert [docs.set("k", path, 0, nx=True) for path in ("$", "$.a", "$.new")] == [None, None, True]
    assert [docs.set("k", path, 5, xx=True) for path in ("$.other", "$..a")] == [None, True]
    assert (docs.set("k", "$.x.y", 1), docs.set("new", "$", 1, xx=True)) == (None, None)
    assert docs.set("k", "$.c[0].list", 0) and docs.set("k", "$.c[1].list", 0)
    assert docs.set("k", "$.c[*].list", [])
    assert docs.arrappend("k", "$.c[0].list", 1) == [1]
    assert docs.get("k", "$..a", "$.c[*].list") == {"$..a": [5, 5, 5], "$.c[*].list": [[1], []]}
    for root in None, '{"a": 1}', 0, []:
        assert docs.set("k", "$", root)
        assert (docs.get("k", "$"), docs.get("k", "$..a")) == ([root], [])


def test_edits(docs):
    assert docs.numincrby("k", "$.b.list[*]", 2) == [3, 4.5, None, None]
    assert repr([docs.numincrby("k", "a", step) for step in (1, 0.5, 0.5)]) == "[2, 2.5, 3.0]"
    assert docs.arrappend("k", "$.*", 1, [2]) == [None, None, 4]
    assert docs.arrappend("k", ".c", None) == 5
    assert (docs.delete("k", "$.c[0,0,2,-1]"), docs.delete("k", "$.nope")) == (3, 0)
    assert docs.get("k", ".c") == [{"n": "Alloy"}, [2]]
    assert (docs.forget("k", "$..*"), docs.get("k")) == (3, None)
    assert docs.set("k", "$", {})
    assert (docs.delete("k"), docs.delete("k"), docs.client.dbsize()) == (1, 0, 0)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda docs: docs.get("k", ".nope"), "does not exist"),
        (lambda docs: docs.get("k", "$.a["), "not a path"),
        (lambda docs: docs.get("k", "$[?" + "(" * 5000), "not a path"),
        (lambda docs: docs.get("text"), "WRONGTYPE"),
        (lambda docs: docs.set("text", "$", 1), "WRONGTYPE"),
        (lambda docs: docs.client.get("k"), "WRONGTYPE"),
        (lambda docs: docs.set("new", "$.a", 1), "at the root"),
        (lambda docs: docs.set("k", "$.c[9]", 1), "out of bounds"),
        (lambda docs: docs.set("k", "$..nope", 1), "static path"),
        (lambda docs: docs.set("k", "$.*.nope", 1), "static path"),
        (lambda docs: docs.set("k", "$.a", [1e9], fpha="FP16"), "out of range"),
        (lambda docs: docs.mset([("k", "$.a", 2), ("new", "$.a", 1)]), "at the root"),
        (lambda docs: docs.mset([("k", "$.b", 2), ("k", "$.b.a", 1)]), "does not exist"),
        (lambda docs: docs.merge("new", "$.a", 1), "at the root"),
        (lambda docs: docs.merge("k", "$.b", {"a": nested(127)}), "128 levels"),
        (lambda docs: docs.arrinsert("k", "$..*", 3, 0), "out of bounds"),
        (lambda docs: docs.nummultby("k", "$..a", 1e308), "range"),
        (lambda docs: docs.strappend("k", 1, "$..a"), "JSON string"),
        (lambda docs: docs.toggle("k", ".a"), "not a boolean"),
        (lambda docs: docs.strlen("k", ".a"), "not a string"),
        (lambda docs: docs.arrlen("new", "$"), "doesn't exist"),
        (lambda docs: docs.set("k", "$.a", float("nan")), "finite"),
        (lambda docs: docs.set("k", "$..a", nested(127)), "128 levels"),
        (lambda docs: docs.arrappend("k", "$.c", 1, nested(127)), "128 levels"),
        (lambda docs: docs.arrappend("k", ".a", 1), "not an array"),
        (lambda docs: docs.arrappend("k", "$.c"), "wrong number"),
        (lambda docs: docs.arrappend("new", "$", 1), "doesn't exist"),
        (lambda docs: docs.numincrby("k", ".b", 1), "not a number"),
        (lambda docs: docs.numincrby("k", "$.a", True), "bad input"),
        (lambda docs: docs.numincrby("k", "$..a", 10**400), "range"),
        (lambda docs: docs.client.execute_command("JSON.SET", "k", "$", "[" * 10**5), "128 levels"),
        (lambda docs: docs.client.execute_command("JSON.SET", "k", "$", "1e999"), "finite"),
    ],
)
def test_a_refused_command_changes_nothing(docs, call, message):
    docs.client.set("text", 1)
    with pytest.raises(ResponseError, match=message):
        call(docs)
    assert (docs.get("k"), docs.client.dbsize()) == (DOCUMENT, 2)


def test_the_deepest_document_works(docs):
    docs.set("k", "$", nested(128))
    assert len(docs.get("k", "$..*")) == 127
    assert docs.client.copy().json().get("k") == nested(128)


def test_it_is_a_key_like_any_other():
    r = zset.Store(clock=lambda: 0)
    r.json().set("k", "$", DOCUMENT), r.set("text", 1), r.expire("k", 9), r.copy("k", "twin")
    with r.pipeline() as pipe, pytest.raises(zset.store.WatchError):
        pipe.watch("k"), r.json().set("k", "$.b.a", 0), pipe.execute()
    assert r.json().mget(["k", "twin", "text", "none"], "b.a") == [0, "x", None, None]
    assert (r.ttl("k"), r.type("k")) == (9, b"ReJSON-RL")
    assert sorted(r.scan_iter(_type="ReJSON-RL")) == [b"k", b"twin"]
    assert r.execute_command("JSON.GET", "k", "$.a") == b"[1]"
    before = r.nbytes
    r.json().set("k", "$.big", ["x" * 10_000])
    assert r.nbytes > before + 10_000


def test_pipelines_and_codecs():
    r = zset.Store()
    pipe = r.pipeline()
    assert pipe.json().set("k", "$", {"a": np.arange(2), "b": np.float32(0.5)}) is pipe
    assert pipe.json().get("k").execute() == [True, {"a": [0, 1], "b": 0.5}]
    exact = r.json(decoder=json.JSONDecoder(parse_float=Decimal))
    assert repr(exact.pipeline().get("k", "b").exists("k").execute()) == "[Decimal('0.5'), 1]"


def test_random_edits_against_plain_values():
    chance, docs, model = random.Random(0), zset.Store().json(), {}
    docs.set("k", "$", model)
    for _ in range(1500):
        parent, path, key = None, "$", None
        value = model
        while isinstance(value, (dict, list)) and value and chance.randrange(5):
            key = chance.choice(list(value) if isinstance(value, dict) else range(-len(value), 0))
            parent, value, path = value, value[key], f"{path}[{json.dumps(key)}]"
        new = copy.deepcopy(chance.choice([1, 0.5, "s", None, [], {}, [1, {"a": []}]]))
        if parent is not None and not chance.randrange(5):
            assert docs.delete("k", path) == 1
            del parent[key]
            assert docs.set("k", "$", {}, nx=True) is (None if model else True)
        elif isinstance(value, dict):
            name = chance.choice(["a", "0", "a.b", "é ']", "", "$"])
            assert docs.set("k", f"{path}[{json.dumps(name)}]", new)
            value[name] = new
        elif isinstance(value, list):
            value.append(new)
            assert docs.arrappend("k", path, new) == [len(value)]
        elif isinstance(value, (int, float)):
            parent[key] += 2
            assert docs.numincrby("k", path, 2) == [parent[key]]
        assert docs.get("k") == model


@pytest.mark.parametrize("module", ["json", "ts"])
def test_each_method_has_the_arguments_of_redis_py_or_says_that_it_is_missing(module):
    ours, theirs = getattr(zset.Store(), module)(), getattr(redis.Redis(), module)()
    names = [name for name in dir(type(theirs)) if not name.startswith(("_", "json"))]
    assert len(names) > 15
    for name in names:
        method = getattr(ours, name)
        if "Not supported" in method.__doc__:
            with pytest.raises(UnsupportedCommandError, match=rf"{module}\(\).{name}"):
                method()
        else:
            expected = list(inspect.signature(getattr(theirs, name)).parameters)
            arguments = list(inspect.signature(method).parameters)
            if redis.VERSION < (8,):  # It lacks the last arguments of a few methods.
                del arguments[len(expected) :]
            assert arguments == expected


def test_a_value_may_have_white_space_round_it_and_nothing_else():
    r = zset.Store()
    for text in "[1]", " [1]", "[1]\n", "\t[1] ":
        assert r.execute_command("JSON.SET", "a", "$", text)
        assert r.json().get("a") == [1]
    for text in "", " ", "[2]x", "[2] 3", "\f[2]", "[2]\f":
        with pytest.raises(zset.store.ResponseError, match="expected a JSON value"):
            r.execute_command("JSON.SET", "a", "$", text)
    assert r.json().get("a") == [1]


def test_a_legacy_path_may_start_with_a_dollar(docs):
    docs.set("k", "$", {"$schema": "u", "schema": "keep", "a": {"$ref": 1}})
    assert (docs.get("k", "$schema"), docs.get("k", "$.a.$ref")) == ("u", [1])
    assert (docs.delete("k", "$schema"), docs.objkeys("k")) == (1, ["schema", "a"])


@pytest.mark.parametrize("name", ["_id", "in", "null", "true", "and", "contains", "a-b", "é"])
def test_any_name_may_follow_dots(docs, name):
    docs.set("k", "$", [{name: 1, "x": {name: 2}}, {name: f"a.{name}"}])
    assert docs.get("k", f"$..{name}") == [1, 2, f"a.{name}"]
    assert docs.get("k", f"$[?@.x.{name} > 1.5].{name}") == [1]
    assert docs.get("k", f"$[?@.{name} == 'a.{name}']") == [{name: f"a.{name}"}]


def test_filters_keep_types_apart(docs):
    docs.set("k", "$", [{"0": 5}, [5], True, 1])
    assert (docs.get("k", "$[?@[0]==5]"), repr(docs.get("k", "$[?@ > 0]"))) == ([[5]], "[1]")


@pytest.mark.parametrize(
    "path", ["$" + "..*" * 6, "$" + "[0,0]" * 60, "$..[?@..[?@..[?@..[?@..x]]]]"]
)
def test_a_path_that_would_take_for_ever_is_refused(path):
    docs = zset.Store().json()
    docs.set("k", "$", nested(100))
    with pytest.raises(ResponseError, match="100,000 steps"):
        docs.get("k", path)


def test_the_limit_on_a_path_grows_with_the_document(monkeypatch):
    monkeypatch.setattr(zset.paths, "FREE_STEPS", 10)
    docs = zset.Store().json()
    docs.set("k", "$", [{"a": {"b": number}} for number in range(500)])
    assert docs.get("k", "$..a..b") == list(range(500))


def test_merge_mset_and_clear(docs):
    assert docs.merge("k", "$", {"a": None, "b": {"list": 1, "new": {"x": None}}, "c": 2})
    assert docs.merge("k", "$.d", [None]) and docs.merge("new", "$", {"a": 1})
    assert docs.get("k") == {"b": {"a": "x", "list": 1, "new": {}}, "c": 2, "d": [None]}
    assert docs.mset([("k", "$.c", {}), ("k", "$.c.n", 1), ("third", "$", 3), ("new", "$.a", 2)])
    assert docs.mget(["k", "new", "third"], "$..n") == [[1], [], []]
    assert (docs.clear("k", "$.b.*"), docs.clear("k", "$..*"), docs.get("new", "a")) == (1, 3, 2)
    assert docs.get("k") == {"b": {}, "c": {}, "d": []}


def test_arrays_within_arrays_are_each_changed_once(docs):
    docs.set("k", "$", {"a": [[1, 2], [3]]})
    assert docs.arrinsert("k", "$..*", 0, 0) == [3, 3, 2, None, None, None]
    assert docs.get("k", "a") == [0, [0, 1, 2], [0, 3]]
    assert docs.arrtrim("k", "$.a[*]", 1, -1) == [None, 2, 1]
    assert [docs.arrindex("k", "a", value) for value in ([3], [3.0], False, 0)] == [2, -1, -1, 0]


def test_arrays_of_floats_may_be_rounded(docs):
    for fpha, rounded in ("FP16", 3.14), ("BF16", 3.140625), ("FP32", 3.1415927), ("fp64", np.pi):
        assert docs.set("k", "$", {"a": [np.pi], "mixed": [np.pi, 1]}, fpha=fpha)
        assert docs.get("k") == {"a": [rounded], "mixed": [np.pi, 1]}


def test_text_is_laid_out_and_not_escaped():
    r, value = zset.Store(decode_responses=True), {"é": [1, {}], "b": {"c": None}}
    r.json().set("k", "$", value)
    text = r.execute_command("JSON.GET", "k", "INDENT", "  ", "NEWLINE", "\n", "SPACE", " ")
    assert text == json.dumps(value, indent=2, ensure_ascii=False)


@pytest.mark.parametrize("protocol", [None, 2])
@pytest.mark.parametrize("decode", [False, True])
def test_the_methods_reply_as_redis_py_does_through_a_client(protocol, decode, no_sockets):
    ours = zset.Store(decode).json()
    theirs = zset.Store().client(decode_responses=decode, protocol=protocol).json()
    names = "type", "clear", "toggle", "strlen", "objlen", "objkeys", "arrlen", "arrpop"
    calls = [(name,) for name in names]
    calls += [("numincrby", 2), ("arrindex", 2.5), ("arrinsert", 1, "x"), ("arrtrim", 1, 2)]
    calls += [("arrappend", 1), ("merge", {"z": 1}), ("get",), ("delete",)]
    for name, *more in calls:
        for path in ".", "$", ".a", "$.a", "b.a", "$.b.*", "b.list", "b.list[3]", "$.x", ".x":
            replies = []
            for docs in ours, theirs:
                docs.set("k", "$", DOCUMENT)
                replies.append(
                    plain([outcome(getattr(docs, name), "k", path, *more), docs.get("k")])
                )
            assert replies[0] == replies[1], (name, path)
