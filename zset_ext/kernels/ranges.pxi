# Ball and box queries: one depth-first traversal, which counts or collects.


cdef inline bint reserve_hits(const Job* job, HitBuffer* found, Py_ssize_t extra) noexcept nogil:
    return found.size + extra <= found.capacity or job.grow(job, found, extra,
                                                            job.want >= DISTANCES)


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


cdef inline bint take_links(const Job* job, HitBuffer* found, const Block* inner,
                            unsigned bits) noexcept nogil:
    """Count or append all that is below some links. False if the worker must stop."""
    cdef int slot, width = job.points.order.width
    while bits:
        slot = low_bit(bits)
        bits &= bits - 1
        if job.want == COUNTS:
            found.size += links(inner, width, SPAN)[slot]
        elif not take_whole(job, found, child(inner, width, slot), links(inner, width, SPAN)[slot]):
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
            if not take_links(job, found, inner, whole):
                return
        if not take_steps(job, found, 1 + count_bits(bits)):
            return
        prefetch_links(job, inner, bits)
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


cdef inline void collect_ball(const Job* job, const word* query, double bound, const Path* after,
                              HitBuffer* found, Shape shape, int axes) noexcept nogil:
    cdef Probe probe
    start_probe(&probe, query, axes)
    probe.bound = bound
    collect(job, &probe, after, found, shape, axes)


cdef inline void collect_box(const Job* job, const double* low, const double* high,
                             HitBuffer* found, int dims) noexcept nogil:
    cdef Probe probe
    cdef int axis
    probe.bound = 0
    for axis in range(dims):
        probe.at[axis] = splat(low[axis])
        probe.high[axis] = splat(high[axis])
    collect(job, &probe, NULL, found, BOX_SHAPE, dims)


cdef inline void ball(const Job* job, const word* query, double bound, const Path* after,
                      HitBuffer* found) noexcept nogil:
    cdef int axes = job.space.axes
    if is_plain(job.space) or (job.space.metric == SPHERE and bound < PLAIN_SPHERE_LIMIT):
        if axes == 2:
            collect_ball(job, query, bound, after, found, PLAIN_BALL, 2)
        elif axes == 3:
            collect_ball(job, query, bound, after, found, PLAIN_BALL, 3)
        else:
            collect_ball(job, query, bound, after, found, PLAIN_BALL, axes)
    else:
        collect_ball(job, query, bound, after, found, ANY_BALL, axes)


cdef void whole_ball(const Job* job, const word* query, double bound,
                     HitBuffer* found) noexcept nogil:
    ball(job, query, bound, NULL, found)


cdef void box(const Job* job, const double* low, const double* high,
              HitBuffer* found) noexcept nogil:
    if job.space.dims == 2:
        collect_box(job, low, high, found, 2)
    elif job.space.dims == 3:
        collect_box(job, low, high, found, 3)
    else:
        collect_box(job, low, high, found, job.space.dims)


cdef inline double turned(double lon, int turns, double inward) noexcept nogil:
    """A box's edge, some whole turns on, rounded toward the inside."""
    cdef double moved = lon + 360.0 * turns
    if (moved - 360.0 * turns - lon) * inward < 0:
        return nextafter(moved, inward * INFINITY)
    return moved


cdef inline double within_half_turn(double lon) noexcept nogil:
    """The same meridian from -180 to 180, exactly."""
    while fabs(lon) > 180:
        lon -= 360 if lon > 0 else -360
    return lon


cdef void survey_longitudes(const Job* job, double* held) noexcept nogil:
    """The least and the greatest longitude of the places, as the root has them."""
    cdef const Block* root = job.points.root
    cdef const double* lows = <const double*>column(root, VALUES + job.space.given)
    cdef const double* highs = lows
    cdef double least = INFINITY, greatest = -INFINITY
    cdef int slot
    if root.level:
        lows = <const double*>links(root, job.points.order.width, BOX + 2 * job.space.given)
        highs = lows + INNER_SLOTS
    for slot in range(root.count):
        least, greatest = min(least, lows[slot]), max(greatest, highs[slot])
    held[0], held[1] = least, greatest


