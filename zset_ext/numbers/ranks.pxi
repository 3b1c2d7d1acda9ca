# Ranks and ranges for a whole batch of (value, id) keys.

cdef enum:
    ABREAST = 8

cdef struct Place:
    Py_ssize_t rank
    const Block* leaf
    Py_ssize_t slot

cdef struct Sweep:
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
    cdef const Sweep* sweep = <Sweep*>context
    cdef const List* items = sweep.items
    cdef const Block* leaf = NULL
    cdef Path paths[GROUP]
    cdef Place* place
    cdef Py_ssize_t first = 0
    cdef int count, at
    while start < stop:
        count = min(stop - start, GROUP)
        for at in range(count):
            prefetch_write(sweep.places + (sweep.keys.picks[start + at] & sweep.keys.mask))
        find_leaves(items, sweep.keys, start, count, paths, 1)
        for at in range(count):
            if paths[at].block[0] != leaf:
                leaf, paths[at].slot[0] = paths[at].block[0], 0
                first = rank_at(items, paths + at)
            place = sweep.places + (sweep.keys.picks[start + at] & sweep.keys.mask)
            place.slot = find_slot(items.order, leaf, picked(sweep.keys, start + at), False)
            place.rank, place.leaf = first + place.slot, leaf
        start += count
    return True


cdef bint locate_densely(void* context, int worker, Py_ssize_t start,
                         Py_ssize_t stop) noexcept nogil:
    """As locate, for keys so many that walking the lowest lane beats descending to it."""
    cdef const Sweep* sweep = <Sweep*>context
    cdef const Order* order = sweep.items.order
    cdef Rows keys = sweep.keys[0]
    cdef const word* key = picked(&keys, start)
    cdef Place* place
    cdef Path path
    seek(sweep.items, key, &path)
    cdef Link here = Link(path.block[1], path.slot[1]), after = next_link(here), far = after
    cdef Py_ssize_t at, first = rank_at(sweep.items, &path) - path.slot[0]
    cdef const Block* leaf = path.block[0]
    for at in range(4):
        far = next_link(far)
    for at in range(start, stop):
        key = visit(&keys, keys.picks, at, keys.count)
        prefetch_write(sweep.places + (keys.picks[min(at + 16, keys.count - 1)] & keys.mask))
        while after.lane != NULL and has_reached(order, key, after):
            first += links(here.lane, 2, SPAN)[here.slot]
            here, after, far = after, next_link(after), next_link(far)
            leaf = child(here.lane, 2, here.slot)
            if far.lane != NULL:
                prefetch_words(<word*>(child(far.lane, 2, far.slot) + 1) - 8, LEAF_SLOTS)
        place = sweep.places + (keys.picks[at] & keys.mask)
        place.slot = find_slot(order, leaf, key, False)
        place.rank, place.leaf = first + place.slot, leaf
    return True


cdef struct Link:
    const Block* lane  # NULL past the last.
    int slot


cdef inline Link next_link(Link link) noexcept nogil:
    if link.lane == NULL or link.slot + 1 < link.lane.count:
        return Link(link.lane, link.slot + 1)
    return Link(link.lane.next, 0)


cdef inline bint has_reached(const Order* order, const word* key, Link link) noexcept nogil:
    cdef const word* separator = links(link.lane, 0, HEAD) + link.slot
    if separator[0] != key[HEAD]:
        return separator[0] < key[HEAD]
    return order.compare(order, separator, LANE_SLOTS, key) <= 0


cdef inline Window window_at(const Sweep* sweep, Py_ssize_t number) noexcept nogil:
    return page_of(between(sweep.places[number].rank, sweep.places[sweep.count + number].rank),
                   sweep.paging)


