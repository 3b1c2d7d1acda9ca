"""CompositeIndex, of a million rows, and KeyCodec."""

from __future__ import annotations

import itertools
import random
import sqlite3
from functools import cache, partial
from typing import Any

import fdb.tuple
from BTrees.OOBTree import OOTreeSet

import zset
from harness import Entrant, Race, Rows
from ordered import CALLS, SIZE, loading

COLUMNS = {"room": int, "price": float}


def products(count: int, seed: int) -> list[tuple[int, float]]:
    rng = random.Random(seed)
    return [(rng.randrange(1000), round(rng.uniform(0, 1000), 2)) for _ in range(count)]


@cache
def shops() -> tuple[zset.CompositeIndex, Any, sqlite3.Connection]:
    rows = products(SIZE, 0)
    entries = sorted((*row, id) for id, row in enumerate(rows))
    database = sqlite3.connect(":memory:")
    database.execute(
        "CREATE TABLE t (room, price, id, PRIMARY KEY (room, price, id)) WITHOUT ROWID"
    )
    database.executemany("INSERT INTO t VALUES (?, ?, ?)", entries)
    return zset.CompositeIndex(COLUMNS, rows), OOTreeSet(entries), database


def find() -> Race:
    index, tree, database = shops()
    asks = [(room, price, price + 30) for room, price in products(CALLS // 4, 1)]
    select = "SELECT id FROM t WHERE room = ? AND price BETWEEN ? AND ?"

    def entrant(call: Any) -> Entrant:
        return Entrant(lambda: [call(*ask) for ask in asks])

    peers = {
        "BTrees": entrant(lambda r, a, b: [key[2] for key in tree.keys((r, a), (r, b, 2**62))]),
        "SQLite": entrant(lambda *ask: [row[0] for row in database.execute(select, ask)]),
    }
    ours = entrant(lambda room, a, b: index.find({"room": room, "price": zset.Range(a, b)}))
    return Race(2, len(asks), ours, peers)


def insert() -> Race:
    """The peers keep no table from id to row, so they cannot remove by id alone as zset can."""
    index, tree, database = shops()

    def entrant(put: Any, size: Any) -> Entrant:
        rounds = itertools.count(1)

        def setup() -> list[tuple[int, tuple[int, float]]]:
            number = next(rounds)
            return list(enumerate(products(CALLS, number), SIZE + number * CALLS))

        return Entrant(put, lambda _: size(), setup)

    def ours(rows: list[Any]) -> None:
        for id, row in rows:
            index[id] = row

    def btrees(rows: list[Any]) -> None:
        for id, (room, price) in rows:
            tree.add((room, price, id))

    def sqlite(rows: list[Any]) -> None:
        for id, (room, price) in rows:
            database.execute("INSERT INTO t VALUES (?, ?, ?)", (room, price, id))

    peers = {
        "BTrees": entrant(btrees, lambda: len(tree)),
        "SQLite": entrant(sqlite, lambda: database.execute("SELECT count(*) FROM t").fetchone()[0]),
    }
    return Race(2, CALLS, entrant(ours, lambda: len(index)), peers)


def codec(work: str) -> Race:
    rows = [(room, price, f"item {room}") for room, price in products(CALLS, 0)]

    def entrant(library: Any) -> Entrant:
        pack, unpack = library.pack, library.unpack
        if work == "pack":
            return Entrant(lambda: [pack(row) for row in rows], lambda r: [unpack(k) for k in r])
        keys = [pack(row) for row in rows]
        return Entrant(lambda: [unpack(key) for key in keys])

    return Race(
        8, CALLS, entrant(zset.KeyCodec(int, float, str)), {"fdb.tuple": entrant(fdb.tuple)}
    )


def rows() -> Rows:
    yield "CompositeIndex: find 30", find
    yield "CompositeIndex: insert", insert
    yield (
        "load: CompositeIndex",
        lambda: loading(partial(zset.CompositeIndex, COLUMNS, products(SIZE, 0))),
    )
    for work in ("pack", "unpack"):
        yield f"KeyCodec: {work}", partial(codec, work)
