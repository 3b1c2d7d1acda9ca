# Byte keys, and their order: memcmp, the shorter first where one starts the other.
#
# An entry's second word points to its record: the bytes of a value, and then those of an id. The
# entry has a reference to the record, and so may a link; it is freed when the last one goes. In a
# Directory from ids to records, the payload is the record's address.

cdef struct Record:
    uint32_t size
    uint32_t split  # Where the id starts.
    unsigned char references  # With the flags below.
    unsigned char data[7]  # And on, to `size`.

cdef enum:
    RECORD_HEADER = 9
    REFERENCE_COUNT = 63
    IN_SLAB = 64
    MET = 128  # While a batch is read: the batch has had this id already.
    MAX_KEY_BYTES = 0x7FFFFFFF


cdef inline size_t cell_bytes(size_t key_size) noexcept nogil:
    return (RECORD_HEADER + key_size + CELL_STEP - 1) // CELL_STEP * CELL_STEP


cdef inline size_t record_bytes(const Record* record) noexcept nogil:
    return cell_bytes(record.size)


cdef inline Record* record_in(word slot) noexcept nogil:
    return <Record*>payload_of(slot)


cdef inline word* look_up(const Directory* directory, Bytes id, word hash) noexcept nogil:
    """The slot of an id or, if it is absent, the empty one that it would take."""
    cdef word* slot = home_of(directory, hash)
    while slot[0] != EMPTY_SLOT and not (slot[0] ^ tag_of(hash) <= low_mask(48)
                                         and has_id_bytes(record_in(slot[0]), id)):
        slot = next_slot(directory, slot)
    return slot


cdef inline Record* fill_record(Record* record, Bytes value, Bytes id) noexcept:
    record.size, record.split, record.references = value.size + id.size, value.size, 0
    memcpy(<char*>record + RECORD_HEADER, value.data, value.size)
    memcpy(<char*>record + RECORD_HEADER + value.size, id.data, id.size)
    return record


cdef inline Bytes id_in(const Record* record) noexcept nogil:
    return Bytes(<const char*>record.data + record.split, record.size - record.split)


cdef inline Bytes value_in(const Record* record) noexcept nogil:
    return Bytes(<const char*>record.data, record.split)


cdef inline Bytes all_of(const Record* record) noexcept nogil:
    return Bytes(<const char*>record.data, record.size)


cdef inline void entry_for(const Record* record, word* entry) noexcept nogil:
    entry[HEAD], entry[ID] = head_of(all_of(record), 0), <word>record


cdef inline bint has_value(const Record* record, Bytes value) noexcept nogil:
    return same_bytes(value, value_in(record))


cdef inline const Record* next_record(const word* records, Py_ssize_t at,
                                      Py_ssize_t count) noexcept nogil:
    """One of some records, in a loop over all of them. It is a soft checkpoint too."""
    cdef const char* later = or_zeros(<void*>records[ahead_mid(at, count)])
    soft_checkpoint(at)
    prefetch(later)
    # Where it would end if it were as long as this one.
    prefetch(later + RECORD_HEADER - 1 + min((<Record*>or_zeros(<void*>records[at])).size, 119))
    return <Record*>records[at]


cdef inline bint has_id_bytes(const Record* record, Bytes id) noexcept nogil:
    return same_bytes(id, id_in(record))


cdef inline void prefetch_likely_record(const Directory* directory, word hash) noexcept nogil:
    prefetch(or_zeros(<void*>probe_first_slots(directory, hash)))


cdef inline Record* find_hashed(const Directory* directory, Bytes id, word hash) noexcept nogil:
    cdef Record* record = <Record*>probe_first_slots(directory, hash)
    if unlikely(record == NULL or not has_id_bytes(record, id)):
        return record_in(look_up(directory, id, hash)[0])
    return record


cdef inline Record* find_record(const Directory* directory, Bytes id) noexcept nogil:
    return find_hashed(directory, id, hash_bytes(id)) if directory.size else NULL


cdef inline void look_ahead(const Directory* directory, const word* hashes, Py_ssize_t at,
                            Py_ssize_t count, int step) noexcept nogil:
    """In a loop over hashes: prefetch a slot far ahead and a record near ahead, and pause."""
    soft_checkpoint(at)
    prefetch_likely_record(directory, hashes[max(0, min(at + 12 * step, count - 1))])
    prefetch_home(directory, hashes[max(0, min(at + 32 * step, count - 1))])