cdef bint read_ranges(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const Sweep* sweep = <Sweep*>context
    cdef const Place* place
    cdef word* ids
    cdef Window window
    cdef Py_ssize_t number, ahead
    for number in range(start, stop):
        ahead = min(number + 8, sweep.count - 1)
        prefetch_range(sweep.places + ahead, sweep.places + sweep.count + ahead)
        window, place = window_at(sweep, number), sweep.places + number
        ids = sweep.ids + sweep.offsets[number]
        if window.start == place.rank:
            read_on(place.leaf, place.slot, window.count, ID, ids, 1)
        else:
            read_column(sweep.items, window.start, window.count, ID, ids, 1)
        if sweep.paging.reverse:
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
    cdef const Sweep* sweep = <Sweep*>context
    cdef const word* heads = sweep.heads
    cdef const word* key
    cdef word wanted[ABREAST]
    cdef Py_ssize_t ranks[ABREAST]
    cdef Py_ssize_t at, left, half, size = sweep.items.size
    while start < stop:
        for at in range(ABREAST):
            wanted[at], ranks[at] = sweep.keys.data[2 * min(start + at, stop - 1) + HEAD], 0
        left = size + 1
        while left > 1:
            half = left // 2
            left -= half
            for at in range(ABREAST):
                ranks[at] += half & -<Py_ssize_t>(heads[ranks[at] + half - 1] < wanted[at])
        for at in range(min(ABREAST, stop - start)):
            key = sweep.keys.data + 2 * (start + at)
            sweep.places[start + at] = sweep.by_rank[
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
    cdef Sweep sweep
    read_on(leaf, 0, size, HEAD, flat.words, 1)
    while leaf != NULL:
        for slot in range(leaf.count + 1):
            by_rank[rank + slot] = Place(rank + slot, leaf, slot)
        rank += leaf.count
        leaf = leaf.next
    sweep.items, sweep.keys, sweep.places = items, &bounds.rows, <Place*>places.words
    sweep.heads, sweep.by_rank = flat.words, by_rank
    share_out(locate_flat, &sweep, count, 4096, workers, count <= BRIEF)
    return places


cdef Scratch locate_all(const List* items, Batch keys, const Order* order, int workers):
    """The Place of each key. `order` sorts them: bounds have no names to be sorted by."""
    cdef Scratch places = scratch(3 * keys.rows.count)
    cdef Sweep sweep
    cdef PyThreadState* state = release_gil(keys.rows.count)
    keys.sort(order, False)
    regain_gil(state)
    sweep.items, sweep.keys, sweep.places = items, &keys.rows, <Place*>places.words
    cdef Task task = locate
    if items.root.level and 32 * keys.rows.count > items.size:
        task = locate_densely
    share_out(task, &sweep, keys.rows.count, 4096, workers, keys.rows.count <= BRIEF)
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
        ranks[at] = ids.words[ranks[at]]
    return 0


cdef struct Stretch:  # The ranks below a block.
    const Block* block
    word start
    word stop


cdef int descend_to_ranks(const List* items, word* ranks, Py_ssize_t count) except -1:
    """Go straight to the lowest level that has few enough blocks, and from there abreast."""
    cdef const Block* blocks[4 * GROUP]
    cdef const Stretch* stretch
    cdef Py_ssize_t start, at, some, stretches
    cdef Scratch table = list_stretches(items, 2 * count, &stretches)
    cdef int level, top = (<Stretch*>table.words).block.level
    cdef int shift = top_bit(items.size // (4 * stretches) | 1)
    cdef Scratch firsts = scratch((items.size >> shift) + 1)  # The stretch of each 2**shift-th.
    stretch = <Stretch*>table.words
    for at in range(((items.size - 1) >> shift) + 1):
        while <word>at << shift >= stretch.stop:
            stretch += 1
        firsts.words[at] = <word>stretch
    for start in range(0, count, 4 * GROUP):
        some = min(4 * GROUP, count - start)
        for at in range(some):
            stretch = <Stretch*>firsts.words[ranks[at] >> shift]
            stretch += ranks[at] >= stretch.stop
            while unlikely(ranks[at] >= stretch.stop):
                stretch += 1
            blocks[at], ranks[at] = stretch.block, ranks[at] - stretch.start
        for level in range(top, 0, -1):
            for at in range(some):
                prefetch_words(links(blocks[at], 2, CHILD), 2 * LANE_SLOTS + 1)
            for at in range(some):
                blocks[at] = child_at_rank(blocks[at], ranks + at)
        for at in range(some):  # Leaves are of one size, so only one's header need be read.
            ranks[at] = (<word*>(blocks[at] + 1))[ID * blocks[0].slots + ranks[at]]
        ranks += some
    return 0


cdef inline const Block* child_at_rank(const Block* lane, word* rank) noexcept nogil:
    """With no branch. `rank` becomes the rank within the child."""
    cdef const word* spans = links(lane, 2, SPAN)
    cdef word wanted = rank[0], total = 0, within = wanted
    cdef int at, slot = 0
    for at in range(LANE_SLOTS - 1):
        total += spans[at] & low_mask(48)  # One that is not in use may hold anything.
        slot += total <= wanted
        within = min(within, wanted - total)
    rank[0] = within
    return child(lane, 2, slot)


cdef Scratch list_stretches(const List* items, Py_ssize_t most, Py_ssize_t* count):
    """The Stretches of the lowest level whose parents have room for no more than `most` links."""
    cdef Scratch above, table = scratch(3)
    cdef Stretch* stretch = <Stretch*>table.words
    cdef const Block* lane
    cdef Py_ssize_t at
    cdef word start
    cdef int slot
    stretch[0], count[0] = Stretch(items.root, 0, items.size), 1
    while (<Stretch*>table.words).block.level and LANE_SLOTS * count[0] <= most:
        above, table = table, scratch(3 * LANE_SLOTS * count[0])
        stretch, start = <Stretch*>table.words, 0
        for at in range(count[0]):
            lane = (<Stretch*>above.words)[at].block
            for slot in range(lane.count):
                stretch[0] = Stretch(child(lane, 2, slot), start,
                                     start + links(lane, 2, SPAN)[slot])
                start = stretch.stop
                stretch += 1
        count[0] = stretch - <Stretch*>table.words
    return table
