# The readers-writer lock of every object.
#
# An object has no lock of its own: each thread that holds or awaits one has a claim in one
# process-wide queue, which the GIL guards. So a lock costs no memory and no atomic operation.
#
#   1. Claims are granted in the order made, so readers cannot starve a writer.
#   2. A brief call, which keeps the GIL throughout, may pass those that wait. They could not
#      run before it ends anyway, and it saves threads from moving in convoy.
#   3. A second claim by one thread on one object raises, as waiting would never end.
#   4. After a fork, other threads' claims lapse. An object that one was writing stays unusable.

cdef enum Access:
    READ
    WRITE

cdef enum ClaimState:
    HELD
    WAITING
    WOKEN
    ORPHANED

cdef struct Claim:
    void* target
    unsigned long thread
    Access access
    ClaimState state
    PyThread_type_lock signal

cdef Claim* claims = NULL
cdef int claim_count = 0, claim_room = 0

# An object that has put off some work, which `settle` must do before it is used: see retire.pxi.
cdef void* unsettled = NULL
cdef void (*settle)() noexcept


cdef inline int lock(object target, Access access, bint brief) except -1:
    lock_unsettled(target, access, brief)
    if unlikely(unsettled == <void*>target):
        settle()
    return 0


cdef inline int lock_unsettled(object target, Access access, bint brief) except -1:
    global claim_count
    if unlikely(claim_count != 0 or claim_room == 0):
        return queue_for_lock(<void*>target, access, brief)
    claims[0] = Claim(<void*>target, this_thread(), access, HELD, NULL)
    claim_count = 1
    return 0


cdef inline void unlock(object target) noexcept:
    global claim_count
    if claim_count == 1:
        claim_count = 0
    else:
        drop_claim(own_claim(<void*>target))


cdef int own_claim(void* target) noexcept:
    cdef int at
    for at in range(claim_count):
        if claims[at].target == target and (
                claims[at].thread == this_thread() or claims[at].state == ORPHANED):
            return at
    return -1


cdef void drop_claim(int at) noexcept:
    global claim_count
    cdef void* target = claims[at].target
    claim_count -= 1
    memmove(claims + at, claims + at + 1, (claim_count - at) * sizeof(Claim))
    for at in range(claim_count):
        if claims[at].target == target and claims[at].state == WAITING:
            claims[at].state = WOKEN
            PyThread_release_lock(claims[at].signal)


cdef bint is_blocked(int own, bint brief) noexcept:
    cdef int at
    for at in range(claim_count):
        if at != own and claims[at].target == claims[own].target and (
                claims[at].access == WRITE or claims[own].access == WRITE) and (
                claims[at].state == HELD or (at < own and not brief)):
            return True
    return False


cdef int queue_for_lock(void* target, Access access, bint brief) except -1:
    global claims, claim_count, claim_room
    cdef PyThread_type_lock signal = NULL
    cdef int own = own_claim(target)
    cdef void* grown
    if own >= 0 and claims[own].state == ORPHANED:
        raise RuntimeError("another thread was changing this object when the process forked")
    if own >= 0:
        raise RuntimeError("this object was used from inside one of its own calls, "
                           "by a signal handler or a finalizer")
    if claim_count == claim_room:
        grown = reallocate(claims, (2 * claim_room + 8) * sizeof(Claim))
        if grown == NULL:
            raise MemoryError
        claims, claim_room = <Claim*>grown, 2 * claim_room + 8
    own = claim_count
    claims[own] = Claim(target, this_thread(), access, WOKEN, NULL)
    claim_count += 1
    try:
        while is_blocked(own, brief):
            if signal == NULL:
                signal = PyThread_allocate_lock()
                if signal == NULL:
                    raise MemoryError
            PyThread_acquire_lock(signal, NOWAIT_LOCK)
            claims[own].signal = signal
            claims[own].state = WAITING
            with nogil:
                PyThread_acquire_lock_timed(signal, 50000, 1)
            PyErr_CheckSignals()
            own = own_claim(target)
        claims[own].state = HELD
    except BaseException:
        drop_claim(own_claim(target))
        raise
    finally:
        if signal != NULL:
            PyThread_free_lock(signal)
    return 0


cdef inline void forget_lock(void* target) noexcept:
    """For an object that is being freed: another may come to have its address."""
    if claim_count and own_claim(target) >= 0:
        drop_claim(own_claim(target))


def _after_fork():
    global claim_count
    cdef int at, kept = 0
    for at in range(claim_count):
        if claims[at].thread != this_thread() and claims[at].state != ORPHANED:
            if claims[at].access == READ or claims[at].state != HELD:
                continue
            claims[at].state = ORPHANED
        claims[kept] = claims[at]
        kept += 1
    claim_count = kept


os.register_at_fork(after_in_child=_after_fork)
