"""Points and queries that are unlike the headline's: awkward, few, many, sorted or wide."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np

import zset
from datasets import QUERIES, SHAPES, Cloud, cloud
from harness import Entrant, Race, Result, Rows
from points import box, build, nearest, within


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
    return Cloud(data.points, data.queries[np.argsort(codes)])


class OnKernels:
    """A race with zset held to one instruction set."""

    def __init__(self, simd: str, race: Race) -> None:
        self.simd, self.race = simd, race

    def measure(self, name: str) -> Result:
        before = zset.simd()
        zset._core._use_simd(self.simd)
        try:
            return self.race.measure(name)
        finally:
            zset._core._use_simd(before)


def some_queries(data: Cloud, count: int) -> Cloud:
    return Cloud(data.points, data.queries[:count])


def rows() -> Rows:
    for shape in SHAPES:
        for work in ("build", "nearest 10", "count_within"):
            yield f"{shape}: {work}", partial(awkward, shape, work)
    queries: dict[str, Callable[..., Race]] = {
        "nearest 1": partial(nearest, k=1, target=1),
        "nearest 10": partial(nearest, k=10, target=1),
        "within": partial(within, target=1),
        "box": partial(box, target=1),
    }
    works = {"build": partial(build, target=1), **queries}
    for name, work in queries.items():
        yield f"sorted queries: {name}", lambda work=work: work(in_order_of_place())
    for simd in zset._core.supported_simd()[:-1]:
        for name, work in works.items():
            yield f"{simd}: {name}", lambda w=work, s=simd: OnKernels(s, w(cloud("2-D")))
    for count in (1000, 10_000_000):
        for name, work in works.items():
            yield f"{count:,} points: {name}", lambda w=work, n=count: w(cloud("2-D", n))
    for k in (100, 1000):
        yield f"nearest {k:,}", lambda k=k: nearest(some_queries(cloud("2-D"), 10**6 // k), k, 1)
    for dims in (5, 8):
        yield (
            f"nearest 10, {dims}-D",
            lambda d=dims: nearest(some_queries(cloud(f"{d}-D"), 10_000), 10, 1),
        )
