# One term's postings: the slots of the documents that hold it, and its positions in each.
#
# They are cut into strips of a few kilobytes, so a change moves little at any size. A strip is one
# allocation, which postings fill from the front and positions from the back. This is not the
# skiplist, whose entries have one size, and take twice the memory.
#
# Invariants (verified by check_holders):
#   1. Slots rise, within a strip and from one to the next. No strip is empty.
#   2. A posting's `end` counts the strip's positions up to and with its own, of which it has at
#      least one. Before the first posting is one whose `end` is 0.
#   3. A strip's `last` and `used` are the slot and the `end` of its last posting.

cdef struct Posting:
    uint32_t slot
    uint32_t end

cdef struct Strip:
    Posting* postings
    uint32_t count
    uint32_t last
    uint32_t used
    uint32_t room  # In bytes, from `postings` on.

cdef struct PostingList:
    Strip* strips  # Points to `only` until there have been two.
    uint32_t length
    uint32_t count  # Of postings.
    Strip only
    PyObject* bitmap  # A SlotSet of the same slots, or NULL. The table looks after it.

cdef enum:
    NO_SLOT = 0x7FFFFFFF
    POSTING_BYTES = 10  # With one position.


cdef inline size_t filled_bytes(const Strip* strip) noexcept nogil:
    return sizeof(Posting) * strip.count + 2 * <size_t>strip.used


cdef inline uint16_t* strip_top(const Strip* strip) noexcept nogil:
    """A posting's positions start its `end` below this."""
    return <uint16_t*>(<char*>strip.postings + strip.room)


cdef inline uint32_t times_in(const Posting* posting) noexcept nogil:
    return posting.end - posting[-1].end


cdef bint copy_strip(Strip* copy, const Strip* strip, uint32_t start, size_t room) noexcept nogil:
    """Make a strip of another's postings from `start` on. False if out of memory."""
    cdef Posting* memory = <Posting*>allocate(sizeof(Posting) + room) if room >> 32 == 0 else NULL
    cdef uint32_t at, before = strip.postings[start - 1].end if start else 0
    if memory == NULL:
        return False
    memory[0] = Posting(0, 0)
    copy[0] = Strip(memory + 1, strip.count - start, strip.last, strip.used - before, room)
    for at in range(copy.count):
        copy.postings[at] = Posting(strip.postings[start + at].slot,
                                    strip.postings[start + at].end - before)
    if copy.used:
        memcpy(strip_top(copy) - copy.used, strip_top(strip) - strip.used, 2 * <size_t>copy.used)
    return True


cdef bint resize_strip(Strip* strip, size_t spare) noexcept nogil:
    """False, with nothing lost, if out of memory."""
    cdef Strip resized
    if not copy_strip(&resized, strip, 0, filled_bytes(strip) + (spare & ~<size_t>1)):
        return False
    free(strip.postings - 1)
    strip[0] = resized
    return True


cdef Strip* insert_strip(PostingList* holders, uint32_t place, Strip source, uint32_t start,
                         size_t room) except NULL:
    """Put in a copy of a strip's postings from `start` on."""
    cdef bint inside = holders.length == 0 or holders.strips == &holders.only
    cdef Strip* strips = &holders.only
    cdef Strip strip
    if not copy_strip(&strip, &source, start, room):
        raise MemoryError
    if holders.length:
        strips = <Strip*>reallocate(NULL if inside else holders.strips,
                                    sizeof(Strip) * (holders.length + 1))
        if strips == NULL:
            free(strip.postings - 1)
            raise MemoryError
        if inside:
            strips[0] = holders.only
    memmove(strips + place + 1, strips + place, sizeof(Strip) * (holders.length - place))
    strips[place] = strip
    holders.strips = strips
    holders.length += 1
    return strips + place


cdef inline Strip* strip_from(const Strip* first, size_t count, uint32_t slot) noexcept nogil:
    """Of one or more strips, the first that reaches a slot, or else the last."""
    cdef size_t half
    while count > 1:
        half = count // 2
        first += half * (first[half - 1].last < slot)
        count -= half
    return <Strip*>first


cdef inline Posting* posting_from(const Posting* at, const Posting* stop,
                                  uint32_t slot) noexcept nogil:
    """The first posting at or past a slot, of which there is one before `stop`."""
    while stop - at > 64 and at[64].slot < slot:
        at += 64
    while stop - at > 8 and at[8].slot < slot:
        at += 8
    if stop - at <= 8:
        while at.slot < slot:
            at += 1
        return <Posting*>at
    at += 4 * (at[4].slot < slot)
    at += 2 * (at[2].slot < slot)
    at += at[1].slot < slot
    return <Posting*>at + (at.slot < slot)


cdef inline Posting* place_in(const Strip* strip, uint32_t slot) noexcept nogil:
    """Where a slot's posting is, or would go."""
    if strip.count == 0:
        return strip.postings
    if slot >= strip.last:
        return strip.postings + strip.count - <int>(slot == strip.last)
    return posting_from(strip.postings, strip.postings + strip.count, slot)


cdef inline bint has_slot(const Strip* strip, uint32_t slot) noexcept nogil:
    return slot == strip.last or (slot < strip.last and place_in(strip, slot).slot == slot)


