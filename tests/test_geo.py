import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import BallTree

import zset
from brute import assert_same_hits, check_distance_queries, geo_distances, globe

EARTH = 6_371_008.8


def at(places):
    return {"lon": places[:, 0], "lat": places[:, 1]}


@pytest.mark.parametrize("spread", [1, 1e-3, 1e-12])
@pytest.mark.parametrize("count", [0, 40, 2500])
def test_distance_queries(count, spread, simd, blocks, rng):
    places = globe(rng, count) * spread
    queries = np.r_[places[:10], globe(rng, 30), [[180, 0], [-180, 1e-13]]]
    index = zset.GeoIndex(**at(places))
    index._check()
    matrix = geo_distances(queries, places)
    check_distance_queries(index, at(queries), matrix, np.arange(count), rng)


def test_boxes(simd, blocks, rng):
    places, a, b = globe(rng, 3000), globe(rng, 300), globe(rng, 300)
    index = zset.GeoIndex(**at(places))
    edges = {"west": a[:, 0], "south": a[:, 1], "east": b[:, 0], "north": b[:, 1]}
    lon, west, east = (np.where(x > 180, x - 360, x) for x in (places[:, 0], a[:, :1], b[:, :1]))

    def spans(x):
        return np.where(west <= east, (west <= x) & (x <= east), (west <= x) | (x <= east))

    inside = spans(lon) | spans(np.where(abs(lon) == 180, -lon, lon)) | (b - a >= 360)[:, :1]
    inside &= (a[:, 1:] <= places[:, 1]) & (places[:, 1] <= b[:, 1:])
    assert_same_hits(index.box(**edges), inside, np.arange(3000))
    assert_array_equal(index.count_box(**edges), inside.sum(1))
    assert index.count_box(west=-np.inf, south=None, east=None, north=np.inf) == 3000


def test_random_changes(blocks, rng):
    index, model = zset.GeoIndex(), {}
    for _ in range(200):
        ids, places = rng.integers(0, 600, 12), globe(rng, 12)
        if rng.random() < 0.7:
            index.add(**at(places), ids=ids)
            model.update(zip(ids.tolist(), map(tuple, places)))
        else:
            assert index.remove(ids) == sum(model.pop(id, 0) != 0 for id in ids.tolist())
        index._check()
    assert dict(index) == model
    matrix = geo_distances(places, np.array(list(model.values())))
    check_distance_queries(index, at(places), matrix, np.array(list(model)), rng)


def test_moving_between_two_names_for_one_place():
    index = zset.GeoIndex(lon=[180, 10], lat=[5, 90])
    index[0], index[1] = (-180, 5), (350.1, 90)
    index._check()
    assert dict(index) == {0: (-180, 5), 1: (350.1, 90)}


def test_agrees_with_scikit_learn(simd, rng):
    places = np.c_[rng.uniform(-180, 180, 20_000), rng.uniform(-90, 90, 20_000)]
    queries = np.c_[rng.uniform(-180, 180, 500), rng.uniform(-89, 89, 500)]
    tree = BallTree(np.radians(places[:, ::-1]), metric="haversine")
    angles, ids = tree.query(np.radians(queries[:, ::-1]), k=5)
    found = zset.GeoIndex(**at(places)).nearest(**at(queries), k=5)
    assert_array_equal(found.ids, ids)
    assert_allclose(found.distances, angles * EARTH, rtol=1e-10)


def test_distance_is_accurate_from_millimetres_to_the_antipode(simd, rng):
    a = np.c_[rng.uniform(-170, -10, 3000), rng.uniform(-80, 80, 3000)]
    nudge = rng.normal(size=a.shape) * 10.0 ** rng.integers(-9, 1, (3000, 1))
    for b in (globe(rng, 3000), a + nudge, a * [1, -1] + [180, 0] + nudge):
        lon, lat = np.radians(np.array([a, b], np.longdouble)).transpose(2, 0, 1)
        u, v = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)
        exact = 2 * EARTH * np.arctan2(*(np.sqrt((w * w).sum(1)) for w in (u - v, u + v)))
        metres = zset.geo_distance(lon1=a[:, 0], lat1=a[:, 1], lon2=b[:, 0], lat2=b[:, 1])
        assert abs(metres - exact).max() < 3e-8


def test_round_the_pole():
    index = zset.GeoIndex(lon=[0, 10, -170], lat=[90, 89.9, 89.9])
    distances, ids = index.nearest_within(lon=77, lat=90, radius=12_000)
    assert sorted(ids) == [0, 1, 2]
    assert distances.round(-1).tolist() == [0, 11_120, 11_120]


def test_across_the_antimeridian():
    index = zset.GeoIndex(lon=[179.9, -179.9, 0], lat=0)
    assert sorted(index.box(west=179, south=-1, east=-179, north=1)) == [0, 1]
    assert round(index.nearest(lon=179.9, lat=0, k=2).distances[1], -1) == 22_240
    assert zset.geo_distance(lon1=180, lat1=12, lon2=-180, lat2=12) == 0


@pytest.mark.parametrize("radius", [25e6, 40e6, np.inf])
def test_a_radius_past_the_antipode_holds_everything(radius):
    index = zset.GeoIndex(lon=[10, -170, 50], lat=[20, -20, 0])
    distances, ids = index.nearest_within(lon=10, lat=20, radius=radius)
    assert ids.tolist() == [0, 2, 1]
    assert round(distances[2] / 1000) == 20_015


def test_bad_places():
    index = zset.GeoIndex()
    with pytest.raises(ValueError, match=r"lat, row 1: 139\.7 .* swapped"):
        index.add(lon=[0, 35.7], lat=[0, 139.7])
    with pytest.raises(ValueError, match="swapped"):
        index[1] = (35.7, 139.7)
    with pytest.raises(ValueError, match=r"lon: 721\.0 is outside"):
        index.nearest(lon=721, lat=0)
    with pytest.raises(ValueError, match="one length"):
        index.add(lon=[1, 2], lat=[1])
    with pytest.raises(ValueError, match="north, row 1: NaN"):
        index.box(west=0, south=0, east=1, north=[1, np.nan])
    with pytest.raises(ValueError, match="lat2, row 1"):
        zset.geo_distance(lon1=0, lat1=0, lon2=[0, 0], lat2=[0, 91])
    with pytest.raises(TypeError):
        zset.GeoIndex([1.0], [2.0])
    assert len(index) == 0
