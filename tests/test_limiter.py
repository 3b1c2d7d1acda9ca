import copy
import datetime
import math
import pickle
import random
from time import sleep
from time import time as unix_time

import pytest

import zset


class Clock:
    now = 0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


def hits_at(limiter, times):
    decisions = []
    for limiter.clock.now in times:
        decisions.append(limiter.hit("key"))
    return decisions


@pytest.mark.parametrize("limit", [1, 7, 60])
def test_against_a_list_of_hits(clock, limit):
    rng = random.Random(limit)
    limiter, hits, latest = zset.RateLimiter(limit, 10, clock), [], -math.inf
    for step in range(4000):
        clock.now += rng.choices([0, 0.125, 0.5, -1, 9], [30, 60, 10, 3, 0.5])[0]
        latest = max(latest, clock.now)
        hits = [hit for hit in hits if hit[1] + 10 > latest]
        key = rng.choice(["a", "a", "a", b"a", "1", 1, 2**70])
        cost, action = min(limit, rng.choice([1, 1, 1, 2, 9])), rng.random()
        own = [hit for hit in hits if hit[0] == key]

        def left(now, own=own):
            return limit - sum(cost for _, time, cost in own if time + 10 > now)

        ends = [time + 10 for _, time, _ in own if left(time + 10) >= cost]
        allowed = left(latest) >= cost
        wait = 0 if allowed else ends[0] - clock.now
        if action < 0.01:
            assert limiter.reset(key) == bool(own)
            hits = [hit for hit in hits if hit[0] != key]
        elif action < 0.2:
            assert limiter.peek(key, cost) == (allowed, left(latest), wait)
        else:
            assert limiter.hit(key, cost) == (allowed, left(latest) - cost * allowed, wait)
            hits += [(key, latest, cost)] * allowed
        keys = {key for key, _, _ in hits}
        assert (set(limiter), len(limiter), key in limiter) == (keys, len(keys), key in keys)
        if step % 97 == 0:
            limiter = copy.deepcopy(limiter)


def test_refused_hits_cost_nothing(clock):
    decisions = hits_at(zset.RateLimiter(3, 10, clock), [0] * 5 + [*range(1, 10), 10.5])
    assert [bool(decision) for decision in decisions] == [True] * 3 + [False] * 11 + [True]


def test_a_clock_that_steps_back_refills_nothing(clock):
    decisions = hits_at(zset.RateLimiter(3, 10, clock), [0, 2, 4, 6, -100, 9, 10, 10])
    assert [decision.retry_after for decision in decisions] == [0, 0, 0, 4, 110, 1, 0, 2]


def test_a_limit_for_one_call(clock):
    limiter = zset.RateLimiter(2, 10, clock)
    for clock.now in range(5):
        assert limiter.hit("key", limit=5) == (True, 4 - clock.now, 0)
    for held in limiter, limiter.copy():
        assert (held.limit, held.hit("key")) == (2, (False, 0, 9))
        assert held.peek("key", limit=5) == (False, 0, 6)
        assert held.peek("key", 3, limit=9) == (True, 4, 0)
    for message, cost, limit in ("never fit", 2, 1), ("limit", 1, 0), ("int64", 1, 2**63):
        with pytest.raises(ValueError, match=message):
            limiter.hit("key", cost, limit)


def test_waiting_retry_after_is_always_enough(clock):
    rng = random.Random(0)
    for _ in range(2000):
        limiter = zset.RateLimiter(1, rng.random() * 10, clock)
        start = rng.random()
        refused = hits_at(limiter, [start, start + rng.random() * limiter.window / 2])[1]
        assert not refused
        assert hits_at(limiter, [clock.now + refused.retry_after])[0]


def test_idle_keys_give_back_their_memory(clock):
    limiter = zset.RateLimiter(3, 10, clock)
    for key in range(1_000_000):
        limiter.hit(key)
    assert limiter.nbytes > 50_000_000
    hits_at(limiter, [10])
    assert (len(limiter), limiter.nbytes < 1000) == (1, True)


def test_idle_keys_are_never_seen_while_they_wait_to_be_freed(clock):
    limiter = zset.RateLimiter(1, 10, clock)
    for key in range(5000):
        limiter.hit(key)
    clock.now = 10
    assert (4999 in limiter, limiter.reset(4998), limiter.hit(4997).allowed) == (False, False, True)
    assert list(limiter.copy()) == list(limiter) == [4997]


@pytest.mark.parametrize("jump", [-3600, 3600, -1.5e9, 3e9])
def test_a_live_or_saved_limiter_ignores_a_change_of_the_machines_time(jump, monkeypatch):
    slow, quick = zset.RateLimiter(1, 600), zset.RateLimiter(1, 0.05)
    assert all([slow.hit("key"), quick.hit("key")])
    saved_before = pickle.dumps(quick)
    monkeypatch.setattr("time.time", lambda: unix_time() + jump)
    revived, saved_after = pickle.loads(saved_before), pickle.dumps(slow)
    sleep(0.06)
    assert all([quick.hit("key"), revived.hit("key")])
    for held in slow, slow.copy(), pickle.loads(saved_after):
        assert 500 < held.hit("key").retry_after < 600
    assert 500 < slow._state().columns["ends"][0] - unix_time() - jump < 600


def test_huge_costs(clock):
    limiter = zset.RateLimiter(2**63 - 1, 2, clock)
    for clock.now in range(1, 12):
        assert limiter.hit("key", 2**62 - 1).remaining == (1 if clock.now > 1 else 2**62)
    assert limiter.hit("key", 2**63 - 1) == (False, 1, 2)
    assert limiter.nbytes < 1000


def test_time_passes_for_a_saved_limiter(clock, tmp_path):
    limiter = zset.RateLimiter(2, datetime.timedelta(seconds=10), clock)
    hits_at(limiter, [0, 5])
    limiter.save(tmp_path / "limits")
    assert pickle.loads(pickle.dumps(limiter)).peek("key") == (False, 0, 5)
    assert zset.load(tmp_path / "limits", clock=lambda: 12).peek("key", 2) == (False, 1, 3)
    assert len(zset.load(tmp_path / "limits")) == 0


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "never fit", lambda limiter: limiter.hit("key", 4)),
        (ValueError, "never fit", lambda limiter: limiter.peek("key", 2**99)),
        (ValueError, "cost", lambda limiter: limiter.hit("key", -1)),
        (TypeError, "cost", lambda limiter: limiter.hit("key", 0.5)),
        (TypeError, "key", lambda limiter: limiter.hit(None)),
        (ValueError, "limit", lambda limiter: zset.RateLimiter(0)),
        (ValueError, "window", lambda limiter: zset.RateLimiter(1, 0)),
        (ValueError, "window", lambda limiter: zset.RateLimiter(1, math.nan)),
        (TypeError, "clock", lambda limiter: zset.RateLimiter(clock=5)),
        (ValueError, "clock", lambda limiter: hits_at(limiter, [math.nan])),
        (ValueError, "clock", lambda limiter: hits_at(limiter, [math.inf])),
    ],
)
def test_bad_input_changes_nothing(clock, error, message, call):
    limiter = zset.RateLimiter(3, 10, clock)
    assert limiter
    limiter.hit("key")
    with pytest.raises(error, match=message):
        call(limiter)
    clock.now = 0
    assert limiter.peek("key") == (True, 2, 0)
