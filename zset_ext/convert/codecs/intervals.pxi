# Intervals as entries, and their queries, in the layout that jobs.pxd describes under Timeline.

cdef tuple CLOSED = ("neither", "left", "right", "both")  # A bit for each end that is included.


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(4)
cdef class StagedIntervals:
    """What a batch of intervals has besides its rows, in its `extra`."""

    cdef object groups  # As read_groups gives them.
    cdef bint instants  # Whether each ends where it starts.


cdef object read_groups(object groups, Py_ssize_t count, bint storing):
    """None, or an int64 array or a list of str that has one group for all, or one for each."""
    if groups is None:
        return None
    cdef bint many = is_batch(groups)
    groups = to_ids(groups if many else [groups], "groups", storing)
    if kind_of_batch(groups) > STR_IDS:
        raise TypeError("groups must be str, or integers that int64 holds")
    if many and len(groups) != count:
        raise ValueError(f"groups must be one group, or one for each of the {count} rows, not "
                         f"{len(groups)}")
    return groups


cdef bint is_in_order(object low, object high, bint or_equal) except -1:
    """Compare two numbers, or two times, exactly."""
    cdef Family family
    if isinstance(low, TIME_TYPES) or isinstance(low, str):
        low, high = exact_time(low, "start", -1, &family), exact_time(high, "end", -1, &family)
    else:
        low, high = exact_number(low, "start", -1), exact_number(high, "end", -1)
    return low <= high if or_equal else low < high


cdef inline object cells_of(object column):
    return column.times if isinstance(column, Times) else column


