from collections.abc import Callable, Iterable, Iterator, Mapping
from types import EllipsisType
from typing import Any, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self, disjoint_base

from zset._core import NumberTable, _Batch

_Column = TypeVar("_Column", bound=FieldColumn)
_Argument: TypeAlias = tuple[str, int]
_ToTerms: TypeAlias = Callable[[str], list[str]]

@final
class DocSet:
    @staticmethod
    def of(numbers: _Batch) -> DocSet: ...
    @property
    def nbytes(self) -> int: ...
    def add(self, doc: int) -> int: ...
    def discard(self, doc: int) -> int: ...
    def slice(self, start: int, stop: int) -> list[int]: ...
    def to_array(self) -> NDArray[np.int64]: ...
    def __and__(self, other: DocSet, /) -> DocSet: ...
    def __sub__(self, other: DocSet, /) -> DocSet: ...
    def __rand__(self, other: DocSet, /) -> DocSet: ...
    def __rsub__(self, other: DocSet, /) -> DocSet: ...
    def __iter__(self) -> Iterator[int]: ...
    def __len__(self) -> int: ...

@disjoint_base
class PostingTable:
    def __init__(self, strip_bytes: int) -> None: ...
    @property
    def nbytes(self) -> int: ...
    def add(
        self, doc: int, document: str | tuple[str, ...], new: list[str] | None = None
    ) -> int: ...
    def remove(
        self, doc: int, document: str | tuple[str, ...], gone: list[str] | None = None
    ) -> None: ...
    def all_terms(self) -> list[str]: ...
    def holding_any(self, terms: list[str]) -> DocSet: ...
    def phrase(self, terms: list[str], within: DocSet) -> DocSet: ...
    def cells(
        self, terms: list[str], within: DocSet
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], dict[str, int]]: ...
    def __len__(self) -> int: ...
    def _check(self) -> None: ...

@final
class DocumentReader:
    def __new__(
        cls,
        fields: list[tuple[str, Any, Callable[[Any], Any], Any]],
        dumps: Callable[[Any, int], bytes],
        to_plain: Callable[[Any], Any],
        blame: Callable[[Exception, str], Exception],
    ) -> Self: ...
    def entry(self, source: Any) -> tuple[Any, ...]: ...
    def take(self, document: Any) -> tuple[Any, ...]: ...
    def take_all(self, documents: Iterable[Any]) -> list[tuple[Any, ...]]: ...

@disjoint_base
class Documents:
    @property
    def ids(self) -> list[Any]: ...
    @property
    def kept(self) -> list[Any]: ...
    @property
    def live(self) -> DocSet: ...
    @property
    def nbytes(self) -> int: ...
    def doc_of(self, id: Any) -> int | None: ...
    def put(self, id: Any, kept: bytes | None, undo: list[Any]) -> int | None: ...
    def end_iterators(self) -> None: ...
    def iterate(self, backward: bool, read: Callable[[bytes], Any] | None) -> Iterator[Any]: ...
    def __len__(self) -> int: ...

@disjoint_base
class FieldColumn:
    values: list[Any]
    present: DocSet
    def put(
        self,
        docs: list[int],
        entries: list[Any],
        part: int,
        size: int,
        remove: Callable[[list[int]], None],
        insert: Callable[[list[int], list[Any]], None],
    ) -> None: ...

@disjoint_base
class TagColumn(FieldColumn):
    table: Any
    def __init__(
        self, table: PostingTable, starting: _ToTerms, key: Callable[[str], str]
    ) -> None: ...

@disjoint_base
class TextColumn(FieldColumn):
    table: Any
    empty: DocSet
    huge: DocSet
    lengths: NDArray[np.uint32]
    total: int
    def __init__(
        self,
        table: PostingTable,
        every: DocSet,
        *,
        weight: float,
        stop_words: frozenset[str],
        longest_synonym: int,
        starting: _ToTerms,
        near: Callable[[str, int, bool], list[list[str]]],
        synonyms: Callable[[list[str]], list[list[str]]],
        with_compounds: Callable[[list[str], list[str], DocSet], DocSet],
        tokenize: _ToTerms | None,
        forms: Callable[[str, str | None], list[str]] | None,
    ) -> None: ...

@disjoint_base
class NumberColumn(FieldColumn):
    index: Any
    firsts: NDArray[Any]
    def __init__(
        self, index: NumberTable, to_bound: Callable[[Any], Any] | None = None
    ) -> None: ...

@disjoint_base
class VectorColumn(FieldColumn):
    matrix: NDArray[Any]
    lengths: NDArray[np.float64]
    rows: NDArray[np.int64]
    count: int
    def __init__(self, metric: str) -> None: ...
    def nearest(self, vector: _Batch, wanted: int, within: DocSet) -> dict[int, float]: ...
    def near(self, vector: _Batch, radius: float, within: DocSet) -> DocSet: ...

@disjoint_base
class Node: ...

@final
class Filter(Node):
    def __new__(cls, keep: Callable[[DocSet], DocSet], measured: bool) -> Filter: ...

@disjoint_base
class Scanner:
    mark: int
    @property
    def text(self) -> str: ...
    def arguments(self) -> list[_Argument]: ...
    def peek(self) -> str: ...

@final
class Grammar:
    def __new__(
        cls,
        columns: dict[str, Any],
        every: DocSet,
        *,
        runs: Callable[[str], tuple[list[Any], dict[str, str]]],
        takes_endings: Callable[[str], object],
        allowed_typos: Callable[[str, int], int],
        as_text: Callable[[Any], str],
        as_tags: Callable[[Any], list[str]],
        as_number: Callable[[Any], Any],
        measured: Callable[[Parser, Any, list[_Argument]], Filter | None],
        nearest: Callable[[Parser], tuple[Callable[[DocSet], dict[int, float]], str]],
        misuse: Callable[[str, Any], Exception],
        refusal: Callable[[Parser, TypeError | ValueError], Exception],
    ) -> Self: ...

@disjoint_base
class WordFinder(Scanner): ...

@final
class Parser(WordFinder):
    def param(self, text: str) -> Any: ...
    def column(self, name: str, kind: type[_Column]) -> _Column: ...
    def number(self, argument: _Argument) -> Any: ...

@final
class Matches:
    @property
    def docs(self) -> DocSet: ...
    def phrases(self) -> list[tuple[FieldColumn, list[str], list[str]]]: ...

@disjoint_base
class Searcher(Documents):
    def __init__(self, grammar: Grammar, sorter: Callable[[str], tuple[Any, Any]]) -> None: ...
    def matching(self, query: str, params: Mapping[str, Any] | None) -> DocSet: ...
    def search(
        self,
        query: str,
        params: Mapping[str, Any] | None,
        sort_by: str | Callable[[DocSet, int, Any, Any], list[int]] | None,
        descending: bool,
        offset: int,
        limit: int | EllipsisType | None,
        typos: int,
    ) -> tuple[int, list[Any], list[float], list[bytes], Matches]: ...

def is_atom(value: object) -> bool: ...
def holds_atoms(collection: Iterable[Any]) -> bool: ...
def is_json_object(document: dict[Any, Any]) -> bool: ...
def greatest_size(vector: _Batch) -> float: ...
def to_number(text: str) -> int | float: ...
def unescaped(text: str) -> str: ...
