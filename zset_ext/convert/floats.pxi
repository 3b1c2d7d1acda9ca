# Numbers in any form to float64, exactly.


cdef object exact_number(object value, str name, Py_ssize_t row):
    """Any real number as an int, a float, a Fraction or a Decimal, which compare exactly."""
    if isinstance(value, ndarray) and value.ndim == 0:
        value = list_or_array(value, name)[()]
    if type(value) is not float and type(value) is not int and not isinstance(value, np.generic):
        foreign.refuse_unit(value, name + at_row(row))
    if isinstance(value, float):
        return float(value)
    if isinstance(value, (int, np.bool_)) or (
            PyIndex_Check(value) and not isinstance(value, (ndarray, np.timedelta64))):
        return int(value)
    if isinstance(value, np.floating):
        if float(value) == value or value != value:
            return float(value)
        from fractions import Fraction
        return Fraction(*value.as_integer_ratio())
    if hasattr(value, "as_integer_ratio"):
        return NAN if hasattr(value, "is_nan") and value.is_nan() else value
    if not isinstance(value, np.generic) and foreign.is_null(value):
        raise ValueError(f"{name}{at_row(row)}: a value is missing ({value})"
                         f"{NULL_REMEDY if row >= 0 else ''}")
    if isinstance(value, str):
        raise TypeError(f"{name}{at_row(row)}: expected a number, not str: {shown(str(value))} is "
                        "text, so convert it first")
    foreign.refuse_lazy(value, name)
    raise TypeError(f"{name}{at_row(row)}: expected a number, not {type_name(value)}")


cdef str shown(object value):
    """A value for an error message, however large it is."""
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    return f"{value!r:.80}"


cdef double other_to_float(object value, str name, Py_ssize_t row, Rounding rounding,
                           bint is_value) except? -1:
    """The slow path of `to_float`, for anything but a Python float.

    A Decimal becomes the nearest float; but if `is_value`, only if that prints as the same number.
    """
    cdef double near
    cdef int overflow
    if type(value) is int:
        near = <double>PyLong_AsLongLongAndOverflow(value, &overflow)
        if not overflow and fabs(near) < 2.0 ** 53:
            return near
    if value is None and rounding != EXACT:
        return -INFINITY * <int>rounding
    if type(value) is not int:
        value = exact_number(value, name, row)
    try:
        near = value
    except OverflowError:
        near = INFINITY if value > 0 else -INFINITY
    if near != near or near == value:
        return near
    if fabs(near) < INFINITY and type(value) is not int and is_decimal(value) and (
            not is_value or type(value)(repr(near)) == value):
        return near
    if rounding == EXACT:
        raise ValueError(f"{name}{at_row(row)}: float64 cannot hold {shown(value)} exactly")
    return nextafter(near, INFINITY * <int>rounding) if (near < value) == (rounding == UP) else near


cdef inline bint is_decimal(object value) except -1:
    return "decimal" in sys.modules and isinstance(value, sys.modules["decimal"].Decimal)


cdef cnp.ndarray floats_from_items(object items, str name, Rounding rounding):
    cdef Py_ssize_t count = len(items), row, columns, at
    cdef cnp.ndarray result
    cdef double* cells
    if count == 0 or not is_batch(items[0]):
        result = new_vector(count, cnp.NPY_FLOAT64)
        for row in range(count):
            checkpoint(row)
            (<double*>words_of(result))[row] = to_float(items[row], name, row, rounding)
        return result
    for row in range(count):
        checkpoint(row)
        item = items[row]
        if type(item) is not tuple and type(item) is not list:
            if not is_batch(item):
                if foreign.is_null(item):
                    exact_number(None, name, row)  # It says that a value is missing.
                raise ValueError(f"{name}{at_row(row)}: expected a row of numbers, not "
                                 f"{shown(item)}")
            numeric = type(item) is ndarray and (<cnp.ndarray>item).descr.kind in b"fiu"
            item = item.tolist() if numeric else list_or_array(item, name + at_row(row))
        if row == 0:
            columns = len(item)
            result = new_matrix(count, columns, cnp.NPY_FLOAT64)
            cells = <double*>words_of(result)
        if len(item) != columns:
            raise ValueError(f"{name}{at_row(row)}: its length is {len(item)}, but that of row 0 "
                             f"is {columns}; all rows must have the same length")
        for at in range(columns):
            cells[row * columns + at] = to_float(item[at], name, row, rounding)
    return result


