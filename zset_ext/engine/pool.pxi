# Where a list's blocks live.
#
# Blocks are cut from chunks that grow with the list, with their columns on cache lines. Freed ones
# are reused, and once a third of the pool is idle the list moves to a new one that fits.

cdef Block no_entries = Block(NULL, 0, 0, 0, 0, 0)  # The root of every empty list.
cdef int default_leaf_limit = LEAF_SLOTS, default_inner_limit = INNER_SLOTS


def _set_block_limits(int leaf=LEAF_SLOTS, int inner=INNER_SLOTS):
    """Shrink the blocks of lists made from now on, so that tests split and merge them often."""
    global default_leaf_limit, default_inner_limit
    if not (4 <= leaf <= LEAF_SLOTS and 4 <= inner <= INNER_SLOTS):
        raise ValueError("block limits are out of range")
    default_leaf_limit, default_inner_limit = leaf, inner


cdef inline List empty_list(const Order* order) noexcept nogil:
    return List(order, &no_entries, NULL, 0, Heap(0, NULL), 0, default_leaf_limit,
                default_inner_limit, 0)


cdef inline int width_at(const Order* order, int level) noexcept nogil:
    """The number of columns in a block."""
    if level == 0:
        return order.width
    if unlikely(order.summed):
        return order.width + sum_column(order, order.width)
    return order.width + (BOX + 2 * order.boxed if order.boxed else LEAST_ID)


cdef inline int limit_at(const List* items, int level) noexcept nogil:
    return items.inner_limit if level else items.leaf_limit


cdef inline size_t column_bytes(const Order* order, int level, int slots) noexcept nogil:
    return 8 * (width_at(order, level) - first_column(order, level)) * slots


cdef inline Block empty_block(const Order* order, int level, int slots) noexcept nogil:
    return Block(NULL, 0, 0, slots, level, first_column(order, level))


cdef inline size_t block_bytes(const Order* order, int level) noexcept nogil:
    return CACHE_LINE + column_bytes(order, level, INNER_SLOTS if level else LEAF_SLOTS)


cdef bint reserve_blocks(List* items, size_t size, size_t growth=0) noexcept nogil:
    """Make sure that `size` bytes of blocks can be cut. A new chunk has `growth` at least."""
    cdef Pool* pool = items.pool
    cdef char* chunk
    if pool == NULL:
        pool = items.pool = <Pool*>allocate_zeros(sizeof(Pool))
        if pool == NULL:
            return False
    if pool.fresh != NULL and pool.fresh + size <= pool.end:
        return True
    size = max(size, growth) + 2 * CACHE_LINE
    chunk = <char*>allocate(size)
    if chunk == NULL:
        if pool.chunks == NULL:
            free(pool)
            items.pool = NULL
        return False
    (<void**>chunk)[0] = pool.chunks
    pool.chunks = chunk
    pool.fresh = on_cache_line(chunk)
    pool.end = chunk + size
    pool.held += size
    return True


cdef char* trim_pool(List* items, size_t used, size_t spare) noexcept nogil:
    """Cut a new pool's one chunk down to `used` bytes of blocks, filled by the caller, and `spare`.

    Returns where the blocks are now, or NULL if out of memory.
    """
    cdef Pool* pool = items.pool
    cdef size_t lead = pool.fresh - <char*>pool.chunks, size = used + spare + 2 * CACHE_LINE
    cdef char* chunk = <char*>reallocate(pool.chunks, size)
    if chunk == NULL:
        return NULL
    cdef char* blocks = on_cache_line(chunk)
    if blocks != chunk + lead:
        memmove(blocks, chunk + lead, used)
    pool.chunks, pool.fresh, pool.end = chunk, blocks + used, chunk + size
    pool.held, pool.used = size, used
    return blocks


cdef inline Block* block_in(char* memory) noexcept nogil:
    return <Block*>(memory + CACHE_LINE) - 1


