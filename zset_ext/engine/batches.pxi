# Inserting or erasing many sorted rows in place. Not for byte keys.
#
# The rows go down the list in a pipeline. At each step one row is applied, while later rows each
# come a level nearer and prefetch what they will need next, so cache misses overlap with the work.
# A split or a merge would spoil the paths on the way, so the rows that need one wait until the end
# of a run, when their leaves are still in cache.

cdef enum:
    RUN_ROWS = 256
    STAGE_LAG = 6  # How many rows one stage of the pipeline is ahead of the next.


cdef inline void approach(const List* items, Path* path, const word* key,
                          bint inserting) noexcept nogil:
    """Find a key's slot by the heads alone, or -1 if several tie, and prefetch what will move."""
    cdef const Block* leaf = path.block[0]
    cdef int number, slot = kernels.heads_below(column(leaf, HEAD), leaf.count, key[HEAD])
    cdef int line = slot & ~7, width = items.order.width
    cdef bint several = slot + 1 < leaf.count and column(leaf, HEAD)[slot + 1] == key[HEAD]
    path.slot[0] = -1 if several else slot
    if leaf.count == LEAF_SLOTS if inserting else edges_of(items, path, key, 1) != 0:
        line = 0  # A split, or a new summary, reads all of the leaf.
    while line < leaf.count + inserting:
        for number in range(ID, width):
            prefetch_write(<word*>(leaf + 1) + number * LEAF_SLOTS + line)
        line += 8


cdef inline void approach_headless(const List* items, Path* path, const word* key) noexcept nogil:
    """As `approach`, for a key that is to be erased. Its id is there twice if it moves close by."""
    cdef const Block* leaf = path.block[0]
    cdef unsigned edges = edges_of(items, path, key, 1) | items.order.summed
    cdef word slots = kernels.slots_holding(column(leaf, ID), leaf.count, key[ID])
    cdef int number
    path.slot[0] = -1 if slots & slots - 1 else low_bit(slots)
    for number in range(VALUES, items.order.width):
        prefetch_write(point_column(leaf, number, LEAF_SLOTS) + low_bit(slots))
    while unlikely(edges):
        prefetch_words(point_column(leaf, low_bit(edges), LEAF_SLOTS), leaf.count)
        edges &= edges - 1


cdef inline bint apply_in_leaf(List* items, Path* path, const word* key, bint moved,
                               bint inserting, Py_ssize_t* ties) noexcept nogil:
    """False if the leaf would have to split or merge. `moved` says that its slots may have."""
    cdef Block* leaf = path.block[0]
    if leaf.count >= items.leaf_limit if inserting else leaf.count <= least_count(items, 0):
        return False
    if inserting and leaf.headless:
        pass  # It goes at the end.
    elif moved or path.slot[0] < 0:
        path.slot[0] = find_slot(items.order, leaf, key, False)
    elif inserting and path.slot[0] < leaf.count and column(leaf, HEAD)[path.slot[0]] == key[HEAD]:
        path.slot[0] = break_tie(items.order, leaf, key, path.slot[0], False)
    if inserting:
        insert(items, key, path)
        ties[0] += ties_with_link(items, path, key)
    else:
        erase(items, path, 1)
    return True


cdef inline int start_run(const Rows* rows, Py_ssize_t start, Py_ssize_t stop,
                          const word** keys) noexcept nogil:
    """List the rows of the run that starts at a position, and return their number."""
    cdef int at, count = min(stop - start, RUN_ROWS)
    for at in range(count):
        keys[at] = sorted_row(rows, start + at)
        prefetch(keys[at])
    return count


cdef int apply_run(List* items, const word** keys, int count, bint inserting, int* waiting,
                   Py_ssize_t* ties) noexcept nogil:
    """Apply the keys that reshape no block. List the others as `waiting`, and return how many."""
    cdef Path paths[GROUP]
    cdef Path* path
    cdef const Block* before = NULL
    cdef int step, level, at, left = 0, height = items.root.level
    cdef bint headless = items.order.space != NULL
    cdef int lag = min(STAGE_LAG, (GROUP - 2) // (height + 1))
    for at in range(min(count, GROUP)):
        paths[at].block[height] = items.root
    for step in range(count + (height + 1) * lag):
        at = step
        for level in range(height, 0, -1):
            if 0 <= at < count:
                path = paths + at % GROUP
                if level == 1 or at == 0 or not follow(path, paths + (at - 1) % GROUP, level,
                                                       keys[at]):
                    step_down(items, keys[at], path, level, not (headless and inserting))
                if level == 1:
                    prefetch_for_write(items, path, inserting)
            at -= lag
        if 0 <= at < count and not headless:
            approach(items, paths + at % GROUP, keys[at], inserting)
        elif 0 <= at < count and not inserting:
            approach_headless(items, paths + at % GROUP, keys[at])
        at -= lag
        if at >= 0:
            path = paths + at % GROUP
            waiting[left] = at
            left += not apply_in_leaf(items, path, keys[at], path.block[0] == before, inserting,
                                      ties)
            before = path.block[0]
    return left


cdef Py_ssize_t apply_rows(List* items, const Rows* rows, Py_ssize_t start, Py_ssize_t stop,
                           bint inserting, Py_ssize_t* ties) noexcept nogil:
    """Insert or erase rows, and return where that stopped for want of memory, or `stop`.

    Counts the inserts whose head ties with their leaf's link.
    """
    cdef const word* keys[RUN_ROWS]
    cdef int waiting[RUN_ROWS]
    cdef int count, left, at
    cdef Path path
    while start < stop:
        left = count = start_run(rows, start, stop, keys)
        if count > 2 and items.root.level:
            left = apply_run(items, keys, count, inserting, waiting, ties)
        else:
            for at in range(count):
                waiting[at] = at
        for at in range(left):
            seek(items, keys[waiting[at]], &path)
            if not inserting:
                erase(items, &path, 1)
            elif insert(items, keys[waiting[at]], &path):
                ties[0] += ties_with_link(items, &path, keys[waiting[at]])
            else:
                undo_run(items, keys, count, waiting + at, left - at)
                return start
        if (start ^ (start + count)) >> 10:
            pause_if_due()
        start += count
    return stop


cdef void undo_run(List* items, const word** keys, int count, const int* waiting,
                   int left) noexcept nogil:
    """Erase the keys of a run, but for those still waiting to be inserted."""
    cdef int at
    for at in range(left):
        keys[waiting[at]] = NULL
    for at in range(count):
        if keys[at] != NULL:
            erase_key(items, keys[at])
