# What the kernels call while they run a batch of point queries: memory for hits, and pauses.
#
# A worker pauses after every STEPS_PER_PAUSE steps. There it answers signals, adds its hits to the
# count that all workers share, and learns whether to stop. A search of a few queries starts with
# the GIL, since most are over in microseconds, and gives it up at its first pause.

cdef enum:
    # A range query keeps this many hits, and more for each query done, without knowing their total.
    UNCOUNTED_HITS = 4194304
    UNCOUNTED_PER_QUERY = 1024
    # Past max_hits a search goes on for some milliseconds, in case it can tell the exact total.
    PAUSES_PAST_LIMIT = 64

cdef extern from "Python.h" nogil:
    ctypedef struct PyThreadState
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState*)

cdef struct Progress:  # Shared by the workers, so used only through fetch_add.
    Py_ssize_t hits
    Py_ssize_t queries
    Py_ssize_t pauses_past_limit
    Py_ssize_t stop

cdef struct QueryRun:
    Job job  # First, so that a callback can cast its job to the run.
    Kernel kernel
    HitBuffer* found  # One for each worker.
    Py_ssize_t max_hits
    bint marking  # The workers keep marks, and not hits.
    bint counted  # The total is known to be within max_hits.
    bint has_gil
    PyThreadState* thread_state  # Not NULL once a pause has given up the GIL.
    Progress progress


cdef Failure report_progress(QueryRun* run, HitBuffer* found) noexcept nogil:
    """Add a worker's latest hits to the shared count, and judge the total."""
    cdef Py_ssize_t new = found.finished_hits - found.reported_hits + (
        0 if run.marking else found.size - found.start)
    cdef Py_ssize_t hits = fetch_add(&run.progress.hits, new) + new
    cdef Py_ssize_t done = fetch_add(&run.progress.queries, found.finished_queries)
    done += found.finished_queries
    found.reported_hits += new
    found.finished_queries = 0
    if hits > run.max_hits and fetch_add(&run.progress.pauses_past_limit, 1) >= PAUSES_PAST_LIMIT:
        return TOO_MANY_HITS
    if run.job.want == COUNTS or run.counted or hits <= UNCOUNTED_HITS:
        return NO_FAILURE
    if hits > UNCOUNTED_HITS + UNCOUNTED_PER_QUERY * done or (
            <double>hits * run.job.queries.count > <double>run.max_hits * done):
        return MUST_COUNT  # The second test: at this rate, the batch will pass max_hits.
    return NO_FAILURE


cdef bint pause_search(const Job* job, HitBuffer* found) noexcept nogil:
    cdef QueryRun* run = <QueryRun*>job
    if run.has_gil:
        run.has_gil, run.thread_state = False, PyEval_SaveThread()
    if found.failure == NO_FAILURE:
        if pause_if_due() or fetch_add(&run.progress.stop, 0):
            found.failure = STOPPED
        elif job.k == 0:  # The size of the answer of `nearest` is known from the start.
            found.failure = report_progress(run, found)
    found.steps = 0 if found.failure else STEPS_PER_PAUSE
    return found.failure == NO_FAILURE


cdef bint grow_hits(const Job* job, HitBuffer* found, Py_ssize_t extra, bint keys) noexcept nogil:
    """Move the current query's hits to a larger segment. Those of earlier queries stay put."""
    cdef Py_ssize_t count = found.size - found.start
    cdef Py_ssize_t capacity = max(count + extra, 2 * found.capacity, found.first_capacity)
    cdef void** segment = <void**>allocate(CACHE_LINE + 8 * (capacity + 16) * (1 + keys))
    if segment == NULL:
        found.failure = NO_MEMORY
        return False
    cdef int64_t* ids = <int64_t*>on_cache_line(segment)
    if count:
        copy_hits(job, found, ids, found.ids + found.start, count)
        copy_hits(job, found, ids + capacity + 16, found.keys + found.start, count * keys)
    segment[0] = found.segments
    if found.start == 0 and found.segments != NULL:
        segment[0] = (<void**>found.segments)[0]
        free(found.segments)
    found.segments, found.ids, found.keys = segment, ids, <double*>ids + keys * (capacity + 16)
    found.start, found.size, found.capacity = 0, count, capacity
    return found.failure == NO_FAILURE


cdef bint make_scratch(HitBuffer* found, Py_ssize_t words) noexcept nogil:
    free(found.scratch_memory)
    found.scratch = found.scratch_memory = <word*>allocate(16 * words)
    found.scratch_capacity = 2 * words
    if found.scratch == NULL:
        found.scratch_capacity = 0
        found.failure = NO_MEMORY
    return found.scratch != NULL


cdef void* get_workspace(HitBuffer* found, size_t size) noexcept nogil:
    if found.workspace == NULL:
        found.workspace = allocate(size + CACHE_LINE)
    if found.workspace != NULL:
        return on_cache_line(found.workspace)
    found.failure = NO_MEMORY
    return NULL


cdef bint run_kernel(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef QueryRun* run = <QueryRun*>context
    run.kernel(&run.job, run.found + worker, start, stop)
    if run.found[worker].failure:
        fetch_add(&run.progress.stop, 1)
    return run.found[worker].failure == NO_FAILURE


cdef bint gather(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Copy hits from the workers' segments, in the order of the queries."""
    cdef const Job* job = &(<QueryRun*>context).job
    cdef HitBuffer* found = (<QueryRun*>context).found + worker
    cdef Py_ssize_t number, ahead, size, first
    for number in range(start, stop):
        ahead = ahead_near(number, stop)
        size = min(job.offsets[ahead + 1] - job.offsets[ahead] + 7, 64)
        prefetch_words(<word*>job.ids_at[ahead], size)
        if job.want >= DISTANCES:
            prefetch_words(<word*>job.distances_at[ahead], size)
        first = job.offsets[number]
        size = job.offsets[number + 1] - first
        if size:
            copy_hits(job, found, job.ids + first, job.ids_at[number], size)
            if job.want >= DISTANCES:
                copy_hits(job, found, job.distances + first, job.distances_at[number], size)
            if not take_steps(job, found, <size_t>size // HITS_PER_STEP):
                return False
    return True
