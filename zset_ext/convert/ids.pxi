# Reading ids: one in any form to a plain id, and a batch to an array or a list.
#
# A plain id is exactly an int, a str, bytes or a UUID. A batch of integers is an int64 array, or a
# uint64 array if one is above int64; any other batch is a list of plain ids.

MISSING = no_id()

cdef tuple INTEGERS = (int, np.integer), NOT_INTEGERS = (bool, np.timedelta64)
cdef tuple FLOATS = (float, np.floating)
cdef tuple TEXT_EQUALITIES = (str.__eq__, bytes.__eq__, np.str_.__eq__, np.bytes_.__eq__)


cdef IdKind other_kind_of_id(object id) noexcept:
    if isinstance(id, (str, bytes)):
        if has_own_equality(id):
            return UNDECIDED
        return STR_IDS if isinstance(id, str) else BYTES_IDS
    return INT_IDS if isinstance(id, INTEGERS) and not isinstance(id, NOT_INTEGERS) else UNDECIDED


cdef bint has_own_equality(object text) except -1:
    """Whether something is a str or bytes that need not equal another of the same text."""
    return (type(text) is not str and type(text) is not bytes and isinstance(text, (str, bytes))
            and type(text).__eq__ not in TEXT_EQUALITIES)


def is_text(value):
    """Whether something is a str that stands for its text."""
    return isinstance(value, str) and not has_own_equality(value)


cpdef int refuse_own_equality(object text, str name, Py_ssize_t row=-1) except -1:
    if has_own_equality(text):
        raise TypeError(f"{name}{at_row(row)}: {type_name(text)} has its own equality (__eq__), so "
                        "two unequal values could have the same text; convert each to a plain "
                        "str or bytes that identifies it")
    return 0


cdef inline str plain_str(object text):
    """A str, or a subclass's text as one, whose hash and equality run no Python code."""
    return text if type(text) is str else PyUnicode_FromObject(text)


cdef inline bytes plain_bytes(object data):
    return data if type(data) is bytes else PyBytes_FromStringAndSize(PyBytes_AS_STRING(data),
                                                                      PyBytes_GET_SIZE(data))


cdef object greatest_whole(object float_type):
    """Return the number up to which a float type holds every integer exactly."""
    if issubclass(float_type, float):
        return 2 ** 53
    return 1 << min(np.finfo(float_type).nmant + 1, 53)


cdef object plain_id(object id, bint bytes_too):
    """Convert to a plain id, or return None if the type cannot be an id. Any int passes."""
    cdef IdKind kind = kind_of_id(id)
    if kind == INT_IDS:
        return id if type(id) is int else PyNumber_Index(id)
    if kind == STR_IDS:
        return plain_str(id)
    if kind == BYTES_IDS:
        return plain_bytes(id) if bytes_too else None
    if isinstance(id, FLOATS):
        return int(id) if abs(id) <= greatest_whole(type(id)) and id == int(id) else None
    for other in MAPPED_KINDS.values():
        plain = (<MappedKind>other).plain(id)
        if plain is not None:
            return plain
    return None


cdef inline IdKind kind_of_plain(object id) noexcept:
    if type(id) is int:
        return INT_IDS if sought_int(id) != no_id() or id < 0 else UINT_IDS
    return STR_IDS if type(id) is str else BYTES_IDS if type(id) is bytes else mapped_kind_of(id)


cdef IdKind mapped_kind_of(object id) noexcept:
    for kind, other in MAPPED_KINDS.items():
        if (<MappedKind>other).plain(id) is not None:
            return kind
    return UNDECIDED


cdef IdKind kind_of_batch(object ids) noexcept:
    """Of a batch from to_ids."""
    if type(ids) is not list:
        return UINT_IDS if cnp.PyArray_TYPE(ids) == cnp.NPY_UINT64 else INT_IDS
    for id in <list>ids:
        if id is not None:
            return UINT_IDS if type(id) is int else kind_of_plain(id)
    return INT_IDS


