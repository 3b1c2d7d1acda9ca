# Changing a list in place. An insert may run out of memory, and then changes no entry; a removal
# never does. So a batch inserts first, and can undo that by removing.

cdef word identity_permutation[2 * LEAF_SLOTS]  # The permutation of rows that are sorted already.
for _position in range(2 * LEAF_SLOTS):
    identity_permutation[_position] = _position


cdef inline void open_slot(Block* block, int slot, int width, const word* row) noexcept nogil:
    cdef word* cells = <word*>(block + 1) + slot
    cdef size_t size = 8 * (block.count - slot)
    cdef int number
    for number in range(block.headless, width):
        if size:
            memmove(cells + 1, cells, size)
        cells[0] = row[number]
        cells += block.slots
    block.count += 1


cdef inline void close_slots(Block* block, int slot, int count, int width) noexcept nogil:
    cdef word* cells = <word*>(block + 1) + slot
    cdef int number
    block.count -= count
    for number in range(block.headless, width):
        if block.headless and count == 1:
            cells[0] = cells[block.count - slot]
        else:
            memmove(cells, cells + count, 8 * (block.count - slot))
        cells += block.slots


cdef void refresh(const Order* order, Block* inner, int slot) noexcept nogil:
    """Summarise a link's child anew."""
    cdef word summary[MAX_LINK_WIDTH]
    cdef int number
    summarize(order, child(inner, order.width, slot), summary)
    for number in range(SPAN, width_at(order, 1) - order.width):
        links(inner, order.width, number)[slot] = summary[number]


cdef void refresh_sums(const Order* order, Block* inner, int slot, unsigned summed) noexcept nogil:
    """Add up some columns of a link's child anew."""
    cdef word two[2]
    cdef word* cell
    while summed:
        add_up(order, child(inner, order.width, slot), low_bit(summed), two)
        cell = links(inner, order.width, sum_column(order, low_bit(summed))) + slot
        cell[0], cell[INNER_SLOTS] = two[0], two[1]
        summed &= summed - 1


cdef void repair_sums(const List* items, const Path* path, int lowest) noexcept nogil:
    cdef Block* inner
    cdef int level
    for level in range(lowest, items.root.level + 1):
        # Not `path.slot[level]`: GCC 12 would address both arrays from a null base, take the loop
        # for unreachable, and drop every call to this function.
        inner = path.block[level]
        refresh_sums(items.order, inner, path.slot[inner.level], items.order.summed)


cdef unsigned int_edges(const Order* order, const Path* path, const word* entry,
                        Py_ssize_t stride) noexcept nogil:
    """As edges_of, for the boxed columns that are int64. The entry's words lie `stride` apart."""
    cdef unsigned edges = 0, left = order.int_columns
    cdef const word* bounds
    cdef int64_t cell
    while left:
        bounds = links(path.block[1], order.width, summary_column(low_bit(left))) + path.slot[1]
        cell = entry[low_bit(left) * stride]
        if not <int64_t>bounds[0] < cell < <int64_t>bounds[INNER_SLOTS]:
            edges |= left & -left
        left &= left - 1
    return edges


cdef inline unsigned edges_of(const List* items, const Path* path, const word* entry,
                              Py_ssize_t stride) noexcept nogil:
    """A bit for each column in which an entry is not strictly within the path's leaf's summary."""
    cdef const Order* order = items.order
    cdef const word* bounds
    cdef double x
    cdef unsigned edges
    cdef int number
    if not order.boxed or items.root.level == 0:
        return 0
    bounds = links(path.block[1], order.width, LEAST_ID) + path.slot[1]
    edges = ((<int64_t>entry[ID * stride] <= <int64_t>bounds[0])
             | (<int64_t>entry[ID * stride] >= <int64_t>bounds[INNER_SLOTS])) << ID
    for number in range(VALUES, VALUES + order.boxed):
        bounds += 2 * INNER_SLOTS
        x = float_of(entry[number * stride])
        edges |= ((x <= float_of(bounds[0])) | (x >= float_of(bounds[INNER_SLOTS]))) << number
    if unlikely(order.int_columns):
        return edges & ~order.int_columns | int_edges(order, path, entry, stride)
    return edges


