# A hash table of names that may be str, bytes or int, mixed freely. Its owner's lock guards it.
#
# A name is packed as a byte for its kind and then its contents, and is the id of a record. The
# record's value is space for the owner: a uint32 (`mark_of`), then an aligned struct (`note_of`).

cdef enum:
    QUICK_REHASH = 32768  # So many names can be rehashed in a few milliseconds.

cdef char[256] BLANK_NOTE


cdef inline int put_name(Packed out, object name, str role, Py_ssize_t row) except -1:
    cdef IdKind kind = kind_of_id(name)
    cdef Bytes view
    if kind == UNDECIDED:
        refuse_own_equality(name, role, row)
        raise TypeError(f"{role}{at_row(row)}: expected str, bytes or int, not {type_name(name)}")
    out.put(kind)
    if kind == INT_IDS:
        return put_int(out, name if type(name) is int else int(name))
    _owner = view_bytes(name, &view)
    return out.put_bytes(view)


cdef inline Packed packed_name(object name, str role):
    cdef Packed out = new_packed()
    put_name(out, name, role, -1)
    return out


cdef Packed packed_names(list names, str role):
    cdef Packed out = packed_batch(len(names))
    for name in names:
        checkpoint(out.count)
        put_name(out, name, role, -1)
        out.end_item()
    return out


cdef Packed packed_id(object id):
    """A plain id as a name, for a registry that has ids of one kind."""
    return packed_name(id if type(id) is int else stored_id(kind_of_plain(id), id), "id")


cdef inline object name_in(const Record* record):
    cdef Bytes name = id_in(record)
    if name.data[0] == INT_IDS:
        return read_int(<const unsigned char*>name.data + 1, name.size - 1)
    return text_of(name.data + 1, name.size - 1, name.data[0] == STR_IDS)


cdef Record* intern(Registry* registry, Bytes name, word hash, size_t note_size) except NULL:
    """The record of a name. A new one has a mark and a note of zeros."""
    if NOTE_OFFSET + note_size > sizeof(BLANK_NOTE):
        raise ValueError("a note is too large")
    make_directory_room(&registry.directory, registry.count, 1)
    cdef word* slot = look_up(&registry.directory, name, hash)
    cdef Record* record = record_in(slot[0])
    if record == NULL:
        record = new_record(&registry.records,
                            Bytes(&BLANK_NOTE[0], NOTE_OFFSET - RECORD_HEADER + note_size), name)
        occupy(&registry.directory, slot, <word>record, hash)
        registry.count += 1
    return record


cdef void remove_name(Registry* registry, Record* record) noexcept:
    """Forget a name, and free its record."""
    cdef Bytes name = id_in(record)
    vacate_record(&registry.directory, look_up(&registry.directory, name, hash_bytes(name)))
    registry.count -= 1
    free_record(&registry.records, record)
    # A large directory shrinks only once it outweighs its records, as that is a long pause.
    if registry.count < QUICK_REHASH or registry.directory.size > <word>(64 * registry.count):
        shrink_directory(&registry.directory, registry.count)


cdef void close_registry(Registry* registry) noexcept:
    cdef word at
    for at in range(registry.directory.size):
        soft_checkpoint(at)
        if registry.directory.slots[at] != EMPTY_SLOT:
            free_record(&registry.records, record_in(registry.directory.slots[at]))
    close_directory(&registry.directory)
    registry.count = 0


cdef inline size_t registry_bytes(const Registry* registry) noexcept nogil:
    return registry.records.bytes + 8 * registry.directory.size
