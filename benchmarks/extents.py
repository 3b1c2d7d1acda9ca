"""Intervals, as-of joins and rectangles. All are synthetic, and come in random order.

"Remove and add one" has 200,000 intervals. ruranges, a peer where the time includes building,
takes part only on Python 3.12 or later.
"""

from __future__ import annotations

import sys
from functools import cache, partial
from typing import Any

import boostree
import numpy as np
import pandas as pd
import polars as pl
from geoindex_rs import rtree as geoindex
from intervaltree import Interval, IntervalTree
from ncls import NCLS
from superintervals import IntervalMap

import zset
from datasets import digest, hit_sums
from harness import Entrant, Race, Rows, Size
from sorting import Sorter

SIZE, QUERIES, LINE = 1_000_000, 200_000, 10**9


@cache
def intervals(heavy: bool) -> tuple[np.ndarray, ...]:
    """Half-open entries and queries: 3 hits a query, or 17 where lengths have a heavy tail."""
    rng = np.random.default_rng(0)
    start, low = rng.integers(0, LINE, SIZE), rng.integers(0, LINE, QUERIES)
    lengths = np.minimum(rng.pareto(1, SIZE) * 1700, 10**7) if heavy else rng.random(SIZE) * 3000
    return start, start + 1 + lengths.astype(int), low, low + rng.integers(1, 3000, QUERIES)


