# Where a RateLimiter's hits live: a log for each key, of the hits that still count.
#
# The limiter's time never goes back, so hits arrive in order and need no sorting.
#
#   1. A log is not empty. Its hits' ends and running totals rise; totals may wrap round.
#   2. Logs are chained in the order of their last hits, so the idle ones are at the front.

cdef struct Hit:
    double end  # When it stops counting.
    word total  # Its cost, and that of all before it.

cdef struct Log:  # The note of a key.
    Log* older
    Log* newer
    Hit* hits
    Py_ssize_t first
    Py_ssize_t stop
    Py_ssize_t room
    word lapsed  # The total before `first`.


cdef inline Record* owner_of(const Log* log) noexcept nogil:
    return <Record*>(<char*>log - NOTE_OFFSET)


cdef inline word counted(const Log* log) noexcept nogil:
    return log.hits[log.stop - 1].total - log.lapsed if log != NULL and log.stop else 0


cdef double end_that_frees(const Log* log, word cost) noexcept nogil:
    """When so much of what is counted will have lapsed. O(log n)."""
    cdef Py_ssize_t low = log.first, high = log.stop - 1, middle
    if log.hits[low].total - log.lapsed >= cost:
        high = low
    while low < high:
        middle = (low + high) >> 1
        if log.hits[middle].total - log.lapsed < cost:
            low = middle + 1
        else:
            high = middle
    return log.hits[low].end


