import itertools
import random

import numpy as np
import pandas as pd
import pytest

import zset

TERMS = ["", "a", "a\0", "\udc80", "0", b"", b"a", b"\xff", 0, -1, 2**200, *range(1, 8)]
X, Y, Z = map(zset.Var, "xyz")


def solve(triples, patterns):
    solutions = [{}]
    for pattern in patterns:
        longer = []
        for solution, triple in itertools.product(solutions, triples):
            bound = dict(solution)
            if all(
                (bound.setdefault(place.name, term) if isinstance(place, zset.Var) else place)
                == term
                for place, term in zip(pattern, triple)
            ):
                longer.append(bound)
        solutions = longer
    return solutions


def unordered(solutions):
    return sorted(repr(sorted(solution.items())) for solution in solutions)


def test_against_a_set(blocks):
    rng = random.Random(0)
    graph, model = zset.TripleStore(), set()
    for step in range(400):
        triple, action = tuple(rng.choices(TERMS, k=3)), rng.random()
        if action < 0.4:
            assert graph.add(*triple) == (triple not in model)
            model.add(triple)
        elif action < 0.55:
            batch = [tuple(rng.choices(TERMS, k=3)) for _ in range(rng.choice([0, 5, 40]))] * 2
            assert graph.update(batch) == len(set(batch) - model)
            model.update(batch)
        else:
            for doomed in [triple, *rng.sample(list(graph), min(len(model), step // 40))]:
                assert graph.remove(*doomed) == (doomed in model)
                model.discard(doomed)
        graph._triples._check()
        assert (triple in graph, len(graph)) == (triple in model, len(model))
        for pattern in itertools.product(*[(term, None) for term in triple]):
            expected = {t for t in model if all(p in (None, u) for p, u in zip(pattern, t))}
            found = graph.match(*pattern)
            assert (set(found), len(found)) == (expected, len(expected))
            assert graph.count(*pattern) == len(expected)
            assert graph.match(*pattern, limit=2) == found[:2]
    assert graph == model


def test_joins_against_nested_loops(blocks):
    rng = random.Random(1)
    triples = list({tuple(rng.choices(range(5), k=3)): None for _ in range(40)})
    graph = zset.TripleStore(triples)
    for _ in range(300):
        patterns = [
            rng.choices([X, Y, Z, X, Y, Z, *range(6)], k=3) for _ in range(rng.randrange(5))
        ]
        found = graph.query(patterns)
        assert unordered(found) == unordered(solve(triples, patterns))
        assert graph.query(patterns, limit=2) == found[:2]
        assert graph.query(patterns, limit=0) == []


def test_friends_who_like_beer_live_in_barcelona_and_are_called_friends():
    facts = [
        ("me", "is-friend-of", X),
        (X, "likes", "beer"),
        (X, "lives-in", "Barcelona"),
        ("matteo", "is-friend-of", X),
    ]
    graph = zset.TripleStore(
        tuple(person if term == X else term for term in fact)
        for person in range(16)
        for bit, fact in enumerate(facts)
        if person >> bit & 1
    )
    for patterns in itertools.permutations(facts):
        assert graph.query(patterns) == [{"x": 15}]


def test_a_join_is_lazy_and_starts_from_the_rarest_pattern():
    # Taken in the order written, either of these would have 10**16 steps to go through.
    graph = zset.TripleStore((number, "is", "common") for number in range(10_000))
    graph.add(7, "is", "rare")
    names = [zset.Var(name) for name in "abcd"]
    common = [(name, "is", "common") for name in names]
    assert len(graph.query(common, limit=3)) == 3
    rare = [(name, "is", "rare") for name in names]
    assert graph.query(common + rare) == [dict.fromkeys("abcd", 7)]


def wide_graph():
    """Each of three predicates has 1,000 objects, and 1,001 strangers live in Oslo."""
    graph = zset.TripleStore(("me", p, n) for p in ("wrote", "likes", "knows") for n in range(1000))
    graph.update((-1 - number, "lives in", "Oslo") for number in range(1001))
    return graph


def test_parts_that_share_no_variable_are_solved_once():
    graph, names = wide_graph(), [zset.Var(name) for name in "abcdef"]
    apart = [("me", "wrote", name) for name in names]
    in_oslo = [("me", "knows", X), (X, "lives in", "Oslo")]
    assert graph.query(apart + in_oslo) == graph.query(in_oslo + apart) == []  # Not 10**21 steps.
    graph.add(999, "lives in", "Oslo")
    found = graph.query([apart[0], in_oslo[0], apart[1], in_oslo[1]], limit=50_000)
    assert len({(row["a"], row["b"]) for row in found if row["x"] == 999}) == 50_000
    assert list(found[0]) == ["a", "x", "b"]


def test_a_dead_end_skips_the_choices_that_have_no_bearing_on_it():
    graph = wide_graph()
    graph.add("me", "is", "author")
    patterns = [(Y, "is", "author"), *((Y, "wrote", zset.Var(name)) for name in "abcdef")]
    assert graph.query([*patterns, (Y, "knows", X), (X, "lives in", "Oslo")]) == []


def test_sparse_joins_of_many_variables_against_nested_loops():
    rng, names = random.Random(2), [zset.Var(name) for name in "abcdef"]
    for _ in range(150):
        triples = list({(rng.randrange(5), rng.choice("pqr"), rng.randrange(5)) for _ in range(12)})
        patterns = [(rng.choice(names), rng.choice("pqr"), rng.choice(names)) for _ in range(5)]
        graph, expected = zset.TripleStore(triples), unordered(solve(triples, patterns))
        assert unordered(graph.query(patterns)) == expected
        assert unordered(graph.query(patterns[:1] * 62 + patterns)) == expected


def test_only_none_is_a_wildcard():
    graph = zset.TripleStore([("s", "p", ""), ("s", "p", 0), ("s", "p", "v")])
    assert graph.match(object="") == [("s", "p", "")]
    assert graph.match(object=0) == [("s", "p", 0)]
    assert ("s", "p", None) not in graph
    assert ("s", "p", 0.5) not in graph


def test_terms_that_come_and_go_leave_no_memory_behind(blocks):
    kept = [(number, "is", "kept") for number in range(50)]
    graph = zset.TripleStore(kept)
    before = graph.nbytes
    for number in range(5000):
        graph.add(f"s{number}", "is", f"s{number}")
        if number:
            graph.remove(f"s{number - 1}", "is", f"s{number - 1}")
    graph._triples._check()
    assert set(graph) == {*kept, ("s4999", "is", "s4999")}
    assert graph.nbytes < 2 * before


def test_tables_and_other_graphs():
    graph = zset.TripleStore(pd.DataFrame({"s": ["a"], "p": ["b"], "o": [2**60 + 1]}))
    graph.update(np.array([[1, 2, 3]], np.uint8))
    assert graph.update(graph) == 0
    assert zset.TripleStore(graph) == {("a", "b", 2**60 + 1), (1, 2, 3)}


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "object, row 1", lambda graph: graph.update([(4, 5, 6), (4, 5, 0.5)])),
        (ValueError, "row 1: expected 3", lambda graph: graph.update([(4, 5, 6), (4, 5)])),
        (TypeError, "expected a tuple", lambda graph: graph.update(("abc", "def", "ghi"))),
        (TypeError, "subject.*bool", lambda graph: graph.add(True, 2, 3)),
        (TypeError, "NoneType", lambda graph: graph.remove(1, 2, None)),
        (TypeError, "Var", lambda graph: graph.match(X)),
        (TypeError, "Var", lambda graph: graph.query([(X, 2, None)])),
        (TypeError, "expected a tuple", lambda graph: graph.query((X, 2, 3))),
        (ValueError, "limit", lambda graph: graph.query([(X, 2, 3)], limit=-1)),
        (TypeError, "name", lambda graph: zset.Var(1)),
    ],
)
def test_bad_input_changes_nothing(error, message, call):
    graph = zset.TripleStore([(1, 2, 3)])
    with pytest.raises(error, match=message):
        call(graph)
    graph._triples._check()
    assert list(graph) == [(1, 2, 3)]
