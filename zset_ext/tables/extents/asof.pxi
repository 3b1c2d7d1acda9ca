# Running a batch of queries on a list of intervals or of numbers, and `nearest` for both.

cdef tuple DIRECTIONS = ("both", "backward", "forward")
cdef Space LINE
LINE.holds = INTERVALS


cdef int aim_at_line(Search search, ArrayTable table, const Timeline* line) except -1:
    """Under the lock: sort a search's queries, and give its job the list."""
    cdef Job* job = &search.run.job
    search.queries.sort(&table.order if line.grouped else &pair_order, True)
    job.points, job.space, job.timeline = &table.items, &LINE, line
    job.queries = search.queries.rows
    return 0


@cython.final
@cython.internal
cdef class AsOf:
    """One call of `nearest`. Values may be finer than the keys, and so may fall between them."""

    cdef Timeline line
    cdef Search search
    cdef Scale distance_scale
    cdef Batch limits  # The least distance that is too far, for all queries or for each; or None.
    cdef object id_limit

    cdef int read(self, Scale held, object values, object direction, object max_distance,
                  object workers, bint grouped) except -1:
        """`values` and `max_distance` are from column_or_one. `held` is None if undecided."""
        if not isinstance(direction, str) or direction not in DIRECTIONS:
            raise ValueError("direction must be 'both', 'backward' or 'forward', not "
                             f"{direction!r}")
        cdef bint single = not is_column(values)
        values = [values] if single else values
        if (held is None or held.family in (NAIVE_TIMES, AWARE_TIMES)) and type(values) in (
                list, tuple):
            values = [text_as_time(one, row) if isinstance(one, str) else one
                      for row, one in enumerate(values)]
        cdef Scale fine = scale_to_measure(held, values)
        held = held or fine
        self.line.direction, self.line.grouped = <Direction><int>DIRECTIONS.index(
            direction), grouped
        self.line.ruler = FLOAT_KEYS if held.is_float else FLOAT_VALUES if fine.is_float else STEPS
        self.line.key_bias, self.line.value_bias = held.bias, fine.bias
        self.line.ratio = 1 if held.family == NUMBERS else held.unit // fine.unit
        cdef KeyView view
        if not view_in_place(fine, values, &view):
            keys = fine.keys(values, "values")
            view = view_of(keys)
        self.search = new_search(self.queries(view), single, workers, PY_SSIZE_T_MAX, 16)
        self.search.run.job.k = 1
        self.distance_scale = scale_of_distances(fine)
        return 0 if max_distance is None else self.read_limits(max_distance)

    cdef Batch queries(self, KeyView values):
        """Each has its value, and the greatest key that is not above it."""
        cdef Batch queries = new_batch(values.count, GROUPED_START + self.line.grouped)
        cdef int first = GROUPED_START if self.line.grouped else HEAD
        cdef Timeline line = self.line
        cdef bint exact = True
        cdef Py_ssize_t row
        cdef word value
        cdef wide key
        for row in range(values.count):
            checkpoint(row)
            key = value = key_at(values, row)
            if line.ruler != STEPS:
                value = bits_of(key_float(value))
            if line.ruler == FLOAT_VALUES:
                exact = floor(float_of(value)) == float_of(value)
                key = <wide>floor(max(-1e30, min(float_of(value), 1e30))) + <wide>line.key_bias
            elif line.ruler == STEPS:
                key = floor_divide(key - <wide>line.value_bias, line.ratio, &exact)
                key += <wide>line.key_bias
            queries.row(row)[first] = 0 if key < 0 else ~(<word>0) if key >> 64 else <word>key
            queries.row(row)[ID] = row << QUERY_FLAGS | NO_STARTS * (key < 0) | OFF_GRID * (
                not exact)
            queries.row(row)[END] = value
        return queries

    cdef int read_limits(self, object limits) except -1:
        cdef Scale scale = self.distance_scale
        cdef bint many = is_column(limits)
        cdef Py_ssize_t row
        self.limits = scale.cuts(limits if many else [limits], AFTER, "max_distance", 1)
        if many and self.limits.rows.count != self.search.count:
            raise ValueError("max_distance must be one distance, or one for each of the "
                             f"{self.search.count} queries, not {self.limits.rows.count}")
        for row in range(self.limits.rows.count):
            checkpoint(row)
            if self.limits.row(row)[HEAD] <= scale.bias and not self.limits.row(row)[1]:
                raise ValueError(f"max_distance{at_row(row if many else -1)}: a distance must "
                                 "not be negative")
        return 0

    cdef object find(self, ArrayTable table):
        """Under the lock: the ids of the nearest entries."""
        cdef Search search = self.search
        aim_at_line(search, table, &self.line)
        search.attach_attributes(table)
        search.execute(kernels.nearest, RANKED)
        cdef cnp.npy_intp count = search.count
        search.ids = new_array(not search.single, &count, cnp.NPY_INT64)
        search.distances = new_array(not search.single, &count, cnp.NPY_UINT64)
        cdef int64_t* ids = <int64_t*>words_of(search.ids)
        cdef word* distances = words_of(search.distances)
        cdef Scale scale = self.distance_scale
        cdef word missing = bits_of(INFINITY) if scale.is_float else SIGN if scale.bias else -1
        cdef bint may_overflow = scale.family != NUMBERS or (
            self.line.ruler == STEPS and self.line.key_bias != self.line.value_bias)
        cdef const Cut* limit
        cdef Py_ssize_t row
        for row in range(search.count):
            checkpoint(row)
            ids[row], distances[row] = search.queries.row(row)[ID], search.queries.row(row)[END]
            if self.limits is not None:
                limit = <Cut*>self.limits.row(row if self.limits.rows.count > 1 else 0)
                if not limit.past_all and distances[row] >= limit.key - scale.bias:
                    ids[row] = no_id()
            if ids[row] == no_id():
                distances[row] = missing
            elif unlikely(distances[row] >= missing) and may_overflow:
                raise ValueError(f"values{at_row(-1 if search.single else row)}: the nearest entry "
                                 f"is farther than {scale.name} can hold; give max_distance=")
        self.id_limit = table.next_id if stored_kind(table.id_kind) <= INT_IDS else None
        return table._public_ids(search.ids)

    cdef object neighbors(self, object ids):
        distances = self.search.distances.view(self.distance_scale.dtype)
        if not self.search.single:
            return new_neighbors(distances, ids, self.search.count, self.id_limit)
        timed = self.distance_scale.family != NUMBERS
        return new_neighbors(distances[()] if timed else distances.item(), ids.item(), None,
                             self.id_limit)


