"""Keeping Ctrl-C, or whatever else a signal handler raises, out of a transaction or a script."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` wraps this, at ten times the cost.
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_NAMES = "INT", "TERM", "HUP", "QUIT", "ALRM", "VTALRM", "PROF", "USR1", "USR2"
_SIGNALS = [getattr(_signal, f"SIG{name}") for name in _NAMES]


class Shield:
    """Within `call`, signal handlers run on time, but what they raise waits until it ends.

    Its owner's lock keeps it to one thread at a time.
    """

    def __init__(self) -> None:
        self._up = False
        self._raised: BaseException | None = None
        self._raised_at = 0.0

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        if self._up:
            return work(*arguments)
        replaced = []
        try:
            self._up = True
            for number in _SIGNALS:
                if callable(handler := _signal.getsignal(number)):
                    wrapper = partial(self._handle, handler)
                    replaced.append((number, handler, wrapper))
                    try:
                        _signal.signal(number, wrapper)
                    except ValueError:  # This is not the main thread, where handlers run.
                        break
            return work(*arguments)
        finally:
            self._up, raised, self._raised = False, self._raised, None
            for number, handler, wrapper in replaced:
                if _signal.getsignal(number) is wrapper:  # A handler may have put in another.
                    _signal.signal(number, handler)
            if raised is not None:
                raise raised

    def _handle(self, handler: Callable[..., Any], *arguments: Any) -> None:
        try:
            handler(*arguments)
        except BaseException as error:
            if not self._up:
                raise
            if self._raised is None:
                self._raised, self._raised_at = error, time.monotonic()

    def seconds_held(self) -> float:
        """How long an exception has been waiting, or 0 if there is none."""
        return 0.0 if self._raised is None else time.monotonic() - self._raised_at
