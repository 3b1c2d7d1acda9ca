# Memory for small records, which are read at random, in slabs of one huge page each.
#
# With the interpreter's allocator, nearly every record of a large table is also a TLB miss. A slab
# holds cells of one size, and is freed when it is empty. The GIL guards all of it. A build
# with AddressSanitizer uses no slabs, so that it sees each record.

cdef enum:
    CELL_STEP = 16
    LARGEST_CELL = 128
    CELL_SIZES = 9

cdef struct Slab:
    Slab* before  # In the chain of slabs that have room.
    Slab* after
    void* freed  # Each freed cell starts with a pointer to the next.
    char* fresh
    Py_ssize_t used

cdef struct Slabs:
    Slab* roomy
    Py_ssize_t count

cdef Slabs slabs_by_size[CELL_SIZES]


cdef inline bint is_full(const Slab* slab, size_t size) noexcept nogil:
    return slab.freed == NULL and slab.fresh + size > <char*>slab + HUGE_PAGE


cdef inline void chain_slab(Slabs* slabs, Slab* slab) noexcept nogil:
    slab.before, slab.after = NULL, slabs.roomy
    if slabs.roomy != NULL:
        slabs.roomy.before = slab
    slabs.roomy = slab


cdef inline void unchain_slab(Slabs* slabs, Slab* slab) noexcept nogil:
    if slab.before == NULL:
        slabs.roomy = slab.after
    else:
        slab.before.after = slab.after
    if slab.after != NULL:
        slab.after.before = slab.before


cdef bint add_slab(Slabs* slabs) noexcept nogil:
    cdef Slab* slab
    if posix_memalign(<void**>&slab, HUGE_PAGE, HUGE_PAGE):
        return False
    if slabs.count:  # The first takes memory only as it fills, so that small uses stay small.
        advise_huge_pages(slab, HUGE_PAGE)
    slab.freed, slab.fresh, slab.used = NULL, <char*>slab + CACHE_LINE, 0
    slabs.count += 1
    chain_slab(slabs, slab)
    return True


cdef inline void* new_cell(size_t size) noexcept nogil:
    """Memory of a multiple of CELL_STEP bytes, or NULL."""
    if size > LARGEST_CELL or SANITIZED:
        return allocate(size)
    cdef Slabs* slabs = slabs_by_size + size // CELL_STEP
    if must_fail() or (unlikely(slabs.roomy == NULL) and not add_slab(slabs)):
        return NULL
    cdef Slab* slab = slabs.roomy
    cdef void* cell = slab.freed
    if cell == NULL:
        cell = slab.fresh
        slab.fresh += size
    else:
        slab.freed = (<void**>cell)[0]
        prefetch_write(or_nowhere(slab.freed))
    slab.used += 1
    if is_full(slab, size):
        unchain_slab(slabs, slab)
    return cell


cdef inline void free_cell(void* cell, size_t size) noexcept nogil:
    if size > LARGEST_CELL or SANITIZED:
        free(cell)
        return
    cdef Slabs* slabs = slabs_by_size + size // CELL_STEP
    cdef Slab* slab = <Slab*>(<size_t>cell - <size_t>cell % HUGE_PAGE)
    if is_full(slab, size):
        chain_slab(slabs, slab)
    (<void**>cell)[0] = slab.freed
    slab.freed = cell
    slab.used -= 1
    if slab.used == 0:
        slab.freed, slab.fresh = NULL, <char*>slab + CACHE_LINE
        if slab.before != NULL or slab.after != NULL:  # One stays, for the next record.
            unchain_slab(slabs, slab)
            slabs.count -= 1
            free(slab)
