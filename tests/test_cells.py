"""Periodic cells of any slant, against a search of every image, and against ASE."""

import copy
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import brute
import zset

TRICLINIC = [[3, 0, 0], [1.25, 2.5, 0], [-0.75, 1, 2.75]]
CELLS = {
    "triclinic": (TRICLINIC, True),
    "fcc": ([[0, 2, 2], [2, 0, 2], [2, 2, 0]], True),
    "sheared": ([[2, 0, 0], [5, 2, 0], [-3, 3, 2.5]], True),
    "thin": ([[6, 0, 0], [2, 5, 0], [0.25, 0.25, 0.75]], True),
    "slab": ([[3, 0, 1], [0, 0, 0], [1, 2.5, 0]], (True, False, True)),
    "wire": ([[9, 9, 9], [1, 1, 0.5], [0, 0, 0]], (False, True, False)),
    "hexagonal": ([[2, 0], [-1, 1.75]], True),
    "swapped": ([[0, 2], [3, 0]], True),
    "mirrored": ([[-2, 0, 0], [1, 1, 1], [0, 0, 1.5]], (True, False, True)),
    "box": ([[2, 0, 0], [0, 3, 0], [0, 0, 1.5]], True),
}
every_cell = pytest.mark.parametrize(("cell", "periodic"), CELLS.values(), ids=CELLS)


def eighths(rng, count, dims, spread=3):
    """Points on which all the arithmetic is exact, so that ties are true ones."""
    return rng.integers(-8 * spread, 8 * spread, (count, dims)) / 8


def all_images(queries, points, cell, periodic, radius):
    """Shifts (m, n, s, d) and distances (m, n, s), with every image within a radius among them."""
    cell = np.array(cell, float)
    rows = cell * np.broadcast_to(periodic, len(cell))[:, None]
    dual, steps = np.linalg.pinv(rows), points - queries[:, None]
    reach = np.floor(radius * np.linalg.norm(dual, axis=0) + 0.5).astype(int)
    around = np.array([*itertools.product(*(range(-most, most + 1) for most in reach))])
    shifts = around - (steps @ dual).round()[:, :, None]
    return shifts.astype(int), np.sqrt(((steps[:, :, None] + shifts @ rows) ** 2).sum(-1))


def nearest_images(queries, points, cell, periodic):
    return all_images(queries, points, cell, periodic, 4.5)[1].min(-1)


def as_rows(ids, shifts, distances):
    """Sorted, with one of the two ways to write the pair of a point and its own image."""
    rows = []
    for (first, second), shift, distance in zip(ids.tolist(), shifts, distances.tolist()):
        ways = [shift.tolist(), (-shift).tolist()]
        rows.append((first, second, max(ways) if first == second else ways[0], distance))
    return sorted(rows)


@every_cell
def test_all_images_are_listed(cell, periodic, simd, blocks, rng):
    points = eighths(rng, 30, len(cell))
    points[:3] += np.array(cell)[np.argmax(periodic)] * [[1e6], [-77], [2**35]]
    index = zset.SpatialIndex(points, cell=cell, periodic=periodic)
    shifts, lengths = all_images(points, points, cell, periodic, 2.25)
    first, second, image = np.nonzero(lengths <= 2.25)
    shifts, lengths = shifts[first, second, image], lengths[first, second, image]
    once = (first < second) | ((first == second) & (shifts @ 100 ** np.arange(len(cell)) > 0))
    pairs = index.pairs(2.25, vectors=True, shifts=True, images="all")
    assert as_rows(pairs.ids, pairs.shifts, pairs.distances) == as_rows(
        np.c_[first, second][once], shifts[once], lengths[once]
    )
    ends = points[pairs.ids]
    assert_array_equal(pairs.vectors, ends[:, 1] - ends[:, 0] + pairs.shifts @ index.cell)
    radii = np.arange(10) / 4
    counts = (pairs.distances <= radii[:, None]).sum(1)
    assert_array_equal(index.count_pairs(radii, images="all"), counts)


