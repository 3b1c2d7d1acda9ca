# What every index shares: a list, a lock, and the mapping interface over a few hooks.
#
# A table puts off some work, such as building its id table, until a call needs it. Only a writer
# may do that work, so a reader says what it needs as it takes the lock.

cdef enum Part:  # Of an entry.
    THE_ID
    THE_VALUE
    THE_ITEM

absent = immortal(object())


cdef int prepare_to_read(Table table, int needs) except -1:
    """Leave a read lock to do the work that a table has put off, and come back to it."""
    unlock(table)
    acquire_write(&table.lock)
    prepare_to_write(table, needs)
    downgrade(&table.lock)
    return 0


cdef int prepare_to_write(Table table, int needs) except -1:
    try:
        return table._prepare(needs)
    except BaseException:
        unlock(table)
        raise


cdef class Table:
    """A mutable mapping from id to value, kept in a skiplist."""

    def __cinit__(self):
        self.items = empty_list(&pair_order)

    def __dealloc__(self):
        close_lock(&self.lock)
        free_blocks(&self.items)

    # Hooks that run before the lock is taken, since converting may run the user's code.

    cdef bint _takes_bytes(self) noexcept:
        """Whether ids may be bytes."""
        return False

    cdef object _key(self, object id, bint storing):
        return id if type(id) is str else to_id(id, storing, self._takes_bytes())

    cdef object _stage_one(self, object value):
        raise NotImplementedError

    # Hooks that run under the lock.

    cdef bint _is_ready(self, int needs) noexcept:
        return True

    cdef int _prepare(self, int needs) except -1:
        """Do the work that was put off. The lock is held for writing."""
        return 0

    cdef object _get(self, object key):
        """The key's value, or `absent`."""
        raise NotImplementedError

    cdef bint _has(self, object key) except -1:
        return self._get(key) is not absent

    cdef int _set(self, object key, object staged) except -1:
        raise NotImplementedError

    cdef bint _delete(self, object key) except -1:
        raise NotImplementedError

    cdef list _keys_at(self, Py_ssize_t rank, Py_ssize_t count):
        raise NotImplementedError

    cdef list _items_at(self, Py_ssize_t rank, Py_ssize_t count):
        return [(key, self._get(key)) for key in self._keys_at(rank, count)]

    cdef list _values_at(self, Py_ssize_t rank, Py_ssize_t count):
        return [value for _, value in self._items_at(rank, count)]

    cdef int _copy_to(self, Table target) except -1:
        raise NotImplementedError

    cdef bint _same_page(self, Table other, Py_ssize_t rank, Py_ssize_t count) except -1:
        """`_same_entries`, for some ranks."""
        return False

    cdef int _clear(self) except -1:
        raise NotImplementedError

    cdef size_t _other_bytes(self) except? 0:
        raise NotImplementedError

    cdef int _verify(self) except -1:
        raise NotImplementedError

    @cython.final
    cdef cnp.ndarray _fresh_ids(self, Py_ssize_t count):
        require_fresh_ids(self.id_kind, self.next_id, count, self)
        cdef cnp.ndarray ids = new_vector(count, cnp.NPY_INT64)
        count_up(words_of(ids), count, 1, self.next_id)
        return ids.view(np.uint64) if self.id_kind == UINT_IDS else ids

    @cython.final
    cdef inline void _saw_id(self, int64_t id) noexcept:
        """Of a stored id."""
        if self.id_kind == UINT_IDS:
            self.next_id = max(self.next_id, <word>id ^ SIGN)
        elif id >= 0 and <word>id >= self.next_id:
            self.next_id = <word>id + 1

    @cython.final
    cdef inline bint _can_peek(self, object id) noexcept:
        """Whether an id can be sought with no lock: it is plain, so no Python code will run."""
        return can_peek(&self.lock) and (
            self.id_kind == INT_IDS if type(id) is int else
            type(id) is str and self.id_kind == STR_IDS and PyUnicode_IS_COMPACT_ASCII(id))

    @cython.final
    cdef inline object _read(self, object id):
        key = id if type(id) is int and self.id_kind == INT_IDS else self._key(id, False)
        read_lock_for(self, BY_ID)
        try:
            return self._get(key)
        finally:
            unlock(self)

    @cython.final
    cdef inline object _require(self, object id):
        value = self._read(id)
        if value is absent:
            raise KeyError(id)
        return value

    def __len__(self):
        if can_peek(&self.lock):
            return self.items.size - self.items.unerased
        acquire_read(&self.lock)
        cdef Py_ssize_t size = self.items.size - self.items.unerased
        unlock(self)
        return size

    def __contains__(self, id):
        if self._can_peek(id) and self._is_ready(BY_ID):
            return self._has(id)
        key = self._key(id, False)
        read_lock_for(self, BY_ID)
        try:
            return self._has(key)
        finally:
            unlock(self)

    def __getitem__(self, id):
        return self._require(id)

    def get(self, id, default=None):
        """Return an id's value, or `default` if it is absent. O(1).

        >>> zset.NumericIndex([25, 18]).get(1)
        18
        """
        value = self._read(id)
        return default if value is absent else value

    def __setitem__(self, id, value):
        key, staged = self._key(id, True), self._stage_one(value)
        acquire_write(&self.lock)
        try:
            self._set(key, staged)
        finally:
            unlock(self)

    def __delitem__(self, id):
        key = self._key(id, False)
        acquire_write(&self.lock)
        try:
            if not self._delete(key):
                raise KeyError(id)
        finally:
            unlock(self)

    def pop(self, id, default=absent):
        """Remove an id and return its value, or `default` if it is absent. Atomic, O(log n).

        >>> zset.NumericIndex([25, 18]).pop(7, None) is None
        True
        """
        key = self._key(id, False)
        acquire_write(&self.lock)
        try:
            value = self._get(key)
            if value is not absent:
                self._delete(key)
                return value
        finally:
            unlock(self)
        if default is absent:
            raise KeyError(id)
        return default

    def popitem(self):
        """Remove and return the first (id, value). Atomic, O(log n).

        >>> zset.NumericIndex([25, 18]).popitem()
        (1, 18)
        """
        return self._pop_end(False)

    @cython.final
    cdef tuple _pop_end(self, bint last):
        write_lock(self)
        try:
            if self.items.size == 0:
                raise KeyError(f"the {type_name(self)} is empty")
            item = self._items_at(self.items.size - 1 if last else 0, 1)[0]
            self._delete(item[0])
            return item
        finally:
            unlock(self)

    def setdefault(self, id, default=None):
        """Return an id's value, after storing `default` if it is absent. Atomic, O(log n).

        >>> zset.NumericIndex([25, 18]).setdefault(0, 99)
        25
        """
        value = self._read(id)
        if value is not absent:
            return value
        key, staged = self._key(id, True), self._stage_one(default)
        write_lock(self)
        try:
            if self._get(key) is absent:
                self._set(key, staged)
            return self._get(key)
        finally:
            unlock(self)

    def clear(self):
        """Remove everything. Omitted ids go on counting from where they were. O(n).

        >>> ages = zset.NumericIndex([25, 18, 35])
        >>> ages.clear()
        >>> ages.add([40])
        array([3])
        """
        write_lock(self)
        try:
            self._clear()
            self.version += 1
        finally:
            unlock(self)

    def __iter__(self):
        return iterate(self, False, THE_ID)

    def __reversed__(self):
        return iterate(self, True, THE_ID)

    def _iter_items(self, bint backward):
        return iterate(self, backward, THE_ITEM)

    def _iter_values(self, bint backward):
        return iterate(self, backward, THE_VALUE)

    def _fill(self, Table target not None):
        """Copy the entries to an empty table of the same options, which no other thread has."""
        if type(target) is not type(self) or target.items.size or (
                target.items.order.width != self.items.order.width):
            raise ValueError("the target must be an empty table of the same type")
        read_lock(self)
        try:
            target.id_kind, target.next_id = self.id_kind, self.next_id
            self._copy_to(target)
        finally:
            unlock(self)

    def _same_entries(self, Table other not None):
        """Whether a table with the same options has the same entries, in the same order."""
        cdef Py_ssize_t rank
        if type(other) is not type(self) or other.items.order.width != self.items.order.width:
            return False
        if <void*>other < <void*>self:  # Two locks are always taken in order of address.
            return other._same_entries(self)
        read_lock(self)
        try:
            read_lock(other)
            try:
                if self.items.size != other.items.size or self.id_kind != other.id_kind:
                    return False
                for rank in range(0, self.items.size, 1024):
                    checkpoint(rank + 1023)
                    if not self._same_page(other, rank, min(1024, self.items.size - rank)):
                        return False
                return True
            finally:
                unlock(other)
        finally:
            unlock(self)

    @property
    def id_type(self):
        """The type of the ids, or None until the first id decides it."""
        return type_of_kind(self.id_kind)

    @property
    def nbytes(self):
        """The bytes of memory held."""
        read_lock(self)
        try:
            return type(self).__basicsize__ + list_bytes(&self.items) + self._other_bytes()
        finally:
            unlock(self)

    def _resume_ids(self, next_id):
        """Count omitted ids from no lower than `next_id`, as a saved index did."""
        if next_id:
            self._saw_id(stored_id(self.id_kind, next_id - 1))

    def _check(self):
        """Verify every invariant, or raise AssertionError. O(n)."""
        write_lock(self)
        try:
            check_list(&self.items)
            self._verify()
        finally:
            unlock(self)


