# Every allocation, and scratch memory that frees itself.

cdef enum:
    HUGE_PAGE = 2097152
    CACHE_LINE = 64
    BRIEF = 64  # A batch of up to this many keeps the GIL.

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


cdef inline void* allocate(size_t size) noexcept nogil:
    """malloc, asking for huge pages where they fit: page faults would rule a large batch."""
    cdef char* memory = NULL if must_fail() else <char*>malloc(size or 1)
    cdef size_t lead = -<size_t>memory % HUGE_PAGE
    if memory != NULL and size >= lead + HUGE_PAGE:
        advise_huge_pages(memory + lead, size - lead)
    return memory


cdef inline void* allocate_zeros(size_t size) noexcept nogil:
    return NULL if must_fail() else calloc(size, 1)


cdef inline void* reallocate(void* memory, size_t size) noexcept nogil:
    return NULL if must_fail() else realloc(memory, size)


cdef inline char* on_cache_line(void* memory) noexcept nogil:
    """The start of the next cache line, which leaves room for a pointer before it."""
    return <char*>memory + CACHE_LINE - <size_t>memory % CACHE_LINE


cdef word nowhere[8]


cdef inline const char* or_nowhere(const void* address) noexcept nogil:
    """An address, or that of some zeros: each prefetch of NULL would walk the page tables."""
    return <const char*>(address if address != NULL else <const void*>nowhere)


cdef void free_chain(void* newest) noexcept nogil:
    """Free allocations that each start with a pointer to the one before."""
    cdef void* older
    while newest != NULL:
        older = (<void**>newest)[0]
        free(newest)
        newest = older


@cython.final
@cython.internal
@cython.freelist(16)
cdef class Scratch:
    """Words that live as long as this object."""

    cdef word* words
    cdef word small[24]

    def __dealloc__(self):
        if self.words != self.small:
            free(self.words)


cdef Scratch scratch(Py_ssize_t words):
    cdef Scratch owner = Scratch.__new__(Scratch)
    owner.words = owner.small
    if words > 24:
        owner.words = <word*>allocate(8 * <size_t>words)
    if owner.words == NULL:
        raise MemoryError
    return owner


cdef inline cnp.ndarray new_array(int axes, cnp.npy_intp* shape, int kind):
    if must_fail():
        raise MemoryError
    return cnp.PyArray_SimpleNew(axes, shape, kind)


cdef inline cnp.ndarray new_vector(Py_ssize_t count, int kind):
    cdef cnp.npy_intp shape = count
    return new_array(1, &shape, kind)


cdef inline cnp.ndarray new_matrix(Py_ssize_t rows, Py_ssize_t columns, int kind):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return new_array(2, shape, kind)


cdef cnp.ndarray new_streamed_words(Py_ssize_t count):
    """For a result that is quicker to write than to fault in: if large, it has only huge pages."""
    if 8 * count < 4 * HUGE_PAGE:
        return new_vector(count, cnp.NPY_UINT64)
    cdef cnp.ndarray ample = new_vector(count + 2 * HUGE_PAGE // 8, cnp.NPY_UINT64)
    cdef Py_ssize_t lead = -<size_t>words_of(ample) % HUGE_PAGE // 8
    return ample[lead:lead + count]


cdef inline word* words_of(cnp.ndarray array) noexcept:
    return <word*>cnp.PyArray_DATA(array)


cdef inline void fill_cell(PyObject** cell, object item) noexcept:
    """Fill a place in a new list or array."""
    Py_INCREF(item)
    cell[0] = <PyObject*>item


cdef inline void fill_list(list target, Py_ssize_t at, object item) noexcept:
    Py_INCREF(item)
    PyList_SET_ITEM(target, at, item)


cdef inline PyThreadState* release_gil(Py_ssize_t batch) noexcept:
    """Let other threads run, unless the batch is too small for that to pay."""
    return PyEval_SaveThread() if batch > BRIEF else NULL


cdef inline void regain_gil(PyThreadState* state) noexcept:
    if state != NULL:
        PyEval_RestoreThread(state)
