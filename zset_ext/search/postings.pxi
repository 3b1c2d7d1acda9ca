# One term's postings: the numbers of the documents that hold it, and its positions in each.
#
# They are cut into strips of a few kilobytes, so a change moves little at any size. A strip is one
# allocation, which postings fill from the front and positions from the back. This is not the
# skiplist, whose entries have one size, and take twice the memory.
#
# Invariants (verified by check_postings):
#   1. Docs rise, within a strip and from one to the next. No strip is empty.
#   2. A posting's `end` counts the strip's positions up to and with its own, of which it has at
#      least one. Before the first posting is one whose `end` is 0.
#   3. A strip's `last` and `used` are the doc and the `end` of its last posting.

cdef struct Posting:
    uint32_t doc
    uint32_t end

cdef struct Strip:
    Posting* postings
    uint32_t count
    uint32_t last
    uint32_t used
    uint32_t capacity  # In bytes, from `postings` on.

cdef struct PostingList:
    Strip* strips  # Points to `only` until there have been two.
    uint32_t length
    uint32_t count  # Of postings.
    Strip only
    PyObject* bitmap  # A DocSet of the same docs, or NULL. The PostingTable owns it.

cdef enum:
    NO_DOC = 0x7FFFFFFF
    POSTING_BYTES = 10  # With one position.


cdef inline size_t filled_bytes(const Strip* strip) noexcept nogil:
    return sizeof(Posting) * strip.count + 2 * <size_t>strip.used


cdef inline uint16_t* strip_top(const Strip* strip) noexcept nogil:
    """The end of the strip. A posting's positions start at `strip_top(strip) - posting.end`."""
    return <uint16_t*>(<char*>strip.postings + strip.capacity)


cdef inline uint32_t times_in(const Posting* posting) noexcept nogil:
    return posting.end - posting[-1].end


