"""The lock of an object whose state is in Python."""

from __future__ import annotations

import os
import threading
from weakref import WeakSet


class Guarded:
    """A call holds `lock` and sets `busy`, and refuses to start if `busy` is set.

    The lock is re-entrant, so a signal handler or a finalizer gets an error and not a deadlock.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.busy = False
        _all.add(self)


_all: WeakSet[Guarded] = WeakSet()


def _after_fork() -> None:
    """A lock's owner may be gone. If it was within a call, `busy` stays set for good."""
    for guarded in _all:
        guarded.lock = threading.RLock()


os.register_at_fork(after_in_child=_after_fork)