cdef class HitTable:
    cdef Registry keys
    cdef Log* oldest
    cdef Log* newest
    cdef size_t hit_bytes
    cdef RWLock lock
    cdef double latest  # The greatest time that the clock has given.
    cdef type decision
    cdef readonly Py_ssize_t limit
    cdef readonly double window
    cdef readonly object clock

    def __init__(self, limit, window, clock, type decision not None):
        cdef Py_ssize_t most = whole_number(limit, "limit", 1)
        cdef double seconds = to_float(window, "window", -1, EXACT)
        if most != limit:
            raise ValueError(f"limit: {shown(limit)} is beyond int64")
        if not 0 < seconds < INFINITY:
            refuse_float("window", -1, seconds, "is not a positive, finite number of seconds")
        if not callable(clock):
            raise TypeError(f"clock must be a function, not {type_name(clock)}")
        if not issubclass(decision, tuple):
            raise TypeError("a decision must be a tuple")
        if self.limit:
            raise RuntimeError(f"this {type_name(self)} has been initialised already")
        self.limit, self.window, self.clock, self.decision = most, seconds, clock, decision
        self.latest = -INFINITY

    def __dealloc__(self):
        close_lock(&self.lock)
        self._sweep(INFINITY)

    # Logs.

    @cython.final
    cdef inline Log* _log(self, Packed key) noexcept:
        cdef Record* record = find_record(&self.keys.directory, key.whole())
        return NULL if record == NULL else <Log*>note_of(record)

    @cython.final
    cdef inline void _unchain(self, Log* log) noexcept:
        (&self.oldest if log.older == NULL else &log.older.newer)[0] = log.newer
        (&self.newest if log.newer == NULL else &log.newer.older)[0] = log.older

    @cython.final
    cdef void _drop(self, Log* log) noexcept:
        self._unchain(log)
        self.hit_bytes -= log.room * sizeof(Hit)
        PyMem_Free(log.hits)
        remove_name(&self.keys, owner_of(log))

    @cython.final
    cdef inline void _sweep(self, double now) noexcept:
        while self.oldest != NULL and self.oldest.hits[self.oldest.stop - 1].end <= now:
            self._drop(self.oldest)

    @cython.final
    cdef bint _refit(self, Log* log) noexcept:
        """Move a log's hits to where there is room for as many again. False if out of memory."""
        cdef Py_ssize_t count = log.stop - log.first, room = max(2 * count, 1)
        cdef Hit* hits = NULL if must_fail() else <Hit*>PyMem_Malloc(room * sizeof(Hit))
        if hits == NULL:
            return False
        if count:
            memcpy(hits, log.hits + log.first, count * sizeof(Hit))
        PyMem_Free(log.hits)
        self.hit_bytes += (room - log.room) * sizeof(Hit)
        log.hits, log.first, log.stop, log.room = hits, 0, count, room
        return True

    @cython.final
    cdef inline void _trim(self, Log* log) noexcept:
        """Drop the lapsed hits of a log that has outlived the sweep."""
        while log.hits[log.first].end <= self.latest:
            log.lapsed = log.hits[log.first].total
            log.first += 1
        if log.room > 8 * (log.stop - log.first):
            self._refit(log)

    @cython.final
    cdef int _append(self, Log* log, Packed key, double end, word cost) except -1:
        cdef Bytes name = key.whole()
        if log == NULL:
            log = <Log*>note_of(intern(&self.keys, name, hash_bytes(name), sizeof(Log)))
        cdef word total = log.lapsed + counted(log) + cost
        cdef bint chained = log.stop > 0
        if not chained or log.hits[log.stop - 1].end != end:
            if log.stop == log.room and not self._refit(log):
                if not chained:
                    remove_name(&self.keys, owner_of(log))
                raise MemoryError
            log.stop += 1
        log.hits[log.stop - 1] = Hit(end, total)
        if chained:
            self._unchain(log)
        log.older, log.newer = self.newest, NULL
        (&self.oldest if self.newest == NULL else &self.newest.newer)[0] = log
        self.newest = log
        return 0

    @cython.final
    cdef inline double _enter(self) except? -1:
        """Read the clock, take the lock and forget idle keys. Returns what the clock said."""
        cdef double now = to_float(self.clock(), "the clock", -1, DOWN)
        if not fabs(now) < INFINITY:
            refuse_float("the clock", -1, now, "is not a time")
        acquire_write(&self.lock)
        self.latest = max(self.latest, now)
        self._sweep(self.latest)
        return now

    # Decisions.

    @cython.final
    cdef object _decide(self, object key, object cost, bint spend):
        cdef Packed name = packed_name(key, "key")
        cdef Py_ssize_t price = whole_number(cost, "cost", 1), remaining
        cdef double now, end, wait = 0
        cdef Log* log
        if price >= self.limit and cost > self.limit:
            raise ValueError(f"a cost of {shown(cost)} can never fit in a limit of {self.limit}")
        now = self._enter()
        try:
            log = self._log(name)
            if log != NULL:
                self._trim(log)
            remaining = self.limit - counted(log)
            if price > remaining:
                end = end_that_frees(log, price - remaining)
                wait = end - now
                if now + wait < end:
                    wait = nextafter(wait, INFINITY)
            elif spend:
                end = self.latest + self.window
                if end == self.latest:  # The window is too short for float64 to add.
                    end = nextafter(end, INFINITY)
                self._append(log, name, end, price)
                remaining -= price
        finally:
            release(&self.lock)
        return new_named_tuple(self.decision, (wait == 0, remaining, wait))

    def hit(self, key, cost=1):
        """Count a hit if it fits in the key's limit, and return the `Decision`.

        A refused hit costs nothing. Atomic; amortised O(1), or O(log limit) if it is refused.

        >>> zset.RateLimiter(limit=3, window=60).hit("ann", cost=2)
        Decision(allowed=True, remaining=1, retry_after=0.0)
        """
        return self._decide(key, cost, True)

    def peek(self, key, cost=1):
        """Return whether `hit` would be allowed, and what remains now, without counting one.

        It costs what `hit` does: O(1), or O(log limit).

        >>> zset.RateLimiter(limit=3, window=60).peek("ann").remaining
        3
        """
        return self._decide(key, cost, False)

    def reset(self, key):
        """Forget a key's hits, and return whether any still counted. O(1).

        >>> zset.RateLimiter(limit=3, window=60).reset("ann")
        False
        """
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

    def clear(self):
        """Forget every hit, and the latest time seen. O(n).

        >>> zset.RateLimiter(limit=3, window=60).clear()
        """
        acquire_write(&self.lock)
        self._sweep(INFINITY)
        self.latest = -INFINITY
        release(&self.lock)

    def __len__(self):
        self._enter()
        release(&self.lock)
        return self.keys.count

    @property
    def nbytes(self):
        """The bytes of memory held."""
        self._enter()
        release(&self.lock)
        return type(self).__basicsize__ + registry_bytes(&self.keys) + self.hit_bytes

    def __iter__(self):
        """Over a copy of the keys, since they lapse by themselves. O(n)."""
        cdef list keys = []
        cdef Log* log
        self._enter()
        try:
            log = self.oldest
            while log != NULL:
                keys.append(name_in(owner_of(log)))
                log = log.newer
            return iter(keys)
        finally:
            release(&self.lock)

    def _snapshot(self):
        """(latest time, keys, how many hits each has, their ends, their costs), of one state."""
        cdef Log* log
        cdef Py_ssize_t at
        cdef list keys = [], counts = [], ends = [], costs = []
        self._enter()
        try:
            log = self.oldest
            while log != NULL:
                self._trim(log)
                keys.append(name_in(owner_of(log)))
                counts.append(log.stop - log.first)
                for at in range(log.first, log.stop):
                    ends.append(log.hits[at].end)
                    costs.append(log.hits[at].total - (
                        log.hits[at - 1].total if at > log.first else log.lapsed))
                log = log.newer
            return self.latest, keys, counts, ends, costs
        finally:
            release(&self.lock)

    def _load(self, double latest, list keys, list counts, list ends, list costs):
        """Fill a new table, which no other thread has yet, from a snapshot."""
        cdef Py_ssize_t at, count, cost, start = 0
        cdef double end, last = latest, before
        cdef double horizon = nextafter(latest + self.window, INFINITY)
        cdef Packed name
        cdef Log* log
        if not (fabs(latest) < INFINITY and len(keys) == len(counts) and min(counts, default=1) > 0
                and sum(counts) == len(ends) == len(costs)):
            raise ValueError("it is damaged: its columns do not fit each other")
        self.latest = latest
        for key, count in zip(keys, counts):
            name, before = packed_name(key, "key"), latest
            for at in range(start, start + count):
                end, cost, log = ends[at], costs[at], self._log(name)
                if not (before < end <= horizon and (log == NULL) == (at == start)
                        and 0 < cost <= self.limit - <Py_ssize_t>counted(log)):
                    raise ValueError(f"it is damaged: the hits of {shown(key)} are impossible")
                self._append(log, name, end, cost)
                before = end
            if before < last:
                raise ValueError("it is damaged: its keys are out of order")
            start, last = start + count, before
