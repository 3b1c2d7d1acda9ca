"""Attributes against a model: a dict of rows, with an index of no attributes for the geometry."""

import copy
import math
import pickle
from datetime import datetime, timedelta, timezone
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import zset
from zset import Not, Range

FIXTURES = Path(__file__).parent / "fixtures" / "v1"
START, MS = np.datetime64("2024-01-01", "ms"), np.timedelta64(1, "ms")
TYPES = {"seats": "int64", "mass": float, "free": bool, "seen": "datetime64[ms]", "firm": str}


def some_attributes(rng, count):
    return {
        "seats": rng.integers(-20, 40, count),
        "mass": rng.normal(size=count).round(1),
        "free": rng.random(count) < 0.4,
        "seen": START + MS * rng.integers(0, 1000, count),
        "firm": rng.choice(list("abcdefghijklmnopqrst"), count).astype(object),
    }


def some_filters(rng, count):
    """Pairs of a `where` and a function that gives its mask, a row a query or one for all."""
    times, seats = START + MS * rng.integers(0, 1000, count), rng.integers(-20, 40, count)
    firms, evens = rng.choice(list("abz"), count), set(range(-20, 40, 2))
    masses = set(np.arange(-2, 2, 0.2).round(1).tolist())
    return [
        ({"free": True}, lambda a: a["free"]),
        ({"seats": Range(-20)}, lambda a: a["seats"] >= -20),
        ({"seats": 3, "free": False}, lambda a: (a["seats"] == 3) & ~a["free"]),
        ({"seats": Not(evens)}, lambda a: a["seats"] % 2 == 1),
        ({"seats": {1, 2.5, Range(30.5)}}, lambda a: (a["seats"] == 1) | (a["seats"] > 30)),
        ({"seats": set()}, lambda a: a["seats"] > 99),
        ({"mass": Range(None, 0, (True, False))}, lambda a: a["mass"] < 0),
        ({"mass": masses}, lambda a: np.isin(a["mass"], list(masses))),
        ({"mass": Not(Range(-0.0, 1))}, lambda a: (a["mass"] < 0) | (a["mass"] > 1)),
        ({"firm": {"a", "c", "?"}}, lambda a: np.isin(a["firm"], ["a", "c"])),
        ({"firm": Not("b"), "seen": Range(START + MS * 900)},
         lambda a: (a["firm"] != "b") & (a["seen"] >= START + MS * 900)),
        ({"seats": seats}, lambda a: a["seats"] == seats[:, None]),
        ({"seen": Range(times - MS * 200, times), "free": True, "firm": Not(firms)},
         lambda a: (abs(a["seen"] - times[:, None] + MS * 100) <= MS * 100)
         & a["free"] & (a["firm"] != firms[:, None])),
    ]  # fmt: skip


class Spatial:
    def __init__(self, dims=2, **options):
        self.dims, self.options = dims, options

    def empty(self, **more):
        return zset.SpatialIndex(dims=self.dims, **self.options, **more)

    def values(self, rng, count):
        return {"values": rng.integers(0, 24, (count, self.dims)) / 24}

    def near(self, rng, count):
        return {"points": rng.random((count, self.dims))}, rng.random(count) * 0.7

    def regions(self, rng, count):
        points, radius = self.near(rng, count)
        low = rng.random((count, self.dims)) - 0.4
        yield "within", "count_within", "sum_within", points | {"radius": radius}
        yield "box", "count_box", "sum_box", {"low": low, "high": low + 0.8}


class Geo:
    def empty(self, **more):
        return zset.GeoIndex(**more)

    def values(self, rng, count):
        return {"lon": rng.integers(-36, 36, count) * 10.0, "lat": rng.integers(-8, 9, count) * 9.0}

    def near(self, rng, count):
        places = {"lon": rng.uniform(-180, 180, count), "lat": rng.uniform(-90, 90, count)}
        return places, rng.random(count) * 2e7

    def regions(self, rng, count):
        places, radius = self.near(rng, count)
        box = {"west": places["lon"], "south": -50, "east": places["lon"][::-1], "north": 80}
        yield "within", "count_within", "sum_within", places | {"radius": radius}
        yield "box", "count_box", "sum_box", box


