# The order of points, and the grid that gives them their heads.
#
# A head is a Morton code on a grid fitted to the data. Points that share one, or lie outside the
# grid, go by the Z-order of their coordinates written out in binary to any precision, and then by
# id. That order needs no grid, so blocks stay compact wherever points are; a poor grid only slows
# writes, and is fitted anew once it has slowed enough of them.

cdef enum:
    SIGN_BIT = 2200  # Above the place of any bit of a float64.
    SAMPLE = 512

cdef struct Bounds:
    double least[MAX_AXES]
    double greatest[MAX_AXES]

cdef struct Fitting:
    const Space* space
    Rows rows
    Bounds* bounds  # Of the points that each worker has seen.


cdef inline int exponent_of(word bits) noexcept nogil:
    return bits >> 52 & 2047


cdef inline int first_difference(word a, word b) noexcept nogil:
    """The place, counted from that of the least denormal, at which two floats part; 0 if equal."""
    if a == b:
        return 0
    if (a ^ b) >> 63:
        return SIGN_BIT
    if (a ^ b) >> 52:
        return max(exponent_of(a), exponent_of(b)) + 52
    return max(exponent_of(a), 1) + top_bit(a ^ b)


cdef inline word digits(word bits, int top, int count) noexcept nogil:
    """A float's `count` binary digits from place `top` down, flipped if it is negative."""
    cdef word mantissa = bits & low_mask(52) | <word>(exponent_of(bits) > 0) << 52
    cdef int shift = top - count + 1 - max(exponent_of(bits), 1)
    if top == SIGN_BIT:
        return ~bits >> 63
    if not -64 < shift < 64:
        mantissa = 0
    else:
        mantissa = mantissa >> shift if shift >= 0 else mantissa << -shift
    return (~mantissa if bits >> 63 else mantissa) & low_mask(count)


cdef inline int parting(const Order* order, const word* a, Py_ssize_t stride,
                        const word* b) noexcept nogil:
    """Where two points part in Z-order: 8 times the place, plus 7 less the axis. Under 8 if not."""
    cdef int axis, height = 0
    for axis in range(order.axes):
        height = max(height,
                     8 * first_difference(a[(VALUES + axis) * stride], b[VALUES + axis]) + 7 - axis)
    return height


cdef int compare_points(const Order* order, const word* a, Py_ssize_t stride,
                        const word* b) noexcept nogil:
    cdef int height, number = ID, width = order.width - order.attributes
    while number < width and a[number * stride] == b[number]:
        number += 1
    if number == width:
        return 0
    height = parting(order, a, stride, b)
    number = VALUES + 7 - height % 8
    if height >= 8:
        return -1 if float_of(a[number * stride]) < float_of(b[number]) else 1
    if a[ID * stride] != b[ID]:
        return compare_ints(a[ID * stride], b[ID])
    # While an id moves from longitude 180 to -180, say, it is there twice.
    for number in range(VALUES + order.axes, width):
        if a[number * stride] != b[number]:
            return compare_ints(a[number * stride], b[number])
    return 0


cdef int gap_of_points(const Order* order, const word* a, const word* b) noexcept nogil:
    if a[HEAD] != b[HEAD]:
        return (1 << 20) + top_bit(a[HEAD] ^ b[HEAD])
    cdef int height = parting(order, a, 1, b)
    return 64 + height if height >= 8 else top_bit(a[ID] ^ b[ID] | 1)