@cython.final
@cython.internal
cdef class TableIterator:
    """The ids, the values or the items of a table in its order, fetched a page at a time.

    Threads may share one. Its fields change only in critical sections that run no other code.
    """

    cdef Table table
    cdef uint32_t version
    cdef Py_ssize_t fetched
    cdef bint backward
    cdef Part part
    cdef list page  # What is still to come of it, last first.

    def __iter__(self):
        return self

    def __next__(self):
        if HAS_GIL and self.page and self.table.version == self.version:
            return take_last(self.page)
        return self.take_next()

    cdef object take_next(self):
        cdef Py_ssize_t fetched
        while True:
            with cython.critical_section(self):
                if self.page and self.table.version == self.version:
                    return take_last(self.page)
                table, fetched = self.table, self.fetched
            if table is None:
                raise StopIteration
            page = self.fetch_page(table, fetched)
            with cython.critical_section(self):
                if self.fetched == fetched and not self.page:  # Or another thread came first.
                    self.fetched += len(page)
                    self.page, self.table = page, table if page else None

    cdef list fetch_page(self, Table table, Py_ssize_t fetched):
        cdef Py_ssize_t count, rank
        if fetched > 256 and pause_if_due():  # list() and dict() never pause of themselves.
            raise_interruption()
        read_lock(table)
        try:
            if table.version != self.version:
                raise RuntimeError(f"the {type_name(table)} changed during iteration")
            count = min(4 * fetched + 1, 256, table.items.size - fetched)
            if count == 0:
                return []
            rank = table.items.size - fetched - count if self.backward else fetched
            page = table._keys_at(rank, count) if self.part == THE_ID else (
                table._items_at(rank, count) if self.part == THE_ITEM else
                table._values_at(rank, count))
        finally:
            unlock(table)
        if not self.backward:
            page.reverse()
        return page


cdef TableIterator iterate(Table table, bint backward, Part part):
    cdef TableIterator iterator = TableIterator.__new__(TableIterator)
    acquire_read(&table.lock)
    iterator.table, iterator.version = table, table.version
    iterator.backward, iterator.part = backward, part
    unlock(table)
    return iterator
