# The meeting of two leaves in the self-join: which points take part, and which pairs are close.
#
# The step from an own point a to another point b is (b - a) + offset. Bounds take the same rounded
# steps from the corners of boxes, so they hold exactly.

cdef enum Output:
    MASKS
    KEYS
    HITS  # With their keys.

cdef struct Boxes:  # By column. Points are boxes whose `high` is their `low`.
    const double* low
    const double* high
    Py_ssize_t stride
    const double* sizes  # The greatest in each.

cdef int64_t[8] lane_numbers = [0, 1, 2, 3, 4, 5, 6, 7]


cdef inline word entries_taking_part(const Join* join, const Block* leaf) noexcept nogil:
    """The mask of a leaf's entries that the join does not leave out."""
    return low_mask(leaf.count)


cdef inline unsigned links_taking_part(const Join* join, const Block* inner,
                                       bint wholly) noexcept nogil:
    """The mask of the links below which some entry may take part or, if `wholly`, all surely do."""
    return (1u << inner.count) - 1


cdef inline Boxes own_box(const Walk* walk) noexcept nogil:
    return Boxes(&walk.box[0][0], &walk.box[0][1], 2, &walk.box[MAX_AXES][1])


cdef inline Boxes own_points(const Walk* walk) noexcept nogil:
    return Boxes(&walk.own.values[0][0], &walk.own.values[0][0], SIDE_SLOTS, &walk.own.sizes[0])


cdef inline Boxes leaf_points(const Join* join, const Block* leaf) noexcept nogil:
    cdef const double* values = <const double*>column(leaf, VALUES)
    return Boxes(values, values, leaf.slots, values + join.size_value * leaf.slots)


cdef inline Boxes link_boxes(const Join* join, const Block* inner, int slot) noexcept nogil:
    cdef const double* low = <const double*>links(inner, join.width, BOX) + slot
    return Boxes(low, low + INNER_SLOTS, 2 * INNER_SLOTS,
                 low + (2 * join.size_value + 1) * INNER_SLOTS)


cdef inline vec one_or_many(const double* numbers, Py_ssize_t at, bint many) noexcept nogil:
    return vload(numbers + at) if many else splat(numbers[0])


cdef inline vec box_keys(const Walk* walk, Boxes own, Boxes other, Py_ssize_t at, bint many_own,
                         int extent, int axes, bint plain) noexcept nogil:
    """Bounds on the keys between one box of one side, and a vector of the other's from `at` on."""
    cdef double steps[MAX_AXES][2 * INNER_SLOTS]
    cdef vec origin[MAX_AXES]
    cdef vec chord
    cdef int axis
    for axis in range(axes):
        origin[axis] = splat(0)
        vstore(&steps[axis][0], (one_or_many(other.low + axis * other.stride, at, not many_own)
                                 - one_or_many(own.high + axis * own.stride, at, many_own))
               + splat(walk.offset[axis]))
        vstore(&steps[axis][INNER_SLOTS],
               (one_or_many(other.high + axis * other.stride, at, not many_own)
                - one_or_many(own.low + axis * own.stride, at, many_own))
               + splat(walk.offset[axis]))
    if not plain and walk.join.space.metric == SPHERE:  # |a + b|**2 is nearly 4 - |a - b|**2.
        chord = measure(&walk.join.space, origin, extent, &steps[0][0], 2 * INNER_SLOTS, 3, True)
        return sphere_keys(chord, splat(4 - extent * 1e-13) - chord)
    return measure(&walk.join.space, origin, extent, &steps[0][0], 2 * INNER_SLOTS, axes, plain)


cdef inline unsigned boxes_in_reach(const Walk* walk, Boxes own, Boxes other, Py_ssize_t at,
                                    bint many_own, double* keys, int axes, bint plain,
                                    bint sized) noexcept nogil:
    cdef vec gaps = box_keys(walk, own, other, at, many_own, NEAREST_SIDE, axes, plain)
    if keys != NULL:
        vstore(keys + at, gaps)
    if sized:
        return at_most(distances_of(walk.join.space.metric, gaps),
                       one_or_many(own.sizes, at, many_own)
                       + one_or_many(other.sizes, at, not many_own))
    return at_most(gaps, splat(walk.join.bound))


