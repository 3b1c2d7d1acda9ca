"""Commands on JSON values of one type: numbers, strings, booleans, arrays or objects.

For JSONPath, the reply has an item for each match, which is None for a value of another type.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from zset.paths import Place, is_legacy
from zset.store.arguments import encode, to_int, to_text, to_window
from zset.store.command import Command, Words, command
from zset.store.errors import ResponseError, unsupported, wrong_arity
from zset.store.json.document import Document, as_text, from_text
from zset.store.json.places import distinct, find, open_document, outermost, read_path
from zset.store.keyspace import Keyspace

Change = Callable[[], Any]  # It cannot fail, and returns its item of the reply.

_NO_KEY = "could not perform this operation on a key that doesn't exist"
_NUMBER = int, float
_TYPE_NAMES = {dict: b"object", list: b"array", str: b"string", bool: b"boolean"}
_TYPE_NAMES |= {int: b"integer", float: b"number", type(None): b"null"}
_WANTED = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", int: "a number"}


def _optional(name: str, words: Words, *defaults: Any) -> list[Any]:
    """A command's last words, with the defaults of any that are left out."""
    if len(words) > len(defaults):
        raise wrong_arity(name)
    return [*words, *defaults[len(words) :]]


def _existing(db: Keyspace, key: bytes) -> Document:
    document = open_document(db, key)
    if document is None:
        raise ResponseError(_NO_KEY)
    return document


def _wrong_type(text: str, kind: type) -> ResponseError:
    return ResponseError(f"Path '{text}' does not exist or is not {_WANTED[kind]}")


# Reading.


def _measure(db: Keyspace, key: Any, word: Any, kind: type, measure: Callable[[Any], Any]) -> Any:
    """A legacy path gives the measure of its first match."""
    (text, path), document = read_path(word), open_document(db, encode(key))
    if document is None and is_legacy(text):
        return None
    values = [place.value for place in find(_existing(db, encode(key)), path)]
    if not is_legacy(text):
        return [measure(value) if type(value) is kind else None for value in values]
    if values and type(values[0]) is kind:
        return measure(values[0])
    if not values and kind is dict:  # Only the commands on objects pass over an absent path.
        return None
    raise _wrong_type(text, kind)


def _measurer(name: str, kind: type, measure: Callable[[Any], Any]) -> Command:
    @command(name=name)
    def run(db: Keyspace, key: Any, *words: Any) -> Any:
        return _measure(db, key, _optional(name, words, ".")[0], kind, measure)

    return run


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


ARRLEN = _measurer("JSON.ARRLEN", list, len)
OBJLEN = _measurer("JSON.OBJLEN", dict, len)
OBJKEYS = _measurer("JSON.OBJKEYS", dict, lambda members: [*map(_as_bytes, members)])
STRLEN = _measurer("JSON.STRLEN", str, lambda text: len(_as_bytes(text)))


