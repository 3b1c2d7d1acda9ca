"""Sets of document numbers, sparse and dense, against Python's sets."""

import random

import pytest

import zset
from zset._search import DocSet

TOPS = [1, 64, 130, 3000, 30_000, 10**6]


def drawn(chance):
    top = chance.choice(TOPS)
    docs = chance.choices(range(top), k=chance.choice([0, 1, 5, 70, 700, 6000]))
    return DocSet.of([doc + (chance.randrange(3) << 32) for doc in docs]), set(docs)


def test_operations(simd):
    chance = random.Random(0)
    for _ in range(400):
        (one, ones), (other, others) = drawn(chance), drawn(chance)
        for found, expected in (one & other, ones & others), (one - other, ones - others):
            assert (len(found), found.to_array().tolist()) == (len(expected), sorted(expected))
            start, stop = sorted(chance.choices([0, 1, 63, 64, 65, 1000, 4097, 5000], k=2))
            assert found.slice(start, stop) == sorted(expected)[start:stop]


@pytest.mark.parametrize("top", TOPS)
def test_changes(top):
    chance, docs, model = random.Random(top), DocSet(), set()
    for turn in range(2000):
        doc = chance.randrange(1 + top * turn // 2000)
        if chance.random() < 0.6:
            docs.add(doc)
            model.add(doc)
        else:
            doc = min(model, default=doc) if turn % 2 else doc
            docs.discard(doc)
            model.discard(doc)
        assert (len(docs), docs.slice(0, 2)) == (len(model), sorted(model)[:2])
    assert [*docs] == sorted(model)


def test_rare_and_common_terms_meet_as_documents_come_and_go():
    chance, odds = random.Random(1), {"a": 0.5, "b": 0.02, "c": 0.006, "d": 0.002, "e": 0.0003}
    index, model = zset.SearchIndex({"t": zset.Text(), "n": zset.Numeric()}), {}
    queries = {
        "{} {}": lambda x, y, n: x and y,
        "{} | {}": lambda x, y, n: x or y,
        "{} -{}": lambda x, y, n: x and not y,
        "-{} ({} | @n<9)": lambda x, y, n: not x and (y or n < 9),
        "({} | {}) @n:[5 (400]": lambda x, y, n: (x or y) and 5 <= n < 400,
    }
    for size in 3000, 20_000, 20_000:
        index.remove([id for id in [*model] if chance.random() < 0.4 and model.pop(id)])
        for id in (new := chance.sample(range(size), size * 2 // 3)):
            words = [word for word, odd in odds.items() if chance.random() < odd]
            model[id] = {"t": " ".join(words), "n": chance.randrange(30_000)}
        index.update({id: model[id] for id in new})
        for _ in range(40):
            (x, y), (form, test) = chance.sample([*odds], 2), chance.choice([*queries.items()])
            expected = {id for id, d in model.items() if test(x in d["t"], y in d["t"], d["n"])}
            found = index.search(form.format(x, y), limit=None)
            assert (found.total, set(found.ids)) == (len(expected), expected)
        odds = dict(zip(odds, reversed(odds.values())))
