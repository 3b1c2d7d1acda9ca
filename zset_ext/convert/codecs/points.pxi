# Points, and the queries about them, as entries: a head, a row number, then the coordinates.

cdef double COORDINATE_LIMIT = 1e150
cdef str BEYOND_LIMIT = "is out of range; a coordinate must be finite, and from -1e150 to 1e150"
cdef tuple METRICS = ("euclidean", "manhattan", "chebyshev", "sphere", None)
cdef object NUMPY_NUMBER = np.number

cdef struct Copying:
    Rows rows
    const double* source
    int first, dims
    double zero  # Added to each coordinate: 0.0 turns -0.0 into 0.0, and -0.0 changes nothing.
    double limit, second_limit  # On the size of a coordinate. The second may be a latitude.
    Py_ssize_t refusals


cdef inline bint copy_coordinates(Copying job, Py_ssize_t start, Py_ssize_t stop,
                                  int dims) noexcept nogil:
    """False if a coordinate is not allowed."""
    cdef word* entry = job.rows.data + start * job.rows.width
    cdef word bits, beyond = 0
    cdef Py_ssize_t row
    cdef int axis
    for row in range(start, stop):
        entry[ID] = row
        for axis in range(dims):
            bits = entry[job.first + axis] = bits_of(job.source[row * dims + axis] + job.zero)
            beyond |= bits_of(job.second_limit if axis == 1 else job.limit) - (bits & low_mask(63))
        entry += job.rows.width
    return beyond >> 63 == 0


