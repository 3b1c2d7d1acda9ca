"""The classes that queries return, which are named flat arrays."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_matrix

_STRETCH = 1 << 16  # The most items for one call to NumPy that holds the GIL.
_NO_IDS = {"i": -(2**63), "u": 2**64 - 1}
_ROWS_SHOWN = 5
_MAX_SPARSE_ROWS = 500_000_000  # Their offsets take 4 GB.


def _rows(*columns: NDArray[Any]) -> list[Any]:
    """Convert one column to a list of Python objects, or several to a list of tuples."""
    rows: list[Any] = []
    for start in range(0, len(columns[0]), _STRETCH):
        parts = [column[start : start + _STRETCH].tolist() for column in columns]
        rows += zip(*parts) if len(parts) > 1 else parts[0]
    return rows


def _by_query(rows: list[Any], offsets: NDArray[Any]) -> list[list[Any]]:
    return [rows[start:stop] for start, stop in pairwise(_rows(offsets))]


def _id_column(ids: NDArray[Any]) -> NDArray[Any]:
    """Make ids a frame's column. No objects become no str, which polars and Arrow can join on."""
    return ids.astype(str) if ids.dtype == object and not len(ids) else np.ascontiguousarray(ids)


def _table(title: str, first_rows: dict[str, NDArray[Any]], count: int) -> str:
    """The repr of a result that has `count` rows."""
    columns = []
    for name, column in first_rows.items():
        show = "{:.6g}".format if name == "distance" else repr
        cells = [name, *map(show, column.tolist())]
        columns.append([cell.rjust(max(map(len, cells))) for cell in cells])
    lines = ["  ".join(row) for row in zip(*columns)] if count else []
    return "\n".join([f"<{title}>", *lines, *["..."] * (count > _ROWS_SHOWN)])


def _width(ids: NDArray[Any], columns: int | None) -> int:
    """Check that the ids can be the column numbers of a sparse matrix, and return its width."""
    if columns is None or ids.dtype == object:
        raise TypeError("to_sparse() needs int ids, which number the columns")
    if ids.min(initial=0) < 0:
        raise ValueError(f"to_sparse() needs ids from 0 up to number the columns, not {ids.min()}")
    width = operator.index(columns)
    if width >= 2**63:
        raise TypeError(f"to_sparse() needs int ids below 2**63 - 1, and the index has {width - 1}")
    return width


def _sparse(
    distances: NDArray[np.float64], ids: NDArray[Any], offsets: NDArray[Any], columns: int | None
) -> csr_matrix[np.float64]:
    from scipy.sparse import csr_matrix

    shape = len(offsets) - 1, _width(ids, columns)
    return csr_matrix((distances, ids, offsets), shape=shape, copy=True)


