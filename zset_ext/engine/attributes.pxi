# Reading and overwriting the attributes of entries that stay where they are.
#
# Both take sorted rows of the list's width, each with the head, id and values of an entry.


cdef inline unsigned attribute_columns(const Order* order) noexcept nogil:
    return low_mask(order.width) & ~low_mask(order.width - order.attributes)


cdef void find_entries(const List* items, const Rows* rows, Py_ssize_t start, int count,
                       Path* paths, unsigned columns) noexcept nogil:
    """Find up to GROUP rows' entries, and prefetch some of their columns."""
    cdef unsigned left
    cdef int at
    find_leaves(items, rows, start, count, paths, 1)
    for at in range(count):
        paths[at].slot[0] = find_slot(items.order, paths[at].block[0], sorted_row(rows, start + at),
                                      False)
        left = columns
        while left:
            prefetch(column(paths[at].block[0], low_bit(left)) + paths[at].slot[0])
            left &= left - 1
    if start % (64 * GROUP) == 0 < start:
        pause_if_due()


cdef inline void take_cells(const Path* path, word* row, unsigned columns) noexcept nogil:
    while columns:
        row[low_bit(columns)] = column(path.block[0], low_bit(columns))[path.slot[0]]
        columns &= columns - 1


cdef void read_attributes(const List* items, const Rows* rows, unsigned columns) noexcept nogil:
    """Copy some columns from the list to the rows. O(m log n)."""
    cdef Path paths[GROUP]
    cdef Py_ssize_t start = 0
    cdef int at, count
    while start < rows.count:
        count = min(rows.count - start, GROUP)
        find_entries(items, rows, start, count, paths, columns)
        for at in range(count):
            take_cells(paths + at, sorted_row(rows, start + at), columns)
        start += count


cdef void refresh_columns(const Order* order, Block* inner, int slot,
                          unsigned columns) noexcept nogil:
    """As `refresh`, for some attributes."""
    cdef word two[2]
    cdef word* bounds
    refresh_sums(order, inner, slot, columns & order.summed)
    while columns:
        extremes_of(order, child(inner, order.width, slot), low_bit(columns), two)
        bounds = links(inner, order.width, summary_column(low_bit(columns))) + slot
        bounds[0], bounds[INNER_SLOTS] = two[0], two[1]
        columns &= columns - 1


cdef void write_attributes(List* items, const Rows* rows, unsigned columns) noexcept nogil:
    """Copy some columns from the rows to the list. It cannot fail. O(m log n).

    A link is refreshed once, when the rows have left its child.
    """
    cdef Path paths[GROUP]
    cdef Path last
    cdef Py_ssize_t start = 0
    cdef unsigned left
    cdef int at, count, level, height = items.root.level
    while start < rows.count:
        count = min(rows.count - start, GROUP)
        find_entries(items, rows, start, count, paths, columns)
        for at in range(count):
            level = 1
            while start + at and level <= height and (
                    last.block[level - 1] != paths[at].block[level - 1]):
                refresh_columns(items.order, last.block[level], last.slot[level], columns)
                level += 1
            for level in range(height + 1):
                last.block[level], last.slot[level] = paths[at].block[level], paths[at].slot[level]
            left = columns
            while left:
                column(last.block[0], low_bit(left))[last.slot[0]] = sorted_row(
                    rows, start + at)[low_bit(left)]
                left &= left - 1
        start += count
    if rows.count:
        for level in range(1, height + 1):
            refresh_columns(items.order, last.block[level], last.slot[level], columns)
