# Indexes whose entries are byte keys: a value that sorts as its bytes do, and then an id.
#
# The list orders the records and the directory finds them by id. Every call keeps the GIL.


cdef class KeyTable(Table):
    cdef Directory directory
    cdef bint retires  # Whether single writes may leave their old entries in the list a while.

    def __cinit__(self):
        self.items.order = &record_order

    def __dealloc__(self):
        if unsettled == <void*>self:
            erase_retired()
        drop_records(&self.items)
        close_directory(&self.directory)

    cdef Packed _stage(self, object values):
        raise NotImplementedError

    cdef int _admit(self, Packed staged) except -1:
        """Under the lock, before staged values are stored."""
        return 0

    cdef void _stored(self, Packed staged) noexcept:
        pass

    cdef object _value(self, Bytes value):
        raise NotImplementedError

    cdef object _value_after(self, Bytes value, Bytes before, object was):
        """As `_value`. It may share objects with `was`, which is what `before` gave."""
        return self._value(value)

    cdef object _values(self, const word* records, Py_ssize_t count):
        """What `lookup` gives."""
        cdef list values = PyList_New(count)
        cdef Py_ssize_t at
        for at in range(count):
            fill_list(values, at, self._value(value_in(next_record(records, at, count))))
        return values

    cdef tuple _columns(self, const word* records, Py_ssize_t count):
        """What `to_arrays` gives. It visits each record once."""
        cdef cnp.ndarray ids = self._new_ids(count), values = new_vector(count, cnp.NPY_OBJECT)
        cdef Py_ssize_t at
        value = None
        for at in range(count):
            self._put_id(ids, at, next_record(records, at, count))
            value = self._next_value(records, at, value)
            fill_cell(<PyObject**>words_of(values) + at, value)
        return ids, values

    @cython.final
    cdef inline object _next_value(self, const word* records, Py_ssize_t at, object was):
        """The value of one of some records that are in order, given that of the one before."""
        if at == 0:
            return self._value(value_in(<Record*>records[0]))
        return self._value_after(value_in(<Record*>records[at]), value_in(<Record*>records[at - 1]),
                                 was)

    # Ids.

    @cython.final
    cdef inline object _id_bytes(self, object key, word* buffer, Bytes* view):
        """Point `view` at the bytes of an id, and return the object that keeps them alive."""
        if type(key) is int:
            view[0] = write_word(<word>sought_int(key) ^ SIGN, buffer)
            return None
        return view_bytes(key, view)

    @cython.final
    cdef inline object _id_of(self, const Record* record):
        cdef Bytes id = id_in(record)
        if self.id_kind == INT_IDS:
            return <int64_t>(read_word(id.data) ^ SIGN)
        return text_of(id.data, id.size, self.id_kind == STR_IDS)

    @cython.final
    cdef inline cnp.ndarray _new_ids(self, Py_ssize_t count):
        return new_vector(count, cnp.NPY_OBJECT if self.id_kind > INT_IDS else cnp.NPY_INT64)

    @cython.final
    cdef inline int _put_id(self, cnp.ndarray ids, Py_ssize_t at, const Record* record) except -1:
        if self.id_kind > INT_IDS:
            fill_cell(<PyObject**>words_of(ids) + at, self._id_of(record))
        else:
            words_of(ids)[at] = read_word(id_in(record).data) ^ SIGN
        return 0

    @cython.final
    cdef inline Record* _record(self, object key) except? NULL:
        """The record of an id that is there, or NULL."""
        cdef word buffer
        cdef Bytes id
        if self.items.size == 0 or kind_of_id(key) != self.id_kind:
            return NULL
        if type(key) is int:  # Compiled apart, for an id whose size is known.
            self._id_bytes(key, &buffer, &id)
            return find_record(&self.directory, Bytes(<char*>&buffer, 8))
        _owner = self._id_bytes(key, &buffer, &id)
        return find_record(&self.directory, id)

    @cython.final
    cdef Packed _pack_ids(self, object ids):
        """The bytes of a batch from to_ids, which are empty for None."""
        cdef Py_ssize_t at, count = len(ids)
        cdef Packed packed = packed_batch(count)
        cdef const word* numbers
        cdef word* target
        cdef word* ends = packed.ends.words
        cdef Bytes view
        if type(ids) is not list:
            numbers, target = words_of(ids), <word*>packed.extend(8 * count)
            for at in range(count):
                target[at], ends[at] = big_endian(numbers[at] ^ SIGN), 8 * at + 8
            packed.count = count
            return packed
        for at in range(count):
            prefetch_name(list_item(<PyObject*>ids, min(at + 16, count - 1)))
            if list_item(<PyObject*>ids, at) != <PyObject*>None:
                _owner = view_bytes(<object>list_item(<PyObject*>ids, at), &view)
                packed.put_bytes(view)
            packed.end_item()
        return packed

    @cython.final
    cdef Scratch _records_of(self, object ids, bint all_needed):
        """The record of each of a batch from to_ids, or NULL; KeyError if `all_needed`."""
        cdef Py_ssize_t at, count = len(ids)
        cdef Scratch records = scratch(count)
        cdef IdKind kind = kind_of_batch(ids)
        if kind != self.id_kind and (
                type(ids) is list or survey_ids(words_of(ids), count).greatest != no_id()):
            self._require_kind(kind)
        if self.items.size and kind == self.id_kind:
            find_records(&self.directory, self._pack_ids(ids), kind == INT_IDS, records.words)
        else:
            memset(records.words, 0, 8 * count)
        for at in range(count if type(ids) is list else 0):
            if list_item(<PyObject*>ids, at) == <PyObject*>None:
                records.words[at] = 0
        for at in range(count if all_needed else 0):
            if records.words[at] == 0:
                raise KeyError(ids[at] if type(ids) is list else ids.item(at))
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
        value = None
        for at in range(window.count):
            cell = PySequence_Fast_ITEMS(found) + (window.count - 1 - at if reverse else at)
            fill_cell(cell, self._id_of(next_record(records.words, at, window.count)))
            if values:
                value = self._next_value(records.words, at, value)
                pair_cell(cell, value)
        return found

    # The mapping interface.

    cdef object _get(self, object key):
        cdef const Record* record = self._record(key)
        return absent if record == NULL else self._value(value_in(record))

    cdef bint _has(self, object key) except -1:
        return self._record(key) != NULL

    cdef int _set(self, object key, object staged) except -1:
        self._admit(staged)
        self._put(key, (<Packed>staged).whole())
        self._stored(<Packed>staged)
        return 0

    @cython.final
    cdef int _put(self, object key, Bytes value) except -1:
        cdef IdKind kind = kind_of_id(key)
        cdef word buffer
        cdef Bytes id
        self._require_kind(kind)
        _owner = self._id_bytes(key, &buffer, &id)
        put_record(self, value, id)
        self.id_kind = kind
        if kind == INT_IDS:
            self._saw_id(key)
        return 0

    cdef bint _delete(self, object key) except -1:
        cdef word buffer
        cdef Bytes id
        if self.items.size == 0 or kind_of_id(key) != self.id_kind:
            return False
        _owner = self._id_bytes(key, &buffer, &id)
        cdef word hash = hash_bytes(id)
        prefetch_glanced(&self.directory, hash)
        cdef word* slot = look_up(&self.directory, id, hash)
        cdef Record* record = record_in(slot[0])
        if record == NULL:
            return False
        vacate(&self.directory, slot)
        retire(self, record, hash)
        tidy_keys(self)
        return True

    cdef list _keys_at(self, Py_ssize_t rank, Py_ssize_t count):
        return self._list(Window(rank, count), False, False)

    cdef list _items_at(self, Py_ssize_t rank, Py_ssize_t count):
        return self._list(Window(rank, count), False, True)

    cdef list _values_at(self, Py_ssize_t rank, Py_ssize_t count):
        cdef Scratch records = self._records_at(Window(rank, count))
        cdef list values = PyList_New(count)
        cdef Py_ssize_t at
        value = None
        for at in range(count):
            next_record(records.words, at, count)
            value = self._next_value(records.words, at, value)
            fill_list(values, at, value)
        return values

    cdef int _copy_to(self, Table twin) except -1:
        return copy_records(<KeyTable>twin, self._records_at(Window(0, self.items.size)),
                            self.items.size)

    cdef int _clear(self) except -1:
        drop_records(&self.items)
        close_directory(&self.directory)
        return 0

    cdef size_t _other_bytes(self) except? 0:
        return 8 * self.directory.size

    cdef int _verify(self) except -1:
        cdef Scratch records = self._records_at(Window(0, self.items.size))
        cdef const Block* lane = first_block(&self.items, 1)
        cdef Py_ssize_t at, live = 0, used = 0, first = 1
        cdef size_t size = 0
        holders = {}
        for at in range(self.items.size):
            holders[records.words[at]] = 1
            require(find_record(&self.directory, id_in(<Record*>records.words[at]))
                    == <Record*>records.words[at], "the directory finds each record")
        while lane != NULL and lane.level:
            for at in range(first, lane.count):
                holders[column(lane, ID)[at]] = holders.get(column(lane, ID)[at], 0) + 1
            lane, first = lane.next, 0
        for address, count in holders.items():
            require((<Record*><word>address).holders == count, "records count their holders")
            size += record_bytes(<Record*><word>address)
        for at in range(<Py_ssize_t>self.directory.size):
            live += self.directory.slots[at] > VACATED_SLOT
            used += self.directory.slots[at] != EMPTY_SLOT
        require(live == self.items.size and <word>used == self.directory.used, "slots are counted")
        return require(size == self.items.key_bytes, "records' bytes are counted")

    # Batches.

    cdef int _put_batch(self, Packed values, object ids, bint existing_only) except -1:
        return put_records(self, values, self._pack_ids(ids), existing_only)

    cdef Py_ssize_t _remove_batch(self, Scratch records, Py_ssize_t count) except -1:
        return remove_records(self, records, count)

    @cython.final
    cdef object _add(self, Packed values, object ids, bint existing_only, bint listing=False):
        """Returns the ids as an array if `listing`."""
        if ids is None and existing_only:
            raise ValueError("existing_only=True needs ids")
        if ids is not None:
            ids = to_ids(ids, "ids", True, 1, self._takes_bytes())
            require_same_length(values.count, ids)
        lock(self, WRITE, True)
        try:
            if ids is None:
                ids = self._fresh_ids(values.count)
            stored = as_array(ids) if listing else None
            if values.count:
                self._require_kind(kind_of_batch(ids))
            if values.count and (self.items.size or not existing_only):
                self._admit(values)
                self._put_batch(values, ids, existing_only)
                self._stored(values)
                self.id_kind = kind_of_batch(ids)
                if self.id_kind == INT_IDS and not existing_only:
                    self._saw_id(survey_ids(words_of(ids), values.count).greatest)
        finally:
            unlock(self)
        return stored

    def add(self, values, ids=None, existing_only=False):
        """Insert values, or move the ids that are there already, and return the ids.

        Omitted ids count up from above every id seen. The last of a repeated id wins. With
        `existing_only`, ids that are absent are passed over. O(m log n).

        >>> zset.LexIndex(["pear", "fig", "plum"]).add(["lime"])
        array([3])
        """
        return self._add(self._stage(values), ids, existing_only, True)

    def _add_values(self, values, ids):
        self._add(self._stage(values), ids, False)

    def remove(self, ids):
        """Remove ids, passing over absent ones, and return how many went. O(m log n).

        >>> zset.LexIndex(["pear", "fig", "plum"]).remove([1, 7])
        1
        """
        ids = to_ids(ids, "ids", False, 1, self._takes_bytes())
        lock(self, WRITE, True)
        try:
            return self._remove_batch(self._records_of(ids, False), len(ids))
        finally:
            unlock(self)

    def lookup(self, ids):
        """Return the values of ids; KeyError if one is absent. O(m).

        >>> zset.LexIndex(["pear", "fig", "plum"]).lookup([1, 0])
        ['fig', 'pear']
        """
        cdef Scratch records
        ids = to_ids(ids, "ids", False, 1, self._takes_bytes())
        lock(self, READ, True)
        try:
            records = self._records_of(ids, True)
            return self._values(records.words, len(ids))
        finally:
            unlock(self)

    def to_arrays(self):
        """Return (ids, values) as new arrays, in order. O(n).

        >>> zset.LexIndex(["pear", "fig", "plum"]).to_arrays()
        (array([1, 0, 2]), array(['fig', 'pear', 'plum'], dtype=object))
        """
        cdef Scratch records
        lock(self, READ, True)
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
        lock(self, READ, True)
        try:
            count = self.items.size
            records = self._records_at(Window(0, count))
            ids, values = packed_batch(count), packed_batch(count)
            for at in range(count):
                record = next_record(records.words, at, count)
                ids.put_bytes(id_in(record))
                ids.end_item()
                values.put_bytes(value_in(record))
                values.end_item()
            if self.id_kind > INT_IDS:
                return to_blob(ids), to_blob(values), self.id_type, self.next_id
            numbers = (to_blob(ids)[0].view(">u8") ^ np.uint64(SIGN)).view(np.int64)
            return numbers, to_blob(values), self.id_type, self.next_id
        finally:
            unlock(self)


