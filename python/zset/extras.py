"""The error for a library of the extra `search` that is not installed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(package: str, feature: str) -> Iterator[None]:
    """Goes round the import of `package`."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{feature} needs {package}, from zset's extra 'search': "
            f"pip install {package}, or '.[search]' in a checkout of zset"
        ) from error
