# What the self-join does with close pairs to list them, or to count them by distance.


cdef void image_of_step(const Space* space, double* step, double* image) noexcept nogil:
    """Shorten a step between wrapped points to the nearest image, and write which that is."""
    cdef vec gap[3]
    cdef vec nearest[3]
    cdef int axis, row = 0
    if space.slanted:
        for axis in range(3):
            gap[axis] = splat(step[axis] if axis < space.axes else 0)
        nearest_image(space.lattice, gap, nearest)
        for axis in range(space.axes):
            image[axis] = first_lane(nearest[axis])
            step[axis] += first_lane(translation(space.lattice, nearest, axis))
        return
    for axis in range(space.axes):
        if space.period[axis] != INFINITY:
            image[row] = 0
            if 2 * fabs(step[axis]) > space.period[axis]:
                image[row] = -1 if step[axis] > 0 else 1
                step[axis] += image[row] * space.period[axis]
            row += 1


cdef inline void shift_of_image(const Lattice* lattice, const double* image, int64_t* shift,
                                int axes) noexcept nogil:
    """An image in rows of the cell as it was given."""
    cdef int axis, row
    for axis in range(axes):
        shift[axis] = 0
        for row in range(lattice.rank):
            shift[axis] += <int64_t>image[row] * lattice.rows[row][axis]


cdef inline void write_pairs(Walk* walk, const Side* other, Py_ssize_t count, bint vectors,
                             bint shifts, bint wrapping, int axes) noexcept nogil:
    """`wrapping` is whether each pair has its own nearest image, and not the walk's."""
    cdef const Join* join = walk.join
    cdef Boxes firsts = leaf_points(join, walk.own_side.leaf.block)
    cdef Boxes seconds = leaf_points(join, other.leaf.block)
    cdef const int64_t* own_ids = <const int64_t*>column(walk.own_side.leaf.block, ID)
    cdef const int64_t* other_ids = <const int64_t*>column(other.leaf.block, ID)
    cdef const int64_t* own_wraps = join.wraps + walk.own_side.leaf.rank * axes
    cdef const int64_t* other_wraps = join.wraps + other.leaf.rank * axes
    cdef int64_t* id_list = join.ids + 2 * walk.found
    cdef int64_t* shift_list = join.shifts + axes * walk.found
    cdef double* vector_list = join.vectors + axes * walk.found
    cdef double step[MAX_AXES]
    cdef double image[MAX_AXES]
    cdef int64_t shift[MAX_AXES]
    cdef int64_t first, second, sign
    cdef Py_ssize_t hit, a, b
    cdef int axis
    if shifts:
        shift_of_image(join.space.lattice, walk.image, shift, axes)
    for hit in range(count):
        a, b = walk.hits[hit] >> 8, walk.hits[hit] & 255
        first, second = own_ids[a], other_ids[b]
        id_list[2 * hit], id_list[2 * hit + 1] = min(first, second), max(first, second)
        # -1 if second < first, or else 1. A comparison here compiles to an unpredictable branch.
        sign = ((second >> 1) - (first >> 1) - (~second & first & 1)) >> 63 | 1
        if vectors or wrapping:
            for axis in range(axes):
                step[axis] = (seconds.low[axis * seconds.stride + b]
                              - firsts.low[axis * firsts.stride + a]) + walk.offset[axis]
        if wrapping:
            image_of_step(&join.space, step, image)
            shift_of_image(join.space.lattice, image, shift, axes)
        if vectors:
            for axis in range(axes):
                vector_list[hit * axes + axis] = step[axis] * sign + 0.0
        if shifts:
            for axis in range(axes):
                shift_list[hit * axes + axis] = sign * (
                    shift[axis] + own_wraps[a * axes + axis] - other_wraps[b * axes + axis])


cdef bint has_no_shifts(const Walk* walk, const Side* other) noexcept nogil:
    """Whether two leaves meet in the cell itself, and all their points were wrapped alike."""
    cdef const Join* join = walk.join
    cdef Py_ssize_t axes = join.space.axes
    cdef const int64_t* ours = join.wraps + walk.own_side.leaf.rank * axes
    cdef const int64_t* theirs = join.wraps + other.leaf.rank * axes
    return not (walk.moved or join.space.periodic or memcmp(ours, theirs, 8 * axes)
                or memcmp(ours, ours + axes, 8 * axes * (walk.own_side.leaf.block.count - 1))
                or memcmp(theirs, theirs + axes, 8 * axes * (other.leaf.block.count - 1)))


cdef void list_pairs(Walk* walk, const Side* other, Py_ssize_t count) noexcept nogil:
    cdef const Join* join = walk.join
    cdef bint vectors = join.vectors != NULL
    cdef bint shifts = join.shifts != NULL and not has_no_shifts(walk, other)
    cdef Py_ssize_t at = 0
    while at < count:
        vstore(&walk.keys[at], distances_of(join.space.metric, vload(&walk.keys[at])))
        at += LANES
    memcpy(join.distances + walk.found, walk.keys, 8 * count)
    if not (vectors or shifts):
        write_pairs(walk, other, count, False, False, False, 0)
    elif join.space.axes == 3 and not join.space.periodic:
        write_pairs(walk, other, count, vectors, shifts, False, 3)
    else:
        write_pairs(walk, other, count, vectors, shifts, join.space.periodic, join.space.axes)
    walk.found += count


cdef inline Py_ssize_t bin_of(const Join* join, double key) noexcept nogil:
    """The first bin that holds a key, or the number of bins."""
    cdef Py_ssize_t low = 0, left = join.bins + 1, half
    while left > 1:
        half = left >> 1
        low += half * (join.edges[low + half - 1] <= key)
        left -= half
    return low


cdef void bin_pairs(Walk* walk, Py_ssize_t count, double least) noexcept nogil:
    """Count keys, none of them below `least`, by bin."""
    cdef const Join* join = walk.join
    cdef vec tallies[BINS_AT_ONCE]
    cdef vec keys
    cdef Py_ssize_t at, number, first
    if join.bins > FEW_BINS:
        for at in range(count):
            walk.bin_counts[bin_of(join, walk.keys[at])] += 1
        return
    vstore(&walk.keys[count], splat(INFINITY))
    first = bin_of(join, least)
    while first < join.bins - 1:
        for number in range(BINS_AT_ONCE):
            tallies[number] = vload(walk.tallies[first + number])
        at = 0
        while at < count:
            keys = vload(&walk.keys[at])
            for number in range(BINS_AT_ONCE):
                tallies[number] = tally_less(tallies[number], keys,
                                             splat(join.edges[first + number]))
            at += LANES
        for number in range(BINS_AT_ONCE):
            vstore(walk.tallies[first + number], tallies[number])
        first += BINS_AT_ONCE
    walk.bin_counts[min(first, join.bins)] += count