class Boxes(Spatial):
    def empty(self, **more):
        return zset.BoxIndex(dims=2, **more)

    def values(self, rng, count):
        low = rng.integers(0, 24, (count, 2)) / 24
        return {"low": low, "high": low + rng.integers(0, 2, (count, 2)) / 8}

    def regions(self, rng, count):
        points, radius = self.near(rng, count)
        low = rng.random((count, 2)) - 0.4
        yield "overlapping", "count_overlapping", "sum_overlapping", {"low": low, "high": low + 0.8}
        yield "inside", None, None, {"low": low, "high": low + 0.8}
        yield "containing", None, None, points
        yield "within", None, None, points | {"radius": radius}


class Numbers:
    def empty(self, **more):
        return zset.NumericIndex(dtype="int64", **more)

    def values(self, rng, count):
        return {"values": rng.integers(0, 200, count)}

    def regions(self, rng, count):
        low = rng.integers(-50, 200, count)
        yield "range", "count", "sum", {"low": low, "high": low + rng.integers(-5, 150, count)}


KINDS = {
    "2-D": Spatial(),
    "periodic": Spatial(3, period=1.0),
    "geo": Geo(),
    "boxes": Boxes(),
    "numbers": Numbers(),
}
every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=list(KINDS))


def filled(kind, rng, count):
    """An index, its twin with no attributes, and the attributes by id."""
    values, columns = kind.values(rng, count), some_attributes(rng, count)
    # Seats follow position, so that links rule out whole blocks, or take them.
    plain, index = kind.empty(), kind.empty(attributes=TYPES)
    plain.add(**values)
    columns["seats"][list(plain)] = np.sort(columns["seats"])
    index.add(**values, attributes=columns)
    return index, plain, columns


@every_kind
@pytest.mark.parametrize("name", [int, str])
def test_random_changes(kind, name, blocks, rng):
    index, plain, model = kind.empty(attributes=TYPES), kind.empty(), {}

    def note(ids, columns):
        for row, id in enumerate(ids):
            model[id] = model.get(id, {}) | {key: columns[key][row] for key in columns}

    for step in range(70):
        count, action = int(rng.choice([1, 3, 12, 150])), rng.integers(7) if model else 0
        known = [list(model)[at] for at in rng.integers(len(model), size=count)] if model else []
        values, columns = kind.values(rng, count), some_attributes(rng, count)
        some = {key: column for key, column in columns.items() if rng.random() < 0.5}
        if action <= 1:
            ids = [name(id) for id in rng.integers(0, 600, count)]
            index.add(**values, ids=ids, attributes=columns), plain.add(**values, ids=ids)
            note(ids, columns)
        elif action == 2:
            index.add(**values, ids=known, attributes=some), plain.add(**values, ids=known)
            note(known, some)
        elif action == 3:
            index.set_attributes(known, some)
            note(known, some)
        elif action == 4:
            for id in known[:5]:
                index[id] = plain[id] = plain[known[-1]]
            if isinstance(kind, Numbers):  # A batch that moves nothing.
                index.add(plain.lookup(known), known, attributes=some)
                note(known, some)
        elif action == 5:
            assert index.remove(known[:40]) == plain.remove(known[:40])
        else:
            cutoff = START + MS * 4 * step
            gone = index.pop_where({"seen": Range(None, cutoff)})
            assert sorted(gone) == sorted(id for id in model if model[id]["seen"] <= cutoff)
            plain.remove(gone)
        model = {id: row for id, row in model.items() if id in plain}
        index._check()
        assert index == dict(plain.items())
        for key in TYPES:
            assert list(index.attribute(key, list(model))) == [row[key] for row in model.values()]


