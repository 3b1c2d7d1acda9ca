"""When two texts are one term, when they only match, and how many typos a text may have.

The rules follow the running version of Unicode, so a file must never hold folded text.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

from zset import _patterns
from zset.interfaces.letters import caseless, folded, keystrokes

Typos: TypeAlias = int | Literal["auto"]

AUTO = -1


def fold(text: str) -> str:
    """Reduce a text to its words, without case, accents or punctuation, for comparing. O(n).

    Search and autocomplete match text by these rules. `Autocomplete(normalize=zset.fold)` treats
    all texts that fold to the same string as one term.

    >>> zset.fold("Ba'nana"), zset.fold("L'Haÿ-les-Roses, STRAẞE 1.5"), zset.fold("C++!")
    ('banana', 'lhay les roses strasse 1.5', 'c++')
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be str, not {type(text).__name__}")
    text = str.__str__(text)
    return _patterns.prefix_key(folded(text)).rstrip(" ") or spelling_of(text)


def spelling_of(text: str) -> str:
    """What identifies a term: its text, with case, spacing and Unicode form normalised."""
    return " ".join(caseless(text).split())


def typed_letters(text: str) -> str:
    """The folded text that completion splits into words."""
    return text if text.isascii() else keystrokes(folded(text))


def to_typos(typos: Typos) -> int:
    """The option as a number, which is AUTO for "auto"."""
    if isinstance(typos, str):
        if typos == "auto":
            return AUTO
    elif (most := _patterns.to_count(typos, "typos", 0)) <= 2:
        return most
    raise ValueError(f"typos must be 0, 1, 2 or 'auto', not {typos!r:.80}")


def allowed_typos(key: str, typos: int) -> int:
    """AUTO allows one from 4 letters and two from 8, but none in a number."""
    if typos != AUTO:
        return typos
    letters = len(key) - key.count(" ")
    return min(letters // 4, 2) if any(map(str.isalpha, key)) else 0
