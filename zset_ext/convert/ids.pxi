# Ids in any form to an int64 array, or to a list of str.

cdef enum IdKind:
    UNDECIDED
    INT_IDS
    STR_IDS
    BYTES_IDS  # For the members of a sorted set.

cdef tuple ID_TYPES = (None, int, str, bytes)

MISSING = no_id()


cdef IdKind kind_for_type(object id_type, str name, bint bytes_too) except *:
    if id_type not in ID_TYPES[:4 if bytes_too else 3]:
        raise TypeError(f"{name} must be int{', bytes' if bytes_too else ''} or str, "
                        f"not {id_type!r}")
    return <IdKind><int>ID_TYPES.index(id_type)


cdef inline IdKind kind_of_id(object id) noexcept:
    """UNDECIDED for what cannot be an id."""
    if type(id) is int:
        return INT_IDS
    return STR_IDS if isinstance(id, str) else other_kind_of_id(id)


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


cdef inline int64_t sought_int(object id) noexcept:
    """A plain int as an id, or MISSING if it can be no one's."""
    cdef int overflow
    cdef int64_t number = PyLong_AsLongLongAndOverflow(id, &overflow)
    return no_id() if overflow else number


cdef inline str plain_str(object text):
    """A str, or a subclass's text as one, whose hash and equality run no Python code."""
    return text if type(text) is str else PyUnicode_FromObject(text)


cdef inline bytes plain_bytes(object data):
    return data if type(data) is bytes else PyBytes_FromStringAndSize(PyBytes_AS_STRING(data),
                                                                      PyBytes_GET_SIZE(data))


cdef str id_kinds(bint bytes_too):
    return "a str, bytes or int member" if bytes_too else "an int or str id"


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
    for at in range(count):
        prefetch_write(objects[min(at + 16, count - 1)])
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
        if at + 16 < PySequence_Fast_GET_SIZE(items):
            prefetch_write(PySequence_Fast_ITEMS(items)[at + 16])
        id = items[at]
        if id is None and not storing:
            if kind == INT_IDS:
                words_of(numbers)[at] = no_id()
        elif kind_of_id(id) != kind:
            raise TypeError(f"{name}{at_row(at // per_row)}: expected {id_kinds(bytes_too)}, "
                            f"all of one kind, but {shown(id)} is {kind_of(id)}")
        elif kind == INT_IDS:
            words_of(numbers)[at] = to_int_id(id, name, at // per_row, storing)
        else:
            texts[at] = plain_str(id) if kind == STR_IDS else plain_bytes(id)
    return numbers if kind == INT_IDS else texts


cdef list plain_texts(object items):
    """A copy of a list, a tuple or a vector of objects, if it holds only plain strs, or None."""
    cdef Py_ssize_t at, step = 1, count = len(items)
    cdef list texts = PyList_New(count)
    cdef PyObject** cells
    cdef PyObject* text
    if len(items) != count:  # Making the list may have run a finalizer.
        return None
    if isinstance(items, ndarray):
        if not (cnp.PyArray_TYPE(items) == cnp.NPY_OBJECT and cnp.PyArray_NDIM(items) == 1
                and cnp.PyArray_ISALIGNED(items)):
            return None
        cells = <PyObject**>words_of(items)
        step = cnp.PyArray_STRIDE(items, 0) // <Py_ssize_t>sizeof(PyObject*)
    else:
        cells = PySequence_Fast_ITEMS(items)
    for at in range(count):
        prefetch_write(cells[min(at + 16, count - 1) * step])
        text = cells[at * step]
        if text == NULL or <void*>text.ob_type != <void*>str:
            return None
        Py_XINCREF(text)
        PySequence_Fast_ITEMS(texts)[at] = text
    return texts


cdef cnp.ndarray plain_ints(list items):
    """A list as an array, if it holds only plain ints that can be ids, or None."""
    cdef Py_ssize_t at, count = len(items)
    cdef cnp.ndarray numbers = new_vector(count, cnp.NPY_INT64)
    cdef int64_t* cells = <int64_t*>words_of(numbers)
    cdef PyObject** given = PySequence_Fast_ITEMS(items)
    if len(items) != count:
        return None
    for at in range(count):
        prefetch(given[min(at + 16, count - 1)])
        cells[at] = sought_int(<object>given[at]) if type(<object>given[at]) is int else no_id()
        if cells[at] == no_id():
            return None
    return numbers


cdef object ids_from_sequence(object items, str name, bint storing, Py_ssize_t per_row,
                              bint bytes_too):
    """From a list, a tuple, or a vector of objects."""
    plain = None
    if len(items) and type(items[0]) is str:
        plain = plain_texts(items)
    elif type(items) is list:
        plain = plain_ints(items)
    if plain is not None:
        return plain
    return ids_from_items(items.tolist() if isinstance(items, ndarray) else items, name, storing,
                          per_row, bytes_too)


cdef object to_ids(object ids, str name, bint storing, Py_ssize_t per_row=1, bint bytes_too=False):
    """A batch of ids as an int64 array or a list of str, of our own.

    Unless `storing`, None and integers that can be no one's id pass, as None or MISSING.
    """
    cdef cnp.ndarray array, numbers
    cdef Py_ssize_t at
    ids = list(ids) if type(ids) is dict else list_or_array(ids, name)
    if not isinstance(ids, ndarray):
        return ids_from_sequence(ids, name, storing, per_row, bytes_too)
    array = ids
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {ids.shape}")
    if array.descr.kind in b"OUTS" or array.shape[0] == 0:
        return ids_from_sequence(ids if array.descr.kind == b"O" else ids.tolist(), name, storing,
                                 per_row, bytes_too)
    if array.descr.kind not in b"iu":
        raise TypeError(f"{name} must be integers or str, not an array of {ids.dtype}")
    numbers = cnp.PyArray_FROM_OTF(array, cnp.NPY_INT64, cnp.NPY_ARRAY_IN_ARRAY
                                   | cnp.NPY_ARRAY_FORCECAST | cnp.NPY_ARRAY_ENSURECOPY)
    cdef int64_t* cells = <int64_t*>words_of(numbers)
    cdef int64_t least = 0 if array.descr.kind == b"u" else no_id() + storing
    for at in range(numbers.shape[0] if least != no_id() else 0):
        if unlikely(cells[at] < least):
            cells[at] = to_int_id(ids[at], name, at // per_row, storing)
    return numbers
