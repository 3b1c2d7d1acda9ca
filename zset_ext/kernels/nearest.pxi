# The k nearest points.
#
# A search starts in the leaf where the query would be inserted, and climbs from there; at each
# inner block it enters the other links, nearest first, while they are within the bound. The climb
# waits on the bound that the first leaf gives, so two queries overlap: one scans its first leaf
# before the previous one climbs.


cdef inline bint is_one_spot(Leaf leaf, int axes) noexcept nogil:
    """Whether all of a leaf's points coincide, and so are in order of id."""
    cdef const word* values = leaf.columns + VALUES * leaf.slots
    cdef int axis
    for axis in range(axes):
        if values[axis * leaf.slots] != values[axis * leaf.slots + leaf.count - 1]:
            return False
    return True


cdef inline int nearest_link(const double* gaps, unsigned bits) noexcept nogil:
    """The first of the chosen links whose gap is least."""
    cdef vec least = splat(INFINITY)
    cdef unsigned best = 0
    cdef int part
    for part in range(INNER_SLOTS // LANES):
        least = vmin(least, choose(bits >> part * LANES, vload(gaps + part * LANES), least))
    least = splat(least_lane(least))
    for part in range(INNER_SLOTS // LANES):
        best |= at_most(vload(gaps + part * LANES), least) << part * LANES
    return low_bit(best & bits)


cdef inline unsigned still_wanted(const Probe* probe, const Block* inner, int width,
                                  const double* gaps) noexcept nogil:
    cdef unsigned bits = 0, some
    cdef int part
    for part in range(INNER_SLOTS // LANES):
        some = at_most(vload(gaps + part * LANES), splat(probe.bound))
        if unlikely(probe.tied):
            some &= ~lose_tie(probe, vload(gaps + part * LANES),
                              vload(links(inner, width, LEAST_ID) + part * LANES))
        bits |= some << part * LANES
    return bits


cdef inline Leaf find_home(const Job* job, const Probe* probe, word head, Finger* home, Shape shape,
                           int axes) noexcept nogil:
    """Move a finger to a query's leaf: by its head or, where heads tie, by the nearest box."""
    cdef double gaps[INNER_SLOTS]
    cdef int level, width = job.points.order.width
    cdef Block* inner
    if job.points.root.level == 0:
        return lone_leaf(job.points.root)
    for level in range(point_finger(job, home, head), 0, -1):
        inner = home.path.block[level]
        test_links(job, probe, inner, width, NEAREST_SIDE, gaps, shape, axes)
        home.path.slot[level] = nearest_link(gaps, (1u << inner.count) - 1)
        home.path.block[level - 1] = child(inner, width, home.path.slot[level])
    prefetch_links(job, home.path.block[1], 1u << home.path.slot[1])
    return leaf_at(home.path.block[1], width, home.path.slot[1])


cdef struct NearestState:  # One query under way.
    Probe probe
    Finger home
    Py_ssize_t size
    Py_ssize_t prune_at  # The number of candidates at which to prune them.
    const Block* inner  # The lowest inner block of the last query,
    int visits  # how many queries in a row have had it,
    bint isolated  # and whether `is_isolated` has been found true of it.


cdef inline void gather(const Job* job, NearestState* state, HitBuffer* found, Leaf leaf,
                        Shape shape, int axes) noexcept nogil:
    cdef Probe* probe = &state.probe
    cdef Py_ssize_t k = job.k, size = state.size, excluded
    # Ranking at once lets ids prune the other leaves on this spot. It pays only for a small k.
    cdef bint one_spot = unlikely(is_one_spot(leaf, axes)) and k <= LEAF_SLOTS and job.among == NULL
    if one_spot:
        excluded_row(job, probe.number, &excluded)
        leaf.count = min(leaf.count, k + excluded)
    if unlikely(job.filtered or probe.tied):
        size = scan(job, probe, found, leaf, size, RANKED, True, shape, axes)
    else:
        size = scan_least(job, probe, found, leaf, size, shape, axes) if k == 1 else -1
        if size < 0:
            size = scan(job, probe, found, leaf, state.size, RANKED, False, shape, axes)
    if size >= state.prune_at or (one_spot and size >= k and size > state.size):
        size = prune(job, probe, found, size, one_spot, shape == PLAIN_BALL)
        state.prune_at = 2 if k == 1 else 2 * k + 5
    state.size = size


cdef inline void start_search(const Job* job, NearestState* state, HitBuffer* found,
                              const word* query, double bound, Shape shape,
                              int axes) noexcept nogil:
    """Gather the candidates in a query's own leaf."""
    start_probe(&state.probe, query, axes)
    state.probe.bound = bound
    state.size, state.prune_at = 0, job.k + (job.k == 1 and not job.filtered)
    gather(job, state, found, find_home(job, &state.probe, query[HEAD], &state.home, shape, axes),
           shape, axes)


cdef inline const double* inner_box(const Job* job, const Path* path) noexcept nogil:
    """The sides of the box of a path's lowest inner block, which lie INNER_SLOTS apart."""
    return <const double*>links(path.block[2], job.points.order.width, BOX) + path.slot[2]


cdef bint is_isolated(const Job* job, const Path* path) noexcept nogil:
    """Whether a path's lowest inner block overlaps the box of no link off the path."""
    cdef int axis, level, part, width = job.points.order.width
    cdef const double* low
    cdef unsigned bits, met = 0
    cdef Probe probe
    for axis in range(job.space.axes):
        probe.at[axis] = splat(inner_box(job, path)[2 * axis * INNER_SLOTS])
        probe.high[axis] = splat(inner_box(job, path)[(2 * axis + 1) * INNER_SLOTS])
    for level in range(2, job.points.root.level + 1):
        low, bits = <const double*>links(path.block[level], width, BOX), 0
        for part in range(INNER_SLOTS // LANES):
            bits |= in_box(&probe, low + part * LANES + INNER_SLOTS, low + part * LANES,
                           2 * INNER_SLOTS, job.space.axes) << part * LANES
        met |= bits & ((1u << path.block[level].count) - 1) & ~(1u << path.slot[level])
    return met == 0


cdef inline bint stays_in_inner(const Job* job, NearestState* state, int axes) noexcept nogil:
    """Whether a plain ball is quickly seen to hold nothing from any other inner block."""
    cdef const double* box = inner_box(job, &state.home.path)
    cdef double at, margin = INFINITY
    cdef int axis
    if state.inner != state.home.path.block[1]:
        state.inner, state.visits, state.isolated = state.home.path.block[1], 0, False
    state.visits += 1
    if state.visits == 2:
        state.isolated = is_isolated(job, &state.home.path)
    for axis in range(axes):
        at = first_lane(state.probe.at[axis])
        margin = min(margin, at - box[2 * axis * INNER_SLOTS],
                     box[(2 * axis + 1) * INNER_SLOTS] - at)
    return state.isolated & (margin * fabs(margin) > state.probe.bound)


cdef inline void climb(const Job* job, NearestState* state, HitBuffer* found, Shape shape,
                       int axes) noexcept nogil:
    """Gather from the other leaves: down the nearest link that is left, or up when none is."""
    cdef const Probe* probe = &state.probe
    cdef const Path* home = &state.home.path
    cdef const Block* inners[MAX_LEVELS]
    cdef unsigned pending[MAX_LEVELS]  # The links of each inner block that are yet to be entered.
    cdef double gaps[MAX_LEVELS][INNER_SLOTS]
    cdef int width = job.points.order.width, height = job.points.root.level
    cdef int level = 0, climbed = 0, slot
    cdef unsigned bits = 0, unseen
    while True:
        unseen = ~0u
        if bits:
            if level == 1 and count_bits(bits) <= 2:  # Finding the nearer would not pay.
                slot = low_bit(bits)
            else:
                slot = nearest_link(gaps[level], bits)
            bits ^= 1u << slot
            if level == 1:
                gather(job, state, found, leaf_at(inners[1], width, slot), shape, axes)
                if bits:
                    bits &= still_wanted(probe, inners[1], width, gaps[1])
                continue
            pending[level] = bits
            level -= 1
            inners[level] = child(inners[level + 1], width, slot)
        elif level == height:
            return
        elif level < climbed:
            level += 1
            bits = pending[level] & still_wanted(probe, inners[level], width, gaps[level])
            continue
        elif shape == PLAIN_BALL and axes == 2 and job.k == 1 and level == 1 and stays_in_inner(
                job, state, axes):  # With more axes or neighbours, too few balls do.
            return
        else:
            level = climbed = level + 1
            inners[level], unseen = home.block[level], ~(1u << home.slot[level])
        bits = unseen & test_links(job, probe, inners[level], width, NEAREST_SIDE, gaps[level],
                                   shape, axes)
        if unlikely(probe.tied):
            bits &= still_wanted(probe, inners[level], width, gaps[level])
        if not take_steps(job, found, 1 + count_bits(bits)):
            return
        if is_sparse(job) and count_bits(bits) <= 2 * axes:
            prefetch_links(job, inners[level], bits)


cdef void search_far(const Job* job, NearestState* state, HitBuffer* found, const word* query,
                     double bound) noexcept nogil:
    """Start again on the sphere, where the neighbours are too far for plain keys."""
    start_search(job, state, found, query, bound, ANY_BALL, 3)
    climb(job, state, found, ANY_BALL, 3)


cdef inline void report(const Job* job, HitBuffer* found, Py_ssize_t number,
                        Py_ssize_t size) noexcept nogil:
    """Write the k best of a query's candidates to its row of the results."""
    cdef int64_t* ids = job.ids + number * job.k
    cdef double* distances = job.distances + number * job.k
    cdef Py_ssize_t place
    cdef Ranking ranking
    if size == 1:
        ids[0] = found.ids[0]
        distances[0] = distance_of(job.space.metric, found.keys[0])
    elif size and not rank_hits(job, found, found.keys, found.ids, size, False, &ranking):
        return
    elif size > COUNTED_RANKS:
        copy_hits(job, found, ids, ranking.ids, min(size, job.k))
        copy_hits(job, found, distances, ranking.numbers, min(size, job.k))
    else:
        for place in range(min(size, job.k)):
            ids[place], distances[place] = ranking.ids[place], ranking.numbers[place]
    for place in range(size, job.k):
        ids[place], distances[place] = no_id(), INFINITY
        if unlikely((place + 1) % HITS_PER_PAUSE == 0) and not job.pause(job, found):
            return
    take_steps(job, found, 1 + <size_t>job.k // HITS_PER_STEP)


cdef inline void prefetch_row(const Job* job, Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t first = job.k * (
        job.queries.permutation[min(position, job.queries.count - 1)] & job.queries.mask)
    prefetch_write(job.ids + first)
    prefetch_write(job.ids + first + job.k - 1)
    prefetch_write(job.distances + first)
    prefetch_write(job.distances + first + job.k - 1)


cdef inline void search_all(const Job* job, HitBuffer* found, Py_ssize_t start, Py_ssize_t stop,
                            Py_ssize_t apart, Shape shape, int axes) noexcept nogil:
    """The two queries under way keep their candidates `apart` in the worker's buffer."""
    cdef NearestState states[2]
    cdef NearestState* state
    cdef Finger lookahead
    cdef Reach reach = Reach(-1, 0)
    cdef const word* query
    cdef int64_t* ids = found.ids
    cdef double* keys = found.keys
    cdef Py_ssize_t position, turn = 0
    cdef bint flat = shape == PLAIN_BALL and axes == 3 and job.space.metric == SPHERE
    cdef double bound, recent_key = 0  # The key of one of the last query's neighbours.
    states[0].inner = states[1].inner = NULL
    reset_finger(&lookahead)
    reset_finger(&states[0].home)
    reset_finger(&states[1].home)
    for position in range(start, stop + 1):
        if position < stop:
            prefetch_ahead(job, &lookahead, position, recent_key)
            prefetch_row(job, position + AHEAD)
            query = sorted_row(&job.queries, position)
            bound = key_of_reach(job, query[ID], &reach)
            start_search(job, states + turn, found, query, min(bound, PLAIN_SPHERE_LIMIT) if flat
                         else bound, shape, axes)
        turn ^= 1
        state, found.ids, found.keys = states + turn, ids + turn * apart, keys + turn * apart
        if position > start:
            climb(job, state, found, shape, axes)
            if unlikely(flat and state.probe.bound >= PLAIN_SPHERE_LIMIT):
                search_far(job, state, found, sorted_row(&job.queries, position - 1),
                           key_of_reach(job, state.probe.number, &reach))
            if job.k > SMALL_K and state.size > job.k + job.k // 3 + 8:
                state.size = prune(job, &state.probe, found, state.size, False, False)
            recent_key = found.keys[0] if state.size else 0
            report(job, found, state.probe.number, state.size)
        if unlikely(found.tested > job.max_tested):
            found.failure = TOO_MUCH_FILTERING
        if found.failure:
            break
    found.ids, found.keys = ids, keys


cdef void nearest(const Job* job, HitBuffer* found, Py_ssize_t start,
                  Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t capacity = 8 * (min(job.k, job.points.size) // 4 + 1) + 2 * LEAF_SLOTS, position
    cdef Py_ssize_t apart = (capacity + 16) * (stop - start > 1)
    if job.points.size == 0:
        for position in range(start, stop):
            if not found.failure:
                report(job, found, position, 0)
    elif found.capacity < apart + capacity and not job.grow(job, found, apart + capacity, True):
        return
    elif job.space.metric != SPHERE and not is_plain(job.space):
        search_all(job, found, start, stop, apart, ANY_BALL, job.space.axes)
    elif job.space.axes == 2:
        search_all(job, found, start, stop, apart, PLAIN_BALL, 2)
    elif job.space.axes == 3:
        search_all(job, found, start, stop, apart, PLAIN_BALL, 3)
    else:
        search_all(job, found, start, stop, apart, PLAIN_BALL, job.space.axes)
