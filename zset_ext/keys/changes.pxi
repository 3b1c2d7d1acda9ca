# Writing to a KeyTable, under its lock. Each change is whole, or raises with nothing changed.


cdef inline void erase_record(List* items, Record* record) noexcept:
    cdef word entry[2]
    entry_for(record, entry)
    erase_key(items, entry)
    hold_record(items, <word>record, -1)


cdef inline int insert_record(List* items, Record* record, Path* path) except -1:
    """Insert a record where `seek` found room for it."""
    cdef word entry[2]
    entry_for(record, entry)
    if not insert(items, entry, path):
        raise MemoryError
    return 0


cdef inline void seek_record(const List* items, const Record* record, Path* path) noexcept nogil:
    cdef word entry[2]
    entry_for(record, entry)
    seek(items, entry, path)


cdef inline bint has_value(const Record* record, Bytes value) noexcept nogil:
    return same_bytes(value, value_in(record))


cdef void tidy_keys(KeyTable table) noexcept:
    """After a change: give back memory."""
    table.version += 1
    shrink(&table.items)
    shrink_directory(&table.directory, table.items.size)


cdef int put_record(KeyTable table, Bytes value, Bytes id) except -1:
    cdef word hash = hash_bytes(id)
    cdef Path path
    erase_retired_id(hash)
    make_directory_room(&table.directory, table.items.size, 1)
    prefetch(home_of(&table.directory, hash))  # It arrives during the seek.
    cdef Record* record = new_record(value, id)
    seek_record(&table.items, record, &path)
    cdef word* slot = look_up(&table.directory, id, hash)
    cdef Record* old = record_in(slot[0])
    if old != NULL and has_value(old, value):
        free_record(record)
        return 0
    try:
        insert_record(&table.items, record, &path)
    except MemoryError:
        free_record(record)
        raise
    hold_record(&table.items, <word>record, 1)
    occupy(&table.directory, slot, record, hash)
    if old != NULL:
        retire(table, old, hash)
    tidy_keys(table)
    return 0


cdef struct Change:
    word* slot
    word was
    Record* record  # NULL where the id keeps its value.


cdef int put_records(KeyTable table, Packed values, Packed ids, bint existing_only) except -1:
    """Store a batch. The directory changes first, and is put back if the list cannot follow."""
    cdef List* items = &table.items
    cdef Py_ssize_t at, count = 0
    cdef Scratch hashes = hash_all(ids), log = scratch(3 * values.count)
    cdef Change* changes = <Change*>log.words
    cdef bint large = is_large(values.count, items.size)
    cdef Record* old
    if not existing_only and not has_room_for(&table.directory, values.count):
        make_directory_room(&table.directory, items.size, count_absent(table, ids, hashes.words))
    cdef word used = table.directory.used
    try:
        redirect(table, values, ids, hashes.words, existing_only, changes, &count)
        if count == 0:
            return 0
        if items.size == 0:
            reload_records(items, new_entries(changes, count), True)
        elif large:
            reload_records(items, directory_entries(&table.directory), True)
        else:
            insert_records(items, new_entries(changes, count))
    except BaseException:
        for at in range(count):
            changes[at].slot[0] = changes[at].was
            hold_record(items, <word>changes[at].record, -1)
        table.directory.used = used
        raise
    for at in range(count):
        prefetch_write(or_nowhere(record_in(changes[min(at + 16, count - 1)].was)))
        old = record_in(changes[at].was)
        if old != NULL and large:
            hold_record(items, <word>old, -1)
        elif old != NULL:
            erase_record(items, old)
    tidy_keys(table)
    return 0


cdef Py_ssize_t count_absent(KeyTable table, Packed ids, const word* hashes) noexcept:
    cdef Py_ssize_t at, absent_ids = ids.count
    for at in range(ids.count if table.items.size else 0):
        look_ahead(&table.directory, hashes, at, ids.count, 1)
        absent_ids -= record_in(look_up(&table.directory, ids.item(at), hashes[at])[0]) != NULL
    return absent_ids


cdef int redirect(KeyTable table, Packed values, Packed ids, const word* hashes, bint existing_only,
                  Change* changes, Py_ssize_t* count) except -1:
    """Point the directory at new records, and log that in `changes`, even if this then raises."""
    cdef Py_ssize_t at, met = 0
    cdef word* slot
    cdef Record* record
    try:
        for at in range(values.count - 1, -1, -1):  # The last of a repeated id wins.
            look_ahead(&table.directory, hashes, at, values.count, -1)
            slot = look_up(&table.directory, ids.item(at), hashes[at])
            record = record_in(slot[0])
            if record.holders & MET if record != NULL else existing_only:
                continue
            changes[met] = Change(slot, slot[0], NULL)
            if record == NULL or not has_value(record, values.item(at)):
                record = changes[met].record = new_record(values.item(at), ids.item(at))
                hold_record(&table.items, <word>record, 1)
                occupy(&table.directory, slot, record, hashes[at])
            record.holders |= MET
            met += 1
    finally:
        for at in range(met):
            if changes[at].record == NULL:
                record_in(changes[at].was).holders &= ~MET
            else:
                changes[at].record.holders &= ~MET
                changes[count[0]] = changes[at]
                count[0] += 1
    return 0


