"""Locating a query's words in a document's original text. Only the page's texts are read."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate
from typing import Any

from zset._search import Matches
from zset.interfaces.letters import graphemes, plain_letters
from zset.pauses import paced
from zset.search.corpus import Corpus
from zset.search.fields import SEVERAL, Text
from zset.search.results import Highlights
from zset.search.schema import Schema, restored
from zset.search.words import UNESCAPES, phrase_pattern

Span = tuple[int, int]
Sought = list[tuple[list[str], set[str]]]  # Phrases: the first words, and any of some last terms.

_FARTHEST_TOKEN = 4096  # Characters after the one before, beyond which a token is not looked for.


def _located(field: Text, text: str, words: list[str]) -> list[Span | None]:
    """Each word's place in the text. A field's own `tokenize` may give some that have none."""
    pieces = [] if text.isascii() else graphemes(text)
    plain = [*map(plain_letters, pieces or [text])]
    starts, plain_starts = ([0, *accumulate(map(len, some))] for some in (pieces, plain))
    letters, start, end = "".join(plain), -1, 0
    spans: list[Span | None] = []
    for word in words:
        if field.tokenize:
            word = plain_letters(word.translate(UNESCAPES))
            stop = end + len(word) + _FARTHEST_TOKEN
            at = letters.find(word, end, stop)
            at = at if at >= 0 else letters.find(word, max(start, 0), stop)  # Tokens may overlap.
        else:
            at = letters.find(word, end)
        if at < 0 or not word:
            spans.append(None)
            continue
        start, end = at, at + len(word)
        if pieces:
            first, last = bisect_right(plain_starts, start) - 1, bisect_right(plain_starts, end - 1)
            spans.append((starts[first], starts[last]))
        else:
            spans.append((start, end))
    return spans


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


def _in_text(field: Text, text: str, sought: Sought) -> list[Span]:
    every, compounds = field._words_and_compounds(text)
    located = zip(every, _located(field, text, every))
    kept = [(word, span) for word, span in located if span and word not in field.stop_words]
    line = " ".join(["", *(word for word, _ in kept), ""])
    starts = [*accumulate((len(word) + 1 for word, _ in kept), initial=1)]
    alone = set().union(*(last for first, last in sought if not first))
    held, joined = {*every, *compounds}, set(compounds)

    def is_sought(word: str, written: str) -> bool:
        return word in alone or not alone.isdisjoint(field._stems([word], written))

    spans = [span for word, span in kept if is_sought(word, text[slice(*span)])]
    phrases = [[word] for word in joined if is_sought(word, "")]
    for first, last in sought:
        if first and held.issuperset(first):
            phrases += ([*first, word] for word in last & held)
    for phrase in phrases:
        for match in phrase_pattern(phrase, joined).finditer(line):
            for start, end in match.regs[1:]:
                ends = (kept[bisect_right(starts, at) - 1][1] for at in (start, end))
                spans.append((next(ends)[0], next(ends)[1]))
    return _merged(spans)


def _in_value(field: Any, value: Any, sought: Sought) -> list[Any]:
    """The spans of a field's text or, if it has several texts, a list of them for each."""
    if type(value) in SEVERAL:
        return [_in_value(field, text, sought) for text in value]
    return _in_text(field, value, sought) if value and sought else []


def sought_in(corpus: Corpus, matches: Matches, names: list[str]) -> dict[str, Sought]:
    """What a query looks for in each of some fields. The index's lock must be held."""
    phrases, sought = matches.phrases() if names else [], {}
    for name in names:
        column = corpus.columns.get(name)
        if column is None or not isinstance(column.field, Text):
            raise ValueError(f"highlight: there is no Text field {name!r}")
        sought[name] = [(first, set(paced(last))) for own, first, last in phrases if own is column]
    return sought


def highlights_of(schema: Schema, sought: dict[str, Sought], kept: bytes) -> Highlights:
    source = restored(kept)
    return {
        name: _in_value(schema.fields[name], schema.readers[name](source), phrases)
        for name, phrases in sought.items()
    }
