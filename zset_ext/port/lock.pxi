# The fair readers-writer lock that each object has. port.pxd has the paths that need no waiting.
#
#   1. A reader puts its thread's id in a cell, and then checks that WRITING is clear. A writer sets
#      WRITING, and then checks that every cell is empty. Whichever finds the other backs off.
#   2. The first cell is `holder`. More are made when two threads read at once, a cache line each,
#      so that readers write no memory in common.
#   3. Threads that must wait form a queue, and go in turn. A newcomer may pass the queue only in
#      the first millisecond of a turn, which saves busy threads from switching at every call.
#   4. A thread may read again while it reads. Any other second claim raises, as it would never end.
#   5. After a fork, other threads' claims lapse. An object that one was writing stays unusable.

cdef enum:
    READER_CELLS = 64
    FORK_STEP = 8

cdef double PASSING_SECONDS = 0.001

cdef struct Waiter:
    Waiter* next
    word thread
    PyThread_type_lock signal
    bint signalled
    double first_since

cdef struct Cells:
    word used  # A bit for each cell that has ever had a reader.
    Waiter* first
    word threads[READER_CELLS + 1][8]  # A cache line each. The first only keeps them off `used`.

cdef word forking_thread = 0


def _after_fork():
    global open_state, forking_thread
    open_state += FORK_STEP
    forking_thread = this_thread()


os.register_at_fork(after_in_child=_after_fork)


cdef bint make_cells(RWLock* lock) noexcept:
    """False if out of memory."""
    cdef void* cells = NULL if lock.cells else calloc(1, sizeof(Cells))
    if cells != NULL and not swap_if(&lock.cells, 0, <word>cells):
        free(cells)
    return lock.cells != 0


cdef inline word* cell_at(RWLock* lock, word number) noexcept:
    return (<Cells*>lock.cells).threads[1 + number % READER_CELLS]


cdef inline Waiter* first_waiter(RWLock* lock) noexcept:
    return (<Cells*>lock.cells).first if lock.cells else NULL


cdef inline word home_cell() noexcept:
    return this_thread() * 0x9E3779B97F4A7C15ULL >> 58


cdef word* own_cell(RWLock* lock) noexcept:
    """A cell that this thread holds, or NULL."""
    cdef word at
    if lock.holder == this_thread():
        return &lock.holder
    if lock.cells:
        for at in range(home_cell(), home_cell() + READER_CELLS):
            if atomic_load(cell_at(lock, at)) == this_thread():
                return cell_at(lock, at)
    return NULL


cdef word* claim_cell(RWLock* lock) noexcept:
    """NULL if none is free."""
    cdef word at, bit
    if not lock.cells and swap_if(&lock.holder, 0, this_thread()):
        return &lock.holder
    if not make_cells(lock):
        return NULL
    for at in range(home_cell(), home_cell() + READER_CELLS):
        bit = <word>1 << at % READER_CELLS
        if not atomic_load(&(<Cells*>lock.cells).used) & bit:
            set_bits(&(<Cells*>lock.cells).used, bit)
        if not atomic_load(cell_at(lock, at)) and swap_if(cell_at(lock, at), 0, this_thread()):
            return cell_at(lock, at)
    return NULL


cdef bint has_full_cell(RWLock* lock) noexcept:
    cdef word used = atomic_load(&(<Cells*>lock.cells).used) if atomic_load(&lock.cells) else 0
    while used:
        if atomic_load(cell_at(lock, low_bit(used))):
            return True
        used &= used - 1
    return False


cdef bint try_acquire(RWLock* lock, bint writing, uint32_t free_state) noexcept:
    """Take the lock if its state is `free_state` and, for a writer, it has no readers."""
    cdef word* cell
    if writing:
        if not swap_if(&lock.state, free_state, free_state | WRITING):
            return False
        if has_full_cell(lock) or not swap_if(&lock.holder, 0, this_thread() + 1):
            clear_bits(&lock.state, WRITING)
            return False
        return True
    cell = claim_cell(lock) if atomic_load(&lock.state) == free_state else NULL
    if cell != NULL and atomic_load(&lock.state) != free_state:
        atomic_store(cell, 0)
        return False
    return cell != NULL


cdef void adopt_after_fork(RWLock* lock) noexcept:
    """Forget the threads that a fork left behind."""
    cdef uint32_t state = open_state | lock.state & (WRITING | ORPHANED)
    cdef word at
    if lock.holder & ~(<word>1) != forking_thread:
        lock.holder = 0
        state |= ORPHANED if state & WRITING else 0
    if lock.cells:
        (<Cells*>lock.cells).first = NULL
        for at in range(READER_CELLS):
            if cell_at(lock, at)[0] != forking_thread:
                cell_at(lock, at)[0] = 0
    atomic_store(&lock.state, state)


