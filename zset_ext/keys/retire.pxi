# Erasing the old entries of single writes a few at a time, so that their waits for memory overlap.
#
# A retired record has left the directory but is still in the list. Only calls that go by the
# directory see a table in that state: `lock` settles it for all others. One table at a time has
# retired records, and the GIL guards them.

cdef enum:
    RETIRED = 16

cdef word retired[RETIRED][2]
cdef word retired_hashes[RETIRED]
cdef int retired_count = 0


cdef inline void retire(KeyTable table, Record* record, word hash) noexcept:
    global unsettled, retired_count
    if not table.retires or table.items.size <= SMALL_LIST:
        erase_record(&table.items, record)
        return
    if unsettled != <void*>table:
        erase_retired()
        unsettled = <void*>table
    entry_for(record, retired[retired_count])
    retired_hashes[retired_count] = hash
    retired_count += 1
    if retired_count == RETIRED:
        erase_retired()


cdef inline void erase_retired_id(word hash) noexcept:
    """Before an id is stored again: a list cannot hold the same key twice."""
    cdef int at
    cdef bint found = False
    for at in range(retired_count):
        found |= retired_hashes[at] == hash
    if found:
        erase_retired()


cdef void erase_retired() noexcept:
    global unsettled, retired_count
    if unsettled == NULL:
        return
    cdef List* items = &(<KeyTable>unsettled).items
    cdef uint32_t reshapes = items.reshapes
    cdef Path paths[RETIRED]
    cdef int level, at
    for at in range(retired_count):
        paths[at].block[items.root.level] = items.root
    for level in range(items.root.level, 0, -1):
        for at in range(retired_count):
            step_down(items, retired[at], paths + at, level, 2)
    for at in range(retired_count):
        if items.reshapes == reshapes:
            paths[at].slot[0] = find_slot(items.order, paths[at].block[0], retired[at], False)
        else:
            seek(items, retired[at], paths + at)
        erase(items, paths + at, 1)
        hold_record(items, retired[at][ID], -1)
    unsettled, retired_count = NULL, 0


settle = erase_retired
