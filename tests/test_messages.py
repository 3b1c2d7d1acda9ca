"""What a newcomer reads: the errors for common mistakes, and the docstrings' parameters."""

import inspect
import re

import numpy as np
import pytest

import zset

POINTS = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]])


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda: zset.SpatialIndex([1, 2, 3]), ValueError, r"points .*\(3,\).*dims="),
        (lambda: zset.BoxIndex([0, 0], [1, 1]), ValueError, r"low .*\(2,\).*dims="),
        (lambda: zset.SpatialIndex([[0, 0], [1]]), ValueError, "row 1: .*same length"),
        (lambda: zset.SpatialIndex([[0, np.inf]]), ValueError, "row 0: inf .*finite"),
        (lambda: zset.SpatialIndex(dims=2, metric="haversine"), ValueError, "GeoIndex"),
        (lambda: POINTS.add([1, 2]), ValueError, "single row in a list"),
        (lambda: POINTS.nearest([1, 2], workers=-2), ValueError, "at least 1, or -1 .* not -2"),
        (lambda: POINTS.nearest([1, 2], among=[True]), ValueError, "mask of 1 .* ids below 3"),
        (lambda: POINTS.update(5), TypeError, "expected a mapping.*not int"),
        (lambda: POINTS.update([(7, (0, 0)), 2]), TypeError, "pairs.*row 1 is 2"),
        (lambda: zset.SortedSet([("a", 1), ["b"]]), ValueError, r"pairs.*row 1 is \['b'\]"),
        (lambda: zset.GeoIndex(lon=[5e5], lat=[4e6]), ValueError, "lon, row 0: .*projected"),
        (lambda: zset.IntervalIndex([2], [1]), ValueError, "start and end swapped"),
        (lambda: zset.morton.decode([1], "2"), TypeError, "dims must be an integer"),
        (
            lambda: zset.geo_distance(lon1=[1, 2], lat1=[1, 2, 3], lon2=0, lat2=0),
            ValueError,
            r"lon1, lat1.*\(2,\), \(3,\)",
        ),
    ],
)
def test_an_error_names_the_cause(mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake()


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    ("argument", "value", "mistake"),
    [
        ("start", np.nan, lambda column: zset.IntervalIndex(column, [5, 5])),
        ("end", np.nan, lambda column: zset.IntervalIndex([0, 0], column)),
        ("end", np.nan, lambda column: zset.IntervalIndex([0], [1]).add([0, 0], column)),
        ("start", np.nan, lambda column: zset.IntervalIndex([0], [1]).overlapping(column, 9)),
        ("values", np.nan, lambda column: zset.IntervalIndex([0], [1]).containing(column)),
        ("values", np.nan, lambda column: zset.NumericIndex([0]).nearest(column)),
        ("lat", 139.7, lambda column: zset.GeoIndex(lon=[0, 35], lat=column)),
        ("lon", 1e6, lambda column: zset.GeoIndex().nearest(lon=column, lat=0)),
        ("north", 91, lambda column: zset.GeoIndex().box(west=0, south=0, east=1, north=column)),
        ("lat2", np.nan, lambda column: zset.geo_distance(lon1=0, lat1=0, lon2=0, lat2=column)),
    ],
)
def test_an_error_names_the_column(library, argument, value, mistake):
    column = pytest.importorskip(library).DataFrame({"own name": [1.0, value]})["own name"]
    with pytest.raises(ValueError, match=f"^{argument}, column 'own name', row 1: "):
        mistake(column)


def documented_calls():
    things = [getattr(zset, name) for name in zset.__all__]
    things += [getattr(zset.morton, name) for name in zset.morton.__all__]
    for cls in filter(inspect.isclass, things[:]):
        things += [getattr(cls, name) for name in dir(cls) if not name.startswith("_")]
    calls = [thing for thing in things if callable(thing)]
    return {call for call in calls if "Parameters\n" in (call.__doc__ or "")}


def test_a_list_of_parameters_is_complete():
    calls = documented_calls()
    assert zset.GeoIndex.nearest in calls
    for call in calls:
        section = inspect.getdoc(call).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
        listed = re.findall(r"\w+", " ".join(re.findall(r"^[^\s:][^:\n]*", section, re.MULTILINE)))
        assert sorted(listed) == sorted(set(inspect.signature(call).parameters) - {"self"}), call
