# DBSCAN: three passes of the self-join, and then labels in order of id.


cdef inline PyObject* name_of_row(const Order* order, const word* row) noexcept nogil:
    return (<PyObject**>order.context)[<uint32_t>row[ID]]


cdef int compare_names(const Order* order, const word* a, Py_ssize_t stride,
                       const word* b) noexcept nogil:
    return compare_strs(name_of_row(order, a), name_of_row(order, b))


cdef void refine_names(const Order* order, const Rows* rows, const word* permutation,
                       Py_ssize_t count, word* keys) noexcept nogil:
    """A key is the three letters after those that all the names share."""
    cdef PyObject* first = name_of_row(order, visit_row(rows, permutation, 0, count))
    cdef PyObject* name
    cdef Py_ssize_t at, shared = str_length(first)
    for at in range(count):
        name = name_of_row(order, visit_row(rows, permutation, at, count))
        shared = min(shared, shared_letters(first, name))
    for at in range(count):
        name = name_of_row(order, visit_row(rows, permutation, at, count))
        keys[at] = (<word>letter_at(name, shared) << 42 | <word>letter_at(name, shared + 1) << 21
                    | letter_at(name, shared + 2))


cdef Batch sorted_by_id(SelfJoin self_join, Names names):
    """A row for each rank, with its id's number, in order of id; str ids as Python sorts them."""
    cdef Order order = pair_order
    if names is not None:
        order = Order(3, 0, 0, 0, PySequence_Fast_ITEMS(names.names), compare_names, refine_names,
                      NULL, NULL, NULL, NULL, 0, 0, 0, NULL)
    cdef Batch rows = new_batch(self_join.points.size, order.width)
    cdef Py_ssize_t rank
    read_column(self_join.points, 0, rows.rows.count, ID, rows.rows.data + ID, order.width)
    for rank in range(rows.rows.count):
        checkpoint(rank)
        rows.row(rank)[HEAD] = flip_sign(rows.row(rank)[ID]) if names is None else 0
    rows.sort(&order, False)
    return rows


cdef tuple label_points(const Join* join, const Rows* by_id):
    """The numbers of the ids, their labels, and the mask of core points."""
    cdef cnp.ndarray numbers = new_vector(by_id.count, cnp.NPY_INT64)
    cdef cnp.ndarray labels = new_vector(by_id.count, cnp.NPY_INT64)
    cdef cnp.ndarray core = new_vector(by_id.count, cnp.NPY_BOOL)
    cdef int64_t* label_list = <int64_t*>words_of(labels)
    cdef int64_t* parents = join.parents
    cdef int64_t* roots = join.skips  # By rank: the root of its cluster, or -1.
    cdef Py_ssize_t at, rank, count = 0, clusters = 0
    for rank in range(by_id.count):
        checkpoint(rank)
        if parents[rank] >= 0:
            roots[rank] = rank if parents[rank] == rank else roots[parents[rank]]
    for rank in range(by_id.count):
        checkpoint(rank)
        if parents[rank] < 0:
            roots[rank] = roots[roots[rank]] if parents[rank] == BORDER and roots[rank] >= 0 else -1
        else:
            parents[rank] = INT64_MAX  # A root's place will hold its cluster's label.
    for at in range(by_id.count):
        checkpoint(at)
        rank = by_id.permutation[at] & by_id.mask
        if parents[rank] != LEFT_OUT:
            words_of(numbers)[count] = sorted_row(by_id, at)[ID]
            (<char*>words_of(core))[count], label_list[count] = parents[rank] >= 0, roots[rank]
            count += 1
            if parents[rank] >= 0 and parents[roots[rank]] == INT64_MAX:
                parents[roots[rank]] = clusters
                clusters += 1
    for at in range(count):
        checkpoint(at)
        label_list[at] = -1 if label_list[at] < 0 else parents[label_list[at]]
    return numbers[:count], labels[:count], core[:count]


cdef object find_clusters(ArrayTable table, const Space* space, object radius, object min_points,
                          object among, object where, object workers):
    cdef SelfJoin self_join = new_join(table, space, among, where, workers, PY_SSIZE_T_MAX)
    cdef Join* join = &self_join.run.join
    cdef double reach = one_radius(radius)
    cdef Scratch memory
    cdef Batch by_id
    join.min_points = whole_number(min_points, "min_points", 1)
    read_lock_for(table, self_join.needs())
    try:
        self_join.attach(table)
        self_join.set_radius(reach, NEAREST_IMAGE)
        memory = scratch(2 * self_join.points.size + 8)  # Kernels read a vector past the parents.
        join.parents = <int64_t*>memory.words
        join.skips = join.parents + self_join.points.size + 8
        self_join.execute(FIND_CORES)
        self_join.execute(LINK_CORES)
        self_join.execute(ATTACH_BORDERS)
        by_id = sorted_by_id(self_join, table.names)
        numbers, labels, core = label_points(join, &by_id.rows)
        ids = table._public_ids(numbers)
    finally:
        unlock(table)
    return results.Clusters(ids, labels, core)
