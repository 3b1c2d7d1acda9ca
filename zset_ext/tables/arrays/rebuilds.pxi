# Replacing an ArrayTable's list by a new one: for a large change, or once small ones call for it.


cdef int rebuild(ArrayTable table, Batch batch, IdSet gone, IdRange extent) except -1:
    """Replace the list by one of the batch and the entries that keep_others keeps."""
    cdef bint removing = batch.rows.count == 0
    keep_others(&table.items, batch, NULL if gone is None else &gone.ids, extent)
    if not removing or batch.rows.count < table.items.size:
        replace_list(table, batch)
        table.version += 1
        close_ids(&table.by_id)
    return 0


cdef int replace_list(ArrayTable table, Batch batch) except -1:
    """This may free the batch's rows."""
    cdef List built
    cdef Frame frame
    if table.frame != NULL:
        frame = table.frame[0]
    try:
        table._refit(batch)
        built = built_list(&table.items, batch)
    except BaseException:
        if table.frame != NULL:
            table.frame[0] = frame
        raise
    free_blocks(&table.items)
    table.items, table.ties, table.fitted_size = built, 0, built.size
    return 0


cdef int after_change(ArrayTable table, Py_ssize_t stored) except -1:
    """Give back memory, and rebuild if enough changes have called for it.

    A poor grid only slows writes. So a table of steady size that is too large to rebuild unnoticed
    keeps its grid until a batch of some size is stored.
    """
    cdef Py_ssize_t size = table.items.size
    shrink(&table.items)
    if table.by_id.size > <word>(3 * size + 64):
        close_ids(&table.by_id)
    try:
        if table.names is not None and (len(table.names.names) > size + size // 2 + 16
                                        or table.names.last_number >> 62 > 0):
            renew(table, True)
        elif table.frame != NULL and table.ties > size // 2 + 16 and (
                size <= STRETCH or stored > 16 * BRIEF or 2 * size > 3 * table.fitted_size):
            renew(table, False)
    except MemoryError:
        table.ties = 0  # The change itself is made, and the table is sound as it is.
    return 0


cdef int renew(ArrayTable table, bint renumber) except -1:
    """Build the same entries anew, on a fresh grid; with only the names in use if `renumber`."""
    cdef Batch batch = all_entries(&table.items, True)
    cdef Names old = table.names, new = old
    cdef cnp.ndarray numbers, order
    cdef Py_ssize_t at
    if renumber:
        new, numbers = Names(), table._numbers_at(0, batch.rows.count)
        order = old.oldest_first(numbers)
        new.number_all(list_of(old.name_all(taken_rows(numbers, order))), True)
        for at in range(batch.rows.count):
            soft_checkpoint(at)
            batch.row(words_of(order)[at])[ID] = at
    table._use_names(new)
    try:
        replace_list(table, batch)
    except BaseException:
        table._use_names(old)
        raise
    if renumber:
        close_ids(&table.by_id)
    return 0
