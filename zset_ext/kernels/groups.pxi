# Finding the leaves that a group of balls or boxes meets.
#
# Queries come sorted, so those of a group lie close together and meet much the same blocks. The
# group descends once, a level at a time. Each block is visited with a bit for each query that meets
# it, and each of its links is tested against a vector of queries at a time. Leaves come out in
# order, each once, and the blocks of later visits are prefetched meanwhile.

cdef enum:
    GROUP = 64
    VISITS = 768  # The levels share these equally. A level that fills up is searched at once.
    BLOCKS_AHEAD = 4

cdef struct Group:
    double coordinates[2 * MAX_AXES][GROUP]  # Of each ball's centre, or each box's two corners.
    double bounds[GROUP]
    Py_ssize_t numbers[GROUP]  # Neighbours with the same number are parts of one query.
    Py_ssize_t counts[GROUP]
    int count
    int axes
    Shape shape
    Total* totals  # One for each query, if the job has a summand.

cdef struct Visit:
    const Block* block
    Py_ssize_t span
    word met  # The queries that meet the block, but for those
    word whole  # that are known to hold all of it.

cdef struct Level:
    Visit* visits
    int count
    int done

cdef struct Descent:
    Probe hull  # A box round all the queries.
    double small[MAX_AXES]  # A link with no longer sides may well lie wholly inside a query.
    Visit visits[VISITS]
    Level levels[MAX_LEVELS]
    int level
    int capacity


cdef inline const word* next_query(const Rows* queries, Py_ssize_t position) noexcept nogil:
    """The query at a place in the sorted batch. It prefetches one of the next group."""
    cdef const word* later = sorted_row(queries, min(position + GROUP, queries.count - 1))
    prefetch(later)
    prefetch(later + queries.width - 1)
    return sorted_row(queries, position)


cdef inline void gather_balls(const Job* job, Group* group, Reach* reach, Py_ssize_t start,
                              int count, word* heads, int axes) noexcept nogil:
    """Make a group of the queries from a position on. The last fills up its pair of vectors."""
    cdef Rows queries = job.queries  # A copy, which the stores below cannot alias.
    cdef double bound = key_of_reach(job, 0, reach) if job.reach_step == 0 else 0
    cdef const word* query
    cdef int at, axis
    for at in range(count + 2 * LANES - 1 & -2 * LANES if heads != NULL else count):
        query = next_query(&queries, start + min(at, count - 1))
        for axis in range(axes):
            group.coordinates[axis][at] = float_of(query[VALUES + axis])
        group.bounds[at], group.numbers[at] = bound, query[ID]
        if heads != NULL:
            heads[at] = query[HEAD]
    if job.reach_step:
        for at in range(count):
            group.bounds[at] = key_of_reach(job, group.numbers[at], reach)
    group.count, group.axes = count, axes


cdef inline void load_probe(Probe* probe, const Group* group, int query, bint one, Shape shape,
                            int axes) noexcept nogil:
    """One query in every lane, or else a vector of queries from that one on."""
    cdef int axis
    for axis in range(axes):
        probe.at[axis] = load_or_splat(&group.coordinates[axis][query], one)
        if shape >= BOX_SHAPE:
            probe.high[axis] = load_or_splat(&group.coordinates[axes + axis][query], one)


cdef void start_descent(const Job* job, Group* group, Descent* descent) noexcept nogil:
    cdef const Block* root = job.points.root
    cdef vec low, high, least, greatest, widest, radius = splat(0)
    cdef bint boxes = group.shape >= BOX_SHAPE
    cdef int axis, level, at = 0
    cdef unsigned live
    while at < group.count and not boxes:
        radius = vmax(radius,
                      choose(first_lanes(group.count - at), vload(group.bounds + at), radius))
        at += LANES
    radius = splat(0 - least_lane(splat(0) - radius))
    if not boxes and job.space.metric != MANHATTAN and job.space.metric != CHEBYSHEV:
        radius = vsqrt(radius) * splat(1 + 1e-9) + splat(1e-150)  # Squares round, and underflow.
    for axis in range(group.axes):
        least, greatest, widest, at = splat(INFINITY), splat(-INFINITY), radius, 0
        while at < group.count:
            live = first_lanes(group.count - at)
            low = choose(live, vload(&group.coordinates[axis][at]), splat(INFINITY))
            high = choose(live, vload(&group.coordinates[axis + group.axes * boxes][at]),
                          splat(-INFINITY))
            least, greatest = vmin(least, low), vmax(greatest, high)
            widest = vmax(widest, (high - low) * splat(0.7))
            at += LANES
        descent.hull.at[axis] = splat(least_lane(least)) - radius
        descent.hull.high[axis] = radius - splat(least_lane(splat(0) - greatest))
        descent.small[axis] = 0 - least_lane(splat(0) - widest)
        # Which links a float sum takes whole decides how it rounds, so the group must have no say:
        # test every link that is no wider than a query.
        if job.summand.column and job.summand.kind == FLOAT_ADDENDS:
            descent.small[axis] = 2 * descent.small[axis] if group.shape == PLAIN_BALL else INFINITY
    descent.level, descent.capacity = root.level, VISITS // <unsigned>(root.level + 1)
    for level in range(root.level + 1):
        descent.levels[level] = Level(&descent.visits[level * descent.capacity], 0, 0)
    descent.levels[root.level].visits[0] = Visit(root, job.points.size, low_mask(group.count), 0)
    descent.levels[root.level].count = job.points.size > 0


