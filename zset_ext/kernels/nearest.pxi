# The k nearest points, for a group of queries at a time.
#
# A query's own leaf starts its shortlist (shortlists.pxi), whose k-th key bounds its ball. The
# other leaves that the group's balls meet complete the lists (neighbourhood.pxi). Their points are
# then measured again, and are the answer if the next rough key is clearly greater than theirs.
# Where it is not, as with ties, the query's leaves are scanned again with whole keys. A query whose
# ball proves to hold too many points gives up, and searches alone (climb.pxi).


cdef void settle_row(const Job* job, Py_ssize_t number, const uint32_t* rough) noexcept nogil:
    """Mend a row whose points are only nearly in order of (distance, id), or are fewer than k."""
    cdef double* distances = job.distances + number * job.k
    cdef int64_t* ids = job.ids + number * job.k
    cdef int at, place
    for at in range(job.k):
        if untagged(rough[at * PACKET]) == NO_POINT:
            distances[at], ids[at] = INFINITY, no_id()
            continue
        place = at
        while place and (distances[place] < distances[place - 1] or (
                distances[place] == distances[place - 1] and ids[place] < ids[place - 1])):
            distances[place], distances[place - 1] = distances[place - 1], distances[place]
            ids[place], ids[place - 1] = ids[place - 1], ids[place]
            place -= 1


cdef inline void report_exactly(const Job* job, const Neighbourhood* near, HitBuffer* found,
                                int query, double farthest, Shape shape, int axes) noexcept nogil:
    """Write a row again, from all that ties with the farthest of a shortlist, or is nearer."""
    cdef Py_ssize_t size = 0, capacity = (near.leaf_counts[query] + 1) * LEAF_SLOTS
    cdef const Block* leaf
    cdef int at
    cdef Probe probe
    if found.capacity < capacity and not job.grow(job, found, capacity, True):
        return
    load_probe(&probe, &near.group, query, True, shape, axes)
    probe.number, probe.tied = near.group.numbers[query], False
    probe.bound = min(near.group.bounds[query], past_ties(job.space.metric, farthest, True))
    for at in range(near.leaf_counts[query]):
        leaf = leaf_of(near.leaves[at][query])
        if at == 0 or near.leaves[at][query] != near.leaves[at - 1][query]:
            size = scan(job, &probe, found, Leaf(ids_of(leaf), LEAF_SLOTS, leaf.count, 0), size,
                        job.filtered, shape, axes)
    report(job, found, probe.number, size)


