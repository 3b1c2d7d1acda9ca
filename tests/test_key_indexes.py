"""LexIndex and CompositeIndex."""

import math
import random
import re
from datetime import date, datetime, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import zset
from models import page, within
from zset import Prefix, Range

ID_KINDS = pytest.mark.parametrize("name", [lambda n: n - 300, str], ids=["int", "str"])


def text(rng):
    return "".join(rng.choices("\0\1aÿ", k=rng.randrange(4)))


def options(rng):
    limit = rng.choice([None, 0, 3, 50])
    return {"reverse": rng.random() < 0.5, "offset": rng.choice([0, 0, 2, 30]), "limit": limit}


def change(index, model, rng, name, make):
    ids = [name(rng.randrange(600)) for _ in range(rng.choice([1, 5, 20, 100]))]
    if rng.random() < 0.3:
        assert index.remove(ids) == sum(model.pop(id, 0) != 0 for id in ids)
    elif len(ids) == 1:
        index[ids[0]] = model[ids[0]] = make()
    else:
        values = [make() for _ in ids]
        index.add(values, ids)
        model.update(zip(ids, values))
    index._check()


@ID_KINDS
@pytest.mark.parametrize("form", [str, lambda key: key.encode("latin-1")], ids=["text", "bytes"])
def test_lex_against_a_model(name, form, blocks):
    rng, index, model = random.Random(1), zset.LexIndex(), {}
    for _ in range(150):
        change(index, model, rng, name, lambda: form(text(rng)))
        ordered = sorted(model.items(), key=lambda item: item[::-1])
        assert list(index.items()) == ordered
        low, high, paging = form(text(rng)), rng.choice([None, form(text(rng))]), options(rng)
        ends = rng.random() < 0.5, rng.random() < 0.5
        found = [item for item in ordered if within(item[1], low, high, ends)]
        assert index.range(low, high, ends, keys=True, **paging) == page(found, **paging)
        assert index.count(low, high, ends) == len(found)
        found = [id for id, key in ordered if key.startswith(low)]
        assert index.prefix(low, **paging) == page(found, **paging)
        assert index.count_prefix(low) == len(found)


def matches(cell, condition):
    if isinstance(condition, list):
        return any(matches(cell, one) for one in condition)
    if isinstance(condition, Range):
        return cell is not None and within(cell, condition.low, condition.high, condition.inclusive)
    if isinstance(condition, Prefix):
        return cell is not None and cell.startswith(condition.text)
    return cell == condition


@ID_KINDS
def test_composite_against_a_model(name, blocks):
    rng, model = random.Random(2), {}
    index = zset.CompositeIndex({"a": int, "b": str, "c": Decimal})
    makers = {
        "a": lambda: rng.choice([-300, -1, 0, 1, 255, 2**70]),
        "b": lambda: text(rng),
        "c": lambda: Decimal(rng.randrange(-9, 9)) / 4,
    }

    def cell(column):
        return None if rng.random() < 0.1 else makers[column]()

    def bound(column):
        odd = column == "a" and rng.random() < 0.3
        return rng.choice([0.5, -math.inf, math.inf, 1.0]) if odd else cell(column)

    def condition(column):
        kind = rng.random()
        if kind < 0.2:
            return [condition(column) for _ in range(rng.randrange(4))]
        if kind < 0.6:
            return Range(bound(column), bound(column), (rng.random() < 0.5, rng.random() < 0.5))
        return Prefix(text(rng)[:2]) if column == "b" and kind < 0.8 else bound(column)

    def flat(one):
        return [x for part in one for x in flat(part)] if isinstance(one, list) else [one]

    for _ in range(80):
        change(index, model, rng, name, lambda: tuple(map(cell, "abc")))
        ordered = sorted(model, key=lambda id: ([(x is not None, x) for x in model[id]], id))
        assert list(index.items()) == [(id, model[id]) for id in ordered]
        for _ in range(12):
            where = {column: condition(column) for column in rng.sample("abc", rng.randrange(4))}
            where = {k: flat(one) if isinstance(one, list) else one for k, one in where.items()}
            found = [
                id
                for id in ordered
                if all(matches(model[id]["abc".index(k)], one) for k, one in where.items())
            ]
            paging = options(rng)
            assert index.count(where) == len(found)
            first = index.find(where, **paging)
            assert first == page(found, **paging)
            if first:
                rest = page(found, paging["reverse"], paging["offset"] + len(first))
                assert index.find(where, paging["reverse"], after=first.cursor) == rest


def test_room_56_at_10_to_30():
    products = zset.CompositeIndex({"room": int, "price": Decimal})
    products.update({90: (56, Decimal("28.44")), 832: (34, 11), 7: (56, 30.01)})
    assert products.find({"room": 56, "price": Range(10, 30)}) == [90]
    assert products.find({"price": 28.44}) == products.find({"price": Range(28.44, 28.44)}) == [90]
    products[90] = {"price": 31, "room": 56}
    assert products.find({"room": 56}) == [7, 90]


