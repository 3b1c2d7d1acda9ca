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


cdef IdRange survey_ids(const word* ids, Py_ssize_t count) noexcept nogil:
    """The range of some ids, leaving out MISSING."""
    cdef IdRange found = IdRange(INT64_MAX, no_id(), True)
    cdef int64_t id
    cdef Py_ssize_t at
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


cdef IdSet distinct_ids(word* ids, Py_ssize_t count, IdRange extent):
    """Make a set of ids, and turn all but the last of each repeated one into MISSING."""
    cdef IdSet distinct = IdSet.__new__(IdSet)
    cdef word size = <word>extent.greatest - <word>extent.least + 1
    if 0 < size <= <word>(128 * count):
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
