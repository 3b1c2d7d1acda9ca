"""Commands on ranges of sorted sets: by rank, by score and by member."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from zset.store.arguments import Options, Value, encode, parse_options, to_int, to_window
from zset.store.command import Command, Family, command, two_keys
from zset.store.commands.bounds import lex_ranks, score_ranks, to_lex_range, to_score_range
from zset.store.containers import Scores
from zset.store.errors import SYNTAX, DataError, ResponseError
from zset.store.keyspace import Keyspace
from zset.store.replies import Cast, casting, pairs_as_lists

_OLDER_OPTIONS = {b"LIMIT": 2, b"WITHSCORES": 0}
_STORE_OPTIONS = {b"LIMIT": 2, b"BYSCORE": 0, b"BYLEX": 0, b"REV": 0}


def _select(db: Keyspace, key: Any, start: Any, end: Any, given: Options) -> list[Any]:
    """ZRANGE with its options."""
    reverse, with_scores = b"REV" in given, b"WITHSCORES" in given
    offset, limit = 0, -1
    if b"LIMIT" in given:
        offset, limit = to_int(given[b"LIMIT"][0]), to_int(given[b"LIMIT"][1])
    if b"BYLEX" in given:
        if b"BYSCORE" in given:
            raise ResponseError(SYNTAX)
        if given.get(b"WITHSCORES"):
            raise ResponseError("syntax error, WITHSCORES not supported in combination with BYLEX")
        members = to_lex_range(end, start) if reverse else to_lex_range(start, end)
        scores = db.open(encode(key), Scores)
        first, stop = lex_ranks(scores, members, reverse)
        if reverse:
            first, stop = len(scores) - stop, len(scores) - first
        first = first + offset if offset >= 0 else stop
        if 0 <= limit < stop - first:
            stop = first + limit
    elif b"BYSCORE" in given:
        low, high, ends = to_score_range(end, start) if reverse else to_score_range(start, end)
        scores = db.open(encode(key), Scores)
        if offset < 0:
            return []
        most = None if limit < 0 else limit
        return scores.range_by_score(low, high, ends, reverse, with_scores, offset, most)
    else:
        if limit != -1:
            raise ResponseError(
                "syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX"
            )
        first, last = to_int(start), to_int(end)
        scores = db.open(encode(key), Scores)
        stop = len(scores) if last == -1 else last + 1
    return scores.slice(first, stop, reverse, with_scores)


def _selector(name: str, sizes: dict[bytes, int], *implied: bytes) -> Command:
    fixed = dict.fromkeys(implied, True)

    @command(bare=pairs_as_lists, name=name)
    def run(db: Keyspace, key: Any, start: Any, end: Any, *words: Any) -> list[Any]:
        return _select(db, key, start, end, parse_options(words, sizes) | fixed if words else fixed)

    return run


ZRANGE = _selector("ZRANGE", _OLDER_OPTIONS | _STORE_OPTIONS)
ZREVRANGE = _selector("ZREVRANGE", _OLDER_OPTIONS, b"REV")
ZRANGEBYSCORE = _selector("ZRANGEBYSCORE", _OLDER_OPTIONS, b"BYSCORE")
ZREVRANGEBYSCORE = _selector("ZREVRANGEBYSCORE", _OLDER_OPTIONS, b"BYSCORE", b"REV")
ZRANGEBYLEX = _selector("ZRANGEBYLEX", _OLDER_OPTIONS, b"BYLEX")
ZREVRANGEBYLEX = _selector("ZREVRANGEBYLEX", _OLDER_OPTIONS, b"BYLEX", b"REV")


@command(keys=two_keys)
def ZRANGESTORE(db: Keyspace, target: Any, key: Any, start: Any, end: Any, *words: Any) -> int:
    # The scores are needed, but were not asked for, so BYLEX does not refuse them.
    given = parse_options(words, _STORE_OPTIONS) | {b"WITHSCORES": False}
    return db.store(encode(target), Scores(_select(db, key, start, end, given)))


@command()
def ZCOUNT(db: Keyspace, key: Any, low: Any, high: Any) -> int:
    low, high, ends = to_score_range(low, high)
    return db.open(encode(key), Scores).count(low, high, ends)


@command()
def ZLEXCOUNT(db: Keyspace, key: Any, low: Any, high: Any) -> int:
    bounds = to_lex_range(low, high)
    start, stop = lex_ranks(db.open(encode(key), Scores), bounds)
    return stop - start


def _remover(
    name: str, parse: Callable[[Any, Any], Any], locate: Callable[[Scores, Any], tuple[int, int]]
) -> Command:
    @command(name=name)
    def run(db: Keyspace, key: Any, low: Any, high: Any) -> int:
        key, bounds = encode(key), parse(low, high)
        scores = db.open(key, Scores)
        count = scores.drop_ranks(*locate(scores, bounds))
        if count:
            db.commit(key, scores)
        return count

    return run


ZREMRANGEBYSCORE = _remover("ZREMRANGEBYSCORE", to_score_range, score_ranks)
ZREMRANGEBYLEX = _remover("ZREMRANGEBYLEX", to_lex_range, lex_ranks)
ZREMRANGEBYRANK = _remover(
    "ZREMRANGEBYRANK",
    lambda start, end: (to_int(start), to_int(end)),
    lambda scores, ends: to_window(ends[0], ends[1], len(scores)),
)


def _paging(start: Any, num: Any, withscores: bool = False) -> tuple[Any, ...]:
    words = (b"WITHSCORES",) if withscores else ()
    if start is num is None:
        return words
    if start is None or num is None:
        raise DataError("``start`` and ``num`` must both be specified")
    return (b"LIMIT", start, num, *words)


def _range_words(
    byscore: bool, bylex: bool, desc: bool, offset: Any, num: Any, withscores: bool
) -> tuple[Any, ...]:
    if byscore and bylex:
        raise DataError("``byscore`` and ``bylex`` can not be specified together.")
    if (offset is None) != (num is None):
        raise DataError("``offset`` and ``num`` must both be specified.")
    if bylex and withscores:
        raise DataError("``withscores`` not supported in combination with ``bylex``.")
    by = (b"BYSCORE",) if byscore else (b"BYLEX",) if bylex else ()
    return by + ((b"REV",) if desc else ()) + _paging(offset, num, withscores)


class SortedRangeCommands(Family):
    def zrange(
        self,
        name: Value,
        start: Value,
        end: Value,
        desc: bool = False,
        withscores: bool = False,
        score_cast_func: Cast = float,
        byscore: bool = False,
        bylex: bool = False,
        offset: int | None = None,
        num: int | None = None,
        use_rev: bool = False,
    ) -> Any:
        """List the members from rank `start` to rank `end`, both included. O(log n + m).

        Rank 0 has the lowest score, or with `desc` the highest, and -1 is the last. `withscores`
        gives (member, score) pairs. With `byscore` or `bylex`, `start` and `end` are bounds as in
        `zrangebyscore` or `zrangebylex`, the higher one first if `desc`; `offset` and `num` then
        select a page.

        >>> r.zadd("z", {"a": 1, "b": 2, "c": 3}), r.zrange("z", 0, 1, desc=True)
        (3, ['c', 'b'])
        """
        if not (desc or withscores or byscore or bylex) and offset is num is None:
            return self._run(ZRANGE, (name, start, end))
        words = (name, start, end, *_range_words(byscore, bylex, desc, offset, num, withscores))
        return self._run(ZRANGE, words, casting(withscores, score_cast_func))

    def zrangestore(
        self,
        dest: Value,
        name: Value,
        start: Value,
        end: Value,
        byscore: bool = False,
        bylex: bool = False,
        desc: bool = False,
        offset: int | None = None,
        num: int | None = None,
    ) -> Any:
        """Store the result of `zrange` in `dest`, and return its size. O(log n + m log m).

        >>> r.zadd("z", {"a": 1, "b": 2}), r.zrangestore("top", "z", -1, -1), r.zscore("top", "b")
        (2, 1, 2.0)
        """
        words = _range_words(byscore, bylex, desc, offset, num, False)
        return self._run(ZRANGESTORE, (dest, name, start, end, *words))

    def zrevrange(
        self,
        name: Value,
        start: int,
        end: int,
        withscores: bool = False,
        score_cast_func: Cast = float,
    ) -> Any:
        """List the members from rank `start` to `end`, highest score first. O(log n + m).

        >>> r.zadd("z", {"a": 1, "b": 2}), r.zrevrange("z", 0, 0, withscores=True)
        (2, [('b', 2.0)])
        """
        words = (name, start, end, b"WITHSCORES") if withscores else (name, start, end)
        return self._run(ZREVRANGE, words, casting(withscores, score_cast_func))

    def zrangebyscore(
        self,
        name: Value,
        min: Value,
        max: Value,
        start: int | None = None,
        num: int | None = None,
        withscores: bool = False,
        score_cast_func: Cast = float,
    ) -> Any:
        """List the members whose scores are from `min` to `max`, lowest first. O(log n + m).

        A bound is included, unless it is written like "(5". "-inf" and "+inf" mean no bound.
        `start` and `num` select a page, and skipping members costs nothing.

        >>> r.zadd("z", {"a": 1, "b": 2, "c": 3}), r.zrangebyscore("z", "(1", "+inf")
        (3, ['b', 'c'])
        """
        if start is num is None and not withscores:
            return self._run(ZRANGEBYSCORE, (name, min, max))
        words = (name, min, max, *_paging(start, num, withscores))
        return self._run(ZRANGEBYSCORE, words, casting(withscores, score_cast_func))

    def zrevrangebyscore(
        self,
        name: Value,
        max: Value,
        min: Value,
        start: int | None = None,
        num: int | None = None,
        withscores: bool = False,
        score_cast_func: Cast = float,
    ) -> Any:
        """Like `zrangebyscore`, but from `max` down to `min`. O(log n + m).

        >>> r.zadd("z", {"a": 1, "b": 2, "c": 3}), r.zrevrangebyscore("z", 2, "-inf")
        (3, ['b', 'a'])
        """
        words = (name, max, min, *_paging(start, num, withscores))
        return self._run(ZREVRANGEBYSCORE, words, casting(withscores, score_cast_func))

    def zrangebylex(
        self, name: Value, min: Value, max: Value, start: int | None = None, num: int | None = None
    ) -> Any:
        """List the members between two strings, in a set whose scores are all equal.

        A bound is "[text" to include it, "(text" to exclude it, or "-" or "+" for no bound. `start`
        and `num` select a page. It takes O(log n + m), or O(n) if the scores differ.

        >>> r.zadd("z", {"ant": 0, "bee": 0, "cat": 0}), r.zrangebylex("z", "[b", "+")
        (3, ['bee', 'cat'])
        """
        return self._run(ZRANGEBYLEX, (name, min, max, *_paging(start, num)))

    def zrevrangebylex(
        self, name: Value, max: Value, min: Value, start: int | None = None, num: int | None = None
    ) -> Any:
        """Like `zrangebylex`, but from `max` down to `min`. O(log n + m) if all scores are equal.

        >>> r.zadd("z", {"ant": 0, "bee": 0, "cat": 0}), r.zrevrangebylex("z", "(cat", "-")
        (3, ['bee', 'ant'])
        """
        return self._run(ZREVRANGEBYLEX, (name, max, min, *_paging(start, num)))

    def zcount(self, name: Value, min: Value, max: Value) -> Any:
        """Count the members with scores from `min` to `max`. See `zrangebyscore`. O(log n).

        >>> r.zadd("z", {"a": 1, "b": 2, "c": 3}), r.zcount("z", 1, "(3")
        (3, 2)
        """
        return self._run(ZCOUNT, (name, min, max))

    def zlexcount(self, name: Value, min: Value, max: Value) -> Any:
        """Count the members between two strings. See `zrangebylex`. O(log n) if scores are equal.

        >>> r.zadd("z", {"ant": 0, "bee": 0, "cat": 0}), r.zlexcount("z", "[b", "(c")
        (3, 1)
        """
        return self._run(ZLEXCOUNT, (name, min, max))

    def zremrangebyrank(self, name: Value, min: int, max: int) -> Any:
        """Remove the members from rank `min` to `max`, and return how many. O(log n + m).

        >>> r.zadd("z", {"a": 1, "b": 2, "c": 3}), r.zremrangebyrank("z", 0, -2), r.zpopmin("z")
        (3, 2, [('c', 3.0)])
        """
        return self._run(ZREMRANGEBYRANK, (name, min, max))

    def zremrangebyscore(self, name: Value, min: Value, max: Value) -> Any:
        """Remove the members with scores from `min` to `max`, and return how many. O(log n + m).

        >>> r.zadd("z", {"a": 1, "b": 2}), r.zremrangebyscore("z", 0, 1), r.zrange("z", 0, -1)
        (2, 1, ['b'])
        """
        return self._run(ZREMRANGEBYSCORE, (name, min, max))

    def zremrangebylex(self, name: Value, min: Value, max: Value) -> Any:
        """Remove the members between two strings, and return how many.

        The bounds are those of `zrangebylex`. It takes O(log n + m) if all scores are equal.

        >>> r.zadd("z", {"a": 0, "b": 0}), r.zremrangebylex("z", "-", "(b"), r.zrange("z", 0, -1)
        (2, 1, ['b'])
        """
        return self._run(ZREMRANGEBYLEX, (name, min, max))
