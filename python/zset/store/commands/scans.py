"""The SCAN family. A cursor is a place in a `Roster`, so a page costs O(count)."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from zset.store.arguments import (
    Options,
    Value,
    encode,
    encode_all,
    flags,
    named,
    parse_options,
    to_int,
)
from zset.store.command import Family, command, no_keys
from zset.store.commands.globs import matching
from zset.store.containers import TYPE_NAMES, Hash, Roster, Scores, roster_of
from zset.store.errors import SYNTAX, ResponseError
from zset.store.keyspace import Keyspace
from zset.store.replies import Cast, cast_pairs

ONE_PAGE = 128  # A collection up to this size comes whole, as Redis's compact encodings do.


def _to_cursor(cursor: Any) -> int:
    digits = encode(cursor)
    if not (digits.isdigit() and len(digits) <= 20 and int(digits) < 2**64):
        raise ResponseError("invalid cursor")
    return int(digits)


def _page(
    collection: Any, cursor: int, words: tuple[Any, ...], more: dict[bytes, int], whole: int
) -> tuple[int, list[bytes], Options]:
    arguments = encode_all(words)
    if whole and not collection:
        return 0, [], {b"NOVALUES": True} if b"NOVALUES" in arguments[-1:] else {}
    given = parse_options(arguments, {b"MATCH": 1, b"COUNT": 1, **more})
    count = to_int(given.get(b"COUNT", 10))
    if count < 1:
        raise ResponseError(SYNTAX)
    if len(collection) <= whole:
        cursor, names = 0, list(collection)
    else:
        cursor, names = roster_of(collection).page(cursor, count)
    return cursor, matching(given.get(b"MATCH", b"*"), names), given


@command(keys=no_keys)
def SCAN(db: Keyspace, cursor: Any, *words: Any) -> tuple[int, list[bytes]]:
    cursor, keys, given = _page(db.values, _to_cursor(cursor), words, {b"TYPE": 1}, 0)
    if b"TYPE" in given:
        wanted = given[b"TYPE"].lower()
        keys = [key for key in keys if TYPE_NAMES[type(db.values[key])].lower() == wanted]
    return cursor, keys


@command()
def SSCAN(db: Keyspace, key: Any, cursor: Any, *words: Any) -> tuple[int, list[bytes]]:
    cursor, members = _to_cursor(cursor), db.open(encode(key), Roster)
    return _page(members, cursor, words, {}, ONE_PAGE)[:2]


@command()
def HSCAN(db: Keyspace, key: Any, cursor: Any, *words: Any) -> tuple[int, Any]:
    cursor, fields = _to_cursor(cursor), db.open(encode(key), Hash)
    cursor, names, given = _page(fields, cursor, words, {b"NOVALUES": 0}, ONE_PAGE)
    return cursor, names if b"NOVALUES" in given else {name: fields[name] for name in names}


@command()
def ZSCAN(db: Keyspace, key: Any, cursor: Any, *words: Any) -> tuple[int, Any]:
    cursor, scores = _to_cursor(cursor), db.open(encode(key), Scores)
    cursor, members, _ = _page(scores, cursor, words, {}, ONE_PAGE)
    return cursor, [(member, scores[member]) for member in members]


def _walk(scan: Callable[[int], Any]) -> Iterator[Any]:
    """A generator of a scan's items, as redis-py gives."""
    cursor = None
    while cursor != 0:
        cursor, page = scan(cursor or 0)
        yield from page.items() if type(page) is dict else page


