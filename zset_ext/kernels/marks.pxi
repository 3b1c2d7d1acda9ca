# The two passes of a group's range queries, between which the results are allocated.
#
# The first tests the leaves, and counts the hits. It keeps them as marks, a bit for each entry,
# from which the second writes each hit once, in its place. A group's marks are these words:
#
#     how many words follow; how many queries there are; the number of each;
#     for each leaf: its address, a bit for each query that has hits in it, and their marks.

cdef enum:
    SMALL_BATCH = 256  # Its first pass prefetches the ids, which stay in cache for the second.
    PACKED_HITS = 6144


cdef inline word mark_leaf(const Job* job, const Group* group, int query, HitBuffer* found,
                           const word* ids, Py_ssize_t slots, Py_ssize_t count, double* keys,
                           Shape shape, int axes) noexcept nogil:
    """A bit for each entry that a query finds. The keys of all go to `keys`, unless it is NULL."""
    cdef const double* values = <const double*>ids + (1 + job.space.given
                                                      * (shape == BOX_SHAPE)) * slots
    cdef vec some, bound = splat(group.bounds[query])
    cdef word marks = 0
    cdef int eighth, part, at
    cdef Probe probe
    load_probe(&probe, group, query, True, shape, axes)
    for eighth in range(LEAF_SLOTS // 8):
        if 8 * eighth >= count:
            break
        for part in range(8 // LANES):
            at = 8 * eighth + part * LANES
            if shape >= BOX_SHAPE:
                marks |= <word>in_box(&probe, values + to_high_corner(shape, axes) * slots + at,
                                      values + at, slots, axes) << at
            else:
                some = measure(job.space, probe.at, POINT, values + at, slots, axes,
                               shape == PLAIN_BALL)
                marks |= <word>at_most(some, bound) << at
                if keys != NULL:
                    vstore(keys + at, some)
    marks &= ~(<word>0) >> (64 - count)
    if unlikely(job.filtered):
        return filter_marks(job, group.numbers[query], found, ids, marks)
    return marks


cdef void add_marked(const Job* job, Group* group, const word* cells, Py_ssize_t slots,
                     word queries, const word* marks) noexcept nogil:
    """Add a leaf's hits to the totals of some queries, whose marks come in order."""
    cdef Addend kind = job.summand.kind
    cdef Total* totals = group.totals
    while queries:
        if slots == LEAF_SLOTS:  # With a constant there is no branch to mispredict.
            add_entries(totals + low_bit(queries), kind, cells, marks[0], LEAF_SLOTS)
        else:
            add_entries(totals + low_bit(queries), kind, cells, marks[0], slots)
        queries &= queries - 1
        marks += 1


cdef void report_sums(const Job* job, const Group* group, HitBuffer* found) noexcept nogil:
    """Replace the count of each of a group's queries with its sum."""
    cdef int64_t* count
    cdef int parts, at = 0
    while at < group.count:
        count, parts = job.counts + group.numbers[at], 1
        while at + parts < group.count and group.numbers[at + parts] == group.numbers[at]:
            parts += 1
        if not finish_totals(group.totals + at, parts, count[0], job.summand.kind, <word*>count):
            found.failure = SUM_OVERFLOW
        at += parts


cdef inline bint mark_leaves(const Job* job, Group* group, const Visit* visits, int count,
                             HitBuffer* found, Py_ssize_t slots, Shape shape,
                             int axes) noexcept nogil:
    cdef word marks, left, hit
    cdef word* start
    cdef word* end
    cdef Py_ssize_t hits
    cdef int at, query
    cdef bint with_ids = filters_ids(job) or (job.want != COUNTS
                                              and job.queries.count <= SMALL_BATCH)
    cdef Visit visit
    for at in range(count):
        prefetch_leaves(job, visits, at, count, with_ids, shape, axes)
        if found.size + GROUP + 2 > found.capacity and not job.grow(job, found, GROUP + 2, False):
            return False
        visit, start = visits[at], <word*>found.ids + found.size
        left, hit, hits, end = visit.met | visit.whole, 0, 0, start + 2
        while left:
            query = low_bit(left)
            left &= left - 1
            if unlikely(visit.whole >> query & 1):
                marks = low_mask(visit.span)
            else:
                marks = mark_leaf(job, group, query, found, point_column(visit.block, ID, slots),
                                  slots, visit.span, NULL, shape, axes)
            group.counts[query] += count_bits(marks)
            hits += count_bits(marks)
            hit |= <word>(marks != 0) << query
            end[0] = marks
            end += marks != 0
        start[0], start[1] = <word>visit.block, hit
        if unlikely(job.summand.column):
            add_marked(job, group, point_column(visit.block, job.summand.column, slots), slots,
                       hit, start + 2)
        found.size += (end - start) * ((hit != 0) & (job.want != COUNTS))
        found.finished_hits += hits
        if not take_steps(job, found, count_bits(visit.met | visit.whole)):
            return False
    return True


cdef bint mark_visits(const Job* job, Group* group, const Visit* visits, int count,
                      HitBuffer* found) noexcept nogil:
    cdef Py_ssize_t slots = LEAF_SLOTS if job.points.root.level else job.points.root.slots
    cdef int axes = group.axes if slots == LEAF_SLOTS else 0
    if group.shape == ANY_BALL:
        return mark_leaves(job, group, visits, count, found, slots, ANY_BALL, group.axes)
    if group.shape == OVERLAP_SHAPE:
        if axes == 2:
            return mark_leaves(job, group, visits, count, found, LEAF_SLOTS, OVERLAP_SHAPE, 2)
        return mark_leaves(job, group, visits, count, found, slots, OVERLAP_SHAPE, group.axes)
    if group.shape == BOX_SHAPE:
        if axes == 2:
            return mark_leaves(job, group, visits, count, found, LEAF_SLOTS, BOX_SHAPE, 2)
        if axes == 3:
            return mark_leaves(job, group, visits, count, found, LEAF_SLOTS, BOX_SHAPE, 3)
        return mark_leaves(job, group, visits, count, found, slots, BOX_SHAPE, group.axes)
    if axes == 2:
        return mark_leaves(job, group, visits, count, found, LEAF_SLOTS, PLAIN_BALL, 2)
    if axes == 3:
        return mark_leaves(job, group, visits, count, found, LEAF_SLOTS, PLAIN_BALL, 3)
    return mark_leaves(job, group, visits, count, found, slots, PLAIN_BALL, group.axes)


cdef bint mark_group(const Job* job, Group* group, HitBuffer* found,
                     Py_ssize_t position) noexcept nogil:
    """Count and mark the hits of the queries from a position on. False if the worker must stop."""
    cdef Descent descent
    cdef Total totals[GROUP]
    cdef Py_ssize_t total = 0
    cdef int at, count
    if found.size + GROUP + 2 > found.capacity and not job.grow(job, found, GROUP + 2, False):
        return False
    for at in range(group.count):
        found.ids[found.size + 2 + at], group.counts[at] = group.numbers[at], 0
    found.size += 2 + group.count
    if job.summand.column:
        group.totals = <Total*>memset(totals, 0, group.count * sizeof(Total))
    start_descent(job, group, &descent)
    while True:
        count = next_leaves(job, group, &descent, found)
        if count == 0 or not mark_visits(job, group, &descent.visits[0], count, found):
            break
        if unlikely(found.tested > job.max_tested):
            found.failure = TOO_MUCH_FILTERING
            break
    for at in range(group.count):
        total = group.counts[at] + (total if at and group.numbers[at] == group.numbers[at - 1]
                                    else 0)
        job.counts[group.numbers[at]] = total
    if job.summand.column and not found.failure:
        report_sums(job, group, found)
    if job.want == COUNTS:
        found.size = found.start
    else:
        found.ids[found.start], found.ids[found.start
                                          + 1] = found.size - found.start - 1, group.count
        job.ids_at[position], found.start = found.ids + found.start, found.size
    found.finished_queries += group.count
    return found.failure == NO_FAILURE and take_steps(job, found, group.count)


cdef inline void write_marked(const word* source, word marks, word* target) noexcept nogil:
    if unlikely((marks & marks + 1) == 0 and marks >> 16 != 0):
        memcpy(target, source, 8 * count_bits(marks))
        return
    while marks:
        target[0] = source[low_bit(marks)]
        marks &= marks - 1
        target += 1


cdef void write_keys(const Job* job, const word* query, const Block* leaf, word marks,
                     double* target) noexcept nogil:
    cdef const double* values = <const double*>column(leaf, VALUES)
    cdef double keys[LEAF_SLOTS]
    cdef int at = low_bit(marks) & -LANES
    cdef Probe probe
    start_probe(&probe, query, job.space.axes)
    while at <= top_bit(marks):
        vstore(keys + at, measure(job.space, probe.at, POINT, values + at, leaf.slots,
                                  job.space.axes, is_plain(job.space)))
        at += LANES
    write_marked(<word*>keys, marks, <word*>target)


cdef bint rank_in_place(const Job* job, HitBuffer* found, Py_ssize_t number) noexcept nogil:
    cdef Py_ssize_t first = job.offsets[number], count = job.offsets[number + 1] - first
    cdef Ranking ranking
    if count == 0:
        return True
    if found.size + 2 * count > found.capacity and not job.grow(job, found, 2 * count, False):
        return False
    cdef int64_t* ids = found.ids + found.size  # Copies, since ranking reads past the end.
    copy_hits(job, found, ids, job.ids + first, count)
    copy_hits(job, found, ids + count, job.distances + first, count)
    if found.failure or not rank_hits(job, found, <double*>ids + count, ids, count, False,
                                      &ranking):
        return False
    copy_hits(job, found, job.distances + first, ranking.numbers, count)
    copy_hits(job, found, job.ids + first, ranking.ids, count)
    return take_steps(job, found, 1 + count // HITS_PER_STEP)


cdef inline void prefetch_hits(const word* first, Py_ssize_t count) noexcept nogil:
    """Prefetch where a query's first hits will be written."""
    cdef int line
    for line in range(6):
        prefetch_write(first + min(8 * line, count - 1))


cdef inline void pack_marked(const word* source, word marks, word* target) noexcept nogil:
    """As write_marked for a leaf of LEAF_SLOTS, with no branch. It writes a vector too far."""
    cdef unsigned bits
    cdef int part
    for part in range(LEAF_SLOTS // LANES):
        bits = marks >> part * LANES & first_lanes(LANES)
        vstore(target, compress(bits, vload(source + part * LANES)))
        target += count_lanes(bits)


cdef inline void copy_packed(word* target, const word* source, Py_ssize_t count) noexcept nogil:
    """Copy a few words. The last vector overlaps the one before, so that none goes too far."""
    cdef Py_ssize_t part, at
    if unlikely(count < LANES):
        for at in range(count):
            target[at] = source[at]
        return
    for part in range(40 // LANES):
        at = min(part * LANES, count - LANES)
        vstore(target + at, vload(source + at))
    if unlikely(count > 40):
        memcpy(target + 40, source + 40, 8 * (count - 40))


cdef bint write_group(const Job* job, HitBuffer* found, Py_ssize_t position) noexcept nogil:
    """Write a group's hits. Unless they are many, each query's are first packed on the stack.

    There a vector may be written past a query's last hit, which spares a branch for each hit.
    """
    cdef const word* marks = <word*>job.ids_at[position]
    cdef const word* end = marks + 1 + marks[0]
    cdef const word* numbers = marks + 2
    cdef const word* ids
    cdef const word* later
    cdef int at, count = marks[1], lead = 0, fetched = 0
    cdef Py_ssize_t slots = LEAF_SLOTS if job.points.root.level else job.points.root.slots
    cdef word packed[PACKED_HITS]
    cdef Py_ssize_t firsts[GROUP]
    cdef Py_ssize_t sizes[GROUP]
    cdef Py_ssize_t places[GROUP]
    cdef Py_ssize_t* place_of[GROUP]  # The parts of a query share one.
    cdef Py_ssize_t place, total = 0
    cdef word queries, leaf
    cdef bint repeats
    for at in range(count):
        repeats = at and numbers[at] == numbers[at - 1]
        firsts[at] = job.offsets[numbers[at]]
        sizes[at] = 0 if repeats else job.offsets[numbers[at] + 1] - firsts[at]
        places[at], place_of[at] = total, place_of[at - 1] if repeats else places + at
        total += sizes[at] + LANES
    cdef bint packing = (LANES > 2 and total <= PACKED_HITS and slots == LEAF_SLOTS
                         and job.want != RANKED)
    if not packing:
        memcpy(places, firsts, 8 * count)
    for place in range(position + count, min(position + 2 * count, job.queries.count)):
        prefetch(job.offsets + (job.queries.permutation[place] & job.queries.mask))
    later = marks = numbers + count
    while marks < end:
        while lead <= BLOCKS_AHEAD and later < end and job.queries.count > SMALL_BATCH:
            prefetch_words(point_column(<Block*>later[0], ID, slots), LEAF_SLOTS)
            later, lead = later + 2 + count_bits(later[1]), lead + 1
        leaf, queries, marks, lead = marks[0], marks[1], marks + 2, lead - 1
        ids = point_column(<Block*>leaf, ID, slots)
        if not take_steps(job, found, count_bits(queries)):
            return False
        while queries:
            if fetched < count:
                prefetch_hits(<word*>job.ids + firsts[fetched], sizes[fetched])
                fetched += 1
            at = low_bit(queries)
            queries &= queries - 1
            place = place_of[at][0]
            place_of[at][0] = place + count_bits(marks[0])
            if packing:
                pack_marked(ids, marks[0], packed + place)
            else:
                write_marked(ids, marks[0], <word*>job.ids + place)
            if job.want == RANKED:
                write_keys(job, sorted_row(&job.queries, position + at), <Block*>leaf, marks[0],
                           job.distances + place)
            marks += 1
    for at in range(count if packing else 0):
        copy_packed(<word*>job.ids + firsts[at], packed + places[at] - sizes[at], sizes[at])
    if job.want == RANKED:
        for at in range(count):
            if not rank_in_place(job, found, numbers[at]):
                return False
    return True


cdef void write_hits(const Job* job, HitBuffer* found, Py_ssize_t start,
                     Py_ssize_t stop) noexcept nogil:
    """The second pass, for the groups that start among these positions."""
    cdef Py_ssize_t position
    for position in range(start, stop):
        if job.ids_at[position] != NULL and not write_group(job, found, position):
            return
