# The arguments of SpatialIndex.

cdef tuple METRICS = ("euclidean", "manhattan", "chebyshev", "sphere", None)


cdef class SpatialTable(PointTable):
    def __init__(self, points=None, ids=None, metric="euclidean", period=None, *, dims=None,
                 id_type=None):
        self._require_new()
        if metric not in METRICS or metric == "sphere":
            raise ValueError("metric must be 'euclidean', 'manhattan', 'chebyshev' or None, "
                             f"not {metric!r}")
        if points is None and (dims is None or ids is not None):
            raise TypeError("give points, or dims= for an empty index")
        if points is not None:
            points = to_floats(points, "points", EXACT)
        if dims is None:
            if points.ndim != 2:
                raise ValueError(f"points must have shape (n, d), not {points.shape}; "
                                 "for an empty list or one dimension, give dims=")
            dims = points.shape[1]
        if not 1 <= whole_number(dims, "dims", 0) <= MAX_AXES:
            raise ValueError(f"points must have 1 to {MAX_AXES} dimensions, not {dims}")
        self._set_period(period, dims, metric)
        self._open_space(<Metric><int>METRICS.index(metric), dims, dims, id_type)
        if points is not None:
            self._add(self._stage(points), ids, False)

    cdef int _set_period(self, object period, int dims, object metric) except -1:
        cdef cnp.ndarray sizes = to_floats(period, "period", DOWN)
        cdef int axis
        if sizes.ndim > 1 or (sizes.ndim == 1 and sizes.shape[0] != dims):
            raise ValueError(f"period must be one number, or one for each of the {dims} axes")
        self.space.periodic = False
        for axis in range(dims):
            size = self.space.period[axis] = (<double*>words_of(sizes))[axis * sizes.ndim]
            if not (0 < size <= COORDINATE_LIMIT or size == INFINITY):
                raise ValueError(f"a period must be above 0 and at most 1e150, not {size}")
            self.space.periodic |= size != INFINITY
        if self.space.periodic and metric is None:
            raise ValueError("period wraps distances, and an index with metric=None has none")
        return 0

    @property
    def dims(self):
        """The number of coordinates that a point has."""
        return self.space.dims

    @property
    def metric(self):
        """"euclidean", "manhattan", "chebyshev" or None."""
        return METRICS[self.space.metric]

    @property
    def period(self):
        """The period of each axis, None for an open one; or None if all are open."""
        if not self.space.periodic:
            return None
        return tuple([None if size == INFINITY else size
                      for size in self.space.period[:self.space.dims]])

    @cython.final
    cdef Search _points(self, object points, object workers, object max_hits):
        cdef cnp.ndarray array = to_floats(points, "points", EXACT)
        cdef Batch queries = new_batch(self._count_points(array, "points", True), self._width())
        cdef bint single = array.ndim == 1 and queries.rows.count == 1
        self._copy_points(queries, <double*>words_of(array), "points", single)
        return new_search(queries, single, workers, max_hits)

    @cython.final
    cdef Search _boxes(self, object low, object high, object workers, object max_hits):
        cdef cnp.ndarray lows = self._corners(low, "low", UP)
        cdef cnp.ndarray highs = self._corners(high, "high", DOWN)
        if lows.ndim == highs.ndim == 2 and lows.shape[0] != highs.shape[0]:
            raise ValueError(f"there are {len(lows)} low corners but {len(highs)} high ones")
        cdef bint many_lows = lows.ndim == 2, many_highs = highs.ndim == 2
        return self._box_search(<double*>words_of(lows), self.space.dims * many_lows,
                                <double*>words_of(highs), self.space.dims * many_highs,
                                lows.shape[0] if many_lows else highs.shape[0] if many_highs else 1,
                                not (many_lows or many_highs), workers, max_hits)

    @cython.final
    cdef cnp.ndarray _corners(self, object corners, str name, Rounding rounding):
        cdef cnp.ndarray array = to_floats(
            [None] * self.space.dims if corners is None else corners, name, rounding)
        if self._count_points(array, name, True) == 0:
            return array.reshape(0, self.space.dims)
        if kernels.first_beyond(<double*>words_of(array), cnp.PyArray_SIZE(array), INFINITY) >= 0:
            check_range(array if array.ndim == 2 else array[None], name, -INFINITY, INFINITY, "")
        return array

    def nearest(self, points, k=None, max_distance=None, *, exclude=None, among=None, workers=None,
                max_hits=MAX_HITS):
        """Find the nearest point to each query, or the `k` nearest, by (distance, id).

        Returns `Neighbors`, (distances, ids), of shape (m,) without `k` and (m, k) with it. A place
        with no neighbour within `max_distance` holds inf and `zset.MISSING`. `exclude` is an id or
        a row of ids that each query may not return; `among` is the ids that all may.
        O(log n + k log k) a query.

        >>> index = zset.SpatialIndex([[0, 0], [3, 4], [9, 9]])
        >>> index.nearest([[3, 0], [9, 8]])
        Neighbors(distances=array([3., 1.]), ids=array([0, 2]))
        """
        return self._ask_near(self._points(points, workers, max_hits), NEAREST_K, k, max_distance,
                              exclude, among)

    def within(self, points, radius, *, exclude=None, among=None, workers=None, max_hits=MAX_HITS):
        """Find the points at most `radius` from each query, in no order.

        Returns `Hits`, or an array of ids for a single query. O(log n + hits) a query.

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).within([[3, 0], [0, 9]], 3).counts
        array([1, 0])
        """
        return self._ask_near(self._points(points, workers, max_hits), LIST_HITS, None, radius,
                              exclude, among)

    def nearest_within(self, points, radius, *, exclude=None, among=None, workers=None,
                       max_hits=MAX_HITS):
        """Find the points at most `radius` from each query, with distances, nearest first.

        Returns `Hits`, or `Neighbors` for a single query. O(log n + hits log hits) a query.

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).nearest_within([3, 0], 4)
        Neighbors(distances=array([3., 4.]), ids=array([0, 1]))
        """
        return self._ask_near(self._points(points, workers, max_hits), RANK_HITS, None, radius,
                              exclude, among)

    def count_within(self, points, radius, *, exclude=None, among=None, workers=None):
        """Count the points at most `radius` from each query, without listing them.

        O(log n + the points near the edge) a query.

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).count_within([3, 0], 4)
        2
        """
        return self._ask_near(self._points(points, workers, 0), COUNT_HITS, None, radius, exclude,
                              among)

    def box(self, low, high, *, workers=None, max_hits=MAX_HITS):
        """Find the points in each box, edges included, in no order. inf or None is an open side.

        Returns `Hits`, or an array of ids for a single box. O(log n + hits) a box.

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).box([1, 1], [5, None])
        array([1])
        """
        return self._ask(self._boxes(low, high, workers, max_hits), LIST_HITS)

    def count_box(self, low, high, *, workers=None):
        """Count the points in each box, without listing them.

        O(log n + the points near the edge) a box.

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).count_box([1, 1], [9, 9])
        2
        """
        return self._ask(self._boxes(low, high, workers, 0), COUNT_HITS)
