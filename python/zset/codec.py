"""Tuples as byte keys."""

from __future__ import annotations

from collections.abc import Iterable

from zset import _core
from zset.files import Clock, Saveable, State


def type_names(types: Iterable[type]) -> list[str]:
    return [kind.__name__ for kind in types]


def named_types(names: Iterable[str]) -> list[type]:
    known = {kind.__name__: kind for kind in _core.column_types()}
    return [known[name] for name in names]


class KeyCodec(_core.Codec, Saveable, saved_as="KeyCodec"):
    """Packs tuples into bytes that sort just as Python sorts the tuples.

    Use it for the keys of a store that only sorts bytes, such as a Redis sorted set. None is
    allowed in any column, and sorts first.

    Parameters
    ----------
    *types : type
        Each column's type: bool, int (of any size), float, Decimal, str, bytes, date, datetime or
        UUID.

    Examples
    --------
    >>> codec = zset.KeyCodec(int, str)
    >>> codec.pack((9, "z")) < codec.pack((10, "a\\0b"))
    True
    >>> codec.unpack(codec.pack((-2**70, None)))
    (-1180591620717411303424, None)
    """

    __slots__ = ("__weakref__",)

    def __init__(self, *types: type) -> None:
        _core.Codec.__init__(self, *types)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(type_names(self.types))})"

    def __eq__(self, other: object) -> bool:
        return self.types == other.types if isinstance(other, KeyCodec) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.types)

    def _state(self) -> State:
        return State({"types": type_names(self.types)}, {})

    def _restore(self, state: State, clock: Clock | None) -> None:
        _core.Codec.__init__(self, *named_types(state.options["types"]))