cdef inline void repair_links(List* items, const Path* path, Py_ssize_t added,
                              unsigned edges) noexcept nogil:
    """After a change to a leaf, update the spans and sums above it, and some columns' summaries."""
    cdef const Order* order = items.order
    cdef word two[2]
    cdef word* bounds
    cdef int level, number
    items.size += added
    for level in range(1, items.root.level + 1):
        links(path.block[level], order.width, SPAN)[path.slot[level]] += added
    if unlikely(order.summed):
        repair_sums(items, path, 1)
    while edges:
        number = low_bit(edges)
        edges &= edges - 1
        for level in range(1, items.root.level + 1):
            extremes_of(order, path.block[level - 1], number, two)
            bounds = links(path.block[level], order.width, summary_column(number))
            bounds += path.slot[level]
            if bounds[0] == two[0] and bounds[INNER_SLOTS] == two[1]:
                break
            bounds[0], bounds[INNER_SLOTS] = two[0], two[1]


cdef inline void widen_links(List* items, const Path* path, const word* entry,
                             unsigned edges) noexcept nogil:
    """As repair_links for a new entry, with no need to read the rest of its leaf."""
    cdef word* bounds
    cdef double x
    cdef int level, number
    while edges:
        number = low_bit(edges)
        edges &= edges - 1
        x = float_of(entry[number]) + 0.0
        for level in range(1, items.root.level + 1):
            bounds = links(path.block[level], items.order.width, summary_column(number))
            bounds += path.slot[level]
            if holds_ints(items.order, number):
                bounds[0] = min(<int64_t>bounds[0], <int64_t>entry[number])
                bounds[INNER_SLOTS] = max(<int64_t>bounds[INNER_SLOTS], <int64_t>entry[number])
            else:
                bounds[0] = bits_of(min(float_of(bounds[0]), x))
                bounds[INNER_SLOTS] = bits_of(max(float_of(bounds[INNER_SLOTS]), x))


cdef word fence(const List* items, const Path* path, int level, int slot) noexcept nogil:
    """The byte key before link `slot` of the path's block at `level`, or 0 at either end."""
    cdef bint upper = slot > 0
    while not 0 < slot < path.block[level].count:
        if level == items.root.level:
            return 0
        level += 1
        slot = path.slot[level] + upper
    return column(path.block[level], ID)[slot]


