"""The core's postings and scores, against lists of words."""

import contextlib
import random
from collections import Counter

import numpy as np
import pytest

import zset
from heap import leaks
from zset import _core
from zset.search.columns import postings

TERMS = ["a", "b", "c", "é", "京", "\udc80", *(f"w{n}" for n in range(30))]
ODDS = [1 / rank**1.5 for rank in range(1, len(TERMS) + 1)]
SIZE = 700


def check(table, model, chance):
    table._check()
    assert sorted(table.all_terms()) == sorted({term for held in model.values() for term in held})
    within = sorted(chance.sample(range(SIZE), chance.choice([3, 200, SIZE])))
    terms = chance.choices(TERMS, ODDS, k=chance.randint(2, 4))
    holders = [[slot for slot in sorted(model) if term in model[slot]] for term in terms]
    assert table.holding(terms).tolist() == [slot for some in holders for slot in some]
    needle = f" {' '.join(terms)} "
    expected = [slot for slot in within if needle in f" {' '.join(model.get(slot, ()))} "]
    assert table.phrase(terms, within).tolist() == expected

    lengths = np.array([len(model.get(slot, ())) for slot in range(SIZE)], np.uint32)
    scorers, scores = [], Counter()
    for ceiling in sorted(chance.choices([0.1, 1, 1.1, 9], k=chance.randint(1, 5)), reverse=True):
        terms, summed = chance.sample(TERMS[:9], chance.choice([1, 1, 2, 4])), chance.random() < 0.5
        own = [slot for slot in within if slot in model and slot % 5] if terms[1:] else None
        scorers.append((ceiling, table, terms, summed, own, lengths, 0.07, 0.3))
        for slot in model if own is None else own:
            times = (sum if summed else max)(map(model[slot].count, terms))
            scores[slot] += times / (len(model[slot]) * 0.07 + (times + 0.3)) * ceiling
    wanted = chance.choice([0, 1, 10, SIZE])
    best = sorted(within, key=lambda slot: -scores[slot])[:wanted]
    assert _core.best_scores(within, scorers, wanted) == (best, [scores[slot] for slot in best])


@pytest.mark.parametrize("strip_bytes", [1, 60, 4096])
def test_random_changes(strip_bytes):
    chance, table, model = random.Random(strip_bytes), _core.PostingTable(strip_bytes), {}
    for turn in range(150):
        slots = chance.sample(range(SIZE), chance.choice([1, 30, 300]))
        for slot in sorted(slots) if turn % 3 == 0 else slots:
            if slot in model:
                table.remove(slot, " ".join(model.pop(slot)))
            if turn % 50 < 35:
                model[slot] = chance.choices(TERMS, ODDS, k=chance.choice([1, 5, 20, 90]))
                assert table.add(slot, " ".join(model[slot])) == len(model[slot])
        check(table, model, chance)
    for slot, terms in model.items():
        table.remove(slot, tuple(terms))
    assert (len(table), table.nbytes) == (0, 0)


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
                index.search('"b a" | w*')
            left = _core._fail_allocation(0)
            assert index in (old, old | new)
            assert index.search('"b a"').total == (0 if index == old else len(new))
        assert number > 20

    assert not leaks(fail_in_turn)