def closed_int32(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As superintervals takes them. It is not timed for this."""
    return start.astype(np.int32), (end - 1).astype(np.int32)


def ask_ncls(tree: Any, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = low.argsort()
    return tree.all_overlaps_both(low[order], high[order], order)


def pair_sums(found: Any) -> np.ndarray:
    return hit_sums(found[0].astype(int), found[1].astype(int), QUERIES)


def build_intervals() -> Race:
    start, end = intervals(False)[:2]
    peers = {
        "superintervals": Entrant(
            partial(IntervalMap.from_arrays, *closed_int32(start, end)), IntervalMap.size
        ),
    }
    return Race(2, SIZE, Entrant(lambda: zset.IntervalIndex(start, end), len), peers)


def overlaps(heavy: bool, building: bool, target: float) -> Race:
    start, end, low, high = intervals(heavy)
    rows, narrow, narrow_queries = (
        np.arange(SIZE),
        closed_int32(start, end),
        closed_int32(low, high),
    )

    def entrant(build: Any, ask: Any, answer: Any) -> Entrant:
        return Entrant((lambda: ask(build())) if building else partial(ask, build()), answer)

    def ask_superintervals(tree: Any) -> tuple[np.ndarray, list[list[int]]]:
        order = low.argsort()
        return order, tree.search_idxs_batch(*(bound[order] for bound in narrow_queries))

    def list_sums(found: Any) -> np.ndarray:
        """Its hits are positions in its own order, so it is checked on their number."""
        order, lists = found
        counts = np.bincount(order, list(map(len, lists)))
        return expected * (counts == index.count_overlapping(low, high))

    index = zset.IntervalIndex(start, end)
    expected = digest(index.overlapping(low, high))
    peers = {
        "ncls": entrant(
            lambda: NCLS(start, end, rows), lambda t: ask_ncls(t, low, high), pair_sums
        ),
        "superintervals": entrant(
            partial(IntervalMap.from_arrays, *narrow), ask_superintervals, list_sums
        ),
    }
    if building and sys.version_info >= (3, 12):  # It has no index to keep, and needs 3.12.
        from ruranges.numpy import overlaps as sweep

        columns = {"starts": low, "ends": high, "starts2": start, "ends2": end}
        columns = {name: column.astype(np.int32) for name, column in columns.items()}
        peers["ruranges"] = Entrant(partial(sweep, **columns, sort_output=False), pair_sums)
    ours = entrant(
        lambda: zset.IntervalIndex(start, end), lambda t: t.overlapping(low, high), digest
    )
    return Race(target, QUERIES, ours, peers)


def replace_one(size: int = 200_000, changes: int = 2000) -> Race:
    start, end = (column[:size].tolist() for column in intervals(False)[:2])
    index = zset.IntervalIndex(start, end)
    tree = IntervalTree(map(Interval, start, end, range(size)))
    chosen = [(id, start[id], end[id]) for id in range(0, size, size // changes)]

    def ours() -> int:
        for id, low, high in chosen:
            del index[id]
            index[id] = low, high
        return len(index)

    def theirs() -> int:
        for id, low, high in chosen:
            tree.removei(low, high, id)
            tree.addi(low, high, id)
        return len(tree)

    return Race(40, changes, Entrant(ours), {"intervaltree": Entrant(theirs)})


def as_of(groups: int, target: float, numeric: bool = False) -> Race:
    """Each answer is the row of the last quote at or before a trade, or -1."""
    rng = np.random.default_rng(0)
    quotes, trades = rng.choice(10**12, (2, SIZE), replace=False).astype("M8[us]")
    quoted, traded = rng.integers(0, groups, (2, SIZE)) if groups else (None, None)
    by = "group" if groups else None
    left = {"time": trades, "trade": np.arange(SIZE)} | ({"group": traded} if by else {})
    right = {"time": quotes, "quote": np.arange(SIZE)} | ({"group": quoted} if by else {})

    def ours() -> zset.Neighbors:
        if numeric:
            return zset.NumericIndex(quotes).nearest(trades, "backward")
        return zset.IntervalIndex(quotes, None, groups=quoted).nearest(trades, traded, "backward")

    def in_order(rows: Any, found: Any) -> np.ndarray:
        answers = np.empty(SIZE, np.int64)
        answers[rows] = found
        return answers

    def with_numpy() -> np.ndarray:
        held, asked = quotes.view(np.int64), trades.view(np.int64)  # These sort faster than times.
        order, rows = held.argsort(), asked.argsort()
        places = held[order].searchsorted(asked[rows], "right") - 1
        return in_order(rows, np.where(places < 0, -1, order[places]))

    def with_polars(left: pl.DataFrame, right: pl.DataFrame) -> np.ndarray:
        joined = left.sort("time").join_asof(
            right.sort("time"), on="time", by=by, check_sortedness=False
        )
        return in_order(joined["trade"].to_numpy(), joined["quote"].fill_null(-1).to_numpy())

    def with_pandas(left: pd.DataFrame, right: pd.DataFrame) -> np.ndarray:
        joined = pd.merge_asof(left.sort_values("time"), right.sort_values("time"), "time", by=by)
        return in_order(joined["trade"].to_numpy(), joined["quote"].fillna(-1).to_numpy())

    peers = {
        "polars": Entrant(partial(with_polars, pl.DataFrame(left), pl.DataFrame(right))),
        "pandas": Entrant(partial(with_pandas, pd.DataFrame(left), pd.DataFrame(right))),
    } | ({} if groups else {"NumPy": Entrant(with_numpy)})
    return Race(target, SIZE, Entrant(ours, lambda found: np.maximum(found.ids, -1)), peers)


@cache
def rectangles(sizes: str) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    low, sides = rng.random((2, SIZE, 2))
    if sizes == "small":
        return low, low + sides * 0.002
    if sizes == "thin":
        return low, low + sides * rng.permuted(np.tile([0.02, 1e-6], (SIZE, 1)), axis=1)
    high = low + np.minimum(1e-6 * sides[:, :1] ** -1.0, 1) * rng.uniform(0.5, 1, (SIZE, 2))
    low[:3], high[:3] = -1, 3
    return low, high


def build_rectangles() -> Race:
    low, high = rectangles("small")
    columns = [column.copy() for column in (*low.T, *high.T)]

    def flatbush() -> Any:
        builder = geoindex.RTreeBuilder(SIZE)
        builder.add(*columns)
        return builder.finish()

    peers = {
        "geoindex-rs": Entrant(flatbush, lambda tree: len(geoindex.search(tree, -1, -1, 2, 2))),
        "boostree": Entrant(lambda: boostree.RTree.from_boxes(low, high), len),
    }
    return Race(2, SIZE, Entrant(lambda: zset.BoxIndex(low, high), len), peers)


def window_sums(found: Any) -> np.ndarray:
    (ids, counts), turns = found
    return hit_sums(np.repeat(np.arange(len(counts)), counts.astype(int)), ids, len(counts))[turns]


def windows(sizes: str, target: float, count: int = 100_000) -> Race:
    low, high = rectangles(sizes)
    index, tree = zset.BoxIndex(low, high), boostree.RTree.from_boxes(low, high)
    corners = np.random.default_rng(1).random((count, 2))
    corners = corners, corners + 0.0029
    peer = Entrant(partial(Sorter(corners[0]).ragged, tree.intersect, *corners), window_sums)
    return Race(
        target, count, Entrant(lambda: index.overlapping(*corners), digest), {"boostree": peer}
    )


def move_rectangles() -> Race:
    low, high = rectangles("small")
    index, tree = zset.BoxIndex(low, high), boostree.RTree.from_boxes(low, high)

    def moves(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        ids, step = (
            rng.choice(SIZE, SIZE // 100, replace=False),
            rng.normal(0, 0.001, (SIZE // 100, 2)),
        )
        return low[ids] + step, high[ids] + step, ids

    ours = Entrant(
        lambda move: index.add(*move),
        lambda _: int(index.count_overlapping([0, 0], [0.5, 0.5])),
        partial(moves, np.random.default_rng(1)),
    )
    theirs = Entrant(
        lambda move: tree.update(move[2], move[0], maxs=move[1]),
        lambda _: len(tree.intersect([[0, 0]], [[0.5, 0.5]])[0]),
        partial(moves, np.random.default_rng(1)),
    )
    return Race(15, SIZE // 100, ours, {"boostree": theirs})


def rows() -> Rows:
    yield "intervals: build 1M", build_intervals
    for heavy, name in (False, "3 hits"), (True, "heavy-tailed, 17 hits"):
        yield f"intervals: {name}", partial(overlaps, heavy, False, 2)
        yield f"intervals: {name}, building", partial(overlaps, heavy, True, 2.5 if heavy else 1)
    yield "intervals: remove and add one", replace_one
    yield (
        "intervals: memory",
        lambda: Size(50, zset.IntervalIndex(*intervals(False)[:2]).nbytes / SIZE),
    )
    yield "as-of join, NumericIndex", partial(as_of, 0, 1.5, numeric=True)
    yield "as-of join, IntervalIndex", partial(as_of, 0, 1.5)
    yield "as-of join, 4,000 groups", partial(as_of, 4000, 1)
    yield "rectangles: build 1M", build_rectangles
    yield "rectangles: window, 15 hits", partial(windows, "small", 3)
    yield "rectangles: window, sizes vary a millionfold", partial(windows, "mixed", 1)
    yield "rectangles: window, long and thin", partial(windows, "thin", 1)
    yield "rectangles: move 1%", move_rectangles
    yield "rectangles: memory", lambda: Size(80, zset.BoxIndex(*rectangles("small")).nbytes / SIZE)
