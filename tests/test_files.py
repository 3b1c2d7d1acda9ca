import copy
import io
import json
import os
import pickle
import resource
import signal
import subprocess
import sys
import zipfile
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pytest

import zset
from kinds import KINDS, every_kind, filled

FIXTURES = Path(__file__).parent / "fixtures" / "v1"
FIXTURE_IDS = {"int": [3, -5, 2**40], "str": ["a\0", "", "\udc80é"]}


def through_a_file(index, folder):
    index.save(folder / "saved")
    return zset.load(folder / "saved")


@every_kind
@pytest.mark.parametrize("ids", [[], range(-5, 900), [f"é{n}" for n in range(900)]], ids=len)
def test_round_trips(kind, ids, tmp_path):
    index, model = filled(kind, ids)
    for twin in (
        through_a_file(index, tmp_path),
        pickle.loads(pickle.dumps(index)),
        copy.copy(index),
        copy.deepcopy(index),
    ):
        twin._check()
        assert (type(twin), repr(twin), twin) == (type(index), repr(index), model)
        twin.clear()
    assert index == model
    assert os.listdir(tmp_path) == ["saved"]


def test_options_are_saved(tmp_path):
    for index in (
        zset.SortedSet({b"\xff": 2**60 + 1}, score_type=int),
        zset.LexIndex([b"\0\xff"]),
        zset.LexIndex(key_type=bytes, id_type=str),
        zset.NumericIndex(dtype="timedelta64[10ms]"),
        zset.NumericIndex(np.array([2**64 - 1], np.uint64)),
        zset.NumericIndex(np.array(["2020-02"], "M8[M]")),
        zset.NumericIndex([datetime(2020, 1, 1, tzinfo=timezone.utc)]),
        zset.SpatialIndex(np.ones((1, 8)), metric=None),
        zset.KeyCodec(int, datetime),
    ):
        loaded = through_a_file(index, tmp_path)
        assert (repr(loaded), loaded) == (repr(index), index)


class Fleet(zset.GeoIndex):
    def __init__(self, owner):
        super().__init__(lon=[1], lat=[2])
        self.owner = owner


def test_a_subclass_pickles_as_itself_and_saves_as_its_base(tmp_path):
    fleet = pickle.loads(pickle.dumps(Fleet("depot")))
    assert (type(fleet), fleet.owner, fleet) == (Fleet, "depot", {0: (1, 2)})
    assert type(through_a_file(fleet, tmp_path)) is zset.GeoIndex


@every_kind
@pytest.mark.parametrize("ids", FIXTURE_IDS)
def test_files_of_version_1_open(kind, ids):
    index, model = filled(kind, FIXTURE_IDS[ids])
    loaded = zset.load(FIXTURES / f"{kind}-{ids}.zset")
    assert (repr(loaded), loaded) == (repr(index), model)


def test_a_pickle_and_a_codec_of_version_1_open():
    assert pickle.loads((FIXTURES / "SortedSet.pickle").read_bytes()) == {"a": 1.5}
    assert zset.load(FIXTURES / "KeyCodec.zset") == zset.KeyCodec(int, str)


@every_kind
def test_a_cut_or_damaged_file_is_refused(kind, tmp_path):
    index, path = filled(kind, FIXTURE_IDS["str"])[0], tmp_path / "saved"
    index.save(path)
    whole = path.read_bytes()
    for at in range(0, len(whole), 3):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match="cannot load"):
            zset.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert zset.load(path) == index  # The damage was to something unused, such as a date.
        except ValueError as error:
            assert "cannot load" in str(error)


def rewritten(path, change):
    """A sound zip whose contents are wrong."""
    with zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read("header.json"))
    with np.load(path) as arrays:
        columns = {name: arrays[name] for name in arrays if name != "header.json"}
    change(header, columns)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        for name, column in columns.items():
            np.save(data := io.BytesIO(), column)
            archive.writestr(f"{name}.npy", data.getvalue())
    return path


@every_kind
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=2), "newer"),
        (lambda header, _: header.update(format="other"), "not a zset file"),
        (lambda header, _: header.update({"class": "load"}), "does not know"),
        (lambda header, _: header.update(options=[]), "damaged"),
        (lambda _, columns: columns.popitem(), "damaged"),
        (lambda _, columns: columns.update({"ids.ends": np.array([9, 2, 7])}), "offsets"),
        (lambda _, columns: columns.update({"ids.ends": np.array([0, 0, 7])}), "twice"),
        (lambda _, columns: columns["ids.text"].fill(255), "decode"),
        (lambda _, columns: columns.update(x=np.array([print], object)), "not numbers"),
    ],
)
def test_wrong_contents_are_refused(kind, change, message, tmp_path):
    filled(kind, FIXTURE_IDS["str"])[0].save(tmp_path / "saved")
    with pytest.raises(ValueError, match=message):
        zset.load(rewritten(tmp_path / "saved", change))


@pytest.mark.parametrize("kind", ["LexIndex", "CompositeIndex"])
def test_bytes_that_are_not_keys_are_refused(kind, tmp_path):
    filled(kind, range(3))[0].save(tmp_path / "saved")
    with pytest.raises(ValueError, match="not a key"):
        zset.load(rewritten(tmp_path / "saved", lambda _, columns: columns["keys.text"].fill(9)))


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", a=[1])
    (tmp_path / "pickle").write_bytes(pickle.dumps(KINDS["SortedSet"][0]()))
    for name in ("arrays.npz", "pickle"):
        with pytest.raises(ValueError, match="not a zset file"):
            zset.load(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        zset.load(tmp_path / "absent")


@pytest.mark.parametrize("handling", ["SIG_IGN", "SIG_DFL"], ids=["disk full", "killed"])
def test_a_save_that_fails_leaves_the_old_file(handling, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    zset.NumericIndex([1]).save(tmp_path / "saved")
    program = (
        f"import signal, zset; signal.signal(signal.SIGXFSZ, signal.{handling});"
        "zset.NumericIndex(range(99_999)).save('saved')"
    )
    run = subprocess.run(
        [sys.executable, "-Bc", program], cwd=tmp_path, preexec_fn=limit, capture_output=True
    )
    assert run.returncode == (1 if handling == "SIG_IGN" else -signal.SIGXFSZ)
    assert zset.load(tmp_path / "saved") == {0: 1}
    assert handling == "SIG_DFL" or os.listdir(tmp_path) == ["saved"]


def test_saving_keeps_permissions_and_links(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    zset.NumericIndex([1]).save(str(tmp_path / "link"))
    assert zset.load(tmp_path / "real") == {0: 1}
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
