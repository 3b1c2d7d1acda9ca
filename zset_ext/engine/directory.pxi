# Resizing a Directory of records, and removing from it.

hash_seed = int.from_bytes(os.urandom(8), "little")
hash_factor = int.from_bytes(os.urandom(8), "little") | 0x8000000100000001


cdef word hash_record(word record, void* unused) noexcept nogil:
    return hash_bytes(id_in(<Record*>record))


cdef void vacate_record(Directory* directory, word* slot) noexcept nogil:
    vacate(directory, slot, hash_record, NULL)


cdef bint resize(Directory* directory, word size) noexcept nogil:
    """False, with nothing lost, if out of memory."""
    cdef Directory new
    cdef Record* record
    cdef word at, hash
    if not open_directory(&new, size):
        return False
    for at in range(directory.size):
        soft_checkpoint(at)
        prefetch(or_zeros(record_in(directory.slots[ahead_mid(at, directory.size)])))
        record = record_in(directory.slots[at])
        if record != NULL:
            hash = hash_bytes(id_in(record))
            occupy(&new, empty_slot(&new, hash), <word>record, hash)
    free(directory.slots)
    directory[0] = new
    return True


cdef int make_directory_room(Directory* directory, Py_ssize_t count, Py_ssize_t extra) except -1:
    if not has_room_for(directory, extra) and not resize(directory, size_for(count, extra)):
        raise MemoryError
    return 0


cdef void shrink_directory(Directory* directory, Py_ssize_t count) noexcept nogil:
    if count == 0:
        close_directory(directory)
    elif directory.size > <word>(5 * count + 16):
        resize(directory, 2 * count + 4)


cdef Scratch hash_all(Packed ids):
    cdef Scratch hashes = scratch(ids.count)
    cdef Py_ssize_t at
    for at in range(ids.count):
        soft_checkpoint(at)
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
    """Each pass is short, so that many of its cache misses overlap."""
    cdef Py_ssize_t at
    for at in range(count):
        soft_checkpoint(at)
        hashes[at] = hash_bytes(nth_id(data, ends, at))
    for at in range(count):
        soft_checkpoint(at)
        prefetch_home(&directory, hashes[ahead_mid(at, count)])
        records[at] = probe_first_slots(&directory, hashes[at])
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
