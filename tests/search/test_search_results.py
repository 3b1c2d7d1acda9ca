"""Facets, several sort keys, times, and the values that tags and hashes may have."""

import enum
import pickle
import random
import uuid
from collections import Counter
from datetime import date, datetime, time, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import zset

FIXTURES = Path(__file__).parent.parent / "fixtures" / "v1"
FIELDS = {"g": zset.Tag(), "n": zset.Numeric(), "t": zset.Text(), "at": zset.Time()}
PARIS, NOON = ZoneInfo("Europe/Paris"), datetime(2024, 5, 1, 12)


def listed(value):
    return [] if value is None else value if isinstance(value, list) else [value]


@pytest.mark.parametrize("count", [0, 12, 400])
def test_facets_and_sort_keys_against_a_scan(count):
    chance = random.Random(count)
    values = {"g": [*"abcd"], "n": [-1.5, 0, 2], "t": ["x", "x y", "z"]}
    values["at"] = [NOON + timedelta(days=n) for n in range(3)]
    documents = [
        {
            name: chance.choice([None, *some, chance.choices(some, k=2)][: 5 if name == "t" else 9])
            for name, some in (values | {"t": [*values["t"], "z z"]}).items()
        }
        for _ in range(count)
    ]
    index = zset.SearchIndex(FIELDS, documents)
    for _ in range(40):
        query, fits = chance.choice(
            [("*", bool), ("@g:{a|b}", lambda d: {*listed(d["g"])} & {*"ab"})]
        )
        expected = [id for id, document in enumerate(documents) if fits(document)]
        names, descending = chance.sample(list(FIELDS), chance.randint(1, 3)), chance.random() < 0.3
        keys = [chance.choice(["", "-"]) + name for name in names]
        for name, key in zip(names[::-1], keys[::-1]):
            having = [id for id in expected if documents[id][name] is not None]
            backward = (key != name) != descending
            having.sort(key=lambda id: listed(documents[id][name])[0], reverse=backward)
            expected = having + [id for id in expected if documents[id][name] is None]
        offset, limit = chance.choice([0, 3, 999]), chance.choice([0, 1, 10, None])
        found = index.search(query, None, keys, descending, offset, limit, facets=names)
        assert found.ids == expected[offset:][:limit]
        for name in names:
            counts = Counter(value for id in expected for value in {*listed(documents[id][name])})
            assert list(found.facets[name].items()) == sorted(
                counts.items(), key=lambda x: (-x[1], x)
            )


def test_nearest_gives_its_k_and_sorts_with_other_keys():
    documents = [{"v": [n], "g": "ab"[n % 2]} for n in range(80)]
    index, query = (
        zset.SearchIndex({"v": zset.Vector(1), "g": zset.Tag()}, documents),
        "*=>[KNN 50 @v $v AS d]",
    )
    assert index.search(query, {"v": [0]}).ids == [*range(50)]
    found = index.search(query, {"v": [0]}, ["g", "-d"], limit=2, facets="g")
    assert (found.ids, found.scores, found.facets) == (
        [48, 46],
        [48**2, 46**2],
        {"g": {"a": 25, "b": 25}},
    )
    assert index.search(query, {"v": [0]}, "-d", limit=1).ids == [49]
    assert [row["g"] for row in index.aggregate("*", "g", sort_by="-g")] == ["b", "a"]
    for options in {"sort_by": ["g", "-x"]}, {"facets": ["x"]}:
        with pytest.raises(ValueError, match="no field 'x'"):
            index.search("*", **options)


def test_times():
    values = [
        date(2024, 5, 1),
        NOON.replace(tzinfo=PARIS),
        "2024-05-01T12:30:00.5+02",
        np.datetime64("2024-05-01T11"),
        pd.Timestamp("2024-05-01T12:00:00.000001Z"),
        [datetime.max, datetime.min],
        np.datetime64("NaT", "s"),
    ]
    index = zset.SearchIndex(FIELDS, [{"at": value} for value in values])
    assert index.search("*", sort_by="-at").ids == [5, 4, 3, 2, 1, 0, 6]

    def ids(query, **params):
        return index.search(query, params).ids

    ten = datetime(2024, 5, 1, 10, tzinfo=timezone.utc)
    assert (
        ids("@at:[$a $b]", a=ten, b=NOON) == ids("@at:[2024-05-01T10:00Z $b]", b=NOON) == [1, 2, 3]
    )
    assert (ids("@at:[($a +inf]", a=NOON), ids("@at==$a", a="2024-05-01")) == ([4, 5], [0])
    assert ids("@at>$a", a=np.datetime64("2024-05-01T12:00:00.000000999")) == [4, 5]
    assert (ids("@at:[-inf ($a]", a=np.datetime64("2024")), ids("ismissing(@at)")) == ([5], [6])
    assert index.aggregate("@at:[$a $a]", reduce={"m": ("max", "at")}, params={"a": ten}) == [
        {"m": values[1]}
    ]
    for wrong in 1714564800, "May", "2024-13-01", np.datetime64("2024-05-01T12:00:00.000000001"):
        with pytest.raises((TypeError, ValueError), match="field 'at'"):
            index[9] = {"at": wrong}
    with pytest.raises(TypeError, match="expected a time"):
        ids("@at>$a", a=5)
    fine = zset.SearchIndex(
        {"at": zset.Time("ns")}, pd.DataFrame({"at": pd.to_datetime([2, 1, None])})
    )
    assert pickle.loads(pickle.dumps(fine)).search("@at<1970-01-01T00:00:00.000000002").ids == [1]


