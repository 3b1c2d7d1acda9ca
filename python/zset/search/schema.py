"""An index's fields, and the reading of a whole document by them."""

from __future__ import annotations

import dataclasses
import pickle
import re
from collections.abc import Callable, Mapping
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from zset._core import refuse_own_equality
from zset._search import DocumentReader
from zset.columns import read_record
from zset.paths import Path, to_path
from zset.patterns.errors import blame
from zset.search.documents import plain
from zset.search.fields import KINDS, SEVERAL, AwaitedTokenizer, Field, Numeric, Tag, Text, Time

# A document as it is kept, then its value for each field. It is kept as a pickle of plain values,
# which is small, cannot be changed by a caller, and is quick to copy out. No file holds one.
Entry = tuple[Any, ...]

# A plain document, or the fields of a store's hash, unconverted, alone in a tuple.
Source = dict[Any, Any] | tuple[dict[Any, Any]]


def _pick(path: Path, field: Field, document: dict[Any, Any]) -> Any:
    """Several matches make one list. For most fields, so do the items of those that are lists."""
    values = [place.value for place in path.places([document])]
    if len(values) < 2:
        return values[0] if values else None
    if not isinstance(field, (Text, Tag, Numeric, Time)):
        return [value for value in values if value is not None]
    return [item for value in values for item in (value if type(value) is list else [value])]


def _read(get: Callable[[dict[Any, Any]], Any], field: Field, source: Source) -> Any:
    if isinstance(source, dict):
        return get(source)
    value = get(source[0])
    if value == "" and not isinstance(field, (Text, Tag)):  # A hash has no other way to say None.
        return None
    return field._from_hash(value) if isinstance(value, (str, bytes)) else value


def _to_plain(tag_readers: dict[str, Callable[[Source], Any]], document: Any) -> Any:
    if type(document) is not dict:
        if isinstance(document, np.void):
            document = read_record(document) or document
        if not hasattr(document, "keys"):
            raise TypeError(f"a document must be a mapping, not {type(document).__name__}")
        document = dict(document)
    copy = plain(document)
    for name, read in tag_readers.items():  # Only the original has its subclasses of str.
        tags = read(document)
        for tag in tags if isinstance(tags, SEVERAL) else [tags]:
            if type(tag) is not str:
                refuse_own_equality(tag, name)
    return copy


class Schema:
    def __init__(self, fields: Mapping[str, Field]) -> None:
        if not isinstance(fields, Mapping):
            raise TypeError(
                f"fields must be a dict such as {{'title': Text()}}, not {type(fields).__name__}"
            )
        self.fields = dict(fields)
        self.readers: dict[str, Callable[[Source], Any]] = {}  # What each field finds.
        get: Callable[[dict[Any, Any]], Any]
        self._members: dict[str, Any] = {}  # The member that each field reads, if it is at the top.
        for name, field in self.fields.items():
            if not isinstance(name, str) or type(field) not in KINDS.values():
                raise TypeError(
                    f"fields must map a str to a field such as Text(), not {name!r} to {field!r}"
                )
            if not name:
                raise ValueError("a field's name must not be empty")
            # To the Store "$name" is a member's name, but saved fields mean "$.name" by it.
            path = field.path and re.sub(r"^\$(?=[^.[])", "$.", field.path)
            steps = (name,) if path is None else to_path(path).steps
            if steps is not None and len(steps) == 1:
                self._members[name] = steps[0]
                get = methodcaller("get", steps[0])
            else:
                get = partial(_pick, to_path(path), field)
            self.readers[name] = partial(_read, get, field)
        parts = [
            (name, self._members.get(name), self.readers[name], field._parse)
            for name, field in self.fields.items()
        ]
        tag_readers = {
            f"field {name!r}": self.readers[name]
            for name, field in self.fields.items()
            if isinstance(field, Tag)
        }
        reader = DocumentReader(parts, pickle.dumps, partial(_to_plain, tag_readers), blame)
        self.entry, self.take, self.take_all = reader.entry, reader.take, reader.take_all

    def take_saved(self, source: Any) -> Entry:
        if type(source) is tuple and len(source) == 1 and type(source[0]) is dict:
            return self.entry(plain(source))
        return self.take(source)

    def document(self, kept: bytes) -> dict[Any, Any]:
        """A new copy for a caller."""
        source = restored(kept)
        if isinstance(source, dict):
            return source
        values = ((member, self.readers[name](source)) for name, member in self._members.items())
        return source[0] | {
            member: value for member, value in values if not isinstance(value, (str, type(None)))
        }

    def options(self) -> list[dict[str, Any]]:
        """The fields, as JSON can hold them."""
        described = []
        for name, field in self.fields.items():
            options = {one.name: getattr(field, one.name) for one in dataclasses.fields(field)}
            if isinstance(field, Text):
                options["stop_words"] = sorted(field.stop_words)
                options["tokenize"] = field.tokenize and _name_of(field.tokenize)
            described.append({"name": name, "kind": type(field).__name__, "options": options})
        return described


def _name_of(function: Any) -> str:
    if isinstance(function, AwaitedTokenizer):
        return function.name
    return getattr(function, "__qualname__", type(function).__name__)


def saved_fields(described: list[dict[str, Any]]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for field in described:
        options = dict(field["options"])
        if isinstance(options.get("tokenize"), str):
            options["tokenize"] = AwaitedTokenizer(options["tokenize"])
        fields[field["name"]] = KINDS[field["kind"]](**options)
    return fields


def restored(kept: bytes) -> Source:
    source: Source = pickle.loads(kept)
    return source
