# Boxes as entries: a head, a row number, the low corner and then the high one. A query has the same
# form, and a point is a box of no size.

cdef enum:
    MAX_BOX_DIMS = 4


cdef int refuse_reversed(Py_ssize_t row, str low, str high, object one, object other) except -1:
    raise ValueError(f"{low}{at_row(row)}: {one} is above its {high}, {other}; are {low} and "
                     f"{high} swapped?")


@cython.final
cdef class BoxCodec(PointCodec):
    """A value is (low, high), and so is a batch. `read` gets both if either is not plain."""

    cdef SpatialCodec corner  # It reads one corner.

    def __init__(self, dims, read, dict labels not None):
        if not 1 <= whole_number(dims, "dims", 0) <= MAX_BOX_DIMS:
            raise ValueError(f"boxes must have 1 to {MAX_BOX_DIMS} dimensions, not {dims}")
        self.corner = SpatialCodec(dims, "euclidean", None, None, True, None, {})
        self.read, self.labels = read, labels
        self.open_space(EUCLIDEAN, 2 * dims, 2 * dims)
        self.space.dims, self.space.holds = dims, BOXES

    cdef object value(self, const word* given):
        return self.corner.value(given), self.corner.value(given + self.space.dims)

    cdef object values(self, cnp.ndarray given):
        corners, dims = given.view(np.float64), self.space.dims
        return (copy_as(corners[:, :dims], cnp.NPY_FLOAT64),
                copy_as(corners[:, dims:], cnp.NPY_FLOAT64))

    cdef Batch stage_one(self, object value):
        cdef double low[MAX_BOX_DIMS]
        cdef double high[MAX_BOX_DIMS]
        cdef int dims = self.space.dims
        if type(value) is not tuple and is_batch(value):
            value = tuple(list_or_array(value, "box"))
        if type(value) is not tuple or len(<tuple>value) != 2:
            raise ValueError(f"a box must be two corners, (low, high), not {shown(value)}")
        cdef Batch batch = new_batch(1, self.width)
        if read_plain_point(value[0], dims, low) and read_plain_point(value[1], dims, high):
            return self.fill(batch, low, high, True)
        lows, highs = self.one_corner(value[0], "low"), self.one_corner(value[1], "high")
        return self.fill(batch, <double*>words_of(lows), <double*>words_of(highs), True)

    cdef cnp.ndarray one_corner(self, object corner, str name):
        if not (are_plain_points(corner) or is_plain_number(corner)):
            corner = self.read(self, corner, name, True)[0]
        cdef cnp.ndarray array = to_floats(corner, name, EXACT)
        if array.ndim > 1 or cnp.PyArray_SIZE(array) != self.space.dims:
            raise ValueError(f"{name}: a corner must be {self.space.dims} numbers, not "
                             f"{shown(corner)}")
        return array

    cdef Batch stage(self, object values, Py_ssize_t held, object workers):
        cdef dict labels = {}
        low, high = values
        cdef cnp.ndarray lows = self.corners(low, "low", labels)
        cdef cnp.ndarray highs = self.corners(high, "high", labels)
        cdef Py_ssize_t count = lows.shape[0]
        if highs.shape[0] != count:
            raise ValueError(f"there are {count} low corners but {len(highs)} high ones")
        cdef Batch batch = new_batch(count + held * is_large(count, held), self.width)
        batch.rows.count, batch.note = count, labels
        batch.workers = workers_to_store(workers, count, held)
        return self.fill(batch, <double*>words_of(lows), <double*>words_of(highs), False)

    cdef cnp.ndarray corners(self, object corners, str name, dict labels):
        """One corner of each box of a batch. Their labels are added to `labels`."""
        if not are_plain_points(corners):
            corners, found = self.read(self, corners, name, False)
            for label, text in found.items():
                if labels.setdefault(label, text) != text:
                    raise ValueError(f"low has the {label} {labels[label]}, but high has {text}")
        cdef cnp.ndarray array = to_floats(corners, name, EXACT)
        if array.ndim != 1 or self.space.dims != 1:
            self.corner.count_points(array, name, False)
        return array

    cdef Batch fill(self, Batch batch, const double* lows, const double* highs, bint single):
        """Copy corners to a batch's given columns, check the copy, and number the rows."""
        cdef int axis, dims = self.space.dims
        cdef double low, high, limit = COORDINATE_LIMIT
        cdef word* entry
        cdef Py_ssize_t row
        for row in range(batch.rows.count):
            checkpoint(row)
            entry = batch.row(row)
            entry[ID] = row
            for axis in range(dims):
                low, high = lows[row * dims + axis] + 0.0, highs[row * dims + axis] + 0.0
                entry[VALUES + axis], entry[VALUES + dims + axis] = bits_of(low), bits_of(high)
                if unlikely(not -limit <= low <= high <= limit):
                    refuse_side(-1 if single else row, low, high)
        return batch

    cdef Batch queries(self, object points):
        return self.widened(self.corner.queries(points), VALUES, VALUES, True)

    cdef Batch boxes(self, tuple corners):
        low, high = corners
        cdef bint floats = type(low) is type(high) is ndarray and (
            cnp.PyArray_TYPE(low) == cnp.PyArray_TYPE(high) == cnp.NPY_FLOAT64)
        return self.widened(self.corner.boxes(corners), self.corner.width,
                            self.corner.width + self.space.dims, floats)

    cdef Batch widened(self, Batch read, int low, int high, bint exact):
        """Queries as entries, given the columns at which their corners start.

        Unless they are `exact`, a side that is reversed may have become so by rounding.
        """
        cdef Batch queries = new_batch(read.rows.count, self.width)
        cdef int axis, dims = self.space.dims
        cdef const word* source
        cdef word* query
        cdef Py_ssize_t row
        for row in range(read.rows.count):
            checkpoint(row)
            source, query = read.row(row), queries.row(row)
            query[ID] = row
            for axis in range(dims):
                query[VALUES + axis] = source[low + axis]
                query[VALUES + dims + axis] = source[high + axis]
                if unlikely(float_of(source[low + axis]) > float_of(source[high + axis])) and (
                        not exact):
                    raise NotPlain("low and high must be floats")
        queries.note = read.note
        return queries


cdef int refuse_side(Py_ssize_t row, double low, double high) except -1:
    for name, x in ("low", low), ("high", high):
        if not fabs(x) <= COORDINATE_LIMIT:
            refuse_float(name, row, x, BEYOND_LIMIT)
    return refuse_reversed(row, "low", "high", low, high)
