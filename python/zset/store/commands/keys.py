"""Commands on keys of any type, and on the whole store."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from zset.store.arguments import Value, encode, encode_all, flags, named, parse_options, to_int
from zset.store.command import Family, all_keys, command, no_keys, two_keys
from zset.store.commands.globs import matching
from zset.store.containers import TYPE_NAMES, chance, duplicate, roster_of
from zset.store.errors import NO_SUCH_KEY, SYNTAX, ResponseError, unsupported, wrong_arity
from zset.store.keyspace import Keyspace


def _delete(db: Keyspace, *keys: Any) -> int:
    return sum(map(db.delete, encode_all(keys)))


def _exists(db: Keyspace, *keys: Any) -> int:
    return sum(map(db.values.__contains__, map(encode, keys)))


DEL = command(1, all_keys, name="DEL")(_delete)
UNLINK = command(1, all_keys, name="UNLINK")(_delete)
EXISTS = command(1, all_keys, name="EXISTS")(_exists)
TOUCH = command(1, all_keys, name="TOUCH")(_exists)


@command()
def TYPE(db: Keyspace, key: Any) -> bytes:
    return TYPE_NAMES[type(db.values.get(encode(key)))]


def _rename(db: Keyspace, source: bytes, target: bytes, overwrite: bool) -> bool:
    if source not in db.values:
        raise ResponseError(NO_SUCH_KEY)
    if target in db.values and not overwrite:
        return False
    if source != target:
        db.arrive(target, db.values[source], db.deadlines.get(source))
        db.delete(source)
    return True


@command(keys=two_keys)
def RENAME(db: Keyspace, source: Any, target: Any) -> bool:
    return _rename(db, encode(source), encode(target), True)


@command(keys=two_keys)
def RENAMENX(db: Keyspace, source: Any, target: Any) -> bool:
    return _rename(db, encode(source), encode(target), False)


def copy_key(
    db: Keyspace, database: Callable[[int], Keyspace], source: Any, target: Any, *words: Any
) -> bool:
    """COPY. `database` finds the one that its option DB names."""
    source, target = encode(source), encode(target)
    given = parse_options(words, {b"DB": 1, b"REPLACE": 0})
    other = database(to_int(given[b"DB"])) if b"DB" in given else db
    if source == target and other is db:
        raise ResponseError("source and destination objects are the same")
    if source not in db.values or (target in other.values and b"REPLACE" not in given):
        return False
    other.arrive(target, duplicate(db.values[source]), db.deadlines.get(source))
    return True


@command(keys=two_keys)
def COPY(db: Keyspace, source: Any, target: Any, *words: Any) -> bool:
    def database(number: int) -> Keyspace:
        if number:
            raise unsupported("a database other than 0", through_client=True)
        return db

    return copy_key(db, database, source, target, *words)


@command(keys=no_keys)
def KEYS(db: Keyspace, pattern: Any) -> list[bytes]:
    return matching(encode(pattern), list(db.values))


@command(keys=no_keys)
def RANDOMKEY(db: Keyspace) -> bytes | None:
    return chance.choice(roster_of(db.values).members) if db.values else None


@command(keys=no_keys)
def DBSIZE(db: Keyspace) -> int:
    return len(db.values)


@command(keys=no_keys)
def FLUSHDB(db: Keyspace, *words: Any) -> bool:
    if len(words) > 1:
        raise ResponseError(SYNTAX)
    parse_options(words, {b"ASYNC": 0, b"SYNC": 0})
    db.flush()
    return True


@command(keys=no_keys)
def FLUSHALL(db: Keyspace, *words: Any) -> bool:
    """Run on database 0."""
    return all(FLUSHDB.run(each, *words) for each in (db, *db.others.values()))


@command(keys=no_keys)
def PING(db: Keyspace, *words: Any) -> bool:
    if len(words) > 1:
        raise wrong_arity("ping")
    return encode_all(words) in ([], [b"PONG"])


@command(keys=no_keys)
def ECHO(db: Keyspace, value: Any) -> bytes:
    return encode(value)


@command(keys=no_keys)
def TIME(db: Keyspace) -> tuple[int, int]:
    return divmod(round(db.instant * 1e6), 10**6)


class KeyCommands(Family):
    def delete(self, *names: Value) -> Any:
        """Remove keys, and return how many existed. O(m + the size of their values).

        >>> r.set("a", 1), r.delete("a", "absent")
        (True, 1)
        """
        return self._run(DEL, names)

    def __delitem__(self, name: Value) -> None:
        self.delete(name)

    def unlink(self, *names: Value) -> Any:
        """The same as `delete`, which frees the memory at once. O(m + the size of the values).

        >>> r.set("a", 1), r.unlink("a"), r.get("a")
        (True, 1, None)
        """
        return self._run(UNLINK, names)

    def exists(self, *names: Value) -> Any:
        """Return how many of the keys exist. A repeated name counts each time. O(m).

        >>> r.set("a", 1), r.exists("a", "a", "absent")
        (True, 2)
        """
        return self._run(EXISTS, names)

    def __contains__(self, name: Value) -> bool:
        return bool(self.exists(name))

    def touch(self, *args: Value) -> Any:
        """The same as `exists`, since the Store does not record access times. O(m).

        >>> r.set("a", 1), r.touch("a", "absent")
        (True, 1)
        """
        return self._run(TOUCH, args)

    def type(self, name: Value) -> Any:
        """Return the type of a key's value, such as "string" or "list"; "none" if absent. O(1).

        >>> r.rpush("a", "x"), r.type("a"), r.type("absent")
        (1, 'list', 'none')
        """
        return self._run(TYPE, (name,))

    def rename(self, src: Value, dst: Value) -> Any:
        """Rename a key, keeping its expiry time and overwriting `dst`. O(1 + the size of `dst`).

        >>> r.set("a", 1), r.rename("a", "b"), r.keys()
        (True, True, ['b'])
        """
        return self._run(RENAME, (src, dst))

    def renamenx(self, src: Value, dst: Value) -> Any:
        """Rename a key only if `dst` is absent, and return whether it was renamed. O(1).

        >>> r.mset({"a": 1, "b": 2}), r.renamenx("a", "b"), r.renamenx("a", "c")
        (True, False, True)
        """
        return self._run(RENAMENX, (src, dst))

    def copy(
        self,
        source: Value,
        destination: Value,
        destination_db: Value | None = None,
        replace: bool = False,
    ) -> Any:
        """Copy a value and its expiry time to another key, and return whether it was copied. O(n).

        >>> r.set("a", 1), r.copy("a", "b"), r.copy("a", "b"), r.get("b")
        (True, True, False, '1')
        """
        words = (source, destination, *named(db=destination_db), *flags(replace=replace))
        return self._run(COPY, words)

    def keys(self, pattern: Value = "*") -> Any:
        """List the keys that match a glob pattern, such as "user:*". O(keys in the store).

        >>> r.mset({"user:1": "Ann", "total": 1}), r.keys("user:*")
        (True, ['user:1'])
        """
        return self._run(KEYS, (pattern,))

    def randomkey(self) -> Any:
        """Return a random key, or None if there are no keys.

        It takes O(1), plus O(keys) for the store's first `randomkey` or `scan`.

        >>> r.randomkey(), r.set("a", 1), r.randomkey()
        (None, True, 'a')
        """
        return self._run(RANDOMKEY, ())

    def dbsize(self) -> Any:
        """Count the keys. O(1).

        >>> r.mset({"a": 1, "b": 2}), r.dbsize()
        (True, 2)
        """
        return self._run(DBSIZE, ())

    def flushdb(self, asynchronous: bool = False) -> Any:
        """Delete every key in database 0. `asynchronous` is ignored. O(the size of the data).

        >>> r.set("a", 1), r.flushdb(), r.dbsize()
        (True, True, 0)
        """
        return self._run(FLUSHDB, ())

    def flushall(self, asynchronous: bool = False) -> Any:
        """Delete every key in every database, including those of clients. O(the size of the data).

        >>> r.set("a", 1), r.flushall(), r.dbsize()
        (True, True, 0)
        """
        return self._run(FLUSHALL, ())

    def ping(self) -> Any:
        """Return True. O(1).

        >>> r.ping()
        True
        """
        return self._run(PING, ())

    def echo(self, value: Value) -> Any:
        """Return the value, converted as any reply is. O(1).

        >>> r.echo(1.5)
        '1.5'
        """
        return self._run(ECHO, (value,))

    def time(self) -> Any:
        """Return the store's clock, as (Unix seconds, microseconds). O(1).

        >>> zset.Store(clock=lambda: 12.5).time()
        (12, 500000)
        """
        return self._run(TIME, ())
