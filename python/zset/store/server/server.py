"""What a store's clients share."""

from __future__ import annotations

from collections import deque
from itertools import count
from typing import TYPE_CHECKING, Any

from zset.store.keyspace import Keyspace

if TYPE_CHECKING:
    from zset.store.server.interpreter import Interpreter
    from zset.store.server.session import Session


class Server:
    """The store's lock guards all of it but `closed` and `made`, whose changes are atomic."""

    def __init__(self, first: Keyspace) -> None:
        self.first: Keyspace = first  # Database 0.
        self.ids = count(1)
        self.sessions: dict[int, Session] = {}
        # A finalizer may close a session in the middle of a command, so the next one clears up.
        self.closed: deque[Session] = deque()
        # By the kind of subscription, and then by channel or pattern.
        self.subscribers: dict[bytes, dict[bytes, dict[Session, None]]] = {}
        self.interpreter: Interpreter | None = None
        self.made: dict[Any, Any] = {}  # Its pool, and its classes of connection.

    def databases(self) -> dict[int, Keyspace]:
        return {0: self.first, **self.first.others}
