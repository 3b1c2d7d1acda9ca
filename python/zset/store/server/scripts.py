"""EVAL and SCRIPT."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset.extras import needing
from zset.store.arguments import parse_options, to_int, to_text
from zset.store.command import counted_keys
from zset.store.errors import ResponseError, unsupported, wrong_arity
from zset.store.server.resp import OK, CodedError
from zset.store.server.table import session_command

if TYPE_CHECKING:
    from zset.store.server.interpreter import Interpreter
    from zset.store.server.session import Session


def _interpreter(session: Session) -> Interpreter:
    if session.server.interpreter is None:
        with needing("lupa", "a script on a Store", "lua"):
            from zset.store.server.interpreter import Interpreter
        session.server.interpreter = Interpreter()
    return session.server.interpreter


def _enter_eval(name: str, by_digest: bool, read_only: bool) -> None:
    @session_command(keys=lambda words: counted_keys(words[1:]), name=name)
    def run(session: Session, script: bytes, numkeys: bytes, *words: bytes) -> Any:
        count, lua = to_int(numkeys), _interpreter(session)
        if count > len(words):
            raise ResponseError("Number of keys can't be greater than number of args")
        if count < 0:
            raise ResponseError("Number of keys can't be negative")
        digest = script.lower() if by_digest else lua.load(script, pinned=False)
        if digest not in lua.scripts:
            raise CodedError("NOSCRIPT No matching script. Please use EVAL.")
        keys, arguments = words[:count], words[count:]
        return session.atomically(lambda: lua.run(session, digest, keys, arguments, read_only))


_enter_eval("EVAL", by_digest=False, read_only=False)
_enter_eval("EVAL_RO", by_digest=False, read_only=True)
_enter_eval("EVALSHA", by_digest=True, read_only=False)
_enter_eval("EVALSHA_RO", by_digest=True, read_only=True)


@session_command()
def SCRIPT(session: Session, subcommand: bytes, *words: bytes) -> Any:
    asked = to_text(subcommand).upper()
    if asked == "LOAD" and len(words) == 1:
        return _interpreter(session).load(words[0], pinned=True)
    if asked == "EXISTS" and words:
        return [digest.lower() in _interpreter(session).scripts for digest in words]
    if asked == "FLUSH" and len(words) < 2:
        parse_options(words, {b"ASYNC": 0, b"SYNC": 0})
        session.server.interpreter = None
        return OK
    if asked in ("LOAD", "EXISTS", "FLUSH"):
        raise wrong_arity(f"script|{asked}")
    raise unsupported(f"SCRIPT {asked}")
