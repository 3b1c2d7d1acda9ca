import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import zset
from heap import allocation_hooks
from models import page, paging, within

MEMBERS = {
    str: st.text("ab\0é\udc80\U0001f600", max_size=3).flatmap(
        lambda text: st.sampled_from([text, "a long shared prefix:" + text])
    ),
    bytes: st.lists(st.sampled_from([0, 1, 97, 255]), max_size=10).map(bytes),
    int: st.integers(-40, 40) | st.sampled_from([-(2**63) + 1, 2**63 - 1]),
}
SCORES = st.sampled_from([0.0, -0.0, 1, 1.5, -7.5, math.inf, -math.inf, 5e-324])
ENDS = st.tuples(st.booleans(), st.booleans())
RANKS = st.none() | st.integers(-30, 30)


def machine(members, scores):
    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.set, self.model = zset.SortedSet(), {}

        def ordered(self):
            return sorted(self.model, key=lambda member: (self.model[member], member))

        def drop(self, doomed, count):
            assert count == len(doomed)
            for member in doomed:
                del self.model[member]

        @rule(member=members, score=scores)
        def put(self, member, score):
            self.set[member] = self.model[member] = score

        @rule(
            items=st.lists(st.tuples(members, scores), min_size=5, max_size=40), only=st.booleans()
        )
        def add(self, items, only):
            names, values = zip(*items)
            self.set.add(members=names, scores=values, existing_only=only)
            self.model.update([item for item in items if not only or item[0] in self.model])

        @rule(doomed=st.lists(members, max_size=25))
        def remove(self, doomed):
            self.drop(set(doomed) & set(self.model), self.set.remove(doomed))

        @rule(last=st.booleans())
        def pop(self, last):
            if self.model:
                member = self.ordered()[-last]
                assert (self.set.peek_max() if last else self.set.peek_min())[0] == member
                popped = self.set.pop_max() if last else self.set.pop_min()
                assert popped == (member, self.model.pop(member))

        @rule(start=RANKS, stop=RANKS, remove=st.booleans())
        def by_rank(self, start, stop, remove):
            assert self.set.slice(start, stop) == self.ordered()[start:stop]
            assert self.set.slice(start, stop, reverse=True) == self.ordered()[::-1][start:stop]
            if remove:
                self.drop(self.ordered()[start:stop], self.set.remove_slice(start, stop))

        @rule(low=st.none() | SCORES, high=SCORES, ends=ENDS, options=paging, remove=st.booleans())
        def by_score(self, low, high, ends, options, remove):
            found = [m for m in self.ordered() if within(self.model[m], low, high, ends)]
            assert self.set.count(low, high, ends) == len(found)
            pairs = self.set.range_by_score(low, high, ends, scores=True, **options)
            assert pairs == [(member, self.model[member]) for member in page(found, **options)]
            if remove:
                self.drop(found, self.set.remove_by_score(low, high, ends))

        @rule(low=st.none() | SCORES, high=st.none() | SCORES, ends=ENDS, options=paging)
        def pop_by_score(self, low, high, ends, options):
            found = [m for m in self.ordered() if within(self.model[m], low, high, ends)]
            popped = self.set.pop_by_score(low, high, ends, scores=True, **options)
            assert popped == [(m, self.model.pop(m)) for m in page(found, **options)]

        @rule(
            low=members, high=st.none() | members, ends=ENDS, options=paging, remove=st.booleans()
        )
        def by_lex(self, low, high, ends, options, remove):
            if len(set(self.model.values())) > 1:
                with pytest.raises(ValueError, match="scores"):
                    self.set.range_by_lex(low, high)
                return
            found = [member for member in self.ordered() if within(member, low, high, ends)]
            assert self.set.count_by_lex(low, high, ends) == len(found)
            assert self.set.range_by_lex(low, high, ends, **options) == page(found, **options)
            if not isinstance(low, int):
                assert self.set.prefix(low) == [m for m in self.ordered() if m.startswith(low)]
            if remove:
                self.drop(found, self.set.remove_by_lex(low, high, ends))

        @invariant()
        def agrees(self):
            self.set._check()
            ordered = self.ordered()
            assert list(self.set.items()) == [(member, self.model[member]) for member in ordered]
            assert [self.set.rank(member) for member in ordered] == list(range(len(ordered)))
            assert self.set.ranks(ordered[::-1], reverse=True).tolist() == list(range(len(ordered)))
            assert self.set.lookup(ordered).tolist() == sorted(self.model.values())

    return Machine


