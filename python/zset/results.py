"""What batch queries return: flat arrays, with names."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_matrix


def _sparse(
    distances: NDArray[np.float64], ids: NDArray[Any], offsets: NDArray[Any], columns: int | None
) -> csr_matrix[np.float64]:
    from scipy.sparse import csr_matrix

    if columns is None:
        raise TypeError("to_sparse() needs int ids, which number the columns")
    if ids.min(initial=0) < 0:
        raise ValueError(f"to_sparse() needs ids from 0 up to number the columns, not {ids.min()}")
    shape = len(offsets) - 1, operator.index(columns)
    return csr_matrix((distances, ids, offsets), shape=shape, copy=True)


class Hits:
    """The answers to a batch of range queries, end to end.

    Query `i` owns `ids[offsets[i]:offsets[i + 1]]`, which is also `hits[i]`. `distances` goes with
    `ids` for `nearest_within`, and is None otherwise.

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
        """The number of the query that each hit belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int64), self.counts)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, query: int) -> NDArray[Any]:
        if not -len(self) <= operator.index(query) < len(self):
            raise IndexError(f"there is no query {query} among {len(self)}")
        query = operator.index(query) % len(self)
        return self.ids[self.offsets[query] : self.offsets[query + 1]]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        offsets = self.offsets.tolist()
        return (self.ids[start:stop] for start, stop in zip(offsets, offsets[1:]))  # noqa: RUF007

    def __repr__(self) -> str:
        return f"<Hits: {len(self.ids):,} for {len(self):,} queries>"

    def to_sparse(self) -> csr_matrix[np.float64]:
        """Return the distances as a SciPy CSR matrix, a row a query and a column an id.

        Zero distances are kept and rows run nearest first, as scikit-learn's `metric="precomputed"`
        wants them. O(hits).

        >>> zset.SpatialIndex([[0], [1], [5]]).nearest_within([[3]], 2).to_sparse().toarray()
        array([[0., 2., 2.]])
        """
        if self.distances is None:
            raise ValueError("these hits have no distances: ask with nearest_within")
        return _sparse(self.distances, self.ids, self.offsets, self._columns)


class _Neighbors(NamedTuple):
    distances: Any
    ids: Any


class Neighbors(_Neighbors):
    """The named tuple (distances, ids), nearest first.

    A place with no neighbour holds inf and `zset.MISSING`, or None for str ids.

    >>> neighbors = zset.SpatialIndex([[0], [1]]).nearest([0.75], k=3)
    >>> neighbors.distances, neighbors.ids[neighbors.found]
    (array([0.25, 0.75,  inf]), array([1, 0]))
    """

    _extent: tuple[int, int | None]  # The number of queries, and one more than the largest id.

    @property
    def found(self) -> Any:
        """The mask of the places that hold a neighbour."""
        return self.distances != np.inf

    def to_sparse(self) -> csr_matrix[np.float64]:
        """Return the distances as a SciPy CSR matrix, as `Hits.to_sparse` does. O(mk).

        >>> zset.SpatialIndex([[0], [1], [5]]).nearest([[4]], k=2).to_sparse().toarray()
        array([[0., 3., 1.]])
        """
        queries, columns = self._extent
        distances, ids = (np.reshape(part, (queries, -1 if queries else 0)) for part in self)
        found = distances != np.inf
        offsets = np.concatenate([[0], np.cumsum(found.sum(axis=1))])
        return _sparse(distances[found], ids[found], offsets, columns)


class Pairs:
    """Pairs of points: `ids` (p, 2) with the lower id first, and `distances` (p,).

    `vectors` (p, d), if they were asked for, lead from the first point to the second.

    >>> pairs = zset.SpatialIndex([[0], [1], [5]]).pairs(2)
    >>> pairs.ids, pairs.distances
    (array([[0, 1]]), array([1.]))
    """

    __slots__ = ("distances", "ids", "vectors")

    def __init__(
        self,
        ids: NDArray[Any],
        distances: NDArray[np.float64],
        vectors: NDArray[np.float64] | None = None,
    ) -> None:
        self.ids = ids
        self.distances = distances
        self.vectors = vectors

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Pairs: {len(self):,}>"
