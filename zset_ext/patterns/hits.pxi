# The table under a RateLimiter: a log for each key, which is a ring buffer of its recent hits.
#
# The limiter's time never goes back, so hits arrive in order and need no sorting.
#
#   1. A log is not empty. Its hits' ends and running totals rise; totals may wrap round.
#   2. Logs are chained in the order of their last hits, so the idle ones are at the front.
#   3. An idle log, whose hits have all expired, may stay there a while, but no call reports it.

cdef enum:
    SWEEP_STEP = 256  # The most idle logs that are freed in one hold of the lock.

cdef object ONE = 1  # The usual cost, which needs no check.

cdef struct Hit:
    double end  # When it stops counting.
    word total  # Its cost, and that of all before it.

cdef struct Log:  # The registry's note for a key.
    Log* older
    Log* newer
    Hit* hits
    Py_ssize_t first  # Where the oldest is in `hits`.
    Py_ssize_t count
    Py_ssize_t capacity  # A power of two.
    word lapsed  # The running total before the oldest.
    Hit only  # `hits` points here while the capacity is 1, as many keys never need more.


cdef inline Record* owner_of(const Log* log) noexcept nogil:
    return <Record*>(<char*>log - NOTE_OFFSET)


cdef inline Hit* hit_at(const Log* log, Py_ssize_t at) noexcept nogil:
    return log.hits + ((log.first + at) & (log.capacity - 1))


cdef inline Hit* last_hit(const Log* log) noexcept nogil:
    return hit_at(log, log.count - 1)


cdef inline Py_ssize_t counted(const Log* log) noexcept nogil:
    return last_hit(log).total - log.lapsed if log != NULL and log.count else 0


cdef double end_that_frees(const Log* log, word cost) noexcept nogil:
    """The time at which hits worth `cost` will have expired. O(log n)."""
    cdef Py_ssize_t low = 0, high = log.count - 1, middle
    if hit_at(log, 0).total - log.lapsed >= cost:
        high = 0
    while low < high:
        middle = (low + high) >> 1
        if hit_at(log, middle).total - log.lapsed < cost:
            low = middle + 1
        else:
            high = middle
    return hit_at(log, low).end


