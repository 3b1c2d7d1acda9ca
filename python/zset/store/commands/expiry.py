"""Commands on the deadlines of keys."""

from __future__ import annotations

from typing import Any

from zset.store.arguments import INT_MIN, Value, encode, flags, to_text
from zset.store.command import Command, Family, command
from zset.store.commands.times import (
    UNITS,
    Duration,
    Moment,
    allows,
    in_milliseconds,
    in_seconds,
    to_deadline,
)
from zset.store.errors import ResponseError
from zset.store.keyspace import Keyspace


def _to_conditions(words: tuple[Any, ...]) -> set[bytes]:
    for word in words:
        if encode(word).upper() not in (b"NX", b"XX", b"GT", b"LT"):
            raise ResponseError(f"Unsupported option {to_text(word)}")
    conditions = {encode(word).upper() for word in words}
    if b"NX" in conditions and len(conditions) > 1:
        raise ResponseError("NX and XX, GT or LT options at the same time are not compatible")
    if conditions >= {b"GT", b"LT"}:
        raise ResponseError("GT and LT options at the same time are not compatible")
    return conditions


def _setter(name: str, unit: bytes) -> Command:
    @command(name=name.upper())
    def run(db: Keyspace, key: Any, time: Any, *words: Any) -> bool:
        key, conditions = encode(key), _to_conditions(words) if words else ()
        deadline = to_deadline(db, unit, time, name, INT_MIN)
        if key not in db.values or (
            words and not allows(conditions, db.deadlines.get(key), deadline)
        ):
            return False
        db.expire_at(key, deadline)
        return True

    return run


def _getter(name: str, unit: bytes) -> Command:
    scale, relative = UNITS[unit]

    @command(name=name.upper())
    def run(db: Keyspace, key: Any) -> int:
        key = encode(key)
        deadline: int | None = db.deadlines.get(key)
        if deadline is None:
            return -1 if key in db.values else -2
        return (deadline - (db.now() if relative else 0) + scale // 2) // scale

    return run


EXPIRE, TTL = _setter("expire", b"EX"), _getter("ttl", b"EX")
PEXPIRE, PTTL = _setter("pexpire", b"PX"), _getter("pttl", b"PX")
EXPIREAT, EXPIRETIME = _setter("expireat", b"EXAT"), _getter("expiretime", b"EXAT")
PEXPIREAT, PEXPIRETIME = _setter("pexpireat", b"PXAT"), _getter("pexpiretime", b"PXAT")


@command()
def PERSIST(db: Keyspace, key: Any) -> bool:
    return db.persist(encode(key))


def condition_words(nx: bool, xx: bool, gt: bool, lt: bool) -> list[bytes]:
    return flags(nx=nx, xx=xx, gt=gt, lt=lt) if nx or xx or gt or lt else []


class ExpiryCommands(Family):
    def expire(
        self,
        name: Value,
        time: Duration,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Any:
        """Make a key expire in `time` seconds, and return whether the expiry was set. O(log e).

        `time` is an int or a timedelta. With `nx` it is set only if the key has no expiry time, and
        with `xx` only if it has one. With `gt` it is set only if it is later than the old one, and
        with `lt` only if it is earlier.

        >>> r.set("a", 1), r.expire("a", 60), r.expire("a", 30, gt=True), r.ttl("a")
        (True, True, False, 60)
        """
        return self._run(EXPIRE, (name, in_seconds(time), *condition_words(nx, xx, gt, lt)))

    def pexpire(
        self,
        name: Value,
        time: Duration,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Any:
        """Make a key expire in `time` milliseconds. Otherwise like `expire`. O(log e).

        >>> r.set("a", 1), r.pexpire("a", 1500), r.pttl("a")
        (True, True, 1500)
        """
        return self._run(PEXPIRE, (name, in_milliseconds(time), *condition_words(nx, xx, gt, lt)))

    def expireat(
        self,
        name: Value,
        when: Moment,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Any:
        """Make a key expire at a datetime or a Unix time in seconds. O(log e).

        A time in the past deletes the key. The options and the result are those of `expire`.

        >>> r.set("a", 1), r.expireat("a", 999), r.get("a")
        (True, True, None)
        """
        return self._run(EXPIREAT, (name, in_seconds(when), *condition_words(nx, xx, gt, lt)))

    def pexpireat(
        self,
        name: Value,
        when: Moment,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Any:
        """Make a key expire at a datetime or a Unix time in milliseconds. See `expire`. O(log e).

        >>> r.set("a", 1), r.pexpireat("a", 1_000_250), r.pttl("a")
        (True, True, 250)
        """
        return self._run(PEXPIREAT, (name, in_milliseconds(when), *condition_words(nx, xx, gt, lt)))

    def ttl(self, name: Value) -> Any:
        """Return the seconds until a key expires, rounded. O(1).

        It returns -1 if the key has no expiry time, and -2 if the key is absent.

        >>> r.set("a", 1, ex=60), r.ttl("a"), r.ttl("absent")
        (True, 60, -2)
        """
        return self._run(TTL, (name,))

    def pttl(self, name: Value) -> Any:
        """Return the milliseconds until a key expires, or -1 or -2 as `ttl` does. O(1).

        >>> r.set("a", 1, ex=60), r.pttl("a")
        (True, 60000)
        """
        return self._run(PTTL, (name,))

    def expiretime(self, key: Value) -> Any:
        """Return when a key expires, in Unix seconds, or -1 or -2 as `ttl` does. O(1).

        >>> r.set("a", 1, ex=60), r.expiretime("a")
        (True, 1060)
        """
        return self._run(EXPIRETIME, (key,))

    def pexpiretime(self, key: Value) -> Any:
        """Return when a key expires, in Unix milliseconds, or -1 or -2 as `ttl` does. O(1).

        >>> r.set("a", 1, px=250), r.pexpiretime("a")
        (True, 1000250)
        """
        return self._run(PEXPIRETIME, (key,))

    def persist(self, name: Value) -> Any:
        """Remove a key's expiry time, and return whether it had one. O(log e).

        >>> r.set("a", 1, ex=60), r.persist("a"), r.ttl("a")
        (True, True, -1)
        """
        return self._run(PERSIST, (name,))
