"""The hash slots of keys as users give them."""

from __future__ import annotations

from collections.abc import Iterable

from zset.cluster import slot_of
from zset.store.arguments import Value, encode
from zset.store.errors import ClusterCrossSlotError


def key_slot(key: Value) -> int:
    """Return the hash slot, from 0 to 16,383, that Redis Cluster gives a key. O(its length).

    Keys that are used in one command must share a slot. If a key has a hash tag, which is the
    non-empty text between its first `{` and the next `}`, only the tag is hashed.

    >>> zset.key_slot("{person}:1") == zset.key_slot("{person}:2") == zset.key_slot("person")
    True
    """
    return slot_of(encode(key))


def require_one_slot(keys: Iterable[Value]) -> None:
    if len(set(map(key_slot, keys))) > 1:
        raise ClusterCrossSlotError("Keys in request don't hash to the same slot")
