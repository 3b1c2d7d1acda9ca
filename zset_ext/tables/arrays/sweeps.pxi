# Running the sweeps of kernels/sweeps.pxi: the entries of a list that match, and their sums.


cdef bint is_interrupted() noexcept nogil:
    return pause_if_due()


cdef Sweep new_sweep(const List* items, Where where) noexcept nogil:
    """One that counts the matches in the whole list."""
    cdef Sweep walk
    memset(&walk, 0, sizeof(walk))
    walk.items, walk.where, walk.stop = items, where, items.size
    walk.limit, walk.interrupted = PY_SSIZE_T_MAX, is_interrupted
    return walk


cdef int refuse_overflow() except -1:
    raise OverflowError("a sum is beyond int64; for one that rounds, hold the attribute as float64")


cdef Py_ssize_t run_sweep(Sweep* walk) except -1:
    """Returns how many it found."""
    if kernels.sweep(walk) == STOPPED:
        raise_interruption()
    return walk.found


cdef Py_ssize_t count_matches(const List* items, Where where) except -1:
    cdef Sweep walk = new_sweep(items, where)
    return run_sweep(&walk)


cdef cnp.ndarray matching_ids(Sweep walk):
    """The numbers of the ids that a sweep finds, up to its limit."""
    cdef cnp.ndarray numbers = new_vector(min(run_sweep(&walk), walk.limit), cnp.NPY_INT64)
    walk.target, walk.first, walk.columns = words_of(numbers), ID, 1
    run_sweep(&walk)
    return numbers


cdef Batch matching_entries(const List* items, Where where, Py_ssize_t count):
    """`count` is from count_matches."""
    cdef Sweep walk = new_sweep(items, where)
    cdef Batch entries = new_batch(count, items.order.width)
    walk.target, walk.columns = entries.rows.data, items.order.width
    run_sweep(&walk)
    return entries


cdef int load_subset(List* subset, const List* like, Batch entries) except -1:
    """Make a list of some whole entries, in place of one that is all zeros or is its own."""
    cdef List built = built_list(like, entries)
    if subset.root != NULL:
        free_blocks(subset)
    subset[0] = built
    return 0


cdef Attribute summed_attribute(ArrayTable table, object name):
    cdef Attribute attribute = attribute_named(table.attributes, name)
    if not attribute.is_summed:
        raise TypeError(
            f"{attribute.title} holds {'labels' if attribute.codec is None else 'times'}"
            ", which have no sum")
    return attribute


cdef Summand summand_of(const List* items, Attribute attribute) noexcept:
    cdef word two[2]
    if attribute.is_float:
        return Summand(attribute.column, FLOAT_ADDENDS)
    if attribute.codec.scale.bias == 0:
        return Summand(attribute.column, UNSIGNED_ADDENDS)
    if items.size:
        extremes_of(items.order, items.root, attribute.column, two)
        if max(-<double><int64_t>two[0], <double><int64_t>two[1]) * items.size > 9e18:
            return Summand(attribute.column, LARGE_ADDENDS)
    return Summand(attribute.column, SMALL_ADDENDS)


cdef object public_sums(Attribute attribute, cnp.ndarray cells, bint single):
    sums = attribute.sums(cells)
    if sums.dtype.kind == "m" and np.isnat(sums).any():
        refuse_overflow()
    if not single:
        return sums
    return sums[0] if sums.dtype.kind == "m" else sums.item()
