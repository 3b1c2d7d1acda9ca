# Distances, and bounds on them.
#
# Traversals compare keys, which are cheaper than distances and in the same order: the square for
# the Euclidean metric. A box's bounds take the same steps as a point's key, and rounding keeps
# order at each step, so they hold exactly. `plain` means Euclidean with no period, which also
# serves the sphere while keys stay under PLAIN_SPHERE_LIMIT. Slanted cells are in lattice.pxi.

cdef double PLAIN_SPHERE_LIMIT = 1.9

cdef enum Extent:
    NEAREST_SIDE = -1
    POINT = 0
    FARTHEST_SIDE = 1


cdef inline vec offsets(int extent, const double* low, vec at, bint one_box) noexcept nogil:
    """Along one axis, from `at` to points, or to a side of boxes whose highs follow their lows."""
    if extent == POINT:
        return vabs(vload(low) - at)
    cdef vec least = load_or_splat(low, one_box), greatest = load_or_splat(low + INNER_SLOTS,
                                                                           one_box)
    if extent == NEAREST_SIDE:
        return vmax(vmax(least - at, at - greatest), splat(0))
    return vmax(at - least, greatest - at)


cdef inline vec measure(const Space* space, const vec* at, int extent, const double* values,
                        Py_ssize_t stride, int axes, bint plain) noexcept nogil:
    """The keys of a vector of points or boxes, whose axes lie `stride` apart."""
    return measure_lanes(space, at, extent, values, stride, axes, plain, False)


cdef inline vec measure_lanes(const Space* space, const vec* at, int extent, const double* values,
                              Py_ssize_t stride, int axes, bint plain, bint one_box) noexcept nogil:
    """As `measure` or, with `one_box`, the keys of that one from a vector of queries."""
    cdef vec gap, total = splat(0), opposite = splat(0)
    cdef int axis
    if not plain and unlikely(space.slanted):
        if extent == POINT:
            return slanted_keys(space, at, values, stride)
        return slanted_bounds(space, at, extent == FARTHEST_SIDE, values, stride, one_box)
    for axis in range(axes):
        if plain and extent == POINT:
            gap = vload(values) - at[axis]
        else:
            gap = offsets(extent, values, at[axis], one_box)
        if not plain and space.periodic:
            gap = vmin(gap, splat(space.period[axis]) - offsets(-extent, values, at[axis], one_box))
        if plain or space.metric == EUCLIDEAN:
            total = total + gap * gap if axis else gap * gap
        elif space.metric == MANHATTAN:
            total = total + gap
        elif space.metric == CHEBYSHEV:
            total = vmax(total, gap)
        else:
            total = total + gap * gap
            gap = offsets(-extent, values, splat(0) - at[axis], one_box)
            opposite = opposite + gap * gap
        values += stride
    if not plain and space.metric == SPHERE:
        return sphere_keys(total, opposite)
    return total


cdef inline vec distances_of(Metric metric, vec keys) noexcept nogil:
    if metric == EUCLIDEAN:
        return vsqrt(keys)
    return arcs(keys) if metric == SPHERE else keys


cdef double distance_of(Metric metric, double key) noexcept nogil:
    return first_lane(distances_of(metric, splat(key)))


cdef double largest_key(Metric metric, double distance) noexcept nogil:
    """The greatest finite key whose distance is at most `distance`, which is not negative."""
    cdef word top = bits_of(DBL_MAX), step = 1, low, high, middle
    cdef double guess = distance + 0.0
    if metric == EUCLIDEAN:
        guess = distance * distance
    elif metric == SPHERE:
        guess = rough_sphere_key(distance)
    # Floats that are not negative are in the order of their bits: gallop, then bisect.
    low = high = bits_of(min(guess, DBL_MAX))
    while distance_of(metric, float_of(low)) > distance:
        high = low
        low -= min(low, step)
        step *= 2
    if low == high:
        high += 1
        while high <= top and distance_of(metric, float_of(high)) <= distance:
            low = high
            high = min(high + step, top + 1)
            step *= 2
    while high - low > 1:
        middle = low + (high - low) // 2
        if distance_of(metric, float_of(middle)) <= distance:
            low = middle
        else:
            high = middle
    return float_of(low)


cdef inline double past_ties(Metric metric, double key, bint plain) noexcept nogil:
    """A key no less than any that has the same distance as this one."""
    if plain or metric == EUCLIDEAN:
        return key * (1 + 2e-14)
    return largest_key(metric, distance_of(metric, key)) if metric == SPHERE else key


cdef inline bint is_plain(const Space* space) noexcept nogil:
    return space.metric == EUCLIDEAN and not space.periodic
