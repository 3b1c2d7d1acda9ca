# Slanted periodic cells, in 2 or 3 dimensions. Absent rows and axes are zeros.
#
# The key of two wrapped points a and b is the least |(b - a) + t|**2 over the translations t. The
# basis is Minkowski-reduced, so the best t is at most one step along each row from the one that
# rounding the fractional coordinates gives.


cdef inline vec translation(const Lattice* lattice, const vec* image, int axis) noexcept nogil:
    return (image[0] * splat(lattice.basis[0][axis]) + image[1] * splat(lattice.basis[1][axis])
            + image[2] * splat(lattice.basis[2][axis]))


cdef inline vec image_keys(const Lattice* lattice, const vec* gap, const vec* image) noexcept nogil:
    cdef vec step, total = splat(0)
    cdef int axis
    for axis in range(3):
        step = gap[axis] + translation(lattice, image, axis)
        total = total + step * step
    return total


cdef inline vec nearest_image(const Lattice* lattice, const vec* gap, vec* image) noexcept nogil:
    """Write the image that makes each gap shortest, and return its key."""
    cdef vec guess[3]
    cdef vec trial[3]
    cdef vec to_next[3]
    cdef vec fraction, best, keys
    cdef int steps[3]
    cdef int row, i, j, k
    for row in range(3):
        fraction = (gap[0] * splat(lattice.dual[row][0]) + gap[1] * splat(lattice.dual[row][1])
                    + gap[2] * splat(lattice.dual[row][2]))
        guess[row] = splat(0) - rounded(fraction)
        image[row] = guess[row]
        to_next[row] = splat(0.999) - vabs(fraction + guess[row])
    best = image_keys(lattice, gap, image)
    if at_most(splat(0.249 * lattice.shortest * lattice.shortest), best) == 0:
        return best
    for row in range(3):  # A step along a row helps only if the next lattice plane is near enough.
        keys = best * splat(lattice.planes[row] * lattice.planes[row])
        steps[row] = at_most(to_next[row] * to_next[row], keys) != 0
    for i in range(-steps[0], steps[0] + 1):
        for j in range(-steps[1], steps[1] + 1):
            for k in range(-steps[2], steps[2] + 1):
                trial[0] = guess[0] + splat(i)
                trial[1] = guess[1] + splat(j)
                trial[2] = guess[2] + splat(k)
                keys = image_keys(lattice, gap, trial)
                for row in range(3):
                    image[row] = if_less(keys, best, trial[row], image[row])
                best = if_less(keys, best, keys, best)
    return best


cdef vec slanted_keys(const Space* space, const vec* at, const double* values,
                      Py_ssize_t stride) noexcept nogil:
    cdef vec gap[3]
    cdef vec image[3]
    cdef int axis
    for axis in range(3):
        gap[axis] = vload(values + axis * stride) - at[axis] if axis < space.axes else splat(0)
    return nearest_image(space.lattice, gap, image)


cdef vec slanted_bounds(const Space* space, const vec* at, bint farthest, const double* lows,
                        Py_ssize_t stride, bint one_box) noexcept nogil:
    """Bounds on the keys of the points in boxes whose highs follow their lows.

    The image whose centre is nearest is measured as a box, and all others as balls, with a margin.
    """
    cdef const Lattice* lattice = space.lattice
    cdef vec low[3]
    cdef vec high[3]
    cdef vec centre[3]
    cdef vec image[3]
    cdef vec step, gap, to_centre, diagonal = splat(0), total = splat(0)
    cdef vec margin = splat(1e-12 * lattice.longest)
    cdef int axis
    for axis in range(3):
        low[axis] = splat(0)
        high[axis] = splat(0)
        if axis < space.axes:
            low[axis] = load_or_splat(lows + axis * stride, one_box) - at[axis]
            high[axis] = load_or_splat(lows + axis * stride + INNER_SLOTS, one_box) - at[axis]
        centre[axis] = (low[axis] + high[axis]) * splat(0.5)
        diagonal = diagonal + (high[axis] - low[axis]) * (high[axis] - low[axis])
    to_centre = vsqrt(nearest_image(lattice, centre, image))
    for axis in range(3):
        step = translation(lattice, image, axis)
        if farthest:
            gap = vmax(splat(0) - (low[axis] + step), high[axis] + step)
        else:
            gap = vmax(vmax(low[axis] + step, splat(0) - (high[axis] + step)), splat(0))
        total = total + gap * gap
    if farthest:
        gap = vsqrt(total) * splat(1 + 1e-12) + margin
        return gap * gap
    gap = vmax(to_centre, splat(lattice.shortest) - to_centre) * splat(1 - 1e-12)
    gap = vmax(gap - vsqrt(diagonal) * splat(0.5 + 1e-12) - margin, splat(0))
    return vmin(total, gap * gap)


cdef void wrap_slanted(const Lattice* lattice, const double* given, double* wrapped,
                       int axes) noexcept nogil:
    """Move a point into the cell. One that is very far out takes several rounds."""
    cdef double[3] x = [given[0], given[1], given[2] if axes == 3 else 0]
    cdef double cells[3]
    cdef bint outside
    cdef int _round, row, axis
    for _round in range(16):
        outside = False
        for row in range(3):
            cells[row] = (x[0] * lattice.dual[row][0] + x[1] * lattice.dual[row][1]
                          + x[2] * lattice.dual[row][2])
            outside |= fabs(cells[row] - 0.5) > 0.5 + 1e-9
        if not outside:
            break
        for row in range(3):
            cells[row] = floor(cells[row])
        for axis in range(3):
            x[axis] -= (cells[0] * lattice.basis[0][axis] + cells[1] * lattice.basis[1][axis]
                        + cells[2] * lattice.basis[2][axis])
    for axis in range(axes):
        wrapped[axis] = x[axis] + 0.0
