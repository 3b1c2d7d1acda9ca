# Writing to a KeyTable, under its lock. Each change is whole, or raises with nothing changed.


cdef void after_key_change(KeyTable table) noexcept:
    """After a change: give back memory."""
    table.version += 1
    shrink(&table.items)
    if table.items.unerased == 0:
        shrink_directory(&table.directory, table.items.size)


cdef int put_record(KeyTable table, Bytes value, Bytes id) except -1:
    cdef word hash = hash_bytes(id)
    cdef word entry[2]
    cdef Path path
    flush_erases_of(table, hash)
    if not has_room_for(&table.directory, 1):
        flush_erases(table)  # Resizing would give removed ids their tags back.
        make_directory_room(&table.directory, table.items.size, 1)
    prefetch(home_of(&table.directory, hash))  # It arrives during the seek.
    cdef Record* record = new_record(&table.items.keys, value, id)
    entry_for(record, entry)
    seek(&table.items, entry, &path)
    cdef word* slot = look_up(&table.directory, id, hash)
    cdef Record* old = record_in(slot[0])
    if old != NULL and has_value(old, value):
        free_record(&table.items.keys, record)
        return 0
    if not insert(&table.items, entry, &path):
        free_record(&table.items.keys, record)
        raise MemoryError
    add_reference(&table.items, <word>record, 1)
    occupy(&table.directory, slot, <word>record, hash)
    if old != NULL:
        defer_erase(table, old, hash, NULL)
    after_key_change(table)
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
            soft_checkpoint(at)
            changes[at].slot[0] = changes[at].was
            add_reference(items, <word>changes[at].record, -1)
        table.directory.used = used
        raise
    for at in range(count):
        soft_checkpoint(at)
        prefetch_write(or_zeros(record_in(changes[ahead_near(at, count)].was)))
        old = record_in(changes[at].was)
        if old != NULL and large:
            add_reference(items, <word>old, -1)
        elif old != NULL:
            erase_record(items, old)
    after_key_change(table)
    return 0


cdef Py_ssize_t count_absent(KeyTable table, Packed ids, const word* hashes) noexcept:
    cdef Py_ssize_t at, absent_ids = ids.count
    if table.items.size == 0:
        return absent_ids
    for at in range(ids.count):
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
            checkpoint(at)
            look_ahead(&table.directory, hashes, at, values.count, -1)
            slot = look_up(&table.directory, ids.item(at), hashes[at])
            record = record_in(slot[0])
            if record.references & MET if record != NULL else existing_only:
                continue
            changes[met] = Change(slot, slot[0], NULL)
            if record == NULL or not has_value(record, values.item(at)):
                record = changes[met].record = new_record(&table.items.keys, values.item(at),
                                                          ids.item(at))
                add_reference(&table.items, <word>record, 1)
                occupy(&table.directory, slot, <word>record, hashes[at])
            record.references |= MET
            met += 1
    finally:
        for at in range(met):
            soft_checkpoint(at)
            if changes[at].record == NULL:
                record_in(changes[at].was).references &= ~MET
            else:
                changes[at].record.references &= ~MET
                changes[count[0]] = changes[at]
                count[0] += 1
    return 0


cdef Batch new_entries(const Change* changes, Py_ssize_t count):
    cdef Batch batch = new_batch(count, 2)
    cdef Py_ssize_t at
    for at in range(count):
        soft_checkpoint(at)
        prefetch(changes[ahead_near(at, count)].record)
        entry_for(changes[at].record, batch.row(at))
    return batch


cdef Batch directory_entries(const Directory* directory):
    cdef Batch batch = new_batch(directory.used, 2)
    cdef word at
    batch.rows.count = 0
    for at in range(directory.size):
        soft_checkpoint(at)
        prefetch(or_zeros(record_in(directory.slots[ahead_mid(at, directory.size)])))
        if record_in(directory.slots[at]) != NULL:
            entry_for(record_in(directory.slots[at]), batch.row(batch.rows.count))
            batch.rows.count += 1
    return batch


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
    count_up(entries.permutation, count, 1, 0)
    try:
        while made < count:
            checkpoint(made)
            source = next_record(records.words, made, count)
            record = new_record(&table.items.keys, value_in(source), id_in(source))
            add_reference(&table.items, <word>record, 1)
            entry_for(record, entries.data + 2 * made)
            hashes[made] = hash_bytes(id_in(record))
            made += 1
        if not load(&table.items, &entries):
            raise MemoryError
    except BaseException:
        for at in range(made):
            soft_checkpoint(at)
            add_reference(&table.items, entries.data[2 * at + ID], -1)
        raise
    reference_separators(&table.items, 1)
    for at in range(count):
        soft_checkpoint(at)
        prefetch_write(home_of(&table.directory, hashes[ahead_mid(at, count)]))
        occupy(&table.directory, empty_slot(&table.directory, hashes[at]),
               entries.data[2 * at + ID], hashes[at])
    return 0


cdef Py_ssize_t forget_records(KeyTable table, word* records, Py_ssize_t count) noexcept:
    """Take records out of the directory. Compacts `records` to those found; returns how many."""
    cdef word hashes[GROUP]
    cdef Py_ssize_t at, stop, start = 0, kept = 0
    cdef word* slot
    while start < count:  # A group at a time, so that its slots are fetched side by side.
        stop = min(start + GROUP, count)
        for at in range(start, stop):
            if next_record(records, at, count) != NULL:
                hashes[at - start] = hash_bytes(id_in(<Record*>records[at]))
                prefetch_home(&table.directory, hashes[at - start])
        for at in range(start, stop):
            if records[at]:
                slot = slot_of(&table.directory, records[at], hashes[at - start])
                if slot[0] != EMPTY_SLOT:
                    vacate_record(&table.directory, slot)
                    records[kept] = records[at]
                    kept += 1
        start = stop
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
        soft_checkpoint(at)
        if reloaded:
            add_reference(&table.items, <word>next_record(records.words, at, count), -1)
        else:
            erase_record(&table.items, <Record*>records.words[at])
    if count:
        after_key_change(table)
    return count


cdef Py_ssize_t remove_window(KeyTable table, Window window) except -1:
    cdef Scratch records = table._records_at(window)
    cdef Py_ssize_t at
    forget_records(table, records.words, window.count)
    erase_ranks(&table.items, window.start, window.count)
    for at in range(window.count):
        add_reference(&table.items, <word>next_record(records.words, at, window.count), -1)
    if window.count:
        after_key_change(table)
    return window.count
