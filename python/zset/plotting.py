"""Pictures of 2-D indexes, drawn with matplotlib."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from zset._core import flat_ids, holds_many
from zset.extras import needing
from zset.indexes.boxes import BoxIndex
from zset.indexes.shapes import ShapeIndex, Snapped
from zset.interfaces.geo import AnyGeoIndex
from zset.interfaces.spatial import AnySpatialIndex
from zset.results import Clusters, Hits, Neighbors, Pairs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import NDArray

    Plottable = AnySpatialIndex | AnyGeoIndex | BoxIndex | ShapeIndex

_COLOURS = {"entries": "#777777", "blocks": "#1f5fa8", "hits": "#e0662b"}
_OPACITY_OF_FILL = {"entries": 0.2, "blocks": 0.04, "hits": 0.55}
_Z_ORDER = {"blocks": 1.6, "entries": 1.7, "hits": 1.8}  # Over the user's patches, under lines.


def plot(
    index: Plottable, hits: Any = None, ax: Axes | None = None, *, blocks: bool = True
) -> Axes:
    """Draw a 2-D index with matplotlib, and highlight the answer to a query.

    The entries are grey, the hits orange and the blocks blue. It needs zset's extra `plot`.
    O(n + hits).

    Parameters
    ----------
    index : SpatialIndex, GeoIndex, BoxIndex or ShapeIndex
        The index, which must have two dimensions.
    hits : query result or array_like, optional
        What a query returned, or any ids. Those that are not in the index are skipped.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    blocks : bool, default True
        Whether to outline the blocks in which the index keeps neighbouring entries.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> index = zset.SpatialIndex(np.random.default_rng(0).random((1000, 2)))
    >>> ax = zset.plot(index, index.within([0.5, 0.5], radius=0.2))
    >>> ax.figure.savefig("within.png")
    """
    draw, values, outlines = _contents(index)
    found = None if hits is None else _values_of(index, hits)
    if ax is None:
        with needing("matplotlib", "zset.plot", "plot"):
            from matplotlib import pyplot
        _, ax = pyplot.subplots(layout="constrained")
    if blocks:
        _draw_boxes(ax, outlines(), "blocks")
    draw(ax, values, "entries")
    if found is not None:
        draw(ax, found, "hits")
    ax.autoscale_view()
    if isinstance(index, AnyGeoIndex):
        # A degree of longitude shrinks toward the poles. Keep the middle latitude true to scale.
        middle = (values[:, 1].min() + values[:, 1].max()) / 2 if len(values) else 0
        ax.set_aspect(1 / math.cos(math.radians(min(abs(middle), 80))))
        ax.set(xlabel="longitude", ylabel="latitude")
    elif not isinstance(index, AnySpatialIndex) or index.metric is not None:
        ax.set_aspect("equal")
    return ax


def _contents(index: Any) -> tuple[Callable[[Axes, Any, str], None], Any, Callable[[], Any]]:
    """Return a function to draw the values, the values, and a function to find the blocks."""
    if isinstance(index, ShapeIndex):
        shapes = index.to_arrays()[1]
        return _draw_shapes, shapes, lambda: _block_corners(_bounding_boxes(shapes))
    if not isinstance(index, AnySpatialIndex | AnyGeoIndex | BoxIndex):
        raise TypeError(
            "plot draws a SpatialIndex, a GeoIndex, a BoxIndex or a ShapeIndex, "
            f"not {type(index).__name__}"
        )
    if not isinstance(index, AnyGeoIndex) and index.dims != 2:
        raise ValueError(f"plot draws indexes of 2 dimensions, and this one has {index.dims}")
    draw = _draw_boxes if isinstance(index, BoxIndex) else _draw_points
    return draw, index.to_arrays()[1], lambda: _block_corners(index)


def _block_corners(index: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the low and the high corner of each leaf. An index on Redis has none of its own."""
    ranges = (index if hasattr(index, "_blocks") else index.copy())._blocks()
    return ranges[:, :2, 0], ranges[:, -2:, 1]  # A box has four axes: low corner, high corner.


def _bounding_boxes(shapes: NDArray[Any]) -> BoxIndex:
    import shapely

    bounds = shapely.bounds(shapes)
    bounds = bounds[~np.isnan(bounds[:, 0])]
    return BoxIndex(bounds[:, :2], bounds[:, 2:])


def _values_of(index: Any, hits: Any) -> Any:
    """Return the value of each id of a result that the index holds, once."""
    if isinstance(hits, Clusters):
        raise TypeError("hits cannot be Clusters: give the ids of the points to mark")
    ids = hits.ids if isinstance(hits, Hits | Neighbors | Pairs | Snapped) else hits
    if isinstance(ids, np.ndarray) and ids.dtype != bool:  # A batch finds many ids repeatedly.
        ids = list(dict.fromkeys(ids.ravel().tolist()))
    return index._lookup_present(flat_ids(ids if holds_many(ids) else [ids])[0])[1]


def _style(layer: str, filled: bool = True) -> dict[str, Any]:
    return {
        "edgecolor": _COLOURS[layer],
        "facecolor": (_COLOURS[layer], _OPACITY_OF_FILL[layer]) if filled else "none",
        "linewidth": 1.2 if layer == "hits" else 0.5,
        "zorder": _Z_ORDER[layer],
        "label": layer,
    }


def _draw_points(ax: Axes, points: NDArray[np.float64], layer: str) -> None:
    size = min(max(150 / math.sqrt(len(points) + 1), 2), 8)  # A crowd gets smaller dots.
    x, y = points.T
    ax.plot(x, y, ".", color=_COLOURS[layer], markersize=size, zorder=_Z_ORDER[layer], label=layer)


def _draw_boxes(ax: Axes, corners: tuple[Any, Any], layer: str) -> None:
    from matplotlib.collections import PolyCollection

    bounds = np.hstack(corners)
    rectangles: Any = bounds[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    ax.add_collection(PolyCollection(rectangles, **_style(layer)))


def _draw_shapes(ax: Axes, shapes: NDArray[Any], layer: str) -> None:
    import shapely
    from matplotlib.collections import LineCollection, PatchCollection
    from shapely.plotting import patch_from_polygon

    parts = shapely.get_parts(shapes)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)  # Collections may be nested.
    parts = parts[~shapely.is_empty(parts)]
    points, lines, polygons = (parts[shapely.get_dimensions(parts) == d] for d in range(3))
    if len(polygons):  # A hole is left unfilled only if it winds against its shell.
        patches = [patch_from_polygon(polygon) for polygon in shapely.normalize(polygons)]
        ax.add_collection(PatchCollection(patches, **_style(layer)))
    if len(lines):
        paths = [shapely.get_coordinates(line) for line in lines]
        ax.add_collection(LineCollection(paths, **_style(layer, filled=False)))
    if len(points):
        _draw_points(ax, shapely.get_coordinates(points), layer)