cdef Batch new_entries(const Change* changes, Py_ssize_t count):
    cdef Batch batch = new_batch(count, 2)
    cdef Py_ssize_t at
    for at in range(count):
        prefetch(changes[min(at + 16, count - 1)].record)
        entry_for(changes[at].record, batch.row(at))
    return batch


cdef Batch directory_entries(const Directory* directory):
    cdef Batch batch = new_batch(directory.used, 2)
    cdef word at
    batch.rows.count = 0
    for at in range(directory.size):
        prefetch(or_nowhere(record_in(directory.slots[min(at + 32, directory.size - 1)])))
        if record_in(directory.slots[at]) != NULL:
            entry_for(record_in(directory.slots[at]), batch.row(batch.rows.count))
            batch.rows.count += 1
    return batch


cdef int reload_records(List* items, Batch entries, bint interruptible) except -1:
    """Replace a list's blocks by those of `entries`. What holds each record is unchanged."""
    cdef List built = sorted_list(items, entries, interruptible)
    hold_separators(items, -1)
    free_blocks(items)
    built.key_bytes = items.key_bytes
    items[0] = built
    hold_separators(items, 1)
    return 0


cdef int copy_records(KeyTable table, Scratch records, Py_ssize_t count) except -1:
    """Fill an empty table with copies of records that are in order. `records` is overwritten."""
    if count == 0:
        return 0
    cdef Scratch memory = scratch(3 * count)
    cdef Rows entries = Rows(memory.words, count, 2, memory.words + 2 * count, ~(<word>0))
    cdef word* hashes = records.words
    cdef Py_ssize_t at, made = 0
    cdef const Record* source
    cdef Record* record
    make_directory_room(&table.directory, 0, count)
    count_up(entries.picks, count, 1, 0)
    try:
        while made < count:
            source = next_record(records.words, made, count)
            record = new_record(value_in(source), id_in(source))
            hold_record(&table.items, <word>record, 1)
            entry_for(record, entries.data + 2 * made)
            hashes[made] = hash_bytes(id_in(record))
            made += 1
        if not load(&table.items, &entries):
            raise MemoryError
    except BaseException:
        for at in range(made):
            hold_record(&table.items, entries.data[2 * at + ID], -1)
        raise
    hold_separators(&table.items, 1)
    for at in range(count):
        prefetch_write(home_of(&table.directory, hashes[min(at + 24, count - 1)]))
        occupy(&table.directory, empty_slot(&table.directory, hashes[at]),
               <Record*>entries.data[2 * at + ID], hashes[at])
    return 0


cdef int insert_records(List* items, Batch entries) except -1:
    cdef Py_ssize_t done = 0
    cdef Path path
    entries.sort(items.order, False)
    try:
        while done < entries.rows.count:
            if done % SIGNAL_ROWS == SIGNAL_ROWS - 1:
                PyErr_CheckSignals()
            seek(items, picked(&entries.rows, done), &path)
            if not insert(items, picked(&entries.rows, done), &path):
                raise MemoryError
            done += 1
    except BaseException:
        while done:
            done -= 1
            erase_key(items, picked(&entries.rows, done))
        raise
    return 0


cdef Py_ssize_t forget_records(KeyTable table, word* records, Py_ssize_t count) noexcept:
    """Take records out of the directory. Keeps those that were there, and returns how many."""
    cdef Py_ssize_t at, kept = 0
    cdef word* slot
    cdef Bytes id
    for at in range(count):
        if next_record(records, at, count) != NULL:
            if at + 8 < count and records[at + 8]:
                prefetch(home_of(&table.directory, hash_bytes(id_in(<Record*>records[at + 8]))))
            id = id_in(<Record*>records[at])
            slot = look_up(&table.directory, id, hash_bytes(id))
            if record_in(slot[0]) != NULL:
                vacate(&table.directory, slot)
                records[kept] = records[at]
                kept += 1
    return kept


cdef Py_ssize_t remove_records(KeyTable table, Scratch records, Py_ssize_t count) except -1:
    """Remove records, some of which may be NULL or repeated, and return how many went."""
    cdef Py_ssize_t at
    cdef bint reloaded = False
    count = forget_records(table, records.words, count)
    if is_large(count, table.items.size):
        try:
            reload_records(&table.items, directory_entries(&table.directory), False)
            reloaded = True
        except MemoryError:
            pass  # Erasing them one by one needs no memory.
    for at in range(count):
        if reloaded:
            hold_record(&table.items, <word>next_record(records.words, at, count), -1)
        else:
            erase_record(&table.items, <Record*>records.words[at])
    if count:
        tidy_keys(table)
    return count


cdef Py_ssize_t remove_window(KeyTable table, Window window) except -1:
    cdef Scratch records = table._records_at(window)
    cdef Py_ssize_t at
    forget_records(table, records.words, window.count)
    erase_ranks(&table.items, window.start, window.count)
    for at in range(window.count):
        hold_record(&table.items, <word>next_record(records.words, at, window.count), -1)
    if window.count:
        tidy_keys(table)
    return window.count
