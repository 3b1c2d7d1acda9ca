# Running one batch of point queries: its options, its workers and their memory, and its results.

cdef enum:
    BRIEF_QUERIES = 8
    QUERY_CHUNK = 256
    STACK_HITS = 240
    STACK_WORDS = 8 * (STACK_HITS + 16)
    # A range query keeps this many hits, and 256 a query, before it stops to count them first.
    UNCOUNTED_HITS = 4194304
    SIFTED_BEFORE_REFUSAL = 2000000000


cdef bint make_room(HitBuffer* found, Py_ssize_t extra, bint keys) noexcept nogil:
    """Move the current query's hits to a larger segment. Those of earlier queries stay put."""
    cdef Py_ssize_t count = found.size - found.start
    cdef Py_ssize_t capacity = max(count + extra, 2 * found.capacity, found.first_capacity)
    cdef void** segment
    found.allowance -= found.start
    if count + extra > found.allowance:
        found.failure = TOO_MANY_HITS
        return False
    segment = <void**>allocate(CACHE_LINE + 8 * (capacity + 16) * (1 + keys))
    if segment == NULL:
        found.failure = NO_MEMORY
        return False
    cdef int64_t* ids = <int64_t*>on_cache_line(segment)
    if count:
        memcpy(ids, found.ids + found.start, 8 * count)
        memcpy(ids + capacity + 16, found.keys + found.start, 8 * count * keys)
    segment[0] = found.segments
    if found.start == 0 and found.segments != NULL:
        segment[0] = (<void**>found.segments)[0]
        free(found.segments)
    found.segments, found.ids, found.keys = segment, ids, <double*>ids + keys * (capacity + 16)
    found.start, found.size, found.capacity = 0, count, capacity
    return True


cdef bint make_scratch(HitBuffer* found, Py_ssize_t words) noexcept nogil:
    free(found.scratch_memory)
    found.scratch = found.scratch_memory = <word*>allocate(16 * words)
    found.scratch_capacity = 2 * words
    if found.scratch == NULL:
        found.scratch_capacity = 0
        found.failure = NO_MEMORY
    return found.scratch != NULL


cdef struct QueryRun:
    Job job
    Kernel kernel
    HitBuffer* found  # One for each worker.


