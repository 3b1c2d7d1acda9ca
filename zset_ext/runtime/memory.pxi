# Large allocations, and scratch memory that frees itself.

cdef enum:
    HUGE_PAGE = 2097152
    CACHE_LINE = 64
    BRIEF = 64  # A batch of up to this many keeps the GIL.


cdef void* allocate(size_t size) noexcept nogil:
    """malloc, asking for huge pages where they fit: page faults would rule a large batch."""
    cdef char* memory = <char*>malloc(size or 1)
    cdef size_t lead = -<size_t>memory % HUGE_PAGE
    if memory != NULL and size >= lead + HUGE_PAGE:
        advise_huge_pages(memory + lead, size - lead)
    return memory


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


cdef inline cnp.ndarray new_vector(Py_ssize_t count, int kind):
    cdef cnp.npy_intp shape = count
    return cnp.PyArray_SimpleNew(1, &shape, kind)


cdef inline cnp.ndarray new_matrix(Py_ssize_t rows, Py_ssize_t columns, int kind):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_SimpleNew(2, shape, kind)


cdef inline word* words_of(cnp.ndarray array) noexcept:
    return <word*>cnp.PyArray_DATA(array)


cdef inline PyThreadState* release_gil(Py_ssize_t batch) noexcept:
    """Let other threads run, unless the batch is too small for that to pay."""
    return PyEval_SaveThread() if batch > BRIEF else NULL


cdef inline void regain_gil(PyThreadState* state) noexcept:
    if state != NULL:
        PyEval_RestoreThread(state)
