"""The FT commands. Only a client has them, as their replies are for redis-py's `ft()` to read."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from zset.store.arguments import flattened, parse_options, to_text
from zset.store.errors import ResponseError, unsupported
from zset.store.search.aggregation import Aggregation, in_order, to_limit
from zset.store.search.definition import Attribute
from zset.store.search.index import Index
from zset.store.search.request import Hit, Request, reply_of, shown
from zset.store.search.words import Words, as_name, as_word
from zset.store.server.resp import OK
from zset.store.server.table import session_command

if TYPE_CHECKING:
    from zset.store.server.session import Session


def _index(session: Session, name: bytes, message: str = "") -> Index:
    index: Index | None = session.db.indexes.get(name)
    if index is None:
        raise ResponseError(message or f"{to_text(name)}: no such index")
    return index


@session_command(1, name="FT.CREATE")
def CREATE(session: Session, name: bytes, *words: bytes) -> Any:
    if session.number:
        raise ResponseError("Cannot create index on db != 0")
    if name in session.db.indexes:
        raise ResponseError("Index already exists")
    index = Index(list(words))
    index.start(session.db, scan=not index.definition.skip_initial_scan)
    session.db.indexes[name] = index
    return OK


@session_command(2, name="FT.ALTER")
def ALTER(session: Session, name: bytes, *words: bytes) -> Any:
    old, rest = _index(session, name, "Unknown index name"), Words(words)
    if rest.accept("SKIPINITIALSCAN"):
        raise unsupported("FT.ALTER's SKIPINITIALSCAN")
    if not (rest.accept("SCHEMA") and rest.accept("ADD") and rest):
        raise ResponseError("ALTER must be followed by SCHEMA ADD and a field")
    index = Index([*old.words, *words[2:]])
    index.start(session.db, scan=True)
    session.db.indexes[name] = index
    return OK


@session_command(name="FT.DROPINDEX")
def DROPINDEX(session: Session, name: bytes, *words: bytes) -> Any:
    db, index = session.db, _index(session, name, "Unknown Index name")
    if parse_options(words, {b"DD": 0}):
        for id in list(index.documents(db)):
            db.delete(as_word(id))
    del db.indexes[name]
    return OK


@session_command(name="FT._LIST")
def LIST(session: Session) -> Any:
    return list(session.db.indexes)


def _described(attribute: Attribute, resp3: bool) -> Any:
    about: dict[str, Any] = {
        "identifier": as_word(attribute.identifier),
        "attribute": as_word(attribute.name),
        "type": attribute.kind,
        **attribute.settings,
    }
    return (
        about | {"flags": attribute.flags} if resp3 else flattened(about.items()) + attribute.flags
    )


@session_command(name="FT.INFO")
def INFO(session: Session, name: bytes) -> Any:
    index = _index(session, name, "Unknown index name")
    definition, rejected = index.definition, index.rejected(session.db)
    key, cause = next(reversed(rejected.items()), (b"N/A", "N/A"))
    return {
        "index_name": name,
        "index_options": definition.hints,
        "index_definition": {
            "key_type": "JSON" if definition.on_json else "HASH",
            "prefixes": definition.prefixes,
            "default_language": definition.language,
            "default_score": 1.0,
        },
        "attributes": [_described(one, session.resp3) for one in definition.attributes.values()],
        "num_docs": len(index.documents(session.db)),
        "hash_indexing_failures": len(rejected),
        "indexing": 0,
        "percent_indexed": 1.0,
        "Index Errors": {
            "indexing failures": len(rejected),
            "last indexing error": as_word(cause),
            "last indexing error key": key,
        },
    }


def _escaped(name: bytes) -> str:
    return re.sub(r"\W", r"\\\g<0>", as_name(name))


class _Search:
    def __init__(self, request: Request, words: Words) -> None:
        self._request = request
        self._flags: set[str] = set()
        self._returned: dict[str, str] | None = None  # What to read, by its name in the reply.
        self._keys: set[bytes] | None = None
        self._sort_by: str | None = None
        self._descending, self._offset, self._count = False, 0, 10
        while words:
            self._take_option(words.keyword(), words)
        request.require_bm25()

    def _take_option(self, option: str, words: Words) -> None:
        request = self._request
        if option in ("NOCONTENT", "WITHSCORES", "WITHPAYLOADS"):
            self._flags.add(option)
        elif option == "LIMIT":
            self._offset, self._count = to_limit(words)
        elif option == "SORTBY":
            self._sort_by = words.name().removeprefix("@")
            self._descending = words.accept("ASC", "DESC") == "DESC"
            if self._sort_by not in (*request.attributes, request.distance_name):
                raise ResponseError(f"Property `{shown(self._sort_by).decode()}` not in schema")
        elif option == "RETURN":
            listed, self._returned = Words(words.several()), {}
            while listed:
                name = listed.name()
                self._returned[listed.name() if listed.accept("AS") else name] = name
        elif option == "INKEYS" and not request.knn:
            self._keys = set(words.several())
        elif option == "INFIELDS":
            request.text_fields = [*map(_escaped, words.several())]
        elif option in ("FILTER", "GEOFILTER"):
            field, bounds = _escaped(words.take()), []
            for _ in range(2 if option == "FILTER" else 4):
                bounds.append(words.name())
                if not re.fullmatch(r"\(?[\w.+-]+", bounds[-1]):
                    raise ResponseError(f"Bad arguments for {option}")
            request.clauses.append(f"@{field}:[{' '.join(bounds)}]")
        else:
            request.take_option(option, words)

    def _page(self) -> tuple[int, list[Hit]]:
        """The SearchIndex sorts and pages, except with INKEYS or a sort by NOINDEX or GEO."""
        request, name = self._request, self._sort_by
        attribute = request.attributes.get(name or "")
        own_order = attribute and ("NOINDEX" in attribute.flags or attribute.kind == "GEO")
        order = {} if own_order else {"sort_by": name, "descending": self._descending}
        if not own_order and self._keys is None:
            return request.find(offset=self._offset, limit=self._count, **order)
        hits = request.find(limit=None, **order)[1]
        hits = [hit for hit in hits if self._keys is None or hit.key in self._keys]
        if own_order and name:
            rows = [{"hit": hit, "by": request.comparable(hit, name)} for hit in hits]
            hits = [row["hit"] for row in in_order([("by", self._descending)], rows)]
        return len(hits), hits[self._offset :][: self._count]

    def _contents(self, hit: Hit) -> dict[bytes, Any]:
        request = self._request
        if self._returned is None:
            values = {request.distance_name: hit.score} if request.distance_name else {}
            values |= request.everything(hit)
        else:
            values = {alias: request.value(hit, name) for alias, name in self._returned.items()}
        return {as_word(name): shown(value) for name, value in values.items() if value is not None}

    def _result(self, hit: Hit) -> dict[str, Any]:
        result: dict[str, Any] = {"id": hit.key}
        if "WITHSCORES" in self._flags:
            result["score"] = hit.score
        if "WITHPAYLOADS" in self._flags:  # No index has a PAYLOAD_FIELD.
            result["payload"] = None
        if "NOCONTENT" not in self._flags and self._returned != {}:
            result["extra_attributes"] = self._contents(hit)
        return result

    def run(self) -> tuple[int, list[dict[str, Any]]]:
        total, hits = self._page()
        return total, [*map(self._result, hits)]


@session_command(name="FT.SEARCH")
def SEARCH(session: Session, name: bytes, query: bytes, *words: bytes) -> Any:
    request = Request(session.db, _index(session, name), query)
    return reply_of(*_Search(request, Words(words)).run(), session.resp3)


@session_command(name="FT.AGGREGATE")
def AGGREGATE(session: Session, name: bytes, query: bytes, *words: bytes) -> Any:
    request = Request(session.db, _index(session, name), query)
    total, rows = Aggregation(request, Words(words)).run()
    return reply_of(total, [{"extra_attributes": row} for row in rows], session.resp3)
