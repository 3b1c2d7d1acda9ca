# The order of equal values whose ids are str.


cdef int compare_named(const Order* order, const word* a, Py_ssize_t stride,
                       const word* b) noexcept nogil:
    """Order ids by their names, which are in the list at order.context."""
    cdef int64_t one = a[ID * stride], other = b[ID]
    if one == other or is_bound(one) or is_bound(other):
        return compare_ints(one, other)
    return compare_strs(name_at(order, one), name_at(order, other)) or compare_ints(one, other)


cdef void refine_named(const Order* order, const Rows* rows, const word* picks, Py_ssize_t count,
                       word* keys) noexcept nogil:
    cdef int64_t first = visit(rows, picks, 0, count)[ID]
    cdef Py_ssize_t at, place, skip = PY_SSIZE_T_MAX
    cdef PyObject* name
    cdef int bits = 9
    if is_bound(first):  # Then so are the rest.
        refine_by_id(order, rows, picks, count, keys)
        return
    for at in range(count):
        keys[at] = <word>name_at(order, visit(rows, picks, at, count)[ID])
        prefetch_name(<PyObject*>keys[at])
    for at in range(count):
        name = <PyObject*>keys[at]
        prefetch_name(<PyObject*>keys[min(at + 16, count - 1)])
        skip = min(skip, shared_letters(name, <PyObject*>keys[0]))
        bits = bits if is_narrow(name) else 21
    for at in range(count):
        name, keys[at] = <PyObject*>keys[at], 0
        prefetch_name(<PyObject*>keys[min(at + 16, count - 1)])
        for place in range(skip, skip + 63 // bits):
            keys[at] = keys[at] << bits | letter_at(name, place)


cdef inline bint is_bound(int64_t number) noexcept nogil:
    """A bound has no name, but a number below or above all that have."""
    return number == no_id() or number == INT64_MAX


cdef inline PyObject* name_at(const Order* order, int64_t number) noexcept nogil:
    return list_item(<PyObject*>order.context, number)
