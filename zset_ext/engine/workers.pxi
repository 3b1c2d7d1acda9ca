# Sharing a batch among threads that live for one call.
#
# Where the cost of an item is unknown, the calling thread starts alone, and calls in helpers only
# once it has seen that enough work is left. It answers signals between chunks and while it waits
# for them, so that Ctrl-C stops a batch.

cdef enum:
    MAX_WORKERS = 256

cdef double WORTH_A_THREAD = 150e-6  # Seconds of work.

cdef struct Team:
    Task task
    void* context
    Py_ssize_t count
    Py_ssize_t chunk
    Py_ssize_t largest_chunk  # Chunks grow toward this while the work is too little to share.
    Py_ssize_t taken
    Py_ssize_t joined
    Py_ssize_t running  # The threads at work, with the leader.
    PyThread_type_lock finished  # Held until a helper is the last thread to finish.
    Py_ssize_t* stop  # If not NULL, raised on an interruption, for tasks whose chunks are long.
    bint heavy  # Each chunk is worth a thread.
    bint must_finish  # An interruption waits until the batch is done.


cdef bint do_chunk(Team* team, int worker) noexcept nogil:
    cdef Py_ssize_t start = fetch_add(&team.taken, team.chunk)
    if start >= team.count:
        return False
    if not team.task(team.context, worker, start, min(start + team.chunk, team.count)):
        fetch_add(&team.taken, team.count)
    return True


cdef void* help_team(void* shared) noexcept nogil:
    cdef Team* team = <Team*>shared
    cdef int worker = fetch_add(&team.joined, 1) + 1
    while do_chunk(team, worker):
        pass
    if fetch_add(&team.running, -1) == 1:
        PyThread_release_lock(team.finished)
    return NULL


cdef void wait_for_helpers(Team* team) noexcept nogil:
    cdef bint done = fetch_add(&team.running, -1) == 1
    while not done:
        if pause_if_due() and team.stop != NULL:
            fetch_add(team.stop, 1)
        done = PyThread_acquire_lock_timed(team.finished, 5000, 0)


cdef int call_helpers(Team* team, pthread_t* helpers, int wanted) noexcept nogil:
    """Returns how many could be started."""
    cdef int count
    for count in range(wanted):
        fetch_add(&team.running, 1)
        if pthread_create(helpers + count, NULL, help_team, team):
            fetch_add(&team.running, -1)
            return count
    return max(wanted, 0)


cdef void lead_team(Team* team, int workers) noexcept nogil:
    """Helpers use this thread's stack, so it returns, and may take the GIL, only after them."""
    cdef pthread_t helpers[MAX_WORKERS]
    cdef int helper_count = call_helpers(team, helpers, workers - 1 if team.heavy else 0)
    cdef Py_ssize_t done = 0
    cdef double left, spent, began = seconds()
    while do_chunk(team, 0) and not (pause_if_due() and not team.must_finish):
        done += team.chunk
        if helper_count or workers == 1:
            continue
        spent = seconds() - began
        left = spent / done * (team.count - done)
        if left < WORTH_A_THREAD:
            team.chunk = min(4 * team.chunk, team.largest_chunk)
        elif spent > WORTH_A_THREAD / 8:
            helper_count = call_helpers(team, helpers, <int>min(workers - 1, left / WORTH_A_THREAD))
    fetch_add(&team.taken, team.count)
    wait_for_helpers(team)
    while helper_count:
        helper_count -= 1
        pthread_join(helpers[helper_count], NULL)


cdef int run_team(Team* team, int workers) except -1:
    if workers > 1:
        team.finished = PyThread_allocate_lock()
    if team.finished != NULL:
        PyThread_acquire_lock(team.finished, NOWAIT_LOCK)
    with nogil:
        lead_team(team, workers if team.finished != NULL else 1)
    if team.finished != NULL:
        PyThread_free_lock(team.finished)
    return 0 if team.must_finish else raise_interruption()


cdef int share_out(Task task, void* context, Py_ssize_t count, Py_ssize_t chunk, int workers,
                   bint brief, Py_ssize_t* stop=NULL) except -1:
    """Run a task over `count` items, at most `chunk` at a time; without the GIL unless `brief`."""
    if brief:
        task(context, 0, 0, count)
        return 0
    cdef Py_ssize_t first = chunk if workers == 1 else max(1, min(chunk, count // (8 * workers)))
    cdef Team team = Team(task, context, count, first, chunk, 0, 0, 1, NULL, stop, False, False)
    return run_team(&team, workers)
