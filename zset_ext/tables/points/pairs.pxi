# Pairs of points within a distance: each point asks for its neighbours later in the list.


cdef object limit_of_ids(ArrayTable table):
    """One more than the largest int or uint64 id in a table of points; None for other kinds."""
    cdef const Block* root = table.items.root
    cdef const word* ids = column(root, table.order.width + GREATEST_ID if root.level else ID)
    cdef int64_t greatest = survey_ids(ids, root.count).greatest
    if table.id_kind == UINT_IDS:
        return <word>greatest ^ SIGN  # An id is stored as one more, with its top bit flipped.
    return <word>max(greatest, -1) + 1 if table.id_kind <= INT_IDS else None


cdef object find_pairs(ArrayTable table, const Space* space, object radius, bint vectors,
                       object among, object workers, object max_hits):
    # The number of queries is known only under the lock, so this holds the arguments until then.
    cdef Search options = new_search(new_batch(0, 2), False, workers, max_hits,
                                     24 + 8 * space.dims * vectors)
    cdef const List* points = &table.items
    cdef cnp.ndarray numbers, ids
    cdef Search search
    if space.metric == NO_METRIC:
        refuse_distances()
    if vectors and space.metric == SPHERE:
        raise ValueError("there are no vectors between places on the globe")
    if radius is None or is_batch(radius):
        raise TypeError(f"radius must be one number, not {type_name(radius)}")
    options.set_reach(radius, "radius")
    options.set_filters(None, among)
    workers = worker_limit(workers, MAX_WORKERS)
    read_lock_for(table, BY_ID if among is not None else ID_TABLE if vectors else 0)
    try:
        if among is not None:
            numbers = table._numbers(options.among, False)
            distinct_ids(words_of(numbers), len(numbers),
                         survey_ids(words_of(numbers), len(numbers)))
            options.index_subset(table, numbers)
            points = &options.subset
        numbers = new_vector(points.size, cnp.NPY_INT64)
        read_column(points, 0, points.size, ID, words_of(numbers), 1)
        search = new_search(new_batch(0, 2), False, workers, options.run.max_hits, 0, points.size)
        search.set_reach(options.one_reach, "radius")
        search.run.job.points, search.run.job.space = points, space
        search.run.job.queries.count, search.run.job.onward = points.size, True
        search.find_hits(DISTANCES)
        search.free_hits()
        ids = pair_up(<int64_t*>words_of(numbers), search, table.names)
        steps = pair_vectors(table, space, ids) if vectors else None
        search.ids = None
        public, id_limit = table._public_ids(ids), limit_of_ids(table)
    finally:
        unlock(table)
    return pairs_type(public, search.distances, steps, id_limit)


cdef cnp.ndarray pair_up(const int64_t* query_ids, Search search, Names names):
    """Each hit beside the id of the point that found it, the lower id first."""
    cdef cnp.ndarray pairs = new_matrix(search.ids.shape[0], 2, cnp.NPY_INT64)
    cdef int64_t* cells = <int64_t*>words_of(pairs)
    cdef const int64_t* offsets = <int64_t*>words_of(search.offsets)
    cdef const int64_t* hits = <int64_t*>words_of(search.ids)
    cdef Py_ssize_t number, at, count = pairs.shape[0]
    cdef PyObject** texts
    for number in range(search.count):
        checkpoint(number)
        for at in range(offsets[number], offsets[number + 1]):
            checkpoint(at)
            cells[2 * at] = min(query_ids[number], hits[at])
            cells[2 * at + 1] = max(query_ids[number], hits[at])
    if names is not None:
        texts = PySequence_Fast_ITEMS(names.names)
        for at in range(0, 2 * count, 2):
            checkpoint(at // 2)
            for number in range(2):
                prefetch(texts + <uint32_t>cells[min(at + 48, 2 * count - 2) + number])
                prefetch_name(texts[<uint32_t>cells[min(at + 24, 2 * count - 2) + number]])
            if compare_strs(texts[<uint32_t>cells[at]], texts[<uint32_t>cells[at + 1]]) > 0:
                cells[at], cells[at + 1] = cells[at + 1], cells[at]
    return pairs


cdef cnp.ndarray pair_vectors(ArrayTable table, const Space* space, cnp.ndarray pairs):
    """From the first point of each pair to the second, or to its nearest image."""
    cdef Py_ssize_t at, count = pairs.shape[0]
    cdef int axis, dims = table.given_count
    cdef cnp.ndarray steps = new_matrix(count, dims, cnp.NPY_FLOAT64)
    cdef double* step = <double*>words_of(steps)
    cdef const word* ids = words_of(pairs)
    cdef word ends[2][MAX_WIDTH]
    cdef double period, x
    for at in range(count):
        checkpoint(at)
        prefetch_id(&table.by_id, ids[2 * ahead_near(at, count) + 1])
        copy_words(ends[0] + table.given, find_id(&table.by_id, ids[2 * at]), dims)
        copy_words(ends[1] + table.given, find_id(&table.by_id, ids[2 * at + 1]), dims)
        if space.periodic:
            kernels.embed(space, ends[0], 2, MAX_WIDTH)
        for axis in range(dims):
            x = float_of(ends[1][VALUES + axis]) - float_of(ends[0][VALUES + axis])
            period = space.period[axis]
            step[at * dims + axis] = x - copysign(period, x) if 2 * fabs(x) > period else x
    return steps