cdef bint copy_rows(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Copying* job = <Copying*>context
    cdef bint allowed
    if job.dims == 2:
        allowed = copy_coordinates(job[0], start, stop, 2)
    elif job.dims == 3:
        allowed = copy_coordinates(job[0], start, stop, 3)
    else:
        allowed = copy_coordinates(job[0], start, stop, job.dims)
    if not allowed:
        fetch_add(&job.refusals, 1)
    return True


cdef inline bint read_plain_vector(cnp.ndarray point, int dims, double* target) noexcept:
    cdef int axis
    if not (point.ndim == 1 and point.shape[0] == dims and cnp.PyArray_ISBEHAVED_RO(point)
            and cnp.PyArray_TYPE(point) == cnp.NPY_FLOAT64):
        return False
    for axis in range(dims):
        target[axis] = (<double*>cnp.PyArray_GETPTR1(point, axis))[0]
        if target[axis] != target[axis]:
            return False
    return True


cdef inline bint read_plain_point(object point, int dims, double* target) except -1:
    """Read a list, a tuple or a vector of floats, none of them NaN. False for anything else."""
    cdef int axis
    if type(point) is ndarray:
        return read_plain_vector(point, dims, target)
    if (type(point) is not tuple and type(point) is not list) or len(point) != dims:
        return False
    for axis in range(dims):
        number = point[axis]
        if not isinstance(number, float) or <double>number != <double>number:
            return False
        target[axis] = number
    return True


cdef inline bint is_plain_number(object cell) except -1:
    return isinstance(cell, (float, int)) or isinstance(cell, NUMPY_NUMBER)


cdef inline bint is_plain_array(object points, int most_axes) noexcept:
    return type(points) is ndarray and cnp.PyArray_NDIM(points) <= most_axes and (
        (<cnp.ndarray>points).descr.kind not in b"OV")


cpdef bint are_plain_points(object points, bint corners=False) except -1:
    """Whether it is a row or rows of bare numbers, judging by the first. Corners may be None."""
    if type(points) is not list and type(points) is not tuple:
        return is_plain_array(points, 2) or (corners and points is None)
    if len(points) == 0:
        return True
    first = points[0]
    if (type(first) is list or type(first) is tuple) and len(first):
        first = first[0]
    elif type(first) is ndarray:
        return is_plain_array(first, 1)
    return is_plain_number(first) or (corners and first is None)


cdef class PointCodec(ArrayCodec):
    """The base of the codecs of points and boxes.

    `read(codec, values, single)` is a Python function that converts values that are not plain
    numbers, and returns an array and its labels. Labels are the column names and the CRS. `labels`
    keeps the first of each that was stored.
    """

    cdef Space space
    cdef object read
    cdef readonly dict labels

    @property
    def dims(self):
        return self.space.dims

    cdef int admit(self, Batch staged) except -1:
        if staged.note is not None:
            for name, label in (<dict>staged.note).items():
                if self.labels.get(name, label) != label:
                    raise ValueError(f"another thread has just given this index the {name} "
                                     f"{self.labels[name]}; add these points again")
        return 0

    cdef void accept(self, Batch staged) noexcept:
        if staged.note is not None:
            self.labels.update(staged.note)

    cdef void copy_decisions(self, ArrayCodec source) noexcept:
        self.labels.update((<PointCodec>source).labels)

    @cython.final
    cdef void open_space(self, Metric metric, int axes, int dims) noexcept:
        self.space.metric, self.space.axes, self.space.dims = metric, axes, dims
        self.space.given = axes if metric == SPHERE or self.space.periodic else 0
        self.given, self.given_count = VALUES + self.space.given, dims
        self.width = self.given + dims

    cdef object value(self, const word* given):
        cdef tuple point = PyTuple_New(self.given_count)
        cdef int axis
        for axis in range(self.given_count):
            set_item(point, axis, float_of(given[axis]))
        return point

    cdef object values(self, cnp.ndarray given):
        return given.view(np.float64)

    cdef Batch stage_one(self, object value):
        cdef Batch batch = new_batch(1, self.width)
        cdef double point[MAX_AXES]
        cdef int axis
        if type(value) is not tuple:
            if not (are_plain_points(value) or is_plain_number(value)):
                value = self.read(self, value, True)[0]
            value = tuple(list_or_array(value, "point")) if is_batch(value) else (value,)
        if len(<tuple>value) != self.given_count:
            raise ValueError(f"a point of this index has {self.given_count} coordinates, "
                             f"not {len(value)}")
        for axis in range(self.given_count):
            point[axis] = to_float((<tuple>value)[axis], "point", -1, EXACT)
        self.copy_points(batch, point, "point", True)
        return batch

    cdef Batch stage(self, object values, Py_ssize_t held, object workers):
        labels = None
        if not are_plain_points(values):
            values, labels = self.read(self, values, False)
        cdef cnp.ndarray points = to_floats(values, "points", EXACT)
        if points.ndim == 1 and self.given_count == 1:
            points = points.reshape(-1, 1)
        cdef Py_ssize_t count = self.count_points(points, "points", False)
        cdef Batch batch = new_batch(count + held * is_large(count, held), self.width)
        batch.rows.count, batch.note = count, labels
        batch.workers = workers_to_store(workers, count, held)
        self.copy_points(batch, <double*>words_of(points), "points", False)
        return batch

    @cython.final
    cdef Py_ssize_t count_points(self, cnp.ndarray points, str name, bint one_too) except -1:
        cdef int dims = self.given_count
        if points.ndim == 2 and points.shape[1] == dims:
            return points.shape[0]
        if points.ndim == 1 and (points.shape[0] == 0 or (one_too and points.shape[0] == dims)):
            return points.shape[0] > 0
        raise ValueError(f"{name} must have shape (n, {dims}){f' or ({dims},)' * one_too}, "
                         f"not {np.shape(points)}" + "; put a single row in a list of its own" * (
                             points.ndim == 1 and points.shape[0] == dims))

    @cython.final
    cdef int copy_points(self, Batch batch, const double* source, str name, bint single) except -1:
        """Copy points to a batch's given columns, check the copy, and number the rows."""
        cdef Py_ssize_t row
        cdef Copying job = Copying(batch.rows, source, self.given, self.given_count, 0.0,
                                   COORDINATE_LIMIT, COORDINATE_LIMIT, 0)
        if self.space.metric == SPHERE:
            job.zero, job.limit, job.second_limit = -0.0, 720, 90
        share_batch(batch, copy_rows, &job, batch.rows.count, PART_ROWS)
        batch.numbered = True
        if job.refusals:
            for row in range(batch.rows.count):
                checkpoint(row)
                self.check_point(<double*>batch.row(row) + self.given, name, -1 if single else row)
        return 0

    cdef int check_point(self, const double* point, str name, Py_ssize_t row) except -1:
        cdef int axis
        for axis in range(self.given_count):
            if not fabs(point[axis]) <= COORDINATE_LIMIT:
                refuse_float(name, row, point[axis], BEYOND_LIMIT)
        return 0

    cdef Batch queries(self, object points):
        """The entries of one point or of a batch. `note` is whether it was one."""
        if self.space.metric == NO_METRIC:
            refuse_distances()
        cdef double one[MAX_AXES]
        cdef const double* source = one
        cdef Py_ssize_t count = 1
        cdef bint single = read_plain_point(points, self.given_count, one)
        if not single:
            array = self.query_array(points)
            count, source = self.count_points(array, "points", True), <double*>words_of(array)
            single = count == cnp.PyArray_NDIM(array) == 1
        cdef Batch queries = new_batch(count, self.width)
        self.copy_points(queries, source, "points", single)
        queries.note = single
        return queries

    cdef cnp.ndarray query_array(self, object points):
        if not are_plain_points(points):
            raise NotPlain("points must be plain numbers")
        return to_floats(points, "points", EXACT)

    cdef Batch boxes(self, tuple corners):
        """As `queries`, with the low and the high corner of a box after each entry."""
        refuse_uninitialised()

    @cython.final
    cdef Batch box_rows(self, const double* lows, int low_step, const double* highs, int high_step,
                        Py_ssize_t count, bint single):
        """Boxes from checked corners that lie some steps apart."""
        cdef int axis, dims = self.given_count, width = self.width
        cdef Batch boxes = new_batch(count, width + 2 * dims)
        cdef Py_ssize_t number
        cdef double* row
        cdef double limit = 360 if self.space.metric == SPHERE else COORDINATE_LIMIT
        for number in range(count):
            soft_checkpoint(number)
            boxes.row(number)[ID] = number
            row = <double*>boxes.row(number)
            for axis in range(dims):
                row[width + axis] = lows[number * low_step + axis]
                row[width + dims + axis] = highs[number * high_step + axis]
                row[self.given + axis] = max(-limit, min(row[width + axis], limit)) + 0.0
        boxes.note = single
        return boxes

    def read_points(self, points):
        """The points of queries as an (n, dims) array, and whether there is just one."""
        cdef Batch queries = self.queries(points)
        return self.values(columns_of(queries, self.given, self.given_count)), queries.note

    def read_boxes(self, tuple corners not None):
        """The low and the high corners as (n, dims) arrays, and whether there is just one box."""
        cdef Batch boxes = self.boxes(corners)
        cdef int dims = self.given_count
        return (self.values(columns_of(boxes, self.width, dims)),
                self.values(columns_of(boxes, self.width + dims, dims)), boxes.note)


cdef int refuse_distances() except -1:
    raise ValueError("an index with metric=None has no distances: use box or count_box")


@cython.final
cdef class SpatialCodec(PointCodec):
    cdef Scratch lattice
    cdef cnp.ndarray rows  # The cell, if it was given as one.
    cdef bint wraps[MAX_AXES]  # For each row of the cell.

    def __init__(self, dims, metric, period, cell, periodic, read, dict labels not None):
        if self.width:
            raise RuntimeError("this SpatialCodec has been initialised already")
        if metric not in METRICS or metric == "sphere":
            raise ValueError("metric must be 'euclidean', 'manhattan', 'chebyshev' or None, "
                             f"not {metric!r}" + "; for longitudes and latitudes, use a GeoIndex"
                             * (metric in ("haversine", "sphere")))
        if not 1 <= whole_number(dims, "dims", 0) <= MAX_AXES:
            raise ValueError(f"points must have 1 to {MAX_AXES} dimensions, not {dims}")
        self.read, self.labels = read, labels
        self.space.metric = <Metric><int>METRICS.index(metric)
        if cell is None and periodic is not True:
            raise TypeError("periodic= can only be used with cell=; with period=, give None for an "
                            "axis that does not wrap")
        if cell is not None and period is not None:
            raise TypeError("give period= or cell=, but not both")
        if cell is None:
            self.set_period(period, dims)
        else:
            self.set_cell(cell, periodic, dims)
        if self.space.periodic and metric is None:
            raise ValueError("period= and cell= need a metric, since they only affect distances; "
                             "they cannot be used with metric=None")
        self.open_space(self.space.metric, dims, dims)

    cdef int set_period(self, object period, int dims) except -1:
        cdef cnp.ndarray sizes = to_floats(period, "period", DOWN)
        cdef double cell[MAX_AXES * MAX_AXES]
        cdef int axis
        if sizes.ndim > 1 or (sizes.ndim == 1 and sizes.shape[0] != dims):
            raise ValueError(f"period must be one number, or one for each of the {dims} axes, "
                             f"not of shape {np.shape(sizes)}")
        memset(cell, 0, sizeof(cell))
        for axis in range(dims):
            size = cell[axis * (dims + 1)] = (<double*>words_of(sizes))[axis * sizes.ndim]
            if not (0 < size <= COORDINATE_LIMIT or size == INFINITY):
                raise ValueError(f"a period must be above 0 and at most 1e150, not {size}")
            self.wraps[axis] = size != INFINITY
        self.lattice = new_lattice(&self.space, cell, self.wraps, dims)
        return 0

    cdef int set_cell(self, object cell, object periodic, int dims) except -1:
        cdef cnp.ndarray rows = copy_as(to_floats(cell, "cell", EXACT), cnp.NPY_FLOAT64)
        cdef int row
        if rows.ndim != 2 or rows.shape[0] != dims or rows.shape[1] != dims:
            raise ValueError(f"cell must have shape ({dims}, {dims}), with a lattice vector in "
                             f"each row, not {np.shape(rows)}; for a box's sides, use period=")
        check_range(rows, "cell", -COORDINATE_LIMIT, COORDINATE_LIMIT, BEYOND_LIMIT)
        flags = list_or_array(periodic, "periodic") if is_batch(periodic) else [periodic] * dims
        if len(flags) != dims:
            raise ValueError(f"periodic must be one bool, or one for each of the {dims} rows of "
                             f"cell, not {len(flags)}")
        for row in range(dims):
            flag = flags[row]
            if not (isinstance(flag, (int, np.bool_, np.integer)) and flag in (0, 1)):
                raise TypeError(f"periodic must be bools, not {shown(flag)}")
            self.wraps[row] = flag
        self.lattice = new_lattice(&self.space, <double*>words_of(rows), self.wraps, dims)
        self.rows = rows
        return 0

    @property
    def cell(self):
        if self.rows is not None:
            return self.rows.copy()
        return np.diag([size or 0.0 for size in self.period]) if self.space.periodic else None

    @property
    def periodic(self):
        return tuple([bool(self.wraps[row]) for row in range(self.space.dims)])

    @property
    def metric(self):
        return METRICS[self.space.metric]

    @property
    def period(self):
        if not self.space.periodic or self.space.slanted:
            return None
        return tuple([None if size == INFINITY else size
                      for size in self.space.period[:self.space.dims]])

    cdef Batch boxes(self, tuple corners):
        cdef double low[MAX_AXES]
        cdef double high[MAX_AXES]
        if read_plain_point(corners[0], self.space.dims, low) and (
                read_plain_point(corners[1], self.space.dims, high)):
            return self.box_rows(low, 0, high, 0, 1, True)
        if not (are_plain_points(corners[0], True) and are_plain_points(corners[1], True)):
            raise NotPlain("low and high must be plain numbers")
        cdef cnp.ndarray lows = self.corners_of(corners[0], "low", UP)
        cdef cnp.ndarray highs = self.corners_of(corners[1], "high", DOWN)
        if lows.ndim == highs.ndim == 2 and lows.shape[0] != highs.shape[0]:
            raise ValueError(f"there are {len(lows)} low corners but {len(highs)} high ones")
        cdef bint many_lows = lows.ndim == 2, many_highs = highs.ndim == 2
        return self.box_rows(<double*>words_of(lows), self.space.dims * many_lows,
                             <double*>words_of(highs), self.space.dims * many_highs,
                             lows.shape[0] if many_lows else highs.shape[0] if many_highs else 1,
                             not (many_lows or many_highs))

    cdef cnp.ndarray corners_of(self, object corners, str name, Rounding rounding):
        cdef cnp.ndarray array = to_floats(
            [None] * self.space.dims if corners is None else corners, name, rounding)
        if self.count_points(array, name, True) == 0:
            return array.reshape(0, self.space.dims)
        if kernels.first_beyond(<double*>words_of(array), cnp.PyArray_SIZE(array), INFINITY) >= 0:
            check_range(array if array.ndim == 2 else array[None], name, -INFINITY, INFINITY, "")
        return array


def float_array(values, str name, Rounding rounding):
    """Convert a number, a row or rows to a float64 array. It may return its input."""
    return to_floats(values, name, rounding)
