"""Answers that take many scripts and shards, against the classes in memory; and what they cost."""

import random
import re
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from stored import raw

import brute
import zset
from zset import Prefix, Range

pytest.importorskip("redis")


def sorted_hits(hits):
    return [sorted(ids) for ids in hits]


@pytest.mark.parametrize("name", [int, "id {}".format], ids=["int", "str"])
@pytest.mark.parametrize("lopsided", [False, True])
def test_far_offsets_and_ranks(name, lopsided, place, rng):
    remote, ids = place.index(zset.NumericIndex), [name(n) for n in range(15_000)]
    values = rng.integers(0, 300, len(ids))
    if lopsided:  # Each shard then holds one stretch of the order.
        tags = np.unique([remote.hash_tag(id) for id in ids], return_inverse=True)[1]
        values = values // 4 + 75 * tags
    local = zset.NumericIndex(values, ids)
    remote.update(local)
    ranks = np.r_[rng.integers(-len(ids), len(ids), 40), 0, -1, len(ids) - 1, -len(ids)]
    assert_array_equal(remote.at(ranks), local.at(ranks))
    assert_array_equal(remote.rank(ids[::19]), local.rank(ids[::19]))
    for offset, limit in (0, None), (3000, 7), (9000, None), (14_999, 5), (10**30, 1):
        for reverse in False, True:
            window = [0, 100, 200], [299, 250, 100], (True, True), reverse, offset, limit
            ours, theirs = remote.range(*window), local.range(*window)
            assert_array_equal(ours.ids, theirs.ids)
            assert_array_equal(ours.offsets, theirs.offsets)
            assert_array_equal(remote.range(0, 299, *window[2:]), theirs[0])
    assert list(remote.items()) == list(local.items())
    assert list(reversed(remote)) == list(reversed(local))
    for rank in len(ids), -len(ids) - 1, 10**30:
        with pytest.raises(IndexError, match="row 1"):
            remote.at([0, rank])


CELLS = {
    bool: [False, True],
    int: [0, -1, 256, 2**1100, -(2**1100)],
    float: [0.0, -1.5, float("inf")],
    str: ["", "\0", "a\1"],
    bytes: [b"", b"\xff", b"\0\xff"],
    date: [date(1, 1, 1), date(2020, 1, 1)],
    datetime: [datetime(1970, 1, 1), datetime(2020, 1, 1)],
    Decimal: [
        *map(Decimal, ["0", "-inf", "inf", "1", "-1", "-1e256", "1e-256", "-1e-256", "1e256"])
    ],
    UUID: [UUID(int=0), UUID(int=2**128 - 1)],
}


@pytest.mark.parametrize("kind", CELLS, ids=lambda kind: kind.__name__)
def test_a_skip_scan_over_each_type(kind, place):
    columns = {"skipped": kind, "n": int}
    local = zset.CompositeIndex(columns, [(c, n) for c in [None, *CELLS[kind]] for n in range(4)])
    remote = place.index(zset.CompositeIndex, columns)
    remote.update(local)
    for reverse in False, True:
        assert remote.find({"n": [1, 3]}, reverse) == local.find({"n": [1, 3]}, reverse)


def test_scans_of_many_steps(place, rng):
    columns = {"a": int, "b": str, "c": int}
    a, b, c = rng.integers(0, [[3], [2500], [3]], (3, 12_000))
    local = zset.CompositeIndex(columns, {"a": a, "b": b.astype(str), "c": c})
    remote = place.index(zset.CompositeIndex, columns)
    remote.update(local)
    for where in None, {"c": 1}, {"a": Range(1)}, {"b": Prefix("1"), "c": [0, 2]}:
        assert remote.count(where) == local.count(where)
        for window in (False, 0, None), (True, 1500, 4500):
            ours, theirs = remote.find(where, *window), local.find(where, *window)
            assert (ours, ours.cursor) == (theirs, theirs.cursor)


