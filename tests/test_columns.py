"""Every library's columns and tables, in every argument that takes one."""

import copy
import pickle
import subprocess
import sys
import threading
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import zset

pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

TOKYO = ZoneInfo("Asia/Tokyo")
CLEAN = {
    "int": [2**53 + 1, 1, 2],
    "small": [2, 0, 1],
    "float": [2.5, 0.25, 1.5],
    "decimal": [Decimal("4.8357"), Decimal("0.1000"), Decimal("19.9900")],
    "text": ["tea", "ale", "rum"],
    "naive": [datetime(2024, 2, day) for day in (3, 1, 2)],
    "zoned": [datetime(2024, 2, day, 9, tzinfo=TOKYO) for day in (3, 1, 2)],
    "date": [date(2024, 2, day) for day in (3, 1, 2)],
    "duration": [timedelta(seconds=seconds) for seconds in (3, 1, 2)],
    "list": [[2.5, 1.0], [0.25, 0.0], [1.5, 7.0]],
    "struct": [{"x": 2.5, "y": 1.0}, {"x": 0.25, "y": 0.0}, {"x": 1.5, "y": 7.0}],
}


def flat(make):
    """A form that nested cells do not have."""
    return lambda cells: None if isinstance(cells[0], (list, dict)) else make(cells)


def nullable(cells):
    return pd.array(cells, None if isinstance(cells[0], (int, float, str)) else object)


def polars_categories(cells):
    return pl.Series(cells, dtype=pl.Categorical) if isinstance(cells[0], str) else None


FORMS = {
    "pandas": [
        lambda cells: pd.Series(cells, [7, 7, 5], object if type(cells[0]) is int else None),
        flat(nullable),
        flat(lambda cells: pd.Index(nullable(cells))),
        flat(lambda cells: pd.Series(nullable(cells)).astype("category")),
        lambda cells: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells))),
    ],
    "polars": [
        pl.Series,
        lambda cells: pl.concat([pl.Series(cells)[:1], pl.Series(cells)[1:]], rechunk=False),
        polars_categories,
    ],
    "arrow": [
        pa.array,
        lambda cells: pa.chunked_array([pa.array(cells)[:1], pa.array(cells)[1:]]),
        flat(lambda cells: pa.chunked_array([pa.array(cells).dictionary_encode()])),
    ],
}
TABLES = {
    "pandas": [lambda columns: pd.DataFrame({k: pd.array(v) for k, v in columns.items()}), dict],
    "polars": [pl.DataFrame, lambda columns: pl.DataFrame(columns).to_struct()],
    "arrow": [pa.table, pa.record_batch],
}


def as_array(kind):
    """What a column must be the same as."""
    if kind == "struct":
        return np.array(CLEAN["list"])
    if kind in ("zoned", "text"):
        return CLEAN[kind]
    dtypes = {"decimal": "f8", "naive": "M8[us]", "date": "M8[D]", "duration": "m8[us]"}
    return np.array(CLEAN[kind], dtypes.get(kind))


def filled(index, values, ids=None):
    if isinstance(index, zset.SortedSet):
        index.add(members=ids, scores=values)
    else:
        index.add(values, ids)
    return dict(index)


def updated(mapping, rows):
    mapping.update(rows)
    return dict(mapping)


def numbers(kind):
    return zset.NumericIndex(as_array(kind))


def plane():
    return zset.SpatialIndex(np.array(CLEAN["list"]))


def globe():
    return zset.GeoIndex(lon=[2.0, 0.0, 4.0], lat=[0.0, 1.0, 2.0])


def search(*arguments, **options):
    return zset.SearchIndex({"n": zset.Numeric()}, *arguments, **options)


REAL, ONES = "small float decimal", [1, 1, 1]
ORDERED = f"{REAL} int naive zoned date duration"
INDEXES = {  # Each makes an empty index, and three values for it.
    "NumericIndex": lambda: (zset.NumericIndex(), ONES),
    "LexIndex": lambda: (zset.LexIndex(), ["a", "b", "c"]),
    "CompositeIndex": lambda: (zset.CompositeIndex({"n": int}), [(1,), (2,), (3,)]),
    "SpatialIndex": lambda: (zset.SpatialIndex(dims=2), CLEAN["list"]),
    "Leaderboard": lambda: (zset.Leaderboard(), ONES),
    "SortedSet": lambda: (zset.SortedSet(), ONES),
    "SearchIndex": lambda: (search(), [{"n": 1}] * 3),
}


