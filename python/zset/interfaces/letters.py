"""Folding characters for comparison, by rules derived from Unicode's properties and names.

zset_ext/patterns/spacing.pxi cuts text into words, and knows only ASCII's punctuation. So `folded`
turns all other punctuation into that, and shows it where the words of unspaced scripts end.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable

import regex

from zset._patterns import BOUNDARY

_UNSPACED = (  # Each grapheme of these is a word.
    r"\p{Ideographic}\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=CJ}\p{Line_Break=SA}\p{Yi}"
    r"\p{So}\p{Extended_Pictographic}"
)
_HAS_BOUNDARY = regex.compile(rf"[{_UNSPACED}\p{{Hangul}}]").search
_PIECES = regex.compile(
    rf"\p{{Regional_Indicator}}{{1,2}}|(?=[{_UNSPACED}])\X|\p{{Hangul}}+|[^{_UNSPACED}\p{{Hangul}}]+"
).findall
_STRAY_JOINER = regex.compile(
    r"(?<![\p{Extended_Pictographic}\p{Emoji_Modifier}])\u200d|\u200d(?!\p{Extended_Pictographic})"
)
_SPELLED_OUT = regex.compile(
    r"<(wide|narrow|compat|noBreak|initial|medial|final|isolated)> (?!0020)"
)
_APOSTROPHE = regex.compile(
    r"[[\p{Sk}--\p{Emoji_Modifier}][\p{Lm}&&\p{Common}&&\p{Spacing_Modifier_Letters}]\u200c]",
    regex.V1,
)
_KINDS = [  # What a character becomes, by the first pattern that it matches. None is itself.
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[\p{Z}\p{Cc}\p{Line_Break=ZW}]", " "),
        (r"[\p{ASCII}\p{Emoji_Modifier}]|(?=\p{Cf})\p{Emoji_Component}", None),
        (r"[\p{Default_Ignorable_Code_Point}\p{Cf}\N{ARABIC TATWEEL}]", ""),
        (r"[\p{L}\p{M}\p{N}\p{C}\p{So}\p{Extended_Pictographic}]", None),
        (r"\p{Hyphen}", "-"),
        (r"\N{FRACTION SLASH}", "/"),
        (r"[\p{Word_Break=MidLetter}\p{Word_Break=MidNumLet}\p{Pi}\p{Pf}]", "'"),
        (r"\p{Word_Break=Numeric}", "."),
        (r"\p{Word_Break=MidNum}", ","),
        (r".", " "),
    ]
]
_TONE_OR_VOWEL = regex.compile(r"\p{Line_Break=SA}")
_VARIANT = regex.compile(  # The part of a letter's name that tells it from a plainer letter.
    r"(?<=^(LATIN|GREEK|CYRILLIC) .+)( WITH .+| BAR$)"
    r"|(?<=^(LATIN SMALL|HEBREW|ARABIC|HIRAGANA) LETTER) (DOTLESS|OPEN|TURNED|FINAL|FARSI|SMALL)\b"
)
_DIGRAPH = regex.compile(r"LATIN SMALL (?:LETTER|LIGATURE) ([A-Z]{2})")
# Letters that people type for each other, and that neither a decomposition nor a name relates.
_ALIKE = {"ð": "d", "þ": "th", "ŋ": "n", "ə": "e", "ى": "ي", "ة": "ه", "ک": "ك", "ٱ": "ا"}
_LEGAL_SIGNS = "™℠®©"  # Nobody types them, and the first two would be spelled out.
_COMPOUND_VOWELS = {
    "WA": "O-A",
    "WAE": "O-AE",
    "OE": "O-I",
    "WEO": "U-EO",
    "WE": "U-E",
    "WI": "U-I",
    "YI": "EU-I",
}

ends_in_hangul = regex.compile(r"(?r)\p{Hangul}").match
graphemes = regex.compile(r"(?s)\p{Regional_Indicator}{1,2}|\X").findall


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


def _caseless(character: str) -> str:
    """Also fold widths, ligatures and positional forms, but keep superscripts and the like."""
    if _SPELLED_OUT.match(unicodedata.decomposition(character)):
        character = unicodedata.normalize("NFKD", character)
    return "".join(part if unicodedata.combining(part) else part.casefold() for part in character)


def _is_optional(mark: str) -> bool:
    """Accents, overlays, nuktas and the vowel points of Hebrew, Arabic and Syriac.

    The other combining classes are of vowel signs, viramas, tones and voicing marks.
    """
    kind = unicodedata.combining(mark)
    return (kind in (1, 7) or 10 <= kind <= 36 or kind >= 200) and not _TONE_OR_VOWEL.match(mark)


def _plainest(letter: str) -> str:
    if letter.isdecimal():
        return str(int(letter))
    name = _VARIANT.sub("", unicodedata.name(letter, "").replace("KATAKANA ", "HIRAGANA "))
    if digraph := _DIGRAPH.fullmatch(name):
        return digraph[1].lower()
    letter = _named(name) or letter
    return _ALIKE.get(letter, letter)


def _bare(part: str) -> str:
    if _is_optional(part):
        return ""
    if _APOSTROPHE.match(part):
        return "'"
    replacement = next(to for pattern, to in _KINDS if pattern.match(part))
    return _plainest(part) if replacement is None else replacement


def _folded(character: str) -> str:
    if character in _LEGAL_SIGNS:
        return " "
    if _APOSTROPHE.match(character):  # A spacing accent would decompose into a space.
        return "'"
    parts = "".join(map(_caseless, unicodedata.normalize("NFKD", character)))
    text = "".join(map(_bare, parts))
    return f" {text}" if "\N{FRACTION SLASH}" in parts[1:] else text


def _keys(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("HANGUL SYLLABLE"):
        return "".join(map(_keys, unicodedata.normalize("NFD", character)))
    if not name.startswith(("HANGUL CHOSEONG", "HANGUL JUNGSEONG", "HANGUL JONGSEONG")):
        return character
    _, place, sounds = name.replace("JONGSEONG", "CHOSEONG").split(" ", 2)
    parts = _COMPOUND_VOWELS.get(sounds, sounds).split("-")
    return "".join(_named(f"HANGUL {place} {part}") or character for part in parts)


_FOLDED, _KEYS = LetterTable(_folded), LetterTable(_keys)
_CASELESS = LetterTable(lambda character: _caseless(character).translate(_KEYS))


def caseless(text: str) -> str:
    """Text with its case and Unicode form normalised, with Hangul as its `keystrokes`. O(n).

    >>> caseless("STRAẞE ﬁ x²")
    'strasse fi x²'
    """
    return (
        text.lower() if text.isascii() else unicodedata.normalize("NFD", text).translate(_CASELESS)
    )


def plain_letters(text: str) -> str:
    """Text without case, optional marks or letter variants, and with ASCII punctuation. O(n).

    >>> plain_letters("«Łódź» ① カメラ")
    "'lodz' 1 かめら"
    """
    if text.isascii():
        return text.lower()
    if "\u200d" in (text := text.translate(_FOLDED)):
        text = _STRAY_JOINER.sub("", text)
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """The plain letters, with a BOUNDARY wherever a word may end with no space. O(n)."""
    if text.isascii():
        return text
    text = plain_letters(text)
    return text if text.isascii() or not _HAS_BOUNDARY(text) else BOUNDARY.join(_PIECES(text))


def keystrokes(text: str) -> str:
    """Hangul as the keys that type it, where a final consonant is the same key as an initial."""
    return text if text.isascii() else text.translate(_KEYS)
