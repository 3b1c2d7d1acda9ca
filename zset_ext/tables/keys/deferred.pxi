# Erasing the old entries of single writes a few at a time, so that their cache misses overlap.
#
# An entry whose erase is deferred has left the directory but is still in the list. Only calls that
# go by the directory see a table in that state: any call that needs ORDER flushes the erases first.
# A removed id keeps its slot until then too, under a wrong tag so that no search finds it.

cdef enum:
    MOST_DEFERRED = 16

cdef struct Deferred:
    word entries[MOST_DEFERRED][2]
    word hashes[MOST_DEFERRED]
    bint has_slot[MOST_DEFERRED]


cdef inline word* slot_of(const Directory* directory, word record, word hash) noexcept:
    """The slot of a record, or an empty one if it is absent. Unlike `look_up`, it reads no id."""
    cdef word* slot = home_of(directory, hash)
    while payload_of(slot[0]) != record and slot[0] != EMPTY_SLOT:
        slot = next_slot(directory, slot)
    return slot


cdef inline void erase_record(List* items, Record* record) noexcept:
    cdef word entry[2]
    entry_for(record, entry)
    erase_key(items, entry)
    add_reference(items, <word>record, -1)


cdef inline void defer_erase(KeyTable table, Record* record, word hash, word* slot) noexcept:
    """`slot` is the record's in the directory, or NULL if a new record has taken that."""
    cdef bint worth_it = table.items.size > SMALL_LIST and table._defers_erases()
    if worth_it and table.deferred == NULL:
        table.deferred = <Deferred*>malloc(sizeof(Deferred))
    if not worth_it or table.deferred == NULL:
        if slot != NULL:
            vacate_record(&table.directory, slot)
        flush_erases(table)
        erase_record(&table.items, record)
        return
    entry_for(record, table.deferred.entries[table.items.unerased])
    table.deferred.hashes[table.items.unerased] = hash
    table.deferred.has_slot[table.items.unerased] = slot != NULL
    if slot != NULL:
        slot[0] ^= SIGN
    table.items.unerased += 1
    if table.items.unerased == MOST_DEFERRED:
        flush_erases(table)


cdef inline void flush_erases_of(KeyTable table, word hash) noexcept:
    """Before an id is stored again: a list cannot hold the same key twice."""
    cdef int at
    cdef bint found = False
    for at in range(table.items.unerased):
        found |= table.deferred.hashes[at] == hash
    if found:
        flush_erases(table)


cdef void flush_erases(KeyTable table) noexcept:
    cdef List* items = &table.items
    cdef uint32_t reshapes = items.reshapes
    cdef Path paths[MOST_DEFERRED]
    cdef const word* entry
    cdef int level, at, count = table.items.unerased
    if count == 0:
        return
    for at in range(count):
        paths[at].block[items.root.level] = items.root
    for level in range(items.root.level, 0, -1):
        for at in range(count):
            step_down(items, table.deferred.entries[at], paths + at, level, 2)
    for at in range(count):
        entry = table.deferred.entries[at]
        if table.deferred.has_slot[at]:
            vacate_record(&table.directory,
                          slot_of(&table.directory, entry[ID], table.deferred.hashes[at]))
        if items.reshapes == reshapes:
            paths[at].slot[0] = find_slot(items.order, paths[at].block[0], entry, False)
        else:
            seek(items, entry, paths + at)
        erase(items, paths + at, 1)
        add_reference(items, entry[ID], -1)
    table.items.unerased = 0
