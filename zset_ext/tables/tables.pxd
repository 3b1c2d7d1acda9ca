# What tables/ offers: the classes that hold entries, their locks, and the registry of names.

cdef enum Need:  # What a reader needs a table to have ready.
    ORDER = 1  # The list holds just the entries that are there.
    NAMES = 2  # str ids can be numbered.
    ID_TABLE = 4  # Entries can be found by id.
    BY_ID = 6
    OWN_NEED = 8  # For a subclass to give a meaning.

cdef struct Registry:
    Directory directory
    Py_ssize_t count
    Heap records

cdef enum:
    NOTE_OFFSET = 16

cdef struct Deferred

cdef object absent


cdef class Table:
    cdef RWLock lock
    cdef List items
    cdef word next_id  # Above every int id ever stored.
    cdef uint32_t version  # Changes whenever the entries do.
    cdef IdKind id_kind

    cdef bint _takes_bytes(self) noexcept
    cdef object _key(self, object id, bint storing)
    cdef object _stage_one(self, object value)
    cdef bint _is_ready(self, int needs) noexcept
    cdef int _prepare(self, int needs) except -1
    cdef object _get(self, object key)
    cdef bint _has(self, object key) except -1
    cdef int _set(self, object key, object staged) except -1
    cdef bint _delete(self, object key) except -1
    cdef list _keys_at(self, Py_ssize_t rank, Py_ssize_t count)
    cdef list _items_at(self, Py_ssize_t rank, Py_ssize_t count)
    cdef list _values_at(self, Py_ssize_t rank, Py_ssize_t count)
    cdef int _copy_to(self, Table target) except -1
    cdef bint _same_page(self, Table other, Py_ssize_t rank, Py_ssize_t count) except -1
    cdef int _clear(self) except -1
    cdef size_t _other_bytes(self) except? 0
    cdef int _verify(self) except -1
    cdef cnp.ndarray _fresh_ids(self, Py_ssize_t count)
    cdef inline void _saw_id(self, int64_t id) noexcept
    cdef inline bint _can_peek(self, object id) noexcept
    cdef inline object _read(self, object id)
    cdef inline object _require(self, object id)
    cdef tuple _pop_end(self, bint last)


@cython.final
cdef class Names:
    cdef list names  # None at a free place.
    cdef Directory places
    cdef list free_places
    cdef Py_ssize_t cursor  # The place that was last looked at, to see if it could be freed.
    cdef Packed generations  # A uint32 for each place, or None while all are 0.
    cdef int64_t last_number
    cdef size_t text_bytes

    cdef Names copy(self)
    cdef inline PyObject* name(self, int64_t number) noexcept
    cdef inline int64_t number_at(self, int64_t place) noexcept
    cdef inline int make_room(self, Py_ssize_t extra) except -1
    cdef int index_all(self, word size) except -1
    cdef word* look_up(self, PyObject* name, word hash) noexcept
    cdef inline int64_t confirm(self, int64_t guess, PyObject* name, word hash) noexcept
    cdef inline int64_t number_of(self, object name) except -1
    cdef int64_t intern(self, object name, word hash) except -1
    cdef void forget(self, int64_t place) noexcept
    cdef int free_place(self, int64_t place) except -1
    cdef void forget_since(self, Py_ssize_t count) noexcept
    cdef cnp.ndarray number_all(self, list names, bint storing)
    cdef cnp.ndarray name_all(self, cnp.ndarray numbers)
    cdef void put_names(self, const int64_t* numbers, Py_ssize_t count, PyObject** cells) noexcept
    cdef cnp.ndarray oldest_first(self, cnp.ndarray numbers)
    cdef size_t nbytes(self) except? 0


cdef class ArrayTable(Table):
    cdef readonly ArrayCodec _codec
    cdef int given, given_count  # As in the codec.
    cdef Order order
    cdef IdTable by_id
    cdef Names names  # None unless the ids are str.
    cdef tuple attributes  # Of Attribute; None if there is none.
    cdef Frame* frame  # Where heads come from a grid.
    cdef Py_ssize_t ties  # Inserts since the grid was fitted that it could not tell apart.
    cdef Py_ssize_t fitted_size  # How many entries there were then.

    cdef void _derive(self, Rows* rows) noexcept nogil
    cdef int _refit(self, Batch entries) except -1
    cdef int _admit(self, Batch staged) except -1
    cdef void _use_names(self, Names names) noexcept
    cdef int _open(self, ArrayCodec codec, Order order, object id_type) except -1
    cdef int _complete(self, Batch entries, bint sorting, bint roughly) except -1
    cdef cnp.ndarray _numbers(self, object ids, bint storing)
    cdef inline object _public_ids(self, cnp.ndarray numbers)
    cdef inline word* _find(self, object key) except? NULL
    cdef inline word* _find_stored(self, object key) except? NULL
    cdef inline IdRange _slot_range(self, IdRange ids) noexcept
    cdef int _index_ids(self) except -1
    cdef inline void _entry_of(self, const word* given, word* entry) noexcept
    cdef Batch _entries_of(self, const word* ids, Py_ssize_t count)
    cdef cnp.ndarray _given_of(self, cnp.ndarray numbers, object ids)
    cdef cnp.ndarray _numbers_at(self, Py_ssize_t rank, Py_ssize_t count)
    cdef cnp.ndarray _given_at(self, Py_ssize_t rank, Py_ssize_t count)


