# The tables' own readings of their arguments, for indexes whose entries are held on a server.


def holds_many(value):
    """Whether an argument is a batch, and not one value."""
    return is_batch(value)


def plain_id(Table table not None, id, bint storing):
    """An id as an int, str or bytes. If it cannot be one: an error if `storing`, or None."""
    return table._key(id, storing)


def plain_ids(Table table not None, ids, str name, bint storing):
    """A batch of ids as an int64 array, or as a list of texts."""
    return to_ids(ids, name, storing, 1, table._takes_bytes())


def plain_ranks(ranks):
    """A batch of positions as an int64 array."""
    return to_ranks(ranks)


def rounded_floats(values, str name, int rounding):
    """Bounds as a float64 array: rounded up for 1, down for -1, and exact for 0."""
    return to_floats(values, name, <Rounding>rounding)


def float_columns(tuple columns, tuple names, tuple roundings):
    """Numbers or columns of one length, side by side."""
    return side_by_side(columns, names, roundings)


def excluded_ids(exclude, Py_ssize_t count, bint single):
    """The `exclude` of `count` point queries, as an array with a row of ids for each."""
    return to_exclusions(exclude, count, single).padded()


def too_many_hits(count, Py_ssize_t max_hits, str qualifier=""):
    """Raise the error of a query that passes `max_hits`."""
    refuse_hits(count, max_hits, qualifier)


def number_cuts(NumberTable table not None, low, high, inclusive):
    """A (key, whether it is past all) before each range, then one after each; and if it is one."""
    cdef Batch bounds = table._bounds(low, high, inclusive)
    cdef cnp.ndarray cuts = new_matrix(bounds.rows.count, 2, cnp.NPY_UINT64)
    if bounds.rows.count:
        memcpy(words_of(cuts), bounds.rows.data, bounds.rows.count * sizeof(Cut))
    return cuts, bounds.note


def number_keys(NumberTable table not None):
    """The keys of the values, in order, for a table that no other thread has."""
    cdef cnp.ndarray keys = new_vector(table.items.size, cnp.NPY_UINT64)
    read_column(&table.items, 0, table.items.size, HEAD, words_of(keys), 1)
    return keys


def number_values(NumberTable table not None, keys):
    """The values that have these keys."""
    return table._codec.values(np.array(keys, np.uint64))


def column_intervals(TupleTable table not None, where):
    """For each column up to the last that is named: None, or its (low, high, is one value)s."""
    cdef Packed out = new_packed()
    conditions = (<RowCodec>table._codec).conditions(where, out)
    table._codec.admit(out)
    return conditions


def column_kinds(KeyTable table not None, word first=0, word second=0):
    """Add to the masks of the columns that hold each of two unmixable kinds, and return them."""
    table._codec.kinds[0] |= first
    table._codec.kinds[1] |= second
    return table._codec.kinds[0], table._codec.kinds[1]


def split_entries(Codec codec not None, list entries not None):
    """The packed tuple that each entry starts with, and the rest of each."""
    cdef list keys = [], rests = []
    cdef Py_ssize_t at, size
    cdef Bytes view
    cdef int number
    for entry in entries:
        view, at = bytes_in(<bytes?>entry), 0
        for number in range(codec.count):
            size = value_size(codec.columns[number], <const unsigned char*>view.data + at,
                              view.size - at)
            if size < 0:
                raise ValueError("an entry does not start with a key of this codec")
            at += size
        keys.append(PyBytes_FromStringAndSize(view.data, at))
        rests.append(PyBytes_FromStringAndSize(view.data + at, view.size - at))
    return keys, rests
