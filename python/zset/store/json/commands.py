"""Commands that set, get and delete JSON values of any type.

A path that starts with `$` is JSONPath, and its reply has an item for each match. Any other is a
legacy path, and its reply is one value.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from zset.paths import Path, Place, is_legacy
from zset.store.arguments import (
    Options,
    encode,
    encode_all,
    parse_options,
    refuse_together,
    to_choice,
)
from zset.store.command import command
from zset.store.errors import SYNTAX, ResponseError, wrong_arity
from zset.store.json.document import Document, as_text, from_text, laid_out
from zset.store.json.floats import PRECISIONS, rounded_arrays
from zset.store.json.places import find, no_such_path, open_document, outermost, read_path
from zset.store.keyspace import Keyspace

_LAYOUT = b"INDENT", b"NEWLINE", b"SPACE"

Assignments = list[tuple[Place, Any]]


def _new_document(path: Path, root: Any) -> Document:
    if path.steps != ():
        raise ResponseError("new objects must be created at the root")
    return Document(root)


def _new_members(document: Document, path: Path) -> list[Place]:
    """The places to create for a path with no match. Only a path with no wildcard has any."""
    if path.steps is None or path.last is None:
        raise ResponseError("wrong static path")
    parents = find(document, path.parent())
    if isinstance(path.last, int) and any(type(parent.value) is list for parent in parents):
        raise ResponseError("index out of bounds")
    return [
        Place(parent.value, path.last, path.steps)
        for parent in parents
        if type(parent.value) is dict and isinstance(path.last, str)
    ]


def _assignments(document: Document, path: Path, text: bytes, given: Options) -> Assignments:
    """Each place that JSON.SET would set, with a value of its own."""
    places = find(document, path)
    if (b"NX" if places else b"XX") in given:
        places = []
    elif len(places) != 1:
        places = outermost(places) or _new_members(document, path)
    if not places:
        from_text(text)
    return [(place, from_text(text, len(place.trail))) for place in places]


def _assign(assignments: Assignments) -> None:
    for place, value in assignments:
        place.parent[place.key] = value


@command(name="JSON.SET")
def SET(db: Keyspace, key: Any, path: Any, value: Any, *words: Any) -> bool | None:
    key, text, (_, path) = encode(key), encode(value), read_path(path)
    given: Options = {}
    if words:
        given = parse_options(words, {b"NX": 0, b"XX": 0, b"FPHA": 1})
        refuse_together(given, b"NX", b"XX")
        if b"FPHA" in given:
            text = as_text(rounded_arrays(from_text(text), to_choice(given[b"FPHA"], *PRECISIONS)))
    document = open_document(db, key)
    if document is None:
        root = from_text(text)
        if b"XX" in given:
            return None
        db.put(key, _new_document(path, root))
        return True
    if path.steps == () and b"NX" not in given:
        document.holder[0] = from_text(text)
    elif assignments := _assignments(document, path, text, given):
        _assign(assignments)
    else:
        return None
    db.commit(key, document)
    return True


@command(3, lambda words: words[::3], name="JSON.MSET")
def MSET(db: Keyspace, *words: Any) -> bool:
    """All or nothing. A key that comes twice is changed in a copy, as its changes may interact."""
    if len(words) % 3:
        raise wrong_arity("json.mset")
    keys = encode_all(words[::3])
    counts, pending = Counter(keys), []
    documents = {key: open_document(db, key) for key in counts}
    documents |= {key: one.copy() for key, one in documents.items() if one and counts[key] > 1}
    for key, (shown, path), text in zip(keys, map(read_path, words[1::3]), encode_all(words[2::3])):
        if (document := documents[key]) is None:
            documents[key] = _new_document(path, from_text(text))
        elif not (assignments := _assignments(document, path, text, {})):
            raise no_such_path(shown)
        elif counts[key] > 1:
            _assign(assignments)
        else:
            pending += assignments
    _assign(pending)
    for key, document in documents.items():
        db.put(key, document)
    return True


def _merged(target: Any, patch: Any) -> Any:
    """JSON Merge Patch, RFC 7396. It changes the target."""
    if type(patch) is not dict:
        return patch
    result = target if type(target) is dict else {}
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = _merged(result.get(name), value)
    return result


@command(name="JSON.MERGE")
def MERGE(db: Keyspace, key: Any, path: Any, patch: Any) -> bool | None:
    key, text, (_, path) = encode(key), encode(patch), read_path(path)
    document = open_document(db, key) or _new_document(path, None)
    assignments = _assignments(document, path, text, {})
    if not assignments:
        return None
    for (parent, name, _), patch in assignments:
        parent[name] = _merged(parent.get(name) if type(parent) is dict else parent[name], patch)
    db.commit(key, document)
    return True


def _read(document: Document, text: str, path: Path, legacy: bool) -> Any:
    values = [place.value for place in find(document, path)]
    if legacy and not values:
        raise no_such_path(text)
    return values[0] if legacy else values


def _split_layout(words: tuple[Any, ...]) -> tuple[Options, list[bytes]]:
    """JSON.GET's options, and its paths. Its text is never escaped, with or without NOESCAPE."""
    layout, paths, rest = {}, [], iter(encode_all(words))
    for word in rest:
        if word.upper() in _LAYOUT and (argument := next(rest, None)) is not None:
            layout[word.upper()] = argument
        elif word.upper() != b"NOESCAPE":
            paths.append(word)
    return layout, paths


