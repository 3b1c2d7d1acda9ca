# Building and changing the id tables that idtable.pxd describes.


cdef inline void close_ids(IdTable* table) noexcept nogil:
    free(table.slots)
    table.slots, table.size, table.count = NULL, 0, 0


cdef bint open_ids(IdTable* table, int words, Py_ssize_t count, int64_t least, int64_t greatest,
                   bint roomy) noexcept nogil:
    """Make an empty table for `count` ids in a range; with room to grow if `roomy`."""
    cdef word at, margin = roomy * (count // 4 + 4), extent = <word>greatest - <word>least
    table.width, table.count = words + 1, 0
    table.direct = count > 0 and extent < <word>(count + count // 4)
    if table.direct:
        table.base, table.size = <word>least - margin, extent + 1 + 2 * margin
    else:
        table.base = hash_seed
        table.size = count + (count // 4 if words else count) + 4 + 2 * margin
    table.slots = <word*>allocate(8 * table.size * table.width)
    if table.slots == NULL:
        table.size = 0
        return False
    for at in range(table.size):
        table.slots[at * table.width] = no_id()
    return True


cdef inline void prefetch_id(const IdTable* table, int64_t id) noexcept nogil:
    cdef word at = home_slot(table, id)
    if at < table.size:
        prefetch(table.slots + at * table.width)
        prefetch(table.slots + (at + 1) * table.width - 1)


cdef inline word* fetch_id(const IdTable* table, int64_t id, word home) noexcept nogil:
    """As find_id, for an id that is likely to be there: it seldom branches on what it reads."""
    cdef word* slot
    cdef word* found = NULL
    cdef int at
    if not table.direct and home + GLANCE <= table.size and id != no_id():
        slot = table.slots + home * table.width
        for at in range(GLANCE):
            found = slot if <int64_t>slot[0] == id else found
            slot += table.width
        if found != NULL:
            return found + 1
    return find_id(table, id)


cdef inline Py_ssize_t fetch_all(IdTable table, int words, const word* ids, Py_ssize_t count,
                                 word* target) noexcept nogil:
    """Copy out the words of ids until one is absent, and return how many were there."""
    cdef const word* found
    cdef Py_ssize_t at
    cdef word home
    table.width = words + 1
    for at in range(count):  # The place for an id's words holds its home until then.
        target[at * words] = home_slot(&table, ids[at])
    for at in range(count):
        home = min(target[min(at + 24, count - 1) * words], table.size - 1)
        prefetch(table.slots + home * table.width)
        prefetch(table.slots + (home + (1 if table.direct else GLANCE)) * table.width - 1)
        found = fetch_id(&table, ids[at], target[at * words])
        if unlikely(found == NULL):
            return at
        copy_words(target + at * words, found, words)
    return count


cdef inline bint put_id(IdTable* table, int64_t id, const word* words) noexcept nogil:
    """Set an id's words, in a table with room for it. True if it is new."""
    cdef word* slot = slot_for(table, id)
    cdef bint new = <int64_t>slot[0] == no_id()
    cdef int at
    slot[0] = id
    for at in range(1, table.width):
        slot[at] = words[at - 1]
    table.count += new
    return new


cdef void drop_id(IdTable* table, int64_t id) noexcept nogil:
    """Remove an id that is there, and close the gap in its run."""
    cdef word gap = (slot_for(table, id) - table.slots) // table.width, at = gap
    while not table.direct:
        at = at + 1 if at + 1 < table.size else 0
        id = table.slots[at * table.width]
        if id == no_id():
            break
        if may_move_back(home_slot(table, id), gap, at):
            memcpy(table.slots + gap * table.width, table.slots + at * table.width, 8 * table.width)
            gap = at
    table.slots[gap * table.width] = no_id()
    table.count -= 1


cdef inline bint may_move_back(word home, word gap, word at) noexcept nogil:
    """In a ring of linear probing: whether the gap lies between an entry's home and its slot."""
    return (home <= gap or home > at) if gap <= at else (home <= gap and home > at)


cdef bint make_id_room(IdTable* table, Py_ssize_t extra, int64_t least,
                       int64_t greatest) noexcept nogil:
    """Make room for `extra` more ids in a range. False, with nothing lost, if out of memory."""
    cdef IdTable grown
    cdef const word* slot
    cdef word at
    if table.direct:
        if home_slot(table, least) <= home_slot(table, greatest) < table.size and (
                <word>greatest - <word>least < table.size):
            return True
    elif <word>(8 * (table.count + extra)) <= 7 * table.size:
        return True
    for at in range(table.size):
        slot = table.slots + at * table.width
        if <int64_t>slot[0] != no_id():
            least, greatest = min(least, <int64_t>slot[0]), max(greatest, <int64_t>slot[0])
    if not open_ids(&grown, table.width - 1, table.count + extra, least, greatest, True):
        return False
    for at in range(table.size):
        slot = table.slots + at * table.width
        if <int64_t>slot[0] != no_id():
            put_id(&grown, slot[0], slot + 1)
    close_ids(table)
    table[0] = grown
    return True


cdef struct IdRange:
    int64_t least  # Above `greatest` if there is no id.
    int64_t greatest
    bint rising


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
    cdef PyThreadState* state = release_gil(count)
    distinct.ids.count = fill_filter(distinct.ids, ids, count)
    regain_gil(state)
    return distinct


cdef Py_ssize_t fill_filter(IdFilter into, word* ids, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at, distinct = 0
    cdef word place
    cdef bint new
    for at in range(count - 1, -1, -1):
        if <int64_t>ids[at] == no_id():
            continue
        if into.bits == NULL:
            prefetch_id(&into.table, ids[max(at - 16, 0)])
            new = put_id(&into.table, ids[at], NULL)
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
                            word* caught, Py_ssize_t room) noexcept nogil:
    """List the values that seem to be in a sieve, and return how many, or -1 if they do not fit."""
    cdef Py_ssize_t at, found = 0
    cdef word* cell
    cdef word bits
    for at in range(count):
        if sieve.size > 8 * SMALL_LIST:
            prefetch_write(cell_for(sieve, values[min(at + 48, count - 1)], &bits))
        cell = cell_for(sieve, values[at], &bits)
        if unlikely(cell[0] & bits == bits):
            if found == room:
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
    cdef Py_ssize_t at, found, room = count // 16 + 8
    cdef word* cell
    cdef word bits
    cdef Sieve sieve = Sieve(NULL, count // 4 + 1)
    cdef Scratch memory = scratch(sieve.size + room)
    cdef word* caught = memory.words + sieve.size
    cdef PyThreadState* state = release_gil(count)
    sieve.cells = <word*>memset(memory.words, 0, 8 * sieve.size)
    found = sift(sieve, values, count, True, caught, room)
    if found > 0:
        sieve.size = min(sieve.size, <word>(4 * found))
        memset(sieve.cells, 0, 8 * sieve.size)
        for at in range(found):
            cell = cell_for(sieve, caught[at], &bits)
            cell[0] |= bits
        found = sift(sieve, values, count, False, caught, room)
    if found > 0:
        sort_words(caught, found, NULL)
    regain_gil(state)
    return found >= 0 and is_rising(caught, found)