cdef str id_kinds(bint bytes_too):
    return "a str, bytes or int member, or a UUID" if bytes_too else "an int or str id, or a UUID"


cdef int refuse_id(object id, str name, Py_ssize_t row, bint bytes_too) except -1:
    """Raise for a value that cannot be an id, or is of another kind than the ids before it."""
    refuse_own_equality(id, name, row)
    if isinstance(id, FLOATS) and not abs(id) <= greatest_whole(type(id)):
        raise ValueError(f"{name}{at_row(row)}: " + (
            "NaN cannot be an id" + NULL_REMEDY * (row >= 0) if id != id else
            f"{shown(id)} is too large for {type_name(id)} to hold every integer, so it may have "
            "been rounded: keep the ids as integers"))
    if isinstance(id, FLOATS) and row >= 0 and id != int(id):
        raise TypeError(f"{name}{at_row(row)}: expected {id_kinds(bytes_too)}, but {id} is not "
                        "a whole number")
    if row >= 0 and foreign.is_null(id):
        raise foreign.NullError(f"{name}{at_row(row)}: an id is missing{NULL_REMEDY}")
    if row < 0:
        raise TypeError(f"expected {id_kinds(bytes_too)}, not {type_name(id)}")
    raise TypeError(f"{name}{at_row(row)}: expected {id_kinds(bytes_too)}, all of one kind, but "
                    f"{shown(id)} is {type_name(id)}")


cdef bint is_int_id(object number, str name, Py_ssize_t row, bint storing) except -1:
    """Whether an int is in the range of ids. If it is not, and `storing`, raise instead."""
    if sought_int(number) != no_id() or 0 < number < UNSIGNED_MISSING:
        return True
    if storing:
        raise ValueError(f"{name}{at_row(row)}: {shown(number)} is " + (
            "zset.MISSING, which is reserved for a missing neighbour" if number == MISSING else
            "the greatest uint64, which is reserved for a missing neighbour"
            if number == UNSIGNED_MISSING else "beyond int64 and uint64; use str ids instead"))
    return False


