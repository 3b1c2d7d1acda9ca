"""The ends of ranges in a sorted set: `(1.5` and `-inf` for scores; `[a`, `(a`, `-` and `+`."""

from __future__ import annotations

from typing import Any

from zset.store.arguments import DECIMAL, encode, to_float
from zset.store.containers import Scores
from zset.store.errors import ResponseError

ScoreRange = tuple[float, float, tuple[bool, bool]]
LexRange = tuple[bytes | None, bytes | None]  # low <= member < high, where None is above all.

_NUMBERS = {int, float}
_NOT_SCORE = "min or max is not a float"


def _score_end(value: Any) -> tuple[float, bool]:
    if type(value) is float or type(value) is int:
        return to_float(value, _NOT_SCORE), True
    text = encode(value)
    included = not text.startswith(b"(")
    number = (text if included else text[1:]) or b"0"
    if not DECIMAL(number.lstrip()):
        raise ResponseError(_NOT_SCORE)
    return float(number), included


def to_score_range(low: Any, high: Any) -> ScoreRange:
    if type(low) in _NUMBERS and type(high) in _NUMBERS and -1e15 < low <= high < 1e15:
        return low, high, (True, True)
    (low, low_included), (high, high_included) = _score_end(low), _score_end(high)
    return low, high, (low_included, high_included)


def score_ranks(scores: Scores, bounds: ScoreRange) -> tuple[int, int]:
    start = scores.count(None, bounds[0], (True, not bounds[2][0]))
    return start, start + scores.count(*bounds)


def _lex_end(value: Any, passing: bytes) -> bytes | None:
    """The least member beyond an end. With the bracket `passing`, that is after its member."""
    text = encode(value)
    bracket = text[:1]
    if bracket == b"[" or bracket == b"(":
        return text[1:] + b"\0" if bracket == passing else text[1:]
    if text != b"-" and text != b"+":
        raise ResponseError("min or max not valid string range item")
    return b"" if text == b"-" else None


def to_lex_range(low: Any, high: Any) -> LexRange:
    return _lex_end(low, b"("), _lex_end(high, b"[")


def lex_ranks(scores: Scores, bounds: LexRange, reverse: bool = False) -> tuple[int, int]:
    low, high = bounds
    if low is None or (high is not None and low >= high):
        return 0, 0
    try:
        start = scores.count_by_lex(None, low, (True, False))
        return start, scores.count_by_lex(None, high, (True, False))
    except ValueError:
        return _walk(scores, low, high, reverse)


def _walk(scores: Scores, low: bytes, high: bytes | None, reverse: bool) -> tuple[int, int]:
    """Where scores differ, Redis promises nothing. This is what it does with a small set. O(n)."""
    members = scores.slice(reverse=reverse)
    near = [member >= low for member in members]
    far = [high is None or member < high for member in members]
    if reverse:
        near, far = far, near
    if not (near[-1] and far[0]):
        return 0, 0
    start = near.index(True)
    stop = [*far, False].index(False, start)
    return (len(members) - stop, len(members) - start) if reverse else (start, stop)
