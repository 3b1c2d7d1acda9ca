"""Completion on a server against that in memory, and the change from layout 1."""

import json
import random
from pathlib import Path

import pytest
from stored import check_terms

import zset
from spelling import names_in

redis = pytest.importorskip("redis")

from zset.remote import autocomplete  # noqa: E402

FIXTURES = Path(__file__).parent.parent / "fixtures"
META = "zset:{words#0}:meta"
PREFIXES = [
    "",
    "c",
    "c#",
    "wifi",
    "quill",
    "15",
    "1.",
    "かめ",
    "京都",
    "도서",
    "!",
    "nul x",
    "longx",
]


def restore(client, layout=1):
    """The file has each key's fields or members, as Latin-1 text. It never changes."""
    for key, held in json.loads(
        (FIXTURES / f"redis-terms-layout-{layout}.json").read_text()
    ).items():
        if isinstance(held, dict):
            client.hset(
                key, mapping={k.encode("latin-1"): v.encode("latin-1") for k, v in held.items()}
            )
        else:
            client.zadd(key, {member.encode("latin-1"): 0 for member in held})


def saved(normalize=None):
    """The same terms in memory."""
    words = zset.Autocomplete(20, normalize)
    words.update(zset.load(FIXTURES / "v1" / "Autocomplete-spellings.zset"))
    return words


def require_alike(remote, local):
    check_terms(remote._terms)
    assert list(remote.values()) == list(local.values())
    assert [remote[text] for text in local] == list(local.values())
    for prefix in PREFIXES:
        for inner in False, True:
            ours, theirs = (words.complete(prefix, 3, inner) for words in (remote, local))
            assert [(local[text], weight) for text, weight in ours] == [(w, w) for _, w in theirs]


@pytest.mark.parametrize(("layout", "normalize"), [(1, None), (1, zset.fold), (2, None)])
def test_each_layout_opens(layout, normalize, place):
    restore(place.client, layout)
    remote, local = zset.Autocomplete.on(place.client, "words", 20, normalize), saved(normalize)
    assert (len(remote), int(place.client.hget(META, "layout"))) == (14 if normalize else 15, 2)
    require_alike(remote, local)
    for words in remote, local:
        words.update({f"new {n}": 2.25 for n in range(9)} | {"C": 1, "C#": 1})
    require_alike(zset.Autocomplete.on(place.client, "words", 20, normalize), local)


def test_layout_1_stays_for_another_function_or_other_options(client):
    restore(client)
    assert zset.Autocomplete.on(client, "lower", normalize=str.lower).complete("wi-") == [
        ("Wi-Fi", 1)
    ]
    for name, options in (
        ("lower", {}),
        ("words", {}),
        ("words", {"max_terms": 20, "normalize": str}),
    ):
        with pytest.raises(ValueError, match="exists with"):
            zset.Autocomplete.on(client, name, **options)
    assert {client.hget(key, "layout") for key in client.keys("*meta")} == {b"1"}
    zset.Autocomplete.on(client, "words", 20)
    with pytest.raises(ValueError, match="exists with normalize=None"):
        zset.Autocomplete.on(client, "words", 20, zset.fold)


def test_another_client_finishes_a_change_of_layout_and_a_decay(client, monkeypatch):
    restore(client)
    client.hset(META, "decay", b"\x3f\xe0" + bytes(6))  # By 0.5, and not yet begun.
    with monkeypatch.context() as patch:
        patch.setattr(autocomplete._Terms, "_settle", lambda self: None)
        idle = zset.Autocomplete.on(client, "words", 20)
    assert client.hexists(META, "rekeyed")
    (local := saved()).decay(0.5)
    assert zset.Autocomplete.on(client, "words", 20)["C#"] == 2.5
    require_alike(idle, local)


@pytest.mark.parametrize("lost", ["meta", "order"])
def test_a_damaged_object_of_layout_1_is_repaired(lost, client):
    restore(client)
    client.delete(f"zset:{{words#0}}:{lost}")
    require_alike(zset.Autocomplete.on(client, "words", 20, missing="repair"), saved())


def test_a_reader_is_told_that_a_writer_must_come_first(client, port):
    restore(client)
    client.execute_command("ACL", "SETUSER", "looker", "on", "nopass", "~*", "+@all", "-@write")
    try:
        with redis.Redis(port=port, username="looker", password="none") as reader:
            with pytest.raises(ValueError, match="may write must open it once"):
                zset.Autocomplete.on(reader, "words", 20)
            zset.Autocomplete.on(client, "words", 20)
            assert zset.Autocomplete.on(reader, "words", 20)["C#"] == 5
    finally:
        client.acl_deluser("looker")


@pytest.mark.parametrize("snapshots", [False, True])
def test_real_names(snapshots, client, monkeypatch):
    chance = random.Random(0)
    names = [
        name
        for one in ("fr", "vi", "ru", "ar", "hi", "th", "ko", "ja")
        for name in names_in(one)[::3]
    ]
    remote, local = zset.Autocomplete.on(client, "names"), zset.Autocomplete()
    weights = {name: chance.random() for name in names}
    remote.update(weights), local.update(weights)
    check_terms(remote._terms)
    if snapshots:
        monkeypatch.setattr(remote._shards, "in_one_state", lambda script, query, other: other())
    for name in chance.sample(names, 15 if snapshots else 120):
        start = chance.choice([0, 0, chance.randrange(len(name))])
        prefix = chance.choice([name, name.replace("-", "")])[
            start : start + chance.choice([1, 2, 5, 99])
        ]
        for inner in False, True:
            assert remote.complete(prefix, 3, inner) == local.complete(prefix, 3, inner)


def test_typos_are_refused(client):
    words = zset.Autocomplete.on(client, "words")
    words.add("Berlin")
    with pytest.raises(ValueError, match=r"typos are not supported on Redis.*copy\(\)"):
        words.complete("ber", typos="auto")
    assert words.copy().complete("berln", typos=1) == [("Berlin", 1)]
