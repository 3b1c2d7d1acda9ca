"""Shapely points, names and CRS, longitudes that wrap, grids, missing rows and masks."""

import copy
import pickle
from fractions import Fraction
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_array_equal

import zset
from brute import assert_same_hits, check_distance_queries, distances, geo_distances

FIXTURES = Path(__file__).parent / "fixtures" / "v1"


@pytest.fixture
def gpd():
    return pytest.importorskip("geopandas")


@pytest.fixture(params=["plane", "globe"])
def space(request, rng):
    """An index of 200 points, and a function that gives the keywords for an array of queries."""
    points = rng.uniform(0, 10, (200, 2))
    if request.param == "plane":
        return zset.SpatialIndex(points), lambda at: {"points": at}, 1.0
    index = zset.GeoIndex(lon=points[:, 0], lat=points[:, 1])
    return index, lambda at: {"lon": at[..., 0], "lat": at[..., 1]}, 111_000.0


def box_of(index, low, high):
    if isinstance(index, zset.SpatialIndex):
        return {"low": low, "high": high}
    return {"west": low[..., 0], "south": low[..., 1], "east": high[..., 0], "north": high[..., 1]}


def lists(hits):
    return [sorted(ids) for ids in hits]


# Longitudes.


def test_longitudes_wrap_either_way():
    index = zset.GeoIndex(lon=[177.5, -179.5], lat=0)
    assert sorted(index.in_shape(shapely.box(-185, -1, -175, 1))) == [0, 1]
    assert index.nearest(lon=-182.5, lat=0) == (0, 0)
    assert index.count_box(west=-250, south=-1, east=250, north=1) == 2
    index[2] = (-720, 0)
    assert (index[2], index.nearest(lon=720, lat=0)) == ((-720, 0), (0, 2))
    for call in (
        lambda: index.add(lon=-720.5, lat=0),
        lambda: index.box(west=0, south=0, east=721, north=1),
        lambda: index.in_shape(shapely.box(0, 0, 5e5, 1)),
        lambda: zset.geo_distance(lon1=0, lat1=0, lon2=-721, lat2=0),
    ):
        with pytest.raises(ValueError, match="outside -720 to 720"):
            call()


def wound(rng, count):
    lon = rng.uniform(-720, 720, count)
    lon = np.choose(rng.integers(0, 3, count), [lon, np.round(lon / 90) * 90, lon.round(1)])
    return np.c_[lon, rng.uniform(-80, 80, count)]


@pytest.mark.parametrize("count", [0, 9, 400])
def test_wound_places_against_brute_force(count, simd, blocks, rng):
    places, a, b = wound(rng, count), wound(rng, 60), wound(rng, 60)
    index = zset.GeoIndex(lon=places[:, 0], lat=places[:, 1])
    unwound = [at - np.round(at / 360) * [360, 0] for at in (a, places)]
    matrix = geo_distances(*unwound)
    check_distance_queries(index, {"lon": a[:, 0], "lat": a[:, 1]}, matrix, np.arange(count), rng)

    b[:15, 0] = (a[:15, 0] + rng.choice([0, 0.1, 30, 359.9], 15)).clip(-720, 720)
    a[:, 1], b[:, 1] = np.sort([a[:, 1], b[:, 1]], axis=0)
    lon, west, east = (np.array([*map(Fraction, at[:, 0])], object) for at in (places, a, b))
    width = np.where(b[:, 0] - a[:, 0] >= 360, 360, (east - west) % 360)
    inside = (lon - west[:, None]) % 360 <= width[:, None]
    inside &= (a[:, 1:] <= places[:, 1]) & (places[:, 1] <= b[:, 1:])
    assert_same_hits(index.box(**box_of(index, a, b)), inside, np.arange(count))
    assert_array_equal(index.count_box(**box_of(index, a, b)), inside.sum(1))


def test_wound_shapes_agree_with_shapely(rng):
    places = wound(rng, 12_000)
    centres = shapely.points(rng.uniform(-600, 600, 12), 0)
    shapes = [*shapely.buffer(centres, rng.uniform(1, 110, 12)), shapely.box(-540, -9, 720, 70)]
    turns = places[:, 0] + 360 * np.arange(-4, 5)[:, None]
    inside = [shapely.intersects_xy(shape, turns, places[:, 1]).any(0) for shape in shapes]
    hits = zset.GeoIndex(lon=places[:, 0], lat=places[:, 1]).in_shape(shapes)
    assert_same_hits(hits, np.array(inside), np.arange(len(places)))


