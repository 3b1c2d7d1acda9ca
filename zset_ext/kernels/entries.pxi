# From the coordinates that a user gives to whole entries, and their boxes.


cdef Py_ssize_t first_beyond(const double* numbers, Py_ssize_t count, double limit) noexcept nogil:
    cdef Py_ssize_t at = 0
    while at + LANES <= count and (
            at_most(vabs(vload(numbers + at)), splat(limit)) == (1 << LANES) - 1):
        at += LANES
    while at < count and fabs(numbers[at]) <= limit:
        at += 1
    return at if at < count else -1


cdef inline double wrap(double x, double period) noexcept nogil:
    if 0 <= x < period or period == INFINITY:
        return x + 0.0
    x = fmod(x, period)
    if x < 0:
        x += period
    return x + 0.0 if x < period else 0.0


cdef void embed(const Space* space, word* rows, Py_ssize_t count, int width) noexcept nogil:
    cdef double* values = <double*>rows + VALUES
    cdef vec xyz[3]
    cdef Py_ssize_t row
    cdef int axis
    if space.metric == SPHERE:
        while count > 0:
            unit_vectors(load_some(values + 3, width, count), load_some(values + 4, width, count),
                         xyz)
            for axis in range(3):
                store_some(values + axis, width, count, xyz[axis])
            values += LANES * width
            count -= LANES
    elif space.slanted:
        for row in range(count):
            wrap_slanted(space.lattice, values + space.given, values, space.axes)
            values += width
    elif space.periodic:
        for row in range(count):
            for axis in range(space.axes):
                values[axis] = wrap(values[space.given + axis], space.period[axis])
            values += width


cdef inline void place_vector(const Frame* frame, word* rows, int count, int width,
                              int axes, int sizes) noexcept nogil:
    """A coordinate within the frame is scaled to lie from 1 to 2, so its mantissa is its cell.

    The last `sizes` axes are a box's high corner, which is measured from its low one.
    """
    cdef word lanes[LANES]
    cdef uvec zero = splat_word(0), code = zero, outside = zero, bits
    cdef int axis, lane
    cdef vec x
    for axis in range(axes):
        x = load_some(<double*>rows + VALUES + axis, width, count)
        if axis >= axes - sizes:
            x = x - load_some(<double*>rows + VALUES + axis - sizes, width, count)
        vstore(lanes, (x - splat(frame.origin[axis])) * splat(frame.scale[axis]) + splat(1))
        bits = load_words(lanes) ^ splat_word(bits_of(1))
        outside = outside | bits >> 52
        code = (code + code) | spread(bits << 12 >> 64 - min(64 // axes, 32), axes,
                                      spread_masks[axes], load_words(byte_orders[axes]))
    store_words(lanes, code | zero - (zero - outside >> 63))
    for lane in range(count):
        rows[lane * width + HEAD] = lanes[lane]


cdef inline void place_all(const Frame* frame, word* rows, Py_ssize_t count, int width,
                           int axes, int sizes) noexcept nogil:
    while count >= LANES:
        prefetch_words(rows + TILE * width, LANES * width)
        place_vector(frame, rows, LANES, width, axes, sizes)
        rows += LANES * width
        count -= LANES
    while count:
        place_vector(frame, rows, 1, width, axes, sizes)
        rows += width
        count -= 1


cdef void place(const Space* space, word* rows, Py_ssize_t count, int width) noexcept nogil:
    """Points outside the frame all get the greatest head, and so are ordered as ties are."""
    if space.holds == BOXES and space.dims == 2:
        place_all(&space.frame, rows, count, width, 4, 2)
    elif space.holds == BOXES:
        place_all(&space.frame, rows, count, width, space.axes, space.dims)
    elif space.axes == 2:
        place_all(&space.frame, rows, count, width, 2, 0)
    elif space.axes == 3:
        place_all(&space.frame, rows, count, width, 3, 0)
    else:
        place_all(&space.frame, rows, count, width, space.axes, 0)


cdef void extremes(const word* lows, const word* highs, int count, bint ints,
                   word* two) noexcept nogil:
    cdef vec least = splat(float_of(lows[0])), greatest = splat(float_of(highs[0]))
    cdef int64_t least_int = lows[0], greatest_int = highs[0]
    cdef int at = 0
    if ints:
        for at in range(count):
            least_int = min(least_int, <int64_t>lows[at])
            greatest_int = max(greatest_int, <int64_t>highs[at])
        two[0], two[1] = least_int, greatest_int
        return
    while at < count:
        least = vmin(least, choose(first_lanes(count - at), vload(lows + at), least))
        greatest = vmax(greatest, choose(first_lanes(count - at), vload(highs + at), greatest))
        at += LANES
    two[0] = bits_of(least_lane(least) + 0.0)
    two[1] = bits_of(0.0 - least_lane(splat(0) - greatest))


cdef void word_range(const word* words, Py_ssize_t count, word* two) noexcept nogil:
    """Widen a least and a greatest word, to take in some others."""
    cdef word least = two[0], greatest = two[1]
    cdef Py_ssize_t at
    for at in range(count):
        least, greatest = min(least, words[at]), max(greatest, words[at])
    two[0], two[1] = least, greatest


cdef void widen(const double* points, Py_ssize_t count, int width, int axes, double* low,
                double* high) noexcept nogil:
    cdef vec least, greatest, point
    cdef Py_ssize_t row
    cdef int axis = 0
    while axis < axes:
        least = load_some(low + axis, 1, axes - axis)
        greatest = load_some(high + axis, 1, axes - axis)
        for row in range(count):
            prefetch(points + (row + TILE) * width)
            point = vload(points + row * width + axis)
            least, greatest = vmin(least, point), vmax(greatest, point)
        store_some(low + axis, 1, axes - axis, least)
        store_some(high + axis, 1, axes - axis, greatest)
        axis += LANES
