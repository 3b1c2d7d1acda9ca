# Running a batch of queries against the list of shapes, and what its workers leave to GEOS.
#
# An entry of the list is a box and then the address of its shape. Queries are taken in Z-order, so
# that each finds its blocks and shapes in cache.

cdef enum:
    BOX_COLUMNS = 4
    SHAPE_COLUMN = VALUES + BOX_COLUMNS
    ENTRY_WIDTH = SHAPE_COLUMN + 1
    BRIEF_QUERIES = 8  # A batch this small keeps the GIL, except at checkpoints.

cdef struct Boxes:  # Those of a block's entries or links, by column.
    const double* west
    const double* south
    const double* east
    const double* north

cdef struct Match:  # A query and an entry.
    Py_ssize_t row
    int64_t id
    const Shape* shape

cdef struct Log:
    Match* matches
    Py_ssize_t count
    Py_ssize_t capacity
    Py_ssize_t reported  # How many have been added to the total.

cdef struct Total:  # Of all workers' logs of one kind.
    Py_ssize_t count
    Py_ssize_t limit

cdef struct Queries:
    const Block* root
    Box extent  # Of the entries.
    Py_ssize_t count
    const Point* points  # Either this or `shapes` is NULL.
    Shape** shapes
    const word* order  # The bits under `mask` are a query's row.
    word mask
    const double* reach  # One for each query if `reach_step` is 1, and one for all if it is 0.
    Py_ssize_t reach_step
    Predicate predicate
    const Rows* among  # The only entries to test, if it is not NULL.
    Py_ssize_t k
    int64_t* ids  # For `nearest`, k of each for each query.
    double* distances
    Point* places  # For `snap`.
    # The workers change these, through fetch_add.
    Total hits
    Total doubts
    Py_ssize_t starved
    Py_ssize_t stop

cdef struct Worker:
    Queries* queries
    Pace pace
    Log hits
    Log doubts  # The matches that GEOS must judge.
    char apart[64]  # Padding, so that workers share no cache line.


cdef inline Boxes boxes_in(const Block* block) noexcept nogil:
    if block.level == 0:
        return Boxes(<double*>column(block, VALUES), <double*>column(block, VALUES + 1),
                     <double*>column(block, VALUES + 2), <double*>column(block, VALUES + 3))
    return Boxes(
        <double*>links(block, ENTRY_WIDTH, BOX), <double*>links(block, ENTRY_WIDTH, BOX + 2),
        <double*>links(block, ENTRY_WIDTH, BOX + 5), <double*>links(block, ENTRY_WIDTH, BOX + 7))


cdef inline Box box_at(Boxes boxes, Py_ssize_t slot) noexcept nogil:
    return Box(boxes.west[slot], boxes.south[slot], boxes.east[slot], boxes.north[slot])


cdef inline Shape* shape_at(const Block* leaf, Py_ssize_t slot) noexcept nogil:
    return <Shape*>column(leaf, SHAPE_COLUMN)[slot]


cdef inline Py_ssize_t row_at(const Queries* queries, Py_ssize_t position) noexcept nogil:
    return queries.order[position] & queries.mask


cdef inline Py_ssize_t prefetch_query(const Queries* queries, Py_ssize_t position,
                                      Py_ssize_t stop) noexcept nogil:
    """Prefetch a query that comes a little later, and return its row."""
    cdef Py_ssize_t row = row_at(queries, min(position + 4, stop - 1))
    if queries.shapes == NULL:
        prefetch(queries.points + row)
    else:
        prefetch(queries.shapes + row_at(queries, ahead_near(position, stop)))
        prefetch_words(<word*>queries.shapes[row], 64)
    return row


cdef inline Box query_box(const Queries* queries, Py_ssize_t row) noexcept nogil:
    if queries.shapes == NULL:
        return box_of(queries.points[row], queries.points[row])
    return extent_of(queries.shapes[row])


cdef inline bint is_asked(const Queries* queries, Py_ssize_t row) noexcept nogil:
    """False if a query can find nothing: it or the index is empty, or its distance is NaN."""
    return queries.root != NULL and queries.reach[row * queries.reach_step] >= 0 and (
        queries.shapes == NULL or queries.shapes[row].vertex_count)


cdef bint grow_log(Worker* worker, Log* log, Total* total) noexcept nogil:
    """A log grows by a quarter, unless the total has passed its limit."""
    cdef Py_ssize_t new = log.count - log.reported, capacity = log.count + log.count // 4 + 40
    cdef void* matches = NULL
    log.reported = log.count
    if fetch_add(&total.count, new) + new <= total.limit and not worker.pace.stopped:
        matches = reallocate(log.matches, capacity * sizeof(Match))
        fetch_add(&worker.queries.starved, matches == NULL)
    if matches == NULL:
        fetch_add(&worker.queries.stop, 1)
        worker.pace.stopped = True
        return False
    log.matches, log.capacity = <Match*>matches, capacity
    return True


