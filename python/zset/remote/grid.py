"""The fixed grid that gives points their Morton codes on a server, and boxes their cells.

The grid only decides how much is read, never an answer. A point beyond it takes the nearest cell,
and every box is widened by more than any rounding.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from zset import _core, morton

if TYPE_CHECKING:
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float64]"

EARTH_RADIUS = 6_371_008.8
_MARGIN = 1e-3  # Of a cell.


class Parts(NamedTuple):
    """Boxes of cells, by the codes of their least and greatest corners, and whose each is."""

    owners: NDArray[np.intp]
    starts: NDArray[np.uint64]
    ends: NDArray[np.uint64]

    def only(self, which: Any) -> Parts:
        return Parts(*(column[which] for column in self))

    def halved(self, dims: int, times: int) -> Parts:
        """Each box cut at its highest cell boundary, again and again. Their order is kept."""
        starts, ends = self.starts, self.ends
        for _ in range(times):
            both = np.empty((2, len(starts), 2), np.uint64)
            both[0, :, 0], both[1, :, 1] = starts, ends
            both[1, :, 0], both[0, :, 1] = morton._halves(starts, ends, dims)
            starts, ends = both.reshape(2, -1)
        parts = Parts(self.owners.repeat(1 << times), starts, ends)
        again = (starts[1:] == starts[:-1]) & (parts.owners[1:] == parts.owners[:-1])
        return parts.only(np.concatenate([[True], ~again])) if again.any() else parts


def joined(*parts: Parts) -> Parts:
    return Parts(*map(np.concatenate, zip(*parts)))


class Grid:
    """2**bits cells an axis, from `origin` over `extent`. An axis that `wraps` has that period."""

    def __init__(self, origin: Any, extent: Any, wraps: Any, metric: str | None) -> None:
        self.origin, self.extent = np.array(origin, float), np.array(extent, float)
        self.wraps, self.metric, self.dims = np.array(wraps, bool), metric, len(origin)
        self.side = 2.0 ** min(64 // self.dims, 32)
        self._wrapping = np.flatnonzero(self.wraps).tolist()

    def _scaled(self, points: Floats) -> Floats:
        """Places in units of cells."""
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = points - self.origin
            for axis in self._wrapping:
                offsets[:, axis] %= self.extent[axis]
            scaled: Floats = (offsets / self.extent * self.side).clip(-1e30, 1e30)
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
                owners, first, last = (np.concatenate([x, x[over]]) for x in (owners, first, last))
                first[-len(over) :, axis] = 0
                last[-len(over) :, axis] -= self.side
        return Parts(owners, self._codes(first), self._codes(last))

    def balls(self, centres: Floats, radii: Floats) -> Parts:
        """The cells of the box round each ball."""
        centres, reach = centres.copy(), self._reach(centres, radii)
        for axis in self._wrapping:
            start = self.origin[axis]
            centres[:, axis] = (centres[:, axis] - start) % self.extent[axis] + start
        with np.errstate(over="ignore"):
            return self.boxes(centres - reach, centres + reach)

    def _reach(self, centres: Floats, radii: Floats) -> Floats:
        """How far a ball reaches along each axis."""
        return radii.clip(0, 1e300)[:, None] * (1 + 1e-9) + 1e-150

    def _corners(self, parts: Parts) -> tuple[Floats, Floats]:
        first, last = (_core.separate(codes, self.dims).astype(float) for codes in parts[1:])
        return first, last + 1

    def fill(self, parts: Parts) -> Floats:
        """The share of each part's range of codes that lies in its box."""
        first, last = self._corners(parts)
        share: Floats = (last - first).prod(axis=1) / ((parts.ends - parts.starts) + 1.0)
        return share

    def least_distances(self, centres: Floats, parts: Parts) -> Floats:
        """No point in a part's box is nearer than this to its centre."""
        (first, last), at = self._corners(parts), self._scaled(centres)
        first[(first == 0) & ~self.wraps], last[(last == self.side) & ~self.wraps] = -np.inf, np.inf
        gaps = np.maximum(first - at, at - last)
        around = np.minimum(gaps, self.side - (last - first) - gaps)
        gaps = (np.where(self.wraps, around, gaps) * (1 - 1e-9) - _MARGIN).clip(0)
        with np.errstate(over="ignore"):
            return self._distances(centres, gaps / self.side * self.extent, first, last)

    def _distances(self, centres: Floats, gaps: Floats, first: Floats, last: Floats) -> Floats:
        order = {"euclidean": 2, "manhattan": 1}.get(self.metric or "", np.inf)
        distances: Floats = np.linalg.norm(gaps, order, axis=1) - 1e-150
        return distances


class Globe(Grid):
    """Longitude and latitude, with distances in metres."""

    def __init__(self) -> None:
        super().__init__((-180, -90), (360, 180), (True, False), "sphere")

    def _reach(self, centres: Floats, radii: Floats) -> Floats:
        arc = np.minimum(radii / EARTH_RADIUS * (1 + 1e-9) + 1e-12, np.pi)
        sine = np.sin(np.minimum(arc, np.pi / 2)) / np.cos(np.radians(centres[:, 1]))
        across = np.where(sine < 0.999, np.arcsin(np.minimum(sine, 1)) * (1 + 1e-6), np.pi)
        return np.degrees(np.stack([across, arc], 1))

    def _distances(self, centres: Floats, gaps: Floats, first: Floats, last: Floats) -> Floats:
        """The haversine formula, with each of its terms at its least over the box."""
        edges = np.stack([first[:, 1], last[:, 1]]).clip(0, self.side) / self.side * 180 - 90
        narrowing = np.cos(np.radians(centres[:, 1])) * np.cos(np.radians(edges)).min(axis=0)
        across, along = np.sin(np.radians(gaps) / 2).T ** 2
        half_chord = np.sqrt(along + narrowing * across * (1 - 1e-6)).clip(0, 1)
        distances: Floats = 2 * EARTH_RADIUS * np.arcsin(half_chord * (1 - 1e-9)) - 1e-6
        return distances
