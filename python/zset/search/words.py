"""Cutting text into words.

A word is a run of letters, digits, marks and underscores. In a script that is written without
spaces each character is a word, and so is each pictograph; a run of them is found as a phrase.
"""

from __future__ import annotations

import threading
import unicodedata
from typing import Any

from zset._patterns import respaced
from zset.extras import needing
from zset.interfaces.folding import LetterTable, fold

STEM = "+"  # Starts a stem, and no word.

_UNSPACED = ("CJK ", "IDEOGRAPHIC ", "HIRAGANA", "KATAKANA", "THAI ", "LAO ", "KHMER ", "MYANMAR ")
_TRADE_MARKS = "™℠"  # Folding would spell them out as the end of a word.


def _gap(character: str) -> str:
    category = unicodedata.category(character)
    kept = category[0] in "LMN" or category in ("So", "Cf", "Co", "Cn", "Cs") or character == "_"
    return character if kept and character not in _TRADE_MARKS + "\u200b" else " "


def _apart(character: str) -> str:
    alone = unicodedata.category(character) == "So"
    if alone or unicodedata.name(character, "").startswith(_UNSPACED):
        return f" {_gap(character)} "
    return _gap(character)


_GAPS, _APART = LetterTable(_gap), LetterTable(_apart)
_ASCII = bytes(ord(_gap(chr(code).lower())) for code in range(128)) + bytes(range(128, 256))


def pieces(text: str) -> list[str]:
    """The runs between spaces and punctuation, as they are written."""
    return [text] if text.isalnum() else text.translate(_GAPS).split()


def _parted(text: str) -> str:
    if text.isascii():
        return text.encode().translate(_ASCII).decode()
    for mark in _TRADE_MARKS:
        text = text.replace(mark, " ")
    return fold(text).translate(_APART)


def words(text: str) -> list[str]:
    """The folded words."""
    if text.isascii() and text.isalnum():
        return [text.lower()]
    return _parted(text).split()


def spaced(text: str) -> str:
    """The same, with one space before and after each. It makes no object for a word."""
    return respaced(text if text.isascii() else _parted(text), _ASCII)


_stemmers = threading.local()  # By language. A stemmer keeps its current word, so none is shared.


def stemmer(language: str) -> Any:
    if found := vars(_stemmers).get(language):
        return found
    with needing("PyStemmer", "stemming"):
        import Stemmer  # type: ignore[import-not-found]

    try:
        return vars(_stemmers).setdefault(language, Stemmer.Stemmer(language, 0))
    except KeyError:
        known = ", ".join(Stemmer.algorithms())
        raise ValueError(f"stem must be one of {known}, not {language!r}") from None


def stems(text: str, language: str, stop_words: frozenset[str]) -> list[str]:
    """Of each folded word, and of its written form too, as accents can tell an ending."""
    text, stem = text.encode(errors="replace").decode(), stemmer(language)  # No lone surrogates.
    found: list[str] = stem.stemWords([word for word in words(text) if word not in stop_words])
    if not text.isascii():
        for written in unicodedata.normalize("NFKC", " ".join(pieces(text))).lower().split():
            if (folded := fold(written)) != written and folded not in stop_words:
                found += {fold(stem.stemWord(written))} - {stem.stemWord(folded)}
    return [STEM + one for one in found]