class Hits:
    """The answers to a batch of queries, each of which may find any number of ids.

    `hits[i]` is the array of ids that query `i` found, and `len(hits)` is the number of queries.
    For work without a loop, use the flat arrays, or `to_columns`.

    Attributes
    ----------
    ids : ndarray
        The ids that all the queries found, end to end.
    offsets : ndarray
        Where each answer starts: `hits[i]` is `ids[offsets[i]:offsets[i + 1]]`.
    distances : ndarray or None
        The distance of each hit, after `nearest_within`. After other queries it is None.

    Examples
    --------
    >>> hits = zset.SpatialIndex([[0], [1], [5]]).nearest_within([[0.9], [3], [6]], 1)
    >>> hits.ids, hits.counts, hits.queries, hits[0]
    (array([1, 0, 2]), array([2, 0, 1]), array([0, 0, 2]), array([1, 0]))
    """

    __slots__ = ("_columns", "distances", "ids", "offsets")

    def __init__(
        self,
        ids: NDArray[Any],
        offsets: NDArray[np.int64],
        distances: NDArray[np.float64] | None = None,
        _columns: int | None = None,
    ) -> None:
        self.ids = ids
        self.offsets = offsets
        self.distances = distances
        self._columns = _columns

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of hits of each query."""
        return np.diff(self.offsets)

    @property
    def queries(self) -> NDArray[np.int64]:
        """For each of `ids`, the number of the query that found it."""
        return np.repeat(np.arange(len(self), dtype=np.int64), self.counts)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, query: int) -> NDArray[Any]:
        if not -len(self) <= operator.index(query) < len(self):
            raise IndexError(f"query {query} is out of range for a batch of {len(self)}")
        query = operator.index(query) % len(self)
        return self.ids[self.offsets[query] : self.offsets[query + 1]]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self.ids[start:stop] for start, stop in pairwise(_rows(self.offsets)))

    def __repr__(self) -> str:
        shown = np.arange(min(len(self.ids), _ROWS_SHOWN))
        rows = self._as_columns(self.offsets.searchsorted(shown, "right") - 1)
        return _table(f"Hits: {len(self.ids):,} for {len(self):,} queries", rows, len(self.ids))

    def _as_columns(self, queries: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The columns of the first hits, given the query of each."""
        columns = {"query": queries, "id": _id_column(self.ids[: len(queries)])}
        if self.distances is not None:
            columns["distance"] = self.distances[: len(queries)]
        return columns

    def to_columns(self) -> dict[str, NDArray[Any]]:
        """Return a dict of columns for a DataFrame, with a row for each hit. O(hits).

        The columns are "query", "id" and, if the hits have distances, "distance".

        >>> zset.SpatialIndex([[0], [1], [5]]).nearest_within([[9], [3]], 2).to_columns()
        {'query': array([1, 1]), 'id': array([1, 2]), 'distance': array([2., 2.])}
        """
        return self._as_columns(self.queries)

    def tolist(self) -> list[list[Any]]:
        """Return a list of ids for each query, as plain Python objects. O(m + hits).

        >>> zset.SpatialIndex([[0], [1], [5]]).nearest_within([[9], [3]], 2).tolist()
        [[], [1, 2]]
        """
        return _by_query(_rows(self.ids), self.offsets)

    def to_sparse(self) -> csr_matrix[np.float64]:
        """Return the distances as a SciPy CSR matrix, with queries as rows and ids as columns.

        Zero distances are kept, and each row is stored nearest first, as scikit-learn's
        `metric="precomputed"` needs. O(hits).

        >>> zset.SpatialIndex([[0], [1], [5]]).nearest_within([[3]], 2).to_sparse().toarray()
        array([[0., 2., 2.]])
        """
        if self.distances is None:
            raise ValueError("to_sparse() needs distances, so query with nearest_within instead")
        return _sparse(self.distances, self.ids, self.offsets, self._columns)


class _Neighbors(NamedTuple):
    distances: Any
    ids: Any


