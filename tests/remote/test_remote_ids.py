"""UUID and uint64 ids on a server. test_behaviour_again.py has the rest."""

from uuid import UUID

import numpy as np
import pytest

import zset

pytest.importorskip("redis")


@pytest.mark.parametrize(
    ("id", "name", "stored"),
    [
        (2**63 + 4, "uint64", b"\x80\0\0\0\0\0\0\5"),
        (UUID(int=0xAB), "UUID", b"0" * 30 + b"ab"),
    ],
)
def test_the_layout_is_as_documented(client, id, name, stored):
    index = zset.NumericIndex.on(client, "ages")
    index[id] = 25
    assert client.hkeys("zset:{ages#0}:ids") == [stored]
    assert f'"id_type": "{name}"'.encode() in client.hget("zset:{ages#0}:meta", "facts")
    assert zset.NumericIndex.on(client, "ages") == {id: 25}


@pytest.mark.parametrize("single", [False, True])
def test_a_small_id_follows_a_racing_first_write(client, monkeypatch, single):
    ours, theirs = (zset.NumericIndex.on(client, "ages", shards=3) for _ in range(2))
    agree = type(ours)._agree

    def overtaken(index, *arguments):
        if index is ours:
            theirs[2**63] = 1
        return agree(index, *arguments)

    monkeypatch.setattr(type(ours), "_agree", overtaken)
    ours.__setitem__(5, 2) if single else ours.add([2], [5])
    assert ours.id_type is np.uint64 and theirs == {2**63: 1, 5: 2} and theirs[5] == 2
