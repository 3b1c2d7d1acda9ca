# The order of equal values whose ids are str.


cdef int compare_named(const Order* order, const word* a, Py_ssize_t stride,
                       const word* b) noexcept nogil:
    """Order ids by their names, which are in the list at order.context."""
    cdef int64_t one = a[ID * stride], other = b[ID]
    if one == other or is_bound(one) or is_bound(other):
        return compare_ints(one, other)
    return compare_strs(name_at(order, one), name_at(order, other)) or compare_ints(one, other)


cdef void refine_named(const Order* order, const Rows* rows, const word* permutation,
                       Py_ssize_t count, word* keys) noexcept nogil:
    cdef Py_ssize_t at, skip = PY_SSIZE_T_MAX
    cdef PyObject* name
    cdef bint narrow = True
    for at in range(count):
        keys[at] = visit_row(rows, permutation, at, count)[ID]
    for at in range(count):
        soft_checkpoint(at)
        keys[at] = <word>name_at(order, keys[at])
        prefetch_name(<PyObject*>keys[at])
    for at in range(count):
        soft_checkpoint(at)
        name = <PyObject*>keys[at]
        prefetch_name(<PyObject*>keys[ahead_near(at, count)])
        skip = min(skip, shared_letters(name, <PyObject*>keys[0]))
        narrow &= is_narrow(name)
    for at in range(count):
        soft_checkpoint(at)
        name = <PyObject*>keys[at]
        prefetch_name(<PyObject*>keys[ahead_near(at, count)])
        if narrow:
            keys[at] = counted_head(letters_of(name), skip)
        else:
            keys[at] = (<word>letter_at(name, skip) << 42 | <word>letter_at(name, skip + 1) << 21
                        | letter_at(name, skip + 2))


cdef inline bint is_bound(int64_t number) noexcept nogil:
    """A bound has no name, but a number below or above all that have."""
    return number == no_id() or number == INT64_MAX


cdef inline PyObject* name_at(const Order* order, int64_t number) noexcept nogil:
    return name_in_list(order.context, number)
