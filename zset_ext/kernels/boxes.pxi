# Queries on a list of boxes, whose values are the low corner and then the high one.
#
# A link has the least and the greatest of each value. They give the hull of its boxes, which holds
# them all, and their core, which they all hold (and which is inside out if they share no point).
# So the test for an entry serves for a link too: put to one of the two it says whether any box
# below may pass, and put to the other whether all must.
#
# Queries for overlap go through ranges.pxi instead, a group at a time, as boxes of points do.

cdef enum Quantity:
    ANY_BELOW
    ALL_BELOW


cdef inline unsigned test_boxes(const Probe* probe, Relation relation, const double* lows,
                                const double* highs, Py_ssize_t stride, vec* keys,
                                int dims) noexcept nogil:
    """The lanes whose box bears a relation to the query. Only IS_NEAR writes `keys`."""
    cdef unsigned bits = (1 << LANES) - 1
    cdef vec low, high, gap
    cdef int axis
    for axis in range(dims):
        low, high = vload(lows + axis * stride), vload(highs + axis * stride)
        if relation == OVERLAPS:
            bits &= at_most(low, probe.high[axis]) & at_most(probe.at[axis], high)
        elif relation == LIES_INSIDE:
            bits &= at_most(probe.at[axis], low) & at_most(high, probe.high[axis])
        else:
            gap = vmax(vmax(low - probe.at[axis], probe.at[axis] - high), splat(0))
            keys[0] = keys[0] + gap * gap if axis else gap * gap
    return at_most(keys[0], splat(probe.bound)) if relation == IS_NEAR else bits


