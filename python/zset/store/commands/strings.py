"""Commands on strings."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import Any

from zset.store.arguments import (
    Options,
    Value,
    Values,
    at_least,
    encode,
    encode_all,
    flags,
    flattened,
    listed,
    named,
    parse_options,
    refuse_together,
    to_int,
    to_pairs,
)
from zset.store.command import Command, Family, Words, all_keys, command, counted_keys, two_keys
from zset.store.commands.subsequence import common_runs
from zset.store.commands.times import (
    TIME_OPTIONS,
    UNITS,
    Duration,
    Moment,
    deadline_in,
    expiry_words,
    in_milliseconds,
    in_seconds,
    to_deadline,
)
from zset.store.containers import TYPE_NAMES
from zset.store.errors import DataError, ResponseError, unsupported, wrong_arity
from zset.store.keyspace import MAX_LENGTH, TOO_LONG, Keyspace

_COMPARISONS = {b"IFEQ": 1, b"IFNE": 1, b"IFDEQ": 1, b"IFDNE": 1}
_MSETEX_OPTIONS = {**TIME_OPTIONS, b"KEEPTTL": 0, b"NX": 0, b"XX": 0}
_SET_OPTIONS = {**_MSETEX_OPTIONS, **_COMPARISONS, b"GET": 0}
_UNCONDITIONAL = {*TIME_OPTIONS, b"KEEPTTL", b"GET"}


@command()
def GET(db: Keyspace, key: Any) -> bytes | None:
    return db.string(encode(key))


def _write_options(words: Words, sizes: dict[bytes, int]) -> Options:
    given = parse_options(words, sizes)
    if len(given) > 1:
        refuse_together(given, *TIME_OPTIONS, b"KEEPTTL", b"PERSIST")
        refuse_together(given, *_COMPARISONS, b"NX", b"XX")
    return given


def _meets(db: Keyspace, key: bytes, given: Options) -> bool:
    if b"IFDEQ" in given or b"IFDNE" in given:
        raise unsupported("comparing by digest")
    if b"IFEQ" in given:
        return encode(given[b"IFEQ"]) == db.string(key)
    if b"IFNE" in given:
        return encode(given[b"IFNE"]) != db.string(key)
    return (b"NX" if key in db.values else b"XX") not in given


@command()
def SET(db: Keyspace, key: Any, value: Any, *words: Any) -> bytes | bool | None:
    key, value = encode(key), encode(value)
    if not words:
        db.replace(key, value)
        return True
    if len(words) == 2 and type(words[0]) is bytes and words[0] in UNITS:
        db.replace(key, value, to_deadline(db, words[0], words[1], "set"))
        return True
    given = _write_options(words, _SET_OPTIONS)
    deadline = deadline_in(db, given, "set")
    old = db.string(key) if b"GET" in given else None
    if not (_UNCONDITIONAL.issuperset(given) or _meets(db, key, given)):
        return old
    if b"KEEPTTL" in given:
        db.put(key, value)
    else:
        db.replace(key, value, deadline)
    return old if b"GET" in given else True


@command()
def SETNX(db: Keyspace, key: Any, value: Any) -> bool:
    return bool(SET.run(db, key, value, b"NX"))


@command()
def SETEX(db: Keyspace, key: Any, time: Any, value: Any) -> bool:
    db.replace(encode(key), encode(value), to_deadline(db, b"EX", time, "setex"))
    return True


@command()
def PSETEX(db: Keyspace, key: Any, time: Any, value: Any) -> bool:
    db.replace(encode(key), encode(value), to_deadline(db, b"PX", time, "psetex"))
    return True


@command()
def GETSET(db: Keyspace, key: Any, value: Any) -> bytes | None:
    key = encode(key)
    old = db.string(key)
    db.replace(key, encode(value))
    return old


@command()
def GETDEL(db: Keyspace, key: Any) -> bytes | None:
    key = encode(key)
    old = db.string(key)
    db.delete(key)
    return old


@command()
def GETEX(db: Keyspace, key: Any, *words: Any) -> bytes | None:
    key, given = encode(key), _write_options(encode_all(words), {**TIME_OPTIONS, b"PERSIST": 0})
    value = db.string(key)
    if value is not None and given:
        deadline = deadline_in(db, given, "getex")
        if deadline is None:
            db.persist(key)
        else:
            db.expire_at(key, deadline)
    return value


@command()
def DELEX(db: Keyspace, key: Any, *words: Any) -> int:
    key, arguments = encode(key), encode_all(words)
    if len(words) not in (0, 2):
        raise wrong_arity("delex")
    if words and key in db.values:
        if TYPE_NAMES[type(db.values[key])] != b"string":
            raise ResponseError("Key should be of string type if conditions are specified")
        if not _meets(db, key, parse_options(arguments, _COMPARISONS)):
            return 0
    return int(db.delete(key))


@command(1, all_keys)
def MGET(db: Keyspace, *keys: Any) -> list[bytes | None]:
    return [
        value if type(value) is bytes else bytes(value) if type(value) is bytearray else None
        for value in map(db.values.get, encode_all(keys))
    ]


def _set_all(db: Keyspace, name: str, words: Words, given: Options) -> bool:
    if len(words) % 2:
        raise wrong_arity(name)
    values, deadline = to_pairs(words), deadline_in(db, given, name)
    if max(map(len, values)) > MAX_LENGTH:
        raise ResponseError(TOO_LONG)
    if given and not all(_meets(db, key, given) for key in values):
        return False
    for key, value in values.items():
        db.replace(key, value, db.deadlines.get(key) if b"KEEPTTL" in given else deadline)
    return True


@command(2, lambda words: words[::2])
def MSET(db: Keyspace, *words: Any) -> bool:
    return _set_all(db, "mset", words, {})


@command(2, MSET.keys)
def MSETNX(db: Keyspace, *words: Any) -> bool:
    return _set_all(db, "msetnx", words, {b"NX": True})


@command(2, lambda words: counted_keys([words[0], *words[1::2]]))
def MSETEX(db: Keyspace, count: Any, *words: Any) -> int:
    end = 2 * at_least(1, count, "invalid numkeys value")
    if end > len(words):
        raise ResponseError("wrong number of key-value pairs")
    return int(_set_all(db, "msetex", words[:end], _write_options(words[end:], _MSETEX_OPTIONS)))


@command()
def STRLEN(db: Keyspace, key: Any) -> int:
    return len(db.buffer(encode(key)))


def _substring(db: Keyspace, key: Any, start: Any, end: Any) -> bytes:
    first, last = to_int(start), to_int(end)
    text = db.buffer(encode(key))
    if last < first < 0:
        return b""
    return bytes(text[first : (last if last >= 0 else max(last + len(text), 0)) + 1])


GETRANGE = command(name="GETRANGE")(_substring)
SUBSTR = command(name="SUBSTR")(_substring)


def _overwrite(db: Keyspace, key: bytes, text: bytes | bytearray, at: int, part: bytes) -> int:
    """In place, so that a string built piece by piece takes linear time."""
    if at + len(part) > MAX_LENGTH:
        raise ResponseError(TOO_LONG)
    if type(text) is not bytearray:
        text = bytearray(text)
    if at > len(text):
        text += bytes(at - len(text))
    text[at : at + len(part)] = part
    db.put(key, text)
    return len(text)


@command()
def APPEND(db: Keyspace, key: Any, value: Any) -> int:
    key = encode(key)
    text = db.buffer(key)
    return _overwrite(db, key, text, len(text), encode(value))


@command()
def SETRANGE(db: Keyspace, key: Any, offset: Any, value: Any) -> int:
    key, offset, value = encode(key), to_int(offset), encode(value)
    if offset < 0:
        raise ResponseError("offset is out of range")
    text = db.buffer(key)
    return _overwrite(db, key, text, offset, value) if value else len(text)


@command(keys=two_keys)
def LCS(db: Keyspace, first: Any, second: Any, *words: Any) -> Any:
    try:
        a, b = db.string(encode(first)) or b"", db.string(encode(second)) or b""
    except ResponseError:
        raise ResponseError("The specified keys must contain string values") from None
    given = parse_options(words, {b"LEN": 0, b"IDX": 0, b"MINMATCHLEN": 1, b"WITHMATCHLEN": 0})
    shortest = to_int(given.get(b"MINMATCHLEN", 0))
    if b"LEN" in given and b"IDX" in given:
        raise ResponseError("If you want both the length and indexes, please just use IDX.")
    runs = common_runs(a, b)
    common = b"".join(a[i : i + size] for i, _, size in reversed(runs))
    if b"IDX" not in given:
        return len(common) if b"LEN" in given else common
    matches = [
        [[i, i + size - 1], [j, j + size - 1], size][: 3 if b"WITHMATCHLEN" in given else 2]
        for i, j, size in runs
        if size >= shortest
    ]
    return [b"matches", matches, b"len", len(common)]


_MGET_NOTHING = Command("MGET", lambda db: [])  # redis-py answers this one by itself.


class StringCommands(Family):
    def get(self, name: Value) -> Any:
        """Return the string at a key, or None if the key is absent.

        It takes O(1), but copies a string that `append` or `setrange` has changed.

        >>> r.set("a", 1), r.get("a"), r.get("absent")
        (True, '1', None)
        """
        return self._run(GET, (name,))

    def __getitem__(self, name: Value) -> Any:
        value = self.get(name)
        if value is None:
            raise KeyError(name)
        return value

    def set(
        self,
        name: Value,
        value: Value,
        ex: Duration | None = None,
        px: Duration | None = None,
        nx: bool = False,
        xx: bool = False,
        keepttl: bool = False,
        get: bool = False,
        exat: Moment | None = None,
        pxat: Moment | None = None,
        ifeq: Value | None = None,
        ifne: Value | None = None,
        ifdeq: str | None = None,
        ifdne: str | None = None,
    ) -> Any:
        """Store a string at a key, replacing a value of any type. O(1).

        It returns True, or None if a condition failed. With `get`, it returns the old string
        instead.

        - `ex`, `px`: expire after this many seconds, or milliseconds.
        - `exat`, `pxat`: expire at a datetime, or at a Unix time in seconds, or milliseconds.
        - `keepttl`: keep the key's expiry time, which is otherwise removed.
        - `nx`, `xx`: set it only if the key is absent, or only if it exists.
        - `ifeq`, `ifne`: set it only if the old string equals this, or does not.
        - `ifdeq`, `ifdne`: not supported.

        >>> r.set("a", "x", ex=60), r.set("a", "y", nx=True), r.set("a", "z", get=True)
        (True, None, 'x')
        """
        if px is exat is pxat is ifeq is ifne is ifdeq is ifdne is None and not (
            xx or get or keepttl
        ):
            if ex is None:
                return self._run(SET, (name, value, b"NX") if nx else (name, value))
            if type(ex) is int and not nx:
                return self._run(SET, (name, value, b"EX", ex))
        expiry = expiry_words(ex, px, exat, pxat, "keepttl", keepttl)
        comparisons = named(ifeq=ifeq, ifne=ifne, ifdeq=ifdeq, ifdne=ifdne)
        if bool(nx) + bool(xx) + len(comparisons) // 2 > 1:
            raise DataError(
                "``nx``, ``xx``, ``ifeq``, ``ifne``, ``ifdeq``, ``ifdne`` are mutually exclusive."
            )
        return self._run(SET, (name, value, *flags(nx=nx, xx=xx, get=get), *comparisons, *expiry))

    def __setitem__(self, name: Value, value: Value) -> None:
        self.set(name, value)

    def setnx(self, name: Value, value: Value) -> Any:
        """Store a string only if the key is absent, and return whether it was stored. O(1).

        >>> r.setnx("a", "x"), r.setnx("a", "y"), r.get("a")
        (True, False, 'x')
        """
        return self._run(SETNX, (name, value))

    def setex(self, name: Value, time: Duration, value: Value) -> Any:
        """Store a string that expires in `time` seconds. O(log e).

        >>> r.setex("a", 60, "x"), r.ttl("a")
        (True, 60)
        """
        return self._run(SETEX, (name, in_seconds(time), value))

    def psetex(self, name: Value, time_ms: Duration, value: Value) -> Any:
        """Store a string that expires in `time_ms` milliseconds. O(log e).

        >>> r.psetex("a", 250, "x"), r.pttl("a")
        (True, 250)
        """
        return self._run(PSETEX, (name, in_milliseconds(time_ms), value))

    def getset(self, name: Value, value: Value) -> Any:
        """Store a string with no expiry time, and return the old string, or None. O(1).

        >>> r.getset("a", "x"), r.getset("a", "y")
        (None, 'x')
        """
        return self._run(GETSET, (name, value))

    def getdel(self, name: Value) -> Any:
        """Delete a key and return its string, or None if it is absent. O(1).

        >>> r.set("a", "x"), r.getdel("a"), r.getdel("a")
        (True, 'x', None)
        """
        return self._run(GETDEL, (name,))

    def getex(
        self,
        name: Value,
        ex: Duration | None = None,
        px: Duration | None = None,
        exat: Moment | None = None,
        pxat: Moment | None = None,
        persist: bool = False,
    ) -> Any:
        """Return the string at a key, and set or remove its expiry time. O(log e).

        `ex`, `px`, `exat` and `pxat` are as for `set`. `persist` removes the expiry time.

        >>> r.set("a", "x"), r.getex("a", ex=60), r.ttl("a")
        (True, 'x', 60)
        """
        return self._run(GETEX, (name, *expiry_words(ex, px, exat, pxat, "persist", persist)))

    def delex(
        self,
        name: Value,
        ifeq: Value | None = None,
        ifne: Value | None = None,
        ifdeq: str | None = None,
        ifdne: str | None = None,
    ) -> Any:
        """Delete a key if its string equals `ifeq`, or differs from `ifne`. O(1).

        It returns 1 if the key was deleted, and otherwise 0. `ifdeq` and `ifdne` are not supported.

        >>> r.set("lock", "mine"), r.delex("lock", ifeq="yours"), r.delex("lock", ifeq="mine")
        (True, 0, 1)
        """
        words = named(ifeq=ifeq, ifne=ifne, ifdeq=ifdeq, ifdne=ifdne)
        if len(words) > 2:
            raise ValueError("Only one of IFEQ/IFNE/IFDEQ/IFDNE may be specified")
        return self._run(DELEX, (name, *words))

    def mget(self, keys: Values, *args: Value) -> Any:
        """Return a list of the keys' strings, with None for a key that holds no string. O(m).

        >>> r.set("a", "x"), r.mget("a", "absent")
        (True, ['x', None])
        """
        names = listed(keys, args)
        return self._run(MGET if names else _MGET_NOTHING, names)

    def mset(self, mapping: Mapping[Any, Value]) -> Any:
        """Store a mapping from key to string, atomically. O(m).

        >>> r.mset({"a": 1, "b": 2}), r.get("b")
        (True, '2')
        """
        return self._run(MSET, flattened(mapping.items()))

    def msetnx(self, mapping: Mapping[Any, Value]) -> Any:
        """Store several strings only if none of the keys exists, and return whether it did. O(m).

        >>> r.msetnx({"a": 1}), r.msetnx({"a": 2, "b": 2}), r.get("b")
        (True, False, None)
        """
        return self._run(MSETNX, flattened(mapping.items()))

    def msetex(
        self,
        mapping: Mapping[Any, Value],
        data_persist_option: Enum | None = None,
        ex: Duration | None = None,
        px: Duration | None = None,
        exat: Moment | None = None,
        pxat: Moment | None = None,
        keepttl: bool = False,
    ) -> Any:
        """Store several strings, all with the same expiry time. O(m log e).

        The time is given as for `set`. It returns 1, or 0 if nothing was stored because the
        condition `data_persist_option` (NX or XX) failed.

        >>> r.msetex({"a": 1, "b": 2}, ex=60), r.ttl("b")
        (1, 60)
        """
        expiry = expiry_words(ex, px, exat, pxat, "keepttl", keepttl)
        condition = [data_persist_option.value] if data_persist_option else []
        return self._run(MSETEX, (len(mapping), *flattened(mapping.items()), *condition, *expiry))

    def strlen(self, name: Value) -> Any:
        """Return a string's length in bytes, or 0 if the key is absent. O(1).

        >>> r.set("a", "café"), r.strlen("a")
        (True, 5)
        """
        return self._run(STRLEN, (name,))

    def getrange(self, key: Value, start: int, end: int) -> Any:
        """Return the bytes from `start` to `end`, both included; -1 is the last. O(their number).

        >>> r.set("a", "skiplist"), r.getrange("a", 0, 3)
        (True, 'skip')
        """
        return self._run(GETRANGE, (key, start, end))

    def substr(self, name: Value, start: int, end: int = -1) -> Any:
        """Like `getrange`, but `end` defaults to the last byte. O(bytes returned).

        >>> r.set("a", "skiplist"), r.substr("a", 4)
        (True, 'list')
        """
        return self._run(SUBSTR, (name, start, end))

    def append(self, key: Value, value: Value) -> Any:
        """Append to a string, creating it if needed, and return the new length.

        It takes O(bytes added), but the first append copies the string.

        >>> r.append("a", "skip"), r.append("a", "list"), r.get("a")
        (4, 8, 'skiplist')
        """
        return self._run(APPEND, (key, value))

    def setrange(self, name: Value, offset: int, value: Value) -> Any:
        """Overwrite a string from byte `offset` on, and return the new length. O(bytes written).

        If the string is shorter than `offset`, it is padded with zero bytes.

        >>> r.set("a", "skiplist"), r.setrange("a", 4, "jack"), r.get("a")
        (True, 8, 'skipjack')
        """
        return self._run(SETRANGE, (name, offset, value))

    def lcs(
        self,
        key1: Value,
        key2: Value,
        len: bool = False,
        idx: bool = False,
        minmatchlen: int | None = 0,
        withmatchlen: bool = False,
    ) -> Any:
        """Return the longest common subsequence of the strings at two keys.

        With `len` it returns only the length. With `idx` it returns the position of each matching
        run of at least `minmatchlen` bytes, and with `withmatchlen` also its length. It takes O(the
        product of the strings' lengths).

        >>> r.mset({"a": "sorted", "b": "stored"}), r.lcs("a", "b", len=True)
        (True, 5)
        """
        chosen = flags(len=len, idx=idx, withmatchlen=withmatchlen)
        return self._run(LCS, (key1, key2, *chosen, *named(minmatchlen=minmatchlen or None)))
