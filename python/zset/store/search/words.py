"""Reading the words of the FT commands, whose options come in any order and may be repeated."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable

from zset.store.arguments import at_least
from zset.store.errors import ResponseError


def as_name(word: bytes) -> str:
    """A key or a field's name as a SearchIndex takes it. `as_word` gives the bytes back."""
    return word.decode(errors="surrogateescape")


def as_word(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def unescaped(text: str) -> str:
    """Remove the backslash before each escaped character."""
    return re.sub(r"\\(.)", r"\1", text)


class Words:
    """The words that are left. `option` is the one whose arguments are being read."""

    def __init__(self, words: Iterable[bytes]) -> None:
        self._words, self.option = deque(words), "the command"

    def __bool__(self) -> bool:
        return bool(self._words)

    def take(self) -> bytes:
        if not self._words:
            raise ResponseError(f"Bad arguments for {self.option}: Expected an argument")
        return self._words.popleft()

    def keyword(self) -> str:
        self.option = self.take().upper().decode(errors="replace")
        return self.option

    def accept(self, *options: str) -> str | None:
        """The next word, which is taken only if it is one of some options."""
        found = self._words and self._words[0].upper().decode(errors="replace") in options
        return self.keyword() if found else None

    def name(self) -> str:
        return as_name(self.take())

    def count(self) -> int:
        return at_least(0, self.take(), f"Bad arguments for {self.option}: Expected a count")

    def several(self) -> list[bytes]:
        """A count, and then that many words."""
        return [self.take() for _ in range(self.count())]
