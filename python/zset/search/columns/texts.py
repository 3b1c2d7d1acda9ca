"""A Text field's column."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from zset._search import DocSet, TextColumn
from zset.search.columns.base import Column, grown
from zset.search.columns.postings import Postings
from zset.search.fields import AwaitedTokenizer, Text
from zset.search.words import phrase_pattern

_POSITIONS = 1 << 16  # The postings hold a position modulo this.


def _tokenize(field: Text, text: str) -> list[str]:
    """A query's text, by a field's own function."""
    if isinstance(field.tokenize, AwaitedTokenizer):
        raise ValueError(
            f"a field was saved with tokenize={field.tokenize.name}, which a file cannot hold: "
            "pass that function to set_tokenizer first"
        )
    return field._words_and_compounds(text)[0]


def _with_compounds(
    values: list[str], phrase: list[str], marked: list[str], docs: DocSet
) -> DocSet:
    """The docs that have a phrase, where each `marked` word may be split, as wifi is in Wi-Fi."""
    has_phrase = phrase_pattern(phrase, {term[1:] for term in marked}).search
    return DocSet.of([doc for doc in docs if has_phrase(values[doc])])


class _Synonyms:
    """A field's synonyms, by their words or, if it has stems, by those."""

    def __init__(self, field: Text) -> None:
        self._field, self.longest = field, 0
        self._groups: dict[tuple[str, ...], list[list[list[str]]]] = {}
        for texts in field.synonyms:
            split = [*map(field._words_and_compounds, texts)]
            group = [words for words, _ in split if words]
            self.longest = max(self.longest, 0, *map(len, group))
            joined = [
                [word] for words, others in split for word in others if word == "".join(words)
            ]
            for key in {*map(self._key, group + joined)}:
                self._groups.setdefault(key, []).append(group + joined)

    def _key(self, words: list[str]) -> tuple[str, ...]:
        return tuple(self._field._stems(words) or words)

    def of(self, words: list[str]) -> list[list[str]]:
        """The other words and phrases that mean the same as some words."""
        groups = self._groups.get(self._key(words), ()) if self._groups else ()
        others = dict.fromkeys(tuple(other) for group in groups for other in group)
        return [list(other) for other in others if list(other) != words]

    def forms(self, word: str, written: str | None) -> list[str]:
        """The terms that count as a word: its own, its one-word synonyms, or the stems of those."""
        words = [word, *(other[0] for other in self.of([word]) if len(other) == 1)]
        return [*dict.fromkeys(self._field._stems(words, written or "") or words)]


class Texts(Column[Text], TextColumn):
    table: Postings

    def __init__(self, field: Text, every: DocSet) -> None:
        self.field, self.lengths = field, np.zeros(0, np.uint32)
        table, synonyms = Postings(), _Synonyms(field)
        TextColumn.__init__(
            self,
            table,
            every,
            weight=field.weight,
            stop_words=frozenset(field.stop_words),
            longest_synonym=synonyms.longest,
            starting=table.starting,
            near=table.near,
            synonyms=synonyms.of,
            with_compounds=partial(_with_compounds, self.values),
            tokenize=partial(_tokenize, field) if field.tokenize else None,
            forms=synonyms.forms if field.stem or field.synonyms else None,
        )

    def insert(self, docs: list[int], values: list[Any]) -> None:
        lengths = self.table.insert(docs, values)
        self.lengths = grown(self.lengths, len(self.values))
        self.lengths.put(docs, lengths)
        self.total += sum(lengths)
        for doc, text in zip(docs, values):
            if not text:
                self.empty.add(doc)
            elif len(text) >= _POSITIONS and text.count(" ") >= _POSITIONS:
                self.huge.add(doc)

    def remove(self, docs: list[int]) -> None:
        for doc in docs:
            self.table.erase(doc, self.values[doc])
            self.empty.discard(doc)
            self.huge.discard(doc)
            self.total -= int(self.lengths[doc])

    @property
    def nbytes(self) -> int:
        parts = self.table, self.empty, self.huge, self.lengths
        return super().nbytes + sum(part.nbytes for part in parts)
