# Indexes whose entries are a few numbers each: points, and single values.
#
# The list holds the entries in order. The id table holds each id's `given` columns, from which its
# whole entry can be made again and found; it is built by the first call that needs it, and dropped
# when that is cheaper than keeping it right. A small change is made in place; a large one builds a
# new list beside the old.


cdef class ArrayTable(Table):
    cdef Order order
    cdef IdTable by_id
    cdef Names names  # None unless the ids are str.
    cdef int given, given_count  # The columns that hold what the user gave.
    cdef Frame* frame  # Where heads come from a grid.
    cdef Py_ssize_t ties  # Inserts since the grid was fitted that it could not tell apart.

    def __dealloc__(self):
        close_ids(&self.by_id)

    cdef Batch _stage(self, object values):
        """A validated copy of values, as entries whose given columns are set."""
        raise NotImplementedError

    cdef int _admit(self, Batch batch) except -1:
        """Under the lock, before a staged batch is stored."""
        return 0

    cdef void _stored(self, Batch batch) noexcept:
        pass

    cdef void _derive(self, Rows* rows, bint refit) noexcept nogil:
        """Fill in the other columns from the given ones, on a new grid if `refit`."""

    cdef object _value(self, const word* given):
        raise NotImplementedError

    cdef object _values(self, cnp.ndarray given):
        """What the user sees of an (n, given_count) array of words."""
        raise NotImplementedError

    cdef void _use_names(self, Names names) noexcept:
        self.names = names

    @cython.final
    cdef int _open(self, object id_type) except -1:
        """Finish __init__, once `order` is set."""
        self.items = empty_list(&self.order)
        self.id_kind = kind_for_type(id_type, "id_type", False)
        self._use_names(Names() if self.id_kind == STR_IDS else None)
        return 0

    @cython.final
    cdef int _require_new(self) except -1:
        if self.order.width:
            raise RuntimeError(f"this {kind_of(self)} has been initialised already")
        return 0

    @cython.final
    cdef inline int _width(self) except -1:
        if self.order.width == 0:
            raise RuntimeError(f"this {kind_of(self)} has not been initialised")
        return self.order.width

    @cython.final
    cdef Batch _new_entries(self, Py_ssize_t count):
        """With room for the entries that are there, if it will come to a rebuild."""
        cdef Batch batch = new_batch(count + self.items.size * is_large(count, self.items.size),
                                     self._width())
        batch.rows.count = count
        return batch

    # Ids, as users give them and as entries hold them.

    @cython.final
    cdef cnp.ndarray _numbers(self, object ids, bint storing):
        """The numbers of a batch from to_ids, which the caller may overwrite."""
        if type(ids) is list:
            self._require_kind(STR_IDS)
            if self.names is None:
                return np.full(len(ids), MISSING)
            return self.names.number_all(ids, storing)
        if self.id_kind == STR_IDS and survey_ids(words_of(ids), len(ids)).greatest != no_id():
            self._require_kind(INT_IDS)
        return ids

    @cython.final
    cdef inline object _public_ids(self, cnp.ndarray numbers):
        return numbers if self.names is None else self.names.name_all(numbers)

    @cython.final
    cdef inline word* _find(self, object key) except? NULL:
        if key is None or (self.names is None) == (type(key) is str):
            return NULL
        if unlikely(self.by_id.slots == NULL):
            self._index_ids()
        cdef int64_t id = sought_int(key) if self.names is None else self.names.number_of(key)
        return fetch_id(&self.by_id, id, home_slot(&self.by_id, id))

    @cython.final
    cdef int _index_ids(self) except -1:
        """Build the id table. Keeping the GIL makes that safe for one reader among others."""
        if self.by_id.slots != NULL:
            return 0
        cdef const Block* leaf = first_block(&self.items, 0)
        cdef IdRange some, extent = IdRange(INT64_MAX, no_id(), False)
        cdef word entry[MAX_WIDTH]
        cdef int slot
        while leaf != NULL:
            some = survey_ids(column(leaf, ID), leaf.count)
            extent.least = min(extent.least, some.least)
            extent.greatest = max(extent.greatest, some.greatest)
            leaf = leaf.next
        if not open_ids(&self.by_id, self.given_count, self.items.size, extent.least,
                        extent.greatest, False):
            raise MemoryError
        leaf = first_block(&self.items, 0)
        while leaf != NULL:
            for slot in range(leaf.count):
                prefetch_id(&self.by_id, column(leaf, ID)[slot])
            for slot in range(leaf.count):
                get_row(leaf, slot, self.order.width, entry)
                put_id(&self.by_id, entry[ID], entry + self.given)
            leaf = leaf.next
        return 0

    @cython.final
    cdef inline void _entry_of(self, const word* given, word* entry) noexcept:
        """The whole entry of a slot of the id table. Kernels may read a vector past it."""
        cdef Rows one = Rows(entry, 1, self.order.width, NULL, 0)
        entry[ID] = given[-1]
        copy_words(entry + self.given, given, self.given_count)
        self._derive(&one, False)

    @cython.final
    cdef Batch _entries_of(self, const word* ids, Py_ssize_t count):
        """The entries of those ids that are there, with their given columns set."""
        cdef Batch batch = new_batch(count, self.items.order.width)
        cdef const word* given
        cdef word* row = batch.rows.data
        cdef Py_ssize_t at
        self._index_ids()
        batch.rows.count = 0
        for at in range(count):
            prefetch_id(&self.by_id, ids[min(at + 16, count - 1)])
            given = find_id(&self.by_id, ids[at])
            if given != NULL:
                row[ID] = ids[at]
                copy_words(row + self.given, given, self.given_count)
                row += self.order.width
                batch.rows.count += 1
        return batch

    @cython.final
    cdef cnp.ndarray _given_of(self, cnp.ndarray numbers, object ids):
        """The given columns for each number. `ids` names them in a KeyError."""
        cdef Py_ssize_t at, count = cnp.PyArray_SIZE(numbers)
        cdef cnp.ndarray result = new_matrix(count, self.given_count, cnp.NPY_UINT64)
        cdef const word* wanted = words_of(numbers)
        cdef word* target = words_of(result)
        self._index_ids()
        if self.items.size == 0:
            at = 0
        elif self.given_count == 1:
            at = fetch_all(self.by_id, 1, wanted, count, target)
        else:
            at = fetch_all(self.by_id, self.given_count, wanted, count, target)
        if at < count:
            raise KeyError(ids[at] if type(ids) is list else <int64_t>wanted[at])
        return result

    @cython.final
    cdef cnp.ndarray _numbers_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef cnp.ndarray numbers = new_vector(count, cnp.NPY_INT64)
        read_column(&self.items, rank, count, ID, words_of(numbers), 1)
        return numbers

    @cython.final
    cdef cnp.ndarray _given_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef cnp.ndarray given = new_matrix(count, self.given_count, cnp.NPY_UINT64)
        cdef int at
        for at in range(self.given_count):
            read_column(&self.items, rank, count, self.given + at, words_of(given) + at,
                        self.given_count)
        return given

    # The mapping interface.

    cdef object _key(self, object id, bint storing):
        key = Table._key(self, id, storing)
        if storing and type(key) is int:
            prefetch_id(&self.by_id, key)  # It arrives while the value is being converted.
        return key

    cdef object _get(self, object key):
        cdef const word* given = self._find(key)
        return absent if given == NULL else self._value(given)

    cdef bint _has(self, object key) except -1:
        if type(key) is str and self.names is not None and len(self.names.names) == self.items.size:
            return self.names.number_of(key) != no_id()  # No name is that of a removed id.
        return self._find(key) != NULL

    cdef int _set(self, object key, object staged) except -1:
        return store(self, staged, key, False)

    cdef bint _delete(self, object key) except -1:
        cdef const word* given = self._find(key)
        if given != NULL:
            discard_one(self, given)
        return given != NULL

    cdef list _keys_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef Scratch numbers = scratch(count)
        cdef list keys = PyList_New(count)
        cdef Py_ssize_t at
        read_column(&self.items, rank, count, ID, numbers.words, 1)
        if self.names is not None:
            self.names.put_names(<int64_t*>numbers.words, count, PySequence_Fast_ITEMS(keys))
            return keys
        for at in range(count):
            fill_list(keys, at, <int64_t>numbers.words[at])
        return keys

    cdef list _items_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef cnp.ndarray given = self._given_at(rank, count)
        cdef list items = self._keys_at(rank, count)
        cdef Py_ssize_t at
        for at in range(count):
            pair_cell(PySequence_Fast_ITEMS(items) + at,
                      self._value(words_of(given) + at * self.given_count))
        return items

    cdef list _values_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef cnp.ndarray given = self._given_at(rank, count)
        cdef list values = PyList_New(count)
        cdef Py_ssize_t at
        for at in range(count):
            fill_list(values, at, self._value(words_of(given) + at * self.given_count))
        return values

    cdef int _copy_to(self, Table table) except -1:
        cdef ArrayTable twin = <ArrayTable>table
        cdef const List* items = &self.items
        twin._use_names(None if self.names is None else self.names.copy())
        if self.frame != NULL:
            twin.frame[0], twin.ties = self.frame[0], self.ties
        if items.size and not copy_blocks(&twin.items, items, items.root.count,
                                          items.pool.used if items.root.level else 0):
            raise MemoryError
        return 0

    cdef int _clear(self) except -1:
        if self.names is not None:
            self._use_names(Names())
        free_blocks(&self.items)
        close_ids(&self.by_id)
        return 0

    cdef size_t _other_bytes(self) except? 0:
        return 8 * self.by_id.size * self.by_id.width + (
            0 if self.names is None else self.names.nbytes())

    cdef int _verify(self) except -1:
        cdef cnp.ndarray numbers = self._numbers_at(0, self.items.size)
        cdef bint indexed = self.by_id.slots != NULL
        cdef Batch entries = self._entries_of(words_of(numbers), self.items.size)
        cdef word entry[MAX_WIDTH]
        cdef Path path
        cdef Py_ssize_t rank
        require(self.by_id.count == entries.rows.count == self.items.size, "ids are distinct")
        if self.names is not None:
            require(np.array_equal(self.names.number_all(self.names.names, False),
                                   np.arange(self.names.numbers.used)), "names have their numbers")
        self._derive(&entries.rows, False)
        for rank in range(self.items.size):
            seek_rank(&self.items, rank, &path)
            get_row(path.block[0], path.slot[0], self.order.width, entry)
            require(memcmp(entry, entries.row(rank), 8 * self.order.width) == 0,
                    "the id table gives each entry")
        if not indexed:
            close_ids(&self.by_id)
        return 0

    def __getitem__(self, id):
        cdef word given[MAX_AXES]
        cdef const word* found = self._find(id) if self._needs_no_lock(id) else NULL
        if found == NULL:
            return self._require(id)
        copy_words(given, found, self.given_count)  # Making the value may run a finalizer.
        return self._value(given)

    # Batches.

    @cython.final
    cdef object _add(self, Batch batch, object ids, bint existing_only, bint listing=False):
        """Returns the ids as an array if `listing`."""
        cdef Py_ssize_t count = batch.rows.count
        if ids is None and existing_only:
            raise ValueError("existing_only=True needs ids")
        if ids is not None:
            ids = to_ids(ids, "ids", True)
            require_same_length(count, ids)
        lock(self, WRITE, count <= BRIEF)
        try:
            stored = None
            if listing:
                stored = self._fresh_ids(count) if ids is None else as_array(ids)
            if count:
                store(self, batch, ids, existing_only)
        finally:
            unlock(self)
        return stored

    def add(self, values, ids=None, existing_only=False):
        """Insert values, or move the ids that are there already, and return the ids.

        Omitted ids count up from above every id seen. The last of a repeated id wins. With
        `existing_only`, ids that are absent are passed over. O(m log n), or O(n + m) for a batch
        of more than a tenth of the index.

        >>> ages = zset.NumericIndex([25, 18, 35])
        >>> ages.add([26, 40], ids=[0, 7]), ages[0]
        (array([0, 7]), 26)
        """
        return self._add(self._stage(values), ids, existing_only, True)

    def _add_values(self, values, ids):
        self._add(self._stage(values), ids, False)

    def remove(self, ids):
        """Remove ids, passing over absent ones, and return how many went. O(m log n).

        >>> zset.NumericIndex([25, 18]).remove([1, 7])
        1
        """
        ids = to_ids(ids, "ids", False)
        lock(self, WRITE, len(ids) <= BRIEF)
        try:
            numbers = self._numbers(ids, False)
            return discard(self, words_of(numbers), len(numbers))
        finally:
            unlock(self)

    def lookup(self, ids):
        """Return the values of ids as an array; KeyError if one is absent. O(m).

        >>> zset.NumericIndex([25, 18]).lookup([1, 0])
        array([18, 25])
        """
        ids = to_ids(ids, "ids", False)
        lock(self, READ, True)
        try:
            given = self._given_of(self._numbers(ids, False), ids)
        finally:
            unlock(self)
        return self._values(given)

    def to_arrays(self):
        """Return (ids, values) as new arrays, in the order of iteration. O(n).

        >>> zset.NumericIndex([25, 18]).to_arrays()
        (array([1, 0]), array([18, 25]))
        """
        return self._snapshot(False)[:2]

    def _snapshot(self, bint oldest_first=True):
        """(ids, values, id type, next id), all of one state. str ids may come as first stored."""
        lock(self, READ, True)
        try:
            numbers = self._numbers_at(0, self.items.size)
            given = self._given_at(0, self.items.size)
            if oldest_first and self.names is not None:
                order = rising_order(numbers, len(self.names.names))
                numbers, given = numbers.take(order), given.take(order, 0)
            return self._public_ids(numbers), self._values(given), self.id_type, self.next_id
        finally:
            unlock(self)


cdef cnp.ndarray rising_order(cnp.ndarray numbers, Py_ssize_t limit):
    """As argsort, for distinct numbers from 0 and below a limit. O(limit)."""
    cdef cnp.ndarray order = new_vector(limit, cnp.NPY_INT64)
    cdef int64_t* rows = <int64_t*>memset(words_of(order), 255, 8 * limit)
    cdef Py_ssize_t at, kept = 0
    for at in range(numbers.shape[0]):
        rows[words_of(numbers)[at]] = at
    for at in range(limit):
        rows[kept] = rows[at]
        kept += rows[at] >= 0
    return order[:kept]


cdef inline void copy_words(word* target, const word* source, int count) noexcept nogil:
    cdef int at
    target[0] = source[0]
    for at in range(1, count):
        target[at] = source[at]
