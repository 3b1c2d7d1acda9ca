"""Capped streams, in which rq keeps its jobs' results. No other use of streams is supported."""

from __future__ import annotations

import re
from bisect import bisect_left
from typing import TYPE_CHECKING, Any

from zset.store.arguments import at_least, parse_options, to_int
from zset.store.command import Words, first_key
from zset.store.errors import SYNTAX, ResponseError, unsupported, wrong_arity
from zset.store.server.blocking import BlockedPop
from zset.store.server.table import session_command
from zset.store.stream import ID, Stream, from_entry, to_entry

if TYPE_CHECKING:
    from zset.store.server.session import Session

_LAST = 2**64 - 1  # Of either half of an id. Here an id is one integer of 128 bits.
_IS_ID = re.compile(rb"(\d{1,20})(?:-(\d{1,20}))?").fullmatch


def _to_id(word: bytes, sequence: int = 0) -> int:
    match = _IS_ID(word)
    if not match or max(int(match[1]), int(match[2] or 0)) > _LAST:
        raise ResponseError("Invalid stream ID specified as stream command argument")
    return int(match[1]) << 64 | int(match[2] or sequence)


def _id_of(entry: bytes) -> int:
    return int.from_bytes(entry[: ID.size], "big")


def _last_id(stream: Stream) -> int:
    return _id_of(stream.cells[-1]) if stream else 0


def _between(stream: Stream, low: int, high: int) -> list[bytes]:
    cells = stream.cells
    start, stop = (bisect_left(cells, id, stream.start, key=_id_of) for id in (low, high + 1))
    return cells[start:stop]


@session_command(3, first_key)
def XADD(session: Session, key: bytes, *words: bytes) -> bytes:
    rest = words[2:] if words[1] in (b"~", b"=") else words[1:]
    if words[0].upper() != b"MAXLEN" or rest[1:2] != (b"*",) or to_int(rest[0]) < 1:
        raise unsupported("any use of streams other than XADD key MAXLEN count * ...")
    if len(rest) % 2 or len(rest) < 4:
        raise wrong_arity("xadd")
    db, stream = session.db, session.db.open(key, Stream)
    id = max(db.now() << 64, _last_id(stream) + 1)
    stream.push(False, [to_entry(id.to_bytes(ID.size, "big"), rest[2:])])
    stream.take(True, max(len(stream) - to_int(rest[0]), 0))
    db.commit(key, stream)
    return b"%d-%d" % divmod(id, 2**64)


@session_command(keys=first_key)
def XLEN(session: Session, key: bytes) -> int:
    return len(session.db.open(key, Stream))


def _to_end(word: bytes, is_high: bool) -> int:
    if word in (b"-", b"+"):
        return 0 if word == b"-" else 2**128 - 1
    id = _to_id(word.removeprefix(b"("), _LAST if is_high else 0)
    return id + (-1 if is_high else 1) * word.startswith(b"(")


def _range(session: Session, key: bytes, low: bytes, high: bytes, words: Words, step: int) -> Any:
    ends, given = (_to_end(low, False), _to_end(high, True)), parse_options(words, {b"COUNT": 1})
    count = max(to_int(given[b"COUNT"]), 0) if given else None
    return [*map(from_entry, _between(session.db.open(key, Stream), *ends)[::step][:count])]


@session_command(keys=first_key)
def XRANGE(session: Session, key: bytes, low: bytes, high: bytes, *words: bytes) -> Any:
    return _range(session, key, low, high, words, 1)


@session_command(keys=first_key)
def XREVRANGE(session: Session, key: bytes, high: bytes, low: bytes, *words: bytes) -> Any:
    return _range(session, key, low, high, words, -1)


def _split(words: Words) -> tuple[Words, Words, Words]:
    """XREAD's options, keys and ids."""
    at = next((at for at in range(0, len(words), 2) if words[at].upper() == b"STREAMS"), len(words))
    count, odd = divmod(len(words) - at - 1, 2)
    if count < 1 or odd:
        raise ResponseError(SYNTAX)
    return words[:at], words[at + 1 : -count], words[-count:]


@session_command(3, lambda words: _split(words)[1])
def XREAD(session: Session, *words: bytes) -> Any:
    db, (options, keys, ids) = session.db, _split(words)
    given = parse_options(options, {b"COUNT": 1, b"BLOCK": 1})
    count = max(to_int(given.get(b"COUNT", 0)), 0) or None
    milliseconds = at_least(0, given.get(b"BLOCK", 0), "timeout is negative")
    seen = {
        key: _last_id(db.open(key, Stream)) if id == b"$" else _to_id(id)
        for key, id in zip(keys, ids)
    }

    def read(*keys: bytes) -> Any:
        found = {key: _between(db.open(key, Stream), seen[key] + 1, 2**128)[:count] for key in keys}
        pairs = [(key, [*map(from_entry, entries)]) for key, entries in found.items() if entries]
        return (dict(pairs) if session.resp3 else pairs) or None

    reply = read(*keys)
    if reply or b"BLOCK" not in given or session.atomic:
        return reply
    return BlockedPop(session, keys, Stream, read, milliseconds / 1000)