class Neighbors(_Neighbors):
    """What `nearest` returns: the named tuple `(distances, ids)`, with the nearest first.

    If a query has too few neighbours, the rest of its row is padding. Use `found` to mask it.

    Attributes
    ----------
    distances : ndarray or scalar
        The distance to each neighbour. Padding is inf; or the greatest uint64 if the distances are
        integers, or NaT if they are durations.
    ids : ndarray or scalar
        The id of each neighbour. Padding is `zset.MISSING`; or None for str and UUID ids, or the
        greatest uint64 for uint64 ids.

    Examples
    --------
    >>> neighbors = zset.SpatialIndex([[0], [1]]).nearest([0.75], k=3)
    >>> neighbors.distances, neighbors.ids[neighbors.found]
    (array([0.25, 0.75,  inf]), array([1, 0]))
    """

    # The flat number of queries (None for a single one), and one more than the largest id.
    _extent: tuple[int | None, int | None]

    @property
    def found(self) -> Any:
        """A mask in the shape of `ids`: True for a real neighbour, and False for padding."""
        ids = self.ids
        if not isinstance(ids, np.ndarray):
            return ids is not None and ids not in _NO_IDS.values()
        if ids.dtype != object:
            return ids != _NO_IDS[ids.dtype.kind]
        kind, distances = self.distances.dtype.kind, self.distances
        found = ~np.isnat(distances) if kind == "m" else distances != _NO_IDS.get(kind, np.inf)
        doubtful = np.flatnonzero(~found)  # An entry may really be that far.
        for start in range(0, len(doubtful), _STRETCH):
            places = doubtful[start : start + _STRETCH]
            found.flat[places] = ids.flat[places] != None  # noqa: E711
        return found

    def _replace(self, /, **fields: Any) -> Neighbors:
        changed = super()._replace(**fields)
        changed._extent = self._extent
        return changed

    def _flat(self) -> tuple[NDArray[np.float64], NDArray[Any], NDArray[np.int64]]:
        """The distances and ids of the neighbours that were found, and each query's offset."""
        queries = 1 if self._extent[0] is None else self._extent[0]
        found = np.reshape(self.found, (queries, -1 if queries else 0))
        # NumPy's own str type would drop the trailing NULs of a lone id.
        ids = np.asarray(self.ids, object if isinstance(self.ids, str) else None)
        offsets = np.concatenate([[0], np.cumsum(found.sum(axis=1))])
        return np.ravel(self.distances)[found.ravel()], ids.ravel()[found.ravel()], offsets

    def to_columns(self) -> dict[str, NDArray[Any]]:
        """Return a dict of columns for a DataFrame, with a row for each neighbour found. O(mk).

        The columns are "query", "id" and "distance". The queries of a grid are numbered as if it
        were flattened, and a single query is number 0.

        >>> zset.SpatialIndex([[0], [1], [5]]).nearest([[9], [4]], max_distance=2).to_columns()
        {'query': array([1]), 'id': array([2]), 'distance': array([1.])}
        """
        distances, ids, offsets = self._flat()
        return Hits(ids, offsets, distances).to_columns()

    def tolist(self) -> list[Any]:
        """Return a list of (id, distance) of the neighbours that were found. O(mk).

        A batch gives a list for each query, and a grid does too, in flat order.

        >>> index = zset.SpatialIndex([[0], [1], [5]])
        >>> index.nearest([4], k=2).tolist(), index.nearest([[9], [4]], max_distance=2).tolist()
        ([(2, 1.0), (1, 3.0)], [[], [(2, 1.0)]])
        """
        distances, ids, offsets = self._flat()
        rows = _rows(ids, distances)
        return rows if self._extent[0] is None else _by_query(rows, offsets)

    def to_sparse(self) -> csr_matrix[np.float64]:
        """Return the distances as a SciPy CSR matrix, as `Hits.to_sparse` does. O(mk).

        >>> zset.SpatialIndex([[0], [1], [5]]).nearest([[4]], k=2).to_sparse().toarray()
        array([[0., 3., 1.]])
        """
        return _sparse(*self._flat(), self._extent[1])


