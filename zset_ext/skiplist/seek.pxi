# Finding a place in a list, by key or by rank, and reading on from it.


cdef inline word head_in(const Order* order, const Block* block, const word* key) noexcept nogil:
    return key[HEAD] if order.head == NULL else order.head(key[ID], block.skip)


cdef inline int heads_below(const word* heads, int count, word head) noexcept nogil:
    """How many of the sorted heads are less than `head`. No branch depends on them."""
    cdef int low = 0, half
    if count == 0:
        return 0
    while count > 1:
        half = count >> 1
        low += half & -<int>(heads[low + half - 1] < head)
        count -= half
    return low + (heads[low] < head)


cdef inline int find_slot(const Order* order, const Block* block, const word* key,
                          bint in_lane) noexcept nogil:
    """In a leaf, the first entry that is >= key. In a lane, the last link that is <= key."""
    cdef const word* heads = column(block, HEAD)
    cdef word head = head_in(order, block, key)
    cdef int low = in_lane + heads_below(heads + in_lane, block.count - in_lane, head)
    cdef int high = low, middle
    while high < block.count and heads[high] == head:
        high += 1
    while low < high:
        middle = (low + high) >> 1
        if order.compare(order, heads + middle, block.slots, key) < in_lane:
            low = middle + 1
        else:
            high = middle
    return low - in_lane


cdef inline void prefetch_words(const word* words, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t line
    for line in range((count + 7) // 8):
        prefetch(words + 8 * line)


cdef inline void descend(const List* items, const word* key, Path* path) noexcept nogil:
    """Fill in a path down to the key's leaf, which is not read."""
    cdef Block* block = items.root
    cdef int level, width = items.order.width
    for level in range(block.level, 0, -1):
        path.block[level] = block
        path.slot[level] = find_slot(items.order, block, key, True)
        block = child(block, width, path.slot[level])
        prefetch(block)
        if level > 1:
            prefetch_words(links(block, 0, HEAD), LANE_SLOTS)
            prefetch_words(links(block, width, CHILD), 2 * LANE_SLOTS)
    path.block[0] = block


cdef inline void prefetch_leaf(const List* items, const Path* path, int columns) noexcept nogil:
    cdef int number
    if items.root.level:
        for number in range(columns):
            prefetch_words(<word*>(path.block[0] + 1) + number * LEAF_SLOTS,
                           links(path.block[1], items.order.width, SPAN)[path.slot[1]])


cdef void seek(const List* items, const word* key, Path* path) noexcept nogil:
    """Find where a key is or would be: the first entry >= key, or the end of a leaf. O(log n)."""
    descend(items, key, path)
    prefetch_leaf(items, path, 2)
    path.slot[0] = find_slot(items.order, path.block[0], key, False)


cdef void seek_rank(const List* items, Py_ssize_t rank, Path* path) noexcept nogil:
    """Find the entry with a rank below the list's size. O(log n)."""
    cdef Block* block = items.root
    cdef const word* spans
    cdef int level, slot
    for level in range(block.level, 0, -1):
        spans = links(block, items.order.width, SPAN)
        slot = 0
        while rank >= <Py_ssize_t>spans[slot]:
            rank -= spans[slot]
            slot += 1
        path.block[level], path.slot[level] = block, slot
        block = child(block, items.order.width, slot)
    path.block[0], path.slot[0] = block, rank


cdef Py_ssize_t rank_at(const List* items, const Path* path) noexcept nogil:
    cdef word rank = path.slot[0]
    cdef const word* spans
    cdef int level, slot
    for level in range(1, items.root.level + 1):
        spans = links(path.block[level], items.order.width, SPAN)
        for slot in range(path.slot[level]):
            rank += spans[slot]
    return rank


cdef Py_ssize_t rank_of(const List* items, const word* key) noexcept nogil:
    """How many entries are less than a key."""
    cdef Path path
    seek(items, key, &path)
    return rank_at(items, &path)


cdef void read_on(const Block* leaf, int slot, Py_ssize_t count, int number, word* target,
                  Py_ssize_t step) noexcept nogil:
    """Copy one column of `count` entries, from a slot on, to words that lie `step` apart."""
    cdef const word* source
    cdef Py_ssize_t some, at
    while count > 0:
        source = column(leaf, number) + slot
        some = min(count, leaf.count - slot)
        if step == 1:
            memcpy(target, source, 8 * some)
        else:
            for at in range(some):
                target[at * step] = source[at]
        target += some * step
        count -= some
        leaf, slot = leaf.next, 0


cdef void read_column(const List* items, Py_ssize_t rank, Py_ssize_t count, int number,
                      word* target, Py_ssize_t step) noexcept nogil:
    cdef Path path
    if count > 0:
        seek_rank(items, rank, &path)
        read_on(path.block[0], path.slot[0], count, number, target, step)


cdef inline Block* first_block(const List* items, int level) noexcept nogil:
    cdef Block* block = items.root
    while block.level > level:
        block = child(block, items.order.width, 0)
    return block


cdef inline void get_row(const Block* block, int slot, int width, word* row) noexcept nogil:
    cdef int number
    for number in range(width):
        row[number] = column(block, number)[slot]