cdef inline bint is_below_rounding(cnp.ndarray floats) noexcept:
    """Whether every cell is below 2**53 in size, so that none is a rounded integer or NaN."""
    return kernels.first_beyond(<double*>words_of(floats), cnp.PyArray_SIZE(floats),
                                2.0 ** 53 - 1) < 0


cdef cnp.ndarray floats_from_array(cnp.ndarray array, str name, Rounding rounding):
    cdef char kind = array.descr.kind
    cdef cnp.ndarray result
    cdef Py_ssize_t cell
    if kind == b"O":
        if array.ndim == 0:
            return to_floats(array.item(), name, rounding)
        result = floats_from_items(list_of(array), name, rounding)
        return result if array.ndim == 1 else result.reshape(np.shape(array))
    if kind not in b"fiub":
        raise TypeError(f"{name} must be numbers, not an array of {array.dtype}"
                        + (", which is text, so convert it first" if kind in b"UT" else ""))
    if cnp.PyArray_ITEMSIZE(array) < (9 if kind == b"f" else 8):
        return contiguous(array, cnp.NPY_FLOAT64)
    with np.errstate(all="ignore"):
        result = contiguous(array, cnp.NPY_FLOAT64)
        if kind != b"f" and is_below_rounding(result):
            return result
        doubtful = result.astype(array.dtype) != array
        if kind != b"f":
            doubtful |= result >= float(np.iinfo(array.dtype).max)
    for cell in np.flatnonzero(doubtful):
        (<double*>words_of(result))[cell] = to_float(
            array.flat[cell], name, row_of(array, cell), rounding)
    return result


cdef cnp.ndarray to_floats(object values, str name, Rounding rounding):
    """Convert a number, a row or a table to float64 in C order. It may return its input."""
    cdef cnp.ndarray result
    if type(values) is tuple or type(values) is list:
        return floats_from_items(values, name, rounding)
    if type(values) is ndarray and (<cnp.ndarray>values).descr.kind != b"V":
        return floats_from_array(values, name, rounding)
    if not is_batch(values):
        result = cnp.PyArray_EMPTY(0, NULL, cnp.NPY_FLOAT64, 0)
        (<double*>words_of(result))[0] = to_float(values, name, -1, rounding)
        return result
    if is_record(values) or PyIter_Check(values):
        return floats_from_items(list_or_array(values, name), name, rounding)
    table = foreign.read_table(values, name)
    if table is None or not table.names:
        return floats_from_column(foreign.read_column(values, name), name, rounding)
    whole = table.matrix()
    if whole is not None:
        return floats_from_array(whole, name, rounding)
    return contiguous(np.stack([floats_from_column(column, name, rounding)
                                for column in table.columns(name)], -1), cnp.NPY_FLOAT64)


cdef cnp.ndarray floats_from_column(object column, str name, Rounding rounding):
    """A null that its library marked becomes NaN, since None would be read as an open end."""
    values = column.values
    if column.typed and values.dtype.kind == "O":
        values = np.where(column.nulls, NAN, values)
    return floats_from_array(values, column.label(name), rounding)


cdef int refuse_float(str name, Py_ssize_t row, double value, str rule) except -1:
    if value != value:
        raise ValueError(f"{name}{at_row(row)}: NaN is not allowed{NULL_REMEDY * (row >= 0)}")
    raise ValueError(f"{name}{at_row(row)}: {value!r} {rule}")


cdef int check_range(cnp.ndarray numbers, str name, double low, double high, str rule) except -1:
    """Refuse NaN, and any number outside low to high."""
    cdef const double* cells = <double*>words_of(numbers)
    cdef Py_ssize_t cell
    for cell in range(cnp.PyArray_SIZE(numbers)):
        if not low <= cells[cell] <= high:
            refuse_float(name, row_of(numbers, cell), cells[cell], rule)
    return 0
