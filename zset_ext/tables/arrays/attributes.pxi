# The attributes of an ArrayTable's entries: declaring them, and storing them with a batch.
#
# They are in the list alone, and not in the id table. A staged batch of such a table has their
# columns, and its `extra` is a list with a StagedColumn for each attribute that was given.


cdef int declare_attributes(ArrayTable table, list declarations) except -1:
    cdef Order order = table.order
    cdef Attribute attribute
    if table._codec is NO_ARRAY_CODEC or table.attributes is not None or table.version:
        raise RuntimeError("attributes are declared once, as an index is made")
    if len(declarations) > MAX_ATTRIBUTES:
        raise ValueError(f"an index has at most {MAX_ATTRIBUTES} attributes, not "
                         f"{len(declarations)}")
    attributes = tuple([new_attribute(name, dtype, aware, order.width + at)
                        for at, (name, dtype, aware) in enumerate(declarations)])
    if len({attribute.name for attribute in attributes}) < len(attributes):
        raise ValueError("two attributes have the same name")
    for attribute in attributes:
        order.width += 1
        order.boxed += 1
        order.attributes += 1
        order.int_columns |= <unsigned>(not attribute.is_float) << attribute.column
        order.summed |= <unsigned>attribute.is_summed << attribute.column
        order.first_slots = 8
    table.order, table.attributes = order, attributes or None
    return 0


cdef Batch with_attributes(ArrayTable table, Batch narrow, object given):
    """A staged batch, with room for the table's attributes and with those that are given."""
    cdef Py_ssize_t row, count = narrow.rows.count
    columns = [] if given is None else stage_columns(table.attributes, given, count)
    if table.attributes is None:
        return narrow
    cdef Batch batch = new_batch(narrow.capacity, table.order.width)
    for row in range(count):
        checkpoint(row)
        copy_words(batch.row(row), narrow.row(row), narrow.rows.width)
    batch.rows.count, batch.note, batch.extra = count, narrow.note, columns
    batch.numbered, batch.workers = narrow.numbered, narrow.workers
    return batch


cdef unsigned given_columns(Batch batch) noexcept:
    cdef unsigned columns = 0
    for staged in <list>batch.extra:
        columns |= 1u << (<StagedColumn>staged).attribute.column
    return columns


cdef int admit_attributes(ArrayTable table, Batch batch) except -1:
    cdef StagedColumn staged
    for staged in <list>batch.extra:
        if staged.labels is not None:
            free_labels(&table.items, staged.attribute)
        staged.admit(batch.rows)
    return 0


cdef void accept_attributes(Batch batch) noexcept:
    for staged in <list>batch.extra:
        (<StagedColumn>staged).accept()


