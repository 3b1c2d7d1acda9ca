# Testing one block against one query: the step that every traversal of points shares.

cdef enum Shape:
    PLAIN_BALL
    ANY_BALL
    BOX_SHAPE
    OVERLAP_SHAPE  # A box, put to entries that are boxes: their low corners, then their high ones.

cdef struct Probe:  # One query, in the form in which blocks are tested against it.
    vec at[MAX_AXES]  # A ball's centre, or a box's low corner.
    vec high[MAX_AXES]
    double bound  # A ball's greatest key.
    Py_ssize_t number
    # Once `tied`, nothing with a key from tie_key on and an id above tie_id is wanted.
    bint tied
    double tie_key
    int64_t tie_id

cdef struct Leaf:  # A leaf as its link describes it, which saves reading the leaf's header.
    const word* ids  # The columns of values follow.
    Py_ssize_t slots
    int count
    int skipped  # How many of its first entries to leave out.

cdef struct Reach:  # The last radius seen, since most batches have only one.
    double distance
    double key


cdef inline int to_high_corner(Shape shape, int dims) noexcept nogil:
    """How many columns lie between an entry's two corners. A point is both of its own."""
    return dims if shape == OVERLAP_SHAPE else 0


cdef inline double key_of_reach(const Job* job, Py_ssize_t number, Reach* last) noexcept nogil:
    cdef double distance = job.reach[number * job.reach_step]
    if distance != last.distance:
        last.distance = distance
        last.key = largest_key(job.space.metric, distance)
    return last.key


cdef inline void start_probe(Probe* probe, const word* query, int axes) noexcept nogil:
    cdef int axis
    probe.number = query[ID]
    probe.tied, probe.tie_key, probe.tie_id = False, 0, 0
    for axis in range(axes):
        probe.at[axis] = splat(float_of(query[VALUES + axis]))


cdef inline Leaf leaf_at(const Block* inner, int width, int slot) noexcept nogil:
    return Leaf(point_column(child(inner, width, slot), ID, LEAF_SLOTS), LEAF_SLOTS,
                links(inner, width, SPAN)[slot], 0)


cdef inline Leaf lone_leaf(const Block* root) noexcept nogil:
    return Leaf(column(root, ID), root.slots, root.count, 0)


cdef inline Leaf rest_of_leaf(const Block* leaf, int slot) noexcept nogil:
    """What comes after a slot. It starts on a whole vector, so that no load passes the end."""
    cdef int start = slot & -LANES
    return Leaf(column(leaf, ID) + start, leaf.slots, leaf.count - start, slot + 1 - start)


cdef inline unsigned in_box(const Probe* probe, const double* above, const double* below,
                            Py_ssize_t stride, int dims) noexcept nogil:
    """The lanes in which, on every axis, low <= above and below <= high."""
    cdef unsigned bits = (1 << LANES) - 1
    cdef int axis
    for axis in range(dims):
        bits &= at_most(probe.at[axis], vload(above + axis * stride))
        bits &= at_most(vload(below + axis * stride), probe.high[axis])
    return bits


