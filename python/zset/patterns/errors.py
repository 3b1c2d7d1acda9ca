"""Adding to an error the place in the input that caused it."""

from __future__ import annotations


def blame(error: Exception, place: str) -> Exception:
    """Return a plain TypeError or ValueError, like `error`, whose message starts with `place`."""
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{place}: {error}")
