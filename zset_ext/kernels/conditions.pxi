# Testing attributes: the entries of a leaf, or the least and greatest below each link of a block.

cdef enum:
    FEW_INTERVALS = 12  # Up to this many, a cell is compared with each; with more, it is bisected.


cdef inline bint is_at_most(word a, word b, bint is_float) noexcept nogil:
    return float_of(a) <= float_of(b) if is_float else <int64_t>a <= <int64_t>b


cdef inline word cells_between(word least, const word* above, const word* below, word greatest,
                               int count, bint is_float) noexcept nogil:
    """The slots at which least <= above and below <= greatest, and maybe some past `count`."""
    cdef vec low = splat_int(least), high = splat_int(greatest)
    cdef unsigned bits
    cdef word marks = 0
    cdef int eighth, part, at
    for eighth in range(LEAF_SLOTS // 8):
        if 8 * eighth >= count:
            break
        for part in range(8 // LANES):
            at = 8 * eighth + part * LANES
            if is_float:
                bits = at_most(low, vload(above + at)) & at_most(vload(below + at), high)
            else:
                bits = first_lanes(LANES) ^ (ints_above(low, vload(above + at))
                                             | ints_above(vload(below + at), high))
            marks |= <word>bits << at
    return marks


cdef word bisect_intervals(const Condition* condition, const word* above, const word* below,
                           word slots) noexcept nogil:
    """As `in_intervals`, for many. Only the last that starts at or before `above` can serve."""
    cdef const word* bounds
    cdef Py_ssize_t left, half
    cdef bint is_float = condition.is_float
    cdef word marks = 0
    cdef int slot
    while slots:
        slot, bounds, left = low_bit(slots), condition.bounds, condition.count
        slots &= slots - 1
        while left > 1:
            half = left >> 1
            bounds += 2 * half * is_at_most(bounds[2 * half], above[slot], is_float)
            left -= half
        marks |= <word>(is_at_most(bounds[0], above[slot], is_float)
                        & is_at_most(below[slot], bounds[1], is_float)) << slot
    return marks


cdef inline word in_intervals(const Condition* condition, Py_ssize_t number, const word* above,
                              const word* below, word slots) noexcept nogil:
    """Of some slots, those for which an interval has least <= above and below <= greatest."""
    cdef const word* bounds = condition.bounds + number * condition.step
    cdef int count = top_bit(slots) + 1
    cdef word marks = 0
    cdef Py_ssize_t at
    if unlikely(condition.count > FEW_INTERVALS):
        return bisect_intervals(condition, above, below, slots)
    for at in range(condition.count):
        if condition.is_float:
            marks |= cells_between(bounds[2 * at], above, below, bounds[2 * at + 1], count, True)
        else:
            marks |= cells_between(bounds[2 * at], above, below, bounds[2 * at + 1], count, False)
    return marks & slots


cdef word entries_matching(const Where* where, Py_ssize_t number, const word* ids,
                           Py_ssize_t stride, word marks) noexcept nogil:
    """Of the marked entries of a leaf whose columns lie `stride` apart, those that match."""
    cdef const Condition* condition = where.conditions
    cdef const word* cells
    cdef word inside
    while marks and condition < where.conditions + where.count:
        cells = ids + (condition.column - ID) * stride
        inside = in_intervals(condition, number, cells, cells, marks)
        marks = marks ^ inside if condition.negated else inside
        condition += 1
    return marks


cdef unsigned links_matching(const Where* where, Py_ssize_t number, const Block* inner, int width,
                             unsigned slots, bint wholly) noexcept nogil:
    """Of some links, those below which an entry may match or, if `wholly`, all surely do."""
    cdef const Condition* condition = where.conditions
    cdef const word* least
    cdef unsigned inside
    cdef bint held
    while slots and condition < where.conditions + where.count:
        least = links(inner, width, summary_column(condition.column))
        held = wholly != condition.negated  # Whether to ask if an interval holds, or only meets.
        inside = in_intervals(condition, number, least + INNER_SLOTS * (not held),
                              least + INNER_SLOTS * held, slots)
        slots = slots ^ inside if condition.negated else inside
        condition += 1
    return slots


cdef inline bint is_shared(const Where* where) noexcept nogil:
    """Whether conditions, of which there are some, are the same for all the queries."""
    return where.conditions[where.count - 1].step == 0


cdef inline bint filters_ids(const Job* job) noexcept nogil:
    return job.exclude != NULL or job.among != NULL
