# Making, ordering and freeing the records that records.pxd describes.
#
# Making or freeing one needs the GIL, as a small heap uses the interpreter's allocator. So a list
# of records is never changed in a `nogil` block; `load`, which frees none, may be called in one.

cdef extern from "Python.h" nogil:
    void free_with_gil "PyMem_Free"(void* memory)


cdef Record* new_record(Heap* heap, Bytes value, Bytes id) except NULL:
    if value.size + id.size > MAX_KEY_BYTES:
        raise ValueError("a key and its id must take under 2 GiB")
    cdef size_t size = cell_bytes(value.size + id.size)
    cdef bint in_slab = suits_slabs(heap, size)
    cdef Record* record = <Record*>(new_cell(heap, size) if in_slab else
                                    NULL if must_fail() else PyMem_Malloc(size))
    if record == NULL:
        raise MemoryError
    heap.bytes += size
    fill_record(record, value, id).references = IN_SLAB * in_slab
    return record


cdef void free_record(Heap* heap, Record* record) noexcept nogil:
    heap.bytes -= record_bytes(record)
    if record.references & IN_SLAB:
        free_cell(heap, record, record_bytes(record))
    else:
        free_with_gil(record)
    if unlikely(heap.bytes == 0) and heap.by_size != NULL:
        close_slabs(heap)


cdef void add_reference(List* items, word key, int change) noexcept nogil:
    cdef Record* record = <Record*>key
    record.references += change
    if record.references & REFERENCE_COUNT == 0:
        free_record(&items.keys, record)


cdef word record_head(word key, uint32_t skip) noexcept nogil:
    return head_of(all_of(<Record*>key), skip)


cdef uint32_t shared_bytes(word a, word b) noexcept nogil:
    return shared_start(all_of(<Record*>a), all_of(<Record*>b))


cdef int compare_records(const Order* order, const word* a, Py_ssize_t stride,
                         const word* b) noexcept nogil:
    if a[ID * stride] == b[ID]:
        return 0
    return compare_bytes(all_of(<Record*>a[ID * stride]), all_of(<Record*>b[ID]))


cdef void refine_records(const Order* order, const Rows* rows, const word* permutation,
                         Py_ssize_t count, word* keys) noexcept nogil:
    """What follows the prefix that all share."""
    cdef uint32_t skip = MAX_KEY_BYTES
    cdef Py_ssize_t at
    for at in range(count):
        keys[at] = visit_row(rows, permutation, at, count)[ID]
    for at in range(count):
        soft_checkpoint(at)
        prefetch(<void*>keys[ahead_near(at, count)])
        skip = min(skip, shared_bytes(keys[0], keys[at]))
    for at in range(count):
        soft_checkpoint(at)
        prefetch(<char*>keys[ahead_near(at, count)] + RECORD_HEADER + skip)
        keys[at] = counted_head(all_of(<Record*>keys[at]), skip)


record_order = pair_order
record_order.compare, record_order.refine = compare_records, refine_records
record_order.head, record_order.shared = record_head, shared_bytes
record_order.add_reference = add_reference


NO_BYTES = Bytes(b"", 0)


cdef Py_ssize_t rank_of_bytes(const List* items, Bytes start, Bytes rest) except -1:
    """How many records are less than a key, given in two parts."""
    if start.size + rest.size > MAX_KEY_BYTES:
        raise ValueError("a key must take under 2 GiB")
    cdef word small[16]
    cdef word entry[2]
    cdef Scratch large = None if start.size + rest.size < 100 else scratch((start.size + rest.size)
                                                                           // 8 + 3)
    entry_for(fill_record(<Record*>(&small[0] if large is None else large.words), start, rest),
              entry)
    return rank_of(items, entry)


cdef struct Reader:  # Finds records by rank, quickly when they are near the last.
    const List* items
    const Block* leaf
    Py_ssize_t first


cdef inline Reader reader_of(const List* items) noexcept nogil:
    return Reader(items, &no_entries, 0)


cdef inline Record* record_at(Reader* reader, Py_ssize_t rank) noexcept nogil:
    cdef Path path
    if not 0 <= rank - reader.first < reader.leaf.count:
        seek_rank(reader.items, rank, &path)
        reader.leaf, reader.first = path.block[0], rank - path.slot[0]
    return <Record*>column(reader.leaf, ID)[rank - reader.first]


cdef void drop_records(List* items) noexcept:
    """Empty a list of byte keys."""
    cdef const Block* leaf = first_block(items, 0)
    cdef int slot
    cdef size_t leaves = 0
    reference_separators(items, -1)
    while leaf != NULL:
        leaves += 1
        soft_checkpoint(leaves)
        for slot in range(leaf.count):
            prefetch_write(<void*>column(leaf, ID)[slot])
        for slot in range(leaf.count):
            add_reference(items, column(leaf, ID)[slot], -1)
        leaf = leaf.next
    free_blocks(items)


cdef void seek_record(const List* items, const Record* record, Path* path) noexcept nogil:
    cdef word entry[2]
    entry_for(record, entry)
    seek(items, entry, path)


cdef int reload_records(List* items, Batch entries, bint interruptible) except -1:
    """Replace a list's blocks by those of `entries`. Entries keep their references."""
    cdef List built = sorted_list(items, entries, interruptible)
    reference_separators(items, -1)
    free_blocks(items)
    built.keys = items.keys
    items[0] = built
    reference_separators(items, 1)
    return 0


cdef int insert_records(List* items, Batch entries) except -1:
    cdef Py_ssize_t done = 0
    cdef Path path
    entries.sort(items.order, False)
    try:
        while done < entries.rows.count:
            checkpoint(done)
            seek(items, sorted_row(&entries.rows, done), &path)
            if not insert(items, sorted_row(&entries.rows, done), &path):
                raise MemoryError
            done += 1
        check_signals()
    except BaseException:
        while done:
            done -= 1
            soft_checkpoint(done)
            erase_key(items, sorted_row(&entries.rows, done))
        raise
    return 0
