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

cdef enum:
    CARRIED = 128

# The entries of a group that are left of a leaf and end at `least` or later. Where several queries
# come to one leaf, they share the search for these.
cdef struct Carry:
    word group  # 0 if there is no such list.
    int64_t least
    int count
    word ids[CARRIED + LEAF_SLOTS + LANES]
    word ends[CARRIED + LEAF_SLOTS + LANES]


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


cdef inline bint seek_spot(const List* items, Cursor* cursor, Spot spot,
                           bint grouped) noexcept nogil:
    """As move_cursor, and leave the path just after the last entry at or before the spot."""
    cdef bint moved = move_cursor(items, cursor, spot, grouped)
    cursor.path.slot[0] = count_up_to(cursor.path.block[0], 0, spot, grouped)
    return moved


cdef inline word* next_interval_query(const Job* job, Cursor* ahead, Py_ssize_t position,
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
    return (ends_from(ends, block.count, least) & low_mask(stop)
            & ~low_mask(first_of_group(block, group, grouped)))


cdef inline bint starts_group(const Block* block, int stop, word group,
                              bint grouped) noexcept nogil:
    """Whether a block's slots before `stop` show that a group has nothing left of the block."""
    cdef int skipped = block.level > 0
    return grouped and stop > skipped and column(block, HEAD)[skipped] < group


cdef inline int pick(word* target, const word* source, word bits) noexcept nogil:
    """Copy the chosen words, and return their number. It writes a vector more.

    It reads a vector from each chosen word on, but no further than LEAF_SLOTS. One vector is often
    all that it takes.
    """
    cdef int at, count = 0
    cdef unsigned some
    while True:
        at = low_bit(bits | <word>1 << LEAF_SLOTS - LANES) if bits else 0
        some = bits >> at & first_lanes(LANES)
        vstore(target + count, compress(some, vload(source + at)))
        count += count_lanes(some)
        bits ^= <word>some << at
        if bits == 0:
            return count


cdef inline bint take_ids(const Job* job, HitBuffer* found, const word* ids,
                          word bits) noexcept nogil:
    """Count or append the chosen ids. False if the worker must stop."""
    if job.want == COUNTS:
        found.size += count_bits(bits)
    elif reserve_hits(job, found, LEAF_SLOTS + LANES):
        found.size += pick(<word*>found.ids + found.size, ids, bits)
    else:
        return False
    return True


cdef bint collect_reaching(const Job* job, HitBuffer* found, Carry* carry, const Block* inner,
                           unsigned bits, word group, int64_t least) noexcept nogil:
    """Take a group's entries that end at `least` or later, below some links: as hits, or into a
    carry. False if the worker must stop, or the carry is full."""
    cdef int width = job.points.order.width
    cdef bint grouped = job.timeline.grouped, going
    cdef const Block* below
    cdef unsigned whole
    cdef word chosen
    if count_bits(bits) > 1 and carry == NULL:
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
        chosen = reaching(below, below.count, group, least, width, grouped)
        if below.level:
            going = collect_reaching(job, found, carry, below, chosen, group, least)
        elif carry == NULL:
            going = take_ids(job, found, column(below, ID), chosen)
        else:
            pick(carry.ends + carry.count, column(below, END), chosen)
            carry.count += pick(carry.ids + carry.count, column(below, ID), chosen)
            going = carry.count <= CARRIED
    return going


cdef inline bint collect_leftward(const Job* job, HitBuffer* found, Carry* carry, const Path* path,
                                  word group, int64_t least, bint grouped) noexcept nogil:
    """As collect_reaching, for all that is left of a path's leaf."""
    cdef int level, width = job.points.order.width
    cdef word bits
    for level in range(1, job.points.root.level + 1):
        if starts_group(path.block[level - 1], path.slot[level - 1] + (level > 1), group, grouped):
            break
        bits = reaching(path.block[level], path.slot[level], group, least, width, grouped)
        if bits and not collect_reaching(job, found, carry, path.block[level], bits, group, least):
            return False
    return True


cdef inline void fill_carry(const Job* job, HitBuffer* found, Carry* carry, const Cursor* cursor,
                            Py_ssize_t start, Py_ssize_t stop, bint grouped) noexcept nogil:
    """For the queries from `start` on that come to the cursor's leaf, if they are several."""
    cdef word group = group_of(spot_at(sorted_row(&job.queries, start), 1, grouped))
    cdef Py_ssize_t position = start
    cdef const word* query
    carry.group, carry.count, carry.least = 0, 0, INT64_MAX
    while position < stop:
        query = sorted_row(&job.queries, position)
        if spot_at(query, 1, grouped) >= cursor.high or (grouped and query[HEAD] != group):
            break
        carry.least = min(carry.least, <int64_t>query[END])
        position += 1
    if position - start > 2 and collect_leftward(job, found, carry, &cursor.path, group,
                                                 carry.least, grouped):
        carry.group = group


cdef inline void collect_overlaps(const Job* job, HitBuffer* found, const Carry* carry,
                                  const Path* path, word group, int64_t least,
                                  bint grouped) noexcept nogil:
    """Take a group's entries that are left of a path, and end at `least` or later."""
    cdef const Block* leaf = path.block[0]
    cdef int at = 0
    if not take_ids(job, found, column(leaf, ID),
                    reaching(leaf, path.slot[0], group, least, job.points.order.width, grouped)):
        return
    if carry.group != group or least < carry.least:
        collect_leftward(job, found, NULL, path, group, least, grouped)
        return
    while at < carry.count and take_ids(job, found, carry.ids + at, ends_from(
            carry.ends + at, min(carry.count - at, LEAF_SLOTS), least)):
        at += LEAF_SLOTS


cdef inline void overlap_all(const Job* job, HitBuffer* found, Py_ssize_t start, Py_ssize_t stop,
                             bint grouped) noexcept nogil:
    cdef Cursor cursor, ahead
    cdef const word* query
    cdef Py_ssize_t position, later
    cdef Carry carry
    cdef Spot spot
    cursor.low = cursor.high = ahead.low = ahead.high = carry.group = 0
    for position in range(start, stop):
        query = next_interval_query(job, &ahead, position, grouped)
        later = job.queries.permutation[ahead_near(position, stop)] & job.queries.mask
        prefetch_write(job.counts + later)
        if job.want != COUNTS:
            prefetch_write(job.ids_at + later)
        spot = spot_at(query, 1, grouped)
        if job.points.size and group_of(spot) and not query[ID] & NO_STARTS:
            if seek_spot(job.points, &cursor, spot, grouped):
                fill_carry(job, found, &carry, &cursor, position, stop, grouped)
            collect_overlaps(job, found, &carry, &cursor.path, group_of(spot), query[END], grouped)
        if not finish(job, found, query[ID] >> QUERY_FLAGS):
            return


cdef void interval_ranges(const Job* job, HitBuffer* found, Py_ssize_t start,
                          Py_ssize_t stop) noexcept nogil:
    if job.timeline.grouped:
        overlap_all(job, found, start, stop, True)
    else:
        overlap_all(job, found, start, stop, False)
