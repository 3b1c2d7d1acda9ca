"""Column names and the CRS on a server, where another client may be the first to give them."""

import pytest
import shapely

import zset

BOUNDS = [0, 0], [9, 9]


def handles(place, count, cls, *arguments):
    """Handles that were all opened before the first write, and have no id type to wait for."""
    options = {"id_type": int, "shards": place.shards}
    return [cls.on(place.client, "shared", *arguments, **options) for _ in range(count)]


def test_every_handle_matches_names(place):
    first, reader, writer, setter, copier = handles(place, 5, zset.SpatialIndex, BOUNDS)
    first.add({"x": [0], "y": [9]})
    assert reader.nearest({"y": 9, "x": 0}) == (0, 0)
    writer.add({"y": [9], "note": ["text"], "x": [0]})
    setter[2] = {"y": 9, "x": 0}
    assert first == dict.fromkeys(range(3), (0, 9))
    for other in (copier.copy(), *handles(place, 1, zset.SpatialIndex, BOUNDS)):
        assert other.nearest({"y": 9, "x": 0}) == (0, 0)


def test_a_write_that_loses_the_race_is_matched_too(place, monkeypatch):
    first, second = handles(place, 2, zset.SpatialIndex, BOUNDS)
    propose = second._propose

    def after_the_other(options):
        first.add({"x": [0], "y": [9]}, ids=[0])
        propose(options)

    monkeypatch.setattr(second, "_propose", after_the_other)
    second.add({"y": [9], "x": [0]}, ids=[1])
    assert first == {0: (0, 9), 1: (0, 9)}


def test_every_handle_refuses_another_crs(place):
    gpd = pytest.importorskip("geopandas")
    first, reader, writer, copier = handles(place, 4, zset.GeoIndex)
    at = gpd.GeoSeries(shapely.points([(1, 2)]))
    first.add(at.set_crs(4326))
    for call in (reader.in_shape, writer.add, copier.copy().nearest):
        with pytest.raises(ValueError, match=r"EPSG:4269 .* EPSG:4326"):
            call(at.set_crs(4269))
    assert len(first) == 1
