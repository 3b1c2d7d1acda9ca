"""Results as columns, lists, matrices and text, against a scan."""

import json
import pickle
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import zset
from redis_server import redis_port, server  # noqa: F401
from zset import results

POINTS = np.random.default_rng(0).integers(0, 9, (40, 2)).astype(float)  # Some coincide.
QUERIES = np.array([[1, 1.5], [90, 90], [4.25, 7], [8, 0], [3, 3], [-9, 0]])
NAMES = {
    "int": lambda n: 3 * n,
    "str": lambda n: f"{n:02}\0",
    "uuid": lambda n: UUID(int=n << 100),
    "uint64": lambda n: 2**63 + 3 * n,
}


@pytest.fixture(params=["memory", "redis"])
def make(request, monkeypatch):
    monkeypatch.setattr(results, "_STRETCH", 7)

    def make(ids, **options):
        if request.param == "memory":
            return zset.SpatialIndex(POINTS, ids, **options)
        client = request.getfixturevalue("server")
        index = zset.SpatialIndex.on(client, "x", ([0, 0], [9, 9]), **options)
        index.add(POINTS, ids)
        return index

    return make


@pytest.fixture(params=NAMES)
def ids(request):
    return [NAMES[request.param](n) for n in range(len(POINTS))]


def scan(ids, k=None, radius=2):
    """The (id, distance) pairs of each query."""
    ranked = [sorted(zip(row, ids)) for row in cdist(QUERIES, POINTS).tolist()]
    return [[(id, distance) for distance, id in row if distance <= radius][:k] for row in ranked]


def rows_of(result, names=("query", "id", "distance")):
    columns = result.to_columns()
    assert tuple(columns) == names
    assert all(column.ndim == 1 for column in columns.values())
    return list(pd.DataFrame(columns).itertuples(index=False, name=None))


def flat(lists):
    return [(query, *found) for query, row in enumerate(lists) for found in row]


def test_hits(make, ids):
    index, expected = make(ids), scan(ids)
    hits = index.nearest_within(QUERIES, 2)
    assert rows_of(hits) == flat(expected)
    assert hits.tolist() == [[id for id, _ in row] for row in expected]
    assert type(hits.tolist()[0][0]) is type(ids[0])
    unranked = rows_of(index.within(QUERIES, 2), ("query", "id"))
    assert sorted(unranked) == sorted(row[:2] for row in flat(expected))
    assert index.within(QUERIES[:0], 2).tolist() == rows_of(index.nearest(QUERIES[:0], 2)) == []


@pytest.mark.parametrize("k", [None, 1, 9])
def test_neighbors(make, ids, k):
    index, expected = make(ids), scan(ids, k or 1)
    for count in 0, 1, len(QUERIES):
        neighbors = pickle.loads(pickle.dumps(index.nearest(QUERIES[:count], k, 2)))
        assert neighbors.tolist() == expected[:count]
        assert rows_of(neighbors) == flat(expected[:count])
    for query, row, whole in zip(QUERIES, expected, scan(ids)):
        assert index.nearest(query, k, 2).tolist() == row
        assert rows_of(index.nearest(query, k, 2)) == flat([row])
        assert index.nearest_within(query, 2).tolist() == whole
    assert json.dumps(neighbors.tolist(), default=str) == json.dumps(expected, default=str)


@pytest.mark.parametrize("k", [None, 3])
def test_a_grid_of_queries_is_numbered_flat(make, ids, k):
    index, grid = make(ids), QUERIES.reshape(2, 3, 2)
    assert index.nearest(grid, k, 2).tolist() == scan(ids, k or 1)
    assert rows_of(index.nearest(grid, k, 2)) == flat(scan(ids, k or 1))
    assert rows_of(index.nearest_within(grid, 2)) == flat(scan(ids))


def test_small_uint64_ids_number_a_matrix(make):
    signed, unsigned = zset.SpatialIndex(POINTS), make(range(40), id_type=np.uint64)
    for ask in lambda x: x.pairs(2), lambda x: x.nearest(QUERIES, 3, 2):
        np.testing.assert_array_equal(*(ask(x).to_sparse().toarray() for x in (signed, unsigned)))


def test_a_skipped_query_finds_nothing(make, ids):
    index, gap = make(ids), [np.nan, 0]
    assert index.nearest(gap, 1, skip_missing=True).tolist() == []
    assert rows_of(index.nearest(gap, skip_missing=True)) == []
    assert index.nearest([gap, QUERIES[0]], skip_missing=True).tolist() == [[], scan(ids, 1)[0]]


def test_pairs(make, ids):
    distances, pairs = cdist(POINTS, POINTS), make(ids).pairs(2)
    expected = [(ids[i], ids[j], distances[i, j]) for i, j in np.argwhere(distances <= 2) if i < j]
    assert sorted(pairs.tolist()) == expected
    assert rows_of(pairs, ("first", "second", "distance")) == pairs.tolist()


@pytest.mark.parametrize("among", [None, range(20), []])
def test_pairs_as_a_matrix(make, among):
    index, rows = make(np.arange(40)), set(range(40) if among is None else among)
    graph = index.pairs(2, among=among).to_sparse()
    assert graph.shape == (40, 40)
    for row, distances in enumerate(cdist(POINTS, POINTS)):
        part = slice(*graph.indptr[row : row + 2])
        near = sorted((distances[j], j) for j in rows - {row} if distances[j] <= 2 and row in rows)
        assert list(zip(graph.data[part], graph.indices[part])) == near


@pytest.mark.parametrize(
    ("id", "message"),
    [("a", "int ids"), (-1, "from 0 up"), (2**40, "too many"), (2**62 + 1, "below")],
)
def test_ids_that_cannot_number_a_matrix(id, message):
    with pytest.raises((TypeError, ValueError), match=message):
        zset.SpatialIndex([[0], [1]], [id, id * 2]).pairs(1).to_sparse()


def test_no_hits_still_join_on_str_ids():
    pl = pytest.importorskip("polars")
    index, names = zset.SpatialIndex([[0]], ["a"]), pl.DataFrame({"id": ["a"]})
    assert pl.DataFrame(index.within([[9]], 1).to_columns()).join(names, on="id").is_empty()
    assert pl.DataFrame(index.pairs(1).to_columns()).schema["first"] == pl.String


def test_reprs_show_the_first_rows():
    index = zset.SpatialIndex([[0], [1], [2.5]], ["a", "bb", "c"])
    assert repr(index.nearest_within([[99], [0], [2]], 3)).splitlines() == [
        "<Hits: 6 for 3 queries>",
        "query    id  distance",
        "    1   'a'         0",
        "    1  'bb'         1",
        "    1   'c'       2.5",
        "    2   'c'       0.5",
        "    2  'bb'         1",
        "...",
    ]
    assert repr(index.pairs(1)) == "<Pairs: 1>\nfirst  second  distance\n  'a'    'bb'         1"
    assert repr(index.pairs(0)) == "<Pairs: 0>"
    assert repr(zset.NumericIndex([5]).range([0], [9])).split()[-4:] == ["query", "id", "0", "0"]


def test_neighbors_keep_their_queries_when_a_field_is_replaced():
    found = zset.SpatialIndex([[0], [1]]).nearest([[0], [3]])
    assert found._replace(ids=found.ids + 10).tolist() == [[(10, 0.0)], [(11, 2.0)]]
