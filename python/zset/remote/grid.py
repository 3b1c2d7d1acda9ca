"""The fixed grid that gives points their Morton codes on Redis, and boxes their cells.

The grid only decides how much is read, never an answer. A point beyond it takes the nearest cell,
and every box is widened by more than any rounding.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from zset import _core

if TYPE_CHECKING:
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float64]"

EARTH_RADIUS = 6_371_008.8
_MARGIN = 1e-3  # Of a cell.
_FAR = 1e30  # Cells.


class Parts(NamedTuple):
    """Boxes of cells: the query that each belongs to, and the codes of its two corners."""

    owners: NDArray[np.intp]
    starts: NDArray[np.uint64]
    ends: NDArray[np.uint64]

    def only(self, which: Any) -> Parts:
        return Parts(*(column[which] for column in self))

    def halved(self, dims: int, times: int) -> Parts:
        """Split each box at its highest cell boundary, `times` times over, keeping their order."""
        boxes, starts, ends = _core.halve_boxes(self.starts, self.ends, dims, times)
        return Parts(self.owners[boxes], starts, ends)


def joined(*parts: Parts) -> Parts:
    return Parts(*map(np.concatenate, zip(*parts)))


class Grid:
    """A grid from `origin` over `extent`. An axis that `wraps` has its extent as its period."""

    def __init__(self, origin: Any, extent: Any, wraps: Any, metric: str | None) -> None:
        self.origin, self.extent = np.array(origin, float), np.array(extent, float)
        self.wraps, self.metric, self.dims = np.array(wraps, bool), metric, len(origin)
        self.side = 2.0 ** min(64 // self.dims, 32)
        self._wrapping = np.flatnonzero(self.wraps).tolist()
        self._axes = list(zip(self.origin.tolist(), self.extent.tolist()))

    def _scaled(self, points: Floats) -> Floats:
        """Places in units of cells."""
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = points - self.origin
            for axis in self._wrapping:
                offsets[:, axis] %= self.extent[axis]
            scaled: Floats = (offsets / self.extent * self.side).clip(-_FAR, _FAR)
        return scaled

    def _codes(self, scaled: Floats) -> NDArray[np.uint64]:
        return _core.interleave(scaled.clip(0, self.side - 1).astype(np.uint32))[0]

    def codes(self, points: Floats) -> NDArray[np.uint64]:
        return self._codes(self._scaled(points))

    def boxes(self, low: Floats, high: Floats) -> Parts:
        """The cells of each box, in several parts where it wraps round, and none if it is empty."""
        owners = np.flatnonzero((low <= high).all(axis=1))
        first, last = self._scaled(low[owners]) - _MARGIN, self._scaled(high[owners]) + _MARGIN
        for axis in self._wrapping:
            with np.errstate(over="ignore", invalid="ignore"):
                size = (high[owners, axis] - low[owners, axis]) / self.extent[axis] * self.side
                whole = ~(size < self.side - 2)
                first[:, axis] = np.where(whole, 0, first[:, axis] % self.side)
                last[:, axis] = np.where(whole, self.side - 1, first[:, axis] + size + 2 * _MARGIN)
            over = np.flatnonzero(last[:, axis] >= self.side)
            if len(over):
                rows = np.append(np.arange(len(owners)), over)
                owners, first, last = owners[rows], first[rows], last[rows]
                first[-len(over) :, axis] = 0
                last[-len(over) :, axis] -= self.side
        return Parts(owners, self._codes(first), self._codes(last))

    def balls(self, centres: Floats, radii: Floats) -> Parts:
        """The cells of the box round each ball."""
        reach = self._reach(centres, radii)
        if len(radii) == 1 and (parts := self._inner_ball(centres[0].tolist(), reach[0].tolist())):
            return parts
        centres = centres.copy()
        for axis in self._wrapping:
            start = self.origin[axis]
            centres[:, axis] = (centres[:, axis] - start) % self.extent[axis] + start
        with np.errstate(over="ignore"):
            return self.boxes(centres - reach, centres + reach)

    def _inner_ball(self, centre: list[float], reaches: list[float]) -> Parts | None:
        """A fast `balls` for one ball, or None if it meets the grid's edge. It avoids arrays."""
        firsts, lasts = [], []
        for at, reach, (origin, extent) in zip(centre, reaches, self._axes):
            firsts.append((at - reach - origin) / extent * self.side - _MARGIN)
            lasts.append((at + reach - origin) / extent * self.side + _MARGIN)
        if min(firsts) < 0 or max(lasts) >= self.side:
            return None
        codes = _core.interleave(np.array([firsts, lasts], np.uint32))[0]
        return Parts(np.zeros(1, np.intp), codes[:1], codes[1:])

    def _reach(self, centres: Floats, radii: Floats) -> Floats:
        """How far a ball reaches along each axis."""
        reach: Floats = np.minimum(radii, 1e300) * (1 + 1e-9) + 1e-150
        return reach[:, None].repeat(self.dims, axis=1)

    def _corners(self, parts: Parts) -> tuple[Floats, Floats]:
        first, last = (_core.separate(codes, self.dims).astype(float) for codes in parts[1:])
        return first, last + 1

    def fill(self, parts: Parts) -> Floats:
        """The share of each part's range of codes that lies in its box."""
        first, last = self._corners(parts)
        share: Floats = (last - first).prod(axis=1) / ((parts.ends - parts.starts) + 1.0)
        return share

    def _cells(self, parts: Parts) -> tuple[Floats, Floats]:
        """Return the corners of parts. Cells at the edge of the grid extend to infinity."""
        first, last = self._corners(parts)
        first[(first == 0) & ~self.wraps], last[(last == self.side) & ~self.wraps] = -np.inf, np.inf
        return first, last

    def surely_in_boxes(self, low: Floats, high: Floats, parts: Parts) -> NDArray[np.bool_]:
        """Whether all the points of each part are in its box. A period does not wrap a box."""
        first, last = self._cells(parts)
        above = (first >= self._scaled(low) + _MARGIN) | (low == -np.inf)
        below = (last <= self._scaled(high) - _MARGIN) | (high == np.inf)
        sure = np.where(self.wraps, (low == -np.inf) & (high == np.inf), above & below)
        return np.asarray(sure.all(axis=1))

    def distance_bound(self, centres: Floats, parts: Parts, upper: bool) -> Floats:
        """A bound from below, or from above, on the distance to the points of each part."""
        (first, last), at = self._cells(parts), self._scaled(centres)
        gaps, sign = np.maximum(first - at, at - last), 1 if upper else -1
        gaps = np.where(self.wraps, np.minimum(gaps, self.side - (last - first) - gaps), gaps)
        if upper:
            around = np.minimum(gaps + np.minimum(last - first, self.side), self.side / 2)
            gaps = np.where(self.wraps, around, np.maximum(at - first, last - at))
            gaps[abs(at) >= _FAR] = np.inf
        gaps = (gaps * (1 + sign * 1e-9) + sign * _MARGIN).clip(0)
        with np.errstate(over="ignore"):
            return self._distances(centres, gaps / self.side * self.extent, first, last, sign)

    def _distances(
        self, centres: Floats, gaps: Floats, first: Floats, last: Floats, sign: int
    ) -> Floats:
        order = {"euclidean": 2, "manhattan": 1}.get(self.metric or "", np.inf)
        distances: Floats = np.linalg.norm(gaps, order, axis=1) + sign * 1e-150
        return distances


