import contextlib
import math
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zset

ZONES = st.integers(-12, 12).map(lambda hours: timezone(timedelta(hours=hours)))
COLUMNS = [
    (bool, st.booleans()),
    (
        int,
        st.integers()
        | st.builds(lambda a, b: a << b, st.integers(-300, 300), st.integers(0, 1100)),
    ),
    (float, st.floats(allow_nan=False)),
    (Decimal, st.decimals(allow_nan=False) | st.decimals(-2, 2, places=2)),
    (str, st.text(st.sampled_from("\0\1\2aé\udc80\uffff\U0001f600"), max_size=4)),
    (bytes, st.lists(st.sampled_from([0, 1, 2, 255]), max_size=4).map(bytes)),
    (date, st.dates()),
    (datetime, st.datetimes()),
    (datetime, st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=ZONES)),
    (UUID, st.uuids()),
]


def nones_first(row):
    return [(cell is not None, cell) for cell in row]


@st.composite
def tables(draw):
    types, cells = zip(*draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=3)))
    rows = st.tuples(*(cell | st.none() for cell in cells))
    return zset.KeyCodec(*types), draw(st.lists(rows, min_size=2, max_size=12))


@settings(max_examples=300)
@given(tables())
def test_key_order_is_tuple_order_and_keys_round_trip(table):
    codec, rows = table
    assert sorted(rows, key=codec.pack) == sorted(rows, key=nones_first)
    assert [codec.unpack(codec.pack(row)) for row in rows] == rows
    for length in range(len(rows[0]) + 1):
        low, high = codec.prefix_range(rows[0][:length])
        for row in rows:
            inside = low <= codec.pack(row) and (high is None or codec.pack(row) < high)
            assert inside == (row[:length] == rows[0][:length])


@settings(max_examples=200)
@given(tables(), st.randoms())
def test_damaged_keys_are_refused_or_are_keys(table, rng):
    codec, rows = table
    for row in rows * 5:
        key = bytearray(codec.pack(row))
        at = rng.randrange(len(key))
        key[at : at + rng.choice([0, 1, 1, 99])] = rng.randbytes(rng.randrange(2))
        values = None
        with contextlib.suppress(ValueError):
            values = codec.unpack(key)
        assert values is None or codec.pack(values) == key


def test_separators_are_just_text():
    codec = zset.KeyCodec(str, str)
    low, high = codec.prefix_range(("a",))
    rows = [("a:b", "c"), ("a", "b:c"), ("a\0", "c")]
    assert [row for row in rows if low <= codec.pack(row) < high] == [("a", "b:c")]


def test_decimals():
    codec = zset.KeyCodec(Decimal)
    texts = [
        "-1e999999999",
        "-2",
        "0",
        "1e-999999999",
        "9.50",
        "9.5",
        "10",
        "1" * 60,
        "1e999999999",
    ]
    keys = [codec.pack((Decimal(text),)) for text in texts]
    assert keys == sorted(keys)
    assert keys[4] == keys[5] == codec.pack((9.5,))
    assert max(map(len, keys)) < 40
    assert [codec.unpack(key)[0] for key in keys] == [Decimal(text) for text in texts]
    assert (
        codec.pack((28.44,)) == codec.pack((np.float32(28.44),)) == codec.pack([Decimal("28.44")])
    )
    assert [str(codec.unpack(codec.pack((x,)))[0]) for x in (100, 0.05)] == ["100", "0.05"]


def test_128_bit_keys():
    codec = zset.KeyCodec(int)
    numbers = [-(2**127), -1, 0, 255, 256, 2**64, 2**127, 2**128 - 1]
    members = zset.SortedSet({codec.pack((number,)): 0 for number in reversed(numbers)})
    assert [codec.unpack(member)[0] for member in members] == numbers


def test_the_format_is_fixed():
    codec = zset.KeyCodec(bool, int, int, float, Decimal, str, bytes, date, datetime, UUID)
    row = (True, 300, -1, 1.0, Decimal("-28.44"), "a\0", None, date(1, 1, 2), datetime(1970, 1, 1))
    assert codec.pack((*row, UUID(int=5))).hex() == (
        "02 82012c 7ffe 01bff0000000000000 027efee2d2ff 0161010100 00 01000002 018000000000000000"
        "0100000000000000000000000000000005"
    ).replace(" ", "")


@pytest.mark.parametrize(
    ("kind", "value", "error"),
    [
        (int, "1", TypeError),
        (int, 1.5, ValueError),
        (int, math.inf, ValueError),
        (int, Decimal("1e999999999"), ValueError),
        (float, math.nan, ValueError),
        (float, 2**53 + 1, ValueError),
        (Decimal, Decimal("sNaN"), ValueError),
        (Decimal, math.nan, ValueError),
        (str, b"a", TypeError),
        (bytes, "a", TypeError),
        (bool, 2, TypeError),
        (date, datetime(2020, 1, 1, 12), ValueError),
        (datetime, pd.Timestamp(1), ValueError),
        (datetime, pd.NaT, ValueError),
        (UUID, "0" * 32, TypeError),
    ],
)
def test_bad_values(kind, value, error):
    with pytest.raises(error, match="column 1"):
        zset.KeyCodec(int, kind).pack((1, value))


def test_bad_shapes():
    with pytest.raises(TypeError, match="must be one of"):
        zset.KeyCodec(list)
    with pytest.raises(ValueError, match="expected 2 columns"):
        zset.KeyCodec(int, int).pack((1,))
    with pytest.raises(TypeError, match="tuple"):
        zset.KeyCodec(str, str).pack("ab")
