"""Leaderboard's own methods. Those that it has as a mapping are in ordered.py."""

from __future__ import annotations

import itertools
from collections import Counter
from functools import cached_property, partial
from typing import Any, ClassVar

from sortedcontainers import SortedList

import zset
from harness import Rows
from sweep.patterns import Call, Saved


class SortedBoard:
    """The peer: a dict, and a SortedList of (-score, member)."""

    def __init__(self, scores: dict[int, int]) -> None:
        self.scores = dict(scores)
        self.rows = SortedList([(-score, member) for member, score in scores.items()])

    def __len__(self) -> int:
        return len(self.rows)

    def clear(self) -> None:
        self.scores.clear()
        self.rows.clear()

    def copy(self) -> SortedBoard:
        twin = SortedBoard({})
        twin.scores, twin.rows = self.scores.copy(), self.rows.copy()
        return twin

    def __setitem__(self, member: int, score: int) -> None:
        if member in self.scores:
            self.rows.remove((-self.scores[member], member))
        self.scores[member] = score
        self.rows.add((-score, member))

    def pop(self, member: int) -> int:
        score = self.scores.pop(member)
        self.rows.remove((-score, member))
        return score

    def incr(self, member: int, amount: int) -> int:
        score = self[member] = self.scores.get(member, 0) + amount
        return score

    def submit(self, member: int, score: int) -> int:
        if (held := self.scores.get(member)) is not None and held >= score:
            return held
        self[member] = score
        return score

    def rank(self, member: int) -> int:
        return self.rows.bisect_left((-self.scores[member],)) + 1

    def top(self, count: int, offset: int) -> list[tuple[int, int, int]]:
        page, rows = self.rows[offset : offset + count], []
        last = page[0][0]
        rank = self.rows.bisect_left((last,)) + 1
        for place, (score, member) in enumerate(page, offset + 1):
            if score != last:
                rank, last = place, score
            rows.append((rank, member, -score))
        return rows

    def around(self, member: int) -> list[tuple[int, int, int]]:
        place = self.rows.bisect_left((-self.scores[member], member))
        return self.top(min(place, 2) + 3, max(place - 2, 0))


class Players(Saved):
    """Sparse int members, with skewed scores that often tie."""

    name, peer = "Leaderboard", "dict + SortedList"
    ties, peer_type = "shared", SortedBoard

    EACH: ClassVar[dict[str, Call]] = {
        "rank": lambda board, member: board.rank(member),
        "top": lambda board, member: board.top(10, 0),
        "around": lambda board, member: board.around(member),
        "incr": lambda board, member: board.incr(member, 7),
        "submit, better": lambda board, member: board.submit(member, board.incr(member, -9) + 9),
        "submit, worse": lambda board, member: board.submit(member, -1),
        "pop, then set": lambda board, member: board.__setitem__(member, board.pop(member) + 1),
    }

    @cached_property
    def scores(self) -> dict[int, int]:
        draw = self.rng.expovariate
        return {n * 2_654_435_761 % 2**40: int(draw(1) ** 2 * 500) for n in range(self.size)}

    @cached_property
    def members(self) -> list[int]:
        return self.some([*self.scores])

    def work(self) -> list[int]:
        return self.members

    def build(self) -> zset.Leaderboard:
        board = zset.Leaderboard(self.ties)
        board.update(self.scores)
        return board

    def peer_build(self) -> Any:
        return self.peer_type(self.scores)

    def cases(self) -> Rows:
        size = self.size
        yield from super().cases()
        yield "top, a later page", lambda: self.each(lambda b, member: b.top(10, member % size))


class DenseBoard(SortedBoard):
    """It also counts the holders of each score, and keeps those scores in order."""

    def __init__(self, scores: dict[int, int]) -> None:
        super().__init__(scores)
        self.holders = Counter(scores.values())
        self.levels = SortedList(self.holders)

    def __setitem__(self, member: int, score: int) -> None:
        old = self.scores[member]
        super().__setitem__(member, score)
        self.holders[score] += 1
        if self.holders[score] == 1:
            self.levels.add(score)
        self.holders[old] -= 1
        if not self.holders[old]:
            self.levels.remove(old)

    def rank(self, member: int) -> int:
        return len(self.levels) - self.levels.bisect_left(self.scores[member])


class FirstBoard:
    """Its rows are (-score, when it was reached)."""

    def __init__(self, scores: dict[int, int]) -> None:
        self.clock = itertools.count()
        self.places = {member: (-score, next(self.clock)) for member, score in scores.items()}
        self.rows = SortedList(self.places.values())

    def incr(self, member: int, amount: int) -> int:
        old = self.places[member]
        new = self.places[member] = old[0] - amount, next(self.clock)
        self.rows.remove(old)
        self.rows.add(new)
        return -new[0]

    def rank(self, member: int) -> int:
        return self.rows.bisect_left(self.places[member]) + 1


class DensePlayers(Players):
    ties, peer_type = "dense", DenseBoard

    def cases(self) -> Rows:
        for name in "rank", "incr":
            yield f"{name}, {self.ties} ties", partial(self.each, self.EACH[name])


class FirstPlayers(DensePlayers):
    ties, peer_type = "first", FirstBoard