cdef inline void pack(Walk* walk, Side* side, RankedLeaf leaf, word members, bint near_only,
                      int axes, bint plain, bint sized) noexcept nogil:
    """Copy some of a leaf's points to a side: if `near_only`, those in reach of the own box."""
    cdef Boxes points = leaf_points(walk.join, leaf.block)
    cdef Py_ssize_t at = 0, count = 0
    cdef unsigned bits
    cdef int axis
    while members:
        bits = members & first_lanes(LANES)
        if near_only:
            bits &= boxes_in_reach(walk, own_box(walk), points, at, False, NULL, axes, plain, sized)
        for axis in range(axes):
            vstore(&side.values[axis][count],
                   compress(bits, vload(points.low + axis * points.stride + at)))
        if sized:
            vstore(&side.sizes[count], compress(bits, vload(points.sizes + at)))
        vstore(&side.slots[count], compress(bits, add_ints(vload(lane_numbers), splat_int(at))))
        count += count_lanes(bits)
        members >>= LANES
        at += LANES
    side.leaf, side.count = leaf, count


cdef inline vec point_keys(const Walk* walk, const vec* point, const vec* offset,
                           const double* values, bint moved, int axes, bint plain) noexcept nogil:
    cdef double steps[MAX_AXES][8]
    cdef vec origin[MAX_AXES]
    cdef int axis
    if not moved:
        return measure(&walk.join.space, point, POINT, values, SIDE_SLOTS, axes, plain)
    for axis in range(axes):
        origin[axis] = splat(0)
        vstore(&steps[axis][0], (vload(values + axis * SIDE_SLOTS) - point[axis]) + offset[axis])
    return measure(&walk.join.space, origin, POINT, &steps[0][0], 8, axes, plain)


cdef inline Py_ssize_t scan_sides(Walk* walk, const Side* other, word asking, bint onward,
                                  Output output, bint moved, int axes, bint plain,
                                  bint sized) noexcept nogil:
    """Find the close pairs of some own points and a side's, and return their number.

    If `onward`, the side is the own one, and a point looks only at those after it.
    """
    cdef vec point[MAX_AXES]
    cdef vec offset[MAX_AXES]
    cdef vec keys, own_slot, bound = splat(walk.join.bound)
    cdef Py_ssize_t at, found = 0, count = other.count
    cdef word near, live, everyone = low_mask(count)
    cdef unsigned bits
    cdef int axis, own
    for axis in range(axes):
        offset[axis] = splat(walk.offset[axis])
    while asking:
        own = low_bit(asking)
        asking &= asking - 1
        for axis in range(axes):
            point[axis] = splat(walk.own.values[axis][own])
        own_slot = splat_int(walk.own.slots[own] << 8)
        near, live, at = 0, everyone, 0
        if onward:
            live, at = everyone & ~(<word>1) << own, (own + 1) & -LANES
        while at < count:
            keys = point_keys(walk, point, offset, &other.values[0][at], moved, axes, plain)
            if sized:
                bits = at_most(distances_of(walk.join.space.metric, keys),
                               splat(walk.own.sizes[own]) + vload(&other.sizes[at]))
            else:
                bits = at_most(keys, bound)
            if output == MASKS:
                near |= <word>bits << at
            else:
                bits &= live >> at
                vstore(&walk.keys[found], compress(bits, keys))
                if output == HITS:
                    vstore(&walk.hits[found],
                           compress(bits, add_ints(own_slot, vload(&other.slots[at]))))
                found += count_lanes(bits)
            at += LANES
        if output == MASKS:
            walk.near[own] = near & live
            found += count_bits(near & live)
    return found
