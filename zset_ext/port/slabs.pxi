# A heap for one object's small records, which are read at random.
#
# With the interpreter's allocator, nearly every record of a large table is also a TLB miss. So once
# a heap is large, new records go in slabs of one huge page each. A slab holds cells of one size,
# and is freed when it is empty. A build with AddressSanitizer uses none, so that it sees each
# record.

cdef enum:
    LARGEST_CELL = 128
    CELL_SIZES = 9
    SMALL_HEAP = 262144

cdef struct Slab:
    Slab* before  # In the chain of slabs that have room.
    Slab* after
    void* freed  # Each freed cell starts with a pointer to the next.
    char* fresh
    Py_ssize_t used

cdef struct SlabList:
    Slab* with_room
    Py_ssize_t count


cdef inline bint is_full(const Slab* slab, size_t size) noexcept nogil:
    return slab.freed == NULL and slab.fresh + size > <char*>slab + HUGE_PAGE


cdef inline void chain_slab(SlabList* slabs, Slab* slab) noexcept nogil:
    slab.before, slab.after = NULL, slabs.with_room
    if slabs.with_room != NULL:
        slabs.with_room.before = slab
    slabs.with_room = slab


cdef inline void unchain_slab(SlabList* slabs, Slab* slab) noexcept nogil:
    if slab.before == NULL:
        slabs.with_room = slab.after
    else:
        slab.before.after = slab.after
    if slab.after != NULL:
        slab.after.before = slab.before


cdef bint add_slab(SlabList* slabs) noexcept nogil:
    cdef Slab* slab
    if posix_memalign(<void**>&slab, HUGE_PAGE, HUGE_PAGE):
        return False
    if slabs.count:  # The first takes memory only as it fills, so that small uses stay small.
        advise_huge_pages(slab, HUGE_PAGE)
    slab.freed, slab.fresh, slab.used = NULL, <char*>slab + CACHE_LINE, 0
    slabs.count += 1
    chain_slab(slabs, slab)
    return True


cdef inline bint suits_slabs(const Heap* heap, size_t size) noexcept nogil:
    return heap.bytes > SMALL_HEAP and size <= LARGEST_CELL and not SANITIZED


cdef inline void* new_cell(Heap* heap, size_t size) noexcept nogil:
    """A multiple of CELL_STEP bytes in a slab, or NULL."""
    if unlikely(heap.by_size == NULL):
        heap.by_size = allocate_zeros(CELL_SIZES * sizeof(SlabList))
        if heap.by_size == NULL:
            return NULL
    cdef SlabList* slabs = <SlabList*>heap.by_size + size // CELL_STEP
    if must_fail() or (unlikely(slabs.with_room == NULL) and not add_slab(slabs)):
        return NULL
    cdef Slab* slab = slabs.with_room
    cdef void* cell = slab.freed
    if cell == NULL:
        cell = slab.fresh
        slab.fresh += size
    else:
        slab.freed = (<void**>cell)[0]
        prefetch_write(or_zeros(slab.freed))
    slab.used += 1
    if is_full(slab, size):
        unchain_slab(slabs, slab)
    return cell


cdef inline void free_cell(Heap* heap, void* cell, size_t size) noexcept nogil:
    cdef SlabList* slabs = <SlabList*>heap.by_size + size // CELL_STEP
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


cdef void close_slabs(Heap* heap) noexcept nogil:
    """Free the spare slabs of a heap that has no records."""
    cdef int size
    for size in range(CELL_SIZES):
        free((<SlabList*>heap.by_size)[size].with_room)
    free(heap.by_size)
    heap.by_size = NULL
