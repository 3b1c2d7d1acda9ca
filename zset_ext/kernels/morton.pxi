# Morton interleaving by shifts and masks.

cdef enum:
    TILE = 128

# spread_masks[dims][step] is where a cell's bits lie while they are in groups of 2**step.
cdef word spread_masks[MAX_AXES + 1][7]
# The shuffle that takes a cell straight to groups of 8 bits.
cdef signed char byte_orders[MAX_AXES + 1][8 * LANES]


cdef void fill_spread_tables() noexcept:
    cdef int dims, step, bit, byte
    for dims in range(1, MAX_AXES + 1):
        for step in range(7):
            for bit in range(64 // dims):
                spread_masks[dims][step] |= (
                    <word>1 << ((bit >> step << step) * dims + bit % (1 << step)))
        for byte in range(8 * LANES):
            byte_orders[dims][byte] = -1 if byte % 8 % dims else (byte & 8) + byte % 8 // dims


fill_spread_tables()


cdef inline uvec spread(uvec cells, int dims, const word* masks, uvec byte_order) noexcept nogil:
    cdef int step
    if LANES > 2:
        cells = shuffle_bytes(cells, byte_order)
    for step in range(2 if LANES > 2 else 4, -1, -1):
        if (1 << step) < 64 // dims:
            cells = (cells | cells << ((dims - 1) << step)) & masks[step]
    return cells


cdef inline word squeeze(word code, int dims, const word* masks) noexcept nogil:
    cdef int step
    code &= masks[0]
    for step in range(5):
        if dims > 1 and (1 << step) < 64 // dims:
            code = (code | code >> ((dims - 1) << step)) & masks[step + 1]
    return code


cdef inline word interleave(const uint32_t* cells, Py_ssize_t count, int dims,
                            word* codes) noexcept nogil:
    cdef word[7] masks = spread_masks[dims]
    cdef uint32_t last_cells[(LANES + 1) * MAX_AXES]
    cdef word lanes[LANES]
    cdef uvec byte_order = load_words(byte_orders[dims]), seen = byte_order ^ byte_order
    cdef uvec code, some
    cdef word bits = 0
    cdef int axis, lane
    if count == 1:
        code = seen
        for axis in range(dims):
            bits |= cells[axis]
            code = (code + code) | spread(splat_word(cells[axis]), dims, masks, byte_order)
        codes[0] = first_word(code)
        return bits
    while count > 0:
        if unlikely(count <= LANES):  # Loads reach past a vector's last cell.
            memset(last_cells, 0, 4 * (LANES + 1) * dims)
            memcpy(last_cells, cells, 4 * count * dims)
            cells = &last_cells[0]
        code = seen ^ seen
        prefetch(cells + 1024)
        prefetch(cells + 1024 + 16)
        for axis in range(dims):
            some = load_every(cells + axis, dims)
            seen = seen | some
            code = (code + code) | spread(some, dims, masks, byte_order)
        if unlikely(count < LANES):
            store_words(lanes, code)
            memcpy(codes, lanes, 8 * count)
        else:
            store_words(codes, code)
        cells += LANES * dims
        codes += LANES
        count -= LANES
    store_words(lanes, seen)
    for lane in range(LANES):
        bits |= <uint32_t>lanes[lane]
    return bits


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


cdef word encode_narrow(const uint32_t* cells, Py_ssize_t count, int dims,
                        word* codes) noexcept nogil:
    if dims == 2:
        return interleave(cells, count, 2, codes)
    if dims == 3:
        return interleave(cells, count, 3, codes)
    return interleave(cells, count, dims, codes)


cdef word encode(const void* cells, int cell_bytes, Py_ssize_t count, int dims,
                 word* codes) noexcept nogil:
    cdef const word* wide = <const word*>cells
    cdef uint32_t narrow[TILE * MAX_AXES]
    cdef word seen = 0
    cdef Py_ssize_t at, tile
    if dims == 1:
        for at in range(count):
            codes[at] = wide[at] if cell_bytes == 8 else (<const uint32_t*>cells)[at]
            seen |= codes[at]
        return seen
    if cell_bytes == 4:
        return encode_narrow(<const uint32_t*>cells, count, dims, codes)
    while count > 0:
        tile = min(count, TILE)
        for at in range(tile * dims):
            seen |= wide[at]
            narrow[at] = wide[at]
        encode_narrow(narrow, tile, dims, codes)
        wide += tile * dims
        codes += tile
        count -= tile
    return seen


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
