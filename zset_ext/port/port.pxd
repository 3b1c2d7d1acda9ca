# What port/ offers: allocation, heaps of small records, pauses in long loops, and the lock.

cdef enum:
    BRIEF = 64  # Work on up to this many items keeps the GIL.
    STRETCH = 65536  # A loop too tight for a checkpoint at each step has one between stretches.
    CELL_STEP = 16  # The size of a heap's cells is a multiple of this.

cdef enum:  # The low bits of a lock's state. Those above count the forks that it has seen.
    WRITING = 1
    QUEUED = 2
    ORPHANED = 4

cdef struct RWLock:  # See lock.pxi. It starts as zeros.
    uint32_t state
    uint32_t guard  # Of the queue.
    word holder  # The id of a thread that reads, or one more than that of the thread that writes.
    word cells  # The address of more cells for readers, and of the queue; 0 until threads meet.

cdef uint32_t open_state
cdef word zeros[8]

cdef bint must_fail() noexcept nogil
cdef void* allocate(size_t size) noexcept nogil
cdef void* allocate_zeros(size_t size) noexcept nogil
cdef void* reallocate(void* memory, size_t size) noexcept nogil
cdef bint pause_if_due() noexcept nogil
cdef int raise_interruption() except -1
cdef int check_signals() except -1
cdef int acquire_slowly(RWLock* lock, bint writing) except -1
cdef word* own_cell(RWLock* lock) noexcept
cdef void wake_first(RWLock* lock) noexcept
cdef void downgrade(RWLock* lock) noexcept


cdef inline const char* or_zeros(const void* address) noexcept nogil:
    """An address, or that of some zeros: each prefetch of NULL would walk the page tables."""
    return <const char*>(address if address != NULL else <const void*>zeros)


cdef inline void soft_checkpoint(size_t step) noexcept nogil:
    """In a long loop that must finish: let other threads and signal handlers run now and then."""
    if unlikely(step % 1024 == 1023):
        pause_if_due()


cdef inline int checkpoint(size_t step) except -1:
    """As soft_checkpoint, in a loop that a signal handler's exception may stop."""
    if unlikely(step % 1024 == 1023) and pause_if_due():
        raise_interruption()
    return 0


cdef inline int acquire_read(RWLock* lock) except -1:
    if atomic_load(&lock.state) == open_state and (HAS_GIL or not lock.cells) and (
            swap_if(&lock.holder, 0, this_thread())):
        if HAS_GIL or atomic_load(&lock.state) == open_state:
            return 0
        atomic_store(&lock.holder, 0)
    return acquire_slowly(lock, False)


cdef inline int acquire_write(RWLock* lock) except -1:
    if swap_if(&lock.state, open_state, open_state | WRITING):
        if not atomic_load(&lock.cells) and swap_if(&lock.holder, 0, this_thread() + 1):
            return 0
        clear_bits(&lock.state, WRITING)
    return acquire_slowly(lock, True)


cdef inline void release(RWLock* lock) noexcept:
    """Give up the lock, which this thread holds to read or to write."""
    if lock.holder == this_thread() + 1:
        atomic_store(&lock.holder, 0)
        clear_bits(&lock.state, WRITING)
    else:
        atomic_store(&lock.holder if lock.holder == this_thread() else own_cell(lock), 0)
    if unlikely(atomic_load(&lock.state) & QUEUED):
        wake_first(lock)


cdef inline bint can_peek(const RWLock* lock) noexcept:
    """Whether the GIL alone guards a read that keeps it and runs no Python code."""
    return HAS_GIL and not lock.state & WRITING


cdef inline void close_lock(RWLock* lock) noexcept:
    free(<void*>lock.cells)