@command(name="JSON.GET")
def GET(db: Keyspace, key: Any, *words: Any) -> bytes | None:
    if len(words) < 2:
        (text, path), document = (
            read_path(words[0] if words else "."),
            open_document(db, encode(key)),
        )
        return as_text(_read(document, text, path, is_legacy(text))) if document else None
    layout, given = _split_layout(words)
    paths = dict(map(read_path, given or [b"."]))
    document = open_document(db, encode(key))
    if document is None:
        return None
    legacy = all(map(is_legacy, paths))
    replies = {text: _read(document, text, path, legacy) for text, path in paths.items()}
    reply = replies if len(given) > 1 else replies.popitem()[1]
    if layout:
        indent, newline, space = (layout.get(name, b"") for name in _LAYOUT)
        return laid_out(reply, indent, newline, space)
    return as_text(reply)


@command(2, lambda words: words[:-1], name="JSON.MGET")
def MGET(db: Keyspace, *words: Any) -> list[bytes | None]:
    text, path = read_path(words[-1])

    def reply(document: Any) -> bytes | None:
        if type(document) is not Document:
            return None
        values = _read(document, text, path, False)
        return as_text(values) if not is_legacy(text) else as_text(values[0]) if values else None

    return [reply(db.values.get(encode(key))) for key in words[:-1]]


def _delete(db: Keyspace, key: Any, *words: Any) -> int:
    if len(words) > 1:
        raise ResponseError(SYNTAX)
    key, (_, path) = encode(key), read_path(words[0] if words else ".")
    document = open_document(db, key)
    if document is None or path.steps == ():
        return int(db.delete(key))
    places = outermost(find(document, path))
    by_parent: dict[int, tuple[Any, set[Any]]] = {}
    for parent, name, _ in places:
        by_parent.setdefault(id(parent), (parent, set()))[1].add(name)
    for parent, names in by_parent.values():
        if type(parent) is list and len(names) > 1:
            parent[:] = [item for at, item in enumerate(parent) if at not in names]
        else:
            for name in names:
                del parent[name]
    if places and not document.holder[0]:  # The key goes with the last member or item.
        db.delete(key)
    elif places:
        db.commit(key, document)
    return len(places)


DEL = command(name="JSON.DEL")(_delete)
FORGET = command(name="JSON.FORGET")(_delete)
