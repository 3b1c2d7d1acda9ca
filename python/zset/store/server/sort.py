"""SORT."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset.pauses import paced_sort
from zset.store.arguments import DECIMAL, Options, parse_options, to_int
from zset.store.command import Words
from zset.store.containers import Hash, Roster, Scores
from zset.store.errors import WRONG_TYPE, ResponseError
from zset.store.items import Items
from zset.store.keyspace import Keyspace
from zset.store.server.table import session_command

if TYPE_CHECKING:
    from zset.store.server.session import Session

_READING = {b"BY": 1, b"LIMIT": 2, b"GET": 1, b"ASC": 0, b"DESC": 0, b"ALPHA": 0}
_STORING = _READING | {b"STORE": 1}


def _to_options(words: Words, sizes: dict[bytes, int]) -> Options:
    """GET may be repeated, and so gives a list. The last of ASC and DESC counts."""
    given: Options = {b"GET": []}
    at = 0
    while at < len(words):
        end = at + 1 + sizes.get(words[at].upper(), 0)
        option = parse_options(words[at:end], sizes)
        if b"GET" in option:
            given[b"GET"].append(option[b"GET"])
        else:
            given |= {b"DESC": False} if b"ASC" in option else option
        at = end
    return given


def _look_up(db: Keyspace, pattern: bytes, item: bytes) -> bytes | None:
    """Replace a pattern's `*` by the item, and read that key or, after `->`, its hash field."""
    if pattern == b"#":
        return item
    before, star, after = pattern.partition(b"*")
    if not star:
        return None
    suffix, _, field = after.partition(b"->")
    if field:
        value = db.values.get(before + item + suffix)
        return value.get(field) if type(value) is Hash else None
    value = db.values.get(before + item + after)
    return bytes(value) if isinstance(value, (bytes, bytearray)) else None


def _to_weight(text: bytes | None) -> float:
    """As C's strtod reads it. A value that is absent or empty is 0."""
    if text and not DECIMAL(text.lstrip()):
        raise ResponseError("One or more scores can't be converted into double")
    return float(text or 0)


def _in_order(session: Session, collection: Any, given: Options) -> list[bytes]:
    by, alpha, descending = given.get(b"BY", b"#"), b"ALPHA" in given, bool(given.get(b"DESC"))
    items = collection.slice() if type(collection) is Scores else list(collection)
    if b"BY" in given and b"*" not in by:  # Such a pattern asks for no sorting.
        if type(collection) is not Roster:
            return items[::-1] if descending else items
        if b"STORE" not in given and not session.atomic:
            return items
        by, alpha = b"#", True  # What is stored must not depend on a set's own order.

    def key(item: bytes) -> Any:
        weight = _look_up(session.db, by, item)
        return (weight is not None, weight) if alpha else (_to_weight(weight), item)

    return paced_sort(items, key, descending)


def _sort(session: Session, key: bytes, given: Options) -> Any:
    db = session.db
    offset, count = map(to_int, given.get(b"LIMIT", (0, -1)))
    if db.cluster and any(b"*" in pattern for pattern in (given.get(b"BY", b""), *given[b"GET"])):
        raise ResponseError("BY and GET options of SORT denied in Cluster mode.")
    collection = db.values.get(key, Items())
    if type(collection) not in (Items, Roster, Scores):
        raise ResponseError(WRONG_TYPE)
    items = _in_order(session, collection, given)[max(offset, 0) :][: None if count < 0 else count]
    found = [_look_up(db, pattern, item) for item in items for pattern in given[b"GET"] or [b"#"]]
    if b"STORE" in given:
        return db.store(given[b"STORE"], Items(value or b"" for value in found))
    return found


def _keys(words: Words) -> Words:
    target = _to_options(words[1:], _STORING).get(b"STORE")
    return words[:1] if target is None else [words[0], target]


@session_command(keys=_keys)
def SORT(session: Session, key: bytes, *words: bytes) -> Any:
    return _sort(session, key, _to_options(words, _STORING))


@session_command(keys=_keys)
def SORT_RO(session: Session, key: bytes, *words: bytes) -> Any:
    return _sort(session, key, _to_options(words, _READING))