class Globe(Grid):
    """Longitude and latitude, with distances in metres."""

    def __init__(self) -> None:
        super().__init__((-180, -90), (360, 180), (True, False), "sphere")

    def _reach(self, centres: Floats, radii: Floats) -> Floats:
        arc = np.minimum(radii / EARTH_RADIUS * (1 + 1e-9) + 1e-12, np.pi)
        sine = np.sin(np.minimum(arc, np.pi / 2)) / np.cos(np.radians(centres[:, 1]))
        across = np.where(sine < 0.999, np.arcsin(np.minimum(sine, 1)) * (1 + 1e-6), np.pi)
        reach: Floats = np.degrees([across, arc]).T
        return reach

    def surely_in_boxes(self, low: Floats, high: Floats, parts: Parts) -> NDArray[np.bool_]:
        first, last = (
            cells / self.side * self.extent + self.origin for cells in self._corners(parts)
        )
        width, into = high[:, 0] - low[:, 0], (first[:, 0] - low[:, 0]) % 360
        across = (into > 1e-9) & (into + last[:, 0] - first[:, 0] < width - 1e-9) | (width > 361)
        above = (first[:, 1] > low[:, 1] + 1e-9) | (low[:, 1] == -90)
        return np.asarray(across & above & ((last[:, 1] < high[:, 1] - 1e-9) | (high[:, 1] == 90)))

    def _distances(
        self, centres: Floats, gaps: Floats, first: Floats, last: Floats, sign: int
    ) -> Floats:
        """The haversine formula, with each of its terms at its least or greatest over the box."""
        south, north = (x[:, 1].clip(0, self.side) / self.side * 180 - 90 for x in (first, last))
        latitude = np.maximum(-south, north) if sign < 0 else np.clip(0, south, north)
        if sign > 0:
            gaps[:, 1] = np.maximum(centres[:, 1] - south, north - centres[:, 1])
        narrowing = np.cos(np.radians(centres[:, 1])) * np.cos(np.radians(latitude))
        across, along = np.sin(np.radians(gaps.clip(0, 180)) / 2).T ** 2
        half_chord = np.sqrt(along + narrowing * across * (1 + sign * 1e-6)) * (1 + sign * 1e-9)
        distances: Floats = 2 * EARTH_RADIUS * np.arcsin(half_chord.clip(0, 1)) + sign * 1e-3
        return distances
