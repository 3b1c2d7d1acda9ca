from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeAlias, final

import numpy as np
from numpy.typing import DTypeLike, NDArray
from typing_extensions import disjoint_base

from zset.indexes.composite import Page
from zset.results import Hits, Neighbors, Pairs

# Batches are lists, arrays or pandas objects. Where a single query drops the first axis of its
# result, the result is Any.
_Batch: TypeAlias = Any
_Ends: TypeAlias = tuple[bool, bool]
_Metric: TypeAlias = Literal["euclidean", "manhattan", "chebyshev"] | None

MISSING: int
MAX_HITS: int

def simd() -> str: ...
def supported_simd() -> list[str]: ...
def _use_simd(name: str) -> None: ...
def _set_block_limits(leaf: int = ..., lane: int = ...) -> None: ...
def _use_result_types(hits: type[Hits], neighbors: type[Neighbors], pairs: type[Pairs]) -> None: ...
def exact_floats(values: _Batch, name: str) -> NDArray[np.float64]: ...
def unsigned(values: _Batch, name: str) -> NDArray[Any]: ...
def interleave(cells: NDArray[Any]) -> tuple[NDArray[np.uint64], int]: ...
def separate(codes: NDArray[Any], dims: int) -> NDArray[np.uint64]: ...
def join_texts(texts: list[Any]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]: ...
def split_texts(blob: NDArray[np.uint8], ends: NDArray[Any], is_str: bool) -> list[Any]: ...
def column_types() -> tuple[type, ...]: ...
def geo_distance(*, lon1: _Batch, lat1: _Batch, lon2: _Batch, lat2: _Batch) -> Any: ...

@disjoint_base
class InUTC:
    def __init__(self, times: NDArray[np.datetime64]) -> None: ...
    @property
    def times(self) -> NDArray[np.datetime64]: ...

@disjoint_base
class Table:
    def __len__(self) -> int: ...
    def __contains__(self, id: object, /) -> bool: ...
    def __getitem__(self, id: Any, /) -> Any: ...
    def __setitem__(self, id: Any, value: Any, /) -> None: ...
    def __delitem__(self, id: Any, /) -> None: ...
    def __iter__(self) -> Iterator[Any]: ...
    def __reversed__(self) -> Iterator[Any]: ...
    def get(self, id: Any, default: Any = None) -> Any: ...
    def pop(self, id: Any, default: Any = ...) -> Any: ...
    def popitem(self) -> tuple[Any, Any]: ...
    def setdefault(self, id: Any, default: Any = None) -> Any: ...
    def clear(self) -> None: ...
    @property
    def id_type(self) -> type | None: ...
    @property
    def nbytes(self) -> int: ...
    def _resume_ids(self, next_id: int) -> None: ...
    def _check(self) -> None: ...

@disjoint_base
class ArrayTable(Table):
    def add(
        self, values: _Batch, ids: _Batch = None, existing_only: bool = False
    ) -> NDArray[Any]: ...
    def remove(self, ids: _Batch) -> int: ...
    def lookup(self, ids: _Batch) -> NDArray[Any]: ...
    def to_arrays(self) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def _add_values(self, values: _Batch, ids: _Batch) -> None: ...
    def _snapshot(self, oldest_first: bool = True) -> tuple[Any, Any, type | None, int]: ...

@disjoint_base
class PointTable(ArrayTable):
    def pairs(
        self,
        radius: float,
        vectors: bool = False,
        *,
        among: _Batch = None,
        workers: int | None = None,
        max_hits: int = ...,
    ) -> Pairs: ...
    def _blocks(self, level: int = 0) -> NDArray[np.float64]: ...