cdef Block* new_block(List* items, int level) noexcept nogil:
    cdef size_t size = block_bytes(items.order, level)
    cdef Block* block = items.pool.spare[level > 0]
    if block != NULL:
        items.pool.spare[level > 0] = block.next
    elif reserve_blocks(items, size, items.pool.held // (64 if level else 8)):
        block = block_in(items.pool.fresh)
        items.pool.fresh += size
    else:
        return NULL
    items.pool.used += size
    block[0] = empty_block(items.order, level, INNER_SLOTS if level else LEAF_SLOTS)
    return block


cdef void free_block(List* items, Block* block) noexcept nogil:
    block.next = items.pool.spare[block.level > 0]
    items.pool.spare[block.level > 0] = block
    items.pool.used -= block_bytes(items.order, block.level)


cdef Block* new_lone_leaf(const Order* order, int count) noexcept nogil:
    cdef int slots = order.first_slots
    while slots < count:
        slots *= 2
    cdef Block* leaf = <Block*>allocate(sizeof(Block) + column_bytes(order, 0, slots))
    if leaf != NULL:
        leaf[0] = empty_block(order, 0, slots)
    return leaf


cdef void free_blocks(List* items) noexcept nogil:
    """Empty a list. Its byte keys, if any, are the caller's to free."""
    if items.pool != NULL:
        free_chain(items.pool.chunks)
        free(items.pool)
    elif items.root != &no_entries:
        free(items.root)
    items.root, items.pool, items.size = &no_entries, NULL, 0


cdef size_t list_bytes(const List* items) noexcept nogil:
    if items.pool != NULL:
        return items.keys.bytes + sizeof(Pool) + items.pool.held
    return items.keys.bytes + (
        sizeof(Block) + column_bytes(items.order, 0, items.root.slots) if items.root.slots else 0)


cdef void copy_columns(const Order* order, Block* target, const Block* source) noexcept nogil:
    cdef int number
    target.count, target.skip = source.count, source.skip
    for number in range(source.headless, width_at(order, source.level)):
        memcpy(column(target, number), column(source, number), 8 * source.count)


cdef Block* copy_below(List* target, const Block* source, Block** latest) noexcept nogil:
    """Copy a block and all below it into reserved memory. `latest` ends each level's chain."""
    cdef Block* block = new_block(target, source.level)
    cdef int slot, width = target.order.width
    copy_columns(target.order, block, source)
    if latest[block.level] != NULL:
        latest[block.level].next = block
    latest[block.level] = block
    if block.level == 2:
        pause_if_due()
    if block.level:
        for slot in range(block.count):
            links(block, width, CHILD)[slot] = <word>copy_below(
                target, child(source, width, slot), latest)
    return block


cdef bint copy_blocks(List* copy, const List* items, int lone_count,
                      size_t pool_size) noexcept nogil:
    """Give a list that has no pool a copy of another's blocks. False if out of memory.

    They go in a pool of `pool_size` bytes or, if that is 0, in a leaf for `lone_count`.
    """
    cdef Block* latest[MAX_LEVELS]
    cdef Block* leaf
    if pool_size:
        if not reserve_blocks(copy, pool_size):
            return False
        memset(latest, 0, sizeof(latest))
        copy.root = copy_below(copy, items.root, latest)
    else:
        leaf = new_lone_leaf(items.order, lone_count)
        if leaf == NULL:
            return False
        copy_columns(items.order, leaf, items.root)
        copy.root = leaf
    copy.size, copy.leaf_limit, copy.inner_limit = items.size, items.leaf_limit, items.inner_limit
    return True


cdef bint rehouse(List* items, int lone_count, size_t pool_size) noexcept nogil:
    """Move a list to such a copy."""
    cdef List moved = items[0]
    moved.pool = NULL
    if not copy_blocks(&moved, items, lone_count, pool_size):
        return False
    free_blocks(items)
    items[0] = moved
    return True


cdef void shrink(List* items) noexcept nogil:
    """Give back idle memory, if there is enough of it to pay for the move."""
    if items.size == 0:
        free_blocks(items)
    elif items.root.level == 0:
        if items.pool != NULL or items.root.slots >= 4 * max(items.size, items.order.first_slots):
            rehouse(items, min(2 * items.size, LEAF_SLOTS), 0)
    elif 2 * items.pool.held > 3 * items.pool.used + 8 * block_bytes(items.order, 0):
        rehouse(items, 0, items.pool.used)
