"""Each index class, with a way to make one and its nth value, for tests that hold for all."""

from decimal import Decimal

import numpy as np
import pytest
import shapely

import zset

KINDS = {
    "SpatialIndex": (
        lambda **options: zset.SpatialIndex(
            dims=2, metric="manhattan", period=(9, None), **options
        ),
        lambda n: (n * 0.37, -n % 11),
    ),
    "GeoIndex": (zset.GeoIndex, lambda n: (n * 7.1 % 360, n % 179 - 89.5)),
    "BoxIndex": (
        lambda **options: zset.BoxIndex(dims=2, **options),
        lambda n: ((n * 0.37, -n % 11), (n * 0.37 + n % 7, 11.5)),
    ),
    "IntervalIndex": (
        zset.IntervalIndex,
        lambda n: (2**60 + n * 7 % 1009, 2**60 + n * 7 % 1009 + n % 3 * n, n % 4 - 1),
    ),
    "ShapeIndex": (
        zset.ShapeIndex,
        lambda n: (shapely.linestrings if n % 2 else shapely.polygons)(
            [(n * 0.37, -n % 11), (n * 0.37 + 2, 0), (n % 7, 11.5)]
        ),
    ),
    "NumericIndex": (zset.NumericIndex, lambda n: 2**60 + n * 7 % 1009),
    "LexIndex": (zset.LexIndex, lambda n: f"ké\0y {n * 7 % 1009}"),
    "CompositeIndex": (
        lambda **options: zset.CompositeIndex({"a": Decimal, "b": str}, **options),
        lambda n: (Decimal(n % 13) / 4, None if n % 5 == 0 else str(n)),
    ),
    "SortedSet": (zset.SortedSet, lambda n: n % 17 / 4),
}

every_kind = pytest.mark.parametrize("kind", KINDS)


def filled(kind, ids):
    """An index and a dict of the same contents."""
    make, value = KINDS[kind]
    index, model = make(), {id: value(n) for n, id in enumerate(ids)}
    index.update(model)
    return index, model


def add(index, values, ids=None, **options):
    if isinstance(index, zset.GeoIndex):
        lon, lat = zip(*values)
        return index.add(lon=lon, lat=lat, ids=ids, **options)
    if isinstance(index, zset.BoxIndex):
        return index.add(*zip(*values), ids=ids, **options)
    if isinstance(index, zset.IntervalIndex):
        start, end, groups = zip(*values)
        return index.add(start, end, ids, groups, **options)
    if isinstance(index, zset.SortedSet):
        return index.add(members=ids, scores=values, **options)
    return index.add(values, ids, **options)


def looked_up(index, ids, **options):
    """`lookup`, with each id's value in one place even where it gives several columns."""
    found = index.lookup(ids, **options)
    if type(found) is tuple and isinstance(found[0], np.ndarray):
        return np.stack(found, -2 if isinstance(index, zset.BoxIndex) else -1)
    return found
