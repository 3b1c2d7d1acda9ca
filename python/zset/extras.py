"""The error for a library of one of zset's extras that is not installed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(
    package: str, feature: str, extra: str = "search", requirement: str = ""
) -> Iterator[None]:
    """Goes round the import of `package`. `requirement` is what pip calls it, if that differs."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{feature} needs {package}, from zset's extra '{extra}': "
            f"pip install {requirement or package}, or '.[{extra}]' in a checkout of zset"
        ) from error