cdef void regroup(List* items, const Path* path, int level, int slot, int sources,
                  Block* spare) noexcept nogil:
    """Deal out the contents of one or two neighbouring blocks anew.

    They are the children of the path's block at `level`, from `slot` on. One is split, with
    `spare`; two are merged, or evened out if they do not fit in one.
    """
    cdef const Order* order = items.order
    cdef Block* inner = path.block[level]
    cdef Block* left = child(inner, order.width, slot)
    cdef Block* right = spare if sources == 1 else left.next
    cdef word data[2 * LEAF_SLOTS * MAX_WIDTH]
    cdef word sort_keys[2][2 * LEAF_SLOTS]
    cdef word link[MAX_LINK_WIDTH]
    cdef int width = width_at(order, left.level), limit = limit_at(items, left.level), number, at
    cdef Rows rows = Rows(&data[0], left.count + right.count, width, &identity_permutation[0],
                          ~(<word>0))
    cdef int64_t skip = -1
    cdef Py_ssize_t middle = rows.count
    items.reshapes += 1
    if left.level == 0 and (sources == 1 or left.skip == right.skip):
        skip = left.skip
    for number in range(left.headless, width):
        read_on(left, 0, rows.count, number, data + number, width)
    if left.headless:
        derive_heads(order, rows.data, rows.count)
        rows.permutation = sort_keys[0]
        sort_rows(order, &rows, sort_keys[1], False)

    if sources == 1:
        right.next, left.next = left.next, right
    else:
        if order.add_reference != NULL and level == 1:
            order.add_reference(items, column(inner, ID)[slot + 1], -1)
        close_slots(inner, slot + 1, 1, width_at(order, level))
    if sources == 2 and rows.count <= limit - limit // 8:
        left.next = right.next
        free_block(items, right)
        right = NULL
    else:
        middle = cut(order, &rows, 0, rows.count, limit, left.level)
        if sources == 1 and right.next == NULL and order.gap == NULL and (
                path.slot[level - 1] >= rows.count - 1):
            middle = rows.count - max(2, limit // 4)  # Keys that arrive in order fill their blocks.
        fill(right, &rows, middle, rows.count)
        make_link(order, right, sorted_row(&rows, middle - 1), link)
        link[HEAD] = head_in(order, inner, link)
        if order.add_reference != NULL and level == 1:
            order.add_reference(items, link[ID], 1)
        open_slot(inner, slot + 1, width_at(order, level), link)
    fill(left, &rows, 0, middle)
    refresh(order, inner, slot)
    if unlikely(order.summed):  # Floats round differently in their new groups.
        repair_sums(items, path, level + 1)
    if order.head != NULL:
        for at in range(slot, slot + 1 + (right != NULL)):
            fit_heads(order, child(inner, order.width, at), fence(items, path, level, at),
                      fence(items, path, level, at + 1), skip)


cdef bint make_way(List* items, Path* path) noexcept nogil:
    """Split one block, or grow a lone leaf, toward room in the path's full leaf.

    The path is then out of date.
    """
    cdef const Order* order = items.order
    cdef word link[MAX_LINK_WIDTH]
    cdef Block* spare
    cdef Block* root
    cdef int level = 0, height = items.root.level
    items.reshapes += 1
    if items.pool == NULL:
        if items.size < items.leaf_limit:
            return rehouse(items, items.size + 1, 0)
        return rehouse(items, 0, 2 * block_bytes(order, 0) + block_bytes(order, 1))
    while level < height and path.block[level + 1].count == items.inner_limit:
        level += 1
    spare = new_block(items, level)
    if spare == NULL:
        return False
    if level == height:
        root = new_block(items, level + 1)
        if root == NULL:
            free_block(items, spare)
            return False
        make_link(order, items.root, NULL, link)
        open_slot(root, 0, width_at(order, 1), link)
        items.root = path.block[level + 1] = root
        path.slot[level + 1] = 0
    regroup(items, path, level + 1, path.slot[level + 1], 1, spare)
    return True


cdef bint insert(List* items, const word* entry, Path* path) noexcept nogil:
    """Add an entry where `seek` led, and leave `path` at it. False if out of memory."""
    cdef const Order* order = items.order
    while unlikely(path.block[0].count >= min(path.block[0].slots, items.leaf_limit)):
        if not make_way(items, path):
            return False
        seek(items, entry, path)
    if path.block[0].headless:
        path.slot[0] = path.block[0].count
    open_slot(path.block[0], path.slot[0], order.width, entry)
    if order.head != NULL:
        column(path.block[0], HEAD)[path.slot[0]] = head_in(order, path.block[0], entry)
    repair_links(items, path, 1, 0)
    widen_links(items, path, entry, edges_of(items, path, entry, 1))
    return True


cdef void move_in_leaf(List* items, Path* path, int source, const word* entry) noexcept nogil:
    """As `insert`, in place of the entry in slot `source` of the same leaf. It cannot fail."""
    cdef Block* leaf = path.block[0]
    cdef word* cells = <word*>(leaf + 1)
    cdef int number, target = source if leaf.headless else path.slot[0] - (source < path.slot[0])
    cdef unsigned edges = (edges_of(items, path, column(leaf, HEAD) + source, leaf.slots)
                           | edges_of(items, path, entry, 1))
    for number in range(leaf.headless, items.order.width):
        if source < target:
            memmove(cells + source, cells + source + 1, 8 * (target - source))
        elif target < source:
            memmove(cells + target + 1, cells + target, 8 * (source - target))
        cells[target] = entry[number]
        cells += leaf.slots
    path.slot[0] = target
    repair_links(items, path, 0, edges)


cdef inline int least_count(const List* items, int level) noexcept nogil:
    return max(2, limit_at(items, level) // 4)


cdef void erase(List* items, const Path* path, int count) noexcept nogil:
    """Remove `count` entries of one leaf, from the path on. O(log n)."""
    cdef word first[MAX_WIDTH]
    cdef bint in_links = items.order.context != NULL and path.slot[0] == 0
    if in_links:
        get_row(path.block[0], 0, items.order.width, first)
    erase_in_leaf(items, path, count)
    if in_links:
        replace_separator(items, first)


cdef void replace_separator(List* items, const word* erased) noexcept nogil:
    """Give the links that repeat an erased entry the entry that followed it."""
    cdef Path path
    cdef int level, number
    seek(items, erased, &path)
    for level in range(1, items.root.level + 1):
        if column(path.block[level], ID)[path.slot[level]] == erased[ID] and (
                column(path.block[level], HEAD)[path.slot[level]] == erased[HEAD]):
            for number in range(items.order.width):
                column(path.block[level], number)[path.slot[level]] = column(
                    path.block[0], number)[0]


cdef inline void erase_in_leaf(List* items, const Path* path, int count) noexcept nogil:
    cdef const Order* order = items.order
    cdef Block* leaf = path.block[0]
    cdef Block* root = items.root
    cdef int level = 0, slot
    cdef unsigned edges = edges_of(items, path, column(leaf, 0) + path.slot[0], leaf.slots)
    if count > 1 and order.boxed:
        edges = low_mask(VALUES + order.boxed) & ~(1 << HEAD)
    close_slots(leaf, path.slot[0], count, order.width)
    # An empty leaf has no summary: the links above it are updated once it has merged.
    cdef bint emptied = leaf.count == 0
    repair_links(items, path, -count, 0 if emptied else edges)
    for level in range(root.level):
        if path.block[level].count < least_count(items, level):
            slot = path.slot[level + 1]
            regroup(items, path, level + 1, slot - joins_left(order, path.block[level + 1], slot),
                    2, NULL)
        elif emptied:
            refresh(order, path.block[level + 1], path.slot[level + 1])
        else:
            break
    if root.level and root.count == 1:
        items.root = child(root, order.width, 0)
        free_block(items, root)


cdef bint joins_left(const Order* order, const Block* inner, int slot) noexcept nogil:
    """Whether a link's child should merge with the one before it, rather than the one after."""
    cdef const word* heads = column(inner, HEAD)
    if slot == 0 or slot == inner.count - 1 or order.gap == NULL:
        return slot > 0
    return heads[slot] & -heads[slot] <= heads[slot + 1] & -heads[slot + 1]  # The lower boundary.


cdef void erase_key(List* items, const word* entry) noexcept nogil:
    """Remove an entry that is there."""
    cdef Path path
    seek(items, entry, &path)
    erase(items, &path, 1)


cdef void erase_ranks(List* items, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    """Remove `count` entries from rank `start` on, a leaf at a time."""
    cdef Path path
    cdef int some
    while count > 0:
        seek_rank(items, start, &path)
        some = min(count, path.block[0].count - path.slot[0])
        erase(items, &path, some)
        if (count ^ (count - some)) >> 12:
            pause_if_due()
        count -= some


cdef inline bint ties_with_link(const List* items, const Path* path,
                                const word* entry) noexcept nogil:
    """Whether the heads alone could not find an entry's leaf."""
    return items.root.level and links(path.block[1], 0, HEAD)[path.slot[1]] == entry[HEAD]
