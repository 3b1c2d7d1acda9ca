# The k nearest points, for a group of queries at a time.
#
# The leaves in which a packet's queries lie start its shortlists (shortlists.pxi), and so bound
# each query's ball. The other leaves that those balls meet (groups.pxi) complete them. Then the
# points on each list are measured exactly, and are the answer if every other point is provably
# farther. Where that is in doubt, as with ties, the query searches alone (climb.pxi).

cdef enum:
    PACKETS = GROUP >> 1 + (LANES > 2) + (LANES > 4) + 1

cdef struct Neighbourhood:
    Group group
    Packet packets[PACKETS]
    const word* homes[GROUP]  # The CHILD of the link to each query's own leaf.
    double reaches[GROUP]  # The key of its max_distance.
    int length  # Of a shortlist: k, any that may be excluded, and the next after those.


cdef inline void find_homes(const Job* job, Neighbourhood* near, const word* heads,
                            int axes) noexcept nogil:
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
        near.homes[at] = &root
    for level in range(inner.level, 0, -1):
        for at in range(count):
            inner = <Block*>near.homes[at][0]
            slot = home_link(inner, heads[at])
            if unlikely(ties_at(inner, slot, heads[at])):
                load_probe(&probe, &near.group, at, True, PLAIN_BALL, axes)
                probe.bound = 0
                slot = nearest_box(job, &probe, inner, PLAIN_BALL, axes)
            near.homes[at] = links(inner, width, CHILD) + slot
            if level == 2:
                prefetch(<Block*>near.homes[at][0])
                prefetch_words(links(<Block*>near.homes[at][0], 0, HEAD), INNER_SLOTS)


cdef inline bint has_seen(const Packet* packet, int count, const Block* leaf) noexcept nogil:
    """Whether a leaf is among a packet's first."""
    cdef vec ids = splat_int(<int64_t>(<word*>(leaf + 1) + ID * LEAF_SLOTS))
    cdef unsigned bits = 0
    cdef int at = 0
    while at < count:
        bits |= ints_equal(vload(packet.leaves + at), ids) & first_lanes(count - at)
        at += LANES
    return bits != 0


