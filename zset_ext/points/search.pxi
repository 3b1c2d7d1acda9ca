# Running one batch of point queries: its options, its workers and their memory, and its results.

cdef enum:
    BRIEF_QUERIES = 8
    QUERY_CHUNK = 256
    STACK_HITS = 240
    STACK_WORDS = 8 * (STACK_HITS + 16)
    # A range query keeps this many hits, and 256 a query, before it stops to count them first.
    UNCOUNTED_HITS = 4194304
    SIFTED_BEFORE_REFUSAL = 2000000000


cdef bint make_room(Found* found, Py_ssize_t extra, bint keys) noexcept nogil:
    """Move the current query's hits to a larger segment. Those of earlier queries stay put."""
    cdef Py_ssize_t count = found.size - found.start
    cdef Py_ssize_t room = max(count + extra, 2 * found.room, found.first_room)
    cdef void** segment
    found.allowance -= found.start
    if count + extra > found.allowance:
        found.trouble = TOO_MANY_HITS
        return False
    segment = <void**>allocate(CACHE_LINE + 8 * (room + 16) * (1 + keys))
    if segment == NULL:
        found.trouble = NO_MEMORY
        return False
    cdef int64_t* ids = <int64_t*>on_cache_line(segment)
    if count:
        memcpy(ids, found.ids + found.start, 8 * count)
        memcpy(ids + room + 16, found.keys + found.start, 8 * count * keys)
    segment[0] = found.segments
    if found.start == 0 and found.segments != NULL:
        segment[0] = (<void**>found.segments)[0]
        free(found.segments)
    found.segments, found.ids, found.keys = segment, ids, <double*>ids + keys * (room + 16)
    found.start, found.size, found.room = 0, count, room
    return True


cdef bint make_scratch(Found* found, Py_ssize_t words) noexcept nogil:
    free(found.scratch_memory)
    found.scratch = found.scratch_memory = <word*>allocate(16 * words)
    found.scratch_room = 2 * words
    if found.scratch == NULL:
        found.scratch_room = 0
        found.trouble = NO_MEMORY
    return found.scratch != NULL


cdef struct Crew:
    Job job
    Kernel kernel
    Found* found  # One for each worker.


