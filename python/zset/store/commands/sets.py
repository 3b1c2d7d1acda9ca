"""Commands on sets."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, filterfalse, islice
from typing import Any

from zset.pauses import STRETCH, paced
from zset.store.arguments import (
    NOT_POSITIVE,
    Value,
    Values,
    at_least,
    encode,
    encode_all,
    listed,
    optional,
    parse_options,
    to_negatable,
)
from zset.store.command import Command, Family, all_keys, command, counted_keys, two_keys
from zset.store.containers import Roster, chance, draw, pairs_of
from zset.store.errors import SYNTAX, ResponseError
from zset.store.keyspace import Keyspace

Members = Collection[bytes]


@command(1)
def SADD(db: Keyspace, key: Any, *values: Any) -> int:
    key = encode(key)
    members = db.open(key, Roster)
    before = len(members)
    for member in encode_all(values):
        members.add(member)
    if len(members) > before:
        db.commit(key, members)
    return len(members) - before


@command(1)
def SREM(db: Keyspace, key: Any, *values: Any) -> int:
    return db.drop_from(encode(key), Roster, values)


@command()
def SCARD(db: Keyspace, key: Any) -> int:
    return len(db.open(encode(key), Roster))


@command()
def SMEMBERS(db: Keyspace, key: Any) -> set[bytes]:
    return set(paced(db.open(encode(key), Roster)))


@command()
def SISMEMBER(db: Keyspace, key: Any, value: Any) -> int:
    return int(encode(value) in db.open(encode(key), Roster))


@command(1)
def SMISMEMBER(db: Keyspace, key: Any, *values: Any) -> list[int]:
    members = db.open(encode(key), Roster)
    return [int(encode(value) in members) for value in values]


@command(keys=two_keys)
def SMOVE(db: Keyspace, source: Any, target: Any, value: Any) -> bool:
    source, target, value = encode(source), encode(target), encode(value)
    members = db.open(source, Roster)
    if members:
        db.open(target, Roster)
    if value not in members:
        return False
    if source != target:
        SADD.run(db, target, value)
        db.drop_from(source, Roster, [value])
    return True


@command()
def SRANDMEMBER(db: Keyspace, key: Any, *words: Any) -> Any:
    if len(words) > 1:
        raise ResponseError(SYNTAX)
    count = to_negatable(words[0]) if words else None
    members = db.open(encode(key), Roster).members
    if count is None:
        return chance.choice(members) if members else None
    return draw(members, count)


@command()
def SPOP(db: Keyspace, key: Any, *words: Any) -> Any:
    if len(words) == 1:
        at_least(0, words[0], NOT_POSITIVE)
    drawn = SRANDMEMBER.run(db, key, *words)
    db.drop_from(encode(key), Roster, drawn if words else optional(drawn))
    return drawn


def intersection(sets: Sequence[Members]) -> Iterator[bytes]:
    """Lazily, in O(the smallest set) for each other set."""
    smallest, *others = sorted(sets, key=len)
    return (member for member in smallest if all(member in other for other in others))


def _as_keys(members: Members) -> dict[bytes, Any]:
    """A new dict of the members. Copying a dict saves hashing them."""
    return dict(pairs_of(members)) if isinstance(members, dict) else dict.fromkeys(paced(members))


def difference(sets: Sequence[Members]) -> Iterable[bytes]:
    """Sets that are smaller than the first are merged, so that many of them cost one pass."""
    kept, others = sets[0], sets[1:]
    small = set(chain.from_iterable(paced(other) for other in others if len(other) < len(kept)))
    large = [other for other in others if len(other) >= len(kept)]
    if isinstance(kept, dict) and len(kept) <= STRETCH:  # Copying is faster, but cannot pause.
        kept = dict(kept)
        for member in small:
            kept.pop(member, None)
    else:
        large.append(small)
    for other in large:
        kept = list(filterfalse(other.__contains__, paced(kept)))
    return kept


def union(sets: Sequence[Members]) -> Iterable[bytes]:
    kept = _as_keys(sets[0])
    for other in sets[1:]:
        kept.update(pairs_of(other if isinstance(other, dict) else _as_keys(other)))
    return kept


def count_common(sets: Sequence[Members], limit: int) -> int:
    return sum(1 for _ in islice(intersection(sets), limit or None))


def to_limit(words: Sequence[Any]) -> int:
    limit = parse_options(words, {b"LIMIT": 1}).get(b"LIMIT", 0)
    return at_least(0, limit, "LIMIT can't be negative")


def _open_all(db: Keyspace, keys: Iterable[Any]) -> list[Roster]:
    return [db.open(encode(key), Roster) for key in keys]


def _algebra(
    name: str, combine: Callable[[Sequence[Members]], Iterable[bytes]]
) -> tuple[Command, Command]:
    @command(1, all_keys, name=name)
    def read(db: Keyspace, *keys: Any) -> set[bytes]:
        members = combine(_open_all(db, keys))
        return set(paced(members) if isinstance(members, (dict, list)) else members)

    @command(1, all_keys, name=f"{name}STORE")
    def store(db: Keyspace, target: Any, *keys: Any) -> int:
        return db.store(encode(target), Roster(combine(_open_all(db, keys))))

    return read, store


SINTER, SINTERSTORE = _algebra("SINTER", intersection)
SUNION, SUNIONSTORE = _algebra("SUNION", union)
SDIFF, SDIFFSTORE = _algebra("SDIFF", difference)


@command(1, counted_keys)
def SINTERCARD(db: Keyspace, count: Any, *words: Any) -> int:
    count = at_least(1, count, "numkeys should be greater than 0")
    if count > len(words):
        raise ResponseError("Number of keys can't be greater than number of args")
    limit = to_limit(words[count:])
    return count_common(_open_all(db, words[:count]), limit)


class SetCommands(Family):
    def sadd(self, name: Value, *values: Value) -> Any:
        """Add members to a set, and return how many are new. O(m).

        >>> r.sadd("s", "a", "b"), r.sadd("s", "b", "c")
        (2, 1)
        """
        return self._run(SADD, (name, *values))

    def srem(self, name: Value, *values: Value) -> Any:
        """Remove members, and return how many existed. An emptied set is deleted. O(m).

        >>> r.sadd("s", "a"), r.srem("s", "a", "b"), r.exists("s")
        (1, 1, 0)
        """
        return self._run(SREM, (name, *values))

    def scard(self, name: Value) -> Any:
        """Count a set's members. O(1).

        >>> r.sadd("s", "a", "b"), r.scard("s"), r.scard("absent")
        (2, 2, 0)
        """
        return self._run(SCARD, (name,))

    def smembers(self, name: Value) -> Any:
        """Return the members as a Python set. O(n).

        >>> r.sadd("s", "a"), r.smembers("s")
        (1, {'a'})
        """
        return self._run(SMEMBERS, (name,))

    def sismember(self, name: Value, value: Value) -> Any:
        """Return 1 if the value is a member of the set, and otherwise 0. O(1).

        >>> r.sadd("s", "a"), r.sismember("s", "a"), r.sismember("s", "b")
        (1, 1, 0)
        """
        return self._run(SISMEMBER, (name, value))

    def smismember(self, name: Value, values: Values, *args: Value) -> Any:
        """Return a list with 1 for each value that is a member, and 0 for each other. O(m).

        >>> r.sadd("s", "a"), r.smismember("s", ["a", "b"])
        (1, [1, 0])
        """
        return self._run(SMISMEMBER, (name, *listed(values, args)))

    def smove(self, src: Value, dst: Value, value: Value) -> Any:
        """Move a member from one set to another, and return whether `src` had it. O(1).

        >>> r.sadd("s", "a"), r.smove("s", "t", "a"), r.smembers("t")
        (1, True, {'a'})
        """
        return self._run(SMOVE, (src, dst, value))

    def srandmember(self, name: Value, number: int | None = None) -> Any:
        """Return a random member or, with `number`, a list of up to that many. O(m).

        A negative `number` returns exactly that many, and allows repeats.

        >>> r.sadd("s", "a"), r.srandmember("s"), r.srandmember("s", 2), r.srandmember("s", -2)
        (1, 'a', ['a'], ['a', 'a'])
        """
        return self._run(SRANDMEMBER, (name, *optional(number)))

    def spop(self, name: Value, count: int | None = None) -> Any:
        """Remove and return a random member, or None; with `count`, a list of them. O(m).

        >>> r.sadd("s", "a"), r.spop("s"), r.spop("s")
        (1, 'a', None)
        """
        return self._run(SPOP, (name, *optional(count)))

    def sinter(self, keys: Values, *args: Value) -> Any:
        """Return the members that are in all of the sets. O(smallest set x number of sets).

        >>> r.sadd("s", "a", "b"), r.sadd("t", "b", "c"), r.sinter("s", "t")
        (2, 2, {'b'})
        """
        return self._run(SINTER, listed(keys, args))

    def sunion(self, keys: Values, *args: Value) -> Any:
        """Return the members that are in any of the sets. O(their total size).

        >>> r.sadd("s", "a", "b"), r.sadd("t", "b", "c"), sorted(r.sunion("s", "t"))
        (2, 2, ['a', 'b', 'c'])
        """
        return self._run(SUNION, listed(keys, args))

    def sdiff(self, keys: Values, *args: Value) -> Any:
        """Return the members of the first set that are in no other. O(its size x number of sets).

        >>> r.sadd("s", "a", "b"), r.sadd("t", "b", "c"), r.sdiff("s", "t")
        (2, 2, {'a'})
        """
        return self._run(SDIFF, listed(keys, args))

    def sinterstore(self, dest: Value, keys: Values, *args: Value) -> Any:
        """Store the sets' intersection in `dest`, and return its size. O(smallest set x sets).

        >>> r.sadd("s", "a", "b"), r.sadd("t", "b"), r.sinterstore("u", "s", "t"), r.smembers("u")
        (2, 1, 1, {'b'})
        """
        return self._run(SINTERSTORE, (dest, *listed(keys, args)))

    def sunionstore(self, dest: Value, keys: Values, *args: Value) -> Any:
        """Store the sets' union in `dest`, and return its size. O(their total size).

        >>> r.sadd("s", "a", "b"), r.sadd("t", "b", "c"), r.sunionstore("u", "s", "t")
        (2, 2, 3)
        """
        return self._run(SUNIONSTORE, (dest, *listed(keys, args)))

    def sdiffstore(self, dest: Value, keys: Values, *args: Value) -> Any:
        """Store the result of `sdiff` in `dest`, and return its size. O(first set x sets).

        >>> r.sadd("s", "a", "b"), r.sadd("t", "b"), r.sdiffstore("u", "s", "t"), r.smembers("u")
        (2, 1, 1, {'a'})
        """
        return self._run(SDIFFSTORE, (dest, *listed(keys, args)))

    def sintercard(self, numkeys: int, keys: Iterable[Value], limit: int = 0) -> Any:
        """Count the members that are in all of the `numkeys` sets. O(smallest set x sets).

        It stops counting at `limit`, unless that is 0.

        >>> r.sadd("s", "a", "b"), r.sadd("t", "b", "c"), r.sintercard(2, ["s", "t"])
        (2, 2, 1)
        """
        return self._run(SINTERCARD, (numkeys, *keys, b"LIMIT", limit))
