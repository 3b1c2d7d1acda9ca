"""Damaged input for each parser. ZSET_FUZZ multiplies the number of tries."""

import base64
import copy
import fnmatch
import json
import os
import random
import re
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pytest

import zset
from kinds import filled
from zset import archive
from zset.interfaces.composite import _seal

EFFORT = int(os.environ.get("ZSET_FUZZ", "1"))
FILES = sorted((Path(__file__).parent / "fixtures" / "v1").glob("*.zset"))
ODD = [None, True, -1, 0, 1, 9, 2**31, 2**63, -(2**63), 10**30, 0.5, float("nan"), float("inf")]
ODD += ["", "int", "str", "bytes", "O", "M8[0s]", "\udc80", [], [1, None], ["int"], {}, {"a": 1}]


@pytest.fixture
def dice():
    return random.Random(EFFORT)


def damaged(data, dice):
    data = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 5])):
        at = dice.randrange(len(data) + 1)
        some = bytes([dice.choice([0, 1, 127, 128, 254, 255, dice.randrange(256)])])
        some = dice.choice([some, some, some * 8, b"", data[dice.randrange(at + 1) : at]])
        data[at : at + dice.choice([0, 1, 1, len(some), 99])] = some
    return bytes(data)


def damaged_column(column, dice):
    """Mostly of the same shape, so that the first checks pass."""
    if dice.random() < 0.7:
        data = (damaged(column.tobytes(), dice) + column.tobytes())[: column.nbytes]
        return np.frombuffer(data, column.dtype).reshape(column.shape)
    with np.errstate(all="ignore"):
        other = column.astype(dice.choice(["?", "i1", ">i8", "u8", "f2", "f8", "m8[s]"]))
    return dice.choice([other, column[1:], column[::-1], column[:0], column[None], column.ravel()])


def damaged_options(options, dice):
    if not options or not isinstance(options, (dict, list)) or dice.random() < 0.1:
        return dice.choice(ODD)
    options = copy.copy(options)
    key = dice.choice(list(options) if isinstance(options, dict) else range(len(options)))
    options[key] = damaged_options(options[key], dice)
    if dice.random() < 0.1:
        del options[key]
    return options


def clock():
    return 1000.0


@pytest.mark.filterwarnings("ignore:.*normalize:UserWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_file_with_sound_checksums_is_refused_or_is_usable(path, dice, monkeypatch):
    header, columns = archive.read(str(path))
    refused = 0
    for _ in range(250 * EFFORT):
        parts = dict(header), dict(columns)
        if columns and dice.random() < 0.7:
            name = dice.choice(list(columns))
            parts[1][name] = np.ascontiguousarray(damaged_column(columns[name], dice))
        else:
            parts[0]["options"] = json.loads(json.dumps(damaged_options(header["options"], dice)))
        monkeypatch.setattr(archive, "read", lambda _, parts=parts: parts)
        try:
            loaded = zset.load(path, clock)
        except ValueError as error:
            assert "cannot load" in str(error)
            refused += 1
            continue
        assert repr(loaded.copy()).partition(" at ")[0] == repr(loaded).partition(" at ")[0]
        if hasattr(loaded, "_check"):
            loaded._check()
            assert len(dict(loaded)) == len(loaded)
    assert refused


def test_a_file_of_damaged_bytes_is_refused_or_is_whole(dice, tmp_path):
    index = filled("CompositeIndex", "abc")[0]
    index.save(tmp_path / "saved")
    whole = (tmp_path / "saved").read_bytes()
    for _ in range(400 * EFFORT):
        (tmp_path / "saved").write_bytes(damaged(whole, dice))
        try:
            assert zset.load(tmp_path / "saved") == index
        except ValueError as error:
            assert "cannot load" in str(error)


VALUES = {
    bool: [True],
    int: [0, -300, 2**70, -(10**700)],
    float: [-1.5, float("inf")],
    Decimal: [Decimal("28.44"), Decimal("-1e999999999"), Decimal(0)],
    str: ["", "a\0é\udc80😀"],
    bytes: [b"\0\xff"],
    date: [date.max],
    datetime: [datetime.min, datetime(2020, 1, 1, tzinfo=timezone.utc)],
    UUID: [UUID(int=77)],
}


@pytest.mark.parametrize("kind", VALUES, ids=lambda kind: kind.__name__)
def test_only_a_packed_key_unpacks(kind, dice):
    codec = zset.KeyCodec(kind, kind)
    keys = [codec.pack((a, b)) for a in VALUES[kind] for b in (None, a)]
    for _ in range(4000 * EFFORT):
        key = damaged(dice.choice(keys), dice)
        try:
            values = codec.unpack(key)
        except ValueError:
            continue
        assert codec.pack(values) == key


def test_a_cursor_is_refused_or_is_a_place_in_the_order(dice):
    index = filled("CompositeIndex", range(300))[0]
    where = {"b": zset.Prefix("1")}
    whole, page = index.find(where), index.find(where, limit=20)
    for _ in range(3000 * EFFORT):
        key = damaged(page._last, dice)
        forged = base64.urlsafe_b64encode(key + _seal(key, page._types)).decode()
        for cursor in forged, damaged(page.cursor.encode(), dice).decode("latin-1"):
            try:
                rest = index.find(where, after=cursor)
            except ValueError as error:
                assert "not a cursor" in str(error)
            else:
                assert rest == whole[len(whole) - len(rest) :]


def test_any_glob_is_answered(dice):
    store, letters = zset.Store(), b"ab-]\\^\n\xff"
    names = {bytes(dice.choices(letters, k=dice.randrange(1, 5))) for _ in range(60)}
    store.mset(dict.fromkeys(names, 1))
    for _ in range(3000 * EFFORT):
        pattern = bytes(dice.choices(letters + b"[[**??", k=dice.randrange(1, 9)))
        found = set(store.keys(pattern))
        if re.search(rb"[\\[]", pattern):  # Where Redis parts from fnmatch.
            assert found <= names
        else:
            assert found == {name for name in names if fnmatch.fnmatchcase(name, pattern)}


def test_any_range_is_refused_or_is_a_run_of_members(dice):
    store = zset.Store()
    store.zadd("scores", {f"m{n}": n - 4 for n in range(9)})
    store.zadd("words", dict.fromkeys("abcdefg", 0))
    ends = [b"(1.5", b"-inf", b"+inf", b"1e1", b"-2", b"[b", b"(f", b"-", b"+", b"nan", b"0x1p1"]
    for _ in range(4000 * EFFORT):
        low, high = damaged(dice.choice(ends), dice), dice.choice(ends)
        for key, read, count in (
            ("scores", store.zrangebyscore, store.zcount),
            ("words", store.zrangebylex, store.zlexcount),
        ):
            try:
                members = read(key, low, high)
            except zset.store.ResponseError as error:
                assert "min or max" in str(error)
            else:
                assert b" ".join(members) in b" ".join(store.zrange(key, 0, -1))
                assert count(key, low, high) == len(members)