cdef bint run_kernel(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef QueryRun* run = <QueryRun*>context
    run.kernel(&run.job, run.found + worker, start, stop)
    return run.found[worker].failure == NO_FAILURE


cdef bint gather(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Copy hits from the workers' segments, in the order of the queries."""
    cdef const Job* job = &(<QueryRun*>context).job
    cdef Py_ssize_t number, ahead, size
    for number in range(start, stop):
        ahead = ahead_near(number, stop)
        size = min(job.offsets[ahead + 1] - job.offsets[ahead] + 7, 64)
        prefetch_words(<word*>job.ids_at[ahead], size)
        if job.want >= DISTANCES:
            prefetch_words(<word*>job.distances_at[ahead], size)
        size = 8 * (job.offsets[number + 1] - job.offsets[number])
        if size:
            memcpy(job.ids + job.offsets[number], job.ids_at[number], size)
            if job.want >= DISTANCES:
                memcpy(job.distances + job.offsets[number], job.distances_at[number], size)
    return True


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(4)
cdef class Search:
    cdef QueryRun run
    cdef HitBuffer lone_worker
    cdef word* stack  # STACK_WORDS that the caller may lend, so that one query needs no malloc.
    cdef Batch queries
    cdef Py_ssize_t count
    cdef Py_ssize_t max_hits
    cdef int workers
    cdef bint single  # One query, whose results drop their first axis.
    cdef bint brief
    cdef double one_reach
    cdef List subset  # The points of `among`, where searching those alone is quicker.
    cdef object reach, exclude, among
    cdef cnp.ndarray ids, distances, offsets

    def __dealloc__(self):
        if self.run.found != NULL:
            self.free_hits()
        if self.run.found != &self.lone_worker:
            free(self.run.found)
        if self.subset.root != NULL:
            free_blocks(&self.subset)

    cdef void free_hits(self) noexcept:
        cdef int worker
        for worker in range(self.workers):
            free_chain(self.run.found[worker].segments)
            free(self.run.found[worker].scratch_memory)
        memset(self.run.found, 0, self.workers * sizeof(HitBuffer))

    cdef int set_reach(self, object reach, str name) except -1:
        """A radius, or one for each query."""
        if is_batch(reach):
            self.reach = to_radii(reach, name, self.count)
            self.run.job.reach, self.run.job.reach_step = <double*>words_of(self.reach), 1
        else:
            self.one_reach, self.run.job.reach = to_radius(reach, name), &self.one_reach
        return 0

    cdef int set_filters(self, object exclude, object among) except -1:
        if among is not None:
            self.among = to_ids(among, "among", False)
            self.brief &= len(self.among) <= BRIEF
        if exclude is not None:
            self.exclude, self.run.job.excluded = to_excluded(exclude, self.count, self.single)
        return 0

    cdef Failure execute(self, Kernel kernel, Want want, Py_ssize_t allowance) except *:
        cdef Failure failure = NO_FAILURE
        cdef HitBuffer* found
        cdef int worker
        self.free_hits()
        self.run.kernel, self.run.job.want = kernel, want
        for worker in range(self.workers):
            self.run.found[worker].allowance = allowance
            if kernel == kernels.ranges and self.run.job.offsets == NULL:
                self.run.found[worker].first_capacity = min(40 * self.count, allowance) + 72
        if self.brief and self.stack != NULL:
            found = self.run.found
            found.ids, found.keys = <int64_t*>self.stack, <double*>self.stack + STACK_HITS + 16
            found.scratch = self.stack + 2 * (STACK_HITS + 16)
            found.capacity, found.scratch_capacity = STACK_HITS, 6 * (STACK_HITS + 16)
        share_out(run_kernel, &self.run, self.count, QUERY_CHUNK, self.workers, self.brief)
        for worker in range(self.workers):
            if self.run.found[worker].failure == NO_MEMORY:
                raise MemoryError
            failure = max(failure, self.run.found[worker].failure)
        return failure

    # Each of these returns False if it gave up on `among` as a filter.

    cdef bint find_nearest(self, bint flat) except -1:
        cdef cnp.npy_intp[2] shape = [self.count, self.run.job.k]
        cdef int axes = 2 - self.single - flat
        if self.count and self.run.job.k > self.max_hits // self.count:
            refuse_hits(<object>self.count * self.run.job.k, self.max_hits)
        self.ids = new_array(axes, shape + <int>self.single, cnp.NPY_INT64)
        self.distances = new_array(axes, shape + <int>self.single, cnp.NPY_FLOAT64)
        self.point_at_results()
        return self.run.job.k == 0 or (
            self.execute(kernels.nearest, RANKED, PY_SSIZE_T_MAX) == NO_FAILURE)

    cdef bint find_counts(self) except -1:
        self.offsets = new_vector(self.count, cnp.NPY_INT64)
        self.run.job.counts = <int64_t*>words_of(self.offsets)
        return self.execute(kernels.ranges, COUNTS, 0) == NO_FAILURE

    cdef bint find_hits(self, Want want) except -1:
        """Collect hits in one traversal or, if they are many, count them and then collect."""
        cdef Job* job = &self.run.job
        cdef Scratch places = scratch(2 * self.count)
        cdef Py_ssize_t total, allowance = UNCOUNTED_HITS + 256 * self.count
        cdef Failure failure
        self.offsets = new_vector(self.count + 1, cnp.NPY_INT64)
        job.counts, job.offsets = <int64_t*>words_of(self.offsets) + 1, NULL
        job.ids_at, job.distances_at = <int64_t**>places.words, <double**>places.words + self.count
        failure = self.execute(kernels.ranges, want, min(allowance, self.max_hits) + 2 * LEAF_SLOTS)
        if failure == TOO_MUCH_SIFTING or (failure == TOO_MANY_HITS and not self.count_first()):
            return False
        total = accumulate(job.counts - 1, self.count)
        if total > self.max_hits:
            refuse_hits(total, self.max_hits)
        self.ids = new_vector(total, cnp.NPY_INT64)
        self.distances = new_vector(total, cnp.NPY_FLOAT64) if want >= DISTANCES else None
        self.point_at_results()
        job.offsets = job.counts - 1
        if failure == TOO_MANY_HITS:
            return self.execute(kernels.ranges, want, PY_SSIZE_T_MAX) == NO_FAILURE
        share_out(gather, &self.run, self.count, 4 * QUERY_CHUNK, self.workers, self.brief)
        return True

    cdef bint count_first(self) except -1:
        cdef Job* job = &self.run.job
        if job.among == NULL:  # Then all that is sifted is a hit, and a hopeless count can stop.
            job.max_sifted = max(self.max_hits, SIFTED_BEFORE_REFUSAL // self.workers)
        if self.execute(kernels.ranges, COUNTS, 0) == NO_FAILURE:
            return True
        if job.among == NULL:
            refuse_hits(job.max_sifted, self.max_hits, "over ")
        return False

    cdef void point_at_results(self) noexcept:
        self.run.job.ids = <int64_t*>words_of(self.ids)
        if self.distances is not None:
            self.run.job.distances = <double*>words_of(self.distances)


cdef Search new_search(Batch queries, bint single, object workers, object max_hits,
                       Py_ssize_t unlisted=0):
    """`unlisted` is a number of queries that the kernel takes from the list itself."""
    cdef Search search = Search.__new__(Search)
    cdef Job* job = &search.run.job
    search.queries, search.count, search.single = queries, queries.rows.count + unlisted, single
    search.brief = search.count <= BRIEF_QUERIES
    search.max_hits = hit_limit(max_hits)
    search.workers = worker_limit(workers, 1 if search.brief else search.count)
    search.run.found = &search.lone_worker
    if search.workers > 1:
        search.run.found = <HitBuffer*>allocate_zeros(search.workers * sizeof(HitBuffer))
        if search.run.found == NULL:
            raise MemoryError
    job.max_sifted = PY_SSIZE_T_MAX
    job.make_room, job.make_scratch, job.sort_pairs = make_room, make_scratch, sort_pairs
    return search