@pytest.mark.parametrize("cloud", brute.CLOUDS)
@pytest.mark.parametrize("period", [None, (0.7, None)])
def test_crowded_points(cloud, period, place, rng):
    points = brute.CLOUDS[cloud](rng, 6000, 2)
    local = zset.SpatialIndex(points, period=period)
    remote = place.index(zset.SpatialIndex, np.quantile(points, [0.1, 0.9], 0), period=period)
    remote.update(local)
    for queries in points[:3], points[3:5] * -3 + 1:
        distances, ids = local.nearest(queries, k=1500)
        assert_array_equal(remote.nearest(queries, k=3).ids, ids[:, :3])
        radius = distances[:, -1]
        assert sorted_hits(remote.within(queries, radius)) == sorted_hits(
            local.within(queries, radius)
        )
        for reach in radius, radius * 3, np.inf:
            for exclude in None, ids[:, :2]:
                ours, theirs = (
                    x.count_within(queries, reach, exclude=exclude) for x in (remote, local)
                )
                assert_array_equal(ours, theirs)
        for corners in (queries - radius[:, None], queries + radius[:, None]), (queries, None):
            assert_array_equal(remote.count_box(*corners), local.count_box(*corners))
        strip = queries - [np.inf, 0], queries + np.array([np.inf, 0.01])
        assert sorted_hits(remote.box(*strip)) == sorted_hits(local.box(*strip))


def test_crowded_places(place, rng):
    towns = np.array([[180, 0], [0, 90], [-30, -89.5], [359.9, 60], [10, 45]])
    lon, lat = (towns[rng.integers(0, 5, 20_000)] + rng.normal(0, 0.3, (20_000, 2))).T
    local = zset.GeoIndex(lon=lon % 360, lat=lat.clip(-90, 90))
    remote = place.index(zset.GeoIndex)
    remote.update(local)
    for lon, lat in *towns, *brute.globe(rng, 12):
        distances, ids = local.nearest(lon=lon, lat=lat, k=2000)
        assert_array_equal(remote.nearest(lon=lon, lat=lat, k=4).ids, ids[:4])
        reach = {"lon": lon, "lat": lat, "radius": distances[-1]}
        assert_array_equal(remote.nearest_within(**reach).ids, local.nearest_within(**reach).ids)
        for reach["radius"] in distances[-1], 1e7, 2e7:
            assert remote.count_within(**reach) == local.count_within(**reach)
    west = [-180, 0, 179.9, 180, 350, 200, -np.inf, 10.1, 360]
    east = [180, 360, -179.8, -180, 10, -160, 0, 10.05, 0]
    for south, north in (-90, 90), (-0.1, 60.2), (-89.6, None):
        edges = {"west": west, "south": south, "east": east, "north": north}
        assert_array_equal(remote.count_box(**edges), local.count_box(**edges))


@pytest.fixture
def square(client, proxied, rng):
    """100,000 points, through the proxy and in memory."""
    local = zset.SpatialIndex(rng.random((100_000, 2)))
    zset.SpatialIndex.on(client, "square", ([0, 0], [1, 1])).update(local)
    remote = zset.SpatialIndex.on(proxied, "square", ([0, 0], [1, 1]))
    remote.nearest([0, 0])
    return remote, local


def test_queries_read_little_more_than_they_return_in_few_trips(square, proxy, rng):
    (remote, local), at = square, rng.random((300, 2))
    for ask, most_read, most_trips in [
        (lambda index: sorted_hits(index.within(at, 0.01)), 2.5 * 300 * 31, 6),
        (lambda index: sorted_hits(index.box(at, at + 0.02)), 2.5 * 300 * 40, 6),
        (lambda index: index.nearest(at, k=10).ids.tolist(), 8 * 300 * 10, 10),
        (lambda index: sorted(index.within([0.5, 0.5], 0.2)), 1.4 * 12_600, 12),
        (lambda index: sorted(index.box([0, 0.3], [1, 0.301])), 4000, 12),
        (lambda index: index.count_within([0.5, 0.5], 0.45), 8000, 8),
        (lambda index: index.count_box([0.1, None], [0.9, None]), 8000, 8),
        # Two edges of the grid are read, since their cells would hold any points beyond them.
        (lambda index: index.nearest([50, 60], k=3).ids.tolist(), 6000, 20),
        (lambda index: index.nearest(at, among=[1, 2, 3]).ids.tolist(), 10, 1),
        (lambda index: index.count_within(np.tile(at, (100, 1)), 0.01).tolist(), 110_000, 10),
    ]:
        proxy.trips = proxy.received = 0
        assert ask(remote) == ask(local)
        assert proxy.received / 32 <= most_read
        assert 1 <= proxy.trips <= most_trips
    with pytest.raises(ValueError, match="max_hits=1000"):
        remote.within(at, 0.01, max_hits=1000)
    proxy.received = 0
    with pytest.raises(ValueError, match="at least"):
        remote.within([0.5, 0.5], 0.45, max_hits=1000)
    assert proxy.received < 20_000


