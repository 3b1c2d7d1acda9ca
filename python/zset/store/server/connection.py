"""redis-py's blocking connection, with a session in place of its socket."""

from __future__ import annotations

import threading
from typing import Any

import redis
from redis._parsers import _RESP3Parser

from zset.store.server.link import NOWHERE, Receiver, Sender, bound, send, with_defaults
from zset.store.server.server import Server
from zset.store.server.session import Session


class _Socket:
    """What redis-py asks of a socket. The reader closes the session."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def sendall(self, words: Any) -> None:
        send(self.session, words)

    def close(self, *arguments: Any) -> None:
        pass

    shutdown = settimeout = close


class _Reader(Receiver, _RESP3Parser):
    def on_connect(self, connection: Any) -> None:
        self.session, self.encoder = connection._sock.session, connection.encoder
        self._timeout = connection.socket_timeout

    def can_read(self, timeout: float | None = 0) -> bool:
        session = self.session
        if timeout == 0:
            return self._has_reply(session)
        while not self._has_reply(session):
            if not self._wait(session, timeout):
                return False
        return True

    def _wait(self, session: Any, timeout: float | None) -> bool:
        """Until something happens to the session, or False once `timeout` has passed."""
        rung, blocking = threading.Event(), session.seconds_to_block()
        pop_ends_first = blocking is not None and (timeout is None or blocking <= timeout)
        try:
            session.bell = rung.set
            if self._has_reply(session) or rung.wait(blocking if pop_ends_first else timeout):
                return True
        finally:
            session.bell = None
        if pop_ends_first:
            session.give_up()
        return pop_ends_first

    def read_response(
        self, disable_decoding: bool = False, push_request: bool = False, timeout: Any = ...
    ) -> Any:
        while True:
            session: Any = self.session
            if not (session and session.replies):
                given = timeout is None or isinstance(timeout, (int, float))
                if not self.can_read(timeout if given else self._timeout):
                    raise redis.TimeoutError("Timeout reading from the store")
            response, pushed = self._take(session, disable_decoding)
            if pushed:
                response = self.handle_push_response(response)  # type: ignore[no-untyped-call]
            if push_request or not pushed:
                return response


class Connection(Sender, redis.Connection):
    _reader_class = _Reader

    def _connect(self) -> _Socket:
        return _Socket(Session(self.server))

    def connect(self) -> None:
        if not self._sock:  # A pool calls this for each command.
            super().connect()  # type: ignore[no-untyped-call]

    def _host_error(self) -> str:
        return "a zset.Store"

    def send_command(self, *args: Any, **options: Any) -> None:
        if self.health_check_interval or not self._sock:
            check_health = options.get("check_health", True)
            self.send_packed_command(self.pack_command(*args), check_health)  # type: ignore[no-untyped-call]
            return
        [words] = self.pack_command(*args)
        try:
            send(self._parser.session, words)
        except BaseException:  # A reply may be left unread.
            self.disconnect()
            raise


def client_of(server: Server, options: dict[str, Any]) -> redis.Redis:
    """redis-py makes the pool, from its own options. It has made no connection by then."""
    options = with_defaults(options)
    single = options.pop("single_connection_client", False)
    client = redis.Redis(**options)
    client.connection_pool.connection_class = bound(Connection, server)
    if not single:
        return client
    client.auto_close_connection_pool = False
    only = redis.Redis(connection_pool=client.connection_pool, single_connection_client=True)
    only.auto_close_connection_pool = True
    return only


def pool_of(server: Server) -> redis.ConnectionPool:
    if "pool" not in server.made:
        pool = redis.ConnectionPool(bound(Connection, server), socket_timeout=None, **NOWHERE)
        server.made.setdefault("pool", pool)
    made: redis.ConnectionPool = server.made["pool"]
    return made
