# Every allocation, so that tests can make any one of them fail.

cdef Py_ssize_t allocations_to_failure = 0
cdef bint failure_lasts = False


def _fail_allocation(Py_ssize_t number, bint lasting=False):
    """For tests: fail the allocation that many from now, or none for 0; the rest too if `lasting`.

    Returns how many allocations the last such failure was still away, which is 0 once it has come.
    """
    global allocations_to_failure, failure_lasts
    left = max(allocations_to_failure, 0)
    allocations_to_failure, failure_lasts = number, lasting and number
    return left


cdef inline bint must_fail() noexcept nogil:
    if unlikely(allocations_to_failure > 0):
        return fetch_add(&allocations_to_failure, -1) == 1
    return failure_lasts


cdef inline void* in_huge_pages(void* memory, size_t size) noexcept nogil:
    """Ask for huge pages where they fit: page faults would slow a large batch."""
    cdef size_t lead = -<size_t>memory % HUGE_PAGE
    if memory != NULL and size >= lead + HUGE_PAGE:
        advise_huge_pages(<char*>memory + lead, size - lead)
    return memory


cdef void* allocate(size_t size) noexcept nogil:
    return NULL if must_fail() else in_huge_pages(malloc(size or 1), size)


cdef void* allocate_zeros(size_t size) noexcept nogil:
    return NULL if must_fail() else in_huge_pages(calloc(size, 1), size)


cdef void* reallocate(void* memory, size_t size) noexcept nogil:
    return NULL if must_fail() else realloc(memory, size)


cdef inline char* on_cache_line(void* memory) noexcept nogil:
    """The start of the next cache line, which leaves room for a pointer before it."""
    return <char*>memory + CACHE_LINE - <size_t>memory % CACHE_LINE


cdef void free_chain(void* newest) noexcept nogil:
    """Free allocations that each start with a pointer to the one before."""
    cdef void* older
    while newest != NULL:
        older = (<void**>newest)[0]
        free(newest)
        newest = older
