"""Each kind of id, in every class that has ids."""

import enum
import pickle
import random
from datetime import datetime, timezone
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import zset
from kinds import KINDS, add, looked_up

FIXTURES = Path(__file__).parent / "fixtures" / "v1"
NO_UINT = 2**64 - 1

OTHERS = {
    "Leaderboard": (lambda **options: zset.Leaderboard("dense", **options), lambda n: n % 17),
    "SearchIndex": (
        lambda **options: zset.SearchIndex({"n": zset.Numeric()}, **options),
        lambda n: {"n": n},
    ),
}
# The nth id of a type. They are spread over its whole range, and the first is 0.
NAMES = {
    np.uint64: lambda n: n * 0x9E3779B97F4A7C15 % 2**64,
    UUID: lambda n: UUID(int=n * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128),
}
SAVED_IDS = {np.uint64: [2**64 - 2, 0, 2**63], UUID: [UUID(int=2**128 - 1), UUID(int=0)]}

every_class = pytest.mark.parametrize("kind", [*KINDS, *OTHERS])
every_type = pytest.mark.parametrize("id_type", NAMES)


class Folded(str):
    def __eq__(self, other):
        return isinstance(other, Folded) and self.lower() == other.lower()

    def __hash__(self):
        return hash(self.lower())


def maker(kind):
    return KINDS.get(kind) or OTHERS[kind]


def filled(kind, ids, **options):
    make, value = maker(kind)
    index, model = make(**options), {id: value(n) for n, id in enumerate(ids)}
    index.update(model)
    return index, model


def same(found, wanted):
    return np.array_equal(found, wanted) if isinstance(found, np.ndarray) else found == wanted


@every_class
@every_type
def test_it_agrees_with_a_dict(kind, id_type):
    name, value, dice = NAMES[id_type], maker(kind)[1], random.Random(1)
    index, model = filled(kind, map(name, range(40)))
    for step in range(60):
        ids = [name(dice.randrange(80)) for _ in range(dice.choice([1, 3, 30]))]
        batch = np.array(ids, id_type) if step % 2 else ids
        values = [value(dice.randrange(500)) for _ in ids]
        if step % 5 == 0:
            assert add(index, values, batch).tolist() == ids
            model.update(zip(ids, values))
        elif step % 5 == 1:
            assert index.remove(batch) == len(model.keys() & ids)
            model = {id: held for id, held in model.items() if id not in ids}
        elif step % 5 == 2:
            index[batch[0]] = model[ids[0]] = values[0]
        elif step % 5 == 3:
            assert index.pop(batch[0], None) == model.pop(ids[0], None)
        else:
            add(index, values, batch, existing_only=True)
            model.update(pair for pair in zip(ids, values) if pair[0] in model)
        assert [(id in index, index.get(id)) for id in ids[:3]] == [
            (id in model, model.get(id)) for id in ids[:3]
        ]
    if kind != "SearchIndex":
        index._check()
    assert index.id_type is id_type and id_type.__name__ in repr(index)
    assert dict(index.items()) == model == index.copy() == pickle.loads(pickle.dumps(index.copy()))
    ids = index.to_arrays()[0]
    assert ids.dtype == np.dtype(id_type) and ids.tolist() == list(index)
    assert same(looked_up(index, ids), [model[id] for id in index])
    for absent in name(81), name(82):
        with pytest.raises(KeyError) as error:
            index.lookup([ids[0], absent])
        assert error.value.args == (absent,)
    for stranger in -1, NO_UINT, zset.MISSING, 2**70, None, name(81), f"{int(ids[0]):032x}":
        assert stranger not in index and index.pop(stranger, 5) == 5
    id, popped = index.popitem()
    assert model.pop(id) == popped and index == model