cdef bint copy_strip(Strip* copy, const Strip* strip, uint32_t start,
                     size_t capacity) noexcept nogil:
    """Make a strip of another's postings from `start` on. False if out of memory."""
    cdef Posting* memory = <Posting*>allocate(sizeof(Posting)
                                              + capacity) if capacity >> 32 == 0 else NULL
    cdef uint32_t at, before = strip.postings[start - 1].end if start else 0
    if memory == NULL:
        return False
    memory[0] = Posting(0, 0)
    copy[0] = Strip(memory + 1, strip.count - start, strip.last, strip.used - before, capacity)
    for at in range(copy.count):
        copy.postings[at] = Posting(strip.postings[start + at].doc,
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


cdef Strip* insert_strip(PostingList* postings, uint32_t place, Strip source, uint32_t start,
                         size_t capacity) except NULL:
    """Insert, at `place`, a new strip that has the postings of `source` from `start` on."""
    cdef bint inside = postings.length == 0 or postings.strips == &postings.only
    cdef Strip* strips = &postings.only
    cdef Strip strip
    if not copy_strip(&strip, &source, start, capacity):
        raise MemoryError
    if postings.length:
        strips = <Strip*>reallocate(NULL if inside else postings.strips,
                                    sizeof(Strip) * (postings.length + 1))
        if strips == NULL:
            free(strip.postings - 1)
            raise MemoryError
        if inside:
            strips[0] = postings.only
    memmove(strips + place + 1, strips + place, sizeof(Strip) * (postings.length - place))
    strips[place] = strip
    postings.strips = strips
    postings.length += 1
    return strips + place


cdef inline Strip* strip_from(const Strip* first, size_t count, uint32_t doc) noexcept nogil:
    """Of one or more strips, the first that reaches a doc, or else the last."""
    cdef size_t half
    while count > 1:
        half = count // 2
        first += half * (first[half - 1].last < doc)
        count -= half
    return <Strip*>first


cdef inline Posting* posting_from(const Posting* at, const Posting* stop,
                                  uint32_t doc) noexcept nogil:
    """The first posting at or past a doc, of which there is one before `stop`."""
    while stop - at > 64 and at[64].doc < doc:
        at += 64
    while stop - at > 8 and at[8].doc < doc:
        at += 8
    if stop - at <= 8:
        while at.doc < doc:
            at += 1
        return <Posting*>at
    at += 4 * (at[4].doc < doc)
    at += 2 * (at[2].doc < doc)
    at += at[1].doc < doc
    return <Posting*>at + (at.doc < doc)


cdef inline Posting* place_in(const Strip* strip, uint32_t doc) noexcept nogil:
    """Where a doc's posting is, or would go."""
    if strip.count == 0:
        return strip.postings
    if doc >= strip.last:
        return strip.postings + strip.count - <int>(doc == strip.last)
    return posting_from(strip.postings, strip.postings + strip.count, doc)


cdef inline bint has_doc(const Strip* strip, uint32_t doc) noexcept nogil:
    return doc == strip.last or (doc < strip.last and place_in(strip, doc).doc == doc)


cdef inline void prefetch_posting(const PostingList* postings, uint32_t doc) noexcept nogil:
    """Prefetch the memory that a change of a doc's posting will touch first."""
    if postings.length == 0:
        return
    cdef const Strip* strip = postings.strips + postings.length - 1
    cdef uint32_t at
    if doc < strip.last:
        strip = strip_from(postings.strips, postings.length, doc)
        for at in range(0, strip.count, 8):
            prefetch(strip.postings + at)
    prefetch_write(strip.postings + strip.count)
    prefetch_write(strip_top(strip) - strip.used - 1)


cdef Strip* strip_to_fill(PostingList* postings, uint32_t doc, size_t most) except NULL:
    """The strip that has a doc's posting, or one that may take it, which can be new and empty."""
    cdef Strip empty = Strip(NULL, 0, 0, 0, 0)
    cdef Strip* strip
    cdef uint32_t place, half
    if postings.length == 0:
        return insert_strip(postings, 0, empty, 0, 16)
    while True:
        strip = strip_from(postings.strips, postings.length, doc)
        place, half = strip - postings.strips, strip.count // 2
        if filled_bytes(strip) < most or has_doc(strip, doc):
            return strip
        if doc > strip.last:
            resize_strip(strip, 0)
            return insert_strip(postings, place + 1, empty, 0, 16 + most // 8 * 2)
        if half == 0:
            return insert_strip(postings, place, empty, 0, 16)
        strip = insert_strip(postings, place + 1, strip[0], half, filled_bytes(strip)) - 1
        strip.count = half
        strip.last, strip.used = strip.postings[half - 1].doc, strip.postings[half - 1].end
        resize_strip(strip, filled_bytes(strip) // 4)
        resize_strip(strip + 1, filled_bytes(strip + 1) // 4)


cdef inline int add_position(PostingList* postings, uint32_t doc, uint16_t position,
                             size_t most) except -1:
    """A strip takes no more postings once it has `most` bytes."""
    cdef Strip* strip = postings.strips + postings.length - 1 if postings.length else NULL
    if strip == NULL or doc < strip.last or (filled_bytes(strip) >= most and doc > strip.last):
        strip = strip_to_fill(postings, doc, most)
    if unlikely(filled_bytes(strip) + POSTING_BYTES > strip.capacity) and not resize_strip(
            strip, filled_bytes(strip) // 2 + POSTING_BYTES):
        raise MemoryError
    cdef Posting* at = place_in(strip, doc)
    cdef Posting* stop = strip.postings + strip.count
    cdef uint16_t* lowest = strip_top(strip) - strip.used
    if at == stop or at.doc != doc:
        if at != stop:
            memmove(at + 1, at, sizeof(Posting) * (stop - at))
        at[0] = Posting(doc, at[-1].end)
        stop += 1
        strip.count += 1
        strip.last = max(strip.last, doc)
        postings.count += 1
    cdef size_t later = strip.used - at.end
    if later:
        memmove(lowest - 1, lowest, 2 * later)
    (lowest - 1)[later] = position
    strip.used += 1
    while at != stop:
        at.end += 1
        at += 1
    return 0


cdef void drop_posting(PostingList* postings, uint32_t doc) noexcept nogil:
    """Remove a doc's posting, if there is one."""
    if postings.length == 0:
        return
    cdef Strip* strip = strip_from(postings.strips, postings.length, doc)
    if not has_doc(strip, doc):
        return
    cdef Posting* at = place_in(strip, doc)
    cdef uint32_t times = times_in(at)
    cdef uint16_t* lowest = strip_top(strip) - strip.used
    memmove(lowest + times, lowest, 2 * <size_t>(strip.used - at.end))
    postings.count -= 1
    strip.count -= 1
    strip.used -= times
    cdef Posting* stop = strip.postings + strip.count
    while at != stop:
        at[0] = Posting(at[1].doc, at[1].end - times)
        at += 1
    strip.last = stop[-1].doc
    if strip.count == 0:
        free(strip.postings - 1)
        postings.length -= 1
        memmove(strip, strip + 1, sizeof(Strip) * (postings.strips + postings.length - strip))
        if postings.length == 0:
            close_postings(postings)
    elif 3 * filled_bytes(strip) < strip.capacity:
        resize_strip(strip, filled_bytes(strip) // 2)


cdef void close_postings(PostingList* postings) noexcept nogil:
    cdef uint32_t at
    for at in range(postings.length):
        free(postings.strips[at].postings - 1)
    if postings.strips != &postings.only:
        free(postings.strips)
    postings.strips, postings.length, postings.count = NULL, 0, 0


cdef size_t postings_bytes(const PostingList* postings) noexcept nogil:
    cdef size_t size = 0 if postings.strips == &postings.only else sizeof(Strip) * postings.length
    cdef uint32_t at
    for at in range(postings.length):
        size += 16 + postings.strips[at].capacity
    return size


cdef int check_postings(const PostingList* postings) except -1:
    cdef int64_t before = -1, count = 0
    cdef const Strip* strip
    cdef const Posting* posting
    cdef uint32_t place, at
    for place in range(postings.length):
        strip = postings.strips + place
        assert strip.count and strip.postings[-1].end == 0 and filled_bytes(strip) <= strip.capacity
        for at in range(strip.count):
            posting = strip.postings + at
            assert posting.doc > before and posting.end > posting[-1].end
            before = posting.doc
        assert strip.last == before and strip.used == strip.postings[strip.count - 1].end
        count += strip.count
    assert count == postings.count
    return 0
