"""zset given 100,000 rows from pandas, polars or Arrow, against zset given them as an array."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import zset
from harness import Entrant, Race, Rows

COLUMNS = {
    "pandas": pd.Series,
    "nullable pandas": partial(pd.Series, dtype="Float64"),
    "pandas on Arrow": partial(pd.Series, dtype="float64[pyarrow]"),
    "polars": pl.Series,
    "Arrow": pa.array,
    "chunked Arrow": lambda array: pa.chunked_array(np.array_split(array, 8)),
}
TABLES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "Arrow": pa.table}
SIZE = 100_000


def race(library: str, building: bool) -> Race:
    array = np.random.default_rng(0).random(SIZE)
    call = zset.NumericIndex if building else zset.NumericIndex(array).count

    def entrant(values: object) -> Entrant:
        return Entrant(partial(call, values), list if building else np.asarray)

    return Race(0.77, SIZE, entrant(COLUMNS[library](array)), {"zset, array": entrant(array)})


def table_race(library: str, building: bool) -> Race:
    array = np.random.default_rng(0).random((SIZE, 2))
    table = TABLES[library]({"x": array[:, 0].copy(), "y": array[:, 1].copy()})
    call = zset.SpatialIndex if building else zset.SpatialIndex(array).nearest

    def entrant(points: object) -> Entrant:
        return Entrant(partial(call, points), list if building else lambda found: found.ids)

    return Race(0.77, SIZE, entrant(table), {"zset, array": entrant(array)})


def rows() -> Rows:
    for library in COLUMNS:
        yield f"Columns: build from {library}", partial(race, library, True)
        yield f"Columns: count by {library}", partial(race, library, False)
    for library in TABLES:
        yield f"Columns: build from a table of {library}", partial(table_race, library, True)
        yield f"Columns: nearest by a table of {library}", partial(table_race, library, False)
