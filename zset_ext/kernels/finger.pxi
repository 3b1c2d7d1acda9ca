# Following a sorted batch of queries along the list.
#
# A query spends much of its time waiting for memory. So a scout runs some queries ahead and asks
# for their leaves and, where queries are far apart, first for their lanes. A traversal reads
# nothing from a leaf that its link can tell.

cdef enum:
    AHEAD = 8
    SPARSE_BATCH = 64  # With over this many points a query, a query's blocks are seldom in cache.

cdef struct Finger:
    Path path
    word low  # The heads from `low` and under `high` lead to the path's lowest lane.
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


cdef inline int home_link(const Block* lane, word head) noexcept nogil:
    """The last link whose head is at most `head`."""
    return low_bit((heads_above(links(lane, 0, HEAD), LANE_SLOTS, head) & ~1) | 1 << lane.count) - 1


cdef inline int point_finger(const Job* job, Finger* finger, word head) noexcept nogil:
    """Lead a finger down to a head's leaf. Returns 0, or the level at which heads tie."""
    cdef Block* lane = job.points.root
    cdef int level, slot, width = job.points.order.width
    cdef const word* heads
    cdef word low = 0, high = ~(<word>0)
    if finger.low <= head < finger.high:
        lane, low, high = finger.path.block[1], finger.low, finger.high
    finger.high = 0
    for level in range(lane.level, 0, -1):
        finger.path.block[level] = lane
        finger.path.slot[level] = slot = home_link(lane, head)
        heads = links(lane, 0, HEAD)
        if unlikely(head == ~(<word>0) or (
                slot > 0 and (heads[slot] == head or heads[slot] == heads[slot - 1]))):
            return level
        if level == 1:
            finger.low, finger.high = low, high
            break
        low = heads[slot] + 1 if slot else low
        high = heads[slot + 1] if slot + 1 < lane.count else high
        lane = child(lane, width, slot)
        if level <= 3 and job.points.size > SMALL_LIST:
            prefetch_lane(job, lane)
    return 0


cdef inline void prefetch_lane(const Job* job, const Block* lane) noexcept nogil:
    cdef int width = job.points.order.width
    prefetch(lane)
    prefetch_words(links(lane, 0, HEAD), LANE_SLOTS)
    prefetch_words(links(lane, width, CHILD), 2 * LANE_SLOTS)
    prefetch_words(links(lane, width, BOX + 2 * job.space.given * job.boxes),
                   2 * LANE_SLOTS * (job.space.dims if job.boxes else job.space.axes))


cdef inline void prefetch_leaf(const Job* job, const Block* lane, int slot) noexcept nogil:
    cdef int axis, width = job.points.order.width, count = links(lane, width, SPAN)[slot]
    cdef const word* ids = <word*>(child(lane, width, slot) + 1) + ID * LEAF_SLOTS
    cdef const word* values = ids + (1 + job.space.given * job.boxes) * LEAF_SLOTS
    for axis in range(job.space.dims if job.boxes else job.space.axes):
        prefetch_words(values + axis * LEAF_SLOTS, count)
    if job.want != COUNTS:
        prefetch_words(ids, count)


cdef inline bint is_sparse(const Job* job) noexcept nogil:
    return job.points.size > SPARSE_BATCH * job.queries.count + SMALL_LIST


cdef inline void prefetch_lane_at(const Job* job, word head, int level) noexcept nogil:
    cdef const Block* lane = job.points.root
    cdef int _
    for _ in range(lane.level - level):
        lane = child(lane, job.points.order.width, home_link(lane, head))
    prefetch_lane(job, lane)


cdef inline void prefetch_links(const Job* job, const Block* lane, unsigned bits) noexcept nogil:
    """Where the scout does not cover them, ask for all the blocks that a query is about to read."""
    if lane.level <= 2 and is_sparse(job):
        while bits:
            if lane.level == 1:
                prefetch_leaf(job, lane, low_bit(bits))
            else:
                prefetch_lane(job, child(lane, job.points.order.width, low_bit(bits)))
            bits &= bits - 1


cdef inline int lead_for(Py_ssize_t points, Py_ssize_t queries) noexcept nogil:
    """How many queries ahead lie a few leaves on, which a query may meet before it gets there."""
    return AHEAD * (1 if points > 16 * queries else 4 if points > 4 * queries else 16)


cdef inline void scout(const Job* job, Finger* finger, Py_ssize_t position,
                       double bound) noexcept nogil:
    """`bound` is a guess at a ball's greatest key."""
    cdef const Rows* queries = &job.queries
    cdef bint far_apart = job.points.size > 8 * SPARSE_BATCH * queries.count + SMALL_LIST
    cdef Py_ssize_t lead = 3 if far_apart else lead_for(job.points.size, queries.count)
    cdef const word* query = picked(queries, min(position + lead + 2 * AHEAD, queries.count - 1))
    cdef const Block* leaf
    prefetch(query)
    prefetch(query + queries.width - 1)
    if far_apart and position + 3 * lead < queries.count:
        prefetch_lane_at(job, picked(queries, position + 3 * lead)[HEAD], 2)
        prefetch_lane_at(job, picked(queries, position + 2 * lead)[HEAD], 1)
    if job.points.size > SMALL_LIST and position + lead < queries.count and (
            point_finger(job, finger, picked(queries, position + lead)[HEAD]) == 0):
        leaf = child(finger.path.block[1], job.points.order.width, finger.path.slot[1])
        if leaf != finger.leaf:
            finger.leaf = leaf
            prefetch_leaf(job, finger.path.block[1], finger.path.slot[1])
        if is_sparse(job):
            prefetch_around(job, finger, picked(queries, position + lead), bound)


cdef inline void lift(Finger* finger) noexcept nogil:
    finger.low, finger.high, finger.leaf = 0, 0, NULL
