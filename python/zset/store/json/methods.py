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
    """The commands on JSON documents that `Store.json()` returns, as in redis-py.

    A path that starts with `$` is JSONPath, and the reply is a list with an item for each match;
    the item is None where a match has the wrong type for the command. Any other path, such as
    ".name", is a legacy path, and the reply is a single value. Values are copied when they are
    stored and when they are read.

    A path that names one place takes O(its length) to follow, and any other
    O(the values that it visits).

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
        """Set the value at each match of a path, or add a key to an object. O(the value's size).

        A new document must be set at the root, "$". `nx` sets it only if the path does not exist,
        and `xx` only if it does. It returns True, or None if nothing was set. `decode_keys` decodes
        an object's bytes keys. `fpha` rounds arrays of floats to "FP16", "BF16", "FP32" or "FP64".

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
        """Return a document, or None if the key is absent. O(the reply's size).

        Given one path, it returns what that matches. Given several, it returns a dict by path.

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1, "c": {"b": 2}})
        >>> docs.get("a", "$..b", "$.d"), docs.get("absent")
        ({'$..b': [1, 2], '$.d': []}, None)
        """
        return self._run(commands.GET, (name, *map(_path_word, args)), self._loads)

    def mget(self, keys: Iterable[Value], path: Any) -> Any:
        """Return what a path matches in each key's document, or None. O(the reply's size).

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
        """Remove each match of a path, and return how many there were.

        The root path deletes the key. It takes O(the length of the arrays that held the matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [1, 5, 9])
        >>> docs.delete("a", "$[?(@ > 2)]"), docs.get("a")
        (2, [1])
        """
        return self._run(commands.DEL, (key, _path_word(path)))

    forget = delete

    def numincrby(self, name: Value, path: Any, number: float) -> Any:
        """Add `number` to each number that a path matches, and return the results. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [1, "b", 0.5])
        >>> docs.numincrby("a", "$[*]", 2)
        [3, None, 2.5]
        """
        return self._run(
            typed.NUMINCRBY, (name, _path_word(path), self._dumps(number)), self._loads
        )

    def arrappend(self, name: Value, path: Any = ".", *args: Any) -> Any:
        """Append values to each array that a path matches, and return the new lengths. O(values).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": [1], "c": 2})
        >>> docs.arrappend("a", "$.*", "x", "y")
        [3, None]
        """
        return self._run(typed.ARRAPPEND, (name, _path_word(path), *map(self._dumps, args)))

    def mset(self, triplets: Iterable[tuple[Value, Any, Any]]) -> Any:
        """Set each (key, path, value). If one fails, none is set. O(the values' size).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {})
        >>> docs.mset([("a", "$.b", 1), ("c", "$", 2)]), docs.get("a")
        (True, {'b': 1})
        """
        words = ((key, _path_word(path), self._dumps(obj)) for key, path, obj in triplets)
        return self._run(commands.MSET, flattened(words))

    def merge(self, name: Value, path: Any, obj: Any, decode_keys: bool = False) -> Any:
        """Merge `obj` into each match of a path, as a JSON Merge Patch (RFC 7396). O(its size).

        Objects are merged key by key, and a value of None removes its key.

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1, "c": 2})
        >>> docs.merge("a", "$", {"b": None, "d": 3}), docs.get("a")
        (True, {'c': 2, 'd': 3})
        """
        patch = self._dumps(_with_str_keys(obj) if decode_keys else obj)
        return self._run(commands.MERGE, (name, _path_word(path), patch))

    def clear(self, name: Value, path: Any = ".") -> Any:
        """Empty each matching array or object, and set each matching number to 0.

        It returns how many values changed, and takes O(their size).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": [1], "c": 2})
        >>> docs.clear("a", "$.*"), docs.get("a")
        (2, {'b': [], 'c': 0})
        """
        return self._run(typed.CLEAR, (name, _path_word(path)))

    def type(self, name: Value, path: Any = ".") -> Any:
        """Return the JSON type of each match of a path. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [1, 0.5])
        >>> docs.type("a", "$[*]")
        [b'integer', b'number']
        """
        return self._run(typed.TYPE, (name, _path_word(path)))

    def nummultby(self, name: Value, path: Any, number: float) -> Any:
        """Multiply each number that a path matches, and return the results. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [3])
        >>> docs.nummultby("a", "$[0]", 2)
        [6]
        """
        return self._run(
            typed.NUMMULTBY, (name, _path_word(path), self._dumps(number)), self._loads
        )

    def toggle(self, name: Value, path: Any = ".") -> Any:
        """Negate each boolean that a path matches, and return the new values. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [True, False])
        >>> docs.toggle("a", "$[*]"), docs.toggle("a", "[0]")
        ([0, 1], True)
        """
        return self._run(typed.TOGGLE, (name, _path_word(path)), self._loads_unless_list)

    def strlen(self, name: Value, path: Any = None) -> Any:
        """Return the length of each matching string, in UTF-8 bytes. O(their length).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", "café")
        >>> docs.strlen("a")
        5
        """
        return self._run(typed.STRLEN, (name, _path_word(path)))

    def strappend(self, name: Value, value: str, path: Any = ".") -> Any:
        """Append to each matching string, and return the new lengths in bytes. O(their length).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", "skip")
        >>> docs.strappend("a", "list"), docs.get("a")
        (8, 'skiplist')
        """
        return self._run(typed.STRAPPEND, (name, _path_word(path), self._dumps(value)))

    def objlen(self, name: Value, path: Any = ".") -> Any:
        """Return the number of keys in each matching object. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1})
        >>> docs.objlen("a")
        1
        """
        return self._run(typed.OBJLEN, (name, _path_word(path)))

    def objkeys(self, name: Value, path: Any = ".") -> Any:
        """List the keys of each matching object. O(the reply's size).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", {"b": 1})
        >>> docs.objkeys("a")
        ['b']
        """
        return self._run(typed.OBJKEYS, (name, _path_word(path)), _as_str)

    def arrlen(self, name: Value, path: Any = ".") -> Any:
        """Return the length of each matching array. O(matches).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 6])
        >>> docs.arrlen("a")
        2
        """
        return self._run(typed.ARRLEN, (name, _path_word(path)))

    def arrindex(
        self, name: Value, path: Any, scalar: Any, start: int | None = None, stop: int | None = None
    ) -> Any:
        """Return the first position of a value in each matching array, or -1. O(n).

        It searches from `start` up to `stop`, which is excluded. A `stop` of 0 or None means the
        end.

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 6])
        >>> docs.arrindex("a", ".", 6)
        1
        """
        words = name, _path_word(path), self._dumps(scalar), start or 0, stop or 0
        return self._run(typed.ARRINDEX, words)

    def arrinsert(self, name: Value, path: Any, index: int, *args: Any) -> Any:
        """Insert values before `index` in each matching array, and return the new lengths.

        Takes O(n + values).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 7])
        >>> docs.arrinsert("a", ".", 1, 6), docs.get("a")
        (3, [5, 6, 7])
        """
        return self._run(typed.ARRINSERT, (name, _path_word(path), index, *map(self._dumps, args)))

    def arrpop(self, name: Value, path: Any = ".", index: int | None = -1) -> Any:
        """Remove and return the item at `index`, by default the last, of each matching array.

        With a JSONPath, each item is returned as JSON text. It takes O(the items after it).

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 6])
        >>> docs.arrpop("a"), docs.arrpop("a", "$")
        (6, ['5'])
        """
        return self._run(
            typed.ARRPOP, (name, _path_word(path), *optional(index)), self._loads_unless_list
        )

    def arrtrim(self, name: Value, path: Any, start: int, stop: int) -> Any:
        """Trim each matching array to the items from `start` to `stop`, both included. O(n).

        It returns the new lengths.

        >>> docs = zset.Store().json()
        >>> _ = docs.set("a", "$", [5, 6, 7])
        >>> docs.arrtrim("a", ".", 1, -1), docs.get("a")
        (2, [6, 7])
        """
        return self._run(typed.ARRTRIM, (name, _path_word(path), start, stop))
