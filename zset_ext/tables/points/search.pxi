# Running one batch of point queries: its options, its passes, and its results.

cdef enum:
    BRIEF_QUERIES = 8  # Up to this many run in the calling thread, and start with the GIL.
    QUERY_CHUNK = 256
    STACK_HITS = 240
    STACK_WORDS = 8 * (STACK_HITS + 16)


cdef int aim_at_points(const Space* space, const List* points, Rows* queries) except -1:
    """Give each query that lies outside the points' box the head of the nearest place in it.

    A search for the nearest starts from the leaf that the query's head leads to.
    """
    cdef word box[MAX_AXES][2]
    cdef word place[MAX_WIDTH + MAX_AXES]
    cdef word* query
    cdef Py_ssize_t row
    cdef int axis
    for axis in range(space.axes):
        extremes_of(points.order, points.root, VALUES + axis, box[axis])
    for row in range(queries.count):
        checkpoint(row)
        query = queries.data + row * queries.width
        for axis in range(space.axes):
            place[VALUES + axis] = bits_of(min(max(float_of(query[VALUES + axis]),
                                                   float_of(box[axis][0])), float_of(box[axis][1])))
        if memcmp(place + VALUES, query + VALUES, 8 * space.axes):
            kernels.place(space, place, 1, MAX_WIDTH)
            query[HEAD] = place[HEAD]
    return 0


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
    cdef int workers
    cdef bint single  # One query, whose results drop their first axis.
    cdef bint brief
    cdef double one_reach
    cdef List subset  # The points of `among` or `where`, if searching those alone is quicker.
    cdef Conditions conditions
    cdef Attribute summed
    cdef Exclusions exclude
    cdef object reach, among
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
            free(self.run.found[worker].workspace)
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
        if exclude is not None:
            self.exclude = to_exclusions(exclude, self.count, self.single)
        return 0

    cdef int index_subset(self, ArrayTable table, cnp.ndarray numbers) except -1:
        """Search only the points that have these distinct numbers, in a list of their own."""
        cdef Batch entries = table._entries_of(words_of(numbers), len(numbers))
        fetch_attributes(table, entries, attribute_columns(&table.order))
        self.subset = sorted_list(&table.items, entries, True)
        self.run.job.points = &self.subset
        return 0

    cdef int attach_attributes(self, ArrayTable table) except -1:
        """Under the lock: give the job its conditions, and what it is to add up."""
        cdef Job* job = &self.run.job
        if self.conditions is not None:
            self.conditions.bind()
            job.where, job.attribute_columns = self.conditions.all(), self.conditions.columns
            job.filtered = True
        if self.summed is not None:
            job.summand = summand_of(&table.items, self.summed)
            job.attribute_columns |= 1u << self.summed.column
        return 0

    cdef int index_matches(self, ArrayTable table) except -1:
        """If it pays, search only the points that meet the shared conditions, in their own list."""
        cdef Job* job = &self.run.job
        cdef Where shared = Where(job.where.conditions, self.conditions.shared)
        cdef Survey survey = survey_matches(&table.items, shared)
        # Indexing a point costs about what a query loses on 8 points that do not match. Where
        # matches are patchy, a query for the nearest also loses its place in a group.
        cdef double lost = (job.k + 8) * (1 - survey.share) / max(survey.share, 1e-9)
        if 8 * survey.share * table.items.size > self.count * (
                lost + 128 * (survey.patchy and job.k > 0)):
            return 0
        load_subset(&self.subset, &table.items, matching_entries(
            &table.items, shared, most_matches(&table.items, survey)))
        if survey.patchy and job.k and job.space.holds == POINTS and self.subset.root.level:
            aim_at_points(job.space, &self.subset, &job.queries)
        job.points = &self.subset
        job.where = Where(job.where.conditions + shared.count, job.where.count - shared.count)
        job.filtered = job.where.count or self.exclude is not None
        if not job.where.count and self.summed is None:
            job.attribute_columns = 0
        return 0

    cdef int for_all_queries(self, Task task, Py_ssize_t chunk) except -1:
        self.run.has_gil, self.run.thread_state = self.brief, NULL
        share_out(task, &self.run, self.count, chunk, self.workers, self.brief,
                  &self.run.progress.stop)
        if self.run.thread_state == NULL:
            return 0
        PyEval_RestoreThread(self.run.thread_state)
        return raise_interruption()

    cdef Failure execute(self, Kernel kernel, Want want) except *:
        """Run all the queries once."""
        cdef HitBuffer* found
        cdef int worker
        self.free_hits()
        self.run.kernel, self.run.job.want, self.run.progress = kernel, want, Progress(0, 0, 0, 0)
        for worker in range(self.workers):
            self.run.found[worker].steps = STEPS_PER_PAUSE
            if kernel == kernels.ranges and self.run.job.offsets == NULL:
                self.run.found[worker].first_capacity = min((8 if self.run.marking else 40)
                                                            * self.count, self.run.max_hits) + 72
        if self.brief and self.stack != NULL:
            found = self.run.found
            found.ids, found.keys = <int64_t*>self.stack, <double*>self.stack + STACK_HITS + 16
            found.scratch = self.stack + 2 * (STACK_HITS + 16)
            found.capacity, found.scratch_capacity = STACK_HITS, 6 * (STACK_HITS + 16)
        return self.run_pass()

    cdef Failure run_pass(self) except *:
        cdef Failure failure = NO_FAILURE
        cdef int worker
        self.for_all_queries(run_kernel, QUERY_CHUNK)
        for worker in range(self.workers):
            failure = max(failure, self.run.found[worker].failure)
        if failure == NO_MEMORY:
            raise MemoryError
        if failure == SUM_OVERFLOW:
            refuse_overflow()
        if failure == TOO_MANY_HITS:
            refuse_hits(self.run.progress.hits, self.run.max_hits, "at least ")
        return failure

    # Each of these returns False if filtering proved slower than indexing the points that pass.

    cdef bint find_nearest(self, bint flat) except -1:
        cdef cnp.npy_intp[2] shape = [self.count, self.run.job.k]
        cdef int axes = 2 - self.single - flat
        if self.count and self.run.job.k > self.run.max_hits // self.count:
            refuse_hits(<object>self.count * self.run.job.k, self.run.max_hits)
        self.ids = new_array(axes, shape + <int>self.single, cnp.NPY_INT64)
        self.distances = new_array(axes, shape + <int>self.single, cnp.NPY_FLOAT64)
        self.point_at_results()
        return self.run.job.k == 0 or (
            self.execute(kernels.nearest, RANKED) == NO_FAILURE)

    cdef bint find_counts(self) except -1:
        self.offsets = new_vector(self.count, cnp.NPY_INT64)
        self.run.job.counts = <int64_t*>words_of(self.offsets)
        self.run.max_hits = PY_SSIZE_T_MAX
        return self.execute(kernels.ranges, COUNTS) == NO_FAILURE

    cdef bint find_hits(self, Want want, bint marking=False) except -1:
        """Find the hits, and then put them in place. If they are many, count them before that.

        A kernel keeps either the hits themselves until then or, if `marking`, marks for them.
        """
        cdef Job* job = &self.run.job
        cdef Scratch places = scratch(2 * self.count)
        cdef Py_ssize_t total
        cdef Failure failure
        cdef int64_t lone_offsets[2]
        job.counts, job.offsets = lone_offsets + 1, NULL
        if not (marking and self.single):
            self.offsets = new_vector(self.count + 1, cnp.NPY_INT64)
            job.counts = <int64_t*>words_of(self.offsets) + 1
        job.ids_at, job.distances_at = <int64_t**>places.words, <double**>places.words + self.count
        self.run.marking, self.run.counted = marking, False
        failure = self.execute(kernels.ranges, want)
        if (self.execute(kernels.ranges, COUNTS) if failure == MUST_COUNT else failure):
            return False
        total = accumulate(job.counts - 1, self.count)
        if total > self.run.max_hits:
            refuse_hits(total, self.run.max_hits)
        self.run.counted = True
        if marking and failure == MUST_COUNT:
            if self.execute(kernels.ranges, want):
                return False
            accumulate(job.counts - 1, self.count)
        self.ids = new_vector(total, cnp.NPY_INT64)
        self.distances = new_vector(total, cnp.NPY_FLOAT64) if want >= DISTANCES else None
        self.point_at_results()
        job.offsets = job.counts - 1
        if marking:
            self.run.kernel = kernels.write_hits
            return self.run_pass() == NO_FAILURE
        if failure == MUST_COUNT:
            return self.execute(kernels.ranges, want) == NO_FAILURE
        self.for_all_queries(gather, 4 * QUERY_CHUNK)
        return True

    cdef void point_at_results(self) noexcept:
        self.run.job.ids = <int64_t*>words_of(self.ids)
        if self.distances is not None:
            self.run.job.distances = <double*>words_of(self.distances)


cdef Search new_search(Batch queries, bint single, object workers, object max_hits,
                       int hit_bytes, Py_ssize_t unlisted=0):
    """`unlisted` is a number of queries that the kernel takes from the list itself."""
    cdef Search search = Search.__new__(Search)
    cdef Job* job = &search.run.job
    search.queries, search.count, search.single = queries, queries.rows.count + unlisted, single
    search.brief = search.count <= BRIEF_QUERIES
    search.run.max_hits = hit_limit(max_hits, hit_bytes)
    search.workers = worker_limit(workers, 1 if search.brief else search.count)
    search.run.found = &search.lone_worker
    if search.workers > 1:
        search.run.found = <HitBuffer*>allocate_zeros(search.workers * sizeof(HitBuffer))
        if search.run.found == NULL:
            raise MemoryError
    job.max_tested = PY_SSIZE_T_MAX
    job.pause, job.grow, job.workspace = pause_search, grow_hits, get_workspace
    job.make_scratch, job.sort_pairs = make_scratch, sort_pairs
    return search
