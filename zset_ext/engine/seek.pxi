# Finding a place in a list, by key or by rank, and reading on from it.

cdef enum:
    GROUP = 32


cdef inline word head_in(const Order* order, const Block* block, const word* key) noexcept nogil:
    return key[HEAD] if order.head == NULL else order.head(key[ID], block.skip)


cdef inline void derive_heads(const Order* order, word* rows, Py_ssize_t count) noexcept nogil:
    """Complete entries that were read from leaves, if those are headless."""
    if order.space != NULL:
        kernels.place(<const Space*>order.space, rows, count, order.width)


cdef inline void get_entry(const Order* order, const Block* block, int slot,
                           word* entry) noexcept nogil:
    get_row(block, slot, order.width, entry)
    derive_heads(order, entry, block.headless)


cdef inline int find_unsorted(const Order* order, const Block* leaf,
                              const word* key) noexcept nogil:
    """The slot of an entry that is in a headless leaf. While an id moves, it may be there twice."""
    cdef word slots = kernels.slots_holding(column(leaf, ID), leaf.count, key[ID])
    while unlikely(slots & slots - 1) and order.compare(
            order, column(leaf, HEAD) + low_bit(slots), leaf.slots, key):
        slots &= slots - 1
    return low_bit(slots) if slots else leaf.count


cdef inline int find_slot(const Order* order, const Block* block, const word* key,
                          bint is_inner) noexcept nogil:
    """A leaf's first entry that is >= key, or an inner block's last link that is <= key."""
    if not is_inner and block.headless:
        return find_unsorted(order, block, key)
    cdef word head = head_in(order, block, key)
    cdef int low = (1 + kernels.links_below(block, head) if is_inner else
                    kernels.heads_below(column(block, HEAD), block.count, head))
    if low < block.count and column(block, HEAD)[low] == head:
        return break_tie(order, block, key, low, is_inner)
    return low - is_inner


cdef inline int slot_for_new(const Order* order, const Block* leaf, const word* key) noexcept nogil:
    return leaf.count if leaf.headless else find_slot(order, leaf, key, False)


cdef int break_tie(const Order* order, const Block* block, const word* key, int low,
                   bint is_inner) noexcept nogil:
    """find_slot, given the first slot whose head is the key's."""
    cdef const word* heads = column(block, HEAD)
    cdef int high = low + 1, middle
    while high < block.count and heads[high] == heads[low]:
        high += 1
    if order.head != NULL and not is_inner:  # A byte key that is there is known by its address.
        for middle in range(low, high):
            if column(block, ID)[middle] == key[ID]:
                return middle
    while low < high:
        middle = (low + high) >> 1
        if order.compare(order, heads + middle, block.slots, key) < is_inner:
            low = middle + 1
        else:
            high = middle
    return low - is_inner


cdef inline void step_down(const List* items, const word* key, Path* path, int level,
                           int columns) noexcept nogil:
    """Choose a link at a level, and prefetch its child: for a leaf, its first few columns."""
    cdef const Block* inner = path.block[level]
    cdef int number, line, width = items.order.width
    cdef int slot = find_slot(items.order, inner, key, True)
    cdef Block* block = child(inner, width, slot)
    path.slot[level], path.block[level - 1] = slot, block
    if items.size <= SMALL_LIST:
        return
    prefetch(block)
    if level > 1:
        prefetch_words(links(block, 0, HEAD), INNER_SLOTS)
        prefetch_words(links(block, width, CHILD), 2 * INNER_SLOTS)
        return
    for number in range(columns):
        for line in range(LEAF_SLOTS // 8):  # With no branch on the span.
            prefetch(<word*>(block + 1) + number * LEAF_SLOTS
                     + min(<word>8 * line, links(inner, width, SPAN)[slot] - 1))


cdef inline void prefetch_for_write(const List* items, const Path* path,
                                    bint inserting) noexcept nogil:
    """Prefetch the summary of the path's leaf and, if it is headless, the slot that ends it."""
    cdef const Order* order = items.order
    cdef const word* link = links(path.block[1], order.width, 0) + path.slot[1]
    cdef int number, last = link[SPAN * INNER_SLOTS] - (not inserting)
    for number in range(LEAST_ID, width_at(order, 1) - order.width):
        prefetch(link + number * INNER_SLOTS)
    if order.space != NULL:
        for number in range(ID, order.width):
            prefetch_write(point_column(path.block[0], number, LEAF_SLOTS) + last)


cdef void descend(const List* items, const word* key, Path* path, bint inserting) noexcept nogil:
    """Fill in the path to a key's leaf, and prefetch what a write there will touch."""
    cdef int level, columns = items.order.width
    if items.order.space != NULL:
        columns = 0 if inserting else columns - 1
    path.block[items.root.level] = items.root
    for level in range(items.root.level, 0, -1):
        step_down(items, key, path, level, columns)
    if items.order.boxed and items.size > SMALL_LIST:
        prefetch_for_write(items, path, inserting)


cdef inline void seek(const List* items, const word* key, Path* path) noexcept nogil:
    """Find where a key is or would be: the first entry >= key, or the end of a leaf. O(log n).

    In a headless leaf, the slot means something only for a key that is there.
    """
    descend(items, key, path, False)
    path.slot[0] = find_slot(items.order, path.block[0], key, False)


cdef inline bint follow(Path* path, const Path* before, int level, const word* key) noexcept nogil:
    """Take the link that a lesser key took at a level, if the heads show that it is right."""
    cdef const Block* inner = path.block[level]
    cdef int slot = before.slot[level]
    if inner != before.block[level] or (
            slot + 1 < inner.count and key[HEAD] >= links(inner, 0, HEAD)[slot + 1]):
        return False
    path.slot[level], path.block[level - 1] = slot, before.block[level - 1]
    return True


cdef void find_leaves(const List* items, const Rows* keys, Py_ssize_t start, int count, Path* paths,
                      int columns) noexcept nogil:
    """Descend for up to GROUP sorted keys together, so that their cache misses overlap.

    Not for byte keys.
    """
    cdef const word* key
    cdef int level, at
    for at in range(count):
        paths[at].block[items.root.level] = items.root
        prefetch(sorted_row(keys, min(start + GROUP + at, keys.count - 1)))
    for level in range(items.root.level, 0, -1):
        for at in range(count):
            key = sorted_row(keys, start + at)
            if level == 1 or at == 0 or not follow(paths + at, paths + at - 1, level, key):
                step_down(items, key, paths + at, level, columns)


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
        if count > some + LEAF_SLOTS:
            prefetch(leaf.next)
            prefetch_words(<word*>leaf.next + (column(leaf, number) - <word*>leaf), leaf.slots)
        if step == 1:
            memcpy(target, source, 8 * some)
        else:
            for at in range(some):
                target[at * step] = source[at]
        if unlikely((count ^ (count - some)) >= STRETCH):
            pause_if_due()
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