cdef class NumberTable(ArrayTable):
    cdef Batch _bounds(self, object low, object high, object inclusive)
    cdef Batch _lock_bounds(self, object low, object high, object inclusive, bint writing,
                            object where=*)
    cdef Scratch _locate_cuts(self, Batch cuts, int workers)
    cdef Window _window(self, Batch bounds) noexcept
    cdef Scratch _windows(self, Batch bounds, int workers)
    cdef object _ranges(self, Batch bounds, Paging paging, int workers, Py_ssize_t max_hits)
    cdef Py_ssize_t _rank_of(self, object id) except -1
    cdef object _id_at(self, Py_ssize_t rank)


cdef class KeyTable(Table):
    cdef readonly BytesCodec _codec
    cdef Directory directory
    cdef Deferred* deferred

    cdef int _open(self, BytesCodec codec, object id_type) except -1
    cdef bint _defers_erases(self) noexcept
    cdef object _values(self, const word* records, Py_ssize_t count)
    cdef tuple _columns(self, const word* records, Py_ssize_t count)
    cdef inline object _id_of(self, const Record* record)
    cdef inline cnp.ndarray _new_ids(self, Py_ssize_t count)
    cdef inline int _put_id(self, cnp.ndarray ids, Py_ssize_t at, const Record* record) except -1
    cdef inline Record* _record(self, object key) except? NULL
    cdef Scratch _records_of(self, object ids, bint all_needed)
    cdef inline Py_ssize_t _rank(self, bytes key) except -1
    cdef Scratch _records_at(self, Window window)
    cdef list _list(self, Window window, bint reverse, bint values)
    cdef int _put(self, object key, Bytes value) except -1
    cdef int _put_batch(self, Packed values, object ids, bint existing_only) except -1
    cdef Py_ssize_t _remove_batch(self, Scratch records, Py_ssize_t count) except -1
    cdef object _store(self, Packed values, object ids, bint existing_only, bint listing,
                       bint distinct)

# registry.pxi
cdef int put_name(Packed out, object name, str role, Py_ssize_t row) except -1
cdef Packed packed_name(object name, str role)
cdef Packed packed_id(object id)
cdef Packed packed_names(list names, str role)
cdef object name_in(const Record* record)
cdef Record* intern(Registry* registry, Bytes name, word hash, size_t note_size) except NULL
cdef void remove_name(Registry* registry, Record* record) noexcept
cdef void close_registry(Registry* registry) noexcept
cdef size_t registry_bytes(const Registry* registry) noexcept nogil

# results.pxi
cdef Py_ssize_t accumulate(int64_t* offsets, Py_ssize_t count) noexcept nogil

# table.pxi
cdef int prepare_to_read(Table table, int needs) except -1
cdef int prepare_to_write(Table table, int needs) except -1

# arrays/changes.pxi
cdef int store(ArrayTable table, Batch batch, object ids, bint existing_only) except -1
cdef Py_ssize_t discard(ArrayTable table, word* ids, Py_ssize_t count) except -1

# points/pairs.pxi
cdef object limit_of_ids(ArrayTable table)


cdef inline int read_lock_for(Table table, int needs) except -1:
    acquire_read(&table.lock)
    return 0 if table._is_ready(needs) else prepare_to_read(table, needs)


cdef inline int read_lock(Table table) except -1:
    acquire_read(&table.lock)
    return prepare_to_read(table, ORDER) if unlikely(table.items.unerased) else 0


cdef inline int write_lock(Table table) except -1:
    acquire_write(&table.lock)
    return prepare_to_write(table, ORDER) if unlikely(table.items.unerased) else 0


cdef inline void unlock(Table table) noexcept:
    release(&table.lock)


cdef inline void* note_of(const Record* record) noexcept nogil:
    return <char*>record + NOTE_OFFSET


cdef inline uint32_t* mark_of(const Record* record) noexcept nogil:
    return <uint32_t*>note_of(record) - 1
