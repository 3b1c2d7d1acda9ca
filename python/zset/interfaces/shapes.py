"""Which places lie in Shapely shapes. The index finds candidates; Shapely does the geometry."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import too_many_hits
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


def own_shapes(shapes: Any) -> tuple[NDArray[Any], bool]:
    """Prepared copies of one shape or a batch, and whether it was one."""
    single = isinstance(shapes, shapely.Geometry)
    if not single and (isinstance(shapes, (str, bytes, dict)) or not hasattr(shapes, "__iter__")):
        raise TypeError(f"shapes must be Shapely geometries, not {type(shapes).__name__}")
    batch = np.fromiter([shapes] if single else shapes, object)
    for start in range(0, len(batch), SHAPES_A_CALL):
        part = batch[start : start + SHAPES_A_CALL]
        for row in np.flatnonzero(~shapely.is_geometry(part)):
            kind = type(part[row]).__name__
            raise TypeError(f"shapes, row {start + row}: expected a Shapely geometry, not {kind}")
        coordinates, rows = shapely.get_coordinates(part, return_index=True)
        for cell in np.flatnonzero(~np.isfinite(coordinates)):
            raise ValueError(f"shapes, row {start + rows[cell // 2]}: a coordinate is not finite")
        part[:] = shapely.force_2d(part)  # A copy, since a prepared shape is not safe to share.
        shapely.prepare(part)
    return batch, single


def boxes_round(shapes: NDArray[Any]) -> tuple[NDArray[np.float64], ...]:
    """West, south, east and north, within the globe. South is above north for an empty shape."""
    bounds = shapely.bounds(shapes)
    bounds[shapely.is_empty(shapes)] = 0, 1, 0, 0
    return tuple(np.clip(bounds, [-180, -90] * 2, [360, 90] * 2).T)


def hits_inside(shapes: NDArray[Any], near: Hits, places: NDArray[np.float64], most: int) -> Hits:
    """The candidates `near` each shape, which are at `places`, that lie in it."""
    by_cells = near.counts >= MANY
    for number in np.flatnonzero(by_cells):
        shape = shapes[number]
        by_cells[number] = shapely.get_type_id(shape) in (3, 6) and shapely.is_valid(shape)
    if len(places) <= min(PLACES_A_CALL, most):
        kept = np.flatnonzero(_inside(shapes, near.offsets, places, by_cells))
        return Hits(near.ids[kept], kept.searchsorted(near.offsets))
    ids, offsets, total = near.ids, np.zeros_like(near.offsets), 0
    for start in range(0, len(ids), PLACES_A_CALL):
        stop = min(start + PLACES_A_CALL, len(ids))
        first, last = near.offsets.searchsorted([start, stop - 1], "right")
        owners = slice(first - 1, last)
        edges = near.offsets[first - 1 : last + 1].clip(start, stop) - start
        kept = np.flatnonzero(_inside(shapes[owners], edges, places[start:stop], by_cells[owners]))
        offsets[first : last + 1] += np.diff(kept.searchsorted(edges))
        ids[total : total + len(kept)] = ids[start + kept]
        total += len(kept)
        if total > most:
            too_many_hits(total, most, "at least " if stop < len(ids) else "")
    inside = np.empty(total, ids.dtype)
    for start in range(0, total, PLACES_A_CALL):
        inside[start : start + PLACES_A_CALL] = ids[start : min(start + PLACES_A_CALL, total)]
    return Hits(inside, offsets.cumsum())


def _inside(
    shapes: NDArray[Any],
    offsets: NDArray[np.int64],
    places: NDArray[np.float64],
    by_cells: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """Whether each place is in its shape, edge included. Shape i has offsets[i]:offsets[i + 1]."""
    lon, lat = places[:, 0], places[:, 1]
    counts = np.diff(offsets)
    found = np.zeros(len(places), bool)
    doubtful = np.ones(len(places), bool)
    for number in np.flatnonzero(by_cells & (counts > 0)):
        part = slice(offsets[number], offsets[number + 1])
        found[part], doubtful[part] = _by_cells(shapes[number], lon[part], lat[part])
    owners = np.repeat(np.arange(len(shapes)), counts)
    rest = slice(None) if doubtful.all() else np.flatnonzero(doubtful)
    found[rest] = shapely.intersects_xy(shapes[owners[rest]], lon[rest], lat[rest])
    rest = np.flatnonzero(~found & (lon > 180))
    found[rest] = shapely.intersects_xy(shapes[owners[rest]], lon[rest] - 360, lat[rest])
    return found


def _by_cells(
    shape: Any, lon: NDArray[np.float64], lat: NDArray[np.float64]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which places are surely in a valid polygon, and which are left in doubt, a run at a time.

    Candidates come from the index in Z-order, so each run of them has a small box.
    """
    starts = np.arange(0, len(lon), POINTS_A_CELL)
    edges = [
        side.reduceat(axis, starts) for side in (np.minimum, np.maximum) for axis in (lon, lat)
    ]
    cells = shapely.box(edges[0] - 1e-9, edges[1] - 1e-9, edges[2] + 1e-9, edges[3] + 1e-9)
    within = shapely.contains_properly(shape, cells)
    crossed = ~within
    crossed[crossed] = shapely.intersects(shape, cells[crossed])
    return within.repeat(POINTS_A_CELL)[: len(lon)], crossed.repeat(POINTS_A_CELL)[: len(lon)]
