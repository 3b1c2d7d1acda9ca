from collections.abc import Callable
from types import ModuleType
from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self, disjoint_base

from zset._core import ArrayCodec, ArrayTable

PREDICATES: tuple[str | None, ...]

@final
class Shapes:
    def __new__(cls, capacity: int, crs: str | None = None) -> Self: ...
    def __len__(self) -> int: ...
    @property
    def crs(self) -> str | None: ...
    def extend(
        self,
        geometries: NDArray[Any],
        counts: NDArray[Any],
        shapely: ModuleType,
        name: str,
        least_for_grid: int,
        skip_nan: bool,
    ) -> None: ...

def boxes_round(shapes: Shapes, globe: bool) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def keep_inside(
    shapes: Shapes,
    ids: NDArray[Any],
    offsets: NDArray[np.int64],
    places: NDArray[np.float64],
    globe: bool,
    workers: int,
    max_hits: int,
    ask_geos: Callable[[NDArray[np.int64], NDArray[np.int64]], NDArray[Any]],
) -> tuple[NDArray[Any], NDArray[np.int64]]: ...

@final
class ShapeCodec(ArrayCodec):
    def __new__(cls, read: Callable[[Any, bool, str | None], Shapes], crs: str | None) -> Self: ...
    @property
    def dims(self) -> int: ...
    @property
    def labels(self) -> dict[str, Any]: ...

@disjoint_base
class ShapeTable(ArrayTable):
    def __init__(self, boxes: ArrayTable, codec: ShapeCodec, id_type: type | None) -> None: ...
    def _matches(
        self,
        asked: Shapes | NDArray[np.float64],
        predicate: str | None,
        reach: Any,
        among: Any,
        workers: int | None,
        max_hits: int | None,
        ask_geos: Callable[[NDArray[np.int64], NDArray[Any]], NDArray[Any]],
    ) -> tuple[NDArray[Any], NDArray[np.int64], int | None]: ...
    def _closest(
        self,
        asked: Shapes | NDArray[np.float64],
        k: int,
        reach: Any,
        snapping: bool,
        workers: int | None,
        max_hits: int | None,
        ask_geos: Callable[[NDArray[np.int64], NDArray[Any]], NDArray[Any]],
    ) -> tuple[NDArray[np.float64], NDArray[Any], NDArray[np.float64] | None, int | None]: ...
