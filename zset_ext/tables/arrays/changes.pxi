# Writing to an ArrayTable, under its lock. Each change is whole, or raises with nothing changed.


cdef int store(ArrayTable table, Batch batch, object ids, bint existing_only) except -1:
    """Store a staged batch under fitted ids, one plain id or, for None, the next free ids."""
    cdef Names names = table.names
    cdef Py_ssize_t named = 0 if names is None else len(names.names)
    cdef IdKind kind = INT_IDS
    cdef Py_ssize_t count = batch.rows.count
    cdef int64_t greatest
    given_ids = ids
    if ids is None and table.id_kind > INT_IDS:
        ids = table._fresh_ids(count)
    if ids is None:
        require_fresh_ids(table.id_kind, table.next_id, count, table)
    elif type(ids) is list or type(ids) is ndarray:
        kind = kind_of_batch(ids)
    else:
        kind = kind_with(table.id_kind, ids, table, False)
        ids = stored_id(kind, ids)
    if existing_only and table.items.size == 0:
        return 0
    if unlikely(table._admit(batch)):
        return store_widened(table, batch, given_ids, existing_only)
    if table.attributes is not None:
        admit_attributes(table, batch)
    if names is not None:
        reclaim_places(table, batch.rows.count)
    try:
        if stored_kind(kind) == STR_IDS and names is None:
            table._use_names(Names())
        if ids is None:
            greatest = store_fresh(table, batch)
        elif type(ids) is int or type(ids) is str:
            greatest = <int64_t>ids if type(ids) is int else table.names.intern(
                ids, hash_name(<PyObject*>ids))
            store_one(table, &batch.rows, greatest)
        else:
            numbers = table._numbers(ids, not existing_only)
            table._use_names(table.names)  # They may be in another list now.
            greatest = store_numbered(table, batch, words_of(numbers), existing_only)
    except BaseException:
        if names is not None:
            names.forget_since(named)
        table._use_names(names)
        raise
    table._codec.accept(batch)
    if table.attributes is not None:
        accept_attributes(batch)
    table.id_kind = kind
    if stored_kind(kind) == INT_IDS:
        table._saw_id(greatest)
    after_change(table, count)
    return 0


cdef int store_widened(ArrayTable table, Batch batch, object ids, bint existing_only) except -1:
    """`store`, in a copy of the list on the batch's wider scale. A failure keeps the old list."""
    cdef NumberCodec codec = <NumberCodec>table._codec
    cdef Scale narrow = codec.scale, wider = <Scale>batch.note
    cdef Batch entries = all_entries(&table.items, False)
    cdef List unwanted = table.items
    try:
        codec.rescale(entries, narrow, wider)
    except ValueError:
        raise ValueError(f"{wider.refusal} (the index cannot widen to {wider.name}, which would "
                         "not hold all of its existing values exactly)") from None
    table.items = built_list(&table.items, entries)
    close_ids(&table.by_id)
    codec.use_scale(wider)
    try:
        store(table, batch, ids, existing_only)
        table.version += 1
    except BaseException:
        table.items, unwanted = unwanted, table.items
        close_ids(&table.by_id)
        codec.use_scale(narrow)
        raise
    finally:
        free_blocks(&unwanted)
    return 0


