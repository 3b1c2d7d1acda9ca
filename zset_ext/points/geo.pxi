# The arguments of GeoIndex, and distances between places.


cdef inline int check_place(double lon, double lat, Py_ssize_t row, str suffix) except -1:
    if unlikely(not (-180 <= lon <= 360 and -90 <= lat <= 90)):
        if not -180 <= lon <= 360:
            refuse_float(f"lon{suffix}", row, lon, "is outside -180 to 360")
        refuse_float(f"lat{suffix}", row, lat, "is outside -90 to 90"
                     + "; are lon and lat swapped?" * (fabs(lon) <= 90 and -180 <= lat <= 360))
    return 0


cdef cnp.ndarray side_by_side(tuple columns, tuple names, tuple roundings):
    """Numbers or columns of one length, as one row or an (n, len(columns)) array of our own."""
    cdef list arrays
    cdef cnp.ndarray array, result
    cdef Py_ssize_t at, row, step, count = -1, width = len(columns)
    cdef const double* source
    cdef double* target
    for column in columns:
        if not isinstance(column, float):
            break
    else:
        result = new_vector(width, cnp.NPY_FLOAT64)
        for at in range(width):
            (<double*>words_of(result))[at] = columns[at]
        return result
    arrays = []
    for at in range(width):
        array = to_floats(columns[at], names[at], roundings[at])
        if array.ndim > 1:
            raise ValueError(f"{names[at]} must be a number or one-dimensional, "
                             f"not of shape {np.shape(array)}")
        if array.ndim == 1:
            if count >= 0 and array.shape[0] != count:
                raise ValueError(f"{' and '.join(names)} must be of one length, "
                                 f"but {names[at]} has {array.shape[0]} and another {count}")
            count = array.shape[0]
        arrays.append(array)
    result = (new_vector(width, cnp.NPY_FLOAT64) if count < 0
              else new_matrix(count, width, cnp.NPY_FLOAT64))
    for at in range(width):
        array = arrays[at]
        source, target, step = <double*>words_of(array), <double*>words_of(result) + at, array.ndim
        for row in range(1 if count < 0 else count):
            target[row * width] = source[row * step]
    return result


cdef inline cnp.ndarray places_of(object lon, object lat):
    return side_by_side((lon, lat), ("lon", "lat"), (0, 0))


def geo_distance(*, lon1, lat1, lon2, lat2):
    """Return great-circle metres between places, in degrees, on a sphere of radius 6,371,008.8 m.

    The arguments broadcast, and four numbers give a float. The result is bit for bit the distance
    that a `GeoIndex` reports. O(n).

    >>> round(zset.geo_distance(lon1=179.9, lat1=0, lon2=-179.9, lat2=0))
    22239
    """
    cdef cnp.ndarray metres
    cdef const double* cells[4]
    cdef Py_ssize_t at
    arrays = [to_floats(lon1, "lon1", EXACT), to_floats(lat1, "lat1", EXACT),
              to_floats(lon2, "lon2", EXACT), to_floats(lat2, "lat2", EXACT)]
    if len({array.shape for array in arrays}) > 1:
        arrays = [contiguous(array, cnp.NPY_FLOAT64) for array in np.broadcast_arrays(*arrays)]
    metres = np.empty(arrays[0].shape)
    for at in range(4):
        cells[at] = <double*>words_of(arrays[at])
    try:
        for at in range(cnp.PyArray_SIZE(metres)):
            check_place(cells[0][at], cells[1][at], -1, "1")
            check_place(cells[2][at], cells[3][at], -1, "2")
    except ValueError:  # Finding the row takes a division, so it waits until it is needed.
        check_place(cells[0][at], cells[1][at], row_of(metres, at), "1")
        check_place(cells[2][at], cells[3][at], row_of(metres, at), "2")
        raise
    cdef PyThreadState* state = release_gil(cnp.PyArray_SIZE(metres))
    kernels.great_circles(cells[0], cells[1], cells[2], cells[3], cnp.PyArray_SIZE(metres),
                          <double*>words_of(metres))
    regain_gil(state)
    return metres if metres.ndim else metres.item()


