# Running the sweeps of kernels/sweeps.pxi: the entries of a list that match, and their sums.

cdef enum:
    SURVEY_RUNS = 48
    SURVEY_RUN = 64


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
    raise OverflowError("a sum is beyond int64; store the attribute as float64 for a rounded sum")


cdef Py_ssize_t run_sweep(Sweep* walk) except -1:
    """Returns how many it found."""
    if kernels.sweep(walk) == STOPPED:
        raise_interruption()
    return walk.found


cdef cnp.ndarray matching_ids(Sweep walk):
    """The numbers of the ids that a sweep finds, up to its limit."""
    cdef cnp.ndarray numbers = new_vector(min(run_sweep(&walk), walk.limit), cnp.NPY_INT64)
    walk.target, walk.first, walk.columns = words_of(numbers), ID, 1
    run_sweep(&walk)
    return numbers


cdef Batch matching_entries(const List* items, Where where, Py_ssize_t expected):
    """The entries that match. It takes a second try if there are more than expected."""
    cdef Sweep walk = new_sweep(items, where)
    cdef Batch entries = new_batch(expected + 1, items.order.width)
    walk.target, walk.columns, walk.limit = entries.rows.data, items.order.width, expected + 1
    entries.rows.count = run_sweep(&walk)
    if entries.rows.count <= expected:
        return entries
    walk = new_sweep(items, where)
    return matching_entries(items, where, run_sweep(&walk))


cdef struct Survey:
    double share  # Of the entries, that match.
    bint patchy  # Whether they are all but absent from some regions.


cdef Survey survey_matches(const List* items, Where where) noexcept:
    """Estimate from evenly spaced runs of entries. O(log n)."""
    cdef Sweep walk = new_sweep(items, where)
    cdef Py_ssize_t run, matches = 0, tested = 0, empty = 0
    cdef Py_ssize_t runs = min(items.size // SURVEY_RUN + 1, SURVEY_RUNS)
    walk.interrupted = NULL
    for run in range(runs):
        walk.start = run * (items.size // runs)
        walk.stop = min(walk.start + SURVEY_RUN, items.size)
        kernels.sweep(&walk)
        matches, tested = matches + walk.found, tested + walk.stop - walk.start
        empty += walk.found == 0
    return Survey(<double>matches / max(tested, 1), 8 * empty > runs)


cdef inline Py_ssize_t most_matches(const List* items, Survey survey) noexcept:
    """A number that the matches seldom pass. Memory that no row reaches is never touched."""
    return min(<Py_ssize_t>((1.25 * survey.share + 0.04) * items.size), items.size)


cdef int load_subset(List* subset, const List* like, Batch entries) except -1:
    """Make a list of entries read from `like`, in place of `subset`, which may be all zeros."""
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