cdef int free_labels(const List* items, Attribute attribute) except -1:
    """Forget the labels that no entry has, once enough may have gathered to pay for the search."""
    cdef const Block* leaf = first_block(items, 0)
    cdef Py_ssize_t code, leaves = 0, count = len(attribute.labels)
    cdef int slot
    if len(attribute.codes) <= 2 * min(attribute.labels_in_use, items.size) + items.size // 16 + 64:
        return 0
    cdef Scratch memory = scratch(count // 8 + 1)
    cdef char* used = <char*>memset(memory.words, 0, count)
    while leaf != NULL:
        leaves += 1
        checkpoint(leaves)
        for slot in range(leaf.count):
            used[column(leaf, attribute.column)[slot]] = True
        leaf = leaf.next
    for code in range(count):
        checkpoint(code)
        if not used[code] and attribute.labels[code] is not None:
            attribute.free_codes.append(code)
            del attribute.codes[attribute.labels[code]]
            attribute.labels[code] = None
    attribute.labels_in_use = len(attribute.codes)
    return 0


cdef int refuse_new_id(ArrayTable table, int64_t number, unsigned lacking) except -1:
    cdef Attribute attribute
    id = table._public_ids(np.array([number], np.int64)).item()
    names = [repr(attribute.name) for attribute in table.attributes
             if lacking >> attribute.column & 1]
    raise ValueError(f"the id {id!r} is new, so it needs every attribute, and lacks "
                     f"{', '.join(names)}: give add() them all in attributes=")


cdef int fetch_attributes(ArrayTable table, Batch entries, unsigned columns) except -1:
    """Complete some entries from `_entries_of`, with some of their attributes."""
    table._complete(entries, columns != 0, False)
    if columns:
        read_attributes(&table.items, &entries.rows, columns)
    return 0


cdef int inherit_attributes(ArrayTable table, Batch batch) except -1:
    """Give a batch, which has its ids, the attributes that it leaves as they are."""
    cdef unsigned left, lacking = attribute_columns(&table.order) & ~given_columns(batch)
    cdef Py_ssize_t row
    if not lacking:
        return 0
    ids = columns_of(batch, ID, 1)
    cdef Batch old = table._entries_of(words_of(ids), batch.rows.count)
    for row in range(batch.rows.count if old.rows.count < batch.rows.count else 0):
        checkpoint(row)
        if row == old.rows.count or old.row(row)[ID] != batch.row(row)[ID]:
            refuse_new_id(table, batch.row(row)[ID], lacking)
    fetch_attributes(table, old, lacking)
    for row in range(batch.rows.count):
        checkpoint(row)
        left = lacking
        while left:
            batch.row(row)[low_bit(left)] = old.row(row)[low_bit(left)]
            left &= left - 1
    return 0


cdef int set_attributes(ArrayTable table, Batch batch, object ids) except -1:
    """Overwrite attributes in place. The batch has a row for each id, and only its `extra` set."""
    cdef Py_ssize_t row, count = batch.rows.count
    cdef cnp.ndarray numbers = table._numbers(ids, False)
    if table.items.size:
        table._index_ids()
    cdef cnp.ndarray given = table._given_of(numbers, ids)
    cdef IdRange extent = survey_ids(words_of(numbers), count)
    admit_attributes(table, batch)
    if not extent.rising:
        distinct_ids(words_of(numbers), count, extent)
    for row in range(count):
        checkpoint(row)
        batch.row(row)[ID] = words_of(numbers)[row]
        copy_words(batch.row(row) + table.given, words_of(given) + row * table.given_count,
                   table.given_count)
    if not extent.rising:
        drop_missing(&batch.rows)
    table._complete(batch, True, False)
    write_attributes(&table.items, &batch.rows, given_columns(batch))
    accept_attributes(batch)
    return 0


cdef object attribute_of_ids(ArrayTable table, Attribute attribute, object ids):
    cdef cnp.ndarray numbers = table._numbers(ids, False)
    cdef Batch entries = table._entries_of(words_of(numbers), len(numbers))
    if entries.rows.count < len(numbers):
        table._given_of(numbers, ids)  # It names the absent id.
    fetch_attributes(table, entries, 1u << attribute.column)
    return attribute.values(columns_of(entries, attribute.column, 1).ravel())


cdef object attribute_in_order(ArrayTable table, Attribute attribute, cnp.ndarray ranks):
    """An attribute of every entry: by rank, or in the order of `ranks` if that is not None."""
    cdef cnp.ndarray cells = new_vector(table.items.size, cnp.NPY_UINT64)
    read_column(&table.items, 0, table.items.size, attribute.column, words_of(cells), 1)
    return attribute.values(cells if ranks is None else taken_rows(cells, ranks))


cdef size_t label_bytes(tuple attributes) except? 0:
    cdef Attribute attribute
    cdef size_t size = 0
    cdef Py_ssize_t code
    for attribute in attributes or ():
        if attribute.codec is None:
            size += sys.getsizeof(attribute.codes) + sys.getsizeof(attribute.labels)
            for code in range(len(attribute.labels)):
                checkpoint(code)
                size += sys.getsizeof(attribute.labels[code])
    return size


cdef int check_labels(ArrayTable table) except -1:
    cdef Attribute attribute
    for attribute in table.attributes or ():
        if attribute.codec is None:
            held = set(attribute_in_order(table, attribute, None))
            require(held <= attribute.codes.keys()
                    and all([attribute.labels[code] == label for label,
                             code in attribute.codes.items()]), "labels have codes")
    return 0
