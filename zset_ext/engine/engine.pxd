# What engine/ offers: the skiplist of blocks.pxd, sorting, records, directories and buffers.

include "bytes.pxd"
include "windows.pxd"
include "directory.pxd"
include "records.pxd"

cdef const Kernels* kernels
cdef Order pair_order, record_order
cdef Bytes NO_BYTES

# Does items start to stop as the given worker. False abandons the batch.
ctypedef bint (*Task)(void* context, int worker, Py_ssize_t start, Py_ssize_t stop) noexcept nogil

cdef struct IdRange:
    int64_t least  # Above `greatest` if there is no id.
    int64_t greatest
    bint rising


@cython.final
cdef class Scratch:
    cdef word* words
    cdef word small[24]


@cython.final
cdef class Batch:
    cdef Rows rows
    cdef Py_ssize_t capacity
    cdef word small[32]  # Enough for most single entries.
    cdef object note  # Whatever its maker needs to know of it later.
    cdef object extra  # More of that, where `note` is taken.
    cdef void* memory  # NULL while `small` will do.
    cdef bint numbered  # Whether each row has its own number as its id.
    cdef int workers  # The most threads that may work on it.
    cdef bint must_finish  # Whether an interruption must wait until that work is done.

    cdef inline word* row(self, Py_ssize_t number) noexcept nogil
    cdef int sort(self, const Order* order, bint roughly) except -1
    cdef int reserve(self, Py_ssize_t capacity) except -1


@cython.final
cdef class Packed:
    cdef unsigned char* data
    cdef Py_ssize_t size, capacity
    cdef Scratch ends  # For a batch: where each of `count` strings ends.
    cdef Py_ssize_t count
    # A bit for each column that has held either of two kinds of value that must not be mixed.
    cdef word kinds[2]
    cdef unsigned char small[112]

    cdef inline unsigned char* extend(self, Py_ssize_t size) except NULL
    cdef int grow(self, Py_ssize_t capacity) except -1
    cdef inline int put(self, unsigned char byte) except -1
    cdef inline int put_bytes(self, Bytes some) except -1
    cdef inline int put_number(self, word value, int size) except -1
    cdef inline void end_item(self) noexcept
    cdef inline Bytes item(self, Py_ssize_t number) noexcept
    cdef inline Bytes whole(self) noexcept
    cdef inline bytes take(self)

# workers.pxi
cdef int share_out(Task task, void* context, Py_ssize_t count, Py_ssize_t chunk, int workers,
                   bint brief, Py_ssize_t* stop=*) except -1

# radix.pxi
cdef void sort_words(word* words, Py_ssize_t count) noexcept nogil

# buffers.pxi
cdef Scratch scratch(Py_ssize_t words)
cdef Batch new_batch(Py_ssize_t count, int width)
cdef Packed new_packed()
cdef Packed packed_batch(Py_ssize_t count)

# pool.pxi
cdef List empty_list(const Order* order) noexcept nogil
cdef void free_blocks(List* items) noexcept nogil
cdef size_t list_bytes(const List* items) noexcept nogil
cdef void shrink(List* items) noexcept nogil

# seek.pxi
cdef int find_slot(const Order* order, const Block* block, const word* key,
                   bint is_inner) noexcept nogil
cdef void step_down(const List* items, const word* key, Path* path, int level,
                    int columns) noexcept nogil
cdef void seek(const List* items, const word* key, Path* path) noexcept nogil
cdef Py_ssize_t rank_at(const List* items, const Path* path) noexcept nogil
cdef Py_ssize_t rank_of(const List* items, const word* key) noexcept nogil
cdef void read_column(const List* items, Py_ssize_t rank, Py_ssize_t count, int number,
                      word* target, Py_ssize_t step) noexcept nogil
cdef Block* first_block(const List* items, int level) noexcept nogil

# write.pxi
cdef void repair_links(List* items, const Path* path, Py_ssize_t added,
                       unsigned edges) noexcept nogil
cdef bint insert(List* items, const word* entry, Path* path) noexcept nogil
cdef void erase(List* items, const Path* path, int count) noexcept nogil
cdef void erase_key(List* items, const word* entry) noexcept nogil

# batches.pxi
cdef Py_ssize_t apply_rows(List* items, const Rows* rows, Py_ssize_t start, Py_ssize_t stop,
                           bint inserting, Py_ssize_t* ties) noexcept nogil

# load.pxi
cdef bint load(List* items, const Rows* entries) noexcept nogil
cdef List sorted_list(const List* like, Batch entries, bint interruptible) except *
cdef bint is_large(Py_ssize_t count, Py_ssize_t size) noexcept nogil

# check.pxi
cdef int require(bint holds, str invariant) except -1
cdef int check_list(const List* items) except -1

# records.pxi
cdef Record* new_record(Heap* heap, Bytes value, Bytes id) except NULL
cdef void free_record(Heap* heap, Record* record) noexcept nogil
cdef void add_reference(List* items, word key, int change) noexcept nogil
cdef Py_ssize_t rank_of_bytes(const List* items, Bytes start, Bytes rest) except -1
cdef void drop_records(List* items) noexcept
cdef void seek_record(const List* items, const Record* record, Path* path) noexcept nogil
cdef int reload_records(List* items, Batch entries, bint interruptible) except -1
cdef int insert_records(List* items, Batch entries) except -1

# directory.pxi
cdef Scratch hash_all(Packed ids)