def ids_of(name):
    def use(column, kind):
        index, values = INDEXES[name]()
        filled(index, values, column)
        return dict(index), np.asarray(index.lookup(column)).tolist(), index.remove(column)

    return use


# The argument's name in errors, the kinds of column that it takes, and a call.
USES = {
    **{f"{name} ids": ("ids|members", "int text", ids_of(name)) for name in INDEXES},
    "values": ("values", ORDERED, lambda c, _: dict(zset.NumericIndex(c))),
    "add": ("values", ORDERED, lambda c, kind: filled(numbers(kind), c)),
    "low": ("low", ORDERED, lambda c, kind: numbers(kind).count(c).tolist()),
    "high": ("high", ORDERED, lambda c, kind: numbers(kind).range(None, c).ids.tolist()),
    "keys": ("keys", "text", lambda c, _: dict(zset.LexIndex(c))),
    "scores": ("scores", REAL, lambda c, _: filled(zset.SortedSet(), c, ["a", "b", "c"])),
    "board": ("scores", f"{REAL} int", lambda c, _: filled(zset.Leaderboard(), c)),
    "terms": ("terms", "text", lambda c, _: updated(zset.Autocomplete(), c)),
    "points": ("points", "list struct", lambda c, _: dict(zset.SpatialIndex(c))),
    "queries": ("points", "list struct", lambda c, _: plane().nearest(c).ids.tolist()),
    "corner": ("low", "list struct", lambda c, _: plane().count_box(c, [[9, 9]] * 3).tolist()),
    "radius": ("radius", REAL, lambda c, _: plane().count_within([[1, 1]] * 3, c).tolist()),
    "lon": ("lon", REAL, lambda c, _: dict(zset.GeoIndex(lon=c, lat=ONES))),
    "lat": ("lat", REAL, lambda c, _: globe().nearest(lon=ONES, lat=c).distances.tolist()),
    "distance": (
        "lon1",
        REAL,
        lambda c, _: zset.geo_distance(lon1=c, lat1=0, lon2=0, lat2=0).tolist(),
    ),
}
SOUGHT = {  # Arguments in which a null is no one's id, or stands for a missing value.
    "among": lambda c: plane().nearest([[0, 0]], among=c).ids.tolist(),
    "exclude": lambda c: plane().nearest(CLEAN["list"], exclude=c).ids.tolist(),
    "remove": lambda c: numbers("float").remove(c),
    "where": lambda c: zset.CompositeIndex({"n": int}, [(0,), (None,), (1,)]).find({"n": c}),
}


def columns_of(library, cells):
    return [column for form in FORMS[library] if (column := form(cells)) is not None]


def with_null(cells):
    return [cells[0], None, cells[2]]


@pytest.mark.parametrize("library", FORMS)
@pytest.mark.parametrize("use", USES)
def test_a_column_gives_the_answer_of_an_array_or_names_its_null(use, library):
    argument, kinds, call = USES[use]
    for kind in kinds.split():
        expected = call(as_array(kind), kind)
        for column in columns_of(library, CLEAN[kind]):
            assert call(column, kind) == expected, column
        for column in columns_of(library, with_null(CLEAN[kind])):
            is_bound = use in ("low", "high", "radius", "corner")
            if is_bound and library == "pandas" and column.dtype == object:
                continue  # It holds None, which is an open end, as in a list.
            with pytest.raises(ValueError, match=rf"({argument}).*row 1: .*(missing|NaN|NaT).*; "):
                call(column, kind)


@pytest.mark.parametrize("library", FORMS)
@pytest.mark.parametrize("use", SOUGHT)
def test_a_null_that_is_sought_is_none(use, library):
    for cells in CLEAN["small"], with_null(CLEAN["small"]):
        expected = SOUGHT[use](cells)
        for column in columns_of(library, cells):
            assert SOUGHT[use](column) == expected, column


@pytest.mark.parametrize("library", FORMS)
def test_each_kind_of_column_in_a_table_of_rows(library):
    types = {"int": int, "float": float, "decimal": Decimal, "text": str, "date": date}
    types |= {"naive": datetime, "zoned": datetime}
    for kind, held in types.items():
        cells = with_null(CLEAN[kind])
        for column in columns_of(library, cells):
            index = zset.CompositeIndex({"n": held}, {"n": column})
            assert index.lookup([0, 1, 2]) == [(cell,) for cell in cells], column


