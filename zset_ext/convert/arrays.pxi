# The first step of every conversion: finding what form a batch has, before NumPy can coerce it.
#
# numpy.asarray would round [2**53 + 1, 0.5], turn [1, "a"] into text, strip trailing NULs and
# drop masks. So lists stay lists, plain arrays stay arrays, and zset.columns reads all else.

cdef extern from "Python.h":
    bint PyIter_Check(object)

ndarray = np.ndarray

cdef str NULL_REMEDY = "; drop or fill such rows"


cdef str at_row(Py_ssize_t row):
    return f", row {row}" if row >= 0 else ""


cdef str type_name(object value):
    return type(value).__name__


cdef Py_ssize_t whole_number(object value, str name, Py_ssize_t least) except? -2:
    """Read an integer option, such as `k`. One too large for Py_ssize_t is clipped."""
    cdef Py_ssize_t number = sought_int(value) if type(value) is int else no_id()
    if number == no_id():
        if not PyIndex_Check(value) or isinstance(value, bool):
            raise TypeError(f"{name} must be an integer, not {type_name(value)}")
        number = PyNumber_AsSsize_t(value, NULL)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return number


cdef bint is_batch(object value) except -1:
    if type(value) is list or type(value) is tuple:
        return True
    if value is None or type(value) is int or isinstance(value, (float, str, bytes, bytearray)):
        return False
    if isinstance(value, ndarray):
        return cnp.PyArray_NDIM(value) > 0
    if isinstance(value, np.generic):
        return is_record(value)
    return (hasattr(value, "__iter__") or hasattr(value, "__array__")
            or hasattr(value, "__arrow_c_stream__"))


cdef inline bint is_record(object value) except -1:
    """Whether it is one row of a structured array."""
    return isinstance(value, np.void) and value.dtype.names is not None


cdef inline bint is_plain(object batch) noexcept:
    """Whether it is a list, a tuple or an array that zset.columns would leave as it is."""
    return type(batch) is list or type(batch) is tuple or (
        type(batch) is ndarray and (<cnp.ndarray>batch).descr.kind != b"V")


cdef object list_or_array(object batch, str name, bint complete=False):
    """A batch as a list or tuple of its items, or as a plain array. `complete` refuses a null."""
    if type(batch) is ndarray or type(batch) is list or type(batch) is tuple:
        return batch
    if type(batch) is range or type(batch) is set or PyIter_Check(batch):
        return list_of(batch)
    if is_record(batch):
        return tuple(batch)
    column = foreign.read_column(batch, name)
    if complete:
        column.refuse_nulls(name)
    return column.values


cdef object sole_column(object source, str name):
    """Read a column of any library, or the only column of a table or of a column of structs."""
    table = foreign.read_table(source, name)
    return foreign.read_column(source, name) if table is None else table.only_column(name)


cdef inline bint is_foreign(object value) except -1:
    """Whether it is a column or a table of pandas, polars or the like, and so may have a name."""
    return not is_plain(value) and is_batch(value) and (
        isinstance(value, foreign.Column) or foreign.is_foreign(value))


cdef str label_of(object batch, str name):
    """What an error calls an argument: `name`, and the column's own name if it has one."""
    return foreign.label(name, getattr(batch, "name", None)) if is_foreign(batch) else name


cdef tuple with_label(object batch, str name):
    """Read a foreign batch as a Column. Also return its label, as `label_of` gives it."""
    column = sole_column(batch, name)
    return column, column.label(name)


cdef list list_of(object items):
    """`list(items)`, or an array's `tolist()`, with pauses."""
    cdef list found = []
    cdef Window part = Window(0, 0)
    if isinstance(items, ndarray):
        if len(items) <= STRETCH:
            return items.tolist()
        while next_stretch(&part, len(items)):
            found += items[part.start:part.start + part.count].tolist()
        return found
    for item in items:
        found.append(item)
        checkpoint(len(found))
    return found


cdef cnp.ndarray contiguous(object source, int kind):
    """An array in C order, aligned and in native byte order; itself if it already is."""
    cdef cnp.ndarray array = source if type(source) is ndarray else np.asarray(source)
    if cnp.PyArray_SIZE(array) <= 16 * STRETCH or (
            cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), kind)
            and cnp.PyArray_ISCARRAY_RO(array)):
        return cnp.PyArray_FROM_OTF(array, kind, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)
    return copy_as(array, kind)


cdef cnp.ndarray copy_as(cnp.ndarray array, int kind):
    """A copy in C order, made with pauses."""
    cdef cnp.ndarray result = new_array(array.ndim, array.shape, kind)
    cdef Window part = Window(0, 0)
    if cnp.PyArray_SIZE(array) <= 16 * STRETCH:
        cnp.PyArray_CopyInto(result, array)
        return result
    while next_stretch(&part, len(array)):
        rows = slice(part.start, part.start + part.count)
        result[rows] = array[rows]
    return result


cdef Py_ssize_t row_of(cnp.ndarray array, Py_ssize_t cell) noexcept:
    """The row that holds a cell, counted in C order; -1 for a scalar."""
    if array.ndim == 0:
        return -1
    return cell // (cnp.PyArray_SIZE(array) // array.shape[0])


cdef cnp.ndarray new_array(int axes, cnp.npy_intp* shape, int kind):
    if must_fail():
        raise MemoryError
    return cnp.PyArray_SimpleNew(axes, shape, kind)


cdef cnp.ndarray new_vector(Py_ssize_t count, int kind):
    cdef cnp.npy_intp shape = count
    return new_array(1, &shape, kind)


cdef cnp.ndarray new_matrix(Py_ssize_t rows, Py_ssize_t columns, int kind):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return new_array(2, shape, kind)


cdef cnp.ndarray new_streamed_words(Py_ssize_t count):
    """Allocate a result. A large one is aligned to huge pages, to save page faults."""
    if 8 * count < 4 * HUGE_PAGE:
        return new_vector(count, cnp.NPY_UINT64)
    cdef cnp.ndarray ample = new_vector(count + 2 * HUGE_PAGE // 8, cnp.NPY_UINT64)
    cdef Py_ssize_t lead = -<size_t>words_of(ample) % HUGE_PAGE // 8
    return ample[lead:lead + count]


def holds_many(value):
    """Whether an argument is a batch, and not one value."""
    return is_batch(value)
