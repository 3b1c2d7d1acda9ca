# The compiled part of zset.morton.


def exact_floats(values, str name):
    """Numbers in any form as a float64 array, with no NaN."""
    numbers = to_floats(values, name, EXACT)
    check_range(numbers, name, -INFINITY, INFINITY, "")
    return numbers


def unsigned(values, str name):
    """Whole numbers in any form as a uint32 or uint64 array, which may be the caller's own."""
    columns = table_columns(values)
    if columns:
        return np.stack([unsigned(cells, name) for cells in columns], -1)
    if is_batch(values):
        values = list_or_array(values, name)
    cdef cnp.ndarray array = values if isinstance(values, ndarray) else np.array(values, object)
    cdef cnp.ndarray result
    cdef Py_ssize_t cell
    if array.descr.kind in b"ub" or (array.descr.kind == b"i" and array.min(initial=0) >= 0):
        if array.descr.kind == b"i" and cnp.PyArray_ITEMSIZE(array) >= 4:
            array = array.view(array.dtype.str.replace("i", "u"))
        return contiguous(
            array, cnp.NPY_UINT64 if cnp.PyArray_ITEMSIZE(array) == 8 else cnp.NPY_UINT32)
    if array.descr.kind not in b"fiO":
        raise TypeError(f"{name} must be whole numbers, not an array of {array.dtype}")
    if array.descr.kind == b"f":
        with np.errstate(all="ignore"):
            result = contiguous(array, cnp.NPY_UINT64)
            if ((result == array) & (array < np.float64(2 ** 64))).all():
                return result
    result = np.empty(np.shape(array), np.uint64)
    for cell, item in enumerate(array.flat):
        number = item if type(item) is int else exact_number(item, name, row_of(array, cell))
        if not (0 <= number < 2 ** 64 and number == int(number)):
            raise ValueError(f"{name}{at_row(row_of(array, cell))}: {shown(number)} is not a whole "
                             "number from 0 to 2**64 - 1")
        words_of(result)[cell] = int(number)
    return result


def interleave(cnp.ndarray cells):
    """The codes of (n, d) cells from `unsigned`, and the union of the cells' bits."""
    cdef cnp.ndarray codes = new_streamed_words(cells.shape[0])
    cdef PyThreadState* state = release_gil(cells.shape[0] // 1024)
    cdef word seen = kernels.encode(words_of(cells), cnp.PyArray_ITEMSIZE(cells), cells.shape[0],
                                    cells.shape[1], words_of(codes))
    regain_gil(state)
    return codes, seen


def separate(codes, int dims):
    """The (n, dims) cells of codes."""
    cdef cnp.ndarray words = contiguous(codes, cnp.NPY_UINT64)
    cdef cnp.ndarray cells = new_streamed_words(cnp.PyArray_SIZE(words) * dims).reshape(-1, dims)
    cdef PyThreadState* state = release_gil(cells.shape[0] // 1024)
    kernels.decode(words_of(words), cells.shape[0], dims, words_of(cells))
    regain_gil(state)
    return cells


def halve_boxes(starts, ends, int dims, int times):
    """Cut boxes, given by their corners' codes, at their highest cell boundaries, `times` over.

    Returns each part's box and its corners, in order. A single cell is not cut.
    """
    cdef cnp.ndarray firsts = contiguous(starts, cnp.NPY_UINT64)
    cdef cnp.ndarray lasts = contiguous(ends, cnp.NPY_UINT64)
    cdef Py_ssize_t box, at, done, count = 0, boxes = cnp.PyArray_SIZE(firsts)
    if not (1 <= dims <= MAX_AXES and 0 <= times <= 16 and cnp.PyArray_SIZE(lasts) == boxes):
        raise ValueError("these are not boxes")
    cdef cnp.ndarray parts = new_matrix(3, boxes << times, cnp.NPY_UINT64)
    cdef word* owners = words_of(parts)
    cdef word* lows = owners + (boxes << times)
    cdef word* highs = lows + (boxes << times)
    cdef word axis = 0
    for at in range(63 - dims, -1, -dims):
        axis |= <word>1 << at
    for box in range(boxes):
        done = count
        count += halve(words_of(firsts)[box], words_of(lasts)[box], axis, times, lows + count,
                       highs + count)
        for at in range(done, count):
            owners[at] = box
    return parts[0, :count].view(np.int64), parts[1, :count], parts[2, :count]


cdef Py_ssize_t halve(word start, word end, word axis, int times, word* lows,
                      word* highs) noexcept nogil:
    """`axis` has the lower bits of the axis that has bit 63. Returns the number of parts."""
    if times == 0 or start == end:
        lows[0], highs[0] = start, end
        return 1
    cdef int bit = top_bit(start ^ end)
    cdef word top = <word>1 << bit, below = axis >> (63 - bit)
    cdef Py_ssize_t lower = halve(start, (end ^ top) | below, axis, times - 1, lows, highs)
    return lower + halve((start | top) & ~below, end, axis, times - 1, lows + lower, highs + lower)
