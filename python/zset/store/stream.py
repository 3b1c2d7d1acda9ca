"""What the key of a capped stream holds: a list of entries, in the order of their ids.

An entry is its id, as two big-endian uint64s, and then each field and value after its uint32 size.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable

from zset.store.items import Items

ID = struct.Struct(">QQ")
_SIZE = struct.Struct(">I")


class Stream(Items):
    __slots__ = ()


def to_entry(id: bytes, words: Iterable[bytes]) -> bytes:
    return id + b"".join(_SIZE.pack(len(word)) + word for word in words)


def from_entry(entry: bytes) -> tuple[bytes, list[bytes]]:
    """Its id as text, and its fields and values."""
    words, at = [], ID.size
    while at + _SIZE.size <= len(entry):
        start = at + _SIZE.size
        at = start + _SIZE.unpack_from(entry, at)[0]
        words.append(entry[start:at])
    if at != len(entry) or len(words) % 2:
        raise ValueError("it is damaged: a stream's entry does not fit")
    return b"%d-%d" % ID.unpack_from(entry), words
