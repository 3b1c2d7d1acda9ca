# Pairs of points within a distance: each point asks for its neighbours with a higher id.


cdef object find_pairs(PointTable table, object radius, bint vectors, object among, object workers,
                       object max_hits):
    cdef Search subset = new_search(new_batch(0, table._width()), False, workers, max_hits)
    cdef const List* points = &table.items
    cdef cnp.ndarray numbers, ids
    cdef Search search
    table._require_metric()
    if vectors and table.space.metric == SPHERE:
        raise ValueError("there are no vectors between places on the globe")
    if radius is None or is_batch(radius):
        raise TypeError(f"radius must be one number, not {kind_of(radius)}")
    subset.set_reach(radius, "radius")
    subset.set_filters(None, among)
    workers = worker_limit(workers, MAX_WORKERS)
    lock(table, READ, False)
    try:
        if among is not None:
            numbers = table._numbers(subset.among, False)
            distinct_ids(words_of(numbers), len(numbers),
                         survey_ids(words_of(numbers), len(numbers)))
            table._load_subset(&subset.subset, numbers)
            points = &subset.subset
        numbers = new_vector(points.size, cnp.NPY_INT64)
        search = new_search(as_queries(points, words_of(numbers)), False, workers, subset.max_hits)
        search.set_reach(subset.one_reach, "radius")
        search.crew.job.points, search.crew.job.space = points, &table.space
        search.crew.job.queries = search.queries.rows
        search.crew.job.above, search.crew.job.filtered = <int64_t*>words_of(numbers), True
        search.find_hits(DISTANCES)
        search.free_hits()
        ids = pair_up(words_of(numbers), search, table.names)
        steps = steps_between(table, ids) if vectors else None
        public = table._public_ids(ids)
    finally:
        unlock(table)
    return pairs_type(public, search.distances, steps)


cdef Batch as_queries(const List* points, word* ids):
    """A list's points as queries, in its order; their ids go to `ids`."""
    cdef Batch queries = new_batch(points.size, points.order.width)
    cdef Py_ssize_t number
    queries.rows.count, queries.rows.mask = 0, ~(<word>0)
    keep_others(points, &queries.rows, NULL, IdRange(0, -1, False))
    for number in range(points.size):
        ids[number] = queries.row(number)[ID]
        queries.rows.picks[number] = queries.row(number)[ID] = number
    return queries


cdef cnp.ndarray pair_up(const word* askers, Search search, Names names):
    cdef cnp.ndarray pairs = new_matrix(search.ids.shape[0], 2, cnp.NPY_INT64)
    cdef word* cells = words_of(pairs)
    cdef const word* offsets = words_of(search.offsets)
    cdef const word* hits = words_of(search.ids)
    cdef Py_ssize_t number, at
    for number in range(search.count):
        for at in range(<Py_ssize_t>offsets[number], <Py_ssize_t>offsets[number + 1]):
            cells[2 * at], cells[2 * at + 1] = askers[number], hits[at]
    if names is not None:
        for at in range(pairs.shape[0]):
            if PyUnicode_Compare(names.names[cells[2 * at]], names.names[cells[2 * at + 1]]) > 0:
                cells[2 * at], cells[2 * at + 1] = cells[2 * at + 1], cells[2 * at]
    return pairs


cdef cnp.ndarray steps_between(PointTable table, cnp.ndarray pairs):
    cdef Py_ssize_t at, count = pairs.shape[0]
    cdef int axis, dims = table.given_count
    cdef cnp.ndarray steps = new_matrix(count, dims, cnp.NPY_FLOAT64)
    cdef double* step = <double*>words_of(steps)
    cdef const word* ids = words_of(pairs)
    cdef word ends[2][MAX_WIDTH]
    cdef double period, x
    table._index_ids()
    for at in range(count):
        prefetch_id(&table.by_id, ids[2 * min(at + 16, count - 1) + 1])
        copy_words(ends[0] + table.given, find_id(&table.by_id, ids[2 * at]), dims)
        copy_words(ends[1] + table.given, find_id(&table.by_id, ids[2 * at + 1]), dims)
        if table.space.periodic:
            kernels.embed(&table.space, ends[0], 2, MAX_WIDTH)
        for axis in range(dims):
            x = float_of(ends[1][VALUES + axis]) - float_of(ends[0][VALUES + axis])
            period = table.space.period[axis]
            step[at * dims + axis] = x - copysign(period, x) if 2 * fabs(x) > period else x
    return steps
