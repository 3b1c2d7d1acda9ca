# The interval, or the single number, that is nearest to a value.
#
# The value divides the list in two. Of the entries that start at or before it, the nearest is the
# one whose end comes closest to it, and all that reach it tie. Of the others it is the first.

cdef struct Nearest:  # The best entry so far on one side.
    int64_t id  # no_id() if there is none.
    word key  # Its end that is nearer to the value.

cdef struct Backward:  # A search of the entries that start at or before a value.
    word group
    int64_t value  # As ends are held. An end beyond it counts as no more than it.
    int64_t end  # No entry that falls short of this is wanted.
    int64_t id
    bint highest  # Whether a tie goes to the highest id.


cdef inline word distance_to(const Timeline* line, word key, word value,
                             bint after) noexcept nogil:
    """How far a key lies after a query's value, or before it; 0 if it is on the other side.

    It is a count of the value's units, or else the bits of a float.
    """
    cdef double x = float_of(value), whole
    cdef wide steps
    if line.ruler == FLOAT_KEYS:
        whole = float_of(key ^ (<word>(<int64_t>~key >> 63) | <word>1 << 63))
        return bits_of(fabs(whole - x)) if (whole > x if after else whole < x) else 0
    steps = <wide>key - <wide>line.key_bias
    if line.ruler == FLOAT_VALUES:
        whole = floor(max(-1e30, min(x, 1e30)))
        x = <double>(steps - <wide>whole) - (x - whole)
        return bits_of(fabs(x)) if (x > 0 if after else x < 0) else 0
    steps = steps * line.ratio - (<wide>value - <wide>line.value_bias)
    steps = steps if after else -steps
    return 0 if steps < 0 else ~(<word>0) if steps >> 64 else <word>steps


cdef inline bint improves(const Backward* best, int64_t end, int64_t id) noexcept nogil:
    """Given an end that is no less than the best's, and no more than the value."""
    return end > best.end or best.id == no_id() or (id > best.id if best.highest else id < best.id)


cdef bint search_backward(const Job* job, HitBuffer* found, const Block* block, int stop,
                          Backward* best) noexcept nogil:
    """Improve on the best in the slots before `stop`, the most promising link first."""
    cdef int slot, chosen, width = job.points.order.width
    cdef word left, bits = reaching(block, stop, best.group, best.end, width, job.timeline.grouped)
    cdef const int64_t* ends = <const int64_t*>column(block, END)
    cdef const int64_t* ids = <const int64_t*>column(block, ID)
    cdef const Block* below
    cdef Backward hope
    cdef int64_t end
    if block.level:
        ends = <const int64_t*>greatest_ends(block, width)
        ids = <const int64_t*>links(block, width, LEAST_ID + best.highest)
    elif bits:  # No entry that falls short of the last one can be the best.
        bits &= ends_from(column(block, END), stop, min(ends[top_bit(bits)], best.value))
    while bits:
        hope, chosen, left = best[0], -1, bits
        while left:
            slot = top_bit(left)
            left ^= <word>1 << slot
            end = min(ends[slot], hope.value)
            if end >= hope.end and improves(&hope, end, ids[slot]):
                hope.end, hope.id, chosen = end, ids[slot], slot
        if chosen < 0 or block.level == 0:
            best[0] = hope
            break
        bits ^= <word>1 << chosen
        below = child(block, width, chosen)
        if not (take_steps(job, found, 1) and search_backward(job, found, below, below.count,
                                                              best)):
            return False
    return True


cdef inline Nearest interval_before(const Job* job, HitBuffer* found, const Path* path, Spot spot,
                                    bint off_grid, bint grouped) noexcept nogil:
    cdef const Timeline* line = job.timeline
    cdef word ceiling = <word>spot + (off_grid and <word>spot != ~(<word>0))
    cdef Backward best = Backward(group_of(spot), max(<int64_t>flip_sign(ceiling), line.least_end),
                                  line.least_end, no_id(), line.direction == BACKWARD)
    cdef int level
    if line.direction == FORWARD:
        best.end = best.value
    for level in range(job.points.root.level + 1):
        if not search_backward(job, found, path.block[level], path.slot[level], &best) or (
                starts_group(path.block[level], path.slot[level] + (level > 0), best.group,
                             grouped)):
            break
    return Nearest(best.id, flip_sign(best.end))


cdef inline Nearest entry_in(const Block* leaf, int slot, word group, bint grouped) noexcept nogil:
    """An entry with its start, unless it is in another group."""
    cdef Spot spot = spot_at(column(leaf, HEAD) + slot, leaf.slots, grouped)
    return Nearest(<int64_t>column(leaf, ID)[slot] if group_of(spot) == group else no_id(),
                   <word>spot)


cdef inline Nearest interval_after(const Job* job, const Path* path, word group,
                                   bint grouped) noexcept nogil:
    """The first entry right of a path that is not empty."""
    cdef int level = 0, width = job.points.order.width
    cdef const Block* block = path.block[0]
    cdef int64_t least = job.timeline.least_end
    cdef word bits = reaching(block, block.count, 0, least, width, False) & ~low_mask(path.slot[0])
    while bits == 0:
        level += 1
        if level > job.points.root.level:
            return Nearest(no_id(), 0)
        block = path.block[level]
        bits = reaching(block, block.count, 0, least, width, False) & ~low_mask(
            path.slot[level] + 1)
    while block.level:
        block = child(block, width, low_bit(bits))
        bits = reaching(block, block.count, 0, least, width, False)
    return entry_in(block, low_bit(bits), group, grouped)