@pytest.mark.parametrize("library", FORMS)
def test_search_keeps_each_kind_of_column(library):
    for kind, clean in CLEAN.items():
        cells = with_null(clean)
        for column in columns_of(library, cells):
            index = search({"n": ONES, "other": column})
            assert [index[id]["other"] for id in range(3)] == cells, (kind, column)


@pytest.mark.parametrize("library", TABLES)
def test_tables_are_read_by_row(library):
    for make in TABLES[library]:
        triples = make({"s": ["a", "b", "c"], "p": ["knows"] * 3, "o": ["x", "y", "z"]})
        assert set(zset.TripleStore(triples)) == set(zip("abc", ["knows"] * 3, "xyz"))
        table = make({"name": ["tea", "ale"], "n": [2**53 + 1, None]})
        rows = [("tea", 2**53 + 1), ("ale", None)]
        assert zset.CompositeIndex({"name": str, "n": int}, table).lookup([0, 1]) == rows
        found = zset.SearchIndex({"name": zset.Tag()}, table)
        assert [tuple(found[id].values()) for id in (0, 1)] == rows
        pairs = make({"name": ["tea", "ale"], "n": [3, 4]})
        assert updated(zset.Autocomplete(), pairs) == {"tea": 3, "ale": 4}
        if make is not dict:
            assert updated(zset.NumericIndex(), pairs) == {"tea": 3, "ale": 4}
        assert dict(zset.NumericIndex(make({"n": [5, 4]}))) == {0: 5, 1: 4}
        assert dict(zset.SpatialIndex(make({"x": [1, 2], "y": [0.5, 1.5]})))[1] == (2, 1.5)
        with pytest.raises(ValueError, match=r"column 'y', row 1: .*drop or fill"):
            zset.SpatialIndex(make({"x": [1, 2], "y": [1, None]}))
        if make is not dict:
            with pytest.raises(ValueError, match=r"column 'o', row 1: .*drop or fill"):
                zset.TripleStore(make({"s": ["a", "b"], "p": ["c", "d"], "o": ["e", None]}))
        with pytest.raises(ValueError, match="choose a column"):
            zset.NumericIndex(pairs)


def test_other_forms():
    records = np.array([(0, 1.0), (2, 3.0)], [("x", "i4"), ("y", "f8")])
    index = zset.SpatialIndex(pd.Series([(0, 1), (2, 3)]))
    assert index.nearest(records[1]).ids == 1
    rows = zset.CompositeIndex({"y": float, "x": int})
    rows[0] = records[1]
    assert rows[0] == (3.0, 2)
    assert updated(zset.Autocomplete(), np.array(["tea", "tea"])) == {"tea": 2}
    assert updated(zset.Autocomplete(), pd.Series(["tea", "tea"]).value_counts()) == {"tea": 2}
    assert numbers("float").at(pa.array([0])).tolist() == [1]
    assert zset.morton.encode(pl.Series([[1, 2]])) == zset.morton.encode([[1, 2]])
    with pytest.raises(TypeError, match="collect"):
        zset.TripleStore(pl.LazyFrame({"s": ["a"]}))
    binned = pd.DataFrame({"n": [1, 2], "bin": pd.cut([1, 2], [0, 1, 2])})
    assert search(binned)[1] == {"n": 2, "bin": "(1, 2]"}
    assert zset.CompositeIndex({"n": int}, binned)[1] == (2,)


def test_an_aware_index_reads_numpy_as_utc_and_refuses_naive_times():
    index = zset.NumericIndex(pl.Series(CLEAN["zoned"]))
    assert index.aware and index[1] == datetime(2024, 2, 1, tzinfo=timezone.utc)
    ids, times = index.to_arrays()
    assert index.count(times, times).tolist() == ONES
    assert index.range(times[1]).tolist() == [2, 0]
    index.add(index.lookup(ids), ids + 10)
    index[20] = times[0]
    assert index[11] == index[20] == index[1]
    for naive in pd.Series(times), pl.Series(times), pa.array(times), CLEAN["naive"]:
        for call in index.add, index.count:
            with pytest.raises(ValueError, match="no zone"):
                call(naive)
    with pytest.raises(ValueError, match="no zone"):
        index.update(numbers("naive"))


