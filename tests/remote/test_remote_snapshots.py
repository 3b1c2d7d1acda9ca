"""Queries too large for one script, with a write before every one of their round trips."""

import numpy as np
import pytest

import zset
from zset import Range, Var

pytest.importorskip("redis")

from zset.remote import snapshot, wire
from zset.remote.shards import reader

SIZE = 20_000  # A shard of so many entries keeps a journal.


def move(values):
    def change(index, rng, count):
        ids = rng.integers(0, SIZE, count)
        index.update(zip(ids.tolist(), values(rng.integers(0, 5000, (2, count)).tolist())))
        index.remove(rng.integers(0, SIZE, 6))

    return change


def link(graph, rng, count):
    graph.update((a, "to", b) for a, b in rng.integers(0, 3000, (count // 4, 2)).tolist())
    graph.remove(*min(graph.match(int(rng.integers(3000))), default=(0, 0, 0)))


def type_in(terms, rng, count):
    terms.update(
        {f"same {n} word{n % 7}": n % 90 + 0.5 for n in rng.integers(0, 9**6, count // 14)}
    )
    terms.popitem()


PATHS = [(Var("a"), "to", Var("b")), (Var("b"), "to", Var("c"))]
CASES = {
    "NumericIndex": (
        {},
        move(lambda columns: columns[0]),
        [
            lambda x: dict(x.copy()),
            lambda x: x.range(10, 4990, (False, True), True, 7).tolist(),
            lambda x: x.range(offset=8200, limit=17_000).tolist(),
            lambda x: x.range(reverse=True, offset=8200, limit=17_000).tolist(),
        ],
    ),
    "CompositeIndex": (
        {"columns": {"a": int, "b": int}},
        move(lambda columns: zip(*columns)),
        [
            lambda x: x.count({"b": Range(100, 900)}),
            lambda x: x.find({"b": Range(100, 900)}, True, 50, 3000),
        ],
    ),
    "SpatialIndex": (
        {"bounds": ([0, 0], [5000, 5000])},
        move(lambda columns: zip(*columns)),
        [lambda x: x.count_within([2500, 2400], 2200), lambda x: sorted(x.within([9, 9], 4500))],
    ),
    "Leaderboard": ({"ties": "dense"}, move(lambda c: c[0]), [lambda x: x.top(18_000, 9)]),
    "TripleStore": (
        {},
        link,
        [lambda x: set(x.copy()), lambda x: sorted(map(repr, x.query(PATHS)))],
    ),
    "Autocomplete": (
        {"max_terms": 2800},
        type_in,
        [
            lambda x: x.copy()._columns(),
            lambda x: x.complete("same", None),
            lambda x: sorted(x.complete("word", None, True)),
        ],
    ),
}


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("count", [20_000, 40_000], ids=["whole", "journal"])
def test_a_query_sees_the_state_in_which_its_snapshot_began(kind, count, client, rng, monkeypatch):
    options, change, queries = CASES[kind]
    monkeypatch.setattr("zset.remote.shards.MOST_AT_ONCE", 300)
    monkeypatch.setattr("zset.remote.reading.MOST_AT_ONCE", 30)
    monkeypatch.setattr("zset.remote.reading.RANGES_PER_SCRIPT", 4)
    held, send, began = getattr(zset, kind).on(client, "held", **options), wire.send, []
    change(held, rng, count)

    def write_first(client, commands, *rest):
        commands = list(commands)
        if (
            half := len(commands) // 2 * (len(commands) > 8)
        ):  # So that writes fall within a long trip too.
            return write_first(client, commands[:half]) + write_first(client, commands[half:])
        monkeypatch.setattr(wire, "send", send)
        change(held, rng, 60)
        if commands and commands[0].arguments[0] == "begin":
            began.append(held.copy())
        monkeypatch.setattr(wire, "send", write_first)
        return send(client, commands, *rest)

    for query in queries:
        monkeypatch.setattr(wire, "send", write_first)
        answer = query(held)
        monkeypatch.setattr(wire, "send", send)
        assert answer == query(began.pop())
        assert not began


def test_counts_and_gaps(client, rng):
    index, attempts = zset.NumericIndex.on(client, "numbers"), []
    ids = index.add(np.arange(SIZE))

    def count_after(moves, state):
        attempts.append(state)
        for _ in range(moves if len(attempts) == 1 else 0):
            index.add(-rng.integers(1, 9**9, SIZE), ids)
        return state.count(b"[\x80", b"+"), len(attempts)

    for moves, expected in (1, (SIZE, 1)), (2, (0, 2)):
        attempts.clear()
        read = lambda state, moves=moves: count_after(moves, state)  # noqa: E731
        assert snapshot.in_snapshot(index._shards, reader("snapshot"), 0, read) == expected
    for empty in index.pop_range, index.clear:
        index.add(np.arange(2 * SIZE))
        empty()
        assert not list(client.hscan_iter(index._shards.keys[0][0], "change:*"))
