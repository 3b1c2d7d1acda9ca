"""Redis's geometry: its sphere, its 52-bit scores, and the cells in which it looks for places.

A score is the Morton code of a cell in a grid of 2**26 by 2**26, longitude first. Each coarser cell
is one range of scores. The arithmetic keeps Redis's order, so that the last digits agree.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import asin, cos, degrees, hypot, radians, sin, sqrt
from typing import NamedTuple

import numpy as np

from zset import morton

Point = tuple[float, float]

EARTH_RADIUS = 6372797.560856
MAX_LON, MAX_LAT = 180.0, 85.05112878
BITS = 26

_HALF_EQUATOR = 20037726.37
_LIMITS = np.array([MAX_LON, MAX_LAT])
_ALPHABET = "0123456789bcdefghjkmnpqrstuvwxyz"
_AROUND = [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)]


def to_codes(points: Sequence[Point], max_lat: float = MAX_LAT) -> list[int]:
    # Not `morton.quantize`: Redis puts the far edge in a cell of its own, beyond the grid.
    limits = np.array([MAX_LON, max_lat])
    cells = (np.reshape(points, (-1, 2)) + limits) / (2 * limits) * 2**BITS
    codes: list[int] = morton.encode(cells.astype(np.uint32)).tolist()
    return codes


def to_points(scores: Sequence[float]) -> list[Point]:
    """The centre of each score's cell."""
    cells = morton.decode(np.clip(scores, 0, 2.0**63).astype(np.uint64), dims=2)
    low, high = (edge / 2**BITS * (2 * _LIMITS) - _LIMITS for edge in (cells, cells + 1))
    return [(lon, lat) for lon, lat in np.clip((low + high) / 2, -_LIMITS, _LIMITS).tolist()]


def to_geohash(point: Point) -> str:
    """The standard text, whose latitudes reach 90. Redis gives ten letters and a zero."""
    [code] = to_codes([point], 90.0)
    return "".join(_ALPHABET[code >> shift & 31] for shift in range(47, 0, -5)) + "0"


def distance(a: Point, b: Point) -> float:
    lat_a, lat_b = radians(a[1]), radians(b[1])
    across = sin((radians(b[0]) - radians(a[0])) / 2)
    if not across:
        return EARTH_RADIUS * abs(lat_b - lat_a)
    up = sin((lat_b - lat_a) / 2)
    share = up * up + cos(lat_a) * cos(lat_b) * across * across
    return 2 * EARTH_RADIUS * asin(sqrt(min(share, 1.0)))


class Area(NamedTuple):
    """A circle or a box, by how many metres it reaches to the east and to the north."""

    centre: Point
    east: float
    north: float
    is_box: bool

    def distance_to(self, point: Point) -> float | None:
        """Metres from the centre, or None for a point outside."""
        if not self.is_box:
            metres = distance(self.centre, point)
            return metres if metres <= self.east else None
        corner = self.centre[0], point[1]
        if distance(corner, self.centre) > self.north or distance(point, corner) > self.east:
            return None
        return distance(self.centre, point)

    def score_ranges(self) -> list[tuple[int, int]]:
        """Up to nine half-open ranges that cover the area, in the order that Redis reads them."""
        lon, lat = self.centre
        rise = degrees(min(self.north / EARTH_RADIUS, 1e9))
        spread = degrees(self.east / EARTH_RADIUS / cos(radians(abs(lat) + rise)))
        axes = _Axis(lon, spread, MAX_LON), _Axis(lat, rise, MAX_LAT)
        bits = self._bits()
        if bits > 1 and not all(axis.is_covered(bits) for axis in axes):
            bits -= 1
        columns, rows = (axis.cells(bits) for axis in axes)
        cells = [(columns[x], rows[y]) for x, y in _AROUND if x in columns and y in rows]
        shift = 2 * (BITS - bits)
        codes = dict.fromkeys(morton.encode(np.array(cells, np.uint32)).tolist())
        return [(code << shift, (code + 1) << shift) for code in codes]

    def _bits(self) -> int:
        """The bits for each axis of a grid whose cells are about as large as the area."""
        reach = hypot(self.east, self.north) if self.is_box else self.east
        if not reach:
            return BITS
        bits = -1 - (abs(self.centre[1]) > 66) - (abs(self.centre[1]) > 80)
        while reach < _HALF_EQUATOR and bits < BITS:
            reach, bits = reach * 2, bits + 1
        return max(bits, 1)


class _Axis(NamedTuple):
    """An area's extent on one axis, which runs from -limit to limit."""

    middle: float
    reach: float
    limit: float

    def _around(self, bits: int) -> dict[int, int]:
        cell = int((self.middle + self.limit) / (2 * self.limit) * 2**bits)
        return {-1: (cell - 1) % 2**bits, 0: cell, 1: (cell + 1) % 2**bits}

    def _edge(self, cell: int, bits: int) -> float:
        return cell / (1 << bits) * (2 * self.limit) - self.limit

    def is_covered(self, bits: int) -> bool:
        cells = self._around(bits)
        return (
            self._edge(cells[-1], bits) <= self.middle - self.reach
            and self._edge(cells[1] + 1, bits) >= self.middle + self.reach
        )

    def cells(self, bits: int) -> dict[int, int]:
        """Cells by offset: the centre's at 0, and at -1 and 1 any neighbours in the area."""
        cells = self._around(bits)
        if bits > 1 and self._edge(cells[0], bits) < self.middle - self.reach:
            del cells[-1]
        if bits > 1 and self._edge(cells[0] + 1, bits) > self.middle + self.reach:
            del cells[1]
        return cells
