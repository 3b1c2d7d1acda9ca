# What every index shares: a list, a lock, and the mapping interface over a few hooks.

cdef enum:
    SIGNAL_ROWS = 65536  # A long write looks for Ctrl-C after this many.

cdef enum Part:  # Of an entry.
    THE_ID
    THE_VALUE
    THE_ITEM

cdef object absent = object()


cdef class Table:
    """A mutable mapping from id to value, kept in a skiplist."""

    cdef List items
    cdef word version  # Changes whenever the entries do.
    cdef word next_id  # Above every int id ever stored.
    cdef IdKind id_kind

    def __cinit__(self):
        self.items = empty_list(&pair_order)

    def __dealloc__(self):
        forget_lock(<void*>self)
        free_blocks(&self.items)

    # Hooks that run before the lock is taken, since converting may run the user's code.

    cdef bint _takes_bytes(self) noexcept:
        return False

    cdef object _key(self, object id, bint storing):
        """An id as a plain int, str or bytes. If it cannot be one: an error if storing, or None."""
        if type(id) is str:
            return id
        cdef IdKind kind = kind_of_id(id)
        cdef int64_t number
        if kind == STR_IDS:
            return plain_str(id)
        if kind == INT_IDS:
            number = to_int_id(id, "id", -1, storing)
            return None if number == no_id() else id if type(id) is int else number
        if kind == BYTES_IDS and self._takes_bytes():
            return plain_bytes(id)
        if storing:
            raise TypeError(f"expected {id_kinds(self._takes_bytes())}, not {kind_of(id)}")
        return None

    cdef object _stage_one(self, object value):
        raise NotImplementedError

    # Hooks that run under the lock.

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
        raise NotImplementedError

    cdef int _copy_to(self, Table twin) except -1:
        raise NotImplementedError

    cdef int _clear(self) except -1:
        raise NotImplementedError

    cdef size_t _other_bytes(self) except? 0:
        raise NotImplementedError

    cdef int _verify(self) except -1:
        raise NotImplementedError

    @cython.final
    cdef int _require_kind(self, IdKind kind) except -1:
        if self.id_kind != UNDECIDED and kind != self.id_kind:
            raise TypeError(f"this {kind_of(self)} holds {ID_TYPES[self.id_kind].__name__} "
                            f"{'members' if self._takes_bytes() else 'ids'}, "
                            f"not {ID_TYPES[kind].__name__}")
        return 0

    @cython.final
    cdef int _require_fresh_ids(self, Py_ssize_t count) except -1:
        if count and self.id_kind > INT_IDS:
            raise TypeError(f"this {kind_of(self)} holds {ID_TYPES[self.id_kind].__name__} ids, "
                            "so ids must be given")
        if self.next_id + count > <word>1 << 63:
            raise ValueError("no int64 is left above the ids already seen, so ids must be given")
        return 0

    @cython.final
    cdef cnp.ndarray _fresh_ids(self, Py_ssize_t count):
        self._require_fresh_ids(count)
        cdef cnp.ndarray ids = new_vector(count, cnp.NPY_INT64)
        count_up(words_of(ids), count, 1, self.next_id)
        return ids

    @cython.final
    cdef inline void _saw_id(self, int64_t id) noexcept:
        if id >= 0 and <word>id >= self.next_id:
            self.next_id = <word>id + 1

    @cython.final
    cdef inline bint _needs_no_lock(self, object id) noexcept:
        """Whether an id can be sought as it is: no lock is held anywhere, and no code will run."""
        return claim_count == 0 and (
            self.id_kind == INT_IDS if type(id) is int else
            type(id) is str and self.id_kind == STR_IDS and PyUnicode_IS_COMPACT_ASCII(id))

    @cython.final
    cdef inline object _read(self, object id):
        key = id if self._needs_no_lock(id) else self._key(id, False)
        lock_unsettled(self, READ, True)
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
        lock(self, READ, True)
        unlock(self)
        return self.items.size

    def __contains__(self, id):
        if self._needs_no_lock(id):
            return self._has(id)
        key = self._key(id, False)
        lock_unsettled(self, READ, True)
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
        lock_unsettled(self, WRITE, True)
        try:
            self._set(key, staged)
        finally:
            unlock(self)

    def __delitem__(self, id):
        key = self._key(id, False)
        lock_unsettled(self, WRITE, True)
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
        lock(self, WRITE, True)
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
        lock(self, WRITE, True)
        try:
            if self.items.size == 0:
                raise KeyError(f"the {kind_of(self)} is empty")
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
        lock(self, WRITE, True)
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
        lock(self, WRITE, True)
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

    def _fill(self, Table twin not None):
        """Copy the entries to an empty table of the same options, which no other thread has."""
        if type(twin) is not type(self) or twin.items.size or (
                twin.items.order.width != self.items.order.width):
            raise ValueError("that is no blank twin")
        lock(self, READ, True)
        try:
            twin.id_kind, twin.next_id, twin.version = self.id_kind, self.next_id, self.version
            self._copy_to(twin)
        finally:
            unlock(self)

    @property
    def id_type(self):
        """The type of the ids, or None until the first id decides it."""
        return ID_TYPES[self.id_kind]

    @property
    def nbytes(self):
        """The bytes of memory held."""
        lock(self, READ, True)
        try:
            return type(self).__basicsize__ + list_bytes(&self.items) + self._other_bytes()
        finally:
            unlock(self)

    def _resume_ids(self, next_id):
        """Count omitted ids from no lower than `next_id`, as a saved index did."""
        if next_id:
            self._saw_id(next_id - 1)

    def _check(self):
        """Verify every invariant, or raise AssertionError. O(n)."""
        lock(self, READ, True)
        try:
            check_list(&self.items)
            self._verify()
        finally:
            unlock(self)


