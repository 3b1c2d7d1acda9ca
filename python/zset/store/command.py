"""The table of commands, and the base class of each family's methods."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import CO_VARARGS
from typing import Any

from zset._core import immortal
from zset.store.arguments import encode_all, to_int
from zset.store.errors import ResponseError, wrong_arity
from zset.store.replies import Shape
from zset.store.slots import require_one_slot

Words = Sequence[Any]
KeyFinder = Callable[[Words], Words]


def no_keys(words: Words) -> Words:
    return ()


def first_key(words: Words) -> Words:
    return words[:1]


def two_keys(words: Words) -> Words:
    return words[:2]


def all_keys(words: Words) -> Words:
    return words


def counted_keys(words: Words) -> Words:
    """The keys that follow their number, or none if the command will refuse the number."""
    try:
        count = to_int(words[0])
    except ResponseError:
        return ()
    return words[1 : count + 1] if 0 < count < len(words) else ()


@dataclass(frozen=True, slots=True)
class Command:
    """`run(keyspace, *words)` checks all of its words before it changes anything.

    `bare` reshapes the reply for `execute_command`, where redis-py's differs from its method's.
    """

    name: str
    run: Callable[..., Any]
    least: int = 0
    most: int = sys.maxsize
    keys: KeyFinder = no_keys
    bare: Shape | None = None

    def admit(self, words: Words, cluster: bool) -> None:
        """Raise what the client, and then a server, would raise before the command ran."""
        encode_all(words)
        if not self.least <= len(words) <= self.most:
            raise wrong_arity(self.name)
        if cluster:
            require_one_slot(self.keys(words))


COMMANDS: dict[str, Command] = {}


def command(
    more: int = 0,
    keys: KeyFinder = first_key,
    bare: Shape | None = None,
    name: str = "",
    table: dict[str, Command] = COMMANDS,
) -> Callable[[Callable[..., Any]], Command]:
    """Enter a function in a table. Its signature gives the arity: `*words` is `more` at least."""

    def enter(run: Callable[..., Any]) -> Command:
        code = run.__code__
        least = code.co_argcount - 1 + more
        most = sys.maxsize if code.co_flags & CO_VARARGS else least
        entry = Command(name or run.__name__, run, least, most, keys, bare)
        return table.setdefault(entry.name, immortal(entry))

    return enter


class Family:
    """A Store runs a command at once; a Pipeline may queue it, and return itself."""

    _decode: bool

    def _run(self, command: Command, words: Words, shape: Shape | None = None) -> Any:
        raise NotImplementedError
