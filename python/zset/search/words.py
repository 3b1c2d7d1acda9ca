"""Text as words, by the rules that zset_ext/patterns/spacing.pxi shares with completion; stems."""

from __future__ import annotations

import re
import threading
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any

import regex

from zset import _patterns
from zset._patterns import BOUNDARY, JOINED, STEM
from zset.extras import needing
from zset.interfaces.letters import folded, plain_letters

Run = tuple[list[list[str]], list[str] | None]  # See zset_ext/search/words.pxi.

_JOINT = re.compile("[\x1d\x1e]")
_WRITTEN_WORDS = regex.compile(r"\w+").findall
# These characters are special in postings, so in tokens they become Unicode control pictures.
_ESCAPES = {ord(character): 0x2400 + ord(character) for character in (STEM, JOINED, " ")}
UNESCAPES = {picture: code for code, picture in _ESCAPES.items()}


def words(text: str) -> list[str]:
    return _patterns.marked(folded(text)).split()


def words_and_compounds(text: str) -> tuple[list[str], list[str]]:
    """The words, and the other terms that they are found by, such as wifi for Wi-Fi."""
    own, _, others = _patterns.spaced(folded(text)).partition(JOINED)
    return own.split(), others.split()[1::2]


def tokens(given: Any) -> list[str]:
    """What a field's own `tokenize` returned, as terms."""
    if isinstance(given, Iterator):
        given = list(given)
    if not (isinstance(given, (list, tuple)) and all(isinstance(one, str) for one in given)):
        raise TypeError(f"tokenize must return a list of str, not {given!r:.80}")
    return [str.translate(token, _ESCAPES) for token in given if token]


def written_forms(text: str) -> list[tuple[str, str]]:
    """Each word that has marks, folded and as it is written: accents can tell a stem's ending."""
    if text.isascii():
        return []
    written = _WRITTEN_WORDS(unicodedata.normalize("NFKC", text).lower())
    return [(plain, word) for word in written if (plain := plain_letters(word)) != word]


def runs(text: str) -> tuple[list[Run], dict[str, str]]:
    """The runs of a query's text, and its written forms."""
    found: list[Run] = []
    for run in filter(None, _patterns.marked(folded(text)).split(" ")):
        parts = _JOINT.split(run)
        joined = "".join(parts).split(BOUNDARY) if len(parts) > 1 else None
        found.append(([part.split(BOUNDARY) for part in parts], joined))
    return found, dict(written_forms(text))


def phrase_pattern(phrase: list[str], compounds: Collection[str]) -> re.Pattern[str]:
    """Finds a phrase among words between spaces, where each of some compounds stands in parts.

    It has a group for each word.
    """
    groups = (
        f"({' ?'.join(map(re.escape, word))}[+#]*)" if word in compounds else f"({re.escape(word)})"
        for word in phrase
    )
    return re.compile(f" {' '.join(groups)}(?= )")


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


def stems(some: list[str], language: str, written: list[tuple[str, str]]) -> list[str]:
    """As terms: each word's stem, and then those of written forms that have another."""
    stem = stemmer(language)
    try:
        found: list[str] = stem.stemWords(some)
    except UnicodeEncodeError:  # A lone surrogate.
        found = stem.stemWords([word.encode(errors="replace").decode() for word in some])
    for plain, word in written:
        found += {plain_letters(stem.stemWord(word)).replace(" ", "")} - {stem.stemWord(plain)}
    return [STEM + one for one in found]
