# Vectors of which only some lanes are in use.


cdef inline unsigned first_lanes(Py_ssize_t count) noexcept nogil:
    return (1u << min(count, LANES)) - 1


cdef inline int count_lanes(unsigned bits) noexcept nogil:
    return count_bits(bits) if LANES > 2 else bits - (bits >> 1)  # SSE2 has no popcount.


cdef inline vec load_some(const double* source, Py_ssize_t step, Py_ssize_t count) noexcept nogil:
    """A vector of numbers that lie `step` apart; the last of `count` fills any lanes left."""
    cdef double lanes[LANES]
    cdef Py_ssize_t lane
    if step == 1 and count >= LANES:
        return vload(source)
    for lane in range(LANES):
        lanes[lane] = source[min(lane, count - 1) * step]
    return vload(lanes)


cdef inline void store_some(double* target, Py_ssize_t step, Py_ssize_t count,
                            vec v) noexcept nogil:
    cdef double lanes[LANES]
    cdef Py_ssize_t lane
    vstore(lanes, v)
    for lane in range(LANES):
        if lane < count:
            target[lane * step] = lanes[lane]


cdef inline vec load_or_splat(const double* source, bint one) noexcept nogil:
    return splat(source[0]) if one else vload(source)
