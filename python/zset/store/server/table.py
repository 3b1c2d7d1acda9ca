"""The commands that only a client has, and what a script needs to know of every command."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from zset.store.command import Command, KeyFinder, command, no_keys
from zset.store.errors import UnsupportedCommandError

SESSION_COMMANDS: dict[str, Command] = {}

_NOT_IN_SCRIPTS = """
AUTH CLIENT DISCARD EVAL EVALSHA EVALSHA_RO EVAL_RO EXEC HELLO MULTI PSUBSCRIBE PUNSUBSCRIBE QUIT
RESET SCRIPT SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE UNSUBSCRIBE UNWATCH WATCH
"""
_READS = """
DBSIZE ECHO EXISTS EXPIRETIME FT.AGGREGATE FT.INFO FT.SEARCH FT._LIST GEODIST GEOHASH GEOPOS
GEORADIUSBYMEMBER_RO GEORADIUS_RO GEOSEARCH GET GETRANGE HEXISTS HEXPIRETIME HGET HGETALL HKEYS HLEN
HMGET HPEXPIRETIME HPTTL HRANDFIELD HSCAN HSTRLEN HTTL HVALS INFO JSON.ARRINDEX JSON.ARRLEN
JSON.DEBUG JSON.GET JSON.MGET JSON.OBJKEYS JSON.OBJLEN JSON.RESP JSON.STRLEN JSON.TYPE KEYS LCS
LINDEX LLEN LPOS LRANGE MEMORY MGET PEXPIRETIME PING PTTL PUBSUB RANDOMKEY SCAN SCARD SDIFF SELECT
SINTER SINTERCARD SISMEMBER SMEMBERS SMISMEMBER SORT_RO SRANDMEMBER SSCAN STRLEN SUBSTR SUNION TIME
TOUCH TS.GET TS.INFO TS.MGET TS.MRANGE TS.MREVRANGE TS.QUERYINDEX TS.RANGE TS.REVRANGE TTL TYPE XLEN
XRANGE XREAD XREVRANGE ZCARD ZCOUNT ZDIFF ZINTER ZINTERCARD ZLEXCOUNT ZMSCORE ZRANDMEMBER ZRANGE
ZRANGEBYLEX ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE
ZUNION
"""
NOT_IN_SCRIPTS, READS = frozenset(_NOT_IN_SCRIPTS.split()), frozenset(_READS.split())

# The commands that are left out on purpose, by how their names start.
_LEFT_OUT = {
    ("X",): "streams other than capped logs",
    ("PF",): "HyperLogLog",
    ("BIT", "GETBIT", "SETBIT"): "bit commands",
    ("FCALL", "FUNCTION"): "functions, only scripts",
}


def session_command(
    more: int = 0, keys: KeyFinder = no_keys, name: str = ""
) -> Callable[[Callable[..., Any]], Command]:
    """As `command`, for a function that takes a session and bytes, and returns a RESP reply."""
    return command(more, keys, None, name, SESSION_COMMANDS)


def unknown_command(word: bytes) -> UnsupportedCommandError:
    name = word[:128].decode(errors="replace")
    kinds = [kind for starts, kind in _LEFT_OUT.items() if name.upper().startswith(starts)]
    reason = f", which has no {kinds[0]}" if kinds else ""
    return UnsupportedCommandError(
        f"unknown command '{name}': it is not supported by zset.Store{reason}"
    )
