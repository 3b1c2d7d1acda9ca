"""The names of keys. Users' text is percent-encoded, so it is never a hash tag or a pattern."""

from __future__ import annotations

from functools import cache
from itertools import count, product
from urllib.parse import quote

from zset.cluster import SLOTS, slot_of
from zset.remote import wire

MAX_SHARDS = 1024
PARTS = ("meta", "order", "ids", "levels")


def escaped(text: str | bytes) -> str:
    return quote(text.encode(errors="surrogatepass") if isinstance(text, str) else text, safe=":")


def stem_of(name: object) -> str:
    """The start of every hash tag of an object."""
    if not isinstance(name, str):
        raise TypeError(f"name must be str, not {type(name).__name__}")
    if not name:
        raise ValueError("name must not be empty")
    return f"{escaped(name)}#"


def shard_tags(stem: str, shards: int) -> list[str]:
    """Choose a hash tag for each shard, with evenly spaced slots, so that nodes get equal shares.

    The slots are divided into equal arcs, starting from the slot of the tag numbered 0. A shard's
    tag is the stem and the least number whose slot falls in the first eighth of its arc.
    """
    tags: dict[int, str] = {}
    origin = slot_of(f"{stem}0".encode())
    for number in count():
        slot = (slot_of(f"{stem}{number}".encode()) - origin) % SLOTS
        shard, into = divmod(slot * shards, SLOTS)
        if into < SLOTS // 8:
            tags.setdefault(shard, f"{stem}{number}")
        if len(tags) == shards:
            break
    return [tags[shard] for shard in range(shards)]


def key_of(tag: str, part: str) -> bytes:
    return f"zset:{{{tag}}}:{part}".encode()


@cache
def _suffixes() -> dict[int, str]:
    """Map every slot to four letters that hash to it."""
    letters = map("".join, product("@ABCDEFGHIJKLMNO", repeat=4))
    return {slot_of(suffix.encode()): suffix for suffix in letters}


def tag_beside(stem: str, key: bytes) -> str:
    """Return a tag that starts with `stem` and has the slot of `key`. CRCs are linear under XOR."""
    return stem + _suffixes()[slot_of(key) ^ slot_of(stem.encode() + bytes(4))]


def scan_keys(client: wire.Client, stem: str, part: str = "*") -> set[bytes]:
    return wire.scan(client, key_of(f"{stem}*", part))