cdef inline void test_group(const Job* job, const Group* group, const double* sides, word queries,
                            unsigned slots, Extent extent, word* found, Shape shape,
                            int axes) noexcept nogil:
    """For some of a block's links, set the bits of the queries that meet them, or hold them."""
    cdef const double* low
    cdef unsigned left, bits, live
    cdef int first, axis, high = 2 * INNER_SLOTS * to_high_corner(shape, axes)
    cdef vec bounds
    cdef Probe probe
    while queries:
        first = low_bit(queries) & -LANES
        live = queries >> first & first_lanes(LANES)
        queries ^= <word>live << first
        load_probe(&probe, group, first, False, shape, axes)
        bounds, left = vload(group.bounds + first), slots
        while left:
            low, bits = sides + low_bit(left), live
            if shape < BOX_SHAPE:
                bits &= at_most(measure_lanes(job.space, probe.at, extent, low, 2 * INNER_SLOTS,
                                              axes, shape == PLAIN_BALL, True), bounds)
            else:
                for axis in range(axes):
                    bits &= at_most(probe.at[axis],
                                    splat(low[high + INNER_SLOTS * (extent == NEAREST_SIDE)]))
                    bits &= at_most(splat(low[INNER_SLOTS * (extent != NEAREST_SIDE)]),
                                    probe.high[axis])
                    low += 2 * INNER_SLOTS
            found[low_bit(left)] |= <word>bits << first
            left &= left - 1