cdef inline void start_packets(const Job* job, Neighbourhood* near, int axes) noexcept nogil:
    """Shortlist the points of the queries' own leaves, and bound their balls."""
    cdef Group* group = &near.group
    cdef Visit visits[GROUP + 1]
    cdef const Block* leaf = NULL
    cdef Packet* packet
    cdef int at, first, count = 0
    for at in range(group.count):  # Each run of queries with one home becomes a visit.
        count += <Block*>near.homes[at][0] != leaf
        visits[count].met = <word>1 << at | visits[count].met * (<Block*>near.homes[at][0] == leaf)
        visits[count].block = leaf = <Block*>near.homes[at][0]
        visits[count].span = near.homes[at][SPAN * INNER_SLOTS]
    for first in range((group.count + PACKET - 1) // PACKET):
        packet = near.packets + first
        packet.leaf_count, packet.seen, packet.extent = 0, 0, splat(0)
        for at in range((near.length + 3) & -4):
            packet.least[at] = with_tag(splat_float(NO_ROUGH_KEY), TAG_MASK, 0)
    for at in range(count):
        prefetch_leaves(job, visits + 1, at, count, True, PLAIN_BALL, axes)
        offer_leaf(near, visits[at + 1], NULL, axes)
    for first in range((group.count + PACKET - 1) // PACKET):
        packet = near.packets + first
        leaf = <Block*>near.homes[first * PACKET][0]
        while unlikely(packet.seen < near.length + near.length // 2) and leaf.next != NULL and (
                packet.leaf_count < PACKET_LEAVES // 2):
            leaf = leaf.next
            offer_leaf(near, Visit(leaf, leaf.count, <word>1 << first * PACKET, 0), NULL, axes)
    for at in range(group.count):
        group.bounds[at] = min(near.reaches[at], 1.004 * rough_key(
            near.packets + at // PACKET, near.length - 2, at % PACKET))


cdef inline void offer_to_packets(Neighbourhood* near, Visit visit, const int* home_counts,
                                  int axes) noexcept nogil:
    cdef bint is_rough = False
    cdef RoughLeaf rough
    cdef Packet* packet
    cdef word lanes
    cdef int number
    while visit.met:
        number = low_bit(visit.met) // PACKET
        packet, lanes = near.packets + number, visit.met & low_mask(PACKET) << number * PACKET
        visit.met ^= lanes
        if has_seen(packet, packet.leaf_count if home_counts == NULL else home_counts[number],
                    visit.block):
            continue
        if unlikely(packet.leaf_count == PACKET_LEAVES):
            while lanes:  # These queries give up, and meet no more blocks.
                near.group.bounds[low_bit(lanes)] = -1
                lanes &= lanes - 1
            continue
        if not is_rough:
            roughen(visit.block, visit.span, &rough, axes)
            is_rough = True
        shortlist(packet, &near.group, number * PACKET, &rough, near.length, axes)


cdef void offer_leaf(Neighbourhood* near, Visit visit, const int* home_counts,
                     int axes) noexcept nogil:
    """Shortlist a leaf's points, in each packet that meets it and has not had it as a home."""
    if axes == 2:
        offer_to_packets(near, visit, home_counts, 2)
    elif axes == 3:
        offer_to_packets(near, visit, home_counts, 3)
    else:
        offer_to_packets(near, visit, home_counts, axes)


cdef void settle_order(Metric metric, double* keys, int64_t* ids, int count) noexcept nogil:
    """Sort by distance and id what is nearly in order."""
    cdef double distances[SHORTLIST + LANES]
    cdef int at, place
    measure_all(metric, keys, count, distances)
    for at in range(1, count):
        place = at
        while place and (distances[place] < distances[place - 1] or (
                distances[place] == distances[place - 1] and ids[place] < ids[place - 1])):
            distances[place], distances[place - 1] = distances[place - 1], distances[place]
            keys[place], keys[place - 1] = keys[place - 1], keys[place]
            ids[place], ids[place - 1] = ids[place - 1], ids[place]
            place -= 1


cdef void keep_wanted(const Job* job, Py_ssize_t number, double reach, double* keys, int64_t* ids,
                      int count) noexcept nogil:
    """Drop the points that are excluded or out of reach, and fill the places left."""
    cdef Py_ssize_t length, other
    cdef const int64_t* excluded = excluded_row(job, number, &length)
    cdef int at, kept = 0
    cdef bint wanted
    for at in range(count):
        wanted = keys[at] <= reach
        for other in range(length):
            wanted &= ids[at] != excluded[other]
        keys[kept], ids[kept] = keys[at], ids[at]
        kept += wanted
    for at in range(kept, count):
        keys[at], ids[at] = INFINITY, no_id()


cdef inline word report_packet(const Job* job, Neighbourhood* near, int first, int count,
                               int axes) noexcept nogil:
    """Write the rows of a packet's queries. Returns a bit for each of which the answer is in doubt."""
    cdef const Packet* packet = near.packets + first // PACKET
    cdef Group* group = &near.group
    cdef double keys[PACKET * SHORTLIST + LANES]
    cdef double distances[PACKET * SHORTLIST + LANES]
    cdef int64_t ids[PACKET * SHORTLIST + LANES]
    cdef double at[MAX_AXES]
    cdef const word* entry
    cdef double key, gap, before, limit
    # A rough offset is out by under 2**-22 of the leaf's extent, and as much of the distance.
    cdef double error = 2.4e-7 * axes * (0 - least_lane(splat(0) - packet.extent)) + 1e-17
    cdef Py_ssize_t k = job.k, row, place, length = near.length - 1
    cdef word doubts = 0
    cdef int lane, axis, query
    cdef bint close
    for lane in range(count):
        query, row, before, close = first + lane, lane * k, -1, False
        for axis in range(axes):
            at[axis] = group.coordinates[axis][query]
        for place in range(length):
            entry = tagged_id(packet, place, lane)
            for axis in range(axes):
                gap = float_of(entry[(1 + axis) * LEAF_SLOTS]) - at[axis]
                key = key + gap * gap if axis else gap * gap
            keys[row + place], ids[row + place] = key, entry[0]
            close |= key <= before
            before = key * (1 + 2e-14)
        if unlikely(close):
            settle_order(job.space.metric, keys + row, ids + row, length)
            before = keys[row + length - 1] * (1 + 2e-14)
        if unlikely(before > near.reaches[query] or length > k):
            keep_wanted(job, group.numbers[query], near.reaches[query], keys + row, ids + row, length)
            before = min(keys[row + k - 1] * (1 + 2e-14), near.reaches[query])
        limit = sqrt(before) + error
        doubts |= <word>((before > group.bounds[query]) | (packet.seen < length) | (
            limit * limit >= rough_key(packet, length, lane) * (1 - 2.5e-7 * TAG_MASK / 2 - 4e-6)) | (
            (job.space.metric == SPHERE) & (before >= PLAIN_SPHERE_LIMIT))) << lane
    measure_all(job.space.metric, keys, count * k, distances)
    for lane in range(count):
        row, place = group.numbers[first + lane] * k, 0
        while place < k:
            store_first(job.ids + row + place, k - place, vload(ids + lane * k + place))
            store_first(job.distances + row + place, k - place, choose(
                at_most(splat(INFINITY), vload(keys + lane * k + place)), splat(INFINITY),
                vload(distances + lane * k + place)))
            place += LANES
    return doubts


cdef inline void prefetch_row(const Job* job, Py_ssize_t number) noexcept nogil:
    cdef Py_ssize_t first = job.k * number
    prefetch_write(job.ids + first)
    prefetch_write(job.distances + first)
    prefetch_write(job.ids + first + job.k - 1)
    prefetch_write(job.distances + first + job.k - 1)


cdef inline word search_together(const Job* job, Neighbourhood* near, HitBuffer* found,
                                 Py_ssize_t start, int count, int axes) noexcept nogil:
    """Answer a group of queries. Returns a bit for each of which the answer is in doubt."""
    cdef Group* group = &near.group
    cdef Reach reach = Reach(-1, 0)
    cdef int home_counts[PACKETS]
    cdef word heads[GROUP]
    cdef Descent descent
    cdef const word* query
    cdef word doubts = 0
    cdef int at, leaves, packets = (count + PACKET - 1) // PACKET, fetched = 0
    group.count, group.axes, group.shape = 0, axes, PLAIN_BALL
    for at in range(packets * PACKET):  # The last query fills the lanes that are left.
        query = next_query(job, start + min(at, count - 1))
        heads[at], near.reaches[at] = query[HEAD], key_of_reach(job, query[ID], &reach)
        add_ball(group, query, 0, axes)
    group.count = count
    find_homes(job, near, heads, axes)
    start_packets(job, near, axes)
    for at in range(packets):
        home_counts[at] = near.packets[at].leaf_count
    start_descent(job, group, &descent)
    while True:
        leaves = next_leaves(job, group, &descent, found)
        if leaves == 0:
            break
        for at in range(leaves):
            prefetch_leaves(job, &descent.visits[0], at, leaves, True, PLAIN_BALL, axes)
            if fetched + 3 <= count:
                for fetched in range(fetched, fetched + 3):
                    prefetch_row(job, group.numbers[fetched])
                fetched += 1
            offer_leaf(near, descent.visits[at], home_counts, axes)
    for at in range(fetched, count):
        prefetch_row(job, group.numbers[at])
    for at in range(packets):
        doubts |= report_packet(job, near, at * PACKET, min(count - at * PACKET, PACKET),
                                axes) << at * PACKET
    take_steps(job, found, count * near.length // 4)
    return doubts


cdef word search_group(const Job* job, HitBuffer* found, Py_ssize_t start, int count) noexcept nogil:
    cdef Neighbourhood near
    near.length = job.k + job.excluded + 1
    if job.space.axes == 2:
        return search_together(job, &near, found, start, count, 2)
    if job.space.axes == 3:
        return search_together(job, &near, found, start, count, 3)
    return search_together(job, &near, found, start, count, job.space.axes)


cdef void nearest(const Job* job, HitBuffer* found, Py_ssize_t start,
                  Py_ssize_t stop) noexcept nogil:
    cdef Reach reach = Reach(-1, 0)
    cdef const word* query
    cdef word alone
    cdef int count
    cdef bint together = (
        job.points.root.level > 0 and job.space.axes <= 4 and job.among == NULL
        and (is_plain(job.space) or job.space.metric == SPHERE)
        and job.exclude_starts == NULL and job.k < SHORTLIST - job.excluded)
    while start < stop and not found.failure:
        count = min(stop - start, GROUP)
        alone = low_mask(count)
        if together and count >= 4:
            alone = search_group(job, found, start, count)
        while alone and not found.failure:
            query = next_query(job, start + low_bit(alone))
            alone &= alone - 1
            if job.points.size:
                search_alone(job, found, query, key_of_reach(job, query[ID], &reach))
            else:
                report(job, found, query[ID], 0)
            if unlikely(found.tested > job.max_tested):
                found.failure = TOO_MUCH_FILTERING
        start += count
