# Boxes of cells, given by their corners' Morton codes, and the ranges of codes that cover them.

cdef struct CodeBox:
    word start
    word end


cdef inline word lower_bits_of_axis(int dims) noexcept nogil:
    """Return the mask of the code bits that belong to the same axis as bit 63, without it."""
    cdef word axis = 0
    cdef int at = 63 - dims
    while at >= 0:
        axis |= <word>1 << at
        at -= dims
    return axis


cdef inline bint is_whole(CodeBox box) noexcept nogil:
    """Whether every code between the box's corners lies inside the box."""
    cdef word differing = box.start ^ box.end
    return differing & (differing + 1) == 0 and differing & box.start == 0


cdef Py_ssize_t halve(CodeBox box, word axis, int times, CodeBox* parts) noexcept nogil:
    """Split a box at its highest cell boundary, `times` times over. Return the number of parts."""
    if times == 0 or box.start == box.end:
        parts[0] = box
        return 1
    cdef int bit = top_bit(box.start ^ box.end)
    cdef word top = <word>1 << bit, below = axis >> (63 - bit)
    cdef CodeBox lower = CodeBox(box.start, (box.end ^ top) | below)
    cdef CodeBox upper = CodeBox((box.start | top) & ~below, box.end)
    cdef Py_ssize_t count = halve(lower, axis, times - 1, parts)
    return count + halve(upper, axis, times - 1, parts + count)


cdef Scratch boxes_of(starts, ends):
    cdef cnp.ndarray firsts = contiguous(starts, cnp.NPY_UINT64)
    cdef cnp.ndarray lasts = contiguous(ends, cnp.NPY_UINT64)
    if not firsts.ndim == lasts.ndim == 1 or not len(starts) == firsts.shape[0] == lasts.shape[0]:
        raise ValueError("starts and ends must be vectors of the same length")
    cdef Scratch boxes = scratch(2 * firsts.shape[0])
    cdef Py_ssize_t at
    for at in range(firsts.shape[0]):
        (<CodeBox*>boxes.words)[at] = CodeBox(words_of(firsts)[at], words_of(lasts)[at])
    return boxes


def whole_boxes(starts, ends):
    cdef Scratch boxes = boxes_of(starts, ends)
    cdef cnp.ndarray whole = new_vector(len(starts), cnp.NPY_BOOL)
    cdef Py_ssize_t at
    for at in range(whole.shape[0]):
        (<char*>words_of(whole))[at] = is_whole((<CodeBox*>boxes.words)[at])
    return whole


def halve_boxes(starts, ends, int dims, int times):
    """Split each box with `halve`. Return, for each part, its box's number and its corners."""
    if not (1 <= dims <= MAX_AXES and 0 <= times <= 16):
        raise ValueError(f"dims must be from 1 to {MAX_AXES}, and times from 0 to 16")
    cdef Scratch boxes = boxes_of(starts, ends), parts = scratch(2 << times)
    cdef Py_ssize_t box, at, count = 0, total = len(starts), capacity = total << times
    cdef cnp.ndarray found = new_matrix(3, capacity, cnp.NPY_UINT64)
    cdef word* owners = words_of(found)
    cdef word axis = lower_bits_of_axis(dims)
    for box in range(total):
        for at in range(halve((<CodeBox*>boxes.words)[box], axis, times, <CodeBox*>parts.words)):
            owners[count], owners[capacity + count] = box, parts.words[2 * at]
            owners[2 * capacity + count] = parts.words[2 * at + 1]
            count += 1
    return found[0, :count].view(np.int64), found[1, :count], found[2, :count]


def cover_box(word start, word end, int dims, Py_ssize_t enough):
    """Cover a box with ranges of codes. Return the sorted ranges, and whether they are exact.

    The box is split a bit at a time, until each part is exactly one range of codes or more than
    `enough` parts are not. Adjacent ranges are merged.
    """
    if not 1 <= dims <= MAX_AXES or start > end:
        raise ValueError(f"dims must be from 1 to {MAX_AXES}, and start at most end")
    cdef Scratch memory = scratch(2), finer
    cdef CodeBox* parts = <CodeBox*>memory.words
    cdef CodeBox box = CodeBox(start, end)
    cdef word axis = lower_bits_of_axis(dims), bit = <word>1 << top_bit(start ^ end | 1)
    cdef Py_ssize_t at, size, count = 1, rough = not is_whole(box)
    parts[0] = box
    while 0 < rough <= enough and bit:
        finer, size, rough = scratch(2 * (count + rough)), 0, 0
        for at in range(count):
            box = parts[at]
            size += halve(box, axis, (box.start ^ box.end) & bit != 0 and not is_whole(box),
                          <CodeBox*>finer.words + size)
        memory, parts, count, bit = finer, <CodeBox*>finer.words, size, bit >> 1
        for at in range(count):
            rough += not is_whole(parts[at])
    size = 1
    for at in range(1, count):
        if parts[at].start - 1 == parts[size - 1].end:
            parts[size - 1].end = parts[at].end
        else:
            parts[size] = parts[at]
            size += 1
    ranges = new_matrix(size, 2, cnp.NPY_UINT64)
    memcpy(words_of(ranges), parts, size * sizeof(CodeBox))
    return ranges, rough == 0
