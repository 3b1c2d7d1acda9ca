"""Shapely's geometries: reading them for the kernels, and asking GEOS what those leave open."""

from __future__ import annotations

import functools
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from zset._core import hit_limit, holds_many, worker_limit
from zset._shapes import Shapes, boxes_round, keep_inside
from zset.columns import Column, is_null
from zset.extras import needing
from zset.interfaces.cells import column_with_nulls
from zset.interfaces.coordinates import PointReader, only_geometries
from zset.pauses import paced
from zset.results import Hits
from zset.runs import Runs

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.interfaces.points import PointIndex

# Shapely gets at most this many at a time, so that other threads and signals are served between.
SHAPES_PER_CALL = 4096
VERTICES_PER_CALL = 262_144
# The vertices from which a stored polygon, and one that is used in a single query, gets a grid.
GRID_TO_KEEP, GRID_TO_ASK = 17, 512
_MULTIPOLYGON = 6  # Shapely's type id.


@functools.cache
def load_shapely() -> Any:
    with needing("Shapely", "a query or an index of shapes", "shapes", "shapely"):
        import shapely
    return shapely


class Geometries(NamedTuple):
    """A flattened batch, as Shapely objects and compiled. `layout` is its shape, or () for one."""

    objects: NDArray[Any]
    shapes: Shapes
    layout: tuple[int, ...]


def read_geometries(source: Any, reader: PointReader, least_for_grid: int) -> Geometries:
    """Read one geometry, or an array of any shape. Every kind of null becomes None."""
    shapely, argument, crs = load_shapely(), reader.argument, None
    layout: tuple[int, ...]
    if isinstance(source, shapely.Geometry) or is_null(source):
        objects, layout = np.fromiter([source], object, 1), ()
    elif type(source) is list and source and isinstance(source[0], shapely.Geometry):
        objects, layout = np.fromiter(paced(source), object, len(source)), (len(source),)
    elif isinstance(source, Column) or (holds_many(source) and not isinstance(source, dict)):
        column = column_with_nulls(source, argument, False)
        crs = reader.crs_of(column.crs).get("crs")
        objects, layout = column.values.astype(object).ravel(), column.values.shape
    else:
        raise TypeError(f"{argument} must be Shapely geometries, not {type(source).__name__}")
    shapes = Shapes(len(objects), crs)
    options = shapely, argument, least_for_grid, reader.skip
    if isinstance(source, shapely.Geometry):
        shapes.extend(objects, shapely.get_num_coordinates(objects), *options)
    else:
        for part, counts in checked_parts(objects, argument):
            shapes.extend(part, counts, *options)
    return Geometries(objects, shapes, layout)


def checked_parts(objects: NDArray[Any], argument: str) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """Split a batch into parts small enough for one Shapely call, each with its vertex counts.

    Nulls become None, in place.
    """
    parts = []
    for start in range(0, len(objects), SHAPES_PER_CALL):
        part = objects[start : start + SHAPES_PER_CALL]
        part[:] = only_geometries(part, argument, start)
        counts = load_shapely().get_num_coordinates(part)
        if counts.max() <= VERTICES_PER_CALL // len(part):
            parts.append((part, counts))
            continue
        ends = counts.cumsum()
        cuts = ends.searchsorted(range(VERTICES_PER_CALL, ends[-1], VERTICES_PER_CALL))
        for first, stop in pairwise(sorted({0, *cuts.tolist(), len(part)})):
            parts.append((part[first:stop], counts[first:stop]))
    return parts


def _prepared(queries: NDArray[Any]) -> NDArray[Any]:
    """Prepare copies of the queries, since threads cannot share a prepared geometry."""
    shapely = load_shapely()
    copies: NDArray[Any] = (shapely.force_2d if queries.dtype == object else shapely.points)(
        queries
    )
    shapely.prepare(copies)
    # GEOS locates a prepared polygon's first point by another rule than the later ones. The rules
    # differ where its rings overlap, and an answer must not depend on the batch, so first locate a
    # point whose answer is not used.
    has_holes = shapely.get_num_interior_rings(copies) > 0
    several = copies[has_holes | (shapely.get_type_id(copies) == _MULTIPOLYGON)]
    if len(several):
        shapely.intersects_xy(several, *shapely.bounds(several).T[:2])
    return copies


def ask_geos(
    test: Callable[..., Any], queries: NDArray[Any], rows: NDArray[np.int64], *columns: Any
) -> NDArray[Any]:
    """Return `test(queries[rows], *columns)`, with the queries prepared as an STRtree does.

    Queries are geometries or rows of coordinates. `rows` must ascend.
    """
    answers = []
    with np.errstate(all="ignore"):
        for start in range(0, len(rows), SHAPES_PER_CALL):
            part = slice(start, start + SHAPES_PER_CALL)
            runs = Runs(rows[part])
            prepared = _prepared(queries[runs.keys]).repeat(runs.counts)
            answers.append(test(prepared, *(column[part] for column in columns)))
    return np.concatenate(answers)


def points_in_shapes(
    index: PointIndex,
    reader: PointReader,
    source: Any,
    workers: int | None,
    max_hits: int | None,
    where: Any,
) -> Any:
    """`in_shape`. The index finds the points in each shape's box, and the kernels filter them."""
    most = hit_limit(max_hits)
    objects, shapes, layout = read_geometries(source, reader, GRID_TO_KEEP)
    most_candidates = max(max_hits or 0, hit_limit(None, 24))  # Each is an id and a point.
    corners = index._as_boxes(*boxes_round(shapes, reader.globe))
    near, places = index._places_in_boxes(corners, workers, most_candidates, where)

    def holds(shapes: NDArray[Any], points: NDArray[np.float64]) -> Any:
        turns = np.arange(-1440, 1441, 360) if reader.globe else np.zeros(1)
        x, y = points.T
        return load_shapely().intersects_xy(shapes, x + turns[:, None], y).any(axis=0)

    ids, offsets = keep_inside(
        shapes,
        near.ids,
        near.offsets,
        places,
        reader.globe,
        worker_limit(workers, len(places) // 1024),
        most,
        lambda rows, positions: ask_geos(holds, objects, rows, places[positions]),
    )
    return Hits(ids, offsets) if layout else ids
