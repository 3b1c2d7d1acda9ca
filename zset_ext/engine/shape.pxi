# Shaping blocks: where to cut a run of entries, filling a block, and making the link to it.
# Splits, merges and bulk loads all go through here.


cdef inline word boundary_between(word low, word high) noexcept nogil:
    """The head above `low`, and at most `high`, that starts the largest cell."""
    return high & ~low_mask(top_bit(low ^ high))


cdef inline Py_ssize_t count_below(const word* words, Py_ssize_t count, word bound) noexcept nogil:
    """How many of some sorted words are less than a bound, with no branch on them."""
    cdef Py_ssize_t half, low = 0
    while count > 1:
        half = count >> 1
        low += half & -<Py_ssize_t>(words[low + half - 1] < bound)
        count -= half
    return low + <Py_ssize_t>(words[low] < bound) if count else 0


cdef inline int least_share(int limit, int level) noexcept nogil:
    """Inner blocks may be emptier, so that fewer straddle a boundary that many queries meet."""
    return max(2, limit // 4 if level else 3 * limit // 8)


cdef Py_ssize_t cut(const Order* order, const Rows* rows, Py_ssize_t start, Py_ssize_t stop,
                    int limit, int level) noexcept nogil:
    """Where to divide `limit` sorted rows or more, leaving each side its least share or more.

    Points are cut at the highest boundary between Morton cells, so that blocks are near squares
    that seldom overlap. Other keys are shared out evenly, among blocks 7/8 full.
    """
    cdef Py_ssize_t margin = least_share(limit, level), low = start + margin, high = stop - margin
    cdef Py_ssize_t first = low - 1, middle, blocks
    cdef int height
    if order.gap == NULL:
        blocks = max(2, (stop - start - 1) // (limit - limit // 8) + 1)
        return start + (stop - start) * (blocks // 2) // blocks
    if unlikely(order.attributes) and level == 0 and limit < stop - start <= 3 * limit:
        # Wide entries are worth fuller leaves: leave no more than the fewest that can hold them.
        low = max(low, stop - (stop - start - 1) // limit * limit)
        first, high = low - 1, min(high, start + limit)
    if rows.permutation[first] ^ rows.permutation[high] > rows.mask:  # The sort keys tell.
        return low + count_below(rows.permutation + low, high - low,
                                 boundary_between(rows.permutation[first], rows.permutation[high]))
    height = order.gap(order, sorted_row(rows, first), sorted_row(rows, high))
    while low < high:
        middle = (low + high) // 2
        if order.gap(order, sorted_row(rows, first), sorted_row(rows, middle)) < height:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline void transpose(Block* block, const Rows* rows, Py_ssize_t start, int count,
                           int stored) noexcept nogil:
    """Fill a block's `stored` columns, from the last that many of each row."""
    cdef word* columns = <word*>(block + 1)
    cdef Rows source = rows[0]  # A copy, which the stores below cannot alias.
    cdef const word* row
    cdef Py_ssize_t slot, stride = block.slots
    cdef int number
    source.data += block.headless
    if source.count > SMALL_LIST:
        for slot in range(0, stride * stored, 8):
            prefetch_write(columns + stride * stored + 8 + slot)  # The next block of a bulk load.
    for slot in range(count):
        if source.count > SMALL_LIST:
            row = visit_row(&source, source.permutation, start + slot, source.count)
        else:
            row = sorted_row(&source, start + slot)
        for number in range(stored):
            columns[number * stride + slot] = row[number]


cdef void transpose_wide(Block* block, Rows rows, Py_ssize_t start, int count) noexcept nogil:
    """For any width. It goes a column at a time, so that the inner loop is the long one."""
    cdef const word* sources[LEAF_SLOTS]
    cdef word* cells
    cdef int number, slot
    for slot in range(count):
        sources[slot] = visit_row(&rows, rows.permutation, start + slot, rows.count)
    for number in range(block.headless, rows.width):
        cells = column(block, number)
        for slot in range(count):
            cells[slot] = sources[slot][number]


cdef void fill(Block* block, const Rows* rows, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef int stored = rows.width - block.headless
    block.count = stop - start
    if stored == 2:
        transpose(block, rows, start, block.count, 2)
    elif stored == 3:
        transpose(block, rows, start, block.count, 3)
    elif stored == 4:
        transpose(block, rows, start, block.count, 4)
    elif stored == 5:
        transpose(block, rows, start, block.count, 5)
    elif stored == 6:
        transpose(block, rows, start, block.count, 6)
    else:
        transpose_wide(block, rows[0], start, block.count)


cdef void fit_heads(const Order* order, Block* block, word low, word high,
                    int64_t old_skip) noexcept nogil:
    """Take a block's heads after the prefix of its fences: byte keys, or 0 at an end of the list.

    `old_skip` is what the heads skip now, or -1 if they do not agree.
    """
    cdef int slot
    block.skip = order.shared(low, high) if low and high else 0
    if block.skip != old_skip:
        for slot in range(block.count):
            prefetch(<void*>column(block, ID)[slot])
        for slot in range(block.level > 0, block.count):
            column(block, HEAD)[slot] = order.head(column(block, ID)[slot], block.skip)


cdef inline bint holds_ints(const Order* order, int number) noexcept nogil:
    """Whether a summarised column is int64."""
    return number == ID or order.int_columns >> number & 1


cdef inline void extremes_of(const Order* order, const Block* block, int number,
                             word* two) noexcept nogil:
    """The least and greatest, in or below a block, of the ids or of a boxed column."""
    cdef const word* lows = column(block, number)
    cdef const word* highs = lows
    if block.level:
        lows = links(block, order.width, summary_column(number))
        highs = lows + INNER_SLOTS
    kernels.extremes(lows, highs, block.count, holds_ints(order, number), two)


cdef void add_up(const Order* order, const Block* block, int number, word* two) noexcept nogil:
    """The sum of a column in or below a block, as a link keeps it.

    It is never updated by a difference, which would leave the rounding of entries that are gone.
    """
    cdef const word* cells = column(block, number)
    cdef double[4] parts = [0, 0, 0, 0]
    cdef wide total = 0
    cdef int slot, lane, count = block.count
    if block.level:
        cells = links(block, order.width, sum_column(order, number))
    if not holds_ints(order, number):
        for slot in range(count // 4):
            for lane in range(4):
                parts[lane] += float_of(cells[4 * slot + lane])
        for slot in range(count & -4, count):
            parts[0] += float_of(cells[slot])
        two[0], two[1] = bits_of((parts[0] + parts[1]) + (parts[2] + parts[3])), 0
        return
    if block.level:
        for slot in range(count):
            total += int_sum(cells + slot)
    else:
        for slot in range(count):
            total += <int64_t>cells[slot]
    two[0], two[1] = <word>total, <word>(total >> 64)


cdef void summarize(const Order* order, const Block* block, word* summary) noexcept nogil:
    """Write a block's span and summary where a link has them after its entry."""
    cdef unsigned summed = order.summed
    cdef int slot, number
    summary[SPAN] = 0 if block.level else block.count
    if block.level:
        for slot in range(block.count):
            summary[SPAN] += links(block, order.width, SPAN)[slot]
    if order.boxed:
        for number in range(ID, VALUES + order.boxed):
            extremes_of(order, block, number, summary + summary_column(number))
    while summed:
        add_up(order, block, low_bit(summed), summary + sum_column(order, low_bit(summed)))
        summed &= summed - 1


cdef void make_link(const Order* order, const Block* block, const word* before,
                    word* link) noexcept nogil:
    """Write the link to a block that is in order. `before` leads to the head before it, if any."""
    get_entry(order, block, 0, link)
    if block.level == 0 and order.gap != NULL and before != NULL and before[HEAD] != link[HEAD]:
        # Separate at the cell's boundary, so that later points join the block of their own cell.
        link[HEAD] = boundary_between(before[HEAD], link[HEAD])
    link[order.width + CHILD] = <word>block
    summarize(order, block, link + order.width)


cdef void reference_separators(List* items, int change) noexcept nogil:
    """Add or drop a reference to each record that separates leaves. Higher links count none."""
    cdef Block* inner = first_block(items, 1)
    cdef int slot, first = 1
    cdef size_t done = 0
    while inner != NULL and inner.level:
        for slot in range(first, inner.count):
            items.order.add_reference(items, column(inner, ID)[slot], change)
        inner, first, done = inner.next, 0, done + 1
        soft_checkpoint(done)