cdef class HitTable:
    cdef Registry keys
    cdef Log* oldest
    cdef Log* newest
    cdef size_t hit_bytes
    cdef RWLock lock
    cdef double latest  # The greatest time that the clock has given.
    cdef double epoch  # With no clock, the time is this plus the system's monotonic seconds.
    cdef type decision
    cdef readonly Py_ssize_t _limit
    cdef readonly double _window
    cdef readonly object _clock

    def __init__(self, Py_ssize_t limit, double window, clock, double now, type decision not None):
        """With a clock of None, time goes on steadily from `now`."""
        if not issubclass(decision, tuple):
            raise TypeError("a decision must be a tuple")
        if self.decision is not None:
            raise RuntimeError(f"this {type_name(self)} has been initialised already")
        self._limit, self._window, self._clock = limit, window, clock
        self.latest, self.epoch, self.decision = -INFINITY, now - seconds(), decision

    def __dealloc__(self):
        close_lock(&self.lock)
        self._drop_all()

    # Logs.

    @cython.final
    cdef inline Log* _log(self, Packed key) noexcept:
        """A key's log, with only hits that count; or NULL."""
        cdef Record* record = find_record(&self.keys.directory, key.whole())
        if record == NULL:
            return NULL
        cdef Log* log = <Log*>note_of(record)
        if self._is_idle(log):
            self._drop(log)
            return NULL
        self._trim(log)
        return log

    @cython.final
    cdef inline bint _is_idle(self, const Log* log) noexcept:
        return log != NULL and last_hit(log).end <= self.latest

    @cython.final
    cdef inline void _unchain(self, Log* log) noexcept:
        (&self.oldest if log.older == NULL else &log.older.newer)[0] = log.newer
        (&self.newest if log.newer == NULL else &log.newer.older)[0] = log.older

    @cython.final
    cdef inline void _free_hits(self, Log* log) noexcept:
        if log.hits != &log.only:
            self.hit_bytes -= log.capacity * sizeof(Hit)
            PyMem_Free(log.hits)

    @cython.final
    cdef void _drop(self, Log* log) noexcept:
        self._unchain(log)
        self._free_hits(log)
        remove_name(&self.keys, owner_of(log))

    @cython.final
    cdef void _drop_all(self) noexcept:
        while self.oldest != NULL:
            soft_checkpoint(self.keys.count)
            self._drop(self.oldest)

    @cython.final
    cdef bint _resize(self, Log* log, Py_ssize_t capacity) noexcept:
        """False if out of memory."""
        cdef Hit* hits = NULL if must_fail() else <Hit*>PyMem_Malloc(capacity * sizeof(Hit))
        cdef Py_ssize_t at
        if hits == NULL:
            return False
        for at in range(log.count):
            soft_checkpoint(at)
            hits[at] = hit_at(log, at)[0]
        self._free_hits(log)
        self.hit_bytes += capacity * sizeof(Hit)
        log.hits, log.first, log.capacity = hits, 0, capacity
        return True

    @cython.final
    cdef inline void _trim(self, Log* log) noexcept:
        """Drop the lapsed hits of a log that is not idle."""
        cdef Py_ssize_t capacity = log.capacity
        while hit_at(log, 0).end <= self.latest:
            soft_checkpoint(log.count)
            log.lapsed = hit_at(log, 0).total
            log.first += 1
            log.count -= 1
        while capacity > 8 * log.count:
            capacity //= 4
        if capacity < log.capacity:
            self._resize(log, capacity)

    @cython.final
    cdef int _append(self, Log* log, Packed key, double end, word cost) except -1:
        cdef Bytes name = key.whole()
        if log == NULL:
            log = <Log*>note_of(intern(&self.keys, name, hash_bytes(name), sizeof(Log)))
            log.hits, log.capacity = &log.only, 1
        cdef word total = log.lapsed + counted(log) + cost
        cdef bint chained = log.count > 0
        if not chained or last_hit(log).end != end:
            if log.count == log.capacity and not self._resize(log, 2 * log.capacity):
                raise MemoryError
            log.count += 1
        last_hit(log)[0] = Hit(end, total)
        if chained:
            self._unchain(log)
        log.older, log.newer = self.newest, NULL
        (&self.oldest if self.newest == NULL else &self.newest.newer)[0] = log
        self.newest = log
        return 0

    def _steady_time(self):
        return self.epoch + seconds()

    @cython.final
    cdef inline double _enter(self) except? -1:
        """Read the clock, take the lock and free some idle logs. Returns what the clock said."""
        cdef int freed = 0
        if self.decision is None:
            refuse_uninitialised()
        cdef double now = self.epoch + seconds() if self._clock is None else read_clock(self._clock)
        acquire_write(&self.lock)
        self.latest = max(self.latest, now)
        while self._is_idle(self.oldest) and freed < SWEEP_STEP:
            self._drop(self.oldest)
            freed += 1
        return now

    @cython.final
    cdef int _enter_swept(self) except -1:
        """Free every idle log, and take the lock. Other threads may run between batches."""
        self._enter()
        while self._is_idle(self.oldest):
            release(&self.lock)
            if pause_if_due():
                raise_interruption()
            self._enter()
        return 0

    # Decisions. zset.interfaces.limiter describes the public methods.

    @cython.final
    cdef object _judge(self, object key, object cost, object limit, bint spend):
        cdef Packed name = packed_name(key, "key")
        if self.decision is None:
            refuse_uninitialised()
        cdef Py_ssize_t most = self._limit if limit is None else to_rate_limit(limit)
        cdef Py_ssize_t price = 1 if cost is ONE else to_cost(cost, most), remaining
        cdef double end, wait = 0, now = self._enter()
        cdef Log* log
        try:
            log = self._log(name)
            remaining = most - counted(log)
            if price > remaining:
                end = end_that_frees(log, price - remaining)
                wait = end - now
                if now + wait < end:
                    wait = nextafter(wait, INFINITY)
            elif spend:
                end = self.latest + self._window
                if end == self.latest:  # The window is too short for float64 to add.
                    end = nextafter(end, INFINITY)
                self._append(log, name, end, price)
                remaining -= price
        finally:
            release(&self.lock)
        if wait == 0:
            return new_named_tuple(self.decision, (True, remaining, 0.0))
        return new_named_tuple(self.decision, (False, max(remaining, 0), wait))

    def hit(self, key, cost=1, limit=None):
        return self._judge(key, cost, limit, True)

    def peek(self, key, cost=1, limit=None):
        return self._judge(key, cost, limit, False)

    def reset(self, key):
        return self._has(packed_name(key, "key"), True)

    def __contains__(self, key):
        return kind_of_id(key) != UNDECIDED and self._has(packed_name(key, "key"), False)

    @cython.final
    cdef bint _has(self, Packed key, bint drop) except -1:
        self._enter()
        cdef Log* log = self._log(key)
        if log != NULL and drop:
            self._drop(log)
        release(&self.lock)
        return log != NULL

    def _clear(self):
        acquire_write(&self.lock)
        self._drop_all()
        self.latest = -INFINITY
        release(&self.lock)

    def __len__(self):
        self._enter_swept()
        cdef Py_ssize_t count = self.keys.count
        release(&self.lock)
        return count

    @property
    def nbytes(self):
        """The bytes of memory held."""
        self._enter_swept()
        cdef size_t size = registry_bytes(&self.keys) + self.hit_bytes
        release(&self.lock)
        return type(self).__basicsize__ + size

    @cython.final
    cdef list _keys(self):
        cdef list keys = []
        cdef Log* log = self.oldest
        while log != NULL:
            checkpoint(len(keys))
            keys.append(name_in(owner_of(log)))
            log = log.newer
        return keys

    def __iter__(self):
        """Over a copy of the keys, since they lapse by themselves. O(n)."""
        cdef Window part = Window(0, 0)
        self._enter_swept()
        try:
            keys = self._keys()
        finally:
            release(&self.lock)
        queue = deque()  # Without a GIL, a list's iterator may give two threads the same item.
        while next_stretch(&part, len(keys)):
            queue.extend(keys[part.start:part.start + part.count])
        return iter(queue)

    def _hits(self):
        """(latest time, keys, how many hits each has, their ends, their costs), of one state."""
        cdef Log* log
        cdef Py_ssize_t row, at, done = 0
        cdef cnp.ndarray counts, ends, costs
        self._enter_swept()
        try:
            log, counts = self.oldest, new_vector(self.keys.count, cnp.NPY_INT64)
            for row in range(self.keys.count):
                checkpoint(row)
                self._trim(log)
                words_of(counts)[row], log = log.count, log.newer
            log, ends = self.oldest, new_vector(counts.sum(), cnp.NPY_FLOAT64)
            costs = new_vector(len(ends), cnp.NPY_INT64)
            while log != NULL:
                for at in range(log.count):
                    checkpoint(done)
                    words_of(ends)[done] = bits_of(hit_at(log, at).end)
                    words_of(costs)[done] = hit_at(log, at).total - (
                        hit_at(log, at - 1).total if at else log.lapsed)
                    done += 1
                log = log.newer
            return self.latest, self._keys(), counts, ends, costs
        finally:
            release(&self.lock)

    def _load(self, double latest, list keys, list counts, list ends, list costs):
        """Fill a new table, which no other thread has yet, with what `_hits` gave."""
        cdef Py_ssize_t at, count, cost, start = 0
        cdef double end, last = latest, before
        cdef double horizon = nextafter(latest + self._window, INFINITY)
        cdef Packed name
        cdef Log* log
        if not (fabs(latest) < INFINITY and len(keys) == len(counts) and len(ends) == len(costs)):
            raise ValueError("it is damaged: its columns do not fit each other")
        self.latest = latest
        for key, count in zip(keys, counts):
            name, before = packed_name(key, "key"), nextafter(latest, INFINITY)
            if not 0 < count <= len(ends) - start:
                raise ValueError("it is damaged: its columns do not fit each other")
            for at in range(start, start + count):
                checkpoint(at)
                end, cost, log = ends[at], costs[at], self._log(name)
                if not (before <= end <= horizon and (log == NULL) == (at == start)
                        and 0 < cost <= PY_SSIZE_T_MAX - counted(log)):
                    raise ValueError(f"it is damaged: the hits of {shown(key)} are impossible")
                self._append(log, name, end, cost)
                before = end
            if before < last:
                raise ValueError("it is damaged: its keys are out of order")
            start, last = start + count, before
        if start != len(ends):
            raise ValueError("it is damaged: its columns do not fit each other")
