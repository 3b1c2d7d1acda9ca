"""Commands on JSON documents.

A path that starts with `$` is JSONPath, and its reply has an item for each match. Any other is a
legacy path, and its reply is one value.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from zset.paths import Path, Place, to_path
from zset.store.arguments import Options, Value, encode, listed, parse_options, refuse_together
from zset.store.command import command
from zset.store.errors import SYNTAX, WRONG_TYPE, DataError, ResponseError, unsupported
from zset.store.json.document import Document, as_text, from_text
from zset.store.keyspace import Keyspace
from zset.store.missing import MissingJSONCommands
from zset.store.namespace import Namespace


def _open(db: Keyspace, key: bytes) -> Document | None:
    document = db.values.get(key)
    if document is None or type(document) is Document:
        return document
    raise ResponseError(WRONG_TYPE)


def _to_path(word: Any) -> tuple[str, Path]:
    try:
        text = encode(word).decode()
        return text, to_path(text)
    except ValueError as error:
        raise ResponseError(str(error)) from None


def _is_legacy(text: str) -> bool:
    return not text.startswith("$")


def _distinct(places: list[Place]) -> list[Place]:
    return places if len(places) < 2 else [*{place.trail: place for place in places}.values()]


def _outermost(places: list[Place]) -> list[Place]:
    """The places that lie within no other of the places, once each."""
    trails = {place.trail for place in places}
    return [
        place
        for place in _distinct(places)
        if trails.isdisjoint(place.trail[:depth] for depth in range(len(place.trail)))
    ]


def _new_members(document: Document, path: Path) -> list[Place]:
    """Where a path that matches nothing can be made."""
    if path.last is None:
        raise ResponseError("wrong static path")
    parents = _distinct(path.parent().places(document.holder))
    if isinstance(path.last, int) and any(type(parent.value) is list for parent in parents):
        raise ResponseError("index out of bounds")
    return [
        Place(parent.value, path.last, (*parent.trail, path.last))
        for parent in parents
        if type(parent.value) is dict and isinstance(path.last, str)
    ]


@command(name="JSON.SET")
def SET(db: Keyspace, key: Any, path: Any, value: Any, *words: Any) -> bool | None:
    key, text, (_, path) = encode(key), encode(value), _to_path(path)
    given: Options = {}
    if words:
        given = parse_options(words, {b"NX": 0, b"XX": 0})
        refuse_together(given, b"NX", b"XX")
    document = _open(db, key)
    if document is None:
        root = from_text(text)
        if b"XX" in given:
            return None
        if path.steps != ():
            raise ResponseError("new objects must be created at the root")
        db.put(key, Document(root))
        return True
    if path.steps == () and b"NX" not in given:
        document.holder[0] = from_text(text)
        db.commit(key, document)
        return True
    places = path.places(document.holder)
    if (b"NX" if places else b"XX") in given:
        places = []
    elif len(places) != 1:
        places = _outermost(places) or _new_members(document, path)
    if not places:
        from_text(text)
        return None
    for place, value in [(place, from_text(text, len(place.trail))) for place in places]:
        place.parent[place.key] = value
    db.commit(key, document)
    return True


def _read(document: Document, text: str, path: Path, legacy: bool) -> Any:
    values = [place.value for place in path.places(document.holder)]
    if legacy and not values:
        raise ResponseError(f"Path '{text}' does not exist")
    return values[0] if legacy else values


@command(name="JSON.GET")
def GET(db: Keyspace, key: Any, *words: Any) -> bytes | None:
    paths = dict(map(_to_path, words or ["."]))
    document = _open(db, encode(key))
    if document is None:
        return None
    legacy = all(map(_is_legacy, paths))
    replies = {text: _read(document, text, path, legacy) for text, path in paths.items()}
    return as_text(replies if len(words) > 1 else replies.popitem()[1])


@command(2, lambda words: words[:-1], name="JSON.MGET")
def MGET(db: Keyspace, *words: Any) -> list[bytes | None]:
    text, path = _to_path(words[-1])

    def reply(document: Any) -> bytes | None:
        if type(document) is not Document:
            return None
        values = _read(document, text, path, False)
        return as_text(values) if not _is_legacy(text) else as_text(values[0]) if values else None

    return [reply(db.values.get(encode(key))) for key in words[:-1]]


def _delete(db: Keyspace, key: Any, *words: Any) -> int:
    if len(words) > 1:
        raise ResponseError(SYNTAX)
    key, (_, path) = encode(key), _to_path(words[0] if words else ".")
    document = _open(db, key)
    if document is None or path.steps == ():
        return int(db.delete(key))
    places = _outermost(path.places(document.holder))
    by_parent: dict[int, tuple[Any, set[Any]]] = {}
    for parent, name, _ in places:
        by_parent.setdefault(id(parent), (parent, set()))[1].add(name)
    for parent, names in by_parent.values():
        if type(parent) is list and len(names) > 1:
            parent[:] = [item for at, item in enumerate(parent) if at not in names]
        else:
            for name in names:
                del parent[name]
    if places:
        db.commit(key, document)
    return len(places)


DEL = command(name="JSON.DEL")(_delete)
FORGET = command(name="JSON.FORGET")(_delete)


def _edit(
    db: Keyspace,
    key: bytes,
    word: Any,
    kinds: tuple[type, ...],
    prepare: Callable[[Place], Any],
    apply: Callable[[Place, Any], Any],
) -> Any:
    """Change each match of one of the kinds, once `prepare` has passed them all."""
    text, path = _to_path(word)
    document = _open(db, key)
    if document is None:
        raise ResponseError("could not perform this operation on a key that doesn't exist")
    places = _distinct(path.places(document.holder))
    changes = {at: prepare(place) for at, place in enumerate(places) if type(place.value) in kinds}
    if _is_legacy(text) and not changes:
        kind = "an array" if list in kinds else "a number"
        raise ResponseError(f"Path '{text}' does not exist or is not {kind}")
    replies = {at: apply(places[at], change) for at, change in changes.items()}
    if changes:
        db.commit(key, document)
    return replies.popitem()[1] if _is_legacy(text) else [*map(replies.get, range(len(places)))]


@command(name="JSON.NUMINCRBY")
def NUMINCRBY(db: Keyspace, key: Any, path: Any, amount: Any) -> bytes:
    amount = from_text(encode(amount))
    if type(amount) not in (int, float):
        raise ResponseError("bad input number")

    def total(place: Place) -> Any:
        for number in place.value, amount:
            _require_finite(number)
        return _require_finite(place.value + amount)

    def store(place: Place, number: Any) -> Any:
        place.parent[place.key] = number
        return number

    return as_text(_edit(db, encode(key), path, (int, float), total, store))


def _require_finite(number: float) -> float:
    if abs(number) > sys.float_info.max:
        raise ResponseError("result is not a number: it is beyond float64's range")
    return number


@command(1, name="JSON.ARRAPPEND")
def ARRAPPEND(db: Keyspace, key: Any, path: Any, *values: Any) -> Any:
    def items(place: Place) -> list[Any]:
        return [from_text(encode(value), len(place.trail) + 1) for value in values]

    def extend(place: Place, more: list[Any]) -> int:
        place.value.extend(more)
        return len(place.value)

    return _edit(db, encode(key), path, (list,), items, extend)


def _from_numpy(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biufUO":
        plain = value.tolist()
        if not isinstance(plain, np.generic):  # A long double stays one.
            return plain
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


_ENCODER, _DECODER = json.JSONEncoder(default=_from_numpy), json.JSONDecoder()


def _path_word(path: Any) -> Any:
    """redis-py's `Path` objects are their text."""
    return "." if path is None else path if isinstance(path, (str, bytes)) else str(path)


