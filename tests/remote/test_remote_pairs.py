"""Whole-set jobs on a server: those of an index in memory, or a clear refusal."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import zset

BOUNDS = [0, 0], [1, 1]


def test_whole_set_jobs_are_those_in_memory(client, rng):
    points, cell = rng.normal(size=(200, 2)), {"cell": [[1, 0], [3, 4]], "periodic": (True, False)}
    local, remote = (
        zset.SpatialIndex(points, **cell),
        zset.SpatialIndex.on(client, "a", BOUNDS, **cell),
    )
    remote.add(points)
    assert remote.period == (1, None)
    for among in None, np.arange(0, 200, 2):
        for ours, theirs in zip(*(x.clusters(0.1, 3, among=among) for x in (remote, local))):
            assert_array_equal(ours, theirs)
        assert_array_equal(*(x.count_pairs([0.1, 2], "all", among=among) for x in (remote, local)))
        found = (x.pairs(0.7, shifts=True, images="all", among=among) for x in (remote, local))
        assert_array_equal(*(sorted(np.c_[x.ids, x.shifts].tolist()) for x in found))
    with pytest.raises(ValueError, match="images="):
        remote.pairs(0.7)


def test_a_slanted_cell_and_pop_box_are_refused(client):
    with pytest.raises(ValueError, match="no slanted cell"):
        zset.SpatialIndex.on(client, "a", BOUNDS, cell=[[1, 0], [1, 1]])
    assert client.dbsize() == 0
    places = zset.GeoIndex.on(client, "b")
    places[0] = 1, 2
    with pytest.raises(TypeError, match="no pop_box"):
        places.pop_box(west=0, south=0, east=9, north=9)
    assert len(places) == 1


def test_attributes_are_refused(client):
    points = zset.SpatialIndex.on(client, "a", BOUNDS)
    places, numbers = zset.GeoIndex.on(client, "b"), zset.NumericIndex.on(client, "c")
    where = {"seats": 2}
    for call in (
        lambda: points.add([[0, 0]], attributes=where),
        lambda: places.add(lon=0, lat=0, attributes=where),
        lambda: points.nearest([0, 0], where=where),
        lambda: points.within([0, 0], 1, where=where, skip_missing=True),
        lambda: places.count_within(lon=0, lat=0, radius=1, where=where),
        lambda: points.box(*BOUNDS, where=where),
        lambda: points.count_box(*BOUNDS, where=where),
        lambda: points.sum_box("seats", *BOUNDS),
        lambda: points.sum_within("seats", [0, 0], 1),
        lambda: points.pairs("seats"),
        lambda: points.clusters(1, where=where),
        lambda: points.set_attributes([0], where),
        lambda: places.attribute("seats", [0]),
        lambda: numbers.pop_where(where),
        lambda: numbers.count(where=where),
        lambda: numbers.range(where=where),
        lambda: numbers.pop_range(where=where),
        lambda: numbers.sum("seats"),
    ):
        with pytest.raises(TypeError, match="on Redis has no attributes"):
            call()
    assert (len(points), len(places), points.attributes) == (0, 0, {})


@pytest.mark.parametrize("name", ["nearest", "quantile"])
def test_numbers_refuse_what_only_memory_has(name, client):
    with pytest.raises(TypeError, match=f"no {name}"):
        getattr(zset.NumericIndex.on(client, "numbers"), name)(0.5)
