# A Directory from the id in a record to the record, whose address is in its slot.


cdef inline Record* record_in(word slot) noexcept nogil:
    return <Record*>(slot & low_mask(48)) if slot > VACATED_SLOT else NULL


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
        slot = next_slot(directory, slot)
    return slot if vacated == NULL else vacated


cdef inline void prefetch_glanced(const Directory* directory, word hash) noexcept nogil:
    prefetch(or_nowhere(<void*>glance(directory, hash)))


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


cdef bint resize(Directory* directory, word size) noexcept nogil:
    """False, with nothing lost, if out of memory."""
    cdef Directory new
    cdef Record* record
    cdef word at, hash
    if not open_directory(&new, size):
        return False
    for at in range(directory.size):
        prefetch(or_nowhere(record_in(directory.slots[min(at + 32, directory.size - 1)])))
        record = record_in(directory.slots[at])
        if record != NULL:
            hash = hash_bytes(id_in(record))
            occupy(&new, empty_slot(&new, hash), record, hash)
    free(directory.slots)
    directory[0] = new
    return True


cdef inline int make_directory_room(Directory* directory, Py_ssize_t count,
                                    Py_ssize_t extra) except -1:
    if not has_room_for(directory, extra) and not resize(directory, size_for(count, extra)):
        raise MemoryError
    return 0


cdef inline void shrink_directory(Directory* directory, Py_ssize_t count) noexcept nogil:
    if count == 0:
        close_directory(directory)
    elif directory.size > <word>(5 * count + 16):
        resize(directory, 2 * count + 4)
