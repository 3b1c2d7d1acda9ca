"""Commands on lists. Both ends take O(1), and so does reading or replacing by position."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from operator import indexOf
from typing import Any

from zset.store.arguments import (
    NOT_POSITIVE,
    Value,
    at_least,
    encode,
    encode_all,
    named,
    optional,
    parse_options,
    to_choice,
    to_int,
    to_multi_pop,
    to_negatable,
    to_window,
)
from zset.store.command import Command, Family, command, counted_keys, two_keys
from zset.store.errors import NO_SUCH_KEY, ResponseError, wrong_arity
from zset.store.items import Items
from zset.store.keyspace import Keyspace

LEFT, RIGHT = b"LEFT", b"RIGHT"


def _open(db: Keyspace, key: bytes) -> Items:
    return db.open(key, Items)


def _push(db: Keyspace, key: bytes, side: bytes, values: list[bytes], create: bool = True) -> int:
    items = _open(db, key)
    if create or items:
        items.push(side == LEFT, values)
        db.commit(key, items)
    return len(items)


def _pusher(name: str, side: bytes, create: bool) -> Command:
    @command(1, name=name)
    def run(db: Keyspace, key: Any, *values: Any) -> int:
        return _push(db, encode(key), side, encode_all(values), create)

    return run


LPUSH, LPUSHX = _pusher("LPUSH", LEFT, True), _pusher("LPUSHX", LEFT, False)
RPUSH, RPUSHX = _pusher("RPUSH", RIGHT, True), _pusher("RPUSHX", RIGHT, False)


def _pop(db: Keyspace, key: bytes, side: bytes, count: int) -> list[bytes] | None:
    items = _open(db, key)
    if not items:
        return None
    taken = items.take(side == LEFT, count)
    if taken:
        db.commit(key, items)
    return taken


def _popper(name: str, side: bytes) -> Command:
    @command(name=name)
    def run(db: Keyspace, key: Any, *words: Any) -> Any:
        if len(words) > 1:
            raise wrong_arity(name)
        taken = _pop(db, encode(key), side, at_least(0, words[0], NOT_POSITIVE) if words else 1)
        return taken[0] if taken and not words else taken

    return run


LPOP, RPOP = _popper("LPOP", LEFT), _popper("RPOP", RIGHT)


@command(3, counted_keys)
def LMPOP(db: Keyspace, *words: Any) -> list[Any] | None:
    keys, side, count = to_multi_pop(words, LEFT, RIGHT)
    for key in keys:
        if taken := _pop(db, key, side, count):
            return [key, taken]
    return None


@command(keys=two_keys)
def LMOVE(db: Keyspace, source: Any, target: Any, take: Any, put: Any) -> bytes | None:
    source, target = encode(source), encode(target)
    take, put = to_choice(take, LEFT, RIGHT), to_choice(put, LEFT, RIGHT)
    items = _open(db, source)
    if not items:
        return None
    value = items.cells[items.start if take == LEFT else -1]
    if source != target or take != put:
        _push(db, target, put, [value])
        items.take(take == LEFT, 1)
    db.commit(source, items)
    return value


@command(keys=two_keys)
def RPOPLPUSH(db: Keyspace, source: Any, target: Any) -> Any:
    return LMOVE.run(db, source, target, RIGHT, LEFT)


@command()
def LLEN(db: Keyspace, key: Any) -> int:
    return len(_open(db, encode(key)))


@command()
def LINDEX(db: Keyspace, key: Any, index: Any) -> bytes | None:
    index, items = encode(index), _open(db, encode(key))
    size = len(items)
    return items.cells[items.cell(int(index))] if size and -size <= to_int(index) < size else None


@command()
def LSET(db: Keyspace, key: Any, index: Any, value: Any) -> bool:
    key = encode(key)
    items = _open(db, key)
    if not items:
        raise ResponseError(NO_SUCH_KEY)
    index = to_int(index)
    if not -len(items) <= index < len(items):
        raise ResponseError("index out of range")
    items.cells[items.cell(index)] = encode(value)
    db.commit(key, items)
    return True


def _window(db: Keyspace, key: bytes, start: Any, end: Any) -> tuple[Items, int, int]:
    start, end = to_int(start), to_int(end)
    items = _open(db, key)
    return items, *to_window(start, end, len(items))


@command()
def LRANGE(db: Keyspace, key: Any, start: Any, end: Any) -> list[bytes]:
    items, first, stop = _window(db, encode(key), start, end)
    return items.between(first, stop)


@command()
def LTRIM(db: Keyspace, key: Any, start: Any, end: Any) -> bool:
    key = encode(key)
    items, first, stop = _window(db, key, start, end)
    items.take(False, len(items) - stop)
    items.take(True, first)
    db.commit(key, items)
    return True


@command()
def LINSERT(db: Keyspace, key: Any, where: Any, pivot: Any, value: Any) -> int:
    key, pivot, value = encode(key), encode(pivot), encode(value)
    after = to_choice(where, b"BEFORE", b"AFTER") == b"AFTER"
    items = _open(db, key)
    try:
        at = items.cells.index(pivot, items.start) - items.start + after
    except ValueError:
        return -1 if items else 0
    items.replace(at, at, [value])
    db.commit(key, items)
    return len(items)


def _places(items: Items, value: bytes, backward: bool, reach: int = 0) -> Iterator[int]:
    """Where a value is, counted from one end, among that end's `reach` items or all."""
    walk: Iterator[bytes] = reversed(items) if backward else iter(items)
    walk, at = islice(walk, reach) if reach else walk, -1
    with suppress(ValueError):
        while True:
            at += 1 + indexOf(walk, value)
            yield at


