# A hash table, by linear probing, for keys that are held elsewhere.
#
# A slot is 48 bits that lead to a key, under 16 bits of its hash, so a search seldom reads a wrong
# key.

cdef enum:
    EMPTY_SLOT = 0
    VACATED_SLOT = 1
    GLANCE = 6

cdef struct Directory:
    word* slots
    word size
    word used  # Slots that are not empty.


cdef inline word* home_of(const Directory* directory, word hash) noexcept nogil:
    cdef word at
    multiply(hash, directory.size, &at)
    return directory.slots + at


cdef inline word tag_of(word hash) noexcept nogil:
    return hash >> 16 << 48


cdef inline word* next_slot(const Directory* directory, word* slot) noexcept nogil:
    return slot + 1 if slot + 1 < directory.slots + directory.size else directory.slots


cdef inline word* empty_slot(const Directory* directory, word hash) noexcept nogil:
    cdef word* slot = home_of(directory, hash)
    while slot[0] != EMPTY_SLOT:
        slot = next_slot(directory, slot)
    return slot


cdef inline void prefetch_home(const Directory* directory, word hash) noexcept nogil:
    prefetch(home_of(directory, hash))
    prefetch(home_of(directory, hash) + GLANCE - 1)


cdef inline word glance(const Directory* directory, word hash) noexcept nogil:
    """The 48 bits under a hash's tag, if that is among its first slots, or else 0.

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


cdef inline bint has_room_for(const Directory* directory, Py_ssize_t extra) noexcept nogil:
    return 5 * (directory.used + extra) <= 4 * directory.size


cdef inline word size_for(Py_ssize_t count, Py_ssize_t extra) noexcept nogil:
    return max(7 * count // 4, 3 * (count + extra) // 2) + 3


cdef inline bint open_directory(Directory* directory, word size) noexcept nogil:
    """False if out of memory."""
    directory[0] = Directory(<word*>allocate(8 * size), size, 0)
    if directory.slots != NULL:
        memset(directory.slots, 0, 8 * size)
    return directory.slots != NULL


cdef inline void close_directory(Directory* directory) noexcept nogil:
    free(directory.slots)
    directory[0] = Directory(NULL, 0, 0)
