"""RateLimiter, and a dict of pyrate-limiter's buckets."""

from __future__ import annotations

import pickle
from functools import cached_property
from time import time_ns
from typing import Any, ClassVar

from pyrate_limiter import InMemoryBucket, Rate, RateItem

import zset
from sweep.patterns import Call, Saved

LIMIT, HOUR = 100, 3600
RATES = [Rate(LIMIT, 1000 * HOUR)]

Buckets = dict[str, InMemoryBucket]


def hit(buckets: Buckets, key: str, cost: int = 1) -> bool:
    bucket = buckets.get(key)
    if bucket is None:
        bucket = buckets[key] = InMemoryBucket(RATES)
    return bucket.put(RateItem(key, time_ns() // 1_000_000, cost))


def counted(buckets: Buckets, key: str) -> int:
    bucket = buckets[key]
    bucket.leak(time_ns() // 1_000_000)
    return bucket.count()


def hitting(cost: int) -> Call:
    return lambda limiter, key: limiter.hit(key, cost).allowed, lambda b, key: hit(b, key, cost)


def refilled(logs: dict[str, list[RateItem]]) -> Buckets:
    buckets = {key: InMemoryBucket(RATES) for key in logs}
    for bucket, items in zip(buckets.values(), logs.values()):
        bucket.items += items
    return buckets


def addresses(size: int) -> list[str]:
    return [f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in range(size)]


class Visitors(Saved):
    """Each key has a hit that counts. None lapses during a run, so a dict can count the keys."""

    name, peer, built_by = "RateLimiter", "pyrate-limiter", "hit, new keys"

    EACH: ClassVar[dict[str, Call]] = {
        "hit": hitting(1),
        "hit, at a cost of 5": hitting(5),
        "hit, refused": hitting(LIMIT),
        "peek": (lambda ours, key: ours.peek(key).remaining, lambda b, k: LIMIT - counted(b, k)),
        "__contains__": (lambda ours, key: key in ours, lambda b, key: counted(b, key) > 0),
        "__len__": lambda limiter, _: len(limiter),
        "reset, then hit": (
            lambda limiter, key: limiter.reset(key) and limiter.hit(key).allowed,
            lambda buckets, key: buckets.pop(key) is not None and hit(buckets, key),
        ),
    }
    WHOLE: ClassVar[dict[str, Call]] = {"__iter__": lambda limiter: len(list(limiter))}

    @cached_property
    def keys(self) -> list[str]:
        return addresses(self.size)

    def work(self) -> list[str]:
        return self.some(self.keys)

    def build(self) -> zset.RateLimiter:
        limiter = zset.RateLimiter(LIMIT, HOUR)
        for key in self.keys:
            limiter.hit(key)
        return limiter

    def peer_build(self) -> Buckets:
        buckets: Buckets = {}
        for key in self.keys:
            hit(buckets, key)
        return buckets

    def peer_copy(self, side: Buckets) -> Buckets:
        return refilled({key: bucket.items for key, bucket in side.items()})

    def peer_save(self, side: Buckets, file: Any) -> None:
        times = {key: [item.timestamp for item in bucket.items] for key, bucket in side.items()}
        pickle.dump(times, file)

    def peer_load(self, file: Any) -> Buckets:
        times = pickle.load(file)
        return refilled({key: [RateItem(key, time) for time in times[key]] for key in times})