cdef void globe_box(const Job* job, const double* low, const double* high, const double* held,
                    HitBuffer* found) noexcept nogil:
    """Longitudes are kept as given, so a box is a range of them for each turn that is `held`."""
    cdef double[2] start = [held[0], low[1]]
    cdef double[2] end = [held[1], high[1]]
    cdef double west = within_half_turn(low[0]), east = within_half_turn(high[0])
    cdef int turns, crosses = west > east
    if high[0] - low[0] >= 360:
        box(job, start, end, found)
        return
    for turns in range(-3, 3):
        if west + 360.0 * turns <= held[1] and east + 360.0 * (turns + crosses) >= held[0]:
            start[0], end[0] = turned(west, turns, 1), turned(east, turns + crosses, -1)
            box(job, start, end, found)


cdef void deliver(const Job* job, HitBuffer* found, Py_ssize_t number) noexcept nogil:
    """Finish one query's hits, and put them where the job wants them."""
    cdef Py_ssize_t count = found.size - found.start
    cdef int64_t* ids = found.ids + found.start
    cdef double* keys = found.keys + found.start
    cdef Ranking ranking
    if job.want == DISTANCES and count <= HITS_PER_PAUSE:
        measure_all(job.space.metric, keys, count, keys)
    elif job.want == DISTANCES:
        measure_many(job, found, keys, count, keys)
    elif job.want == RANKED and count:
        if not rank_hits(job, found, keys, ids, count, False, &ranking):
            return
        copy_hits(job, found, keys, ranking.numbers, count)
        copy_hits(job, found, ids, ranking.ids, count)
    if job.offsets == NULL:
        job.counts[number] = count
        job.ids_at[number] = ids
        if job.want >= DISTANCES:
            job.distances_at[number] = keys
        found.start = found.size
    elif count:
        copy_hits(job, found, job.ids + job.offsets[number], ids, count)
        if job.want >= DISTANCES:
            copy_hits(job, found, job.distances + job.offsets[number], keys, count)
        found.size = found.start


cdef inline bint finish(const Job* job, HitBuffer* found, Py_ssize_t number) noexcept nogil:
    """After each query. False if the batch must stop."""
    cdef Py_ssize_t count = found.size - found.start
    if found.failure:
        return False
    if job.want == COUNTS:
        job.counts[number] = found.size
        found.size = 0
    else:
        deliver(job, found, number)
    found.finished_hits += count
    found.finished_queries += 1
    if unlikely(found.tested > job.max_tested):
        found.failure = TOO_MUCH_FILTERING
    return found.failure == NO_FAILURE and take_steps(job, found, 1)


cdef void onward_balls(const Job* job, HitBuffer* found, Py_ssize_t start,
                       Py_ssize_t stop) noexcept nogil:
    """For pairs: the point at each rank finds the points after it that are within reach."""
    cdef double bound = largest_key(job.space.metric, job.reach[0])
    cdef word query[MAX_WIDTH]
    cdef Py_ssize_t rank
    cdef Path path
    for rank in range(start, stop):
        if rank == start or path.slot[0] == path.block[0].count:
            seek_rank(job.points, rank, &path)
        get_row(path.block[0], path.slot[0], job.points.order.width, query)
        ball(job, query, bound, &path, found)
        if not finish(job, found, rank):
            return
        path.slot[0] += 1


cdef void ranges(const Job* job, HitBuffer* found, Py_ssize_t start,
                 Py_ssize_t stop) noexcept nogil:
    cdef Reach reach = Reach(-1, 0)
    cdef const word* query
    cdef const double* low
    cdef Py_ssize_t position
    cdef Finger ahead
    cdef double[2] longitudes = [0, 0]
    if job.onward:
        onward_balls(job, found, start, stop)
        return
    if job.boxes and job.space.metric == SPHERE:
        survey_longitudes(job, longitudes)
    reset_finger(&ahead)
    for position in range(start, stop):
        prefetch_ahead(job, &ahead, position, reach.key)
        query = sorted_row(&job.queries, position)
        low = <const double*>query + job.points.order.width
        if not job.boxes:
            whole_ball(job, query, key_of_reach(job, query[ID], &reach), found)
        elif job.space.metric == SPHERE:
            globe_box(job, low, low + 2, longitudes, found)
        else:
            box(job, low, low + job.space.dims, found)
        if not finish(job, found, query[ID]):
            return
