# The intervals that overlap a query, in a list that jobs.pxd describes under Timeline.
#
# A query wants the entries of its group that start at or before one key, and end at or after
# another. The first condition is a place in the list. So a search goes to that place and works
# leftward, entering only the links whose greatest end meets the second.

cdef extern from *:
    ctypedef unsigned long long Spot "unsigned __int128"  # A group's key, and then a start's.

cdef struct Cursor:  # A path to a leaf, which the sorted queries of a batch seldom have to change.
    Path path
    Spot low  # The spots from `low` and under `high` lead to the leaf.
    Spot high


cdef inline Spot spot_at(const word* entry, Py_ssize_t stride, bint grouped) noexcept nogil:
    """Of an entry, a link or a query, whose words lie `stride` apart. No groups means group 1."""
    if grouped:
        return <Spot>entry[HEAD] << 64 | entry[GROUPED_START * stride]
    return <Spot>1 << 64 | entry[HEAD]


cdef inline word group_of(Spot spot) noexcept nogil:
    return spot >> 64


cdef inline int count_up_to(const Block* block, int first, Spot spot, bint grouped) noexcept nogil:
    """How many of a block's slots, from `first` on, are at or before a spot."""
    cdef const word* heads = column(block, HEAD)
    cdef word group = group_of(spot), after
    if group == 0:
        return 0
    if not grouped:
        if unlikely(<word>spot == ~(<word>0)):
            return block.count - first
        return heads_below(heads + first, block.count - first, <word>spot + 1)
    after = heads_above(heads, block.count, group) | (
        heads_above(heads, block.count, group - 1)
        & heads_above(column(block, GROUPED_START), block.count, <word>spot))
    return count_bits(~after & low_mask(block.count) >> first << first)


cdef inline bint move_cursor(const List* items, Cursor* cursor, Spot spot,
                             bint grouped) noexcept nogil:
    """Go to the leaf in which the entries up to a spot end. False if it was there already."""
    cdef Block* block = items.root
    cdef int level, slot
    if cursor.low <= spot < cursor.high:
        return False
    cursor.low, cursor.high = 0, ~(<Spot>0)
    for level in range(block.level, 0, -1):
        slot = count_up_to(block, 1, spot, grouped)
        cursor.path.block[level], cursor.path.slot[level] = block, slot
        if slot:
            cursor.low = spot_at(links(block, 0, HEAD) + slot, INNER_SLOTS, grouped)
        if slot + 1 < block.count:
            cursor.high = spot_at(links(block, 0, HEAD) + slot + 1, INNER_SLOTS, grouped)
        block = child(block, items.order.width, slot)
    cursor.path.block[0] = block
    return True


cdef inline void seek_spot(const List* items, Cursor* cursor, Spot spot,
                           bint grouped) noexcept nogil:
    """Leave the path just after the last entry that is at or before a spot."""
    move_cursor(items, cursor, spot, grouped)
    cursor.path.slot[0] = count_up_to(cursor.path.block[0], 0, spot, grouped)


cdef inline const word* next_interval_query(const Job* job, Cursor* ahead, Py_ssize_t position,
                                            bint grouped) noexcept nogil:
    """The query at a position. It prefetches a later one, and the leaf of one between."""
    cdef const Rows* queries = &job.queries
    cdef const word* later = sorted_row(queries, ahead_far(position, queries.count))
    prefetch(later)
    prefetch(later + queries.width - 1)
    later = sorted_row(queries, ahead_mid(position, queries.count))
    if job.points.size > SMALL_LIST and queries.count > 1 and move_cursor(
            job.points, ahead, spot_at(later, 1, grouped), grouped):
        prefetch_words(<word*>(ahead.path.block[0] + 1) - 8,
                       8 + job.points.order.width * LEAF_SLOTS)
    return sorted_row(queries, position)


