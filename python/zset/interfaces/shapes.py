"""Which places lie in Shapely shapes. The index finds candidates; Shapely does the geometry."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import holds_many, too_many_hits
from zset.columns import is_null
from zset.interfaces.cells import column_with_nulls
from zset.interfaces.coordinates import PointReader, only_geometries
from zset.results import Hits

try:
    import shapely
except ImportError as error:
    raise ImportError(
        "in_shape needs Shapely: pip install shapely, or '.[shapes]' in a checkout of zset"
    ) from error

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A shape with this many candidates has them grouped in cells, most of which lie wholly in or out.
MANY = 4096
POINTS_A_CELL = 128
# NumPy and Shapely get this many places or shapes at a time, so that signals are answered between.
PLACES_A_CALL = 32768
SHAPES_A_CALL = 1024


def own_shapes(shapes: Any, reader: PointReader) -> tuple[NDArray[Any], bool]:
    """Prepared copies of one shape or a batch, laid flat, and whether it was one."""
    single = isinstance(shapes, shapely.Geometry) or is_null(shapes)
    if not single and (isinstance(shapes, dict) or not holds_many(shapes)):
        raise TypeError(f"shapes must be Shapely geometries, not {type(shapes).__name__}")
    if single:
        batch = np.fromiter([shapes], object)
    else:
        column = column_with_nulls(shapes, "shapes", False)
        reader.crs_of(column.crs)
        batch = column.values.astype(object).ravel()
    for start in range(0, len(batch), SHAPES_A_CALL):
        part = only_geometries(batch[start : start + SHAPES_A_CALL], "shapes", start)
        part = shapely.force_2d(part)  # A copy, since a prepared shape is not safe to share.
        coordinates, rows = shapely.get_coordinates(part, return_index=True)
        if reader.skip:
            part[rows[np.isnan(coordinates).any(axis=1)]] = None
            coordinates, rows = shapely.get_coordinates(part, return_index=True)
        for cell in np.flatnonzero(~np.isfinite(coordinates)):
            raise ValueError(f"shapes, row {start + rows[cell // 2]}: a coordinate is not finite")
        for at in np.flatnonzero(abs(coordinates[:, 0]) > 720) if reader.globe else ():
            raise ValueError(
                f"shapes, row {start + rows[at]}: the longitude {coordinates[at, 0]} is outside "
                "-720 to 720; is the shape projected?"
            )
        shapely.prepare(part)
        batch[start : start + SHAPES_A_CALL] = part
    return batch, single


def boxes_round(shapes: NDArray[Any], globe: bool) -> NDArray[np.float64]:
    """Rows of west, south, east and north. South is above north for None or an empty shape."""
    bounds: NDArray[np.float64] = shapely.bounds(shapes)
    bounds[np.isnan(bounds[:, 0])] = 0, 1, 0, 0
    if globe:
        bounds[:, 1::2] = bounds[:, 1::2].clip(-90, 90)
    return bounds


def hits_inside(
    shapes: NDArray[Any],
    near: Hits,
    places: NDArray[np.float64],
    most: int,
    globe_boxes: NDArray[np.float64] | None,
) -> Hits:
    """The candidates `near` each shape, which are at `places`, that lie in it.

    Given the shapes' `globe_boxes`, a place is also at each whole turn from its longitude.
    """
    by_cells = near.counts >= MANY
    for number in np.flatnonzero(by_cells):
        shape = shapes[number]
        by_cells[number] = shapely.get_type_id(shape) in (3, 6) and shapely.is_valid(shape)
    if len(places) <= min(PLACES_A_CALL, most):
        kept = np.flatnonzero(_at_any_turn(shapes, near.offsets, places, by_cells, globe_boxes))
        return Hits(near.ids[kept], kept.searchsorted(near.offsets))
    ids, offsets, total = near.ids, np.zeros_like(near.offsets), 0
    for start in range(0, len(ids), PLACES_A_CALL):
        stop = min(start + PLACES_A_CALL, len(ids))
        first, last = near.offsets.searchsorted([start, stop - 1], "right")
        owners = slice(first - 1, last)
        edges = near.offsets[first - 1 : last + 1].clip(start, stop) - start
        boxes = None if globe_boxes is None else globe_boxes[owners]
        found = _at_any_turn(shapes[owners], edges, places[start:stop], by_cells[owners], boxes)
        kept = np.flatnonzero(found)
        offsets[first : last + 1] += np.diff(kept.searchsorted(edges))
        ids[total : total + len(kept)] = ids[start + kept]
        total += len(kept)
        if total > most:
            too_many_hits(total, most, "at least " if stop < len(ids) else "")
    inside = np.empty(total, ids.dtype)
    for start in range(0, total, PLACES_A_CALL):
        inside[start : start + PLACES_A_CALL] = ids[start : min(start + PLACES_A_CALL, total)]
    return Hits(inside, offsets.cumsum())


def _at_any_turn(
    shapes: NDArray[Any],
    offsets: NDArray[np.int64],
    places: NDArray[np.float64],
    by_cells: NDArray[np.bool_],
    globe_boxes: NDArray[np.float64] | None,
) -> NDArray[np.bool_]:
    """`_inside`, for each number of whole turns that may bring a place into one of the boxes."""
    x, y = places[:, 0], places[:, 1]
    if globe_boxes is None or not len(x):
        return _inside(shapes, offsets, x, y, by_cells)
    least, greatest = (
        float(globe_boxes[:, 0].min() - x.max()),
        float(globe_boxes[:, 2].max() - x.min()),
    )
    found = np.zeros(len(x), bool)
    for degrees in range(-1440, 1441, 360):
        if least <= degrees <= greatest:
            found |= _inside(shapes, offsets, x + degrees, y, by_cells)
    return found


def _inside(
    shapes: NDArray[Any],
    offsets: NDArray[np.int64],
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    by_cells: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """Whether each place is in its shape, edge included. Shape i has offsets[i]:offsets[i + 1]."""
    counts = np.diff(offsets)
    found = np.zeros(len(x), bool)
    doubtful = np.ones(len(x), bool)
    for number in np.flatnonzero(by_cells & (counts > 0)):
        part = slice(offsets[number], offsets[number + 1])
        found[part], doubtful[part] = _by_cells(shapes[number], x[part], y[part])
    owners = np.repeat(np.arange(len(shapes)), counts)
    rest = slice(None) if doubtful.all() else np.flatnonzero(doubtful)
    found[rest] = shapely.intersects_xy(shapes[owners[rest]], x[rest], y[rest])
    return found


def _by_cells(
    shape: Any, x: NDArray[np.float64], y: NDArray[np.float64]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which places are surely in a valid polygon, and which are left in doubt, a run at a time.

    Candidates come from the index in Z-order, so each run of them has a small box.
    """
    starts = np.arange(0, len(x), POINTS_A_CELL)
    low, high = (
        np.array([side.reduceat(axis, starts) for axis in (x, y)])
        for side in (np.minimum, np.maximum)
    )
    margin = 1e-11 * (1 + np.maximum(-low, high))  # So that no box is a line, whatever the scale.
    cells = shapely.box(*(low - margin), *(high + margin))
    within = shapely.contains_properly(shape, cells)
    crossed = ~within
    crossed[crossed] = shapely.intersects(shape, cells[crossed])
    return within.repeat(POINTS_A_CELL)[: len(x)], crossed.repeat(POINTS_A_CELL)[: len(x)]