cdef inline unsigned links_in_box(const Probe* probe, const Block* inner, int first, Extent extent,
                                  Shape shape, int dims) noexcept nogil:
    """As `test_links` for a box. `first` is the block's column of the links' first sides."""
    cdef const double* low = <const double*>links(inner, 0, first)
    cdef const double* high = low + 2 * INNER_SLOTS * to_high_corner(shape, dims)
    cdef unsigned bits = 0
    cdef int part, at
    for part in range(INNER_SLOTS // LANES):
        at = part * LANES
        if LANES < 4 and at >= inner.count:
            break
        bits |= in_box(probe, high + at + INNER_SLOTS * (extent == NEAREST_SIDE),
                       low + at + INNER_SLOTS * (extent != NEAREST_SIDE), 2 * INNER_SLOTS,
                       dims) << at
    return bits & ((1u << inner.count) - 1)


cdef inline unsigned test_links(const Job* job, const Probe* probe, const Block* inner, int width,
                                Extent extent, double* keys, Shape shape, int axes) noexcept nogil:
    """A bit for each link whose box meets the query (its nearest side) or lies in it (farthest)."""
    cdef const double* low = <const double*>links(inner, width, BOX)
    cdef unsigned bits = 0
    cdef vec gaps
    cdef int part, at
    if shape >= BOX_SHAPE:
        return links_in_box(probe, inner, width + BOX + 2 * job.space.given, extent, shape, axes)
    for part in range(INNER_SLOTS // LANES):
        at = part * LANES
        if LANES < 4 and at >= inner.count:
            break
        gaps = measure(job.space, probe.at, extent, low + at, 2 * INNER_SLOTS, axes,
                       shape == PLAIN_BALL)
        if keys != NULL:
            vstore(keys + at, gaps)
        bits |= at_most(gaps, splat(probe.bound)) << at
    return bits & ((1u << inner.count) - 1)


cdef inline unsigned lose_tie(const Probe* probe, vec keys, vec ids) noexcept nogil:
    return at_most(splat(probe.tie_key), keys) & ints_above(ids, splat_int(probe.tie_id))


cdef unsigned drop_ids_in(const Job* job, const int64_t* row, Py_ssize_t length, const word* ids,
                          unsigned bits) noexcept nogil:
    """Clear the bits of the ids that are in a long row of excluded ids."""
    cdef IdTable table = row_as_table(job, row, length)
    cdef unsigned left = bits
    while left:
        bits ^= <unsigned>(find_in_slots(&table, ids[low_bit(left)]) != NULL) << low_bit(left)
        left &= left - 1
    return bits


cdef unsigned apply_filters(const Job* job, Py_ssize_t number, HitBuffer* found,
                            const word* ids, unsigned bits) noexcept nogil:
    """Clear the bits of ids that the query may not return."""
    cdef Py_ssize_t at, length
    cdef const int64_t* excluded = excluded_row(job, number, &length)
    cdef unsigned left
    if unlikely(length > FEW_EXCLUDED):
        bits = drop_ids_in(job, excluded, length, ids, bits)
    else:
        for at in range(length):
            bits &= ~ints_equal(vload(ids), splat_int(excluded[at]))
    found.tested += count_bits(bits)
    if job.among != NULL:
        left = bits
        while left:
            bits ^= <unsigned>(not has_id(job.among, ids[low_bit(left)])) << low_bit(left)
            left &= left - 1
    return bits


cdef inline word apply_conditions(const Job* job, Py_ssize_t number, HitBuffer* found,
                                  const word* ids, Py_ssize_t stride, word marks) noexcept nogil:
    """Clear the marks of a leaf's entries whose attributes do not match."""
    if job.where.count == 0:
        return marks
    found.tested += count_bits(marks)
    return entries_matching(&job.where, number, ids, stride, marks)


cdef inline unsigned links_wanted(const Job* job, Py_ssize_t number, const Block* inner,
                                  unsigned slots, bint wholly) noexcept nogil:
    """As `links_matching`, for a job that may have no conditions."""
    if not unlikely(job.where.count):
        return slots
    return links_matching(&job.where, number, inner, job.points.order.width, slots, wholly)


cdef word filter_marks(const Job* job, Py_ssize_t number, HitBuffer* found, const word* ids,
                       word marks) noexcept nogil:
    """As `apply_conditions` and `apply_filters`, for a whole leaf."""
    cdef word kept = 0
    cdef int at = 0
    marks = apply_conditions(job, number, found, ids, LEAF_SLOTS if job.points.root.level else
                             job.points.root.slots, marks)
    if not filters_ids(job):
        return marks
    while marks:
        kept |= <word>apply_filters(job, number, found, ids + at, marks & first_lanes(LANES)) << at
        marks >>= LANES
        at += LANES
    return kept


cdef inline unsigned drop_unwanted(const Job* job, const Probe* probe, HitBuffer* found,
                                   const word* ids, vec keys, unsigned bits) noexcept nogil:
    """Clear the bits of a vector's entries that lose a tie, or whose ids are filtered out."""
    if unlikely(probe.tied):
        bits &= ~lose_tie(probe, keys, vload(ids))
    return apply_filters(job, probe.number, found, ids, bits) if filters_ids(job) else bits


cdef inline word live_slots(Leaf leaf) noexcept nogil:
    return ~(<word>0) >> (64 - leaf.count) >> leaf.skipped << leaf.skipped


cdef inline Py_ssize_t scan(const Job* job, const Probe* probe, HitBuffer* found, Leaf leaf,
                            Py_ssize_t size, bint selective, Shape shape, int axes) noexcept nogil:
    """Append the ids and keys of a leaf's points in a ball, from `size` on; return the new size.

    There must be room for a whole leaf. Filters and ties are heeded only if `selective`.
    """
    cdef Py_ssize_t stride = leaf.slots
    cdef const word* ids = leaf.ids
    cdef const Space* space = job.space
    cdef int64_t* id_list = found.ids
    cdef double* key_list = found.keys
    cdef word live = live_slots(leaf)
    cdef vec keys, bound = splat(probe.bound)
    cdef unsigned bits
    cdef int empty
    if selective:
        live = apply_conditions(job, probe.number, found, ids, stride, live)
    while live:
        if selective:
            empty = low_bit(live) & -LANES
            live, ids = live >> empty, ids + empty
        keys = measure(space, probe.at, POINT, <const double*>ids + stride, stride, axes,
                       shape == PLAIN_BALL)
        bits = at_most(keys, bound) & <unsigned>live
        if selective:
            bits = drop_unwanted(job, probe, found, ids, keys, bits)
        vstore(id_list + size, compress(bits, vload(ids)))
        vstore(key_list + size, compress(bits, keys))
        size += count_lanes(bits)
        live >>= LANES
        ids += LANES
    return size
