"""Reading the corners of boxes that are not plain numbers.

Each corner is read as points are. The two share a CRS, but each has its own column names: an index
keeps those of the high corner under the label "high_names".
"""

from __future__ import annotations

from typing import Any

from zset._core import BoxCodec
from zset.interfaces.coordinates import Labels, PointReader, checked_labels


def box_codec(dims: int, **labels: Any) -> BoxCodec:
    return BoxCodec(dims, _read_corners, checked_labels(labels, dims))


def corner_labels(corner: str, labels: Labels) -> Labels:
    """Return the labels of the corner "low" or "high", given those of the index."""
    keys = {"crs": "crs", "names": "high_names" if corner == "high" else "names"}
    return {label: labels[key] for label, key in keys.items() if key in labels}


def index_labels(corner: str, labels: Labels) -> Labels:
    """Return a corner's labels under the names that the index keeps them by."""
    renamed = {"names": "high_names"} if corner == "high" else {}
    return {renamed.get(label, label): text for label, text in labels.items()}


def _read_corners(codec: BoxCodec, source: Any, corner: str, single: bool) -> tuple[Any, Labels]:
    """The codec's `read` callback: return corners as an array, and their labels."""
    reader = PointReader(corner, codec.dims, lambda _: corner_labels(corner, codec.labels))
    points = reader.read(source) if single else reader.entries(source)
    return points.array, index_labels(corner, points.labels)
