# Finding the documents in which some terms stand next to each other.
#
# `marks` has a cell for each position at which the phrase could start. The first word writes a new
# number at each of its positions. Each later word adds 1 to the cell that it implies, if the word
# before did so too. The numbers only rise, so no cell is cleared between documents, and unlike in
# a merge of positions no step waits for the one before. Each query has its own marks.

cdef struct Marks:
    word* cells
    word size  # Cell `size` stands for all later positions, and stays 0.
    word latest


cdef inline const uint16_t* positions_at(const Cursor* cursor) noexcept nogil:
    """They are kept modulo 65,536."""
    return strip_top(cursor.strip) - cursor.at.end


cdef inline word mark_starts(const Cursor* cursor, Marks* marks) noexcept nogil:
    """Mark the first word's positions. Returns the greatest, which must be below `marks.size`."""
    cdef const uint16_t* positions = positions_at(cursor)
    cdef word at, greatest = 0, size = marks.size, mark = marks.latest + 1
    cdef word* cells = marks.cells
    for at in range(times_in(cursor.at)):
        greatest = max(greatest, <word>positions[at])
        cells[min(<word>positions[at], size)] = mark
    return greatest


cdef inline bint are_in_a_row(const Cursor* cursors, Py_ssize_t count, Marks* marks) noexcept nogil:
    """Whether the postings at the later cursors follow on from a position that is marked."""
    cdef const uint16_t* positions
    cdef word mark = marks.latest + 1, size = marks.size
    cdef word* cells = marks.cells
    cdef Py_ssize_t at, turn
    cdef word* start
    cdef bint kept, some
    marks.latest += count
    for turn in range(1, count):
        positions, some = positions_at(cursors + turn), False
        for at in range(times_in(cursors[turn].at)):
            start = cells + min(<word><uint16_t>(positions[at] - turn), size)
            kept = start[0] == mark
            start[0] += kept
            some |= kept
        if not some:
            return False
        mark += 1
    return True


cdef Py_ssize_t find_phrase(Cursor* cursors, Py_ssize_t count, Docs docs,
                            uint32_t* found) except -1:
    """Write to `found` the docs that have a phrase, and return how many there are."""
    cdef Py_ssize_t turn, step = 0, size = 0, at = next_shared(cursors + count - 1, docs, 0)
    cdef word few[257]
    cdef Marks marks = Marks(<word*>memset(few, 0, sizeof(few)), 256, 0)
    cdef Scratch more
    cdef word greatest
    while at < docs.count:
        checkpoint(step)
        step += 1
        for turn in range(count - 1):
            if advance_to(cursors + turn, docs.items[at]) != docs.items[at]:
                break
        else:
            greatest = mark_starts(cursors, &marks)
            if unlikely(greatest >= marks.size):
                more, marks.size = scratch(2 * greatest + 1), 2 * greatest
                marks.cells = <word*>memset(more.words, 0, 8 * (marks.size + 1))
                mark_starts(cursors, &marks)
            found[size] = docs.items[at]
            size += are_in_a_row(cursors, count, &marks)
        at = next_shared(cursors + count - 1, docs, at + 1)
    return size