@cython.final
cdef class IntervalCodec(NumberCodec):
    """A value is (start, end) or (start, end, group), and so is a batch, of columns.

    The given columns are the whole entry. The first values decide whether there are groups.
    """

    cdef Ends included
    cdef IdKind group_kind  # UNDECIDED if there are no groups, or no values yet.
    cdef bint groups_decided
    cdef bint only_instants  # Of all that it has ever accepted.
    cdef list group_names  # The table's, for str groups.

    def __init__(self, closed, dtype=None, aware=None, bint widens=True, groups=None, values=None):
        """`groups` is a `group_type` that earlier values have decided."""
        if not isinstance(closed, str) or closed not in CLOSED:
            raise ValueError(f"closed must be 'left', 'right', 'both' or 'neither', not {closed!r}")
        values = None if values is None else one_column(values, "start")
        NumberCodec.__init__(self, dtype, values, aware, widens)
        self.included = Ends(CLOSED.index(closed) & 1, CLOSED.index(closed) >> 1)
        self.only_instants, self.groups_decided = True, groups is not None
        self.group_kind = <IdKind><int>("none", "int", "str").index(groups or "none")
        self.width = self.given_count = GROUPED_START + (self.group_kind != UNDECIDED)

    @property
    def closed(self):
        return CLOSED[self.included.low_included + 2 * self.included.high_included]

    @property
    def group_type(self):
        """One of "int", "str" and "none"; None until the first values decide."""
        return ("none", "int", "str")[self.group_kind] if self.groups_decided else None

    cdef inline bint holds_ends(self) noexcept:
        """Whether both ends are included, so that no interval is empty."""
        return self.included.low_included and self.included.high_included

    cdef inline word stored_end(self, word start, word end) noexcept:
        return SIGN if start == end and not self.holds_ends() else end ^ SIGN

    cdef inline int start_column(self, int width) noexcept:
        return GROUPED_START if width > GROUPED_START else HEAD

    cdef inline word end_of(self, const word* entry, int width) noexcept:
        return entry[self.start_column(width)] if entry[END] == SIGN else entry[END] ^ SIGN

    cdef Batch stage(self, object values, Py_ssize_t held, object workers):
        cdef Batch batch = self.read(values, held)
        batch.workers = workers_to_store(workers, batch.rows.count, held)
        return batch

    cdef Batch read(self, object values, Py_ssize_t held):
        start, end, groups = values if len(values) == 3 else (*values, None)
        if end is None and not self.holds_ends():
            raise ValueError("end=None adds instants, which need an index with closed='both'; with "
                             f"closed={self.closed!r} they would be empty, and never found")
        cdef str start_name = label_of(start, "start"), end_name = label_of(end, "end")
        start = one_column(start, "start")
        cdef Scale scale = self.scale_of(start)
        cdef Batch starts, ends
        cdef KeyView views[2]
        if end is not None:
            end = one_column(end, "end")
            if self.widens and not self.settled and scale is not None and (
                    scale.family == NUMBERS and not scale.is_float):
                dtype = infer_dtype(end)[0]
                if dtype is not None and dtype.kind == "f":
                    scale = scale_for(np.dtype("f8"), False, self.remedy)
        if view_in_place(scale, start, views) and view_in_place(
                scale, start if end is None else end, views + 1):
            return self.joined(scale, views[0], views[1], groups, held, False)
        starts = ends = self.keys_on(scale, start, start_name)
        if end is not None:
            ends = self.keys_on(starts.note or self.scale_of(end), end, end_name)
            if starts.note is not None and ends.note is not starts.note:
                starts = (<Scale>ends.note).keys(start, start_name)
        return self.joined(ends.note, view_of(starts), view_of(ends), groups, held, False)

    cdef Batch stage_one(self, object value):
        if type(value) is not tuple and is_batch(value):
            value = tuple(list_or_array(value, "interval"))
        if type(value) is not tuple or not 2 <= len(<tuple>value) <= 3:
            raise ValueError("an interval must be (start, end) or (start, end, group), not "
                             f"{shown(value)}")
        start, end = value[0], value[1]
        groups = [value[2]] if len(<tuple>value) == 3 else None
        cdef Cut first, last
        cdef Scale scale
        if self.settled and end is not None:
            scale = self.scale
            try:
                scale.cut(start, ITSELF, "start", -1, &first)
                scale.cut(end, ITSELF, "end", -1, &last)
                return self.joined(scale, KeyView(&first.key, 1, 0, 0), KeyView(&last.key, 1, 0, 0),
                                   groups, 0, True)
            except ValueError:
                pass  # As a batch, it widens the dtype or is refused again.
        return self.read(([start], None if end is None else [end], groups), 0)

    cdef Batch joined(self, Scale scale, KeyView starts, KeyView ends, object groups,
                      Py_ssize_t held, bint single):
        """Entries from the keys of their ends. Their groups are numbered later, under the lock."""
        cdef Py_ssize_t row, count = starts.count
        if ends.count != count:
            raise ValueError(f"there are {count} starts but {ends.count} ends")
        cdef StagedIntervals extra = StagedIntervals.__new__(StagedIntervals)
        extra.groups = read_groups(groups, count, True)
        cdef Batch batch = new_batch(count + held * is_large(count, held),
                                     GROUPED_START + (groups is not None))
        cdef int first = self.start_column(batch.rows.width)
        cdef word start, end, lengths = 0
        batch.rows.count, batch.note, batch.extra = count, scale, extra
        for row in range(count):
            checkpoint(row)
            start, end = key_at(starts, row), key_at(ends, row)
            if unlikely(start > end):
                refuse_reversed(-1 if single else row, "start", "end", scale.value(start),
                                scale.value(end))
            batch.row(row)[first], batch.row(row)[END] = start, self.stored_end(start, end)
            lengths |= start ^ end
        extra.instants = lengths == 0
        return batch

    cdef int rescale(self, Batch entries, Scale old, Scale new) except -1:
        cdef Py_ssize_t row, count = entries.rows.count
        cdef int first = self.start_column(entries.rows.width)
        cdef Batch keys = new_batch(2 * count, 2)
        for row in range(count):
            checkpoint(row)
            keys.row(2 * row)[HEAD] = entries.row(row)[first]
            keys.row(2 * row + 1)[HEAD] = self.end_of(entries.row(row), entries.rows.width)
        NumberCodec.rescale(self, keys, old, new)
        for row in range(count):
            soft_checkpoint(row)
            entries.row(row)[first] = keys.row(2 * row)[HEAD]
            entries.row(row)[END] = self.stored_end(keys.row(2 * row)[HEAD],
                                                    keys.row(2 * row + 1)[HEAD])
        return 0

    cdef int check_groups(self, object groups) except -1:
        """Raise unless groups from `read_groups` are of the index's kind, or both have none."""
        if not self.groups_decided:
            return 0
        if groups is None and self.group_kind != UNDECIDED:
            raise ValueError("this index has groups, so each interval and query needs one: give "
                             "groups=")
        if groups is not None and self.group_kind == UNDECIDED:
            raise ValueError("groups cannot be given, since this index's first entries had none")
        if groups is not None and kind_of_batch(groups) != self.group_kind and (
                type(groups) is list or (groups != no_id()).any()):
            raise TypeError(f"groups: this index has {self.group_type} groups, not "
                            f"{'str' if type(groups) is list else 'int'}")
        return 0

    cdef void accept(self, Batch staged) noexcept:
        cdef StagedIntervals extra = <StagedIntervals>staged.extra
        self.only_instants &= extra.instants
        if not self.groups_decided:
            self.group_kind = UNDECIDED if extra.groups is None else kind_of_batch(extra.groups)
            self.groups_decided = True
        NumberCodec.accept(self, staged)

    cdef void copy_decisions(self, ArrayCodec source) noexcept:
        cdef IntervalCodec other = <IntervalCodec>source
        NumberCodec.copy_decisions(self, source)
        self.group_kind, self.groups_decided = other.group_kind, other.groups_decided
        self.only_instants = other.only_instants

    cdef object value(self, const word* given):
        cdef Scale scale = self.scale
        if self.group_kind == UNDECIDED:
            return scale.value(given[HEAD]), scale.value(self.end_of(given, GROUPED_START))
        if self.group_kind == STR_IDS:
            group = self.group_names[<uint32_t>given[HEAD]]
        else:
            group = <int64_t>(given[HEAD] ^ SIGN)
        return (scale.value(given[GROUPED_START]),
                scale.value(self.end_of(given, GROUPED_START + 1)), group)

    cdef object values(self, cnp.ndarray given):
        cdef Py_ssize_t row, count = given.shape[0]
        cdef int width = given.shape[1]
        cdef cnp.ndarray starts = new_vector(count, cnp.NPY_UINT64)
        cdef cnp.ndarray ends = new_vector(count, cnp.NPY_UINT64)
        cdef const word* entries = words_of(given)
        for row in range(count):
            checkpoint(row)
            words_of(starts)[row] = entries[row * width + self.start_column(width)]
            words_of(ends)[row] = self.end_of(entries + row * width, width)
        columns = NumberCodec.values(self, starts), NumberCodec.values(self, ends)
        if self.group_kind == UNDECIDED:
            return columns
        cdef cnp.ndarray groups = new_vector(
            count, cnp.NPY_OBJECT if self.group_kind == STR_IDS else cnp.NPY_INT64)
        for row in range(count):
            checkpoint(row)
            if self.group_kind == STR_IDS:
                fill_cell(<PyObject**>words_of(groups) + row,
                          self.group_names[<uint32_t>entries[row * width]])
            else:
                words_of(groups)[row] = entries[row * width] ^ SIGN
        return (*columns, groups)

    cdef Batch overlap_queries(self, object start, object end, bint grouped, bint of_values):
        """Queries that lack only their groups. `note` is whether there is just one.

        `start` and `end` are each one bound, or from one_column. If `of_values` they are the same.
        """
        cdef bint closed = self.holds_ends()
        cdef bint low_closed = self.included.low_included if of_values else closed
        cdef bint high_closed = self.included.high_included if of_values else closed
        cdef bint many_lows = is_column(start), many_highs = is_column(end)
        cdef Batch lows = self.cuts(start, BEFORE if high_closed else AFTER,
                                    "values" if of_values else "start", 0)
        cdef Batch highs = self.cuts(end, AFTER if low_closed else BEFORE, "end", 1)
        cdef Py_ssize_t row, count = lows.rows.count if many_lows else highs.rows.count
        if many_highs and highs.rows.count != count:
            raise ValueError(f"there are {count} starts but {highs.rows.count} ends")
        cdef Batch queries = new_batch(count, GROUPED_START + grouped)
        cdef int first = self.start_column(queries.rows.width)
        cdef cnp.ndarray in_order = None
        cdef Cut low, high
        cdef bint empty
        for row in range(count):
            checkpoint(row)
            low, high = (<Cut*>lows.row(row * many_lows))[0], (<Cut*>highs.row(row * many_highs))[0]
            empty = low.past_all or (not high.past_all and (
                high.key == 0 or (low.key > high.key and not of_values)))
            if unlikely(low.key == high.key) and not (of_values or empty or high.past_all):
                # The keys cannot tell which of the query's own ends comes first.
                one, other = cells_of(start), cells_of(end)
                if in_order is None and type(one) is type(other) is ndarray and (
                        one.dtype == other.dtype != object):
                    in_order = one <= other if closed else one < other
                if in_order is not None:
                    empty = not (<char*>words_of(in_order))[row]
                else:
                    empty = not is_in_order(one[row] if many_lows else one,
                                            other[row] if many_highs else other, closed)
            queries.row(row)[first] = ~(<word>0) if high.past_all else high.key - 1
            queries.row(row)[ID] = row << QUERY_FLAGS | NO_STARTS * empty
            queries.row(row)[END] = max(low.key, <word>(not closed)) ^ SIGN
        queries.note = not (many_lows or many_highs)
        return queries


cdef object column_or_one(object values, str name):
    """One value as it is, or a batch as one_column gives it."""
    if not is_column(values):
        return values
    if is_grid(values):
        raise NotPlain(f"{name} must be one-dimensional")
    if is_foreign(values):  # The later check could not name the column.
        values = sole_column(values, name)
        values.refuse_nulls(name)
        values.refuse_nan(name)
    return one_column(values, name)
