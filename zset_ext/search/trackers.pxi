# Reading a term's postings forwards, and finding those that a rising array of slots shares.

cdef struct Tracker:
    const Posting* at  # Past the last, a posting of NO_SLOT.
    const Posting* stop
    const Strip* strip
    const Strip* final

cdef Posting no_posting = Posting(NO_SLOT, 0)


cdef inline void enter_strip(Tracker* tracker, const Strip* strip) noexcept nogil:
    tracker.strip, tracker.at, tracker.stop = strip, strip.postings, strip.postings + strip.count
    if strip != tracker.final:
        prefetch(strip[1].postings)


cdef inline Tracker tracker_of(const PostingList* holders) noexcept nogil:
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


cdef SlotSet held_among(const PostingList* holders, Slots slots):
    cdef SlotSet found = new_list(slots.count)
    cdef Tracker tracker = tracker_of(holders)
    cdef Py_ssize_t at = next_shared(&tracker, slots, 0)
    while at < slots.count:
        found.items[found.count] = slots.items[at]
        found.count += 1
        at = next_shared(&tracker, slots, at + 1)
    return found
