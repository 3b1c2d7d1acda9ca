"""For the methods that a pattern takes from its compiled table, to save the cost of a call."""

from __future__ import annotations


def share_docstrings(interface: type, table: type) -> None:
    """Give each of the table's public methods the docstring of the one that it overrides."""
    for name, method in vars(table).items():
        if callable(method) and not name.startswith("_"):
            method.__doc__ = getattr(interface, name).__doc__
