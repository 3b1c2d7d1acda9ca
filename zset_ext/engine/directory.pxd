# A hash table, by linear probing, for keys that are held elsewhere.
#
# A slot has 16 bits of its key's hash, so a search seldom reads a wrong key; then a payload that
# leads to the key, a multiple of 16 below 2**48; and in its low 4 bits the distance from its home
# slot. With that, a removal closes its gap without reading keys, and leaves no tombstone.

cdef enum:
    EMPTY_SLOT = 0
    FAR_FROM_HOME = 15  # This far or further.
    FIRST_SLOTS = 6

# The hash of the key that a payload leads to.
ctypedef word (*Rehash)(word payload, void* context) noexcept nogil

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
    prefetch(home_of(directory, hash) + FIRST_SLOTS - 1)


cdef inline word payload_of(word slot) noexcept nogil:
    return slot & low_mask(48) & ~(<word>FAR_FROM_HOME)


cdef inline word probe_first_slots(const Directory* directory, word hash) noexcept nogil:
    """The payload of a slot with a hash's tag, if one is among its first slots, or else 0.

    It has no branch on the slots and few instructions, so that while they are awaited the processor
    can start on the caller's next id.
    """
    cdef const word* slot = home_of(directory, hash)
    cdef word least = ~(<word>0)
    cdef int at
    if slot + FIRST_SLOTS > directory.slots + directory.size:
        return 0
    for at in range(FIRST_SLOTS):
        least = min(least, slot[at] ^ tag_of(hash))
    return payload_of(least) if least <= low_mask(48) else 0


cdef inline word distance_between(const Directory* directory, const word* home,
                                  const word* slot) noexcept nogil:
    return slot - home + (directory.size if slot < home else 0)


cdef inline void occupy(Directory* directory, word* slot, word payload, word hash) noexcept nogil:
    directory.used += slot[0] == EMPTY_SLOT
    slot[0] = tag_of(hash) | payload | min(
        distance_between(directory, home_of(directory, hash), slot), <word>FAR_FROM_HOME)


cdef inline void vacate(Directory* directory, word* gap, Rehash rehash,
                        void* context) noexcept nogil:
    """Empty a slot, and move back the later ones of its run whose home is at or before the gap."""
    cdef word* slot = next_slot(directory, gap)
    cdef word distance, moves, step = 1
    while slot[0] != EMPTY_SLOT:
        distance = slot[0] & FAR_FROM_HOME
        if unlikely(distance == FAR_FROM_HOME):
            distance = distance_between(
                directory, home_of(directory, rehash(payload_of(slot[0]), context)), slot)
        # With no branch: a slot that may not move is copied too, and the gap stays where it is.
        gap[0] = slot[0] & ~(<word>FAR_FROM_HOME) | min(distance - step, <word>FAR_FROM_HOME)
        moves = -<word>(distance >= step)
        gap += (slot - gap) & <Py_ssize_t>moves
        slot, step = next_slot(directory, slot), (step & ~moves) + 1
    gap[0] = EMPTY_SLOT
    directory.used -= 1


cdef inline bint has_room_for(const Directory* directory, Py_ssize_t extra) noexcept nogil:
    return 5 * (directory.used + extra) <= 4 * directory.size


cdef inline word size_for(Py_ssize_t count, Py_ssize_t extra) noexcept nogil:
    return max(7 * count // 4, 3 * (count + extra) // 2) + 1


cdef inline bint open_directory(Directory* directory, word size) noexcept nogil:
    """False if out of memory."""
    directory[0] = Directory(<word*>allocate_zeros(8 * size), size, 0)
    return directory.slots != NULL


cdef inline void close_directory(Directory* directory) noexcept nogil:
    free(directory.slots)
    directory[0] = Directory(NULL, 0, 0)
