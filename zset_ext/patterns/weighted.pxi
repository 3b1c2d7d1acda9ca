# Lists of byte keys with weights, whose links know the least and the greatest weight below them.

cdef enum:  # The columns after a record.
    WEIGHT = 2
    EVICTION_SCORE = 3  # Only in a list of `eviction_order`.

cdef Order weight_order = record_order, eviction_order = record_order
weight_order.width, weight_order.boxed = 3, 1
eviction_order.width, eviction_order.boxed = 4, 2
weight_order.first_slots = eviction_order.first_slots = 8


cdef inline Record* record_on(const Path* path) noexcept nogil:
    return <Record*>column(path.block[0], ID)[path.slot[0]]


cdef inline double* cell_on(const Path* path, int number) noexcept nogil:
    return <double*>column(path.block[0], number) + path.slot[0]


cdef inline double* bounds_of(const List* items, const Block* inner, int number,
                              bint greatest) noexcept nogil:
    return <double*>links(inner, items.order.width, summary_column(number) + greatest)


cdef inline void set_cell(List* items, const Path* path, int number, double value) noexcept nogil:
    cell_on(path, number)[0] = value
    repair_links(items, path, 0, 1 << number)


cdef void rescale(List* items, int number, double less, double factor) noexcept nogil:
    """Map each x of a column to (x - less) * factor. This is monotonic, so it maps bounds too."""
    cdef Block* block
    cdef double* cells
    cdef int level, side, slot
    cdef size_t blocks = 0
    for level in range(items.root.level + 1):
        block = first_block(items, level)
        while block != NULL:
            blocks += 1
            soft_checkpoint(blocks)
            for side in range(2 if level else 1):
                cells = bounds_of(items, block, number, side) if level else <double*>column(
                    block, number)
                for slot in range(block.count):
                    cells[slot] = (cells[slot] - less) * factor
            block = block.next


cdef void seek_least(const List* items, int number, Path* path) noexcept nogil:
    """Find the first entry with a column's least value, in a list that is not empty. O(log n)."""
    cdef Block* block = items.root
    cdef const double* cells
    cdef int level, slot, best
    for level in range(block.level, -1, -1):
        cells = bounds_of(items, block, number, False) if level else <double*>column(block, number)
        best = 0
        for slot in range(1, block.count):
            if cells[slot] < cells[best]:
                best = slot
        path.block[level], path.slot[level] = block, best
        if level:
            block = child(block, items.order.width, best)


cdef inline bint leap(const List* items, const Record* target, Py_ssize_t shared,
                      Path* path) noexcept nogil:
    """Advance the path to the first entry at or after `target`. False at the end of the list.

    It climbs only as many levels as it must. The first `shared` bytes of `target` must equal those
    of some key that is not greater, and that could lie in the path's leaf.
    """
    cdef const Block* block
    cdef word entry[2]
    cdef int level = 0
    entry_for(target, entry)
    while level < items.root.level:
        block = path.block[level]
        if <Py_ssize_t>block.skip <= shared and (head_of(all_of(target), block.skip)
                                                 < column(block, HEAD)[block.count - 1]):
            break
        level += 1
    while level:
        step_down(items, entry, path, level, 1)
        level -= 1
    path.slot[0] = find_slot(items.order, path.block[0], entry, False)
    return path.slot[0] < path.block[0].count or next_leaf(items, path)


cdef bint next_leaf(const List* items, Path* path) noexcept nogil:
    """Advance the path to the next leaf. At the last leaf, leave it and return False."""
    cdef int level = 1
    if path.block[0].next == NULL:
        return False
    while path.slot[level] + 1 == path.block[level].count:
        level += 1
    path.slot[level] += 1
    while level:
        path.block[level - 1] = child(path.block[level], items.order.width, path.slot[level])
        level -= 1
        path.slot[level] = 0
    return True


cdef Record* seek_key(const List* items, Bytes key, Path* path) except? NULL:
    """Move the path to the first record at or after a key, and return it. NULL if there is none."""
    if key.size >= MAX_KEY_BYTES:
        raise ValueError("a key must take under 2 GiB")
    cdef Scratch memory = scratch(key.size // 8 + 3)
    seek_record(items, fill_record(<Record*>memory.words, key, NO_BYTES), path)
    if path.slot[0] == path.block[0].count and not next_leaf(items, path):
        return NULL
    return record_on(path)


cdef inline void erase_on(List* items, const Path* path) noexcept:
    cdef Record* record = record_on(path)
    erase(items, path, 1)
    add_reference(items, <word>record, -1)
