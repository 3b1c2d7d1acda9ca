"""Giving replies the shapes that a default redis-py client gives them."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from zset.pauses import paced

Cast = Callable[[Any], Any]
Shape = Callable[[Any], Any]


def decoded(reply: Any) -> Any:
    kind = type(reply)
    if kind is bytes:
        return reply.decode()
    if kind is list or kind is tuple or kind is set:
        items = [item.decode() if type(item) is bytes else decoded(item) for item in reply]
        return items if kind is list else kind(paced(items))
    if kind is dict:
        return {name.decode(): value.decode() for name, value in reply.items()}
    return reply


def score_text(score: float) -> str:
    """A score as Redis prints it: the fewest digits, with an exponent only where that is short."""
    if not math.isfinite(score):
        return repr(score)
    if score.is_integer() and abs(score) <= 2**62:
        return str(int(score))
    mantissa, _, power = f"{Decimal(repr(score)):e}".partition("e")
    mantissa = mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa
    last_place = int(power) - len(mantissa.partition(".")[2])
    if -7 < last_place < 8 or (last_place < 0 and abs(int(power)) < 4):
        return f"{Decimal(f'{mantissa}e{power}'):f}"
    return f"{mantissa}e{power}"


def score_reply(score: float, as_str: bool) -> str | bytes:
    return score_text(score) if as_str else score_text(score).encode()


def cast_score(cast: Cast, score: float, as_str: bool) -> Any:
    """A `score_cast_func` is given the score's text or, if it raises on that, the float."""
    try:
        return cast(score_reply(score, as_str))
    except (TypeError, ValueError):
        return cast(score)


def cast_pairs(cast: Cast, pairs: list[tuple[Any, float]]) -> list[tuple[Any, Any]]:
    return [(member, cast_score(cast, score, type(member) is str)) for member, score in pairs]


def casting(withscores: bool, cast: Cast) -> Shape | None:
    return partial(cast_pairs, cast) if withscores and cast is not float else None


def pairs_as_text(pairs: list[tuple[Any, float]]) -> list[list[Any]]:
    return [[member, score_reply(score, type(member) is str)] for member, score in pairs]


def flat_scores(pairs: list[tuple[Any, float]]) -> list[Any]:
    return [word for pair in pairs_as_text(pairs) for word in pair]


def pairs_as_lists(reply: Any) -> Any:
    if type(reply) is not list:
        return reply
    return [list(item) if type(item) is tuple else item for item in reply]