def test_paging_survives_changes():
    index = zset.CompositeIndex({"n": int}, [(n,) for n in range(10)])
    first = index.find(limit=3)
    assert re.fullmatch(r"[\w-]+", first.cursor)
    index.remove([1, 2, 3])
    index.update({20: (-1,), 21: (2,)})
    assert index.find(limit=3, after=first.cursor) == [21, 4, 5]
    assert index.find({"n": 99}).cursor is None
    for cursor in (first.cursor[1:], first.cursor[:-2], "", "é"):
        with pytest.raises(ValueError, match="not a cursor"):
            index.find(after=cursor)
    with pytest.raises(ValueError, match="not a cursor"):
        zset.CompositeIndex({"n": str}).find(after=first.cursor)


def test_a_dataframe_is_read_by_column():
    frame = pd.DataFrame(
        {
            "unused": [[], []],
            "when": pd.to_datetime(["2020-01-01 12:00Z", None]),
            "day": pd.to_datetime(["2020-01-01", None]),
            "price": np.array([28.44, np.nan], np.float32),
            "big": pd.array([2**60 + 1, None], "Int64"),
            "room": [56, np.nan],
            "tag": pd.Categorical(["a", None]),
            "ok": pd.array([True, None], "boolean"),
        },
    ).set_axis([70, 80])
    columns = {"room": int, "big": int, "price": Decimal, "tag": str, "ok": bool}
    index = zset.CompositeIndex({**columns, "day": date, "when": datetime}, frame)
    noon = datetime(2020, 1, 1, 12, tzinfo=timezone.utc)
    assert index[0] == (56, 2**60 + 1, Decimal("28.44"), "a", True, noon.date(), noon)
    assert index[1] == (None,) * 7
    assert index.find({"price": None}) == [1]
    assert index.find({"day": Range(datetime(2019, 12, 31, 12), np.datetime64("20000"))}) == [0]
    with pytest.raises(ValueError, match="zone"):
        index.find({"when": Range(datetime(2020, 1, 1))})
    with pytest.raises(ValueError, match="zone"):
        index.copy()[2] = (*[None] * 6, datetime(2020, 1, 1))
    with pytest.raises(ValueError, match="no column 'room'"):
        index.add(frame.drop(columns="room"))


def test_bad_input_changes_nothing():
    index, names = zset.CompositeIndex({"a": int, "b": str}, [(1, "x")]), zset.LexIndex(["x"])
    for error, message, call in [
        (TypeError, "column 'b', row 1", lambda: index.add([(2, "y"), (3, 4)])),
        (ValueError, "row 1: expected 2", lambda: index.add([(2, "y"), (3,)])),
        (ValueError, "no column 'c'", lambda: index.find({"c": 1})),
        (TypeError, "column 'a'", lambda: index.find({"a": Prefix("1")})),
        (ValueError, "NaN", lambda: index.count({"a": Range(math.nan)})),
        (ValueError, "limit", lambda: index.find(limit=-1)),
        (TypeError, "holds str", lambda: names.add([b"y"])),
        (TypeError, "holds str", lambda: names.prefix(b"y")),
        (TypeError, "row 1", lambda: names.add(["y", 5])),
        (ValueError, "row 1: .*missing", lambda: names.add(pd.Series(["y", None]))),
        (TypeError, "not str", lambda: names.add("abc")),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert (index, names) == ({0: (1, "x")}, {0: "x"})


def test_rows_that_start_alike_are_read_back_exactly():
    rng = random.Random(0)
    texts = [None, "", "\0", "\1", "a", "ab", "eight...", "eight...\0", "é", "šé", "€", "é" * 70]
    model = {
        id: (rng.choice(texts), rng.choice([None, 0, 256, 257]), rng.choice(texts))
        for id in range(2000)
    }
    index = zset.CompositeIndex({"a": str, "b": int, "c": str})
    index.update(model)
    ids, rows = index.to_arrays()
    assert dict(zip(ids.tolist(), rows)) == dict(index.items()) == model
    assert dict(reversed(index.items())) == model


def test_text_is_decoded_as_python_decodes_it():
    rng = random.Random(0)
    for _ in range(5000):
        data = bytes(rng.choices(b"a\x7f\x80\xbf\xc1\xc2\xc3\xdf\xe0\xed", k=rng.randrange(5)))
        data = rng.choice([b"", b"a" * 126]) + data
        blob = np.frombuffer(data + b"\x80", np.uint8)[:-1], np.array([len(data)])
        try:
            expected = data.decode(errors="surrogatepass")
        except UnicodeDecodeError:
            with pytest.raises(UnicodeDecodeError):
                zset._core.split_texts(*blob, True)
        else:
            assert zset._core.split_texts(*blob, True) == [expected]
