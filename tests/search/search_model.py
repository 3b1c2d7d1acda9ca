"""Random documents and queries, and their answers by a plain scan."""

import math
import random
from dataclasses import dataclass
from typing import Any

import shapely

import zset

WORDS = ["ant", "antler", "an", "bee", "beet", "cat", "dog", "eel", "x1"]
TAGS = ["red", "Red", "dark red", "a-b", "blue", ""]
WEIGHTS = {"title": 2.5, "body": 1.0}
FIELDS = {
    "title": zset.Text(weight=2.5),
    "body": zset.Text(),
    "tags": zset.Tag(),
    "n": zset.Numeric(),
    "sizes": zset.Numeric("int64", path="$.more.sizes"),
    "at": zset.Geo(),
    "v": zset.Vector(3),
    "area": zset.GeoShape(),
}


def several(value):
    return [] if value is None else value if isinstance(value, list) else [value]


def values(document, name):
    return several((document.get("more") or {} if name == "sizes" else document).get(name))


def tokens(document, name):
    return (document.get(name) or "").lower().split()


def squared(document, vector):
    return sum((a - b) ** 2 for a, b in zip(document["v"], vector))


@dataclass
class Clause:
    """`score(document)` is None where it does not match."""

    text: str
    score: Any


def condition(text, holds):
    return Clause(text, lambda document: 0.0 if holds(document) else None)


def any_of(scores):
    found = [score for score in scores if score is not None]
    return sum(found) if found else None