cdef inline void report_packet(const Job* job, Neighbourhood* near, HitBuffer* found, int first,
                               Shape shape, int axes) noexcept nogil:
    """Write the rows of a packet's queries."""
    cdef Group* group = &near.group
    cdef const uint32_t* rough = <uint32_t*>near.packets[first // PACKET].least
    cdef double* values
    cdef double* points = near.points
    cdef double farthest[PACKET]
    cdef const word* entry
    cdef int64_t* ids
    cdef double* distances
    cdef Py_ssize_t place, lane, k = job.k, count = min(PACKET, group.count - first)
    cdef vec keys, greatest, before, after
    cdef unsigned disorder = 0, live = 0, tag
    cdef int axis, half
    cdef Probe probe
    for lane in range(count):
        if unlikely(group.bounds[first + lane] < 0):
            continue
        ids = job.ids + group.numbers[first + lane] * k
        live |= 1u << lane
        for place in range(k):
            tag = rough[place * PACKET + lane] & TAG_MASK
            entry = near.leaves[tag // LEAF_SLOTS][first + lane] + tag % LEAF_SLOTS
            ids[place] = entry[0]
            for axis in range(axes):
                points[(place * axes + axis) * PACKET
                       + lane] = float_of(entry[(1 + axis) * LEAF_SLOTS])
    if live == 0:
        return
    for half in range(2):
        load_probe(&probe, group, first + half * LANES, False, shape, axes)
        greatest, before = splat(0), splat(-1)
        for place in range(k):
            values = points + place * axes * PACKET + half * LANES
            keys = choose(live >> half * LANES, measure(
                job.space, probe.at, POINT, values, PACKET, axes, shape == PLAIN_BALL), splat(0))
            after = distances_of(job.space.metric, keys)
            disorder |= at_most(after, before) << half * LANES
            greatest, before = vmax(greatest, keys), after
            vstore(values, after)
        vstore(farthest + half * LANES, greatest)
    for lane in range(count):
        distances = job.distances + group.numbers[first + lane] * k
        if unlikely(not live >> lane & 1):
            continue
        for place in range(k):
            distances[place] = points[place * axes * PACKET + lane]
        if unlikely(max(farthest[lane], LEAST_ROUGH) * (1 + 2e-7)
                    >= untagged(rough[k * PACKET + lane])):
            report_exactly(job, near, found, first + lane, farthest[lane], shape, axes)
        elif unlikely(disorder >> lane & 1 or untagged(rough[(k - 1) * PACKET + lane]) == NO_POINT):
            settle_row(job, group.numbers[first + lane], rough + lane)


cdef inline void search_together(const Job* job, Neighbourhood* near, HitBuffer* found,
                                 Py_ssize_t start, int count, Shape shape, int axes) noexcept nogil:
    cdef Group* group = &near.group
    cdef const word* homes[GROUP]
    cdef word heads[GROUP]
    cdef Descent* descent = &near.descent
    cdef int at, leaves, packets = (count + PACKET - 1) // PACKET
    gather_balls(job, group, &near.reach, start, count, heads, axes)
    group.shape = shape
    for at in range(packets * PACKET):
        near.leaf_counts[at], near.waiting_counts[at] = near.homes, 0
    find_homes(job, near, heads, homes, shape, axes)
    if job.points.size > SMALL_LIST:
        for at in range(min(HOMES_AHEAD, count)):
            if at == 0 or homes[at] != homes[at - 1]:
                prefetch_home(job, homes[at], shape, axes)
    for at in range(packets):
        start_packet(job, near, found, at * PACKET, homes, shape, axes)
    start_descent(job, group, descent)
    while True:
        leaves = next_leaves(job, group, descent, found)
        if leaves == 0 or found.tested > job.max_tested:
            break
        leaves = drop_homes(near, descent.visits, leaves)
        for at in range(leaves):
            prefetch_leaves(job, descent.visits, at, leaves, job.filtered, shape, axes)
            offer_leaf(job, near, found, descent.visits[at], shape, axes)
    for at in range(packets):
        merge_waiting(job, near, at * PACKET)
        report_packet(job, near, found, at * PACKET, shape, axes)
    take_steps(job, found, count * (job.k + 4) // 4)


cdef void search_group(const Job* job, Neighbourhood* near, HitBuffer* found, Py_ssize_t start,
                       int count) noexcept nogil:
    if job.space.metric != SPHERE and not is_plain(job.space):
        search_together(job, near, found, start, count, ANY_BALL, job.space.axes)
    elif job.space.axes == 2:
        search_together(job, near, found, start, count, PLAIN_BALL, 2)
    elif job.space.axes == 3:
        search_together(job, near, found, start, count, PLAIN_BALL, 3)
    else:
        search_together(job, near, found, start, count, PLAIN_BALL, job.space.axes)


cdef void search_groups(const Job* job, HitBuffer* found, Py_ssize_t start,
                        Py_ssize_t stop) noexcept nogil:
    cdef Neighbourhood* near = <Neighbourhood*>job.workspace(found, sizeof(Neighbourhood))
    cdef int at, row, count
    if near == NULL:
        return
    near.reach = Reach(-1, 0)
    near.homes = 1 + (job.k > 16) + (job.k > 36)
    for at in range((min(stop - start, GROUP) + PACKET - 1) // PACKET):
        for row in range(WAITING_ROWS):
            near.packets[at].waiting[row] = splat_float(NO_POINT)
    while start < stop and not found.failure:
        count = min(stop - start, GROUP)
        search_group(job, near, found, start, count)
        for at in range(count):
            if unlikely(near.group.bounds[at] < 0) and not found.failure:
                search_alone(job, found, sorted_row(&job.queries, start + at), near.last_bounds[at])
        if unlikely(found.tested > job.max_tested):
            found.failure = TOO_MUCH_FILTERING
        start += count


cdef void nearest(const Job* job, HitBuffer* found, Py_ssize_t start,
                  Py_ssize_t stop) noexcept nogil:
    cdef Reach reach = Reach(-1, 0)
    cdef const word* query
    if (
            stop - start >= 4 and job.k < LONGEST_SHORTLIST and job.space.axes <= GROUPED_AXES
            and job.points.root.level):
        search_groups(job, found, start, stop)
        return
    while start < stop and not found.failure:
        query = next_query(&job.queries, start)
        if job.points.size:
            search_alone(job, found, query, key_of_reach(job, query[ID], &reach))
        else:
            report(job, found, query[ID], 0)
        if unlikely(found.tested > job.max_tested):
            found.failure = TOO_MUCH_FILTERING
        start += 1