@pytest.mark.parametrize("scores", [SCORES, st.just(0)], ids=["scores", "one score"])
@pytest.mark.parametrize("kind", MEMBERS)
def test_against_a_model(kind, scores, blocks):
    run_state_machine_as_test(machine(MEMBERS[kind], scores), settings=settings(max_examples=12))


@pytest.mark.parametrize("scores", [1, 3, 10**6])
def test_many_changes_to_members_with_long_prefixes(scores, blocks):
    rng, sorted_set, model = random.Random(scores), zset.SortedSet(score_type=int), {}

    def member():
        return f"spo:{'x' * rng.choice([0, 7, 30])}:{rng.randrange(40)}:knows:{rng.randrange(99)}"

    for step in range(400):
        batch = {member(): rng.randrange(scores) for _ in range(rng.choice([1, 30, 30, 200]))}
        if step % 200 < 120:
            sorted_set.update(batch)
            model.update(batch)
        elif step % 3:
            assert sorted_set.remove(batch) == sum(model.pop(m, -1) >= 0 for m in batch)
        else:
            start = rng.randrange(len(model) + 1)
            for doomed in sorted_set.slice(start, start + 250):
                del model[doomed]
            sorted_set.remove_slice(start, start + 250)
        if step % 10 == 0:
            sorted_set._check()
            assert list(sorted_set.items()) == sorted(model.items(), key=lambda item: item[::-1])