class Model:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.documents, self.params = {}, {}

    def shape(self):
        x, y, width, height = (self.random.randint(0, 5) for _ in range(4))
        corners = [(x, y), (x + width + 1, y), (x, y + height + 1)]
        return shapely.Polygon(corners) if width else shapely.Point(x, y)

    def document(self):
        pick, number = self.random.choice, self.random.randint
        document = {
            "title": " ".join(self.random.choices(WORDS, k=number(0, 3))).title(),
            "body": " ".join(self.random.choices(WORDS, range(9, 0, -1), k=number(0, 20))),
            "tags": pick([pick(TAGS), self.random.sample(TAGS, number(0, 3))]),
            "n": number(-20, 20) / 2,
            "more": {"sizes": [number(0, 30) for _ in range(number(0, 3))]},
            "at": (number(-30, 30) / 10, number(-30, 30) / 10),
            "v": [number(-3, 3) for _ in range(3)],
            "area": self.shape(),
        }
        for name in list(document):
            if not number(0, 6):
                document[name] = None
            elif not number(0, 9):
                del document[name]
        return document

    def param(self, value):
        self.params[f"p{len(self.params)}"] = value
        return f"$p{len(self.params) - 1}"

    def bm25(self, name, fits):
        """Of the words that fit, as one term."""
        texts = [tokens(one, name) for one in self.documents.values() if one.get(name) is not None]
        holders = sum(any(map(fits, text)) for text in texts)
        rarity = math.log(1 + (len(self.documents) - holders + 0.5) / (holders + 0.5))
        mean = sum(map(len, texts)) / max(len(texts), 1)

        def score(document):
            text = tokens(document, name)
            count = sum(map(fits, text))
            if not count:
                return None
            divisor = count + 1.2 * (0.25 + 0.75 * len(text) / mean)
            return WEIGHTS[name] * rarity * count * 2.2 / divisor

        return score

    def phrase(self, name, words):
        scorers = [self.bm25(name, word.__eq__) for word in words]

        def score(document):
            text = tokens(document, name)
            if any(text[at : at + len(words)] == words for at in range(len(text))):
                return sum(scorer(document) for scorer in scorers)

        return score

    def words(self):
        pick = self.random.choice
        scope, names = pick([("", WEIGHTS), ("@body:", ["body"]), ("@body|title:", WEIGHTS)])
        word, words = pick(WORDS), self.random.choices(WORDS[:4], k=pick([1, 2, 3]))
        text, make = pick(
            [
                (pick([word.upper(), self.param(word)]), lambda name: self.bm25(name, word.__eq__)),
                (f"{word[:2]}*", lambda name: self.bm25(name, lambda w: w.startswith(word[:2]))),
                (f'"{" ".join(words)}"', lambda name: self.phrase(name, words)),
            ]
        )
        scorers = [*map(make, names)]
        return Clause(scope + text, lambda one: any_of(scorer(one) for scorer in scorers))

    def tags(self):
        tags = self.random.sample(TAGS, self.random.randint(1, 2))
        written = [self.random.choice([f'"{tag}"', tag or '""', self.param(tag)]) for tag in tags]
        wanted = {*map(str.lower, tags)}
        return condition(
            f"@tags:{{ {' | '.join(written)} }}",
            lambda one: wanted & {*map(str.lower, values(one, "tags"))},
        )

    def range(self):
        pick, name = self.random.choice, self.random.choice(["n", "sizes"])
        low = pick([-math.inf, self.random.randint(-20, 50) / 2])
        high = pick([math.inf, self.random.randint(-10, 30), low + 1])
        first, second = pick(["", "("]), pick(["", "("])
        return condition(
            f"@{name}:[{first}{low} {second}{pick([high, self.param(high)])}]",
            lambda one: any(
                (low < n if first else low <= n) and (n < high if second else n <= high)
                for n in values(one, name)
            ),
        )

    def circle(self):
        lon, lat, km = (self.random.uniform(0, top) for top in (2, 2, 400))
        return condition(
            f"@at:[{lon} {lat} {km} km]",
            lambda one: any(
                zset.geo_distance(lon1=lon, lat1=lat, lon2=x, lat2=y) <= km * 1000
                for x, y in values(one, "at")
            ),
        )

    def relation(self):
        verb = self.random.choice(["within", "contains", "intersects", "disjoint"])
        shape = self.shape()
        return condition(
            f"@area:[{verb.upper()} {self.param(self.random.choice([shape, shape.wkt]))}]",
            lambda one: one.get("area") and getattr(one["area"], verb)(shape),
        )

    def ball(self):
        vector, radius = [self.random.randint(-2, 2) for _ in range(3)], self.random.randint(0, 20)
        return condition(
            f"@v:[VECTOR_RANGE {radius} {self.param(vector)}]",
            lambda one: one.get("v") and squared(one, vector) <= radius,
        )

    def missing(self):
        name = self.random.choice(list(FIELDS))
        return condition(f"ismissing(@{name})", lambda one: not values(one, name))

    def empty(self):
        return condition('@title:""', lambda one: one.get("title") == "")

    def clause(self, depth):
        kind = self.random.randrange(8) if depth else 7
        if kind < 2:
            union = self.query(depth - 1)
            return Clause(f"({union.text})", union.score)
        if kind == 2:
            inner = self.clause(depth - 1)
            if self.random.randrange(3):
                return condition(f"-{inner.text}", lambda one: inner.score(one) is None)
            return Clause(f"~{inner.text}", lambda one: inner.score(one) or 0.0)
        makers = [self.words] * 7 + [self.tags, self.range] * 2 + [self.circle, self.relation]
        makers += self.ball, self.missing, self.empty, lambda: condition("(*)", lambda one: True)
        return self.random.choice(makers)()

    def query(self, depth=2):
        count = lambda: range(self.random.choice([1, 1, 2, 3]))  # noqa: E731
        branches = [[self.clause(depth) for _ in count()] for _ in count()]

        def score(document):
            rows = ([clause.score(document) for clause in branch] for branch in branches)
            return any_of(None if None in row else sum(row) for row in rows)

        texts = (" ".join(clause.text for clause in branch) for branch in branches)
        return Clause(" | ".join(texts), score)

    def matches(self, query):
        scores = {id: query.score(document) for id, document in self.documents.items()}
        return {id: score for id, score in scores.items() if score is not None}