class ScanCommands(Family):
    def scan(
        self,
        cursor: Value = 0,
        match: Value | None = None,
        count: int | None = None,
        _type: Value | None = None,
    ) -> Any:
        """Return (the next cursor, a page of keys), to go through the keys a few at a time.

        Start with cursor 0, and stop when the returned cursor is 0. `count` is the number of keys
        to examine, by default 10; `match`, a glob pattern, and `_type` then filter them. It takes
        O(count), plus O(keys) for the store's first scan.

        >>> r.mset({"user:1": "Ann", "total": 1}), r.scan(0, match="user:*")
        (True, (0, ['user:1']))
        """
        return self._run(SCAN, (cursor, *named(match=match, count=count, type=_type)))

    def sscan(
        self, name: Value, cursor: Value = 0, match: Value | None = None, count: int | None = None
    ) -> Any:
        """Return (the next cursor, a page of a set's members). See `scan`. O(count).

        A set of up to 128 members comes in one page.

        >>> r.sadd("s", "ant", "bee"), r.sscan("s", match="a*")
        (2, (0, ['ant']))
        """
        return self._run(SSCAN, (name, cursor, *named(match=match, count=count)))

    def hscan(
        self,
        name: Value,
        cursor: Value = 0,
        match: Value | None = None,
        count: int | None = None,
        no_values: bool | None = None,
    ) -> Any:
        """Return (the next cursor, a dict of some of a hash's fields). See `scan`.

        With `no_values`, the page is a list of the fields. It takes O(count), plus O(n) for the
        first scan of a large hash.

        >>> r.hset("h", "age", 25), r.hscan("h"), r.hscan("h", no_values=True)
        (1, (0, {'age': '25'}), (0, ['age']))
        """
        words = (name, cursor, *named(match=match, count=count), *flags(novalues=no_values))
        return self._run(HSCAN, words)

    def zscan(
        self,
        name: Value,
        cursor: Value = 0,
        match: Value | None = None,
        count: int | None = None,
        score_cast_func: Cast = float,
    ) -> Any:
        """Return (the next cursor, a page of a sorted set's (member, score) pairs). See `scan`.

        It takes O(count), plus O(n) for the first scan of a large set.

        >>> r.zadd("z", {"ann": 3}), r.zscan("z")
        (1, (0, [('ann', 3.0)]))
        """

        def shape(reply: Any) -> Any:
            return reply[0], cast_pairs(score_cast_func, reply[1])

        words = (name, cursor, *named(match=match, count=count))
        return self._run(ZSCAN, words, None if score_cast_func is float else shape)

    def scan_iter(
        self, match: Value | None = None, count: int | None = None, _type: Value | None = None
    ) -> Iterator[Any]:
        """Iterate over the keys, calling `scan` as often as needed. O(keys) in all.

        >>> r.set("a", 1), r.sadd("s", "x"), list(r.scan_iter(_type="set"))
        (True, 1, ['s'])
        """
        return _walk(lambda cursor: self.scan(cursor, match, count, _type))

    def sscan_iter(
        self, name: Value, match: Value | None = None, count: int | None = None
    ) -> Iterator[Any]:
        """Iterate over a set's members, through `sscan`. O(n) in all.

        >>> r.sadd("s", "ant", "bee"), sorted(r.sscan_iter("s"))
        (2, ['ant', 'bee'])
        """
        return _walk(lambda cursor: self.sscan(name, cursor, match, count))

    def hscan_iter(
        self,
        name: Value,
        match: Value | None = None,
        count: int | None = None,
        no_values: bool | None = None,
    ) -> Iterator[Any]:
        """Iterate over a hash's (field, value) pairs, through `hscan`. O(n) in all.

        >>> r.hset("h", "age", 25), list(r.hscan_iter("h"))
        (1, [('age', '25')])
        """
        return _walk(lambda cursor: self.hscan(name, cursor, match, count, no_values))

    def zscan_iter(
        self,
        name: Value,
        match: Value | None = None,
        count: int | None = None,
        score_cast_func: Cast = float,
    ) -> Iterator[Any]:
        """Iterate over a sorted set's (member, score) pairs in no particular order. O(n) in all.

        >>> r.zadd("z", {"ann": 3}), list(r.zscan_iter("z"))
        (1, [('ann', 3.0)])
        """
        return _walk(lambda cursor: self.zscan(name, cursor, match, count, score_cast_func))