# Shapely.


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e4, 5e8), (1e-3, -400)])
def test_shapes_in_the_plane(scale, offset, rng):
    points = np.r_[rng.uniform(0, 9, (7000, 2)), rng.integers(0, 9, (2000, 2))] * scale + offset
    ring = shapely.box(1, 1, 8, 8).difference(shapely.Point(4, 4).buffer(1))
    shapes = [ring, None, shapely.Polygon(), shapely.Polygon([(0, 0), (3, 0), (0, 3)])]
    shapes = shapely.transform(shapes, lambda at: at * scale + offset)
    index = zset.SpatialIndex(points)
    inside = shapely.intersects_xy(shapes[:, None], *points.T)
    assert_same_hits(index.in_shape(shapes.reshape(2, 2)), inside, np.arange(9000))
    assert sorted(index.in_shape(shapes[3])) == list(np.flatnonzero(inside[3]))
    assert index.in_shape(None).tolist() == []
    with pytest.raises(ValueError, match="2 dimensions, not 3"):
        zset.SpatialIndex(dims=3).in_shape(ring)


def test_a_shape_with_a_nan():
    with np.errstate(invalid="ignore"):
        shapes = [shapely.box(0, 0, 2, 2), shapely.LineString([(1, 1), (np.nan, 2)])]
    index = zset.SpatialIndex([(1, 1)])
    assert lists(index.in_shape(shapes, skip_missing=True)) == [[0], []]
    with pytest.raises(ValueError, match=r"row 1: .*not finite"):
        index.in_shape(shapes)


@pytest.mark.parametrize("form", ["array", "list", "iterator", "Series", "GeoSeries", "frame"])
def test_shapely_points_give_the_same_answers(form, space, gpd, rng):
    convert = {
        "array": np.asarray,
        "list": list,
        "iterator": iter,
        "Series": pd.Series,
        "GeoSeries": lambda at: gpd.GeoSeries(at, [f"n{n}" for n in range(len(at))], 4326),
        "frame": lambda at: gpd.GeoDataFrame({"n": 1, "at": at}, geometry="at", crs=4326),
    }[form]
    clean, where, unit = space
    cls = zset.SpatialIndex if unit == 1 else zset.GeoIndex
    index = cls(convert(shapely.points(clean.lookup(range(150)))))
    index.add(convert(shapely.points(clean.lookup(range(150, 199)))))
    index[199] = shapely.Point(clean[199])
    assert index == clean
    queries = rng.uniform(0, 10, (20, 2))
    at, plain = shapely.points(queries), where(queries)
    assert_array_equal(index.nearest(convert(at), 3), clean.nearest(**plain, k=3))
    assert lists(index.within(convert(at), unit)) == lists(clean.within(**plain, radius=unit))
    found, wanted = (
        index.nearest_within(convert(at), unit),
        clean.nearest_within(**plain, radius=unit),
    )
    assert_array_equal(found.distances, wanted.distances)
    assert_array_equal(index.count_within(convert(at), unit), wanted.counts)
    assert index.nearest(at[0]) == clean.nearest(**where(queries[0]))


def test_a_missing_geometry_finds_nothing(space):
    index, _, unit = space
    at = [None, shapely.Point(index[7]), shapely.Point(), np.nan]
    assert index.nearest(at).ids.tolist() == [zset.MISSING, 7, zset.MISSING, zset.MISSING]
    assert lists(index.within(at, 0)) == [[], [7], [], []]
    assert index.count_within([None] * 2, 99 * unit).tolist() == [0, 0]
    assert (index.nearest(None), index.count_within(None, unit)) == ((np.inf, zset.MISSING), 0)
    with pytest.raises(ValueError, match="row 0: a geometry is missing"):
        index.add(at)
    with pytest.raises(ValueError, match="missing"):
        index[0] = shapely.Point()
    with pytest.raises(TypeError, match="row 1: expected a Point, not a Polygon"):
        index.nearest([at[1], at[1].buffer(1)])
    with pytest.raises(TypeError, match="row 1: expected a Shapely geometry, not tuple"):
        index.add([at[1], (1, 2)])
    assert len(index) == 200