@every_class
@every_type
def test_an_id_of_another_kind_changes_nothing(kind, id_type):
    index, model = filled(kind, SAVED_IDS[id_type], id_type=id_type)
    value = maker(kind)[1](0)
    strangers = [-1, NO_UINT, 2**64, "a", UUID(int=1) if id_type is np.uint64 else 1]
    for stranger in strangers:
        with pytest.raises((TypeError, ValueError)):
            index[stranger] = value
        for ids in [stranger], [*model, stranger], np.array([stranger]):
            with pytest.raises((TypeError, ValueError)):
                add(index, [value] * len(ids), ids)
    with pytest.raises(TypeError, match=f"holds {id_type.__name__} .*, not str"):
        index.remove(["a"])
    assert index == model


@every_class
def test_integers_of_either_sign(kind):
    signed, value = filled(kind, [-1, 5])[0], maker(kind)[1](0)
    with pytest.raises(ValueError, match=r"beyond int64.*id_type=numpy\.uint64"):
        signed[2**63] = value
    with pytest.raises(ValueError, match="row 1: -1 is negative"):
        filled(kind, [2**63, -1])
    with pytest.raises(KeyError, match=str(2**63 + 5)):
        signed.lookup([5, 2**63 + 5])
    assert NO_UINT not in signed and signed.remove(np.array([NO_UINT], np.uint64)) == 0
    unsigned = maker(kind)[0]()
    unsigned[2**63] = unsigned[5] = value
    assert signed.remove([-1, 2**63, None]) == unsigned.remove([-1, 2**63, None]) == 1
    assert list(signed) == list(unsigned) == [5] and unsigned.id_type is np.uint64
    small = maker(kind)[0]()
    add(small, [value], np.array([5], np.uint64))
    assert small.id_type is int


@pytest.mark.parametrize("kind", ["NumericIndex", "LexIndex", "SearchIndex"])
def test_omitted_uint64_ids_count_up(kind):
    index, value = filled(kind, [4], id_type=np.uint64)[0], maker(kind)[1](0)
    for twin in pickle.loads(pickle.dumps(index.copy())), index:
        ids = twin.add([value] * 2)
        assert (ids.tolist(), ids.dtype, sorted(twin)) == ([5, 6], np.uint64, [4, 5, 6])
    index[NO_UINT - 1] = value
    with pytest.raises(ValueError, match="ids must be given"):
        index.add([value] * 3)


@every_type
def test_results_have_the_kind_of_the_ids(id_type):
    ids = [*map(NAMES[id_type], range(6))]
    missing = None if id_type is UUID else NO_UINT
    points = zset.SpatialIndex([[n * n, 0] for n in range(6)], ids)
    found = points.nearest([[0, 0], [25, 0]], k=3, max_distance=9)
    assert found.ids.tolist() == [ids[:3], [ids[5], ids[4], missing]]
    assert same(points.lookup(found.ids, fill=-1)[1, :, 0], [25, 16, -1])
    assert points.nearest([0, 0], exclude=ids[0]).ids == ids[1]
    assert points.nearest([[0, 0]] * 2, exclude=found.ids).ids.tolist() == [ids[3], ids[0]]
    assert points.nearest([[0, 0]] * 2, exclude=[ids[:2], []]).ids.tolist() == [ids[2], ids[0]]
    assert points.nearest([0, 0], among=ids[3:]).ids == ids[3]
    assert points.nearest([99, 0], max_distance=1).ids == missing
    assert set(points.within([[0, 0]], 4)[0].tolist()) == set(ids[:3])
    assert sorted(points.pairs(3).ids.tolist()) == [sorted(ids[:2]), sorted(ids[1:3])]
    with pytest.raises(TypeError, match="needs int ids"):
        found.to_sparse()
    numbers, order = zset.NumericIndex([7] * 6, ids), sorted(ids)
    assert numbers.range(7, 7).tolist() == numbers.at(range(6)).tolist() == order
    assert (numbers.at(2), numbers.rank(order[2]), *numbers.rank(order[4:])) == (order[2], 2, 4, 5)
    assert numbers.pop_range(limit=2).tolist() == order[:2] and list(numbers) == order[2:]
    assert list(zset.LexIndex(["a"] * 6, ids).prefix("a")) == order
    assert [member for _, member, _ in filled("Leaderboard", ids)[0].top(2)] == ids[:3:-1]
    assert filled("SearchIndex", ids)[0].search("@n:[1 1]").ids == [ids[1]]
    members = zset.SortedSet(dict.fromkeys(ids, 0))
    assert members.range_by_lex(order[0], order[4], (False, True)) == order[1:5]
    assert zset.reconcile(numbers, dict.fromkeys(order[1:5], 7)) == ([order[1]], [], [order[5]])


