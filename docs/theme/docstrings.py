"""A Griffe extension that prepares zset's docstrings for the reference."""

from __future__ import annotations

import inspect
import pkgutil
import re
from typing import Any

import griffe


class Docstrings(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        if not obj.docstring and _is_documented_at_run_time(obj):
            method = getattr(pkgutil.resolve_name(obj.parent.path), obj.name, None)
            if method and (text := inspect.getdoc(method)):
                obj.docstring = griffe.Docstring(text, parent=obj)
        if obj.docstring:
            examples = r"(?m)^>>> .*(?:\n.+)*"  # Markdown would take them for quotations.
            obj.docstring.value = re.sub(examples, r"```pycon\n\g<0>\n```", obj.docstring.value)


def _is_documented_at_run_time(obj: griffe.Object) -> bool:
    """Griffe reads the source, where an override or a generated method has no docstring."""
    if obj.name.startswith("_") or not (obj.is_function or obj.name == "on_async"):
        return False
    return obj.parent.is_class and obj.path.startswith(("zset.indexes.", "zset.patterns."))
