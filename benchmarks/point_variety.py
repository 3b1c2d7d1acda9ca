"""Points and batches that are unlike the usual ones: awkward, few, many, sorted or with more axes.

The first rows compare awkward points with uniform ones, both in zset. "Tracks" imitate GPS fixes
and "surface" an aerial LiDAR scan; both come in the order of their recording. "float32" is uniform
in 3-D, and the other rows in 2-D. "avx2" and "baseline" hold zset to that instruction set.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import zset
from datasets import QUERIES, RECORDINGS, SHAPES, Cloud, cloud, digest
from harness import Entrant, OnKernels, Race, Rows
from point_changes import move_some
from points import box_sums, flat, list_sums, napf_within, nearest, roots, within_peers, works

MANY = 10_000_000


@cache
def uniform() -> Cloud:
    return cloud("2-D")


def awkward(shape: str, work: str) -> Race:
    """At most 4 times as long as uniform points. Each radius holds 30 points, or all that tie."""

    def entrant(data: Cloud) -> Entrant:
        index, queries = data.index, data.queries
        if work == "build":
            return Entrant(lambda: zset.SpatialIndex(data.points), len)
        if work == "nearest 10":
            return Entrant(lambda: index.nearest(queries, 10).ids, len)
        radius = index.nearest(queries, 30).distances[:, -1].copy()
        return Entrant(lambda: index.count_within(queries, radius), len)

    operations = len(uniform().points) if work == "build" else QUERIES
    return Race(0.25, operations, entrant(cloud(shape)), {"uniform points": entrant(uniform())})


def in_order_of_place() -> Cloud:
    data = cloud("2-D")
    codes = zset.morton.encode(zset.morton.quantize(data.queries, 0, 1, 32))
    return Cloud(data.points, data.queries[np.argsort(codes)], worth_sorting=False)


def small_batches(work: str, target: float) -> Race:
    """A hundred queries a call. They are too far apart for a peer to gain by sorting them."""
    data = cloud("2-D")
    index, radius, columns = data.index, data.radius, (data.queries,)
    if work == "within":
        ours = partial(index.within, radius=radius), digest
        peers = {"napf": (napf_within(data, radius), list_sums)}
    elif work == "box":
        ours, columns = (index.box, digest), data.boxes
        peers = {"boostree": (data.rtree.intersect, lambda r: box_sums(*r))}
    else:
        k = int(work.removeprefix("nearest "))
        ours = partial(index.nearest, k=k), flat
        peers = {
            "flannrust": (partial(data.flann.query, k=k), roots),
            "pykdtree": (partial(data.pykdtree.query, k=k, sqr_dists=True), roots),
        }
    batches = list(zip(*(np.split(column, QUERIES // 100) for column in columns)))

    def entrant(ask: Any, answer: Any) -> Entrant:
        return Entrant(
            lambda: [ask(*batch) for batch in batches],
            lambda results: np.concatenate([answer(result) for result in results]),
        )

    return Race(target, QUERIES, entrant(*ours), {name: entrant(*peers[name]) for name in peers})


def many_queries(work: str) -> Race:
    """Ten million in one call. Of 300 million hits, each query's count and a sample must agree."""
    usual = cloud("2-D")
    data = Cloud(usual.points, np.random.default_rng(1).random((MANY, 2)))
    if work == "nearest 1":
        return replace(nearest(data, 1, 5), rounds=2, twice=True)
    index, radius, sample = usual.index, usual.radius, slice(0, MANY, 1000)

    def our_answer(hits: zset.Hits) -> np.ndarray:
        return np.r_[hits.counts, list_sums(hits[query] for query in range(MANY)[sample])]

    def their_answer(found: Any) -> np.ndarray:
        lists, turns = found
        counts = np.fromiter(map(len, lists), int, MANY)
        return np.r_[counts[turns], list_sums(lists[turn] for turn in turns[sample])]

    ours = Entrant(lambda: index.within(data.queries, radius), our_answer)
    peer = replace(within_peers(data, radius)["napf"], answer=their_answer)
    return Race(10, MANY, ours, {"napf": peer}, rounds=2, twice=True)


def str_ids(work: str) -> Race:
    """A peer gives row numbers, and takes their names from an array."""
    data = cloud("2-D")
    names = np.array([f"car:{row}" for row in range(len(data.points))], object)
    if work == "move 1%":
        return move_some(data, names)
    index, tree = zset.SpatialIndex(data.points, names), data.flann
    if work == "box":
        rtree = data.rtree

        def named_hits(low: np.ndarray, high: np.ndarray) -> Any:
            rows, counts = rtree.intersect(low, high)
            return names.take(rows), counts

        def rows_of(found: np.ndarray) -> np.ndarray:
            return np.array([int(name[4:]) for name in found])

        ours = Entrant(lambda: index.box(*data.boxes), lambda r: box_sums(rows_of(r.ids), r.counts))
        peer = Entrant(
            partial(data.sorter.ragged, named_hits, *data.boxes),
            lambda r: box_sums(rows_of(r[0][0]), r[0][1])[r[1]],
        )
        return Race(2, QUERIES, ours, {"boostree": peer})

    def named_neighbors() -> Any:
        squares, rows = data.sorter.arrays(partial(tree.query, k=10), data.queries)
        return squares, names.take(rows)

    ours = Entrant(lambda: index.nearest(data.queries, 10), lambda r: r[1])
    return Race(2, QUERIES, ours, {"flannrust": Entrant(named_neighbors, lambda r: r[1])})


def some_queries(data: Cloud, count: int) -> Cloud:
    return Cloud(data.points, data.queries[:count])


def rows() -> Rows:
    for shape in SHAPES:
        for work in ("build", "nearest 10", "count_within"):
            yield f"{shape}: {work}", partial(awkward, shape, work)
    for data in (*RECORDINGS, "float32"):
        for name, work in (works(uniform=data == "float32") | {"move 1%": move_some}).items():
            yield f"{data}: {name}", lambda work=work, data=data: work(cloud(data))
    for name in ("nearest 10", "box", "move 1%"):
        yield f"str ids: {name}", partial(str_ids, name)
    level = {name: partial(work, target=1) for name, work in works(uniform=True).items()}
    for name in list(level)[1:]:
        yield f"batches of 100: {name}", partial(small_batches, name, 2)
        yield f"sorted queries: {name}", lambda work=level[name]: work(in_order_of_place())
    for name in ("nearest 1", "within"):
        yield f"{MANY:,} queries: {name}", partial(many_queries, name)
    for simd in zset._core.supported_simd()[:-1]:
        for name, work in level.items():
            yield f"{simd}: {name}", lambda w=work, s=simd: OnKernels(s, w(cloud("2-D")))
    for count in (1000, 10_000_000):
        for name, work in level.items():
            if (count, name) == (1000, "build"):
                work = partial(work, target=2)
            yield f"{count:,} points: {name}", lambda w=work, n=count: w(cloud("2-D", n))
    for k in (100, 1000):
        yield f"nearest {k:,}", lambda k=k: nearest(some_queries(cloud("2-D"), 10**6 // k), k, 1)
    for dims in (5, 8):
        yield (
            f"nearest 10, {dims}-D",
            lambda d=dims: nearest(some_queries(cloud(f"{d}-D"), 10_000), 10, 1),
        )