def test_a_zone_comes_back_as_it_was(tmp_path):
    twice = datetime(2024, 10, 27, 2, 30, tzinfo=PARIS)
    times = [twice, twice.replace(fold=1), twice.replace(month=3, day=31), time(9, tzinfo=PARIS)]
    index = zset.SearchIndex({}, [{"times": times}])
    index.save(tmp_path / "saved")
    for held in index, zset.load(tmp_path / "saved"):
        assert repr(held[0]["times"]) == repr(times)


class Colour(str, enum.Enum):
    RED = "red"


class Folded(str):
    __hash__ = str.__hash__

    def __eq__(self, other):
        return self.lower() == other.lower()


def test_tags_that_are_not_plain_text():
    tags = [567, np.int16(567), 567.0, "567", 1.5, uuid.UUID(int=1), Colour.RED, [np.str_("red")]]
    index = zset.SearchIndex(FIELDS, [{"g": tag} for tag in tags])
    for tag, expected in (567, [0, 1, 2, 3]), (1.5, [4]), (tags[5], [5]), (Colour.RED, [6, 7]):
        assert index.search("@g:{$g}", {"g": tag}).ids == expected
    assert (index.search("@g:{567}").total, index[0], type(index[6]["g"])) == (4, {"g": 567}, str)
    for call in (
        lambda: index.add([{"g": Folded("red")}]),
        lambda: index.add([{"g": ["a", Folded("red")]}]),
        lambda: index.search("@g:{$g}", {"g": [Folded("red")]}),
    ):
        with pytest.raises(TypeError, match="Folded has its own equality"):
            call()


def test_an_empty_value_in_a_hash_is_missing():
    r, index = zset.Store(), zset.SearchIndex(FIELDS | {"home": zset.Geo(), "v": zset.Vector(2)})
    index.follow(r)
    r.hset("a", mapping=dict.fromkeys(index.fields, ""))
    r.hset("b", mapping={"n": "old"})
    r.hset("c", mapping={"at": "2024-05-01 12:00:00"})
    found = index.search('ismissing(@n) ismissing(@at) ismissing(@home) ismissing(@v) @t:""')
    assert (found.documents, list(index.rejected)) == ([dict.fromkeys(index.fields, "")], ["b"])
    assert index.search("@at==$a", {"a": NOON}).documents == [{"at": NOON}]


def test_combinations_of_values_are_limited():
    tags = [*map(str, range(100))]
    index = zset.SearchIndex(dict.fromkeys("abcd", zset.Tag()), [dict.fromkeys("abcd", tags)])
    assert len(index.aggregate("*", ["a", "b"])) == 10_000
    with pytest.raises(ValueError, match="limit of 10,006,416"):
        index.aggregate("*", [*"abcd"])
    index[0] = {name: [*map(str, range(1001))] for name in "ab"}
    with pytest.raises(ValueError, match="limit of 1,000,000"):
        index.aggregate("*", ["a", "b"])


def test_what_was_saved_under_earlier_rules_is_indexed_again():
    pickled = pickle.loads((FIXTURES / "text.pickle").read_bytes())
    files = [
        zset.load(FIXTURES / f"{n}.zset") for n in ("Autocomplete-spellings", "SearchIndex-words")
    ]
    for words, index in pickled, files:
        assert len(words) == len(index) == 15
        assert [words[document["t"]] for document in index.values()][:4] == [5, 4, 3, 7]
        for query, text in (
            ("wifi", "Wi-Fi router"),
            ("c#", "C#"),
            ("15", "١٥"),
            ("oquill", "O'Quill"),
        ):
            assert [text for text, _ in words.complete(query)] == [text]
            assert [one["t"] for one in index.search(query).documents] == [text]
        assert "C" not in words


def test_files_with_the_later_options_open():
    words, index = (
        zset.load(FIXTURES / f"{n}.zset") for n in ("Autocomplete-fold", "SearchIndex-shop")
    )
    assert (words.normalize, words["banana"]) == (zset.fold, 2)
    index.set_tokenizer("code", str.split)
    found = index.search("yoghurt @code:A/1 @at>2024-01-01 @size:{567}")
    assert repr(found.documents[0]["at"]) == repr(NOON.replace(tzinfo=PARIS))
