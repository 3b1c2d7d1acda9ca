"""Commands on hashes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from zset.pauses import paced
from zset.store.arguments import (
    Value,
    Values,
    encode,
    encode_all,
    flags,
    flattened,
    listed,
    optional,
    to_draw,
    to_int,
)
from zset.store.command import Family, command
from zset.store.commands.counters import add_float, add_integer, to_long_double
from zset.store.containers import Hash, chance, draw, pairs_of, roster_of
from zset.store.errors import DataError, ResponseError, wrong_arity
from zset.store.keyspace import Keyspace


@command(2)
def HSET(db: Keyspace, key: Any, *words: Any) -> int:
    if len(words) % 2:
        raise wrong_arity("hset")
    key, encoded = encode(key), iter(encode_all(words))
    fields = db.open(key, Hash)
    before = len(fields)
    for field in encoded:
        fields.put(field, next(encoded))
        if fields.deadlines:
            fields.persist(field)
    db.commit(key, fields)
    return len(fields) - before


@command(2)
def HMSET(db: Keyspace, key: Any, *words: Any) -> bool:
    if len(words) % 2:
        raise wrong_arity("hmset")
    HSET.run(db, key, *words)
    return True


@command()
def HSETNX(db: Keyspace, key: Any, field: Any, value: Any) -> int:
    value = encode(value)
    return 0 if HEXISTS.run(db, key, field) else int(HSET.run(db, key, field, value))


@command()
def HGET(db: Keyspace, key: Any, field: Any) -> bytes | None:
    return db.open(encode(key), Hash).get(encode(field))


@command(1)
def HMGET(db: Keyspace, key: Any, *names: Any) -> list[bytes | None]:
    return [*map(db.open(encode(key), Hash).get, paced(encode_all(names)))]


@command()
def HGETALL(db: Keyspace, key: Any) -> dict[bytes, bytes]:
    return dict(pairs_of(db.open(encode(key), Hash)))


@command()
def HKEYS(db: Keyspace, key: Any) -> list[bytes]:
    return list(db.open(encode(key), Hash))


@command()
def HVALS(db: Keyspace, key: Any) -> list[bytes]:
    return list(db.open(encode(key), Hash).values())


@command()
def HLEN(db: Keyspace, key: Any) -> int:
    return len(db.open(encode(key), Hash))


@command()
def HEXISTS(db: Keyspace, key: Any, field: Any) -> bool:
    return encode(field) in db.open(encode(key), Hash)


@command()
def HSTRLEN(db: Keyspace, key: Any, field: Any) -> int:
    return len(HGET.run(db, key, field) or b"")


@command(1)
def HDEL(db: Keyspace, key: Any, *names: Any) -> int:
    return db.drop_from(encode(key), Hash, names)


@command()
def HINCRBY(db: Keyspace, key: Any, field: Any, amount: Any) -> int:
    key, field, amount = encode(key), encode(field), to_int(amount)
    fields = db.open(key, Hash)
    total = add_integer(fields.get(field), amount, "hash value is not an integer")
    fields.put(field, b"%d" % total)
    db.commit(key, fields)
    return total


@command(bare=float)
def HINCRBYFLOAT(db: Keyspace, key: Any, field: Any, amount: Any) -> bytes:
    key, field, amount = encode(key), encode(field), to_long_double(amount)
    if math.isinf(amount):
        raise ResponseError("value is NaN or Infinity")
    fields = db.open(key, Hash)
    total = add_float(fields.get(field), amount, "hash value is not a float")
    fields.put(field, total)
    db.commit(key, fields)
    return total


@command()
def HRANDFIELD(db: Keyspace, key: Any, *words: Any) -> Any:
    count, with_values = to_draw(words, b"WITHVALUES") if words else (None, False)
    fields = db.open(encode(key), Hash)
    names = roster_of(fields).members
    if count is None:
        return chance.choice(names) if names else None
    drawn = draw(names, count)
    return [[name, fields[name]] for name in drawn] if with_values else drawn


def field_words(
    method: str,
    key: Any,
    value: Any,
    mapping: Mapping[Any, Any] | None,
    items: Sequence[Any] | None,
) -> list[Any]:
    if key is None and not mapping and not items:
        raise DataError(f"'{method}' with no key value pairs")
    words = flattened(mapping.items()) if mapping else []
    if key is not None:
        words[:0] = key, value
    return [*items, *words] if items else words


class HashCommands(Family):
    def hset(
        self,
        name: Value,
        key: Value | None = None,
        value: Value | None = None,
        mapping: Mapping[Any, Value] | None = None,
        items: Sequence[Value] | None = None,
    ) -> Any:
        """Set fields of a hash, and return how many are new. O(m).

        Give `key` and `value` for one field, a `mapping`, or `items`, a flat list of fields and
        values. The fields lose any expiry time.

        >>> r.hset("h", "age", 25), r.hset("h", mapping={"age": 26, "name": "Ann"})
        (1, 1)
        """
        if mapping is None and items is None and key is not None:
            return self._run(HSET, (name, key, value))
        return self._run(HSET, (name, *field_words("hset", key, value, mapping, items)))

    def hmset(self, name: Value, mapping: Mapping[Any, Value]) -> Any:
        """Set fields from a mapping, and return True. This is an older form of `hset`. O(m).

        >>> r.hmset("h", {"age": 25}), r.hget("h", "age")
        (True, '25')
        """
        if not mapping:
            raise DataError("'hmset' with 'mapping' of length 0")
        return self._run(HMSET, (name, *flattened(mapping.items())))

    def hsetnx(self, name: Value, key: Value, value: Value) -> Any:
        """Set a field only if it is absent. Return 1 if it was set, and otherwise 0. O(1).

        >>> r.hsetnx("h", "age", 25), r.hsetnx("h", "age", 26), r.hget("h", "age")
        (1, 0, '25')
        """
        return self._run(HSETNX, (name, key, value))

    def hget(self, name: Value, key: Value) -> Any:
        """Return a field's value, or None if it is absent. O(1).

        >>> r.hset("h", "age", 25), r.hget("h", "age"), r.hget("h", "name")
        (1, '25', None)
        """
        return self._run(HGET, (name, key))

    def hmget(self, name: Value, keys: Values, *args: Value) -> Any:
        """Return a list of the fields' values, with None for absent ones. O(m).

        >>> r.hset("h", "age", 25), r.hmget("h", ["age", "name"])
        (1, ['25', None])
        """
        return self._run(HMGET, (name, *listed(keys, args)))

    def hgetall(self, name: Value) -> Any:
        """Return a hash as a dict, which is empty if the key is absent. O(n).

        >>> r.hset("h", "age", 25), r.hgetall("h")
        (1, {'age': '25'})
        """
        return self._run(HGETALL, (name,))

    def hkeys(self, name: Value) -> Any:
        """List a hash's fields. O(n).

        >>> r.hset("h", mapping={"name": "Ann", "age": 25}), r.hkeys("h")
        (2, ['name', 'age'])
        """
        return self._run(HKEYS, (name,))

    def hvals(self, name: Value) -> Any:
        """List a hash's values, in the order of `hkeys`. O(n).

        >>> r.hset("h", mapping={"name": "Ann", "age": 25}), r.hvals("h")
        (2, ['Ann', '25'])
        """
        return self._run(HVALS, (name,))

    def hlen(self, name: Value) -> Any:
        """Count a hash's fields. O(1).

        >>> r.hset("h", "age", 25), r.hlen("h"), r.hlen("absent")
        (1, 1, 0)
        """
        return self._run(HLEN, (name,))

    def hexists(self, name: Value, key: Value) -> Any:
        """Return whether a hash has a field. O(1).

        >>> r.hset("h", "age", 25), r.hexists("h", "age"), r.hexists("h", "name")
        (1, True, False)
        """
        return self._run(HEXISTS, (name, key))

    def hstrlen(self, name: Value, key: Value) -> Any:
        """Return the length of a field's value in bytes, or 0 if it is absent. O(1).

        >>> r.hset("h", "name", "Ann"), r.hstrlen("h", "name")
        (1, 3)
        """
        return self._run(HSTRLEN, (name, key))

    def hdel(self, name: Value, *keys: Value) -> Any:
        """Remove fields, and return how many existed. An emptied hash is deleted. O(m).

        >>> r.hset("h", "age", 25), r.hdel("h", "age", "name"), r.exists("h")
        (1, 1, 0)
        """
        return self._run(HDEL, (name, *keys))

    def hincrby(self, name: Value, key: Value, amount: int = 1) -> Any:
        """Add `amount` to an integer field, which starts from 0, and return the result. O(1).

        >>> r.hincrby("h", "visits"), r.hincrby("h", "visits", 10)
        (1, 11)
        """
        return self._run(HINCRBY, (name, key, amount))

    def hincrbyfloat(self, name: Value, key: Value, amount: float = 1.0) -> Any:
        """Add `amount` to a numeric field, which starts from 0, and return a float. O(1).

        >>> r.hincrbyfloat("h", "due", 0.1), r.hincrbyfloat("h", "due", 0.2)
        (0.1, 0.3)
        """
        return self._run(HINCRBYFLOAT, (name, key, amount), float)

    def hrandfield(self, key: Value, count: int | None = None, withvalues: bool = False) -> Any:
        """Return a random field of a hash or, with `count`, a list of them.

        A negative `count` allows repeats. With `withvalues`, each field is followed by its value.
        It takes O(m), plus O(n) for the first call on the hash.

        >>> r.hset("h", "age", 25), r.hrandfield("h"), r.hrandfield("h", 1, withvalues=True)
        (1, 'age', ['age', '25'])
        """
        words = (key, *optional(count), *flags(withvalues=withvalues))
        return self._run(HRANDFIELD, words, flattened if withvalues else None)
