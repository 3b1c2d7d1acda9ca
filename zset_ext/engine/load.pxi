# Building a list from sorted rows, a level at a time. O(n).


cdef Py_ssize_t plan_blocks(const Order* order, const Rows* rows, int limit, int level,
                            word* ends, Py_ssize_t capacity) noexcept nogil:
    """Write where each block of a level ends, and return their number.

    The far end of `ends` is the stack of cuts whose left sides are still being divided.
    """
    cdef Py_ssize_t start = 0, blocks = 0, top = capacity - 1
    ends[top] = rows.count
    while top < capacity:
        if <Py_ssize_t>ends[top] - start > limit:
            ends[top - 1] = cut(order, rows, start, ends[top], limit, level)
            top -= 1
        else:
            start = ends[blocks] = ends[top]
            blocks += 1
            soft_checkpoint(blocks)
            top += 1
    return blocks


cdef inline size_t inner_bytes(const List* items, Py_ssize_t leaves) noexcept nogil:
    """About how much the levels above some leaves will take."""
    return (leaves // 9 + 1) * block_bytes(items.order, 1)


cdef word* load_level(List* items, Rows* rows, int level) noexcept nogil:
    """Put rows in blocks, and turn `rows` into the links to those. Returns the links' memory."""
    cdef const Order* order = items.order
    cdef int limit = limit_at(items, level), width = width_at(order, 1)
    cdef Py_ssize_t capacity = rows.count // least_share(limit, level) + 2, blocks, at, start = 0
    cdef word* ends = <word*>allocate(8 * capacity * (width + 1))
    cdef Block* block = NULL
    cdef Block* before
    if ends == NULL:
        return NULL
    blocks = plan_blocks(order, rows, limit, level, ends, capacity)
    if level == 0 and not reserve_blocks(
            items, blocks * block_bytes(order, 0) + inner_bytes(items, blocks)):
        free(ends)
        return NULL
    for at in range(blocks):
        soft_checkpoint(at)
        before, block = block, new_block(items, level)
        if block == NULL:
            free(ends)
            return NULL
        if before != NULL:
            before.next = block
        fill(block, rows, start, ends[at])
        make_link(order, block, sorted_row(rows, start - 1) if at else NULL,
                  ends + capacity + at * width)
        if order.head != NULL:
            fit_heads(order, block, sorted_row(rows, start)[ID] if at else 0,
                      sorted_row(rows, ends[at])[ID] if at + 1 < blocks else 0, -1)
        start, ends[at] = ends[at], at
    items.root = block
    rows[0] = Rows(ends + capacity, blocks, width, ends, ~(<word>0))
    return ends


cdef bint load_levels(List* items, Rows rows, int level) noexcept nogil:
    """Build a level from its rows, and all the levels above. False if out of memory."""
    cdef word* memory = NULL
    cdef word* below
    while rows.count > 1:
        below = memory
        memory = load_level(items, &rows, level)
        free(below)
        if memory == NULL:
            return False
        level += 1
    free(memory)
    return True


cdef bint load(List* items, const Rows* entries) noexcept nogil:
    """Fill an empty list with sorted, distinct entries. Out of memory: False, and empty."""
    cdef Block* leaf
    if 0 < entries.count <= items.leaf_limit:
        leaf = new_lone_leaf(items.order, entries.count)
        if leaf == NULL:
            return False
        fill(leaf, entries, 0, entries.count)
        items.root = leaf
    elif not load_levels(items, entries[0], 0):
        free_blocks(items)
        return False
    items.size = entries.count
    return True


cdef List sorted_list(const List* like, Batch entries, bint interruptible) except *:
    """A new list of the same order as another, holding distinct entries."""
    cdef List built = like[0]
    cdef bint loaded
    built.root, built.pool = &no_entries, NULL
    entries.sort(like.order, False)
    if interruptible:
        check_signals()
    if entries.rows.count <= BRIEF:
        loaded = load(&built, &entries.rows)
    else:
        with nogil:
            loaded = load(&built, &entries.rows)
    if not loaded:
        raise MemoryError
    try:
        if interruptible:
            check_signals()
    except BaseException:
        free_blocks(&built)
        raise
    return built


cdef inline bint is_large(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """Whether to make a change by building a new list: if it is to over a tenth of the entries."""
    return count > 8 and 10 * count > size