cdef void refine_points(const Order* order, const Rows* rows, const word* permutation,
                        Py_ssize_t count, word* keys) noexcept nogil:
    cdef const word* row
    cdef word cells[64 * MAX_AXES]
    cdef double least[MAX_AXES]
    cdef double greatest[MAX_AXES]
    cdef Py_ssize_t at
    cdef int axis, top = 0, axes = order.axes
    for axis in range(axes):
        least[axis], greatest[axis] = INFINITY, -INFINITY
    for at in range(count):
        row = visit_row(rows, permutation, at, count)
        for axis in range(axes):
            least[axis] = min(least[axis], float_of(row[VALUES + axis]))
            greatest[axis] = max(greatest[axis], float_of(row[VALUES + axis]))
    for axis in range(axes):
        top = max(top, first_difference(bits_of(least[axis]), bits_of(greatest[axis])))
    if top == 0:
        refine_by_id(order, rows, permutation, count, keys)
        return
    for at in range(count):
        row = visit_row(rows, permutation, at, count)
        for axis in range(axes):
            cells[at % 64 * axes + axis] = digits(row[VALUES + axis], top, 64 // axes)
        if at % 64 == 63 or at == count - 1:
            kernels.encode(cells, 8, at % 64 + 1, axes, keys + at - at % 64)


cdef void fit_frame(Space* space, const Rows* rows, const Bounds* bounds) noexcept nogil:
    """Put the bulk of the points in one cell of the grid, with room around it to drift into."""
    cdef word sample[SAMPLE]
    cdef double low[MAX_AXES]
    cdef double high[MAX_AXES]
    cdef double x, widest = 0, side = 0, spread
    cdef Py_ssize_t at, count = min(rows.count, 64 + rows.count // 256, SAMPLE)
    cdef bint by_axis = space.metric == NO_METRIC or space.holds == BOXES
    cdef word row
    cdef int axis
    if count == 0:
        return
    for axis in range(space.axes):
        for at in range(count):
            multiply(at * 0x9E3779B97F4A7C15ULL, rows.count, &row)  # Even, and with no period.
            sample[at] = float_key(float_of(rows.data[row * rows.width + VALUES + axis]))
        sort_words(sample, count)
        low[axis] = key_float(sample[count // 64])
        high[axis] = key_float(sample[count - 1 - count // 64])
        widest = max(widest, high[axis] - low[axis])
    for axis in range(space.axes):
        spread = high[axis] - low[axis] if by_axis else widest
        spread = 2 * spread if spread else INFINITY
        low[axis] = max(bounds.least[axis], low[axis] - spread)
        high[axis] = min(bounds.greatest[axis], high[axis] + spread)
        side = max(side, high[axis] - low[axis])
    for axis in range(space.axes):
        x = high[axis] - low[axis] if by_axis else side
        x = x * (1 + 1e-9) if x > 1e-300 else 1
        space.frame.origin[axis] = low[axis] - x
        space.frame.scale[axis] = 0.25 / x
    if space.holds == BOXES:  # Their sizes take the place of the high corner, in the same cells.
        for axis in range(space.dims):
            x = min(space.frame.scale[axis], space.frame.scale[space.dims + axis])
            space.frame.scale[axis] = space.frame.scale[space.dims + axis] = x
            space.frame.origin[space.dims + axis] = 0


cdef bint embed_rows(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Fitting* job = <Fitting*>context
    cdef word* rows = job.rows.data + start * job.rows.width
    kernels.embed(job.space, rows, stop - start, job.rows.width)
    kernels.widen(<double*>rows + VALUES, stop - start, job.rows.width, job.space.axes,
                  job.bounds[worker].least, job.bounds[worker].greatest)
    return True


cdef int fit_grid(Space* space, Batch entries) except -1:
    """Fit the grid to a batch of points, and derive their columns but for the heads."""
    cdef Scratch memory = scratch(entries.workers * sizeof(Bounds) // 8)
    cdef Bounds* bounds = <Bounds*>memory.words
    cdef Fitting job = Fitting(space, entries.rows, bounds)
    cdef int worker, axis
    for worker in range(entries.workers):
        for axis in range(space.axes):
            bounds[worker].least[axis], bounds[worker].greatest[axis] = INFINITY, -INFINITY
    share_batch(entries, embed_rows, &job, entries.rows.count, PART_ROWS)
    for worker in range(1, entries.workers):
        for axis in range(space.axes):
            bounds.least[axis] = min(bounds.least[axis], bounds[worker].least[axis])
            bounds.greatest[axis] = max(bounds.greatest[axis], bounds[worker].greatest[axis])
    fit_frame(space, &entries.rows, bounds)
    return 0
