"""What zset.plot draws, read back from the axes and from the rendered pixels."""

import sys

import numpy as np
import pytest
import shapely
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import zset
from redis_server import redis_port, server  # noqa: F401


@pytest.fixture
def ax():
    return Figure(figsize=(3, 3)).subplots()


def dots(ax, layer):
    (line,) = (line for line in ax.lines if line.get_label() == layer)
    return sorted(line.get_xydata().tolist())


def bounds(ax, layer):
    """The (x0, y0, x1, y1) of each outline in a layer."""
    paths = (p.vertices for c in ax.collections if c.get_label() == layer for p in c.get_paths())
    return sorted([*path.min(axis=0), *path.max(axis=0)] for path in paths)


def assert_blocks_fit(ax, low, high):
    """Each entry is in a block, and each block is the hull of the entries in it."""
    blocks = np.array(bounds(ax, "blocks"))
    inside = ((blocks[:, None, :2] <= low) & (high <= blocks[:, None, 2:])).all(axis=2)
    assert len(blocks) >= len(low) / 64
    assert inside.any(axis=0).all()
    assert blocks.tolist() == [[*low[row].min(axis=0), *high[row].max(axis=0)] for row in inside]


@pytest.mark.parametrize("kind", ["plane", "periodic", "globe", "redis"])
def test_points(kind, ax, rng, request):
    points = rng.random((500, 2)) * 40
    if kind == "globe":
        index = zset.GeoIndex(lon=points[:, 0], lat=points[:, 1])
    elif kind == "redis":
        index = zset.GeoIndex.on(request.getfixturevalue("server"), "plotted")
        index.add(lon=points[:, 0], lat=points[:, 1])
    else:
        index = zset.SpatialIndex(points, period=30 if kind == "periodic" else None)
    assert zset.plot(index, [7, 3], ax) is ax
    assert dots(ax, "entries") == sorted(points.tolist())
    assert dots(ax, "hits") == sorted(points[[3, 7]].tolist())
    assert_blocks_fit(ax, points, points)
    on_the_globe = kind in ("globe", "redis")
    assert ax.get_aspect() == pytest.approx(1 / np.cos(np.radians(20)) if on_the_globe else 1, 0.01)


@pytest.mark.parametrize("ids", [[5, 6, 7], ["ab", "cd", "ef"], [2**63 + 1, 0, 2**63 + 2]])
@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (lambda index: index.within([0, 0], 1.5), [0, 1]),
        (lambda index: index.within([[0, 0], [1, 0]], 1.5), [0, 1]),
        (lambda index: index.within([[50, 50]], 1), []),
        (lambda index: index.nearest([8, 0]), [9]),
        (lambda index: index.nearest([8, 0]).ids, [9]),
        (lambda index: index.nearest([50, 0], max_distance=1), []),
        (lambda index: index.nearest([[8, 0], [0, 0]], k=2, max_distance=1), [0, 1, 9]),
        (lambda index: index.nearest([[8, 0]], k=3, max_distance=1).ids, [9]),
        (lambda index: index.pairs(2), [0, 1]),
        (lambda index: set(index), [0, 1, 9]),
        (lambda index: index.pop_box([8, 0], [9, 0]), []),
    ],
)
def test_every_kind_of_answer(ask, expected, ids, ax):
    index = zset.SpatialIndex([[0, 0], [1, 0], [9, 0]], ids)
    zset.plot(index, ask(index), ax, blocks=False)
    assert dots(ax, "hits") == [[x, 0] for x in expected]
    assert not ax.collections


def test_boxes(ax, rng):
    low = rng.random((300, 2)) * 40
    high = low + rng.random((300, 2))
    index, rows = zset.BoxIndex(low, high), np.hstack([low, high])
    found = index.overlapping([0, 0], [9, 9])
    zset.plot(index, found, ax)
    assert bounds(ax, "entries") == sorted(rows.tolist())
    assert bounds(ax, "hits") == sorted(rows[found].tolist()) != []
    assert_blocks_fit(ax, low, high)
    assert ax.get_xlim()[1] >= high[:, 0].max()


def test_shapes_of_every_kind(ax):
    texts = [
        "POLYGON Z ((0 0 1, 2 0 1, 0 2 1, 0 0 1))",
        "MULTILINESTRING ((5 5, 6 7), (8 8, 9 9))",
        "GEOMETRYCOLLECTION (POINT EMPTY, GEOMETRYCOLLECTION (MULTIPOINT (3 3, 4 4)))",
        "POLYGON EMPTY",
        None,
    ]
    index = zset.ShapeIndex(shapely.from_wkt(texts))
    zset.plot(index, index.snap([[7, 7]]), ax)
    assert bounds(ax, "entries") == [[0, 0, 2, 2], [5, 5, 6, 7], [8, 8, 9, 9]]
    assert dots(ax, "entries") == [[3, 3], [4, 4]]
    assert bounds(ax, "hits") == [[5, 5, 6, 7], [8, 8, 9, 9]]
    assert bounds(ax, "blocks") == [[0, 0, 9, 9]]


def test_a_hole_is_not_filled_whichever_way_it_winds(ax):
    ring = shapely.Polygon(shapely.box(0, 0, 9, 9).exterior, [shapely.box(3, 3, 6, 6).exterior])
    zset.plot(zset.ShapeIndex([ring]), [0], ax, blocks=False)
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    x, y = ax.transData.transform([[4.5, 4.5], [1.5, 1.5]]).astype(int).T
    hole, body = np.asarray(canvas.buffer_rgba())[::-1][y, x, :3].tolist()
    assert hole == [255, 255, 255]
    assert body[0] > body[1] > body[2]  # Orange.


@pytest.mark.parametrize(
    "index", [zset.SpatialIndex(dims=2), zset.GeoIndex(), zset.BoxIndex(dims=2), zset.ShapeIndex()]
)
def test_an_empty_index_gets_a_new_empty_figure(index):
    ax = zset.plot(index, [])
    assert pyplot.fignum_exists(ax.figure.number)
    pyplot.close(ax.figure)
    assert bounds(ax, "blocks") == bounds(ax, "entries") == []


def test_columns_in_unrelated_units_are_not_drawn_to_one_scale(ax):
    zset.plot(zset.SpatialIndex([[52, 72_000], [38, 80_000]], metric=None), ax=ax)
    assert ax.get_aspect() == "auto"


def test_what_cannot_be_drawn_is_refused_before_anything_is(ax):
    index = zset.SpatialIndex([[0, 0], [1, 1]])
    with pytest.raises(TypeError, match="not NumericIndex"):
        zset.plot(zset.NumericIndex([1]), ax=ax)
    for other in zset.SpatialIndex(dims=3), zset.BoxIndex(dims=3):
        with pytest.raises(ValueError, match="this one has 3"):
            zset.plot(other, ax=ax)
    with pytest.raises(TypeError, match="Clusters"):
        zset.plot(index, index.clusters(2, 1), ax)
    with pytest.raises(TypeError, match="bool"):
        zset.plot(index, np.array([True, False]), ax)
    with pytest.raises(TypeError):
        zset.plot(index, ax)
    assert not ax.has_data()


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="extra 'plot'"):
        zset.plot(zset.GeoIndex())
