import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from zset import morton


def slow_code(cell, bits):
    return int("".join(map("".join, zip(*(f"{int(x):0{bits}b}" for x in cell)))), 2)


def covered(ranges):
    return {code for start, end in ranges.tolist() for code in range(start, end + 1)}


def test_the_worked_example():
    assert morton.encode([[75, 200]]).tolist() == [0b000111000011001010]
    assert morton.encode([75, 200], bits=9) == 0b000111000011001010
    squares = [(x, y) for x in range(0, 101, 64) for y in range(64, 301, 64)]
    expected = {slow_code(corner, 9) + rest for corner in squares for rest in range(4096)}
    assert covered(morton.ranges([50, 100], [100, 300], cell_bits=6)) == expected


@pytest.mark.parametrize("dims", range(1, 9))
def test_codes(dims, simd, rng):
    for bits in (1, min(32, 64 // dims), 64 // dims):
        cells = rng.integers(0, 2**bits, (101, dims), np.uint64)
        cells[0] = 2**bits - 1
        codes = morton.encode(cells, bits)
        assert codes.dtype == np.uint64
        assert codes.tolist() == [slow_code(cell, bits) for cell in cells]
        assert_array_equal(morton.decode(codes, dims, bits), cells)
        assert_array_equal(morton.encode(cells.tolist()), codes)
        if bits <= 32:
            for form in (cells.astype(np.uint32), cells.astype(">i8"), pd.DataFrame(cells * 1.0)):
                assert_array_equal(morton.encode(form), codes)


@pytest.mark.parametrize("bits", [1, 9, 32, 63, 64])
@pytest.mark.parametrize("dims", range(1, 9))
def test_wide_codes(dims, bits, rng):
    cells = rng.integers(0, 2**bits, (20, dims), np.uint64)
    cells[0] = 0
    codes = morton.encode_bytes(cells, bits)
    width = -(-dims * bits // 8)
    assert list(codes) == [slow_code(cell, bits).to_bytes(width, "big") for cell in cells]
    assert_array_equal(morton.decode_bytes(codes, dims, bits), cells)
    assert morton.decode_bytes(morton.encode_bytes(cells[:0], bits), dims, bits).shape == (0, dims)


@given(st.data())
def test_ranges_cover_a_box(data):
    dims = data.draw(st.integers(1, 4))
    side = st.integers(0, 2 ** (11 // dims) - 1)
    low, high = zip(*(sorted(data.draw(st.tuples(side, side))) for _ in range(dims)))
    limit = data.draw(st.integers(1, 40))
    box = list(itertools.product(*(range(a, b + 1) for a, b in zip(low, high))))
    codes = set(morton.encode(box).tolist())
    ranges = morton.ranges(low, high, limit)
    runs = sum(code - 1 not in codes for code in codes)
    assert len(ranges) <= limit
    assert (ranges[1:, 0] > ranges[:-1, 1] + 1).all()
    assert covered(ranges) == codes if runs <= limit else covered(ranges) > codes


def test_ranges_at_the_extremes():
    top = 2**32 - 1
    assert morton.ranges([0, 0], [top, top], cell_bits=0).tolist() == [[0, 2**64 - 1]]
    assert morton.ranges([5], [2**64 - 1]).tolist() == [[5, 2**64 - 1]]
    assert morton.ranges([2, 2], [1, 3]).shape == (0, 2)
    ranges = morton.ranges([2**31 - 500] * 2, [2**31 + 499] * 2)
    assert (ranges[:, 1] - ranges[:, 0] + 1).sum() < 1.1 * 1000**2
    with pytest.raises(ValueError, match="raise cell_bits"):
        morton.ranges([1, 1], [top - 1, top - 1], cell_bits=0)


@pytest.mark.parametrize("bits", [1, 10, 53, 64])
def test_quantize_keeps_order(bits, rng):
    points = np.sort(np.r_[-7.5, 2.25, rng.uniform(-7.5, 2.25, 200)])[:, None]
    cells = morton.quantize(points, [-7.5], [2.25], bits)[:, 0]
    assert cells.tolist() == sorted(cells.tolist())
    assert (cells[0], cells[-1]) == (0, 2**bits - 1)
    assert morton.quantize([[-np.inf, 9]], 0, 1, bits, clip=True).tolist() == [[0, 2**bits - 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: morton.encode([[1, 2], [3, -4]]), "row 1: -4"),
        (lambda: morton.encode(np.array([[1, 2], [3, -4]])), "row 1: -4"),
        (lambda: morton.encode(np.array([[1.5, 2]])), "row 0: 1.5"),
        (lambda: morton.encode([[0, 0], [2**32, 0]]), "row 1: .* 32 bits"),
        (lambda: morton.encode([[8, 0]], bits=3), "3 bits"),
        (lambda: morton.encode([[0, 0]], bits=33), "from 1 to 32"),
        (lambda: morton.encode([[0] * 9]), "1 to 8"),
        (lambda: morton.decode([0, 2**63], 3), "row 1"),
        (lambda: morton.decode_bytes([b"ab", b"a"], 2, 8), "row 1"),
        (lambda: morton.quantize([[0.0], [np.nan]], 0, 1, 8), "row 1: NaN"),
        (
            lambda: morton.quantize([[0.0], [2.0]], 0, 1, 8),
            "row 1: 2.0 is not between low and high",
        ),
        (lambda: morton.quantize([[0.0]], 1, 1, 8), "below high"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_result_of_many_megabytes(rng):
    """It is placed apart from smaller ones."""
    cells = rng.integers(0, 2**21, (1_100_003, 3), np.uint32)
    codes = morton.encode(cells)
    parts = [morton.encode(part) for part in np.array_split(cells, 4)]
    assert np.array_equal(codes, np.concatenate(parts))
    assert np.array_equal(morton.decode(codes, 3), cells)