class SpatialTable(PointTable):
    def __init__(
        self,
        points: _Batch = None,
        ids: _Batch = None,
        metric: _Metric = "euclidean",
        period: Any = None,
        *,
        dims: int | None = None,
        id_type: type | None = None,
    ) -> None: ...
    @property
    def dims(self) -> int: ...
    @property
    def metric(self) -> _Metric: ...
    @property
    def period(self) -> tuple[float | None, ...] | None: ...
    def nearest(
        self,
        points: _Batch,
        k: int | None = None,
        max_distance: _Batch = None,
        *,
        exclude: _Batch = None,
        among: _Batch = None,
        workers: int | None = None,
        max_hits: int = ...,
    ) -> Neighbors: ...
    def within(
        self,
        points: _Batch,
        radius: _Batch,
        *,
        exclude: _Batch = None,
        among: _Batch = None,
        workers: int | None = None,
        max_hits: int = ...,
    ) -> Hits | Any: ...
    def nearest_within(
        self,
        points: _Batch,
        radius: _Batch,
        *,
        exclude: _Batch = None,
        among: _Batch = None,
        workers: int | None = None,
        max_hits: int = ...,
    ) -> Hits | Any: ...
    def count_within(
        self,
        points: _Batch,
        radius: _Batch,
        *,
        exclude: _Batch = None,
        among: _Batch = None,
        workers: int | None = None,
    ) -> Any: ...
    def box(
        self, low: _Batch, high: _Batch, *, workers: int | None = None, max_hits: int = ...
    ) -> Hits | Any: ...
    def count_box(self, low: _Batch, high: _Batch, *, workers: int | None = None) -> Any: ...

class GeoTable(PointTable):
    def __init__(
        self,
        *,
        lon: _Batch = None,
        lat: _Batch = None,
        ids: _Batch = None,
        id_type: type | None = None,
    ) -> None: ...
    def add(  # type: ignore[override]
        self, *, lon: _Batch, lat: _Batch, ids: _Batch = None, existing_only: bool = False
    ) -> NDArray[Any]: ...
    def nearest(
        self,
        *,
        lon: _Batch,
        lat: _Batch,
        k: int | None = None,
        max_distance: _Batch = None,
        exclude: _Batch = None,
        among: _Batch = None,
        workers: int | None = None,
        max_hits: int = ...,
    ) -> Neighbors: ...
    def within(
        self,
        *,
        lon: _Batch,
        lat: _Batch,
        radius: _Batch,
        exclude: _Batch = None,
        among: _Batch = None,
        workers: int | None = None,
        max_hits: int = ...,
    ) -> Hits | Any: ...
    def nearest_within(
        self,
        *,
        lon: _Batch,
        lat: _Batch,
        radius: _Batch,
        exclude: _Batch = None,
        among: _Batch = None,
        workers: int | None = None,
        max_hits: int = ...,
    ) -> Hits | Any: ...
    def count_within(
        self,
        *,
        lon: _Batch,
        lat: _Batch,
        radius: _Batch,
        exclude: _Batch = None,
        among: _Batch = None,
        workers: int | None = None,
    ) -> Any: ...
    def box(
        self,
        *,
        west: _Batch,
        south: _Batch,
        east: _Batch,
        north: _Batch,
        workers: int | None = None,
        max_hits: int = ...,
    ) -> Hits | Any: ...
    def count_box(
        self,
        *,
        west: _Batch,
        south: _Batch,
        east: _Batch,
        north: _Batch,
        workers: int | None = None,
    ) -> Any: ...
    def _select_in_boxes(
        self, boxes: NDArray[np.float64], select: Any, workers: int | None, max_hits: int
    ) -> Hits: ...

@disjoint_base
class NumberTable(ArrayTable):
    def __init__(
        self,
        values: _Batch = None,
        ids: _Batch = None,
        dtype: DTypeLike | None = None,
        *,
        id_type: type | None = None,
    ) -> None: ...
    @property
    def dtype(self) -> np.dtype[Any] | None: ...
    @property
    def aware(self) -> bool: ...
    @property
    def _settled(self) -> bool: ...
    def _settle(self, aware: bool) -> None: ...
    def count(
        self,
        low: _Batch = None,
        high: _Batch = None,
        inclusive: _Ends = ...,
        *,
        workers: int | None = None,
    ) -> Any: ...
    def range(
        self,
        low: _Batch = None,
        high: _Batch = None,
        inclusive: _Ends = ...,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        *,
        workers: int | None = None,
        max_hits: int = ...,
    ) -> Hits | Any: ...
    def pop_range(
        self, low: Any = None, high: Any = None, inclusive: _Ends = ...
    ) -> NDArray[Any]: ...
    def rank(self, ids: _Batch) -> Any: ...
    def at(self, ranks: _Batch) -> Any: ...

@disjoint_base
class KeyTable(Table):
    def add(
        self, values: _Batch, ids: _Batch = None, existing_only: bool = False
    ) -> NDArray[Any]: ...
    def remove(self, ids: _Batch) -> int: ...
    def lookup(self, ids: _Batch) -> Any: ...
    def to_arrays(self) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def _add_values(self, values: _Batch, ids: _Batch) -> None: ...
    def _snapshot(self) -> tuple[Any, Any, type | None, int]: ...

