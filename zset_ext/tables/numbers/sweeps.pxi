# Counts, sums and ids for a batch of ranges of numbers, among the entries that match.

cdef struct SweepJob:
    Sweep walk  # What the ranges' sweeps share.
    const Window* windows
    word* results  # A count or a sum for each range; or all their ids, if there are offsets.
    const int64_t* offsets
    Py_ssize_t overflows


cdef bint sweep_windows(void* context, int worker, Py_ssize_t start,
                        Py_ssize_t stop) noexcept nogil:
    cdef SweepJob* job = <SweepJob*>context
    cdef Sweep walk = job.walk
    cdef Py_ssize_t number
    cdef Failure failure
    for number in range(start, stop):
        walk.number, walk.start, walk.skip = number, job.windows[number].start, job.walk.skip
        walk.stop = walk.start + job.windows[number].count
        if job.offsets != NULL:
            walk.target = job.results + job.offsets[number]
            walk.limit = job.offsets[number + 1] - job.offsets[number]
        failure = kernels.sweep(&walk)
        if failure:
            fetch_add(&job.overflows, failure == SUM_OVERFLOW)
            return False
        if job.offsets == NULL:
            job.results[number] = walk.sum if walk.summand.column else walk.found
    return True


cdef SweepJob new_sweep_job(const List* items, Conditions conditions, Scratch windows) except *:
    cdef Where where = Where(NULL, 0)
    if conditions is not None:
        conditions.bind()
        where = conditions.all()
    return SweepJob(new_sweep(items, where), <Window*>windows.words, NULL, NULL, 0)


cdef int run_sweeps(SweepJob* job, word* results, Py_ssize_t count, int workers) except -1:
    job.results = results
    share_out(sweep_windows, job, count, 1024, workers, count <= 1)
    raise_interruption()
    return refuse_overflow() if job.overflows else 0


cdef tuple list_matches(SweepJob job, Py_ssize_t count, Paging paging, int workers,
                        Py_ssize_t max_hits):
    """The numbers of the ids on each range's page, and the offsets of the ranges among them."""
    cdef cnp.ndarray offsets = new_vector(count + 1, cnp.NPY_INT64)
    cdef int64_t* ends = <int64_t*>words_of(offsets)
    cdef Py_ssize_t number, total
    job.walk.reverse = paging.reverse
    job.walk.limit = paging.offset + min(paging.limit, PY_SSIZE_T_MAX - paging.offset)
    run_sweeps(&job, <word*>ends + 1, count, workers)
    for number in range(count):
        checkpoint(number)
        ends[number + 1] = page_of(Window(0, ends[number + 1]), paging).count
    total = accumulate(ends, count)
    if total > max_hits:
        refuse_hits(total, max_hits)
    numbers = new_vector(total, cnp.NPY_INT64)
    job.offsets, job.walk.skip, job.walk.first, job.walk.columns = ends, paging.offset, ID, 1
    run_sweeps(&job, words_of(numbers), count, workers)
    return numbers, offsets
