# Filling the shortlists of a group of queries: from their own leaves, and then from those around.

cdef enum:
    LONGEST_SHORTLIST = 64
    GROUPED_AXES = 6  # With more, a home bounds a search too loosely.
    HOMES_AHEAD = 12
    FEW_WAITING = 32  # A query with more rough keys than this waiting has them merged at once.
    WAITING_ROWS = FEW_WAITING + LEAF_SLOTS
    PACKETS = GROUP >> 2 + (LANES > 2) + (LANES > 4)

cdef struct Packet:
    fvec least[LONGEST_SHORTLIST]
    fvec waiting[WAITING_ROWS]  # Rough keys that are yet to be merged, and NO_POINT.

cdef struct Neighbourhood:
    Packet packets[PACKETS]
    Group group  # A query that has given up has a negative bound.
    const word* leaves[TAGGED_LEAVES][GROUP]  # The ids of each query's leaves, its homes first.
    int leaf_counts[GROUP]
    int waiting_counts[GROUP]
    double last_bounds[GROUP]  # For searching alone.
    Descent descent
    Reach reach
    double points[LONGEST_SHORTLIST * GROUPED_AXES * PACKET]  # Those of one packet's shortlists.
    int homes  # How many leaves start a shortlist.


cdef inline uint32_t* lane_of(fvec* rows, int query) noexcept nogil:
    """A query's rough keys in its packet's rows, which lie PACKET apart."""
    return <uint32_t*>rows + query % <unsigned>PACKET


cdef inline const word* ids_of(const Block* leaf) noexcept nogil:
    return point_column(leaf, ID, LEAF_SLOTS)


cdef inline const Block* leaf_of(const word* ids) noexcept nogil:
    return <const Block*>ids - 1


cdef inline void find_homes(const Job* job, Neighbourhood* near, const word* heads,
                            const word** homes, Shape shape, int axes) noexcept nogil:
    """By each query's head or, where heads tie, by the nearest box."""
    cdef const Block* inner = job.points.root
    cdef word least = ~(<word>0), greatest = 0, root
    cdef int at, slot, level, width = job.points.order.width, count = near.group.count
    cdef Probe probe
    for at in range(count):
        least, greatest = min(least, heads[at]), max(greatest, heads[at])
    while inner.level > 1:
        slot = home_link(inner, least)
        if slot != home_link(inner, greatest) or ties_at(inner, slot, least) or ties_at(
                inner, slot, greatest):
            break
        inner = child(inner, width, slot)
    root = <word>inner
    for at in range(count):
        homes[at] = &root
    for level in range(inner.level, 0, -1):
        for at in range(count):
            inner = <Block*>homes[at][0]
            slot = home_link(inner, heads[at])
            if unlikely(ties_at(inner, slot, heads[at])):
                load_probe(&probe, &near.group, at, True, shape, axes)
                probe.bound = 0
                slot = nearest_box(job, &probe, inner, shape, axes)
            homes[at] = links(inner, width, CHILD) + slot
            if level == 2:
                prefetch(<Block*>homes[at][0])
                prefetch_words(links(<Block*>homes[at][0], 0, HEAD), INNER_SLOTS)
            elif level == 1:
                for slot in range(BOX, BOX + 2 * axes):
                    prefetch(homes[at] + slot * INNER_SLOTS)


cdef inline void give_up(Neighbourhood* near, int query) noexcept nogil:
    if near.group.bounds[query] >= 0:
        near.last_bounds[query], near.group.bounds[query] = near.group.bounds[query], -1


