import itertools
import math
import pickle
import random
from decimal import Decimal

import numpy as np
import pytest

import zset

SCORES = [*range(-4, 9), -0.0, 2.5, -7.25, 2.0**60, 2**60 + 1, 2**60 + 2, -(2**60) - 1]
SCORES += [2**63 - 1, -(2**63), 2.0**63, 5e-324, math.inf, -math.inf]


class Model:
    def __init__(self, ties, lowest_wins):
        self.ties, self.sign = ties, 1 if lowest_wins else -1
        self.scores = {}  # In the order in which they were reached.

    def put(self, member, score):
        if self.scores.get(member) != score:
            self.scores.pop(member, None)
            self.scores[member] = score

    def rows(self):
        items = self.scores.items() if self.ties == "first" else sorted(self.scores.items())
        items = sorted(items, key=lambda item: self.sign * item[1])
        scores = [score for _, score in items]
        listed = list(dict.fromkeys(scores)) if self.ties == "dense" else scores
        return [
            (1 + (at if self.ties == "first" else listed.index(score)), member, score)
            for at, (member, score) in enumerate(items)
        ]


@pytest.mark.parametrize("lowest_wins", [False, True])
@pytest.mark.parametrize("ties", ["shared", "dense", "first"])
def test_against_sorting(blocks, ties, lowest_wins):
    rng = random.Random(ties)
    board, model = zset.Leaderboard(ties, lowest_wins), Model(ties, lowest_wins)
    members = [f"m{number}" for number in range(150)]
    for step in range(400):
        member, score, action = rng.choice(members), rng.choice(SCORES), rng.random()
        held = model.scores.get(member)
        if action < 0.3:
            board[member] = score
            model.put(member, score)
        elif action < 0.45:
            best = score if held is None else (min if lowest_wins else max)(held, score)
            assert board.submit(member, score) == best
            model.put(member, best)
        elif action < 0.6 and abs(held or 0) < 99:
            assert board.incr(member, step % 3) == (held or 0) + step % 3
            model.put(member, (held or 0) + step % 3)
        elif action < 0.75:
            batch = {m: rng.choice(SCORES) for m in rng.sample(members, rng.choice([2, 40]))}
            only = step % 2 == 0
            board.add(list(batch.values()), list(batch), existing_only=only)
            for item in batch.items():
                if not only or item[0] in model.scores:
                    model.put(*item)
        elif action < 0.85:
            doomed = rng.choices(members, k=rng.choice([2, 40]))
            gone = [model.scores.pop(member, None) for member in doomed]
            assert board.remove(doomed) == len(gone) - gone.count(None)
        elif action < 0.98:
            assert board.pop(member, None) == model.scores.pop(member, None)
        else:
            board = board.copy() if action < 0.99 else pickle.loads(pickle.dumps(board.copy()))
        board._check()
        rows = model.rows()
        assert board.top(None) == rows
        assert board.top(5, offset=step % 90) == rows[step % 90 :][:5]
        for at in rng.sample(range(len(rows)), min(len(rows), 3)):
            assert board.rank(rows[at][1]) == rows[at][0]
            assert board.around(rows[at][1], 2) == rows[max(at - 2, 0) : at + 3]


@pytest.mark.parametrize(
    ("ties", "members", "ranks"),
    [
        ("shared", "amzq", [1, 1, 1, 4]),
        ("dense", "amzq", [1, 1, 1, 2]),
        ("first", "mzaq", [1, 2, 3, 4]),
    ],
)
def test_ties_are_the_same_across_pages(ties, members, ranks):
    board = zset.Leaderboard(ties)
    board.update(m=50, z=50, a=50, q=0)
    pages = itertools.chain.from_iterable(board.top(1, offset) for offset in range(5))
    assert [row[:2] for row in pages] == list(zip(ranks, members))
    assert [board.rank(member) for member in board] == ranks


def test_scores_are_exact():
    board = zset.Leaderboard()
    board.add(np.array([2**60 + 1, 2**60 + 2]), [1, 2])
    board.update({3: Decimal(2**60 + 3), 4: np.float32(0.5), 5: 2.0})
    assert board.incr(1, 5.0) == 2**60 + 6
    assert repr(list(board.values())) == repr([2**60 + 6, 2**60 + 3, 2**60 + 2, 2, 0.5])


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "row 1: NaN", lambda board: board.update(c=1, d=math.nan)),
        (ValueError, "NaN", lambda board: board.incr("b", -math.inf)),
        (ValueError, "beyond int64", lambda board: board.incr("a")),
        (ValueError, "exactly", lambda board: board.incr("a", -0.5)),
        (ValueError, "exactly", lambda board: board.submit("c", Decimal(1) / 3)),
        (TypeError, "a number", lambda board: board.submit("c", "1")),
        (TypeError, "a number", lambda board: board.add(np.array([1], "m8[ns]"), ["c"])),
        (TypeError, "str members", lambda board: board.submit(1, 1)),
        (KeyError, "c", lambda board: board.rank("c")),
        (KeyError, "c", lambda board: board.around("c")),
        (ValueError, "count", lambda board: board.top(-1)),
        (ValueError, "ties", lambda board: zset.Leaderboard("olympic")),
        (TypeError, "lowest_wins", lambda board: zset.Leaderboard(lowest_wins="no")),
    ],
)
def test_bad_input_changes_nothing(error, message, call):
    board = zset.Leaderboard("dense")
    board.update(a=2**63 - 1, b=math.inf)
    with pytest.raises(error, match=message):
        call(board)
    assert board.top() == [(1, "b", math.inf), (2, "a", 2**63 - 1)]
