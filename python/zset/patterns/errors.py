"""Saying where in some input a refusal came from."""

from __future__ import annotations


def blame(error: Exception, place: str) -> Exception:
    """A plain TypeError or ValueError, as `error` is, that names a place."""
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{place}: {error}")