cdef inline void tighten(const Job* job, Neighbourhood* near, int first) noexcept nogil:
    """Bound the balls of a packet's queries by their shortlists."""
    cdef const uint32_t* kth = <uint32_t*>(near.packets[first // PACKET].least + job.k - 1)
    cdef double* bounds = near.group.bounds + first
    cdef double rough
    cdef double limit = PLAIN_SPHERE_LIMIT if job.space.metric == SPHERE else GREATEST_ROUGH / 2
    cdef int lane
    for lane in range(PACKET):
        rough = untagged(kth[lane])
        if rough < limit:
            bounds[lane] = min(bounds[lane], rough * 1.00025)
        if unlikely(bounds[lane] >= limit):
            give_up(near, first + lane)


cdef inline void prefetch_row(const Job* job, Py_ssize_t number) noexcept nogil:
    cdef Py_ssize_t first = job.k * number
    prefetch_write(job.ids + first)
    prefetch_write(job.distances + first)
    prefetch_write(job.ids + first + job.k - 1)
    prefetch_write(job.distances + first + job.k - 1)


cdef inline void prefetch_home(const Job* job, const word* link, Shape shape,
                               int axes) noexcept nogil:
    prefetch_leaf(job, <Block*>link[0], link[SPAN * INNER_SLOTS], job.k > 1 or job.filtered, shape,
                  axes)


cdef inline int next_home(Neighbourhood* near, int query, int home) noexcept nogil:
    """Take the leaf after a query's last home as another, and return its count, or 0 if none."""
    cdef const Block* leaf = leaf_of(near.leaves[home - 1][query]).next
    near.leaves[home][query] = near.leaves[home - 1][query] if leaf == NULL else ids_of(leaf)
    return 0 if leaf == NULL else leaf.count


cdef inline double key_across(const Space* space, const word* link, Shape shape,
                              int axes) noexcept nogil:
    """About the key of the diagonal of a link's box."""
    cdef const double* low = <const double*>link + BOX * INNER_SLOTS
    cdef bint squared = shape == PLAIN_BALL or space.metric == EUCLIDEAN
    cdef double side, total = 0
    cdef int axis
    for axis in range(axes):
        side = low[(2 * axis + 1) * INNER_SLOTS] - low[2 * axis * INNER_SLOTS]
        total += side * side if squared else side
    return total


cdef inline void start_packet(const Job* job, Neighbourhood* near, HitBuffer* found, int first,
                              const word** homes, Shape shape, int axes) noexcept nogil:
    """Shortlist the points of the queries' own leaves."""
    cdef Packet* packet = near.packets + first // PACKET
    cdef double keys[LEAF_SLOTS]
    cdef fvec rows[LEAF_SLOTS]
    cdef const word* link
    cdef word marks, any_marks
    cdef int lane, query, part, home, later, count = near.group.count
    cdef bint cold = job.points.size > SMALL_LIST
    for part in range(job.k + 4 & -4):
        packet.least[part] = splat_float(NO_POINT)
    for home in range(near.homes):
        any_marks = 0
        for lane in range(PACKET):
            query = first + lane
            later = min(query + HOMES_AHEAD, count - 1)
            if cold and home == 0 and homes[later] != homes[later - 1]:
                prefetch_home(job, homes[later], shape, axes)
            link = homes[min(query, count - 1)]
            prefetch_row(job, near.group.numbers[query])
            if home == 0:
                near.leaves[0][query] = ids_of(<Block*>link[0])
                part = link[SPAN * INNER_SLOTS]
                if unlikely(is_one_spot(Leaf(near.leaves[0][query], LEAF_SLOTS, part, 0), axes)):
                    give_up(near, query)
                    part = 0
            else:
                part = next_home(near, query, home)
            marks = mark_leaf(job, &near.group, query, found, near.leaves[home][query], LEAF_SLOTS,
                              part, keys, shape, axes) if part else 0
            any_marks |= marks
            for part in range(LEAF_SLOTS // PACKET):
                rows[part * PACKET + lane] = rough_keys(keys + part * PACKET, marks >> part
                                                        * PACKET, home * LEAF_SLOTS + part * PACKET)
        for part in range(top_bit(any_marks | 1) // PACKET + 1):
            transpose(rows + part * PACKET)
        shortlist(packet.least, job.k + 1, rows, top_bit(any_marks | 1) + 1)
    tighten(job, near, first)
    # A ball that is wider than its home is that of a query in empty space, and is far too wide.
    for query in range(first, min(first + PACKET, count)):
        if unlikely(near.group.bounds[query]
                    > near.homes * key_across(job.space, homes[query], shape, axes)):
            give_up(near, query)
    if cold and job.k == 1:
        for query in range(first, first + PACKET):
            prefetch(near.leaves[0][query] + lane_of(packet.least, query)[0] % LEAF_SLOTS)


cdef void merge_waiting(const Job* job, Neighbourhood* near, int first) noexcept nogil:
    cdef Packet* packet = near.packets + first // PACKET
    cdef int at, count = 0
    for at in range(first, first + PACKET):
        count = max(count, near.waiting_counts[at])
    memset(near.waiting_counts + first, 0, PACKET * sizeof(int))
    shortlist(packet.least, job.k + 1, packet.waiting, count)
    for at in range(count + 3 & -4):
        packet.waiting[at] = splat_float(NO_POINT)


cdef inline void offer_leaf(const Job* job, Neighbourhood* near, HitBuffer* found, Visit visit,
                            Shape shape, int axes) noexcept nogil:
    """Give each query that meets a leaf the rough keys of the points in its ball."""
    cdef const word* ids = ids_of(visit.block)
    cdef double keys[LEAF_SLOTS]
    cdef uint32_t* waiting
    cdef word marks
    cdef int query, number
    while visit.met:
        query = low_bit(visit.met)
        visit.met &= visit.met - 1
        marks = mark_leaf(job, &near.group, query, found, ids, LEAF_SLOTS, visit.span, keys, shape,
                          axes)
        if marks == 0:
            continue
        number = near.leaf_counts[query]
        if unlikely(number == TAGGED_LEAVES):
            give_up(near, query)
            continue
        near.leaves[number][query], near.leaf_counts[query] = ids, number + 1
        waiting = lane_of(near.packets[query // PACKET].waiting + near.waiting_counts[query], query)
        near.waiting_counts[query] += count_bits(marks)
        while marks:
            waiting[0] = rough_key(keys[low_bit(marks)], number * LEAF_SLOTS + low_bit(marks))
            prefetch(ids + low_bit(marks))
            waiting += PACKET
            marks &= marks - 1
        if unlikely(near.waiting_counts[query] > FEW_WAITING):
            merge_waiting(job, near, query & -PACKET)
            tighten(job, near, query & -PACKET)
            # There may be a great many more ties, among which only a lone search prunes by id.
            waiting = lane_of(near.packets[query // PACKET].least + job.k - 1, query)
            if (waiting[0] ^ waiting[PACKET]) <= TAG_MASK:
                give_up(near, query)


cdef inline int drop_homes(const Neighbourhood* near, Visit* visits, int count) noexcept nogil:
    """Take out the queries' visits to their own leaves, and return how many visits are left."""
    cdef int at, first, home, kept = 0
    cdef word left, met
    cdef vec ids
    for at in range(count):
        met = visits[at].met
        ids = splat_int(<int64_t>ids_of(visits[at].block))
        for home in range(near.homes):
            left = met
            while left:
                first = low_bit(left) & -LANES
                left &= ~(<word>first_lanes(LANES) << first)
                met &= ~(<word>ints_equal(vload(&near.leaves[home][first]), ids) << first)
        visits[kept] = Visit(visits[at].block, visits[at].span, met, 0)
        kept += met != 0
    return kept
