"""An index of FT.CREATE: a SearchIndex of the values that its attributes find in the keys."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset.store.arguments import to_float
from zset.store.containers import Hash
from zset.store.errors import ResponseError
from zset.store.feed import Feed
from zset.store.json.document import Document
from zset.store.json.places import find, read_path
from zset.store.keyspace import Keyspace
from zset.store.search.definition import Attribute, Definition
from zset.store.search.words import as_name, as_word

if TYPE_CHECKING:
    from zset.search import Field, SearchIndex


def values_at(value: Hash | Document, identifier: str) -> list[Any]:
    """A hash's field as bytes, if it is there, or each match of a path in a document."""
    if isinstance(value, Document):
        return [place.value for place in find(value, read_path(as_word(identifier))[1])]
    found = value.get(as_word(identifier))
    return [] if found is None else [found]


def _indexed(attribute: Attribute, value: Hash | Document) -> Any:
    """An attribute's value, as its field takes it."""
    found = values_at(value, attribute.identifier)
    if not found or "NOINDEX" in attribute.flags:
        return None
    if isinstance(value, Document):
        if len(found) == 1:
            return found[0]
        return [item for one in found for item in (one if type(one) is list else [one])]
    if attribute.kind == "VECTOR":
        return attribute.vector(found[0])
    if attribute.kind == "NUMERIC":
        return to_float(found[0].lstrip(), f"Invalid numeric value in {attribute.identifier!r}")
    return found[0].decode()


class _View:
    """A SearchIndex, and the feed that keeps it up with the keyspace."""

    def __init__(self, definition: Definition, stemmed: bool) -> None:
        from zset.search import SearchIndex

        self._definition, self.feed = definition, Feed()
        self.rejected: dict[bytes, str] = {}
        try:
            fields = {name: self._field(a, stemmed) for name, a in definition.attributes.items()}
            self.documents = SearchIndex(fields, id_type=str)
        except ValueError as error:
            raise ResponseError(str(error)) from None

    def _field(self, attribute: Attribute, stemmed: bool) -> Field:
        from zset.search import Geo, GeoShape, Numeric, Tag, Text, Vector

        definition, settings, flags = self._definition, attribute.settings, attribute.flags
        if attribute.kind == "TEXT":
            stems = stemmed and "NOSTEM" not in flags and definition.language != "chinese"
            language = definition.language if stems else None
            return Text(settings["WEIGHT"], stem=language, stop_words=definition.stop_words)
        if attribute.kind == "TAG":
            return Tag(settings["SEPARATOR"] or None, case_sensitive="CASESENSITIVE" in flags)
        if attribute.kind == "VECTOR":
            return Vector(settings["dim"], settings["distance_metric"].lower())
        if attribute.kind == "GEOSHAPE":
            return GeoShape()
        return Geo() if attribute.kind == "GEO" else Numeric()

    def catch_up(self, db: Keyspace) -> None:
        attributes = self._definition.attributes.items()
        kind = Document if self._definition.on_json else Hash
        for key in self.feed.take_keys(db):
            id, value = as_name(key), db.values.get(key)
            self.rejected.pop(key, None)
            if type(value) is kind:
                try:
                    self.documents[id] = {name: _indexed(one, value) for name, one in attributes}
                    continue
                except (TypeError, ValueError, ResponseError) as error:
                    self.rejected[key] = str(error)
            self.documents.pop(id, None)
        self.feed.acknowledge()


class Index:
    """`words` are FT.CREATE's after the name, and are all that is saved. The rest is built."""

    def __init__(self, words: list[bytes]) -> None:
        self.words, self.definition = words, Definition(words)
        self._views: dict[bool, _View] = {}  # With stems, and without them for VERBATIM.

    def start(self, db: Keyspace, scan: bool) -> None:
        """Follow the keyspace from now on. With `scan`, the first query reads what is there."""
        view = self._views[True] = _View(self.definition, True)
        view.feed.open(db, self.definition.prefixes, scan)

    def _view(self, db: Keyspace, stemmed: bool) -> _View:
        if stemmed not in self._views:
            view = _View(self.definition, stemmed)
            view.feed.open(db, self.definition.prefixes, scan=stemmed)
            for key in () if stemmed else self._view(db, True).feed.known:
                view.feed.note(key, db.values[key])
            self._views[stemmed] = view
        self._views[stemmed].catch_up(db)
        return self._views[stemmed]

    def documents(self, db: Keyspace, stemmed: bool = True) -> SearchIndex:
        return self._view(db, stemmed).documents

    def rejected(self, db: Keyspace) -> dict[bytes, str]:
        """The keys that do not fit the attributes, each with the cause."""
        return self._view(db, True).rejected

    @property
    def nbytes(self) -> int:
        return sum(view.documents.nbytes for view in self._views.values())
