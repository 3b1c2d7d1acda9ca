"""SortedSet and NumericIndex, of a million entries each."""

from __future__ import annotations

import os
import random
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from BTrees.LOBTree import LOBTree
from sortedcontainers import SortedList

import zset
from datasets import QUERIES, cloud
from harness import Entrant, Race, Rows, Size

SIZE = 1_000_000
CALLS = 20_000
SPREAD = 1 << 20  # Scores are multiples of this, plus a number that keeps them distinct for BTrees.


class Sets:
    """The same members in zset, in a dict with a BTree, and in a dict with a SortedList."""

    def __init__(self) -> None:
        self.rng = random.Random(0)
        self.members = [f"user:{number}" for number in self.rng.sample(range(10**8), SIZE)]
        self.scores = dict(
            zip(self.members, self.rng.sample(range(0, SIZE * SPREAD, SPREAD), SIZE))
        )
        self.zset = zset.SortedSet(self.scores)
        self.sorted_list = SortedList((score, member) for member, score in self.scores.items())
        self.tree = LOBTree(list(self.sorted_list))

    def sample(self, seed: int) -> list[tuple[str, int]]:
        """Members that are there, each with a new score."""
        rng = random.Random(seed)
        members = rng.sample(self.members, CALLS)
        return [(member, rng.randrange(SIZE) * SPREAD + 1 + n) for n, member in enumerate(members)]


sets = cache(Sets)


def write(work: str) -> Race:
    """Each run is undone, untimed, before the next. BTrees is the fastest peer by far."""
    data = sets()
    ours, tree, scores = data.zset, data.tree, data.scores

    def our_run(items: list[tuple[str, int]]) -> None:
        if work == "remove":
            for member, _ in items:
                del ours[member]
        else:
            for member, score in items:
                ours[member] = score

    def their_run(items: list[tuple[str, int]]) -> None:
        if work == "remove":
            for member, _ in items:
                del tree[scores.pop(member)]
        elif work == "insert":
            for member, score in items:
                scores[member] = score
                tree[score] = member
        else:
            for member, score in items:
                del tree[scores[member]]
                scores[member] = score
                tree[score] = member

    def restore_theirs(before: dict[str, Any]) -> None:
        for member in before.keys() & scores.keys():
            del tree[scores.pop(member)]
        for member, score in before.items():
            if score is not None:
                scores[member], tree[score] = score, member

    def restore_ours(before: dict[str, Any]) -> None:
        for member, score in before.items():
            ours.pop(member, None) if score is None else ours.__setitem__(member, score)

    def entrant(run: Any, mapping: Any, restore: Any) -> Entrant:
        seeds, before = iter(range(99)), {}

        def setup() -> list[tuple[str, int]]:
            items = data.sample(next(seeds))
            items = [("new" * (work == "insert") + member, score) for member, score in items]
            before.update({member: mapping.get(member) for member, _ in items})
            np.ones(1 << 23).sum()  # Evict what that has brought into the cache.
            return items

        def teardown() -> None:
            restore(before)
            before.clear()

        return Entrant(run, lambda _: [mapping.get(m) for m in before], setup, teardown)

    peers = {"dict + BTrees": entrant(their_run, scores, restore_theirs)}
    return Race(2, CALLS, entrant(our_run, ours, restore_ours), peers)


def read(target: float, ours: Callable[..., Any], peers: dict[str, Callable[..., Any]]) -> Race:
    items = sets().sample(0)

    def entrant(call: Callable[..., Any]) -> Entrant:
        return Entrant(lambda: [call(member, score) for member, score in items])

    return Race(target, CALLS, entrant(ours), {name: entrant(call) for name, call in peers.items()})


def score() -> Race:
    data = sets()
    members = [member for member, _ in data.sample(0) + data.sample(1) + data.sample(2)]

    def entrant(mapping: Any) -> Entrant:
        return Entrant(lambda: [mapping[member] for member in members])

    return Race(1, len(members), entrant(data.zset), {"dict": entrant(data.scores)})


def rank() -> Race:
    ours, ordered, scores = sets().zset, sets().sorted_list, sets().scores
    peers = {"SortedList": lambda member, _: ordered.bisect_left((scores[member], member))}
    return read(5, lambda member, _: ours.rank(member), peers)


def count() -> Race:
    ours, left, span = sets().zset, sets().sorted_list.bisect_left, 5000 * SPREAD
    peers = {"SortedList": lambda _, score: left((score + span + 1,)) - left((score,))}
    return read(8, lambda _, score: ours.count(score, score + span), peers)


def ten_by_score() -> Race:
    ours, tree, ordered = sets().zset, sets().tree, sets().sorted_list
    peers = {
        "BTrees": lambda _, score: list(islice(tree.itervalues(score), 10)),
        "SortedList": lambda _, score: [m for _, m in islice(ordered.irange((score,)), 10)],
    }
    return read(1.5, lambda _, score: ours.range_by_score(score, limit=10), peers)


