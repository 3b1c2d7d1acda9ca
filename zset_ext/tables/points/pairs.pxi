# Pairs of points within a distance: their list, and their counts by distance.


cdef object limit_of_ids(ArrayTable table):
    """One more than the largest int or uint64 id in a table of points; None for other kinds."""
    cdef const Block* root = table.items.root
    cdef const word* ids = column(root, table.order.width + GREATEST_ID if root.level else ID)
    cdef int64_t greatest = survey_ids(ids, root.count).greatest
    if table.id_kind == UINT_IDS:
        return <word>greatest ^ SIGN  # An id is stored as one more, with its top bit flipped.
    return <word>max(greatest, -1) + 1 if table.id_kind <= INT_IDS else None


cdef object find_pairs(ArrayTable table, const Space* space, object radius, bint vectors,
                       bint shifts, object images, object among, object where, object workers,
                       object max_hits):
    """`radius` may be the name of the attribute that is each point's own."""
    cdef SelfJoin self_join = new_join(table, space, among, where, workers, hit_limit(
        max_hits, 24 + 8 * space.dims * (<int>vectors + <int>shifts)))
    if (vectors or shifts) and space.metric == SPHERE:
        raise ValueError(f"{'vectors' if vectors else 'shifts'}=True needs a SpatialIndex: there "
                         "are none between places on the globe")
    cdef Images which = to_images(images)
    cdef double reach = 0
    if isinstance(radius, str) and (table.attributes is not None or radius.isidentifier()):
        self_join.size = attribute_named(table.attributes, radius)
        if self_join.size.codec is None or self_join.size.codec.scale.family != NUMBERS:
            raise TypeError(f"{self_join.size.title} must hold numbers to be a radius")
    else:
        reach = one_radius(radius)
    read_lock_for(table, self_join.needs())
    try:
        self_join.attach(table)
        if self_join.size is None:
            self_join.set_radius(reach, which)
        else:
            self_join.set_sizes(which)
        ids, distances, steps, cells = list_pairs(self_join, vectors, shifts)
        if table.names is not None:
            order_by_name(&self_join.run.join, len(ids), table.names)
        public, id_limit = table._public_ids(ids), limit_of_ids(table)
    finally:
        unlock(table)
    return pairs_type(public, distances, steps, id_limit, cells)


