# The options that range queries share, as arithmetic on ranks.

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


cdef inline Ends to_ends(object inclusive) except *:
    if type(inclusive) not in (tuple, list) or len(inclusive) != 2:
        raise TypeError(f"inclusive must be a pair of bools, not {shown(inclusive)}")
    return Ends(inclusive[0], inclusive[1])


cdef inline Paging to_paging(object offset, object limit, bint reverse) except *:
    return Paging(whole_number(offset, "offset", 0),
                  PY_SSIZE_T_MAX if limit is None else whole_number(limit, "limit", 0), reverse)


cdef inline Window between(Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    return Window(start, max(stop - start, 0))


cdef inline Window page_of(Window window, Paging paging) noexcept nogil:
    cdef Py_ssize_t skipped = min(paging.offset, window.count)
    cdef Py_ssize_t count = min(paging.limit, window.count - skipped)
    return Window(window.start + (window.count - skipped - count if paging.reverse else skipped),
                  count)


cdef inline void reverse_words(word* words, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count // 2):
        words[at], words[count - 1 - at] = words[count - 1 - at], words[at]


cdef inline Paging everything(bint reverse) noexcept nogil:
    return Paging(0, PY_SSIZE_T_MAX, reverse)