@disjoint_base
class ScoreTable(KeyTable):
    def __init__(self, score_type: type = ..., id_type: type | None = None) -> None: ...
    @property
    def score_type(self) -> type: ...
    def _scores(self, keys: NDArray[Any]) -> NDArray[Any]: ...
    def add(  # type: ignore[override]
        self, *, members: _Batch, scores: _Batch, existing_only: bool = False
    ) -> NDArray[Any]: ...
    def incr(self, member: Any, amount: float = 1) -> Any: ...
    def rank(self, member: Any, reverse: bool = False) -> int: ...
    def ranks(self, members: _Batch, reverse: bool = False) -> NDArray[np.int64]: ...
    def pop_min(self) -> tuple[Any, Any]: ...
    def pop_max(self) -> tuple[Any, Any]: ...
    def slice(
        self,
        start: int | None = None,
        stop: int | None = None,
        reverse: bool = False,
        scores: bool = False,
    ) -> list[Any]: ...
    def range_by_score(
        self,
        low: float | None = None,
        high: float | None = None,
        inclusive: _Ends = ...,
        reverse: bool = False,
        scores: bool = False,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Any]: ...
    def range_by_lex(
        self,
        low: Any = None,
        high: Any = None,
        inclusive: _Ends = ...,
        reverse: bool = False,
        scores: bool = False,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Any]: ...
    def prefix(
        self,
        prefix: str | bytes,
        reverse: bool = False,
        scores: bool = False,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Any]: ...
    def count(
        self, low: float | None = None, high: float | None = None, inclusive: _Ends = ...
    ) -> int: ...
    def count_by_lex(self, low: Any = None, high: Any = None, inclusive: _Ends = ...) -> int: ...
    def remove_slice(self, start: int | None = None, stop: int | None = None) -> int: ...
    def remove_by_score(
        self, low: float | None = None, high: float | None = None, inclusive: _Ends = ...
    ) -> int: ...
    def remove_by_lex(self, low: Any = None, high: Any = None, inclusive: _Ends = ...) -> int: ...

@disjoint_base
class Codec:
    def __init__(self, *types: type) -> None: ...
    @property
    def types(self) -> tuple[type, ...]: ...
    def pack(self, values: Iterable[Any]) -> bytes: ...
    def unpack(self, data: bytes | bytearray | memoryview) -> tuple[Any, ...]: ...
    def prefix_range(self, values: Iterable[Any]) -> tuple[bytes, bytes | None]: ...

@final
class Range:
    def __init__(self, low: Any = None, high: Any = None, inclusive: _Ends = ...) -> None: ...
    @property
    def low(self) -> Any: ...
    @property
    def high(self) -> Any: ...
    @property
    def inclusive(self) -> _Ends: ...

@final
class Prefix:
    def __init__(self, text: str | bytes) -> None: ...
    @property
    def text(self) -> str | bytes: ...

@disjoint_base
class PackedTable(KeyTable): ...

class LexTable(PackedTable):
    def __init__(
        self,
        keys: _Batch = None,
        ids: _Batch = None,
        *,
        key_type: type | None = None,
        id_type: type | None = None,
    ) -> None: ...
    @property
    def key_type(self) -> type | None: ...
    def _load(self, blob: Any, ends: Any, ids: Any) -> None: ...
    def range(
        self,
        low: str | bytes | None = None,
        high: str | bytes | None = None,
        inclusive: _Ends = ...,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        keys: bool = False,
    ) -> list[Any]: ...
    def prefix(
        self,
        prefix: str | bytes,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        keys: bool = False,
    ) -> list[Any]: ...
    def count(
        self,
        low: str | bytes | None = None,
        high: str | bytes | None = None,
        inclusive: _Ends = ...,
    ) -> int: ...
    def count_prefix(self, prefix: str | bytes) -> int: ...

@disjoint_base
class TupleTable(PackedTable):
    def __init__(
        self, columns: Mapping[str, type], id_type: type | None, page_type: type[Page]
    ) -> None: ...
    @property
    def columns(self) -> dict[str, type]: ...
    def _load(self, blob: Any, ends: Any, ids: Any) -> None: ...
    def find(
        self,
        where: Mapping[str, Any] | None = None,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        after: str | None = None,
    ) -> Page: ...
    def count(self, where: Mapping[str, Any] | None = None) -> int: ...