@command()
def LREM(db: Keyspace, key: Any, count: Any, value: Any) -> int:
    key, count, value = encode(key), to_negatable(count), encode(value)
    items = _open(db, key)
    places = list(islice(_places(items, value, count < 0), abs(count) or None))
    if places:
        first, last = sorted(
            len(items) - 1 - at if count < 0 else at for at in (places[0], places[-1])
        )
        kept = [item for item in items.between(first, last) if item != value]
        items.replace(first, last + 1, kept)
        db.commit(key, items)
    return len(places)


@command()
def LPOS(db: Keyspace, key: Any, value: Any, *words: Any) -> Any:
    given = parse_options(words, {b"RANK": 1, b"COUNT": 1, b"MAXLEN": 1})
    rank = to_negatable(given.get(b"RANK", 1))
    if not rank:
        raise ResponseError(
            "RANK can't be zero: use 1 to start from the first match, 2 from the second ... "
            "or use negative to start from the end of the list"
        )
    count = at_least(0, given.get(b"COUNT", 1), "COUNT can't be negative")
    reach = at_least(0, given.get(b"MAXLEN", 0), "MAXLEN can't be negative")
    items = _open(db, encode(key))
    places = islice(_places(items, encode(value), rank < 0, reach), abs(rank) - 1, None)
    found = [len(items) - 1 - at if rank < 0 else at for at in islice(places, count or None)]
    return found if b"COUNT" in given else next(iter(found), None)


