"""JSONPath for nested documents.

python-jsonpath parses a path. One that is only names and positions is then followed here. Any
other, which may match several values, is run by the library under a budget of steps.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from zset.extras import needing

MAX_DEPTH = 128  # Of the objects and arrays in a document.
# The budget of a path that may match several values: a base, and more for each in the document.
FREE_STEPS, STEPS_PER_VALUE = 100_000, 20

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


def levels(value: Any) -> Iterator[list[Any]]:
    """The value, then its children, then theirs."""
    level = [value]
    while level:
        yield level
        parents, level = level, []
        for parent in parents:
            if type(parent) in (dict, list, tuple):
                level += parent.values() if type(parent) is dict else parent


class _Budget:
    """The steps that a search has left. The document is measured only if the free ones run out."""

    def __init__(self, root: Any) -> None:
        self._unmeasured, self._left = [root], FREE_STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0 and self._unmeasured:
            self._left += STEPS_PER_VALUE * sum(map(len, levels(self._unmeasured.pop())))
        if self._left < 0:
            raise ValueError(
                f"the path takes over {FREE_STEPS:,} steps, and {STEPS_PER_VALUE} more for each "
                "value in the document"
            )


class _Meter(NamedTuple):
    """A selector that selects nothing, and charges the budget for the rest of its segment.

    The library calls it for each value that the segment looks into, including in a filter's
    queries.
    """

    single_steps: int  # The selectors that take one child.
    whole_steps: int  # The selectors that may go through every child.

    def resolve(self, node: Any) -> tuple[()]:
        children = len(node.obj) if type(node.obj) in (dict, list, tuple) else 0
        node.filter_context()["budget"].spend(1 + self.single_steps + self.whole_steps * children)
        return ()


@dataclass(slots=True)
class _Match:
    """A light replacement for the library's match, with only what its selectors use.

    The library's class builds the text of each match's path, at ten times the cost. And its entry
    point would parse a document that is one string as JSON.
    """

    obj: Any
    parent: Any
    key: Step
    trail: tuple[Step, ...]
    root: Any
    context: dict[str, Any]

    def new_child(self, obj: Any, key: Step) -> _Match:
        return _Match(obj, self.obj, key, (*self.trail, key), self.root, self.context)

    def add_child(self, child: _Match) -> None:
        pass

    def filter_context(self) -> dict[str, Any]:
        return self.context


class Path:
    """A parsed path. `steps` is its names and positions if it has nothing else, or else None.

    `last` is the name or position in its final segment, if that segment has nothing else.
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
        """Each match in the document `holder[0]`, in order. ValueError if it takes too long."""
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
        matches = [_Match(holder[0], holder, 0, (), holder[0], {"budget": _Budget(holder[0])})]
        for segment in self._segments:
            # The library also slices strings.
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

    class Parser(jsonpath.Parser):
        def parse_query(self, stream: Any) -> Iterator[Any]:
            for segment in super().parse_query(stream):
                kinds = [type(selector).__name__ for selector in segment.selectors]
                if not _SELECTORS.issuperset(kinds):
                    raise ValueError("it is not standard JSONPath")
                if _step(segment) is None:
                    single = kinds.count("NameSelector") + kinds.count("IndexSelector")
                    meter: Any = _Meter(single, len(kinds) - single)
                    segment.selectors = (meter, *segment.selectors)
                yield segment

    class Environment(jsonpath.JSONPathEnvironment):
        parser_class = Parser
        max_recursion_depth = MAX_DEPTH + 2

        def compare(self, left: object, operator: str, right: object) -> bool:
            """As in Redis, a pattern is a string, and may match any part of the text."""
            try:
                if operator == "=~" and isinstance(left, str) and isinstance(right, str):
                    return re.search(right, left) is not None
                return super().compare(left, operator, right)
            except (TypeError, re.error):  # What cannot be compared does not match.
                return False

    environment = Environment()
    environment.strict = True  # Only now, since the strict lexer would have no `=~` or `in`.
    return environment


_ROOT = Path(())
_SELECTORS = {"NameSelector", "IndexSelector", "SliceSelector", "WildcardSelector", "Filter"}
# A string, a regular expression, or dots and a name. As in Redis, a name may hold `$`, `-` and `:`.
_TOKENS = re.compile(
    r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' | /(?:[^/\\]|\\.)*/
    | (\.?)\.([A-Za-z_$\x80-\U0010ffff][\w$:\x80-\U0010ffff-]*)""",
    re.VERBOSE,
)


def is_legacy(text: str) -> bool:
    """Whether a path lacks JSONPath's `$`. One such as `$schema` starts with a member's name."""
    return text[:2] not in ("$", "$.", "$[")


def _bracketed(token: re.Match[str]) -> str:
    """Rewrite `.name` as `["name"]`, since the library reads `in`, `null` and so on as keywords."""
    return token[0] if token[2] is None else f'{token[1] * 2}["{token[2]}"]'


@lru_cache(1024)
def to_path(text: str) -> Path:
    """JSONPath, or the same without its `$`. ValueError if it is neither."""
    if text in ("$", "."):
        return _ROOT
    whole = "$" + "." * (text[:1] not in ".[") + text if is_legacy(text) else text
    environment = _environment()
    from jsonpath import JSONPath, JSONPathError

    try:
        parsed = environment.compile(
            _TOKENS.sub(_bracketed, re.sub(r"^\$\.\[", "$[", whole.rstrip()))
        )
    except JSONPathError as error:
        raise ValueError(f"{text!r:.80} is not a path: {error.message}") from None
    except (OverflowError, RecursionError, ValueError, re.error) as error:
        raise ValueError(f"{text!r:.80} is not a path: {error}") from None
    if not (text and isinstance(parsed, JSONPath) and not parsed.pseudo_root):
        raise ValueError(f"{text!r:.80} is not a path: it is not standard JSONPath")
    return Path(parsed.segments)
