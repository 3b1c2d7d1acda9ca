"""redis-py's methods for JSON, which build the commands' words."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from zset.store.arguments import Value, flags, flattened, listed, named, optional
from zset.store.errors import DataError
from zset.store.json import commands, typed
from zset.store.missing import MissingJSONCommands
from zset.store.namespace import Namespace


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


def _with_str_keys(members: Any) -> Any:
    return {key.decode() if isinstance(key, bytes) else key: members[key] for key in members}


def _as_str(reply: Any) -> Any:
    """A list's own items, which redis-py decodes whatever its options."""
    return reply and [item.decode() if type(item) is bytes else item for item in reply]


def _unless_list(loads: Callable[[Any], Any], reply: Any) -> Any:
    return _as_str(reply) if type(reply) is list else loads(reply)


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
        self._loads_unless_list = partial(_unless_list, self._loads)

    def set(
        self,
        name: Value,
        path: Any,
        obj: Any,
        nx: bool = False,
        xx: bool = False,
        decode_keys: bool = False,
        fpha: str | None = None,
    ) -> Any:
        """Replace each match, or add a member to an object. None if nothing was set. O(value).

        >>> docs = zset.Store().json()
        >>> docs.set("a", "$", {}), docs.set("a", "$.b", 1), docs.set("a", "$.b", 2, nx=True)
        (True, True, None)
        """
        if nx and xx:
            raise DataError("nx and xx are mutually exclusive")
        words = name, _path_word(path), self._dumps(_with_str_keys(obj) if decode_keys else obj)
        if nx or xx or fpha is not None:
            return self._run(commands.SET, (*words, *flags(nx=nx, xx=xx), *named(fpha=fpha)))
        return self._run(commands.SET, words)

    def get(self, name: Value, *args: Any, no_escape: bool = False) -> Any:
        """Return the document, what one path matches, or a dict by path. O(reply).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1, "c": {"b": 2}})
        >>> docs.get("a", "$..b", "$.d"), docs.get("absent")
        ({'$..b': [1, 2], '$.d': []}, None)
        """
        return self._run(commands.GET, (name, *map(_path_word, args)), self._loads)

    def mget(self, keys: Iterable[Value], path: Any) -> Any:
        """Return what `get` gives for each key, or None where it has nothing. O(reply).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1})
        >>> docs.mget(["a", "absent"], "$.b")
        [[1], None]
        """
        loads = self._loads
        return self._run(
            commands.MGET, listed(keys, [_path_word(path)]), lambda texts: [*map(loads, texts)]
        )

    def delete(self, key: Value, path: Any = ".") -> Any:
        """Remove each match, or the key for the root, and return how many. O(their arrays).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [1, 5, 9])
        >>> docs.delete("a", "$[?(@ > 2)]"), docs.get("a")
        (2, [1])
        """
        return self._run(commands.DEL, (key, _path_word(path)))

    forget = delete

    def numincrby(self, name: Value, path: Any, number: float) -> Any:
        """Add to each match, and return the sums, with None for what is no number. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [1, "b", 0.5])
        >>> docs.numincrby("a", "$[*]", 2)
        [3, None, 2.5]
        """
        return self._run(
            typed.NUMINCRBY, (name, _path_word(path), self._dumps(number)), self._loads
        )

    def arrappend(self, name: Value, path: Any = ".", *args: Any) -> Any:
        """Extend each match, and return the lengths, with None for what is no array. O(values).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": [1], "c": 2})
        >>> docs.arrappend("a", "$.*", "x", "y")
        [3, None]
        """
        return self._run(typed.ARRAPPEND, (name, _path_word(path), *map(self._dumps, args)))

    def mset(self, triplets: Iterable[tuple[Value, Any, Any]]) -> Any:
        """Do a `set` for each (key, path, value), all or none. O(values).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {})
        >>> docs.mset([("a", "$.b", 1), ("c", "$", 2)]), docs.get("a")
        (True, {'b': 1})
        """
        words = ((key, _path_word(path), self._dumps(obj)) for key, path, obj in triplets)
        return self._run(commands.MSET, flattened(words))

    def merge(self, name: Value, path: Any, obj: Any, decode_keys: bool = False) -> Any:
        """Merge a patch into each match, as RFC 7396 says: None removes a member. O(patch).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1, "c": 2})
        >>> docs.merge("a", "$", {"b": None, "d": 3}), docs.get("a")
        (True, {'c': 2, 'd': 3})
        """
        patch = self._dumps(_with_str_keys(obj) if decode_keys else obj)
        return self._run(commands.MERGE, (name, _path_word(path), patch))

    def clear(self, name: Value, path: Any = ".") -> Any:
        """Empty each array or object, zero each number, and count those. O(what they held).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": [1], "c": 2})
        >>> docs.clear("a", "$.*"), docs.get("a")
        (2, {'b': [], 'c': 0})
        """
        return self._run(typed.CLEAR, (name, _path_word(path)))

    def type(self, name: Value, path: Any = ".") -> Any:
        """Name the type of each match. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [1, 0.5])
        >>> docs.type("a", "$[*]")
        [b'integer', b'number']
        """
        return self._run(typed.TYPE, (name, _path_word(path)))

    def nummultby(self, name: Value, path: Any, number: float) -> Any:
        """As `numincrby`, but multiply. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [3])
        >>> docs.nummultby("a", "$[0]", 2)
        [6]
        """
        return self._run(
            typed.NUMMULTBY, (name, _path_word(path), self._dumps(number)), self._loads
        )

    def toggle(self, name: Value, path: Any = ".") -> Any:
        """Negate each boolean, and return the new ones. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [True, False])
        >>> docs.toggle("a", "$[*]"), docs.toggle("a", "[0]")
        ([0, 1], True)
        """
        return self._run(typed.TOGGLE, (name, _path_word(path)), self._loads_unless_list)

    def strlen(self, name: Value, path: Any = None) -> Any:
        """Count the bytes of each string, as UTF-8. O(their length).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", "café")
        >>> docs.strlen("a")
        5
        """
        return self._run(typed.STRLEN, (name, _path_word(path)))

    def strappend(self, name: Value, value: str, path: Any = ".") -> Any:
        """Extend each string, and return what `strlen` would. O(their length).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", "skip")
        >>> docs.strappend("a", "list"), docs.get("a")
        (8, 'skiplist')
        """
        return self._run(typed.STRAPPEND, (name, _path_word(path), self._dumps(value)))

    def objlen(self, name: Value, path: Any = ".") -> Any:
        """Count each object's members. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1})
        >>> docs.objlen("a")
        1
        """
        return self._run(typed.OBJLEN, (name, _path_word(path)))

    def objkeys(self, name: Value, path: Any = ".") -> Any:
        """List the names of each object's members. O(reply).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1})
        >>> docs.objkeys("a")
        ['b']
        """
        return self._run(typed.OBJKEYS, (name, _path_word(path)), _as_str)

    def arrlen(self, name: Value, path: Any = ".") -> Any:
        """Count each array's items. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 6])
        >>> docs.arrlen("a")
        2
        """
        return self._run(typed.ARRLEN, (name, _path_word(path)))

    def arrindex(
        self, name: Value, path: Any, scalar: Any, start: int | None = None, stop: int | None = None
    ) -> Any:
        """Return a value's first position in each array, from `start` up to `stop`, or -1. O(n).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 6])
        >>> docs.arrindex("a", ".", 6)
        1
        """
        words = name, _path_word(path), self._dumps(scalar), start or 0, stop or 0
        return self._run(typed.ARRINDEX, words)

    def arrinsert(self, name: Value, path: Any, index: int, *args: Any) -> Any:
        """Put values before a position in each array, and return the lengths. O(n + values).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 7])
        >>> docs.arrinsert("a", ".", 1, 6), docs.get("a")
        (3, [5, 6, 7])
        """
        return self._run(typed.ARRINSERT, (name, _path_word(path), index, *map(self._dumps, args)))

    def arrpop(self, name: Value, path: Any = ".", index: int | None = -1) -> Any:
        """Take an item from each array. For JSONPath, each comes as text. O(the items after it).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 6])
        >>> docs.arrpop("a"), docs.arrpop("a", "$")
        (6, ['5'])
        """
        return self._run(
            typed.ARRPOP, (name, _path_word(path), *optional(index)), self._loads_unless_list
        )

    def arrtrim(self, name: Value, path: Any, start: int, stop: int) -> Any:
        """Keep each array's items from `start` to `stop`, both included, and count them. O(n).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 6, 7])
        >>> docs.arrtrim("a", ".", 1, -1), docs.get("a")
        (2, [6, 7])
        """
        return self._run(typed.ARRTRIM, (name, _path_word(path), start, stop))
