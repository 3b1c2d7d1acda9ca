# The k nearest points to one query, nearest block first.
#
# A search starts in the leaf where the query would be inserted, and climbs from there; at each
# inner block it enters the other links, nearest first, while they are within the bound.


cdef bint all_coincide(Leaf leaf, int axes) noexcept nogil:
    cdef const word* values = leaf.ids
    cdef int axis
    for axis in range(axes):
        values += leaf.slots
        if slots_holding(values, leaf.count, values[0]) != low_mask(leaf.count):
            return False
    return True


cdef inline bint is_one_spot(Leaf leaf, int axes) noexcept nogil:
    """Whether all of a leaf's points coincide. Its first and last mostly show that they do not."""
    cdef const word* values = leaf.ids + leaf.slots
    return values[0] == values[leaf.count - 1] and all_coincide(leaf, axes)


cdef bint ids_rise(Leaf leaf) noexcept nogil:
    """As they do in a leaf of one spot that has not changed since it was filled."""
    cdef const int64_t* ids = <const int64_t*>leaf.ids
    cdef int slot, falls = 0
    for slot in range(1, leaf.count):
        falls += ids[slot] < ids[slot - 1]
    return falls == 0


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


cdef inline int nearest_box(const Job* job, const Probe* probe, const Block* inner, Shape shape,
                            int axes) noexcept nogil:
    """The link whose box is nearest to a query or, of several that hold it, the smallest."""
    cdef double gaps[INNER_SLOTS]
    cdef int width = job.points.order.width, part
    cdef unsigned held = 0, slots = (1u << inner.count) - 1
    test_links(job, probe, inner, width, NEAREST_SIDE, gaps, shape, axes)
    for part in range(INNER_SLOTS // LANES):
        held |= at_most(vload(gaps + part * LANES), splat(0)) << part * LANES
    held &= slots
    if held & held - 1:
        test_links(job, probe, inner, width, FARTHEST_SIDE, gaps, shape, axes)
    return nearest_link(gaps, held or slots)


cdef inline Leaf find_home(const Job* job, const Probe* probe, word head, Path* home, Shape shape,
                           int axes) noexcept nogil:
    """The path to a query's leaf: by its head or, where heads tie, by the nearest box."""
    cdef int level, width = job.points.order.width
    cdef Block* inner = job.points.root
    if inner.level == 0:
        return lone_leaf(inner)
    for level in range(inner.level, 0, -1):
        home.block[level] = inner
        home.slot[level] = home_link(inner, head)
        if unlikely(ties_at(inner, home.slot[level], head)):
            home.slot[level] = nearest_box(job, probe, inner, shape, axes)
        if level <= 2:
            prefetch_links(job, inner, 1u << home.slot[level], axes)
        inner = child(inner, width, home.slot[level])
    return leaf_at(home.block[1], width, home.slot[1])


cdef struct NearestState:  # One query under way.
    Probe probe
    Path home
    Py_ssize_t size
    Py_ssize_t prune_at  # The number of candidates at which to prune them.


cdef inline void gather(const Job* job, NearestState* state, HitBuffer* found, Leaf leaf,
                        Shape shape, int axes) noexcept nogil:
    cdef Probe* probe = &state.probe
    cdef Py_ssize_t k = job.k, size = state.size, excluded
    # Ranking at once lets ids prune the other leaves on this spot. It pays only for a small k.
    cdef bint one_spot = unlikely(is_one_spot(leaf, axes)) and k <= LEAF_SLOTS and (
        job.among == NULL and job.where.count == 0)
    if one_spot and ids_rise(leaf):
        excluded_row(job, probe.number, &excluded)
        leaf.count = min(leaf.count, k + excluded)
    if unlikely(job.filtered or probe.tied):
        size = scan(job, probe, found, leaf, size, True, shape, axes)
    else:
        size = scan_least(job, probe, found, leaf, size, shape, axes) if k == 1 else -1
        if size < 0:
            size = scan(job, probe, found, leaf, state.size, False, shape, axes)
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


cdef inline void climb(const Job* job, NearestState* state, HitBuffer* found, Shape shape,
                       int axes) noexcept nogil:
    """Gather from the other leaves: down the nearest link that is left, or up when none is."""
    cdef const Probe* probe = &state.probe
    cdef const Path* home = &state.home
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
        else:
            level = climbed = level + 1
            inners[level], unseen = home.block[level], ~(1u << home.slot[level])
        bits = unseen & test_links(job, probe, inners[level], width, NEAREST_SIDE, gaps[level],
                                   shape, axes)
        bits = links_wanted(job, probe.number, inners[level], bits, False)
        if unlikely(probe.tied):
            bits &= still_wanted(probe, inners[level], width, gaps[level])
        if not take_steps(job, found, 1 + count_bits(bits)):
            return
        if is_sparse(job) and count_bits(bits) <= 2 * axes:
            prefetch_links(job, inners[level], bits, axes)


cdef void report(const Job* job, HitBuffer* found, Py_ssize_t number,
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


cdef inline double search_one(const Job* job, HitBuffer* found, const word* query, double bound,
                              Shape shape, int axes) noexcept nogil:
    """Report a query's neighbours, and return a key that none of them passes."""
    cdef NearestState state
    start_search(job, &state, found, query, bound, shape, axes)
    climb(job, &state, found, shape, axes)
    if job.k > SMALL_K and state.size > job.k + job.k // 3 + 8:
        state.size = prune(job, &state.probe, found, state.size, False, False)
    report(job, found, state.probe.number, state.size)
    return state.probe.bound


cdef void search_alone(const Job* job, HitBuffer* found, const word* query,
                       double bound) noexcept nogil:
    cdef Py_ssize_t capacity = 8 * (min(job.k, job.points.size) // 4 + 1) + 2 * LEAF_SLOTS
    cdef bint on_globe = job.space.metric == SPHERE
    found.size = 0
    if found.capacity < capacity and not job.grow(job, found, capacity, True):
        return
    if on_globe or (is_plain(job.space) and job.space.axes == 3):
        # Plain keys serve the sphere unless the neighbours prove to be very far.
        if search_one(job, found, query, min(bound, PLAIN_SPHERE_LIMIT) if on_globe else bound,
                      PLAIN_BALL, 3) < PLAIN_SPHERE_LIMIT or not on_globe:
            return
    if not is_plain(job.space):
        search_one(job, found, query, bound, ANY_BALL, job.space.axes)
    elif job.space.axes == 2:
        search_one(job, found, query, bound, PLAIN_BALL, 2)
    else:
        search_one(job, found, query, bound, PLAIN_BALL, job.space.axes)
