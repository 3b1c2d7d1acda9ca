"""The blocking pops. Each is the plain pop, tried again whenever one of its keys changes."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from zset.store.arguments import to_choice, to_float, to_multi_pop
from zset.store.command import Command, counted_keys, two_keys
from zset.store.commands.lists import LEFT, LMOVE, LMPOP, LPOP, RIGHT, RPOP
from zset.store.commands.sorted_sets import ZMPOP, ZPOPMAX, ZPOPMIN
from zset.store.containers import Scores
from zset.store.errors import ResponseError
from zset.store.items import Items
from zset.store.pipeline import attempt
from zset.store.server.table import session_command

if TYPE_CHECKING:
    from zset.store.server.session import Session

Pop = Callable[[bytes], Any]  # The reply for a key that is there, or None to go on waiting.


class BlockedPop:
    """A session's wait. `ends` is by `time.monotonic`, whatever the store's clock."""

    def __init__(
        self, session: Session, keys: Sequence[bytes], kind: type, pop: Pop, seconds: float
    ) -> None:
        self._session, self._db, self._keys = session, session.db, set(keys)
        self._kind, self._pop = kind, pop
        self.ends = time.monotonic() + seconds if 0 < seconds < threading.TIMEOUT_MAX else None

    def begin(self) -> None:
        self._session.blocked, self._db.watched = self, True
        for key in self._keys:
            self._db.waiters.setdefault(key, {})[self._offer] = None

    def _offer(self, key: bytes) -> None:
        if self._session.closed:
            self.finish(None)
        elif type(self._db.values[key]) is self._kind:
            self._db.shield.call(self._try, key)

    def _try(self, key: bytes) -> None:
        if (reply := attempt(self._pop, key)) is not None:
            self.finish(reply)

    def finish(self, reply: Any) -> None:
        waiters = self._db.waiters
        for key in self._keys & waiters.keys():
            waiters[key].pop(self._offer, None)
            if not waiters[key]:
                del waiters[key]
        self._session.replies.append(reply)  # First, so that no later reply can overtake it.
        self._session.blocked = None
        self._session.ring()


def _pop_or_block(
    session: Session, keys: Sequence[bytes], kind: type, pop: Pop, timeout: bytes
) -> Any:
    seconds = to_float(timeout, "timeout is not a float or out of range")
    if seconds < 0:
        raise ResponseError("timeout is negative")
    for key in keys:
        if session.db.open(key, kind):
            return pop(key)
    return None if session.atomic else BlockedPop(session, keys, kind, pop, seconds)


def _single(plain: Command, kind: type) -> None:
    @session_command(2, lambda words: words[:-1], f"B{plain.name}")
    def run(session: Session, *words: bytes) -> Any:
        def pop(key: bytes) -> Any:
            taken = plain.run(session.db, key)
            return [key, taken] if kind is Items else [key, *taken[0]]

        return _pop_or_block(session, words[:-1], kind, pop, words[-1])


def _multiple(plain: Command, kind: type, *ends: bytes) -> None:
    @session_command(3, lambda words: counted_keys(words[1:]), f"B{plain.name}")
    def run(session: Session, timeout: bytes, *words: bytes) -> Any:
        keys, end, count = to_multi_pop(words, *ends)

        def pop(key: bytes) -> Any:
            return plain.run(session.db, 1, key, end, b"COUNT", count)

        return _pop_or_block(session, keys, kind, pop, timeout)


_single(LPOP, Items)
_single(RPOP, Items)
_single(ZPOPMIN, Scores)
_single(ZPOPMAX, Scores)
_multiple(LMPOP, Items, LEFT, RIGHT)
_multiple(ZMPOP, Scores, b"MIN", b"MAX")


@session_command(keys=two_keys)
def BLMOVE(
    session: Session, source: bytes, target: bytes, take: bytes, put: bytes, timeout: bytes
) -> Any:
    ends = to_choice(take, LEFT, RIGHT), to_choice(put, LEFT, RIGHT)
    return _pop_or_block(
        session, [source], Items, lambda key: LMOVE.run(session.db, key, target, *ends), timeout
    )


@session_command(keys=two_keys)
def BRPOPLPUSH(session: Session, source: bytes, target: bytes, timeout: bytes) -> Any:
    return BLMOVE.run(session, source, target, RIGHT, LEFT, timeout)