def test_text_is_a_bound_on_times_but_never_a_number():
    assert numbers("naive").range("2024-02-02").tolist() == [2, 0]
    assert numbers("date").count(np.array(["2024-02", "2024-02-01 00:01"])).tolist() == [3, 2]
    assert numbers("zoned").range("2024-02-02T09:00+09:00", "2024-02-02T00:00Z").tolist() == [2]
    assert zset.NumericIndex().count("2024-02-02") == 0
    days = zset.CompositeIndex({"day": date}, {"day": CLEAN["date"]})
    assert days.find({"day": zset.Range("2024-02-02")}) == [2, 0]
    for index, text in (numbers("zoned"), "2024-02-02"), (numbers("naive"), "today"):
        with pytest.raises(ValueError, match=r"no zone|not a time"):
            index.count(text)
    for text in "10.02", ["10.02"], np.array(["10.02"]), pl.Series(["10.02"]):
        with pytest.raises(TypeError, match="is text"):
            globe().nearest(lon=text, lat=text)
        with pytest.raises(TypeError, match="is text"):
            numbers("float").count(text)


def test_a_unit_is_never_stripped():
    km = pytest.importorskip("astropy.units").km

    class Quantity:
        """As pint's: no array, but willing to become one."""

        units = km

        def __array__(self, dtype=None, copy=None):
            return np.ones(3)

    for amount in 5 * km, np.ones(3) * km, [5 * km] * 3, Quantity():
        for call in (
            lambda given: globe().within(lon=ONES, lat=ONES, radius=given),
            lambda given: plane().nearest([given]),
            lambda given: numbers("float").count(given),
            lambda given: numbers("int").__setitem__(0, given),
            lambda given: zset.SortedSet().__setitem__("a", given),
            lambda given: zset.Leaderboard().incr("a", given),
            lambda given: zset.Autocomplete().add("a", given),
            lambda given: zset.CompositeIndex({"n": float}, [(given,)]),
            lambda given: search([{"n": given}]),
        ):
            with pytest.raises(TypeError, match=r"unit|not list"):
                call(amount)


def test_a_decimal_is_its_nearest_float_unless_a_value_would_lose_digits():
    price, long = Decimal("19.99"), Decimal("0.12345678901234567890")
    for mapping in zset.NumericIndex(), zset.SortedSet(), zset.Leaderboard(), zset.Autocomplete():
        mapping["a"] = price
        with pytest.raises(ValueError, match="exactly"):
            mapping["b"] = long
        assert dict(mapping) == {"a": 19.99}
    assert zset.NumericIndex([price]).count(price, price) == 1
    assert zset.CompositeIndex({"n": float}, [(price,)]).find({"n": price}) == [0]
    assert zset.GeoIndex(lon=[long], lat=[price])[0] == (float(long), 19.99)
    assert zset.SpatialIndex([[long]]).count_box([long], [long]) == 1


def copies(index):
    return index, copy.copy(index), pickle.loads(pickle.dumps(index))


def test_float32_bounds_are_as_numpy_has_them(rng):
    values = rng.integers(0, 50, 200).astype("f4") / np.float32(10)
    for column in values, list(values), pd.Series(values), pl.Series(values), pa.array(values):
        for index in copies(zset.NumericIndex(column)):
            for bound in 0.7, 4.3, 0.1, np.float64(0.7), 1e-60:
                assert index.count(bound) == index.count([bound])[0] == (values >= bound).sum()
                assert index.count(bound, None, (False, True)) == (values > bound).sum()
                assert index.count(None, bound) == (values <= bound).sum()
    index[999] = 0.7
    assert index.range(0.7, 0.7).tolist() == [999]
    assert zset.NumericIndex(values, dtype="f8").count(0.7, 0.7) == 0


def test_float16_bounds_are_rounded_as_float32_ones_are(rng):
    values = np.arange(2**16, dtype="u2").view("f2")
    values = values[~np.isnan(values)]
    steps = np.unique(values[np.isfinite(values)]).astype(float)
    ties = rng.choice((steps[1:] + steps[:-1]) / 2, 100)
    bounds = [0.1, 1e-9, 2**-25, 65519.0, 65520.0, -1e300, *ties, *np.nextafter(ties, 0)]
    for index in copies(zset.NumericIndex(values)):
        with np.errstate(over="ignore"):
            for bound in map(float, bounds):
                assert index.count(bound) == (values >= bound).sum()
                assert index.count(None, bound) == (values <= bound).sum()
    index = zset.NumericIndex(list(np.array([0.1, 4.3], "f2")))
    assert index.range(0.1, 4.3).tolist() == [0, 1]
    index[2] = 0.1
    assert index.range(0.1, 0.1).tolist() == [2]


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
@pytest.mark.parametrize(
    "call",
    [
        lambda column: zset.NumericIndex(column),
        lambda column: zset.NumericIndex([1.0]).add(column),
        lambda column: zset.NumericIndex([1.0]).count(column),
        lambda column: zset.NumericIndex([1, 2], ids=column),
        lambda column: zset.GeoIndex(lon=[1, 2], lat=column),
        lambda column: zset.GeoIndex().box(west=column, south=0, east=1, north=1),
        lambda column: zset.SpatialIndex(column, dims=1),
        lambda column: zset.SpatialIndex([[0]]).within([[0], [1]], column),
    ],
)
def test_an_error_names_a_lone_series(call, series):
    with pytest.raises(ValueError, match=r"column 'speed', row 1: .*NaN"):
        call(series([1.0, np.nan]).rename("speed"))


