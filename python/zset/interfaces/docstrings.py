"""Inheriting docstrings, for fast methods that a class overrides instead of using a hook."""

from __future__ import annotations

from typing import TypeVar

Class = TypeVar("Class", bound=type)


def inherits_docstrings(cls: Class) -> Class:
    """Give each public method that has no docstring that of the method which it overrides."""
    for name in dir(cls):
        method = getattr(cls, name) if not name.startswith("_") else None
        if callable(method) and not method.__doc__:
            overridden = (vars(base)[name] for base in cls.__mro__ if name in vars(base))
            method.__doc__ = next((old.__doc__ for old in overridden if old.__doc__), None)
    return cls
