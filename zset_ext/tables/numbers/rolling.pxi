# Sums over a long batch of windows whose ends never go back, in one pass. O(n + m).
#
# A window's sum is not a difference of running totals, which would carry the rounding of entries
# outside it. It is split at a pivot: the cells before the pivot have been replaced by their sums up
# to it, and those from the pivot on are added as the window reaches them. When the window's start
# passes the pivot, the pivot moves to its end. So each entry is added at most twice.

cdef struct Rolling:
    const word* keys  # Of all the entries, and then four of the greatest.
    word* cells
    Py_ssize_t size
    KeyView lows, highs
    Ends ends
    word* sums


cdef inline word add_cells(word a, word b, bint is_float) noexcept nogil:
    return bits_of(float_of(a) + float_of(b)) if is_float else a + b


cdef inline Py_ssize_t pass_keys(const Rolling* job, Py_ssize_t rank, word bound,
                                 bint equal_too) noexcept nogil:
    """The first rank from one on whose key is not below a bound or, if `equal_too`, is above it."""
    cdef const word* keys
    cdef int passed = 4
    bound += equal_too
    if unlikely(bound == 0 and equal_too):
        return job.size
    while passed == 4:
        keys = job.keys + rank
        passed = (<int>(keys[0] < bound) + <int>(keys[1] < bound) + <int>(keys[2] < bound)
                  + <int>(keys[3] < bound))
        rank += passed
    return rank


cdef inline void roll(Rolling job, bint is_float) noexcept nogil:
    cdef Py_ssize_t number, at, start = 0, stop = 0, pivot = 0, added = 0
    cdef word tail = 0
    for number in range(job.lows.count):
        soft_checkpoint(number)
        start = pass_keys(&job, start, key_at(job.lows, number), not job.ends.low_included)
        stop = pass_keys(&job, stop, key_at(job.highs, number), job.ends.high_included)
        if unlikely(start >= stop):
            job.sums[number] = 0
            continue
        if start >= pivot:
            pivot, added, tail = stop, stop, 0
            for at in range(stop - 2, start - 1, -1):
                soft_checkpoint(at)
                job.cells[at] = add_cells(job.cells[at], job.cells[at + 1], is_float)
        while added < stop:
            soft_checkpoint(added)
            tail = add_cells(tail, job.cells[added], is_float)
            added += 1
        job.sums[number] = add_cells(job.cells[start], tail, is_float)


cdef bint never_falls(KeyView keys) except -1:
    cdef Window part = Window(0, 0)
    cdef Py_ssize_t row, falls = 0
    while falls == 0 and next_stretch(&part, keys.count - 1):
        for row in range(part.start, part.start + part.count):
            falls += (keys.words[row] ^ keys.bias) > (keys.words[row + 1] ^ keys.bias)
    return falls == 0


cdef cnp.ndarray rolling_sums(ArrayTable table, Attribute summed, object low, object high,
                              object inclusive):
    """None unless the bounds are many, rising, and in the dtype of the values."""
    cdef NumberCodec codec = <NumberCodec>table._codec
    cdef word decisions = decisions_of(codec)
    cdef Scratch memory
    cdef Summand summand
    cdef Rolling job
    if not (decisions & 1 and all([is_foreign(end) or (type(end) is ndarray and end.ndim == 1)
                                   for end in (low, high)])) or is_grid(low) or is_grid(high):
        return None
    low, high, job.ends = one_column(low, "low"), one_column(high, "high"), to_ends(inclusive)
    if not (view_in_place(codec.scale, low, &job.lows) and never_falls(job.lows)
            and view_in_place(codec.scale, high, &job.highs) and never_falls(job.highs)
            and job.lows.count == job.highs.count and lock_if_unchanged(table, decisions)):
        return None
    try:
        job.size, summand = table.items.size, summand_of(&table.items, summed)
        if job.size > 32 * job.lows.count or summand.kind > SMALL_ADDENDS:
            return None
        memory = scratch(2 * job.size + 4)
        read_column(&table.items, 0, job.size, summed.column, memory.words, 1)
        read_column(&table.items, 0, job.size, HEAD, memory.words + job.size, 1)
    finally:
        unlock(table)
    sums = new_vector(job.lows.count, cnp.NPY_INT64)
    job.cells, job.keys, job.sums = memory.words, memory.words + job.size, words_of(sums)
    memset(memory.words + 2 * job.size, 255, 32)
    with nogil:
        if summand.kind == FLOAT_ADDENDS:
            roll(job, True)
        else:
            roll(job, False)
    return sums
