# NumericIndex: entries are (the value's key, id).

cdef str DTYPE_REMEDY = "; choose another with dtype="


cdef class NumberTable(ArrayTable):
    cdef Scale scale  # Until the first value is stored, what dtype= said, or None.
    cdef bint settled

    def __init__(self, values=None, ids=None, dtype=None, *, id_type=None):
        self._require_new()
        if values is not None:
            values = one_column(values, "values")
        if getattr(dtype, "tz", None) is not None:
            self.scale, self.settled = scale_for(dtype.base, True, DTYPE_REMEDY), True
        elif dtype is not None:
            dtype = np.dtype(dtype)
            if dtype.kind in "mM" and np.datetime_data(dtype)[0] == "generic":
                own = None if values is None else infer_dtype(values)[0]
                dtype = own if own is not None and own.kind == dtype.kind else f"{dtype}[us]"
            self.scale = scale_for(np.dtype(dtype), False, DTYPE_REMEDY)
        elif values is not None and type(values) not in (list, tuple):
            self.scale = self._scale_of(values)
        self.order, self.given, self.given_count = pair_order, HEAD, 1
        self._open(id_type)
        if values is not None or ids is not None:
            self._add(self._stage(values), ids, False)

    cdef void _use_names(self, Names names) noexcept:
        self.names, self.order = names, pair_order
        if names is not None:
            self.order.context = <void*>names.names
            self.order.compare, self.order.refine = compare_named, refine_named

    @cython.final
    cdef Scale _scale_of(self, object values):
        """The scale to read a batch with. The first values decide what dtype= left open."""
        cdef Scale scale = self.scale
        if self.settled or (scale is not None and scale.family != NAIVE_TIMES):
            return scale
        dtype, aware = infer_dtype(values)
        if dtype is None:
            return scale
        return scale_for(dtype if scale is None else scale.dtype, aware, DTYPE_REMEDY)

    cdef Batch _stage(self, object values):
        values = one_column(values, "values")
        self._width()
        cdef Scale scale = self._scale_of(values)
        if scale is None:
            return self._new_entries(0)
        cdef Batch batch = scale.keys(values, "values")
        batch.note = scale
        return batch

    cdef object _stage_one(self, object value):
        cdef Batch batch = self._new_entries(1)
        if not self.settled or self.scale.family != NUMBERS or value is None:
            return self._stage([value])
        batch.note = self.scale
        self.scale.cut(value, ITSELF, "value", -1, <Cut*>batch.rows.data)
        return batch

    cdef int _admit(self, Batch batch) except -1:
        self._require_scale(batch.note)
        return 0

    cdef int _copy_to(self, Table twin) except -1:
        (<NumberTable>twin).scale, (<NumberTable>twin).settled = self.scale, self.settled
        return ArrayTable._copy_to(self, twin)

    cdef void _stored(self, Batch batch) noexcept:
        self.scale, self.settled = <Scale>batch.note, True

    @cython.final
    cdef int _require_scale(self, Scale used) except -1:
        if self.settled and used is not self.scale and (
                used.dtype != self.scale.dtype or used.family != self.scale.family):
            raise ValueError(f"another thread has just made this an index of {self.scale.dtype}; "
                             "give dtype= when making it")
        return 0

    cdef object _value(self, const word* given):
        return key_float(given[0]) if self.scale.is_float else self.scale.value(given[0])

    cdef object _values(self, cnp.ndarray given):
        return np.empty(0) if self.scale is None else self.scale.values(given)

    @property
    def dtype(self):
        """The dtype of the values, or None until the first value decides it."""
        return None if self.scale is None else self.scale.dtype

    @property
    def aware(self):
        """Whether the values are times with a zone. Arrays of them are given in UTC."""
        return self.scale is not None and self.scale.family == AWARE_TIMES

    def _settle(self, bint aware):
        """Decide, as a saved index had, whether times have a zone."""
        if self.scale is None:
            raise ValueError("it is damaged: it has no dtype")
        self.scale, self.settled = scale_for(self.scale.dtype, aware, DTYPE_REMEDY), True

    @property
    def _settled(self):
        return self.settled

    @cython.final
    cdef Batch _bounds(self, object low, object high, object inclusive):
        """The Cuts before each range, and then those after each. `note` is whether it is single."""
        cdef Ends ends = to_ends(inclusive)
        cdef Batch lows = self._cuts(low, BEFORE if ends.low_included else AFTER, "low", 0)
        cdef Batch highs = self._cuts(high, AFTER if ends.high_included else BEFORE, "high", 1)
        cdef bint one_low = lows.note, one_high = highs.note
        cdef Py_ssize_t row, count = highs.rows.count if one_low else lows.rows.count
        if not one_high and highs.rows.count != count:
            raise ValueError(f"there are {count} lows but {highs.rows.count} highs")
        cdef Batch bounds = new_batch(2 * count, 2)
        cdef Cut* cuts = <Cut*>bounds.rows.data
        for row in range(count):
            cuts[row] = (<Cut*>lows.rows.data)[0 if one_low else row]
            cuts[count + row] = (<Cut*>highs.rows.data)[0 if one_high else row]
        bounds.note = one_low and one_high
        return bounds

    @cython.final
    cdef Batch _cuts(self, object bound, Edge edge, str name, int open_end):
        cdef bint single = not is_batch(bound)
        cdef Scale scale = self.scale
        cdef Batch batch
        if not single:
            bound = one_column(bound, name)
        if not self.settled and bound is not None:  # Empty: any kind of bound will do.
            scale = self._scale_of([bound] if single else bound)
        if single:
            batch = new_batch(1, 2)
            (<Cut*>batch.rows.data)[0] = Cut(0, open_end)
            if bound is not None:
                scale.cut(bound, edge, name, -1, <Cut*>batch.rows.data)
        else:
            batch = new_batch(0, 2) if scale is None else scale.cuts(bound, edge, name, open_end)
        batch.note = single
        return batch

    @cython.final
    cdef Scratch _locate_cuts(self, Batch cuts, int workers):
        cdef Py_ssize_t row
        cdef word* key
        for row in range(cuts.rows.count):
            key = cuts.row(row)
            if (<Cut*>key).past_all:
                key[HEAD], key[ID] = ~(<word>0), INT64_MAX
            else:
                key[ID] = no_id()
        return locate_bounds(&self.items, cuts, workers)

    @cython.final
    cdef Window _window(self, Batch bounds) noexcept:
        cdef Py_ssize_t ranks[2]
        cdef word key[2]
        cdef int end
        for end in range(2):
            key[HEAD], key[ID] = bounds.row(end)[HEAD], no_id()
            ranks[end] = self.items.size if (<Cut*>bounds.row(end)).past_all else rank_of(
                &self.items, key)
        return between(ranks[0], ranks[1])

    def count(self, low=None, high=None, inclusive=(True, True), *, workers=None):
        """Count the values from `low` to `high`; for arrays of bounds, in each range. O(log n).

        >>> zset.NumericIndex([25, 18, 35]).count([0, 20], [20, 99])
        array([1, 2])
        """
        cdef Batch bounds = self._bounds(low, high, inclusive)
        cdef Py_ssize_t number, count = bounds.rows.count // 2
        cdef int limit = worker_limit(workers, count // BRIEF)
        cdef Scratch found
        cdef Place* places
        lock(self, READ, bounds.rows.count <= BRIEF)
        try:
            if bounds.note:
                return self._window(bounds).count
            found = self._locate_cuts(bounds, limit)
        finally:
            unlock(self)
        counts, places = new_vector(count, cnp.NPY_INT64), <Place*>found.words
        cdef word* cells = words_of(counts)
        for number in range(count):
            cells[number] = between(places[number].rank, places[count + number].rank).count
        return counts

    def range(self, low=None, high=None, inclusive=(True, True), reverse=False, offset=0,
              limit=None, *, workers=None, max_hits=MAX_HITS):
        """Return the ids of the values from `low` to `high`, in (value, id) order.

        None is an open end. Arrays of bounds give `Hits`, and `offset` and `limit` then apply to
        each range. O(log n + hits) a range.

        >>> zset.NumericIndex([25, 18, 35]).range(20, None, reverse=True)
        array([2, 0])
        """
        cdef Batch bounds = self._bounds(low, high, inclusive)
        cdef Py_ssize_t most = whole_number(max_hits, "max_hits", 0)
        cdef Paging paging = to_paging(offset, limit, reverse)
        cdef int threads = worker_limit(workers, bounds.rows.count // BRIEF)
        cdef Window window
        lock(self, READ, bounds.rows.count <= BRIEF)
        try:
            if not bounds.note:
                return self._ranges(bounds, paging, threads, most)
            window = page_of(self._window(bounds), paging)
            if window.count > most:
                refuse_hits(window.count, most)
            numbers = self._numbers_at(window.start, window.count)
            if paging.reverse:
                reverse_words(words_of(numbers), window.count)
            return self._public_ids(numbers)
        finally:
            unlock(self)

    @cython.final
    cdef object _ranges(self, Batch bounds, Paging paging, int workers, Py_ssize_t max_hits):
        cdef Scratch found = self._locate_cuts(bounds, workers)
        cdef Py_ssize_t number, total, count = bounds.rows.count // 2
        cdef cnp.ndarray offsets = new_vector(count + 1, cnp.NPY_INT64)
        cdef int64_t* ends = <int64_t*>words_of(offsets)
        cdef Sweep sweep
        sweep.items, sweep.places, sweep.count = &self.items, <Place*>found.words, count
        sweep.paging, sweep.offsets = paging, ends
        for number in range(count):
            ends[number + 1] = window_at(&sweep, number).count
        total = accumulate(ends, count)
        if total > max_hits:
            refuse_hits(total, max_hits)
        numbers = new_vector(total, cnp.NPY_INT64)
        sweep.ids = words_of(numbers)
        share_out(read_ranges, &sweep, count, 1024, workers, 2 * count <= BRIEF)
        return hits_type(self._public_ids(numbers), offsets)

    def pop_range(self, low=None, high=None, inclusive=(True, True)):
        """Remove the values from `low` to `high`, and return their ids in order, atomically.

        O(log n + hits).

        >>> zset.NumericIndex([25, 18, 35]).pop_range(None, 25)
        array([1, 0])
        """
        cdef Batch bounds = self._bounds(low, high, inclusive)
        cdef Window window
        if not bounds.note:
            raise TypeError("pop_range takes one range, not arrays of bounds")
        lock(self, WRITE, True)
        try:
            window = self._window(bounds)
            numbers = self._numbers_at(window.start, window.count)
            ids = self._public_ids(numbers)
            discard_ranks(self, window.start, numbers)
            return ids
        finally:
            unlock(self)

    def rank(self, ids):
        """Return the position, from 0, of an id or of each of a batch. O(log n) each.

        >>> zset.NumericIndex([25, 18, 35]).rank([0, 1])
        array([1, 0])
        """
        cdef cnp.ndarray numbers
        cdef Batch keys
        cdef Scratch found
        cdef Py_ssize_t at
        if not is_batch(ids):
            return self._rank_of(ids)
        batch = to_ids(ids, "ids", False)
        lock(self, READ, len(batch) <= BRIEF)
        try:
            numbers = self._numbers(batch, False)
            keys = self._entries_of(words_of(numbers), len(batch))
            if keys.rows.count < len(batch):
                self._given_of(numbers, batch)  # It names the absent id.
            found = locate_all(&self.items, keys, self.items.order, 1)
        finally:
            unlock(self)
        for at in range(len(batch)):
            words_of(numbers)[at] = (<Place*>found.words)[at].rank
        return numbers

    @cython.final
    cdef Py_ssize_t _rank_of(self, object id) except -1:
        cdef word entry[2]
        cdef const word* given
        key = self._key(id, False)
        lock(self, READ, True)
        try:
            given = self._find(key)
            if given != NULL:
                entry[HEAD], entry[ID] = given[0], given[-1]
                return rank_of(&self.items, entry)
        finally:
            unlock(self)
        return self.rank([id])[0]  # A batch tells an absent id from one of the wrong kind.

    def at(self, ranks):
        """Return the id at a position, or at each of a batch; -1 is the last. O(log n) each.

        >>> zset.NumericIndex([25, 18, 35]).at(-1)
        2
        """
        if not is_batch(ranks):
            return self._id_at(whole_number(ranks, "ranks", -PY_SSIZE_T_MAX - 1))
        cdef cnp.ndarray places = to_ranks(ranks)
        cdef int64_t* cells = <int64_t*>words_of(places)
        cdef Py_ssize_t at, size, count = len(places)
        lock(self, READ, True)
        try:
            size = self.items.size
            for at in range(count):
                if unlikely(<word>cells[at] >= <word>size):
                    cells[at] = from_start(cells[at], size, at)
            read_ids_at(&self.items, words_of(places), count)
            return self._public_ids(places)
        finally:
            unlock(self)

    @cython.final
    cdef object _id_at(self, Py_ssize_t rank):
        cdef int64_t number = 0
        lock(self, READ, True)
        try:
            rank = from_start(rank, self.items.size, -1)
            read_column(&self.items, rank, 1, ID, <word*>&number, 1)
            return number if self.names is None else self.names.names[number]
        finally:
            unlock(self)


cdef inline Py_ssize_t from_start(Py_ssize_t rank, Py_ssize_t size, Py_ssize_t row) except -1:
    if not -size <= rank < size:
        raise IndexError(f"ranks{at_row(row)}: out of range for {size} entries")
    return rank + size * (rank < 0)


cdef cnp.ndarray to_ranks(object ranks):
    try:
        places = to_ids(ranks, "ranks", False)
    except TypeError:
        places = None
    if not isinstance(places, ndarray):
        raise TypeError("ranks must be integers")
    return places
