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

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from zset.interfaces.points import PointIndex

# Shapely gets at most this many at a time, so that other threads and signals are served between.
SHAPES_A_CALL = 4096
VERTICES_A_CALL = 262_144
# A polygon of this many vertices gets a grid. One that is asked about once must be larger to gain.
GRID_TO_KEEP, GRID_TO_ASK = 17, 512


@functools.cache
def load_shapely() -> Any:
    with needing("Shapely", "a query or an index of shapes", "shapes", "shapely"):
        import shapely
    return shapely


class Geometries(NamedTuple):
    """A batch laid flat, as Shapely's objects and as the kernels'; and its layout, () for one."""

    objects: NDArray[Any]
    shapes: Shapes
    layout: tuple[int, ...]


def read_geometries(source: Any, reader: PointReader, least_for_grid: int) -> Geometries:
    """One geometry or a batch of any shape. Any null is None."""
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
    """As many geometries at a time as Shapely should get, and how many vertices each has.

    Nulls become None, in place.
    """
    parts = []
    for start in range(0, len(objects), SHAPES_A_CALL):
        part = objects[start : start + SHAPES_A_CALL]
        part[:] = only_geometries(part, argument, start)
        counts = load_shapely().get_num_coordinates(part)
        if counts.max() <= VERTICES_A_CALL // len(part):
            parts.append((part, counts))
            continue
        ends = counts.cumsum()
        cuts = ends.searchsorted(range(VERTICES_A_CALL, ends[-1], VERTICES_A_CALL))
        for first, stop in pairwise(sorted({0, *cuts.tolist(), len(part)})):
            parts.append((part[first:stop], counts[first:stop]))
    return parts


def ask_geos(
    test: Callable[..., Any], queries: NDArray[Any], rows: NDArray[np.int64], *columns: Any
) -> NDArray[Any]:
    """`test(queries[rows], *columns)`, with queries prepared as an STRtree would have them.

    Queries are geometries or rows of coordinates. `rows` ascend.
    """
    shapely, answers = load_shapely(), []
    for start in range(0, len(rows), SHAPES_A_CALL):
        part = slice(start, start + SHAPES_A_CALL)
        distinct, inverse = np.unique(rows[part], return_inverse=True)
        # Geometries are copied, since a prepared one is not safe to share.
        own = (shapely.force_2d if queries.dtype == object else shapely.points)(queries[distinct])
        shapely.prepare(own)
        with np.errstate(all="ignore"):
            # GEOS locates a prepared polygon's first point by another rule than the rest. The two
            # differ where its rings overlap, and the answer must not depend on the batch.
            several = shapely.get_num_interior_rings(own) > 0
            several |= shapely.get_type_id(own) == shapely.GeometryType.MULTIPOLYGON
            shapely.intersects_xy(own[several], *shapely.bounds(own[several]).T[:2])
            answers.append(test(own[inverse], *(column[part] for column in columns)))
    return np.concatenate(answers)


def points_in_shapes(
    index: PointIndex,
    reader: PointReader,
    source: Any,
    workers: int | None,
    max_hits: int | None,
    where: Any,
) -> Any:
    """`in_shape`. The index finds the points in each shape's box, and the kernels sift them."""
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
