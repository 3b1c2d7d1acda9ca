# Running the self-join of kernels/pairjobs.pxd: its options, its memory and its workers.

cdef enum:
    LEAF_CHUNK = 16
    JOIN_PAUSES_PAST_LIMIT = 16  # A count goes on a little, in case it can tell the exact total.
    FEW_IMAGES = 1048576  # This many are tried whatever max_hits is.

cdef enum Images:
    UNAMBIGUOUS  # The radius must reach at most one image of a point.
    NEAREST_IMAGE
    ALL_IMAGES

cdef struct JoinRun:
    Join join  # First, so that a callback can cast its join to the run.
    char* walks
    Py_ssize_t max_hits
    # These are shared by the workers, so used only through fetch_add.
    Py_ssize_t hits
    Py_ssize_t pauses_past_limit
    Py_ssize_t stop


cdef inline Walk* walk_of(const JoinRun* run, int worker) noexcept nogil:
    return <Walk*>(run.walks + worker * (sizeof(Walk) // CACHE_LINE + 2) * CACHE_LINE)


cdef bint pause_join(Walk* walk) noexcept nogil:
    cdef JoinRun* run = <JoinRun*>walk.join
    cdef Py_ssize_t new = walk.found - walk.reported
    walk.steps, walk.reported = JOIN_STEPS_PER_PAUSE, walk.found
    if pause_if_due() or (
            run.join.goal == COUNT_PAIRS and fetch_add(&run.hits, new) + new > run.max_hits
            and fetch_add(&run.pauses_past_limit, 1) >= JOIN_PAUSES_PAST_LIMIT):
        fetch_add(&run.stop, 1)
    return not fetch_add(&run.stop, 0)


cdef bint join_some(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    return kernels.join_leaves(walk_of(<JoinRun*>context, worker), start, stop)


cdef Images to_images(object images) except *:
    if images is None:
        return UNAMBIGUOUS
    if not isinstance(images, str) or images not in ("nearest", "all"):
        raise ValueError(f"images must be 'nearest', 'all' or None, not {shown(images)}")
    return ALL_IMAGES if images == "all" else NEAREST_IMAGE


cdef double one_radius(object radius) except -1:
    if radius is None or is_batch(radius):
        raise TypeError(f"radius must be one number, not {type_name(radius)}")
    return to_radius(radius, "radius")


@cython.final
@cython.internal
@cython.no_gc
cdef class SelfJoin:
    """Made before the table's lock is taken. From `attach` on, it needs the lock."""

    cdef JoinRun run
    cdef const List* points
    cdef List subset  # The points of `among` and `where`.
    cdef object among
    cdef Conditions conditions
    cdef Attribute size  # Each point's own radius, or None.
    cdef Py_ssize_t leaf_count
    cdef int workers
    cdef Scratch top, leaves, walks

    def __dealloc__(self):
        if self.subset.root != NULL:
            free_blocks(&self.subset)

    cdef int needs(self) noexcept:
        return 0 if self.among is None else BY_ID

    cdef int attach(self, ArrayTable table) except -1:
        cdef cnp.ndarray numbers
        cdef Batch entries
        self.points = &table.items
        if self.among is not None:
            numbers = table._numbers(self.among, False)
            distinct_ids(words_of(numbers), len(numbers),
                         survey_ids(words_of(numbers), len(numbers)))
            entries = table._entries_of(words_of(numbers), len(numbers))
            fetch_attributes(table, entries, attribute_columns(&table.order))
            self.subset = sorted_list(&table.items, entries, True)
            self.points = &self.subset
        if self.conditions is not None or (self.size is not None and not self.size.is_float):
            self.choose_matches(&table.items)
        self.run.join.width = self.points.order.width
        self.link_root()
        self.list_leaves()
        self.workers = max(1, min(self.workers, self.leaf_count))
        self.walks = scratch((self.workers + 1) * (sizeof(Walk) // 8 + 16))
        self.run.walks = on_cache_line(self.walks.words)
        return 0

    cdef int choose_matches(self, const List* like) except -1:
        """Join only the points that meet the conditions, in a list whose sizes are floats."""
        cdef Where where = Where(NULL, 0)
        cdef Py_ssize_t row
        cdef word* cell
        if self.conditions is not None:
            self.conditions.bind()
            where = self.conditions.all()
        cdef Batch entries = matching_entries(self.points, where, most_matches(
            self.points, survey_matches(self.points, where)))
        if self.size is not None and not self.size.is_float:
            # Floats that are not negative are in the order of their bits, so summaries still hold.
            for row in range(entries.rows.count):
                checkpoint(row)
                cell = entries.row(row) + self.size.column
                cell[0] = bits_of(<double><int64_t>cell[0] if self.size.codec.scale.bias
                                  else <double>(cell[0] ^ SIGN))
        load_subset(&self.subset, like, entries)
        self.points = &self.subset
        return 0

    cdef int link_root(self) except -1:
        """Make an inner block above the root, so that every block has a link with its summary."""
        cdef const Order* order = self.points.order
        cdef word summary[MAX_LINK_WIDTH]
        cdef int number
        self.top = scratch(block_bytes(order, 1) // 8)
        cdef Block* top = <Block*>memset(self.top.words, 0, block_bytes(order, 1))
        top.level, top.count = self.points.root.level + 1, self.points.size > 0
        if top.count:
            summarize(order, self.points.root, summary)
            summary[CHILD] = <word>self.points.root
            for number in range(width_at(order, 1) - order.width):
                links(top, order.width, number)[0] = summary[number]
        self.run.join.top = top
        return 0

    cdef int list_leaves(self) except -1:
        cdef const Block* first = self.run.join.top
        if self.points.root.level:
            first = first_block(self.points, 1)
        cdef const Block* inner = first
        cdef Py_ssize_t blocks = 0, rank = 0
        cdef int slot, width = self.points.order.width
        while inner != NULL:
            blocks += 1
            checkpoint(blocks)
            inner = inner.next
        self.leaves, inner = scratch(2 * INNER_SLOTS * blocks), first
        cdef RankedLeaf* leaves = <RankedLeaf*>self.leaves.words
        while inner != NULL:
            for slot in range(inner.count):
                checkpoint(self.leaf_count)
                leaves[self.leaf_count] = RankedLeaf(child(inner, width, slot), rank)
                rank += links(inner, width, SPAN)[slot]
                self.leaf_count += 1
            inner = inner.next
        self.run.join.leaves = leaves
        return 0

    cdef int set_radius(self, double radius, Images images) except -1:
        """Choose between visiting each image, and measuring each pair to its nearest one."""
        cdef Join* join = &self.run.join
        cdef const Lattice* lattice = join.space.lattice
        cdef double count = 1
        cdef int row
        join.radius, join.bound = radius, kernels.largest_key(join.space.metric, radius)
        if lattice == NULL:
            return 0
        if images == UNAMBIGUOUS and 2 * radius > lattice.shortest:
            raise ValueError(
                f"twice the radius, {2 * radius}, exceeds the shortest lattice translation, "
                f"{lattice.shortest}, so a point may reach several images of another: give "
                "images='all' for each of them, or images='nearest' for the nearest alone")
        for row in range(lattice.rank):
            count *= 2 * floor(radius * lattice.planes[row]) + 3
        if images == ALL_IMAGES and not (count <= max(self.run.max_hits, FEW_IMAGES) and (
                count * self.points.size * self.points.size < 1e19)):
            raise ValueError(f"the radius {radius} reaches about {count:.3g} images of the cell, "
                             f"more than max_hits={self.run.max_hits} allows: use a smaller one")
        if images == ALL_IMAGES or (count <= 125 and 2 * radius < lattice.shortest * (1 - 1e-9)):
            join.lattice, join.space.periodic, join.space.slanted = lattice, False, False
        return 0

    cdef int set_sizes(self, Images images) except -1:
        """Let each point reach as far as its `size` says."""
        cdef int value = self.size.column - VALUES
        cdef const double* extremes = <double*>links(self.run.join.top, self.run.join.width,
                                                     BOX + 2 * value)
        if extremes[0] < 0:
            raise ValueError(
                f"{self.size.title}: a radius must not be negative, as {extremes[0]} is")
        self.run.join.size_value = value
        return self.set_radius(2 * extremes[INNER_SLOTS], images)

    cdef int execute(self, Goal goal) except -1:
        cdef Walk* walk
        cdef int worker
        self.run.join.goal = goal
        for worker in range(self.workers):
            walk = walk_of(&self.run, worker)
            walk.join, walk.steps = &self.run.join, JOIN_STEPS_PER_PAUSE
            walk.found = walk.reported = 0
        share_out(join_some, &self.run, self.leaf_count, LEAF_CHUNK, self.workers, False,
                  &self.run.stop)
        if self.run.stop:
            refuse_hits(self.run.hits, self.run.max_hits, "at least ")
        return 0


cdef SelfJoin new_join(ArrayTable table, const Space* space, object among, object where,
                       object workers, Py_ssize_t max_hits):
    if space.metric == NO_METRIC:
        refuse_distances()
    cdef SelfJoin self_join = SelfJoin.__new__(SelfJoin)
    cdef Join* join = &self_join.run.join
    join.space = space[0]  # A writer may be changing the frame, which the join does not use.
    join.size_value, join.pause, self_join.run.max_hits = -1, pause_join, max_hits
    self_join.workers = worker_limit(workers, MAX_WORKERS)
    if among is not None:
        self_join.among = to_ids(among, "among", False)
    self_join.conditions = to_conditions(table.attributes, where, -1)
    return self_join
