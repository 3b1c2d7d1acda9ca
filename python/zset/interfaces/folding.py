"""Text as it is compared: what people leave out when they type a search is taken out of both sides.

The rules follow the running Python's Unicode tables, so folded text must never be saved.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

from zset._patterns import respaced

_ALPHABETS = (  # Latin, Greek and Cyrillic. Other scripts' marks are parts of their letters.
    "A-Za-z\u00c0-\u02af\u0370-\u052f\u1c80-\u1c8f\u1d00-\u1dbf\u1e00-\u1fff\u2c60-\u2c7f"
    "\ua640-\ua69f\ua720-\ua7ff\uab30-\uab6f"
)
_MARKS = "\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f"
_ACCENTS = re.compile(f"(?<=[{_ALPHABETS}])[{_MARKS}]+")
_DECORATED = re.compile(r"((?:LATIN|GREEK|CYRILLIC) SMALL LETTER .+?)(?: WITH .+| BAR)")
_LETTERS = {"ı": "i", "ȷ": "j", "æ": "ae", "œ": "oe", "ð": "d", "ɖ": "d", "þ": "th", "ŋ": "n"}
_LETTERS |= {"ə": "e", "ǝ": "e", "ɛ": "e", "ɔ": "o"}
_APOSTROPHES = "`´ʹʺʻʼʽʾʿ"  # Unicode calls these letters or symbols.
_SEPARATORS = "/\\,;:、。・،؛\u200b"
_COMPOUND_VOWELS = {
    "WA": "O-A",
    "WAE": "O-AE",
    "OE": "O-I",
    "WEO": "U-EO",
    "WE": "U-E",
    "WI": "U-I",
    "YI": "EU-I",
}


class LetterTable(dict[int, str]):
    """For `str.translate`: works out each character when it first meets it.

    Threads may share one: if two work out the same character, they store the same text.
    """

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        replacement = self._rule(chr(code))
        if len(self) < 1 << 15:
            self[code] = replacement
        return replacement


def _named(name: str) -> str | None:
    try:
        return unicodedata.lookup(name)
    except KeyError:
        return None


def _bare(character: str) -> str:
    """A letter less any stroke or hook, and nothing for a character that cannot be seen."""
    name = unicodedata.name(character, "")
    invisible = unicodedata.category(character) == "Cf" and character not in _SEPARATORS
    if invisible or "VARIATION SELECTOR" in name:
        return ""
    decorated = _DECORATED.fullmatch(name)
    letter = (decorated and _named(decorated[1])) or character
    return _LETTERS.get(letter, letter)


def _unpunctuated(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace() or character in _SEPARATORS or category in ("Pc", "Pd", "Ps", "Pe"):
        return " "
    return "" if category[0] == "P" or character in _APOSTROPHES else character


def _keys(character: str) -> str:
    """Hangul as the keys that type it, where a final consonant is the same key as an initial."""
    name = unicodedata.name(character, "")
    if name.startswith("HANGUL SYLLABLE"):
        return "".join(map(_keys, unicodedata.normalize("NFD", character)))
    if not name.startswith(("HANGUL CHOSEONG", "HANGUL JUNGSEONG", "HANGUL JONGSEONG")):
        return character
    _, place, sounds = name.replace("JONGSEONG", "CHOSEONG").split(" ", 2)
    parts = _COMPOUND_VOWELS.get(sounds, sounds).split("-")
    return "".join(_named(f"HANGUL {place} {part}") or character for part in parts)


_BARE, _UNPUNCTUATED, _KEYS = LetterTable(_bare), LetterTable(_unpunctuated), LetterTable(_keys)
_ASCII_GONE = bytes(code for code in range(128) if not _unpunctuated(chr(code)))
TYPED_ASCII = bytes(ord(_unpunctuated(chr(code).lower()) or "\xff") for code in range(128))
TYPED_ASCII += bytes(range(128, 256))


def fold(text: str) -> str:
    """Remove case, compatibility forms, and the accents of Latin, Greek and Cyrillic letters. O(n).

    Punctuation and every other script are kept.

    >>> fold("Łódź, STRAẞE ①")
    'lodz, strasse 1'
    """
    if text.isascii():
        return text.lower()
    # A spacing acute accent is used as an apostrophe, but would decompose into a space.
    text = unicodedata.normalize("NFKD", text.replace("´", "'"))
    return unicodedata.normalize("NFC", _ACCENTS.sub("", text).casefold().translate(_BARE))


def as_typed(text: str) -> str:
    """Fold text, drop its punctuation and spell out its Hangul, key by key. O(n).

    Dashes, brackets, slashes and commas part words, and so become spaces.

    >>> as_typed("L'Haÿ-les-Roses")
    'lhay les roses'
    """
    if text.isascii():
        return text.encode().translate(TYPED_ASCII, _ASCII_GONE).decode()
    return fold(text).translate(_UNPUNCTUATED).translate(_KEYS)


def typed_words(text: str) -> str:
    """The words of `as_typed`, with one space after each. O(n).

    >>> typed_words("L'Haÿ - les Roses")
    'lhay les roses '
    """
    return respaced(text if text.isascii() else as_typed(text), TYPED_ASCII)[1:]