cdef inline unsigned small_links(const Descent* descent, const double* sides,
                                 int axes) noexcept nogil:
    cdef unsigned bits = 0, some
    cdef const double* low
    cdef int part, axis
    for part in range(INNER_SLOTS // LANES):
        some = first_lanes(LANES)
        for axis in range(axes):
            low = sides + 2 * INNER_SLOTS * axis + part * LANES
            some &= at_most(vload(low + INNER_SLOTS) - vload(low), splat(descent.small[axis]))
        bits |= some << part * LANES
    return bits


cdef void filter_links(const Job* job, const Group* group, Visit visit, unsigned slots,
                       unsigned small, word* met, word* whole) noexcept nogil:
    """A query meets a link only if an entry below may match, and holds it only if all do."""
    cdef int width = job.points.order.width
    cdef Py_ssize_t number
    cdef unsigned failing
    cdef word queries
    while visit.met:
        queries = visit.met if is_shared(&job.where) else visit.met & -visit.met
        visit.met ^= queries
        number = group.numbers[low_bit(queries)]
        failing = slots ^ links_matching(&job.where, number, visit.block, width, slots, False)
        while failing:
            met[low_bit(failing)] &= ~queries
            failing &= failing - 1
        if small:
            failing = small ^ links_matching(&job.where, number, visit.block, width, small, True)
        while failing:
            whole[low_bit(failing)] &= ~queries
            failing &= failing - 1


cdef void add_link_for(const Job* job, Group* group, const Block* inner, int slot,
                       word queries) noexcept nogil:
    cdef const word* link_sum = link_sums(job.points.order, inner, job.summand) + slot
    while queries:
        add_link(group.totals + low_bit(queries), job.summand.kind, link_sum, inner.level)
        queries &= queries - 1


cdef inline int visit_inner(const Job* job, Group* group, const Descent* descent, Visit visit,
                            Visit* below, Shape shape, int axes) noexcept nogil:
    """Write the visits to an inner block's children, and return their number."""
    cdef int slot, count = 0, width = job.points.order.width
    cdef int first = width + BOX + 2 * job.space.given * (shape == BOX_SHAPE)
    cdef const double* sides = <const double*>links(visit.block, 0, first)
    cdef const word* spans = links(visit.block, width, SPAN)
    cdef unsigned slots = (1u << visit.block.count) - 1, small = 0
    cdef word met[INNER_SLOTS]
    cdef word whole[INNER_SLOTS]
    cdef word inside
    cdef bint decided, alone = visit.whole == 0 and (visit.met & visit.met - 1) == 0
    cdef Probe probe
    if alone:
        load_probe(&probe, group, low_bit(visit.met), True, shape, axes)
        probe.bound = group.bounds[low_bit(visit.met)]
        slots = test_links(job, &probe, visit.block, width, NEAREST_SIDE, NULL, shape, axes)
    elif shape != ANY_BALL:
        slots = links_in_box(&descent.hull, visit.block, first, NEAREST_SIDE, shape, axes)
    # Where the hull meets one link, all the queries enter it: the level below will tell them apart.
    decided = alone or (shape != ANY_BALL and visit.block.level > 1 and (slots & slots - 1) == 0)
    for slot in range(INNER_SLOTS):
        met[slot], whole[slot] = visit.met if decided else 0, 0
    if not decided:
        test_group(job, group, sides, visit.met, slots, NEAREST_SIDE, met, shape, axes)
    if job.k == 0 and not (job.filtered and filters_ids(job)):
        small = slots & small_links(descent, sides, axes)
    if unlikely(small):
        test_group(job, group, sides, visit.met, small, FARTHEST_SIDE, whole, shape, axes)
    if unlikely(job.where.count):
        filter_links(job, group, visit, slots, small, met, whole)
    while slots:
        slot = low_bit(slots)
        slots &= slots - 1
        inside = whole[slot] | visit.whole
        below[count] = Visit(child(visit.block, width, slot), spans[slot], met[slot] & ~inside,
                             inside)
        if unlikely(inside != 0) and job.want == COUNTS:
            below[count].whole = 0
            if job.summand.column:
                add_link_for(job, group, visit.block, slot, inside)
            while inside:
                group.counts[low_bit(inside)] += spans[slot]
                inside &= inside - 1
        count += (below[count].met | below[count].whole) != 0
    return count


cdef inline int descend_group(const Job* job, Group* group, Descent* descent, HitBuffer* found,
                              Shape shape, int axes) noexcept nogil:
    cdef Level* level
    cdef int count, fetched
    while descent.level <= job.points.root.level:
        level = &descent.levels[descent.level]
        if level.done == level.count:
            descent.level += 1
            continue
        if descent.level == 0:
            level.done = level.count
            return level.count
        count = 0
        fetched = level.done if descent.level <= 2 and job.points.size > SMALL_LIST else level.count
        while level.done < level.count and count <= descent.capacity - INNER_SLOTS:
            while fetched <= min(level.done + BLOCKS_AHEAD, level.count - 1):
                prefetch_inner(job, level.visits[fetched].block, shape, axes)
                fetched += 1
            if not take_steps(job, found, 1 + count_bits(level.visits[level.done].met)):
                return 0
            count += visit_inner(job, group, descent, level.visits[level.done],
                                 level[-1].visits + count, shape, axes)
            level.done += 1
        level[-1].count, level[-1].done = count, 0
        descent.level -= 1
    return 0


cdef int next_leaves(const Job* job, Group* group, Descent* descent,
                     HitBuffer* found) noexcept nogil:
    """Put visits to the next leaves first in `descent.visits`, and return their number.

    That is 0 at the end, or if the worker must stop.
    """
    if group.shape == ANY_BALL:
        return descend_group(job, group, descent, found, ANY_BALL, group.axes)
    if group.shape == OVERLAP_SHAPE:
        if group.axes == 2:
            return descend_group(job, group, descent, found, OVERLAP_SHAPE, 2)
        return descend_group(job, group, descent, found, OVERLAP_SHAPE, group.axes)
    if group.shape == BOX_SHAPE:
        if group.axes == 2:
            return descend_group(job, group, descent, found, BOX_SHAPE, 2)
        return descend_group(job, group, descent, found, BOX_SHAPE, group.axes)
    if group.axes == 2:
        return descend_group(job, group, descent, found, PLAIN_BALL, 2)
    if group.axes == 3:
        return descend_group(job, group, descent, found, PLAIN_BALL, 3)
    return descend_group(job, group, descent, found, PLAIN_BALL, group.axes)


cdef inline void prefetch_leaves(const Job* job, const Visit* visits, int at, int count, bint ids,
                                 Shape shape, int axes) noexcept nogil:
    """Before a visit to a leaf, prefetch for a later one."""
    cdef int later
    if job.points.size > SMALL_LIST:
        for later in range(at + BLOCKS_AHEAD if at else 0, min(at + BLOCKS_AHEAD + 1, count)):
            prefetch_leaf(job, visits[later].block, visits[later].span * (visits[later].met != 0),
                          ids, shape, axes)