def test_a_lone_query_is_one_trip_and_reads_little(square, proxy, rng):
    remote, local = square
    proxy.trips = proxy.received = 0
    for point in [*rng.random((46, 2)), (0, 0), (1, 1), (0, 1), (0.5, 0.5)]:
        assert sorted(remote.within(point, 0.01)) == sorted(local.within(point, 0.01))
    assert (proxy.trips, proxy.received / 32 < 2.5 * 50 * 31) == (50, True)


def test_a_lone_query_reaches_a_place_exactly_at_its_radius(place, rng):
    places = np.r_[brute.globe(rng, 300), rng.normal([179.9, 70], 0.02, (100, 2))]
    local = zset.GeoIndex(lon=places[:, 0], lat=places[:, 1])
    remote = place.index(zset.GeoIndex)
    remote.update(local)
    for lon, lat in places[::5].tolist():
        for radius in local.nearest(lon=lon, lat=lat, k=30).distances[[0, 1, -1]]:
            query = {"lon": lon, "lat": lat, "radius": radius}
            assert sorted(remote.within(**query)) == sorted(local.within(**query))


def test_a_lone_ball_has_the_cells_that_it_has_in_a_batch(rng):
    from zset.remote.grid import Globe, Grid

    cube = Grid([0, -1, 0], [1, 3, 2], [False, False, True], "euclidean")
    for grid, centres, radii in [
        (Globe(), brute.globe(rng, 2000), 10 ** rng.uniform(-3, 7.5, 2000)),
        (cube, rng.uniform(-0.2, 1.2, (2000, 3)), 10 ** rng.uniform(-12, 0.5, 2000)),
    ]:
        radii[:20], radii[20:40] = 0, np.inf
        batch = grid.balls(centres, radii)
        for query in range(len(radii)):
            alone = grid.balls(centres[query : query + 1], radii[query : query + 1])
            assert_array_equal(alone[1:], batch.only(batch.owners == query)[1:])


def test_a_batch_of_ranges_is_one_trip_and_a_refused_one_reads_little(proxy, proxied):
    index = zset.NumericIndex.on(proxied, "numbers", shards=2)
    low = index.add(np.arange(30_000))[::100]
    index.range(0, 0)
    proxy.trips = 0
    assert index.range(low, low + 9).counts.tolist() == [10] * 300
    assert proxy.trips == 1
    proxy.received = 0
    with pytest.raises(ValueError, match="9000000 hits"):
        index.range(low * 0, None, max_hits=10**6)
    assert proxy.received < 20_000


def test_no_script_has_much_to_do(client, rng):
    """The server logs each command that a script makes before it logs the script."""
    index, words = zset.NumericIndex.on(client, "numbers"), zset.Autocomplete.on(client, "words")
    rows = zset.CompositeIndex.on(client, "rows", {"a": int, "b": int})
    graph = zset.TripleStore.on(client, "graph")
    ids = np.arange(6000)
    options = {"slowlog-log-slower-than": 0, "slowlog-max-len": 10**6}
    before = client.config_get("slowlog*")
    for option in options.items():
        client.config_set(*option)
    try:
        index.add(rng.random(6000), ids)
        index.range(rng.random(3000), 1, limit=3)
        rows.add({"a": ids, "b": ids % 2})
        rows.count({"b": 1})
        graph.update((n, "is", n % 2) for n in range(3000))
        graph.query([(zset.Var("a"), "is", zset.Var("b")), (zset.Var("a"), "is", 1)])
        words.update(f"term {n}" for n in range(1500))
        words.decay(0.5)
        words.complete("term", None)
        assert (len(index.add(rng.random(9000))), index.repair()) == (9000, 15_000)
        index.pop_range()
        limiter = zset.RateLimiter.on(client, "limits", 2000, 600)
        assert all(limiter.hit("ann") for _ in range(1500)) and limiter.copy()
        graph.repair(), words.repair()
        log = raw(client, "SLOWLOG", "GET", -1)
    finally:
        for option in options:
            client.config_set(option, before[option])
    scripts = np.flatnonzero([entry[3][0].startswith(b"EVAL") for entry in log])
    assert 100 < np.diff(scripts).max() < 1000
    left_out = (re.fullmatch(rb"\.\.\. \((\d+) more arguments\)", entry[3][-1]) for entry in log)
    assert 500 < max(int(more[1]) for more in left_out if more) < 2500