@every_kind
@pytest.mark.parametrize("count", [5, 700])
def test_regions(kind, count, simd, blocks, rng):
    index, plain, columns = filled(kind, rng, count)
    for find, count_hits, add_up, queries in kind.regions(rng, 20):
        hits = getattr(plain, find)(**queries)
        inside = np.zeros((20, count), bool)
        inside[hits.queries, hits.ids] = True
        for where, mask_of in [(None, lambda _: True), *some_filters(rng, 20)]:
            expected = inside & mask_of(columns)
            hits = getattr(index, find)(**queries, where=where)
            assert_array_equal(np.sort(hits.queries * count + hits.ids), np.flatnonzero(expected))
            if count_hits:
                counts = getattr(index, count_hits)(**queries, where=where)
                assert_array_equal(counts, expected.sum(1))
                for name in ("seats", "mass", "free"):
                    sums = getattr(index, add_up)(name, **queries, where=where)
                    assert_allclose(sums, (expected * columns[name]).sum(1), 0, 1e-10)
                    assert sums.dtype == (float if name == "mass" else np.int64)


@pytest.mark.parametrize("kind", list(KINDS.values())[:4], ids=list(KINDS)[:4])
@pytest.mark.parametrize(("count", "asked"), [(5, 9), (500, 2), (500, 70), (2000, 9)])
def test_nearest(kind, count, asked, simd, blocks, rng):
    index, plain, columns = filled(kind, rng, count)
    queries, _ = kind.near(rng, asked)
    distances, ids = plain.nearest(**queries, k=count)
    for where, mask_of in some_filters(rng, asked):
        mask = np.broadcast_to(mask_of(columns), (asked, count))
        k, filters = int(rng.choice([1, 4, 20])), {}
        if rng.random() < 0.3:
            filters = {"among": np.arange(0, count, 2), "exclude": ids[:, 0]}
            mask = mask & (np.arange(count) % 2 == 0) & (np.arange(count) != ids[:, :1])
        kept = np.take_along_axis(mask, ids, 1)
        expected = [
            list(zip(ids[row, kept[row]], distances[row, kept[row]]))[:k] for row in range(asked)
        ]
        assert index.nearest(**queries, k=k, where=where, **filters).tolist() == expected


def test_numbers_page_pop_and_find_the_nearest_among_matches(simd, blocks, rng):
    index, plain, columns = filled(Numbers(), rng, 600)
    values = rng.integers(-20, 220, 12)
    for where, mask_of in some_filters(rng, 12):
        masks = np.broadcast_to(mask_of(columns), (12, 600))
        twins = [zset.NumericIndex(plain.lookup(ids), ids) for ids in map(np.flatnonzero, masks)]
        for page in {"offset": 70}, {"reverse": True, "offset": 3, "limit": 9}, {"limit": 0}:
            expected = [twin.range(low, **page).tolist() for twin, low in zip(twins, values)]
            assert index.range(values, where=where, **page).tolist() == expected
        for direction in "both", "backward", "forward":
            expected = [twin.nearest(one, direction).tolist() for twin, one in zip(twins, values)]
            assert index.nearest(values, direction, where=where).tolist() == expected
    expected = index.range(50, 150, limit=30, where={"free": True})
    assert_array_equal(index.pop_range(50, 150, limit=30, where={"free": True}), expected)
    assert set(plain) - set(index) == set(expected)


@pytest.mark.parametrize("inclusive", [(True, True), (False, True), (True, False)])
def test_rolling_sums(inclusive, rng):
    times = START + MS * np.sort(rng.integers(0, 9000, 3000))
    columns = {"seats": rng.integers(-9, 99, 3000), "mass": rng.normal(size=3000)}
    columns["mass"][100] = 1e30
    index = zset.NumericIndex(times, attributes=columns)
    for lows in times - MS * 3, times - MS * 400, np.sort(times + MS * rng.integers(-60, 20, 3000)):
        starts = np.searchsorted(times, lows, "left" if inclusive[0] else "right")
        stops = np.searchsorted(times, times, "right" if inclusive[1] else "left")
        for name, column in columns.items():
            expected = [column[start:stop].sum() for start, stop in zip(starts, stops)]
            assert_allclose(index.sum(name, lows, times, inclusive), expected, 1e-12, 1e-10)