cdef inline void guard_queue(RWLock* lock) noexcept:
    """A spin lock, held for a few instructions that never release the GIL."""
    while not swap_if(&lock.guard, 0, 1):
        sched_yield()
    if lock.state // FORK_STEP != open_state // FORK_STEP:
        adopt_after_fork(lock)


cdef inline void unguard_queue(RWLock* lock) noexcept:
    """The first in the queue is woken to try again, as this thread may have stood in its way."""
    cdef Waiter* first = first_waiter(lock)
    if first != NULL and not first.signalled:
        first.signalled = True
        PyThread_release_lock(first.signal)
    atomic_store(&lock.guard, 0)


cdef void wake_first(RWLock* lock) noexcept:
    guard_queue(lock)
    unguard_queue(lock)


cdef Waiter** own_link(RWLock* lock) noexcept:
    """The pointer in the queue to this thread's place, or the last pointer if it has none."""
    cdef Waiter** link = &(<Cells*>lock.cells).first
    while link[0] != NULL and link[0].thread != this_thread():
        link = &link[0].next
    return link


cdef void leave_queue(RWLock* lock, Waiter* waiter) noexcept:
    cdef Waiter** link = own_link(lock)
    if link[0] == waiter:
        link[0] = waiter.next
    if first_waiter(lock) == NULL:
        clear_bits(&lock.state, QUEUED)
    elif link == &(<Cells*>lock.cells).first:
        first_waiter(lock).first_since = seconds()


cdef int wait_in_queue(RWLock* lock, bint writing) except -1:
    # Not on the stack, which is gone if the interpreter's exit ends this thread.
    cdef Waiter* waiter = <Waiter*>(malloc(sizeof(Waiter)) if make_cells(lock) else NULL)
    cdef bint taken, woken = False
    if waiter != NULL:
        waiter[0] = Waiter(NULL, this_thread(), PyThread_allocate_lock(), False, seconds())
    if waiter == NULL or waiter.signal == NULL:
        free(waiter)
        raise MemoryError
    PyThread_acquire_lock(waiter.signal, NOWAIT_LOCK)
    try:
        while True:
            guard_queue(lock)
            own_link(lock)[0] = waiter
            set_bits(&lock.state, QUEUED)
            waiter.signalled &= not woken
            taken = first_waiter(lock) == waiter and try_acquire(lock, writing, open_state | QUEUED)
            atomic_store(&lock.guard, 0)
            if taken:
                return 0
            if lock.state & ORPHANED:
                raise RuntimeError(
                    "another thread was changing this object when the process forked")
            if sys.is_finalizing():
                raise RuntimeError("another thread was using this object when the program ended")
            with nogil:
                woken = PyThread_acquire_lock_timed(waiter.signal, 20000, 1) == 1
            check_signals()
    finally:
        guard_queue(lock)
        leave_queue(lock, waiter)
        unguard_queue(lock)
        PyThread_free_lock(waiter.signal)
        free(waiter)


cdef int acquire_slowly(RWLock* lock, bint writing) except -1:
    cdef bint taken, reading, own
    if try_acquire(lock, writing, open_state):
        return 0
    guard_queue(lock)
    reading = own_cell(lock) != NULL
    own = reading or lock.holder == this_thread() + 1 or (lock.cells and own_link(lock)[0] != NULL)
    if own:
        taken = reading and not writing and claim_cell(lock) != NULL
    elif first_waiter(lock) == NULL:
        taken = try_acquire(lock, writing, open_state)
    else:
        taken = seconds() - first_waiter(lock).first_since < PASSING_SECONDS and try_acquire(
            lock, writing, open_state | QUEUED)
    unguard_queue(lock)
    if taken:
        return 0
    if own:
        raise RuntimeError("a signal handler or a finalizer used this object within another call: "
                           "it cannot be used from inside one of its own calls")
    return wait_in_queue(lock, writing)


cdef void downgrade(RWLock* lock) noexcept:
    """Turn this thread's hold for writing into one for reading, with no writer in between."""
    atomic_store(&lock.holder, this_thread())
    clear_bits(&lock.state, WRITING)
    if atomic_load(&lock.state) & QUEUED:
        wake_first(lock)


@cython.final
cdef class ReadLock:
    """The shared side of a Lock."""

    cdef RWLock lock

    def __dealloc__(self):
        close_lock(&self.lock)

    def call(self, function, tuple arguments not None):
        acquire_read(&self.lock)
        try:
            return function(*arguments)
        finally:
            release(&self.lock)


@cython.final
cdef class Lock:
    """The lock of an object whose state is in Python: `lock.call`, or `lock.reading.call`.

    It is no context manager, since on Python 3.14 Ctrl-C can make `with` skip its exit.
    """

    cdef readonly ReadLock reading

    def __cinit__(self):
        self.reading = ReadLock()

    def call(self, function, tuple arguments not None):
        acquire_write(&self.reading.lock)
        try:
            return function(*arguments)
        finally:
            release(&self.reading.lock)