cdef inline unsigned test_box_links(const Probe* probe, Relation relation, Quantity quantity,
                                    const Block* inner, int width, double* gaps,
                                    int dims) noexcept nogil:
    """A bit for each link below which any box may pass, or all must."""
    cdef bint by_core = (relation == LIES_INSIDE) == (quantity == ANY_BELOW)
    cdef const double* lows = <const double*>links(inner, width, BOX + by_core)
    cdef const double* highs = <const double*>links(inner, width, BOX + 2 * dims + (not by_core))
    cdef unsigned bits = 0
    cdef vec keys = splat(0)
    cdef int part, at
    for part in range(INNER_SLOTS // LANES):
        at = part * LANES
        if LANES < 8 and at >= inner.count:
            break
        bits |= test_boxes(probe, relation, lows + at, highs + at, 2 * INNER_SLOTS, &keys,
                           dims) << at
        if gaps != NULL:
            vstore(gaps + at, keys)
    return bits & ((1u << inner.count) - 1)


cdef inline Py_ssize_t scan_boxes(const Job* job, const Probe* probe, Relation relation,
                                  HitBuffer* found, Leaf leaf, Py_ssize_t size, Want want,
                                  int dims) noexcept nogil:
    """Append the hits in a leaf, from `size` on, where there is room; return the new size."""
    cdef Py_ssize_t stride = leaf.slots
    cdef const word* ids = leaf.ids
    cdef const double* lows = <const double*>leaf.ids + stride
    cdef int64_t* id_list = found.ids
    cdef double* key_list = found.keys
    cdef word live = apply_conditions(job, probe.number, found, ids, stride, live_slots(leaf))
    cdef bint selective = filters_ids(job) or probe.tied
    cdef vec keys = splat(0)
    cdef unsigned bits
    while live:
        bits = <unsigned>live & test_boxes(probe, relation, lows, lows + dims * stride, stride,
                                           &keys, dims)
        if unlikely(selective):
            bits = drop_unwanted(job, probe, found, ids, keys, bits)
        if want != COUNTS:
            vstore(id_list + size, compress(bits, vload(ids)))
        if want >= DISTANCES:
            vstore(key_list + size, compress(bits, keys))
        size += count_lanes(bits)
        live >>= LANES
        ids += LANES
        lows += LANES
    return size


cdef inline bint start_box_probe(Probe* probe, const word* query, int dims) noexcept nogil:
    """False if the query's low corner is above its high one, so that it finds nothing."""
    cdef bint sound = True
    cdef int axis
    start_probe(probe, query, dims)
    for axis in range(dims):
        probe.high[axis] = splat(float_of(query[VALUES + dims + axis]))
        sound &= float_of(query[VALUES + axis]) <= float_of(query[VALUES + dims + axis])
    return sound


cdef inline const word* next_box_query(const Job* job, const Block** fetched,
                                       Py_ssize_t position) noexcept nogil:
    """As next_query. It also prefetches the leaf that a later query would be inserted in."""
    cdef word head = sorted_row(&job.queries, ahead_near(position, job.queries.count))[HEAD]
    cdef const Block* block = job.points.root
    cdef int _
    if job.points.size > SMALL_LIST and job.queries.count > 1:
        for _ in range(block.level):
            block = child(block, job.points.order.width, home_link(block, head))
        if block != fetched[0]:
            fetched[0] = block
            prefetch_leaf(job, block, LEAF_SLOTS, True, OVERLAP_SHAPE, job.space.dims)
    return next_query(&job.queries, position)


# All the boxes that bear a relation to each query.

cdef inline bint visit_boxes(const Job* job, const Probe* probe, Relation relation,
                             HitBuffer* found, Leaf leaf, int dims) noexcept nogil:
    if job.want == COUNTS:
        found.size = scan_boxes(job, probe, relation, found, leaf, found.size, COUNTS, dims)
    elif not reserve_hits(job, found, LEAF_SLOTS + LANES):
        return False
    elif job.want == IDS:
        found.size = scan_boxes(job, probe, relation, found, leaf, found.size, IDS, dims)
    else:
        found.size = scan_boxes(job, probe, relation, found, leaf, found.size, DISTANCES, dims)
    return True


cdef inline void collect_boxes(const Job* job, const Probe* probe, Relation relation,
                               const Block* inner, unsigned allowed, HitBuffer* found,
                               int dims) noexcept nogil:
    """Search below the allowed links of an inner block."""
    cdef const Block* stack[MAX_LEVELS * INNER_SLOTS]
    cdef int width = job.points.order.width, depth = 0, slot
    cdef unsigned bits, whole
    while True:
        bits = allowed & test_box_links(probe, relation, ANY_BELOW, inner, width, NULL, dims)
        bits = links_wanted(job, probe.number, inner, bits, False)
        # A query that meets few of an inner block's links seldom takes one whole.
        if unlikely(count_bits(bits) > dims + 2 or bits + 1 == 1u << inner.count) and (
                job.want <= IDS and not filters_ids(job)):
            whole = bits & test_box_links(probe, relation, ALL_BELOW, inner, width, NULL, dims)
            whole = links_wanted(job, probe.number, inner, whole, True)
            bits ^= whole
            if not take_links(job, found, inner, whole):
                return
        if not take_steps(job, found, 1 + count_bits(bits)):
            return
        prefetch_links(job, inner, bits, 2 * dims)
        while bits:
            slot = low_bit(bits)
            bits &= bits - 1
            if inner.level > 1:
                stack[depth] = child(inner, width, slot)
                depth += 1
            elif not visit_boxes(job, probe, relation, found, leaf_at(inner, width, slot), dims):
                return
        if depth == 0:
            return
        depth -= 1
        inner, allowed = stack[depth], ~0u


cdef inline void relate_all(const Job* job, Relation relation, HitBuffer* found, Py_ssize_t start,
                            Py_ssize_t stop, int dims) noexcept nogil:
    cdef const Block* root = job.points.root
    cdef Reach reach = Reach(-1, 0)
    cdef const word* query
    cdef Py_ssize_t position
    cdef const Block* fetched = NULL
    cdef Probe probe
    for position in range(start, stop):
        query = next_box_query(job, &fetched, position)
        probe.bound = key_of_reach(job, query[ID], &reach) if relation == IS_NEAR else 0
        if start_box_probe(&probe, query, dims) and root.count:
            if root.level:
                collect_boxes(job, &probe, relation, root, ~0u, found, dims)
            else:
                visit_boxes(job, &probe, relation, found, lone_leaf(root), dims)
        if not finish(job, found, query[ID]):
            return


cdef inline void overlap_onward(const Job* job, HitBuffer* found, Py_ssize_t start, Py_ssize_t stop,
                                int dims) noexcept nogil:
    """For pairs: the box at each rank finds the boxes after it that it overlaps."""
    cdef word query[MAX_WIDTH]
    cdef Py_ssize_t rank
    cdef Probe probe
    cdef Path path
    cdef int level
    for rank in range(start, stop):
        if rank == start or path.slot[0] == path.block[0].count:
            seek_rank(job.points, rank, &path)
        get_row(path.block[0], path.slot[0], job.points.order.width, query)
        start_box_probe(&probe, query, dims)
        visit_boxes(job, &probe, OVERLAPS, found, rest_of_leaf(path.block[0], path.slot[0]), dims)
        for level in range(1, job.points.root.level + 1):
            if not found.failure:
                collect_boxes(job, &probe, OVERLAPS, path.block[level], ~1u << path.slot[level],
                              found, dims)
        if not finish(job, found, rank):
            return
        path.slot[0] += 1


cdef inline void box_ranges_in(const Job* job, HitBuffer* found, Py_ssize_t start, Py_ssize_t stop,
                               int dims) noexcept nogil:
    if job.onward:
        overlap_onward(job, found, start, stop, dims)
    elif job.relation == LIES_INSIDE:
        relate_all(job, LIES_INSIDE, found, start, stop, dims)
    else:
        relate_all(job, IS_NEAR, found, start, stop, dims)


cdef void box_ranges(const Job* job, HitBuffer* found, Py_ssize_t start,
                     Py_ssize_t stop) noexcept nogil:
    if job.space.dims == 2:
        box_ranges_in(job, found, start, stop, 2)
    else:
        box_ranges_in(job, found, start, stop, job.space.dims)


# The k nearest boxes.

cdef inline Py_ssize_t gather_nearest_boxes(const Job* job, Probe* probe, HitBuffer* found,
                                            int dims) noexcept nogil:
    """Go down the nearest link that is left, or up when none is. Returns the candidates' number."""
    cdef const Block* inners[MAX_LEVELS]
    cdef unsigned pending[MAX_LEVELS]  # The links of each inner block that are yet to be entered.
    cdef double gaps[MAX_LEVELS][INNER_SLOTS]
    cdef const Block* below = job.points.root
    cdef int width = job.points.order.width, height = below.level, level, slot
    cdef Py_ssize_t size = 0, before
    if height == 0:
        return scan_boxes(job, probe, IS_NEAR, found, lone_leaf(below), 0, RANKED,
                          dims) if below.count else 0
    while True:
        level = below.level
        inners[level] = below
        pending[level] = test_box_links(probe, IS_NEAR, ANY_BELOW, below, width, gaps[level], dims)
        pending[level] = links_wanted(job, probe.number, below, pending[level], False)
        if not take_steps(job, found, 1 + count_bits(pending[level])):
            return 0
        while True:
            if pending[level]:
                pending[level] &= still_wanted(probe, inners[level], width, gaps[level])
            if pending[level] == 0:
                if level == height:
                    return size
                level += 1
                continue
            slot = nearest_link(gaps[level], pending[level])
            pending[level] ^= 1u << slot
            if level > 1:
                below = child(inners[level], width, slot)
                break
            before = size
            size = scan_boxes(job, probe, IS_NEAR, found, leaf_at(inners[1], width, slot), size,
                              RANKED, dims)
            if size > before and (size > 2 * job.k + 4 or before < job.k <= size):
                size = prune(job, probe, found, size, False, True)


cdef void nearest_boxes(const Job* job, HitBuffer* found, Py_ssize_t start,
                        Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t position, size, capacity = 2 * min(job.k, job.points.size) + 2 * LEAF_SLOTS
    cdef Reach reach = Reach(-1, 0)
    cdef const word* query
    cdef const Block* fetched = NULL
    cdef Probe probe
    if found.capacity < capacity and not job.grow(job, found, capacity, True):
        return
    for position in range(start, stop):
        query = next_box_query(job, &fetched, position)
        prefetch_row(job, query[ID])
        start_probe(&probe, query, job.space.dims)
        probe.bound = key_of_reach(job, query[ID], &reach)
        if job.space.dims == 2:
            size = gather_nearest_boxes(job, &probe, found, 2)
        else:
            size = gather_nearest_boxes(job, &probe, found, job.space.dims)
        report(job, found, probe.number, size)
        if unlikely(found.tested > job.max_tested):
            found.failure = TOO_MUCH_FILTERING
        if found.failure:
            return
