"""Paths into nested documents. python-jsonpath reads them, and follows any that can fork."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from zset.extras import needing

MAX_DEPTH = 128  # Of the objects and arrays in a document.

Step = str | int


class Place(NamedTuple):
    """`parent[key]` is a value, which `trail` leads to from the root."""

    parent: Any
    key: Step
    trail: tuple[Step, ...]

    @property
    def value(self) -> Any:
        return self.parent[self.key]


def _holds(parent: Any, step: Step) -> bool:
    if isinstance(step, str):
        return type(parent) is dict and step in parent
    return type(parent) in (list, tuple) and -len(parent) <= step < len(parent)


@dataclass(slots=True)
class _Match:
    """What the library's selectors need of a match.

    Its own class spells out each match's path, at ten times the cost, and its own way in would
    parse a document that is one string as JSON.
    """

    obj: Any
    parent: Any
    key: Step
    trail: tuple[Step, ...]
    root: Any

    def new_child(self, obj: Any, key: Step) -> _Match:
        return _Match(obj, self.obj, key, (*self.trail, key), self.root)

    def add_child(self, child: _Match) -> None:
        pass

    def filter_context(self) -> dict[str, Any]:
        return {}


class Path:
    """`steps` is the names and positions of a path that cannot fork, and None for any other.

    `last` is the final segment's one name or position, if that is all that it has.
    """

    def __init__(self, segments: tuple[Any, ...]) -> None:
        self._segments = segments
        steps = [_step(segment) for segment in segments]
        self.last = steps[-1] if steps else None
        plain = tuple(step for step in steps if step is not None)
        self.steps = plain if len(plain) == len(steps) else None

    def parent(self) -> Path:
        return Path(self._segments[:-1])

    def places(self, holder: list[Any]) -> list[Place]:
        """Each match in the document `holder[0]`, in order."""
        if self.steps is None:
            return self._search(holder)
        parent: Any = holder
        key: Step = 0
        for step in self.steps:
            parent, key = parent[key], step
            if not _holds(parent, key):
                return []
        return [Place(parent, key, self.steps)]

    def _search(self, holder: list[Any]) -> list[Place]:
        matches = [_Match(holder[0], holder, 0, (), holder[0])]
        for segment in self._segments:
            # The library also slices strings, and takes a position for the name of a member.
            matches = [one for one in segment.resolve(matches) if _holds(one.parent, one.key)]
        return [Place(one.parent, one.key, one.trail) for one in matches]


def _step(segment: Any) -> Step | None:
    if type(segment).__name__ != "JSONPathChildSegment" or len(segment.selectors) != 1:
        return None
    return getattr(segment.selectors[0], "name", getattr(segment.selectors[0], "index", None))


@cache
def _environment() -> Any:
    with needing("python-jsonpath", "a path into a document"):
        import jsonpath

    class Environment(jsonpath.JSONPathEnvironment):
        max_recursion_depth = MAX_DEPTH + 2

        def compare(self, left: object, operator: str, right: object) -> bool:
            """As in Redis, a pattern is a string, and may match any part of the text."""
            try:
                if operator == "=~" and isinstance(left, str) and isinstance(right, str):
                    return re.search(right, left) is not None
                return super().compare(left, operator, right)
            except (TypeError, re.error):  # What cannot be compared does not match.
                return False

    return Environment()


_ROOT = Path(())
_SELECTORS = {"NameSelector", "IndexSelector", "SliceSelector", "WildcardSelector", "Filter"}


@lru_cache(1024)
def to_path(text: str) -> Path:
    """JSONPath, or the same without its `$`. ValueError if it is neither."""
    if text in ("$", "."):
        return _ROOT
    whole = text if text.startswith("$") else "$" + "." * (text[:1] not in ".[") + text
    environment = _environment()
    from jsonpath import JSONPath, JSONPathError

    try:
        parsed = environment.compile(re.sub(r"^\$\.\[", "$[", whole))
    except JSONPathError as error:
        raise ValueError(f"{text!r:.80} is not a path: {error.message}") from None
    except (OverflowError, RecursionError, ValueError, re.error) as error:
        raise ValueError(f"{text!r:.80} is not a path: {error}") from None
    if not (text and isinstance(parsed, JSONPath) and not parsed.pseudo_root) or any(
        type(selector).__name__ not in _SELECTORS
        for segment in parsed.segments
        for selector in segment.selectors
    ):
        raise ValueError(f"{text!r:.80} is not a path: it is not standard JSONPath")
    return Path(parsed.segments)
