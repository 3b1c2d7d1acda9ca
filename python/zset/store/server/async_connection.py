"""redis-py's asyncio connection, with a session in place of its streams."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import Any

import redis.asyncio
from redis._parsers import _AsyncRESP3Parser

from zset.store.server.link import Receiver, Sender, bound, send, with_defaults
from zset.store.server.server import Server
from zset.store.server.session import Session


class _Reader(Receiver, _AsyncRESP3Parser):
    def on_connect(self, connection: Any) -> None:
        self.encoder = connection.encoder

    async def can_read(self) -> bool:
        return self._has_reply(self.session)

    can_read_destructive = can_read  # Its name before redis-py 8.

    async def _wait(self, session: Any) -> None:
        """Until something happens to the session. The connection applies any time limit."""
        loop = asyncio.get_running_loop()
        rung = asyncio.Event()

        def ring() -> None:
            with suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(rung.set)

        seconds = session.seconds_to_block()
        timer = None if seconds is None else loop.call_later(seconds, session.give_up)
        try:
            session.bell = ring
            if not self._has_reply(session):
                await rung.wait()
        finally:
            session.bell = None
            if timer:
                timer.cancel()

    async def read_response(
        self, disable_decoding: bool = False, push_request: bool = False
    ) -> Any:
        while True:
            session: Any = self.session
            while not self._has_reply(session):
                await self._wait(session)
            response, pushed = self._take(session, disable_decoding)
            if pushed:
                response = await self.handle_push_response(response)  # type: ignore[no-untyped-call]
            if push_request or not pushed:
                return response


class Connection(Sender, redis.asyncio.Connection):
    _reader_class = _Reader

    def __del__(self, _warnings: Any = None) -> None:
        if hasattr(self, "_parser"):
            self._parser.on_disconnect()

    @property
    def is_connected(self) -> bool:
        return self._parser.session is not None

    async def _connect(self) -> None:
        self._parser.session = Session(self.server)

    async def send_packed_command(self, command: Any, check_health: bool = True) -> None:
        if not self.is_connected:
            await self.connect_check_health(check_health=False)
        if check_health:
            await self.check_health()  # type: ignore[no-untyped-call]
        try:
            await asyncio.sleep(0)  # Or a task that polls the store would keep out every other.
            for words in command:
                send(self._parser.session, words)
        except BaseException:
            await self.disconnect(nowait=True)
            raise


def client_of(server: Server, options: dict[str, Any]) -> redis.asyncio.Redis:
    """redis-py makes the pool, from its own options. It has made no connection by then."""
    client = redis.asyncio.Redis(**with_defaults(options))
    client.connection_pool.connection_class = bound(Connection, server)
    return client
