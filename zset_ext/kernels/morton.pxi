# Morton interleaving by shifts and masks, in loops that the compiler vectorises.

ctypedef fused cell_t:
    uint32_t
    word

# spread_masks[dims][step] is where a cell's bits lie while they are in groups of 2**step.
cdef word spread_masks[MAX_AXES + 1][7]


cdef void fill_spread_masks() noexcept:
    cdef int dims, step, bit
    for dims in range(1, MAX_AXES + 1):
        for step in range(7):
            for bit in range(64 // dims):
                spread_masks[dims][step] |= (
                    <word>1 << ((bit >> step << step) * dims + bit % (1 << step)))


fill_spread_masks()


cdef inline word spread(word cell, int dims, const word* masks) noexcept nogil:
    cdef int step
    for step in range(4, -1, -1):
        if dims > 1 and (1 << step) < 64 // dims:
            cell = (cell | cell << ((dims - 1) << step)) & masks[step]
    return cell


cdef inline word squeeze(word code, int dims, const word* masks) noexcept nogil:
    cdef int step
    code &= masks[0]
    for step in range(5):
        if dims > 1 and (1 << step) < 64 // dims:
            code = (code | code >> ((dims - 1) << step)) & masks[step + 1]
    return code


cdef inline word interleave(const cell_t* cells, Py_ssize_t count, int dims,
                            word* codes) noexcept nogil:
    cdef word[7] masks = spread_masks[dims]
    cdef word code, cell, seen = 0
    cdef Py_ssize_t row
    cdef int axis
    for row in range(count):
        code = 0
        for axis in range(dims):
            cell = cells[row * dims + axis]
            seen |= cell
            code = code << 1 | spread(cell, dims, masks)
        codes[row] = code
    return seen


cdef inline void separate(const word* codes, Py_ssize_t count, int dims,
                          word* cells) noexcept nogil:
    cdef word[7] masks = spread_masks[dims]
    cdef word code
    cdef Py_ssize_t row
    cdef int axis
    for row in range(count):
        code = codes[row]
        for axis in range(dims):
            cells[row * dims + axis] = squeeze(code >> (dims - 1 - axis), dims, masks)


cdef inline word interleave_any(const cell_t* cells, Py_ssize_t count, int dims,
                                word* codes) noexcept nogil:
    if dims == 1:
        return interleave(cells, count, 1, codes)
    if dims == 2:
        return interleave(cells, count, 2, codes)
    if dims == 3:
        return interleave(cells, count, 3, codes)
    if dims == 4:
        return interleave(cells, count, 4, codes)
    if dims == 5:
        return interleave(cells, count, 5, codes)
    if dims == 6:
        return interleave(cells, count, 6, codes)
    if dims == 7:
        return interleave(cells, count, 7, codes)
    return interleave(cells, count, 8, codes)


cdef word encode(const void* cells, int cell_bytes, Py_ssize_t count, int dims,
                 word* codes) noexcept nogil:
    if cell_bytes == 4:
        return interleave_any(<const uint32_t*>cells, count, dims, codes)
    return interleave_any(<const word*>cells, count, dims, codes)


cdef void decode(const word* codes, Py_ssize_t count, int dims, word* cells) noexcept nogil:
    if dims == 1:
        separate(codes, count, 1, cells)
    elif dims == 2:
        separate(codes, count, 2, cells)
    elif dims == 3:
        separate(codes, count, 3, cells)
    elif dims == 4:
        separate(codes, count, 4, cells)
    elif dims == 5:
        separate(codes, count, 5, cells)
    elif dims == 6:
        separate(codes, count, 6, cells)
    elif dims == 7:
        separate(codes, count, 7, cells)
    else:
        separate(codes, count, 8, cells)
