"""Saving, loading, pickling and copying. They all use an object's `State`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import MemberDescriptorType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from zset import _core

if TYPE_CHECKING:
    from _typeshed import StrOrBytesPath
    from numpy.typing import NDArray

FORMAT_VERSION = 1

Clock = Callable[[], float]


class State(NamedTuple):
    """An object's contents: options that JSON can hold, and named arrays of numbers."""

    options: dict[str, Any]
    columns: dict[str, NDArray[Any]]

    def put_texts(self, name: str, blob: NDArray[np.uint8], ends: NDArray[np.int64]) -> None:
        self.columns[f"{name}.text"] = blob
        self.put_integers(f"{name}.ends", ends)

    def blob(self, name: str) -> tuple[NDArray[np.uint8], NDArray[Any]]:
        return self.columns[f"{name}.text"], self.columns[f"{name}.ends"]

    def texts(self, name: str, kind: type) -> list[Any]:
        return _core.split_texts(*self.blob(name), kind is str)

    def put_ids(self, ids: Any, name: str = "ids") -> None:
        """Store an array of ids, or text ids that are already joined as (blob, ends)."""
        if isinstance(ids, tuple):
            self.put_texts(name, *ids)
        elif ids.dtype == object:
            self.put_texts(name, *_core.join_texts(_core.as_stored(ids)))
        else:
            self.put_integers(name, ids)

    def ids(self, id_type: type | None, name: str = "ids") -> Any:
        if id_type in (None, int, np.uint64):
            return self.columns[name]
        if id_type in (str, bytes):
            return self.texts(name, id_type)
        return _core.from_stored(self.texts(name, str), id_type)

    def put_integers(self, name: str, numbers: NDArray[np.int64]) -> None:
        small = numbers.min(initial=0) >= -(2**31) and numbers.max(initial=0) < 2**31
        self.columns[name] = numbers.astype(np.int32) if small else numbers


class Saveable:
    """Gives `save`, pickling and copying to a class that can describe and restore itself.

    `saved_as` is the name under which the package exports the class.
    """

    __slots__ = ()
    _saved_as: ClassVar[str]

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        super().__init_subclass__()
        if saved_as:
            cls._saved_as = saved_as

    def _state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State, clock: Clock | None) -> None:
        """Initialise a new instance from a state. Raise if the state is not valid."""
        raise NotImplementedError

    def save(self, path: StrOrBytesPath) -> None:
        """Write the contents to a file, which `zset.load` reads. O(n).

        Parameters
        ----------
        path : str or path-like
            Where to write. An existing file is replaced only once the new one is complete, so a
            crash cannot damage it.

        Examples
        --------
        >>> zset.NumericIndex([25, 18]).save("ages.zset")
        """
        from zset import archive

        options, columns = self._state()
        header = {
            "format": "zset",
            "version": FORMAT_VERSION,
            "class": self._saved_as,
            "options": options,
        }
        archive.write(os.fsdecode(path), header, columns)

    def __reduce__(self) -> tuple[Any, ...]:
        attributes, slots = self._subclass_state()
        extra = (attributes or None, slots) if slots else attributes or None
        return revive, (type(self), FORMAT_VERSION, *self._state()), extra

    def _subclass_state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return what a user's subclass keeps in its `__dict__`, and in its `__slots__`."""
        slots: dict[str, Any] = {}
        if not type(self).__module__.startswith("zset."):
            for cls in type(self).__mro__:
                if "__slots__" in vars(cls) and not cls.__module__.startswith("zset."):
                    names = [
                        n for n, slot in vars(cls).items() if type(slot) is MemberDescriptorType
                    ]
                    slots |= {name: getattr(self, name) for name in names if hasattr(self, name)}
        return getattr(self, "__dict__", {}), slots

    def _with_attributes(self, twin: Any, memo: dict[int, Any] | None = None) -> Any:
        """Give a copy the attributes of a user's subclass or, with `memo`, deep copies of them."""
        attributes, slots = self._subclass_state()
        if memo is not None:
            from copy import deepcopy

            memo[id(self)] = twin
            attributes, slots = deepcopy((attributes, slots), memo)
        if attributes:
            vars(twin).update(attributes)
        for name, value in slots.items():
            setattr(twin, name, value)
        return twin

    def copy(self) -> Any:
        """Return an independent copy. O(n).

        >>> zset.NumericIndex([25, 18]).copy() == {0: 25, 1: 18}
        True
        """
        import copy

        return copy.copy(self)


def revive(
    cls: type[Saveable],
    version: int,
    options: dict[str, Any],
    columns: dict[str, NDArray[Any]],
    clock: Clock | None = None,
) -> Any:
    """Make an object from its state. Stored pickles call this by its name and module."""
    _require_known(version)
    made = cls.__new__(cls)
    made._restore(State(options, columns), clock)
    return made


def _require_known(version: object) -> None:
    if type(version) is not int or version < 1:
        raise ValueError(f"it is damaged: its format version is {version!r}")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"it was saved by a newer zset, in format version {version}; "
            f"this one reads up to version {FORMAT_VERSION}, so upgrade zset"
        )


def load(path: StrOrBytesPath, clock: Clock | None = None) -> Any:
    """Read an index, or any other zset object, from a file that its `save` wrote.

    Unlike unpickling, loading runs no code from the file. O(n).

    Parameters
    ----------
    path : str or path-like
        The file.
    clock : callable, optional
        For a class that keeps time, such as `RateLimiter`: a function that returns the Unix time in
        seconds.

    Returns
    -------
    object
        An instance of the class that was saved.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, not a zset file, or from a newer version of zset.

    Examples
    --------
    >>> zset.NumericIndex([25, 18]).save("ages.zset")
    >>> zset.load("ages.zset")
    <NumericIndex of 2, int64, int ids>
    """
    from zset import archive

    path = os.fsdecode(path)
    try:
        header, columns = archive.read(path)
        if not isinstance(header, dict) or header.get("format") != "zset":
            raise ValueError("it is not a zset file")
        _require_known(header["version"])
        cls = getattr(sys.modules["zset"], header["class"], None)
        if not (isinstance(cls, type) and issubclass(cls, Saveable)):
            raise ValueError(f"it holds a {header['class']!r}, which this zset does not know")
        return revive(cls, header["version"], header["options"], columns, clock)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from error
    except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"cannot load {path}: it is damaged ({error!r})") from error
