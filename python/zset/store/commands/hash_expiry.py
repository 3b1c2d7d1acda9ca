"""Commands that take `FIELDS n ...`, most of them on the deadlines of a hash's fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

from zset.store.arguments import (
    Options,
    Value,
    at_least,
    encode,
    encode_all,
    parse_options,
    refuse_together,
    to_int,
    to_pairs,
)
from zset.store.command import Command, Family, Words, command
from zset.store.commands.expiry import condition_words
from zset.store.commands.hashes import field_words
from zset.store.commands.times import (
    TIME_OPTIONS,
    UNITS,
    Duration,
    Moment,
    allows,
    expiry_words,
    in_milliseconds,
    in_seconds,
    to_deadline,
)
from zset.store.containers import Hash
from zset.store.errors import DataError, ResponseError, invalid_expiry
from zset.store.keyspace import Keyspace

LAST_DEADLINE = 2**46 - 1
NO_FIELD, NO_DEADLINE, REFUSED, DONE, DELETED = -2, -1, 0, 1, 2


def _split(words: Words, sizes: dict[bytes, int], width: int = 1) -> tuple[Options, list[bytes]]:
    """The options before FIELDS, and the words after its count, of which each field has `width`."""
    encoded = encode_all(words)
    at = next((at for at, word in enumerate(encoded) if word.upper() == b"FIELDS"), None)
    if at is None:
        raise ResponseError("Mandatory argument FIELDS is missing or not at the right position")
    if len(encoded) < at + 3:
        raise ResponseError("FIELDS requires at least numfields and one field argument")
    given = parse_options(encoded[:at], sizes)
    for group in ((*UNITS, b"KEEPTTL", b"PERSIST"), (b"FNX", b"FXX"), (b"NX", b"XX", b"GT", b"LT")):
        refuse_together(given, *group)
    count = at_least(1, encoded[at + 1], "Number of fields must be a positive integer")
    if count * width != len(encoded) - at - 2:
        raise ResponseError("The `numfields` parameter must match the number of arguments")
    return given, encoded[at + 2 :]


def _to_deadline(db: Keyspace, unit: bytes, amount: Any, name: str) -> int:
    if to_int(amount) < 0:
        raise ResponseError("invalid expire time, must be >= 0")
    deadline = to_deadline(db, unit, amount, name, 0)
    if deadline > LAST_DEADLINE:
        raise invalid_expiry(name)
    return deadline


def _deadline_in(db: Keyspace, given: Options, name: str) -> int | None:
    return next(
        (_to_deadline(db, unit, given[unit], name) for unit in UNITS if unit in given), None
    )


def _retime(db: Keyspace, fields: Hash, name: bytes, deadline: int | None) -> int:
    """Give a field a deadline, or none."""
    if name not in fields:
        return NO_FIELD
    if deadline is None:
        return DONE if fields.persist(name) else NO_DEADLINE
    if deadline <= db.now():
        fields.drop(name)
        return DELETED
    fields.expire_at(name, deadline)
    return DONE


def _commit(db: Keyspace, key: bytes, fields: Hash, outcomes: list[int]) -> list[int]:
    if max(outcomes) >= DONE:
        db.commit(key, fields)
        db.schedule_fields(key)
    return outcomes


def _setter(name: str, unit: bytes) -> Command:
    @command(3, name=name.upper())
    def run(db: Keyspace, key: Any, time: Any, *words: Any) -> list[int]:
        key = encode(key)
        fields, deadline = db.open(key, Hash), _to_deadline(db, unit, time, name)
        conditions, names = _split(words, {b"NX": 0, b"XX": 0, b"GT": 0, b"LT": 0})
        outcomes = [
            _retime(db, fields, field, deadline)
            if field not in fields or allows(conditions, fields.deadline(field), deadline)
            else REFUSED
            for field in names
        ]
        return _commit(db, key, fields, outcomes)

    return run


def _getter(name: str, unit: bytes) -> Command:
    scale, relative = UNITS[unit]

    @command(3, name=name.upper())
    def run(db: Keyspace, key: Any, *words: Any) -> list[int]:
        fields, origin = db.open(encode(key), Hash), db.now() if relative else 0

        def left(field: bytes) -> int:
            deadline = fields.deadline(field)
            if deadline is None:
                return NO_DEADLINE if field in fields else NO_FIELD
            return (deadline - origin + scale - 1) // scale

        return [left(field) for field in _split(words, {})[1]]

    return run


HEXPIRE, HTTL = _setter("hexpire", b"EX"), _getter("httl", b"EX")
HPEXPIRE, HPTTL = _setter("hpexpire", b"PX"), _getter("hpttl", b"PX")
HEXPIREAT, HEXPIRETIME = _setter("hexpireat", b"EXAT"), _getter("hexpiretime", b"EXAT")
HPEXPIREAT, HPEXPIRETIME = _setter("hpexpireat", b"PXAT"), _getter("hpexpiretime", b"PXAT")


@command(3)
def HPERSIST(db: Keyspace, key: Any, *words: Any) -> list[int]:
    key = encode(key)
    fields, names = db.open(key, Hash), _split(words, {})[1]
    return _commit(db, key, fields, [_retime(db, fields, name, None) for name in names])


def _read_and_retime(
    db: Keyspace, key: bytes, fields: Hash, names: list[bytes], deadline: int | None
) -> list[bytes | None]:
    values, outcomes = [], []
    for name in names:
        values.append(fields.get(name))
        outcomes.append(_retime(db, fields, name, deadline))
    _commit(db, key, fields, outcomes)
    return values


@command(3)
def HGETDEL(db: Keyspace, key: Any, *words: Any) -> list[bytes | None]:
    key = encode(key)
    return _read_and_retime(db, key, db.open(key, Hash), _split(words, {})[1], db.now())


@command(3)
def HGETEX(db: Keyspace, key: Any, *words: Any) -> list[bytes | None]:
    key = encode(key)
    fields = db.open(key, Hash)
    given, names = _split(words, {**TIME_OPTIONS, b"PERSIST": 0})
    if not given:
        return [fields.get(name) for name in names]
    return _read_and_retime(db, key, fields, names, _deadline_in(db, given, "hgetex"))


@command(4)
def HSETEX(db: Keyspace, key: Any, *words: Any) -> int:
    key = encode(key)
    given, pairs = _split(words, {**TIME_OPTIONS, b"KEEPTTL": 0, b"FNX": 0, b"FXX": 0}, 2)
    deadline, values = _deadline_in(db, given, "hsetex"), to_pairs(pairs)
    fields = db.open(key, Hash)
    if any((b"FNX" if name in fields else b"FXX") in given for name in values):
        return REFUSED
    for name, value in values.items():
        fields.put(name, value)
        if b"KEEPTTL" not in given:
            _retime(db, fields, name, deadline)
    return _commit(db, key, fields, [DONE])[0]


def _fields(names: Sequence[Value]) -> tuple[Any, ...]:
    return b"FIELDS", len(names), *names


class HashExpiryCommands(Family):
    def _expire_fields(
        self, command: Command, name: Value, time: Any, fields: Sequence[Value], *chosen: bool
    ) -> Any:
        if sum(chosen) > 1:
            raise ValueError("Only one of 'nx', 'xx', 'gt', 'lt' can be specified.")
        return self._run(command, (name, time, *condition_words(*chosen), *_fields(fields)))

    def hexpire(
        self,
        name: Value,
        seconds: Duration,
        *fields: Value,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Any:
        """Make fields of a hash expire in `seconds`, and return a code for each. O(m log n).

        The code is 1 if the expiry was set, 0 if a condition failed, 2 if the field was deleted at
        once, or -2 if it is absent. `nx`, `xx`, `gt` and `lt` are the conditions of `expire`.

        >>> r.hset("h", "code", 42), r.hexpire("h", 60, "code", "absent"), r.httl("h", "code")
        (1, [1, -2], [60])
        """
        return self._expire_fields(HEXPIRE, name, in_seconds(seconds), fields, nx, xx, gt, lt)

    def hpexpire(
        self,
        name: Value,
        milliseconds: Duration,
        *fields: Value,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Any:
        """Make fields of a hash expire in `milliseconds`. See `hexpire`. O(m log n).

        >>> r.hset("h", "code", 42), r.hpexpire("h", 250, "code"), r.hpttl("h", "code")
        (1, [1], [250])
        """
        time = in_milliseconds(milliseconds)
        return self._expire_fields(HPEXPIRE, name, time, fields, nx, xx, gt, lt)

    def hexpireat(
        self,
        name: Value,
        unix_time_seconds: Moment,
        *fields: Value,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Any:
        """Make fields expire at a datetime or a Unix time in seconds. See `hexpire`. O(m log n).

        >>> r.hset("h", "code", 42), r.hexpireat("h", 999, "code"), r.hgetall("h")
        (1, [2], {})
        """
        time = in_seconds(unix_time_seconds)
        return self._expire_fields(HEXPIREAT, name, time, fields, nx, xx, gt, lt)

    def hpexpireat(
        self,
        name: Value,
        unix_time_milliseconds: Moment,
        *fields: Value,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Any:
        """Make fields expire at a datetime or Unix time in milliseconds. See `hexpire`. O(m log n).

        >>> r.hset("h", "code", 42), r.hpexpireat("h", 1_000_250, "code"), r.hpttl("h", "code")
        (1, [1], [250])
        """
        time = in_milliseconds(unix_time_milliseconds)
        return self._expire_fields(HPEXPIREAT, name, time, fields, nx, xx, gt, lt)

    def hpersist(self, name: Value, *fields: Value) -> Any:
        """Remove the expiry times of fields, and return a code for each. O(m log n).

        The code is 1 if it was removed, -1 if the field had none, or -2 if the field is absent.

        >>> r.hsetex("h", "code", 42, ex=60), r.hpersist("h", "code"), r.hpersist("h", "code")
        (1, [1], [-1])
        """
        return self._run(HPERSIST, (name, *_fields(fields)))

    def httl(self, key: Value, *fields: Value) -> Any:
        """Return the seconds until each field expires, rounded up. O(m).

        A field with no expiry time gets -1, and an absent field -2.

        >>> r.hsetex("h", "code", 42, px=1200), r.httl("h", "code", "absent")
        (1, [2, -2])
        """
        return self._run(HTTL, (key, *_fields(fields)))

    def hpttl(self, key: Value, *fields: Value) -> Any:
        """Return the milliseconds until each field expires, or -1 or -2 as `httl` does. O(m).

        >>> r.hsetex("h", "code", 42, px=1200), r.hpttl("h", "code")
        (1, [1200])
        """
        return self._run(HPTTL, (key, *_fields(fields)))

    def hexpiretime(self, key: Value, *fields: Value) -> Any:
        """Return when each field expires, in Unix seconds, or -1 or -2 as `httl` does. O(m).

        >>> r.hsetex("h", "code", 42, ex=60), r.hexpiretime("h", "code")
        (1, [1060])
        """
        return self._run(HEXPIRETIME, (key, *_fields(fields)))

    def hpexpiretime(self, key: Value, *fields: Value) -> Any:
        """Return when each field expires, in Unix milliseconds, or -1 or -2 as `httl` does. O(m).

        >>> r.hsetex("h", "code", 42, px=250), r.hpexpiretime("h", "code")
        (1, [1000250])
        """
        return self._run(HPEXPIRETIME, (key, *_fields(fields)))

    def hgetdel(self, name: Value, *keys: Value) -> Any:
        """Remove fields from a hash, and return their values, with None for absent ones. O(m).

        >>> r.hset("h", "code", 42), r.hgetdel("h", "code", "absent"), r.hlen("h")
        (1, ['42', None], 0)
        """
        if not keys:
            raise DataError("'hgetdel' should have at least one key provided")
        return self._run(HGETDEL, (name, *_fields(keys)))

    def hgetex(
        self,
        name: Value,
        *keys: Value,
        ex: Duration | None = None,
        px: Duration | None = None,
        exat: Moment | None = None,
        pxat: Moment | None = None,
        persist: bool = False,
    ) -> Any:
        """Return the values of fields, and set or remove their expiry times. O(m log n).

        `ex`, `px`, `exat` and `pxat` are as for `set`. `persist` removes the expiry times.

        >>> r.hset("h", "code", 42), r.hgetex("h", "code", ex=60), r.httl("h", "code")
        (1, ['42'], [60])
        """
        if not keys:
            raise DataError("'hgetex' should have at least one key provided")
        expiry = expiry_words(ex, px, exat, pxat, "persist", persist)
        return self._run(HGETEX, (name, *expiry, *_fields(keys)))

    def hsetex(
        self,
        name: Value,
        key: Value | None = None,
        value: Value | None = None,
        mapping: Mapping[Any, Value] | None = None,
        items: Sequence[Value] | None = None,
        ex: Duration | None = None,
        px: Duration | None = None,
        exat: Moment | None = None,
        pxat: Moment | None = None,
        data_persist_option: Enum | None = None,
        keepttl: bool = False,
    ) -> Any:
        """Set fields of a hash, all with the same expiry time. O(m log n).

        The fields are given as for `hset`, and the time as for `set`. It returns 1, or 0 if nothing
        was set because the condition `data_persist_option` (FNX or FXX) failed.

        >>> r.hsetex("h", mapping={"code": 42, "tries": 0}, ex=60), r.httl("h", "code", "tries")
        (1, [60, 60])
        """
        pairs = field_words("hsetex", key, value, mapping, items)
        if len(pairs) % 2:
            raise DataError(
                "'hsetex' with odd number of items. 'items' must contain a list of key/value pairs."
            )
        expiry = expiry_words(ex, px, exat, pxat, "keepttl", keepttl)
        condition = [data_persist_option.value] if data_persist_option else []
        return self._run(HSETEX, (name, *expiry, *condition, b"FIELDS", len(pairs) // 2, *pairs))
