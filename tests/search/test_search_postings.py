"""The core's postings and scores, against lists of words."""

import contextlib
import math
import random
from collections import Counter

import pytest

import zset
from heap import leaks
from zset import _core, _search
from zset.search.columns import postings

TERMS = ["a", "b", "c", "é", "京", "\udc80", *(f"w{n}" for n in range(30))]
ODDS = [1 / rank**1.5 for rank in range(1, len(TERMS) + 1)]
SIZE = 700


def check(table, model, chance):
    table._check()
    assert sorted(table.all_terms()) == sorted({term for held in model.values() for term in held})
    within = sorted(chance.sample(range(SIZE), chance.choice([3, 200, SIZE])))
    terms = chance.choices(TERMS, ODDS, k=chance.randint(2, 4))
    holders = [doc for doc in sorted(model) if not {*terms}.isdisjoint(model[doc])]
    assert [*table.holding_any(terms)] == holders
    needle = f" {' '.join(terms)} "
    expected = [doc for doc in within if needle in f" {' '.join(model.get(doc, ()))} "]
    assert [*table.phrase(terms, _search.DocSet.of(within))] == expected
    rows, numbers, firsts = table.cells(TERMS, _search.DocSet.of(within))
    held = [term for term in TERMS if any(term in model.get(doc, ()) for doc in within)]
    cells = [(row, term) for row in range(len(within)) for term in held]
    cells = [(row, term) for row, term in cells if term in model.get(within[row], ())]
    assert [(row, held[number]) for row, number in zip(rows, numbers)] == cells
    assert firsts == {term: within[row] for row, term in reversed(cells)}


@pytest.mark.parametrize("strip_bytes", [1, 60, 4096])
def test_random_changes(strip_bytes):
    chance, table, model = random.Random(strip_bytes), _search.PostingTable(strip_bytes), {}
    for turn in range(150):
        docs = chance.sample(range(SIZE), chance.choice([1, 30, 300]))
        for doc in sorted(docs) if turn % 3 == 0 else docs:
            if doc in model:
                table.remove(doc, " ".join(model.pop(doc)))
            if turn % 50 < 35:
                model[doc] = chance.choices(TERMS, ODDS, k=chance.choice([1, 5, 20, 90]))
                assert table.add(doc, " ".join(model[doc])) == len(model[doc])
        check(table, model, chance)
    for doc, terms in model.items():
        table.remove(doc, tuple(terms))
    assert (len(table), table.nbytes) == (0, 0)


@pytest.mark.parametrize("strip_bytes", [1, 60, 4096])
def test_the_best_scores(strip_bytes, monkeypatch):
    monkeypatch.setattr(postings, "STRIP_BYTES", strip_bytes)
    chance, words = random.Random(strip_bytes), ["a", "b", "c", *TERMS[6:]]
    model = [chance.choices(words, ODDS[:-3], k=chance.choice([1, 5, 20, 90])) for _ in range(3000)]
    fields = {"t": zset.Text(), "n": zset.Numeric()}
    index = zset.SearchIndex(fields, [{"t": " ".join(one), "n": n} for n, one in enumerate(model)])
    counts, mean = [*map(Counter, model)], sum(map(len, model)) / len(model)
    for _ in range(60):
        clauses = chance.choices([*words[:9], "w29", "w1*", "w*"], k=chance.randint(1, 5))
        low, scores = chance.choice([0, 0, 1500, 2990]), Counter()
        for clause in clauses:
            terms = [word for word in words if word.startswith(clause[:-1])]
            terms = terms if "*" in clause else [clause]
            times = {
                id: n for id, held in enumerate(counts) if (n := sum(map(held.__getitem__, terms)))
            }
            rarity = math.log(1 + (len(model) - len(times) + 0.5) / (len(times) + 0.5))
            for id, n in times.items():
                if id >= low:
                    scores[id] += rarity * 2.2 * n / (n + 0.3 + 0.9 * len(model[id]) / mean)
        query, limit = f"({' | '.join(clauses)}) @n>={low}", chance.choice([1, 10, 200])
        best, every = index.search(query, limit=limit), index.search(query, limit=None)
        assert dict(zip(every.ids, every.scores)) == pytest.approx(scores, rel=1e-12)
        ranked = sorted(zip(every.scores, every.ids), key=lambda pair: (-pair[0], pair[1]))
        assert [*zip(best.scores, best.ids)] == ranked[:limit]
        by_number = index.search(query, sort_by="n", limit=None)
        assert dict(zip(by_number.ids, by_number.scores)) == dict(zip(every.ids, every.scores))


def test_running_out_of_memory_changes_nothing_and_leaks_nothing(monkeypatch):
    monkeypatch.setattr(postings, "STRIP_BYTES", 30)
    old = {id: {"t": f"a b w{id}"} for id in range(0, 24, 2)}
    new = {id: {"t": "b a a c c"} for id in range(6, 18)}

    def fail_in_turn():
        number, left = 0, 0
        while not left:
            index, number = zset.SearchIndex({"t": zset.Text()}, old), number + 1
            _core._fail_allocation(number)
            with contextlib.suppress(MemoryError):
                index.update(new)
                index.search('"b a" | w* | -(a ~c)', limit=20)
                index.search("a | w2 | w4", sort_by="t")
            left = _core._fail_allocation(0)
            assert index in (old, old | new)
            assert index.search('"b a"').total == (0 if index == old else len(new))
        assert number > 20

    assert not leaks(fail_in_turn)
