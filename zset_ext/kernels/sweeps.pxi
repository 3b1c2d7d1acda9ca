# Counting, adding up or copying the entries of a range of ranks that match some conditions.
#
# A link below which none can match is passed over, and one below which all do is taken whole.


cdef inline void sweep_leaf(Sweep* walk, Total* total, const Block* leaf,
                            word marks) noexcept nogil:
    cdef const word* cells = column(leaf, walk.first)
    cdef Py_ssize_t stride = leaf.slots, columns = walk.columns
    cdef word* row
    cdef int slot, number
    if walk.target == NULL:
        walk.found += count_bits(marks)
        if walk.summand.column:
            add_entries(total, walk.summand.kind, column(leaf, walk.summand.column), marks,
                        leaf.count)
        return
    while marks and walk.found < walk.limit:
        slot = top_bit(marks) if walk.reverse else low_bit(marks)
        marks ^= <word>1 << slot
        if walk.skip:
            walk.skip -= 1
            continue
        row = walk.target + walk.found * columns
        for number in range(max(leaf.headless - walk.first, 0), columns):
            row[number] = cells[number * stride + slot]
        walk.found += 1


cdef inline void prefetch_conditions(const Sweep* walk, const Block* leaf,
                                     Py_ssize_t count) noexcept nogil:
    cdef int at
    prefetch(leaf)
    for at in range(walk.where.count):
        prefetch_words(pooled_column(walk.items.order, leaf, walk.where.conditions[at].column),
                       count)


cdef bint sweep_block(Sweep* walk, Total* total, const Block* block, Py_ssize_t first,
                      bint all_match) noexcept nogil:
    """Walk below a block whose first entry has the rank `first`. False if it was interrupted."""
    cdef const Order* order = walk.items.order
    cdef Py_ssize_t ranks[INNER_SLOTS + 1]
    cdef Py_ssize_t span
    cdef unsigned met = 0, matching, left
    cdef word marks
    cdef int slot
    walk.steps += 1
    if walk.steps % STEPS_PER_PAUSE == 0 and walk.interrupted != NULL and walk.interrupted():
        return False
    if block.level == 0:
        marks = low_mask(min(walk.stop - first, block.count)) & ~low_mask(
            max(walk.start - first, 0))
        sweep_leaf(walk, total, block, marks if all_match else entries_matching(
            &walk.where, walk.number, column(block, ID), block.slots, marks))
        return True
    ranks[0] = first
    for slot in range(block.count):
        ranks[slot + 1] = ranks[slot] + links(block, order.width, SPAN)[slot]
        met |= <unsigned>((ranks[slot] < walk.stop) & (ranks[slot + 1] > walk.start)) << slot
    matching = met
    if not all_match:
        met = links_matching(&walk.where, walk.number, block, order.width, met, False)
        matching = links_matching(&walk.where, walk.number, block, order.width, met, True)
        left = met & ~matching if block.level == 1 and walk.limit > LEAF_SLOTS else 0
        while left:
            prefetch_conditions(walk, child(block, order.width, low_bit(left)),
                                links(block, order.width, SPAN)[low_bit(left)])
            left &= left - 1
    while met and walk.found < walk.limit:
        slot = top_bit(met) if walk.reverse else low_bit(met)
        met ^= 1u << slot
        span = ranks[slot + 1] - ranks[slot]
        if matching >> slot & 1 and walk.start <= ranks[slot] and ranks[slot + 1] <= walk.stop:
            if walk.target == NULL:
                walk.found += span
                if walk.summand.column:
                    add_link(total, walk.summand.kind, link_sums(order, block, walk.summand) + slot,
                             block.level)
                continue
            if span <= walk.skip:
                walk.skip -= span
                continue
        if not sweep_block(walk, total, child(block, order.width, slot), ranks[slot],
                           matching >> slot & 1):
            return False
    return True


cdef Failure sweep(Sweep* walk) noexcept nogil:
    cdef Total total
    start_total(&total)
    walk.found = 0
    if walk.start < walk.stop and not sweep_block(walk, &total, walk.items.root, 0,
                                                  walk.where.count == 0):
        return STOPPED
    if walk.summand.column and not finish_totals(&total, 1, walk.found, walk.summand.kind,
                                                 &walk.sum):
        return SUM_OVERFLOW
    return NO_FAILURE
