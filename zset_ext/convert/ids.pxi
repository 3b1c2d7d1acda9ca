# Reading ids: one in any form to a plain int, str or bytes, and a batch to an int64 array or a
# list.

cdef tuple ID_TYPES = (None, int, str, bytes)

MISSING = no_id()


cdef IdKind kind_for_type(object id_type, str name, bint bytes_too) except *:
    if id_type not in ID_TYPES[:4 if bytes_too else 3]:
        raise TypeError(f"{name} must be int{', bytes' if bytes_too else ''} or str, "
                        f"not {id_type!r}")
    return <IdKind><int>ID_TYPES.index(id_type)


cdef IdKind other_kind_of_id(object id) noexcept:
    if isinstance(id, INTEGERS) and not isinstance(id, NOT_INTEGERS):
        return INT_IDS
    return BYTES_IDS if isinstance(id, bytes) else UNDECIDED


cdef tuple INTEGERS = (int, np.integer), NOT_INTEGERS = (bool, np.timedelta64)


cdef int64_t to_int_id(object id, str name, Py_ssize_t row, bint storing) except? -1:
    """An integer as an id. One that is no one's id is refused if `storing`, and MISSING if not."""
    cdef int overflow
    cdef int64_t number = PyLong_AsLongLongAndOverflow(id, &overflow)
    if overflow or number == no_id():
        if storing:
            raise ValueError(f"{name}{at_row(row)}: {shown(id)} is " + (
                "beyond int64" if overflow else "zset.MISSING, which is no one's id"))
        return no_id()
    return number


cdef inline str plain_str(object text):
    """A str, or a subclass's text as one, whose hash and equality run no Python code."""
    return text if type(text) is str else PyUnicode_FromObject(text)


cdef inline bytes plain_bytes(object data):
    return data if type(data) is bytes else PyBytes_FromStringAndSize(PyBytes_AS_STRING(data),
                                                                      PyBytes_GET_SIZE(data))


cdef str id_kinds(bint bytes_too):
    return "a str, bytes or int member" if bytes_too else "an int or str id"


cdef object to_id(object id, bint storing, bint bytes_too):
    """An id as a plain int, str or bytes. If it cannot be one: an error if `storing`, or None."""
    cdef IdKind kind = kind_of_id(id)
    cdef int64_t number
    if kind == STR_IDS:
        return plain_str(id)
    if kind == INT_IDS:
        number = to_int_id(id, "id", -1, storing)
        return None if number == no_id() else id if type(id) is int else number
    if kind == BYTES_IDS and bytes_too:
        return plain_bytes(id)
    if storing:
        raise TypeError(f"expected {id_kinds(bytes_too)}, not {type_name(id)}")
    return None


cdef IdKind kind_of_batch(object ids) noexcept:
    """Of a batch from to_ids."""
    if type(ids) is list:
        for id in <list>ids:
            if id is not None:
                return kind_of_id(id)
    return INT_IDS


cdef object as_array(object items):
    """A list as an array of objects, whatever they are; an array as it is."""
    if type(items) is not list:
        return items
    cdef Py_ssize_t at, count = len(<list>items)
    cdef cnp.ndarray array = new_vector(count, cnp.NPY_OBJECT)
    for at in range(count):
        words_of(array)[at] = <word>PySequence_Fast_ITEMS(items)[at]
    hold_objects(<PyObject**>words_of(array), count)
    return array


cdef inline void hold_objects(PyObject** objects, Py_ssize_t count) noexcept:
    cdef Py_ssize_t at
    cdef Window part = Window(0, 0)
    while next_stretch(&part, count):
        for at in range(part.start, part.start + part.count):
            prefetch_write(objects[ahead_near(at, count)])
            Py_XINCREF(objects[at])


