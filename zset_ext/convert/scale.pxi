# Numbers and times to keys: unsigned 64-bit words that sort as the values do.
#
# A Scale is that mapping for one dtype. A bound of a query need not be a value of the dtype, such
# as 2.5 among integers, so it becomes a Cut: the position between two keys at which it falls.

from libc.math cimport frexp, ldexp, rint


cdef inline double narrowed(double number, int bits) noexcept:
    """The nearest float16 or float32."""
    cdef int exponent
    if bits == 32:
        return <float>number
    if fabs(number) >= 65520:
        return INFINITY * number
    frexp(number, &exponent)
    exponent = max(exponent - 11, -24)  # Of the last of its 11 bits.
    return ldexp(rint(ldexp(number, -exponent)), exponent)


@cython.final
cdef class Scale:
    cdef int refuse(self, object value, str name, Py_ssize_t row) except -1:
        raise ValueError(f"{name}{at_row(row)}: {self.name} cannot hold {shown(value)} exactly"
                         f"{self.remedy}")

    cdef inline bint cut_at(self, wide whole, bint exact, Edge edge, Cut* cut) noexcept:
        """Write the Cut of a value, given its floor. False if it must be stored and cannot be."""
        cdef wide key = whole + <wide>self.bias + (edge == AFTER or not exact)
        cut.past_all = key >> 64 > 0
        cut.key = 0 if key < 0 else <word>key
        return edge != ITSELF or (exact and key >> 64 == 0 and (key > 0 or self.family == NUMBERS))

    cdef int cut(self, object value, Edge edge, str name, Py_ssize_t row, Cut* cut) except -1:
        cdef Family family = NUMBERS
        cdef double number
        cdef int overflow
        cdef int64_t small
        cdef wide steps
        cdef bint fits
        if self.is_float:
            number = to_value(value, name, row, EXACT if edge == ITSELF else
                              UP if edge == BEFORE else DOWN)
            if number != number:
                refuse_float(name, row, number, "")
            if unlikely(self.narrow_bits) and narrowed(number, self.narrow_bits) != number:
                if edge == ITSELF:
                    self.refuse(value, name, row)
                if type(value) is float:
                    number = narrowed(number, self.narrow_bits)  # As NumPy compares them.
            cut[0] = Cut(float_key(number) + (edge == AFTER), 0)
            return 0
        if type(value) is int and self.family == NUMBERS:
            small = PyLong_AsLongLongAndOverflow(value, &overflow)
            if not overflow and self.cut_at(small, True, edge, cut):
                return 0
        if self.unit_nanoseconds and common_time(value, &steps, &family) and family == self.family:
            steps = floor_divide(steps, self.unit_nanoseconds, &fits)
            if self.cut_at(steps, fits, edge, cut):
                return 0
        if isinstance(value, ndarray) and value.ndim == 0:
            value = list_or_array(value, name)[()]
        if isinstance(value, TIME_TYPES) or (isinstance(value, str) and edge != ITSELF
                                             and self.family in (NAIVE_TIMES, AWARE_TIMES)):
            exact = exact_time(value, name, row, &family)
            if self.family == AWARE_TIMES and type(value) is DATETIME64:
                family = AWARE_TIMES
        else:
            exact = exact_number(value, name, row)
            if exact != exact:
                refuse_float(name, row, NAN, "")
        if family != self.family:
            refuse_family(name, row, family, self.family)
        if family != NUMBERS:
            whole, rest = divmod(exact, self.unit)
            whole = max(-FAR, min(whole, FAR))
        else:
            exact = max(-FAR, min(exact, FAR))
            whole = math.floor(exact)
            rest = whole != exact
        high, low = divmod(whole, 4294967296)
        if not self.cut_at(<wide><int64_t>high * 4294967296 + <int64_t>low, not rest, edge, cut):
            self.refuse(value, name, row)
        return 0

    cdef Batch cuts(self, object values, Edge edge, str name, object open_end=None):
        """A Cut for each of a batch from one_column. None becomes `open_end`, if that is given."""
        cdef Py_ssize_t row, count = len(values.times if isinstance(values, Times) else values)
        cdef Batch batch = new_batch(count, 2)
        cdef Cut* cuts = <Cut*>batch.rows.data
        if not (type(values) is list or type(values) is tuple) and self.cut_array(
                values, edge, name, cuts):
            return batch
        for row in range(count):
            checkpoint(row)
            value = values.times[row] if isinstance(values, Times) else values[row]
            if value is None and open_end is not None:
                cuts[row] = Cut(0, open_end)
            elif value is None:
                exact_number(value, name, row)
            else:
                self.cut(value, edge, name, row, cuts + row)
        return batch

    cdef bint cut_array(self, object values, Edge edge, str name, Cut* cuts) except -1:
        """Cut a whole array at once, or return False if it must go an item at a time."""
        cdef bint marked = isinstance(values, Times)
        cdef bint aware = type(values) is InUTC if marked else self.family == AWARE_TIMES
        cdef cnp.ndarray array = values.times if marked else values
        cdef char kind = array.descr.kind
        cdef Family family = family_of(array.dtype, aware)
        if kind in b"OUT" or array.shape[0] == 0:
            return array.shape[0] == 0
        if family != self.family:
            refuse_family(name, 0, family, self.family)
        if self.is_float or (kind == b"f" and cnp.PyArray_ITEMSIZE(array) <= 8):
            return self.cut_floats(to_floats(array, name, EXACT if edge == ITSELF else
                                             UP if edge == BEFORE else DOWN), edge, name, cuts)
        if kind == b"f":
            return False
        if kind not in b"iubmM":
            raise TypeError(f"{name} must be numbers or times, not an array of {array.dtype}")
        if kind == b"M" and in_months(array.dtype):
            array = months_to_days(array, name)
        return self.cut_integers(array, edge, name, cuts)

    cdef bint cut_floats(self, cnp.ndarray array, Edge edge, str name, Cut* cuts) except -1:
        cdef const double* numbers = <double*>words_of(array)
        cdef Py_ssize_t row, count = array.shape[0]
        cdef bint is_float = self.is_float, narrow = self.narrow_bits and edge == ITSELF
        cdef double x
        for row in range(count):
            checkpoint(row)
            x = numbers[row]
            if unlikely(x != x):
                refuse_float(name, row, x, "")
            if is_float:
                if unlikely(narrow) and narrowed(x, self.narrow_bits) != x:
                    self.refuse(x, name, row)
                cuts[row].key, cuts[row].past_all = float_key(x) + (edge == AFTER), 0
            elif not self.cut_at(<wide>floor(max(-1e30, min(x, 1e30))), floor(x) == x, edge,
                                 cuts + row):
                self.refuse(x, name, row)
        return True

    cdef bint cut_integers(self, cnp.ndarray array, Edge edge, str name, Cut* cuts) except -1:
        cdef bint is_unsigned = array.descr.kind == b"u", timed = self.family != NUMBERS
        cdef cnp.ndarray steps = contiguous(array, cnp.NPY_UINT64 if is_unsigned else cnp.NPY_INT64)
        cdef const word* numbers = words_of(steps)
        cdef wide x, times = 1, per = 1
        cdef bint exact = True
        cdef Py_ssize_t row
        if timed:
            size = unit_size(array.dtype)
            common = math.gcd(size, self.unit)
            if max(size, self.unit) // common > INT64_MAX:
                return False
            times, per = <int64_t>(size // common), <int64_t>(self.unit // common)
        for row in range(array.shape[0]):
            checkpoint(row)
            x = <wide>numbers[row] if is_unsigned else <wide><int64_t>numbers[row]
            if timed:
                if numbers[row] == SIGN:
                    raise ValueError(f"{name}{at_row(row)}: NaT is not allowed{NULL_REMEDY}")
                x = floor_divide(x * times, per, &exact)
            if not self.cut_at(x, exact, edge, cuts + row):
                self.refuse(array[row], name, row)
        return True

    cdef Batch keys(self, object values, str name):
        """Entries whose heads are the keys of values to be stored."""
        cdef Batch batch = self.cuts(values, ITSELF, name)
        cdef Py_ssize_t row
        if self.family == NAIVE_TIMES and in_months(self.dtype):
            days = np.array([batch.row(row)[HEAD] ^ SIGN for row in range(batch.rows.count)], "u8")
            days = days.view("datetime64[D]")
            for row in np.flatnonzero(days.astype(self.dtype) != days):
                self.refuse(days[row], name, row)
        return batch

    cdef object values(self, cnp.ndarray keys):
        """Turn an array of keys, in place, into one of values."""
        cdef word* cells = words_of(keys)
        cdef word bias = self.bias
        cdef bint is_float = self.is_float
        cdef Py_ssize_t at
        for at in range(cnp.PyArray_SIZE(keys)):
            cells[at] = bits_of(key_float(cells[at])) if is_float else cells[at] ^ bias
        if self.family == NAIVE_TIMES and in_months(self.dtype):
            return keys.ravel().view("datetime64[D]").astype(self.dtype)
        return keys.ravel().view(self.dtype)

    cdef object value(self, word key):
        if self.is_float:
            return key_float(key)
        if self.family == NUMBERS:
            return <object><int64_t>(key ^ SIGN) if self.bias else <object>key
        time = self.values(np.array([key], np.uint64))[0]
        if self.family != AWARE_TIMES:
            return time
        microseconds, rest = divmod(<int64_t>(key ^ SIGN) * self.unit, MICROSECOND)
        if rest == 0 and FIRST_MICROSECOND <= microseconds <= LAST_MICROSECOND:
            return UTC_EPOCH + datetime.timedelta(microseconds=microseconds)
        # datetime cannot hold it, so it came from pandas.
        return importlib.import_module("pandas").Timestamp(time, tz="UTC")


FAR = 2 ** 70  # Past every key.
cdef int64_t FIRST_MICROSECOND = -62135596800000000, LAST_MICROSECOND = 253402300799999999


cdef Family family_of(object dtype, bint aware) except *:
    if dtype.kind == "m":
        return CALENDAR_DURATIONS if in_months(dtype) else DURATIONS
    return NUMBERS if dtype.kind != "M" else AWARE_TIMES if aware else NAIVE_TIMES


cdef Scale scale_for(object dtype, bint aware, str remedy):
    cdef Scale scale = Scale.__new__(Scale)
    if dtype.kind not in "fiubmM":
        raise TypeError(f"dtype must be a type of numbers or times, not {dtype}")
    scale.family, scale.is_float = family_of(dtype, aware), dtype.kind == "f"
    scale.narrow_bits = 8 * dtype.itemsize if scale.is_float and dtype.itemsize < 8 else 0
    if scale.family == NUMBERS:
        dtype = "f8" if scale.is_float else "u8" if dtype.str[1:] == "u8" else "i8"
    elif dtype.kind == "M" and in_months(dtype):
        scale.unit = DAY
    else:
        scale.unit = unit_size(dtype)
    if scale.family in (NAIVE_TIMES, AWARE_TIMES) and scale.unit % 10 ** 9 == 0 and (
            scale.unit <= 7 * DAY):
        scale.unit_nanoseconds = scale.unit // 10 ** 9
    scale.dtype = np.dtype(dtype).newbyteorder("=")
    scale.name = f"float{scale.narrow_bits}" if scale.narrow_bits else scale.dtype.name
    scale.bias, scale.remedy = 0 if scale.dtype.kind == "u" else SIGN, remedy
    return scale


cdef Scale wider_scale(Scale held, Scale given):
    """Return the scale to try for the values of two scales, or None if they do not compare."""
    if held.family != given.family:
        return None
    if held.family != NUMBERS:
        try:
            dtype = np.promote_types(held.dtype, given.dtype)
        except OverflowError:
            return None
    else:
        dtype = np.dtype("f8") if held.is_float or given.is_float else given.dtype
    return scale_for(dtype, held.family == AWARE_TIMES, held.remedy)


cdef object one_column(object values, str name):
    """Read a batch of scalars as a list, a tuple, a one-dimensional array or Times."""
    if type(values) is list or type(values) is tuple or isinstance(values, Times):
        return values
    if PyIter_Check(values) or type(values) is range or is_record(values):
        return list_or_array(values, name)
    if not is_plain(values):
        column = sole_column(values, name)
        column.refuse_nulls(name)
        values = column.values
        if column.typed and values.dtype.kind == "M":
            return Times(values) if column.zone is None else InUTC(values)
    if isinstance(values, ndarray) and values.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {values.shape}")
    return values


cdef tuple infer_dtype(object values):
    """The dtype for a batch from one_column, and whether it has a zone; no dtype if it is empty."""
    cdef Py_ssize_t row
    cdef Window part = Window(0, 0)
    cdef bint beyond_int64 = False
    if isinstance(values, Times):
        return values.times.dtype, type(values) is InUTC
    if isinstance(values, ndarray) and values.dtype.kind not in "OUT":
        return values.dtype, False
    if len(values) == 0:
        return None, False
    if isinstance(values[0], TIME_TYPES):
        dtype = time_dtype(values[0])
        for row in range(len(values)):
            checkpoint(row)
            other = time_dtype(values[row]) if isinstance(values[row], TIME_TYPES) else dtype
            if other != dtype and family_of(other, False) == family_of(dtype, False):
                dtype = np.promote_types(dtype, other)
        return dtype, getattr(values[0], "tzinfo", None) is not None
    if type(values[0]) in (np.float16, np.float32) and len(set(map(type, list_of(values)))) == 1:
        return values[0].dtype, False
    while next_stretch(&part, len(values)):
        some = values[part.start:part.start + part.count]
        if type(values[0]) is float:
            return np.dtype(np.float64), False
        others = [kind for kind in set(map(type, some))
                  if not issubclass(kind, (int, np.integer, np.bool_))]
        if others:  # Integers with a None among them are refused for that, and not as floats.
            return np.dtype(np.int64 if others == [type(None)] else np.float64), False
        beyond_int64 |= int(max(some)) > INT64_MAX
    return np.dtype(np.uint64 if beyond_int64 else np.int64), False


cdef struct KeyView:  # Keys that lie `step` words apart. XOR each word with `bias` to read it.
    const word* words
    Py_ssize_t count, step
    word bias


cdef inline word key_at(KeyView keys, Py_ssize_t row) noexcept nogil:
    return keys.words[row * keys.step] ^ keys.bias


cdef inline KeyView view_of(Batch keys) noexcept:
    return KeyView(keys.rows.data + HEAD, keys.rows.count, keys.rows.width, 0)


cdef bint view_in_place(Scale scale, object values, KeyView* view) except -1:
    """See an array from one_column as keys, with no copy, if it is in the scale's own dtype."""
    if scale is None or scale.is_float:
        return False
    if isinstance(values, Times):
        if (type(values) is InUTC) != (scale.family == AWARE_TIMES):
            return False
        values = values.times
    if type(values) is not ndarray or values.dtype != scale.dtype or not (
            cnp.PyArray_ISCARRAY_RO(values) and len(values) > BRIEF):
        return False
    view[0] = KeyView(words_of(values), len(values), 1, scale.bias)
    return scale.family == NUMBERS or not (in_months(scale.dtype) or has_nat(view[0]))


cdef bint has_nat(KeyView times) except -1:
    cdef Window part = Window(0, 0)
    cdef Py_ssize_t row, found = 0
    while next_stretch(&part, times.count):
        for row in range(part.start, part.start + part.count):
            found += times.words[row] == SIGN
    return found > 0
