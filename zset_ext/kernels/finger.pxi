# Following a sorted batch of queries along the list.
#
# A query spends much of its time waiting for memory. So each query prefetches the leaf of one
# that comes later and, where queries are far apart, the inner blocks of some later still. A finger
# is the path to the last query's leaf, from which the next descent can often start.

cdef enum:
    AHEAD = 8
    SPARSE_BATCH = 64  # With over this many points a query, a query's blocks are seldom in cache.

cdef struct Finger:
    Path path
    word low  # The heads from `low` and under `high` lead to the path's lowest inner block.
    word high
    const Block* leaf


cdef inline word heads_above(const word* heads, int count, word head) noexcept nogil:
    cdef vec sign = splat_int(no_id())  # Adding it turns unsigned order into signed order.
    cdef vec limit = add_ints(splat_int(head), sign)
    cdef word bits = 0
    cdef int part
    for part in range((count + LANES - 1) // LANES):
        bits |= <word>ints_above(add_ints(vload(heads + part * LANES), sign), limit) << part * LANES
    return bits


cdef int heads_below(const word* heads, int count, word head) noexcept nogil:
    cdef int low = 0, half
    cdef word bits
    if count == 0 or head == 0:
        return 0
    if LANES == 8:
        bits = heads_above(heads, count, head - 1)
        return count - count_bits(bits & low_mask(count))
    while count > 1:  # Narrow vectors lose to a binary search with no branch on the data.
        half = count >> 1
        low += half & -<int>(heads[low + half - 1] < head)
        count -= half
    return low + (heads[low] < head)


cdef inline int home_link(const Block* inner, word head) noexcept nogil:
    """The last link whose head is at most `head`."""
    return low_bit((heads_above(links(inner, 0, HEAD), INNER_SLOTS, head) & ~1) | 1
                   << inner.count) - 1


cdef inline int point_finger(const Job* job, Finger* finger, word head) noexcept nogil:
    """Move a finger down to a head's leaf. Returns 0, or the level at which heads tie."""
    cdef Block* inner = job.points.root
    cdef int level, slot, width = job.points.order.width
    cdef const word* heads
    cdef word low = 0, high = ~(<word>0)
    if finger.low <= head < finger.high:
        inner, low, high = finger.path.block[1], finger.low, finger.high
    finger.high = 0
    for level in range(inner.level, 0, -1):
        finger.path.block[level] = inner
        finger.path.slot[level] = slot = home_link(inner, head)
        heads = links(inner, 0, HEAD)
        if unlikely(head == ~(<word>0) or (
                slot > 0 and (heads[slot] == head or heads[slot] == heads[slot - 1]))):
            return level
        if level == 1:
            finger.low, finger.high = low, high
            break
        low = heads[slot] + 1 if slot else low
        high = heads[slot + 1] if slot + 1 < inner.count else high
        inner = child(inner, width, slot)
        if level <= 3 and job.points.size > SMALL_LIST:
            prefetch_inner(job, inner)
    return 0


cdef inline void prefetch_inner(const Job* job, const Block* inner) noexcept nogil:
    cdef int width = job.points.order.width
    prefetch(inner)
    prefetch_words(links(inner, 0, HEAD), INNER_SLOTS)
    prefetch_words(links(inner, width, CHILD), 2 * INNER_SLOTS)
    prefetch_words(links(inner, width, BOX + 2 * job.space.given * job.boxes),
                   2 * INNER_SLOTS * (job.space.dims if job.boxes else job.space.axes))


cdef inline void prefetch_leaf(const Job* job, const Block* inner, int slot) noexcept nogil:
    cdef int axis, width = job.points.order.width, count = links(inner, width, SPAN)[slot]
    cdef const word* ids = <word*>(child(inner, width, slot) + 1) + ID * LEAF_SLOTS
    cdef const word* values = ids + (1 + job.space.given * job.boxes) * LEAF_SLOTS
    for axis in range(job.space.dims if job.boxes else job.space.axes):
        prefetch_words(values + axis * LEAF_SLOTS, count)
    if job.want != COUNTS:
        prefetch_words(ids, count)


cdef inline bint is_sparse(const Job* job) noexcept nogil:
    return job.points.size > SPARSE_BATCH * job.queries.count + SMALL_LIST


cdef inline void prefetch_inner_at(const Job* job, word head, int level) noexcept nogil:
    cdef const Block* inner = job.points.root
    cdef int _
    for _ in range(inner.level - level):
        inner = child(inner, job.points.order.width, home_link(inner, head))
    prefetch_inner(job, inner)


cdef inline void prefetch_links(const Job* job, const Block* inner, unsigned bits) noexcept nogil:
    """In a sparse batch, prefetch the children that a query is about to enter."""
    if inner.level <= 2 and is_sparse(job):
        while bits:
            if inner.level == 1:
                prefetch_leaf(job, inner, low_bit(bits))
            else:
                prefetch_inner(job, child(inner, job.points.order.width, low_bit(bits)))
            bits &= bits - 1


cdef void prefetch_around(const Job* job, const Finger* finger, const word* query,
                          double bound) noexcept nogil:
    """Prefetch the leaves beside a query's own that it is likely to meet, if they are few."""
    cdef const Block* inner = finger.path.block[1]
    cdef int axis, dims = job.space.dims, width = job.points.order.width
    cdef unsigned bits
    cdef Probe probe
    probe.bound = bound
    if job.boxes:
        for axis in range(dims):
            probe.at[axis] = splat(float_of(query[width + axis]))
            probe.high[axis] = splat(float_of(query[width + dims + axis]))
        bits = test_links(job, &probe, inner, width, NEAREST_SIDE, NULL, BOX_SHAPE, dims)
    else:
        start_probe(&probe, query, job.space.axes)
        bits = test_links(job, &probe, inner, width, NEAREST_SIDE, NULL, PLAIN_BALL, job.space.axes)
    bits &= ~(1u << finger.path.slot[1]) if count_bits(bits) <= 2 * dims else 0
    while bits:
        prefetch_leaf(job, inner, low_bit(bits))
        bits &= bits - 1


cdef inline int prefetch_distance(Py_ssize_t points, Py_ssize_t queries) noexcept nogil:
    """How many queries ahead to prefetch: more in a dense batch, where many share a leaf."""
    return AHEAD * (1 if points > 16 * queries else 4 if points > 4 * queries else 16)


cdef inline void prefetch_ahead(const Job* job, Finger* finger, Py_ssize_t position,
                                double bound) noexcept nogil:
    """Prefetch for later queries. `bound` is a guess at a ball's greatest key."""
    cdef const Rows* queries = &job.queries
    cdef bint far_apart = job.points.size > 8 * SPARSE_BATCH * queries.count + SMALL_LIST
    cdef Py_ssize_t lead = 3 if far_apart else prefetch_distance(job.points.size, queries.count)
    cdef const word* query = sorted_row(queries,
                                        min(position + lead + 2 * AHEAD, queries.count - 1))
    cdef const Block* leaf
    prefetch(query)
    prefetch(query + queries.width - 1)
    if far_apart and position + 3 * lead < queries.count:
        prefetch_inner_at(job, sorted_row(queries, position + 3 * lead)[HEAD], 2)
        prefetch_inner_at(job, sorted_row(queries, position + 2 * lead)[HEAD], 1)
    if job.points.size > SMALL_LIST and position + lead < queries.count and (
            point_finger(job, finger, sorted_row(queries, position + lead)[HEAD]) == 0):
        leaf = child(finger.path.block[1], job.points.order.width, finger.path.slot[1])
        if leaf != finger.leaf:
            finger.leaf = leaf
            prefetch_leaf(job, finger.path.block[1], finger.path.slot[1])
        if is_sparse(job):
            prefetch_around(job, finger, sorted_row(queries, position + lead), bound)


cdef inline void reset_finger(Finger* finger) noexcept nogil:
    finger.low, finger.high, finger.leaf = 0, 0, NULL
