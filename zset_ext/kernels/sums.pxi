# Adding up an attribute over marked entries and whole links.

cdef struct Total:
    # Entries go to 8 lanes, however wide a vector is, so that every build rounds alike.
    double lanes[8]
    double by_level[8]  # Links' floats. Only within a level is their order the same in any group.
    wide ints


cdef inline void start_total(Total* total) noexcept nogil:
    memset(total, 0, sizeof(Total))


cdef inline void add_lanes(Total* total, const word* cells, word marks, int count,
                           bint is_float) noexcept nogil:
    cdef vec lanes[8]
    cdef vec some
    cdef int eighth, part, at
    for part in range(8 // LANES):
        lanes[part] = vload(total.lanes + part * LANES)
    for eighth in range(LEAF_SLOTS // 8):
        if 8 * eighth >= count:
            break
        for part in range(8 // LANES):
            at = 8 * eighth + part * LANES
            some = choose(marks >> at, vload(cells + at), splat(0))
            lanes[part] = lanes[part] + some if is_float else add_ints(lanes[part], some)
    for part in range(8 // LANES):
        vstore(total.lanes + part * LANES, lanes[part])


cdef inline void add_entries(Total* total, Addend kind, const word* cells, word marks,
                             int count) noexcept nogil:
    """Add the marked cells of a leaf's column, of which `count` or more can be read."""
    if kind == FLOAT_ADDENDS:
        add_lanes(total, cells, marks, count, True)
    elif kind == SMALL_ADDENDS:
        add_lanes(total, cells, marks, count, False)
    else:
        while marks:
            total.ints += <int64_t>cells[low_bit(marks)]
            marks &= marks - 1


cdef inline const word* link_sums(const Order* order, const Block* inner,
                                  Summand summand) noexcept nogil:
    return links(inner, order.width, sum_column(order, summand.column))


cdef inline void add_link(Total* total, Addend kind, const word* link_sum,
                          int level) noexcept nogil:
    if kind == FLOAT_ADDENDS:
        total.by_level[(level - 1) % 8] += float_of(link_sum[0])
    else:
        total.ints += int_sum(link_sum)


cdef bint finish_totals(const Total* totals, int parts, Py_ssize_t count, Addend kind,
                        word* result) noexcept nogil:
    """Write the sum of `count` entries, which some totals share. False if int64 cannot hold it."""
    cdef const double* lanes
    cdef double floats = 0
    cdef wide ints = 0
    cdef int part, lane
    for part in range(parts):
        lanes = &totals[part].lanes[0]
        if kind == FLOAT_ADDENDS:
            floats += ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + (
                (lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
            for lane in range(8):
                floats += totals[part].by_level[lane]
            continue
        ints += totals[part].ints
        for lane in range(8):
            ints += <int64_t>bits_of(lanes[lane])
    if kind == UNSIGNED_ADDENDS:
        ints += <wide>count << 63
    result[0] = bits_of(floats) if kind == FLOAT_ADDENDS else <word>ints
    return ints == <int64_t>ints
