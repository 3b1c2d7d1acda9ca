# Pairs of points within a distance: each point asks for its neighbours later in the list.


cdef object find_pairs(PointTable table, object radius, bint vectors, object among, object workers,
                       object max_hits):
    cdef Search subset = new_search(new_batch(0, table._point_codec().width), False, workers,
                                    max_hits)
    cdef const List* points = &table.items
    cdef cnp.ndarray numbers, ids
    cdef Search search
    if table.space.metric == NO_METRIC:
        refuse_distances()
    if vectors and table.space.metric == SPHERE:
        raise ValueError("there are no vectors between places on the globe")
    if radius is None or is_batch(radius):
        raise TypeError(f"radius must be one number, not {type_name(radius)}")
    subset.set_reach(radius, "radius")
    subset.set_filters(None, among)
    workers = worker_limit(workers, MAX_WORKERS)
    read_lock_for(table, BY_ID if among is not None else ID_TABLE if vectors else 0)
    try:
        if among is not None:
            numbers = table._numbers(subset.among, False)
            distinct_ids(words_of(numbers), len(numbers),
                         survey_ids(words_of(numbers), len(numbers)))
            table._load_subset(&subset.subset, numbers)
            points = &subset.subset
        numbers = new_vector(points.size, cnp.NPY_INT64)
        read_column(points, 0, points.size, ID, words_of(numbers), 1)
        search = new_search(new_batch(0, 2), False, workers, subset.max_hits, points.size)
        search.set_reach(subset.one_reach, "radius")
        search.run.job.points, search.run.job.space = points, &table.space
        search.run.job.queries.count, search.run.job.onward = points.size, True
        search.find_hits(DISTANCES)
        search.free_hits()
        ids = pair_up(<int64_t*>words_of(numbers), search, table.names)
        steps = steps_between(table, ids) if vectors else None
        public, id_limit = table._public_ids(ids), table._id_limit()
    finally:
        unlock(table)
    return pairs_type(public, search.distances, steps, id_limit)


cdef cnp.ndarray pair_up(const int64_t* askers, Search search, Names names):
    cdef cnp.ndarray pairs = new_matrix(search.ids.shape[0], 2, cnp.NPY_INT64)
    cdef int64_t* cells = <int64_t*>words_of(pairs)
    cdef const int64_t* offsets = <int64_t*>words_of(search.offsets)
    cdef const int64_t* hits = <int64_t*>words_of(search.ids)
    cdef Py_ssize_t number, at, count = pairs.shape[0]
    cdef PyObject** texts
    for number in range(search.count):
        for at in range(offsets[number], offsets[number + 1]):
            cells[2 * at] = min(askers[number], hits[at])
            cells[2 * at + 1] = max(askers[number], hits[at])
    if names is not None:
        texts = PySequence_Fast_ITEMS(names.names)
        for at in range(0, 2 * count, 2):
            for number in range(2):
                prefetch(texts + <uint32_t>cells[min(at + 48, 2 * count - 2) + number])
                prefetch_name(texts[<uint32_t>cells[min(at + 24, 2 * count - 2) + number]])
            if compare_strs(texts[<uint32_t>cells[at]], texts[<uint32_t>cells[at + 1]]) > 0:
                cells[at], cells[at + 1] = cells[at + 1], cells[at]
    return pairs


cdef cnp.ndarray steps_between(PointTable table, cnp.ndarray pairs):
    cdef Py_ssize_t at, count = pairs.shape[0]
    cdef int axis, dims = table.given_count
    cdef cnp.ndarray steps = new_matrix(count, dims, cnp.NPY_FLOAT64)
    cdef double* step = <double*>words_of(steps)
    cdef const word* ids = words_of(pairs)
    cdef word ends[2][MAX_WIDTH]
    cdef double period, x
    for at in range(count):
        prefetch_id(&table.by_id, ids[2 * ahead_near(at, count) + 1])
        copy_words(ends[0] + table.given, find_id(&table.by_id, ids[2 * at]), dims)
        copy_words(ends[1] + table.given, find_id(&table.by_id, ids[2 * at + 1]), dims)
        if table.space.periodic:
            kernels.embed(&table.space, ends[0], 2, MAX_WIDTH)
        for axis in range(dims):
            x = float_of(ends[1][VALUES + axis]) - float_of(ends[0][VALUES + axis])
            period = table.space.period[axis]
            step[at * dims + axis] = x - copysign(period, x) if 2 * fabs(x) > period else x
    return steps