@pytest.mark.parametrize("kind", list(KINDS.values())[:4], ids=list(KINDS)[:4])
def test_pairs_and_clusters(kind, blocks, rng):
    index, plain, columns = filled(kind, rng, 300)
    radius = () if isinstance(kind, Boxes) else (2e6,) if isinstance(kind, Geo) else (0.2,)
    for where, mask_of in some_filters(rng, 1)[:-2]:
        among = mask_of(columns)
        found, expected = index.pairs(*radius, where=where), plain.pairs(*radius, among=among)
        assert sorted(found.ids.tolist()) == sorted(expected.ids.tolist())
        if radius:
            assert index.count_pairs(*radius, where=where) == len(expected.ids)
            found = index.clusters(*radius, 3, where=where, among=range(200))
            expected = plain.clusters(*radius, 3, among=np.flatnonzero(among[:200]))
            assert_array_equal(found, expected)


@pytest.mark.parametrize("dtype", ["i8", "u8", "f4"])
def test_sizes_may_be_any_numbers(dtype):
    sizes = {"size": np.array([1, 2, 1, 9], dtype), "solid": [True, True, True, False]}
    index = zset.SpatialIndex([[0], [3], [7], [9]], attributes=sizes)
    assert index.pairs("size", where={"solid": True}).ids.tolist() == [[0, 1]]
    assert len(index.pairs("size").ids) == 4


def test_integer_sums_are_exact_or_raise(blocks):
    large = np.resize([2**63 - 1] * 100 + [-(2**63) + 2] * 100, 1000)
    columns = {"large": large, "unsigned": np.arange(1000, dtype="u8")}
    columns["wait"] = np.arange(1000).astype("m8[s]")
    numbers = zset.NumericIndex(np.arange(1000), attributes=columns)
    points = zset.SpatialIndex(np.arange(1000)[:, None], attributes=columns)
    for add_up in numbers.sum, lambda name, low, high: points.sum_box(name, [low], [high]):
        assert add_up("large", 0, 999) == 500
        assert add_up("unsigned", 0, 999) == 499_500
        assert add_up("wait", 1, 3) == np.timedelta64(6, "s")
        with pytest.raises(OverflowError, match="int64"):
            add_up("large", 0, 1)


def test_a_float_sum_forgets_the_entries_that_have_gone(blocks):
    index = zset.NumericIndex(np.arange(500), attributes={"mass": 1e-3})
    for mass in 1e30, math.inf:
        index.add([250], [-1], attributes={"mass": mass})
        assert index.sum("mass") == mass
        assert index.sum("mass", 251) == pytest.approx(0.249)
        del index[-1]
        assert index.sum("mass") == pytest.approx(0.5)


@every_kind
@pytest.mark.parametrize("count", [0, 200])
def test_saved_copied_and_compared(kind, count, rng, tmp_path):
    index, plain, columns = filled(kind, rng, count)
    index.save(tmp_path / "saved")
    merged = kind.empty(attributes=TYPES)
    merged.update(index)
    twins = zset.load(tmp_path / "saved"), pickle.loads(pickle.dumps(index)), copy.copy(index)
    for twin in (*twins, merged):
        twin._check()
        assert twin == index
        assert twin != plain != twin
        assert twin.attributes == index.attributes
        if count:
            twin.set_attributes(7, {"firm": "new"})
            assert twin != index
    assert_array_equal(index.attribute("firm", range(count)), columns["firm"])


def test_a_file_of_format_1_opens():
    index = zset.load(FIXTURES / "GeoIndex-attributes.zset")
    assert index.attributes == {name: str if t is str else np.dtype(t) for name, t in TYPES.items()}
    assert [index.attribute(name, "b") for name in TYPES] == [8, -0.5, False, START + MS * 5, "é"]
    noon = datetime(2024, 1, 1, 12, tzinfo=timezone.utc)
    where = {"seen": Range(None, noon), "firm": "é"}
    assert index.nearest(lon=0, lat=0, where=where).ids == "b"


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_tables_and_their_columns(library):
    module = pytest.importorskip(library)
    noon = datetime(2024, 1, 1, 12, tzinfo=timezone(timedelta(hours=0)))
    seen = [noon + timedelta(hours=hours) for hours in range(3)]
    columns = {"seats": [2, 8, 5], "free": [True, False, True], "firm": list("aba"), "seen": seen}
    make = module.table if library == "pyarrow" else module.DataFrame
    table, points = make(columns), [[0], [1], [2]]
    index = zset.SpatialIndex(points, attributes=table)
    assert index == zset.SpatialIndex(points, attributes=columns)
    empty = zset.SpatialIndex(dims=1, attributes=table[:0])
    assert empty.attributes == index.attributes
    where = {"firm": table["firm"], "seen": Range(table["seen"]), "free": table["free"]}
    assert index.count_within(points, 9, where=where).tolist() == [2, 1, 1]
    for name in columns:
        with pytest.raises((TypeError, ValueError), match=f"'{name}'.*row 1"):
            index.set_attributes([0, 1], make({name: [columns[name][0], None]}))