def _same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells 1 from 1.0 and from true."""
    if type(one) is not type(other) or one != other:
        return False
    if type(one) is dict:
        return all(_same(one[name], other[name]) for name in one)
    return type(one) is not list or all(map(_same, one, other))


@command(name="JSON.ARRINDEX")
def ARRINDEX(db: Keyspace, key: Any, path: Any, value: Any, *words: Any) -> Any:
    sought = from_text(encode(value))
    start, stop = map(to_int, _optional("json.arrindex", words, 0, 0))

    def position(items: list[Any]) -> int:
        span = range(len(items))[min(start, len(items) - 1) : stop or None]
        return next((at for at in span if _same(items[at], sought)), -1)

    _existing(db, encode(key))
    return _measure(db, key, path, list, position)


def _describe(db: Keyspace, key: Any, word: Any, describe: Callable[[Any], Any]) -> Any:
    """For the commands that take a value of any type."""
    (text, path), document = read_path(word), open_document(db, encode(key))
    if document is None:
        return None
    values = [place.value for place in find(document, path)]
    if is_legacy(text):
        return describe(values[0]) if values else None
    return [*map(describe, values)]


@command(name="JSON.TYPE")
def TYPE(db: Keyspace, key: Any, *words: Any) -> Any:
    [path] = _optional("json.type", words, ".")
    return _describe(db, key, path, lambda value: _TYPE_NAMES[type(value)])


def _as_resp(value: Any) -> Any:
    if type(value) is dict:
        return [b"{", *(_as_resp(part) for member in value.items() for part in member)]
    if type(value) is list:
        return [b"[", *map(_as_resp, value)]
    if type(value) is bool:
        return as_text(value)
    return _as_bytes(value) if type(value) is str else value


@command(name="JSON.RESP")
def RESP(db: Keyspace, key: Any, *words: Any) -> Any:
    return _describe(db, key, _optional("json.resp", words, ".")[0], _as_resp)


@command(keys=lambda words: words[1:2], name="JSON.DEBUG")
def DEBUG(db: Keyspace, subcommand: Any, *words: Any) -> Any:
    if encode(subcommand).upper() != b"MEMORY":
        raise unsupported(f"JSON.DEBUG {to_text(subcommand)}")
    if not words:
        raise wrong_arity("json.debug")
    [path] = _optional("json.debug", words[1:], ".")
    sizes = _describe(db, words[0], path, lambda value: Document(value).nbytes)
    return sizes or (0 if is_legacy(to_text(path)) else [])


# Changing.


def _edit(
    db: Keyspace, key: Any, word: Any, kinds: tuple[type, ...], plan: Callable[[Place], Change]
) -> Any:
    """Change each match whose type is in `kinds`, after `plan` has checked them all.

    A legacy path gives the reply for its last match.
    """
    key, (text, path) = encode(key), read_path(word)
    document = _existing(db, key)
    places = distinct(find(document, path))
    changes = {at: plan(place) for at, place in enumerate(places) if type(place.value) in kinds}
    if is_legacy(text) and not changes:
        raise _wrong_type(text, kinds[0])
    replies = {at: change() for at, change in changes.items()}
    if changes:
        db.commit(key, document)
    return replies.popitem()[1] if is_legacy(text) else [*map(replies.get, range(len(places)))]


def _put(place: Place, value: Any, reply: Any) -> Any:
    place.parent[place.key] = value
    return reply


def _splice(items: list[Any], start: int, stop: int, new: list[Any]) -> int:
    items[start:stop] = new
    return len(items)


def _require_finite(number: float) -> float:
    if abs(number) > sys.float_info.max:
        raise ResponseError("result is not a number: it is beyond float64's range")
    return number


def _arithmetic(name: str, operate: Callable[[Any, Any], Any]) -> Command:
    @command(name=name)
    def run(db: Keyspace, key: Any, path: Any, operand: Any) -> bytes:
        operand = from_text(encode(operand))
        if type(operand) not in _NUMBER:
            raise ResponseError("bad input number")

        def plan(place: Place) -> Change:
            result = operate(_require_finite(place.value), _require_finite(operand))
            return partial(_put, place, _require_finite(result), result)

        return as_text(_edit(db, key, path, _NUMBER, plan))

    return run


NUMINCRBY = _arithmetic("JSON.NUMINCRBY", operator.add)
NUMMULTBY = _arithmetic("JSON.NUMMULTBY", operator.mul)


@command(1, name="JSON.STRAPPEND")
def STRAPPEND(db: Keyspace, key: Any, *words: Any) -> Any:
    [path], more = _optional("json.strappend", words[:-1], "."), from_text(encode(words[-1]))
    if type(more) is not str:
        raise ResponseError("expected a JSON string to append")

    def plan(place: Place) -> Change:
        text = place.value + more
        return partial(_put, place, text, len(_as_bytes(text)))

    return _edit(db, key, path, (str,), plan)


@command(name="JSON.TOGGLE")
def TOGGLE(db: Keyspace, key: Any, path: Any) -> Any:
    def plan(place: Place) -> Change:
        return partial(_put, place, not place.value, int(not place.value))

    reply = _edit(db, key, path, (bool,), plan)
    return reply if type(reply) is list else as_text(bool(reply))


def _insertion(place: Place, index: int, values: Words) -> Change:
    items = place.value
    if not -len(items) <= index <= len(items):
        raise ResponseError("index out of bounds")
    new = [from_text(encode(value), len(place.trail) + 1) for value in values]
    return partial(_splice, items, index, index, new)


@command(1, name="JSON.ARRAPPEND")
def ARRAPPEND(db: Keyspace, key: Any, path: Any, *values: Any) -> Any:
    return _edit(db, key, path, (list,), lambda place: _insertion(place, len(place.value), values))


@command(1, name="JSON.ARRINSERT")
def ARRINSERT(db: Keyspace, key: Any, path: Any, index: Any, *values: Any) -> Any:
    index = to_int(index)
    return _edit(db, key, path, (list,), lambda place: _insertion(place, index, values))


@command(name="JSON.ARRPOP")
def ARRPOP(db: Keyspace, key: Any, *words: Any) -> Any:
    path, index = _optional("json.arrpop", words, ".", -1)
    index = to_int(index)

    def pop(items: list[Any]) -> bytes | None:
        return as_text(items.pop(max(-len(items), min(index, len(items) - 1)))) if items else None

    return _edit(db, key, path, (list,), lambda place: partial(pop, place.value))


@command(name="JSON.ARRTRIM")
def ARRTRIM(db: Keyspace, key: Any, path: Any, start: Any, end: Any) -> Any:
    start, end = to_int(start), to_int(end)

    def trim(items: list[Any]) -> int:
        first, stop = to_window(start, end, len(items))
        del items[stop:]
        return _splice(items, 0, first, [])

    return _edit(db, key, path, (list,), lambda place: partial(trim, place.value))


@command(name="JSON.CLEAR")
def CLEAR(db: Keyspace, key: Any, *words: Any) -> int:
    key, (_, path) = encode(key), read_path(_optional("json.clear", words, ".")[0])
    document = _existing(db, key)
    places = outermost(find(document, path))
    places = [one for one in places if one.value and type(one.value) in (dict, list, *_NUMBER)]
    for place in places:
        place.parent[place.key] = 0 if type(place.value) in _NUMBER else type(place.value)()
    if places:
        db.commit(key, document)
    return len(places)
