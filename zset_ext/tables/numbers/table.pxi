# NumericIndex: entries are (the value's key, id).


@cython.binding(False)
cdef class NumberTable(ArrayTable):
    def __init__(self, NumberCodec codec not None, id_type):
        self._open(codec, pair_order, id_type)

    @cython.final
    cdef Batch _bounds(self, object low, object high, object inclusive):
        if self._codec is NO_ARRAY_CODEC:
            refuse_uninitialised()
        return (<NumberCodec>self._codec).bounds(low, high, inclusive)

    @cython.final
    cdef Batch _lock_bounds(self, object low, object high, object inclusive, bint writing,
                            object where=None):
        """Read bounds and take the lock; again if the dtype has widened between the two.

        Their `extra` is the Conditions, or None.
        """
        if self._codec is NO_ARRAY_CODEC:
            refuse_uninitialised()
        cdef NumberCodec codec = <NumberCodec>self._codec
        cdef word rescalings
        cdef Batch bounds
        low = list_of(low) if PyIter_Check(low) else low
        high = list_of(high) if PyIter_Check(high) else high
        while True:
            rescalings = atomic_load(&codec.rescalings)
            bounds = codec.bounds(low, high, inclusive)
            if where is not None:
                bounds.extra = to_conditions(self.attributes, where, bounds.rows.count // 2)
            if writing:
                write_lock(self)
            else:
                read_lock(self)
            if rescalings == codec.rescalings:
                return bounds
            unlock(self)

    cdef void _use_names(self, Names names) noexcept:
        self.names, self.order.context = names, NULL
        self.order.compare, self.order.refine = pair_order.compare, pair_order.refine
        if names is not None:
            self.order.context = <void*>names.names
            self.order.compare, self.order.refine = compare_named, refine_named

    @cython.final
    cdef Scratch _locate_cuts(self, Batch cuts, int workers):
        cdef Py_ssize_t row
        cdef word* key
        for row in range(cuts.rows.count):
            checkpoint(row)
            key = cuts.row(row)
            if (<Cut*>key).past_all:
                key[HEAD], key[ID] = ~(<word>0), INT64_MAX
            else:
                key[ID] = no_id()
        return locate_all(&self.items, cuts, &pair_order, workers)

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

    @cython.final
    cdef Scratch _windows(self, Batch bounds, int workers):
        """The Window of each range."""
        cdef Py_ssize_t number, count = bounds.rows.count // 2
        cdef Scratch found, memory = scratch(2 * count)
        cdef Window* windows = <Window*>memory.words
        if count == 1:
            windows[0] = self._window(bounds)
            return memory
        found = self._locate_cuts(bounds, workers)
        cdef const Place* places = <Place*>found.words
        for number in range(count):
            checkpoint(number)
            windows[number] = between(places[number].rank, places[count + number].rank)
        return memory

    def _sum(self, low, high, inclusive, workers, name, where=None):
        cdef Attribute summed = summed_attribute(self, name)
        workers = plain_workers(workers)
        if where is None and is_batch(low) and is_batch(high):
            cells = rolling_sums(self, summed, low, high, inclusive)
            if cells is not None:
                return public_sums(summed, cells, False)
        return total_of_ranges(self, summed, low, high, inclusive, workers, where)

    def _count(self, low, high, inclusive, workers, where=None):
        if where is not None:
            return total_of_ranges(self, None, low, high, inclusive, plain_workers(workers), where)
        cdef Scratch found
        cdef Place* places
        workers = plain_workers(workers)
        cdef Batch bounds = self._lock_bounds(low, high, inclusive, False)
        cdef Py_ssize_t number, count = bounds.rows.count // 2
        try:
            if bounds.note:
                return self._window(bounds).count
            found = self._locate_cuts(bounds, worker_limit(workers, count // BRIEF))
        finally:
            unlock(self)
        counts, places = new_vector(count, cnp.NPY_INT64), <Place*>found.words
        cdef word* cells = words_of(counts)
        for number in range(count):
            checkpoint(number)
            cells[number] = between(places[number].rank, places[count + number].rank).count
        return counts

    def _range(self, low, high, inclusive, reverse, offset, limit, workers, max_hits, where=None):
        cdef Py_ssize_t most = hit_limit(max_hits)
        cdef Paging paging = to_paging(offset, limit, reverse)
        cdef Window window
        workers = plain_workers(workers)
        cdef Batch bounds = self._lock_bounds(low, high, inclusive, False, where)
        cdef Py_ssize_t count = bounds.rows.count // 2
        try:
            if bounds.extra is not None:
                threads = worker_limit(workers, count // 64)
                windows = self._windows(bounds, threads)
                numbers, offsets = list_matches(new_sweep_job(&self.items, bounds.extra, windows),
                                                count, paging, threads, most)
                ids = self._public_ids(numbers)
                return ids if bounds.note else hits_type(ids, offsets)
            if not bounds.note:
                threads = worker_limit(workers, bounds.rows.count // BRIEF)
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
        cdef RangeJob job
        job.items, job.places, job.count = &self.items, <Place*>found.words, count
        job.paging, job.offsets = paging, ends
        for number in range(count):
            checkpoint(number)
            ends[number + 1] = window_at(&job, number).count
        total = accumulate(ends, count)
        if total > max_hits:
            refuse_hits(total, max_hits)
        numbers = new_vector(total, cnp.NPY_INT64)
        job.ids = words_of(numbers)
        share_out(read_ranges, &job, count, 1024, workers, 2 * count <= BRIEF)
        return hits_type(self._public_ids(numbers), offsets)

    def _pop_range(self, low, high, inclusive, limit, where=None):
        cdef Paging paging = to_paging(0, limit, False)
        cdef Window window
        cdef Sweep walk
        cdef Batch bounds = self._lock_bounds(low, high, inclusive, True, where)
        try:
            if not bounds.note:
                raise TypeError("pop_range takes one range, not arrays of bounds")
            if bounds.extra is not None:
                (<Conditions>bounds.extra).bind()
                walk = new_sweep(&self.items, (<Conditions>bounds.extra).all())
                window = self._window(bounds)
                walk.start, walk.stop = window.start, window.start + window.count
                walk.limit = paging.limit
                return pop_matches(self, walk)
            window = page_of(self._window(bounds), paging)
            numbers = self._numbers_at(window.start, window.count)
            ids = self._public_ids(numbers)
            discard_ranks(self, window.start, numbers)
            return ids
        finally:
            unlock(self)

    def _nearest(self, values, max_distance, direction, workers, where=None):
        cdef AsOf asked = AsOf()
        if self._codec is NO_ARRAY_CODEC:
            refuse_uninitialised()
        values = column_or_one(values, "values")
        max_distance = column_or_one(max_distance, "max_distance")
        while True:
            decisions = decisions_of(<NumberCodec>self._codec)
            asked.read((<NumberCodec>self._codec).scale if decisions & 1 else None, values,
                       direction, max_distance, workers, False)
            asked.search.conditions = to_conditions(self.attributes, where, asked.search.count)
            if lock_if_unchanged(self, decisions):
                break
        try:
            asked.line.instants = True
            ids = asked.find(self)
        finally:
            unlock(self)
        return asked.neighbors(ids)

    def _either_side(self, cnp.ndarray fractions not None):
        """For each fraction of the way from the least value to the greatest, by rank: the value at
        or below it, the value at or above it, and the rank itself."""
        cdef cnp.ndarray ranks = copy_as(fractions.ravel(), cnp.NPY_FLOAT64)
        cdef Py_ssize_t at, below, count = ranks.shape[0]
        cdef cnp.ndarray keys = new_matrix(count, 2, cnp.NPY_UINT64)
        cdef double* cells = <double*>words_of(ranks)
        check_range(ranks, "q", 0, 1, "is not a fraction from 0 to 1")
        read_lock(self)
        try:
            if self.items.size == 0:
                raise ValueError("an empty index has no quantiles")
            for at in range(count):
                checkpoint(at)
                cells[at] *= self.items.size - 1
                below = <Py_ssize_t>cells[at]
                read_column(&self.items, below, 1 + (cells[at] > below), HEAD,
                            words_of(keys) + 2 * at, 1)
                if cells[at] == below:
                    words_of(keys)[2 * at + 1] = words_of(keys)[2 * at]
            values = self._codec.values(keys)
        finally:
            unlock(self)
        return values[::2], values[1::2], ranks

    def rank(self, ids):
        """rank($self, ids)\n--\n
        Return the position, from 0, of an id or of each of a batch. O(log n) each.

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
        read_lock_for(self, BY_ID)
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
        read_lock_for(self, BY_ID)
        try:
            given = self._find(key)
            if given != NULL:
                entry[HEAD], entry[ID] = given[0], flip_sign(given[-1])
                return rank_of(&self.items, entry)
        finally:
            unlock(self)
        return NumberTable.rank(self, [id])[0]  # A batch tells an absent id from a wrong kind.

    def at(self, ranks):
        """at($self, ranks)\n--\n
        Return the id at a position, or at each of a batch; -1 is the last. O(log n) each.

        >>> zset.NumericIndex([25, 18, 35]).at(-1)
        2
        """
        if not is_batch(ranks):
            return self._id_at(whole_number(ranks, "ranks", -PY_SSIZE_T_MAX - 1))
        cdef cnp.ndarray places = to_ranks(ranks)
        cdef int64_t* cells = <int64_t*>words_of(places)
        cdef Py_ssize_t at, size, count = len(places)
        read_lock(self)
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
        read_lock(self)
        try:
            rank = from_start(rank, self.items.size, -1)
            read_column(&self.items, rank, 1, ID, <word*>&number, 1)
            return public_id(self.id_kind,
                             number if self.names is None else <object>self.names.name(number))
        finally:
            unlock(self)


cdef object total_of_ranges(NumberTable table, Attribute summed, object low, object high,
                            object inclusive, object workers, object where):
    """The sum of an attribute over the matches in each range or, for None, their number."""
    cdef SweepJob job
    cdef Batch bounds = table._lock_bounds(low, high, inclusive, False, where)
    cdef Py_ssize_t count = bounds.rows.count // 2
    try:
        threads = worker_limit(workers, count // 64)
        cells, windows = new_vector(count, cnp.NPY_INT64), table._windows(bounds, threads)
        job = new_sweep_job(&table.items, bounds.extra, windows)
        if summed is not None:
            job.walk.summand = summand_of(&table.items, summed)
        run_sweeps(&job, words_of(cells), count, threads)
    finally:
        unlock(table)
    if summed is not None:
        return public_sums(summed, cells, bounds.note)
    return cells.item() if bounds.note else cells


cdef inline object plain_workers(object workers):
    """`workers=`, checked, in a form that runs none of the user's code under a lock."""
    if workers is None:
        return None
    workers = whole_number(workers, "workers", -1)
    worker_limit(workers, 1)
    return workers


cdef inline Py_ssize_t from_start(Py_ssize_t rank, Py_ssize_t size, Py_ssize_t row) except -1:
    if not -size <= rank < size:
        raise IndexError(f"ranks{at_row(row)}: out of range for {size} entries")
    return rank + size * (rank < 0)
