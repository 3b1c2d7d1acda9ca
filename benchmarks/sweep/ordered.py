"""NumericIndex, SortedSet, LexIndex and CompositeIndex, on skewed values with many ties."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sortedcontainers import SortedList

import zset
from datasets import cities
from harness import Race, Rows
from sweep.patterns import Call, Paired, fresh
from sweep.subject import BATCH, CALLS, FORMS, Subject, calls, plain, race

ID = itemgetter(1)


def listed(found: Any) -> Any:
    return found.tolist() if isinstance(found, np.ndarray) else found


def put_back(ordered: Any, model: dict[Any, Any], span: slice, items: Any) -> int:
    """The peer removes a span, and then stores its items again."""
    gone = ordered[span]
    del ordered[span]
    for _, id in gone:
        del model[id]
    model.update(items)
    ordered.update(gone)
    return len(gone)


class Ordered(Subject):
    """The peer holds (value, id) in a SortedList, beside a dict."""

    peer = "dict + SortedList"

    def peer_build(self, values: Any, ids: Any) -> Any:
        values, ids = (
            column if type(column) is list else column.tolist() for column in (values, ids)
        )
        return dict(zip(ids, values)), SortedList(zip(values, ids))

    @cached_property
    def ordered(self) -> SortedList:
        return SortedList(zip(self.model.values(), self.model))

    def peer_move(self, id: Any, value: Any) -> None:
        model, ordered = self.model, self.ordered
        if id in model:
            ordered.remove((model[id], id))
        model[id] = value
        ordered.add((value, id))

    def peer_remove(self, id: Any) -> None:
        ordered = self.ordered
        ordered.remove((self.model.pop(id), id))

    def peer_popitem(self, at: int = 0) -> tuple[Any, Any]:
        return (id := self.ordered.pop(at)[1]), self.model.pop(id)

    def peer_copy(self) -> list[Any]:
        return [self.model.copy(), self.ordered.copy()]

    def removing_range(self, method: str) -> Race:
        """What goes is put back."""
        ours, model, ordered = self.index, self.model, self.ordered
        remove, left = getattr(ours, method), ordered.bisect_left
        work = [
            (low, high, [(id, value) for value, id in ordered.irange((low,), (high,))])
            for low, high in self.spans(100)
        ]

        def our_call(given: Any) -> int:
            gone = remove(given[0], given[1], (True, False))
            ours.update(given[2])
            return gone if type(gone) is int else len(gone)

        def their_call(given: Any) -> int:
            return put_back(ordered, model, slice(left((given[0],)), left((given[1],))), given[2])

        return calls(work, our_call, {self.peer: their_call})

    def spans(self, count: int) -> list[tuple[Any, Any]]:
        """Half-open ranges of about thirty entries, or of all that tie."""
        starts = self.rng.integers(0, self.size - 30, count).tolist()
        return [(self.ordered[start][0], self.ordered[start + 30][0]) for start in starts]

    def one_range(self, ours: Any) -> Race:
        between = self.ordered.irange

        def theirs(span: tuple[Any, Any]) -> list[Any]:
            return list(map(ID, between((span[0],), (span[1],))))

        peers = {"SortedList": theirs}
        return calls(self.spans(CALLS), lambda s: ours(s[0], s[1], (True, False)), peers, listed)

    def one_count(self) -> Race:
        ours, left = self.index.count, self.ordered.bisect_left
        peers = {"SortedList": lambda span: left((span[1],)) - left((span[0],))}
        return calls(self.spans(CALLS), lambda s: ours(s[0], s[1], (True, False)), peers)

    def rank_of(self) -> Any:
        left, model = self.ordered.bisect_left, self.model
        return lambda id: left((model[id], id))

    def one_rank(self) -> Race:
        return calls(self.some_ids(CALLS), self.index.rank, {"SortedList": self.rank_of()})

    def ranks(self, ours: Any) -> Race:
        ids, theirs = self.some_ids(BATCH), self.rank_of()
        peers = {"SortedList": lambda: list(map(theirs, ids))}
        return race(len(ids), lambda: ours(ids), peers, listed)


class Numbers(Ordered):
    name = "NumericIndex"

    def draw(self, count: int) -> np.ndarray:
        return self.rng.lognormal(3, 2, count).round(len(str(self.size)) - 3)

    def build(self, values: Any, ids: Any) -> Any:
        return zset.NumericIndex(values, ids)

    def building(self, form: str) -> Race:
        """The peer leaves ties in no order, and cannot change."""
        built = super().building(form)
        built.peers = {"NumPy": built.peers[self.peer]}
        return built

    def peer_build(self, values: Any, ids: Any) -> Any:
        values = np.asarray(values)
        order = values.argsort()
        return values[order], np.asarray(ids, self.ids.dtype)[order]

    @cached_property
    def columns(self) -> tuple[np.ndarray, np.ndarray]:
        values, ids = zip(*self.ordered)
        return np.array(values), np.array(ids, self.ids.dtype)

    def batch(self, method: str, form: str) -> Race:
        low, high = map(FORMS[form], np.array(self.spans(BATCH)).T.copy())
        (values, ids), ours = self.columns, getattr(self.index, method)

        def theirs() -> np.ndarray:
            lows, highs = np.asarray(low), np.asarray(high)
            order, (starts, stops) = lows.argsort(), np.empty((2, BATCH), np.int64)
            starts[order], stops[order] = (values.searchsorted(e[order]) for e in (lows, highs))
            counts = stops - starts
            if method == "count":
                return counts
            ends = counts.cumsum()
            return ids[np.repeat(stops - ends, counts) + np.arange(ends[-1])]

        run = partial(ours, low, high, (True, False))
        return race(BATCH, run, {"NumPy": theirs}, lambda found: getattr(found, "ids", found))

    def at(self, single: bool) -> Race:
        ranks, ordered = self.rng.integers(0, self.size, BATCH), self.ordered
        if single:
            return calls(ranks.tolist(), self.index.at, {"SortedList": lambda r: ordered[r][1]})
        return race(BATCH, lambda: self.index.at(ranks), {"NumPy": lambda: self.columns[1][ranks]})

    def queries(self) -> Rows:
        for method in "range", "count":
            for form in FORMS:
                yield f"{method}, {form}", partial(self.batch, method, form)
        yield "range, one", lambda: self.one_range(self.index.range)
        yield "count, one", self.one_count
        yield "rank, one", self.one_rank
        yield "rank", lambda: self.ranks(self.index.rank)
        yield "at, one", partial(self.at, True)
        yield "at", partial(self.at, False)
        yield "pop_range, then update", partial(self.removing_range, "pop_range")


class Scores(Ordered):
    name = "SortedSet"
    draw = Numbers.draw

    def build(self, values: Any, ids: Any) -> Any:
        return zset.SortedSet(members=ids, scores=values)

    def add(self, values: Any, ids: Any) -> Any:
        return self.index.add(members=ids, scores=values)

    def slicing(self) -> Race:
        ours, ordered = self.index.slice, self.ordered
        peers = {"SortedList": lambda start: list(map(ID, ordered[start : start + 10]))}
        starts = self.rng.integers(0, self.size, CALLS).tolist()
        return calls(starts, lambda start: ours(start, start + 10), peers)

    def increments(self) -> Race:
        incr, move, model = self.index.incr, self.peer_move, self.model
        ids = self.some_ids(CALLS)
        steps = [(id, step) for step in (1.0, -1.0) for id in ids]
        peers = {self.peer: lambda step: move(step[0], model[step[0]] + step[1])}
        return calls(steps, lambda step: incr(*step), peers, lambda _: None)

    def removing_ranks(self) -> Race:
        """Ten members go at a time, and are put back."""
        ours, model, ordered = self.index, self.model, self.ordered
        starts = self.rng.integers(0, self.size - 10, 200).tolist()
        work = [(start, [(id, v) for v, id in ordered[start : start + 10]]) for start in starts]

        def our_call(given: Any) -> int:
            count = ours.remove_slice(given[0], given[0] + 10)
            ours.update(given[1])
            return count

        def their_call(given: Any) -> int:
            return put_back(ordered, model, slice(given[0], given[0] + 10), given[1])

        return calls(work, our_call, {self.peer: their_call})

    def queries(self) -> Rows:
        yield "range_by_score", lambda: self.one_range(self.index.range_by_score)
        yield "count", self.one_count
        yield "rank", self.one_rank
        yield "ranks", lambda: self.ranks(self.index.ranks)
        yield "slice", self.slicing
        yield "pop_min, then set", partial(self.popping, "pop_min", self.peer_popitem)
        yield "pop_max, then set", partial(self.popping, "pop_max", lambda: self.peer_popitem(-1))
        yield "remove_slice, then update", self.removing_ranks
        yield "remove_by_score, then update", partial(self.removing_range, "remove_by_score")

    def cases(self) -> Rows:
        yield from super().cases()
        yield "incr", self.increments  # Last, since rounding leaves the scores changed.


class Ranks(Ordered):
    """A Leaderboard as a mapping. Its queries are in boards.py."""

    name, forms = "Leaderboard", ("array", "list")
    draw = Numbers.draw

    def build(self, values: Any, ids: Any) -> Any:
        board = zset.Leaderboard(lowest_wins=True)
        board.add(values, ids)
        return board

    def queries(self) -> Rows:
        yield from ()


class Words(Ordered):
    name = "LexIndex"

    def draw(self, count: int) -> np.ndarray:
        """Paths that hold real place names."""
        places = np.array([f"/{city['timezone']}/{city['name']}/" for city in cities()], object)
        return self.rng.choice(places, count) + self.rng.integers(0, 99, count).astype(str)

    def build(self, values: Any, ids: Any) -> Any:
        return zset.LexIndex(values, ids)

    def prefixes(self, counting: bool) -> Race:
        keys, ids = map(list, zip(*self.ordered))
        starts = [low[: low.rindex("/")] for low, _ in self.spans(CALLS)]

        def theirs(prefix: str) -> Any:
            start, stop = bisect_left(keys, prefix), bisect_left(keys, prefix + "\U0010ffff")
            return stop - start if counting else ids[start:stop]

        ours = self.index.count_prefix if counting else self.index.prefix
        return calls(starts, ours, {"bisect": theirs})

    def queries(self) -> Rows:
        yield "range", lambda: self.one_range(self.index.range)
        yield "count", self.one_count
        yield "prefix", partial(self.prefixes, False)
        yield "count_prefix", partial(self.prefixes, True)


class Tuples(Ordered):
    name, forms = "CompositeIndex", ("list", "pandas")

    def draw(self, count: int) -> np.ndarray:
        lands = self.rng.choice([city["countrycode"] for city in cities()], count)
        days, sums = self.rng.integers(0, 30, count), self.rng.lognormal(3, 1, count).round(2)
        return np.fromiter(zip(lands.tolist(), days.tolist(), sums.tolist()), object, count)

    def given(self, values: np.ndarray, form: str) -> Any:
        rows = plain(values)
        return pd.DataFrame(rows, columns=["land", "day", "sum"]) if form == "pandas" else rows

    def build(self, values: Any, ids: Any) -> Any:
        return zset.CompositeIndex({"land": str, "day": int, "sum": float}, values, ids)

    def peer_build(self, values: Any, ids: Any) -> Any:
        if isinstance(values, pd.DataFrame):
            values = list(zip(*(column.tolist() for _, column in values.items())))
        return super().peer_build(values, ids)

    def finding(self, counting: bool) -> Race:
        ordered, ours = self.ordered, self.index.count if counting else self.index.find
        spans = [(low, (*low[:2], low[2] * (1 + 3e5 / self.size))) for low, _ in self.spans(CALLS)]

        def where(span: tuple[Any, Any]) -> Any:
            (land, day, low), high = span[0], span[1][2]
            return ours({"land": land, "day": day, "sum": zset.Range(low, high, (True, False))})

        def theirs(span: tuple[Any, Any]) -> Any:
            if counting:
                return ordered.bisect_left((span[1],)) - ordered.bisect_left((span[0],))
            return list(map(ID, ordered.irange((span[0],), (span[1],))))

        return calls(spans, where, {"SortedList": theirs})

    def queries(self) -> Rows:
        yield "find", partial(self.finding, False)
        yield "count", partial(self.finding, True)


def removing(members: Any, span: list[str]) -> int:
    count = members.remove_by_lex(span[0], span[-1])
    members.update(dict.fromkeys(span, 0))
    return count


def peer_removing(members: SortedList, span: list[str]) -> int:
    start, stop = members.bisect_left(span[0]), members.bisect_right(span[-1])
    del members[start:stop]
    members.update(span)
    return stop - start


class Members(Paired):
    """A SortedSet whose scores are all 0, asked about runs of thirty members."""

    name, peer = "SortedSet", "SortedList"

    EACH: ClassVar[dict[str, Call]] = {
        "range_by_lex": (
            lambda members, span: members.range_by_lex(span[0], span[-1]),
            lambda members, span: list(members.irange(span[0], span[-1])),
        ),
        "count_by_lex": (
            lambda members, span: members.count_by_lex(span[0], span[-1]),
            lambda members, span: members.bisect_right(span[-1]) - members.bisect_left(span[0]),
        ),
        "prefix": (
            lambda members, span: members.prefix(span[0][:-1]),
            lambda members, span: list(members.irange(span[0][:-1], span[0][:-1] + "~")),
        ),
        "remove_by_lex, then update": (removing, peer_removing),
    }

    @cached_property
    def names(self) -> list[str]:
        return sorted(f"order-{10**9 + 3 * number:x}" for number in range(self.size))

    def build(self) -> Any:
        return zset.SortedSet(dict.fromkeys(self.names, 0))

    def peer_build(self) -> Any:
        return SortedList(self.names)

    def work(self) -> list[list[str]]:
        return fresh([self.names[at : at + 30] for at in self.some(range(self.size - 30))])