def ten_by_rank() -> Race:
    ours, ordered = sets().zset, sets().sorted_list
    peers = {"SortedList": lambda _, s: [m for _, m in ordered[s // SPREAD : s // SPREAD + 10]]}
    return read(1.5, lambda _, score: ours.slice(score // SPREAD, score // SPREAD + 10), peers)


def from_a_dict() -> Race:
    scores = sets().scores
    peer = Entrant(lambda: (dict(scores), SortedList(zip(scores.values(), scores)))[1], len)
    return Race(4, SIZE, Entrant(lambda: zset.SortedSet(scores), len), {"dict + SortedList": peer})


def shared_prefix() -> Race:
    """Ranks of members at one score, with and without 40 bytes in common."""

    def entrant(prefix: str) -> Entrant:
        members = [prefix + member[5:] for member in sets().members]
        ours = zset.SortedSet(members=members, scores=np.zeros(SIZE))
        some = members[:CALLS]
        return Entrant(lambda: [ours.rank(member) for member in some])

    return Race(0.8, CALLS, entrant("spo:" + "x" * 29 + ":knows:"), {"no prefix": entrant("")})


def small_sets() -> Size:
    tracemalloc.start()
    kept = [zset.SortedSet({"ann": 1, "bob": 2, "cy": 3}) for _ in range(1000)]
    traced = tracemalloc.get_traced_memory()[0] / len(kept)
    tracemalloc.stop()
    return Size(400, max(traced, kept[0].nbytes))


@cache
def numbers() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    low = rng.random(QUERIES)
    return rng.random(SIZE), low, low + 30 / SIZE


def sorted_copy(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = values.argsort()
    return order, values[order]


def numeric_build() -> Race:
    values = numbers()[0]
    ours = Entrant(lambda: zset.NumericIndex(values), lambda index: index.range())
    return Race(1.5, SIZE, ours, {"NumPy": Entrant(lambda: sorted_copy(values), lambda r: r[0])})


def small_numeric_build() -> Race:
    values, ids = numbers()[0][:10_000], np.random.default_rng(1).permutation(10_000) * 7919

    def with_numpy() -> np.ndarray:
        return ids[sorted_copy(values)[0]]

    ours = Entrant(lambda: zset.NumericIndex(values, ids), lambda index: index.range())
    return Race(1, len(values), ours, {"NumPy": Entrant(with_numpy)})


def numeric_query(work: str) -> Race:
    values, low, high = numbers()
    index, (ids, ordered) = zset.NumericIndex(values), sorted_copy(values)

    def search() -> tuple[np.ndarray, np.ndarray]:
        order = low.argsort()
        starts, stops = np.empty((2, QUERIES), np.int64)
        starts[order] = ordered.searchsorted(low[order])
        stops[order] = ordered.searchsorted(high[order], "right")
        return starts, stops - starts

    def gather() -> np.ndarray:
        starts, counts = search()
        ends = counts.cumsum()
        return ids[np.repeat(starts - ends + counts, counts) + np.arange(ends[-1])]

    if work == "count":
        ours, peer = Entrant(lambda: index.count(low, high)), Entrant(lambda: search()[1])
        return Race(1.5, QUERIES, ours, {"NumPy": peer})
    return Race(2, QUERIES, Entrant(lambda: index.range(low, high).ids), {"NumPy": Entrant(gather)})


def loading(build: Callable[[], Any]) -> Race:
    """No more than twice the time of building from arrays."""
    folder = tempfile.TemporaryDirectory()
    build().save(os.path.join(folder.name, "saved"))
    ours = Entrant(lambda: zset.load(os.path.join(folder.name, "saved")), len)
    return Race(0.5, SIZE, ours, {"building": Entrant(build, len)})


def rows() -> Rows:
    for work in ("insert", "change", "remove"):
        yield f"SortedSet: {work}", partial(write, work)
    yield "SortedSet: score", score
    yield "SortedSet: rank", rank
    yield "SortedSet: count", count
    yield "SortedSet: ten by score", ten_by_score
    yield "SortedSet: ten by rank", ten_by_rank
    yield "SortedSet: from a dict", from_a_dict
    yield "SortedSet: rank under a long prefix", shared_prefix
    yield (
        "SortedSet: memory a member",
        lambda: Size(70, zset.SortedSet(sets().scores).nbytes / SIZE),
    )
    yield "SortedSet: memory for a set of three", small_sets
    yield (
        "load: SortedSet",
        lambda: loading(partial(zset.SortedSet, members=sets().members, scores=numbers()[0])),
    )
    yield "NumericIndex: build", numeric_build
    yield "NumericIndex: build 10,000, with ids", small_numeric_build
    yield "NumericIndex: count", partial(numeric_query, "count")
    yield "NumericIndex: range of 30", partial(numeric_query, "range")
    yield "load: NumericIndex", lambda: loading(partial(zset.NumericIndex, numbers()[0]))
    yield "load: SpatialIndex", lambda: loading(partial(zset.SpatialIndex, cloud("2-D").points))