def test_points_with_a_height():
    high, flat = shapely.Point(1, 2, 3), shapely.Point(1, 2)
    assert zset.SpatialIndex([high]) == {0: (1, 2, 3)}
    assert zset.SpatialIndex([high, flat], dims=2) == {0: (1, 2), 1: (1, 2)}
    assert zset.GeoIndex(high) == {0: (1, 2)}
    with pytest.raises(ValueError, match="row 1: the point has no z"):
        zset.SpatialIndex([high, flat])


def test_bare_numbers_never_go_by_position():
    index = zset.GeoIndex(lon=1, lat=2)
    for numbers in ([(1, 2)], np.ones(2), pd.DataFrame({"lat": [2], "lon": [1]})):
        for call in (index.add, index.nearest, zset.GeoIndex):
            with pytest.raises(TypeError, match="lon= and lat="):
                call(numbers)
    index[1] = {"Lat": 2, "Lon": 1}
    index.update(zset.SpatialIndex({"y": [2], "x": [1]}, ids=[2]))
    assert index == dict.fromkeys(range(3), (1, 2))
    with pytest.raises(TypeError, match="not both"):
        index.nearest(shapely.Point(1, 2), lon=1, lat=2)
    with pytest.raises(TypeError, match="lon= and lat="):
        index.nearest()


# Names and CRS.


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"x": [0.0, 9.0], "y": [9.0, 0.0]})
    index, swapped = zset.SpatialIndex(frame), frame[["y", "x"]]
    records = swapped.to_records(index=False)
    for queries in (
        swapped,
        swapped.astype({"x": int}),
        swapped.assign(note="text"),
        swapped.to_dict("list"),
        swapped.to_dict("records"),
        records,
        list(records),
        frame.set_axis(["east", "north"], axis=1),
    ):
        assert index.nearest(queries).ids.tolist() == [0, 1]
        assert lists(index.box(queries, frame)) == [[0], [1]]
    for one in (records[1], swapped.iloc[1], {"y": 0, "x": 9}):
        assert index.nearest(one) == (0, 1)
        index[1] = one
    index.add(swapped)
    index.update(zset.SpatialIndex(swapped, ids=[4, 5]))
    assert index.lookup(range(6)).tolist() == [[0, 9], [9, 0]] * 3
    with pytest.raises(ValueError, match=r"\['y', 'z'\] are not the index's, \['x', 'y'\]"):
        index.nearest(frame.set_axis(["y", "z"], axis=1))
    with pytest.raises(ValueError, match=r"column 'y', row 1: .*NaN"):
        index.add(swapped.assign(y=[0, np.nan]))


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_names_and_nulls_of_other_libraries(library):
    table = getattr(pytest.importorskip(library), "DataFrame" if library == "polars" else "table")
    index = zset.SpatialIndex(table({"x": [0, 9], "y": [9, 0]}))
    queries = table({"y": [9, None, 0], "x": [0, 0, 9]})
    assert index.nearest(queries, skip_missing=True).ids.tolist() == [0, zset.MISSING, 1]
    assert index.count_box(queries, None, skip_missing=True).tolist() == [1, 0, 1]
    rows = table({"at": [[0, 9], None, [None, 0]]})["at"]
    assert index.count_within(rows, 99, skip_missing=True).tolist() == [2, 0, 0]
    assert zset.NumericIndex([5]).count(queries["y"], skip_missing=True).tolist() == [0, 0, 1]
    for ask in (index.nearest, lambda low: index.box(low, None)):
        with pytest.raises(ValueError, match="column 'y', row 1"):
            ask(queries)


def test_only_a_write_that_succeeds_gives_names():
    index = zset.SpatialIndex(dims=2)
    index.nearest({"y": [0], "x": [1]})
    with pytest.raises(ValueError, match="ids"):
        index.add({"y": [0], "x": [1]}, ids=[1, 2])
    index.add({"x": [1], "y": [0]})
    index.add({"y": [0], "x": [1]})
    assert index == {0: (1, 0), 1: (1, 0)}


