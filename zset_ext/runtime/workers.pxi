# Sharing a batch among threads that live for one call.
#
# The calling thread starts alone, and calls in helpers only once it has seen that enough work is
# left. It also looks for signals now and then, so that Ctrl-C stops a long batch.

cdef enum:
    MAX_WORKERS = 256

cdef double WORTH_A_THREAD = 150e-6  # Seconds of work.
cdef double SIGNAL_INTERVAL = 0.05

# Does items start to stop as the given worker. False abandons the batch.
ctypedef bint (*Task)(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil

cdef struct Team:
    Task task
    void* context
    Py_ssize_t count
    Py_ssize_t chunk
    Py_ssize_t taken
    Py_ssize_t joined


cdef int worker_limit(object workers, Py_ssize_t batch) except -1:
    """The most threads that `workers=` allows."""
    cdef Py_ssize_t limit = -1 if workers is None else whole_number(workers, "workers", -1)
    if limit == 0:
        raise ValueError("workers must be at least 1, or -1 or None for every core")
    if limit > 0 or batch < 2:
        return max(1, min(limit, batch, MAX_WORKERS))
    cdef const char* setting = getenv("OMP_NUM_THREADS")
    if workers is None and setting != NULL and atoi(setting) > 0:
        return min(atoi(setting), batch, MAX_WORKERS)
    return min(usable_cores(), batch, MAX_WORKERS)


cdef bint do_chunk(Team* team, int worker) noexcept nogil:
    cdef Py_ssize_t start = fetch_add(&team.taken, team.chunk)
    if start >= team.count:
        return False
    if not team.task(team.context, worker, start, min(start + team.chunk, team.count)):
        fetch_add(&team.taken, team.count)
    return True


cdef void* help_team(void* team) noexcept nogil:
    cdef int worker = fetch_add(&(<Team*>team).joined, 1) + 1
    while do_chunk(<Team*>team, worker):
        pass
    return NULL


cdef int share_out(Task task, void* context, Py_ssize_t count, Py_ssize_t chunk, int workers,
                   bint brief) except -1:
    """Run a task over `count` items, at most `chunk` at a time; without the GIL unless `brief`."""
    cdef Team team = Team(task, context, count, max(1, min(chunk, count // (8 * workers))), 0, 0)
    cdef pthread_t helpers[MAX_WORKERS]
    cdef int helper_count = 0
    cdef Py_ssize_t done = 0
    cdef double began, now, checked, left
    if brief:
        task(context, 0, 0, count)
        return 0
    try:
        with nogil:
            began = checked = seconds()
            while do_chunk(&team, 0):
                done += team.chunk
                now = seconds()
                if helper_count == 0 and now - began > WORTH_A_THREAD / 8:
                    left = (now - began) / done * (count - done)
                    while helper_count + 1 < min(workers, left / WORTH_A_THREAD) and (
                            pthread_create(helpers + helper_count, NULL, help_team, &team) == 0):
                        helper_count += 1
                if now - checked > SIGNAL_INTERVAL:
                    with gil:
                        PyErr_CheckSignals()
                    checked = seconds()
    finally:
        if helper_count:
            fetch_add(&team.taken, count)
            with nogil:
                while helper_count:
                    helper_count -= 1
                    pthread_join(helpers[helper_count], NULL)
    return 0