def test_conditions_follow_grids_and_skipped_rows():
    index = zset.SpatialIndex([[0], [1], [2]], attributes={"seats": [2, 8, 5]})
    grid, seats = np.zeros((2, 2, 1)), np.array([[2, 5], [8, 9]])
    assert index.count_within(grid, 9, where={"seats": Range(seats)}).tolist() == [[3, 2], [1, 0]]
    points, seats = [[np.nan], [0], [0], [0]], np.array([2, 8, np.nan, 5])
    sums = index.sum_within("seats", points, 9, where={"seats": Not(seats)}, skip_missing=True)
    assert sums.tolist() == [0, 7, 0, 10]


def test_in_shape_and_pop_box_take_conditions():
    shapely = pytest.importorskip("shapely")
    index = zset.SpatialIndex([[0, 0], [1, 1], [2, 2]], attributes={"seats": [2, 8, 5]})
    shapes = [shapely.box(0, 0, 3, 3), None, shapely.box(0, 0, 3, 3)]
    assert index.in_shape(shapes, where={"seats": np.array([8, 8, 5])}).tolist() == [[1], [], [2]]
    assert index.pop_box([1, 1], [9, 9], where={"seats": Range(None, 6)}).tolist() == [2]


def test_float32_is_compared_as_numpy_does_and_may_widen():
    index = zset.NumericIndex([1, 2], attributes={"mass": np.array([0.1, 0.7], "f4")})
    assert index.range(where={"mass": Range(0.7)}).tolist() == [1]
    index.set_attributes(0, {"mass": 0.3})
    assert index.range(where={"mass": 0.3}).tolist() == [0]


def test_labels_that_no_entry_has_are_forgotten():
    index = zset.NumericIndex(range(20), attributes={"trip": "none"})
    for trip in range(3000):
        index.set_attributes(trip % 20, {"trip": f"trip {trip}"})
    index._check()
    assert index.nbytes < 30_000
    assert index.range(where={"trip": {"trip 2999", "trip 19"}}).tolist() == [19]


