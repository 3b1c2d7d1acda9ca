"""Idempotency keys, which let a shard recognise a write that redis-py resent after a lost reply.

A writer makes one round trip at a time, so a shard keeps only the replies to each writer's latest.
Writers are pooled, so there are only as many as there have been concurrent calls.
"""

from __future__ import annotations

import os
import struct
import time
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Writer:
    def __init__(self) -> None:
        self.process = os.getpid()
        self.queued = 0  # The length of the user's pipeline, if it is lent to one, when last seen.
        self._name = os.urandom(10).hex().encode()
        self._round = 0
        self._parts: Counter[bytes] = Counter()

    def start_round(self) -> None:
        self._round += 1
        self._parts.clear()

    def has_written_to(self, shards: list[bytes]) -> bool:
        """Whether it has written to any of these shards in the current round trip."""
        return not self._parts.keys().isdisjoint(shards)

    def idempotency_key(self, shard: bytes) -> bytes:
        part = self._parts[shard] = self._parts[shard] + 1
        return struct.pack("<20sddI", self._name, self._round, time.time(), part) + b":%d\0" % part


_idle: list[Writer] = []
_of_pipelines: weakref.WeakKeyDictionary[Any, Writer] = weakref.WeakKeyDictionary()


def _take() -> Writer:
    try:
        while (writer := _idle.pop()).process != os.getpid():
            pass  # It belongs to the process that this one was forked from.
    except IndexError:
        writer = Writer()
    return writer


@contextmanager
def borrowed_writer() -> Iterator[Writer]:
    writer = _take()
    try:
        yield writer
    finally:
        _idle.append(writer)


@contextmanager
def pipeline_writer(pipeline: Any) -> Iterator[Writer]:
    """Lend a pipeline its writer. If it has shrunk, it was executed, and a new round starts."""
    writer = _of_pipelines.get(pipeline)
    if writer is None or writer.process != os.getpid():
        writer = _of_pipelines[pipeline] = _take()
        weakref.finalize(pipeline, _idle.append, writer)
        writer.start_round()
    elif not 0 < writer.queued <= len(pipeline):
        writer.start_round()
    try:
        yield writer
    finally:
        writer.queued = len(pipeline)
