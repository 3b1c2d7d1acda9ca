# IntervalIndex: entries in order of (group, start, id), whose links summarise their ends.
#
# An int group is its own key. A str group has a number, as a str id has, which goes to another
# name some time after the group's last entry has gone.


cdef int compare_intervals(const Order* order, const word* a, Py_ssize_t stride,
                           const word* b) noexcept nogil:
    """While an id's end moves, the id is there twice."""
    if order.width > GROUPED_START and a[GROUPED_START * stride] != b[GROUPED_START]:
        return -1 if a[GROUPED_START * stride] < b[GROUPED_START] else 1
    return compare_ints(a[ID * stride], b[ID]) or compare_ints(a[END * stride], b[END])


cdef void refine_intervals(const Order* order, const Rows* rows, const word* permutation,
                           Py_ssize_t count, word* keys) noexcept nogil:
    cdef Py_ssize_t at
    if order.width > GROUPED_START:
        for at in range(count):
            keys[at] = visit_row(rows, permutation, at, count)[GROUPED_START]
        if differing_bits(keys, count):
            return
    refine_by_id(order, rows, permutation, count, keys)


@cython.binding(False)
cdef class IntervalTable(ArrayTable):
    cdef IntervalCodec intervals
    cdef Names groups  # Unused unless they are str.
    cdef Py_ssize_t new_groups  # How many names the last change added.

    def __init__(self, IntervalCodec codec not None, id_type):
        cdef Order order = pair_order
        order.width, order.boxed, order.int_columns, order.first_slots = codec.width, 1, 1 << END, 8
        order.compare, order.refine = compare_intervals, refine_intervals
        groups = Names()
        self._open(codec, order, id_type)
        self.intervals = codec
        self._use_groups(groups)

    @cython.final
    cdef void _use_groups(self, Names groups) noexcept:
        self.groups, self.intervals.group_names = groups, groups.names

    @cython.final
    cdef void _set_width(self, int width) noexcept:
        """For an empty table."""
        free_blocks(&self.items)
        close_ids(&self.by_id)
        self.order.width = self.given_count = width

    cdef int _admit(self, Batch staged) except -1:
        groups = (<StagedIntervals>staged.extra).groups
        self.intervals.check_groups(groups)
        if not self.intervals.groups_decided:
            self._set_width(staged.rows.width)
        if type(groups) is list:
            self._reclaim_groups()
            known = self.groups.places.used
            self.groups.make_room(0)
            self._put_groups(staged, self.groups.number_all(groups[:], True))
            self._use_groups(self.groups)  # The names may be in another list now.
            self.groups.make_room(0)
            self.new_groups = self.groups.places.used - known
        elif groups is not None:
            self._put_groups(staged, groups)
        return self._codec.admit(staged)

    @cython.final
    cdef int _put_groups(self, Batch rows, cnp.ndarray numbers) except -1:
        cdef Py_ssize_t row, step = numbers.shape[0] > 1
        for row in range(rows.rows.count):
            checkpoint(row)
            rows.row(row)[HEAD] = words_of(numbers)[row * step] ^ SIGN
        return 0

    @cython.final
    cdef int _reclaim_groups(self) except -1:
        """Look at three names for each that was lately added, and free those with no entries."""
        cdef Names groups = self.groups
        cdef Py_ssize_t step, places = len(groups.names)
        cdef word[4] first = [0, SIGN, SIGN, 0]
        cdef word[4] after = first
        for step in range(min(3 * self.new_groups, places)):
            checkpoint(step)
            groups.cursor = (groups.cursor + 1) % places
            first[HEAD] = <word>groups.number_at(groups.cursor) ^ SIGN
            after[HEAD] = first[HEAD] + 1
            if groups.name(groups.cursor) != <PyObject*>None and (
                    rank_of(&self.items, first) == rank_of(&self.items, after)):
                groups.free_place(groups.cursor)
        self.new_groups = 0
        return 0

    cdef int _copy_to(self, Table table) except -1:
        cdef IntervalTable target = <IntervalTable>table
        if self.intervals is None or target.intervals is None:
            refuse_uninitialised()
        target._use_groups(self.groups.copy())
        target.groups.make_room(0)
        return ArrayTable._copy_to(self, table)

    cdef bint _same_page(self, Table table, Py_ssize_t rank, Py_ssize_t count) except -1:
        cdef IntervalTable other = <IntervalTable>table
        cdef Scratch heads = scratch(count)
        cdef Py_ssize_t at
        if not ArrayTable._same_page(self, table, rank, count):
            return False
        if self.intervals.group_kind == STR_IDS:
            read_column(&self.items, rank, count, HEAD, heads.words, 1)
            for at in range(count):
                if not same_name(self.groups.name(heads.words[at]),
                                 other.groups.name(heads.words[at])):
                    return False
        return True

    cdef int _clear(self) except -1:
        groups = Names()
        groups.make_room(0)
        ArrayTable._clear(self)
        if self.intervals is not None:
            self._use_groups(groups)
        return 0

    cdef size_t _other_bytes(self) except? 0:
        return ArrayTable._other_bytes(self) + (0 if self.groups is None else self.groups.nbytes())

    cdef int _verify(self) except -1:
        cdef const Block* leaf = first_block(&self.items, 0)
        cdef word entry[MAX_WIDTH]
        cdef int slot
        while leaf != NULL:
            for slot in range(leaf.count):
                get_row(leaf, slot, self.order.width, entry)
                start = entry[self.intervals.start_column(self.order.width)]
                end = self.intervals.end_of(entry, self.order.width)
                require(start == end or (start < end and not self.intervals.only_instants),
                        "intervals run forward, and instants have no length")
                if self.intervals.group_kind == STR_IDS:
                    name = <object>self.groups.name(entry[HEAD])
                    require(name is not None and <word>self.groups.number_of(name)
                            == entry[HEAD] ^ SIGN, "groups have names")
            leaf = leaf.next
        return ArrayTable._verify(self)

    # Queries.

    @cython.final
    cdef int _number_groups(self, Batch queries, object groups) except -1:
        """Under the read lock. An unknown group gets the key 0, which no entry has."""
        if queries.rows.count == 0:
            return 0
        self.intervals.check_groups(groups)
        if type(groups) is list:
            groups = self.groups.number_all(groups, False) if self.items.size else np.array([0])
        return 0 if groups is None else self._put_groups(queries, groups)

    @cython.final
    cdef Timeline _timeline(self, Timeline line) noexcept:
        line.least_end = no_id() + (not self.intervals.holds_ends())
        line.instants = self.intervals.only_instants and self.intervals.holds_ends()
        return line

    @cython.final
    cdef object _overlaps(self, object start, object end, object groups, bint of_values, Want want,
                          object workers, object max_hits):
        cdef Timeline line
        cdef Batch queries
        cdef Search search
        cdef word stack[STACK_WORDS]
        if self.intervals is None:
            refuse_uninitialised()
        cdef bint single, many_groups = is_batch(groups)
        if many_groups and is_grid(groups):
            raise NotPlain("groups must be one-dimensional")
        if many_groups and not (is_column(start) or is_column(end)):
            raise NotPlain("one query must be laid out for each group")
        groups = list_of(groups) if PyIter_Check(groups) else groups
        while True:
            decisions = decisions_of(self.intervals)
            queries = self.intervals.overlap_queries(start, end, groups is not None, of_values)
            wanted = read_groups(groups, queries.rows.count, False)
            search = new_search(queries, queries.note, workers, max_hits, 8)
            if lock_if_unchanged(self, decisions):
                break
        try:
            self._number_groups(queries, wanted)
            line.grouped, search.stack = groups is not None, &stack[0]
            aim_at_line(search, self, &line)
            if want == COUNTS:
                search.find_counts()
            else:
                search.find_hits(want)
                ids = self._public_ids(search.ids)
        finally:
            unlock(self)
        if want == COUNTS:
            return <int64_t>words_of(search.offsets)[0] if search.single else search.offsets
        return ids if search.single else hits_type(ids, search.offsets)

    def _overlapping(self, start, end, groups, workers, max_hits):
        return self._overlaps(column_or_one(start, "start"), column_or_one(end, "end"), groups,
                              False, IDS, workers, max_hits)

    def _count_overlapping(self, start, end, groups, workers):
        return self._overlaps(column_or_one(start, "start"), column_or_one(end, "end"), groups,
                              False, COUNTS, workers, None)

    def _containing(self, values, groups, workers, max_hits):
        values = column_or_one(values, "values")
        refuse_none(values)
        return self._overlaps(values, values, groups, True, IDS, workers, max_hits)

    def _nearest(self, values, groups, max_distance, direction, workers):
        cdef AsOf asked = AsOf()
        if self.intervals is None:
            refuse_uninitialised()
        values = column_or_one(values, "values")
        max_distance = column_or_one(max_distance, "max_distance")
        if is_batch(groups) and (is_grid(groups) or not is_column(values)):
            raise NotPlain("values and groups must be columns of one length")
        groups = list_of(groups) if PyIter_Check(groups) else groups
        while True:
            decisions = decisions_of(self.intervals)
            asked.read(self.intervals.scale if decisions & 1 else None, values, direction,
                       max_distance, workers, groups is not None)
            wanted = read_groups(groups, asked.search.count, False)
            if lock_if_unchanged(self, decisions):
                break
        try:
            self._number_groups(asked.search.queries, wanted)
            asked.line = self._timeline(asked.line)
            ids = asked.find(self)
        finally:
            unlock(self)
        return asked.neighbors(ids)


cdef int refuse_none(object values) except -1:
    """For values from column_or_one, where None would otherwise be read as an open end."""
    cdef Py_ssize_t row
    if values is None:
        exact_number(None, "values", -1)
    if type(values) in (list, tuple) or (type(values) is ndarray and values.dtype == object):
        for row in range(len(values)):
            checkpoint(row)
            if values[row] is None:
                exact_number(None, "values", row)
    return 0
