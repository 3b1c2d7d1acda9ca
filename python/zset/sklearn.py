"""scikit-learn's neighbour transformers and DBSCAN, with a SpatialIndex doing the search."""

from __future__ import annotations

import sys
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from zset.extras import needing
from zset.indexes.spatial import SpatialIndex

with needing("scikit-learn", "zset.sklearn", "sklearn", "'scikit-learn>=1.6'"):
    from joblib import effective_n_jobs
    from scipy.sparse import csr_array, csr_matrix
    from sklearn import cluster, get_config, neighbors
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self

    from zset.interfaces.spatial import Metric
    from zset.results import Hits

__all__ = ["DBSCAN", "KNeighborsTransformer", "RadiusNeighborsTransformer"]

MAX_FEATURES = 8
HITS_AT_ONCE = 1 << 22  # Where neighbours must be listed, to add up their weights.
METRICS: dict[Any, Metric] = {  # By scikit-learn's name, or by Minkowski's p.
    **dict.fromkeys(["euclidean", "l2", 2], "euclidean"),
    **dict.fromkeys(["manhattan", "cityblock", "l1", 1], "manhattan"),
    **dict.fromkeys(["chebyshev", "infinity", np.inf], "chebyshev"),
}


class _Indexed:
    """Fits a SpatialIndex, in place of the tree of the scikit-learn class that it is mixed into."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of `X`, which has at most 8 features, as `index_`. O(n log n)."""
        self._validate_params()
        metric = self._metric()
        self.index_ = SpatialIndex(self._points(X, reset=True), metric=metric)
        self.effective_metric_ = metric
        self.effective_metric_params_: dict[str, Any] = {}
        self.n_samples_fit_ = self._n_features_out = len(self.index_)
        return self

    def _metric(self) -> Metric:
        options = dict(self.metric_params or {})
        p = options.pop("p", 2 if self.p is None else self.p)
        metric = METRICS.get(p if self.metric in ("minkowski", "p") else self.metric)
        if metric is None or any(value is not None for value in options.values()):
            raise ValueError(
                "zset measures euclidean, manhattan or chebyshev distance (p of 2, 1 or inf), not "
                f"metric={self.metric!r}, p={p!r}, metric_params={self.metric_params!r}: use "
                "scikit-learn's own class"
            )
        return metric

    def _points(self, X: Any, reset: bool) -> Any:
        points = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        if points.shape[1] > MAX_FEATURES:
            raise ValueError(
                f"X has {points.shape[1]} features, and zset indexes from 1 to {MAX_FEATURES} "
                "dimensions: reduce them first, or use scikit-learn's own class"
            )
        return points if isinstance(points, np.ndarray) else points.toarray()

    def _queries(self, X: Any) -> tuple[Any, dict[str, Any]]:
        """The points and options of a query. With no X, each fitted point looks for the others."""
        check_is_fitted(self, "index_")
        options = {"workers": effective_n_jobs(self.n_jobs), "max_hits": sys.maxsize}
        if X is not None:
            return self._points(X, reset=False), options
        ids = np.arange(self.n_samples_fit_)
        return self.index_.lookup(ids), {**options, "exclude": ids}


class KNeighborsTransformer(_Indexed, neighbors.KNeighborsTransformer):  # type: ignore[misc]
    """A drop-in replacement for scikit-learn's `KNeighborsTransformer`.

    It turns points into the sparse graph of their nearest neighbours. It takes the same parameters,
    and ignores `algorithm` and `leaf_size`. `X` may have at most 8 features, and the metric must be
    euclidean, manhattan or chebyshev. Ties go to the lower row.

    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest fitted points to each query. O(log n + k log k) a query.

        Parameters
        ----------
        X : array_like of shape (m, d), optional
            The queries. By default each fitted point, which is then not its own neighbour.
        n_neighbors : int, optional
            The number k to find. By default, the constructor's.
        return_distance : bool, default True
            Whether to return the distances too.

        Returns
        -------
        tuple or ndarray
            `(distances, rows)`, or only `rows`, each of shape (m, k).
        """
        points, options = self._queries(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but "
                f"n_neighbors = {k}, n_samples_fit = {self.n_samples_fit_}"
            )
        distances, rows = self.index_.nearest(points, k, **options)
        return (distances, rows) if return_distance else rows


