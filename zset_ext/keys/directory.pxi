# A hash table from the id in a record to the record, by linear probing.
#
# A slot is a record's address under 16 bits of its hash, so a search seldom reads a wrong record.

cdef enum:
    EMPTY_SLOT = 0
    VACATED_SLOT = 1
    GLANCE = 6

cdef struct Directory:
    word* slots
    word size
    word used  # Slots that are not empty.


cdef inline Record* record_in(word slot) noexcept nogil:
    return <Record*>(slot & low_mask(48)) if slot > VACATED_SLOT else NULL


cdef inline word* home_of(const Directory* directory, word hash) noexcept nogil:
    cdef word at
    multiply(hash, directory.size, &at)
    return directory.slots + at


cdef inline word tag_of(word hash) noexcept nogil:
    return hash >> 16 << 48


cdef inline bint has_id_bytes(const Record* record, Bytes id) noexcept nogil:
    return same_bytes(id, id_in(record))


cdef inline word* look_up(const Directory* directory, Bytes id, word hash) noexcept nogil:
    """The slot of an id or, if it is absent, the one that it would take."""
    cdef word* slot = home_of(directory, hash)
    cdef word* vacated = NULL
    while slot[0] != EMPTY_SLOT:
        if slot[0] == VACATED_SLOT:
            vacated = slot if vacated == NULL else vacated
        elif slot[0] >> 48 == tag_of(hash) >> 48 and has_id_bytes(record_in(slot[0]), id):
            return slot
        slot += 1
        if slot == directory.slots + directory.size:
            slot = directory.slots
    return slot if vacated == NULL else vacated


cdef inline word glance(const Directory* directory, word hash) noexcept nogil:
    """The address of a record with a hash's tag among its first slots, or else 0.

    It has no branch on the slots and few instructions, so that while they are awaited the processor
    can start on the caller's next id.
    """
    cdef const word* slot = home_of(directory, hash)
    cdef word least = ~(<word>0)
    cdef int at
    if slot + GLANCE > directory.slots + directory.size:
        return 0
    for at in range(GLANCE):
        least = min(least, slot[at] ^ tag_of(hash))
    return least if VACATED_SLOT < least <= low_mask(48) else 0


cdef inline Record* find_hashed(const Directory* directory, Bytes id, word hash) noexcept nogil:
    cdef Record* record = <Record*>glance(directory, hash)
    if unlikely(record == NULL or not has_id_bytes(record, id)):
        return record_in(look_up(directory, id, hash)[0])
    return record


cdef inline Record* find_record(const Directory* directory, Bytes id) noexcept nogil:
    return find_hashed(directory, id, hash_bytes(id)) if directory.size else NULL


cdef inline void occupy(Directory* directory, word* slot, Record* record, word hash) noexcept nogil:
    directory.used += slot[0] == EMPTY_SLOT
    slot[0] = <word>record | tag_of(hash)


cdef inline void vacate(Directory* directory, word* slot) noexcept nogil:
    cdef bint ends_run = slot + 1 < directory.slots + directory.size and slot[1] == EMPTY_SLOT
    slot[0] = EMPTY_SLOT if ends_run else VACATED_SLOT
    directory.used -= ends_run


cdef inline bint has_room_for(const Directory* directory, Py_ssize_t extra) noexcept nogil:
    return 5 * (directory.used + extra) <= 4 * directory.size


cdef bint resize(Directory* directory, word size) noexcept nogil:
    """False, with nothing lost, if out of memory."""
    cdef Directory new = Directory(<word*>allocate(8 * size), size, 0)
    cdef Record* record
    cdef word* slot
    cdef word at, hash
    if new.slots == NULL:
        return False
    memset(new.slots, 0, 8 * size)
    for at in range(directory.size):
        prefetch(<void*>(directory.slots[min(at + 32, directory.size - 1)] & low_mask(48)))
        record = record_in(directory.slots[at])
        if record != NULL:
            hash = hash_bytes(id_in(record))
            slot = home_of(&new, hash)
            while slot[0] != EMPTY_SLOT:
                slot = slot + 1 if slot + 1 < new.slots + size else new.slots
            occupy(&new, slot, record, hash)
    free(directory.slots)
    directory[0] = new
    return True


cdef inline int make_directory_room(Directory* directory, Py_ssize_t count,
                                    Py_ssize_t extra) except -1:
    if not has_room_for(directory, extra) and not resize(
            directory, max(7 * count // 4, 3 * (count + extra) // 2) + 3):
        raise MemoryError
    return 0


cdef inline void close_directory(Directory* directory) noexcept nogil:
    free(directory.slots)
    directory[0] = Directory(NULL, 0, 0)


cdef inline void shrink_directory(Directory* directory, Py_ssize_t count) noexcept nogil:
    if count == 0:
        close_directory(directory)
    elif directory.size > <word>(5 * count + 16):
        resize(directory, 2 * count + 4)