def test_an_error_counts_the_rows_that_were_skipped():
    lows = pd.Series([None, 1, "two"], name="osm:height")
    with pytest.raises(TypeError, match="low, column 'osm:height', row 2: "):
        zset.NumericIndex([1]).count(lows, skip_missing=True)


def test_errors_say_what_to_give_instead():
    lazy, index = pl.LazyFrame({"x": [1.0]}), zset.NumericIndex([1])
    for call in zset.SpatialIndex, zset.SpatialIndex([[0]]).nearest, index.count, index.lookup:
        with pytest.raises(TypeError, match="collect it first"):
            call(lazy)
    with pytest.raises(TypeError, match="ids, column 'day' must be integers, str or UUIDs"):
        index.add([1], pd.date_range("2024", periods=1, name="day"))
    with pytest.raises(TypeError, match=r"1\.5 is not a whole number"):
        index.add([1], pd.Series([1.5]))


def test_any_null_fills_in_for_a_time():
    index = zset.NumericIndex(np.array(["2024-02-01"], "M8[s]"))
    for null in None, np.nan, pd.NA, pd.NaT:
        assert np.isnat(index.lookup([0, 9], fill=null)).tolist() == [False, True]


MS = np.datetime64("2024-02-01T00:00:00.001")
WIDENINGS = [
    ([3, 2], 2.5, "float64"),
    ([3, 2], 2**63, "uint64"),
    (np.array([3, 2], "u8"), -1, "int64"),
    (np.array([MS + np.timedelta64(1, "ms"), MS]), MS + np.timedelta64(1, "us"), "M8[us]"),
    (np.array(["2024-03", "2024-02"], "M8[M]"), np.datetime64("2024-02-02"), "M8[D]"),
    (np.array([3, 2], "m8[s]"), np.timedelta64(2500, "ms"), "m8[ms]"),
    (pl.Series(CLEAN["zoned"][:2]).dt.cast_time_unit("ms"), MS + np.timedelta64(1, "us"), "M8[us]"),
]


@pytest.mark.parametrize(("first", "later", "dtype"), WIDENINGS)
def test_a_dtype_that_was_not_given_widens(first, later, dtype):
    for batch, index in enumerate(copies(zset.NumericIndex(first, ["a", "b"]))):
        fixed, before = zset.NumericIndex(first, dtype=index.dtype), dict(index)
        index.add([later], ["c"]) if batch else index.__setitem__("c", later)
        index._check()
        assert index.dtype == dtype and index.range(later, later).tolist() == ["c"]
        assert {id: index[id] for id in "ab"} == before
    for index in copies(fixed):
        with pytest.raises(ValueError, match="dtype="):
            index.add([later])


def test_a_failure_to_widen_changes_nothing():
    for first, later in ([2**53 + 1], 0.5), ([-1], 2**63), ([1], np.nan), ([1], 2**70 + 1):
        index = zset.NumericIndex(first)
        with pytest.raises(ValueError, match="row 1"):
            index.add([1, later])
        assert index.dtype == "int64" and dict(index) == {0: first[0]}
    with pytest.raises(TypeError):
        index.add([0.5], ["a"])
    assert index.dtype == "int64"


def test_threads_read_and_write_while_it_widens():
    def work(index, start, wrong):
        for id in range(start, start + 200):
            index[id] = 2.5 if id == 10_100 else 5000
            if index.count(10, 19) != 10 or index.lookup([7])[0] != 7:
                wrong.append(id)

    for _ in range(10):
        index, wrong = zset.NumericIndex(np.arange(3000)), []
        threads = [threading.Thread(target=work, args=(index, n * 10_000, wrong)) for n in (1, 2)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        index._check()
        assert not wrong and index.count(5000, 5000) == 399


def test_narwhals_loads_only_when_a_frame_arrives():
    code = "import sys, zset; zset.NumericIndex({1}); assert 'narwhals' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