class RadiusNeighborsTransformer(_Indexed, neighbors.RadiusNeighborsTransformer):  # type: ignore[misc]
    """A drop-in replacement for scikit-learn's `RadiusNeighborsTransformer`.

    It turns points into the sparse graph of their neighbours within a radius. It takes the same
    parameters, and ignores `algorithm` and `leaf_size`. `X` may have at most 8 features, and the
    metric must be euclidean, manhattan or chebyshev.

    >>> RadiusNeighborsTransformer(radius=2).fit_transform([[0], [1], [5]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 0., 0.]])
    """

    def _hits(self, X: Any, radius: Any, ranked: bool) -> Hits:
        points, options = self._queries(X)
        ask = self.index_.nearest_within if ranked else self.index_.within
        hits: Hits = ask(points, self.radius if radius is None else radius, **options)
        return hits

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the fitted points within a radius of each query. O(log n + hits log hits) each.

        Parameters
        ----------
        X : array_like of shape (m, d), optional
            The queries. By default each fitted point, which is then not its own neighbour.
        radius : float, optional
            By default, the constructor's.
        return_distance : bool, default True
            Whether to return the distances too.
        sort_results : bool, default False
            It has no effect: results with distances always come nearest first.

        Returns
        -------
        tuple or ndarray
            `(distances, rows)`, or only `rows`. Each is an object array with an array for each
            query.
        """
        if sort_results and not return_distance:
            raise ValueError("sort_results=True needs return_distance=True")
        hits = self._hits(X, radius, return_distance)

        def ragged(flat: NDArray[Any]) -> NDArray[np.object_]:
            parts = (flat[start:stop] for start, stop in pairwise(hits.offsets))
            return np.fromiter(parts, object, len(hits))

        rows = ragged(hits.ids)
        return rows if hits.distances is None else (ragged(hits.distances), rows)

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """Return the neighbours within a radius as a sparse graph. O(log n + hits log hits) each.

        Parameters
        ----------
        X, radius, sort_results : optional
            As for `radius_neighbors`.
        mode : {"connectivity", "distance"}, default "connectivity"
            Whether the graph holds ones, or distances with each row nearest first.

        Returns
        -------
        sparse matrix of shape (m, n)
            The graph, in CSR format.
        """
        if mode not in ("connectivity", "distance"):
            raise ValueError(f"mode must be 'connectivity' or 'distance', not {mode!r}")
        hits = self._hits(X, radius, mode == "distance")
        weights = np.ones(len(hits.ids)) if hits.distances is None else hits.distances
        csr = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
        return csr((weights, hits.ids, hits.offsets), shape=(len(hits), self.n_samples_fit_))


class DBSCAN(_Indexed, cluster.DBSCAN):  # type: ignore[misc]
    """A drop-in replacement for scikit-learn's `DBSCAN` that needs only O(n) memory.

    It takes the same parameters, and ignores `algorithm` and `leaf_size`. `X` may have at most 8
    features, and the metric must be euclidean, manhattan or chebyshev. A border point that several
    clusters reach joins that of its nearest core point, and not the first cluster that finds it.

    >>> DBSCAN(eps=1, min_samples=2).fit_predict([[0], [1], [5], [9], [8]])
    array([ 0,  0, -1,  1,  1])
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`, and set `labels_`, `core_sample_indices_` and `components_`.

        About O(n log n); with `sample_weight`, O(n log n + the pairs within `eps`).

        Parameters
        ----------
        X : array_like of shape (n, d)
            The points.
        y : None
            Ignored.
        sample_weight : array_like of shape (n,), optional
            How much each point counts towards `min_samples`. By default, 1.

        Returns
        -------
        DBSCAN
            This estimator.
        """
        self._validate_params()
        metric, points = self._metric(), self._points(X, reset=True)
        index, workers = SpatialIndex(points, metric=metric), effective_n_jobs(self.n_jobs)
        if sample_weight is None:
            _, labels, core = index.clusters(self.eps, self.min_samples, workers=workers)
        else:
            weights = _check_sample_weight(sample_weight, points)
            core = _weight_within(index, points, self.eps, weights, workers) >= self.min_samples
            labels = np.full(len(points), -1)
            labels[core] = index.clusters(self.eps, 1, among=core, workers=workers).labels
            near = index.nearest(points, max_distance=self.eps, among=core, workers=workers)
            labels[near.found] = labels[near.ids[near.found]]
        self.labels_, self.core_sample_indices_ = labels, np.flatnonzero(core)
        self.components_ = points[core]
        return self


def _weight_within(
    index: SpatialIndex, points: NDArray[Any], radius: float, weights: NDArray[Any], workers: int
) -> NDArray[np.float64]:
    """Add up the weights within `radius` of each point, a few million hits at a time."""
    ends = index.count_within(points, radius, workers=workers).cumsum()
    sums = []
    for part in np.split(points, np.flatnonzero(np.diff(ends // HITS_AT_ONCE)) + 1):
        hits = index.within(part, radius, workers=workers)
        sums.append(np.bincount(hits.queries, weights[hits.ids], len(part)))
    return np.concatenate(sums)