cdef bint run_kernel(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Crew* crew = <Crew*>context
    crew.kernel(&crew.job, crew.found + worker, start, stop)
    return crew.found[worker].trouble == NO_TROUBLE


cdef bint gather(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Copy hits from the workers' segments, in the order of the queries."""
    cdef const Job* job = &(<Crew*>context).job
    cdef Py_ssize_t number, ahead, size
    for number in range(start, stop):
        ahead = min(number + 8, stop - 1)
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
    cdef Crew crew
    cdef Found lone_worker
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
        if self.crew.found != NULL:
            self.free_hits()
        if self.crew.found != &self.lone_worker:
            free(self.crew.found)
        if self.subset.root != NULL:
            free_blocks(&self.subset)

    cdef void free_hits(self) noexcept:
        cdef int worker
        for worker in range(self.workers):
            free_chain(self.crew.found[worker].segments)
            free(self.crew.found[worker].scratch_memory)
        memset(self.crew.found, 0, self.workers * sizeof(Found))

    cdef int set_reach(self, object reach, str name) except -1:
        """A radius, or one for each query."""
        cdef cnp.ndarray radii
        self.crew.job.reach = &self.one_reach
        if not is_batch(reach):
            self.one_reach = to_float(reach, name, -1, DOWN)
            if not self.one_reach >= 0:
                refuse_float(name, -1, self.one_reach, "is negative")
            return 0
        self.reach = radii = to_floats(reach, name, DOWN).copy()
        if radii.ndim != 1 or radii.shape[0] != self.count:
            raise ValueError(f"{name} must be one number, or one for each of the {self.count} "
                             f"queries, not of shape {self.reach.shape}")
        check_range(radii, name, 0, INFINITY, "is negative")
        self.crew.job.reach, self.crew.job.reach_step = <double*>words_of(radii), 1
        return 0

    cdef int set_filters(self, object exclude, object among) except -1:
        if among is not None:
            self.among = to_ids(among, "among", False)
            self.brief &= len(self.among) <= BRIEF
        if exclude is None:
            return 0
        if not is_batch(exclude):
            exclude = [exclude] * self.count
        exclude = list_or_array(exclude, "exclude")
        if self.single and not (len(exclude) and is_batch(exclude[0])):
            exclude = [exclude]
        if len(exclude) != self.count:
            raise ValueError(f"exclude must have an id, or a row of ids, for each of the "
                             f"{self.count} queries, not {len(exclude)}")
        self.crew.job.excluded = 1
        if isinstance(exclude, ndarray) and exclude.ndim == 2:
            self.crew.job.excluded, exclude = exclude.shape[1], exclude.ravel()
        elif self.count and is_batch(exclude[0]):
            rows = [list(list_or_array(row, "exclude")) for row in exclude]
            self.crew.job.excluded = longest = max([len(row) for row in rows])
            exclude = [id for row in rows for id in row + [None] * (longest - len(row))]
        self.exclude = to_ids(exclude, "exclude", False, max(self.crew.job.excluded, 1))
        return 0

    cdef Trouble run(self, Kernel kernel, Want want, Py_ssize_t allowance) except *:
        cdef Trouble trouble = NO_TROUBLE
        cdef Found* found
        cdef int worker
        self.free_hits()
        self.crew.kernel, self.crew.job.want = kernel, want
        for worker in range(self.workers):
            self.crew.found[worker].allowance = allowance
            if kernel == kernels.ranges and self.crew.job.offsets == NULL:
                self.crew.found[worker].first_room = min(40 * self.count, allowance) + 72
        if self.brief and self.stack != NULL:
            found = self.crew.found
            found.ids, found.keys = <int64_t*>self.stack, <double*>self.stack + STACK_HITS + 16
            found.scratch = self.stack + 2 * (STACK_HITS + 16)
            found.room, found.scratch_room = STACK_HITS, 6 * (STACK_HITS + 16)
        share_out(run_kernel, &self.crew, self.count, QUERY_CHUNK, self.workers, self.brief)
        for worker in range(self.workers):
            if self.crew.found[worker].trouble == NO_MEMORY:
                raise MemoryError
            trouble = max(trouble, self.crew.found[worker].trouble)
        return trouble

    # Each of these returns False if it gave up on `among` as a filter.

    cdef bint find_nearest(self, bint flat) except -1:
        cdef cnp.npy_intp[2] shape = [self.count, self.crew.job.k]
        cdef int axes = 2 - self.single - flat
        if self.count and self.crew.job.k > self.max_hits // self.count:
            refuse_hits(<object>self.count * self.crew.job.k, self.max_hits)
        self.ids = new_array(axes, shape + <int>self.single, cnp.NPY_INT64)
        self.distances = new_array(axes, shape + <int>self.single, cnp.NPY_FLOAT64)
        self.point_at_results()
        return self.crew.job.k == 0 or (
            self.run(kernels.nearest, RANKED, PY_SSIZE_T_MAX) == NO_TROUBLE)

    cdef bint find_counts(self) except -1:
        self.offsets = new_vector(self.count, cnp.NPY_INT64)
        self.crew.job.counts = <int64_t*>words_of(self.offsets)
        return self.run(kernels.ranges, COUNTS, 0) == NO_TROUBLE

    cdef bint find_hits(self, Want want) except -1:
        """Collect hits in one traversal or, if they are many, count them and then collect."""
        cdef Job* job = &self.crew.job
        cdef Scratch places = scratch(2 * self.count)
        cdef Py_ssize_t total, allowance = UNCOUNTED_HITS + 256 * self.count
        cdef Trouble trouble
        self.offsets = new_vector(self.count + 1, cnp.NPY_INT64)
        job.counts, job.offsets = <int64_t*>words_of(self.offsets) + 1, NULL
        job.ids_at, job.distances_at = <int64_t**>places.words, <double**>places.words + self.count
        trouble = self.run(kernels.ranges, want, min(allowance, self.max_hits) + 2 * LEAF_SLOTS)
        if trouble == TOO_MUCH_SIFTING or (trouble == TOO_MANY_HITS and not self.count_first()):
            return False
        total = accumulate(job.counts - 1, self.count)
        if total > self.max_hits:
            refuse_hits(total, self.max_hits)
        self.ids = new_vector(total, cnp.NPY_INT64)
        self.distances = new_vector(total, cnp.NPY_FLOAT64) if want >= DISTANCES else None
        self.point_at_results()
        job.offsets = job.counts - 1
        if trouble == TOO_MANY_HITS:
            return self.run(kernels.ranges, want, PY_SSIZE_T_MAX) == NO_TROUBLE
        share_out(gather, &self.crew, self.count, 4 * QUERY_CHUNK, self.workers, self.brief)
        return True

    cdef bint count_first(self) except -1:
        cdef Job* job = &self.crew.job
        if job.among == NULL:  # Then all that is sifted is a hit, and a hopeless count can stop.
            job.max_sifted = max(self.max_hits, SIFTED_BEFORE_REFUSAL // self.workers)
        if self.run(kernels.ranges, COUNTS, 0) == NO_TROUBLE:
            return True
        if job.among == NULL:
            refuse_hits(job.max_sifted, self.max_hits, "over ")
        return False

    cdef void point_at_results(self) noexcept:
        self.crew.job.ids = <int64_t*>words_of(self.ids)
        if self.distances is not None:
            self.crew.job.distances = <double*>words_of(self.distances)


cdef Search new_search(Batch queries, bint single, object workers, object max_hits,
                       Py_ssize_t unlisted=0):
    """`unlisted` is a number of queries that the kernel takes from the list itself."""
    cdef Search search = Search.__new__(Search)
    cdef Job* job = &search.crew.job
    search.queries, search.count, search.single = queries, queries.rows.count + unlisted, single
    search.brief = search.count <= BRIEF_QUERIES
    search.max_hits = whole_number(max_hits, "max_hits", 0)
    search.workers = worker_limit(workers, 1 if search.brief else search.count)
    search.crew.found = &search.lone_worker
    if search.workers > 1:
        search.crew.found = <Found*>allocate_zeros(search.workers * sizeof(Found))
        if search.crew.found == NULL:
            raise MemoryError
    job.max_sifted = PY_SSIZE_T_MAX
    job.make_room, job.make_scratch, job.sort_pairs = make_room, make_scratch, sort_pairs
    return search
