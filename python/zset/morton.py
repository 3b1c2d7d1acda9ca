"""Morton (Z-order) codes, for keeping points in an ordered store such as a database column.

A Morton code turns a point into one integer, so that nearby points mostly get nearby codes. First
`quantize` places the point in a *cell* of a grid, which is a row of 1 to 8 unsigned integers. Then
`encode` interleaves their bits, starting with the first axis. `ranges` gives the codes to scan for
a box. Given one cell or code instead of a batch, a function returns one result.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from zset import _core

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["decode", "decode_bytes", "encode", "encode_bytes", "quantize", "ranges"]

MAX_RANGES = 1 << 20


def _from_to(value: int, name: str, least: int, greatest: int) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not least <= operator.index(value) <= greatest:
        raise ValueError(f"{name} must be from {least} to {greatest}, not {value}")
    return operator.index(value)


def _code_bits(bits: int | None, dims: int) -> int:
    if bits is None:
        return 64 // dims
    return _from_to(bits, f"bits, for 64-bit codes of {dims} axes,", 1, 64 // dims)


def _cells(cells: ArrayLike, name: str = "cells") -> NDArray[Any]:
    array = _core.unsigned(cells, name)
    if array.ndim not in (1, 2) or not 1 <= array.shape[-1] <= 8:
        raise ValueError(f"{name} must have shape (n, d), with d from 1 to 8, not {array.shape}")
    return array


def _require_fit(numbers: NDArray[Any], seen: int, bits: int, name: str) -> None:
    """Raise if a number needs more than `bits` bits. `seen` is their maximum or bitwise OR."""
    if seen >> bits:
        rows = np.atleast_1d(numbers)
        place = tuple(np.argwhere(rows >> bits)[0])
        raise ValueError(f"{name}, row {place[0]}: {rows[place]} does not fit in {bits} bits")


def encode(cells: ArrayLike, bits: int | None = None) -> NDArray[np.uint64]:
    """Convert cells to 64-bit Morton codes. O(n).

    Parameters
    ----------
    cells : array_like of shape (n, d)
        Unsigned integers, with d from 1 to 8.
    bits : int, optional
        The bits for each axis, by default 64 // d. A cell that needs more raises `ValueError`.

    Returns
    -------
    ndarray of shape (n,)
        The codes, as uint64.

    Examples
    --------
    >>> bin(zset.morton.encode([[75, 200]])[0])
    '0b111000011001010'
    """
    array = _cells(cells)
    rows = array if array.ndim == 2 else array[None]
    bits = _code_bits(bits, rows.shape[1])
    codes, seen = _core.interleave(rows)
    _require_fit(rows, seen, bits, "cells")
    return codes if array.ndim == 2 else codes[0]


def decode(codes: ArrayLike, dims: int, bits: int | None = None) -> NDArray[np.uint64]:
    """Convert 64-bit Morton codes back to cells. O(n).

    Parameters
    ----------
    codes : array_like of shape (n,)
        Codes from `encode`.
    dims : int
        The number of axes, from 1 to 8.
    bits : int, optional
        The bits for each axis, as for `encode`.

    Returns
    -------
    ndarray of shape (n, dims)
        The cells, as uint64.

    Examples
    --------
    >>> zset.morton.decode([0b111000011001010], dims=2).tolist()
    [[75, 200]]
    """
    dims = _from_to(dims, "dims", 1, 8)
    array = _core.unsigned(codes, "codes")
    width = dims * _code_bits(bits, dims)
    if width < 64:
        _require_fit(array, int(array.max(initial=0)), width, "codes")
    return _core.separate(array, dims).reshape(*array.shape, dims)


def encode_bytes(cells: ArrayLike, bits: int) -> Any:
    """Convert cells to Morton codes of any length, as bytes. O(n).

    The bytes sort as the codes do, so they can be the members of a sorted set.

    Parameters
    ----------
    cells : array_like of shape (n, d)
        Unsigned integers, with d from 1 to 8.
    bits : int
        The bits for each axis, from 1 to 64.

    Returns
    -------
    ndarray of shape (n,)
        An object array of `bytes`: each code as a big-endian integer of ceil(d * bits / 8) bytes.

    Examples
    --------
    >>> zset.morton.encode_bytes([[75, 200]], bits=9)[0].hex()
    '0070ca'
    """
    array = _cells(cells)
    rows = np.atleast_2d(array)
    (count, dims), bits = rows.shape, _from_to(bits, "bits", 1, 64)
    _require_fit(rows, int(rows.max(initial=0)), bits, "cells")
    depth, width = -(-bits // 8), -(-bits * dims // 8)
    if bits * dims <= 64:
        codes = _core.interleave(rows)[0].astype(">u8").view(np.uint8).reshape(count, 8)
    else:  # A byte of each axis interleaves to `dims` bytes of the code.
        octets = rows.astype(">u8").view(np.uint8).reshape(count, dims, 8)[:, :, -depth:]
        pieces = encode(octets.transpose(0, 2, 1).reshape(-1, dims)).astype(">u8")
        codes = pieces.view(np.uint8).reshape(-1, 8)[:, -dims:].reshape(count, depth * dims)
    keys = np.ascontiguousarray(codes[:, -width:]).view(f"V{width}")[:, 0].astype(object)
    return keys if array.ndim == 2 else keys[0]


def decode_bytes(codes: Any, dims: int, bits: int) -> NDArray[np.uint64]:
    """Convert codes from `encode_bytes` back to cells. O(n).

    Parameters
    ----------
    codes : sequence of bytes
        The codes.
    dims, bits : int
        The number of axes, and the bits for each, that they were encoded with.

    Returns
    -------
    ndarray of shape (n, dims)
        The cells, as uint64.

    Examples
    --------
    >>> zset.morton.decode_bytes([bytes.fromhex("0070ca")], dims=2, bits=9).tolist()
    [[75, 200]]
    """
    if isinstance(codes, bytes):
        return decode_bytes([codes], dims, bits).reshape(-1)
    dims, bits = _from_to(dims, "dims", 1, 8), _from_to(bits, "bits", 1, 64)
    depth, width = -(-bits // 8), -(-bits * dims // 8)
    narrow, rule = dims * depth <= 8, f"{dims} axes of {bits} bits take {width} bytes"
    padded = _core.padded_codes(codes, width, 8 if narrow else depth * dims, rule)
    if narrow:
        cells = _core.separate(padded.view(">u8"), dims)
    else:
        pieces = np.zeros((len(padded) * depth, 8), np.uint8)
        pieces[:, -dims:] = padded.reshape(-1, dims)
        octets = np.zeros((len(padded), dims, 8), np.uint8)
        parts = _core.separate(pieces.view(">u8"), dims).reshape(-1, depth, dims)
        octets[:, :, -depth:] = parts.transpose(0, 2, 1)
        cells = octets.view(">u8")[:, :, 0].astype(np.uint64)
    if 8 * width > dims * bits:
        _require_fit(cells, int(cells.max(initial=0)), bits, "codes")
    return cells


def quantize(
    points: ArrayLike, low: ArrayLike, high: ArrayLike, bits: int, *, clip: bool = False
) -> NDArray[np.uint64]:
    """Find the cell of a regular grid that each point is in. O(n).

    Parameters
    ----------
    points : array_like of shape (n, d)
        The points.
    low, high : float or array_like of shape (d,)
        The corners of the grid. `high` itself is in the last cell.
    bits : int
        The grid has `2**bits` cells along each axis. From 1 to 64.
    clip : bool, default False
        If True, a point outside the grid takes the nearest cell, as the corner of a query should.
        By default it raises `ValueError`.

    Returns
    -------
    ndarray of shape (n, d)
        The cells, as uint64.

    Examples
    --------
    >>> zset.morton.quantize([[-1.0, 0.3], [1.0, -0.3]], low=-1, high=1, bits=3).tolist()
    [[0, 5], [7, 2]]
    """
    return _core.grid_cells(points, low, high, _from_to(bits, "bits", 1, 64), clip)


def ranges(
    low: ArrayLike, high: ArrayLike, max_ranges: int = 16, cell_bits: int | None = None
) -> NDArray[np.uint64]:
    """Return the ranges of codes to scan for the cells in a box.

    The ranges cover the box exactly if `max_ranges` allows. Otherwise they include a few other
    cells, so filter what you read. O(r) for each bit of the box's size, for r ranges.

    Parameters
    ----------
    low, high : array_like of shape (d,)
        The cells at the corners of the box, which are included.
    max_ranges : int, default 16
        The most ranges to return.
    cell_bits : int, optional
        Ignore `max_ranges`, and cover the box with all the aligned blocks of side `2**cell_bits`
        that touch it, in up to a million ranges.

    Returns
    -------
    ndarray of shape (r, 2)
        The first and the last code of each range, sorted, as uint64.

    Examples
    --------
    >>> zset.morton.ranges([50, 100], [100, 300], cell_bits=6).tolist()
    [[4096, 8191], [12288, 32767], [65536, 69631], [73728, 77823]]
    """
    first, last = _cells(low, "low"), _cells(high, "high")
    if first.ndim != 1 or first.shape != last.shape:
        raise ValueError(
            "low and high must each be one cell, of the same shape (d,), "
            f"not {first.shape} and {last.shape}"
        )
    dims, lows, highs = len(first), first.tolist(), last.tolist()
    _require_fit(first[None], max(lows), 64 // dims, "low")
    _require_fit(last[None], max(highs), 64 // dims, "high")
    max_ranges = min(_from_to(max_ranges, "max_ranges", 1, 2**63), MAX_RANGES)
    if any(map(operator.gt, lows, highs)):
        return np.empty((0, 2), np.uint64)
    start, end = _core.interleave(np.array([lows, highs], np.uint64))[0].tolist()
    if cell_bits is not None:
        fine = 2 ** (dims * _from_to(cell_bits, "cell_bits", 0, 64 // dims)) - 1
        start, end, max_ranges = start & ~fine, end | fine, MAX_RANGES
    found, exact = _core.cover_box(start, end, dims, 2 * max_ranges + 64)
    if cell_bits is not None and (not exact or len(found) > MAX_RANGES):
        raise ValueError(f"the cells make more than {MAX_RANGES} ranges: raise cell_bits")
    if len(found) <= max_ranges:
        return found
    # Keep the widest gaps. The unsigned subtraction wraps round, so they sort first.
    widest = (found[:-1, 1] - found[1:, 0]).argsort(kind="stable")[: max_ranges - 1]
    widest.sort()
    kept = found[:max_ranges].copy()
    kept[:-1, 1], kept[1:, 0], kept[-1, 1] = found[widest, 1], found[widest + 1, 0], found[-1, 1]
    return kept
