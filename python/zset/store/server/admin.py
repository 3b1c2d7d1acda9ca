"""Commands on the connection and about the server: the handshake, CLIENT, MEMORY and INFO."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from zset.store.arguments import parse_options, to_choice, to_int, to_text
from zset.store.containers import size_of
from zset.store.errors import SYNTAX, ResponseError, unsupported, wrong_arity
from zset.store.server.resp import OK, CodedError, Status
from zset.store.server.table import session_command

if TYPE_CHECKING:
    from zset.store.server.session import Session

VERSION = "8.8.0"  # Of the Redis whose behaviour the Store follows.
_MODULES = "ReJSON", "search", "timeseries"
_MODULE_VERSION = 80800
_IS_NAME = re.compile(rb"[!-~]*").fullmatch


@session_command()
def PING(session: Session, *words: bytes) -> Any:
    if len(words) > 1:
        raise wrong_arity("ping")
    if session.subscriptions and not session.resp3:
        return [b"pong", words[0] if words else b""]
    return words[0] if words else Status(b"PONG")


@session_command(1)
def AUTH(session: Session, *words: bytes) -> Any:
    """As on a server with no password, whose one user is let in with any."""
    if len(words) > 2:
        raise ResponseError(SYNTAX)
    if len(words) == 1:
        raise ResponseError(
            "AUTH <password> called without any password configured for the default user. "
            "Are you sure your configuration is correct?"
        )
    if words[0] != b"default":
        raise CodedError("WRONGPASS invalid username-password pair or user is disabled.")
    return OK


@session_command()
def HELLO(session: Session, *words: bytes) -> Any:
    protocol = 3 if session.resp3 else 2
    if words:
        protocol = to_int(words[0], "Protocol version is not an integer or out of range")
    if protocol not in (2, 3):
        raise CodedError("NOPROTO unsupported protocol version")
    given = parse_options(words[1:], {b"AUTH": 2, b"SETNAME": 1})
    if b"AUTH" in given:
        AUTH.run(session, *given[b"AUTH"])
    if b"SETNAME" in given:
        _set_name(session, given[b"SETNAME"])
    session.resp3 = protocol == 3
    return {
        "server": "redis",
        "version": VERSION,
        "proto": protocol,
        "id": session.id,
        "mode": "standalone",
        "role": "master",
        "modules": [{"name": name, "ver": _MODULE_VERSION} for name in _MODULES],
    }


@session_command()
def RESET(session: Session) -> Any:
    session.reset()
    session.db, session.number, session.resp3 = session.database(0), 0, False
    session.about[b"name"] = b""
    return Status(b"RESET")


@session_command()
def QUIT(session: Session, *words: bytes) -> Any:
    session.close()
    return OK


def _set_name(session: Session, name: bytes) -> Any:
    if not _IS_NAME(name):
        raise ResponseError("Client names cannot contain spaces, newlines or special characters.")
    session.about[b"name"] = name
    return OK


def _set_info(session: Session, attribute: bytes, value: bytes) -> Any:
    name = to_choice(attribute, b"LIB-NAME", b"LIB-VER").lower()
    if not _IS_NAME(value):
        raise ResponseError(
            f"{name.decode()} cannot contain spaces, newlines or special characters."
        )
    session.about[name] = value
    return OK


def _describe(session: Session) -> bytes:
    about = b" ".join(b"%b=%b" % pair for pair in session.about.items())
    numbers = session.id, session.id, session.number, 3 if session.resp3 else 2
    return b"id=%d addr=zset.invalid:%d db=%d resp=%d %b\n" % (*numbers, about)


# Each subcommand's function, and its number of arguments.
_CLIENT: dict[bytes, tuple[Callable[..., Any], int]] = {
    b"ID": (lambda session: session.id, 0),
    b"GETNAME": (lambda session: session.about[b"name"] or None, 0),
    b"SETNAME": (_set_name, 1),
    b"SETINFO": (_set_info, 2),
    b"INFO": (_describe, 0),
    b"LIST": (lambda session: b"".join(map(_describe, session.server.sessions.values())), 0),
}


@session_command()
def CLIENT(session: Session, subcommand: bytes, *words: bytes) -> Any:
    if subcommand.upper() not in _CLIENT or (subcommand.upper() == b"LIST" and words):
        raise unsupported(" ".join(["CLIENT", *map(to_text, (subcommand, *words[:1]))]))
    run, count = _CLIENT[subcommand.upper()]
    if len(words) != count:
        raise wrong_arity(f"client|{to_text(subcommand)}")
    return run(session, *words)


@session_command(keys=lambda words: words[1:2])
def MEMORY(session: Session, subcommand: bytes, *words: bytes) -> int | None:
    """Every member is measured, however few SAMPLES would have done."""
    if subcommand.upper() != b"USAGE":
        raise unsupported(f"MEMORY {to_text(subcommand)}")
    if not words:
        raise wrong_arity("memory|usage")
    to_int(parse_options(words[1:], {b"SAMPLES": 1}).get(b"SAMPLES", 0))
    return size_of(session.db.values.get(words[0])) or None


def _keyspace(session: Session) -> list[str]:
    used = {number: session.database(number) for number in sorted(session.server.databases())}
    return [
        f"db{number}:keys={len(db.values)},expires={len(db.deadlines)}"
        for number, db in used.items()
        if db.values
    ]


def _clients(session: Session) -> list[str]:
    sessions = session.server.sessions.values()
    return [
        f"connected_clients:{len(sessions)}",
        f"blocked_clients:{sum(one.blocked is not None for one in sessions)}",
        f"pubsub_clients:{sum(bool(one.subscriptions) for one in sessions)}",
    ]


_SECTIONS: dict[str, Callable[[Session], list[str]]] = {
    "server": lambda session: [
        f"redis_version:{VERSION}",
        "redis_mode:standalone",
        f"arch_bits:{8 * struct.calcsize('P')}",
        f"process_id:{os.getpid()}",
    ],
    "clients": _clients,
    "memory": lambda session: [
        f"used_memory:{session.server.first.measure()}",
        "maxmemory:0",
        "maxmemory_policy:noeviction",
    ],
    "persistence": lambda session: ["loading:0", "aof_enabled:0"],
    "stats": lambda session: ["evicted_keys:0"],
    "replication": lambda session: ["role:master", "connected_slaves:0"],
    "modules": lambda session: [f"module:name={name},ver={_MODULE_VERSION}" for name in _MODULES],
    "search": lambda session: [f"search_number_of_indexes:{len(session.server.first.indexes)}"],
    "cluster": lambda session: ["cluster_enabled:0"],
    "keyspace": _keyspace,
}


@session_command()
def INFO(session: Session, *words: bytes) -> str:
    asked = {to_text(word).lower() for word in words}
    every = not asked or asked & {"all", "default", "everything"}
    return "\r\n".join(
        "\r\n".join([f"# {name.title()}", *lines(session), ""])
        for name, lines in _SECTIONS.items()
        if every or name in asked
    )
