"""Unions, intersections and differences of sorted sets. A plain set's members score 1."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from zset.store.arguments import (
    Options,
    Value,
    encode,
    flags,
    parse_options,
    to_choice,
    to_float,
    to_int,
)
from zset.store.command import Command, Family, Words, command, counted_keys
from zset.store.commands.sets import count_common, difference, intersection, to_limit
from zset.store.containers import Roster, Scores
from zset.store.errors import SYNTAX, DataError, ResponseError
from zset.store.keyspace import Keyspace
from zset.store.replies import Cast, casting, flat_scores, pairs_as_lists

Source = Scores | Roster
Keys = Collection[Value] | Mapping[Any, Value]
Combine = Callable[[list[Source], Options], dict[bytes, float]]


def _or_zero(score: float) -> float:
    """Redis takes 0 for inf * 0 and for inf - inf."""
    return score if score == score else 0.0


def _sum(total: float, score: float) -> float:
    return _or_zero(total + score)


_MERGES: dict[bytes, Callable[[float, float], float]] = {
    b"SUM": _sum,
    b"MIN": min,
    b"MAX": max,
    b"COUNT": _sum,
}


def _sources(db: Keyspace, name: str, words: Words) -> tuple[list[Source], Words]:
    """The sets that follow their number, and the words after them."""
    count = to_int(words[0])
    if count < 1:
        raise ResponseError(f"at least 1 input key is needed for '{name.lower()}' command")
    if count >= len(words):
        raise ResponseError(SYNTAX)
    sources: list[Source] = []
    for key in map(encode, words[1 : count + 1]):
        value = db.values.get(key)
        sources.append(value if type(value) is Roster else db.open(key, Scores))
    return sources, words[count + 1 :]


def _merge(sources: list[Source], given: Options, common: list[bytes] | None) -> dict[bytes, float]:
    """The weighted scores of the `common` members, or of all.

    The smallest set goes first, as in Redis, since the order of a sum decides its last digit.
    """
    weights = [1.0] * len(sources)
    if b"WEIGHTS" in given:
        words = given[b"WEIGHTS"] if len(sources) > 1 else [given[b"WEIGHTS"]]
        weights = [to_float(word, "weight value is not a float") for word in words]
    how = to_choice(given.get(b"AGGREGATE", b"SUM"), *_MERGES)
    merge = _MERGES[how]
    totals: dict[bytes, float] = {}
    for source, weight in sorted(zip(sources, weights), key=lambda pair: len(pair[0])):
        for member, score in _scored(source, common, how == b"COUNT"):
            score *= weight
            if member not in totals:
                totals[member] = _or_zero(score)
            else:
                totals[member] = merge(totals[member], score if common else _or_zero(score))
    return totals


def _scored(
    source: Source, members: Iterable[bytes] | None, as_ones: bool = False
) -> Iterable[tuple[bytes, float]]:
    if as_ones or isinstance(source, Roster):
        return ((member, 1.0) for member in (source if members is None else members))
    if members is None:
        return source.pairs()
    return ((member, source[member]) for member in members)


def _algebra(name: str, combine: Combine, weighted: bool = True) -> tuple[Command, Command]:
    def compute(db: Keyspace, name: str, words: Words, more: dict[bytes, int]) -> Any:
        sources, rest = _sources(db, name, words)
        sizes = {b"WEIGHTS": len(sources), b"AGGREGATE": 1} if weighted else {}
        given = parse_options(rest, sizes | more)
        return Scores(combine(sources, given)), given

    @command(2, counted_keys, pairs_as_lists, name)
    def read(db: Keyspace, *words: Any) -> Any:
        result, given = compute(db, name, words, {b"WITHSCORES": 0})
        return result.slice(scores=b"WITHSCORES" in given)

    @command(2, lambda words: (words[0], *counted_keys(words[1:])), name=f"{name}STORE")
    def store(db: Keyspace, target: Any, *words: Any) -> int:
        return db.store(encode(target), compute(db, f"{name}STORE", words, {})[0])

    return read, store


ZUNION, ZUNIONSTORE = _algebra("ZUNION", lambda sets, given: _merge(sets, given, None))
ZINTER, ZINTERSTORE = _algebra(
    "ZINTER", lambda sets, given: _merge(sets, given, list(intersection(sets)))
)
ZDIFF, ZDIFFSTORE = _algebra(
    "ZDIFF", lambda sets, _: dict(_scored(sets[0], difference(sets))), weighted=False
)


@command(2, counted_keys)
def ZINTERCARD(db: Keyspace, *words: Any) -> int:
    sources, rest = _sources(db, "zintercard", words)
    return count_common(sources, to_limit(rest))


def _input_words(keys: Keys, aggregate: str | None = None, withscores: bool = False) -> list[Any]:
    words: list[Any] = [len(keys), *keys]
    if keys and isinstance(keys, Mapping):
        words += b"WEIGHTS", *keys.values()
    if aggregate:
        if aggregate.upper() not in ("SUM", "MIN", "MAX", "COUNT"):
            raise DataError("aggregate can be sum, min, max or count.")
        words += b"AGGREGATE", aggregate
    return words + flags(withscores=withscores)


class SortedAlgebraCommands(Family):
    def zunion(
        self,
        keys: Keys,
        aggregate: str | None = None,
        withscores: bool = False,
        score_cast_func: Cast = float,
    ) -> Any:
        """List the members that are in any of the sorted sets, ordered by combined score.

        `keys` is a list, or a mapping from key to a weight that multiplies its scores. `aggregate`
        says how a member's scores combine: "sum" (the default), "min", "max" or "count". It takes
        O(the sets' total size + m log m).

        >>> _ = r.zadd("y", {"a": 1, "b": 2}), r.zadd("z", {"a": 3})
        >>> r.zunion({"y": 1, "z": 10}, withscores=True)
        [('b', 2.0), ('a', 31.0)]
        """
        words = _input_words(keys, aggregate, withscores)
        return self._run(ZUNION, words, casting(withscores, score_cast_func))

    def zinter(self, keys: Keys, aggregate: str | None = None, withscores: bool = False) -> Any:
        """List the members that are in all of the sorted sets, ordered by combined score.

        The options are those of `zunion`. It takes O(smallest set x sets + m log m).

        >>> _ = r.zadd("y", {"a": 1, "b": 2}), r.zadd("z", {"a": 3})
        >>> r.zinter(["y", "z"], aggregate="max", withscores=True)
        [('a', 3.0)]
        """
        return self._run(ZINTER, _input_words(keys, aggregate, withscores))

    def zdiff(self, keys: Collection[Value], withscores: bool = False) -> Any:
        """List the members of the first sorted set that are in no other.

        Takes O(its size x sets + m log m).

        >>> r.zadd("y", {"a": 1, "b": 2}), r.zadd("z", {"a": 3}), r.zdiff(["y", "z"])
        (2, 1, ['b'])
        """
        words = _input_words(list(keys), None, withscores)
        return self._run(ZDIFF, words, flat_scores if withscores else None)

    def zunionstore(self, dest: Value, keys: Keys, aggregate: str | None = None) -> Any:
        """Store the result of `zunion` in `dest`, and return its size. O(total size + m log m).

        >>> _ = r.zadd("y", {"a": 1, "b": 2}), r.zadd("z", {"a": 3})
        >>> r.zunionstore("all", ["y", "z"]), r.zscore("all", "a")
        (2, 4.0)
        """
        return self._run(ZUNIONSTORE, (dest, *_input_words(keys, aggregate)))

    def zinterstore(self, dest: Value, keys: Keys, aggregate: str | None = None) -> Any:
        """Store the result of `zinter` in `dest`, and return its size.

        Takes O(smallest set x sets + m log m).

        >>> _ = r.zadd("y", {"a": 1, "b": 2}), r.zadd("z", {"a": 3})
        >>> r.zinterstore("both", ["y", "z"]), r.zscore("both", "a")
        (1, 4.0)
        """
        return self._run(ZINTERSTORE, (dest, *_input_words(keys, aggregate)))

    def zdiffstore(self, dest: Value, keys: Collection[Value]) -> Any:
        """Store the result of `zdiff` in `dest`, and return its size.

        Takes O(first set x sets + m log m).

        >>> _ = r.zadd("y", {"a": 1, "b": 2}), r.zadd("z", {"a": 3})
        >>> r.zdiffstore("only", ["y", "z"]), r.zscore("only", "b")
        (1, 2.0)
        """
        return self._run(ZDIFFSTORE, (dest, len(keys), *keys))

    def zintercard(self, numkeys: int, keys: Iterable[Value], limit: int = 0) -> Any:
        """Count the members that are in all of the `numkeys` sorted sets. O(smallest set x sets).

        It stops counting at `limit`, unless that is 0.

        >>> r.zadd("y", {"a": 1, "b": 2}), r.zadd("z", {"a": 3}), r.zintercard(2, ["y", "z"])
        (2, 1, 1)
        """
        return self._run(ZINTERCARD, (numkeys, *keys, b"LIMIT", limit))
