"""What the blocking connection and the asyncio one have in common."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

from redis.exceptions import ConnectionError

from zset.store.server.resp import Push, rendered
from zset.store.server.server import Server
from zset.store.server.session import Session

T = TypeVar("T")

# An address that never resolves, so a library that copies it cannot reach a real server.
NOWHERE: dict[str, Any] = {"host": "zset.invalid", "port": 0}
CLOSED = "Connection closed by server."


def with_defaults(options: dict[str, Any]) -> dict[str, Any]:
    """A client's options, for redis-py. With no network, nothing needs a time limit by default."""
    for name in options:
        if name in (*NOWHERE, "unix_socket_path", "connection_pool") or name.startswith("ssl"):
            raise TypeError(f"a client of a Store opens no socket, so it takes no {name}=")
    return {"socket_timeout": None, **options, **NOWHERE}


def bound(connection_class: type[T], server: Server) -> type[T]:
    """The subclass that leads to one store, whatever options a library then gives it."""
    if connection_class not in server.made:
        subclass = type(connection_class.__name__, (connection_class,), {"server": server})
        server.made.setdefault(connection_class, subclass)
    made: type[T] = server.made[connection_class]
    return made


class Sender:
    """Mixed into a connection. A command is "packed" as the list of its words."""

    server: Server
    encoder: Any
    _parser: Any
    _reader_class: type

    def __init__(self, **options: Any) -> None:
        options.pop("maint_notifications_config", None)  # A store announces no maintenance.
        super().__init__(**options)

    def set_parser(self, parser_class: type) -> None:
        """There are no bytes for a parser to read."""
        self._parser = self._reader_class(socket_read_size=0)

    def pack_command(self, *args: Any) -> list[Any]:
        encoder = self.encoder
        encoding, errors = encoder.encoding, encoder.encoding_errors
        words = (args[0].encode() if isinstance(args[0], str) else args[0]).split() or [b""]
        for word in args[1:]:
            if type(word) is str:
                word = word.encode(encoding, errors)
            elif type(word) is not bytes:
                word = bytes(encoder.encode(word))
            words.append(word)
        return [words]

    def pack_commands(self, commands: Iterable[Any]) -> list[Any]:
        return [self.pack_command(*command)[0] for command in commands]


def send(session: Session | None, words: Any) -> None:
    if session is None or session.closed:
        raise ConnectionError(CLOSED)
    if type(words) is not list:
        raise TypeError("a connection to a Store takes only what its own pack_command returns")
    session.send(words)


class Receiver:
    """Mixed into a RESP3 parser, for its errors and its handlers of pushed messages."""

    session: Session | None = None
    encoder: Any
    parse_error: Any

    def on_disconnect(self) -> None:
        session, self.session = self.session, None
        if session:
            session.close()

    def _has_reply(self, session: Session | None) -> bool:
        if session and (session.replies or (session.backlog and session.has_reply())):
            return True
        if session is None or session.closed:
            raise ConnectionError(CLOSED)
        return False

    def _take(self, session: Session, disable_decoding: bool) -> tuple[Any, bool]:
        """The next reply, and whether it was pushed."""
        reply = session.replies.popleft()
        encoder = self.encoder
        if type(reply) is int or (type(reply) is bytes and not encoder.decode_responses):
            return reply, False
        text = encoder.decode if encoder.decode_responses and not disable_decoding else _as_is
        response = rendered(reply, session.resp3, text, self.parse_error)
        if isinstance(response, ConnectionError):
            raise response
        return response, type(reply) is Push and session.resp3


def _as_is(data: bytes) -> bytes:
    return data