cdef tuple list_pairs(SelfJoin self_join, bint vectors, bint shifts):
    """Count each leaf's pairs, and then write them in place: ids, distances, vectors, shifts."""
    cdef Join* join = &self_join.run.join
    cdef Scratch by_leaf = scratch(2 * self_join.leaf_count + 1), wraps
    cdef Scratch meetings = scratch(self_join.leaf_count * KEPT_MEETINGS * sizeof(Meeting) // 8)
    cdef cnp.ndarray ids, distances, steps = None, cells = None
    join.meetings, join.meeting_counts = <Meeting*>meetings.words, <int64_t*>by_leaf.words
    join.offsets = join.meeting_counts + self_join.leaf_count
    self_join.execute(COUNT_PAIRS)
    cdef Py_ssize_t total = accumulate(join.offsets, self_join.leaf_count)
    if total > self_join.run.max_hits:
        refuse_hits(total, self_join.run.max_hits)
    ids, distances = new_matrix(total, 2, cnp.NPY_INT64), new_vector(total, cnp.NPY_FLOAT64)
    join.ids, join.distances = <int64_t*>words_of(ids), <double*>words_of(distances)
    if vectors:
        steps = new_matrix(total, join.space.dims, cnp.NPY_FLOAT64)
        join.vectors = <double*>words_of(steps)
    if shifts:
        cells = np.zeros((total, join.space.dims), np.int64)
    if shifts and join.space.lattice != NULL:
        wraps = count_wraps(self_join)
        join.shifts, join.wraps = <int64_t*>words_of(cells), <int64_t*>wraps.words
    self_join.execute(LIST_PAIRS)
    return ids, distances, steps, cells


cdef Scratch count_wraps(SelfJoin self_join):
    """For each point, the rows of the cell that lead from it as wrapped to it as given."""
    cdef const Join* join = &self_join.run.join
    cdef const Lattice* lattice = join.space.lattice
    cdef int slot, row, axis, dims = join.space.dims
    cdef Scratch memory = scratch(self_join.points.size * dims)
    cdef int64_t* wraps = <int64_t*>memory.words
    cdef const Block* leaf
    cdef double step[MAX_AXES]
    cdef double cells
    cdef Py_ssize_t number
    for number in range(self_join.leaf_count):
        checkpoint(number)
        leaf = join.leaves[number].block
        memset(wraps, 0, 8 * dims * leaf.count)
        for slot in range(leaf.count):
            cells = 0
            for axis in range(dims):
                step[axis] = (float_of(column(leaf, VALUES + dims + axis)[slot])
                              - float_of(column(leaf, VALUES + axis)[slot]))
                cells += fabs(step[axis])
            for row in range(lattice.rank if cells else 0):
                cells = 0
                for axis in range(dims):
                    cells += step[axis] * lattice.dual[row][axis]
                if not fabs(cells) < 1e14:
                    raise ValueError("a point lies over 1e14 cells away, too far for exact shifts")
                for axis in range(dims):
                    wraps[axis] += <int64_t>(cells + copysign(0.5, cells)) * lattice.rows[row][axis]
            wraps += dims
    return memory


cdef int order_by_name(const Join* join, Py_ssize_t count, Names names) except -1:
    """Turn round each pair whose second str id sorts before its first."""
    cdef PyObject** texts = PySequence_Fast_ITEMS(names.names)
    cdef int64_t* ids = join.ids
    cdef Py_ssize_t pair, at, dims = join.space.dims
    for pair in range(count):
        checkpoint(pair)
        for at in range(2):
            prefetch(texts + <uint32_t>ids[2 * ahead_mid(pair, count) + at])
            prefetch_name(texts[<uint32_t>ids[2 * ahead_near(pair, count) + at]])
        if compare_strs(texts[<uint32_t>ids[2 * pair]], texts[<uint32_t>ids[2 * pair + 1]]) > 0:
            ids[2 * pair], ids[2 * pair + 1] = ids[2 * pair + 1], ids[2 * pair]
            for at in range(pair * dims, (pair + 1) * dims):
                if join.vectors != NULL:
                    join.vectors[at] = 0.0 - join.vectors[at]
                if join.shifts != NULL:
                    join.shifts[at] = -join.shifts[at]
    return 0


cdef object count_pairs(ArrayTable table, const Space* space, object distances, object images,
                        object among, object where, object workers):
    cdef SelfJoin self_join = new_join(table, space, among, where, workers, hit_limit(None, 24))
    cdef Images which = to_images(images)
    if distances is None:
        raise TypeError("distances must be one number or a row of them, not None")
    cdef cnp.ndarray radii = to_floats(distances, "distances", DOWN)
    if radii.ndim > 1:
        raise ValueError(f"distances must be one number or a row of them, not of shape "
                         f"{np.shape(radii)}")
    cdef bint single = radii.ndim == 0
    cdef Py_ssize_t at, bins = cnp.PyArray_SIZE(radii)
    radii = to_radii(radii.reshape(-1), "distances", bins)
    cdef const double* reach = <double*>words_of(radii)
    cdef Scratch memory = scratch(bins + BINS_AT_ONCE)
    cdef double* edges = <double*>memory.words
    for at in range(bins):
        checkpoint(at)
        if at and reach[at] < reach[at - 1]:
            raise ValueError(f"distances must be in increasing order, but {reach[at]} follows "
                             f"{reach[at - 1]}")
        edges[at] = nextafter(kernels.largest_key(space.metric, reach[at]), INFINITY)
    for at in range(BINS_AT_ONCE):
        edges[bins + at] = INFINITY
    self_join.run.join.edges, self_join.run.join.bins = edges, bins
    read_lock_for(table, self_join.needs())
    try:
        self_join.attach(table)
        self_join.set_radius(reach[bins - 1] if bins else 0, which)
        counts = count_by_bin(self_join, bins)
    finally:
        unlock(table)
    return counts.item() if single else counts


cdef cnp.ndarray count_by_bin(SelfJoin self_join, Py_ssize_t bins):
    """The number of pairs in each bin or a lower one."""
    cdef cnp.ndarray counts = np.zeros(bins, np.int64)
    cdef cnp.ndarray by_worker = np.zeros((self_join.workers, bins + 16), np.int64)
    cdef Py_ssize_t at, total
    cdef Walk* walk
    cdef int worker, lane
    for worker in range(self_join.workers):
        walk = walk_of(&self_join.run, worker)
        walk.bin_counts = <int64_t*>words_of(by_worker) + worker * (bins + 16)
        memset(walk.tallies, 0, sizeof(walk.tallies))
    if bins:
        self_join.execute(BIN_PAIRS)
    for worker in range(self_join.workers):
        walk, total = walk_of(&self_join.run, worker), 0
        for at in range(bins):
            checkpoint(at)
            total += walk.bin_counts[at]
            words_of(counts)[at] += total
            for lane in range(8 if bins <= FEW_BINS else 0):
                words_of(counts)[at] += walk.tallies[at][lane]
    return counts