def test_the_widest_entry_and_its_memory(rng):
    points = rng.random((70_000, 8))
    columns = {name: rng.integers(0, 9, 70_000) for name in "abcdefgh"}
    index = zset.SpatialIndex(points, period=1.0, attributes=columns)
    index.add(points[:900] / 2, range(900), attributes={"h": 9})
    index._check()
    assert index.sum_box("h", None, None, where={"h": 9}) == 8100
    plain = zset.SpatialIndex(points[:, :2]).nbytes
    assert zset.SpatialIndex(points[:, :2], attributes=columns).nbytes <= plain + 12 * 8 * 70_000


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x.nearest([0], where={"sets": 1}), ValueError, "'sets'"),
        (
            lambda x: x.nearest([0], where={"seats": [1, 2]}),
            TypeError,
            "'seats'.*give a set .* or an array",
        ),
        (lambda x: x.nearest([0], where={"seats": Not((1,))}), TypeError, "'seats'"),
        (lambda x: x.nearest([0], where={"seats": None}), ValueError, "'seats'"),
        (lambda x: x.nearest([0], where={"seats": "two"}), TypeError, "'seats'"),
        (lambda x: x.nearest([0], where={"seats": math.nan}), ValueError, "'seats'"),
        (lambda x: x.nearest([0], where={"seats": np.arange(2)}), ValueError, "each of the 1"),
        (lambda x: x.nearest([0], where={"firm": Range("a")}), TypeError, "'firm'.*equality"),
        (lambda x: x.nearest([0], where={"firm": 1}), TypeError, "'firm'"),
        (lambda x: x.nearest([0], where="seats"), TypeError, "dict"),
        (lambda x: x.pairs(1, where={"seats": np.arange(2)}), TypeError, "give a set"),
        (lambda x: x.pairs("firm"), TypeError, "'firm'"),
        (lambda x: x.sum_box("firm", None, None), TypeError, "'firm'"),
        (lambda x: x.sum_box(None, None, None), ValueError, "None"),
        (lambda x: x.pop_where({}), ValueError, "needs a condition"),
        (lambda x: x.set_attributes([0, 7], {"seats": 1}), KeyError, "7"),
        (lambda x: x.set_attributes([0, 1], {"firm": "z", "seats": [1]}), ValueError, "'seats'"),
        (lambda x: x.set_attributes([0], {"seats": 2.5}), ValueError, "'seats'"),
        (lambda x: x.set_attributes([0], {"free": 2}), ValueError, "'free'"),
        (lambda x: x.set_attributes([0], {"firm": None}), ValueError, "'firm'"),
        (lambda x: x.attribute("seats", [7]), KeyError, "7"),
        (lambda x: x.add([[5], [6]], [0, 7], attributes={"seats": 1}), ValueError, "7.*'firm'"),
        (lambda x: x.add([[5]]), ValueError, "2 is new"),
        (lambda x: x.__setitem__(7, (5,)), ValueError, "7 is new"),
        (lambda x: zset.GeoIndex(attributes=dict.fromkeys("abcdefghi", int)), ValueError, "most 8"),
        (lambda x: zset.GeoIndex(attributes={"z": complex}), TypeError, "'z'"),
        (lambda x: zset.GeoIndex().add(lon=0, lat=0, attributes={"z": 1}), ValueError, "'z'"),
        (lambda x: zset.NumericIndex([1], attributes={"z": [math.nan]}), ValueError, "'z'"),
        (lambda x: zset.GeoIndex.on(None, "vans", attributes={"z": int}), TypeError, "Redis"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, error, words):
    columns = {"seats": [2, 8], "firm": ["a", "b"], "free": True}
    index = zset.SpatialIndex([[0], [1]], attributes=columns)
    before = index.copy()
    with pytest.raises(error, match=words):
        call(index)
    index._check()
    assert index == before


def test_a_composite_index_takes_not():
    rows = [(1, "a"), (None, "b"), (3, "c"), (5, "d")]
    index = zset.CompositeIndex({"room": int, "item": str}, rows)
    assert index.find({"room": Not(3)}) == [0, 3]
    assert index.find({"room": Not(None)}) == [0, 2, 3]
    assert index.find({"room": Not({1, Range(4)}), "item": Not(Not("c"))}) == [2]


@pytest.mark.parametrize("asked", [40, 2000])
def test_a_batch_may_search_an_index_of_its_matches(asked, rng):
    points, queries = rng.random((40_000, 2)), rng.random((asked, 2))
    level, x = rng.integers(0, 1000, 40_000), points[:, 0]
    index = zset.SpatialIndex(points, attributes={"level": level, "x": x, "odd": level % 2})
    for where, among in (
        ({"level": 500}, level == 500),
        ({"level": Range(100)}, level >= 100),
        ({"x": Range(0.4, 0.5)}, (x >= 0.4) & (x <= 0.5)),
        ({"odd": np.ones(asked), "level": Range(900)}, (level >= 900) & (level % 2 == 1)),
    ):
        for ask in (
            partial(index.nearest, queries, 5, workers=2),
            partial(index.sum_within, "level", queries, 0.05, workers=2),
        ):
            assert_array_equal(ask(where=where), ask(among=among))


def test_a_float_sum_rounds_alike_alone_and_in_any_batch(rng):
    points, radii = rng.random((20_000, 2)), rng.random(300) ** 3 / 10
    index = zset.SpatialIndex(points, attributes={"mass": rng.lognormal(0, 3, 20_000)})
    alone = [index.sum_within("mass", point, radius) for point, radius in zip(points, radii)]
    assert index.sum_within("mass", points[:300], radii).tolist() == alone
