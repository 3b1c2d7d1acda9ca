# Ranges of ranks, and the page of one that `offset`, `limit` and `reverse` choose.

cdef struct Ends:
    bint low_included
    bint high_included

cdef struct Paging:
    Py_ssize_t offset
    Py_ssize_t limit
    bint reverse

cdef struct Window:  # Of ranks.
    Py_ssize_t start
    Py_ssize_t count


cdef inline Window between(Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    return Window(start, max(stop - start, 0))


cdef inline Window page_of(Window window, Paging paging) noexcept nogil:
    cdef Py_ssize_t skipped = min(paging.offset, window.count)
    cdef Py_ssize_t count = min(paging.limit, window.count - skipped)
    return Window(window.start + (window.count - skipped - count if paging.reverse else skipped),
                  count)


cdef inline Paging everything(bint reverse) noexcept nogil:
    return Paging(0, PY_SSIZE_T_MAX, reverse)


cdef inline bint next_stretch(Window* part, Py_ssize_t count) noexcept nogil:
    """Step a window, which starts as (0, 0), through `count` items, with a pause between steps."""
    part.start += part.count
    part.count = min(count - part.start, STRETCH)
    if part.start and part.count:
        pause_if_due()
    return part.count > 0
