"""Commands on numbered databases."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset.store.arguments import to_int
from zset.store.command import first_key, two_keys
from zset.store.commands import keys
from zset.store.errors import ResponseError
from zset.store.server.resp import OK
from zset.store.server.table import session_command

if TYPE_CHECKING:
    from zset.store.server.session import Session


@session_command()
def SELECT(session: Session, word: bytes) -> Any:
    number = to_int(word)
    session.db, session.number = session.database(number), number
    return OK


@session_command(keys=first_key)
def MOVE(session: Session, key: bytes, number: bytes) -> bool:
    db, other = session.db, session.database(to_int(number))
    if other is db:
        raise ResponseError("source and destination objects are the same")
    if key not in db.values or key in other.values:
        return False
    other.arrive(key, db.values[key], db.deadlines.get(key))
    return db.delete(key)


@session_command(keys=two_keys)
def COPY(session: Session, source: bytes, target: bytes, *words: bytes) -> bool:
    return keys.copy_key(session.db, session.database, source, target, *words)


@session_command()
def SWAPDB(session: Session, first: bytes, second: bytes) -> Any:
    numbers = to_int(first, "invalid first DB index"), to_int(second, "invalid second DB index")
    one, other = map(session.database, numbers)
    if one is not other:
        one.shield.call(one.swap, other)
    return OK


@session_command()
def FLUSHALL(session: Session, *words: bytes) -> Any:
    keys.FLUSHALL.run(session.server.first, *words)
    return OK
