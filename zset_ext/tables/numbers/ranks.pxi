# Ranks and ranges for a whole batch of (value, id) keys.

cdef struct Place:
    Py_ssize_t rank
    const Block* leaf
    Py_ssize_t slot

cdef struct RangeJob:
    const List* items
    const Rows* keys
    Place* places  # One for each key, in the order given.
    # For read_ranges, where places holds all the lows and then all the highs:
    Py_ssize_t count
    Paging paging
    const int64_t* offsets
    word* ids


cdef bint locate(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Find the places of sorted keys."""
    cdef const RangeJob* job = <RangeJob*>context
    cdef const List* items = job.items
    cdef const Block* leaf = NULL
    cdef Path paths[GROUP]
    cdef Place* place
    cdef Py_ssize_t first = 0
    cdef int count, at
    while start < stop:
        count = min(stop - start, GROUP)
        for at in range(count):
            prefetch_write(job.places + (job.keys.permutation[start + at] & job.keys.mask))
        find_leaves(items, job.keys, start, count, paths, 1)
        for at in range(count):
            if paths[at].block[0] != leaf:
                leaf, paths[at].slot[0] = paths[at].block[0], 0
                first = rank_at(items, paths + at)
            place = job.places + (job.keys.permutation[start + at] & job.keys.mask)
            place.slot = find_slot(items.order, leaf, sorted_row(job.keys, start + at), False)
            place.rank, place.leaf = first + place.slot, leaf
        start += count
    return True


cdef bint locate_densely(void* context, int worker, Py_ssize_t start,
                         Py_ssize_t stop) noexcept nogil:
    """As locate, for keys so many that walking the lowest inner block beats descending to it."""
    cdef const RangeJob* job = <RangeJob*>context
    cdef const Order* order = job.items.order
    cdef Rows keys = job.keys[0]
    cdef const word* key = sorted_row(&keys, start)
    cdef Place* place
    cdef Path path
    seek(job.items, key, &path)
    cdef Link here = Link(path.block[1], path.slot[1]), after = next_link(here), far = after
    cdef Py_ssize_t at, first = rank_at(job.items, &path) - path.slot[0]
    cdef const Block* leaf = path.block[0]
    for at in range(4):
        far = next_link(far)
    for at in range(start, stop):
        key = visit_row(&keys, keys.permutation, at, keys.count)
        prefetch_write(job.places + (keys.permutation[ahead_near(at, keys.count)] & keys.mask))
        while after.inner != NULL and has_reached(order, key, after):
            first += links(here.inner, order.width, SPAN)[here.slot]
            here, after, far = after, next_link(after), next_link(far)
            leaf = child(here.inner, order.width, here.slot)
            if far.inner != NULL:
                prefetch_words(<word*>(child(far.inner, order.width, far.slot) + 1) - 8, LEAF_SLOTS)
        place = job.places + (keys.permutation[at] & keys.mask)
        place.slot = find_slot(order, leaf, key, False)
        place.rank, place.leaf = first + place.slot, leaf
    return True


cdef struct Link:
    const Block* inner  # NULL past the last.
    int slot


cdef inline Link next_link(Link link) noexcept nogil:
    if link.inner == NULL or link.slot + 1 < link.inner.count:
        return Link(link.inner, link.slot + 1)
    return Link(link.inner.next, 0)


cdef inline bint has_reached(const Order* order, const word* key, Link link) noexcept nogil:
    cdef const word* separator = links(link.inner, 0, HEAD) + link.slot
    if separator[0] != key[HEAD]:
        return separator[0] < key[HEAD]
    return order.compare(order, separator, INNER_SLOTS, key) <= 0


cdef inline Window window_at(const RangeJob* job, Py_ssize_t number) noexcept nogil:
    return page_of(between(job.places[number].rank, job.places[job.count + number].rank),
                   job.paging)


cdef bint read_ranges(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const RangeJob* job = <RangeJob*>context
    cdef const Place* place
    cdef word* ids
    cdef Window window
    cdef Py_ssize_t number, ahead
    for number in range(start, stop):
        ahead = ahead_near(number, job.count)
        prefetch_range(job.places + ahead, job.places + job.count + ahead)
        window, place = window_at(job, number), job.places + number
        ids = job.ids + job.offsets[number]
        if window.start == place.rank:
            read_on(place.leaf, place.slot, window.count, ID, ids, 1)
        else:
            read_column(job.items, window.start, window.count, ID, ids, 1)
        if job.paging.reverse:
            reverse_words(ids, window.count)
    return True


cdef inline void prefetch_range(const Place* low, const Place* high) noexcept nogil:
    cdef Py_ssize_t first = low.slot & ~7
    prefetch(low.leaf)
    prefetch_words(<word*>(low.leaf + 1) + ID * LEAF_SLOTS + first,
                   (high.slot if high.leaf == low.leaf else LEAF_SLOTS - 8) - first)
    if high.leaf != low.leaf:
        prefetch(high.leaf)
        prefetch_words(<word*>(high.leaf + 1) + ID * LEAF_SLOTS, high.slot)


cdef Scratch locate_all(const List* items, Batch keys, const Order* order, int workers):
    """The Place of each key. `order` sorts them: bounds have no names to be sorted by."""
    cdef Scratch places = scratch(3 * keys.rows.count)
    cdef RangeJob job
    keys.sort(order, False)
    job.items, job.keys, job.places = items, &keys.rows, <Place*>places.words
    cdef Task task = locate
    if items.root.level and 32 * keys.rows.count > items.size:
        task = locate_densely
    share_out(task, &job, keys.rows.count, 4096, workers, keys.rows.count <= BRIEF)
    return places


cdef int read_ids_at(const List* items, word* ranks, Py_ssize_t count) except -1:
    """Turn ranks into the ids at them: from a copy of all the ids, unless the ranks are few."""
    cdef Scratch ids = None if items.size > 64 * count else scratch(items.size)
    cdef Py_ssize_t at
    if ids is not None:
        read_column(items, 0, items.size, ID, ids.words, 1)
    for at in range(count):
        checkpoint(at)
        if ids is None:
            read_column(items, ranks[at], 1, ID, ranks + at, 1)
        else:
            ranks[at] = ids.words[ranks[at]]
    return 0