cdef inline void note(Worker* worker, Verdict verdict, Match match) noexcept nogil:
    cdef Log* log = &worker.hits if verdict == YES else &worker.doubts
    if verdict != NO and (log.count < log.capacity or grow_log(
            worker, log, &worker.queries.hits if verdict == YES else &worker.queries.doubts)):
        log.matches[log.count] = match
        log.count += 1


@cython.final
@cython.internal
@cython.no_gc
cdef class Search:
    cdef Queries queries
    cdef Worker* workers
    cdef int worker_count
    cdef Scratch order
    cdef object sources  # What `queries` points into.

    def __cinit__(self, asked, reach, workers, max_hits):
        """`asked` is Shapes, or an (m, 2) array; `reach` is a number, or one for each."""
        cdef Queries* queries = &self.queries
        cdef cnp.ndarray radii = contiguous(reach, cnp.NPY_FLOAT64)
        cdef int at
        queries.count = len(asked)
        if type(asked) is Shapes:
            queries.shapes = (<Shapes>asked).items
        else:
            asked = contiguous(asked, cnp.NPY_FLOAT64)
            queries.points = <Point*>words_of(asked)
        queries.reach, queries.reach_step = <double*>words_of(radii), cnp.PyArray_SIZE(radii) != 1
        if (queries.reach_step and cnp.PyArray_SIZE(radii) != queries.count) or (
                queries.shapes == NULL and cnp.PyArray_SIZE(asked) != 2 * queries.count):
            raise ValueError("each query needs two coordinates and a distance")
        queries.hits.limit = _core.hit_limit(max_hits, sizeof(Match) + 8)
        queries.doubts.limit = max(queries.hits.limit, _core.hit_limit(None, 2 * sizeof(Match)))
        self.sources, self.worker_count = (asked, radii), _core.worker_limit(workers, queries.count)
        self.workers = <Worker*>allocate_zeros(self.worker_count * sizeof(Worker))
        if self.workers == NULL:
            raise MemoryError
        for at in range(self.worker_count):
            self.workers[at].queries, self.workers[at].pace.stop = queries, &queries.stop
        self.order = scratch(queries.count)
        queries.order, queries.mask = self.order.words, low_mask(top_bit(queries.count | 1) + 1)

    def __dealloc__(self):
        cdef int at
        for at in range(self.worker_count if self.workers != NULL else 0):
            free(self.workers[at].hits.matches)
            free(self.workers[at].doubts.matches)
        free(self.workers)

    cdef void sort(self) noexcept nogil:
        """Put the queries in Z-order, on a grid over the entries."""
        cdef const Queries* queries = &self.queries
        cdef Box box
        cdef word* keys = <word*>queries.order
        cdef Py_ssize_t at
        for at in range(queries.count):
            soft_checkpoint(at)
            box = query_box(queries, at)
            keys[at] = z_order(Point(box.west, box.south), queries.extent) & ~queries.mask | at
        sort_words(keys, queries.count)

    cdef int run(self, const List* items, Task task, Py_ssize_t chunk) except -1:
        cdef Queries* queries = &self.queries
        cdef bint brief = queries.count <= BRIEF_QUERIES
        cdef Py_ssize_t at
        queries.root, queries.extent = items.root if items.size else NULL, no_box()
        for at in range(items.root.count):
            queries.extent = united(queries.extent, box_at(boxes_in(items.root), at))
        if brief or items.size == 0:
            for at in range(queries.count):
                self.order.words[at] = at
        else:
            with nogil:
                self.sort()
        share_out(task, self.workers, queries.count, chunk, self.worker_count, brief, &queries.stop)
        return self.raise_failure()

    cdef int raise_failure(self) except -1:
        cdef const Queries* queries = &self.queries
        raise_interruption()
        if queries.starved:
            raise MemoryError
        if queries.hits.count > queries.hits.limit:
            _core.too_many_hits(queries.hits.count, queries.hits.limit, "at least ")
        if queries.doubts.count > queries.doubts.limit:
            raise ValueError(f"the query would leave over {queries.doubts.limit} pairs for GEOS to "
                             "test: query in smaller batches, or raise max_hits")
        return 0

    cdef tuple settle(self, object ask_geos):
        """The undecided pairs, as an array of Match sorted by row, and GEOS's answer for each."""
        cdef Py_ssize_t at, count = 0
        cdef const Log* log
        for at in range(self.worker_count):
            count += self.workers[at].doubts.count
        if count == 0:
            return None, None
        cdef cnp.ndarray doubts = new_matrix(count, sizeof(Match) // 8, cnp.NPY_INT64)
        count = 0
        for at in range(self.worker_count):
            log = &self.workers[at].doubts
            if log.count:
                memcpy(<Match*>words_of(doubts) + count, log.matches, log.count * sizeof(Match))
            count += log.count
        doubts = doubts[doubts[:, 0].argsort(kind="stable")]
        cdef cnp.ndarray geometries = new_vector(count, cnp.NPY_OBJECT)
        for at in range(count):
            soft_checkpoint(at)
            fill_cell(<PyObject**>words_of(geometries) + at,
                      geometry_of((<Match*>words_of(doubts))[at].shape))
        return doubts, contiguous(ask_geos(doubts[:, 0], geometries), cnp.NPY_FLOAT64)
