# Keeping the least keys of a packet of queries, which have a lane each.
#
# A rough key is a key as a float32, of which a vector holds twice as many. Its low bits are
# replaced by a tag that says where its point is. Sorting networks then keep each lane's least, in
# order, with no branch that depends on a distance.

cdef enum:
    PACKET = 2 * LANES
    TAGGED_LEAVES = 32  # A tag is the number of one of a query's leaves, and a slot.
    TAG_MASK = TAGGED_LEAVES * LEAF_SLOTS - 1

cdef float LEAST_ROUGH = 1e-36
cdef float GREATEST_ROUGH = 1e37
cdef float NO_POINT = 2.0 ** 126  # Its tag is 0.


cdef inline fvec rough_keys(const double* keys, unsigned wanted, uint32_t tag) noexcept nogil:
    """Those of PACKET neighbouring slots, from that with the given tag on."""
    cdef fvec rough = max_floats(narrow(vload(keys), vload(keys + LANES)), splat_float(LEAST_ROUGH))
    return choose_floats(wanted, with_tags(min_floats(rough, splat_float(GREATEST_ROUGH)), TAG_MASK,
                                           tag), splat_float(NO_POINT))


cdef inline uint32_t rough_key(double key, uint32_t tag) noexcept nogil:
    cdef float rough = min(max(<float>key, LEAST_ROUGH), GREATEST_ROUGH)
    cdef uint32_t bits
    memcpy(&bits, &rough, 4)
    return bits & ~<uint32_t>TAG_MASK | tag


cdef inline double untagged(uint32_t bits) noexcept nogil:
    cdef float rough
    bits &= ~<uint32_t>TAG_MASK
    memcpy(&rough, &bits, 4)
    return rough


cdef inline void transpose(fvec* rows) noexcept nogil:
    """Turn PACKET vectors, each of one query, into vectors with a lane for each query."""
    cdef fvec old[PACKET]
    cdef int row, _
    for _ in range(2 + (LANES > 2) + (LANES > 4)):
        for row in range(PACKET):
            old[row] = rows[row]
        for row in range(LANES):
            rows[2 * row] = zip_floats(old[row], old[row + LANES], 0)
            rows[2 * row + 1] = zip_floats(old[row], old[row + LANES], 1)


cdef inline void order_two(fvec* low, fvec* high) noexcept nogil:
    low[0], high[0] = min_floats(low[0], high[0]), max_floats(low[0], high[0])


cdef inline void sort_four(fvec* keys) noexcept nogil:
    order_two(keys, keys + 1)
    order_two(keys + 2, keys + 3)
    order_two(keys, keys + 2)
    order_two(keys + 1, keys + 3)
    order_two(keys + 1, keys + 2)


cdef inline void merge_fours(fvec* low, fvec* high) noexcept nogil:
    """Batcher's odd-even merge of two sorted fours."""
    cdef int at
    for at in range(4):
        order_two(low + at, high + at)
    order_two(low + 2, high)
    order_two(low + 3, high + 1)
    order_two(low + 1, low + 2)
    order_two(low + 3, high)
    order_two(high + 1, high + 2)


cdef inline void merge_rows(fvec* least, fvec* rows, int count, bint first,
                            bint last) noexcept nogil:
    """Keep the least in four places of a shortlist, and the rest in `rows`, as sorted fours."""
    cdef fvec kept[4]
    cdef fvec four[4]
    cdef int at, start = 0
    for at in range(4):
        kept[at] = least[at]
    while start < count:
        for at in range(4):
            four[at] = rows[start + at]
        if first:
            sort_four(four)
        merge_fours(kept, four)
        if not last:
            for at in range(4):
                rows[start + at] = four[at]
        start += 4
    for at in range(4):
        least[at] = kept[at]


cdef void shortlist(fvec* least, int length, fvec* rows, int count) noexcept nogil:
    """Merge rows of rough keys into the least so far. Both are used in whole fours."""
    cdef int place = 4
    if length <= 4:
        merge_rows(least, rows, count, True, True)
        return
    merge_rows(least, rows, count, True, False)
    while place + 4 < length:
        merge_rows(least + place, rows, count, False, False)
        place += 4
    merge_rows(least + place, rows, count, False, True)