cdef object text_as_time(object text, Py_ssize_t row):
    time = time_from_text(text, "values", row)
    if type(time) is not InUTC:
        return time
    return time.times.astype("datetime64[us]").item().replace(tzinfo=datetime.timezone.utc)


cdef Scale scale_to_measure(Scale held, object values):
    """The scale that holds a batch of values, in a unit that divides that of the keys."""
    if held is not None and held.is_float:
        return FLOAT_SCORES.scale
    dtype, aware = infer_dtype(values)
    if dtype is None:
        return held or FLOAT_SCORES.scale
    if held is None:
        return scale_for(np.dtype("f8") if dtype.kind == "f" else dtype, aware, "")
    aware = held.family == AWARE_TIMES
    if family_of(dtype, aware) != held.family:
        return held  # It refuses them, and says why.
    if held.family == NUMBERS:
        return FLOAT_SCORES.scale if dtype.kind == "f" else scale_for(dtype, False, "")
    if dtype == held.dtype:
        return held
    try:
        dtype = np.promote_types(*["M8[D]" if one.kind == "M" and in_months(one) else one
                                   for one in (held.dtype, dtype)])
    except OverflowError:
        return held
    return scale_for(dtype, aware, "")


cdef Scale UNSIGNED_DISTANCES = immortal(scale_for(np.dtype("u8"), False, ""))


cdef Scale scale_of_distances(Scale values):
    if values.family == NUMBERS:
        return values if values.is_float else UNSIGNED_DISTANCES
    if values.dtype.kind == "m":
        return values
    unit = ("D", 1) if in_months(values.dtype) else np.datetime_data(values.dtype)
    return scale_for(np.dtype(f"m8[{unit[1]}{unit[0]}]"), False, "")


cdef inline word decisions_of(NumberCodec codec) noexcept:
    """It changes when the codec's scale does, so that queries which were read are out of date."""
    return 2 * atomic_load(&codec.rescalings) + atomic_load(&codec.settled)


cdef bint lock_if_unchanged(ArrayTable table, word decisions) except -1:
    read_lock(table)
    if decisions == decisions_of(<NumberCodec>table._codec):
        return True
    unlock(table)
    return False