def test_another_crs_is_refused_by_name(space, gpd):
    index, _, unit = space
    degrees = gpd.GeoSeries(shapely.points([(1, 2)]), [500], 4326)
    metres = degrees.to_crs(3857)
    index.update(degrees)
    for call in (
        index.add,
        index.update,
        index.nearest,
        index.in_shape,
        lambda at: index.in_shape(at.buffer(9).to_frame("geometry")),
        lambda at: index.count_within(at, unit),
        lambda at: index.update(zset.SpatialIndex(at)),
    ):
        with pytest.raises(ValueError, match="EPSG:3857"):
            call(metres)
    with pytest.raises(ValueError, match=r"EPSG:4269 .* EPSG:4326"):
        index.nearest(degrees.set_crs(4269, allow_override=True))
    for same in ("OGC:CRS84", degrees.crs.to_wkt(), None):
        assert index.nearest(degrees.set_crs(same, allow_override=True)).ids.tolist() == [500]
    assert len(index) == 201


def test_the_globe_takes_only_degrees(gpd):
    for code, reason in ((3857, "projected"), (4807, "not in degrees")):
        at = gpd.GeoSeries(shapely.points([(1, 2)]), crs=code)
        for call in (zset.GeoIndex, zset.GeoIndex().nearest, zset.GeoIndex().in_shape):
            with pytest.raises(ValueError, match=f"EPSG:{code} .*{reason}.*to_crs"):
                call(at)


def labelled(gpd):
    plane = zset.SpatialIndex({"x": [0, 9], "y": [9, 0]})
    plane.add(gpd.GeoSeries(shapely.points([(5, 5)]), crs=27700))
    return plane, zset.GeoIndex(gpd.GeoSeries(shapely.points([(-700, 2)]), crs=4269))


def test_names_and_crs_are_saved_and_copied(gpd, tmp_path):
    for index in labelled(gpd):
        index.save(tmp_path / "saved")
        for twin in (
            zset.load(tmp_path / "saved"),
            zset.load(FIXTURES / f"{type(index).__name__}-labelled.zset"),
            pickle.loads(pickle.dumps(index)),
            copy.copy(index),
            copy.deepcopy(index),
        ):
            assert (repr(twin), twin) == (repr(index), index)
            with pytest.raises(ValueError, match="EPSG:4326"):
                twin.nearest(gpd.GeoSeries(shapely.points([(1, 2)]), crs=4326))
            if isinstance(twin, zset.SpatialIndex):
                assert twin.nearest({"y": 0, "x": 9}) == (0, 1)
    assert "EPSG:4269" in repr(zset.GeoIndex(gpd.GeoSeries([], crs=4269)))
    assert "('y', 'x')" in repr(zset.SpatialIndex(pd.DataFrame(columns=["y", "x"], dtype=float)))
    assert set(zset.GeoIndex(lon=1, lat=2)._state().options) == {"id_type", "next_id"}


# Grids, missing rows and masks.


def test_grids_of_queries(space, rng):
    index, where, unit = space
    grid, radii = rng.uniform(0, 10, (3, 4, 2)), rng.uniform(0, unit, (3, 4))
    flat, exclude = grid.reshape(-1, 2), index.nearest(**where(grid)).ids
    options = {"max_distance": radii.ravel(), "exclude": exclude.ravel()}
    wanted = index.nearest(**where(flat), k=2, **options)
    for queries in (where(grid), {name: part.tolist() for name, part in where(grid).items()}):
        found = index.nearest(**queries, k=2, max_distance=radii, exclude=exclude)
        assert_array_equal(found.ids, wanted.ids.reshape(3, 4, 2))
        assert (found.to_sparse() != wanted.to_sparse()).nnz == 0
    assert_array_equal(index.nearest(shapely.points(grid)).ids, exclude)
    hits = index.within(**where(flat), radius=radii.ravel())
    assert lists(index.within(**where(grid), radius=radii)) == lists(hits)
    assert_array_equal(index.count_within(**where(grid), radius=radii), hits.counts.reshape(3, 4))
    top = np.array([9.0, 9.0])
    hits = index.box(**box_of(index, flat, top))
    assert lists(index.box(**box_of(index, grid, top))) == lists(hits)
    assert_array_equal(index.count_box(**box_of(index, grid, top)), hits.counts.reshape(3, 4))
    assert index.nearest(**where(grid[:, :0]), k=5).ids.shape == (3, 0, 5)
    with pytest.raises(ValueError, match="radius"):
        index.within(**where(grid), radius=radii.T)


