# Ranks and ranges for a whole batch of (value, id) keys.

cdef enum:
    ABREAST = 8

cdef struct Place:
    Py_ssize_t rank
    const Block* leaf
    Py_ssize_t slot

cdef struct RangeJob:
    const List* items
    const Rows* keys
    Place* places  # One for each key, in the order given.
    # For locate_flat, a copy of a small list:
    const word* heads
    const Place* by_rank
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
            first += links(here.inner, 2, SPAN)[here.slot]
            here, after, far = after, next_link(after), next_link(far)
            leaf = child(here.inner, 2, here.slot)
            if far.inner != NULL:
                prefetch_words(<word*>(child(far.inner, 2, far.slot) + 1) - 8, LEAF_SLOTS)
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


cdef bint locate_flat(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Find the places of bounds in any order, by binary searches with no branch, a few abreast."""
    cdef const RangeJob* job = <RangeJob*>context
    cdef const word* heads = job.heads
    cdef const word* key
    cdef word wanted[ABREAST]
    cdef Py_ssize_t ranks[ABREAST]
    cdef Py_ssize_t at, left, half, size = job.items.size
    while start < stop:
        for at in range(ABREAST):
            wanted[at], ranks[at] = job.keys.data[2 * min(start + at, stop - 1) + HEAD], 0
        left = size + 1
        while left > 1:
            half = left // 2
            left -= half
            for at in range(ABREAST):
                ranks[at] += half & -<Py_ssize_t>(heads[ranks[at] + half - 1] < wanted[at])
        for at in range(min(ABREAST, stop - start)):
            key = job.keys.data + 2 * (start + at)
            job.places[start + at] = job.by_rank[
                ranks[at] if <int64_t>key[ID] == no_id() else size]
        start += ABREAST
    return True


cdef Scratch locate_bounds(const List* items, Batch bounds, int workers):
    """As locate_all, for keys that come before all with their head, or else after every key."""
    cdef Py_ssize_t slot, rank = 0, size = items.size, count = bounds.rows.count
    if not 0 < size <= min(SMALL_LIST, 4 * count):
        return locate_all(items, bounds, &pair_order, workers)
    cdef Scratch places = scratch(3 * count), flat = scratch(4 * size + 3)
    cdef const Block* leaf = first_block(items, 0)
    cdef Place* by_rank = <Place*>(flat.words + size)
    cdef RangeJob job
    read_on(leaf, 0, size, HEAD, flat.words, 1)
    while leaf != NULL:
        for slot in range(leaf.count + 1):
            by_rank[rank + slot] = Place(rank + slot, leaf, slot)
        rank += leaf.count
        leaf = leaf.next
    job.items, job.keys, job.places = items, &bounds.rows, <Place*>places.words
    job.heads, job.by_rank = flat.words, by_rank
    share_out(locate_flat, &job, count, 4096, workers, count <= BRIEF)
    return places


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
    """Turn ranks into the ids at them."""
    cdef Scratch ids
    cdef Py_ssize_t at
    if items.size > 16 * count:
        return descend_to_ranks(items, ranks, count)
    ids = scratch(items.size)
    read_column(items, 0, items.size, ID, ids.words, 1)
    for at in range(count):
        checkpoint(at)
        ranks[at] = ids.words[ranks[at]]
    return 0


cdef struct Subtree:  # The ranks below a block.
    const Block* block
    word start
    word stop


cdef int descend_to_ranks(const List* items, word* ranks, Py_ssize_t count) except -1:
    """Go straight to the lowest level that has few enough blocks, and from there abreast."""
    cdef const Block* blocks[4 * GROUP]
    cdef const Subtree* subtree
    cdef Py_ssize_t start, at, some, subtrees
    cdef Scratch table = list_subtrees(items, 2 * count, &subtrees)
    cdef int level, top = (<Subtree*>table.words).block.level
    cdef int shift = top_bit(items.size // (4 * subtrees) | 1)
    cdef Scratch firsts = scratch((items.size >> shift) + 1)  # The subtree of each 2**shift-th.
    subtree = <Subtree*>table.words
    for at in range(((items.size - 1) >> shift) + 1):
        while <word>at << shift >= subtree.stop:
            subtree += 1
        firsts.words[at] = <word>subtree
    for start in range(0, count, 4 * GROUP):
        checkpoint(start + 4 * GROUP - 1)
        some = min(4 * GROUP, count - start)
        for at in range(some):
            subtree = <Subtree*>firsts.words[ranks[at] >> shift]
            subtree += ranks[at] >= subtree.stop
            while unlikely(ranks[at] >= subtree.stop):
                subtree += 1
            blocks[at], ranks[at] = subtree.block, ranks[at] - subtree.start
        for level in range(top, 0, -1):
            for at in range(some):
                prefetch_words(links(blocks[at], 2, CHILD), 2 * INNER_SLOTS + 1)
            for at in range(some):
                blocks[at] = child_at_rank(blocks[at], ranks + at)
        for at in range(some):  # Leaves are of one size, so only one's header need be read.
            ranks[at] = (<word*>(blocks[at] + 1))[ID * blocks[0].slots + ranks[at]]
        ranks += some
    return 0


cdef inline const Block* child_at_rank(const Block* inner, word* rank) noexcept nogil:
    """With no branch. `rank` becomes the rank within the child."""
    cdef const word* spans = links(inner, 2, SPAN)
    cdef word wanted = rank[0], total = 0, within = wanted
    cdef int at, slot = 0
    for at in range(INNER_SLOTS - 1):
        total += spans[at] & low_mask(48)  # An unused link may hold any span.
        slot += total <= wanted
        within = min(within, wanted - total)
    rank[0] = within
    return child(inner, 2, slot)


cdef Scratch list_subtrees(const List* items, Py_ssize_t most, Py_ssize_t* count):
    """The Subtrees of the lowest level whose parents have room for no more than `most` links."""
    cdef Scratch above, table = scratch(3)
    cdef Subtree* subtree = <Subtree*>table.words
    cdef const Block* inner
    cdef Py_ssize_t at
    cdef word start
    cdef int slot
    subtree[0], count[0] = Subtree(items.root, 0, items.size), 1
    while (<Subtree*>table.words).block.level and INNER_SLOTS * count[0] <= most:
        above, table = table, scratch(3 * INNER_SLOTS * count[0])
        subtree, start = <Subtree*>table.words, 0
        for at in range(count[0]):
            inner = (<Subtree*>above.words)[at].block
            for slot in range(inner.count):
                subtree[0] = Subtree(child(inner, 2, slot), start,
                                     start + links(inner, 2, SPAN)[slot])
                start = subtree.stop
                subtree += 1
        count[0] = subtree - <Subtree*>table.words
    return table
