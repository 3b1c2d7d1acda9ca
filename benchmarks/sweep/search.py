"""SearchIndex, on documents of 2 to 40 words, with fewer common words than the main rows'."""

from __future__ import annotations

from functools import partial
from typing import Any

from tantivy import Query

import document_search as main
from harness import Race, Rows
from sweep.patterns import Pattern
from sweep.subject import calls


def prefix(schema: Any, ask: main.Ask) -> Query:
    return Query.regex_query(schema, "body", f"{ask.word[:3]}.*")


class Documents(Pattern):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.shelf = main.Shelf(size, 2, 40, seed=5, skew=0.8)

    def call(self, changing: bool) -> Race:
        """The peer is SQLite, since tantivy shows a change only after a commit."""
        index, db = (
            main.built(build, self.shelf) for build in (main.build_zset, main.build_sqlite)
        )
        batch, execute = main.documents(self.shelf), db.cursor().execute
        ids = self.rng.sample(range(self.size), 500)

        def get(id: int) -> dict[str, Any]:
            sql = "select body, tag, price from texts join prices on id = texts.rowid where id = ?"
            body, tag, price = execute(sql, (id + 1,)).fetchone()
            return {"body": body, "tag": tag, "price": price}

        def put(id: int, new: dict[str, Any]) -> None:
            sql = "update texts set body = ?, tag = ? where rowid = ?"
            execute(sql, (new["body"], new["tag"], id + 1))
            execute("update prices set price = ? where id = ?", (new["price"], id + 1))

        def there_and_back(put: Any, id: int) -> None:
            put(id, batch[id - 1])
            put(id, batch[id])

        if not changing:
            return calls(ids, index.__getitem__, {"FTS5": get})
        ours, theirs = partial(there_and_back, index.__setitem__), partial(there_and_back, put)
        changes = calls(ids, ours, {"FTS5": theirs})
        changes.operations *= 2
        return changes

    def cases(self) -> Rows:
        yield "__init__", partial(main.indexing, self.shelf)
        searches = main.SEARCHES | {
            "prefix": ("{word:.3}*", prefix),
            "word, tag and range": (main.FILTERED, main.filtered),
        }
        for name, search in searches.items():
            yield f"search, {name}", partial(main.against_tantivy, *search, self.shelf)
        yield "search, by price", partial(main.by_price, self.shelf)
        yield "aggregate", partial(main.grouping, self.shelf)
        yield "__getitem__", partial(self.call, False)
        yield "__setitem__", partial(self.call, True)
        main.built.cache_clear()
        main.documents.cache_clear()