cdef inline const Record* next_record(const word* records, Py_ssize_t at,
                                      Py_ssize_t count) noexcept nogil:
    """One of some records, in a loop over all of them."""
    cdef const char* later = or_nowhere(<void*>records[min(at + 32, count - 1)])
    prefetch(later)
    # Where it would end if it were as long as this one.
    prefetch(later + RECORD_HEADER - 1 + min((<Record*>or_nowhere(<void*>records[at])).size, 119))
    return <Record*>records[at]


cdef Scratch hash_all(Packed ids):
    cdef Scratch hashes = scratch(ids.count)
    cdef Py_ssize_t at
    for at in range(ids.count):
        hashes.words[at] = hash_bytes(ids.item(at))
    return hashes


cdef int find_records(const Directory* directory, Packed ids, bint numbers,
                      word* records) except -1:
    """The record of each id, or NULL. `numbers` says that each is 8 bytes long."""
    cdef Scratch hashes = scratch(ids.count)
    if numbers:
        find_in_passes(directory[0], <char*>ids.data, NULL, ids.count, hashes.words, records)
    else:
        find_in_passes(directory[0], <char*>ids.data, ids.ends.words, ids.count, hashes.words,
                       records)
    return 0


cdef inline void find_in_passes(Directory directory, const char* data, const word* ends,
                                Py_ssize_t count, word* hashes, word* records) noexcept nogil:
    """Each pass is short, so that many of its waits overlap."""
    cdef Py_ssize_t at
    for at in range(count):
        hashes[at] = hash_bytes(nth_id(data, ends, at))
    for at in range(count):
        prefetch_home(&directory, hashes[min(at + 32, count - 1)])
        records[at] = glance(&directory, hashes[at])
    for at in range(count):
        if unlikely(next_record(records, at, count) == NULL
                    or not has_id_bytes(<Record*>records[at], nth_id(data, ends, at))):
            records[at] = <word>record_in(look_up(&directory, nth_id(data, ends, at),
                                                  hashes[at])[0])


cdef inline Bytes nth_id(const char* data, const word* ends, Py_ssize_t at) noexcept nogil:
    if ends == NULL:
        return Bytes(data + 8 * at, 8)
    cdef Py_ssize_t start = ends[at - 1] if at else 0
    return Bytes(data + start, ends[at] - start)


cdef inline void look_ahead(const Directory* directory, const word* hashes, Py_ssize_t at,
                            Py_ssize_t count, int step) noexcept nogil:
    """In a loop over hashes: ask for a slot that is well ahead, and for the record of a nearer."""
    prefetch_glanced(directory, hashes[max(0, min(at + 12 * step, count - 1))])
    prefetch_home(directory, hashes[max(0, min(at + 32 * step, count - 1))])


cdef tuple to_blob(Packed packed):
    cdef cnp.ndarray blob = new_vector(packed.size, cnp.NPY_UINT8)
    cdef cnp.ndarray ends = new_vector(packed.count, cnp.NPY_INT64)
    memcpy(words_of(blob), packed.data, packed.size)
    memcpy(words_of(ends), packed.ends.words, 8 * packed.count)
    return blob, ends
