# The candidates of a query for the k nearest points.
#
# They are not kept in order: they pile up, a cheap bound on the k-th key prunes them, and they are
# ranked once at the end. That leaves few branches that depend on the data.

cdef enum:
    SMALL_K = 24


cdef inline double kth_of_minima(const double* keys, Py_ssize_t count, Py_ssize_t k,
                                 int groups) noexcept nogil:
    """The k-th least of the minima of some groups of keys, whose number is a multiple of LANES."""
    cdef double minima[32]
    cdef vec least[16]
    cdef vec ranks, more
    cdef Py_ssize_t at = 0
    cdef word live, places = 0
    cdef int part, other
    for part in range(groups // LANES):
        least[part] = splat(INFINITY)
    while at < count:
        live = low_mask(min(count - at, groups))
        for part in range(groups // LANES):
            least[part] = vmin(least[part], choose(
                <unsigned>(live >> part * LANES), vload(keys + at + part * LANES), least[part]))
        at += groups
    for part in range(groups // LANES):
        vstore(minima + part * LANES, least[part])
    for part in range(groups // LANES):
        ranks = more = splat_int(0)
        for other in range(groups // 2):
            ranks = tally_less(ranks, splat(minima[2 * other]), least[part])
            more = tally_less(more, splat(minima[2 * other + 1]), least[part])
        ranks = add_ints(ranks, more)
        places |= <word>ints_equal(ranks, splat_int(k - 1)) << part * LANES
        least[part] = choose(ints_above(splat_int(k), ranks), least[part], splat(0))
    if unlikely(places == 0):  # It ties with the one before.
        for part in range(1, groups // LANES):
            least[0] = vmax(least[0], least[part])
        return 0 - least_lane(splat(0) - least[0])
    return minima[low_bit(places)]


cdef inline Py_ssize_t count_at_most(const double* keys, Py_ssize_t count,
                                     double bound) noexcept nogil:
    cdef Py_ssize_t at = 0, total = 0
    while at < count:
        total += count_lanes(at_most(vload(keys + at), splat(bound)))
        at += LANES
    return total


cdef double interpolate_kth(const Job* job, HitBuffer* found, Py_ssize_t count) noexcept nogil:
    """Narrow in on a key that has k, or a few more, at or below it. It may stop short."""
    cdef double* keys = found.keys
    cdef Py_ssize_t at = 0, k = job.k, reached, below = 0, slack = k // 8 + 2, within = count
    cdef double low = 0, high, guess
    cdef vec greatest = splat(0)
    cdef int _
    while at < count:
        greatest = vmax(greatest, choose(first_lanes(count - at), vload(keys + at), greatest))
        at += LANES
    high = 0 - least_lane(splat(0) - greatest)
    vstore(keys + count, splat(INFINITY))
    for _ in range(12):
        if within <= k + 2 * slack or not take_steps(job, found, count // LEAF_SLOTS):
            break
        guess = low + (high - low) * (<double>(k + slack - below) / (within - below))
        reached = count_at_most(keys, count, guess)
        if reached >= k:
            high, within = guess, reached
        else:
            low, below = guess, reached
    return high


cdef double kth_key_bound(const Job* job, HitBuffer* found, Py_ssize_t count) noexcept nogil:
    """A key no less than the k-th least, and seldom much greater."""
    if job.k <= 5:
        return kth_of_minima(found.keys, count, job.k, 8)
    if job.k <= 12:
        return kth_of_minima(found.keys, count, job.k, 16)
    if job.k <= SMALL_K:
        return kth_of_minima(found.keys, count, job.k, 32)
    return interpolate_kth(job, found, count)


cdef inline Py_ssize_t drop_beyond(HitBuffer* found, Py_ssize_t count, double bound) noexcept nogil:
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


cdef bint keep_best(const Job* job, HitBuffer* found, Py_ssize_t count) noexcept nogil:
    """Move the k best candidates to the front, in order."""
    cdef Ranking ranking
    if not rank_hits(job, found, found.keys, found.ids, count, True, &ranking):
        return False
    copy_hits(job, found, found.keys, ranking.numbers, job.k)
    copy_hits(job, found, found.ids, ranking.ids, job.k)
    return True


cdef Py_ssize_t prune(const Job* job, Probe* probe, HitBuffer* found, Py_ssize_t count,
                      bint exactly, bint plain) noexcept nogil:
    """Lower the bound, given k candidates or more, and return how many are left."""
    cdef Py_ssize_t k = job.k
    cdef Metric metric = job.space.metric
    if not exactly:
        probe.bound = min(probe.bound, past_ties(metric, kth_key_bound(job, found, count), plain))
        count = drop_beyond(found, count, probe.bound)
        if count <= 2 * k + 4:
            return count
    if keep_best(job, found, count):
        probe.tied = True
        probe.tie_key = found.keys[k - 1]
        probe.tie_id = found.ids[k - 1]
        probe.bound = min(probe.bound, past_ties(metric, probe.tie_key, plain))
    return k


cdef inline Py_ssize_t scan_least(const Job* job, Probe* probe, HitBuffer* found, Leaf leaf,
                                  Py_ssize_t size, Shape shape, int axes) noexcept nogil:
    """As `scan` and `prune`, for k = 1 with no filter. Returns -1 if a tie needs `scan`."""
    cdef const word* ids = leaf.ids
    cdef const double* values = <const double*>leaf.ids + leaf.slots
    cdef vec keys, least = splat(INFINITY), second = least, least_ids = least
    cdef word live = ~(<word>0) >> (64 - leaf.count)
    while live:
        keys = choose(<unsigned>live, measure(job.space, probe.at, POINT, values, leaf.slots, axes,
                                              shape == PLAIN_BALL), splat(INFINITY))
        second = vmin(second, vmax(least, keys))
        least_ids = if_less(keys, least, vload(ids), least_ids)
        least = vmin(least, keys)
        live >>= LANES
        ids += LANES
        values += LANES
    probe.bound = min(probe.bound,
                      past_ties(job.space.metric, least_lane(least), shape == PLAIN_BALL))
    if unlikely(at_most(second, splat(probe.bound))):
        return -1
    cdef unsigned bits = at_most(least, splat(probe.bound))
    size -= (size == 1) & (found.keys[0] > probe.bound)
    vstore(found.keys + size, compress(bits, least))
    vstore(found.ids + size, compress(bits, least_ids))
    return size + count_lanes(bits)
