# A batch of ids as a set: its range, its repeats, and a filter of it.


cdef inline bint ids_increase(const int64_t* ids, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(1, count):
        if ids[at - 1] >= ids[at]:
            return False
    return True


cdef IdRange survey_ids(const word* ids, Py_ssize_t count) noexcept nogil:
    """The range of some ids, leaving out MISSING."""
    cdef IdRange found = IdRange(INT64_MAX, no_id(), True)
    cdef int64_t id
    cdef Py_ssize_t at
    cdef word ends[2]
    if LEAF_SLOTS < count <= 0x7FFFFFFF:
        kernels.extremes(ids, ids, count, True, ends)
        if <int64_t>ends[0] != no_id():
            return IdRange(ends[0], ends[1], ids_increase(<const int64_t*>ids, count))
    for at in range(count):
        id = ids[at]
        found.rising &= id > found.greatest
        found.greatest = max(found.greatest, id)
        found.least = min(found.least, INT64_MAX if id == no_id() else id)
    return found


@cython.final
@cython.internal
@cython.freelist(4)
cdef class IdSet:
    """Distinct ids, for the length of one call."""

    cdef IdFilter ids

    def __dealloc__(self):
        free(self.ids.bits)
        close_ids(&self.ids.table)


cdef inline bint is_dense(IdRange extent, Py_ssize_t count) noexcept nogil:
    """Whether a set of such ids is best held as a bit for each number in their range."""
    return <word>extent.greatest - <word>extent.least < <word>(128 * count)


cdef IdSet distinct_ids(word* ids, Py_ssize_t count, IdRange extent):
    """Make a set of ids, and turn all but the last of each repeated one into MISSING."""
    cdef IdSet distinct = IdSet.__new__(IdSet)
    cdef word size = <word>extent.greatest - <word>extent.least + 1
    if is_dense(extent, count):
        distinct.ids.base, distinct.ids.size = extent.least, size
        distinct.ids.bits = <word*>allocate_zeros(8 * (size // 64 + 1))
        if distinct.ids.bits == NULL:
            raise MemoryError
    elif not open_ids(&distinct.ids.table, 0, count, no_id(), INT64_MAX, False):
        raise MemoryError
    distinct.ids.count = fill_filter(distinct.ids, ids, count)
    return distinct


cdef Py_ssize_t fill_filter(IdFilter into, word* ids, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at, distinct = 0
    cdef word place
    cdef bint new
    for at in range(count - 1, -1, -1):
        soft_checkpoint(at)
        if <int64_t>ids[at] == no_id():
            continue
        if into.bits == NULL:
            prefetch_id(&into.table, ids[max(at - 16, 0)])
            new = put_in_slots(&into.table, ids[at], NULL)
        else:
            place = ids[at] - into.base
            new = not into.bits[place >> 6] >> (place & 63) & 1
            into.bits[place >> 6] |= <word>1 << (place & 63)
        distinct += new
        if not new:
            ids[at] = no_id()
    return distinct


cdef struct Sieve:  # A Bloom filter that keeps a value's two bits in one word.
    word* cells
    word size


cdef inline word* cell_for(Sieve sieve, word value, word* bits) noexcept nogil:
    cdef word at, hash = mix(value ^ hash_seed, 0x9E3779B97F4A7C15ULL)
    multiply(hash, sieve.size, &at)
    bits[0] = <word>1 << (hash & 63) | <word>1 << (hash >> 6 & 63)
    return sieve.cells + at


cdef inline Py_ssize_t sift(Sieve sieve, const word* values, Py_ssize_t count, bint adding,
                            word* caught, Py_ssize_t capacity) noexcept nogil:
    """List the values that seem to be in a sieve, and return how many, or -1 if they do not fit."""
    cdef Py_ssize_t at, found = 0
    cdef word* cell
    cdef word bits
    for at in range(count):
        soft_checkpoint(at)
        if sieve.size > 8 * SMALL_LIST:
            prefetch_write(cell_for(sieve, values[ahead_far(at, count)], &bits))
        cell = cell_for(sieve, values[at], &bits)
        if unlikely(cell[0] & bits == bits):
            if found == capacity:
                return -1
            caught[found] = values[at]
            found += 1
        if adding:
            cell[0] |= bits
    return found


cdef bint surely_distinct(const word* values, Py_ssize_t count) except -1:
    """True only if no value is repeated, and nearly always then. It is quicker than making a set.

    One pass finds the few values that may have come before, and another finds all like those.
    """
    cdef Py_ssize_t at, found, capacity = count // 16 + 8
    cdef word* cell
    cdef word bits
    cdef Sieve sieve = Sieve(NULL, count // 4 + 1)
    cdef Scratch memory = scratch(sieve.size + capacity)
    cdef word* caught = memory.words + sieve.size
    sieve.cells = <word*>memset(memory.words, 0, 8 * sieve.size)
    found = sift(sieve, values, count, True, caught, capacity)
    if found > 0:
        sieve.size = min(sieve.size, <word>(4 * found))
        memset(sieve.cells, 0, 8 * sieve.size)
        for at in range(found):
            cell = cell_for(sieve, caught[at], &bits)
            cell[0] |= bits
        found = sift(sieve, values, count, False, caught, capacity)
    if found > 0:
        sort_words(caught, found)
    return found >= 0 and is_rising(caught, found)
