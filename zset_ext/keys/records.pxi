# Byte keys, and their order: memcmp, the shorter first where one starts the other.
#
# An entry's second word points to its record: the bytes of a value, and then those of an id. The
# entry holds it, and so may a link; the last to let go frees it. Records need the GIL.

cdef struct Record:
    uint32_t size
    uint32_t split  # Where the id starts.
    unsigned char holders
    unsigned char data[7]  # And on, to `size`.

cdef enum:
    RECORD_HEADER = 9
    MET = 128  # Set in `holders` while a batch is read, once it has met the id.
    MAX_KEY_BYTES = 0x7FFFFFFF


cdef inline size_t cell_bytes(size_t key_size) noexcept nogil:
    return (RECORD_HEADER + key_size + CELL_STEP - 1) // CELL_STEP * CELL_STEP


cdef inline size_t record_bytes(const Record* record) noexcept nogil:
    return cell_bytes(record.size)


cdef inline void free_record(Record* record) noexcept nogil:
    if record != NULL:
        free_cell(record, record_bytes(record))


cdef inline Record* fill_record(Record* record, Bytes value, Bytes id) noexcept:
    record.size, record.split, record.holders = value.size + id.size, value.size, 0
    memcpy(<char*>record + RECORD_HEADER, value.data, value.size)
    memcpy(<char*>record + RECORD_HEADER + value.size, id.data, id.size)
    return record


cdef inline Record* new_record(Bytes value, Bytes id) except NULL:
    if value.size + id.size > MAX_KEY_BYTES:
        raise ValueError("a key and its id must take under 2 GiB")
    cdef Record* record = <Record*>new_cell(cell_bytes(value.size + id.size))
    if record == NULL:
        raise MemoryError
    return fill_record(record, value, id)


cdef inline Bytes id_in(const Record* record) noexcept nogil:
    return Bytes(<const char*>record.data + record.split, record.size - record.split)


cdef inline Bytes value_in(const Record* record) noexcept nogil:
    return Bytes(<const char*>record.data, record.split)


cdef inline Bytes all_of(const Record* record) noexcept nogil:
    return Bytes(<const char*>record.data, record.size)


cdef inline Bytes bytes_in(bytes data) noexcept:
    return Bytes(PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))


cdef inline int compare_bytes(Bytes a, Bytes b) noexcept nogil:
    return memcmp(a.data, b.data, min(a.size, b.size)) or compare_ints(a.size, b.size)


cdef bytes successor(bytes prefix):
    """The least key above all that start with `prefix`, or None if there is none."""
    cdef Bytes view = bytes_in(prefix)
    while view.size and <unsigned char>view.data[view.size - 1] == 255:
        view.size -= 1
    if view.size == 0:
        return None
    cdef bytes after = PyBytes_FromStringAndSize(NULL, view.size)
    memcpy(PyBytes_AS_STRING(after), view.data, view.size)
    (<unsigned char*>PyBytes_AS_STRING(after))[view.size - 1] += 1
    return after


cdef word record_head(word key, uint32_t skip) noexcept nogil:
    return head_of(all_of(<Record*>key), skip)


cdef uint32_t shared_bytes(word a, word b) noexcept nogil:
    return shared_start(all_of(<Record*>a), all_of(<Record*>b))


cdef int compare_records(const Order* order, const word* a, Py_ssize_t stride,
                         const word* b) noexcept nogil:
    if a[ID * stride] == b[ID]:
        return 0
    return compare_bytes(all_of(<Record*>a[ID * stride]), all_of(<Record*>b[ID]))


cdef void refine_records(const Order* order, const Rows* rows, const word* picks, Py_ssize_t count,
                         word* keys) noexcept nogil:
    """What follows the prefix that all share."""
    cdef uint32_t skip = MAX_KEY_BYTES
    cdef Py_ssize_t at
    for at in range(count):
        keys[at] = visit(rows, picks, at, count)[ID]
    for at in range(count):
        prefetch(<void*>keys[min(at + 16, count - 1)])
        skip = min(skip, shared_bytes(keys[0], keys[at]))
    for at in range(count):
        prefetch(<char*>keys[min(at + 16, count - 1)] + RECORD_HEADER + skip)
        keys[at] = counted_head(all_of(<Record*>keys[at]), skip)


cdef void hold_record(List* items, word key, int change) noexcept nogil:
    cdef Record* record = <Record*>key
    if record.holders == 0:
        items.key_bytes += record_bytes(record)
    record.holders += change
    if record.holders == 0:
        items.key_bytes -= record_bytes(record)
        free_record(record)


cdef Order record_order = pair_order
record_order.compare, record_order.refine = compare_records, refine_records
record_order.head, record_order.shared, record_order.hold = record_head, shared_bytes, hold_record


cdef inline void entry_for(const Record* record, word* entry) noexcept nogil:
    entry[HEAD], entry[ID] = record_head(<word>record, 0), <word>record


cdef Py_ssize_t rank_of_bytes(const List* items, Bytes start, Bytes rest) except -1:
    """How many records are less than a key, given in two parts."""
    cdef word small[16]
    cdef word entry[2]
    cdef bint fits = RECORD_HEADER + start.size + rest.size <= <Py_ssize_t>sizeof(small)
    cdef Record* probe = fill_record(<Record*>&small[0], start, rest) if fits else new_record(
        start, rest)
    entry_for(probe, entry)
    cdef Py_ssize_t rank = rank_of(items, entry)
    if not fits:
        free_record(probe)
    return rank


cdef Bytes NO_BYTES = Bytes(b"", 0)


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
    hold_separators(items, -1)
    while leaf != NULL:
        for slot in range(leaf.count):
            prefetch_write(<void*>column(leaf, ID)[slot])
        for slot in range(leaf.count):
            hold_record(items, column(leaf, ID)[slot], -1)
        leaf = leaf.next
    free_blocks(items)