cdef inline word ends_from(const word* ends, int count, int64_t least) noexcept nogil:
    """A bit for each of `count` ends that is `least` or more."""
    cdef vec limit = splat_int(least)
    cdef word early = 0
    cdef int part
    for part in range((count + LANES - 1) // LANES):
        early |= <word>ints_above(limit, vload(ends + part * LANES)) << part * LANES
    return ~early & low_mask(count)


cdef inline const word* greatest_ends(const Block* inner, int width) noexcept nogil:
    return links(inner, width, BOX + 1)


cdef inline int first_of_group(const Block* block, word group, bint grouped) noexcept nogil:
    """The first slot that is in a group or a later one, or the first link that may lead to one."""
    cdef int skipped = block.level > 0
    if not grouped or column(block, HEAD)[skipped] >= group:
        return 0
    return heads_below(column(block, HEAD) + skipped, block.count - skipped, group)


cdef inline word reaching(const Block* block, int stop, word group, int64_t least, int width,
                          bint grouped) noexcept nogil:
    """The slots before `stop` that hold, or may lead to, a group's ends from `least` on."""
    cdef const word* ends = greatest_ends(block, width) if block.level else column(block, END)
    return ends_from(ends, stop, least) & ~low_mask(first_of_group(block, group, grouped))


cdef inline bint starts_group(const Block* block, int stop, word group,
                              bint grouped) noexcept nogil:
    """Whether a block's slots before `stop` show that a group has nothing left of the block."""
    cdef int skipped = block.level > 0
    return grouped and stop > skipped and column(block, HEAD)[skipped] < group


cdef inline bint take_intervals(const Job* job, HitBuffer* found, const Block* leaf,
                                word bits) noexcept nogil:
    """Count or append the entries in some slots. False if the worker must stop."""
    cdef const word* ids = column(leaf, ID)
    cdef Py_ssize_t size
    cdef int at
    if job.want == COUNTS:
        found.size += count_bits(bits)
        return True
    if not reserve_hits(job, found, LEAF_SLOTS + LANES):
        return False
    size = found.size
    while bits:
        at = low_bit(bits) & -LANES
        vstore(found.ids + size, compress(bits >> at & first_lanes(LANES), vload(ids + at)))
        size += count_lanes(bits >> at & first_lanes(LANES))
        bits &= ~(<word>first_lanes(LANES) << at)
    found.size = size
    return True


cdef bint collect_reaching(const Job* job, HitBuffer* found, const Block* inner, unsigned bits,
                           word group, int64_t least) noexcept nogil:
    """Take a group's entries that end at `least` or later, below some links."""
    cdef int width = job.points.order.width
    cdef bint grouped = job.timeline.grouped, going
    cdef const Block* below
    cdef unsigned whole
    if count_bits(bits) > 1:
        whole = bits & ends_from(links(inner, width, BOX), inner.count, least)
        if grouped:  # The first link may also lead to other groups.
            whole &= ~(1u << first_of_group(inner, group, True))
        bits ^= whole
        if not take_links(job, found, inner, whole):
            return False
    going = take_steps(job, found, 1 + count_bits(bits))
    while bits and going:
        below = child(inner, width, low_bit(bits))
        bits &= bits - 1
        if inner.level == 1:
            going = take_intervals(job, found, below,
                                   reaching(below, below.count, group, least, width, grouped))
        else:
            going = collect_reaching(job, found, below, reaching(
                below, below.count, group, least, width, grouped), group, least)
    return going


cdef inline void collect_overlaps(const Job* job, HitBuffer* found, const Path* path, word group,
                                  int64_t least, bint grouped) noexcept nogil:
    """Take a group's entries that are left of a path, and end at `least` or later."""
    cdef int level, width = job.points.order.width
    cdef word bits = reaching(path.block[0], path.slot[0], group, least, width, grouped)
    if not take_intervals(job, found, path.block[0], bits):
        return
    for level in range(1, job.points.root.level + 1):
        if starts_group(path.block[level - 1], path.slot[level - 1] + (level > 1), group, grouped):
            return
        bits = reaching(path.block[level], path.slot[level], group, least, width, grouped)
        if bits and not collect_reaching(job, found, path.block[level], bits, group, least):
            return


cdef inline void overlap_all(const Job* job, HitBuffer* found, Py_ssize_t start, Py_ssize_t stop,
                             bint grouped) noexcept nogil:
    cdef Cursor cursor, ahead
    cdef const word* query
    cdef Py_ssize_t position
    cdef Spot spot
    cursor.low = cursor.high = ahead.low = ahead.high = 0
    for position in range(start, stop):
        query = next_interval_query(job, &ahead, position, grouped)
        spot = spot_at(query, 1, grouped)
        if job.points.size and group_of(spot) and not query[ID] & NO_STARTS:
            seek_spot(job.points, &cursor, spot, grouped)
            collect_overlaps(job, found, &cursor.path, group_of(spot), query[END], grouped)
        if not finish(job, found, query[ID] >> QUERY_FLAGS):
            return


cdef void interval_ranges(const Job* job, HitBuffer* found, Py_ssize_t start,
                          Py_ssize_t stop) noexcept nogil:
    if job.timeline.grouped:
        overlap_all(job, found, start, stop, True)
    else:
        overlap_all(job, found, start, stop, False)
