cdef bint take_whole(const Job* job, HitBuffer* found, const Block* block,
                     Py_ssize_t span) noexcept nogil:
    """Append every id below a link, untested."""
    if not reserve_hits(job, found, span):
        return False
    while block.level:
        block = child(block, job.points.order.width, 0)
    while span:
        memcpy(found.ids + found.size, column(block, ID), 8 * block.count)
        found.size += block.count
        span -= block.count
        block = block.next
        if not take_steps(job, found, 1):
            return False
    return True


cdef inline bint visit_leaf(const Job* job, const Probe* probe, HitBuffer* found, Leaf leaf,
                            Shape shape, int axes) noexcept nogil:
    if job.want != COUNTS and not reserve_hits(job, found, LEAF_SLOTS + LANES):
        return False
    if shape != BOX_SHAPE and job.filtered:
        found.size = scan(job, probe, found, leaf, found.size, job.want, True, shape, axes)
    elif shape != BOX_SHAPE and job.want >= DISTANCES:
        found.size = scan(job, probe, found, leaf, found.size, DISTANCES, False, shape, axes)
    elif job.want == COUNTS:
        found.size = scan(job, probe, found, leaf, found.size, COUNTS, False, shape, axes)
    else:
        found.size = scan(job, probe, found, leaf, found.size, IDS, False, shape, axes)
    return True


cdef inline void collect(const Job* job, const Probe* probe, const Path* after, HitBuffer* found,
                         Shape shape, int axes) noexcept nogil:
    """Search from the root or, if there is a path, climb it and search what lies to its right."""
    cdef const Block* stack[MAX_LEVELS * INNER_SLOTS]
    cdef const Block* inner = job.points.root
    cdef int width = job.points.order.width, depth = 0, climbed = 0, slot
    cdef unsigned bits, whole, allowed = ~0u
    if after != NULL:
        if not visit_leaf(job, probe, found, rest_of_leaf(after.block[0], after.slot[0]), shape,
                          axes):
            return
    elif inner.level == 0:
        if inner.count:
            visit_leaf(job, probe, found, lone_leaf(inner), shape, axes)
        return
    else:
        stack[0], depth = inner, 1
    while True:
        if depth:
            depth -= 1
            inner, allowed = stack[depth], ~0u
        elif after != NULL and climbed < job.points.root.level:
            climbed += 1
            inner, allowed = after.block[climbed], ~1u << after.slot[climbed]
        else:
            return
        bits = test_links(job, probe, inner, width, NEAREST_SIDE, NULL, shape, axes) & allowed
        # A query that meets few of an inner block's boxes seldom holds one whole.
        if unlikely(count_bits(bits) > axes + 2 or bits + 1 == 1u << inner.count) and (
                job.want <= IDS and not job.filtered):
            whole = test_links(job, probe, inner, width, FARTHEST_SIDE, NULL, shape, axes) & bits
            bits ^= whole
            while whole:
                slot = low_bit(whole)
                whole &= whole - 1
                if job.want == COUNTS:
                    found.size += links(inner, width, SPAN)[slot]
                elif not take_whole(job, found, child(inner, width, slot),
                                    links(inner, width, SPAN)[slot]):
                    return
        if not take_steps(job, found, 1 + count_bits(bits)):
            return
        if inner.level == 1:
            while bits:
                slot = low_bit(bits)
                bits &= bits - 1
                if not visit_leaf(job, probe, found, leaf_at(inner, width, slot), shape, axes):
                    return
        else:
            while bits:
                stack[depth] = child(inner, width, low_bit(bits))
                depth += 1
                bits &= bits - 1


cdef void onward_balls(const Job* job, HitBuffer* found, Py_ssize_t start,
                       Py_ssize_t stop) noexcept nogil:
    """For pairs: the point at each rank finds the points after it that are within reach."""
    cdef double bound = largest_key(job.space.metric, job.reach[0])
    cdef word query[MAX_WIDTH]
    cdef Py_ssize_t rank
    cdef Path path
    cdef Probe probe
    for rank in range(start, stop):
        if rank == start or path.slot[0] == path.block[0].count:
            seek_rank(job.points, rank, &path)
        get_row(path.block[0], path.slot[0], job.points.order.width, query)
        start_probe(&probe, query, job.space.axes)
        probe.bound = bound
        collect(job, &probe, &path, found, ANY_BALL, job.space.axes)
        if not finish(job, found, rank):
            return
        path.slot[0] += 1
