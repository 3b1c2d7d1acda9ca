"""Autocomplete, and a table in SQLite. Place names are from GeoNames (CC BY 4.0)."""

from __future__ import annotations

import itertools
import sqlite3
from functools import cached_property, partial
from typing import Any, ClassVar

import zset
from datasets import cities
from harness import Entrant
from pattern_classes import HEAVIEST, TERMS_TABLE
from sweep.patterns import BesideSQLite, Call, fresh

WEIGHT = "SELECT weight FROM terms WHERE key = ?"
PUT = "INSERT INTO terms VALUES (?, ?, 1) ON CONFLICT DO "
ADD, SET = PUT + "UPDATE SET weight = weight + 1", PUT + "UPDATE SET weight = 1"
REMOVE = "DELETE FROM terms WHERE key = ?"
LIGHTEST = "(SELECT key FROM terms ORDER BY weight LIMIT 1)"
BY_WORD = """SELECT text, weight FROM terms WHERE key IN (SELECT term FROM words
    WHERE word >= ? AND word < ?) ORDER BY weight DESC LIMIT 10"""


class Terms(sqlite3.Cursor):
    """The peer. Terms are ASCII, so it only lowers them."""

    has_words = False

    def __len__(self) -> int:
        return self.execute("SELECT count(*) FROM terms").fetchone()[0]

    def clear(self) -> None:
        self.execute("DELETE FROM terms")

    def complete(self, prefix: str, sql: str = HEAVIEST) -> list[Any]:
        key = prefix.lower()
        return self.execute(sql, (key, key + "\U0010ffff")).fetchall()

    def by_word(self, prefix: str) -> list[Any]:
        """It lists only each term's last word, which is all that the row asks for."""
        if not self.has_words:
            self.has_words = True
            self.execute("CREATE TEMP TABLE words (word PRIMARY KEY, term) WITHOUT ROWID")
            last = "substr(key, instr(key, ' road ') + 6)"
            self.execute(f"INSERT INTO words SELECT {last}, key FROM terms")
        return self.complete(prefix, BY_WORD)

    def put_back(self, text: str) -> None:
        self.execute(REMOVE, (text.lower(),))
        self.execute(SET, (text.lower(), text))

    def first_back(self, _: str) -> None:
        key, text = self.execute("SELECT key, text FROM terms LIMIT 1").fetchone()
        self.execute(REMOVE, (key,))
        self.execute(SET, (key, text))


def weight(terms: Terms, text: str) -> Any:
    return terms.execute(WEIGHT, (text.lower(),)).fetchone()[0]


def putting(sql: str) -> Any:
    """A write has no description, and so returns None as zset's does."""
    return lambda terms, text: terms.execute(sql, (text.lower(), text)).description


def deleting(words: zset.Autocomplete, text: str) -> None:
    del words[text]
    words.add(text)


def weights_of(found: list[Any]) -> list[float]:
    """The two break ties between inner words differently."""
    return [weight for _, weight in found]


def addresses(pattern: Any) -> dict[str, int]:
    """With weights that mostly tie."""
    names = [city["name"] for city in cities() if city["name"].isascii()]
    streets = pattern.rng.choices([*filter(str.isalpha, names)], k=pattern.size)
    return {
        f"{street} Road {number}": int(pattern.rng.paretovariate(1))
        for number, street in enumerate(streets)
    }


class Completions(BesideSQLite):
    name, peer = "Autocomplete", "SQLite"
    weights = cached_property(addresses)

    EACH: ClassVar[dict[str, Call]] = {
        "complete, 2 letters": lambda words, text: words.complete(text[:2]),
        "complete, 9 letters": lambda words, text: words.complete(text[:9]),
        "__getitem__": (lambda words, text: words[text], weight),
        "get": (lambda words, text: words.get(text), weight),
        "setdefault": (lambda words, text: words.setdefault(text), weight),
        "__contains__": (
            lambda words, text: text in words,
            lambda terms, text: terms.execute(WEIGHT, (text.lower(),)).fetchone() is not None,
        ),
        "__len__": lambda words, _: len(words),
        "add": (lambda words, text: words.add(text), putting(ADD)),
        "__setitem__": (lambda words, text: words.__setitem__(text, 1), putting(SET)),
        "remove, then add": (lambda w, text: w.remove(text) and w.add(text), Terms.put_back),
        "pop, then add": (lambda w, text: w.pop(text) and w.add(text), Terms.put_back),
        "__delitem__, then add": (deleting, Terms.put_back),
        "popitem, then add": (lambda words, _: words.add(words.popitem()[0]), Terms.first_back),
    }
    WHOLE: ClassVar[dict[str, Call]] = {
        "__iter__": (list, lambda terms: [t for (t,) in terms.execute("SELECT text FROM terms")]),
        "items": (
            lambda words: list(words.items()),
            lambda terms: terms.execute("SELECT text, weight FROM terms").fetchall(),
        ),
        "values": (
            lambda words: list(words.values()),
            lambda terms: [w for (w,) in terms.execute("SELECT weight FROM terms")],
        ),
        "decay": (
            lambda words: words.decay(0.5),
            lambda terms: terms.execute("UPDATE terms SET weight = weight * 0.5").description,
        ),
    }

    def build(self) -> zset.Autocomplete:
        words = zset.Autocomplete()
        words.update(self.weights)
        return words

    def peer_build(self) -> Terms:
        terms = sqlite3.connect(":memory:").cursor(Terms)
        rows = sorted(zip(map(str.lower, self.weights), self.weights, self.weights.values()))
        return terms.execute(TERMS_TABLE).executemany("INSERT INTO terms VALUES (?, ?, ?)", rows)

    def peer_on(self, database: sqlite3.Connection) -> Terms:
        return database.cursor(Terms)

    def capped(self) -> Any:
        """New terms, into a full store. The peer drops its lightest, which it has an index for."""
        ours, theirs = zset.Autocomplete(self.size), self.peer_build()
        ours.update(self.weights)
        theirs.execute("CREATE INDEX lightest ON terms (weight)")
        numbers, drop = itertools.count(), "DELETE FROM terms WHERE key = " + LIGHTEST

        def put(text: str) -> None:
            theirs.execute(drop)
            theirs.execute(ADD, (text.lower(), text))

        def entrant(add: Any) -> Entrant:
            return Entrant(
                lambda texts: len([*map(add, texts)]),
                setup=lambda: [f"{text} Flat {next(numbers)}" for text in self.work()],
            )

        return self.race(len(self.work()), [entrant(ours.add), entrant(put)])

    @cached_property
    def texts(self) -> list[str]:
        return [*self.weights]

    def work(self) -> list[str]:
        return fresh(self.some(self.texts))

    def cases(self) -> Any:
        yield from super().cases()
        yield "add, with max_terms", self.capped
        inner = (
            lambda w, text: weights_of(w.complete(text.split()[-1][:4], inner_words=True)),
            lambda terms, text: weights_of(terms.by_word(text.split()[-1][:4])),
        )
        yield "complete, inner words", partial(self.each, inner)  # Last: it adds a list to keep.