@every_cell
def test_every_query_measures_to_the_nearest_image(cell, periodic, blocks, rng):
    points, queries = eighths(rng, 90, len(cell)), eighths(rng, 20, len(cell), 5)
    index = zset.SpatialIndex(points, cell=cell, periodic=periodic)
    matrix = nearest_images(np.r_[queries, points[:25]], points, cell, periodic)
    before = zset.simd()
    try:
        for simd in zset._core.supported_simd():
            zset._core._use_simd(simd)
            brute.check_distance_queries(
                index, {"points": queries}, matrix[:20], np.arange(90), rng
            )
    finally:
        zset._core._use_simd(before)
    brute.check_boxes(index, queries, points, np.arange(90), rng)
    for radius in 0.375, 0.75, 1, 2, np.inf:
        pairs = index.pairs(radius, vectors=True, shifts=True, images="nearest")
        some = pairs.ids[:, 0] < 25
        expected = np.argwhere(np.triu(matrix[20:] <= radius, 1))
        assert sorted(pairs.ids[some].tolist()) == expected.tolist()
        assert_array_equal(pairs.distances[some], matrix[20:][tuple(pairs.ids[some].T)])
        ends = points[pairs.ids]
        assert_array_equal(pairs.vectors, ends[:, 1] - ends[:, 0] + pairs.shifts @ index.cell)
        assert_array_equal(np.sqrt((pairs.vectors**2).sum(1)), pairs.distances)
    index._check()


def test_pairs_and_queries_give_the_same_bits(simd, rng):
    for _ in range(6):
        points = rng.normal(0, 9, (700, 3))
        index = zset.SpatialIndex(points, cell=np.eye(3) * 3 + rng.normal(size=(3, 3)))
        for radius in 0.3, 0.9:
            hits = index.nearest_within(points, radius, exclude=np.arange(700))
            pairs = index.pairs(radius, images="nearest")
            assert (pairs.to_sparse() != hits.to_sparse()).nnz == 0


@every_cell
def test_the_lists_are_those_of_ase(cell, periodic, rng):
    neighborlist = pytest.importorskip("ase.neighborlist")
    if len(cell) == 2:
        cell, periodic = np.pad(cell, (0, 1)), (True, True, False)
    points, pbc = rng.normal(0, 3, (12, 3)), np.broadcast_to(periodic, 3)
    index = zset.SpatialIndex(points, cell=cell, periodic=pbc)
    whole = pytest.importorskip("ase.geometry").complete_cell(index.cell * pbc[:, None])
    first, second, shifts = neighborlist.primitive_neighbor_list("ijS", pbc, whole, points, 3.1)
    pairs = index.pairs(3.1, shifts=True, images="all")
    ours = np.r_[np.c_[pairs.ids, pairs.shifts], np.c_[pairs.ids[:, ::-1], -pairs.shifts]]
    assert sorted(ours.tolist()) == sorted(np.c_[first, second, shifts].tolist())


def test_a_radius_past_half_the_box_needs_a_choice():
    corners = np.array([*itertools.product(range(4), repeat=3)])
    copper = zset.SpatialIndex(corners[corners.sum(1) % 2 == 0] * 1.805, period=7.22)
    for call in copper.pairs, copper.count_pairs:
        with pytest.raises(ValueError, match=r"7\.22.*images='all'.*images='nearest'"):
            call(5)
    assert [len(copper.pairs(5, images=images)) for images in ("nearest", "all")] == [432, 672]
    with pytest.raises(ValueError, match="several images"):
        copper.pairs(5, images="all").to_sparse()
    halves = zset.SpatialIndex([[0], [5]], period=10)
    assert (len(halves.pairs(5)), len(halves.pairs(5, images="all"))) == (1, 2)
    with pytest.raises(ValueError, match=r"translation, 1\.0,"):  # Shorter than any row.
        zset.SpatialIndex(cell=[[10, 0], [10, 1]]).pairs(0.6)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
def test_all_images_in_other_metrics(metric, rng):
    points, shifts = eighths(rng, 40, 4, 1), np.array([*itertools.product(range(-4, 5), [0])])
    index = zset.SpatialIndex(points, metric=metric, period=(1, None, None, None))
    images = (points + np.pad(shifts, ((0, 0), (0, 2)))[:, None]).reshape(-1, 4)
    both_ways = (brute.distances(points, images, metric) <= 1.5).sum() - 40
    assert 2 * len(index.pairs(1.5, images="all")) == both_ways


