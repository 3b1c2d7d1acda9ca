# The first step of all conversion: seeing what a batch is, before NumPy can coerce it.
#
# numpy.asarray would round [2**53 + 1, 0.5], turn [1, "a"] into text, strip trailing NULs and
# drop masks. So lists stay lists, tables are taken a column at a time, and only objects that
# have a dtype of their own become arrays.

cdef object ndarray = np.ndarray


cdef str at_row(Py_ssize_t row):
    return f", row {row}" if row >= 0 else ""


cdef str kind_of(object value):
    return type(value).__name__


cdef Py_ssize_t whole_number(object value, str name, Py_ssize_t least) except? -2:
    """An option that counts something. One too large to matter is clipped."""
    if not PyIndex_Check(value) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {kind_of(value)}")
    cdef Py_ssize_t number = PyNumber_AsSsize_t(value, NULL)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return number


cdef bint is_batch(object value) except -1:
    if type(value) is list or type(value) is tuple:
        return True
    if type(value) is float or type(value) is int or isinstance(value, (str, bytes, bytearray)):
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
            return list(batch)  # pandas would round nullable integers through float64.
        return np.asarray(batch)
    if not is_batch(batch) or isinstance(batch, Mapping):
        raise TypeError(f"{name} must be an array or a list, not {kind_of(batch)}")
    return list(batch)


cdef cnp.ndarray contiguous(object array, int kind):
    """The array in C order, aligned and in native byte order; itself if it already is."""
    return cnp.PyArray_FROM_OTF(array, kind, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)


cdef Py_ssize_t row_of(cnp.ndarray array, Py_ssize_t cell) noexcept:
    """The row that holds a cell, counted in C order; -1 for a scalar."""
    if array.ndim == 0:
        return -1
    return cell // (cnp.PyArray_SIZE(array) // array.shape[0])