def test_a_grid_of_entries_gets_flat_ids(rng):
    grid = rng.random((3, 4, 2))
    flat = dict(enumerate(map(tuple, grid.reshape(-1, 2))))
    plane, globe = zset.SpatialIndex(grid), zset.GeoIndex(lon=grid[..., 0], lat=grid[..., 1])
    assert plane == globe == flat
    assert plane.add(grid).tolist() == globe.add(shapely.points(grid)).tolist() == [*range(12, 24)]
    assert zset.GeoIndex(lon=[[1, 2]], lat=[[3], [4]]) == {
        0: (1, 3),
        1: (2, 3),
        2: (1, 4),
        3: (2, 4),
    }


def test_a_grid_of_entries_takes_ids_of_its_shape(rng):
    grid, ids = rng.random((3, 4, 2)), rng.permutation(12).reshape(3, 4)
    expected = dict(zip(ids.ravel().tolist(), map(tuple, grid.reshape(-1, 2))))
    places = {"lon": grid[..., 0], "lat": grid[..., 1]}
    for given in ids, ids.tolist(), ids.ravel():
        assert zset.SpatialIndex(grid, given) == zset.GeoIndex(ids=given, **places) == expected
        plane, globe = zset.SpatialIndex(dims=2), zset.GeoIndex()
        assert plane.add(grid, given).tolist() == list(expected)
        assert globe.add(shapely.points(grid), given).tolist() == list(expected)
        assert plane == globe == expected
    with pytest.raises(ValueError, match=r"shape \(3, 4\), not \(4, 3\)"):
        plane.add(grid + 1, ids.T)
    with pytest.raises(ValueError, match="one-dimensional"):
        plane.add(grid.reshape(-1, 2) + 1, ids)
    assert plane == expected


def test_the_rows_of_a_frame_are_matched_by_name():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": [0.0, 5.0], "y": [5.0, 0.0]})
    index, swapped = zset.SpatialIndex(frame), frame[["y", "x"]]
    tuples = list(swapped.itertuples(index=False))
    for rows in tuples, list(swapped.itertuples()), [row for _, row in swapped.iterrows()]:
        assert index.nearest(rows).ids.tolist() == [0, 1]
        assert index.nearest(rows[0]).ids == 0
    assert index.nearest([tuples[0], (0, 5)]).ids.tolist() == [0, 1]
    assert index.nearest([tuples[0], None], skip_missing=True).found.tolist() == [True, False]
    with pytest.raises(ValueError, match="row 1: expected a row"):
        index.nearest([tuples[0], (1, 2, 3)])
    index[7] = tuples[0]
    assert index[7] == (0, 5)


def test_missing_queries_against_brute_force(space, rng):
    index, where, unit = space
    queries, points = rng.uniform(0, 10, (30, 2)), index.lookup(range(200))
    matrix = (distances if unit == 1 else geo_distances)(queries, points)
    queries[rng.random(queries.shape) < 0.2] = np.nan
    exclude = [rng.choice(200, n).tolist() for n in range(30)]
    allowed = np.array([~np.isin(np.arange(200), row) for row in exclude])
    allowed[np.isnan(queries).any(1)] = False
    options = {"skip_missing": True, "exclude": exclude}
    check_distance_queries(index, where(queries), matrix, np.arange(200), rng, allowed, **options)
    inside = ((queries[:, None] <= points) & (points <= queries[:, None] + 3)).all(2)
    boxes = box_of(index, queries, queries + 3)
    assert_same_hits(index.box(**boxes, skip_missing=True), inside, np.arange(200))
    assert_array_equal(index.count_box(**boxes, skip_missing=True), inside.sum(1))
    with pytest.raises(ValueError, match="NaN"):
        index.nearest(**where(queries))


