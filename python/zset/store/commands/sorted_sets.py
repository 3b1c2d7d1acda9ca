"""Commands on the members of sorted sets."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import compress
from typing import Any

from zset.pauses import paced
from zset.store.arguments import (
    NOT_POSITIVE,
    Value,
    at_least,
    encode,
    encode_all,
    flags,
    listed,
    named,
    optional,
    parse_options,
    to_draw,
    to_float,
    to_multi_pop,
)
from zset.store.command import Command, Family, Words, command, counted_keys
from zset.store.containers import Scores, draw
from zset.store.errors import SYNTAX, DataError, ResponseError, wrong_arity
from zset.store.keyspace import Keyspace
from zset.store.replies import Cast, cast_score, flat_scores, pairs_as_lists, pairs_as_text

Pair = tuple[bytes, float]

_ZADD_FLAGS = (b"NX", b"XX", b"CH", b"INCR", b"GT", b"LT")


def _admits(chosen: Collection[bytes], old: float | None, new: float) -> bool:
    if old is None:
        return b"XX" not in chosen
    return not (
        b"NX" in chosen or (b"GT" in chosen and new <= old) or (b"LT" in chosen and new >= old)
    )


def _move(
    db: Keyspace, key: bytes, scores: Scores, member: bytes, old: float | None, new: float
) -> None:
    if new != new:
        raise ResponseError("resulting score is not a number (NaN)")
    if new != old:
        scores[member] = new
        if old is None and scores.roster is not None:
            scores.roster.add(member)
        if old is None or db.watched:
            db.commit(key, scores)


def add_scores(db: Keyspace, key: bytes, pairs: Iterable[Pair], chosen: Collection[bytes]) -> Any:
    """ZADD with its flags. INCR comes with one pair only."""
    scores, count, result = db.open(key, Scores), 0, None
    for member, score in pairs:
        old = scores.get(member)
        if old is not None and b"INCR" in chosen:
            score += old
        if not chosen or _admits(chosen, old, score):
            _move(db, key, scores, member, old, score)
            result = score
            if old is None or (score != old and b"CH" in chosen):
                count += 1
    return result if b"INCR" in chosen else count


def leading_flags(words: Words, known: Collection[bytes]) -> tuple[set[bytes], Words]:
    chosen, at = set(), 0
    for word in words:
        if type(word) is float or type(word) is int or (flag := encode(word).upper()) not in known:
            break
        chosen.add(flag)
        at += 1
    return chosen, words[at:]


@command(2)
def ZADD(db: Keyspace, key: Any, *words: Any) -> Any:
    if len(words) == 2 and (type(words[0]) is float or type(words[0]) is int):
        key, member, score = encode(key), encode(words[1]), to_float(words[0])
        scores = db.open(key, Scores)
        old = scores.get(member)
        _move(db, key, scores, member, old, score)
        return 1 if old is None else 0
    chosen, rest = leading_flags(words, _ZADD_FLAGS)
    if len(rest) % 2 or not rest:
        raise ResponseError(SYNTAX)
    if len(chosen) > 1 and chosen >= {b"NX", b"XX"}:
        raise ResponseError("XX and NX options at the same time are not compatible")
    if len(chosen) > 1 and len(chosen & {b"NX", b"GT", b"LT"}) > 1:
        raise ResponseError("GT, LT, and/or NX options at the same time are not compatible")
    if b"INCR" in chosen and len(rest) > 2:
        raise ResponseError("INCR option supports a single increment-element pair")
    members, given, following = [], [], iter(rest)
    for score in following:
        members.append(encode(next(following)))
        given.append(to_float(score))
    return add_scores(db, encode(key), zip(members, given), chosen)


@command()
def ZINCRBY(db: Keyspace, key: Any, amount: Any, member: Any) -> float:
    key, member, score = encode(key), encode(member), to_float(amount)
    scores = db.open(key, Scores)
    old = scores.get(member)
    if old is not None:
        score += old
    _move(db, key, scores, member, old, score)
    return score


@command(1)
def ZREM(db: Keyspace, key: Any, *members: Any) -> int:
    return db.drop_from(encode(key), Scores, members)


@command()
def ZCARD(db: Keyspace, key: Any) -> int:
    return len(db.open(encode(key), Scores))


@command()
def ZSCORE(db: Keyspace, key: Any, member: Any) -> Any:
    return db.open(encode(key), Scores).get(encode(member))


@command(1)
def ZMSCORE(db: Keyspace, key: Any, *members: Any) -> list[float | None]:
    return [*map(db.open(encode(key), Scores).get, paced(encode_all(members)))]


def _ranker(name: str, reverse: bool) -> Command:
    @command(name=name)
    def run(db: Keyspace, key: Any, member: Any, *words: Any) -> Any:
        if words:
            if len(words) > 1:
                raise wrong_arity(name)
            parse_options(words, {b"WITHSCORE": 0})
        member, scores = encode(member), db.open(encode(key), Scores)
        try:
            rank = scores.rank(member, reverse)
        except KeyError:
            return None
        return [rank, scores[member]] if words else rank

    return run


ZRANK, ZREVRANK = _ranker("ZRANK", False), _ranker("ZREVRANK", True)


def _pop(db: Keyspace, key: bytes, highest: bool, count: int) -> list[Pair]:
    scores = db.open(key, Scores)
    pairs = scores.slice(0, count, highest, True)
    if pairs:
        start = len(scores) - len(pairs) if highest else 0
        scores.drop_ranks(start, start + len(pairs))
        db.commit(key, scores)
    return pairs


def _popper(name: str, highest: bool) -> Command:
    @command(name=name)
    def run(db: Keyspace, key: Any, *words: Any) -> list[Pair]:
        if len(words) > 1:
            raise ResponseError(SYNTAX)
        return _pop(db, encode(key), highest, at_least(0, words[0], NOT_POSITIVE) if words else 1)

    return run


ZPOPMIN, ZPOPMAX = _popper("ZPOPMIN", False), _popper("ZPOPMAX", True)


def _popped_as_text(reply: Any) -> Any:
    return reply and [reply[0], pairs_as_text(reply[1])]


@command(3, counted_keys, _popped_as_text)
def ZMPOP(db: Keyspace, *words: Any) -> list[Any] | None:
    keys, end, count = to_multi_pop(words, b"MIN", b"MAX")
    for key in keys:
        if pairs := _pop(db, key, end == b"MAX", count):
            return [key, pairs]
    return None


@command(bare=pairs_as_lists)
def ZRANDMEMBER(db: Keyspace, key: Any, *words: Any) -> Any:
    count, with_scores = to_draw(words, b"WITHSCORES") if words else (1, False)
    scores = db.open(encode(key), Scores)
    ranks = draw(range(len(scores)), count)
    drawn = [scores.slice(rank, rank + 1, False, with_scores)[0] for rank in ranks]
    return drawn if words else next(iter(drawn), None)


class SortedSetCommands(Family):
    def zadd(
        self,
        name: Value,
        mapping: Mapping[Any, Value],
        nx: bool = False,
        xx: bool = False,
        ch: bool = False,
        incr: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> Any:
        """Set the scores of members of a sorted set, and return how many are new. O(m log n).

        `mapping` maps each member to its score. `nx` only adds new members, and `xx` only updates
        existing ones. `gt` and `lt` update a score only if the new one is greater, or less. With
        `ch`, updated members are counted too. With `incr`, it adds to the score of a single member
        and returns the result.

        >>> r.zadd("z", {"ann": 3, "bob": 5}), r.zadd("z", {"ann": 4, "bob": 4}, gt=True, ch=True)
        (2, 1)
        """
        if not mapping:
            raise DataError("ZADD requires at least one element/score pair")
        words: list[Any] = [name]
        if nx or xx or ch or incr or gt or lt:
            if nx and xx:
                raise DataError("ZADD allows either 'nx' or 'xx', not both")
            if gt and lt:
                raise DataError("ZADD allows either 'gt' or 'lt', not both")
            if incr and len(mapping) != 1:
                raise DataError(
                    "ZADD option 'incr' only works when passing a single element/score pair"
                )
            if nx and (gt or lt):
                raise DataError("Only one of 'nx', 'gt', or 'lt' may be defined.")
            words += compress(_ZADD_FLAGS, (nx, xx, ch, incr, gt, lt))
        elif len(mapping) == 1:
            [(member, score)] = mapping.items()
            return self._run(ZADD, (name, score, member))
        for member, score in mapping.items():
            words += score, member
        return self._run(ZADD, words)

    def zincrby(self, name: Value, amount: Value, value: Value) -> Any:
        """Add `amount` to a member's score, which starts from 0, and return the result. O(log n).

        >>> r.zincrby("z", 3, "ann"), r.zincrby("z", 0.5, "ann")
        (3.0, 3.5)
        """
        return self._run(ZINCRBY, (name, amount, value))

    def zrem(self, name: Value, *values: Value) -> Any:
        """Remove members, and return how many existed. An emptied set is deleted. O(m log n).

        >>> r.zadd("z", {"ann": 3}), r.zrem("z", "ann", "bob"), r.exists("z")
        (1, 1, 0)
        """
        return self._run(ZREM, (name, *values))

    def zcard(self, name: Value) -> Any:
        """Count a sorted set's members. O(1).

        >>> r.zadd("z", {"ann": 3, "bob": 5}), r.zcard("z"), r.zcard("absent")
        (2, 2, 0)
        """
        return self._run(ZCARD, (name,))

    def zscore(self, name: Value, value: Value) -> Any:
        """Return a member's score, or None if it is absent. O(1).

        >>> r.zadd("z", {"ann": 3}), r.zscore("z", "ann"), r.zscore("z", "bob")
        (1, 3.0, None)
        """
        return self._run(ZSCORE, (name, value))

    def zmscore(self, key: Value, members: Collection[Value]) -> Any:
        """Return a list of the members' scores, with None for absent ones. O(m).

        >>> r.zadd("z", {"ann": 3}), r.zmscore("z", ["ann", "bob"])
        (1, [3.0, None])
        """
        if not members:
            raise DataError("ZMSCORE members must be a non-empty list")
        return self._run(ZMSCORE, (key, *listed(members)))

    def _rank_with_score(self, command: Command, name: Value, value: Value, cast: Cast) -> Any:
        def shape(reply: Any) -> Any:
            return reply and [reply[0], cast_score(cast, reply[1], self._decode)]

        return self._run(command, (name, value, b"WITHSCORE"), None if cast is float else shape)

    def zrank(
        self, name: Value, value: Value, withscore: bool = False, score_cast_func: Cast = float
    ) -> Any:
        """Return a member's rank, from 0 for the lowest score, or None if it is absent. O(log n).

        Equal scores are ordered by member. With `withscore`, it returns [rank, score].

        >>> r.zadd("z", {"ann": 3, "bob": 5}), r.zrank("z", "bob", withscore=True)
        (2, [1, 5.0])
        """
        if withscore:
            return self._rank_with_score(ZRANK, name, value, score_cast_func)
        return self._run(ZRANK, (name, value))

    def zrevrank(
        self, name: Value, value: Value, withscore: bool = False, score_cast_func: Cast = float
    ) -> Any:
        """Like `zrank`, but rank 0 has the highest score. O(log n).

        >>> r.zadd("z", {"ann": 3, "bob": 5}), r.zrevrank("z", "bob")
        (2, 0)
        """
        if withscore:
            return self._rank_with_score(ZREVRANK, name, value, score_cast_func)
        return self._run(ZREVRANK, (name, value))

    def zpopmin(self, name: Value, count: int | None = None) -> Any:
        """Remove the lowest-scoring member, or `count` of them. O(log n + m).

        It returns a list of (member, score), lowest first.

        >>> r.zadd("z", {"ann": 3, "bob": 5}), r.zpopmin("z")
        (2, [('ann', 3.0)])
        """
        return self._run(ZPOPMIN, (name, *optional(count)))

    def zpopmax(self, name: Value, count: int | None = None) -> Any:
        """Remove the highest-scoring member, or `count` of them. O(log n + m).

        It returns a list of (member, score), highest first.

        >>> r.zadd("z", {"ann": 3, "bob": 5}), r.zpopmax("z", 2)
        (2, [('bob', 5.0), ('ann', 3.0)])
        """
        return self._run(ZPOPMAX, (name, *optional(count)))

    def zmpop(
        self,
        num_keys: int,
        keys: Iterable[Value],
        min: bool = False,
        max: bool = False,
        count: int | None = 1,
    ) -> Any:
        """Pop up to `count` members from the first of the sorted sets that exists. O(log n + m).

        Set either `min` or `max`, to choose the end. It returns [the key, a list of [member,
        score]] with the scores as text, or None if none of the sets exists.

        >>> r.zadd("z", {"ann": 3, "bob": 5}), r.zmpop(2, ["absent", "z"], max=True)
        (2, ['z', [['bob', '5']]])
        """
        if bool(min) == bool(max):
            raise DataError("ZMPOP takes either 'min' or 'max'")
        more = named(count=None if count == 1 else count)
        words = (num_keys, *listed(keys), *flags(min=min, max=max), *more)
        return self._run(ZMPOP, words, _popped_as_text)

    def zrandmember(self, key: Value, count: int | None = None, withscores: bool = False) -> Any:
        """Return a random member of a sorted set or, with `count`, a list of them. O(m log n).

        A negative `count` allows repeats. With `withscores`, each member is followed by its score,
        as text.

        >>> r.zadd("z", {"ann": 3}), r.zrandmember("z"), r.zrandmember("z", 1, withscores=True)
        (1, 'ann', ['ann', '3'])
        """
        words = (key, *optional(count), *flags(withscores=withscores))
        return self._run(ZRANDMEMBER, words, flat_scores if withscores else None)