@pytest.mark.parametrize("max_terms", [None, 2500])
def test_completion_among_many_terms(max_terms, place):
    rng = random.Random(0)
    local, remote = zset.Autocomplete(max_terms), place.pattern(zset.Autocomplete, max_terms)

    def term():
        stem = rng.choice(["", "shared stem ", "shared light ", "long " + "g" * 100])
        return stem + " ".join("".join(rng.choices("abc", k=4)) for _ in range(rng.randint(1, 2)))

    for _ in range(2):
        terms = {term(): rng.choice([1, 1, 2, rng.random() * 99]) for _ in range(2200)}
        terms |= {text: 0.5 for text in terms if "light" in text}
        for words in local, remote:
            words.update(terms)
            words.decay(0.9)
    assert dict(remote.items()) == dict(local.items())
    for prefix in "", "a", "abc", "sh", "shared l", "shared light c", "light", "long " + "g" * 100:
        for limit in 3, 900, None:
            assert remote.complete(prefix, limit) == local.complete(prefix, limit)
            ours, theirs = (words.complete(prefix, limit, True) for words in (remote, local))
            assert [weight for _, weight in ours] == [weight for _, weight in theirs]
            assert limit or sorted(ours) == sorted(theirs)
    with pytest.raises(ValueError, match="overflow"):
        remote.update({"huge": 1e308})
        remote.update(terms | {"huge": 1e308})
    local.update({"huge": 1e308})
    assert remote.copy() == local


def test_long_boards_and_joins(place, rng):
    scores, x, y, z = rng.integers(0, 900, 9000), *map(zset.Var, "xyz")
    for ties in "shared", "dense", "first":
        local, remote = zset.Leaderboard(ties), place.pattern(zset.Leaderboard, ties)
        for board in local, remote:
            board.add(scores)
        assert remote.top(None, 7) == local.top(None, 7)
        assert remote.around(5, 10**30) == local.around(5, 10**30)
    local = zset.TripleStore((a, "knows", b) for a, b in rng.integers(0, 400, (1500, 2)))
    remote = place.pattern(zset.TripleStore)
    assert remote.update(local) == len(local)
    paths = [(x, "knows", y), (y, "knows", z)]
    assert sorted(map(repr, remote.query(paths))) == sorted(map(repr, local.query(paths)))
    assert (len(remote.query(paths, 2000)), remote & local) == (2000, local)


@pytest.fixture
def always_crowded(monkeypatch):
    """Almost every region is then cut finer, pruned, and partly counted."""
    for name, value in ("CROWD", 1), ("RANGE_COST", 1), ("FIRST_GROUP", 3), ("MOST_READ_WHOLE", 0):
        monkeypatch.setattr(f"zset.remote.cover.{name}", value)


@pytest.mark.parametrize("cloud", ["uniform", "grid", "heavy tails", "offset"])
@pytest.mark.parametrize(
    "space",
    [("euclidean", None), ("manhattan", (2.5, None, 0.75)), ("chebyshev", (1, 1))],
    ids=str,
)
def test_fine_covers_in_space(cloud, space, always_crowded, client, rng):
    points = brute.CLOUDS[cloud](rng, 1000, len(space[1] or "xy"))
    index = zset.SpatialIndex.on(client, "points", np.quantile(points, [0.2, 0.9], 0), *space)
    ids = index.add(points)
    brute.check_spatial(index, np.r_[points[:4], points[4:8] * -2], points, ids, rng)


def test_fine_covers_on_the_globe(always_crowded, client, rng):
    places, queries, corners = (brute.globe(rng, count) for count in (3000, 30, 30))
    index = zset.GeoIndex.on(client, "places")
    ids, at = index.add(lon=places[:, 0], lat=places[:, 1]), dict(zip(["lon", "lat"], queries.T))
    matrix = brute.geo_distances(queries, places)
    brute.check_distance_queries(index, at, matrix, ids, rng)
    radius = matrix[:, 0]
    assert_array_equal(index.count_within(**at, radius=radius), (matrix <= radius[:, None]).sum(1))
    edges = dict(zip(["west", "south", "east", "north"], [*queries.T, *corners.T]))
    assert_array_equal(index.count_box(**edges), index.copy().count_box(**edges))