class Pairs:
    """What `pairs` returns: p pairs of entries that are close to each other.

    Attributes
    ----------
    ids : ndarray of shape (p, 2)
        The ids of each pair, with the lower first.
    distances : ndarray of shape (p,)
        The distance between them.
    vectors : ndarray of shape (p, d), or None
        With `vectors=True`, the vector from the first point to the second. In a periodic cell it is
        `second - first + shifts @ cell`.
    shifts : ndarray of shape (p, d), or None
        With `shifts=True`, how many times the vector wraps along each row of the cell.

    Examples
    --------
    >>> pairs = zset.SpatialIndex([[0], [1], [5]]).pairs(2)
    >>> pairs.ids, pairs.distances
    (array([[0, 1]]), array([1.]))
    """

    __slots__ = ("_columns", "distances", "ids", "shifts", "vectors")

    def __init__(
        self,
        ids: NDArray[Any],
        distances: NDArray[np.float64],
        vectors: NDArray[np.float64] | None = None,
        _columns: int | None = None,
        shifts: NDArray[np.int64] | None = None,
    ) -> None:
        self.ids = ids
        self.distances = distances
        self.vectors = vectors
        self.shifts = shifts
        self._columns = _columns

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        Pairs.__init__(self, **state[1])  # A pickle of zset 0.1 has no shifts.

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        rows = Pairs(self.ids[:_ROWS_SHOWN], self.distances[:_ROWS_SHOWN]).to_columns()
        return _table(f"Pairs: {len(self):,}", rows, len(self))

    def to_columns(self) -> dict[str, NDArray[Any]]:
        """Return a dict of the columns "first", "second" and "distance", for a DataFrame. O(p).

        >>> zset.SpatialIndex([[0], [1], [5]]).pairs(2).to_columns()
        {'first': array([0]), 'second': array([1]), 'distance': array([1.])}
        """
        first, second = map(_id_column, self.ids.T)
        return {"first": first, "second": second, "distance": self.distances}

    def tolist(self) -> list[tuple[Any, Any, float]]:
        """Return a list of (first, second, distance), as plain Python objects. O(p).

        >>> zset.SpatialIndex([[0], [1], [5]]).pairs(2).tolist()
        [(0, 1, 1.0)]
        """
        return _rows(self.ids[:, 0], self.ids[:, 1], self.distances)

    def to_sparse(self) -> csr_matrix[np.float64]:
        """Return the distances as a symmetric SciPy CSR matrix, with ids as rows and as columns.

        Zero distances are kept, rows run nearest first, and the diagonal is empty.
        O(largest id + p log p).

        >>> zset.SpatialIndex([[0], [1], [5]]).pairs(2).to_sparse().toarray()
        array([[0., 1., 0.],
               [1., 0., 0.],
               [0., 0., 0.]])
        """
        from scipy.sparse import csr_matrix

        size = _width(self.ids, self._columns)
        if size > _MAX_SPARSE_ROWS:
            raise ValueError(
                f"to_sparse() makes a row for each id up to the largest, {size - 1}, and that is "
                "too many: use row numbers as ids, or to_columns()"
            )
        both_ways = self.ids.ravel(), self.ids[:, ::-1].ravel()
        by_id = csr_matrix((self.distances.repeat(2), both_ways), shape=(size, size))
        by_id.sum_duplicates()  # This also sorts each row by id. SciPy 1.13.0 has not done it.
        if by_id.nnz != self.ids.size:
            raise ValueError(
                "to_sparse() has one cell for each pair of ids, but these pairs have several "
                "images of a point; use images='nearest', or to_columns()"
            )
        distances, ids, offsets = by_id.data, by_id.indices, by_id.indptr
        for start, stop in pairwise([*offsets.searchsorted(range(0, len(ids), _STRETCH)), size]):
            part = slice(offsets[start], offsets[stop])
            rows = np.arange(start, stop).repeat(np.diff(offsets[start : stop + 1]))
            order = np.lexsort((distances[part], rows))
            distances[part], ids[part] = distances[part][order], ids[part][order]
        return _sparse(distances, ids, offsets, size)


class Clusters(NamedTuple):
    """What `clusters` returns: a named tuple of three arrays, with a row for each point.

    Attributes
    ----------
    ids : ndarray
        The ids of the points, sorted.
    labels : ndarray of int64
        Each point's cluster, numbered from 0, or -1 for noise.
    core : ndarray of bool
        Whether each is a core point: one with at least `min_points` points within the radius.

    Examples
    --------
    >>> zset.SpatialIndex([[0], [1], [9]], ids=["b", "a", "c"]).clusters(1, min_points=2).ids
    array(['a', 'b', 'c'], dtype=object)
    """

    ids: NDArray[Any]
    labels: NDArray[np.int64]
    core: NDArray[np.bool_]
