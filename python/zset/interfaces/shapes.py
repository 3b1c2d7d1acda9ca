"""Which places lie in Shapely shapes. The index finds candidates; Shapely does the geometry."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

try:
    import shapely
except ImportError as error:
    raise ImportError(
        "in_shape needs Shapely: pip install shapely, or '.[shapes]' in a checkout of zset"
    ) from error

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A shape with this many candidates has them sorted into cells, most of which lie wholly in or out.
MANY = 4096
POINTS_A_CELL = 128


def own_shapes(shapes: Any) -> tuple[NDArray[Any], bool]:
    """Prepared copies of one shape or a batch, and whether it was one."""
    single = isinstance(shapes, shapely.Geometry)
    if not single and (isinstance(shapes, (str, bytes, dict)) or not hasattr(shapes, "__iter__")):
        raise TypeError(f"shapes must be Shapely geometries, not {type(shapes).__name__}")
    batch = np.fromiter([shapes] if single else shapes, object)
    for row in np.flatnonzero(~shapely.is_geometry(batch)):
        kind = type(batch[row]).__name__
        raise TypeError(f"shapes, row {row}: expected a Shapely geometry, not {kind}")
    coordinates, rows = shapely.get_coordinates(batch, return_index=True)
    for cell in np.flatnonzero(~np.isfinite(coordinates)):
        raise ValueError(f"shapes, row {rows[cell // 2]}: a coordinate is not finite")
    copies = np.asarray(shapely.force_2d(batch))  # A prepared shape is not safe to share.
    shapely.prepare(copies)
    return copies, single


def boxes_round(shapes: NDArray[Any]) -> tuple[NDArray[np.float64], ...]:
    """West, south, east and north, within the globe. South is above north for an empty shape."""
    bounds = shapely.bounds(shapes)
    bounds[shapely.is_empty(shapes)] = 0, 1, 0, 0
    return tuple(np.clip(bounds, [-180, -90] * 2, [360, 90] * 2).T)


def inside(
    shapes: NDArray[Any], offsets: NDArray[np.int64], places: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Whether each place is in its shape, edge included. Shape i has offsets[i]:offsets[i + 1]."""
    lon, lat = places[:, 0], places[:, 1]
    counts = np.diff(offsets)
    found = np.zeros(len(places), bool)
    doubtful = np.ones(len(places), bool)
    for number in np.flatnonzero(counts >= MANY):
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
    """Which places are surely in a shape, and which are left in doubt, judged a run at a time.

    Candidates come from the index in Z-order, so each run of them has a small box.
    """
    starts = np.arange(0, len(lon), POINTS_A_CELL)
    edges = [
        pick.reduceat(axis, starts) for pick in (np.minimum, np.maximum) for axis in (lon, lat)
    ]
    cells = shapely.box(edges[0] - 1e-9, edges[1] - 1e-9, edges[2] + 1e-9, edges[3] + 1e-9)
    if shapely.get_type_id(shape) not in (3, 6) or not shapely.is_valid(shape):
        return np.zeros(len(lon), bool), np.ones(len(lon), bool)
    within = shapely.contains_properly(shape, cells)
    crossed = ~within
    crossed[crossed] = shapely.intersects(shape, cells[crossed])
    return within.repeat(POINTS_A_CELL)[: len(lon)], crossed.repeat(POINTS_A_CELL)[: len(lon)]