def test_too_many_images_are_refused():
    index = zset.SpatialIndex([[0, 0, 0]], cell=TRICLINIC)
    for call in index.pairs, index.count_pairs:
        for radius in 1e4, np.inf:
            with pytest.raises(ValueError, match=r"images of the cell, more than max_hits"):
                call(radius, images="all")
    with pytest.raises(ValueError, match="max_hits=5 "):
        index.pairs(9, images="all", max_hits=5)
    with pytest.raises(ValueError, match="too far for exact shifts"):
        zset.SpatialIndex([[1e99, 0, 0]], cell=TRICLINIC).pairs(1, shifts=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"cell": [[1, 2], [2, 4]]}, ValueError, "singular"),
        ({"cell": [[0.1, 0.7], [0.3, 2.1]]}, ValueError, "singular"),
        ({"cell": [[1, 0], [0, 0]]}, ValueError, "singular"),
        ({"cell": [[1, 1], [0, 0]]}, ValueError, "singular"),
        ({"cell": [[1e99, 1], [0, 1]]}, ValueError, "lengths"),
        ({"cell": [[1, np.nan], [0, 1]]}, ValueError, "cell, row 0"),
        ({"cell": [1, 1]}, ValueError, r"shape \(2, 2\)"),
        ({"cell": [[1, 1], [0, 1]], "metric": "manhattan"}, ValueError, "euclidean"),
        ({"cell": np.eye(2), "metric": None}, ValueError, "metric=None"),
        ({"cell": np.eye(2), "period": 1}, TypeError, "not both"),
        ({"cell": np.eye(2), "periodic": [True]}, ValueError, "periodic"),
        ({"cell": np.eye(2), "periodic": "xy"}, TypeError, "periodic"),
        ({"period": 1, "periodic": False}, TypeError, "periodic"),
    ],
)
def test_bad_cells(options, error, message):
    with pytest.raises(error, match=message):
        zset.SpatialIndex(dims=2, **options)


def test_a_very_sheared_cell_is_reduced(rng):
    points, shear = eighths(rng, 80, 3), np.array([[1, 0, 0], [900, 1, 0], [-71, 5000, 1]])
    plain, sheared = (
        zset.SpatialIndex(points, cell=m @ TRICLINIC).pairs(1, shifts=True)
        for m in (np.eye(3), shear)
    )
    assert as_rows(plain.ids, plain.shifts, plain.distances) == as_rows(
        sheared.ids, sheared.shifts @ shear, sheared.distances
    )


def test_a_period_is_a_diagonal_cell():
    by_period = zset.SpatialIndex(dims=2, period=(3, None))
    by_cell = zset.SpatialIndex(cell=[[3, 0], [0, 0]], periodic=[True, False])
    for index in by_period, by_cell:
        assert (index.period, index.periodic) == ((3, None), (True, False))
        assert index.cell.tolist() == [[3, 0], [0, 0]]
    assert by_cell._options() == by_period._options() and repr(by_cell) == repr(by_period)
    assert zset.SpatialIndex(dims=2).cell is zset.SpatialIndex(cell=TRICLINIC).period is None


@every_cell
def test_a_cell_is_saved(cell, periodic, tmp_path, rng):
    index = zset.SpatialIndex(rng.normal(0, 9, (50, len(cell))), cell=cell, periodic=periodic)
    index.save(tmp_path / "saved")
    for twin in zset.load(tmp_path / "saved"), pickle.loads(pickle.dumps(index)), copy.copy(index):
        assert (twin, repr(twin), twin.periodic) == (index, repr(index), index.periodic)
        assert_array_equal(twin.cell, cell)
        assert twin.count_pairs(3, images="all") == index.count_pairs(3, images="all")


def test_a_file_of_version_1_with_a_cell_opens():
    index = zset.load(Path(__file__).parent / "fixtures" / "v1" / "SpatialIndex-cell.zset")
    assert index == {"a": (0.25, 0.25, 0), "b": (7.25, 2.5, -1)}
    assert (index.cell.tolist(), index.periodic) == (TRICLINIC, (True, True, False))
    pairs = index.pairs(1.25, vectors=True, shifts=True)
    assert pairs.shifts.tolist() == [[-2, -1, 0]]
    assert_allclose(pairs.vectors, [[-0.25, -0.25, -1]])
