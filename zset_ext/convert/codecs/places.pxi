# Places on the globe, the queries about them, and the distances between them.


cdef inline int check_place(double lon, double lat, Py_ssize_t row, str lon_name,
                            str lat_name) except -1:
    if unlikely(not (fabs(lon) <= 720 and fabs(lat) <= 90)):
        if not fabs(lon) <= 720:
            refuse_float(lon_name, row, lon, "is outside -720 to 720; give degrees, or use a "
                         "SpatialIndex for projected coordinates")
        refuse_float(lat_name, row, lat, "is outside -90 to 90"
                     + "; are lon and lat swapped?" * (fabs(lon) <= 90 and -180 <= lat <= 360))
    return 0


cdef cnp.ndarray side_by_side(tuple columns, tuple names, tuple roundings):
    """Stack numbers, or columns of one length, into a new row or (n, len(columns)) array."""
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
    for at in range(width):
        if is_grid(columns[at]):
            raise NotPlain(f"{names[at]} must be a number or one-dimensional")
    arrays = []
    for at in range(width):
        column = sole_column(columns[at], names[at]) if is_foreign(columns[at]) else columns[at]
        array = to_floats(column, names[at], roundings[at])
        if array.ndim > 1:
            raise ValueError(f"{names[at]} must be a number or one-dimensional, "
                             f"not of shape {np.shape(array)}")
        if array.ndim == 1:
            if count >= 0 and array.shape[0] != count:
                raise ValueError(f"{' and '.join(names)} must be of one length, "
                                 f"but {names[at]} has length {array.shape[0]}, not {count}")
            count = array.shape[0]
        arrays.append(array)
    result = (new_vector(width, cnp.NPY_FLOAT64) if count < 0
              else new_matrix(count, width, cnp.NPY_FLOAT64))
    for at in range(width):
        array = arrays[at]
        source, target, step = <double*>words_of(array), <double*>words_of(result) + at, array.ndim
        for row in range(1 if count < 0 else count):
            soft_checkpoint(row)
            target[row * width] = source[row * step]
    return result


cdef bint measure_some(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """The context is the four columns of degrees, and then the one for metres."""
    cdef double** cells = <double**>context
    kernels.great_circles(cells[0] + start, cells[1] + start, cells[2] + start, cells[3] + start,
                          stop - start, cells[4] + start)
    return True


def geo_distance(*, lon1, lat1, lon2, lat2):
    """Return the great-circle distance between places, in metres.

    The Earth is taken to be a sphere of radius 6,371,008.8 m. The result is exactly the distance
    that a `GeoIndex` reports. O(n).

    Parameters
    ----------
    lon1, lat1 : float or array_like
        The first places, in degrees.
    lon2, lat2 : float or array_like
        The second places, in degrees. All four arguments broadcast together.

    Returns
    -------
    float or ndarray
        The distances: a float if all four arguments are numbers.

    Examples
    --------
    >>> round(zset.geo_distance(lon1=179.9, lat1=0, lon2=-179.9, lat2=0))
    22239
    """
    cdef cnp.ndarray metres
    cdef const double* cells[5]
    cdef Py_ssize_t at
    arrays = [to_floats(lon1, "lon1", EXACT), to_floats(lat1, "lat1", EXACT),
              to_floats(lon2, "lon2", EXACT), to_floats(lat2, "lat2", EXACT)]
    if len({array.shape for array in arrays}) > 1:
        try:
            arrays = [contiguous(array, cnp.NPY_FLOAT64) for array in np.broadcast_arrays(*arrays)]
        except ValueError:
            raise ValueError("lon1, lat1, lon2 and lat2 must broadcast together, but their shapes "
                             f"are {[array.shape for array in arrays]}") from None
    metres = np.empty(arrays[0].shape)
    for at in range(4):
        cells[at] = <double*>words_of(arrays[at])
    try:
        for at in range(cnp.PyArray_SIZE(metres)):
            checkpoint(at)
            check_place(cells[0][at], cells[1][at], -1, "lon1", "lat1")
            check_place(cells[2][at], cells[3][at], -1, "lon2", "lat2")
    except ValueError:  # Raise it again with the row and the columns' names, which cost more.
        row = row_of(metres, at)
        check_place(cells[0][at], cells[1][at], row, label_of(lon1, "lon1"), label_of(lat1, "lat1"))
        check_place(cells[2][at], cells[3][at], row, label_of(lon2, "lon2"), label_of(lat2, "lat2"))
        raise
    cells[4] = <double*>words_of(metres)
    share_out(measure_some, cells, cnp.PyArray_SIZE(metres), STRETCH, 1,
              cnp.PyArray_SIZE(metres) <= 16 * BRIEF)
    return metres if metres.ndim else metres.item()


@cython.final
cdef class GeoCodec(PointCodec):
    """A query is the pair (lon, lat), each a number or a column. A box is four such edges."""

    def __cinit__(self, read, dict labels not None):
        self.read, self.labels = read, labels
        self.open_space(SPHERE, 3, 2)

    cdef int check_point(self, const double* point, str name, Py_ssize_t row) except -1:
        return check_place(point[0], point[1], row, "lon", "lat")

    cdef cnp.ndarray query_array(self, object points):
        cdef cnp.ndarray places = side_by_side(points, ("lon", "lat"), (0, 0))
        cdef const double* degrees = <double*>words_of(places)
        cdef Py_ssize_t row
        lon, lat = <tuple>points
        if is_foreign(lon) or is_foreign(lat):  # The later check could not name their columns.
            lon_name, lat_name = label_of(lon, "lon"), label_of(lat, "lat")
            for row in range(cnp.PyArray_SIZE(places) // 2):
                checkpoint(row)
                check_place(degrees[2 * row], degrees[2 * row + 1], row, lon_name, lat_name)
        return places

    def rows(self, lon, lat):
        """Two numbers or columns as an (n, 2) array."""
        return self.query_array((lon, lat)).reshape(-1, 2)

    cdef Batch boxes(self, tuple edges):
        names = "west", "south", "east", "north"
        cdef cnp.ndarray boxes = side_by_side(edges, names, (1, 1, -1, -1))
        cdef double* cells = <double*>words_of(boxes)
        cdef Py_ssize_t at
        cdef double limit
        for at in range(cnp.PyArray_SIZE(boxes)):
            checkpoint(at)
            limit = 90 if at % 2 else 720
            if cells[at] == (INFINITY if at & 2 else -INFINITY):  # An open side.
                cells[at] = copysign(90 if at % 2 else 180, cells[at])
            if not fabs(cells[at]) <= limit:
                refuse_float(label_of(edges[at % 4], names[at % 4]),
                             at // 4 if boxes.ndim == 2 else -1, cells[at],
                             f"is outside -{limit:.0f} to {limit:.0f}"
                             + "; are lon and lat swapped?" * (at % 2))
        return self.box_rows(cells, 4, cells + 2, 4, cnp.PyArray_SIZE(boxes) // 4, boxes.ndim == 1)
