# Finding the documents in which some terms stand next to each other.
#
# Each word marks where the phrase would start, and keeps a mark only if the word before left it.
# Unlike a merge of positions, no step waits for the one before. Marks only rise, so none is ever
# cleared. The GIL guards them.

cdef enum:
    POSITIONS = 65536  # A position is kept modulo this.

cdef word phrase_marks[POSITIONS]
cdef word latest_mark = 0


cdef inline bint are_in_a_row(const Tracker* trackers, Py_ssize_t count) noexcept:
    """Whether the postings that two or more trackers are at have positions that follow on."""
    global latest_mark
    cdef word mark = latest_mark + 1
    cdef const uint16_t* positions = strip_top(trackers.strip) - trackers.at.end
    cdef Py_ssize_t at, turn
    cdef word* start
    cdef bint kept, some = False
    latest_mark += count
    for at in range(times_in(trackers.at)):
        phrase_marks[positions[at]] = mark
    for turn in range(1, count - 1):
        positions, some = strip_top(trackers[turn].strip) - trackers[turn].at.end, False
        for at in range(times_in(trackers[turn].at)):
            start = &phrase_marks[<uint16_t>(positions[at] - turn)]
            kept = start[0] == mark
            start[0] += kept
            some |= kept
        if not some:
            return False
        mark += 1
    turn = count - 1
    positions, some = strip_top(trackers[turn].strip) - trackers[turn].at.end, False
    for at in range(times_in(trackers[turn].at)):
        some |= phrase_marks[<uint16_t>(positions[at] - turn)] == mark
    return some


cdef Py_ssize_t find_phrase(Tracker* trackers, Py_ssize_t count, Slots slots,
                            uint32_t* found) noexcept:
    """List those of some slots that have a phrase, and return how many."""
    cdef Py_ssize_t turn, size = 0, at = next_shared(trackers + count - 1, slots, 0)
    while at < slots.count:
        for turn in range(count - 1):
            if track_to(trackers + turn, slots.items[at]) != slots.items[at]:
                break
        else:
            found[size] = slots.items[at]
            size += are_in_a_row(trackers, count)
        at = next_shared(trackers + count - 1, slots, at + 1)
    return size
