# Searching a block's heads, or the ids of a leaf that has none.


cdef inline word heads_above(const word* heads, int count, word head) noexcept nogil:
    cdef vec sign = splat_int(no_id())  # Adding it turns unsigned order into signed order.
    cdef vec limit = add_ints(splat_int(head), sign)
    cdef word bits = 0
    cdef int part
    for part in range((count + LANES - 1) // LANES):
        bits |= <word>ints_above(add_ints(vload(heads + part * LANES), sign), limit) << part * LANES
    return bits


cdef int heads_below(const word* heads, int count, word head) noexcept nogil:
    cdef int low = 0, half
    cdef word bits
    if count == 0 or head == 0:
        return 0
    if LANES == 8:
        bits = heads_above(heads, count, head - 1)
        return count - count_bits(bits & low_mask(count))
    while count > 1:  # Narrow vectors lose to a binary search with no branch on the data.
        half = count >> 1
        low += half & -<int>(heads[low + half - 1] < head)
        count -= half
    return low + (heads[low] < head)


cdef int links_below(const Block* inner, word head) noexcept nogil:
    """As heads_below, for an inner block's links after its first."""
    cdef const word* heads = links(inner, 0, HEAD)
    if LANES == 2 or unlikely(head == 0):
        return heads_below(heads + 1, inner.count - 1, head)
    return home_link(inner, head - 1)


cdef word slots_holding(const word* cells, int count, word cell) noexcept nogil:
    cdef word slots = 0
    cdef int part
    for part in range((count + LANES - 1) // LANES):
        slots |= <word>ints_equal(vload(cells + part * LANES), splat_int(cell)) << part * LANES
    return slots & low_mask(count)


cdef inline int home_link(const Block* inner, word head) noexcept nogil:
    """The last link whose head is at most `head`."""
    return low_bit((heads_above(links(inner, 0, HEAD), INNER_SLOTS, head) & ~1) | 1
                   << inner.count) - 1


cdef inline bint ties_at(const Block* inner, int slot, word head) noexcept nogil:
    """Whether `home_link` says little of where a point lies: it is off the grid, or heads tie."""
    cdef const word* heads = links(inner, 0, HEAD)
    return (head == ~(<word>0)) | (slot > 0) & (
        (heads[slot] == head) | (heads[slot] == heads[slot - 1]))
