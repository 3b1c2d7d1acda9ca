import datetime
import importlib
import math
import random
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import zset

ZONE = datetime.timezone(datetime.timedelta(hours=2))

# Each with a value, from a number, in a form other than the one that the index gives back.
KINDS = {
    "numbers": (lambda: zset.NumericIndex(dtype="int64"), float),
    "days": (lambda: zset.NumericIndex(dtype="M8[ns]"), lambda n: datetime.date(2020, 1, n + 1)),
    "zoned": (zset.NumericIndex, lambda n: datetime.datetime(2020, 1, n + 1, tzinfo=ZONE)),
    "points": (lambda: zset.SpatialIndex(dims=2, period=3), lambda n: np.array([n, 0.1])),
    "places": (zset.GeoIndex, lambda n: [n + 200, 0.1]),
    "texts": (zset.LexIndex, str),
    "rows": (lambda: zset.CompositeIndex({"a": Decimal, "b": str}), lambda n: [n / 10, None]),
    "scores": (zset.SortedSet, Decimal),
    "board": (lambda: zset.Leaderboard("dense"), float),
    "dict": (dict, int),
}


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(importlib.import_module("zset.patterns.reconcile"), "PAGE", 7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("some", [False, True])
def test_against_set_arithmetic(kind, some):
    rng, (make, value) = random.Random(kind), KINDS[kind]
    everyone = [f"id{number}" for number in range(90)]
    held, true = ({id: rng.randrange(3) for id in rng.sample(everyone, 60)} for _ in range(2))
    index, source = make(), {id: value(number) for id, number in true.items()}
    index.update({id: value(number) for id, number in held.items()})
    ids = rng.choices(everyone, k=50) if some else None

    def differences(among):
        return [
            sorted(among & (true.keys() - held)),
            sorted(id for id in among & true.keys() & held.keys() if true[id] != held[id]),
            sorted(among & (held.keys() - true)),
        ]

    checked = set(ids or everyone)
    for repair in False, True:
        report = zset.reconcile(index, source, ids, repair)
        assert report
        assert list(map(sorted, report)) == differences(checked)
    assert not zset.reconcile(index, source, ids)
    assert list(map(sorted, zset.reconcile(index, source))) == differences(set(everyone) - checked)


def test_other_sources():
    index = zset.NumericIndex([1, 2**60 + 1, 3])
    series = pd.Series([1, 2**60 + 2, 4], index=[0, 1, 7])
    assert repr(zset.reconcile(index, series)) == "Report(missing=[7], stale=[1], orphaned=[2])"
    assert not zset.reconcile(index, index, repair=True)
    source = defaultdict(int)
    assert zset.reconcile(index, source, np.array([0, 9])) == ([], [], [0])
    assert not source


def test_a_report_lists_values_that_the_index_cannot_hold():
    source = {0: 1.5, 1: 2, 2: None, "a": 1}
    assert zset.reconcile(zset.NumericIndex([1, 2]), source) == ([2, "a"], [0], [])


def test_pages_agree_on_what_an_empty_index_will_hold():
    index = zset.NumericIndex()
    with pytest.raises(ValueError, match="dtype="):
        zset.reconcile(index, dict(enumerate([2**53 + 1] * 20 + [0.5])), repair=True)
    assert len(index) == 0


def test_terms_are_not_ids():
    with pytest.raises(TypeError, match="Autocomplete"):
        zset.reconcile(zset.Autocomplete(), {})


def test_a_repair_writes_what_the_source_holds_by_then():
    class Moving(dict):
        def __contains__(self, id):
            found = super().__contains__(id)
            self[id] = 9
            return found

    index = zset.SortedSet({"a": 1})
    assert zset.reconcile(index, Moving(), repair=True).orphaned == ["a"]
    assert dict(index) == {"a": 9}


@pytest.mark.parametrize(
    ("error", "message", "source", "ids"),
    [
        (ValueError, r"source\[99\]", dict.fromkeys(range(30), 5) | {99: math.nan}, None),
        (TypeError, r"source\['a'\]", {0: 5, "a": 1}, None),
        (TypeError, "source", [1, 2], None),
        (TypeError, "ids", {}, "ab"),
    ],
)
def test_bad_input_changes_nothing(error, message, source, ids):
    index = zset.NumericIndex([1.5, 2.5])
    with pytest.raises(error, match=message):
        zset.reconcile(index, source, ids, repair=True)
    assert dict(index) == {0: 1.5, 1: 2.5}