@cython.final
@cython.internal
cdef class TableIterator:
    """The ids, the values or the items of a table in its order, fetched a page at a time."""

    cdef Table table
    cdef word version
    cdef Py_ssize_t fetched
    cdef bint backward
    cdef Part part
    cdef list page  # What is still to come of it, last first.

    def __iter__(self):
        return self

    def __next__(self):
        if self.table is None:
            raise StopIteration
        if not self.page or self.table.version != self.version:
            self.turn_page()
        return take_last(self.page)

    cdef int turn_page(self) except -1:
        cdef Table table = self.table
        cdef Py_ssize_t count, rank
        lock(table, READ, True)
        try:
            if table.version != self.version:
                raise RuntimeError(f"the {kind_of(table)} changed during iteration")
            if self.page:  # Another thread turned it while this one waited for the lock.
                return 0
            count = min(4 * self.fetched + 1, 256, table.items.size - self.fetched)
            if count == 0:
                self.table = self.page = None
                raise StopIteration
            rank = table.items.size - self.fetched - count if self.backward else self.fetched
            page = table._keys_at(rank, count) if self.part == THE_ID else (
                table._items_at(rank, count) if self.part == THE_ITEM else
                table._values_at(rank, count))
            if not self.backward:
                page.reverse()
            self.page, self.fetched = page, self.fetched + count
            return 0
        finally:
            unlock(table)


cdef TableIterator iterate(Table table, bint backward, Part part):
    cdef TableIterator iterator = TableIterator.__new__(TableIterator)
    lock(table, READ, True)
    iterator.table, iterator.version = table, table.version
    iterator.backward, iterator.part = backward, part
    unlock(table)
    return iterator


cdef inline void count_up(word* cells, Py_ssize_t count, int step, word first) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        cells[at * step] = first + at


cdef int require_same_length(Py_ssize_t values, object ids) except -1:
    if ids is not None and len(ids) != values:
        raise ValueError(f"there are {values} values but {len(ids)} ids")
    return 0