@every_class
@every_type
def test_saved_files_open(kind, id_type, tmp_path):
    index, model = filled(kind, SAVED_IDS[id_type])
    index.save(tmp_path / "saved")
    kept = FIXTURES / f"{kind}-{id_type.__name__}.zset"
    for path in [tmp_path / "saved", kept][: 1 + (kind in ("NumericIndex", "SortedSet"))]:
        loaded = zset.load(path)
        assert (loaded.id_type, loaded) == (id_type, model)


@every_class
def test_a_whole_float_is_that_int(kind):
    index, model = filled(kind, [11.0, np.float32(13), -(2.0**53)])
    assert sorted(index) == [-(2**53), 11, 13] and {type(id) for id in index} == {int}
    assert 11.0 in index and index[13.0] == index.get(np.float64(13)) == model[13]
    assert 11.5 not in index and float("nan") not in index and float("inf") not in index
    kept, narrow = pd.Series([11, None, 13]).dropna(), np.array([2**24 + 2], np.float32)
    assert same(looked_up(index, kept), [model[11], model[13]])
    assert add(index, [model[11]] * 2, kept).dtype == np.int64
    for bad, error in (2.5, TypeError), (np.nan, ValueError), (2.0**53 + 2, ValueError):
        for ids in [1.0, bad], np.array([1, bad]):
            with pytest.raises(error, match="row 1"):
                add(index, [model[11]] * 2, ids)
    for call, ids in (index.remove, narrow), (index.lookup, [narrow]):
        with pytest.raises(ValueError, match="may have been rounded"):
            call(ids)
    assert index.remove(np.array([11, np.nan])) == 1 and len(index) == 2


def test_a_float_is_no_rank():
    for ranks in [0.0], [0, 1.0], np.zeros(1):
        with pytest.raises(TypeError, match="ranks must be integers"):
            zset.NumericIndex([1, 2]).at(ranks)
    with pytest.raises(IndexError):
        zset.NumericIndex([1, 2]).at([-1, 2**63])


@pytest.mark.parametrize("name", [int, str, *NAMES.values()])
def test_a_constructor_refuses_a_repeated_id(name):
    ids = [name(1), name(0), name(1)]
    for make in (
        lambda: zset.NumericIndex([1, 2, 3], iter(ids)),
        lambda: zset.SpatialIndex([[1], [2], [3]], ids),
        lambda: zset.GeoIndex(lon=[1, 2, 3], lat=[1, 2, 3], ids=ids),
        lambda: zset.LexIndex(["a", "b", "c"], ids),
        lambda: zset.CompositeIndex({"a": int}, [(1,), (2,), (3,)], ids),
        lambda: zset.SortedSet(members=ids, scores=[1, 2, 3]),
        lambda: zset.SortedSet(zip(ids, [1, 2, 3])),
        lambda: zset.SortedSet({ids[0]: 1}, members=ids[1:], scores=[2, 3]),
        lambda: zset.SearchIndex({}, [{}, {}, {}], ids),
    ):
        with pytest.raises(ValueError, match=f"row 2: .*{ids[0]}.* also the id of row 0"):
            make()


def test_text_with_its_own_equality_is_refused():
    class Colour(str, enum.Enum):
        RED = "red"

    class Plain(str):
        pass

    stores = [
        *(lambda text, kind=kind: filled(kind, [text])[0] for kind in [*KINDS, *OTHERS]),
        lambda text: zset.SortedSet().incr(text),
        lambda text: zset.LexIndex([text]),
        lambda text: zset.CompositeIndex({"a": str}, [(text,)]),
        lambda text: zset.TripleStore([("a", "b", text)]),
        lambda text: zset.RateLimiter(1, 1).hit(text),
        lambda text: zset.Autocomplete().update([text]),
        lambda text: zset.Autocomplete().add(text),
    ]
    for store in stores:
        for text in Colour.RED, Plain("red"), np.str_("red"):
            store(text)
        with pytest.raises(TypeError, match="Folded has its own equality"):
            store(Folded("red"))
    words = zset.Autocomplete()
    words.add("red")
    for held in words, *(filled(kind, [Colour.RED])[0] for kind in [*KINDS, *OTHERS]):
        assert list(held) == ["red"] and Colour.RED in held and Folded("red") not in held


