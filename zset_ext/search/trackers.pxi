# Reading a term's postings forwards, and finding those that a rising array of slots shares.

cdef struct Tracker:
    const Posting* at  # Past the last, a posting of NO_SLOT.
    const Posting* stop
    const Strip* strip
    const Strip* final

cdef struct Slots:  # They rise.
    const uint32_t* items
    Py_ssize_t count

cdef Posting no_posting = Posting(NO_SLOT, 0)


cdef inline Slots slots_in(cnp.ndarray array) noexcept:
    return Slots(<const uint32_t*>words_of(array), cnp.PyArray_SIZE(array))


cdef inline void enter_strip(Tracker* tracker, const Strip* strip) noexcept nogil:
    tracker.strip, tracker.at, tracker.stop = strip, strip.postings, strip.postings + strip.count
    if strip != tracker.final:
        prefetch(strip[1].postings)


cdef inline Tracker tracker_of(const Holders* holders) noexcept nogil:
    cdef Tracker tracker = Tracker(&no_posting, NULL, NULL, NULL)
    if holders != NULL and holders.length:
        tracker.final = holders.strips + holders.length - 1
        enter_strip(&tracker, holders.strips)
    return tracker


cdef inline void next_strip(Tracker* tracker) noexcept nogil:
    if tracker.strip == tracker.final:
        tracker.at = &no_posting
    else:
        enter_strip(tracker, tracker.strip + 1)


cdef inline void next_posting(Tracker* tracker) noexcept nogil:
    tracker.at += 1
    if tracker.at == tracker.stop:
        next_strip(tracker)


cdef inline uint32_t track_to(Tracker* tracker, uint32_t slot) noexcept nogil:
    """Move on to the first posting at or past a slot, and return its own."""
    if tracker.at.slot >= slot or tracker.at == &no_posting:
        return tracker.at.slot
    if unlikely(tracker.strip.last < slot):
        if tracker.final.last < slot:
            tracker.at = &no_posting
            return NO_SLOT
        enter_strip(tracker, tracker.strip + 1 if tracker.strip[1].last >= slot else strip_from(
            tracker.strip + 1, tracker.final - tracker.strip, slot))
    tracker.at = posting_from(tracker.at, tracker.stop, slot)
    return tracker.at.slot


cdef inline Py_ssize_t place_from(Slots slots, Py_ssize_t at, uint32_t slot) noexcept nogil:
    """The first place from `at` on that is at or past a slot, or else the count."""
    cdef Py_ssize_t span = 1, half
    if at == slots.count or slots.items[at] >= slot:
        return at
    while at + span < slots.count and slots.items[at + span] < slot:
        at += span
        span *= 4
    span = min(span, slots.count - at)
    while span > 1:
        half = span // 2
        at += half * (slots.items[at + half] < slot)
        span -= half
    return at + 1


cdef inline Py_ssize_t next_shared(Tracker* tracker, Slots slots, Py_ssize_t at) noexcept nogil:
    """The first place from `at` on whose slot has a posting, which the tracker is left at."""
    cdef uint32_t slot
    while at < slots.count:
        slot = track_to(tracker, slots.items[at])
        if slot == NO_SLOT:
            break
        if slot == slots.items[at]:
            return at
        at = place_from(slots, at + 1, slot)
    return slots.count
