# Shortlists of the nearest points, for a packet of queries with one in each lane.
#
# Each point of a leaf is measured against the whole packet, in float32 and relative to the leaf.
# The low bits of such a rough key are replaced by a tag, which says where the point is. Sorting
# networks keep each lane's least, so no branch depends on a distance.

cdef enum:
    PACKET = 2 * LANES
    PACKET_LEAVES = 8 * PACKET  # Tags can tell this many apart.
    TAG_MASK = PACKET_LEAVES * LEAF_SLOTS - 1
    SHORTLIST = 40  # A multiple of 4.

cdef double FARTHEST_ROUGH = 1e18  # Offsets are cut to this, so that their squares stay finite.
cdef float NO_ROUGH_KEY = 1e38

cdef struct RoughLeaf:
    float offsets[MAX_AXES][LEAF_SLOTS]  # From its first point.
    vec extent  # The greatest offset is among the lanes.
    const word* ids
    int count

cdef struct Packet:
    fvec least[SHORTLIST]  # In order.
    vec extent  # Of all the leaves so far.
    const word* leaves[PACKET_LEAVES]  # The ids of each.
    int leaf_count
    int seen  # How many points those have.


cdef inline vec within_range(vec offset) noexcept nogil:
    return vmax(vmin(offset, splat(FARTHEST_ROUGH)), splat(-FARTHEST_ROUGH))


cdef inline void roughen(const Block* leaf, int count, RoughLeaf* rough, int axes) noexcept nogil:
    cdef const double* values
    cdef vec first, second, extent = splat(0)
    cdef word live = low_mask(count)
    cdef int axis, at = 0
    rough.ids, rough.count = <word*>(leaf + 1) + ID * LEAF_SLOTS, count
    while live:
        for axis in range(axes):
            values = <const double*>rough.ids + (1 + axis) * LEAF_SLOTS
            first = choose(<unsigned>live, vload(values + at) - splat(values[0]), splat(0))
            second = choose(<unsigned>live >> LANES, vload(values + at + LANES) - splat(values[0]),
                            splat(0))
            extent = vmax(extent, vmax(vabs(first), vabs(second)))
            store_floats(&rough.offsets[axis][at], narrow(first, second))
        live >>= PACKET
        at += PACKET
    rough.extent = extent
    if unlikely(at_most(splat(FARTHEST_ROUGH), extent)):
        rough.count = 0  # The extent tells that the packet's shortlists prove nothing.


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


cdef inline void merge_keys(fvec* least, fvec* keys, const uint32_t* tags, int count, bint raw,
                            bint last) noexcept nogil:
    """Keep the least in four places of a shortlist, and leave the rest in `keys`, as sorted fours."""
    cdef fvec kept[4]
    cdef fvec four[4]
    cdef int at, start = 0
    for at in range(4):
        kept[at] = least[at]
    while start < count:
        for at in range(4):
            four[at] = with_tag(keys[start + at], TAG_MASK, tags[start + at]) if raw else keys[start + at]
        if raw:
            sort_four(four)
        merge_fours(kept, four)
        if not last:
            for at in range(4):
                keys[start + at] = four[at]
        start += 4
    for at in range(4):
        least[at] = kept[at]


cdef inline void shortlist(Packet* packet, const Group* group, int first, const RoughLeaf* rough,
                           int length, int axes) noexcept nogil:
    """Add a leaf's points to the shortlists of the queries from `first` on."""
    cdef fvec keys[LEAF_SLOTS + 4]
    cdef uint32_t tags[LEAF_SLOTS + 4]
    cdef fvec at[MAX_AXES]
    cdef fvec key, limit = packet.least[length - 1]
    cdef vec origin
    cdef Py_ssize_t slot, count = 0, points = rough.count
    cdef uint32_t tag = packet.leaf_count * LEAF_SLOTS
    cdef int axis, place = 4
    packet.leaves[packet.leaf_count] = rough.ids
    packet.leaf_count += 1
    packet.seen += rough.count
    packet.extent = vmax(packet.extent, rough.extent)
    for axis in range(axes):
        origin = splat(float_of(rough.ids[(1 + axis) * LEAF_SLOTS]))
        at[axis] = narrow(within_range(vload(&group.coordinates[axis][first]) - origin),
                          within_range(vload(&group.coordinates[axis][first + LANES]) - origin))
    for slot in range(points):
        key = splat_float(1e-36)  # Never a denormal, which a processor may be set to take for 0.
        for axis in range(axes):
            key = add_square(key, at[axis] - splat_float(rough.offsets[axis][slot]))
        keys[count], tags[count] = key, tag + slot
        count += any_less(key, limit)
    for slot in range(3):
        keys[count + slot], tags[count + slot] = splat_float(NO_ROUGH_KEY), 0
    if length <= 4:
        merge_keys(packet.least, keys, tags, count, True, True)
        return
    merge_keys(packet.least, keys, tags, count, True, False)
    while place + 4 < length:
        merge_keys(packet.least + place, keys, tags, count, False, False)
        place += 4
    merge_keys(packet.least + place, keys, tags, count, False, True)


cdef inline float rough_key(const Packet* packet, int place, int lane) noexcept nogil:
    return (<const float*>(packet.least + place))[lane]


cdef inline const word* tagged_id(const Packet* packet, int place, int lane) noexcept nogil:
    """Where a point of a shortlist has its id. Its coordinates follow, LEAF_SLOTS apart."""
    cdef uint32_t tag = (<const uint32_t*>(packet.least + place))[lane] & TAG_MASK
    return packet.leaves[tag // LEAF_SLOTS] + tag % LEAF_SLOTS