cdef object to_id(object id, bint storing, bint bytes_too):
    """Convert to a plain id. For a value that cannot be one, raise if `storing`, or return None."""
    plain = id if type(id) is int else plain_id(id, bytes_too)
    if type(plain) is int and sought_int(plain) == no_id():
        return plain if is_int_id(plain, "id", -1, storing) else None
    if plain is None and storing:
        refuse_id(id, "id", -1, bytes_too)
    return plain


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
    cdef Py_ssize_t at, count = len(items)
    cdef list ids = [None] * count
    first = None
    for at in range(count):
        checkpoint(at)
        id = plain_id(items[at], bytes_too)
        if id is None and not storing and (items[at] is None or foreign.is_null(items[at])):
            continue
        first = id if first is None else first
        if id is None or type(id) is not type(first):
            refuse_id(items[at], name, at // per_row, bytes_too)
        if type(id) is not int or is_int_id(id, name, at // per_row, storing):
            ids[at] = id
    if first is None or type(first) is int:
        return integer_batch(ids, name, storing, per_row)
    return ids


cdef object integer_batch(list ids, str name, bint storing, Py_ssize_t per_row):
    """Convert plain ints and None to an array. Return the list if no dtype holds them all."""
    cdef Py_ssize_t at, negative = -1, count = len(ids)
    cdef cnp.ndarray numbers = new_vector(count, cnp.NPY_INT64)
    cdef int64_t* cells = <int64_t*>words_of(numbers)
    cdef bint unsigned_too = False
    for at in range(count):
        checkpoint(at)
        cells[at] = no_id() if ids[at] is None else sought_int(ids[at])
        if cells[at] == no_id():
            unsigned_too |= ids[at] is not None
        elif cells[at] < 0 and negative < 0:
            negative = at
    if not unsigned_too:
        return numbers
    if negative >= 0 and storing:
        raise ValueError(f"{name}{at_row(negative // per_row)}: {ids[negative]} is negative and "
                         "another id is beyond int64, so neither int64 nor uint64 holds both")
    if negative >= 0:
        return ids
    for at in range(count):
        checkpoint(at)
        words_of(numbers)[at] = UNSIGNED_MISSING if ids[at] is None else ids[at]
    return numbers.view(np.uint64)


cdef cnp.ndarray ids_from_floats(cnp.ndarray array, str name, bint storing, Py_ssize_t per_row):
    cdef cnp.ndarray numbers = copy_as(array, cnp.NPY_FLOAT64)
    cdef double number, greatest = greatest_whole(array.dtype.type)
    cdef Py_ssize_t at
    for at in range(numbers.shape[0]):
        checkpoint(at)
        number = float_of(words_of(numbers)[at])
        if fabs(number) <= greatest and number == <double><int64_t>number:
            words_of(numbers)[at] = <int64_t>number
        elif number != number and not storing:
            words_of(numbers)[at] = no_id()
        else:
            refuse_id(array[at], name, at // per_row, False)
    return numbers.view(np.int64)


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
    """The fast path for plain strs or ints: return a new list or array, or None if it fails."""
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
    """A batch of ids as an array of integers or a list of plain ids, of our own.

    Unless `storing`, None, NaN and integers that are out of range pass, and become the missing id.
    """
    cdef cnp.ndarray array, numbers
    cdef Py_ssize_t at
    if is_foreign(ids):
        ids, name = with_label(ids, name)
    ids = list_of(ids) if type(ids) is dict else list_or_array(ids, name, storing)
    if not isinstance(ids, ndarray):
        return ids_from_sequence(ids, name, storing, per_row, bytes_too)
    array = ids
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {ids.shape}")
    if array.descr.kind in b"OUTS" or array.shape[0] == 0 or (
            cnp.PyArray_TYPE(array) == cnp.NPY_LONGDOUBLE):
        return ids_from_sequence(ids if array.descr.kind == b"O" else list_of(ids), name, storing,
                                 per_row, bytes_too)
    if array.descr.kind == b"f":
        return ids_from_floats(array, name, storing, per_row)
    if array.descr.kind not in b"iu":
        raise TypeError(f"{name} must be integers, str or UUIDs, not an array of {ids.dtype}")
    numbers = copy_as(array, cnp.NPY_INT64)
    cdef int64_t* cells = <int64_t*>words_of(numbers)
    cdef int64_t least = 0 if array.descr.kind == b"u" else no_id() + storing
    cdef bint unsigned_too = False
    if least != no_id():
        for at in range(numbers.shape[0]):
            if unlikely(cells[at] < least):
                unsigned_too = least == 0
                if least or cells[at] == -1:
                    is_int_id(array.item(at), name, at // per_row, storing)
    return numbers.view(np.uint64) if unsigned_too else numbers


def flat_ids(ids):
    """Flatten ids of any shape. Also return the shape, or None if they were already flat."""
    cdef list flat
    ids = list_of(ids) if type(ids) is dict else list_or_array(ids, "ids")
    if isinstance(ids, ndarray) and cnp.PyArray_NDIM(ids) != 1:
        return ids.reshape(-1), ids.shape
    if (isinstance(ids, ndarray) and cnp.PyArray_TYPE(ids) != cnp.NPY_OBJECT) or not (
            len(ids) and is_batch(ids[0])):
        return ids, None
    flat, shape = [], None
    for number, row in enumerate(ids):
        checkpoint(number)
        row, inner = flat_ids(row) if is_batch(row) else ([row], ())
        inner = (len(row),) if inner is None else inner
        if number and inner != shape:
            raise ValueError(f"ids, row {number}: its shape is {inner}, but row 0's is {shape}")
        # Python's numbers would hide that a cell is a narrow float, or a time.
        flat += list_of(iter(row) if type(row) is ndarray and row.dtype.kind in "fmM" else row)
        shape = inner
    return flat, (len(ids), *shape)