cdef int reclaim_places(ArrayTable table, Py_ssize_t wanted) except -1:
    """Free the places of some removed names, so that a steady size needs no renumbering."""
    cdef Names names = table.names
    cdef Py_ssize_t step, size = table.items.size, places = len(names.names)
    for step in range(64 * wanted + 4096):
        if len(names.free_places) >= wanted or is_large(wanted, size) or (
                places - len(names.free_places) <= size + size // 16):
            break
        checkpoint(step)
        table._index_ids()
        names.cursor = (names.cursor + 1) % places
        if names.name(names.cursor) != <PyObject*>None and (
                find_id(&table.by_id, names.number_at(names.cursor)) == NULL):
            names.free_place(names.cursor)
    return 0


cdef inline int make_room_for_ids(ArrayTable table, Py_ssize_t extra, IdRange ids) except -1:
    ids = table._slot_range(ids)
    if not make_id_room(&table.by_id, extra, ids.least, ids.greatest):
        raise MemoryError
    return 0


cdef int store_one(ArrayTable table, Rows* new, int64_t id) except -1:
    """Each step prefetches and then turns to other work, so that the cache misses overlap."""
    cdef List* items = &table.items
    cdef word old[MAX_WIDTH + MAX_AXES]
    cdef Path new_path, old_path
    cdef uint32_t reshapes = items.reshapes
    table._index_ids()
    new.data[ID] = id
    table._derive(new)
    descend(items, new.data, &new_path, True)
    cdef const word* given = find_id(&table.by_id, id)
    if given == NULL:
        if table.attributes is not None:
            refuse_new_id(table, id, attribute_columns(items.order))
        make_room_for_ids(table, 1, IdRange(id, id, True))
    elif memcmp(given, new.data + table.given, 8 * table.given_count) == 0:
        return 0
    else:
        table._entry_of(given, old)
        descend(items, old, &old_path, False)
        if table.attributes is not None:
            old_path.slot[0] = find_slot(items.order, old_path.block[0], old, False)
            take_cells(&old_path, new.data, attribute_columns(items.order))
    new_path.slot[0] = slot_for_new(items.order, new_path.block[0], new.data)
    # Where links must repeat live entries, only `erase` can see to that.
    if given != NULL and old_path.block[0] == new_path.block[0] and items.order.context == NULL:
        move_in_leaf(items, &new_path, find_slot(items.order, old_path.block[0], old, False),
                     new.data)
        table.ties += ties_with_link(items, &new_path, new.data)
    else:
        if not insert(items, new.data, &new_path):
            raise MemoryError
        table.ties += ties_with_link(items, &new_path, new.data)
        if given != NULL:
            if items.reshapes != reshapes:
                descend(items, old, &old_path, False)
            old_path.slot[0] = find_slot(items.order, old_path.block[0], old, False)
            erase(items, &old_path, 1)
    put_id(&table.by_id, id, new.data + table.given)
    table.version += 1
    return 0


cdef int discard_one(ArrayTable table, const word* given) except -1:
    cdef word old[MAX_WIDTH + MAX_AXES]
    table._entry_of(given, old)
    erase_key(&table.items, old)
    drop_id(&table.by_id, old[ID])
    table.version += 1
    return after_change(table, 0)


cdef int64_t store_fresh(ArrayTable table, Batch batch) except -1:
    cdef IdRange extent = IdRange(table.next_id, table.next_id + batch.rows.count - 1, True)
    attach_ids(batch, NULL, extent.least)
    if table.attributes is not None:
        inherit_attributes(table, batch)
    if is_large(batch.rows.count, table.items.size):
        rebuild(table, batch, None, extent)
    else:
        change_in_place(table, batch, new_batch(0, batch.rows.width), extent)
    return extent.greatest


cdef int64_t store_numbered(ArrayTable table, Batch batch, word* ids,
                            bint existing_only) except? -1:
    """Returns the greatest id stored."""
    cdef Py_ssize_t at, count = batch.rows.count
    cdef IdRange extent = survey_ids(ids, count)
    cdef bint large = is_large(count, table.items.size)
    cdef IdSet replaced = None
    cdef Scratch copy
    cdef bint distinct = extent.rising
    if not (distinct or existing_only or (large and table.items.size) or is_dense(extent, count)):
        distinct = surely_distinct(ids, count)  # Nothing else calls for a set.
    if existing_only or not distinct:
        copy = scratch(count)
        ids = <word*>memcpy(copy.words, ids, 8 * count)
    if existing_only:
        table._index_ids()
        for at in range(count):
            checkpoint(at)
            prefetch_id(&table.by_id, ids[ahead_near(at, count)])
            if find_id(&table.by_id, ids[at]) == NULL:
                ids[at] = no_id()
        extent = survey_ids(ids, count)
        distinct = extent.rising
    # Rising ids with no gap are known by their range; others need a set.
    if not distinct or (large and table.items.size and not is_run(extent, count)):
        replaced = distinct_ids(ids, count, extent)
    attach_ids(batch, ids, 0)
    if replaced is not None and replaced.ids.count < count:
        drop_missing(&batch.rows)
    if table.attributes is not None:
        inherit_attributes(table, batch)
    if large:
        rebuild(table, batch, replaced, extent)
    elif batch.rows.count:
        change_in_place(table, batch, table._entries_of(ids, count), extent)
    return extent.greatest


cdef inline bint is_run(IdRange extent, Py_ssize_t count) noexcept nogil:
    return extent.rising and <word>extent.greatest - <word>extent.least == <word>count - 1


cdef Py_ssize_t discard(ArrayTable table, word* ids, Py_ssize_t count) except -1:
    """Remove ids, which this may overwrite, and return how many were there."""
    cdef IdRange extent = survey_ids(ids, count)
    cdef bint large = is_large(count, table.items.size)
    cdef Py_ssize_t size = table.items.size
    cdef IdSet gone = distinct_ids(ids, count, extent) if large or not extent.rising else None
    cdef Batch nothing = new_batch(0, table.order.width)
    if size == 0:
        return 0
    if large:
        rebuild(table, nothing, gone, extent)
    else:
        change_in_place(table, nothing, table._entries_of(ids, count), extent)
    after_change(table, 0)
    return size - table.items.size


cdef object pop_matches(ArrayTable table, Sweep walk):
    """Remove the entries that a sweep finds, and return their ids."""
    numbers = matching_ids(walk)
    ids = table._public_ids(copy_as(numbers, cnp.NPY_INT64))
    if len(numbers):
        discard(table, words_of(numbers), len(numbers))
    return ids


cdef int discard_ranks(ArrayTable table, Py_ssize_t start, cnp.ndarray ids) except -1:
    """Remove the entries from a rank on, whose ids these are."""
    cdef Py_ssize_t at, count = ids.shape[0]
    erase_ranks(&table.items, start, count)
    if table.by_id.slots != NULL:
        for at in range(count):
            soft_checkpoint(at)
            prefetch_id(&table.by_id, words_of(ids)[ahead_near(at, count)])
            drop_id(&table.by_id, words_of(ids)[at])
    table.version += count > 0
    return after_change(table, 0)


cdef Py_ssize_t apply_batch(ArrayTable table, Batch batch, Py_ssize_t start, Py_ssize_t stop,
                            bint inserting) noexcept:
    """apply_rows, without the GIL if the rows are many."""
    if stop - start <= BRIEF:
        return apply_rows(&table.items, &batch.rows, start, stop, inserting, &table.ties)
    with nogil:
        return apply_rows(&table.items, &batch.rows, start, stop, inserting, &table.ties)


cdef int change_in_place(ArrayTable table, Batch new, Batch old, IdRange extent) except -1:
    """Insert `new` and remove `old`. Ids that both have come in the same order in each."""
    cdef IdTable* by_id = &table.by_id
    cdef Py_ssize_t at, stop, done, shared
    cdef Batch unmoved = None  # The rows that change only attributes.
    if by_id.slots != NULL and new.rows.count > old.rows.count:
        make_room_for_ids(table, new.rows.count - old.rows.count, extent)
    if table.attributes is not None and new.rows.count and given_columns(new):
        unmoved = new_batch(old.rows.count, new.rows.width)
        unmoved.rows.count = 0
    drop_unmoved(table, &new.rows, &old.rows, NULL if unmoved is None else &unmoved.rows)
    if unmoved is not None:
        table._complete(unmoved, True, False)
    table._complete(new, True, False)
    table._complete(old, True, False)
    done = shared = apply_to_branches(&table.items, new, True, &table.ties)
    try:
        if shared:
            check_signals()
        while done < new.rows.count:
            stop = min(done + STRETCH, new.rows.count)
            done = apply_batch(table, new, done, stop, True)
            if done < stop:
                raise MemoryError
            if done > BRIEF:
                check_signals()
    except BaseException:
        apply_batch(table, new, 0, shared, False)
        apply_batch(table, new, shared, done, False)
        raise
    old.workers = new.workers
    apply_batch(table, old, apply_to_branches(&table.items, old, False, &table.ties),
                old.rows.count, False)
    if unmoved is not None:
        write_attributes(&table.items, &unmoved.rows, given_columns(new))
    if new.rows.count == 0:
        for at in range(old.rows.count):
            soft_checkpoint(at)
            drop_id(by_id, old.row(at)[ID])
    elif by_id.slots != NULL:
        for at in range(new.rows.count):
            soft_checkpoint(at)
            prefetch_id(by_id, new.row(ahead_mid(at, new.rows.count))[ID])
            put_id(by_id, new.row(at)[ID], new.row(at) + table.given)
    table.version += new.rows.count + old.rows.count > 0
    return 0


cdef void drop_unmoved(ArrayTable table, Rows* new, Rows* old, Rows* unmoved) noexcept:
    """Leave out ids that keep their value: a list cannot hold the same entry twice.

    Their new rows go to `unmoved`, unless it is NULL.
    """
    cdef word* new_end = new.data
    cdef word* old_end = old.data
    cdef const word* row
    cdef const word* was = old.data
    cdef const word* last = old.data + old.count * old.width
    cdef Py_ssize_t at
    cdef int width = new.width
    if new.count == 0 or old.count == 0:
        return
    for at in range(new.count):
        soft_checkpoint(at)
        row = new.data + at * width
        if was < last and was[ID] == row[ID]:
            was += width
            if memcmp(was - width + table.given, row + table.given, 8 * table.given_count) == 0:
                if unmoved != NULL:
                    copy_words(unmoved.data + postincrement(unmoved.count) * width, row, width)
                continue
            copy_words(old_end, was - width, width)
            old_end += width
        copy_words(new_end, row, width)
        new_end += width
    new.count, old.count = (new_end - new.data) // width, (old_end - old.data) // width
