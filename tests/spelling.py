"""Typos by the textbook's table, and real text in many scripts."""

import pytest

LANGUAGES = ["en", "vi", "el", "ru", "ar", "he", "hi", "ta", "th", "ko", "ja", "zh", "ka", "am"]


def distances(typed, text):
    """From `typed` to each start of `text`. A swap of neighbours is one typo."""
    rows = [list(range(len(text) + 1))]
    for i, a in enumerate(typed, 1):
        above, row = rows[-1], [i]
        for j, b in enumerate(text, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (a != b)))
            if i > 1 and j > 1 and a == text[j - 2] and b == typed[i - 2]:
                row[j] = min(row[j], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1]


def prefix_distance(typed, text):
    return min(distances(typed, text[: len(typed) + 3]))


def mistyped(text, letters, chance):
    at, letter = chance.randrange(len(text)), chance.choice(letters)
    swapped = text[at + 1 : at + 2] + text[at]
    change, size = chance.choice([("", 1), (letter, 1), (letter, 0), (swapped, 2)])
    return text[:at] + change + text[at + size :]


def names_in(language):
    """Of countries and currencies, from the Unicode CLDR through Babel."""
    locale = pytest.importorskip("babel").Locale(language)
    return sorted({*locale.territories.values(), *locale.currencies.values()})[::3]