def test_literals_in_two_languages_are_not_merged():
    rdflib = pytest.importorskip("rdflib")
    with pytest.raises(TypeError, match="Literal has its own equality"):
        zset.TripleStore([("a", "b", rdflib.Literal("pain", lang=lang)) for lang in ("en", "fr")])


@every_class
@pytest.mark.parametrize("name", [int, str, *NAMES.values()])
def test_lookup_keeps_the_shape_of_the_ids(kind, name):
    index, model = filled(kind, map(name, range(4)))
    rows, fill = [[name(3), name(0), name(3)], [name(1), name(2), name(0)]], model[name(2)]
    wanted = [[model[id] for id in row] for row in rows]
    for ids in rows, np.array(rows, object), [np.array(row, object) for row in rows]:
        assert same(looked_up(index, ids), wanted)
    assert same(looked_up(index, [rows]), [wanted]) and len(looked_up(index, [[], []])) == 2
    assert same(looked_up(index, np.array(name(1), object)), model[name(1)])
    rows[0][0], rows[1][1], wanted[0][0] = name(9), None, fill
    assert same(looked_up(index, rows, fill=fill), wanted)
    assert same(looked_up(maker(kind)[0](), rows[0], fill=fill), [fill] * 3)
    with pytest.raises(KeyError):
        index.lookup(rows)
    with pytest.raises(ValueError, match="row 1"):
        index.lookup([rows[0], rows[1][1:]])


@pytest.mark.parametrize(
    ("value", "fill", "dtype"),
    [
        (2**60 + 1, -1, "int64"),
        (2**60 + 1, np.nan, "object"),
        (3, np.nan, "float64"),
        (3, 0.5, "float64"),
        (3, None, "object"),
        (3, "none", "object"),
        (np.uint64(2**63 + 1), -1, "object"),
        (0.5, 2**60 + 1, "object"),
        (np.datetime64(5, "s"), np.datetime64("NaT", "s"), "M8[s]"),
        (np.datetime64(5, "s"), np.datetime64(1, "ms"), "M8[ms]"),
    ],
)
def test_a_fill_rounds_nothing(value, fill, dtype):
    found = zset.NumericIndex(np.array([value])).lookup([0, 1], fill=fill)
    assert found.dtype == dtype and found.item(0) == np.array(value).item()
    assert found[1] == fill or (fill != fill and found[1] != found[1])


def test_a_missing_time_is_nat():
    noon = datetime(2020, 1, 1, 12, tzinfo=timezone.utc)
    times = zset.NumericIndex([noon])
    for fill in None, np.nan, pd.NaT:
        assert np.isnat(times.lookup([0, 1], fill=fill)).tolist() == [False, True]
    assert times.lookup([1], fill=noon) == times.lookup([0])


@every_type
def test_ids_from_a_frame_with_nulls(id_type):
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    ids = SAVED_IDS[id_type][:2]
    index, cells = zset.NumericIndex([1, 2], ids), [*ids, None]
    if id_type is UUID:
        arrow = pa.array([id and id.bytes for id in cells], pa.uuid())
        columns = arrow, pl.Series(cells, dtype=pl.Object), pd.Series([*ids, pd.NA])
    else:
        arrow = pa.array(cells, pa.uint64())
        columns = arrow, pl.from_arrow(arrow), pd.Series(cells, dtype="UInt64")
    for column in columns:
        assert zset.NumericIndex([1, 2], column[:2]) == index
        assert index.lookup(column, fill=0).tolist() == [1, 2, 0]
