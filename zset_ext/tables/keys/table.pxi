# Indexes whose entries are byte keys: a value that sorts as its bytes do, and then an id.
#
# The list orders the records and the directory finds them by id.


cdef inline int fill_with_id(PyObject** cell, const Record* record, IdKind kind) except -1:
    """Fill a place in a new list or array."""
    if kind == STR_IDS or kind == BYTES_IDS:
        cell[0] = new_text(id_in(record).data, id_in(record).size, kind == STR_IDS)
    else:
        fill_cell(cell, id_from_bytes(id_in(record), kind))
    return 0


@cython.binding(False)
cdef class KeyTable(Table):
    def __cinit__(self):
        self.items.order, self._codec = &record_order, NO_BYTES_CODEC

    def __dealloc__(self):
        free(self.deferred)
        drop_records(&self.items)
        close_directory(&self.directory)

    @cython.final
    cdef int _open(self, BytesCodec codec, object id_type) except -1:
        if self._codec is not NO_BYTES_CODEC:
            raise RuntimeError(f"this {type_name(self)} has been initialised already")
        self.id_kind = kind_for_type(id_type, "id_type", self._takes_bytes())
        self._codec = codec
        return 0

    cdef bint _defers_erases(self) noexcept:
        """Whether single writes may leave their old entries in the list a while."""
        return True

    cdef bint _is_ready(self, int needs) noexcept:
        return not (needs & ORDER and self.items.unerased)

    cdef int _prepare(self, int needs) except -1:
        flush_erases(self)
        return 0

    cdef object _stage_one(self, object value):
        return self._codec.stage_one(value)

    cdef object _values(self, const word* records, Py_ssize_t count):
        """What `lookup` gives."""
        cdef list values = PyList_New(count)
        cdef Py_ssize_t at
        for at in range(count):
            checkpoint(at)
            fill_list(values, at, self._codec.value(value_in(next_record(records, at, count))))
        return values

    cdef tuple _columns(self, const word* records, Py_ssize_t count):
        """What `to_arrays` gives. It visits each record once."""
        cdef cnp.ndarray ids = self._new_ids(count), values = new_vector(count, cnp.NPY_OBJECT)
        cdef Py_ssize_t at
        for at in range(count):
            checkpoint(at)
            self._put_id(ids, at, next_record(records, at, count))
            fill_cell(<PyObject**>words_of(values) + at,
                      self._codec.value(value_in(<Record*>records[at])))
        return ids, values

    # Ids.

    @cython.final
    cdef inline object _id_of(self, const Record* record):
        return id_from_bytes(id_in(record), self.id_kind)

    @cython.final
    cdef inline cnp.ndarray _new_ids(self, Py_ssize_t count):
        return new_vector(count, cnp.NPY_INT64 if self.id_kind <= INT_IDS else
                          cnp.NPY_UINT64 if self.id_kind == UINT_IDS else cnp.NPY_OBJECT)

    @cython.final
    cdef inline int _put_id(self, cnp.ndarray ids, Py_ssize_t at, const Record* record) except -1:
        if self.id_kind == INT_IDS:
            words_of(ids)[at] = read_word(id_in(record).data) ^ SIGN
        elif self.id_kind == UINT_IDS:
            words_of(ids)[at] = self._id_of(record)
        else:
            fill_with_id(<PyObject**>words_of(ids) + at, record, self.id_kind)
        return 0

    @cython.final
    cdef inline Record* _record(self, object key) except? NULL:
        """The record of an id that is there, or NULL."""
        cdef word buffer
        cdef Bytes id
        if is_mapped(self.id_kind):
            key = stored_id(self.id_kind, key)
        if self.items.size == 0 or kind_of_id(key) != stored_kind(self.id_kind):
            return NULL
        if type(key) is int:  # Compiled apart, for an id whose size is known.
            id_bytes(key, &buffer, &id)
            return find_record(&self.directory, Bytes(<char*>&buffer, 8))
        _owner = id_bytes(key, &buffer, &id)
        return find_record(&self.directory, id)

    @cython.final
    cdef Scratch _records_of(self, object ids, bint all_needed):
        """The record of each of a batch from to_ids, or NULL; KeyError if `all_needed`."""
        cdef Py_ssize_t at, count = len(ids)
        cdef Scratch records = scratch(count)
        cdef bint numbered = stored_kind(self.id_kind) == INT_IDS
        stored = sought_ids(self.id_kind, ids, self, self._takes_bytes())
        if self.items.size and numbered != (type(stored) is list):
            find_records(&self.directory, pack_ids(stored), numbered, records.words)
        else:
            memset(records.words, 0, 8 * count)
        for at in range(count):
            if type(ids) is list and list_item(<PyObject*>ids, at) == <PyObject*>None:
                records.words[at] = 0
            if all_needed and records.words[at] == 0:
                raise KeyError(id_at(ids, at))
        return records

    # Reading by rank.

    @cython.final
    cdef inline Py_ssize_t _rank(self, bytes key) except -1:
        """How many records are less than a key. None is above all."""
        if key is None:
            return self.items.size
        return rank_of_bytes(&self.items, bytes_in(key), NO_BYTES)

    @cython.final
    cdef Scratch _records_at(self, Window window):
        cdef Scratch records = scratch(window.count)
        cdef Py_ssize_t at
        read_column(&self.items, window.start, window.count, ID, records.words, 1)
        for at in range(min(window.count, 32)):
            prefetch(<void*>records.words[at])
        return records

    @cython.final
    cdef list _list(self, Window window, bint reverse, bint values):
        """The ids in a window, or (id, value) pairs."""
        cdef Scratch records = self._records_at(window)
        cdef list found = PyList_New(window.count)
        cdef PyObject** cell
        cdef Py_ssize_t at
        for at in range(window.count):
            checkpoint(at)
            cell = PySequence_Fast_ITEMS(found) + (window.count - 1 - at if reverse else at)
            fill_with_id(cell, next_record(records.words, at, window.count), self.id_kind)
            if values:
                pair_cell(cell, self._codec.value(value_in(<Record*>records.words[at])))
        return found

    # The mapping interface.

    cdef object _get(self, object key):
        cdef const Record* record = self._record(key)
        return absent if record == NULL else self._codec.value(value_in(record))

    cdef bint _has(self, object key) except -1:
        return self._record(key) != NULL

    cdef int _set(self, object key, object staged) except -1:
        self._codec.admit(<Packed>staged)
        self._put(key, (<Packed>staged).whole())
        self._codec.accept(<Packed>staged)
        return 0

    @cython.final
    cdef int _put(self, object key, Bytes value) except -1:
        cdef IdKind kind = kind_with(self.id_kind, key, self, self._takes_bytes())
        cdef word buffer
        cdef Bytes id
        if is_mapped(kind):
            key = stored_id(kind, key)
        _owner = id_bytes(key, &buffer, &id)
        put_record(self, value, id)
        self.id_kind = kind
        if type(key) is int:
            self._saw_id(key)
        return 0

    cdef bint _delete(self, object key) except -1:
        cdef word buffer
        cdef Bytes id
        if is_mapped(self.id_kind):
            key = stored_id(self.id_kind, key)
        if self.items.size == 0 or kind_of_id(key) != stored_kind(self.id_kind):
            return False
        _owner = id_bytes(key, &buffer, &id)
        cdef word hash = hash_bytes(id)
        prefetch_likely_record(&self.directory, hash)
        cdef word* slot = look_up(&self.directory, id, hash)
        cdef Record* record = record_in(slot[0])
        if record == NULL:
            return False
        defer_erase(self, record, hash, slot)
        after_key_change(self)
        return True

    cdef list _keys_at(self, Py_ssize_t rank, Py_ssize_t count):
        return self._list(Window(rank, count), False, False)

    cdef list _items_at(self, Py_ssize_t rank, Py_ssize_t count):
        return self._list(Window(rank, count), False, True)

    cdef list _values_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef Scratch records = self._records_at(Window(rank, count))
        return KeyTable._values(self, records.words, count)

    cdef int _copy_to(self, Table table) except -1:
        cdef KeyTable target = <KeyTable>table
        if self._codec is not target._codec:
            target._codec.kinds = self._codec.kinds
        return copy_records(target, self._records_at(Window(0, self.items.size)), self.items.size)

    cdef bint _same_page(self, Table other, Py_ssize_t rank, Py_ssize_t count) except -1:
        cdef Scratch ours = self._records_at(Window(rank, count))
        cdef Scratch theirs = (<KeyTable>other)._records_at(Window(rank, count))
        cdef Py_ssize_t at
        for at in range(count):
            if not same_bytes(all_of(next_record(ours.words, at, count)),
                              all_of(next_record(theirs.words, at, count))):
                return False
        return True

    cdef int _clear(self) except -1:
        drop_records(&self.items)
        close_directory(&self.directory)
        return 0

    cdef size_t _other_bytes(self) except? 0:
        return 8 * self.directory.size

    cdef int _verify(self) except -1:
        cdef Scratch records = self._records_at(Window(0, self.items.size))
        cdef const Block* inner = first_block(&self.items, 1)
        cdef Py_ssize_t at, used = 0, first = 1
        cdef size_t size = 0
        references = {}
        for at in range(self.items.size):
            references[records.words[at]] = 1
            require(find_record(&self.directory, id_in(<Record*>records.words[at]))
                    == <Record*>records.words[at], "the directory finds each record")
        while inner != NULL and inner.level:
            for at in range(first, inner.count):
                references[column(inner, ID)[at]] = references.get(column(inner, ID)[at], 0) + 1
            inner, first = inner.next, 0
        for address, count in references.items():
            require((<Record*><word>address).references & REFERENCE_COUNT == count,
                    "records count their references")
            size += record_bytes(<Record*><word>address)
        for at in range(<Py_ssize_t>self.directory.size):
            used += self.directory.slots[at] != EMPTY_SLOT
        require(used == self.items.size == <Py_ssize_t>self.directory.used, "slots are counted")
        return require(size == self.items.keys.bytes, "records' bytes are counted")

    # Batches.

    cdef int _put_batch(self, Packed values, object ids, bint existing_only) except -1:
        return put_records(self, values, pack_ids(stored_batch(ids)), existing_only)

    cdef Py_ssize_t _remove_batch(self, Scratch records, Py_ssize_t count) except -1:
        return remove_records(self, records, count)

    def _add(self, values, ids, bint existing_only, bint listing, bint distinct=False):
        """Returns the ids as an array if `listing`. `distinct` is for the first batch of all."""
        return self._store(self._codec.stage(values), ids, existing_only, listing, distinct)

    def _load(self, cnp.ndarray blob not None, ends, ids):
        """Store values as `_snapshot` gave them."""
        self._store(self._codec.stage_saved(blob, ends), ids, False, False, False)

    @cython.final
    cdef object _store(self, Packed values, object ids, bint existing_only, bint listing,
                       bint distinct):
        cdef int64_t greatest = no_id()
        ids = ids_to_store(ids, values.count, existing_only, self._takes_bytes())
        write_lock(self)
        try:
            if ids is None:
                ids = self._fresh_ids(values.count)
            ids = fitted_ids(self.id_kind, ids, self, self._takes_bytes())
            stored = as_array(ids) if listing else None
            if type(ids) is not list and not existing_only:
                numbers = stored_batch(ids)
                greatest = survey_ids(words_of(numbers), values.count).greatest
            if values.count and (self.items.size or not existing_only):
                self._codec.admit(values)
                self._put_batch(values, ids, existing_only)
                self._codec.accept(values)
                self.id_kind = kind_of_batch(ids)
                self._saw_id(greatest)
        finally:
            unlock(self)
        if distinct and self.items.size < values.count:
            refuse_repeats(ids)
        return stored

    def _remove(self, ids):
        ids = to_ids(ids, "ids", False, 1, self._takes_bytes())
        write_lock(self)
        try:
            return self._remove_batch(self._records_of(ids, False), len(ids))
        finally:
            unlock(self)

    def _lookup(self, ids):
        cdef Scratch records
        ids = to_ids(ids, "ids", False, 1, self._takes_bytes())
        read_lock_for(self, BY_ID)
        try:
            records = self._records_of(ids, True)
            return self._values(records.words, len(ids))
        finally:
            unlock(self)

    def _lookup_present(self, ids):
        """A mask of the ids that are there, and the values of those."""
        cdef Scratch records
        cdef Py_ssize_t at, kept = 0
        ids = to_ids(ids, "ids", False, 1, self._takes_bytes())
        cdef cnp.ndarray present = np.zeros(len(ids), bool)
        read_lock_for(self, BY_ID)
        try:
            records = self._records_of(ids, False)
            for at in range(present.shape[0]):
                checkpoint(at)
                if records.words[at]:
                    (<char*>words_of(present))[at], records.words[kept] = True, records.words[at]
                    kept += 1
            return present, self._values(records.words, kept)
        finally:
            unlock(self)

    def _to_arrays(self):
        cdef Scratch records
        read_lock(self)
        try:
            records = self._records_at(Window(0, self.items.size))
            return self._columns(records.words, self.items.size)
        finally:
            unlock(self)

    def _snapshot(self):
        """(ids, values, id type, next id), all of one state. Bytes come as (blob, ends)."""
        cdef Scratch records
        cdef Packed ids, values
        cdef const Record* record
        cdef Py_ssize_t at, count
        read_lock(self)
        try:
            count = self.items.size
            records = self._records_at(Window(0, count))
            ids, values = packed_batch(count), packed_batch(count)
            for at in range(count):
                checkpoint(at)
                record = next_record(records.words, at, count)
                ids.put_bytes(id_in(record))
                ids.end_item()
                values.put_bytes(value_in(record))
                values.end_item()
            if stored_kind(self.id_kind) > INT_IDS:
                return to_blob(ids), to_blob(values), self.id_type, self.next_id
            numbers = (to_blob(ids)[0].view(">u8") ^ np.uint64(SIGN)).view(np.int64)
            return public_ids(self.id_kind, numbers), to_blob(values), self.id_type, self.next_id
        finally:
            unlock(self)