cdef object ids_from_items(object items, str name, bint storing, Py_ssize_t per_row,
                           bint bytes_too):
    cdef Py_ssize_t count = len(items), at
    cdef IdKind kind = UNDECIDED
    cdef cnp.ndarray numbers
    cdef list texts
    for at in range(count):
        if items[at] is not None:
            kind = kind_of_id(items[at])
            break
    if kind == STR_IDS or (kind == BYTES_IDS and bytes_too):
        texts = [None] * count
    else:
        kind = INT_IDS
        numbers = new_vector(count, cnp.NPY_INT64)
    for at in range(count):
        checkpoint(at)
        id = items[at]
        if id is None and not storing:
            if kind == INT_IDS:
                words_of(numbers)[at] = no_id()
        elif kind_of_id(id) != kind:
            raise TypeError(f"{name}{at_row(at // per_row)}: expected {id_kinds(bytes_too)}, "
                            f"all of one kind, but {shown(id)} is {type_name(id)}")
        elif kind == INT_IDS:
            words_of(numbers)[at] = to_int_id(id, name, at // per_row, storing)
        else:
            texts[at] = plain_str(id) if kind == STR_IDS else plain_bytes(id)
    return numbers if kind == INT_IDS else texts


cdef bint copy_plain(object items, Window part, Py_ssize_t count, word* target,
                     bint texts) noexcept:
    """Copy a stretch of a sequence of `count` plain strs, or of plain ints that can be ids.

    False if it is not one. It runs no Python code, and its caller keeps a list from changing.
    """
    cdef Py_ssize_t at, step = 1
    cdef PyObject** cells
    cdef PyObject* item
    if isinstance(items, ndarray):
        if not (cnp.PyArray_TYPE(items) == cnp.NPY_OBJECT and cnp.PyArray_ISALIGNED(items)
                and cnp.PyArray_NDIM(items) == 1 and cnp.PyArray_SIZE(items) == count):
            return False
        cells = <PyObject**>words_of(items)
        step = cnp.PyArray_STRIDE(items, 0) // <Py_ssize_t>sizeof(PyObject*)
    elif PySequence_Fast_GET_SIZE(items) == count:
        cells = PySequence_Fast_ITEMS(items)
    else:
        return False
    for at in range(part.start, part.start + part.count):
        prefetch_write(cells[ahead_near(at, count) * step])
        item = cells[at * step]
        if item == NULL or <void*>item.ob_type != (<void*>str if texts else <void*>int):
            return False
        if texts:
            Py_XINCREF(item)
        target[at] = <word>item if texts else <word>sought_int(<object>item)
        if <int64_t>target[at] == no_id():
            return False
    return True


cdef object plain_batch(object items, bint texts):
    """A sequence as a list of our own or as an array, if copy_plain can read it, or else None."""
    cdef Py_ssize_t count = len(items)
    cdef Window part = Window(0, 0)
    copy = PyList_New(count) if texts else new_vector(count, cnp.NPY_INT64)
    cdef word* target = <word*>PySequence_Fast_ITEMS(copy) if texts else words_of(copy)
    while next_stretch(&part, count):
        with cython.critical_section(items):
            if not copy_plain(items, part, count, target, texts):
                return None
    return copy


cdef object ids_from_sequence(object items, str name, bint storing, Py_ssize_t per_row,
                              bint bytes_too):
    """From a list, a tuple, or a vector of objects."""
    plain = plain_batch(items, len(items) and type(items[0]) is str)
    if plain is not None:
        return plain
    return ids_from_items(list_of(items) if isinstance(items, ndarray) else items, name, storing,
                          per_row, bytes_too)


cdef object to_ids(object ids, str name, bint storing, Py_ssize_t per_row=1, bint bytes_too=False):
    """A batch of ids as an int64 array or a list of str, of our own.

    Unless `storing`, None and integers that can be no one's id pass, as None or MISSING.
    """
    cdef cnp.ndarray array, numbers
    cdef Py_ssize_t at
    ids = list_of(ids) if type(ids) is dict else list_or_array(ids, name)
    if not isinstance(ids, ndarray):
        return ids_from_sequence(ids, name, storing, per_row, bytes_too)
    array = ids
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {ids.shape}")
    if array.descr.kind in b"OUTS" or array.shape[0] == 0:
        return ids_from_sequence(ids if array.descr.kind == b"O" else list_of(ids), name, storing,
                                 per_row, bytes_too)
    if array.descr.kind not in b"iu":
        raise TypeError(f"{name} must be integers or str, not an array of {ids.dtype}")
    numbers = copy_as(array, cnp.NPY_INT64)
    cdef int64_t* cells = <int64_t*>words_of(numbers)
    cdef int64_t least = 0 if array.descr.kind == b"u" else no_id() + storing
    if least != no_id():
        for at in range(numbers.shape[0]):
            if unlikely(cells[at] < least):
                cells[at] = to_int_id(ids[at], name, at // per_row, storing)
    return numbers


cpdef cnp.ndarray to_ranks(object ranks):
    try:
        places = to_ids(ranks, "ranks", False)
    except TypeError:
        places = None
    if not isinstance(places, ndarray):
        raise TypeError("ranks must be integers")
    return places
