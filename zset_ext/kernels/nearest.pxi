# The k nearest points.
#
# A search starts in the leaf where the query would be inserted, and climbs from there; at each
# lane it enters the other links, nearest first, while they are within the bound. Candidates are
# not kept in order: they pile up, a cheap bound on the k-th key thins them, and they are ranked
# once at the end. That leaves few branches that depend on the data.

cdef enum:
    SMALL_K = 32


cdef inline double kth_key_bound(double* keys, Py_ssize_t count, Py_ssize_t k) noexcept nogil:
    """A key no less than the k-th least: the k-th least of the minima of some more groups."""
    cdef double minima[2 * SMALL_K]
    cdef int64_t ranks[2 * SMALL_K]
    cdef Py_ssize_t groups = LANES if k == 1 else (k + k // 3 + 15) & ~15, group = 0, at
    cdef vec least
    while group < groups:
        least = splat(INFINITY)
        at = group
        while at < count:
            least = vmin(least, choose(first_lanes(count - at), vload(keys + at), least))
            at += groups
        if k == 1:
            return least_lane(least)
        vstore(minima + group, least)
        group += LANES
    count_less(minima, groups, ranks)
    least = splat(0)
    for group in range(groups // LANES):
        least = vmin(least, choose(ints_above(splat_int(k), vload(ranks + group * LANES)),
                                   splat(0) - vload(minima + group * LANES), least))
    return 0 - least_lane(least)


cdef inline Py_ssize_t drop_beyond(Found* found, Py_ssize_t count, double bound) noexcept nogil:
    cdef double* key_list = found.keys
    cdef int64_t* id_list = found.ids
    cdef Py_ssize_t at = 0, size = 0
    cdef unsigned bits
    cdef vec keys
    while at < count:
        keys = vload(key_list + at)
        bits = at_most(keys, splat(bound)) & first_lanes(count - at)
        vstore(key_list + size, compress(bits, keys))
        vstore(id_list + size, compress(bits, vload(id_list + at)))
        size += count_lanes(bits)
        at += LANES
    return size


cdef bint keep_best(const Job* job, Found* found, Py_ssize_t count) noexcept nogil:
    """Move the k best candidates to the front, in order."""
    cdef Ranking ranking
    if not rank_hits(job, found, found.keys, found.ids, count, &ranking):
        return False
    arrange(&ranking, found.keys, found.ids, count)
    memcpy(found.keys, ranking.ordered, 8 * job.k)
    memcpy(found.ids, ranking.ordered_ids, 8 * job.k)
    return True


cdef inline Py_ssize_t thin(const Job* job, Probe* probe, Found* found, Py_ssize_t count,
                            bint exactly, bint plain) noexcept nogil:
    """Lower the bound, given k candidates or more, and return how many are left."""
    cdef Py_ssize_t k = job.k
    cdef Metric metric = job.space.metric
    if k <= SMALL_K and not exactly:
        probe.bound = min(probe.bound,
                          past_ties(metric, kth_key_bound(found.keys, count, k), plain))
        count = drop_beyond(found, count, probe.bound)
        if count <= 2 * k + 4:
            return count
    if keep_best(job, found, count):
        probe.tied = True
        probe.tie_key = found.keys[k - 1]
        probe.tie_id = found.ids[k - 1]
        probe.bound = min(probe.bound, past_ties(metric, probe.tie_key, plain))
    return k


cdef inline Py_ssize_t scan_least(const Job* job, Probe* probe, Found* found, Leaf leaf,
                                  Py_ssize_t size, Shape shape, int axes) noexcept nogil:
    """As `scan` and `thin`, for k = 1 with no filter: the bound falls before any hit is stored."""
    cdef const double* values = <const double*>leaf.columns + VALUES * leaf.slots
    cdef double keys[LEAF_SLOTS]
    cdef vec some, least = splat(INFINITY)
    cdef word bits = 0
    cdef int at = 0
    while at < leaf.count:
        some = choose(first_lanes(leaf.count - at), measure(
            job.space, probe.at, POINT, values + at, leaf.slots, axes, shape == PLAIN_BALL),
            splat(INFINITY))
        vstore(keys + at, some)
        least = vmin(least, some)
        at += LANES
    probe.bound = min(probe.bound,
                      past_ties(job.space.metric, least_lane(least), shape == PLAIN_BALL))
    while at:
        at -= LANES
        bits = bits << LANES | at_most(vload(keys + at), splat(probe.bound))
    bits &= ~(<word>0) >> (64 - leaf.count)
    size -= size == 1 and found.keys[0] > probe.bound
    while bits:
        at = low_bit(bits)
        found.keys[size], found.ids[size] = keys[at], leaf.columns[ID * leaf.slots + at]
        size += 1
        bits &= bits - 1
    return size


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
    for part in range(LANE_SLOTS // LANES):
        least = vmin(least, choose(bits >> part * LANES, vload(gaps + part * LANES), least))
    least = splat(least_lane(least))
    for part in range(LANE_SLOTS // LANES):
        best |= at_most(vload(gaps + part * LANES), least) << part * LANES
    return low_bit(best & bits)


cdef inline unsigned still_wanted(const Probe* probe, const Block* lane, int width,
                                  const double* gaps) noexcept nogil:
    cdef unsigned bits = 0, some
    cdef int part
    for part in range(LANE_SLOTS // LANES):
        some = at_most(vload(gaps + part * LANES), splat(probe.bound))
        if unlikely(probe.tied):
            some &= ~lose_tie(probe, vload(gaps + part * LANES),
                              vload(links(lane, width, LEAST_ID) + part * LANES))
        bits |= some << part * LANES
    return bits


cdef inline Leaf find_home(const Job* job, const Probe* probe, word head, Finger* home, Shape shape,
                           int axes) noexcept nogil:
    """Lead a finger to a query's leaf: by its head or, where heads tie, by the nearest box."""
    cdef double gaps[LANE_SLOTS]
    cdef int level, width = job.points.order.width
    cdef Block* lane
    if job.points.root.level == 0:
        return lone_leaf(job.points.root)
    for level in range(point_finger(job, home, head), 0, -1):
        lane = home.path.block[level]
        test_links(job, probe, lane, width, NEAREST_SIDE, gaps, shape, axes)
        home.path.slot[level] = nearest_link(gaps, (1u << lane.count) - 1)
        home.path.block[level - 1] = child(lane, width, home.path.slot[level])
    prefetch_links(job, home.path.block[1], 1u << home.path.slot[1])
    return leaf_at(home.path.block[1], width, home.path.slot[1])


cdef inline Py_ssize_t search(const Job* job, const word* query, double* bound, Finger* home,
                              Found* found, Shape shape, int axes) noexcept nogil:
    """Gather candidates within `bound` that include the k nearest, and lower `bound`."""
    cdef Probe probe
    cdef const Block* lanes[MAX_LEVELS]
    cdef unsigned pending[MAX_LEVELS]  # The links of each lane that are yet to be entered.
    cdef double gaps[MAX_LEVELS][LANE_SLOTS]
    cdef int width = job.points.order.width, height = job.points.root.level
    cdef int level = 0, climbed = 0, slot
    cdef Py_ssize_t k = job.k, size = 0, crowd = k + (k == 1 and not job.filtered)
    cdef unsigned bits, unseen
    cdef bint one_spot
    aim(&probe, query, axes)
    probe.bound = bound[0]
    cdef Leaf leaf = find_home(job, &probe, query[HEAD], home, shape, axes)
    pending[0] = 0
    while True:
        one_spot = unlikely(is_one_spot(leaf, axes)) and job.among == NULL
        if one_spot:
            leaf.count = min(leaf.count, k + job.excluded)
        if unlikely(job.filtered or probe.tied):
            size = scan(job, &probe, found, leaf, size, RANKED, True, shape, axes)
        elif k == 1:
            size = scan_least(job, &probe, found, leaf, size, shape, axes)
        else:
            size = scan(job, &probe, found, leaf, size, RANKED, False, shape, axes)
        if size >= crowd or (one_spot and size >= k):
            size = thin(job, &probe, found, size, one_spot, shape == PLAIN_BALL)
            crowd = 2 if k == 1 else 2 * k + 5

        # On to the next leaf: down the nearest link that is left, or up when none is.
        bits = pending[level]
        if bits:
            bits &= still_wanted(&probe, lanes[level], width, gaps[level])
        while True:
            unseen = ~0u
            if bits:
                slot = nearest_link(gaps[level], bits)
                pending[level] = bits ^ (1u << slot)
                if level == 1:
                    break
                level -= 1
                lanes[level] = child(lanes[level + 1], width, slot)
            elif level == height:
                bound[0] = probe.bound
                return size
            elif level < climbed:
                level += 1
                bits = pending[level] & still_wanted(&probe, lanes[level], width, gaps[level])
                continue
            else:
                level = climbed = level + 1
                lanes[level], unseen = home.path.block[level], ~(1u << home.path.slot[level])
            bits = unseen & test_links(job, &probe, lanes[level], width, NEAREST_SIDE, gaps[level],
                                       shape, axes)
            if unlikely(probe.tied):
                bits &= still_wanted(&probe, lanes[level], width, gaps[level])
            if count_bits(bits) <= 2 * axes:
                prefetch_links(job, lanes[level], bits)
        leaf = leaf_at(lanes[1], width, slot)


cdef Py_ssize_t search_any(const Job* job, const word* query, double bound, Finger* home,
                           Found* found) noexcept nogil:
    cdef int axes = job.space.axes
    cdef double near = min(bound, PLAIN_SPHERE_LIMIT)
    cdef bint sphere = job.space.metric == SPHERE
    cdef Py_ssize_t size
    if sphere or is_plain(job.space):
        if axes == 2:
            return search(job, query, &bound, home, found, PLAIN_BALL, 2)
        if axes != 3:
            return search(job, query, &bound, home, found, PLAIN_BALL, axes)
        size = search(job, query, &near if sphere else &bound, home, found, PLAIN_BALL, 3)
        if not sphere or near < PLAIN_SPHERE_LIMIT:
            return size
    return search(job, query, &bound, home, found, ANY_BALL, axes)


cdef void nearest(const Job* job, Found* found, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Reach reach = Reach(-1, 0)
    cdef Ranking ranking
    cdef const word* query
    cdef int64_t* ids
    cdef double* distances
    cdef Py_ssize_t k = job.k, position, size, place, ahead
    cdef Py_ssize_t room = 2 * min(k, job.points.size) + 2 * LEAF_SLOTS
    if found.room < room and not job.make_room(found, room, True):
        return
    cdef Finger home, scouting
    cdef double lately = 0  # The key of one of the last query's neighbours.
    lift(&home)
    lift(&scouting)
    for position in range(start, stop):
        scout(job, &scouting, position, lately)
        query = picked(&job.queries, position)
        ahead = job.queries.picks[min(position + AHEAD, job.queries.count - 1)] & job.queries.mask
        prefetch_write(job.ids + ahead * k)
        prefetch_write(job.ids + ahead * k + k - 1)
        prefetch_write(job.distances + ahead * k)
        prefetch_write(job.distances + ahead * k + k - 1)
        ids = job.ids + query[ID] * k
        distances = job.distances + query[ID] * k
        size = 0
        if job.points.size:
            size = search_any(job, query, key_of_reach(job, query[ID], &reach), &home, found)
        lately = found.keys[0] if size else 0
        if size == 1:
            ids[0] = found.ids[0]
            distances[0] = distance_of(job.space.metric, found.keys[0])
        elif rank_hits(job, found, found.keys, found.ids, size, &ranking):
            arrange(&ranking, ranking.distances, found.ids, size)
            for place in range(min(size, k)):
                ids[place] = ranking.ordered_ids[place]
                distances[place] = ranking.ordered[place]
        for place in range(size, k):
            ids[place] = no_id()
            distances[place] = INFINITY
        if unlikely(found.sifted > job.max_sifted):
            found.trouble = TOO_MUCH_SIFTING
        if found.trouble:
            return
