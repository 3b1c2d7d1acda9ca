# Verifying the invariants listed in blocks.pxd. For tests: O(n).


cdef int require(bint holds, str invariant) except -1:
    if not holds:
        raise AssertionError(f"broken invariant: {invariant}")
    return 0


cdef void get_key(const Order* order, const Block* block, int slot, word* key) noexcept:
    """An entry, with a head that compares with those of any other block."""
    get_entry(order, block, slot, key)
    if order.head != NULL:
        key[HEAD] = order.head(key[ID], 0)


cdef int check_block(const List* items, const Block* block, const word* low, const word* high,
                     const Block** expected, size_t* used) except -1:
    cdef const Order* order = items.order
    cdef word key[2][MAX_WIDTH]
    cdef word summary[MAX_LINK_WIDTH]
    cdef int slot, number, limit = limit_at(items, block.level)
    cdef const word* before = low
    cdef const word* after
    cdef const Block* below
    require(block == expected[block.level], "each level is a chain")
    expected[block.level] = block.next
    used[0] += block_bytes(order, block.level)
    require(block.count <= min(limit, block.slots), "no block is over its limit")
    if block != items.root:
        require(block.count >= max(2, limit // 4), "blocks are a quarter full")
    if order.head != NULL:
        require(block.skip == (order.shared(low[ID], high[ID]) if low and high else 0),
                "heads skip the fences' prefix")
    if block.level:
        require(block.count >= 2, "an inner block has two links")
        require(low == NULL or column(block, ID)[0] == low[ID], "first links repeat the parent's")
    for slot in range(block.level > 0, block.count + (block.level > 0)):
        after = high
        if slot < block.count:
            after = key[slot % 2]
            get_key(order, block, slot, key[slot % 2])
            require(block.headless or column(block, HEAD)[slot] == head_in(order, block, after),
                    "heads fit keys")
            require(before == NULL or compare_rows(order, before, after) < (
                slot == 0 or block.headless), "keys increase")
            require(high == NULL or compare_rows(order, after, high) < 0, "keys stay in fences")
        if block.level:
            below = child(block, order.width, slot - 1)
            require(below.level == block.level - 1, "levels fall by one")
            check_block(items, below, before, after, expected, used)
            summarize(order, below, summary)
            for number in range(SPAN, width_at(order, 1) - order.width):
                require(summary[number] == links(block, order.width, number)[slot - 1],
                        "spans and summaries are exact")
        if not block.headless:
            before = after
    return 0


cdef int check_list(const List* items) except -1:
    cdef const Block* expected[MAX_LEVELS]
    cdef word summary[MAX_LINK_WIDTH]
    cdef size_t used = 0
    cdef int level
    for level in range(items.root.level + 1):
        expected[level] = first_block(items, level)
    check_block(items, items.root, NULL, NULL, expected, &used)
    for level in range(items.root.level + 1):
        require(expected[level] == NULL, "each chain ends")
    summary[SPAN] = 0
    if items.root.count:
        summarize(items.order, items.root, summary)
    require(<Py_ssize_t>summary[SPAN] == items.size, "the size is the root's span")
    require(items.pool == NULL or items.pool.used == used, "no block is lost")
    return 0
