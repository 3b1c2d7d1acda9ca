"""Commands on hashes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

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
from zset.store.containers import Hash, chance, draw, roster_of
from zset.store.counters import add_float, add_integer, to_long_double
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
    return [*map(db.open(encode(key), Hash).get, encode_all(names))]


@command()
def HGETALL(db: Keyspace, key: Any) -> dict[bytes, bytes]:
    return dict(db.open(encode(key), Hash))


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


@command()
def HINCRBYFLOAT(db: Keyspace, key: Any, field: Any, amount: Any) -> float:
    key, field, amount = encode(key), encode(field), to_long_double(amount)
    if math.isinf(amount):
        raise ResponseError("value is NaN or Infinity")
    fields = db.open(key, Hash)
    total = add_float(fields.get(field), amount, "hash value is not a float")
    fields.put(field, total)
    db.commit(key, fields)
    return float(total)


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
        if mapping is None and items is None and key is not None:
            return self._run(HSET, (name, key, value))
        return self._run(HSET, (name, *field_words("hset", key, value, mapping, items)))

    def hmset(self, name: Value, mapping: Mapping[Any, Value]) -> Any:
        if not mapping:
            raise DataError("'hmset' with 'mapping' of length 0")
        return self._run(HMSET, (name, *flattened(mapping.items())))

    def hsetnx(self, name: Value, key: Value, value: Value) -> Any:
        return self._run(HSETNX, (name, key, value))

    def hget(self, name: Value, key: Value) -> Any:
        return self._run(HGET, (name, key))

    def hmget(self, name: Value, keys: Values, *args: Value) -> Any:
        return self._run(HMGET, (name, *listed(keys, args)))

    def hgetall(self, name: Value) -> Any:
        return self._run(HGETALL, (name,))

    def hkeys(self, name: Value) -> Any:
        return self._run(HKEYS, (name,))

    def hvals(self, name: Value) -> Any:
        return self._run(HVALS, (name,))

    def hlen(self, name: Value) -> Any:
        return self._run(HLEN, (name,))

    def hexists(self, name: Value, key: Value) -> Any:
        return self._run(HEXISTS, (name, key))

    def hstrlen(self, name: Value, key: Value) -> Any:
        return self._run(HSTRLEN, (name, key))

    def hdel(self, name: Value, *keys: Value) -> Any:
        return self._run(HDEL, (name, *keys))

    def hincrby(self, name: Value, key: Value, amount: int = 1) -> Any:
        return self._run(HINCRBY, (name, key, amount))

    def hincrbyfloat(self, name: Value, key: Value, amount: float = 1.0) -> Any:
        return self._run(HINCRBYFLOAT, (name, key, amount))

    def hrandfield(self, key: Value, count: int | None = None, withvalues: bool = False) -> Any:
        words = (key, *optional(count), *flags(withvalues=withvalues))
        return self._run(HRANDFIELD, words, flattened if withvalues else None)