cdef inline void prefetch_posting(const PostingList* holders, uint32_t slot) noexcept nogil:
    """Ask for what a change of a slot's posting will touch first."""
    if holders.length == 0:
        return
    cdef const Strip* strip = holders.strips + holders.length - 1
    cdef uint32_t at
    if slot < strip.last:
        strip = strip_from(holders.strips, holders.length, slot)
        for at in range(0, strip.count, 8):
            prefetch(strip.postings + at)
    prefetch_write(strip.postings + strip.count)
    prefetch_write(strip_top(strip) - strip.used - 1)


cdef Strip* strip_to_fill(PostingList* holders, uint32_t slot, size_t most) except NULL:
    """The strip that has a slot's posting, or one that may take it, which can be new and empty."""
    cdef Strip blank = Strip(NULL, 0, 0, 0, 0)
    cdef Strip* strip
    cdef uint32_t place, half
    if holders.length == 0:
        return insert_strip(holders, 0, blank, 0, 16)
    while True:
        strip = strip_from(holders.strips, holders.length, slot)
        place, half = strip - holders.strips, strip.count // 2
        if filled_bytes(strip) < most or has_slot(strip, slot):
            return strip
        if slot > strip.last:
            resize_strip(strip, 0)
            return insert_strip(holders, place + 1, blank, 0, 16 + most // 8 * 2)
        if half == 0:
            return insert_strip(holders, place, blank, 0, 16)
        strip = insert_strip(holders, place + 1, strip[0], half, filled_bytes(strip)) - 1
        strip.count = half
        strip.last, strip.used = strip.postings[half - 1].slot, strip.postings[half - 1].end
        resize_strip(strip, filled_bytes(strip) // 4)
        resize_strip(strip + 1, filled_bytes(strip + 1) // 4)


cdef inline int add_position(PostingList* holders, uint32_t slot, uint16_t position,
                             size_t most) except -1:
    """A strip takes no more postings once it has `most` bytes."""
    cdef Strip* strip = holders.strips + holders.length - 1 if holders.length else NULL
    if strip == NULL or slot < strip.last or (filled_bytes(strip) >= most and slot > strip.last):
        strip = strip_to_fill(holders, slot, most)
    if unlikely(filled_bytes(strip) + POSTING_BYTES > strip.room) and not resize_strip(
            strip, filled_bytes(strip) // 2 + POSTING_BYTES):
        raise MemoryError
    cdef Posting* at = place_in(strip, slot)
    cdef Posting* stop = strip.postings + strip.count
    cdef uint16_t* lowest = strip_top(strip) - strip.used
    if at == stop or at.slot != slot:
        if at != stop:
            memmove(at + 1, at, sizeof(Posting) * (stop - at))
        at[0] = Posting(slot, at[-1].end)
        stop += 1
        strip.count += 1
        strip.last = max(strip.last, slot)
        holders.count += 1
    cdef size_t later = strip.used - at.end
    if later:
        memmove(lowest - 1, lowest, 2 * later)
    (lowest - 1)[later] = position
    strip.used += 1
    while at != stop:
        at.end += 1
        at += 1
    return 0


cdef void drop_posting(PostingList* holders, uint32_t slot) noexcept nogil:
    """Remove a slot's posting, if there is one."""
    if holders.length == 0:
        return
    cdef Strip* strip = strip_from(holders.strips, holders.length, slot)
    if not has_slot(strip, slot):
        return
    cdef Posting* at = place_in(strip, slot)
    cdef uint32_t times = times_in(at)
    cdef uint16_t* lowest = strip_top(strip) - strip.used
    memmove(lowest + times, lowest, 2 * <size_t>(strip.used - at.end))
    holders.count -= 1
    strip.count -= 1
    strip.used -= times
    cdef Posting* stop = strip.postings + strip.count
    while at != stop:
        at[0] = Posting(at[1].slot, at[1].end - times)
        at += 1
    strip.last = stop[-1].slot
    if strip.count == 0:
        free(strip.postings - 1)
        holders.length -= 1
        memmove(strip, strip + 1, sizeof(Strip) * (holders.strips + holders.length - strip))
        if holders.length == 0:
            close_holders(holders)
    elif 3 * filled_bytes(strip) < strip.room:
        resize_strip(strip, filled_bytes(strip) // 2)


cdef void close_holders(PostingList* holders) noexcept nogil:
    cdef uint32_t at
    for at in range(holders.length):
        free(holders.strips[at].postings - 1)
    if holders.strips != &holders.only:
        free(holders.strips)
    holders.strips, holders.length, holders.count = NULL, 0, 0


cdef size_t holders_bytes(const PostingList* holders) noexcept nogil:
    cdef size_t size = 0 if holders.strips == &holders.only else sizeof(Strip) * holders.length
    cdef uint32_t at
    for at in range(holders.length):
        size += 16 + holders.strips[at].room
    return size


cdef int check_holders(const PostingList* holders) except -1:
    cdef int64_t before = -1, count = 0
    cdef const Strip* strip
    cdef const Posting* posting
    cdef uint32_t place, at
    for place in range(holders.length):
        strip = holders.strips + place
        assert strip.count and strip.postings[-1].end == 0 and filled_bytes(strip) <= strip.room
        for at in range(strip.count):
            posting = strip.postings + at
            assert posting.slot > before and posting.end > posting[-1].end
            before = posting.slot
        assert strip.last == before and strip.used == strip.postings[strip.count - 1].end
        count += strip.count
    assert count == holders.count
    return 0
