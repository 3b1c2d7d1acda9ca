# Building and changing the id tables that idtable.pxd describes.


cdef void close_ids(IdTable* table) noexcept nogil:
    if table.older != NULL:
        free(table.older.slots)
    free(table.older)
    free(table.slots)
    table.slots, table.older, table.size, table.count = NULL, NULL, 0, 0


cdef size_t id_table_bytes(const IdTable* table) noexcept nogil:
    return 8 * table.width * (table.size + (table.older.size if table.older != NULL else 0))


cdef bint open_ids(IdTable* table, int words, Py_ssize_t count, int64_t least, int64_t greatest,
                   bint spare) noexcept nogil:
    """Make an empty table for `count` ids in a range; with room to grow if `spare`."""
    cdef word margin = spare * (count // 4 + 4), extent = <word>greatest - <word>least
    table.width, table.count, table.older = words + 1, 0, NULL
    table.least, table.greatest = least, greatest
    table.direct = count > 0 and extent < <word>(count + count // 4)
    if table.direct:
        table.base, table.size = <word>least - margin, extent + 1 + 2 * margin
    else:
        table.base = hash_seed
        table.size = count + (count // 4 if words else count) + 4 + 2 * margin
    table.slots = <word*>allocate_zeros(8 * table.size * table.width)
    if table.slots == NULL:
        table.size = 0
    return table.slots != NULL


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
    if not table.direct and home + FIRST_SLOTS <= table.size and id != no_id():
        slot = table.slots + home * table.width
        for at in range(FIRST_SLOTS):
            found = slot if slot[0] == flip_sign(id) else found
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
    for at in range(count):  # `target` first holds each id's home slot.
        target[at * words] = home_slot(&table, ids[at])
    for at in range(count):
        home = min(target[ahead_mid(at, count) * words], table.size - 1)
        prefetch(table.slots + home * table.width)
        prefetch(table.slots + (home + (1 if table.direct else FIRST_SLOTS)) * table.width - 1)
        found = fetch_id(&table, ids[at], target[at * words])
        if unlikely(found == NULL):
            return at
        copy_words(target + at * words, found, words)
    return count


cdef inline bint put_in_slots(IdTable* table, int64_t id, const word* words) noexcept nogil:
    """Set an id's words, in a table with room for it. True if it is new."""
    cdef word* slot = slot_for(table, id)
    cdef bint new = slot[0] == 0
    cdef int at
    slot[0] = flip_sign(id)
    for at in range(1, table.width):
        slot[at] = words[at - 1]
    table.count += new
    return new


cdef inline void put_id(IdTable* table, int64_t id, const word* words) noexcept nogil:
    if unlikely(table.older != NULL):
        if find_in_slots(table.older, id) != NULL:
            drop_id(table, id)
        migrate(table, 16)
    put_in_slots(table, id, words)


cdef void migrate(IdTable* table, word steps) noexcept nogil:
    """Move ids out of some older slots. Going backward from an empty one breaks no run."""
    cdef IdTable* older = table.older
    cdef word* slot
    while steps and older.count:
        steps -= 1
        soft_checkpoint(steps)
        older.cursor = (older.cursor or older.size) - 1
        slot = older.slots + older.cursor * older.width
        if slot[0]:
            put_in_slots(table, flip_sign(slot[0]), slot + 1)
            slot[0], table.count, older.count = 0, table.count - 1, older.count - 1
    if older.count == 0:
        free(older.slots)
        free(older)
        table.older = NULL


cdef void drop_id(IdTable* table, int64_t id) noexcept nogil:
    """Remove an id that is there, and close the gap in its run."""
    if unlikely(table.older != NULL) and find_in_slots(table.older, id) != NULL:
        table.count -= 1
        table = table.older
    cdef word gap = (slot_for(table, id) - table.slots) // table.width, at = gap
    while not table.direct:
        at = at + 1 if at + 1 < table.size else 0
        id = flip_sign(table.slots[at * table.width])
        if id == no_id():
            break
        if may_move_back(home_slot(table, id), gap, at):
            memcpy(table.slots + gap * table.width, table.slots + at * table.width, 8 * table.width)
            gap = at
    table.slots[gap * table.width] = 0
    table.count -= 1


cdef inline bint may_move_back(word home, word gap, word at) noexcept nogil:
    """In a ring of linear probing: whether the gap lies between an entry's home and its slot."""
    return (home <= gap or home > at) if gap <= at else (home <= gap and home > at)


cdef bint make_id_room(IdTable* table, Py_ssize_t extra, int64_t least,
                       int64_t greatest) noexcept nogil:
    """Make room for `extra` more ids in a range. False, with nothing lost, if out of memory."""
    if (
            home_slot(table, least) <= home_slot(table, greatest) < table.size
            and <word>greatest - <word>least < table.size if table.direct
            else <word>(8 * (table.count + extra)) <= 7 * table.size):
        table.least, table.greatest = min(table.least, least), max(table.greatest, greatest)
        return True
    return grow_ids(table, extra, least, greatest)


cdef bint grow_ids(IdTable* table, Py_ssize_t extra, int64_t least,
                   int64_t greatest) noexcept nogil:
    cdef IdTable* older = <IdTable*>allocate(sizeof(IdTable))
    if older == NULL:
        return False
    if table.older != NULL:
        migrate(table, table.older.size)
    while table.direct and table.count and not slot_for(table, table.least)[0]:
        table.least += 1
    while table.direct and table.count and not slot_for(table, table.greatest)[0]:
        table.greatest -= 1
    if table.count:
        least, greatest = min(least, table.least), max(greatest, table.greatest)
    older[0] = table[0]
    if not open_ids(table, table.width - 1, table.count + extra, least, greatest, True):
        table[0] = older[0]
        free(older)
        return False
    older.cursor = 0
    while not older.direct and older.slots[older.cursor * older.width]:
        older.cursor += 1
    table.older, table.count = older, older.count
    if older.count <= max(SMALL_LIST, 16 * extra):
        migrate(table, older.size)
    return True