def test_single_writes_to_large_sets(blocks):
    rng = random.Random(0)
    models = [{f"m{n}": n % 3 for n in range(17_000)} for _ in range(2)]
    sets = [zset.SortedSet(model) for model in models]
    for step in range(30_000):
        sorted_set, model = sets[step // 37 % 2], models[step // 37 % 2]
        member = f"m{rng.randrange(rng.choice([12, 17_000]))}"
        if rng.random() < 0.6:
            sorted_set[member] = model[member] = rng.randrange(3)
        elif model.pop(member, None) is not None:
            del sorted_set[member]
        assert sorted_set.get(member) == model.get(member)
        if step % 211 == 0:
            assert sorted_set.count(1, 1) == list(model.values()).count(1)
    for sorted_set, model in zip(sets, models):
        sorted_set._check()
        assert sorted_set == model


def test_a_large_set_can_be_freed_straight_after_a_removal():
    for _ in range(3):
        sorted_set = zset.SortedSet(members=np.arange(20_000), scores=np.zeros(20_000))
        assert len(sorted_set) == 20_000
        del sorted_set[5], sorted_set


def test_the_worked_examples():
    ages = zset.SortedSet({"Manuel": 25, "Anna": 18, "Jon": 35, "Helen": 67})
    assert ages.range_by_score(20, 40) == ["Manuel", "Jon"]
    words = zset.SortedSet(dict.fromkeys(["baaa", "abbb", "aaaa", "bbbb"], 0))
    assert words.range_by_lex("a", "b", inclusive=(True, False)) == ["aaaa", "abbb"]
    assert words.range_by_lex("b", None) == ["baaa", "bbbb"]


def test_workers_share_a_queue():
    queue = zset.SortedSet(members=np.arange(30_000), scores=np.arange(30_000))

    def work(_):
        return [job for jobs in iter(lambda: queue.pop_by_score(limit=7), []) for job in jobs]

    with pytest.raises(ValueError, match="limit"):
        queue.pop_by_score(limit=-1)
    assert (queue.peek_min(), queue.peek_max()) == ((0, 0), (29_999, 29_999))
    with ThreadPoolExecutor(4) as pool:
        assert sorted(job for jobs in pool.map(work, range(4)) for job in jobs) == [*range(30_000)]
    for peek in queue.peek_min, queue.peek_max:
        with pytest.raises(KeyError, match="empty"):
            peek()


def test_a_pop_that_runs_out_of_memory_loses_nothing():
    hooks = allocation_hooks()
    jobs = {f"job {n}": n + 0.5 for n in range(40)}
    queue, failures = zset.SortedSet(jobs), 0
    while len(queue) == len(jobs):
        popped = None
        hooks.set_nomemory(failures, failures + 1)
        try:
            popped = queue.pop_by_score(None, 30, (True, True), False, True)
        except MemoryError:
            failures += 1
        finally:
            hooks.remove_mem_hooks()
    assert failures >= 30
    assert popped + list(queue.items()) == list(jobs.items())


def test_zeros_and_negatives():
    sorted_set = zset.SortedSet({"b": 0.0, "a": -0.0, "c": -7.5, "d": -0.25})
    assert list(sorted_set) == ["c", "d", "a", "b"]
    assert list(reversed(sorted_set)) == ["b", "a", "d", "c"]
    assert sorted_set.range_by_score(0, -0.0) == ["a", "b"]


def test_scores_that_cannot_be_held_change_nothing():
    floats = zset.SortedSet({"a": math.inf})
    ints = zset.SortedSet({"a": 2**63 - 1}, score_type=int)
    for call in (
        lambda: floats.update({"b": 1, "c": math.nan}),
        lambda: floats.update({"b": 2**60 + 1}),
        lambda: floats.incr("a", -math.inf),
        lambda: floats.incr("b", math.nan),
        lambda: floats.count(math.nan),
        lambda: ints.incr("a"),
        lambda: ints.incr("b", 0.5),
    ):
        with pytest.raises(ValueError, match=r"NaN|exactly"):
            call()
    assert (floats, ints) == ({"a": math.inf}, {"a": 2**63 - 1})


def test_integer_scores_are_exact():
    sorted_set = zset.SortedSet({"b": 2**60 + 1, "a": 2**60 + 2}, score_type=int)
    assert sorted_set.slice(scores=True) == [("b", 2**60 + 1), ("a", 2**60 + 2)]
    assert sorted_set.range_by_score(2.0**60, 2**60 + 1) == ["b"]
    assert sorted_set.count(-math.inf, 10**30) == 2
    assert sorted_set.lookup(["a"]).dtype == np.int64
    assert sorted_set.incr("c", -(2**63)) == -(2**63)


def test_prefixes_of_bytes():
    sorted_set = zset.SortedSet(dict.fromkeys([b"p", b"p\xff", b"p\xff\x01", b"q", b"\xff\xff"], 0))
    assert [len(sorted_set.prefix(start)) for start in (b"p", b"\xff", b"")] == [3, 1, 5]


def test_members_are_of_one_kind():
    sorted_set = zset.SortedSet({"a": 1})
    assert b"a" not in sorted_set
    for call in (
        lambda: sorted_set.update({b"a": 1}),
        lambda: sorted_set.incr(1),
        lambda: sorted_set.prefix(b"a"),
        lambda: sorted_set.add(members="ab", scores=[1, 2]),
        lambda: sorted_set.update({"b": "1"}),
    ):
        with pytest.raises(TypeError):
            call()
    assert sorted_set == {"a": 1}


def test_a_small_set_is_small():
    assert zset.SortedSet({"ann": 1, "bob": 2, "cy": 3}).nbytes <= 400


def test_a_large_set_forgets_removed_members_as_it_grows_and_shrinks(rng):
    held, model = zset.SortedSet(), {}
    for size in 20_000, 100_000, 17_000, 0:
        while len(model) != size:
            for member in rng.integers(0, 10**9, 2 * (len(model) < size)).tolist():
                held[member] = model[member] = member % 7
            if model:
                member = model.popitem()[0]
                del held[member]
                assert member not in held and len(held) == len(model)
        held._check()
        assert held == model
