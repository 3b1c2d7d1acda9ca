# Points in any space, and their queries. The subclasses only read arguments.

cdef double COORDINATE_LIMIT = 1e150

cdef enum Question:
    NEAREST_ONE
    NEAREST_K
    COUNT_HITS
    LIST_HITS
    RANK_HITS


cdef inline Py_ssize_t copy_coordinates(Rows rows, const double* source, int first,
                                        int dims) noexcept nogil:
    """Returns the row at which it met a coordinate that is not allowed, or -1."""
    cdef word size, largest, limit = bits_of(COORDINATE_LIMIT)
    cdef Py_ssize_t row
    cdef int axis
    for row in range(rows.count):
        rows.data[ID] = row
        largest = 0
        for axis in range(dims):
            size = rows.data[first + axis] = bits_of(source[row * dims + axis] + 0.0)
            largest = max(largest, size & low_mask(63))
        if unlikely(largest > limit):
            return row
        rows.data += rows.width
    return -1


cdef class PointTable(ArrayTable):
    cdef Space space

    @cython.final
    cdef int _open_space(self, Metric metric, int axes, int dims, object id_type) except -1:
        cdef Space* space = &self.space
        space.metric, space.axes, space.dims = metric, axes, dims
        space.given = axes if metric == SPHERE or space.periodic else 0
        self.given, self.given_count, self.frame = VALUES + space.given, dims, &space.frame
        self.order = Order(self.given + dims, space.given + dims, axes, 8, NULL, compare_points,
                           refine_points, gap_of_points, NULL, NULL, NULL)
        return self._open(id_type)

    cdef void _derive(self, Rows* rows, bint refit) noexcept nogil:
        kernels.embed(&self.space, rows.data, rows.count, rows.width)
        if refit:
            fit_frame(&self.space, rows)
        kernels.place(&self.space, rows.data, rows.count, rows.width)

    cdef object _value(self, const word* given):
        cdef tuple point = PyTuple_New(self.given_count)
        cdef int axis
        for axis in range(self.given_count):
            set_item(point, axis, float_of(given[axis]))
        return point

    cdef object _values(self, cnp.ndarray given):
        return given.view(np.float64)

    cdef object _stage_one(self, object value):
        cdef Batch batch = self._new_entries(1)
        cdef double point[MAX_AXES]
        cdef int axis
        if type(value) is not tuple:
            value = tuple(list_or_array(value, "point")) if is_batch(value) else (value,)
        if len(<tuple>value) != self.given_count:
            raise ValueError(f"a point here is {self.given_count} numbers, not {len(value)}")
        for axis in range(self.given_count):
            point[axis] = to_float((<tuple>value)[axis], "point", -1, EXACT)
        self._copy_points(batch, point, "point", True)
        return batch

    cdef Batch _stage(self, object values):
        cdef cnp.ndarray points = to_floats(values, "points", EXACT)
        if points.ndim == 1 and self.given_count == 1:
            points = points.reshape(-1, 1)
        cdef Batch batch = self._new_entries(self._count_points(points, "points", False))
        self._copy_points(batch, <double*>words_of(points), "points", False)
        return batch

    @cython.final
    cdef Py_ssize_t _count_points(self, cnp.ndarray points, str name, bint one_too) except -1:
        cdef int dims = self.given_count
        if points.ndim == 2 and points.shape[1] == dims:
            return points.shape[0]
        if points.ndim == 1 and (points.shape[0] == 0 or (one_too and points.shape[0] == dims)):
            return points.shape[0] > 0
        raise ValueError(f"{name} must have shape (n, {dims}){f' or ({dims},)' * one_too}, "
                         f"not {np.shape(points)}")

    cdef int _copy_points(self, Batch batch, const double* source, str name, bint single) except -1:
        """Copy points to a batch's given columns, check the copy, and number the rows."""
        cdef Py_ssize_t row
        cdef int axis, dims = self.given_count
        if dims == 2:
            row = copy_coordinates(batch.rows, source, self.given, 2)
        elif dims == 3:
            row = copy_coordinates(batch.rows, source, self.given, 3)
        else:
            row = copy_coordinates(batch.rows, source, self.given, dims)
        for axis in range(dims if row >= 0 else 0):
            x = float_of(batch.row(row)[self.given + axis])
            if not fabs(x) <= COORDINATE_LIMIT:
                refuse_float(name, -1 if single else row, x, "is beyond 1e150 in size")
        return 0

    @cython.final
    cdef Search _box_search(self, const double* lows, int low_step, const double* highs,
                            int high_step, Py_ssize_t count, bint single, object workers,
                            object max_hits):
        """Boxes from checked corners that lie some steps apart."""
        cdef int axis, dims = self.given_count, width = self._width()
        cdef Batch boxes = new_batch(count, width + 2 * dims)
        cdef Py_ssize_t number
        cdef double* row
        cdef double limit = 360 if self.space.metric == SPHERE else COORDINATE_LIMIT
        for number in range(count):
            boxes.row(number)[ID] = number
            row = <double*>boxes.row(number)
            for axis in range(dims):
                row[width + axis] = lows[number * low_step + axis]
                row[width + dims + axis] = highs[number * high_step + axis]
                row[self.given + axis] = max(-limit, min(row[width + axis], limit)) + 0.0
        cdef Search search = new_search(boxes, single, workers, max_hits)
        search.crew.job.boxes = True
        return search

    @cython.final
    cdef object _ask_near(self, Search search, Question question, object k, object reach,
                          object exclude, object among):
        self._require_metric()
        if question > NEAREST_K and reach is None:
            raise TypeError("radius must be a number, not None")
        search.set_reach(reach, "radius" if question > NEAREST_K else "max_distance")
        search.set_filters(exclude, among)
        if question == NEAREST_K and k is None:
            question, search.crew.job.k = NEAREST_ONE, 1
        elif question == NEAREST_K:
            search.crew.job.k = whole_number(k, "k", 1)
        return self._ask(search, question)

    @cython.final
    cdef int _require_metric(self) except -1:
        if self.space.metric == NO_METRIC:
            raise ValueError("an index with metric=None has no distances: use box or count_box")
        return 0

    @cython.final
    cdef object _ask(self, Search search, Question question):
        lock(self, READ, search.brief)
        try:
            self._answer(search, question)
            ids = None if question == COUNT_HITS else self._public_ids(search.ids)
            id_limit = self._id_limit()
        finally:
            unlock(self)
        if question == COUNT_HITS:
            return <int64_t>words_of(search.offsets)[0] if search.single else search.offsets
        if question == NEAREST_ONE and search.single:
            return new_neighbors(float_of(words_of(search.distances)[0]), ids.item(), 1, id_limit)
        if question <= NEAREST_K or (question == RANK_HITS and search.single):
            return new_neighbors(search.distances, ids, search.count, id_limit)
        return ids if search.single else hits_type(ids, search.offsets, search.distances, id_limit)

    @cython.final
    cdef object _id_limit(self):
        """One more than the largest int id; None for str ids."""
        cdef const Block* root = self.items.root
        cdef const word* ids = column(root, self.order.width + GREATEST_ID if root.level else ID)
        cdef int64_t greatest = max(survey_ids(ids, root.count).greatest, -1)
        return <word>greatest + 1 if self.names is None else None

    @cython.final
    cdef int _answer(self, Search search, Question question) except -1:
        cdef Job* job = &search.crew.job
        cdef IdSet allowed
        cdef cnp.ndarray among
        cdef word stack[STACK_WORDS]
        cdef PyThreadState* state = release_gil(search.count)
        search.stack = &stack[0]
        self._derive(&search.queries.rows, False)
        search.queries.sort(&self.order, True)
        regain_gil(state)
        job.points, job.space, job.queries = &self.items, &self.space, search.queries.rows
        if search.exclude is not None:
            search.exclude = self._numbers(search.exclude, False)
            job.exclude, job.filtered = <int64_t*>words_of(search.exclude), True
        if search.among is not None:
            among = self._numbers(search.among, False)
            allowed = distinct_ids(words_of(among), len(among),
                                   survey_ids(words_of(among), len(among)))
            # Sifting a candidate costs about an eighth of indexing a point. The fewer are allowed,
            # the more a query sifts; and all of them may lie elsewhere, so there is a budget.
            job.max_sifted = 8 * allowed.ids.count // search.workers
            if (<double>search.count * (100 + 4 * job.k) * self.items.size
                    < 8.0 * allowed.ids.count * allowed.ids.count):
                job.among, job.filtered = &allowed.ids, True
                if find(search, question):
                    return 0
            job.among, job.filtered = NULL, search.exclude is not None
            job.points, job.max_sifted = &search.subset, PY_SSIZE_T_MAX
            self._load_subset(&search.subset, among)
        find(search, question)
        return 0

    @cython.final
    cdef int _load_subset(self, List* subset, cnp.ndarray ids) except -1:
        cdef Batch entries = self._entries_of(words_of(ids), len(ids))
        cdef PyThreadState* state = release_gil(entries.rows.count)
        self._derive(&entries.rows, False)
        regain_gil(state)
        subset[0] = sorted_list(&self.items, entries, True)
        return 0

    def pairs(self, radius, vectors=False, *, among=None, workers=None, max_hits=MAX_HITS):
        """Find every pair of points at most `radius` apart, once, in no order.

        Returns `Pairs`: `ids` (p, 2) with the lower id first, `distances` and, with `vectors`, the
        step from the first point to the second (its nearest image, if there is a period).
        O(n log n + p).

        >>> zset.SpatialIndex([[0, 0], [3, 4], [9, 9]]).pairs(5, vectors=True).vectors
        array([[3., 4.]])
        """
        return find_pairs(self, radius, vectors, among, workers, max_hits)

    def _blocks(self, int level=0):
        """The bounding boxes of a level's blocks, as (blocks, dims, 2), in the user's axes."""
        cdef word summary[MAX_LINK_WIDTH]
        cdef const Block* block
        boxes = []
        lock(self, READ, True)
        try:
            block = first_block(&self.items, level)
            while block != NULL and block.count and block.level == level:
                summarize(&self.order, block, summary)
                boxes.append([float_of(summary[BOX + 2 * self.space.given + at])
                              for at in range(2 * self.given_count)])
                block = block.next
        finally:
            unlock(self)
        return np.array(boxes).reshape(-1, self.given_count, 2)


cdef bint find(Search search, Question question) except -1:
    if question <= NEAREST_K:
        return search.find_nearest(question == NEAREST_ONE)
    if question == COUNT_HITS:
        return search.find_counts()
    return search.find_hits(RANKED if question == RANK_HITS else IDS)
