"""SearchIndex as a mapping. The peer is SQLite, since tantivy shows a change only on a commit."""

from __future__ import annotations

import sqlite3
from functools import cached_property, partial
from typing import Any, ClassVar

import pandas as pd

import document_search as main
import zset
from harness import Rows
from sweep.patterns import BesideSQLite, Call

FROM = "select id - 1, body, tag, price from prices cross join texts on id = texts.rowid"
BATCH = 50


def shelf(size: int) -> main.Shelf:
    """Documents of 2 to 40 words, with fewer common words than the main rows'."""
    return main.Shelf(size, 2, 40, seed=5, skew=0.8)


class Library:
    """FTS5, with zset's names for what it does."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.connection, self.execute = database, database.cursor().execute

    def __len__(self) -> int:
        return self.execute("select count(*) from prices").fetchone()[0]

    def __contains__(self, id: int) -> bool:
        return bool(self.execute("select 1 from prices where id = ?", (id + 1,)).fetchone())

    def __iter__(self) -> Any:
        return iter([id for (id,) in self.execute("select id - 1 from prices")])

    def __getitem__(self, id: int) -> dict[str, Any]:
        _, body, tag, price = self.execute(FROM + " where id = ?", (id + 1,)).fetchone()
        return {"body": body, "tag": tag, "price": price}

    def __setitem__(self, id: int, new: dict[str, Any]) -> None:
        sql = "replace into texts (rowid, body, tag) values (?, ?, ?)"
        self.execute(sql, (id + 1, new["body"], new["tag"]))
        self.execute("replace into prices values (?, ?)", (id + 1, new["price"]))

    def __delitem__(self, id: int) -> None:
        self.execute("delete from texts where rowid = ?", (id + 1,))
        self.execute("delete from prices where id = ?", (id + 1,))

    def items(self, where: str = "") -> list[tuple[int, dict[str, Any]]]:
        rows = self.execute(FROM + where)
        return [(id, {"body": body, "tag": tag, "price": price}) for id, body, tag, price in rows]

    def lookup(self, ids: range) -> list[dict[str, Any]]:
        listed = ",".join([str(id + 1) for id in ids])
        return [document for _, document in self.items(f" where id in ({listed})")]

    def pop(self, id: int) -> dict[str, Any]:
        document = self[id]
        del self[id]
        return document

    def popitem(self) -> tuple[int, dict[str, Any]]:
        id = self.execute("select min(id) - 1 from prices").fetchone()[0]
        return id, self.pop(id)

    def add(self, documents: list[dict[str, Any]], ids: range) -> None:
        for id, document in zip(ids, documents):
            self[id] = document

    def remove(self, ids: range) -> None:
        for id in ids:
            del self[id]

    def clear(self) -> None:
        self.execute("drop table texts")
        self.execute("create virtual table texts using fts5(body, tag)")
        self.execute("delete from prices")


def swapping(side: Any, item: tuple[int, list[Any]]) -> None:
    id, (own, other, *_) = item
    side[id] = other
    side[id] = own


def deleting(side: Any, item: tuple[int, list[Any]]) -> None:
    del side[item[0]]
    side[item[0]] = item[1][0]


def batches(side: Any, item: tuple[int, list[Any]], removing: bool) -> None:
    ids, documents = range(item[0], item[0] + BATCH), item[1]
    side.remove(ids) if removing else side.add(documents[::-1], ids)
    side.add(documents, ids)


class Documents(BesideSQLite):
    name, peer, built_by = "SearchIndex", "FTS5", "__init__, list"

    EACH: ClassVar[dict[str, Call]] = {
        "__getitem__": lambda side, item: side[item[0]],
        "__contains__": lambda side, item: item[0] in side,
        "__len__": lambda side, _: len(side),
        "get": (lambda side, item: side.get(item[0]), lambda side, item: side[item[0]]),
        "setdefault": (lambda s, item: s.setdefault(item[0]), lambda s, item: s[item[0]]),
        "lookup": lambda side, item: side.lookup(range(item[0], item[0] + BATCH)),
        "__setitem__": swapping,
        "del, then set": deleting,
        "pop, then set": lambda side, item: side.__setitem__(item[0], side.pop(item[0])),
        "popitem, then set": lambda side, _: side.__setitem__(*side.popitem()),
        "add": partial(batches, removing=False),
        "remove, then add": partial(batches, removing=True),
    }
    WHOLE: ClassVar[dict[str, Call]] = {
        "__iter__": list,
        "items": lambda side: list(side.items()),
        "to_arrays": (lambda side: len(side.to_arrays()[1]), lambda side: len(side.items())),
    }

    @cached_property
    def documents(self) -> list[dict[str, Any]]:
        return main.documents.__wrapped__(shelf(self.size))

    def build(self) -> zset.SearchIndex:
        return main.build_zset(self.documents)

    def peer_build(self) -> Library:
        return Library(main.build_sqlite(self.documents))

    def peer_on(self, database: sqlite3.Connection) -> Library:
        return Library(database)

    def work(self) -> list[tuple[int, list[Any]]]:
        """An id, and the documents from its own on."""
        ids = self.rng.sample(range(self.size - BATCH), 500)
        return [(id, self.documents[id : id + BATCH]) for id in ids]

    def from_table(self) -> Any:
        table = pd.DataFrame(self.documents)
        return self.whole(
            (
                lambda _: len(zset.SearchIndex(main.FIELDS, table)),
                lambda _: len(Library(main.build_sqlite(table.to_dict("records")))),
            )
        )

    def cases(self) -> Rows:
        yield from super().cases()
        yield "__init__, pandas", self.from_table
