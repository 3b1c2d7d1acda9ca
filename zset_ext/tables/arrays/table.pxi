# Indexes whose entries are a few numbers each: points, and single values.
#
# The list holds the entries in order. The id table holds each id's `given` columns, from which its
# whole entry can be made again and found; it is built by the first call that needs it, and dropped
# when that is cheaper than keeping it right. A small change is made in place; a large one builds a
# new list beside the old.


@cython.binding(False)
cdef class ArrayTable(Table):
    def __cinit__(self):
        self._codec = NO_ARRAY_CODEC

    def __dealloc__(self):
        close_ids(&self.by_id)

    cdef void _derive(self, Rows* rows) noexcept nogil:
        """Fill in the other columns from the given ones."""

    cdef int _refit(self, Batch entries) except -1:
        """Make entries ready for built_list. Points have a grid fitted to them."""
        return self._complete(entries, False, False)

    cdef int _admit(self, Batch staged) except -1:
        """As the codec's `admit`, for a table that has its own part in that."""
        return self._codec.admit(staged)

    cdef void _use_names(self, Names names) noexcept:
        self.names = names

    @cython.final
    cdef int _open(self, ArrayCodec codec, Order order, object id_type) except -1:
        if self._codec is not NO_ARRAY_CODEC:
            raise RuntimeError(f"this {type_name(self)} has been initialised already")
        self.id_kind = kind_for_type(id_type, "id_type", False)
        self.order, self.given, self.given_count = order, codec.given, codec.given_count
        self.items = empty_list(&self.order)
        self._use_names(Names() if stored_kind(self.id_kind) == STR_IDS else None)
        self._codec = codec
        return 0

    @cython.final
    cdef int _complete(self, Batch entries, bint sorting, bint roughly) except -1:
        """Derive the other columns of entries from their given ones, and sort them if asked."""
        if entries.rows.count <= BRIEF:
            self._derive(&entries.rows)
        else:
            with nogil:
                self._derive(&entries.rows)
        return entries.sort(&self.order, roughly) if sorting else 0

    cdef bint _is_ready(self, int needs) noexcept:
        return (not needs & ID_TABLE or self.by_id.slots != NULL or self.items.size == 0) and (
            not needs & NAMES or self.names is None or self.names.places.size != 0)

    cdef int _prepare(self, int needs) except -1:
        if needs & NAMES and self.names is not None:
            self.names.make_room(0)
        return self._index_ids() if needs & ID_TABLE and self.items.size else 0

    cdef object _stage_one(self, object value):
        if self.attributes is not None:
            return with_attributes(self, self._codec.stage_one(value), None)
        return self._codec.stage_one(value)

    # Ids, as users give them and as entries hold them.

    @cython.final
    cdef cnp.ndarray _numbers(self, object ids, bint storing):
        """The numbers of a batch from to_ids, which the caller may overwrite."""
        ids = stored_batch(ids) if storing else sought_ids(self.id_kind, ids, self, False)
        return self.names.number_all(ids, storing) if type(ids) is list else ids

    @cython.final
    cdef inline object _public_ids(self, cnp.ndarray numbers):
        return public_ids(self.id_kind,
                          numbers if self.names is None else self.names.name_all(numbers))

    @cython.final
    cdef inline word* _find(self, object key) except? NULL:
        if is_mapped(self.id_kind):
            return self._find_stored(stored_id(self.id_kind, key))
        return self._find_stored(key)

    @cython.final
    cdef inline word* _find_stored(self, object key) except? NULL:
        if self.items.size == 0 or not (type(key) is int if self.names is None else
                                        type(key) is str):
            return NULL
        if unlikely(self.by_id.slots == NULL):
            self._index_ids()
        cdef int64_t id = sought_int(key) if self.names is None else self.names.number_of(key)
        return fetch_id(&self.by_id, id, home_slot(&self.by_id, id))

    @cython.final
    cdef inline IdRange _slot_range(self, IdRange ids) noexcept:
        """What the id table must have room for, to take ids in a range."""
        return ids if self.names is None else IdRange(0, len(self.names.names) - 1, False)

    @cython.final
    cdef int _index_ids(self) except -1:
        """Build the id table if there is none, which takes the lock for writing."""
        if self.by_id.slots != NULL:
            return 0
        cdef const Block* leaf = first_block(&self.items, 0)
        cdef IdRange some, extent = IdRange(INT64_MAX, no_id(), False)
        cdef word entry[MAX_WIDTH]
        cdef size_t leaves = 0
        cdef int slot
        while leaf != NULL and self.names is None:
            leaves += 1
            soft_checkpoint(leaves)
            some = survey_ids(column(leaf, ID), leaf.count)
            extent.least = min(extent.least, some.least)
            extent.greatest = max(extent.greatest, some.greatest)
            leaf = leaf.next
        extent = self._slot_range(extent)
        self.by_id.ignored = 0 if self.names is None else ~PLACE_MASK
        if not open_ids(&self.by_id, self.given_count, self.items.size, extent.least,
                        extent.greatest, False):
            raise MemoryError
        leaf = first_block(&self.items, 0)
        while leaf != NULL:
            leaves += 1
            soft_checkpoint(leaves)
            for slot in range(leaf.count):
                prefetch_id(&self.by_id, column(leaf, ID)[slot])
            for slot in range(leaf.count):
                get_row(leaf, slot, self.order.width, entry)
                put_in_slots(&self.by_id, entry[ID], entry + self.given)
            leaf = leaf.next
        return 0

    @cython.final
    cdef inline void _entry_of(self, const word* given, word* entry) noexcept:
        """The whole entry of a slot of the id table. Kernels may read a vector past it."""
        cdef Rows one = Rows(entry, 1, self.order.width, NULL, 0)
        entry[ID] = flip_sign(given[-1])
        copy_words(entry + self.given, given, self.given_count)
        self._derive(&one)

    @cython.final
    cdef Batch _entries_of(self, const word* ids, Py_ssize_t count):
        """The entries of those ids that are there, with their given columns set."""
        cdef Batch batch = new_batch(count, self.items.order.width)
        cdef const word* given
        cdef word* row = batch.rows.data
        cdef Py_ssize_t at
        batch.rows.count = 0
        if self.items.size == 0:
            return batch
        self._index_ids()
        for at in range(count):
            checkpoint(at)
            prefetch_id(&self.by_id, ids[ahead_mid(at, count)])
            given = find_id(&self.by_id, ids[at])
            if given != NULL:
                row[ID] = ids[at]
                copy_words(row + self.given, given, self.given_count)
                row += self.order.width
                batch.rows.count += 1
        return batch

    @cython.final
    cdef cnp.ndarray _given_of(self, cnp.ndarray numbers, object ids):
        """The given columns for each number, by the id table. `ids` names them in a KeyError."""
        cdef Py_ssize_t at = 0, count = cnp.PyArray_SIZE(numbers)
        cdef cnp.ndarray result = new_matrix(count, self.given_count, cnp.NPY_UINT64)
        cdef const word* wanted = words_of(numbers)
        cdef word* target = words_of(result)
        cdef Window part = Window(0, 0)
        while self.items.size and at == part.start + part.count and next_stretch(&part, count):
            if self.given_count == 1:
                at += fetch_all(self.by_id, 1, wanted + at, part.count, target + at)
            else:
                at += fetch_all(self.by_id, self.given_count, wanted + at, part.count,
                                target + at * self.given_count)
        if at < count:
            raise KeyError(id_at(ids, at))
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
            prefetch_id(&self.by_id, sought_int(key))  # It arrives while the value is converted.
        return key

    cdef object _get(self, object key):
        cdef const word* given = self._find(key)
        return absent if given == NULL else self._codec.value(given)

    cdef bint _has(self, object key) except -1:
        if type(key) is str and self.id_kind == STR_IDS and self.names is not None and (
                len(self.names.names) == self.items.size):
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
        if is_mapped(self.id_kind):
            return list_of(self._public_ids(self._numbers_at(rank, count)))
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
                      self._codec.value(words_of(given) + at * self.given_count))
        return items

    cdef list _values_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef cnp.ndarray given = self._given_at(rank, count)
        cdef list values = PyList_New(count)
        cdef Py_ssize_t at
        for at in range(count):
            fill_list(values, at, self._codec.value(words_of(given) + at * self.given_count))
        return values

    cdef int _copy_to(self, Table table) except -1:
        cdef ArrayTable target = <ArrayTable>table
        cdef const List* items = &self.items
        target._codec.copy_decisions(self._codec)
        for ours, theirs in zip(self.attributes or (), target.attributes or ()):
            (<Attribute>theirs).copy_decisions(ours)
        target._use_names(None if self.names is None else self.names.copy())
        if self.frame != NULL:
            target.frame[0] = self.frame[0]
        target.ties, target.fitted_size = self.ties, self.fitted_size
        if items.size and not copy_blocks(&target.items, items, items.root.count,
                                          items.pool.used if items.root.level else 0):
            raise MemoryError
        return 0

    cdef bint _same_page(self, Table table, Py_ssize_t rank, Py_ssize_t count) except -1:
        cdef ArrayTable other = <ArrayTable>table
        cdef Scratch memory = scratch(2 * count)
        cdef word* ours = memory.words
        cdef word* theirs = ours + count
        cdef Py_ssize_t at
        cdef int number
        for number in [ID, *range(self.given, self.given + self.given_count)]:
            read_column(&self.items, rank, count, number, ours, 1)
            read_column(&other.items, rank, count, number, theirs, 1)
            if number == ID and self.names is not None:
                for at in range(count):
                    if not same_name(self.names.name(ours[at]), other.names.name(theirs[at])):
                        return False
            elif memcmp(ours, theirs, 8 * count):
                return False
        return True

    cdef int _clear(self) except -1:
        if self.names is not None:
            self._use_names(Names())
        for attribute in self.attributes or ():
            (<Attribute>attribute).forget_labels()
        free_blocks(&self.items)
        close_ids(&self.by_id)
        return 0

    cdef size_t _other_bytes(self) except? 0:
        return id_table_bytes(&self.by_id) + label_bytes(self.attributes) + (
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
            found = self.names.number_all(list_of(self.names.name_all(numbers)), False)
            require(np.array_equal(found, numbers) and <Py_ssize_t>self.names.places.used
                    == len(self.names.names) - len(self.names.free_places), "names have numbers")
        check_labels(self)
        fetch_attributes(self, entries, attribute_columns(&self.order))
        for rank in range(self.items.size):
            seek_rank(&self.items, rank, &path)
            get_entry(&self.order, path.block[0], path.slot[0], entry)
            require(memcmp(entry, entries.row(rank), 8 * self.order.width) == 0,
                    "the id table gives each entry")
        if not indexed:
            close_ids(&self.by_id)
        return 0

    def __getitem__(self, id):
        cdef word given[MAX_AXES]
        cdef const word* found = NULL
        if self._can_peek(id) and ArrayTable._is_ready(self, BY_ID):
            found = self._find(id)
        if found == NULL:
            return self._require(id)
        copy_words(given, found, self.given_count)  # Making the value may run a finalizer.
        return self._codec.value(given)

    # Batches.

    def _add(self, values, ids, bint existing_only, bint listing, bint distinct=False,
             workers=None, attributes=None):
        """Returns the ids as an array if `listing`. `distinct` is for the first batch of all."""
        cdef Batch batch = self._codec.stage(values, self.items.size, workers)
        cdef Py_ssize_t count = batch.rows.count
        if attributes is not None or self.attributes is not None:
            batch = with_attributes(self, batch, attributes)
        ids = ids_to_store(ids, count, existing_only, False)
        stored = as_array(ids) if listing else None
        write_lock(self)
        try:
            if ids is not None:
                ids = fitted_ids(self.id_kind, ids, self, False)
            if listing and type(ids) is not list:
                stored = self._fresh_ids(count) if ids is None else ids
            if count:
                store(self, batch, ids, existing_only)
        finally:
            unlock(self)
        if distinct and self.items.size < count:
            refuse_repeats(ids)
        return stored

    def _remove(self, ids):
        ids = to_ids(ids, "ids", False)
        write_lock(self)
        try:
            numbers = self._numbers(ids, False)
            return discard(self, words_of(numbers), len(numbers))
        finally:
            unlock(self)

    def _lookup(self, ids):
        ids = to_ids(ids, "ids", False)
        read_lock_for(self, BY_ID)
        try:
            return self._codec.values(self._given_of(self._numbers(ids, False), ids))
        finally:
            unlock(self)

    def _lookup_present(self, ids):
        """A mask of the ids that are there, and the values of those."""
        cdef cnp.ndarray numbers, present
        cdef Py_ssize_t at, kept = 0
        cdef word* cells
        ids = to_ids(ids, "ids", False)
        present = np.zeros(len(ids), bool)
        read_lock_for(self, BY_ID)
        try:
            numbers = self._numbers(ids, False)
            cells = words_of(numbers)
            for at in range(numbers.shape[0] if self.items.size else 0):
                checkpoint(at)
                prefetch_id(&self.by_id, cells[ahead_near(at, numbers.shape[0])])
                if find_id(&self.by_id, cells[at]) != NULL:
                    (<char*>words_of(present))[at], cells[kept] = True, cells[at]
                    kept += 1
            return present, self._codec.values(self._given_of(numbers[:kept], None))
        finally:
            unlock(self)

    def _to_arrays(self):
        return self._snapshot(False)[:2]

    def _snapshot(self, bint oldest_first=True, dict attributes=None):
        """(ids, values, id type, next id), all of one state. str ids may come as first stored.

        The column of each attribute is put in `attributes`, if that is given.
        """
        cdef cnp.ndarray order = None
        cdef Attribute attribute
        read_lock(self)
        try:
            numbers = self._numbers_at(0, self.items.size)
            given = self._given_at(0, self.items.size)
            if oldest_first and self.names is not None:
                order = self.names.oldest_first(numbers)
                numbers, given = taken_rows(numbers, order), taken_rows(given, order)
            if attributes is not None:
                for attribute in self.attributes or ():
                    attributes[attribute.name] = attribute_in_order(self, attribute, order)
            return self._public_ids(numbers), self._codec.values(given), self.id_type, self.next_id
        finally:
            unlock(self)

    # Attributes.

    def _declare(self, list declarations not None):
        """Give a new table attributes, each as (name, dtype, whether its times have a zone)."""
        declare_attributes(self, declarations)

    def _declarations(self):
        return [(<Attribute>attribute).declaration() for attribute in self.attributes or ()]

    def _attribute(self, name, ids):
        """For None, that of every entry."""
        cdef Attribute attribute = attribute_named(self.attributes, name)
        if ids is not None:
            ids = to_ids(ids, "ids", False)
        read_lock_for(self, 0 if ids is None else BY_ID)
        try:
            if ids is None:
                return attribute_in_order(self, attribute, None)
            return attribute_of_ids(self, attribute, ids)
        finally:
            unlock(self)

    def _set_attributes(self, ids, attributes):
        ids = to_ids(ids, "ids", False)
        cdef Batch batch = new_batch(len(ids), self.order.width)
        batch.extra = stage_columns(self.attributes, attributes, len(ids))
        write_lock(self)
        try:
            if len(ids):
                set_attributes(self, batch, ids)
        finally:
            unlock(self)

    def _pop_where(self, where):
        cdef Conditions conditions = to_conditions(self.attributes, where, -1)
        if conditions is None:
            raise ValueError("pop_where needs a condition; to remove everything, use clear()")
        write_lock(self)
        try:
            conditions.bind()
            return pop_matches(self, new_sweep(&self.items, conditions.all()))
        finally:
            unlock(self)
