"""What FT.SEARCH and FT.AGGREGATE have in common: a query, and reading the keys that it finds."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from zset.store.arguments import flattened
from zset.store.containers import Hash
from zset.store.errors import ResponseError, unsupported
from zset.store.json.document import as_text
from zset.store.keyspace import Keyspace
from zset.store.search.index import Index, values_at
from zset.store.search.words import Words, as_name, as_word, unescaped

if TYPE_CHECKING:
    from zset.search import Found

_FIELD = r"@((?:\w|\\.)+)"
_KNN = re.compile(rf"(?is)=>\s*\[\s*KNN\s+\S+\s+{_FIELD}\s+\$(\w+)(?:[^\]]*?\sAS\s+([^\s\]]+))?")
_RANGE = re.compile(rf"(?is){_FIELD}\s*:\s*\[\s*VECTOR_RANGE\s+\S+\s+\$(\w+)")
_IS_ONE_CLAUSE = re.compile(rf"\*|-?(?:{_FIELD}:)?(?:\w+\*?|\[[^\]$]*\]|{{[^}}$]*}})").fullmatch
# Redis answers these clauses only for a field that has the option.
_NEEDS = {
    "INDEXMISSING": re.compile(rf"(?i)ismissing\(\s*{_FIELD}"),
    "INDEXEMPTY": re.compile(rf'{_FIELD}\s*:\s*(?:{{\s*)?""'),
}


def number_text(number: float) -> bytes:
    is_whole = type(number) is int or (number % 1 == 0 and abs(number) < 2**63)
    return b"%d" % number if is_whole else b"%.12g" % number


class Hit(NamedTuple):
    key: bytes
    score: float  # For a KNN query, the distance.


class Request:
    """The options that both commands take are read by `take_option`."""

    def __init__(self, db: Keyspace, index: Index, query: bytes) -> None:
        self.db, self.index, self.attributes = db, index, index.definition.attributes
        self.query = re.sub(r"(?<=[:{])\s*''", '""', as_name(query))
        self.params: dict[str, Any] = {}
        self.clauses: list[str] = []  # More that a match must satisfy.
        self.text_fields: list[str] = []  # Where words are sought, if not everywhere.
        self.stemmed, self.dialect, self.scorer = True, 2, "BM25STD"
        self.knn = _KNN.search(self.query)
        self.distance_name = self.knn and unescaped(self.knn[3] or f"__{self.knn[1]}_score")

    def take_option(self, option: str, words: Words) -> None:
        if option == "PARAMS":
            pairs = words.several()
            if len(pairs) % 2:
                raise ResponseError("Parameters must be specified in PARAM VALUE pairs")
            self.params |= zip(map(as_name, pairs[::2]), pairs[1::2])
        elif option == "DIALECT":
            self.dialect = words.count()
            if self.dialect not in (1, 2, 3):
                raise unsupported(f"DIALECT {self.dialect}")
            if self.dialect == 1 and not _IS_ONE_CLAUSE(self.query.strip()):
                raise unsupported("DIALECT 1 with several clauses, which it groups differently,")
        elif option == "VERBATIM":
            self.stemmed = False
        elif option == "SCORER":
            self.scorer = words.keyword()
        elif option == "TIMEOUT":  # A query always runs to its end, which no limit forbids.
            words.count()
        elif option != "LANGUAGE":
            raise unsupported(f"the search option {option}")
        elif words.name().lower() != self.index.definition.language:
            raise unsupported("a query in a LANGUAGE other than its index's")

    def require_bm25(self) -> None:
        if self.scorer not in ("BM25", "BM25STD"):
            raise unsupported(f"the scorer {self.scorer}")

    def _whole_query(self) -> str:
        at = self.knn.start() if self.knn else len(self.query)
        query = self.query[:at]
        if self.text_fields and query.strip() != "*":
            query = f"@{'|'.join(self.text_fields)}:({query})"
        if self.clauses:
            query = f"(({query}) {' '.join(self.clauses)})"
        return query + self.query[at:]

    def _typed_params(self) -> dict[str, Any]:
        """A vector's bytes are numbers of its field's type."""
        params = dict(self.params)
        for clause in filter(None, [self.knn, *_RANGE.finditer(self.query)]):
            attribute = self.attributes.get(unescaped(clause[1]))
            if attribute and attribute.kind == "VECTOR" and clause[2] in params:
                params[clause[2]] = attribute.vector(self.params[clause[2]])
        return params

    def _require_options(self) -> None:
        for option, clause in _NEEDS.items():
            for name in map(unescaped, clause.findall(self.query)):
                if name in self.attributes and option not in self.attributes[name].flags:
                    raise ResponseError(
                        f"Use `{option}` in field creation to run this query on `{name}`"
                    )

    def find(self, **page: Any) -> tuple[int, list[Hit]]:
        """How many match, and those on the page that `SearchIndex.search`'s options describe."""
        self._require_options()
        documents = self.index.documents(self.db, self.stemmed)
        try:
            found: Found = documents.search(self._whole_query(), self._typed_params(), **page)
        except (TypeError, ValueError) as error:
            raise ResponseError(
                f"Syntax error: {error}".encode(errors="replace").decode()
            ) from None
        return found.total, [*map(Hit, map(as_word, found.ids), found.scores)]

    def value(self, hit: Hit, name: str) -> Any:
        """An attribute, a hash's field or a path, as bytes or as a JSON value. None if absent."""
        if name == self.distance_name:
            return hit.score
        if name == "__key":
            return hit.key
        held, attribute = self.db.values[hit.key], self.attributes.get(name)
        if type(held) is not Hash and not (attribute or name.startswith("$")):
            return None
        found = values_at(held, attribute.identifier if attribute else name)
        if not found or type(held) is Hash or self.dialect < 3:
            return found[0] if found else None
        return as_text(found)

    def everything(self, hit: Hit) -> dict[str, Any]:
        held = self.db.values[hit.key]
        if type(held) is Hash:
            return {as_name(name): value for name, value in held.items()}
        return {"$": as_text(held.holder[0] if self.dialect < 3 else held.holder)}

    def comparable(self, hit: Hit, name: str) -> Any:
        """As `value`, but a NUMERIC attribute's is a number, and a string is bytes."""
        value = self.value(hit, name)
        if name in self.attributes and self.attributes[name].kind == "NUMERIC":
            return as_number(value, shown(value))
        return value if value is None or type(value) in (int, float) else shown(value)


def as_number(value: Any, default: Any = None) -> Any:
    if type(value) is bytes and b"_" in value:  # Python reads 1_000, but Redis does not.
        return default
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return default


def order_of(value: Any) -> tuple[bool, Any]:
    """Numbers come before text, whose case does not count."""
    return (False, value) if type(value) in (int, float) else (True, shown(value).lower())


def shown(value: Any) -> Any:
    """A value as a reply has it."""
    if value is None or type(value) is bytes:
        return value
    if type(value) is tuple:  # From a reducer that gives several.
        return [*map(shown, value)]
    if type(value) is str:
        return value.encode(errors="backslashreplace")
    if type(value) is bool:
        return b"%d" % value
    return number_text(value) if type(value) in (int, float) else as_text(value)


def reply_of(total: int, results: list[dict[str, Any]], resp3: bool) -> Any:
    """A result's items are in the order in which RESP2 lists them."""
    if not resp3:
        return [total, *flattened(result.values() for result in results)]
    return {
        "attributes": [],
        "format": "STRING",
        "results": [result | {"values": []} for result in results],
        "total_results": total,
        "warning": [],
    }