class ListCommands(Family):
    def lpush(self, name: Value, *values: Value) -> Any:
        """Push each value in turn onto the front of a list, and return the new length. O(m).

        >>> r.lpush("q", "a", "b"), r.lrange("q", 0, -1)
        (2, ['b', 'a'])
        """
        return self._run(LPUSH, (name, *values))

    def rpush(self, name: Value, *values: Value) -> Any:
        """Append values to the end of a list, and return the new length. O(m).

        >>> r.rpush("q", "a", "b"), r.lrange("q", 0, -1)
        (2, ['a', 'b'])
        """
        return self._run(RPUSH, (name, *values))

    def lpushx(self, name: Value, *values: Value) -> Any:
        """Like `lpush`, but do nothing and return 0 if the list does not exist. O(m).

        >>> r.lpushx("q", "a"), r.lpush("q", "b"), r.lpushx("q", "c")
        (0, 1, 2)
        """
        return self._run(LPUSHX, (name, *values))

    def rpushx(self, name: Value, *values: Value) -> Any:
        """Like `rpush`, but do nothing and return 0 if the list does not exist. O(m).

        >>> r.rpushx("q", "a"), r.rpush("q", "b"), r.rpushx("q", "c")
        (0, 1, 2)
        """
        return self._run(RPUSHX, (name, *values))

    def lpop(self, name: Value, count: int | None = None) -> Any:
        """Remove and return the first item, or a list of up to `count`. None if absent. O(m).

        >>> r.rpush("q", "a", "b", "c"), r.lpop("q"), r.lpop("q", 5), r.lpop("q")
        (3, 'a', ['b', 'c'], None)
        """
        return self._run(LPOP, (name, *optional(count)))

    def rpop(self, name: Value, count: int | None = None) -> Any:
        """Remove and return the last item, or a list of up to `count`. None if absent. O(m).

        >>> r.rpush("q", "a", "b", "c"), r.rpop("q"), r.rpop("q", 5)
        (3, 'c', ['b', 'a'])
        """
        return self._run(RPOP, (name, *optional(count)))

    def lmpop(self, num_keys: int, *args: Value, direction: str, count: int | None = 1) -> Any:
        """Pop up to `count` items from the first of several lists that exists. O(m).

        `args` are the `num_keys` keys, and `direction` is "LEFT" or "RIGHT". It returns [the key,
        the items], or None if none of the lists exists.

        >>> r.rpush("q", "a", "b"), r.lmpop(2, "absent", "q", direction="LEFT")
        (2, ['q', ['a']])
        """
        more = named(count=None if count == 1 else count)
        return self._run(LMPOP, (num_keys, *args, direction, *more))

    def lmove(
        self, first_list: Value, second_list: Value, src: str = "LEFT", dest: str = "RIGHT"
    ) -> Any:
        """Move one item from `first_list` to `second_list`, and return it, or None. O(1).

        `src` is the end to take it from, and `dest` the end to put it at: "LEFT" or "RIGHT".

        >>> r.rpush("q", "a", "b"), r.lmove("q", "done"), r.lrange("done", 0, -1)
        (2, 'a', ['a'])
        """
        return self._run(LMOVE, (first_list, second_list, src, dest))

    def rpoplpush(self, src: Value, dst: Value) -> Any:
        """Move the last item of `src` to the front of `dst`, and return it, or None. O(1).

        >>> r.rpush("q", "a", "b"), r.rpoplpush("q", "q"), r.lrange("q", 0, -1)
        (2, 'b', ['b', 'a'])
        """
        return self._run(RPOPLPUSH, (src, dst))

    def llen(self, name: Value) -> Any:
        """Count a list's items. O(1).

        >>> r.rpush("q", "a", "b"), r.llen("q"), r.llen("absent")
        (2, 2, 0)
        """
        return self._run(LLEN, (name,))

    def lindex(self, name: Value, index: int) -> Any:
        """Return the item at a position, or None; -1 is the last. O(1).

        >>> r.rpush("q", "a", "b"), r.lindex("q", -1), r.lindex("q", 2)
        (2, 'b', None)
        """
        return self._run(LINDEX, (name, index))

    def lset(self, name: Value, index: int, value: Value) -> Any:
        """Replace the item at a position, which must exist. O(1).

        >>> r.rpush("q", "a", "b"), r.lset("q", 0, "x"), r.lrange("q", 0, -1)
        (2, True, ['x', 'b'])
        """
        return self._run(LSET, (name, index, value))

    def lrange(self, name: Value, start: int, end: int) -> Any:
        """List the items from `start` to `end`, both included. O(m).

        >>> r.rpush("q", "a", "b", "c"), r.lrange("q", 1, -1)
        (3, ['b', 'c'])
        """
        return self._run(LRANGE, (name, start, end))

    def ltrim(self, name: Value, start: int, end: int) -> Any:
        """Keep only the items from `start` to `end`, both included. O(items removed).

        >>> r.rpush("q", "a", "b", "c"), r.ltrim("q", 0, 1), r.lrange("q", 0, -1)
        (3, True, ['a', 'b'])
        """
        return self._run(LTRIM, (name, start, end))

    def linsert(self, name: Value, where: str, refvalue: Value, value: Value) -> Any:
        """Insert a value next to the first item that equals `refvalue`. O(n).

        `where` is "before" or "after". It returns the new length, -1 if the list has no such item,
        or 0 if there is no list.

        >>> r.rpush("q", "a", "c"), r.linsert("q", "after", "a", "b"), r.lrange("q", 0, -1)
        (2, 3, ['a', 'b', 'c'])
        """
        return self._run(LINSERT, (name, where, refvalue, value))

    def lrem(self, name: Value, count: int, value: Value) -> Any:
        """Remove items that equal `value`, and return how many were removed. O(n).

        A positive `count` removes that many from the front, a negative one that many from the end,
        and 0 removes all.

        >>> r.rpush("q", "a", "b", "a"), r.lrem("q", -1, "a"), r.lrange("q", 0, -1)
        (3, 1, ['a', 'b'])
        """
        return self._run(LREM, (name, count, value))

    def lpos(
        self,
        name: Value,
        value: Value,
        rank: int | None = None,
        count: int | None = None,
        maxlen: int | None = None,
    ) -> Any:
        """Return the position of the first item that equals `value`, or None. O(n).

        With `count` it returns a list of up to that many positions, or of all for 0. `rank=2`
        starts from the second match, and a negative rank searches from the end. `maxlen` limits the
        number of items that are compared.

        >>> r.rpush("q", "a", "b", "a"), r.lpos("q", "a", rank=-1), r.lpos("q", "a", count=0)
        (3, 2, [0, 2])
        """
        return self._run(LPOS, (name, value, *named(rank=rank, count=count, maxlen=maxlen)))