cdef class GeoTable(PointTable):
    def __init__(self, *, lon=None, lat=None, ids=None, id_type=None):
        self._require_new()
        self._open_space(SPHERE, 3, 2, id_type)
        if lon is not None or lat is not None or ids is not None:
            self._add(self._stage(places_of(lon, lat).reshape(-1, 2)), ids, False)

    cdef int _copy_points(self, Batch batch, const double* source, str name, bint single) except -1:
        cdef word* entry
        cdef Py_ssize_t row
        for row in range(batch.rows.count):
            entry = batch.row(row)
            entry[ID] = row
            copy_words(entry + self.given, <word*>source + 2 * row, 2)
            check_place(float_of(entry[self.given]), float_of(entry[self.given + 1]),
                        -1 if single else row, "")
        return 0

    def add(self, *, lon, lat, ids=None, existing_only=False):
        """Insert places, or move the ids that are there already, and return the ids.

        Omitted ids count up from above every id seen. The last of a repeated id wins. With
        `existing_only`, ids that are absent are passed over. O(m log n), or O(n + m) for a batch
        of more than a tenth of the index.

        >>> zset.GeoIndex().add(lon=[2.35], lat=[48.86], ids=["Paris"])
        array(['Paris'], dtype=object)
        """
        return self._add(self._stage(places_of(lon, lat).reshape(-1, 2)), ids, existing_only, True)

    @cython.final
    cdef Search _places(self, object lon, object lat, object workers, object max_hits):
        cdef cnp.ndarray places = places_of(lon, lat)
        cdef Batch queries = new_batch(cnp.PyArray_SIZE(places) // 2, self._width())
        self._copy_points(queries, <double*>words_of(places), "", places.ndim == 1)
        return new_search(queries, places.ndim == 1, workers, max_hits)

    @cython.final
    cdef Search _boxes(self, tuple edges, object workers, object max_hits):
        names = "west", "south", "east", "north"
        cdef cnp.ndarray boxes = side_by_side(edges, names, (1, 1, -1, -1))
        cdef double* cells = <double*>words_of(boxes)
        cdef Py_ssize_t at
        cdef double low, high
        for at in range(cnp.PyArray_SIZE(boxes)):
            low, high = (-90, 90) if at % 2 else (-180, 360)
            if cells[at] == (INFINITY if at & 2 else -INFINITY):  # An open side.
                cells[at] = copysign(low, cells[at])
            if not low <= cells[at] <= high:
                refuse_float(names[at % 4], at // 4 if boxes.ndim == 2 else -1, cells[at],
                             f"is outside {low:.0f} to {high:.0f}"
                             + "; are lon and lat swapped?" * (at % 2))
        return self._box_search(cells, 4, cells + 2, 4, cnp.PyArray_SIZE(boxes) // 4,
                                boxes.ndim == 1, workers, max_hits)

    def nearest(self, *, lon, lat, k=None, max_distance=None, exclude=None, among=None,
                workers=None, max_hits=MAX_HITS):
        """Find the nearest place to each query, or the `k` nearest, by (metres, id).

        Returns `Neighbors`, (distances, ids), of shape (m,) without `k` and (m, k) with it. A place
        with no neighbour within `max_distance` holds inf and `zset.MISSING`. `exclude` is an id or
        a row of ids that each query may not return; `among` is the ids that all may.
        O(log n + k log k) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.nearest(lon=-180, lat=0, k=2).ids
        array([0, 1])
        """
        return self._ask_near(self._places(lon, lat, workers, max_hits), NEAREST_K, k,
                              max_distance, exclude, among)

    def within(self, *, lon, lat, radius, exclude=None, among=None, workers=None,
               max_hits=MAX_HITS):
        """Find the places at most `radius` metres from each query, in no order.

        Returns `Hits`, or an array of ids for a single query. O(log n + hits) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.within(lon=-180, lat=0, radius=12_000)
        array([0])
        """
        return self._ask_near(self._places(lon, lat, workers, max_hits), LIST_HITS, None, radius,
                              exclude, among)

    def nearest_within(self, *, lon, lat, radius, exclude=None, among=None, workers=None,
                       max_hits=MAX_HITS):
        """Find the places at most `radius` metres from each query, with distances, nearest first.

        Returns `Hits`, or `Neighbors` for a single query. O(log n + hits log hits) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.nearest_within(lon=-180, lat=0, radius=50_000).distances.round()
        array([11120., 22239.])
        """
        return self._ask_near(self._places(lon, lat, workers, max_hits), RANK_HITS, None, radius,
                              exclude, among)

    def count_within(self, *, lon, lat, radius, exclude=None, among=None, workers=None):
        """Count the places at most `radius` metres from each query, without listing them.

        O(log n + the places near the edge) a query.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.count_within(lon=180, lat=0, radius=50_000)
        2
        """
        return self._ask_near(self._places(lon, lat, workers, 0), COUNT_HITS, None, radius, exclude,
                              among)

    def box(self, *, west, south, east, north, workers=None, max_hits=MAX_HITS):
        """Find the places in each box, edges included. west > east crosses the antimeridian.

        Returns `Hits`, or an array of ids for a single box. O(log n + hits) a box.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.box(west=179, south=-1, east=-179.9, north=1)
        array([0])
        """
        return self._ask(self._boxes((west, south, east, north), workers, max_hits), LIST_HITS)

    def count_box(self, *, west, south, east, north, workers=None):
        """Count the places in each box, without listing them.

        O(log n + the places near the edge) a box.

        >>> places = zset.GeoIndex(lon=[179.9, -179.8], lat=[0, 0])
        >>> places.count_box(west=179, south=-1, east=-179, north=1)
        2
        """
        return self._ask(self._boxes((west, south, east, north), workers, 0), COUNT_HITS)

    def _places_in_boxes(self, tuple edges, workers, max_hits):
        """The Hits of a batch of boxes, and each hit's (lon, lat), from one state."""
        cdef Search search = self._boxes(edges, workers, max_hits)
        lock(self, READ, False)
        try:
            self._answer(search, LIST_HITS)
            places = self._values(self._given_of(search.ids, None))
            return hits_type(self._public_ids(search.ids), search.offsets), places
        finally:
            unlock(self)
