"""The nodes that look for some text, in one Text field or in several."""

from __future__ import annotations

from zset.search.columns.texts import Texts
from zset.search.nodes import Known, Node, Phrase, Prefix, Word, all_of, any_of
from zset.search.words import pieces, words


def _in_field(column: Texts, text: str, stemmed: bool, prefix: bool) -> Node | None:
    """Words that are next to each other. None if they are all stop words."""
    found = column.field._words(text)
    if prefix:  # It may be a stop word, and start one that is not.
        every = words(text)
        found = [*column.field._words(" ".join(every[:-1])), every[-1]]
    elif len(found) == 1:
        stems = column.field._stems(text) if stemmed and column.field.stem else None
        if stems and text.isascii():  # Wherever the word is, so is its stem.
            return Word(column, stems)
        return Word(column, found + stems if stems else found)
    if not found:
        return None
    parts = [Word(column, [word]) for word in found[: -1 if prefix else None]]
    if prefix:
        parts.append(Prefix(column, column.postings.starting(found[-1])))
    return parts[0] if len(parts) == 1 else Phrase(column, parts)


def phrase(columns: list[Texts], text: str, stemmed: bool = False, prefix: bool = False) -> Node:
    if len(columns) == 1 and (node := _in_field(columns[0], text, stemmed, prefix)):
        return node
    parts = [_in_field(column, text, stemmed, prefix) for column in columns]
    node = any_of([part for part in parts if part])
    node.weak = None in parts
    return node


def each_word(columns: list[Texts], text: str, prefix: bool) -> Node | None:
    """Every word of some text, anywhere, and the last perhaps as a prefix. None if it has none."""
    if text.isalnum() and text.isascii():
        return phrase(columns, text, True, prefix)
    runs = [piece for piece in pieces(text) if piece.isascii() or words(piece)]
    last = len(runs) - 1
    parts = [phrase(columns, run, True, prefix and at == last) for at, run in enumerate(runs)]
    return all_of(parts) if parts else None


def empty(columns: list[Texts]) -> Node:
    return any_of([Known(column.empty) for column in columns])
