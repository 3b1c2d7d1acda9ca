"""A Griffe extension that prepares zset's docstrings for the reference."""

from __future__ import annotations

import inspect
import pkgutil
import re
from typing import Any

import griffe

import zset


class Docstrings(griffe.Extension):
    def __init__(self) -> None:
        for name in zset.__all__:  # Loading a class gives its compiled methods their docstrings.
            getattr(zset, name)

    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        if not obj.docstring and _is_documented_at_run_time(obj):
            thing = getattr(pkgutil.resolve_name(obj.parent.path), obj.name, None)
            if thing is not None and (text := inspect.getdoc(thing)):
                obj.docstring = griffe.Docstring(text, parent=obj)
        if obj.docstring:
            obj.docstring.value = _one_parameter_a_row(obj.docstring.value)
            examples = r"(?m)^>>> .*(?:\n.+)*"  # Markdown would take them for quotations.
            obj.docstring.value = re.sub(examples, r"```pycon\n\g<0>\n```", obj.docstring.value)
            cited = r"docs/([\w-]+\.md)"
            obj.docstring.value = re.sub(cited, r"[\g<0>](../\1)", obj.docstring.value)


def _is_documented_at_run_time(obj: griffe.Object) -> bool:
    """Griffe reads the source, where a stub, an override or `on_async` has no docstring."""
    is_call = obj.is_function or obj.is_class or "property" in obj.labels or obj.name == "on_async"
    homes = "zset._", "zset.indexes.", "zset.patterns."
    return is_call and obj.path.startswith(homes) and "._" not in obj.path.removeprefix("zset._")


def _one_parameter_a_row(text: str) -> str:
    """Repeat an entry such as `low, high : type` for each name, or all get the first's default."""

    def repeated(entry: re.Match[str]) -> str:
        kind = (entry[2] or "").removesuffix(" : optional")  # The signature's type is then shown.
        return "".join(name + kind + entry[3] for name in entry[1].split(", "))

    return re.sub(r"(?m)^(\w+(?:, \w+)+)( : .*)?(\n(?:    .*\n)+)", repeated, text)