def test_every_kind_of_missing_query():
    index, skip = zset.SpatialIndex([(0, 0)], ids=["a"]), {"skip_missing": True}
    for queries in (
        [(0, None), (0, 0)],
        [None, (0, 0)],
        [(pd.NA, 0), (0, 0)],
        pd.Series([np.nan, (0, 0)]),
        pd.DataFrame({"x": [None, 0], "y": 0}, dtype="Int64"),
        np.ma.array([(0, 0), (0, 0)], mask=[(1, 0), (0, 0)]),
    ):
        assert index.nearest(queries, **skip).ids.tolist() == [None, "a"]
    assert index.count_within([(0, 0)] * 2, [np.nan, 1], **skip).tolist() == [0, 1]
    assert index.count_within([(0, 0)] * 2, np.nan, **skip).tolist() == [0, 0]
    assert index.count_box([(None, 0), (np.nan, 0)], None, **skip).tolist() == [1, 0]
    one = (np.nan, 0)
    assert (index.nearest(one, **skip), index.nearest((0, 0), **skip)) == ((np.inf, None), (0, "a"))
    assert index.nearest(one, k=2, exclude=["b", "c"], **skip).ids.tolist() == [None, None]
    assert index.within(one, 1, **skip).tolist() == index.box(one, None, **skip).tolist() == []
    assert index.nearest_within(one, 1, **skip).ids.tolist() == []
    with pytest.raises(ValueError, match="row 2: inf"):
        index.nearest([one, (0, 0), (np.inf, 0)], **skip)


@pytest.mark.parametrize("ids", [[2**63, 7], [UUID(int=1), UUID(int=2)]], ids=["uint64", "UUID"])
def test_missing_queries_with_other_kinds_of_id(ids):
    index = zset.SpatialIndex([(0, 0), (1, 1)], ids)
    found = index.nearest([(np.nan, 0), (0, 0)], k=2, exclude=[[], ids[:1]], skip_missing=True)
    nobody = index.nearest((9, 9), max_distance=1).ids
    assert found.ids.tolist() == [[nobody, nobody], [ids[1], nobody]]


def test_ranges_in_grids_and_with_missing_bounds():
    index, skip = zset.NumericIndex([2**60 + 1, 5, 7]), {"skip_missing": True}
    assert index.count(np.array([[0], [6]]), [[6, 8, None]]).tolist() == [[1, 2, 3], [0, 1, 2]]
    assert lists(index.range([[0, 6], [8, 9]], 8)) == [[1, 2], [2], [], []]
    for low in (
        [2**60 + 1, np.nan, 6],
        pd.Series([2**60 + 1, None, 6], dtype="Int64"),
        np.ma.array([2**60 + 1, 0, 6], mask=[0, 1, 0]),
    ):
        assert index.count(low, inclusive=(False, True), **skip).tolist() == [0, 0, 2]
        assert lists(index.range(low, limit=1, **skip)) == [[0], [], [2]]
    assert index.count([None, np.nan], 6, **skip).tolist() == [1, 0]
    assert (index.count(np.nan, **skip), index.count(6, **skip)) == (0, 2)
    assert index.range(0, pd.NA, **skip).tolist() == []
    times = pd.Series(pd.to_datetime(["2024-01-01", None, "2024-01-03"]))
    for column in (times, times.to_numpy(), times.dt.tz_localize("Asia/Tokyo")):
        index = zset.NumericIndex(column[::2])
        assert index.count(column, **skip).tolist() == [2, 0, 1]
        assert index.count(pd.NaT, column, **skip).tolist() == [0, 0, 0]


def test_among_takes_a_mask_of_rows(space, rng):
    index, where, unit = space
    mask, at = rng.random(200) < 0.3, where(rng.uniform(0, 10, (9, 2)))
    del index[199]
    wanted = index.nearest(**at, k=3, among=np.flatnonzero(mask))
    gaps = pd.Series(mask, np.arange(200) * 2)
    for form in (mask, mask.tolist(), mask.reshape(10, 20), gaps, gaps.astype("boolean")):
        assert_array_equal(index.nearest(**at, k=3, among=form), wanted)
    assert len(index.pairs(unit, among=mask)) == len(index.pairs(unit, among=np.flatnonzero(mask)))
    with pytest.raises(ValueError, match="row numbers"):
        index.within(**at, radius=unit, among=mask[1:])
    with pytest.raises(ValueError, match="another order"):
        index.nearest(**at, among=pd.Series(mask, rng.permutation(200)))
    with pytest.raises(TypeError, match="row 1: a mask"):
        index.nearest(**at, among=pd.Series([True, None] * 100, dtype="boolean"))
    for ids, error in ((["a", "b"], TypeError), ([1, 2], ValueError)):
        with pytest.raises(error, match="row numbers"):
            zset.SpatialIndex([[0], [1]], ids).nearest([0], among=[True, False])
