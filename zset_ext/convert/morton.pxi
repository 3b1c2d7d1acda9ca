# The compiled part of zset.morton.


def exact_floats(values, str name):
    """Numbers in any form as a float64 array, with no NaN."""
    numbers = to_floats(values, name, EXACT)
    check_range(numbers, name, -INFINITY, INFINITY, "")
    return numbers


def unsigned(values, str name):
    """Whole numbers in any form as a uint32 or uint64 array, which may be the caller's own."""
    table = None if is_plain(values) or not is_batch(values) else foreign.read_table(values, name)
    if table is not None and table.names:
        return np.stack([unsigned(cells, cells.label(name)) for cells in table.columns(name)], -1)
    if is_batch(values) or isinstance(values, ndarray):
        values = list_or_array(values, name, True)
    if type(values) is ndarray and values.dtype.kind == "O" and values.ndim == 1:
        values = list_of(values)  # Its cells may be rows.
    cdef cnp.ndarray array = values if isinstance(values, ndarray) else np.array(values, object)
    cdef cnp.ndarray result
    cdef Py_ssize_t cell
    cdef int overflow  # It then returns -1.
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
    for cell, item in enumerate(list_of(array.ravel()) if array.descr.kind == b"O" else array.flat):
        checkpoint(cell)
        if type(item) is int:
            words_of(result)[cell] = PyLong_AsLongLongAndOverflow(item, &overflow)
            if <int64_t>words_of(result)[cell] >= 0:
                continue
        number = item if type(item) is int else exact_number(item, name, row_of(array, cell))
        if not (0 <= number < 2 ** 64 and number == int(number)):
            raise ValueError(f"{name}{at_row(row_of(array, cell))}: {shown(number)} is not a whole "
                             "number from 0 to 2**64 - 1")
        words_of(result)[cell] = int(number)
    return result


cdef enum:
    CODING_CHUNK = 65536

cdef struct Coding:
    char* cells
    word* codes
    int dims
    int cell_bytes
    word seen  # The union of the cells' bits.


cdef bint encode_some(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Coding* job = <Coding*>context
    job.seen |= kernels.encode(job.cells + start * job.dims * job.cell_bytes, job.cell_bytes,
                               stop - start, job.dims, job.codes + start)
    return True


cdef bint decode_some(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Coding* job = <Coding*>context
    kernels.decode(job.codes + start, stop - start, job.dims, <word*>job.cells + start * job.dims)
    return True


def interleave(cnp.ndarray cells):
    """The codes of (n, d) cells from `unsigned`, and the union of the cells' bits."""
    cdef cnp.ndarray codes = new_streamed_words(cells.shape[0])
    cdef Coding job = Coding(<char*>words_of(cells), words_of(codes), cells.shape[1],
                             cnp.PyArray_ITEMSIZE(cells), 0)
    share_out(encode_some, &job, cells.shape[0], CODING_CHUNK, 1, cells.shape[0] <= CODING_CHUNK)
    return codes, job.seen


def separate(codes, int dims):
    """The (n, dims) cells of codes."""
    cdef cnp.ndarray words = contiguous(codes, cnp.NPY_UINT64)
    cdef cnp.ndarray cells = new_streamed_words(cnp.PyArray_SIZE(words) * dims).reshape(-1, dims)
    cdef Coding job = Coding(<char*>words_of(cells), words_of(words), dims, 8, 0)
    share_out(decode_some, &job, cells.shape[0], CODING_CHUNK, 1, cells.shape[0] <= CODING_CHUNK)
    return cells


def padded_codes(codes, Py_ssize_t width, Py_ssize_t padded, str rule):
    """Codes of `width` bytes as the rows of a matrix, after zeros."""
    cdef list keys = list_of(codes)
    cdef cnp.ndarray rows = np.zeros((len(keys), max(padded, width)), np.uint8)
    cdef char* place = <char*>words_of(rows) + rows.shape[1] - width
    cdef Py_ssize_t row
    for row in range(rows.shape[0]):
        checkpoint(row)
        key = keys[row] if type(keys[row]) is bytes else b"".join([keys[row]])
        if PyBytes_GET_SIZE(key) != width:
            raise ValueError(f"codes, row {row}: {rule}")
        memcpy(place + row * rows.shape[1], PyBytes_AS_STRING(key), width)
    return rows


def grid_cells(points, low, high, int bits, bint clip):
    """morton.quantize, for 1 to 64 bits."""
    cdef cnp.ndarray array = to_floats(points, "points", EXACT)
    cdef cnp.ndarray starts = exact_floats(low, "low"), ends = exact_floats(high, "high")
    cdef Py_ssize_t cell, axis, axes = array.shape[array.ndim - 1] if array.ndim else 1
    for bound in starts, ends:
        if bound.ndim and not (array.ndim and bound.ndim == 1 and len(bound) == axes):
            raise ValueError("low and high must each be one number, or one for each axis")
    cdef cnp.ndarray cells = new_array(array.ndim, array.shape, cnp.NPY_UINT64)
    cdef const double* numbers = <double*>words_of(array)
    cdef word* found = words_of(cells)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(array), step = axes if starts.ndim or ends.ndim else 1
    cdef Py_ssize_t first_outside = size
    cdef word last = low_mask(bits)
    cdef double start, end, share, count = last + 1.0
    for axis in range(step):
        start = (<double*>words_of(starts))[axis * starts.ndim]
        end = (<double*>words_of(ends))[axis * ends.ndim]
        if not 0 < end - start < INFINITY:
            raise ValueError(f"low must be below high by a finite amount, not {starts} and {ends}")
        cell = axis
        while cell < size:
            if unlikely(<size_t>cell % STRETCH < <size_t>step) and cell >= STRETCH:
                pause_if_due()
            share = (numbers[cell] - start) / (end - start)
            if unlikely(not 0 < share < 1):
                if not (start <= numbers[cell] <= end or (clip and share == share)):
                    first_outside = min(first_outside, cell)
                found[cell] = last if share >= 1 else 0
            else:
                found[cell] = <word><int64_t>(share * count) if bits < 64 else <word>(share * count)
            cell += step
    if first_outside < size:
        check_range(array, "points", -INFINITY, INFINITY, "")
        cell = row_of(array, first_outside) if array.ndim > 1 else 0
        raise ValueError(f"points, row {cell}: {numbers[first_outside]} is not between low and "
                         "high; widen the grid, or pass clip=True to take the nearest cell")
    return cells
