# The meeting of two leaves in the self-join: which points take part, and which pairs are close.
#
# The step from an own point a to another point b is (b - a) + offset. Bounds take the same rounded
# steps from the corners of boxes, so they hold exactly.

cdef enum:
    SCAN_TILE = 8  # The same for any width of vector, and so is the order of the pairs.

cdef enum Output:
    NUMBER
    MASKS
    KEYS
    HITS  # With their keys.

cdef int64_t every_slot[LEAF_SLOTS]


cdef void number_slots() noexcept:
    cdef int slot
    for slot in range(LEAF_SLOTS):
        every_slot[slot] = slot


number_slots()


cdef inline word entries_taking_part(const Join* join, const Block* leaf) noexcept nogil:
    """The mask of a leaf's entries that the join does not leave out."""
    return low_mask(leaf.count)


cdef inline unsigned links_taking_part(const Join* join, const Block* inner,
                                       bint wholly) noexcept nogil:
    """The mask of the links below which some entry may take part or, if `wholly`, all surely do."""
    return (1u << inner.count) - 1


cdef inline bint has_plain_keys(const Join* join) noexcept nogil:
    return is_plain(&join.space) or (
        join.space.metric == SPHERE and join.bound < PLAIN_SPHERE_LIMIT)


cdef inline Boxes own_box(const Walk* walk) noexcept nogil:
    return Boxes(&walk.box[0][0], &walk.box[0][1], 2, &walk.box[MAX_AXES][1])


cdef inline Boxes packed_points(const Packing* packing) noexcept nogil:
    return Boxes(&packing.values[0][0], &packing.values[0][0], SIDE_SLOTS, &packing.sizes[0])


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


cdef inline unsigned points_in_reach(const Walk* walk, Boxes points, Boxes box, Py_ssize_t at,
                                     bint own, int axes, bint plain, bint sized) noexcept nogil:
    """Which of a vector of points, own ones or not, reach a box of the opposite side."""
    cdef vec x, total = splat(0)
    cdef int axis
    if not plain or sized or unlikely(walk.moved):
        return boxes_in_reach(walk, points if own else box, box if own else points, at, own, NULL,
                              axes, plain, sized)
    for axis in range(axes):  # The same bound, in half the steps.
        x = vload(points.low + axis * points.stride + at)
        x = x - vmin(vmax(x, splat(box.low[axis * box.stride])), splat(box.high[axis * box.stride]))
        total = total + x * x if axis else x * x
    return at_most(total, splat(walk.join.bound))


cdef inline Side pack(Walk* walk, Packing* packing, RankedLeaf leaf, word members, bint near_only,
                      int axes, bint plain, bint sized) noexcept nogil:
    """Copy some of a leaf's points: if `near_only`, those in reach of the own box."""
    cdef Boxes points = leaf_points(walk.join, leaf.block), box = own_box(walk)
    cdef Py_ssize_t at = 0, count = 0
    cdef unsigned bits
    cdef int axis
    while members:
        bits = members & first_lanes(LANES)
        if near_only:
            bits &= points_in_reach(walk, points, box, at, False, axes, plain, sized)
        for axis in range(axes):
            vstore(&packing.values[axis][count],
                   compress(bits, vload(points.low + axis * points.stride + at)))
        if sized:
            vstore(&packing.sizes[count], compress(bits, vload(points.sizes + at)))
        vstore(&packing.slots[count], compress(bits, vload(&every_slot[at])))
        count += count_lanes(bits)
        members >>= LANES
        at += LANES
    return Side(leaf, packed_points(packing), &packing.slots[0], low_mask(count))


cdef inline vec point_keys(const Space* space, const double* own, const double* others,
                           const vec* offset, bint moved, int axes, bint plain) noexcept nogil:
    """From one packed point to a vector of points whose axes lie SCAN_TILE apart."""
    cdef double steps[MAX_AXES][SCAN_TILE]
    cdef vec point[MAX_AXES]
    cdef vec step, total = splat(0)
    cdef int axis
    for axis in range(axes):
        step = vload(others + axis * SCAN_TILE) - splat(own[axis * SIDE_SLOTS])
        if moved:
            step = step + offset[axis]
        if plain:
            total = total + step * step if axis else step * step
        elif moved:
            vstore(steps[axis], step)
            point[axis] = splat(0)
        else:
            point[axis] = splat(own[axis * SIDE_SLOTS])
    if moved:
        others = steps[0]
    return total if plain else measure(space, point, POINT, others, SCAN_TILE, axes, False)


