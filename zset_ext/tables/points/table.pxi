# Points in any space, and their queries.

cdef enum Question:
    NEAREST_ONE
    NEAREST_K
    COUNT_HITS
    LIST_HITS
    RANK_HITS


cdef bint find(Search search, Question question) except -1:
    if question <= NEAREST_K:
        return search.find_nearest(question == NEAREST_ONE)
    if question == COUNT_HITS:
        return search.find_counts()
    return search.find_hits(RANKED if question == RANK_HITS else IDS, is_marked(&search.run.job))


@cython.binding(False)
cdef class PointTable(ArrayTable):
    cdef Space space

    def __init__(self, PointCodec codec not None, id_type):
        self._open(codec, Order(codec.width, codec.width - VALUES, codec.space.axes, 8, NULL,
                                compare_points, refine_points, gap_of_points, NULL, NULL, NULL, 0,
                                0, 0, &self.space), id_type)
        self.space, self.frame = codec.space, &self.space.frame

    cdef void _derive(self, Rows* rows) noexcept nogil:
        cdef Window part = Window(0, 0)
        while next_stretch(&part, rows.count):
            kernels.embed(&self.space, rows.data + part.start * rows.width, part.count, rows.width)
            kernels.place(&self.space, rows.data + part.start * rows.width, part.count, rows.width)

    cdef int _refit(self, Batch entries) except -1:
        return fit_grid(&self.space, entries)

    @cython.final
    cdef inline int _require_open(self) except -1:
        return refuse_uninitialised() if self._codec is NO_ARRAY_CODEC else 0

    def _nearest(self, points, k, max_distance, exclude, among, workers, max_hits, where=None):
        return self._ask_near(points, NEAREST_K, k, max_distance, exclude, among, workers, max_hits,
                              where, None)

    def _within(self, points, radius, exclude, among, workers, max_hits, where=None):
        return self._ask_near(points, LIST_HITS, None, radius, exclude, among, workers, max_hits,
                              where, None)

    def _nearest_within(self, points, radius, exclude, among, workers, max_hits, where=None):
        return self._ask_near(points, RANK_HITS, None, radius, exclude, among, workers, max_hits,
                              where, None)

    def _count_within(self, points, radius, exclude, among, workers, where=None):
        return self._ask_near(points, COUNT_HITS, None, radius, exclude, among, workers, None,
                              where, None)

    def _sum_within(self, points, radius, exclude, among, workers, name, where=None):
        return self._ask_near(points, COUNT_HITS, None, radius, exclude, among, workers, None,
                              where, summed_attribute(self, name))

    def _box(self, tuple corners not None, workers, max_hits, where=None):
        return self._ask(self._box_search(corners, workers, max_hits, where), LIST_HITS)

    def _count_box(self, tuple corners not None, workers, where=None):
        return self._ask(self._box_search(corners, workers, None, where), COUNT_HITS)

    def _sum_box(self, tuple corners not None, workers, name, where=None):
        cdef Search search = self._box_search(corners, workers, None, where)
        search.summed = summed_attribute(self, name)
        return self._ask(search, COUNT_HITS)

    def _pairs(self, radius, vectors, shifts, images, among, workers, max_hits, where=None):
        self._require_open()
        return find_pairs(self, &self.space, radius, vectors, shifts, images, among, where, workers,
                          max_hits)

    def _count_pairs(self, distances, images, among, workers, where=None):
        self._require_open()
        return count_pairs(self, &self.space, distances, images, among, where, workers)

    def _clusters(self, radius, min_points, among, workers, where=None):
        self._require_open()
        return find_clusters(self, &self.space, radius, min_points, among, where, workers)

    def _pop_box(self, tuple corners not None, where=None):
        cdef Search search = self._box_search(corners, 1, PY_SSIZE_T_MAX, where)
        if not search.single:
            raise TypeError("pop_box takes one box, not a batch of them")
        write_lock(self)
        try:
            self._answer(search, LIST_HITS)
            ids = self._public_ids(copy_as(search.ids, cnp.NPY_INT64))
            discard(self, words_of(search.ids), len(search.ids))
            return ids
        finally:
            unlock(self)

    def _places_in_boxes(self, tuple corners not None, workers, max_hits, where=None):
        """The Hits of a batch of boxes, and each hit's coordinates, from one state."""
        cdef Search search = self._box_search(corners, workers, max_hits, where)
        read_lock_for(self, ID_TABLE)
        try:
            self._answer(search, LIST_HITS)
            given, ids = self._given_of(search.ids, None), self._public_ids(search.ids)
        finally:
            unlock(self)
        return hits_type(ids, search.offsets), self._codec.values(given)

    @cython.final
    cdef Search _box_search(self, tuple corners, object workers, object max_hits, object where):
        self._require_open()
        cdef Batch boxes = (<PointCodec>self._codec).boxes(corners)
        cdef Search search = new_search(boxes, boxes.note, workers, max_hits, 8)
        search.run.job.boxes = True
        search.conditions = to_conditions(self.attributes, where, search.count)
        return search

    @cython.final
    cdef object _ask_near(self, object points, Question question, object k, object reach,
                          object exclude, object among, object workers, object max_hits,
                          object where, Attribute summed):
        self._require_open()
        cdef Batch queries = (<PointCodec>self._codec).queries(points)
        cdef Search search = new_search(queries, queries.note, workers, max_hits,
                                        8 if question == LIST_HITS else 16)
        if question > NEAREST_K and reach is None:
            raise TypeError("radius must be a number, not None")
        search.set_reach(reach, "radius" if question > NEAREST_K else "max_distance")
        search.set_filters(exclude, among)
        if where is not None:
            search.conditions = to_conditions(self.attributes, where, search.count)
        search.summed = summed
        if question == NEAREST_K and k is None:
            question, search.run.job.k = NEAREST_ONE, 1
        elif question == NEAREST_K:
            search.run.job.k = whole_number(k, "k", 1)
        return self._ask(search, question)

    @cython.final
    cdef object _ask(self, Search search, Question question):
        read_lock_for(self, BY_ID if search.among is not None else
                      NAMES if search.exclude is not None else 0)
        try:
            self._answer(search, question)
            ids = None if question == COUNT_HITS else self._public_ids(search.ids)
            id_limit = limit_of_ids(self)
        finally:
            unlock(self)
        if search.summed is not None:
            return public_sums(search.summed, search.offsets, search.single)
        if question == COUNT_HITS:
            return <int64_t>words_of(search.offsets)[0] if search.single else search.offsets
        if question == NEAREST_ONE and search.single:
            return new_neighbors(float_of(words_of(search.distances)[0]), ids.item(), None,
                                 id_limit)
        if question <= NEAREST_K or (question == RANK_HITS and search.single):
            return new_neighbors(search.distances, ids, None if search.single else search.count,
                                 id_limit)
        return ids if search.single else hits_type(ids, search.offsets, search.distances, id_limit)

    @cython.final
    cdef int _answer(self, Search search, Question question) except -1:
        cdef Job* job = &search.run.job
        cdef IdSet allowed
        cdef cnp.ndarray among
        cdef word stack[STACK_WORDS]
        search.stack = &stack[0]
        self._complete(search.queries, True, True)
        job.points, job.space, job.queries = &self.items, &self.space, search.queries.rows
        if search.exclude is not None:
            search.exclude.attach(job, self._numbers(search.exclude.ids, False))
        if self.attributes is not None:
            search.attach_attributes(self)
        if search.among is not None:
            among = self._numbers(search.among, False)
            allowed = distinct_ids(words_of(among), len(among),
                                   survey_ids(words_of(among), len(among)))
            # Either filter the candidates, or index the allowed points. Testing a candidate costs
            # an eighth of indexing a point. The fewer points are allowed, the more a query tests;
            # and they may all lie far from the queries, so filtering has a budget.
            job.max_tested = 8 * allowed.ids.count // search.workers
            if (
                    <double>search.count * (100 + 4 * job.k) * self.items.size < 8.0
                    * allowed.ids.count * allowed.ids.count):
                job.among, job.filtered = &allowed.ids, True
                if find(search, question):
                    return 0
            job.among, job.filtered = NULL, job.where.count or search.exclude is not None
            job.max_tested = PY_SSIZE_T_MAX
            search.index_subset(self, among)
        elif job.where.count and search.conditions.shared and not search.brief:
            # Likewise for conditions: filter until that has cost as much as testing every point.
            if job.k == 0 or 128 * search.count < self.items.size:
                job.max_tested = self.items.size // search.workers
                if find(search, question):
                    return 0
            job.max_tested = PY_SSIZE_T_MAX
            search.index_matches(self)
        find(search, question)
        return 0

    def _next_id(self):
        read_lock(self)
        cdef word next_id = self.next_id
        unlock(self)
        return next_id

    def _blocks(self, int level=0):
        """The bounding boxes of a level's blocks, as (blocks, dims, 2), in the user's axes."""
        cdef word summary[MAX_LINK_WIDTH]
        cdef const Block* block
        boxes = []
        read_lock(self)
        try:
            block = first_block(&self.items, level)
            while block != NULL and block.count and block.level == level:
                summarize(&self.order, block, summary)
                boxes.append([float_of(summary[BOX + 2 * self.space.given + at])
                              for at in range(2 * self.given_count)])
                block = block.next
        finally:
            unlock(self)
        return np.array(boxes).reshape(-1, self.given_count, 2)
