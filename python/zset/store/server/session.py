"""One connection, as the server sees it: its state, and the running of its commands.

Threads: `send`, `has_reply`, `give_up` and `close` are for the connection. The rest runs under the
store's lock, perhaps in another client's thread, which may add to `replies` and call `bell` to
wake this session's client.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from zset.store.command import COMMANDS, Command
from zset.store.errors import ResponseError
from zset.store.keyspace import Keyspace, Watch
from zset.store.search import commands as search  # noqa: F401
from zset.store.server import admin, databases, pubsub, scripts, sort, streams, transactions  # noqa: F401
from zset.store.server.blocking import BlockedPop
from zset.store.server.resp import Status
from zset.store.server.shapes import SHAPES
from zset.store.server.table import SESSION_COMMANDS, unknown_command

if TYPE_CHECKING:
    from zset.store.server.server import Server

_BY_NAME = {name.encode(): entry for name, entry in (COMMANDS | SESSION_COMMANDS).items()}
_NEVER_QUEUED = {"EXEC", "DISCARD", "MULTI", "WATCH", "QUIT", "RESET"}
_QUEUED = Status(b"QUEUED")


class Session:
    def __init__(self, server: Server) -> None:
        self.server: Server = server
        self.db, self.number = server.first, 0
        self.resp3 = False
        self.about = {b"name": b"", b"lib-name": b"", b"lib-ver": b""}
        self.replies: deque[Any] = deque()
        self.bell: Callable[[], object] | None = None  # Set while the client waits for a reply.
        self.closed = False

        self.watches: list[Watch] = []
        self.queue: list[tuple[Command, list[bytes]]] | None = None  # After MULTI.
        self.queue_failed = False
        self.atomic = False  # In a transaction or a script, where nothing blocks.

        self.blocked: BlockedPop | None = None
        self.backlog: deque[list[bytes]] = deque()  # Commands that were sent behind a blocked one.
        self.subscriptions: dict[bytes, dict[bytes, None]] = {}  # The names of each kind.

        self._locked = server.first.lock.call
        self._locked(self._register, ())

    def _register(self) -> None:
        self.id = next(self.server.ids)
        self.server.sessions[self.id] = self

    # The connection's side.

    def send(self, words: list[bytes]) -> None:
        if self.blocked or self.backlog:
            self.backlog.append(words)
        else:
            self._locked(self._answer, (words,))

    def has_reply(self) -> bool:
        while self.backlog and not (self.blocked or self.closed):
            self._locked(self._answer, (self.backlog.popleft(),))
        return bool(self.replies)

    def seconds_to_block(self) -> float | None:
        """Until a blocked pop is to give up. None if there is none, or it has no limit."""
        pop = self.blocked
        return None if pop is None or pop.ends is None else max(pop.ends - time.monotonic(), 0)

    def give_up(self) -> None:
        """End a blocked pop with no item, unless it has just been served."""
        self._locked(self._unblock, ())

    def close(self) -> None:
        """Takes no lock, so a finalizer may call it."""
        if not self.closed:
            self.closed = True
            self.server.closed.append(self)
            self.ring()

    def ring(self) -> None:
        if bell := self.bell:
            bell()

    # Under the lock.

    def deliver(self, reply: Any) -> None:
        self.replies.append(reply)
        self.ring()

    def _answer(self, words: list[bytes]) -> None:
        server, db = self.server, self.db
        try:
            while server.closed:
                server.closed.popleft()._forget()
            db.advance(time.time() if db.clock is None else db.clock())
            try:
                reply = self._respond(words)
            except ResponseError as error:
                reply = error.with_traceback(None)
            if type(reply) is BlockedPop:
                reply.begin()
            elif reply is not pubsub.PUSHED:
                self.deliver(reply)
        except (KeyboardInterrupt, MemoryError):
            for each in server.databases().values():
                each.interrupted()
            raise
        finally:
            if db.ready or server.first.others:
                for each in server.databases().values():
                    each.serve()

    def _respond(self, words: list[bytes]) -> Any:
        try:
            command, arguments = self.look_up(words)
        except ResponseError:
            self.queue_failed = self.queue is not None
            raise
        if self.subscriptions and not self.resp3:
            pubsub.require_allowed(command.name)
        if self.queue is not None and command.name not in _NEVER_QUEUED:
            self.queue.append((command, arguments))
            return _QUEUED
        return self.run(command, arguments)

    def knows(self, name: bytes) -> bool:
        return name.upper() in _BY_NAME

    def look_up(self, words: list[bytes]) -> tuple[Command, list[bytes]]:
        """A command and its arguments, if their number and their keys' slots will do."""
        command, arguments = _BY_NAME.get(words[0].upper()), words[1:]
        if command is None:
            raise unknown_command(words[0])
        if not command.least <= len(arguments) <= command.most or self.db.cluster:
            command.admit(arguments, self.db.cluster)
        return command, arguments

    def run(self, command: Command, arguments: list[bytes]) -> Any:
        if command.name in SESSION_COMMANDS:
            return command.run(self, *arguments)
        reply = command.run(self.db, *arguments)
        shape = SHAPES.get(command.name)
        return reply if shape is None else shape(reply, arguments, self.resp3)

    def atomically(self, work: Callable[[], Any]) -> Any:
        """Do a transaction's or a script's work, which Ctrl-C does not cut short."""
        was_atomic, self.atomic = self.atomic, True
        try:
            return self.db.shield.call(work)
        finally:
            self.atomic = was_atomic

    def database(self, number: int) -> Keyspace:
        """Another database, at the instant of this command."""
        db = self.server.first.database(number)
        if number and db.cluster:
            raise ResponseError("SELECT is not allowed in cluster mode")
        db.advance(self.db.instant)
        return db

    def reset(self) -> None:
        """Drop any transaction, watch and subscription."""
        self.queue, self.queue_failed, self.watches = None, False, []
        for kind, names in list(self.subscriptions.items()):
            for name in list(names):
                pubsub.leave(self, kind, name)

    def _forget(self) -> None:
        self.server.sessions.pop(self.id, None)
        self.reset()
        self._unblock()

    def _unblock(self) -> None:
        if self.blocked:
            self.blocked.finish(None)