cdef inline Nearest instant_after(const Path* path, word group, bint grouped) noexcept nogil:
    cdef const Block* leaf = path.block[0]
    if path.slot[0] < leaf.count:
        return entry_in(leaf, path.slot[0], group, grouped)
    return Nearest(no_id(), 0) if leaf.next == NULL else entry_in(leaf.next, 0, group, grouped)


cdef inline Nearest instant_before(const Job* job, Cursor* cursor, word group,
                                   bint grouped) noexcept nogil:
    """Where every entry ends as it starts, the nearest is the last. This may move the cursor."""
    cdef const Path* path = &cursor.path
    cdef const Block* block = path.block[0]
    cdef int level = 0, slot = path.slot[0]
    cdef Nearest last
    while unlikely(slot == 0):
        level += 1
        if level > job.points.root.level:
            return Nearest(no_id(), 0)
        block, slot = path.block[level], path.slot[level]
    while unlikely(block.level):
        block = child(block, job.points.order.width, slot - 1)
        slot = block.count
    last = entry_in(block, slot - 1, group, grouped)
    if job.timeline.direction == BACKWARD or last.id == no_id() or (
            slot > 1 and entry_in(block, slot - 2, group, grouped).key != last.key):
        return last
    seek_spot(job.points, cursor, (<Spot>group << 64 | last.key) - 1, grouped)
    return instant_after(path, group, grouped)  # The lowest id of those that are equal.


cdef Nearest match_beside(const Job* job, HitBuffer* found, const Path* path, Py_ssize_t number,
                          bint before) noexcept nogil:
    """In a list of numbers: the last entry that matches before a path, or the first from it on."""
    cdef word[2] entry = [0, no_id()]
    cdef Py_ssize_t rank = path.slot[0]
    cdef Sweep walk
    cdef int level, slot
    for level in range(1, job.points.root.level + 1):
        for slot in range(path.slot[level]):
            rank += links(path.block[level], job.points.order.width, SPAN)[slot]
    memset(&walk, 0, sizeof(walk))
    walk.items, walk.where, walk.number, walk.reverse = job.points, job.where, number, before
    walk.start, walk.stop = 0 if before else rank, rank if before else job.points.size
    walk.limit, walk.target, walk.first, walk.columns = 1, &entry[0], HEAD, 2
    sweep(&walk)
    take_steps(job, found, walk.steps)
    return Nearest(entry[ID], entry[HEAD])


cdef Nearest match_before(const Job* job, HitBuffer* found, Cursor* cursor,
                          Py_ssize_t number) noexcept nogil:
    """As instant_before, among the entries that match."""
    cdef Nearest last = match_beside(job, found, &cursor.path, number, True)
    cdef word[1] head = [last.key]
    if job.timeline.direction == BACKWARD or last.id == no_id():
        return last
    seek_spot(job.points, cursor, spot_at(head, 1, False) - 1, False)
    return match_beside(job, found, &cursor.path, number, False)


cdef inline bint is_lower_id(const Order* order, int64_t one, int64_t other) noexcept nogil:
    cdef word[2] first = [0, one]
    cdef word[2] second = [0, other]
    return one < other if order.context == NULL else order.compare(order, first, 1, second) < 0


cdef inline void nearest_on_line(const Job* job, HitBuffer* found, Cursor* cursor,
                                 word* query, bint grouped) noexcept nogil:
    """The id and the distance replace the query's own id and value, which are in cache."""
    cdef const Timeline* line = job.timeline
    cdef Spot spot = spot_at(query, 1, grouped)
    cdef word group = group_of(spot), gap = 0, gap_after
    cdef Nearest before = Nearest(no_id(), 0), after = before
    if job.points.size and group:
        seek_spot(job.points, cursor, spot - (query[ID] & NO_STARTS), grouped)
        if line.direction == BACKWARD:
            pass
        elif unlikely(job.where.count):
            after = match_beside(job, found, &cursor.path, query[ID] >> QUERY_FLAGS, False)
        elif line.instants:
            after = instant_after(&cursor.path, group, grouped)
        else:
            after = interval_after(job, &cursor.path, group, grouped)
        if unlikely(job.where.count):
            before = match_before(job, found, cursor, query[ID] >> QUERY_FLAGS)
        elif line.instants:
            before = instant_before(job, cursor, group, grouped)
        else:
            before = interval_before(job, found, &cursor.path, spot, query[ID] & OFF_GRID, grouped)
        gap = distance_to(line, before.key, query[END], False)
        if line.direction == FORWARD and gap:
            before.id = no_id()
    if after.id != no_id():
        gap_after = distance_to(line, after.key, query[END], True)
        if (before.id == no_id()) | (gap_after < gap) | (
                unlikely(gap_after == gap) and is_lower_id(job.points.order, after.id, before.id)):
            before, gap = after, gap_after
    query[ID], query[END] = before.id, gap


cdef void nearest_intervals(const Job* job, HitBuffer* found, Py_ssize_t start,
                            Py_ssize_t stop) noexcept nogil:
    cdef Cursor cursor, ahead
    cdef Py_ssize_t position
    cursor.low = cursor.high = ahead.low = ahead.high = 0
    for position in range(start, stop):
        if job.timeline.grouped:
            nearest_on_line(job, found, &cursor, next_interval_query(job, &ahead, position, True),
                            True)
        else:
            nearest_on_line(job, found, &cursor, next_interval_query(job, &ahead, position, False),
                            False)
        if not take_steps(job, found, 1):
            return
