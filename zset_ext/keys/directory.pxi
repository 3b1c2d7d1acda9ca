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
    return id_in(record).size == id.size and memcmp(id_in(record).data, id.data, id.size) == 0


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


cdef inline word* find_slot_of(const Directory* directory, Bytes id) noexcept nogil:
    """The slot of an id, or NULL.

    The first slots are tested with no branch. A wrong guess at one that waits for memory would
    stop the processor from starting on the caller's next id.
    """
    cdef word hash = hash_bytes(id), matches = 0
    cdef word* slot = home_of(directory, hash)
    cdef int at
    if directory.size == 0:
        return NULL
    if slot + GLANCE <= directory.slots + directory.size:
        for at in range(GLANCE):
            matches |= <word>(slot[at] >> 48 == tag_of(hash) >> 48) << at
        if matches and slot[low_bit(matches)] > VACATED_SLOT and has_id_bytes(
                record_in(slot[low_bit(matches)]), id):
            return slot + low_bit(matches)
    slot = look_up(directory, id, hash)
    return slot if slot[0] > VACATED_SLOT else NULL


cdef inline Record* find_record(const Directory* directory, Bytes id) noexcept nogil:
    cdef const word* slot = find_slot_of(directory, id)
    return NULL if slot == NULL else record_in(slot[0])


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