cdef inline Py_ssize_t scan_sides(Walk* walk, const Side* other, word asking, bint onward,
                                  Output output, bint moved, int axes, bint plain,
                                  bint sized) noexcept nogil:
    """Find the close pairs of some own points and a side's, and return their number.

    If `onward`, the side is the own one, and a point looks only at those after it. A tile of the
    side stays in registers while the own points go by.
    """
    cdef const Space* space = &walk.join.space
    cdef Boxes points = other.points
    cdef double tile[MAX_AXES][SCAN_TILE]
    cdef vec offset[MAX_AXES]
    cdef vec keys, bound = splat(walk.join.bound)
    cdef Py_ssize_t own, lane, start = 0, found = 0
    cdef word left, live, near, finders = 0
    cdef unsigned bits
    cdef int axis, part
    for axis in range(axes):
        offset[axis] = splat(walk.offset[axis])
    while start < LEAF_SLOTS and other.members >> start:
        for axis in range(axes):
            for part in range(SCAN_TILE // LANES):
                vstore(&tile[axis][part * LANES],
                       vload(points.low + axis * points.stride + start + part * LANES))
        left = asking & low_mask(start + SCAN_TILE - 1) if onward else asking
        live = other.members >> start
        while left:
            own, near = low_bit(left), 0
            left &= left - 1
            if onward:
                live &= ~(<word>1) << own >> start
            for part in range(SCAN_TILE // LANES):
                lane = part * LANES
                keys = point_keys(space, &walk.own.values[0][own], &tile[0][lane], offset, moved,
                                  axes, plain)
                if sized:
                    bits = at_most(distances_of(space.metric, keys),
                                   splat(walk.own.sizes[own]) + vload(points.sizes + start + lane))
                else:
                    bits = at_most(keys, bound)
                bits &= live >> lane
                near |= <word>bits << lane
                if output >= KEYS:
                    vstore(&walk.keys[found], compress(bits, keys))
                if output == HITS:
                    vstore(&walk.hits[found],
                           compress(bits, add_ints(splat_int(walk.own.slots[own] << 8),
                                                   vload(&other.slots[start + lane]))))
                found += count_lanes(bits)
            if output == MASKS:
                walk.near[own] = near << start | (walk.near[own] if start else 0)
            elif output == NUMBER:
                finders |= <word>(near != 0) << own
        start += SCAN_TILE
    walk.finders = finders
    return found


cdef inline Py_ssize_t scan_plain(Walk* walk, const Side* other, word asking, bint onward,
                                  Output output, int axes) noexcept nogil:
    if walk.moved:
        return scan_sides(walk, other, asking, False, output, True, axes, True, False)
    if output != MASKS and onward:
        return scan_sides(walk, other, asking, True, output, False, axes, True, False)
    return scan_sides(walk, other, asking, False, output, False, axes, True, False)


cdef inline Py_ssize_t scan_for(Walk* walk, const Side* other, word asking, bint onward,
                                Output output, int axes) noexcept nogil:
    if output == NUMBER:
        return scan_plain(walk, other, asking, onward, NUMBER, axes)
    if output == MASKS:
        return scan_plain(walk, other, asking, onward, MASKS, axes)
    if output == KEYS:
        return scan_plain(walk, other, asking, onward, KEYS, axes)
    return scan_plain(walk, other, asking, onward, HITS, axes)


cdef Py_ssize_t close_pairs(Walk* walk, const Side* other, word asking,
                            Output output) noexcept nogil:
    """`scan_sides`, which is specialised in full for plain keys in 2 and 3 dimensions."""
    cdef int axes = walk.join.space.axes
    cdef bint sized = walk.join.size_value >= 0
    cdef bint onward = output != MASKS and other == &walk.own_side
    cdef bint plain = has_plain_keys(walk.join)
    if plain and axes == 2 and not sized:
        return scan_for(walk, other, asking, onward, output, 2)
    if plain and axes == 3 and not sized:
        return scan_for(walk, other, asking, onward, output, 3)
    if sized or walk.moved:
        return scan_sides(walk, other, asking, onward, output, walk.moved, axes, plain, sized)
    if plain:
        return scan_sides(walk, other, asking, onward, output, False, axes, True, False)
    return scan_sides(walk, other, asking, onward, output, False, axes, False, False)
