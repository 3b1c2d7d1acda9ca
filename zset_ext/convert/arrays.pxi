# The first step of all conversion: seeing what a batch is, before NumPy can coerce it.
#
# numpy.asarray would round [2**53 + 1, 0.5], turn [1, "a"] into text, strip trailing NULs and
# drop masks. So lists stay lists, tables are taken a column at a time, and only objects that
# have a dtype of their own become arrays.

ndarray = np.ndarray


cdef str at_row(Py_ssize_t row):
    return f", row {row}" if row >= 0 else ""


cdef str type_name(object value):
    return type(value).__name__


cdef Py_ssize_t whole_number(object value, str name, Py_ssize_t least) except? -2:
    """An option that counts something. One too large to matter is clipped."""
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
    if value is None or type(value) is float or type(value) is int or isinstance(
            value, (str, bytes, bytearray)):
        return False
    if isinstance(value, ndarray):
        return cnp.PyArray_NDIM(value) > 0
    return hasattr(value, "__iter__") or (
        hasattr(value, "__array__") and not isinstance(value, np.generic))


cdef inline bint is_pandas(object batch) except -1:
    """A Series or a DataFrame. The object itself is slow to ask, and would look in its labels."""
    return hasattr(type(batch), "iloc")


cdef list table_columns(object batch):
    """The columns of a DataFrame or a record array, or None for anything else."""
    if isinstance(batch, ndarray):
        names = batch.dtype.names
        return None if names is None else [batch[name] for name in names]
    if is_pandas(batch):
        return [cells for _, cells in batch.items()] if batch.ndim == 2 else None
    if not hasattr(batch, "columns"):
        return None
    return [batch[name] if isinstance(name, str) else name for name in batch.columns]


cdef object list_or_array(object batch, str name):
    """A batch as a list or tuple of its items, or as a plain array."""
    if type(batch) is ndarray or type(batch) is list or type(batch) is tuple:
        return batch
    if isinstance(batch, ndarray) and hasattr(batch, "mask"):
        masked = np.argwhere(np.atleast_1d(np.ma.getmaskarray(batch)))
        if len(masked):
            raise ValueError(f"{name}{at_row(masked[0, 0])}: a cell is masked")
    if is_pandas(batch) and batch.ndim == 1:
        dtype = batch.dtype
        if isinstance(dtype, np.dtype) or getattr(dtype, "type", None) is str:
            return np.asarray(batch.values)
    if hasattr(batch, "__array__") or isinstance(batch, memoryview):
        if getattr(batch, "hasnans", False) and not isinstance(batch.dtype, np.dtype):
            return list_of(batch)  # pandas would round nullable integers through float64.
        return np.asarray(batch)
    if not is_batch(batch) or isinstance(batch, Mapping):
        raise TypeError(f"{name} must be an array or a list, not {type_name(batch)}")
    return list_of(batch)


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
    """For a result that is quicker to write than to fault in: if large, it has only huge pages."""
    if 8 * count < 4 * HUGE_PAGE:
        return new_vector(count, cnp.NPY_UINT64)
    cdef cnp.ndarray ample = new_vector(count + 2 * HUGE_PAGE // 8, cnp.NPY_UINT64)
    cdef Py_ssize_t lead = -<size_t>words_of(ample) % HUGE_PAGE // 8
    return ample[lead:lead + count]


def holds_many(value):
    """Whether an argument is a batch, and not one value."""
    return is_batch(value)
