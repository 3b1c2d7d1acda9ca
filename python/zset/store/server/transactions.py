"""MULTI, EXEC and WATCH. The session queues what comes between."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset.store import pipeline
from zset.store.command import Command, all_keys
from zset.store.errors import ResponseError
from zset.store.server.resp import OK, CodedError
from zset.store.server.table import session_command
from zset.store.slots import require_one_slot

if TYPE_CHECKING:
    from zset.store.server.session import Session


@session_command()
def MULTI(session: Session) -> Any:
    if session.queue is not None:
        raise ResponseError("MULTI calls can not be nested")
    session.queue = []
    return OK


@session_command(1, all_keys)
def WATCH(session: Session, *keys: bytes) -> Any:
    if session.queue is not None:
        raise ResponseError("WATCH inside MULTI is not allowed")
    session.watches += pipeline.WATCH.run(session.db, *keys)
    return OK


@session_command()
def UNWATCH(session: Session) -> Any:
    session.watches = []
    return OK


def _end(session: Session, name: str) -> list[tuple[Command, list[bytes]]]:
    queue = session.queue
    if queue is None:
        raise ResponseError(f"{name} without MULTI")
    session.queue, session.queue_failed, session.watches = None, False, []
    return queue


@session_command()
def DISCARD(session: Session) -> Any:
    _end(session, "DISCARD")
    return OK


@session_command()
def EXEC(session: Session) -> Any:
    failed, watches = session.queue_failed, session.watches
    queue = _end(session, "EXEC")
    if failed:
        raise CodedError("EXECABORT Transaction discarded because of previous errors.")
    if session.db.cluster:
        require_one_slot(key for command, words in queue for key in command.keys(words))
    for db in session.server.databases().values() if watches else ():
        db.advance(session.db.instant)  # A watched key may expire in a database that was left.
    if any(watch.broken for watch in watches):
        return None
    return session.atomically(lambda: [pipeline.attempt(session.run, *one) for one in queue])