class JSONCommands(Namespace, MissingJSONCommands):
    """The methods of redis-py's `json()`. Values are copied on their way in and out.

    A path that names one place costs its length, and any other O(what it walks through).

    >>> docs = zset.Store().json()
    >>> docs.set("user:1", "$", {"name": "Ann", "visits": 1})
    True
    >>> docs.get("user:1", "$.name"), docs.get("user:1", ".name")
    (['Ann'], 'Ann')
    """

    def __init__(
        self, client: Any, encoder: json.JSONEncoder | None, decoder: json.JSONDecoder | None
    ) -> None:
        super().__init__(client)
        self._dumps, loads = (encoder or _ENCODER).encode, (decoder or _DECODER).decode
        self._loads: Callable[[Any], Any] = lambda text: (
            None if text is None else loads(text if type(text) is str else text.decode())
        )

    def set(
        self,
        name: Value,
        path: Any,
        obj: Any,
        nx: bool = False,
        xx: bool = False,
        decode_keys: bool = False,
        fpha: object = None,
    ) -> Any:
        """Replace each match, or add a member to an object. None if nothing was set. O(value).

        >>> docs = zset.Store().json()
        >>> docs.set("a", "$", {}), docs.set("a", "$.b", 1), docs.set("a", "$.b", 2, nx=True)
        (True, True, None)
        """
        if nx and xx:
            raise DataError("nx and xx are mutually exclusive")
        if fpha is not None:
            raise unsupported("FPHA")
        if decode_keys:
            obj = {key.decode() if isinstance(key, bytes) else key: obj[key] for key in obj}
        words = name, _path_word(path), self._dumps(obj)
        return self._run(SET, (*words, b"NX" if nx else b"XX") if nx or xx else words)

    def get(self, name: Value, *args: Any, no_escape: bool = False) -> Any:
        """Return the document, what one path matches, or a dict by path. O(reply).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1, "c": {"b": 2}})
        >>> docs.get("a", "$..b", "$.d"), docs.get("absent")
        ({'$..b': [1, 2], '$.d': []}, None)
        """
        return self._run(GET, (name, *map(_path_word, args)), self._loads)

    def mget(self, keys: Iterable[Value], path: Any) -> Any:
        """Return what `get` gives for each key, or None where it has nothing. O(reply).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1})
        >>> docs.mget(["a", "absent"], "$.b")
        [[1], None]
        """
        loads = self._loads
        return self._run(MGET, listed(keys, [_path_word(path)]), lambda texts: [*map(loads, texts)])

    def delete(self, key: Value, path: Any = ".") -> Any:
        """Remove each match, or the key for the root, and return how many. O(their arrays).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [1, 5, 9])
        >>> docs.delete("a", "$[?(@ > 2)]"), docs.get("a")
        (2, [1])
        """
        return self._run(DEL, (key, _path_word(path)))

    forget = delete

    def numincrby(self, name: Value, path: Any, number: float) -> Any:
        """Add to each match, and return the sums, with None for what is no number. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [1, "b", 0.5])
        >>> docs.numincrby("a", "$[*]", 2)
        [3, None, 2.5]
        """
        return self._run(NUMINCRBY, (name, _path_word(path), self._dumps(number)), self._loads)

    def arrappend(self, name: Value, path: Any = ".", *args: Any) -> Any:
        """Extend each match, and return the lengths, with None for what is no array. O(values).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": [1], "c": 2})
        >>> docs.arrappend("a", "$.*", "x", "y")
        [3, None]
        """
        return self._run(ARRAPPEND, (name, _path_word(path), *map(self._dumps, args)))
