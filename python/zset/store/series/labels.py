"""The index of time series by label, and the filters that ask it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

from zset.pauses import paced_sort
from zset.store.containers import SHRINK_EVERY, shrink
from zset.store.errors import ResponseError

Labels = dict[bytes, bytes]

_ITEM = rb"""(?:"[^"]*"|'[^']*'|[^,()"'][^,()]*)"""
_ITEMS = re.compile(_ITEM).findall
_IS_LIST = re.compile(rb"\(%s(?:,%s)*\)" % (_ITEM, _ITEM)).fullmatch


class Filter(NamedTuple):
    """Whether a label's value is among `values`, where None stands for an absent label."""

    name: bytes
    values: frozenset[bytes | None]
    wanted: bool


def _unquoted(text: bytes) -> bytes:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in b"\"'" else text


def to_filter(text: bytes) -> Filter:
    name, equals, value = text.partition(b"=")
    wanted, name, value = not name.endswith(b"!"), name.removesuffix(b"!"), _unquoted(value)
    if not (name and equals) or (value.startswith(b"(") and not _IS_LIST(value)):
        raise ResponseError(f"TSDB: failed parsing labels: {text.decode(errors='replace')!r:.80}")
    values = map(_unquoted, _ITEMS(value[1:-1])) if value.startswith(b"(") else [value]
    return Filter(name, frozenset(value or None for value in values), wanted)


def require_labels(labels: Labels) -> Labels:
    """Refuse any label that no filter could ask for."""
    for name, value in labels.items():
        if not name or not value or b"=" in name or name.endswith(b"!"):
            raise ResponseError(
                "TSDB: Couldn't parse LABELS: a name or a value is empty, "
                "or a name holds '=' or ends in '!'"
            )
    return labels


class LabelIndex(dict[bytes, Labels]):
    """Maps the key of each series that has labels to them, and each label back to its keys."""

    __slots__ = ("_keys",)

    def __init__(self) -> None:
        self._keys: dict[tuple[bytes, bytes | None], dict[bytes, None]] = {}

    def put(self, key: bytes, labels: Labels) -> None:
        self.drop(key)
        if labels:
            self[key] = labels
            for label in labels.items():
                self._keys.setdefault(label, {})[key] = None

    def drop(self, key: bytes) -> None:
        if key not in self:
            return
        for label in self[key].items():
            keys = self._keys.get(label, {})
            keys.pop(key, None)
            if not keys:
                self._keys.pop(label, None)
            elif not len(keys) % SHRINK_EVERY:
                shrink(keys)
        del self[key]
        if not len(self) % SHRINK_EVERY:
            shrink(self)
            shrink(self._keys)

    def matching(self, texts: Iterable[bytes]) -> list[bytes]:
        """The keys that pass every filter, sorted. It looks only at the narrowest filter's."""
        filters = [*map(to_filter, texts)]
        sources = [
            [self._keys.get((name, value), {}) for value in values]
            for name, values, wanted in filters
            if wanted and None not in values
        ]
        if not sources:
            raise ResponseError("TSDB: please provide at least one matcher, as in label=value")
        narrowest = min(sources, key=lambda groups: sum(map(len, groups)))
        keys = [key for group in narrowest for key in group]
        for name, values, wanted in filters:
            keys = [key for key in keys if (self[key].get(name) in values) is wanted]
        return paced_sort(keys)

    @property
    def nbytes(self) -> int:
        return sum(map(sys.getsizeof, [self, self._keys, *self._keys, *self._keys.values()]))
